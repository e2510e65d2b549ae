"""The rows of a Hudi table that changed after some moment."""

from __future__ import annotations

from datetime import date

from lochan import _native, _options
from lochan._rows import Rows


class Changes(Rows):
    """Each changed row in its latest state. Reading them again gives the same rows."""

    cursor: str
    """The `since` for the next call, which gives the changes that this one did not."""

    def __init__(
        self, handle: _native.Table, since: int | str | date | None, end: int | str | date | None
    ) -> None:
        self._handle = handle
        self._options = _options.options({"since": since, "to": end})
        self.cursor = _native.table_cursor(handle, self._options)

    def _open(self) -> object:
        return _native.table_changes_since(self._handle, self._options)
