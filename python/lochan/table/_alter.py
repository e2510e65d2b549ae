"""Builders that gather ALTER TABLE clauses, and commit them at the end of a `with` block or on
`commit()`. Those of a transaction only stage them."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, TypeAlias, TypeVar

from lochan import _arrow, _native, _options, _sql, types
from lochan.table._metadata import Metadata
from lochan.table.snapshots import Snapshot
from lochan.transforms import Transform

if TYPE_CHECKING:
    from lochan.table._transaction import Transaction

Scope: TypeAlias = "Callable[[], AbstractContextManager[Transaction]]"
Column: TypeAlias = str | tuple[str, ...]
Builder = TypeVar("Builder", bound="_Builder")


class _Builder:
    def __init__(self, scope: Scope, metadata: Metadata) -> None:
        self._scope, self._metadata = scope, metadata
        self._clauses: list[str] = []

    def _add(self: Builder, clause: str) -> Builder:
        self._clauses.append(clause)
        return self

    def _path(self, column: Column) -> tuple[str, ...]:
        return self._metadata.schema._resolve(column)[0]

    def _stage(self, transaction: Transaction) -> None:
        clauses, self._clauses = self._clauses, []
        transaction._alter(clauses)

    def commit(self) -> None:
        with self._scope() as transaction:
            self._stage(transaction)

    def __enter__(self: Builder) -> Builder:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind is None:
            self.commit()


class UpdateSpec(_Builder):
    """Changes how new files are partitioned. No file is rewritten."""

    def add_field(
        self,
        source_column_name: str,
        transform: Transform | str,
        partition_field_name: str | None = None,
    ) -> UpdateSpec:
        field = _sql.partition_field(
            self._path(source_column_name), transform, partition_field_name
        )
        return self._add(f"ADD PARTITION FIELD {field}")

    def add_identity(self, source_column_name: str) -> UpdateSpec:
        return self.add_field(source_column_name, "identity")

    def remove_field(self, name: str) -> UpdateSpec:
        return self._add(f"DROP PARTITION FIELD {_sql.name(name)}")

    def rename_field(self, name: str, new_name: str) -> UpdateSpec:
        return self._add(f"RENAME PARTITION FIELD {_sql.name(name)} TO {_sql.name(new_name)}")


class UpdateSchema(_Builder):
    """Changes columns, which keep their present names until the commit. A nested field is "a.b" or
    ("a", "b")."""

    def __init__(self, scope: Scope, metadata: Metadata) -> None:
        super().__init__(scope, metadata)
        self._unions: list[_arrow.ArrowSchema] = []
        self._renames: dict[tuple[str, ...], str] = {}
        self._properties: dict[str, str] = {}

    def _stage(self, transaction: Transaction) -> None:
        while self._unions:
            schema = _arrow.schema_capsule(self._unions.pop(0))
            transaction._stage(_native.transaction_merge_schema, schema)
        for path in sorted(self._renames, key=len, reverse=True):
            self._add(f"RENAME COLUMN {_sql.dotted(path)} TO {_sql.name(self._renames.pop(path))}")
        super()._stage(transaction)
        properties, self._properties = self._properties, {}
        transaction.set_properties(properties)

    def _change(self, path: Column, change: str) -> UpdateSchema:
        return self._add(f"ALTER COLUMN {_sql.dotted(self._path(path))} {change}")

    def _struct_at(self, parent: tuple[str, ...]) -> tuple[str, ...]:
        """A list or a map stands for the struct that it holds."""
        path, field = self._metadata.schema._resolve(parent) if parent else ((), None)
        if field and isinstance(field.field_type, types.ListType | types.MapType):
            return (*path, types._children(field.field_type)[-1].name)
        return path

    def add_column(
        self,
        path: Column,
        field_type: types.IcebergType,
        doc: str | None = None,
        required: bool = False,
        default_value: object = None,
    ) -> UpdateSchema:
        if isinstance(path, str) and "." in path:
            raise ValueError(f"{path!r} is ambiguous: write {tuple(path.split('.'))} or {(path,)}")
        *parent, name = (path,) if isinstance(path, str) else path
        field = types.NestedField(0, name, field_type, required, doc, default_value)
        column = _sql.dotted((*self._struct_at(tuple(parent)), name))
        return self._add(f"ADD COLUMN {column} {_sql.column_definition(field)}")

    def union_by_name(self, new_schema: _arrow.ArrowSchema) -> UpdateSchema:
        """Adds the columns that the table lacks, and widens types."""
        self._unions.append(new_schema)
        return self

    def delete_column(self, path: Column) -> UpdateSchema:
        return self._add(f"DROP COLUMN {_sql.dotted(self._path(path))}")

    def rename_column(self, path_from: Column, new_name: str) -> UpdateSchema:
        self._renames[self._path(path_from)] = new_name
        return self

    def make_column_optional(self, path: Column) -> UpdateSchema:
        return self.update_column(path, required=False)

    def update_column(
        self,
        path: Column,
        field_type: types.IcebergType | None = None,
        required: bool | None = None,
        doc: str | None = None,
    ) -> UpdateSchema:
        """A change of type that is no widening rewrites the rows, and fails if one does not fit."""
        if field_type is not None:
            self._change(path, f"TYPE {_sql.type_name(types._as_type(field_type))}")
        if required is not None:
            self._change(path, "SET NOT NULL" if required else "DROP NOT NULL")
        if doc is not None:
            self._change(path, f"COMMENT {_sql.string(doc)}")
        return self

    def move_first(self, path: Column) -> UpdateSchema:
        return self._change(path, "FIRST")

    def move_after(self, path: Column, after_name: Column) -> UpdateSchema:
        *parent, sibling = self._path(after_name)
        if tuple(parent) != self._path(path)[:-1]:
            raise ValueError(f"{path} and {after_name} are not fields of the same struct")
        return self._change(path, f"AFTER {_sql.name(sibling)}")

    def move_before(self, path: Column, before_path: Column) -> UpdateSchema:
        # SQL has only AFTER: the column goes after the other, and then the other after it.
        return self.move_after(path, before_path).move_after(before_path, path)

    def set_identifier_fields(self, *fields: str) -> None:
        """The columns that upsert() matches on, by the names they will have."""
        self._properties = _options.identifier_fields(map(self._path, fields))


def _retained(words: str, amount: int | None) -> str:
    return "" if amount is None else " " + words.format(f"{amount:d}")


class ManageSnapshots(_Builder):
    """Tags, branches, and which snapshot is the current one."""

    def _point(self, kind: str, name: str, snapshot_id: int, retention: str) -> ManageSnapshots:
        ref = f"{kind} {_sql.name(name)}"
        return self._add(f"CREATE OR REPLACE {ref} AS OF VERSION {snapshot_id:d}{retention}")

    def create_tag(
        self, snapshot_id: int, tag_name: str, max_ref_age_ms: int | None = None
    ) -> ManageSnapshots:
        retention = _retained("RETAIN {} MILLISECONDS", max_ref_age_ms)
        return self._point("TAG", tag_name, snapshot_id, retention)

    def create_branch(
        self,
        snapshot_id: int,
        branch_name: str,
        max_ref_age_ms: int | None = None,
        max_snapshot_age_ms: int | None = None,
        min_snapshots_to_keep: int | None = None,
    ) -> ManageSnapshots:
        retention = _retained("RETAIN {} MILLISECONDS", max_ref_age_ms)
        kept = _retained("{} SNAPSHOTS", min_snapshots_to_keep)
        kept += _retained("{} MILLISECONDS", max_snapshot_age_ms)
        retention += f" WITH SNAPSHOT RETENTION{kept}" if kept else ""
        return self._point("BRANCH", branch_name, snapshot_id, retention)

    def remove_tag(self, tag_name: str) -> ManageSnapshots:
        return self._add(f"DROP TAG {_sql.name(tag_name)}")

    def remove_branch(self, branch_name: str) -> ManageSnapshots:
        return self._add(f"DROP BRANCH {_sql.name(branch_name)}")

    def set_current_snapshot(
        self, snapshot_id: int | None = None, ref_name: str | None = None
    ) -> ManageSnapshots:
        if snapshot_id is not None and ref_name is None:
            return self._point("BRANCH", "main", snapshot_id, "")
        if snapshot_id is not None or ref_name is None:
            raise ValueError("give either snapshot_id or ref_name")
        return self._add(f"REPLACE BRANCH `main` AS OF VERSION {_sql.string(ref_name)}")

    def _ancestors(self) -> Iterator[Snapshot]:
        unseen = dict(self._metadata.snapshots)
        snapshot = self._metadata.current_snapshot
        while snapshot:
            yield snapshot
            parent = snapshot.parent_snapshot_id
            snapshot = None if parent is None else unseen.pop(parent, None)

    def rollback_to_snapshot(self, snapshot_id: int) -> ManageSnapshots:
        if all(snapshot.snapshot_id != snapshot_id for snapshot in self._ancestors()):
            raise ValueError(f"snapshot {snapshot_id} is not an ancestor of the current one")
        return self.set_current_snapshot(snapshot_id)

    def rollback_to_timestamp(self, timestamp_ms: int) -> ManageSnapshots:
        for snapshot in self._ancestors():
            if snapshot.timestamp_ms < timestamp_ms:
                return self.set_current_snapshot(snapshot.snapshot_id)
        raise ValueError(f"the table has no snapshot older than {timestamp_ms}")
