"""What is timed, and how its result is checked.

Libraries are imported where they are used, so that a worker's memory holds only its contender's.
"""

import json
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import checks
import contenders
import hudi_tasks

COMMITS = 200
WARM_UP_ROWS = 40


@dataclass
class Workspace:
    root: Path
    rows: int
    contender: str

    @property
    def inputs(self) -> Path:
        return self.root / f"inputs-{self.rows}"

    @property
    def tables(self) -> Path:
        return self.root / "tables"

    def table(self, name: str) -> Path:
        return self.tables / self.contender.removesuffix("-command") / name

    def empty_table(self, name: str) -> Path:
        shutil.rmtree(self.table(name), ignore_errors=True)
        self.table(name).with_suffix(".done").unlink(missing_ok=True)
        self.table(name).mkdir(parents=True)
        return self.table(name)

    def has_written(self, dataset: str) -> bool:
        return self.table(dataset).with_suffix(".done").exists()

    def read(self, name: str) -> Any:
        import pyarrow as pa

        return pa.ipc.open_file(pa.OSFile(str(self.inputs / f"{name}.arrow"))).read_all()

    def answers(self, name: str) -> Any:
        return json.loads((self.inputs / f"{name}.json").read_text())

    def warm_contender(self) -> Any:
        """The contender's module, with its imports done and its threads started."""
        module = contenders.load(self.contender)
        if self.contender != "lochan-command":
            import datasets

            folder = self.empty_table("warm-up")
            module.write(folder, datasets.kiosko(WARM_UP_ROWS), "store_id")
            module.revenue(folder)
        return module


@dataclass
class Trial:
    run: Callable[[], Any]  # the timed part
    summarize: Callable[[Any], Any]  # what it did, in the form of `expected`
    expected: Any
    writes: Path | None = None


PARTITIONING = {"kiosko": "store_id", "events": "day(ts)", "lineitem": "month(l_shipdate)"}


def written(folder: Path, dataset: str, space: Workspace, run: Callable[[], None]) -> Trial:
    answers = space.answers(dataset)
    return Trial(
        run,
        lambda _: checks.partitioned_files(folder, answers["columns"]),
        [answers["partitions"], answers["fingerprint"]],
        folder,
    )


@contextmanager
def write(dataset: str, space: Workspace) -> Iterator[Trial]:
    contender, rows = space.warm_contender(), space.read(dataset)
    folder = space.empty_table(dataset)
    run = partial(contender.write, folder, rows, PARTITIONING[dataset])
    yield written(folder, dataset, space, run)
    folder.with_suffix(".done").touch()


@contextmanager
def load(file: str, table: str, space: Workspace) -> Iterator[Trial]:
    dataset, folder = Path(file).stem, space.empty_table(table)
    run = partial(space.warm_contender().load, folder, space.inputs / file, PARTITIONING[dataset])
    yield written(folder, dataset, space, run)
    folder.with_suffix(".done").touch()


@contextmanager
def tpch(query: str, space: Workspace) -> Iterator[Trial]:
    run = partial(getattr(space.warm_contender(), query), space.table("lineitem"))
    yield Trial(run, checks.rounded, space.answers("lineitem")[query])


@contextmanager
def scan(dataset: str, space: Workspace) -> Iterator[Trial]:
    folder, answers = space.table(dataset), space.answers(dataset)
    yield Trial(
        partial(space.warm_contender().scan, folder),
        lambda rows: checks.fingerprint(rows, answers["columns"]),
        answers["fingerprint"],
    )


@contextmanager
def revenue(space: Workspace) -> Iterator[Trial]:
    folder, expected = space.table("kiosko"), space.answers("kiosko")["revenue"]
    yield Trial(
        partial(space.warm_contender().revenue, folder), lambda total: round(total, 2), expected
    )


@contextmanager
def plan(space: Workspace) -> Iterator[Trial]:
    answers = space.answers("many-files")
    yield Trial(
        partial(space.warm_contender().plan, space.inputs / "many-files", answers["filter"]),
        lambda paths: sorted(map(os.path.basename, paths)),
        answers["files"],
    )


