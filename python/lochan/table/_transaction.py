"""Changing a table."""

from __future__ import annotations

import contextlib
import os
import threading
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar

from lochan import _filters, _native, _options, _reports, _sql
from lochan._arrow import Data, stream_of
from lochan._filters import ALWAYS_TRUE, Filter
from lochan._options import Path, Properties
from lochan.schema import Schema
from lochan.table._alter import ManageSnapshots, Scope, UpdateSchema, UpdateSpec
from lochan.table._merge import Merge
from lochan.table._metadata import Metadata

if TYPE_CHECKING:
    from lochan.table import Table

T = TypeVar("T")


@dataclass(frozen=True)
class UpsertResult:
    rows_updated: int = 0
    rows_inserted: int = 0


@dataclass(frozen=True)
class RowCounts:
    rows_inserted: int
    rows_updated: int
    rows_deleted: int


class Transaction:
    """Operations that commit together or not at all. Each sees those before it.

    A `with` block commits at its end, unless it raises. Once an operation fails, so does the rest.
    The operations are described on `Table`.
    """

    def __init__(self, table: Table) -> None:
        self._table = table
        self._handle: _native.Transaction | None = _native.transaction_begin(table._handle)
        self._abandoned = False
        self._process = os.getpid()
        self._lock = threading.RLock()
        self._busy = False

    def __enter__(self) -> Transaction:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind is None:
            self.commit_transaction()
        elif self._process == os.getpid():
            with self._lock:
                self._abandoned = True
                self._close()

    def _close(self) -> None:
        handle, self._handle = self._handle, None
        if handle is not None:
            _native.close_now(handle)

    def _use(self, work: Callable[[_native.Transaction], T]) -> T:
        """The library's transaction takes one call at a time, and none after a failure."""
        if self._process != os.getpid():
            raise RuntimeError("a transaction belongs to the process that began it: begin another")
        with self._lock:
            if self._busy:
                raise RuntimeError("the rows that feed a transaction cannot use that transaction")
            if self._abandoned:
                raise RuntimeError("this transaction has failed: begin another")
            self._busy = True
            try:
                if self._handle is None:
                    self._handle = _native.transaction_begin(self._table._handle)
                return work(self._handle)
            except BaseException:
                self._abandoned = True
                self._close()
                raise
            finally:
                self._busy = False

    def _stage(self, operation: Callable[..., None], *arguments: object) -> RowCounts:
        def counted(handle: _native.Transaction) -> RowCounts:
            before = _native.transaction_counts(handle)
            operation(handle, *arguments)
            after = _native.transaction_counts(handle)
            return RowCounts(*(new - old for new, old in zip(after, before, strict=True)))

        return self._use(counted)

    def _stage_rows(self, operation: Callable[..., None], data: Data, *rest: object) -> RowCounts:
        with stream_of(data) as rows:
            return self._stage(operation, rows, *rest)

    def _alter(self, clauses: Iterable[str]) -> Transaction:
        if text := ";\n".join(clauses):
            self._stage(_native.transaction_alter, text)
        return self

    def _metadata(self) -> Metadata:
        text = self._use(lambda handle: _native.transaction_describe(handle, "recent-metadata"))
        return Metadata(text) if text else self._table._metadata()

    def _schema(self) -> Schema:
        return self._metadata().schema

    def _filter(self, row_filter: Filter) -> dict[str, str | None]:
        return {"filter": _filters.condition(row_filter, self._schema)}

    def commit_transaction(self) -> Table:
        def commit(handle: _native.Transaction) -> None:
            _native.transaction_commit(handle)
            self._close()

        self._use(commit)
        return self._table

    def append(
        self,
        df: Data,
        snapshot_properties: Properties | None = None,
        branch: str | None = "main",
        *,
        merge_schema: bool = False,
    ) -> None:
        options = _options.for_write(snapshot_properties, branch, {"merge-schema": merge_schema})
        self._stage_rows(_native.transaction_append, df, options)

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
        others = {**self._filter(overwrite_filter), "merge-schema": merge_schema}
        options = _options.for_write(snapshot_properties, branch, others)
        self._stage_rows(_native.transaction_overwrite, df, options)

    def dynamic_partition_overwrite(
        self, df: Data, snapshot_properties: Properties | None = None, branch: str | None = "main"
    ) -> None:
        # SQL would replace every row, where a PyIceberg script counts on a refusal.
        if self._metadata().spec.is_unpartitioned():
            raise ValueError("the table has no partitions to overwrite: use overwrite()")
        options = _options.for_write(snapshot_properties, branch, {"dynamic": True})
        self._stage_rows(_native.transaction_overwrite, df, options)

    def delete(
        self,
        delete_filter: Filter,
        snapshot_properties: Properties | None = None,
        case_sensitive: bool = True,
        branch: str | None = "main",
    ) -> None:
        options = _options.for_write(snapshot_properties, branch, self._filter(delete_filter))
        if not self._stage(_native.transaction_delete, options).rows_deleted:
            _reports.notice("Delete operation did not match any records")

    def update(
        self,
        updates: Mapping[str, object] | None = None,
        predicate: Filter = ALWAYS_TRUE,
        *,
        new_values: Mapping[str, object] | None = None,
        snapshot_properties: Properties | None = None,
        branch: str | None = "main",
    ) -> RowCounts:
        schema = self._schema()
        texts = [(name, _sql.expression(text)) for name, text in (updates or {}).items()]
        texts += [(name, _sql.value(value)) for name, value in (new_values or {}).items()]
        if not texts:
            raise ValueError("nothing to update: give updates or new_values")
        assignments = _sql.assignments((schema._resolve(name)[0], text) for name, text in texts)
        options = _options.for_write(snapshot_properties, branch, self._filter(predicate))
        return self._stage(_native.transaction_update, assignments, options)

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
        key = _sql.name_list(join_cols or sorted(self._schema().identifier_field_names()))
        if not key:
            raise ValueError("the table has no identifier fields to match on: give join_cols")
        halves = {"update": when_matched_update_all, "insert": when_not_matched_insert_all}
        options = _options.for_write(snapshot_properties, branch, halves)
        counts = self._stage_rows(_native.transaction_upsert, df, key, options)
        return UpsertResult(counts.rows_updated, counts.rows_inserted)

    def merge(self, source: Data, on: str | Iterable[str], **options: Any) -> Merge:
        return Merge(self._scope(), source, on, **options)

    def add_files(
        self,
        file_paths: Iterable[Path],
        snapshot_properties: Properties | None = None,
        check_duplicate_files: bool = True,
        branch: str | None = "main",
    ) -> None:
        given = [file_paths] if isinstance(file_paths, str | os.PathLike) else file_paths
        paths = tuple(os.fspath(path) for path in given)
        options = _options.for_write(snapshot_properties, branch, {})
        self._stage(_native.transaction_add_files, paths, options)

    def set_properties(self, properties: Properties | None = None, **more: object) -> Transaction:
        values = _options.as_dict(_options.properties({**(properties or {}), **more}))
        pairs = (f"{_sql.string(key)} = {_sql.string(value)}" for key, value in values.items())
        return self._alter([f"SET TBLPROPERTIES ({', '.join(pairs)})"] if values else [])

    def remove_properties(self, *removals: str) -> Transaction:
        keys = ", ".join(map(_sql.string, removals))
        return self._alter([f"UNSET TBLPROPERTIES ({keys})"] if removals else [])

    def _scope(self) -> Scope:
        return lambda: contextlib.nullcontext(self)

    def update_schema(
        self, allow_incompatible_changes: bool = False, case_sensitive: bool = True
    ) -> UpdateSchema:
        return UpdateSchema(self._scope(), self._metadata())

    def update_spec(self, case_sensitive: bool = True) -> UpdateSpec:
        return UpdateSpec(self._scope(), self._metadata())

    def manage_snapshots(self) -> ManageSnapshots:
        return ManageSnapshots(self._scope(), self._metadata())
