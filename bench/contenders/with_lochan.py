from pathlib import Path

import pyarrow as pa
import tpch
from lochan.catalog import Catalog, load_catalog

from contenders import with_lochan_command

load = with_lochan_command.load


def catalog(folder: Path) -> Catalog:
    return load_catalog(type="sql", uri=f"sqlite:///{folder}/catalog.db", warehouse=str(folder))


def write(folder: Path, rows: pa.Table, partition_by: str) -> None:
    catalog(folder).create_table("default.t", rows.schema, partition_by=partition_by).append(rows)


def scan(folder: Path) -> pa.Table:
    return catalog(folder).load_table("default.t").scan().to_arrow()


def revenue(folder: Path) -> float:
    result = catalog(folder).sql("SELECT sum(quantity * unit_price) FROM t WHERE store_id = 'S01'")
    return float(result.to_arrow()[0][0].as_py())


def plan(folder: Path, row_filter: str) -> list[str]:
    table = catalog(folder / "iceberg").load_table("default.t")
    return [task.file.file_path for task in table.scan(row_filter).plan_files()]


def commit_each(folder: Path, batches: list[pa.Table]) -> int:
    table = catalog(folder).create_table("default.t", batches[0].schema)
    for batch in batches:
        table.append(batch)
    return len(table.snapshots())


def merge(folder: Path, source: pa.Table) -> None:
    table = catalog(folder).load_table("default.t")
    table.merge(source, on="event_id").when_matched_update().when_not_matched_insert().execute()


def query_1(folder: Path) -> pa.Table:
    return catalog(folder).sql(tpch.QUERY_1).to_arrow()


def query_6(folder: Path) -> pa.Table:
    return catalog(folder).sql(tpch.QUERY_6).to_arrow()
