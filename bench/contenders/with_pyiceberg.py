from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.table import Table
from pyiceberg.transforms import DayTransform, IdentityTransform

PARTITION_FIELDS = {
    "store_id": ("store_id", IdentityTransform()),
    "day(ts)": ("ts", DayTransform()),
}


def catalog(folder: Path) -> SqlCatalog:
    return SqlCatalog("default", uri=f"sqlite:///{folder}/catalog.db", warehouse=f"file://{folder}")


def create(folder: Path, schema: pa.Schema, partition_by: str | None = None) -> Table:
    tables = catalog(folder)
    tables.create_namespace("default")
    table = tables.create_table("default.t", schema)
    if partition_by:
        table.update_spec().add_field(*PARTITION_FIELDS[partition_by]).commit()
    return table


def write(folder: Path, rows: pa.Table, partition_by: str) -> None:
    create(folder, rows.schema, partition_by).append(rows)


def scan(folder: Path) -> pa.Table:
    return catalog(folder).load_table("default.t").scan().to_arrow()


def revenue(folder: Path) -> float:
    table = catalog(folder).load_table("default.t")
    rows = table.scan("store_id == 'S01'", ("quantity", "unit_price")).to_arrow()
    return float(pc.sum(pc.multiply(rows["quantity"], rows["unit_price"])).as_py())


def plan(folder: Path, row_filter: str) -> list[str]:
    table = catalog(folder / "iceberg").load_table("default.t")
    return [task.file.file_path for task in table.scan(row_filter).plan_files()]


def commit_each(folder: Path, batches: list[pa.Table]) -> int:
    table = create(folder, batches[0].schema)
    for batch in batches:
        table.append(batch)
    return len(table.snapshots())


def merge(folder: Path, source: pa.Table) -> None:
    catalog(folder).load_table("default.t").upsert(source, join_cols=["event_id"])
