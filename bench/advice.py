"""Holds the advisor to its word: applies its top five candidates, and measures what it predicted.

Prints Markdown, and exits with 1 if the top advice misses. Needs lochan, numpy, pyarrow and
tpchgen-cli.
"""

import argparse
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import date, timedelta
from functools import partial
from pathlib import Path
from typing import Any

import datasets
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from lochan.catalog import Catalog, load_catalog

CANDIDATES = 5
TOLERANCE = 0.25  # of a prediction
NOISE = 1.2  # so much slower than another candidate is still a tie
Workloads = dict[str, list[str]]
Clock = Callable[[], float]


def ranges(rng: np.random.Generator, column: str, first: date, span: int) -> list[str]:
    """Days, weeks and a month."""
    filters = []
    for days in (1, 1, 1, 1, 7, 7, 7, 30):
        start = first + timedelta(int(rng.integers(span - days)))
        filters.append(f"{column} >= '{start}' AND {column} < '{start + timedelta(days)}'")
    return filters


def lookups(rng: np.random.Generator, path: Path, column: str) -> list[str]:
    values = pq.read_table(path, columns=[column])[column]
    return [f"{column} = {values[int(row)]}" for row in rng.integers(len(values), size=8)]


def events(path: Path, rows: int) -> Workloads:
    pq.write_table(datasets.events(rows), path)
    rng = np.random.default_rng(2)
    times, users = ranges(rng, "ts", date(2024, 1, 1), 365), lookups(rng, path, "user_id")
    return {"time ranges": times, "user lookups": users, "mix": times + users}


def lineitem(path: Path, rows: int) -> Workloads:
    """Sixteen columns, in the order of their key, with dates that go together."""
    generator = Path(sys.executable).with_name("tpchgen-cli")
    options = ["-s", str(rows / 20_000_000), "--tables", "lineitem", "--output-dir", path.parent]
    subprocess.run([generator, "parquet", *map(str, options)], check=True)
    rng = np.random.default_rng(3)
    shipped = ranges(rng, "l_shipdate", date(1992, 6, 1), 2200)
    received = ranges(rng, "l_receiptdate", date(1992, 6, 1), 2200)
    modes = [f"l_shipmode = 'AIR' AND {days}" for days in received[4:]]
    parts = lookups(rng, path, "l_partkey")
    mix = shipped[2:] + modes + parts[:2] + lookups(rng, path, "l_orderkey")[:4]
    return {"time ranges": shipped, "part lookups": parts, "mix": mix}


def open_catalog(folder: Path) -> Catalog:
    folder.mkdir()
    return load_catalog(type="sql", uri=f"sqlite:///{folder}/catalog.db", warehouse=str(folder))


def load(folder: Path, source: Path, using: str) -> Catalog:
    catalog = open_catalog(folder)
    catalog.sql(f"CREATE TABLE t USING {using} AS SELECT * FROM '{source}'")
    return catalog


def records(catalog: Catalog, query: str) -> list[dict[str, Any]]:
    return list(catalog.sql(query).to_arrow().to_pylist())


def seconds(clock: Clock, work: Callable[[], object]) -> float:
    start = clock()
    work()
    return clock() - start


def run_queries(catalog: Catalog, filters: list[str]) -> None:
    for condition in filters:
        len(catalog.sql(f"SELECT * FROM t WHERE {condition}").to_arrow())


def share_read(catalog: Catalog, condition: str) -> float:
    specs = records(catalog, f"EXPLAIN SELECT * FROM t WHERE {condition}")
    return float(sum(s["bytes_read"] for s in specs) / sum(s["bytes_total"] for s in specs))


@dataclass
class Candidate:
    advice: dict[str, Any]
    catalog: Catalog
    rewrite: float
    partitions: int
    share: float
    times: list[float] = field(default_factory=list)

    @property
    def query(self) -> float:
        return statistics.median(self.times)


def apply(catalog: Catalog, advice: dict[str, Any], filters: list[str], clock: Clock) -> Candidate:
    rewrite = seconds(clock, lambda: catalog.sql(advice["statements"]))
    partitions = len(records(catalog, "SELECT * FROM t.partitions"))
    share = statistics.mean(share_read(catalog, condition) for condition in filters)
    return Candidate(advice, catalog, rewrite, partitions, share)


def misses(tried: list[Candidate], advising: float) -> Iterator[str]:
    top = tried[0]
    if abs(top.partitions - top.advice["partitions"]) > TOLERANCE * top.advice["partitions"]:
        yield "the partition count is off"
    if abs(top.share - top.advice["share_read"]) > TOLERANCE * top.advice["share_read"]:
        yield "the share read is off"
    if top.query > NOISE * min(other.query for other in tried):
        yield "another candidate is faster"
    if top.advice["statements"] and advising > top.rewrite / 5:
        yield "the advice took over a fifth of the rewrite's time"


