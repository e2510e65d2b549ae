"""Bare Parquet files in a folder per partition."""

from datetime import date
from decimal import Decimal
from pathlib import Path

import polars as pl
import pyarrow as pa

KEYS = {
    "store_id": pl.col("store_id"),
    "day(ts)": pl.col("ts").dt.date().alias("day"),
    "month(l_shipdate)": pl.col("l_shipdate").dt.truncate("1mo").alias("month"),
}


def sink(folder: Path, frame: pl.LazyFrame, partition_by: str) -> None:
    target = pl.PartitionBy(folder, key=KEYS[partition_by], include_key=False)
    frame.sink_parquet(target, compression="zstd", mkdir=True)


def write(folder: Path, rows: pa.Table, partition_by: str) -> None:
    sink(folder, pl.DataFrame(rows).lazy(), partition_by)


def load(folder: Path, file: Path, partition_by: str) -> None:
    is_csv = file.suffix == ".csv"
    frame = pl.scan_csv(file, try_parse_dates=True) if is_csv else pl.scan_parquet(file)
    sink(folder, frame, partition_by)


def scan(folder: Path) -> pa.Table:
    frame = pl.scan_parquet(folder, hive_partitioning=True).drop("day", strict=False).collect()
    # Polars' own string layout is valid Arrow, so it is spared a conversion.
    return frame.to_arrow(compat_level=pl.CompatLevel.newest())


def revenue(folder: Path) -> float:
    store = pl.scan_parquet(folder, hive_partitioning=True).filter(store_id="S01")
    return float(store.select((pl.col("quantity") * pl.col("unit_price")).sum()).collect().item())


def query_1(folder: Path) -> pa.Table:
    quantity, price, discount = map(pl.col, ("l_quantity", "l_extendedprice", "l_discount"))
    # A product of decimals keeps the scale of its factors, so they get the scale that it needs.
    discounted = price.cast(pl.Decimal(38, 6)) * (1 - discount)
    return (
        pl.scan_parquet(folder, hive_partitioning=True)
        .filter(pl.col("l_shipdate") <= date(1998, 9, 2))
        .group_by("l_returnflag", "l_linestatus")
        .agg(
            sum_qty=quantity.sum(),
            sum_base_price=price.sum(),
            sum_disc_price=discounted.sum(),
            sum_charge=(discounted * (1 + pl.col("l_tax"))).sum(),
            avg_qty=quantity.mean(),
            avg_price=price.mean(),
            avg_disc=discount.mean(),
            count_order=pl.len(),
        )
        .sort("l_returnflag", "l_linestatus")
        .collect()
        .to_arrow()
    )


def query_6(folder: Path) -> pa.Table:
    year = date(1994, 1, 1), date(1995, 1, 1)
    price, discount = pl.col("l_extendedprice").cast(pl.Decimal(38, 4)), pl.col("l_discount")
    rows = pl.scan_parquet(folder, hive_partitioning=True).filter(
        pl.col("month").is_between(*year, closed="left"),
        pl.col("l_shipdate").is_between(*year, closed="left"),
        discount.is_between(Decimal("0.05"), Decimal("0.07")),
        pl.col("l_quantity") < 24,
    )
    return rows.select(revenue=(price * discount).sum()).collect().to_arrow()
