"""The metadata tables, in PyIceberg's columns and types."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from lochan import _native, _options
from lochan._arrow import need
from lochan._rows import Result

if TYPE_CHECKING:
    import pyarrow as pa

_ONLY_IN_SPARK = {"first_row_id", "referenced_data_file", "content_offset", "content_size_in_bytes"}


class InspectTable:
    def __init__(self, handle: _native.Table) -> None:
        self._handle = handle

    def _read(self, name: str, snapshot_id: int | None = None) -> pa.Table:
        options = _options.options({"version": _options.whole_number(snapshot_id)})
        rows = Result(_native.table_inspect(self._handle, name, options)).to_arrow()
        rows = rows.drop_columns([each for each in rows.column_names if each in _ONLY_IN_SPARK])
        return rows.cast(need("pyarrow").schema(map(_as_pyiceberg_has_it, rows.schema)))

    def files(self, snapshot_id: int | None = None) -> pa.Table:
        return self._read("files", snapshot_id)

    def partitions(self, snapshot_id: int | None = None) -> pa.Table:
        return self._read("partitions", snapshot_id)

    def snapshots(self) -> pa.Table:
        return self._read("snapshots")

    def history(self) -> pa.Table:
        return self._read("history")

    def manifests(self) -> pa.Table:
        return self._read("manifests")

    def refs(self) -> pa.Table:
        return self._read("refs")


def _as_pyiceberg_has_it(field: Any) -> Any:
    """SQL gives Spark's types."""
    arrow = need("pyarrow")
    if arrow.types.is_timestamp(field.type):
        return field.with_type(arrow.timestamp("ms"))
    if field.name in ("file_format", "type"):
        return field.with_type(arrow.dictionary(arrow.int32(), arrow.string()))
    return field.with_type(arrow.int8()) if field.name == "content" else field
