"""Makes the inputs and their right answers, once for each size. Lochan has no part in it."""

import json
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import checks
import datasets
import many_files
import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import tpch


def save(folder: Path, name: str, rows: pa.Table) -> None:
    with pa.ipc.new_file(str(folder / f"{name}.arrow"), rows.schema) as file:
        file.write_table(rows)


def describe(rows: pa.Table, partition: str) -> dict[str, Any]:
    relation = checks.connect().from_arrow(rows)
    return {
        "columns": rows.column_names,
        "fingerprint": checks.summarize(relation, rows.column_names),
        "partitions": relation.aggregate(f"count(DISTINCT {partition})").fetchall()[0][0],
    }


def kiosko(folder: Path, count: int) -> dict[str, Any]:
    rows = datasets.kiosko(count)
    save(folder, "kiosko", rows)
    pq.write_table(rows, folder / "kiosko.parquet")
    store = checks.connect().from_arrow(rows).filter("store_id = 'S01'")
    (revenue,) = store.aggregate("sum(quantity * unit_price::DECIMAL(9, 2))").fetchall()[0]
    return describe(rows, "store_id") | {"revenue": float(revenue)}


def changes_to(events: pa.Table) -> pa.Table:
    """One row in a hundred, from all over the year: half correct an amount, and half are new."""
    half = len(events) // 200
    rng = np.random.default_rng(2)
    corrected = events.take(rng.choice(len(events), half, replace=False))
    corrected = corrected.set_column(4, "amount", pa.array(-1 - rng.random(half).round(2)))
    new = datasets.events(half, seed=3)
    new = new.set_column(0, "event_id", pa.array(len(events) + np.arange(half)))
    return pa.concat_tables([corrected, new]).take(rng.permutation(2 * half))


def events(folder: Path, count: int) -> dict[str, Any]:
    rows = datasets.events(count)
    changes = changes_to(rows)
    save(folder, "events", rows)
    save(folder, "changes", changes)
    pyarrow.csv.write_csv(rows, folder / "events.csv")
    pq.write_table(changes, folder / "changes.parquet")

    connection = checks.connect()
    connection.register("events", rows)
    connection.register("changes", changes)
    merged = connection.sql(
        "SELECT * FROM events ANTI JOIN changes USING (event_id) UNION ALL SELECT * FROM changes"
    )
    return describe(rows, "ts::DATE") | {"merged": checks.summarize(merged, rows.column_names)}


def lineitem(folder: Path, count: int) -> dict[str, Any]:
    """Scale 1 goes with 10M rows of the other data sets."""
    generator = Path(sys.executable).with_name("tpchgen-cli")
    options = ["-s", str(count / 10_000_000), "--tables", "lineitem", "--output-dir", folder]
    subprocess.run([generator, "parquet", *map(str, options)], check=True)
    rows = pq.read_table(folder / "lineitem.parquet")
    connection = checks.connect()
    connection.register("t", rows)
    return describe(rows, "date_trunc('month', l_shipdate)") | {
        "query_1": checks.rounded(connection.sql(tpch.QUERY_1).to_arrow_table()),
        "query_6": checks.rounded(connection.sql(tpch.QUERY_6).to_arrow_table()),
    }


MAKERS: dict[str, Callable[[Path, int], dict[str, Any]]] = {
    "kiosko": kiosko,
    "events": events,
    "lineitem": lineitem,
    "many-files": lambda folder, count: many_files.make(folder / "many-files", count // 100),
}


def prepare(folder: Path, count: int, names: set[str]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name in sorted(names):
        answers = folder / f"{name}.json"
        if not answers.exists():
            print(f"making the input {name}", file=sys.stderr)
            answers.write_text(json.dumps(MAKERS[name](folder, count)))
