"""PyIceberg's API on Delta tables, with deltalake as the other side."""

import datetime
from decimal import Decimal

import deltalake
import lochan
import pyarrow as pa
import pytest
from lochan.table.snapshots import Operation

from .conftest import PEOPLE, THREE, people, rows


def rows_of_peer(table):
    found = deltalake.DeltaTable(table.location()).to_pyarrow_table(engine="datafusion").to_pylist()
    return sorted(tuple(row.values()) for row in found)


def test_a_table_in_the_catalog_behaves_as_an_iceberg_one(catalog):
    both = [
        catalog.create_table(f"db.{name}", PEOPLE, format=name, partition_by="city")
        for name in ("iceberg", "delta")
    ]
    for table in both:
        table.append(people(*THREE))
        table.append(people((4, "Wick", 40)))
        table.optimize()
        table.delete("city = 'Oban'")
        table.overwrite(people((5, "Wick", 50), (6, "Wick", 60)), "id = 2")
        with table.transaction() as change:
            change.upsert(people((5, "Ayr", 5), (7, None, 7)), ["id"])
            change.update({"n": "n + 1"}, "id = 4")
        table.dynamic_partition_overwrite(people((8, "Ayr", 8)))

    def facts(table):
        partitions = table.inspect.partitions().select(["partition", "record_count"]).to_pylist()
        return (
            rows(table),
            table.schema(),
            str(table.spec()),
            sorted({str(task.file.partition) for task in table.scan().plan_files()}),
            sorted(map(str, partitions)),
            table.scan("city = 'Ayr'").to_polars().rows(),
        )

    iceberg, delta = both
    assert facts(delta) == facts(iceberg)
    assert rows_of_peer(delta) == rows(iceberg)
    snapshots = delta.snapshots()
    assert [each.summary.operation for each in snapshots[1:6]] == [
        Operation.APPEND,
        Operation.APPEND,
        Operation.REPLACE,
        Operation.DELETE,
        Operation.OVERWRITE,
    ]
    assert [entry.snapshot_id for entry in delta.history()] == list(range(8))
    assert delta.inspect.snapshots()["snapshot_id"].to_pylist() == list(range(8))
    assert rows(delta, snapshot_id=1) == THREE
    assert delta == catalog.load_table("db.delta") and "city" in repr(delta)
    with pytest.raises(NotImplementedError):
        delta.manage_snapshots().create_tag(1, "first").commit()


def test_a_table_of_deltalake_is_described_registered_and_written(catalog, tmp_path):
    data = pa.table(
        {
            "id": pa.array([1], pa.int8()),
            "day": [datetime.date(1970, 1, 3)],
            "price": [Decimal("1.50")],
            "at": pa.array([0], pa.timestamp("us", "UTC")),
            "tags": pa.array([[("a", [1])]], pa.map_(pa.string(), pa.list_(pa.int64()))),
            "place": [{"town": "Oban"}],
        }
    )
    properties = {"delta.checkpointInterval": "5"}
    deltalake.write_deltalake(tmp_path / "t", data, partition_by=["day"], configuration=properties)
    table = catalog.register_table("db.t", tmp_path / "t")
    assert [str(field.field_type) for field in table.schema().fields[:5]] == [
        "int",
        "date",
        "decimal(3, 2)",
        "timestamptz",
        "map<string, list<long>>",
    ]
    assert table.schema().find_field("place.town").name == "town"
    assert properties.items() <= table.properties.items()
    assert [task.file.partition for task in table.scan().plan_files()] == [(2,)]
    table.append(data)
    table.update_schema().add_column("note", "string").commit()
    assert [len(table.schemas()[each.schema_id].fields) for each in table.snapshots()] == [6, 6, 7]
    assert rows_of_peer(table) == rows(lochan.open(tmp_path / "t", format="delta"))
    assert table.scan().count() == 2


def test_writes_by_path_fill_hidden_partitions(tmp_path):
    data = pa.table({"id": [1, 2], "ts": [datetime.datetime(2024, 3, day) for day in (1, 2)]})
    for _ in range(2):
        table = lochan.write(tmp_path / "t", data, format="delta", partition_by="day(ts)")
    assert len(table.scan("ts >= '2024-03-02'").plan_files()) == 2
    table = lochan.write(tmp_path / "t", data.slice(1), mode="overwrite")
    assert rows(table) == [(2, datetime.datetime(2024, 3, 2), datetime.date(2024, 3, 2))]
    assert len(table.vacuum(0, force=True)) == 4
    assert rows_of_peer(table) == rows(table)
