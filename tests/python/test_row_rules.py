"""What only a filter or a transaction reaches: partial overwrites, and reads that find nothing."""

import lochan
import pyarrow as pa
import pytest
from deltalake import DeltaTable
from lochan.exceptions import CommitFailedException

from .conftest import THREE, people, rows


def test_an_overwrite_of_part_of_a_file_stores_its_changes(tmp_path):
    feed = {"delta.enableChangeDataFeed": "true"}
    table = lochan.write(tmp_path / "t", people(*THREE), "delta", "city", properties=feed)
    table.overwrite(people((4, "Oban", 40)), "id < 3")
    changes = pa.table(DeltaTable(tmp_path / "t").load_cdf(starting_version=1).read_all())
    found = changes.select(["id", "city", "_change_type"]).to_pylist()
    assert sorted(tuple(row.values()) for row in found) == [
        (1, "Oban", "delete"),
        (2, "Wick", "delete"),
        (4, "Oban", "insert"),
    ]


@pytest.mark.parametrize("kind", ["delta", "hudi"])
def test_a_version_is_an_update_only_if_all_its_changes_are(tmp_path, kind):
    table = lochan.write(tmp_path / "t", people(*THREE), kind)

    def change_types(*steps):
        with table.transaction() as transaction:
            for step in steps:
                step(transaction)
        changes = table.changes(table.current_snapshot().snapshot_id).to_arrow()
        return set(changes["_change_type"].to_pylist())

    def update(transaction):
        transaction.update({"n": "n + 1"}, "id = 1")

    def append(transaction):
        transaction.append(people((4, "Ayr", 40)))

    assert change_types(update, update) == {"update_preimage", "update_postimage"}
    assert change_types(update, append) == {"delete", "insert"}
    assert change_types(append, update) == {"delete", "insert"}


@pytest.mark.parametrize("kind", ["iceberg", "delta"])
def test_a_delete_that_finds_nothing_has_still_read(tmp_path, kind):
    table = lochan.write(tmp_path / "t", people(*THREE), kind)
    first, second = table.transaction(), table.transaction()
    for transaction in (first, second):
        transaction.delete("id = 9")
        transaction.append(people((9, "Ayr", 9)))
    first.commit_transaction()
    with pytest.raises(CommitFailedException):
        second.commit_transaction()
    assert rows(table.refresh()) == [*THREE, (9, "Ayr", 9)]


def test_a_constraint_that_is_added_meanwhile_holds(tmp_path):
    table = lochan.write(tmp_path / "t", people(*THREE), "delta")
    transaction = table.transaction()
    transaction.append(people((-1, "Ayr", 9)))
    DeltaTable(tmp_path / "t").alter.add_constraint({"positive": "id > 0"})
    with pytest.raises(CommitFailedException, match="constraints"):
        transaction.commit_transaction()
    with pytest.raises(ValueError, match="constraint positive"):
        table.refresh().append(people((-1, "Ayr", 9)))
    assert rows(table.refresh()) == THREE
