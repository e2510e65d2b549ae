"""The files that a scan would read."""

from __future__ import annotations

import base64
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, time
from decimal import Decimal
from enum import Enum
from typing import Any

from lochan import _rows, transforms, types
from lochan.expressions.literals import literal
from lochan.partitioning import PartitionField
from lochan.table._metadata import Metadata, python_value


class _Named(Enum):
    def __str__(self) -> str:
        return f"{type(self).__name__}.{self.name}"

    __repr__ = __str__


class DataFileContent(int, _Named):
    DATA = 0
    POSITION_DELETES = 1
    EQUALITY_DELETES = 2


class FileFormat(str, _Named):
    AVRO = "AVRO"
    PARQUET = "PARQUET"
    ORC = "ORC"
    PUFFIN = "PUFFIN"


class Record(tuple[Any, ...]):
    """A file's partition values. Dates and times are counts since 1970."""

    def __repr__(self) -> str:
        return f"Record[{', '.join(map(str, self))}]"


@dataclass(frozen=True)
class DeleteFile:
    content: DataFileContent
    file_path: str
    record_count: int
    file_size_in_bytes: int


@dataclass(frozen=True)
class DataFile:
    content: DataFileContent
    file_path: str
    file_format: FileFormat
    spec_id: int
    partition: Record
    record_count: int
    file_size_in_bytes: int


@dataclass(frozen=True)
class FileScanTask:
    file: DataFile
    delete_files: frozenset[DeleteFile]


def _value_type(field: PartitionField, metadata: Metadata) -> types.IcebergType:
    if isinstance(field.transform, transforms.IdentityTransform | transforms.TruncateTransform):
        for schema in (metadata.schema, *metadata.schemas.values()):
            if schema.find_column_name(field.source_id):
                return schema.find_type(field.source_id)
    return types.DateType() if field.transform == transforms.DayTransform() else types.LongType()


def _stored(value: Any, kind: types.IcebergType) -> object:
    found = python_value(value, kind, base64.b64decode)
    return literal(found).value if isinstance(found, date | time) else found


def tasks(stream: object, metadata: Metadata) -> Iterator[FileScanTask]:
    layouts = {
        spec_id: [(str(field.field_id), _value_type(field, metadata)) for field in spec.fields]
        for spec_id, spec in metadata.specs.items()
    }
    for row in _rows.records(stream, parse_float=Decimal):
        values = row.get("partition") or {}
        file = DataFile(
            DataFileContent.DATA,
            row["file_path"],
            FileFormat(row["file_format"].upper()),
            row["spec_id"],
            Record(_stored(values.get(key), kind) for key, kind in layouts[row["spec_id"]]),
            row["record_count"],
            row["file_size_in_bytes"],
        )
        deletes = (
            DeleteFile(**each | {"content": DataFileContent(each["content"])})
            for each in row["delete_files"] or ()
        )
        yield FileScanTask(file, frozenset(deletes))
