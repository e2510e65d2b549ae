"""Schemas and incoming rows, in the terms of Arrow's C interface."""

from __future__ import annotations

import importlib
import itertools
import re
import struct
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Protocol, TypeAlias

from lochan import _native, types
from lochan.exceptions import NotInstalledError


class ArrowStream(Protocol):
    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


class ArrowSchema(Protocol):
    def __arrow_c_schema__(self) -> object: ...


class LazyFrame(Protocol):
    def collect(self) -> Any: ...


Data: TypeAlias = ArrowStream | LazyFrame | Iterable[Any]


def need(package: str) -> Any:
    try:
        return importlib.import_module(package)
    except ModuleNotFoundError as missing:
        if missing.name != package:
            raise
        raise NotInstalledError(f"this needs {package}: pip install {package}") from None


def is_a(value: object, package: str, kind: str) -> bool:
    """Imports nothing: a value cannot be of a package that nobody has imported."""
    return isinstance(value, getattr(sys.modules.get(package), kind, ()))


# The wide layouts of strings and lists, as in PyIceberg's as_arrow().
_FORMATS: dict[type[types.IcebergType], str] = {
    types.UnknownType: "n",
    types.BooleanType: "b",
    types.IntegerType: "i",
    types.LongType: "l",
    types.FloatType: "f",
    types.DoubleType: "g",
    types.DecimalType: "d:{0.precision:d},{0.scale:d}",
    types.DateType: "tdD",
    types.TimeType: "ttu",
    types.TimestampType: "tsu:",
    types.TimestamptzType: "tsu:UTC",
    types.TimestampNanoType: "tsn:",
    types.TimestamptzNanoType: "tsn:UTC",
    types.StringType: "U",
    types.BinaryType: "Z",
    types.FixedType: "w:{0.length:d}",
    types.UUIDType: "w:16",
    types.StructType: "+s",
    types.ListType: "+L",
    types.MapType: "+m",
}


def _export_field(field: types.NestedField) -> object:
    kind = field.field_type
    notes = {"doc": field.doc} if field.doc else {}
    notes["PARQUET:field_id"] = str(field.field_id)
    if kind == types.UUIDType():
        notes |= {"ARROW:extension:name": "arrow.uuid", "ARROW:extension:metadata": ""}
    texts = (text.encode() for pair in notes.items() for text in pair)
    metadata = struct.pack("=i", len(notes))
    metadata += b"".join(struct.pack("=i", len(text)) + text for text in texts)

    children = tuple(map(_export_field, types._children(kind)))
    if isinstance(kind, types.MapType):
        children = (_native.schema_new("+s", "entries", b"", False, children),)
    layout = _FORMATS[type(kind)].format(kind)
    return _native.schema_new(layout, field.name, metadata, field.optional, children)


def export_schema(fields: Iterable[types.NestedField]) -> object:
    return _native.schema_new("+s", "", b"", False, tuple(map(_export_field, fields)))


# Parquet files have types that Iceberg lacks. Each is given as the nearest that holds its values.
_PLAIN_TYPES: dict[str, types.IcebergType] = {
    **{layout: kind() for kind, layout in _FORMATS.items() if layout.isalpha() or "ts" in layout},
    **dict.fromkeys("csCS", types.IntegerType()),
    "I": types.LongType(),
    "L": types.DecimalType(20, 0),
    "e": types.FloatType(),
    "u": types.StringType(),
    "z": types.BinaryType(),
    "ttn": types.TimeType(),
}


def import_fields(layouts: list[_native.Layout], ids: Iterator[int]) -> list[types.NestedField]:
    numbers = [next(ids) for _ in layouts]
    return [
        types.NestedField(number, name, _import_type(layout, children, ids), required)
        for number, (name, layout, required, children) in zip(numbers, layouts, strict=True)
    ]


def _import_type(
    layout: str, children: list[_native.Layout], ids: Iterator[int]
) -> types.IcebergType:
    match re.split("[:,]", layout):
        case ["+s"]:
            return types.StructType(*import_fields(children, ids))
        case ["+l" | "+L"]:
            (element,) = import_fields(children, ids)
            return types.ListType(element.field_id, element.field_type, element.required)
        case ["+m"]:
            key, value = import_fields(children[0][-1], ids)
            return types.MapType(
                key.field_id, key.field_type, value.field_id, value.field_type, value.required
            )
        case ["d", precision, scale, *_]:
            return types.DecimalType(int(precision), int(scale))
        case ["w", length]:
            return types.FixedType(int(length))
    return _PLAIN_TYPES[layout]


def schema_capsule(schema: ArrowSchema) -> object:
    if not hasattr(schema, "__arrow_c_schema__"):
        raise TypeError(f"expected a lochan, pyarrow or Polars schema, not {type(schema).__name__}")
    return schema.__arrow_c_schema__()


def _as_arrow(data: Any) -> Any:
    if is_a(data, "pandas", "DataFrame"):
        # An index with no name only numbers the rows.
        named = all(name is not None for name in data.index.names)
        return need("pyarrow").Table.from_pandas(data, preserve_index=named)
    return data.collect() if is_a(data, "polars", "LazyFrame") else data


def _refusal(data: object) -> TypeError:
    return TypeError(
        "expected an Arrow table, batch or stream, a pandas or Polars frame, or an iterable of "
        f"those, not {type(data).__name__}: pyarrow.table() and pyarrow.Table.from_pylist() "
        "make a table from Python values"
    )


def _reader(part: object) -> Any:
    if is_a(part, "pyarrow", "RecordBatchReader"):
        return part
    if not hasattr(stream := _as_arrow(part), "__arrow_c_stream__"):
        raise _refusal(part)
    return need("pyarrow").RecordBatchReader.from_stream(stream)


def _chained(parts: Iterable[object], failures: list[BaseException]) -> Any:
    """One stream of all the parts, which must have the same columns."""
    readers = map(_reader, parts)
    if (first := next(readers, None)) is None:
        raise ValueError("the iterable is empty, so it has no columns: pass an empty table instead")

    def batches() -> Iterator[Any]:
        try:
            for batch in itertools.chain(first, itertools.chain.from_iterable(readers)):
                if batch.schema != first.schema:
                    raise ValueError(
                        f"the stream now has\n{batch.schema}\nbut began with\n{first.schema}"
                    )
                yield batch
        except GeneratorExit:
            raise
        except BaseException as failure:
            failures.append(failure)
            raise

    return need("pyarrow").RecordBatchReader.from_batches(first.schema, batches())


@contextmanager
def stream_of(data: Data) -> Iterator[object]:
    """Gives a stream's capsule. If Python code behind the stream raises, so does this, where
    Arrow's C interface would pass on only a message."""
    failures: list[BaseException] = []
    source = _as_arrow(data)
    if is_a(source, "pyarrow", "RecordBatchReader"):
        source = _chained([source], failures)
    elif not hasattr(source, "__arrow_c_stream__"):
        if isinstance(source, str | bytes | Mapping) or not isinstance(source, Iterable):
            raise _refusal(source)
        source = _chained(source, failures)
    try:
        yield source.__arrow_c_stream__()
    except Exception:
        if not failures:
            raise
    if failures:
        raise failures.pop()
