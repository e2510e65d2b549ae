"""The one place where names, values and types become SQL text."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Iterable
from datetime import timedelta
from decimal import Decimal
from uuid import UUID

from lochan import transforms, types
from lochan._options import Path
from lochan.expressions import literals

_TRANSFORMED = re.compile(r"((year|month|day|hour)s?|bucket|truncate|void)[(\[]", re.IGNORECASE)


def name(text: str) -> str:
    if not isinstance(text, str):
        raise TypeError(f"a name is a str, not {text!r}")
    return "`" + text.replace("`", "``") + "`"


def dotted(names: Iterable[str]) -> str:
    return ".".join(map(name, names))


def name_list(names: str | Iterable[str]) -> str:
    return name(names) if isinstance(names, str) else ", ".join(map(name, names))


def string(text: str) -> str:
    return "'" + text.replace("\\", "\\\\").replace("'", "''") + "'"


def path(location: Path) -> str:
    return string(os.fspath(location))


def like_pattern(text: str, then_anything: bool) -> str:
    for special in "\\%_":
        text = text.replace(special, "\\" + special)
    return string(text + "%" * then_anything)


def _cast(text: object, kind: str) -> str:
    return f"CAST({string(str(text))} AS {kind})"


def _double(number: float) -> str:
    if math.isinf(number):
        return _cast("Infinity" if number > 0 else "-Infinity", "DOUBLE")
    return _cast("NaN" if math.isnan(number) else repr(number), "DOUBLE")


def _in_terms_of(constant: literals.Literal, column: types.IcebergType | None) -> literals.Literal:
    """Reads a constant as PyIceberg does for the column: a count may be a date or a time."""
    match constant, column:
        case literals.LongLiteral(), types.DateType():
            return literals.DateLiteral(constant.value)
        case literals.LongLiteral(), types.TimeType():
            return literals.TimeLiteral(constant.value)
        case literals.LongLiteral(), types.TimestampType() | types.TimestamptzType():
            return literals.TimestampLiteral(constant.value)
        case literals.DoubleLiteral(), types.DecimalType():
            return literals.DecimalLiteral(Decimal(repr(constant.value)))
        case literals.BinaryLiteral(), types.UUIDType():
            return literals.UUIDLiteral(constant.value)
    return constant


def value(given: object, column: types.IcebergType | None = None) -> str:
    if given is None:
        return "NULL"
    constant = _in_terms_of(literals.literal(given), column)
    held = constant.value
    match constant:
        case literals.BooleanLiteral():
            return "TRUE" if held else "FALSE"
        case literals.LongLiteral():
            return f"{held:d}"
        case literals.DoubleLiteral() | literals.DecimalLiteral() if column == types.FloatType():
            return f"CAST({_double(float(held))} AS FLOAT)"
        case literals.DecimalLiteral() if held.is_finite():
            return f"{held:f}"
        case literals.DoubleLiteral() | literals.DecimalLiteral():
            return _double(float(held))
        case literals.StringLiteral() if "\0" in held:
            return f"CAST(X'{held.encode().hex()}' AS STRING)"
        case literals.StringLiteral():
            return string(held)
        case literals.BinaryLiteral():
            return f"X'{held.hex()}'"
        case literals.UUIDLiteral():
            return _cast(UUID(bytes=held), "UUID")
        case literals.DateLiteral():
            return _cast(literals._EPOCH.date() + timedelta(held), "DATE")
        case literals.TimeLiteral():
            return _cast((literals._EPOCH + timedelta(microseconds=held)).time(), "TIME")
        case literals.TimestampLiteral():
            kind = "TIMESTAMP_NTZ" if column == types.TimestampType() else "TIMESTAMP"
            return _cast(literals._EPOCH + timedelta(microseconds=held), kind)
    raise TypeError(f"{given!r} has no form in SQL")


def expression(given: object) -> str:
    """Text is the user's own SQL, and anything else a value. The new line ends any comment."""
    return f"({given}\n)" if isinstance(given, str) else value(given)


def assignments(pairs: Iterable[tuple[Iterable[str], str]]) -> str:
    return ", ".join(f"{dotted(column)} = {text}" for column, text in pairs)


def partitioning(fields: str | Iterable[str] | None) -> str | None:
    """Text is SQL. In a list, each item is a transform such as "day(ts)" or else a column."""
    if fields is None or isinstance(fields, str):
        return fields
    return ", ".join(each if _TRANSFORMED.match(each) else name(each) for each in fields)


_TYPE_NAMES: dict[types.IcebergType, str] = {
    types.LongType(): "BIGINT",
    types.TimestampType(): "TIMESTAMP_NTZ",
    types.TimestamptzType(): "TIMESTAMP",
}


def _member(field: types.NestedField) -> str:
    return type_name(field.field_type) + " NOT NULL" * field.required


def column_definition(field: types.NestedField) -> str:
    """All of it but the name."""
    default = field.write_default if field.initial_default is None else field.initial_default
    return (
        _member(field)
        + ("" if default is None else f" DEFAULT {value(default, field.field_type)}")
        + ("" if field.doc is None else f" COMMENT {string(field.doc)}")
    )


def type_name(kind: types.IcebergType) -> str:
    match kind:
        case types.StructType():
            fields = (f"{name(field.name)}: {column_definition(field)}" for field in kind.fields)
            return f"STRUCT<{', '.join(fields)}>"
        case types.ListType():
            return f"ARRAY<{_member(kind.element_field)}>"
        case types.MapType():
            return f"MAP<{type_name(kind.key_type)}, {_member(kind.value_field)}>"
        case types.FixedType():
            return f"FIXED({kind.length:d})"
        case types.DecimalType():
            return f"DECIMAL({kind.precision:d}, {kind.scale:d})"
        case types.TimestampNanoType() | types.TimestamptzNanoType() | types.UnknownType():
            raise NotImplementedError(
                f"a column of type {kind} needs Iceberg v3, which is read-only"
            )
    return _TYPE_NAMES.get(kind, str(kind).upper())


def term(column: Iterable[str], transform: transforms.Transform | str) -> str:
    """A transform of a column, as in PARTITIONED BY."""
    match known := transforms.parse_transform(transform):
        case transforms.IdentityTransform():
            return dotted(column)
        case transforms.BucketTransform():
            return f"bucket({known.num_buckets:d}, {dotted(column)})"
        case transforms.TruncateTransform():
            return f"truncate({known.width:d}, {dotted(column)})"
        case transforms.UnknownTransform():
            raise ValueError(
                f"unknown transform {known.transform!r}: "
                "use identity, year, month, day, hour, bucket[N], truncate[W] or void"
            )
    return f"{known}({dotted(column)})"


def partition_field(
    column: Iterable[str], transform: transforms.Transform | str, field_name: str | None
) -> str:
    return term(column, transform) + (f" AS {name(field_name)}" if field_name else "")
