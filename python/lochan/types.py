"""The types of columns. All are immutable, and equal when their parts are."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, ClassVar

from lochan._named import Named

__all__ = [
    "BinaryType",
    "BooleanType",
    "DateType",
    "DecimalType",
    "DoubleType",
    "FixedType",
    "FloatType",
    "IcebergType",
    "IntegerType",
    "ListType",
    "LongType",
    "MapType",
    "NestedField",
    "PrimitiveType",
    "StringType",
    "StructType",
    "TimeType",
    "TimestampNanoType",
    "TimestampType",
    "TimestamptzNanoType",
    "TimestamptzType",
    "UUIDType",
    "UnknownType",
]


class IcebergType:
    @property
    def is_struct(self) -> bool:
        return isinstance(self, StructType)


class PrimitiveType(Named, IcebergType):
    pass


class BooleanType(PrimitiveType):
    _name = "boolean"


class IntegerType(PrimitiveType):
    _name = "int"
    min: ClassVar[int] = -(2**31)
    max: ClassVar[int] = 2**31 - 1


class LongType(PrimitiveType):
    _name = "long"
    min: ClassVar[int] = -(2**63)
    max: ClassVar[int] = 2**63 - 1


class FloatType(PrimitiveType):
    _name = "float"


class DoubleType(PrimitiveType):
    _name = "double"


class DateType(PrimitiveType):
    _name = "date"


class TimeType(PrimitiveType):
    _name = "time"


class TimestampType(PrimitiveType):
    """A date and time with no zone, in microseconds: TIMESTAMP_NTZ in SQL."""

    _name = "timestamp"


class TimestamptzType(PrimitiveType):
    """An instant, in microseconds: TIMESTAMP in SQL."""

    _name = "timestamptz"


class TimestampNanoType(PrimitiveType):
    _name = "timestamp_ns"


class TimestamptzNanoType(PrimitiveType):
    _name = "timestamptz_ns"


class StringType(PrimitiveType):
    _name = "string"


class UUIDType(PrimitiveType):
    _name = "uuid"


class BinaryType(PrimitiveType):
    _name = "binary"


class UnknownType(PrimitiveType):
    """A column that holds only NULL."""

    _name = "unknown"


@dataclass(frozen=True)
class FixedType(PrimitiveType):
    length: int

    def __len__(self) -> int:
        return self.length

    def __str__(self) -> str:
        return f"fixed[{self.length}]"


@dataclass(frozen=True)
class DecimalType(PrimitiveType):
    precision: int
    scale: int

    def __str__(self) -> str:
        return f"decimal({self.precision}, {self.scale})"


_BY_NAME = {kind._name: kind for kind in PrimitiveType.__subclasses__() if hasattr(kind, "_name")}


def _as_type(value: IcebergType | str | None) -> IcebergType:
    """Takes a type, or the name of a primitive one."""
    if isinstance(value, IcebergType):
        return value
    if not isinstance(value, str):
        raise TypeError(f"expected a type, such as StringType() or 'string', not {value!r}")
    if value in _BY_NAME:
        return _BY_NAME[value]()
    if found := re.fullmatch(r"decimal\(\s*(\d+)\s*,\s*(\d+)\s*\)", value):
        return DecimalType(int(found[1]), int(found[2]))
    if found := re.fullmatch(r"fixed\[(\d+)\]", value):
        return FixedType(int(found[1]))
    raise ValueError(f"unknown type {value!r}: use {', '.join(_BY_NAME)}, decimal(P, S), fixed[N]")


def _given(name: str, *spellings: Any) -> Any:
    """The value of an argument that has several names."""
    for value in spellings:
        if value is not None:
            return value
    raise TypeError(f"missing argument: {name}")


@dataclass(frozen=True, init=False, repr=False)
class NestedField(IcebergType):
    """A column, or a field of a struct."""

    field_id: int
    name: str
    field_type: IcebergType
    required: bool
    doc: str | None
    initial_default: Any
    write_default: Any

    def __init__(
        self,
        field_id: int | None = None,
        name: str | None = None,
        field_type: IcebergType | str | None = None,
        required: bool = False,
        doc: str | None = None,
        initial_default: Any = None,
        write_default: Any = None,
        *,
        id: int | None = None,
        type: IcebergType | str | None = None,
    ) -> None:
        vars(self).update(
            field_id=_given("field_id", field_id, id),
            name=_given("name", name),
            field_type=_as_type(_given("field_type", field_type, type)),
            required=required,
            doc=doc,
            initial_default=initial_default,
            write_default=write_default,
        )

    @property
    def optional(self) -> bool:
        return not self.required

    def __str__(self) -> str:
        need = "required" if self.required else "optional"
        doc = f" ({self.doc})" if self.doc else ""
        return f"{self.field_id}: {self.name}: {need} {self.field_type}{doc}"

    def __repr__(self) -> str:
        shown = (f"{k}={v!r}" for k, v in vars(self).items() if v is not None and k != "doc")
        return f"NestedField({', '.join(shown)})"


@dataclass(frozen=True, init=False, repr=False)
class StructType(IcebergType):
    fields: tuple[NestedField, ...]

    def __init__(self, *members: NestedField, fields: Iterable[NestedField] = ()) -> None:
        vars(self).update(fields=(*members, *fields))

    def __len__(self) -> int:
        return len(self.fields)

    def __str__(self) -> str:
        return f"struct<{', '.join(map(str, self.fields))}>"

    def __repr__(self) -> str:
        return f"StructType(fields=({', '.join(map(repr, self.fields))},))"


@dataclass(frozen=True, init=False, repr=False)
class ListType(IcebergType):
    element_id: int
    element_type: IcebergType
    element_required: bool

    def __init__(
        self,
        element_id: int,
        element: IcebergType | str | None = None,
        element_required: bool = True,
        *,
        element_type: IcebergType | str | None = None,
    ) -> None:
        vars(self).update(
            element_id=element_id,
            element_type=_as_type(_given("element_type", element, element_type)),
            element_required=element_required,
        )

    @property
    def element_field(self) -> NestedField:
        return NestedField(self.element_id, "element", self.element_type, self.element_required)

    def __str__(self) -> str:
        return f"list<{self.element_type}>"

    def __repr__(self) -> str:
        return f"ListType(type='list', {', '.join(f'{k}={v!r}' for k, v in vars(self).items())})"


@dataclass(frozen=True, init=False, repr=False)
class MapType(IcebergType):
    key_id: int
    key_type: IcebergType
    value_id: int
    value_type: IcebergType
    value_required: bool

    def __init__(
        self,
        key_id: int,
        key_type: IcebergType | str | None = None,
        value_id: int | None = None,
        value_type: IcebergType | str | None = None,
        value_required: bool = True,
        *,
        key: IcebergType | str | None = None,
        value: IcebergType | str | None = None,
    ) -> None:
        vars(self).update(
            key_id=key_id,
            key_type=_as_type(_given("key_type", key_type, key)),
            value_id=_given("value_id", value_id),
            value_type=_as_type(_given("value_type", value_type, value)),
            value_required=value_required,
        )

    @property
    def key_field(self) -> NestedField:
        return NestedField(self.key_id, "key", self.key_type, True)

    @property
    def value_field(self) -> NestedField:
        return NestedField(self.value_id, "value", self.value_type, self.value_required)

    def __str__(self) -> str:
        return f"map<{self.key_type}, {self.value_type}>"

    def __repr__(self) -> str:
        return f"MapType(type='map', {', '.join(f'{k}={v!r}' for k, v in vars(self).items())})"


def _children(kind: IcebergType) -> tuple[NestedField, ...]:
    if isinstance(kind, StructType):
        return kind.fields
    if isinstance(kind, ListType):
        return (kind.element_field,)
    if isinstance(kind, MapType):
        return (kind.key_field, kind.value_field)
    return ()
