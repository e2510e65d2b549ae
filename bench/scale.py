"""Shows how time and memory grow with the work, as a Markdown table. Lochan runs alone."""

import argparse
import os
import resource
import shutil
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import datasets
import inputs
import many_files
import pyarrow as pa
import pyarrow.parquet as pq
from contenders import with_lochan, with_lochan_delta
from contenders.with_lochan_command import COMMAND
from worker import touch_free_memory

Row = tuple[str, str, str]
MEGABYTE = 2**20


def seconds(work: Callable[[], object], runs: int = 3) -> float:
    times = []
    for _ in range(runs):
        touch_free_memory()
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def growth(work: str, small: float, large: float, target: int) -> Row:
    return work, f"{small:.4g} s, then {large:.4g} s: {large / small:.1f} times", f"{target} times"


def fresh(folder: Path) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    return folder


def more_rows(work: Path, count: int) -> Iterator[Row]:
    rows, folder = datasets.kiosko(count // 10), work / "table"

    def write(copies: int) -> None:
        table = with_lochan.catalog(fresh(folder)).create_table(
            "default.t", rows.schema, partition_by="store_id"
        )
        table.append(pa.RecordBatchReader.from_batches(rows.schema, rows.to_batches() * copies))

    def scan(copies: int) -> None:
        batches = with_lochan.catalog(folder).load_table("default.t").scan().to_arrow_batch_reader()
        assert sum(map(len, batches)) == copies * len(rows)

    small = seconds(lambda: write(10)), seconds(lambda: scan(10))
    large = seconds(lambda: write(100)), seconds(lambda: scan(100))
    for verb, *times in zip(("Write", "Scan"), small, large, strict=True):
        yield growth(f"{verb} {count:,} streamed rows, then ten times as many", *times, 12)


def more_files(work: Path, count: int) -> Iterator[Row]:
    def plan(files: int) -> list[float]:
        answers = many_files.make(work / "table", files)
        return [
            seconds(lambda module=module: module.plan(work / "table", answers["filter"]))
            for module in (with_lochan, with_lochan_delta)
        ]

    for name, *times in zip(
        ("Iceberg", "Delta"), plan(count // 1000), plan(count // 100), strict=True
    ):
        yield growth(f"Plan {count // 1000:,} {name} files, then ten times as many", *times, 12)


def more_commits(work: Path, _: int) -> Iterator[Row]:
    row = datasets.kiosko(1)
    kept = {"history.expire.min-snapshots-to-keep": "100"}
    for name in ("iceberg", "delta"):
        catalog = with_lochan.catalog(fresh(work / "table"))
        table = catalog.create_table("default.t", row.schema, format=name, properties=kept)
        times = []
        for number in range(2000):
            if name == "iceberg" and number % 10 == 0:
                catalog.sql("VACUUM t RETAIN 0 HOURS FORCE")
                table.refresh()
            start = time.perf_counter()
            table.append(row)
            times.append(time.perf_counter() - start)
        early, late = statistics.mean(times[150:250]), statistics.mean(times[1900:])
        yield growth(f"{name.title()} commit 200, then 2,000 (means of 100)", early, late, 2)


def peak(warehouse: Path, *arguments: str | Path, descriptors: int = 1024) -> str:
    """The command's peak memory. GNU time starts it, since a fork would count this process's."""
    report = warehouse / "peak"
    measured = ["time", "-q", "-f", "%M", "-o", report, COMMAND, *arguments]
    start = time.perf_counter()
    result = subprocess.run(
        [*measured, "--warehouse", warehouse],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (descriptors, descriptors)),
    )
    figures = (
        f"{int(report.read_text()) * 1024 / MEGABYTE:.0f} MB, {time.perf_counter() - start:.1f} s"
    )
    return f"{figures}, refused: {result.stderr.strip()}" if result.returncode else figures


def limited_memory(work: Path, count: int) -> Iterator[Row]:
    given, folder = work / f"inputs-{count}", fresh(work / "table")
    inputs.prepare(given, count, {"events"})
    events, limit = given / "events.csv", ("--memory-limit", "512MB")
    figures = peak(folder, "load", "t", events, "--partition-by", "day(ts)", *limit)
    yield f"Load {count:,} events from CSV under `--memory-limit 512MB`", figures, "640 MB"
    statements = {
        "Scan them": "SELECT * FROM t",
        "ORDER BY": "SELECT * FROM t ORDER BY url, ts",
        "GROUP BY a million users": "SELECT user_id, count(*), max(url) FROM t GROUP BY user_id",
        "GROUP BY every row": "SELECT event_id, url, count(*) FROM t GROUP BY event_id, url",
        "MERGE all of them again": (
            "MERGE INTO t USING (SELECT * FROM t) s ON t.event_id = s.event_id"
            " WHEN MATCHED THEN UPDATE SET amount = s.amount + 1"
        ),
        "OPTIMIZE them into buckets": (
            "ALTER TABLE t REPLACE PARTITION FIELD ts_day WITH bucket(16, user_id); OPTIMIZE t"
        ),
    }
    for title, statement in statements.items():
        yield title, peak(folder, "sql", statement, "--format", "parquet", *limit), "640 MB"


def many_partitions(work: Path, count: int) -> Iterator[Row]:
    for rows, limit in ((count // 10, ()), (count, ("--memory-limit", "160MB"))):
        folder = fresh(work / "table")
        pq.write_table(datasets.events(rows), folder / "events.parquet")
        load = "load", "t", folder / "events.parquet", "--partition-by", "bucket(5000, user_id)"
        title = f"Write {rows:,} events to 5,000 partitions under `ulimit -n 256`"
        title += f" and `{' '.join(limit)}`" if limit else ""
        yield title, peak(folder, *load, *limit, descriptors=256), "200 MB"


PARTS = {
    part.__name__.replace("_", "-"): part
    for part in (more_rows, more_files, more_commits, limited_memory, many_partitions)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--work", type=Path, default=Path(__file__).parents[1] / "build-bench")
    options = parser.parse_args()
    print("| Work | Measured | At most |\n|---|---|--:|")
    for name in options.parts:
        os.sync()
        for row in PARTS[name](options.work.resolve(), options.rows):
            print(f"| {' | '.join(row)} |", flush=True)
    shutil.rmtree(options.work / "table")


if __name__ == "__main__":
    main()
