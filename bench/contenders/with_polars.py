"""Bare Parquet files in a folder per partition."""

from pathlib import Path

import polars as pl
import pyarrow as pa

KEYS = {"store_id": pl.col("store_id"), "day(ts)": pl.col("ts").dt.date().alias("day")}


def sink(folder: Path, frame: pl.LazyFrame, partition_by: str) -> None:
    target = pl.PartitionBy(folder, key=KEYS[partition_by], include_key=False)
    frame.sink_parquet(target, compression="zstd", mkdir=True)


def write(folder: Path, rows: pa.Table, partition_by: str) -> None:
    sink(folder, pl.DataFrame(rows).lazy(), partition_by)


def load(folder: Path, parquet_file: Path) -> None:
    sink(folder, pl.scan_parquet(parquet_file), "store_id")


def scan(folder: Path) -> pa.Table:
    frame = pl.scan_parquet(folder, hive_partitioning=True).drop("day", strict=False).collect()
    # Polars' own string layout is valid Arrow, so it is spared a conversion.
    return frame.to_arrow(compat_level=pl.CompatLevel.newest())


def revenue(folder: Path) -> float:
    store = pl.scan_parquet(folder, hive_partitioning=True).filter(store_id="S01")
    return float(store.select((pl.col("quantity") * pl.col("unit_price")).sum()).collect().item())