def check(
    name: str, source: Path, filters: list[str], folder: Path, options: argparse.Namespace
) -> list[str]:
    clock = time.process_time if options.cpu else time.perf_counter
    folder.mkdir()
    first = load(folder / "1", source, options.using)
    table = first.load_table("default.t")
    advising = statistics.median(seconds(clock, lambda: table.advise(filters)) for _ in range(3))
    tried = []
    for advice in table.advise(filters).to_arrow().to_pylist()[:CANDIDATES]:
        rank = advice["rank"]
        catalog = first if rank == 1 else load(folder / str(rank), source, options.using)
        tried.append(apply(catalog, advice, filters, clock))
    for _ in range(options.rounds):
        for one in tried:
            one.times.append(seconds(clock, partial(run_queries, one.catalog, filters)))
    for one in tried:
        advice, is_top = one.advice, one is tried[0]
        cells = [
            name if is_top else "",
            advice["rank"],
            advice["spec"],
            advice["sort_order"] or "",
            f"{advice['partitions']} / {one.partitions}",
            f"{advice['share_read']:.4f} / {one.share:.4f}",
            f"{one.query / len(filters) * 1000:.1f} ms",
            f"{advising:.2f} s / {one.rewrite:.2f} s" if is_top else "",
        ]
        print("|", " | ".join(map(str, cells)), "|", flush=True)
    shutil.rmtree(folder)
    return [f"{name}: {miss}" for miss in misses(tried, advising)]


def print_costs(folder: Path) -> None:
    """The processor time of the steps that the advisor's ranking counts."""
    catalog = open_catalog(folder / "costs")
    rng = np.random.default_rng(4)

    def cost(name: str, files: int, rows: int, values: int, condition: str) -> tuple[float, int]:
        columns = {f"c{i}": rng.integers(values, size=rows) for i in range(7)}
        data = pa.table({"part": np.arange(rows) % files, **columns})
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # the files are meant to be tiny
            catalog.create_table(f"default.{name}", data.schema, partition_by="part").append(data)
        query = partial(catalog.sql, f"SELECT * FROM {name} WHERE {condition}")
        best = min(seconds(time.process_time, lambda: len(query().to_arrow())) for _ in range(7))
        size = records(catalog, f"EXPLAIN SELECT * FROM {name}")[0]["bytes_total"]
        return best * 1e9, size

    files, rows = 2000, 1_000_000
    listed, _ = cost("listed", files, files, 2, "c0 < 0")
    opened, _ = cost("opened", files, 10 * files, 2, "c0 + 0 >= 0")
    plain, _ = cost("plain", 1, rows, 2, "true")
    dense, size = cost("dense", 1, rows, 2**40, "true")
    tested, _ = cost("tested", 1, rows, rows, f"c0 * 1 = {rows}")
    print("| Step | Nanoseconds |\n|---|--:|")
    print(f"| List a file, for each column | {listed / files / 8:.0f} |")
    print(f"| Open a file, for each column | {(opened - listed) / files / 8:.0f} |")
    print(f"| Decode a value | {plain / rows / 8:.1f} |")
    print(f"| Decompress a byte | {(dense - plain) / size:.1f} |")
    print(f"| Test a value, in a column of many | {tested / rows:.1f} |")


def main() -> int:
    makers = {"events": events, "lineitem": lineitem}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000, help="lineitem has 0.3 times that")
    parser.add_argument("--data", nargs="+", choices=makers, default=list(makers))
    parser.add_argument("--using", default="iceberg", help="the table format")
    parser.add_argument("--rounds", type=int, default=5, help="of each workload's queries")
    parser.add_argument("--cpu", action="store_true", help="processor time, for a busy machine")
    parser.add_argument("--costs", action="store_true", help="only measure the cost of each step")
    options = parser.parse_args()
    missed = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if options.costs:
            print_costs(folder)
            return 0
        print(
            "| Workload | Rank | Spec | Sorted by | Partitions: predicted / real "
            "| Share read: predicted / real | Mean query | Advice / rewrite |\n"
            "|---|--:|---|---|--:|--:|--:|--:|"
        )
        for data in options.data:
            source = folder / f"{data}.parquet"
            for workload, filters in makers[data](source, options.rows).items():
                missed += check(f"{data}, {workload}", source, filters, folder / "tables", options)
    print("", *(missed or ["The top advice held for every workload."]), sep="\n")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
