"""An upsert into a Hudi table beside Spark, and a merge-on-read scan beside hudi-rs.

All contenders start from one table that Lochan wrote: the events by month, keyed by event_id and
precombined on ts. The result of an upsert is checked by reading it with hudi-rs.
"""

import os
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import checks

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests" / "engines"))
from jars import HUDI_BUNDLE, fetch_jar  # noqa: E402

if TYPE_CHECKING:
    from tasks import Trial, Workspace

UPSERTERS = ("lochan", "pyspark")
SCANNERS = ("lochan", "hudi-rs")
WARM_UP_ROWS = 40
SPARK_OPTIONS = {
    "hoodie.metadata.enable": "false",  # as the table has none, Spark would first build one
    "hoodie.embed.timeline.server": "false",
    "hoodie.parquet.compression.codec": "zstd",
}


def in_zone(rows: Any, zone: str | None) -> Any:
    """hudi-rs cannot read a timestamp that has no zone."""
    import pyarrow as pa

    moments = rows["ts"].cast(pa.timestamp("us", zone))
    return rows.set_column(rows.column_names.index("ts"), "ts", moments)


def save_changes(folder: Path, rows: Any) -> Path:
    import pyarrow.parquet as pq

    pq.write_table(in_zone(rows, "UTC"), folder / "changes.parquet")
    return folder / "changes.parquet"


def create(folder: Path, kind: str, rows: Any) -> None:
    import lochan

    properties = {"type": kind, "primaryKey": "event_id", "preCombineField": "ts"}
    rows = in_zone(rows, "UTC")
    lochan.write(folder, rows, format="hudi", partition_by="month(ts)", properties=properties)


def upsert_with_lochan(folder: Path, changes: Path) -> None:
    import lochan
    import pyarrow.parquet as pq

    lochan.open(folder).append(pq.read_table(changes))


def scan_with_lochan(folder: Path) -> Any:
    import lochan

    return lochan.open(folder).scan().to_arrow()


def scan_with_hudi_rs(folder: Path) -> Any:
    import pyarrow as pa
    from hudi import HudiTable

    return pa.Table.from_batches(HudiTable(str(folder)).read())


def start_spark(folder: Path) -> Callable[[Path, Path], None]:
    from pyspark.sql import SparkSession

    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    settings = {
        "master": "local[*]",
        "driver.host": "127.0.0.1",
        "driver.memory": "4g",
        "driver.extraClassPath": fetch_jar(HUDI_BUNDLE),
        "local.dir": str(folder),
        "ui.enabled": "false",
        "ui.showConsoleProgress": "false",
        "serializer": "org.apache.spark.serializer.KryoSerializer",
        "sql.session.timeZone": "UTC",
        "sql.warehouse.dir": str(folder),
    }
    builder = SparkSession.builder
    for key, value in settings.items():
        builder = builder.config(f"spark.{key}", value)
    session = builder.getOrCreate()

    def upsert(table: Path, changes: Path) -> None:
        rows = session.read.parquet(str(changes)).write.format("hudi")
        rows.options(**SPARK_OPTIONS).mode("append").save(str(table))

    return upsert


def shared_table(space: "Workspace", kind: str, changed: bool) -> Path:
    folder = space.tables / f"hudi-{kind}{'-changed' * changed}"
    if not folder.with_suffix(".done").exists():
        shutil.rmtree(folder, ignore_errors=True)
        create(folder, kind, space.read("events"))
        if changed:
            upsert_with_lochan(folder, save_changes(space.tables, space.read("changes")))
        folder.with_suffix(".done").touch()
    return folder


def warm_up_table(space: "Workspace", kind: str) -> tuple[Path, Path]:
    """A tiny table, and a file of changes to it."""
    import datasets

    folder, rows = space.empty_table("warm-up"), datasets.events(WARM_UP_ROWS)
    create(folder / "t", kind, rows.slice(WARM_UP_ROWS // 2))
    return folder / "t", save_changes(folder, rows)


@contextmanager
def upsert(kind: str, space: "Workspace") -> Iterator["Trial"]:
    from tasks import Trial

    folder, answers = space.empty_table("hudi"), space.answers("events")
    shutil.copytree(shared_table(space, kind, changed=False), folder, dirs_exist_ok=True)
    is_spark = space.contender == "pyspark"
    run = start_spark(space.empty_table("spark")) if is_spark else upsert_with_lochan
    run(*warm_up_table(space, kind))
    yield Trial(
        partial(run, folder, save_changes(space.tables, space.read("changes"))),
        lambda _: checks.fingerprint(in_zone(scan_with_hudi_rs(folder), None), answers["columns"]),
        answers["merged"],
        folder,
    )


@contextmanager
def scan(space: "Workspace") -> Iterator["Trial"]:
    from tasks import Trial

    folder, answers = shared_table(space, "mor", changed=True), space.answers("events")
    run = scan_with_lochan if space.contender == "lochan" else scan_with_hudi_rs
    tiny, changes = warm_up_table(space, "mor")
    upsert_with_lochan(tiny, changes)
    run(tiny)
    yield Trial(
        partial(run, folder),
        lambda rows: checks.fingerprint(in_zone(rows, None), answers["columns"]),
        answers["merged"],
    )
