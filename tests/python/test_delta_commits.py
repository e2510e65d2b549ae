"""Several changes in one Delta commit, and changes that are staged again after a lost race."""

import json
import shutil

import lochan
import pyarrow as pa
import pytest
from delta_tables import Log
from deltalake import DeltaTable, QueryBuilder, write_deltalake
from lochan.exceptions import CommitFailedException

from .conftest import PEOPLE, THREE, people, rows


def numbers(*ids):
    return pa.table({"id": ids, "n": [10 * n for n in ids]})


def peer_ids(log):
    query = QueryBuilder().register("t", DeltaTable(log.folder))
    return pa.table(query.execute("SELECT id FROM t ORDER BY id").read_all())["id"].to_pylist()


def peer_feed(log, version):
    found = DeltaTable(log.folder).load_cdf(starting_version=version, ending_version=version)
    changes = pa.table(found.read_all()).to_pylist()
    return sorted((row["id"], row["n"], row["_change_type"]) for row in changes)


@pytest.fixture
def log(tmp_path):
    return Log(tmp_path / "t")


@pytest.mark.parametrize("vectors", ["false", "true"])
def test_a_transaction_logs_only_its_net_effect(log, vectors):
    properties = {"delta.enableDeletionVectors": vectors, "delta.enableChangeDataFeed": "true"}
    lochan.write(log.folder, numbers(1, 2, 3), format="delta", properties=properties)
    with lochan.open(log.folder).transaction() as transaction:
        transaction.append(numbers(4, 5), snapshot_properties={"job-name": "nightly"})
        transaction.delete("id IN (1, 4)")
        transaction.delete("id = 2")
    assert log.version() == 1
    assert log.newest("commitInfo")["job-name"] == "nightly"
    assert [file["path"] for file in log.actions("remove")] == [log.actions("add", 0)[0]["path"]]
    assert len(log.actions("add")) == (2 if vectors == "true" else 1)
    assert peer_ids(log) == [3, 5]
    assert peer_feed(log, 1) == [(1, 10, "delete"), (2, 20, "delete"), (5, 50, "insert")]


@pytest.mark.parametrize("vectors", ["false", "true"])
def test_the_feed_of_a_transaction_survives_a_lost_race(log, vectors):
    properties = {"delta.enableDeletionVectors": vectors, "delta.enableChangeDataFeed": "true"}
    lochan.write(log.folder, numbers(1, 2, 3), format="delta", properties=properties)
    with lochan.open(log.folder).transaction() as transaction:
        transaction.overwrite(pa.table({"id": [2], "n": [21]}), overwrite_filter="id = 2")
        transaction.overwrite(pa.table({"id": [2], "n": [22]}), overwrite_filter="id = 2")
        transaction.append(numbers(4))
        lochan.write(log.folder, numbers(9))
    assert peer_feed(log, 2) == [(2, 20, "delete"), (2, 22, "insert"), (4, 40, "insert")]


def test_a_transaction_that_undoes_itself_has_an_empty_feed(log):
    properties = {"delta.enableChangeDataFeed": "true"}
    lochan.write(log.folder, numbers(1, 2), format="delta", properties=properties)
    with lochan.open(log.folder).transaction() as transaction:
        transaction.delete("id = 1")
        transaction.append(numbers(1))
    assert (log.version(), peer_ids(log), peer_feed(log, 1)) == (1, [1, 2], [])


@pytest.mark.filterwarnings("ignore:.*now uses column mapping")
def test_an_append_keeps_its_statistics_after_a_rename_by_another_writer(log, catalog):
    lochan.write(log.folder, numbers(1), format="delta")
    stale = lochan.open(log.folder)
    catalog.sql(f"ALTER TABLE {log} RENAME COLUMN n TO m; ALTER TABLE {log} ADD COLUMN n INT")
    stale.append(numbers(2))
    assert json.loads(log.actions("add")[0]["stats"])["maxValues"] == {"id": 2, "n": 20}
    assert rows(stale, selected_fields=("id", "m", "n")) == [(1, 10, None), (2, 20, None)]


