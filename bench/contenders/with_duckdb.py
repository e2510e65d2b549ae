"""Bare Parquet files in a folder per partition."""

from pathlib import Path

import duckdb
import pyarrow as pa
import tpch
from checks import connect

CONNECTION = connect()
KEYS = {
    "day(ts)": ("day", "ts::DATE"),
    "month(l_shipdate)": ("month", "date_trunc('month', l_shipdate)::DATE"),
}


def sink(folder: Path, relation: duckdb.DuckDBPyRelation, partition_by: str) -> None:
    if partition_by in KEYS:
        partition_by, value = KEYS[partition_by]
        relation = relation.project(f"*, {value} AS {partition_by}")
    relation.write_parquet(str(folder), compression="zstd", partition_by=[partition_by])


def write(folder: Path, rows: pa.Table, partition_by: str) -> None:
    sink(folder, CONNECTION.from_arrow(rows), partition_by)


def load(folder: Path, file: Path, partition_by: str) -> None:
    reader = CONNECTION.read_csv if file.suffix == ".csv" else CONNECTION.read_parquet
    sink(folder, reader(str(file)), partition_by)


def read(folder: Path) -> duckdb.DuckDBPyRelation:
    return CONNECTION.read_parquet(f"{folder}/*/*.parquet", hive_partitioning=True)


def scan(folder: Path) -> pa.Table:
    return read(folder).project("COLUMNS(lambda name: name != 'day')").to_arrow_table()


def revenue(folder: Path) -> float:
    store = read(folder).filter("store_id = 'S01'")
    return float(store.aggregate("sum(quantity * unit_price)").fetchall()[0][0])


def query_1(folder: Path) -> pa.Table:
    return read(folder).query("t", tpch.QUERY_1).to_arrow_table()


def query_6(folder: Path) -> pa.Table:
    query = f"{tpch.QUERY_6} AND month >= DATE '1994-01-01' AND month < DATE '1995-01-01'"
    return read(folder).query("t", query).to_arrow_table()
