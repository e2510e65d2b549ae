"""What append takes and refuses, and the changes that PyIceberg has no call for."""

import logging
from datetime import datetime, timedelta, timezone

import duckdb
import lochan
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from lochan import exceptions, iceberg
from lochan.expressions import EqualTo
from lochan.table import RowCounts
from lochan.types import IntegerType, StringType

from .conftest import PEOPLE, THREE, data_files, people, rows

TWO = {"id": [4, 5], "city": ["Ayr", None], "n": [40, 50]}


def with_city(kind):
    return pa.table(TWO | {"city": pa.array(TWO["city"]).cast(kind)})


INPUTS = {
    "int64 and nullable": lambda: pa.table(TWO),
    "another order": lambda: pa.table(TWO).select(["n", "city", "id"]),
    "large strings": lambda: with_city(pa.large_string()),
    "string views": lambda: with_city(pa.string_view()),
    "dictionary": lambda: with_city(pa.dictionary(pa.int8(), pa.string())),
    "slice": lambda: people(THREE[0], (4, "Ayr", 40), (5, None, 50)).slice(1),
    "batch": lambda: pa.record_batch(TWO),
    "reader": lambda: pa.table(TWO).to_reader(1),
    "generator": lambda: (batch for batch in pa.table(TWO).to_batches(1)),
    "frames": lambda: pl.DataFrame(TWO).iter_slices(1),
    "pandas": lambda: pd.DataFrame(TWO, index=[7, 3]),
    "pandas with a named index": lambda: pd.DataFrame(TWO).set_index("id"),
    "floats that are whole": lambda: pa.table(TWO | {"n": [40.0, 50.0]}),
    "polars": lambda: pl.DataFrame(TWO),
    "lazy polars": lambda: pl.LazyFrame(TWO),
    "duckdb": lambda: duckdb.connect().from_arrow(pa.table(TWO)),
}


@pytest.mark.parametrize("kind", INPUTS)
def test_append_takes(table, kind):
    table.append(INPUTS[kind]())
    assert rows(table) == [*THREE, (4, "Ayr", 40), (5, None, 50)]


@pytest.mark.parametrize(
    ("data", "error", "words"),
    [
        (pa.table({"id": [1, 2**40]}), ValueError, ["id", str(2**40)]),
        (pa.table({"id": [1, None]}), ValueError, ["id", "NULL"]),
        (pa.table({"id": [1], "n": [1.5]}), ValueError, ["n", "1.5"]),
        (pa.table({"id": [1], "town": ["Ayr"]}), ValueError, ["town"]),
        (pa.table({"city": ["Ayr"]}), ValueError, ["id"]),
        (pa.table({"id": [[1]]}), ValueError, ["id"]),
        (pa.chunked_array([[1]]), ValueError, []),
        ([pa.table({"id": [1]}), pa.table({"id": ["a"]})], ValueError, ["id: string"]),
        ([], ValueError, ["empty"]),
        ({"id": [1]}, TypeError, ["dict", "pyarrow.table"]),
        ([{"id": 1}], TypeError, ["from_pylist"]),
        (None, TypeError, ["NoneType"]),
    ],
)
def test_append_refuses(table, tmp_path, data, error, words):
    files = data_files(tmp_path)
    with pytest.raises(error) as raised:
        table.append(data)
    assert all(word in str(raised.value) for word in words)
    assert rows(table.refresh()) == THREE
    assert data_files(tmp_path) == files


def test_a_table_can_be_fed_its_own_rows(table):
    table.append(table.scan("id = 1"))
    table.append(table.scan("id = 2").to_arrow_batch_reader())
    table.append(table.to_polars().filter(id=3))
    assert rows(table) == sorted(THREE * 2, key=lambda row: row[0])


def test_merge_schema(table):
    table.append(pa.table({"id": pa.array([4], pa.int32()), "note": ["new"]}), merge_schema=True)
    assert rows(table, row_filter="id > 2") == [(3, "Oban", None, None), (4, None, None, "new")]


def test_update(table):
    assert table.update({"n": "n + id -- a comment"}, "city = 'Oban'") == RowCounts(0, 2, 0)
    table.update({"n": None}, EqualTo("id", 2), new_values={"city": "n + 'it\\s'"})
    assert rows(table) == [(1, "Oban", 11), (2, "n + 'it\\s'", None), THREE[2]]
    with pytest.raises(ValueError, match="nothing to update"):
        table.update()