@contextmanager
def commits(space: Workspace) -> Iterator[Trial]:
    import datasets

    contender, folder = space.warm_contender(), space.empty_table("commits")
    rows = datasets.kiosko(COMMITS)
    batches = [rows.take([index]) for index in range(COMMITS)]
    yield Trial(
        partial(contender.commit_each, folder, batches),
        lambda count: [count, checks.fingerprint(contender.scan(folder), rows.column_names)],
        [COMMITS, checks.fingerprint(rows, rows.column_names)],
        folder,
    )


@contextmanager
def merge(space: Workspace) -> Iterator[Trial]:
    # A table's metadata names its folder, so each run starts from a copy put back in its place.
    folder, original = space.table("events"), space.table("events-original")
    if not original.exists():
        space.table("events").rename(original)
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(original, folder)

    contender, answers = space.warm_contender(), space.answers("events")
    from_file = space.contender == "lochan-command"
    source = space.inputs / "changes.parquet" if from_file else space.read("changes")
    yield Trial(
        partial(contender.merge, folder, source),
        lambda _: checks.fingerprint(contender.scan(folder), answers["columns"]),
        answers["merged"],
        folder,
    )


@dataclass
class Task:
    name: str
    wording: str
    input: str
    contenders: tuple[str, ...]
    trial: Callable[[Workspace], AbstractContextManager[Trial]]

    @property
    def writer(self) -> "Task | None":
        """The task that makes the table which this one starts from."""
        if self.name.startswith("tpch"):
            return TASKS["load-lineitem"]
        reads = self.name.startswith(("scan", "revenue", "merge"))
        return TASKS[f"write-{self.input}"] if reads else None

    def title(self, rows: int) -> str:
        return self.wording.format(rows=f"{rows:,}", percent=f"{rows // 100:,}")


TABLE_FORMATS = ("lochan", "lochan-delta", "pyiceberg", "deltalake")
EVERYONE = (*TABLE_FORMATS, "polars", "duckdb")
LOADERS = ("lochan-command", "polars", "duckdb")
QUERY_ENGINES = ("lochan", "polars", "duckdb")

# In the order they run: a MERGE changes the table that the scans read.
TASKS = {
    task.name: task
    for task in [
        Task("write-kiosko", "Write {rows} Kiosko rows by store", "kiosko", EVERYONE,
             partial(write, "kiosko")),
        Task("write-events", "Write {rows} events by day", "events", EVERYONE,
             partial(write, "events")),
        Task("scan-kiosko", "Scan Kiosko to Arrow", "kiosko", EVERYONE, partial(scan, "kiosko")),
        Task("scan-events", "Scan events to Arrow", "events", EVERYONE, partial(scan, "events")),
        Task("revenue", "Revenue of store S01", "kiosko", EVERYONE, revenue),
        Task("plan", "Open and plan {percent} files in 100 commits", "many-files", TABLE_FORMATS,
             plan),
        Task("commits", f"{COMMITS} one-row commits", "kiosko", TABLE_FORMATS, commits),
        Task("load", "Load Kiosko from Parquet, by store", "kiosko", LOADERS,
             partial(load, "kiosko.parquet", "loaded")),
        Task("load-csv", "Load {rows} events from CSV, by day", "events", LOADERS,
             partial(load, "events.csv", "loaded")),
        Task("load-lineitem", "Load TPC-H lineitem from Parquet, by month", "lineitem", LOADERS,
             partial(load, "lineitem.parquet", "lineitem")),
        Task("tpch-1", "TPC-H query 1", "lineitem", QUERY_ENGINES, partial(tpch, "query_1")),
        Task("tpch-6", "TPC-H query 6", "lineitem", QUERY_ENGINES, partial(tpch, "query_6")),
        Task("merge", "MERGE {percent} rows into events", "events", TABLE_FORMATS, merge),
        Task("merge-512mb", "The same MERGE with `--memory-limit 512MB`", "events",
             ("lochan-command",), merge),
        Task("hudi-cow", "Upsert {percent} rows into Hudi, copy-on-write", "events",
             hudi_tasks.UPSERTERS, partial(hudi_tasks.upsert, "cow")),
        Task("hudi-mor", "Upsert {percent} rows into Hudi, merge-on-read", "events",
             hudi_tasks.UPSERTERS, partial(hudi_tasks.upsert, "mor")),
        Task("hudi-scan", "Scan that merge-on-read table to Arrow", "events",
             hudi_tasks.SCANNERS, hudi_tasks.scan),
    ]
}  # fmt: skip
