"""Lochan on Delta tables, by path as deltalake has them."""

from pathlib import Path

import lochan
import pyarrow as pa
from lochan.catalog import load_catalog


def write(folder: Path, rows: pa.Table, partition_by: str) -> None:
    lochan.write(folder, rows, format="delta", partition_by=partition_by)


def scan(folder: Path) -> pa.Table:
    table = lochan.open(folder)
    names = [field.name for field in table.schema().fields if field.name != "ts_day"]
    return table.scan(selected_fields=tuple(names)).to_arrow()


def revenue(folder: Path) -> float:
    path = str(folder).replace("`", "``")
    query = f"SELECT sum(quantity * unit_price) FROM delta.`{path}` WHERE store_id = 'S01'"
    return float(load_catalog(type="path").sql(query).to_arrow()[0][0].as_py())


def plan(folder: Path, row_filter: str) -> list[str]:
    tasks = lochan.open(folder / "delta").scan(row_filter).plan_files()
    return [task.file.file_path for task in tasks]


def commit_each(folder: Path, batches: list[pa.Table]) -> int:
    lochan.write(folder, batches[0], format="delta")
    table = lochan.open(folder)
    for batch in batches[1:]:
        table.append(batch)
    return len(table.history())


def merge(folder: Path, source: pa.Table) -> None:
    merger = lochan.open(folder).merge(source, on="event_id")
    merger.when_matched_update().when_not_matched_insert().execute()
