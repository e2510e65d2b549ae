"""A table's columns."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING

from lochan import _arrow
from lochan.types import IcebergType, ListType, MapType, NestedField, StructType, _children

if TYPE_CHECKING:
    import pyarrow as pa

__all__ = ["Schema"]

_Path = tuple[str, ...]


def _walk(
    parent: IcebergType, path: _Path = (), short: _Path = ()
) -> Iterator[tuple[_Path, _Path, NestedField]]:
    """Each field after those it holds, with its path and the one that skips a list's element."""
    for field in _children(parent):
        skipped = isinstance(parent, ListType) and field.field_type.is_struct
        yield from _walk(
            field.field_type, (*path, field.name), short if skipped else (*short, field.name)
        )
        yield (*path, field.name), (*short, field.name), field


def _pruned(field: NestedField, wanted: set[int]) -> NestedField | None:
    if field.field_id in wanted:
        return field
    kind = field.field_type
    kept = [child for child in (_pruned(each, wanted) for each in _children(kind)) if child]
    if not kept:
        return None
    if isinstance(kind, ListType):
        kind = ListType(kind.element_id, kept[0].field_type, kind.element_required)
    elif isinstance(kind, MapType):
        value = kept[-1].field_type if kept[-1].field_id == kind.value_id else kind.value_type
        kind = MapType(kind.key_id, kind.key_type, kind.value_id, value, kind.value_required)
    else:
        kind = StructType(*kept)
    return NestedField(field.field_id, field.name, kind, field.required, field.doc)


class Schema:
    def __init__(
        self,
        *columns: NestedField,
        fields: Iterable[NestedField] = (),
        schema_id: int = 0,
        identifier_field_ids: Iterable[int] = (),
    ) -> None:
        self.fields = (*columns, *fields)
        self.schema_id = schema_id
        self.identifier_field_ids = list(identifier_field_ids)
        for field in self.fields:
            if not isinstance(field, NestedField):
                raise TypeError(f"a schema is made of NestedField objects, not {field!r}")

    @cached_property
    def _by_id(self) -> dict[int, tuple[_Path, NestedField]]:
        return {field.field_id: (path, field) for path, _, field in _walk(self.as_struct())}

    @cached_property
    def _by_name(self) -> dict[str, tuple[_Path, NestedField]]:
        """A full name wins over a short one, and a column with a dot over a nested field."""
        entries = list(_walk(self.as_struct()))
        names = {".".join(short): (path, field) for path, short, field in entries}
        names |= {".".join(path): (path, field) for path, _, field in entries}
        return names | {field.name: ((field.name,), field) for field in self.fields}

    def _find(self, name: str, case_sensitive: bool) -> tuple[_Path, NestedField] | None:
        if name in self._by_name or case_sensitive:
            return self._by_name.get(name)
        alike = [entry for key, entry in self._by_name.items() if key.lower() == name.lower()]
        return alike[0] if len(alike) == 1 else None

    def _resolve(self, name: str | _Path) -> tuple[_Path, NestedField | None]:
        """The path for a name. One that is unknown here is left for the library to judge."""
        if isinstance(name, str):
            return self._find(name, False) or (tuple(name.split(".")), None)
        found = self._find(".".join(name), False)
        return found if found and len(found[0]) >= len(name) else (tuple(name), None)

    def _path_of(self, field_id: int) -> _Path:
        self.find_field(field_id)
        return self._by_id[field_id][0]

    @property
    def columns(self) -> tuple[NestedField, ...]:
        return self.fields

    @property
    def column_names(self) -> list[str]:
        """Nested fields too."""
        return [".".join(path) for path, _, _ in _walk(self.as_struct())]

    @property
    def highest_field_id(self) -> int:
        return max(self._by_id, default=0)

    def as_struct(self) -> StructType:
        return StructType(*self.fields)

    def as_arrow(self) -> pa.Schema:
        return _arrow.need("pyarrow").schema(self)

    def __arrow_c_schema__(self) -> object:
        return _arrow.export_schema(self.fields)

    def find_field(self, name_or_id: str | int, case_sensitive: bool = True) -> NestedField:
        if isinstance(name_or_id, int):
            found = self._by_id.get(name_or_id)
        else:
            found = self._find(name_or_id, case_sensitive)
        if not found:
            names = ", ".join(field.name for field in self.fields)
            raise ValueError(f"Could not find field {name_or_id!r}: the columns are {names}")
        return found[1]

    def find_type(self, name_or_id: str | int, case_sensitive: bool = True) -> IcebergType:
        return self.find_field(name_or_id, case_sensitive).field_type

    def find_column_name(self, column_id: int) -> str | None:
        return ".".join(self._by_id[column_id][0]) if column_id in self._by_id else None

    def identifier_field_names(self) -> set[str]:
        return {".".join(self._path_of(field_id)) for field_id in self.identifier_field_ids}

    def select(self, *names: str, case_sensitive: bool = True) -> Schema:
        """Only these fields, in the schema's order."""
        wanted = {self.find_field(name, case_sensitive).field_id for name in names}
        return Schema(
            fields=(kept for field in self.fields if (kept := _pruned(field, wanted))),
            schema_id=self.schema_id,
            identifier_field_ids=(each for each in self.identifier_field_ids if each in wanted),
        )

    def __len__(self) -> int:
        return len(self.fields)

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Schema)
            and self.fields == other.fields
            and self.identifier_field_ids == other.identifier_field_ids
        )

    def __hash__(self) -> int:
        return hash(self.fields)

    def __str__(self) -> str:
        return "table {\n" + "\n".join(f"  {field}" for field in self.fields) + "\n}"

    def __repr__(self) -> str:
        return (
            f"Schema({', '.join(map(repr, self.fields))}, schema_id={self.schema_id}, "
            f"identifier_field_ids={self.identifier_field_ids})"
        )
