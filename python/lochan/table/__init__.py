"""Tables."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Mapping
from datetime import date
from typing import TYPE_CHECKING, Any, overload

from lochan import _filters, _html, _native, _options, _rows
from lochan._arrow import Data, import_fields, need
from lochan._filters import ALWAYS_TRUE, Filter
from lochan._options import Path, Properties
from lochan._rows import Result, Rows
from lochan.expressions import BooleanExpression
from lochan.partitioning import PartitionSpec
from lochan.schema import Schema
from lochan.table._alter import ManageSnapshots, UpdateSchema, UpdateSpec
from lochan.table._changes import Changes
from lochan.table._files import DataFile, FileScanTask
from lochan.table._inspect import InspectTable
from lochan.table._merge import Merge
from lochan.table._metadata import Metadata
from lochan.table._scan import AsOf, DataScan, Request, version_options
from lochan.table._transaction import RowCounts, Transaction, UpsertResult
from lochan.table.snapshots import Snapshot, SnapshotLogEntry, SnapshotRef
from lochan.table.sorting import SortOrder

if TYPE_CHECKING:
    import polars as pl

__all__ = [
    "Changes",
    "DataFile",
    "DataScan",
    "FileScanTask",
    "InspectTable",
    "ManageSnapshots",
    "Merge",
    "Result",
    "RowCounts",
    "Rows",
    "Table",
    "Transaction",
    "UpdateSchema",
    "UpdateSpec",
    "UpsertResult",
]


class Table:
    """A table at the version it was loaded at, plus its own commits, until `refresh()`.

    Names match exactly first and then ignoring case, so `case_sensitive` changes nothing.
    """

    def __init__(
        self, handle: _native.Table, known: dict[str, tuple[str | None, Metadata]] | None = None
    ) -> None:
        self._handle = handle
        self._known = dict(known or {})  # by fact: the metadata last read, after its serial

    def _describe(self, fact: str) -> str | None:
        return _native.table_describe(self._handle, fact)

    def _metadata(self, fact: str = "recent-metadata") -> Metadata:
        known = self._known.get(fact)
        if known is None or known[0] != self._describe("serial"):
            fixed = self._fixed()  # since another thread may commit between the two questions
            known = self._known[fact] = (fixed._describe("serial"), fixed._read_metadata(fact))
        return known[1]

    def _whole_metadata(self) -> Metadata:
        return self._metadata("metadata")

    def _read_metadata(self, fact: str) -> Metadata:
        if text := self._describe(fact):
            return Metadata(text)
        layout = _native.batches_schema(self.scan(limit=0)._read()._batches)
        return Metadata.of_files(Schema(*import_fields(layout[-1], itertools.count(1))))

    def _fixed(self) -> Table:
        """The same version, out of reach of this object's commits."""
        return Table(_native.table_copy(self._handle), self._known)

    def _label(self) -> str:
        return ".".join(self.name())

    def name(self) -> tuple[str, ...]:
        """The levels of its namespace and its own name, or else its path."""
        namespace, name = self._describe("namespace"), self._describe("name")
        return (*namespace.split("."), name) if namespace and name else (self.location(),)

    def location(self) -> str:
        return self._describe("location") or ""

    @property
    def metadata_location(self) -> str:
        return self._describe("metadata-location") or ""

    @property
    def format_version(self) -> int:
        return self._metadata().format_version

    @property
    def properties(self) -> dict[str, str]:
        return dict(self._metadata().properties)

    def schema(self) -> Schema:
        return self._metadata().schema

    def schemas(self) -> dict[int, Schema]:
        return dict(self._whole_metadata().schemas)

    def spec(self) -> PartitionSpec:
        return self._metadata().spec

    def specs(self) -> dict[int, PartitionSpec]:
        return dict(self._whole_metadata().specs)

    def sort_order(self) -> SortOrder:
        return self._metadata().sort_order

    def history(self) -> list[SnapshotLogEntry]:
        return self._whole_metadata().history

    def snapshots(self) -> list[Snapshot]:
        return list(self._whole_metadata().snapshots.values())

    def current_snapshot(self) -> Snapshot | None:
        return self._metadata().current_snapshot

    def snapshot_by_id(self, snapshot_id: int) -> Snapshot | None:
        return self._whole_metadata().snapshots.get(snapshot_id)

    def snapshot_by_name(self, name: str) -> Snapshot | None:
        ref = self.refs().get(name)
        return self.snapshot_by_id(ref.snapshot_id) if ref else None

    def snapshot_as_of_timestamp(
        self, timestamp_ms: int, inclusive: bool = True
    ) -> Snapshot | None:
        earlier = [
            entry for entry in self.history() if entry.timestamp_ms < timestamp_ms + inclusive
        ]
        return self.snapshot_by_id(earlier[-1].snapshot_id) if earlier else None

    def refs(self) -> dict[str, SnapshotRef]:
        return self._metadata().refs

    @property
    def inspect(self) -> InspectTable:
        return InspectTable(self._handle)

    def refresh(self) -> Table:
        """Moves to the newest version."""
        _native.table_refresh(self._handle)
        return self

    def scan(
        self,
        row_filter: Filter = ALWAYS_TRUE,
        selected_fields: Iterable[str] = ("*",),
        case_sensitive: bool = True,
        snapshot_id: int | None = None,
        options: Properties | None = None,
        limit: int | None = None,
        *,
        as_of: AsOf | None = None,
    ) -> DataScan:
        """`as_of` is a snapshot's id, a time, a tag or a branch. Columns keep the table's order."""
        if snapshot_id is not None and as_of is not None:
            raise ValueError("give either snapshot_id or as_of")
        fields = (selected_fields,) if isinstance(selected_fields, str) else tuple(selected_fields)
        version = version_options(self, as_of if snapshot_id is None else snapshot_id)
        request = Request((row_filter,), fields, version, _options.whole_number(limit))
        return DataScan(self._fixed(), request)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.scan().__arrow_c_stream__()

    def to_polars(self) -> pl.LazyFrame:
        """A lazy frame of this version, which reads only the columns and files a query needs."""
        need("polars")
        from lochan.table._polars import lazy_frame

        return lazy_frame(self.scan())

    @overload
    def changes(self, start: int | str | date, end: int | str | date | None = None) -> Rows: ...
    @overload
    def changes(
        self, *, since: int | str | date | None = None, end: int | str | date | None = None
    ) -> Changes: ...
    def changes(
        self,
        start: int | str | date | None = None,
        end: int | str | date | None = None,
        *,
        since: int | str | date | None = None,
    ) -> Rows:
        """With `start`, the rows that changed between two snapshots or times, both included, with
        the columns `_change_type`, `_commit_version` and `_commit_timestamp`.

        Otherwise, of a Hudi table, the latest state of the rows that changed after `since`: a
        cursor, a commit time, or None for all. The result has the `cursor` for the next call, which
        sees other writers' commits after `refresh()`."""
        if start is None:
            return Changes(self._fixed()._handle, since, end)
        if since is not None:
            raise ValueError("give only one of start and since")
        handle, options = self._fixed()._handle, _options.options({"from": start, "to": end})
        return _rows.Streamed(lambda: _native.table_changes(handle, options))

    def advise(self, filters: Filter | Iterable[Filter]) -> Result:
        """Ranked ways to partition and sort the table for these filters or SELECT statements, each
        with the SQL that applies it. It reads a sample, and changes nothing."""
        listed = [filters] if isinstance(filters, (str, BooleanExpression)) else filters
        texts = tuple(_filters.condition(one, self.schema) or "TRUE" for one in listed)
        return Result(_native.table_advise(self._fixed()._handle, texts))

    def transaction(self) -> Transaction:
        return Transaction(self)

    def append(
        self,
        df: Data,
        snapshot_properties: Properties | None = None,
        branch: str | None = "main",
        *,
        merge_schema: bool = False,
    ) -> None:
        """Adds rows, matching columns by name. `merge_schema` adds those that the table lacks."""
        with self.transaction() as change:
            change.append(df, snapshot_properties, branch, merge_schema=merge_schema)

    def overwrite(
        self,
        df: Data,
        overwrite_filter: Filter = ALWAYS_TRUE,
        snapshot_properties: Properties | None = None,
        case_sensitive: bool = True,
        branch: str | None = "main",
        *,
        merge_schema: bool = False,
    ) -> None:
        """Replaces the rows that match. It conflicts with a change to them made since this object
        was loaded."""
        with self.transaction() as change:
            change.overwrite(
                df, overwrite_filter, snapshot_properties, branch=branch, merge_schema=merge_schema
            )

    def dynamic_partition_overwrite(
        self, df: Data, snapshot_properties: Properties | None = None, branch: str | None = "main"
    ) -> None:
        """Replaces the partitions that the new rows fall in."""
        with self.transaction() as change:
            change.dynamic_partition_overwrite(df, snapshot_properties, branch)

    def delete(
        self,
        delete_filter: Filter = ALWAYS_TRUE,
        snapshot_properties: Properties | None = None,
        case_sensitive: bool = True,
        branch: str | None = "main",
    ) -> None:
        with self.transaction() as change:
            change.delete(delete_filter, snapshot_properties, branch=branch)

    def update(
        self,
        updates: Mapping[str, object] | None = None,
        predicate: Filter = ALWAYS_TRUE,
        *,
        new_values: Mapping[str, object] | None = None,
        snapshot_properties: Properties | None = None,
        branch: str | None = "main",
    ) -> RowCounts:
        """Sets columns in the rows that match. Text in `updates` is SQL, such as "n + 1", and text
        in `new_values` is stored as it is."""
        with self.transaction() as change:
            return change.update(
                updates,
                predicate,
                new_values=new_values,
                snapshot_properties=snapshot_properties,
                branch=branch,
            )

    def upsert(
        self,
        df: Data,
        join_cols: str | Iterable[str] | None = None,
        when_matched_update_all: bool = True,
        when_not_matched_insert_all: bool = True,
        case_sensitive: bool = True,
        branch: str | None = "main",
        snapshot_properties: Properties | None = None,
    ) -> UpsertResult:
        """Replaces the rows with the same `join_cols`, by default the identifier fields, and adds
        the others."""
        with self.transaction() as change:
            return change.upsert(
                df,
                join_cols,
                when_matched_update_all,
                when_not_matched_insert_all,
                branch=branch,
                snapshot_properties=snapshot_properties,
            )

    def merge(self, source: Data, on: str | Iterable[str], **options: Any) -> Merge:
        """Starts a MERGE. `on` is a list of key columns, or SQL over `target` and `source`. The
        options are `source_alias`, `target_alias`, `snapshot_properties` and `branch`."""
        return Merge(self.transaction, source, on, **options)

    def add_files(
        self,
        file_paths: Iterable[Path],
        snapshot_properties: Properties | None = None,
        check_duplicate_files: bool = True,
        branch: str | None = "main",
    ) -> None:
        """Makes Parquet files part of the table where they lie. One that it has already is always
        refused."""
        with self.transaction() as change:
            change.add_files(file_paths, snapshot_properties, check_duplicate_files, branch)

    def update_schema(
        self, allow_incompatible_changes: bool = False, case_sensitive: bool = True
    ) -> UpdateSchema:
        """A change that the rows do not allow always fails, whatever the first argument says."""
        return UpdateSchema(self.transaction, self._metadata())

    def update_spec(self, case_sensitive: bool = True) -> UpdateSpec:
        return UpdateSpec(self.transaction, self._metadata())

    def manage_snapshots(self) -> ManageSnapshots:
        return ManageSnapshots(self.transaction, self._metadata())

    def restore(self, as_of: AsOf) -> None:
        """Brings back the rows of a snapshot, a time, a tag or a branch."""
        _native.table_restore(self._handle, _options.options(version_options(self, as_of)))

    def optimize(self, row_filter: Filter = ALWAYS_TRUE) -> dict[str, int]:
        """Compacts the files that may hold matching rows, and gives the counts."""
        options = _options.options({"filter": _filters.condition(row_filter, self.schema)})
        (counts,) = _rows.records(_native.table_optimize(self._handle, options))
        return dict(counts)

    def vacuum(
        self, retain_hours: float | None = None, *, force: bool = False, dry_run: bool = False
    ) -> list[str]:
        """Expires old snapshots, removes the files that no snapshot needs, and gives their paths.
        Keeping less than the table's retention, a week by default, needs `force`."""
        options = {"retain-hours": retain_hours, "force": force, "dry-run": dry_run}
        report = _native.table_vacuum(self._handle, _options.options(options))
        return [path for row in _rows.records(report) for path in row.values()]

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Table)
            and self.name() == other.name()
            and self.metadata_location == other.metadata_location
        )

    def __repr__(self) -> str:
        columns = ",\n  ".join(map(str, self.schema().fields))
        partitions = ", ".join(field.name for field in self.spec().fields)
        order = ", ".join(map(str, self.sort_order().fields))
        return (
            f"{self.name()[-1]}(\n  {columns}\n),\npartition by: [{partitions}],\n"
            f"sort order: [{order}],\nsnapshot: {self.current_snapshot() or 'null'}"
        )

    def _repr_html_(self) -> str:
        caption = self._label()
        if partitioning := self._describe("partition-by"):
            caption += f", partitioned by {partitioning}"
        columns = [
            (field.name, str(field.field_type), field.required, field.doc or "")
            for field in self.schema().fields
        ]
        described = _html.table(["column", "type", "required", "comment"], columns, caption)
        return described + self.scan(limit=_rows.SHOWN_ROWS + 1)._repr_html_()
