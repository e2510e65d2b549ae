"""Summaries of rows, worked out by DuckDB, that a result must share with the input."""

from pathlib import Path
from typing import Any


def connect() -> Any:
    import duckdb

    connection = duckdb.connect(config={"autoinstall_known_extensions": False})
    connection.execute("SET enable_progress_bar = false")
    return connection


def summarize(relation: Any, columns: list[str]) -> list[int]:
    """The number of rows and the sum of their hashes, which no order of rows changes."""
    return list(relation.aggregate(f"count(*), sum(hash({', '.join(columns)}))").fetchall()[0])


def fingerprint(rows: Any, columns: list[str]) -> list[int]:
    return summarize(connect().from_arrow(rows), columns)


def partitioned_files(folder: Path, columns: list[str]) -> list[Any]:
    """The number of folders with data files, and the fingerprint of all their rows."""
    files = [path for path in folder.rglob("*.parquet") if "_delta_log" not in path.parts]
    rows = connect().read_parquet(list(map(str, files)), hive_partitioning=True)
    return [len({path.parent for path in files}), summarize(rows, columns)]


def rounded(result: Any) -> list[list[str]]:
    """A query's rows, to the digits that decimal and floating-point averages agree on."""
    return [
        [
            cell if isinstance(cell, str) else f"{float(cell):.{digits(name)}}"
            for name, cell in row.items()
        ]
        for row in result.to_pylist()
    ]


def digits(column: str) -> int:
    return 4 if column.startswith("avg") else 9
