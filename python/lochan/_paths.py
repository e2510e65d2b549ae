"""Tables with no catalog."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Literal

from lochan import _native, _options, _reports, _sql
from lochan._arrow import Data, stream_of
from lochan._options import Path, Properties
from lochan.table import Table


def _settings(storage: Properties | None) -> _native.Catalog:
    return _native.catalog_open(None, _options.options({**(storage or {}), "type": "path"}))


def open(path: Path, format: str | None = None, storage: Properties | None = None) -> Table:
    """Opens a table's folder, a metadata.json, or Parquet files. `storage` takes a catalog's
    properties."""
    options = _options.options({"format": format})
    return Table(_native.table_open(_settings(storage), _sql.path(path), options))


def write(
    path: Path,
    data: Data,
    format: str | None = None,
    partition_by: str | Iterable[str] | None = None,
    mode: Literal["append", "overwrite", "upsert"] = "append",
    merge_schema: bool = False,
    properties: Properties | None = None,
    storage: Properties | None = None,
    *,
    key: str | Iterable[str] | None = None,
) -> Table:
    """Puts rows in the table at `path` in one commit, creating it if need be.

    An overwrite has read nothing, so it replaces whatever is there when it commits, another
    writer's rows included. `Table.overwrite` fails as a conflict instead. An upsert needs `key`.
    """
    options = {
        "mode": mode,
        "format": format,
        "partition-by": _sql.partitioning(partition_by),
        "merge-schema": merge_schema,
        "key": None if key is None else _sql.name_list(key),
    }
    lists = _options.options(options), _options.properties(properties)
    with stream_of(data) as rows:
        _reports.summary(_native.load_stream(_settings(storage), _sql.path(path), rows, *lists))
    return open(path, format, storage)
