"""Hive folders and tables from Python."""

import os

import lochan
import pyarrow as pa
import pyarrow.dataset as ds
import pytest
from lochan.exceptions import CommitFailedException

from .conftest import PEOPLE, THREE, data_files, people, rows

BY_CITY = [(1, 10, "Oban"), (2, 20, "Wick"), (3, None, "Oban")]


def test_write_and_open_by_path(tmp_path):
    lochan.write(tmp_path / "t", people(*THREE), format="hive", partition_by="city")
    assert sorted(os.listdir(tmp_path / "t")) == ["city=Oban", "city=Wick"]
    table = lochan.open(tmp_path / "t")
    assert rows(table) == BY_CITY
    assert len(list(table.scan("city = 'Wick'").plan_files())) == 1
    assert (table.current_snapshot(), table.history()) == (None, [])
    assert [field.name for field in table.spec().fields] == ["city"]

    wider = pa.table({"id": [4], "city": ["Ayr"], "note": ["new"]})
    table = lochan.write(tmp_path / "t", wider, merge_schema=True)
    assert rows(table, selected_fields=("id", "note"))[2:] == [(3, None), (4, "new")]
    lochan.write(tmp_path / "t", wider, mode="overwrite")
    assert ds.dataset(tmp_path / "t", partitioning="hive").to_table()["id"].to_pylist() == [4]


def test_a_transaction_shows_nothing_before_it_ends(catalog, tmp_path):
    table = catalog.create_table("default.t", PEOPLE, format="hive", location=str(tmp_path / "t"))
    with table.transaction() as transaction:
        transaction.append(people(*THREE))
        transaction.overwrite(people((4, "Ayr", 1)))
        transaction.append(people((5, "Ayr", 2)))
        assert data_files(tmp_path / "t") == []
    assert rows(table) == rows(catalog.load_table("default.t")) == [(4, "Ayr", 1), (5, "Ayr", 2)]
    assert len(os.listdir(tmp_path / "t")) == 2
    with pytest.raises(NotImplementedError, match="atomic commit"):
        table.upsert(people((4, "Ayr", 9)), join_cols=["id"])


def test_an_overwrite_conflicts_with_partitions_added_since(catalog):
    table = catalog.create_table("db.t", PEOPLE, partition_by="city", format="hive")
    table.append(people(*THREE))
    catalog.load_table("db.t").append(people((4, "Ayr", 1)))
    with pytest.raises(CommitFailedException), pytest.warns(match="city=Ayr"):
        table.overwrite(people((5, "Oban", 2)))
    assert rows(table.refresh()) == [*THREE, (4, "Ayr", 1)]
    table.overwrite(people((5, "Oban", 2)))
    assert rows(catalog.load_table("db.t")) == [(5, "Oban", 2)]


def test_an_old_object_does_not_write_to_a_table_that_was_made_again(catalog):
    old = catalog.create_table("db.t", PEOPLE, partition_by="city", format="hive")
    catalog.drop_table("db.t")
    new = catalog.create_table("db.t", PEOPLE, partition_by="city", format="hive")
    with pytest.raises(CommitFailedException):
        old.append(people(*THREE))
    assert data_files(old.location()) == rows(new.refresh()) == []


def test_an_old_object_does_not_undo_a_change_of_definition(catalog, tmp_path):
    old = lochan.write(tmp_path / "t", people(*THREE), format="hive")
    catalog.sql(f"ALTER TABLE '{tmp_path}/t' ADD COLUMN note STRING")
    with old.transaction() as transaction:
        transaction.set_properties({"parquet.compression": "snappy"})
    table = lochan.open(tmp_path / "t")
    assert table.schema().column_names[-1] == "note"
    assert table.properties == {"parquet.compression": "snappy"}
