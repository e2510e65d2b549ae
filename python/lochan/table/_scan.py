"""Reading a table."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable
from datetime import date
from typing import TYPE_CHECKING, Any, TypeAlias

from lochan import _filters, _native, _options, _sql
from lochan._arrow import need
from lochan._filters import Filter
from lochan._rows import Result, Rows, Streamed
from lochan.schema import Schema
from lochan.table import _files

if TYPE_CHECKING:
    from ray.data import Dataset

    from lochan.table import Table

AsOf: TypeAlias = int | str | date


def version_options(table: Table, as_of: AsOf | None) -> dict[str, object]:
    """A snapshot's id, a time, or text, which is a tag or a branch unless it starts like a date."""
    if as_of is None:
        return {}
    if isinstance(as_of, str):
        is_time = as_of[:4].isdigit() and as_of[4:5] == "-" and as_of not in table.refs()
        return {"timestamp" if is_time else "ref": as_of}
    if isinstance(as_of, date):
        return {"timestamp": as_of}
    return {"version": _options.whole_number(as_of)}


@dataclasses.dataclass(frozen=True)
class Request:
    filters: tuple[Filter, ...]
    fields: tuple[str, ...]
    version: dict[str, object]
    limit: int | None


class DataScan(Rows):
    """The rows of one version of a table. Nothing is read until they are asked for."""

    def __init__(self, table: Table, request: Request) -> None:
        self._table = table  # one that never moves
        self._request = request

    def _with(self, **changes: Any) -> DataScan:
        return DataScan(self._table, dataclasses.replace(self._request, **changes))

    def filter(self, expr: Filter) -> DataScan:
        return self._with(filters=(*self._request.filters, expr))

    def select(self, *field_names: str) -> DataScan:
        held = self._request.fields
        return self._with(fields=tuple(f for f in field_names if "*" in held or f in held))

    def use_ref(self, name: str) -> DataScan:
        if self._request.version:
            raise ValueError(f"the scan has its version already, so it cannot use {name}")
        return self._with(version={"ref": name})

    def _scan(self, columns: Iterable[str] | None = None, rows: bool = True) -> _native.Scan:
        found = (_filters.condition(each, self._table.schema) for each in self._request.filters)
        conditions = [condition for condition in found if condition is not None]
        if len(conditions) > 1:
            for each in self._request.filters:
                if isinstance(each, str):  # A stray bracket must not reach into the others.
                    _native.scan_read(self._with(filters=(each,))._scan(rows=False))
            conditions = list(map(_sql.expression, conditions))
        options = {
            "columns": None if columns is None else _sql.name_list(columns),
            "filter": " AND ".join(conditions) or None,
            "limit": self._request.limit if rows else 0,
            **self._request.version,
        }
        return _native.scan_new(self._table._handle, _options.options(options))

    def _columns(self) -> tuple[list[str] | None, bool]:
        """The columns to read, in the table's order, and whether only parts of some are wanted."""
        fields = self._request.fields
        if "*" in fields:
            return None, False
        if not fields:
            raise ValueError("no field is selected: name some, or use count() to count rows")
        names = Result(_native.scan_read(self._scan(rows=False)), 0).column_names
        places = {name.lower(): place for place, name in enumerate(names)}
        places |= {name: place for place, name in enumerate(names)}
        chosen, nested = set(), False
        for field in fields:
            if field not in places and "." in field:
                field, nested = self._table.schema()._resolve(field)[0][0], True
            place = places.get(field, places.get(field.lower()))
            chosen.add((len(names), field) if place is None else (place, names[place]))
        return [name for _, name in sorted(chosen)], nested

    def projection(self) -> Schema:
        """The selected fields of the table's current schema."""
        schema, fields = self._table.schema(), self._request.fields
        return schema if "*" in fields else schema.select(*fields, case_sensitive=False)

    def _open(self) -> object:
        columns, nested = self._columns()
        stream = _native.scan_read(self._scan(columns))
        if not nested:
            return stream
        whole = Streamed(lambda: stream).to_arrow_batch_reader()
        return whole.cast(need("pyarrow").schema(self.projection())).__arrow_c_stream__()

    def to_ray(self) -> Dataset:
        """Plans now. Ray's workers read the files when the dataset is used."""
        need("ray")
        from lochan import _ray_data

        columns, nested = self._columns()
        cut_to = need("pyarrow").schema(self.projection()) if nested else None
        return _ray_data.read(self._table, self._scan(columns), cut_to)

    def count(self) -> int:
        return _native.scan_count(self._scan())

    def plan_files(self) -> list[_files.FileScanTask]:
        metadata = self._table._whole_metadata if self._request.version else self._table._metadata
        return list(_files.tasks(_native.scan_files(self._scan()), metadata()))

    def explain(self) -> Result:
        """One row for each partition spec, with the files that it has and that would be read."""
        return Result(_native.scan_explain(self._scan()))

    def __repr__(self) -> str:
        return f"DataScan({self._table._label()}, {self._request})"
