"""One module for each contender, with a function for each kind of task that it takes part in.

    write(folder, rows, partition_by)   a new table from Arrow, by a value of tasks.PARTITIONING
    load(folder, file, partition_by)    the same from a Parquet or CSV file
    query_1(folder), query_6(folder)    the TPC-H queries, as Arrow tables
    scan(folder)                        all its rows as an Arrow table
    revenue(folder)                     sum(quantity * unit_price) of store S01
    plan(folder, row_filter)            the paths of the files that may match
    commit_each(folder, batches)        a new table and a commit per batch; counts those commits
    merge(folder, source)               updates or inserts by event_id

Each opens its table anew. All write zstd, and otherwise keep their default settings.
"""

import importlib
from types import ModuleType

PACKAGES = ("lochan", "pyiceberg", "deltalake", "polars", "duckdb", "pyspark", "hudi")


def load(name: str) -> ModuleType:
    return importlib.import_module(f"contenders.with_{name.replace('-', '_')}")
