from pathlib import Path

import pyarrow as pa
from deltalake import DeltaTable, QueryBuilder, WriterProperties, write_deltalake

ZSTD = WriterProperties(compression="ZSTD")


def with_day(rows: pa.Table) -> pa.Table:
    return rows.append_column("day", rows["ts"].cast(pa.date32()))


def write(folder: Path, rows: pa.Table, partition_by: str) -> None:
    if partition_by == "day(ts)":
        rows, partition_by = with_day(rows), "day"
    write_deltalake(folder, rows, partition_by=[partition_by], writer_properties=ZSTD)


def scan(folder: Path) -> pa.Table:
    table = DeltaTable(folder)
    return pa.table(table.scan([f.name for f in table.schema().fields if f.name != "day"]))


def revenue(folder: Path) -> float:
    query = "SELECT sum(quantity * unit_price) FROM t WHERE store_id = 'S01'"
    result = QueryBuilder().register("t", DeltaTable(folder)).execute(query)
    return float(pa.table(result)[0][0].as_py())


def plan(folder: Path, row_filter: str) -> list[str]:
    return DeltaTable(folder / "delta").file_uris(file_pruning_predicate=row_filter)


def commit_each(folder: Path, batches: list[pa.Table]) -> int:
    table = DeltaTable.create(folder, batches[0].schema)
    for batch in batches:
        write_deltalake(table, batch, mode="append", writer_properties=ZSTD)
    return table.version()


def merge(folder: Path, source: pa.Table) -> None:
    merger = DeltaTable(folder).merge(
        with_day(source), "t.event_id = s.event_id", "s", "t", writer_properties=ZSTD
    )
    merger.when_matched_update_all().when_not_matched_insert_all().execute()