def test_a_new_column_and_its_rows_survive_a_lost_race(log):
    mapped = {"delta.columnMapping.mode": "name"}
    lochan.write(log.folder, numbers(1), format="delta", properties=mapped)
    wider = numbers(3).append_column("note", [["new"]])
    with lochan.open(log.folder).transaction() as transaction:
        with transaction.update_schema() as update:
            update.union_by_name(wider.schema)
        transaction.append(wider)
        lochan.write(log.folder, numbers(2))
    assert rows(lochan.open(log.folder)) == [(1, 10, None), (2, 20, None), (3, 30, "new")]


@pytest.mark.parametrize(
    "statement",
    [
        "ALTER TABLE {t} ALTER COLUMN n TYPE DOUBLE",
        "CREATE OR REPLACE TABLE {t} PARTITIONED BY (n) AS SELECT * FROM {t}",
        "DROP TABLE {t} PURGE; CREATE TABLE {t} (id BIGINT, n BIGINT)",
    ],
)
def test_an_append_conflicts_when_its_files_no_longer_fit(log, catalog, statement):
    lochan.write(log.folder, numbers(1), format="delta")
    stale = lochan.open(log.folder)
    catalog.sql(statement.format(t=log))
    commits = log.commits()
    with pytest.raises(CommitFailedException):
        stale.append(numbers(2))
    assert log.commits() == commits


def test_a_stale_writer_does_not_fill_a_hole_in_a_cleaned_log(log):
    lochan.write(
        log.folder, numbers(0), format="delta", properties={"delta.checkpointInterval": "3"}
    )
    stale = lochan.open(log.folder)
    for n in (1, 2, 3):
        lochan.write(log.folder, numbers(n))
    log.forget_before(3)
    stale.append(numbers(4))
    assert [int(commit.stem) for commit in log.commits()] == [3, 4]
    assert peer_ids(log) == [0, 1, 2, 3, 4]


@pytest.mark.filterwarnings("ignore:.*now uses column mapping")
@pytest.mark.parametrize("cleaned", [False, True])
def test_a_stale_table_keeps_its_columns_when_their_names_are_swapped(log, catalog, cleaned):
    properties = {"delta.checkpointInterval": "2"}
    lochan.write(log.folder, numbers(1, 10), format="delta", properties=properties)
    appender, deleter = lochan.open(log.folder), lochan.open(log.folder)
    edits = ["RENAME COLUMN id TO x", "RENAME COLUMN n TO id", "RENAME COLUMN x TO n"]
    for edit in [*edits, "ALTER COLUMN id FIRST"]:
        catalog.sql(f"ALTER TABLE {log} {edit}")
    if cleaned:  # then a new load numbers the fields in their new order
        log.forget_before(4)
    with pytest.raises(CommitFailedException), deleter.transaction() as transaction:
        transaction.delete("id = 10")
    appender.append(numbers(2))
    assert rows(lochan.open(log.folder)) == [(10, 1), (20, 2), (100, 10)]


def test_a_handle_knows_the_history_that_it_did_not_load(catalog):
    properties = {"delta.checkpointInterval": "3"}
    table = catalog.create_table("db.long", PEOPLE, format="delta", properties=properties)
    table.append(people(THREE[0]))
    with pytest.warns(UserWarning, match="column mapping"), table.update_schema() as update:
        update.delete_column("n")
    times = {}
    for id in range(3, 8):
        table.append(people((id, "Oban", 0)).drop_columns("n"))
        times[id] = table.current_snapshot().timestamp_ms
        assert [snapshot.snapshot_id for snapshot in table.snapshots()] == [*range(id + 1)]
    for handle in (table, catalog.load_table("db.long")):
        assert {entry.snapshot_id: entry.timestamp_ms for entry in handle.history()[3:]} == times
        assert handle.schemas()[handle.schema().schema_id] == handle.schema()
        assert len(handle.schemas()[handle.snapshot_by_id(1).schema_id].fields) == 3
        assert rows(handle, snapshot_id=1) == THREE[:1]
        assert len(handle.scan(snapshot_id=4).plan_files()) == 3


def test_a_table_that_another_engine_made_anew_is_not_written_to(tmp_path):
    log = Log(tmp_path / "t")
    write_deltalake(log.folder, numbers(1))
    stale = lochan.open(log.folder)
    shutil.rmtree(log.folder)
    write_deltalake(log.folder, pa.table({"id": ["text"]}))
    with pytest.raises(CommitFailedException, match="made it anew"):
        stale.append(numbers(2))
    assert peer_ids(log) == ["text"]
