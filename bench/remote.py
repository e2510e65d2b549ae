"""Lochan beside PyIceberg and deltalake, on MinIO behind a proxy that delays every request.

The peers write the tables. Each run opens its table afresh, in a process that has run it once
before, and the median counts. Prints a Markdown table. LOCHAN_MINIO names the server's program.
"""

import argparse
import multiprocessing
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import datasets
import pyarrow as pa
import pyarrow.compute as pc

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests" / "engines"))
from minio_server import Bucket, Minio  # noqa: E402
from proxy import Proxy  # noqa: E402

COMMITS = 4
COLUMNS = ["event_id", "user_id", "event_type", "url", "amount", "ts"]
QUERIES = {
    "Pruned query": ("month = 3 AND event_type = 'purchase'", ["user_id", "amount"]),
    "Full scan": (None, COLUMNS),
}

Reader = Callable[[Bucket, str, str | None, list[str]], pa.Table]


def catalog_properties(bucket: Bucket, folder: str) -> dict[str, str]:
    uri = f"sqlite:///{folder}/catalog.db"
    return {"type": "sql", "uri": uri, "warehouse": bucket.url("iceberg"), **bucket.properties}


def write_tables(bucket: Bucket, folder: str, count: int) -> pa.Table:
    from deltalake import WriterProperties, write_deltalake
    from pyiceberg.catalog import load_catalog

    rows = datasets.events(count)
    rows = rows.append_column("month", pc.month(rows["ts"]))
    catalog = load_catalog("default", **catalog_properties(bucket, folder))
    catalog.create_namespace("default")
    table = catalog.create_table("default.t", rows.schema)
    table.update_spec().add_identity("month").commit()
    step = -(-count // COMMITS)
    for start in range(0, count, step):
        table.append(rows.slice(start, step))
        write_deltalake(
            bucket.url("delta"),
            rows.slice(start, step),
            mode="append",
            partition_by=["month"],
            storage_options=bucket.storage_options,
            writer_properties=WriterProperties(compression="ZSTD"),
        )
    return rows


def pyiceberg_read(bucket: Bucket, folder: str, where: str | None, columns: list[str]) -> pa.Table:
    from pyiceberg.catalog import load_catalog

    table = load_catalog("default", **catalog_properties(bucket, folder)).load_table("default.t")
    return table.scan(where or "true", tuple(columns)).to_arrow()


def deltalake_read(bucket: Bucket, _: str, where: str | None, columns: list[str]) -> pa.Table:
    from deltalake import DeltaTable, QueryBuilder

    table = DeltaTable(bucket.url("delta"), storage_options=bucket.storage_options)
    query = f"SELECT {', '.join(columns)} FROM t WHERE {where or 'true'}"
    return pa.table(QueryBuilder().register("t", table).execute(query))


def lochan_iceberg(bucket: Bucket, folder: str, where: str | None, columns: list[str]) -> pa.Table:
    from lochan.catalog import load_catalog

    table = load_catalog("default", **catalog_properties(bucket, folder)).load_table("default.t")
    return table.scan(where or "true", tuple(columns)).to_arrow()


def lochan_delta(bucket: Bucket, _: str, where: str | None, columns: list[str]) -> pa.Table:
    import lochan

    table = lochan.open(bucket.url("delta"), storage=bucket.properties)
    return table.scan(where or "true", tuple(columns)).to_arrow()


READERS: list[tuple[str, str, Reader]] = [
    ("Iceberg", "Lochan", lochan_iceberg),
    ("Iceberg", "PyIceberg", pyiceberg_read),
    ("Delta", "Lochan", lochan_delta),
    ("Delta", "deltalake", deltalake_read),
]


def summary(rows: pa.Table) -> tuple[int, int]:
    return len(rows), pc.sum(rows["user_id"]).as_py()


def timed(read: Reader, bucket: Bucket, folder: str, query: str) -> tuple[float, tuple[int, int]]:
    start = time.perf_counter()
    rows = read(bucket, folder, *QUERIES[query])
    return time.perf_counter() - start, summary(rows)


def measure(
    read: Reader,
    bucket: Bucket,
    folder: str,
    query: str,
    expected: tuple[int, int],
    options: argparse.Namespace,
) -> str:
    """The reader has a process of its own, so that it shares no lock with the proxy."""
    spawn, seconds = multiprocessing.get_context("spawn"), []
    with (
        Proxy(bucket.endpoint, latency=options.latency / 1000) as proxy,
        ProcessPoolExecutor(1, spawn) as worker,
    ):
        for _ in range(options.runs + 1):
            proxy.requests.clear()
            took, found = worker.submit(timed, read, bucket.through(proxy), folder, query).result()
            if found != expected:
                sys.exit(f"{read.__name__} gave {found} for {query}, not {expected}")
            seconds.append(took)
    megabytes = sum(request.reply_bytes for request in proxy.requests) / 1e6
    return f"{statistics.median(seconds[1:]):.3f} | {len(proxy.requests)} | {megabytes:.2f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=4_000_000)
    parser.add_argument("--latency", type=float, default=30, help="milliseconds for each request")
    parser.add_argument("--runs", type=int, default=5)
    options = parser.parse_args()
    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
    with tempfile.TemporaryDirectory() as folder, Minio(Path(folder) / "minio") as server:
        bucket = server.new_bucket()
        rows = write_tables(bucket, folder, options.rows)
        pruned = rows.filter((pc.field("month") == 3) & (pc.field("event_type") == "purchase"))
        expected = {"Pruned query": summary(pruned), "Full scan": summary(rows)}
        print("| Query | Table | Reader | Seconds | Requests | MB |\n|---|---|---|--:|--:|--:|")
        for query in QUERIES:
            for kind, name, read in READERS:
                figures = measure(read, bucket, folder, query, expected[query], options)
                print(f"| {query} | {kind} | {name} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
