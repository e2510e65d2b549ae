"""Rows on their way out of the library."""

from __future__ import annotations

import functools
import json
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

from lochan import _html, _native
from lochan._arrow import need

if TYPE_CHECKING:
    import duckdb
    import pandas as pd
    import polars as pl
    import pyarrow as pa

SHOWN_ROWS = 20


@functools.cache
def _printer() -> _native.Catalog:
    return _native.catalog_open(None, ("type", "path"))


def printed(stream: object, format: str) -> str:
    import tempfile

    with tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as file:
        _native.stream_print(_printer(), stream, format, file.fileno())
        file.seek(0)
        return file.read()


def records(stream: object, **decoding: Any) -> list[Any]:
    """The rows in the form of `--format json`, for reports that should not need pyarrow."""
    decode = json.JSONDecoder(**decoding).decode
    return [decode(line) for line in printed(stream, "json").split("\n") if line]


class Rows(ABC):
    """Rows that can be read any number of times, by Arrow's PyCapsule interface or as a frame."""

    @abstractmethod
    def _open(self) -> object:
        """A new stream's capsule."""

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._open()

    def _read(self, enough: int = sys.maxsize) -> Result:
        stream = self._open()
        try:
            return Result(stream, enough)
        finally:
            _native.close_now(stream)

    def _pieces(self) -> tuple[Result, Iterator[Result]]:
        """No rows, for the schema, and then the rows one batch at a time."""
        stream = self._open()

        def pieces() -> Iterator[Result]:
            while piece := Result(stream, 1):
                yield piece

        return Result(stream, 0), pieces()

    def to_arrow(self) -> pa.Table:
        return need("pyarrow").RecordBatchReader.from_stream(self._read()).read_all()

    def to_arrow_batch_reader(self) -> pa.RecordBatchReader:
        """Reads as it is asked for batches, so the rows need not fit in memory."""
        reader = need("pyarrow").RecordBatchReader
        empty, pieces = self._pieces()
        batches = (batch for piece in pieces for batch in reader.from_stream(piece))
        return reader.from_batches(reader.from_stream(empty).schema, batches)

    def to_pandas(self, **options: Any) -> pd.DataFrame:
        """The options are those of pyarrow.Table.to_pandas."""
        need("pandas")
        return self.to_arrow().to_pandas(**options)

    def to_polars(self) -> pl.DataFrame:
        frame: pl.DataFrame = need("polars").DataFrame(self._read())
        return frame

    def to_duckdb(
        self, table_name: str, connection: duckdb.DuckDBPyConnection | None = None
    ) -> duckdb.DuckDBPyConnection:
        """Reads the rows, and makes them a view in the connection or in a new one."""
        database: duckdb.DuckDBPyConnection = connection or need("duckdb").connect()
        database.register(table_name, self.to_arrow())
        return database

    def _repr_html_(self) -> str:
        return self._read(SHOWN_ROWS + 1)._as_html(counted=False)


class Streamed(Rows):
    def __init__(self, opener: Callable[[], object]) -> None:
        self._opener = opener

    def _open(self) -> object:
        return self._opener()


class Result(Rows):
    """Rows held in memory."""

    def __init__(self, stream: object, enough: int = sys.maxsize) -> None:
        self._batches, self._count = _native.batches_read(stream, enough)

    def _open(self) -> object:
        return _native.batches_stream(self._batches, self._count)

    @property
    def column_names(self) -> list[str]:
        return [name for name, *_ in _native.batches_schema(self._batches)[-1]]

    def __len__(self) -> int:
        return self._count

    def _head(self) -> object:
        return _native.batches_stream(self._batches, SHOWN_ROWS)

    def _caption(self, counted: bool) -> str:
        if self._count <= SHOWN_ROWS:
            return f"{self._count} row{'s' * (self._count != 1)}"
        return f"The first {SHOWN_ROWS} " + (f"of {self._count:,} rows" if counted else "rows")

    def _as_html(self, counted: bool) -> str:
        # As pairs, since two columns may have one name.
        rows = records(self._head(), parse_float=str, object_pairs_hook=tuple)
        cells = [[value for _, value in row] for row in rows]
        return _html.table(self.column_names, cells, self._caption(counted))

    def _repr_html_(self) -> str:
        return self._as_html(counted=True)

    def __repr__(self) -> str:
        text = printed(self._head(), "table").rstrip("\n")
        return f"{text}\n{self._caption(True)}" if self._count > SHOWN_ROWS else text