def test_merge(table, peer):
    source = people((1, "Oban", 5), (2, "Wick", -1), (4, "Ayr", 4), (5, "Ayr", -1))
    counts = (
        table.merge(source, ["id"])
        .when_matched_delete("source.n < 0")
        .when_matched_update({"n": "target.n + source.n"})
        .when_not_matched_insert(predicate="source.n > 0")
        .when_not_matched_insert({"id": "source.id", "n": 0})
        .when_not_matched_by_source_update({"city": "'Gone'"})
        .execute()
    )
    assert counts == RowCounts(rows_inserted=2, rows_updated=2, rows_deleted=1)
    expected = [(1, "Oban", 15), (3, "Gone", None), (4, "Ayr", 4), (5, None, 0)]
    assert rows(table) == rows(peer.load_table("db.people")) == expected
    assert len(table.snapshots()) == 2

    merge = table.merge(people((4, "Ayr", 9)), "t.id = s.id", source_alias="s", target_alias="t")
    merge.when_matched_update().when_not_matched_by_source_delete("t.id > 1").execute()
    assert rows(table) == [(1, "Oban", 15), (4, "Ayr", 9)]


def test_a_filter_is_never_taken_for_all_rows(table):
    for nothing, error in (("", ValueError), (None, TypeError), ("id = 1; id = 2", ValueError)):
        with pytest.raises(error):
            table.delete(nothing)
    with pytest.warns(UserWarning, match="did not match") as caught:
        table.delete(EqualTo("city", "' OR TRUE OR ''='"))
    assert caught[0].filename == __file__
    assert rows(table) == THREE


def test_a_transaction_commits_whole_or_not_at_all(table, catalog, tmp_path):
    files = data_files(tmp_path)
    with pytest.raises(KeyError), table.transaction() as change:
        change.delete("id = 1")
        change.append(people((4, "Ayr", 4)))
        assert rows(catalog.load_table("db.people")) == THREE
        raise KeyError
    with pytest.raises(RuntimeError, match="has failed"), table.transaction() as change:
        change.append(people((4, "Ayr", 4)))
        with pytest.raises(ValueError):
            change.append(pa.table({"id": [2**40]}))
    assert (rows(table.refresh()), data_files(tmp_path)) == (THREE, files)

    with table.transaction() as change:
        change.append(people((4, "Ayr", 4)))
        assert change.update({"n": 0}, "id > 2") == RowCounts(0, 2, 0)
    assert rows(table) == [*THREE[:2], (3, "Oban", 0), (4, "Ayr", 0)]


def test_a_stale_object_appends_but_does_not_overwrite(table, catalog):
    stale, other = catalog.load_table("db.people"), catalog.load_table("db.people")
    table.append(people((4, "Ayr", 4)))
    assert rows(stale) == THREE
    with pytest.raises(exceptions.CommitFailedException) as raised:
        stale.overwrite(people((9, "Ayr", 9)))
    assert isinstance(raised.value, exceptions.ValidationException)
    other.append(people((5, "Ayr", 5)))
    assert len(rows(other)) == 5
    stale.refresh().overwrite(people((9, "Ayr", 9)))
    assert rows(table.refresh()) == [(9, "Ayr", 9)]


def test_time_travel_changes_and_restore(table):
    first = table.current_snapshot()
    table.manage_snapshots().create_tag(first.snapshot_id, "2024-01-01").commit()
    table.delete("id = 2")
    second = table.current_snapshot()
    assert rows(table, as_of=first.snapshot_id) == rows(table, as_of="2024-01-01") == THREE
    then = datetime.fromtimestamp(0, timezone.utc) + timedelta(milliseconds=second.timestamp_ms)
    assert rows(table, as_of=then) == rows(table, as_of=then.isoformat()) == [THREE[0], THREE[2]]
    assert table.snapshot_as_of_timestamp(second.timestamp_ms) == second
    with pytest.raises(ValueError):
        table.scan(as_of=datetime(2001, 1, 1)).count()

    changed = table.changes(second.snapshot_id).to_arrow().select(["id", "_change_type"])
    assert changed.to_pylist() == [{"id": 2, "_change_type": "delete"}]
    table.restore(first.snapshot_id)
    assert rows(table) == THREE


def test_optimize_and_vacuum(table, tmp_path):
    table.append(people((4, "Oban", 4), (5, "Wick", 5)))
    assert table.optimize(EqualTo("city", "Oban"))["files_removed"] == 2
    assert len(table.scan().plan_files()) == 3
    assert table.vacuum() == []
    with pytest.raises(ValueError, match="(?i)force"):
        table.vacuum(0)
    doomed = table.vacuum(0, force=True, dry_run=True)
    assert len(data_files(tmp_path)) == 5
    assert table.vacuum(0, force=True) == doomed
    assert (len(data_files(tmp_path)), len(table.snapshots()), table.scan().count()) == (3, 1, 5)


def test_a_type_change_rewrites_or_fails_whole(table):
    with pytest.raises(ValueError, match="Oban|Wick"):
        table.update_schema().update_column("city", IntegerType()).commit()
    table.update_schema().update_column("n", StringType()).commit()
    assert rows(table) == [(1, "Oban", "10"), (2, "Wick", "20"), THREE[2]]


