"""Bare Parquet files in a folder per partition."""

from pathlib import Path

import duckdb
import pyarrow as pa
from checks import connect

CONNECTION = connect()


def write(folder: Path, rows: pa.Table, partition_by: str) -> None:
    relation = CONNECTION.from_arrow(rows)
    if partition_by == "day(ts)":
        relation, partition_by = relation.project("*, ts::DATE AS day"), "day"
    relation.write_parquet(str(folder), compression="zstd", partition_by=[partition_by])


def read(folder: Path) -> duckdb.DuckDBPyRelation:
    return CONNECTION.read_parquet(f"{folder}/*/*.parquet", hive_partitioning=True)


def scan(folder: Path) -> pa.Table:
    return read(folder).project("COLUMNS(lambda name: name != 'day')").to_arrow_table()


def revenue(folder: Path) -> float:
    store = read(folder).filter("store_id = 'S01'")
    return float(store.aggregate("sum(quantity * unit_price)").fetchall()[0][0])
