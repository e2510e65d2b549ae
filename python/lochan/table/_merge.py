"""MERGE INTO, a clause at a time."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from lochan import _native, _options, _sql
from lochan._arrow import Data
from lochan._options import Properties

if TYPE_CHECKING:
    from lochan.table._alter import Scope
    from lochan.table._transaction import RowCounts

Updates = Mapping[str, object]


class Merge:
    """Clauses are tried in the order they were added, and a row takes the first that fits.

    A `predicate` is SQL over `target` and `source`. In `updates`, text is SQL too and anything else
    a value; with no `updates`, every column comes from the source.
    """

    def __init__(
        self,
        scope: Scope,
        source: Data,
        on: str | Iterable[str],
        *,
        source_alias: str = "source",
        target_alias: str = "target",
        snapshot_properties: Properties | None = None,
        branch: str | None = "main",
    ) -> None:
        self._scope, self._source = scope, source
        self._on = on if isinstance(on, str) else _sql.name_list(on)
        aliases = {"source-alias": source_alias, "target-alias": target_alias}
        self._options = _options.for_write(snapshot_properties, branch, aliases)
        self._clauses: list[str] = []

    def _when(self, case: str, predicate: str | None, action: str) -> Merge:
        condition = "" if predicate is None else f" AND {_sql.expression(predicate)}"
        self._clauses.append(f"WHEN {case}{condition} THEN {action}")
        return self

    @staticmethod
    def _update(updates: Updates | None) -> str:
        if updates is None:
            return "UPDATE SET *"
        texts = (([name], _sql.expression(text)) for name, text in updates.items())
        return f"UPDATE SET {_sql.assignments(texts)}"

    def when_matched_update(
        self, updates: Updates | None = None, predicate: str | None = None
    ) -> Merge:
        return self._when("MATCHED", predicate, self._update(updates))

    def when_matched_delete(self, predicate: str | None = None) -> Merge:
        return self._when("MATCHED", predicate, "DELETE")

    def when_not_matched_insert(
        self, updates: Updates | None = None, predicate: str | None = None
    ) -> Merge:
        if updates is None:
            return self._when("NOT MATCHED", predicate, "INSERT *")
        values = ", ".join(map(_sql.expression, updates.values()))
        action = f"INSERT ({_sql.name_list(updates)}) VALUES ({values})"
        return self._when("NOT MATCHED", predicate, action)

    def when_not_matched_by_source_update(
        self, updates: Updates, predicate: str | None = None
    ) -> Merge:
        return self._when("NOT MATCHED BY SOURCE", predicate, self._update(updates))

    def when_not_matched_by_source_delete(self, predicate: str | None = None) -> Merge:
        return self._when("NOT MATCHED BY SOURCE", predicate, "DELETE")

    def execute(self) -> RowCounts:
        if not self._clauses:
            raise ValueError("the merge has no clause: add one, such as when_matched_update()")
        clauses = "\n".join(self._clauses)
        with self._scope() as transaction:
            return transaction._stage_rows(
                _native.transaction_merge, self._source, self._on, clauses, self._options
            )