def test_write_and_open_by_path(tmp_path, caplog):
    path = tmp_path / "it's a \\table"
    with caplog.at_level(logging.INFO, "lochan"):
        made = lochan.write(path, people(*THREE), partition_by=["city"], properties={"a": 1})
    assert "3 rows" in caplog.text
    assert (len(made.scan().plan_files()), made.properties["a"]) == (2, "1")
    lochan.write(path, people((3, "Ayr", 3), (4, "Ayr", 4)), mode="upsert", key="id")
    assert rows(lochan.open(path)) == [*THREE[:2], (3, "Ayr", 3), (4, "Ayr", 4)]
    wider = people(THREE[0]).append_column("x", pa.array([True]))
    lochan.write(path, wider, mode="overwrite", merge_schema=True, storage={"threads": 1})
    assert rows(lochan.open(path, format="iceberg")) == [(*THREE[0], True)]
    with pytest.raises(exceptions.NoSuchTableError):
        lochan.open(tmp_path / "nothing")
    with pytest.raises(ValueError, match="replace"):
        lochan.write(path, wider, mode="replace")


def test_a_hadoop_table_goes_from_no_partitions_to_days_to_hours(tmp_path):
    catalog = lochan.load_catalog("local", type="hadoop", warehouse=str(tmp_path))
    name = "local.db.events"
    table = catalog.create_table(name, pa.schema([("id", pa.int64()), ("ts", pa.timestamp("us"))]))

    def step(result, *transforms):
        fields = [{"field": "ts", "transform": each} for each in transforms]
        assert result == {"success": True, "table": name, "partition_fields": fields}
        assert iceberg.get_partition_spec(catalog, name) == result
        moments = [datetime(2024, 1, day, hour) for day in (1, 2) for hour in (3, 4)]
        table.refresh().append(pa.table({"id": range(4), "ts": moments}))

    step(iceberg.get_partition_spec(catalog, name))
    step(iceberg.add_partition_field(catalog, name, "ts", "day"), "day")
    assert iceberg.drop_partition_field(catalog, name, "ts", "day")["partition_fields"] == []
    step(iceberg.add_partition_field(catalog, name, "ts", "hour"), "hour")

    assert [len(task.file.partition) for task in table.scan().plan_files()].count(1) == 2 + 4
    one_hour = table.scan("ts = '2024-01-02T04:00:00'")
    assert (one_hour.count(), len(one_hour.plan_files())) == (3, 3)

    from pyiceberg.table import StaticTable

    theirs = StaticTable.from_metadata(table.metadata_location)
    assert (str(theirs.spec()), rows(theirs)) == (str(table.spec()), rows(table))

    added = iceberg.add_partition_field(catalog, name, "id", "bucket[16]")
    assert added["partition_fields"][1] == {"field": "id", "transform": "bucket[16]"}
    for field, transform in (("id", "day"), ("ts", "week"), ("nothing", None)):
        with pytest.raises(ValueError, match=transform or field):
            iceberg.add_partition_field(catalog, name, field, transform)


def test_create_table_refuses_what_it_would_have_to_drop(catalog):
    from lochan.partitioning import PartitionField, PartitionSpec
    from lochan.schema import Schema
    from lochan.types import NestedField

    spec = PartitionSpec(PartitionField(9, 1000, "identity", "p"))
    with pytest.raises(ValueError, match="partition_by"):
        catalog.create_table("db.t", PEOPLE, partition_spec=spec)
    with pytest.raises(ValueError, match="9"):
        catalog.create_table("db.t", Schema(NestedField(1, "a", "int")), partition_spec=spec)
    with pytest.raises(NotImplementedError, match="default"):
        catalog.create_table("db.t", Schema(NestedField(1, "a", "int", write_default=1)))
    with pytest.raises(ValueError, match="null character"):
        catalog.create_table("db.t", PEOPLE, properties={"a\0b": "c"})
    assert not catalog.table_exists("db.t")


def test_a_name_with_a_slash_is_no_path(catalog, tmp_path, monkeypatch):
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(tmp_path / "elsewhere")
    with pytest.raises(ValueError, match="slash"):
        catalog.create_table("a/b", PEOPLE)
    assert list((tmp_path / "elsewhere").iterdir()) == []


def test_identifier_fields_can_be_set_later(table, peer):
    with pytest.raises(ValueError, match="join_cols"):
        table.upsert(people((1, "Ayr", 1)))
    with table.update_schema() as update:
        update.rename_column("id", "key").set_identifier_fields("key")
    assert peer.load_table("db.people").schema().identifier_field_names() == {"key"}
    assert table.upsert(people((1, "Ayr", 1)).rename_columns({"id": "key"})).rows_updated == 1
