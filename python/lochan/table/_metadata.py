"""The library's description of a table, which is Iceberg's metadata JSON, as objects."""

from __future__ import annotations

import json
from collections.abc import Callable
from datetime import date, datetime, time
from decimal import Decimal
from functools import cached_property
from typing import Any
from uuid import UUID

from lochan import types
from lochan.partitioning import PARTITION_FIELD_ID_START, PartitionField, PartitionSpec
from lochan.schema import Schema
from lochan.table.snapshots import Snapshot, SnapshotLogEntry, SnapshotRef, SnapshotRefType, Summary
from lochan.table.sorting import UNSORTED_SORT_ORDER, SortField, SortOrder


def _whole_fraction(text: str) -> str:
    """Python 3.10 reads a second's fraction only with three or six digits, and no Z."""
    head, _, rest = text.replace("Z", "+00:00").partition(".")
    zone = rest.lstrip("0123456789")
    return f"{head}.{rest.removesuffix(zone)[:6]:0<6}{zone}" if rest else head


_READERS: dict[type[types.IcebergType], Callable[[Any], object]] = {
    types.FloatType: float,
    types.DoubleType: float,
    types.DecimalType: Decimal,
    types.DateType: date.fromisoformat,
    types.TimeType: lambda text: time.fromisoformat(_whole_fraction(text)),
    types.TimestampType: lambda text: datetime.fromisoformat(_whole_fraction(text)),
    types.TimestamptzType: lambda text: datetime.fromisoformat(_whole_fraction(text)),
    types.UUIDType: UUID,
}


def python_value(value: Any, kind: types.IcebergType, read_bytes: Callable[[str], bytes]) -> object:
    """The Python value for one in JSON."""
    if value is None:
        return None
    if isinstance(kind, types.BinaryType | types.FixedType):
        return read_bytes(value)
    return _READERS[type(kind)](value) if type(kind) in _READERS else value


def _type(node: Any) -> types.IcebergType:
    if isinstance(node, str):
        return types._as_type(node)
    if node["type"] == "list":
        return types.ListType(node["element-id"], _type(node["element"]), node["element-required"])
    if node["type"] == "map":
        key, value = _type(node["key"]), _type(node["value"])
        return types.MapType(node["key-id"], key, node["value-id"], value, node["value-required"])
    return types.StructType(*map(_field, node["fields"]))


def _field(node: Any) -> types.NestedField:
    kind = _type(node["type"])
    defaults = (
        python_value(node.get(key), kind, bytes.fromhex)
        for key in ("initial-default", "write-default")
    )
    return types.NestedField(
        node["id"], node["name"], kind, node["required"], node.get("doc"), *defaults
    )


def _source_id(node: Any) -> int:
    return int(node["source-id"] if "source-id" in node else node["source-ids"][0])


def _spec(node: Any) -> PartitionSpec:
    fields = (
        PartitionField(_source_id(f), f.get("field-id", usual_id), f["transform"], f["name"])
        for usual_id, f in enumerate(node["fields"], PARTITION_FIELD_ID_START)
    )
    return PartitionSpec(*fields, spec_id=node["spec-id"])


def _snapshot(node: Any) -> Snapshot:
    notes = dict(node.get("summary") or {})
    return Snapshot(
        node["snapshot-id"],
        node.get("parent-snapshot-id"),
        node.get("sequence-number", 0),
        node["timestamp-ms"],
        node.get("manifest-list"),
        Summary(notes.pop("operation", "overwrite"), **notes) if notes else None,
        node.get("schema-id"),
    )


class Metadata:
    """Each part is read when it is first asked for. Version 1 may lack the lists."""

    def __init__(self, text: str) -> None:
        self._json = json.loads(text)
        self.format_version: int = self._json["format-version"]
        self.properties: dict[str, str] = self._json.get("properties") or {}

    @classmethod
    def of_files(cls, schema: Schema) -> Metadata:
        """For plain Parquet files, which have columns and nothing else."""
        metadata = cls('{"format-version": 0}')
        metadata.schemas = {0: schema}
        return metadata

    @cached_property
    def schemas(self) -> dict[int, Schema]:
        return {
            node.get("schema-id", 0): Schema(
                *map(_field, node["fields"]),
                schema_id=node.get("schema-id", 0),
                identifier_field_ids=node.get("identifier-field-ids") or (),
            )
            for node in self._json.get("schemas") or [self._json["schema"]]
        }

    @property
    def schema(self) -> Schema:
        return self.schemas[self._json.get("current-schema-id", max(self.schemas))]

    @cached_property
    def specs(self) -> dict[int, PartitionSpec]:
        only = {"spec-id": 0, "fields": self._json.get("partition-spec") or []}
        return {
            node["spec-id"]: _spec(node) for node in self._json.get("partition-specs") or [only]
        }

    @property
    def spec(self) -> PartitionSpec:
        return self.specs[self._json.get("default-spec-id", 0)]

    @property
    def sort_order(self) -> SortOrder:
        for node in self._json.get("sort-orders") or []:
            if node["order-id"] == self._json.get("default-sort-order-id"):
                fields = (
                    SortField(_source_id(f), f["transform"], f["direction"], f["null-order"])
                    for f in node["fields"]
                )
                return SortOrder(*fields, order_id=node["order-id"])
        return UNSORTED_SORT_ORDER

    @cached_property
    def snapshots(self) -> dict[int, Snapshot]:
        return {node["snapshot-id"]: _snapshot(node) for node in self._json.get("snapshots") or []}

    @property
    def current_snapshot(self) -> Snapshot | None:
        return self.snapshots.get(self._json.get("current-snapshot-id"))

    @property
    def history(self) -> list[SnapshotLogEntry]:
        log = self._json.get("snapshot-log") or []
        return [SnapshotLogEntry(node["snapshot-id"], node["timestamp-ms"]) for node in log]

    @property
    def refs(self) -> dict[str, SnapshotRef]:
        refs = {
            name: SnapshotRef(
                node["snapshot-id"],
                SnapshotRefType(node["type"]),
                node.get("min-snapshots-to-keep"),
                node.get("max-snapshot-age-ms"),
                node.get("max-ref-age-ms"),
            )
            for name, node in (self._json.get("refs") or {}).items()
        }
        if current := self.current_snapshot:
            refs.setdefault("main", SnapshotRef(current.snapshot_id, SnapshotRefType.BRANCH))
        return refs
