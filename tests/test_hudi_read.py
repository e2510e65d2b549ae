"""Reading Hudi tables."""

import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hudi_tables import AVRO, COLUMNS, HFILE, PARQUET, Table, at, block, deletes, rollback

FIRST = [(1, "a", 10), (2, "b", 10), (3, "c", 10)]
COMMIT_TIME = {
    6: {"compaction.payload.class": "org.apache.hudi.common.model.OverwriteWithLatestAvroPayload"},
    9: {"record.merge.mode": "COMMIT_TIME_ORDERING"},
}


def started(tmp_path, *arguments, **keywords):
    table = Table(tmp_path / "t", *arguments, **keywords)
    table.base(1, FIRST)
    table.commit(1, operation="INSERT")
    return table


@pytest.fixture(params=[6, 8, 9])
def table(tmp_path, request):
    return started(tmp_path, request.param)


def read(lochan, table, clause=""):
    return lochan.rows(f"SELECT id, name, seq FROM {table.sql} {clause} ORDER BY id")


@pytest.mark.parametrize("kind", [AVRO, PARQUET])
def test_the_higher_ordering_value_wins_and_then_the_later_write(lochan, table, kind):
    rows = [(1, "late", 9), (2, "tie", 10), (3, "new", 12), (4, "d", 1)]
    table.log(2, table.upserts(2, rows, kind))
    table.commit(2)
    table.log(3, table.upserts(3, [(3, "late", 11), (4, "tie", 1)], kind))
    table.commit(3)
    assert read(lochan, table) == [(1, "a", 10), (2, "tie", 10), (3, "new", 12), (4, "tie", 1)]
    assert read(lochan, table, "WHERE name IN ('late', 'b', 'c')") == []
    assert lochan.value(f"SELECT count(*) FROM {table.sql}") == 4


@pytest.mark.parametrize("version", [6, 9])
def test_by_commit_time_the_later_write_wins(lochan, tmp_path, version):
    table = started(tmp_path, version, properties=COMMIT_TIME[version])
    table.log(2, table.upserts(2, [(1, "late", 9)]) + deletes(2, [(2, 1)]))
    table.commit(2)
    assert read(lochan, table) == [(1, "late", 9), (3, "c", 10)]


def test_deletes_obey_their_ordering_value_if_they_have_one(lochan, table):
    table.log(2, deletes(2, [(1, None), (2, 9), (3, 10), (7, None)]))
    table.commit(2)
    table.log(3, table.upserts(3, [(7, "back", -1)]))
    table.commit(3)
    assert read(lochan, table) == [(2, "b", 10), (7, "back", -1)]


def test_an_update_outlives_a_ranked_delete_of_its_new_key(lochan, tmp_path):
    table = started(tmp_path)
    table.log(2, deletes(2, [(1, 99)]))
    table.commit(2)
    lochan.sql(f"UPDATE {table.sql} SET id = 1 WHERE id = 2")
    assert [row[:2] for row in read(lochan, table)] == [(1, "b"), (3, "c")]


def test_a_row_can_be_marked_as_deleted(lochan, tmp_path):
    table = started(tmp_path)
    table.columns = {**COLUMNS, "_hoodie_is_deleted": "boolean"}
    table.log(2, table.upserts(2, [(1, "x", 11, True), (2, "x", 9, True), (3, "x", 11, False)]))
    table.commit(2)
    assert read(lochan, table) == [(2, "b", 10), (3, "x", 11)]


def test_partial_updates_keep_the_other_columns(lochan, tmp_path):
    table = started(tmp_path)
    table.log(2, table.upserts(2, [(2, "whole", 11)]))
    table.commit(2)
    table.log(3, table.upserts(3, [(1, 12), (2, 12), (3, 5), (4, 1)], only=["id", "seq"]))
    table.commit(3)
    assert read(lochan, table) == [(1, "a", 12), (2, "whole", 12), (3, "c", 10), (4, None, 1)]


def test_without_meta_fields_the_key_column_is_merged_by(lochan, tmp_path):
    table = started(tmp_path, properties={"populate.meta.fields": "false"})
    table.log(2, table.upserts(2, [(1, "x", 11)]) + deletes(2, [(2, None)]))
    table.commit(2)
    assert read(lochan, table) == [(1, "x", 11), (3, "c", 10)]


@pytest.mark.parametrize("seed", range(4))
def test_random_logs_match_a_model(lochan, tmp_path, seed):
    chance = random.Random(seed)
    table = Table(tmp_path / "t", chance.choice([6, 9]))
    model = {key: (key, "base", chance.randrange(9)) for key in range(0, 60, 2)}
    table.base(1, model.values())
    table.commit(1)
    for second in range(2, 8):
        rows = [
            (key, f"v{second}", chance.randrange(12)) for key in chance.choices(range(60), k=20)
        ]
        table.log(second, table.upserts(second, rows, chance.choice([AVRO, PARQUET])))
        table.commit(second)
        for row in rows:
            model[row[0]] = max(row, model.get(row[0], row), key=lambda kept: kept[2])
    gone = chance.sample(range(60), 10)
    table.log(8, deletes(8, [(key, None) for key in gone]))
    table.commit(8)
    expected = sorted(row for key, row in model.items() if key not in gone)
    assert read(lochan, table) == expected
    assert read(lochan, table, "WHERE seq < 8") == [row for row in expected if row[2] < 8]


def test_what_was_not_committed_is_not_read(lochan, table):
    table.base(1, [(9, "retried task", 1)], token="9-9-9")
    table.base(2, [(8, "pending", 1)], group="b")
    table.log(2, table.upserts(2, [(1, "pending", 99)]))
    table.pend(2)
    table.log(3, table.upserts(3, [(2, "rolled back", 99)]))
    table.log(4, table.upserts(4, [(3, "torn", 99)])[:-20])
    table.pend(4)
    table.log(5, table.upserts(5, [(3, "kept", 11)]))
    table.commit(5)
    assert read(lochan, table) == [*FIRST[:2], (3, "kept", 11)]


def test_a_rollback_block_holds_after_archiving(lochan, tmp_path):
    table = started(tmp_path, 6)
    table.log(2, table.upserts(2, [(1, "rolled back", 99)]) + rollback(3, 2))
    table.log(4, table.upserts(4, [(2, "kept", 11)]))
    table.commit(4)
    table.forget(1)
    assert read(lochan, table) == [FIRST[0], (2, "kept", 11), FIRST[2]]


def test_compactions_pending_and_done(lochan, table):
    table.log(2, table.upserts(2, [(1, "before", 11)]))
    table.commit(2)
    compacted = [(1, "before", 11), *FIRST[1:]]
    table.base(3, compacted)
    written = table.written
    table.pend(3, "compaction")
    table.log(4, table.upserts(4, [(2, "after", 11)]), base=3)
    table.commit(4)
    expected = [(1, "before", 11), (2, "after", 11), FIRST[2]]
    assert read(lochan, table) == expected
    table.written = written
    table.commit(3, "commit", "COMPACT")
    for path in table.path.glob(f"*{at(1)}*"):
        path.unlink()
    assert read(lochan, table) == expected


def test_a_write_that_overlaps_a_compaction_follows_it(lochan, tmp_path):
    table = started(tmp_path)
    table.log(2, table.upserts(2, [(1, "slow", 11)]))
    table.commit(2, done=4)
    table.base(3, FIRST)
    table.commit(3, "commit", "COMPACT", done=5)
    assert read(lochan, table)[0] == (1, "slow", 11)
    table.forget(1)
    table.forget(2)
    (table.timeline / "history").mkdir()
    archived = pa.table({"instantTime": [at(1), at(2)], "completionTime": [at(1), at(4)]})
    pq.write_table(archived, table.timeline / "history" / f"{at(1)}_{at(2)}_0.parquet")
    assert read(lochan, table)[0] == (1, "slow", 11)


def test_a_time_shows_no_write_that_began_after_it(lochan, tmp_path):
    table = Table(tmp_path / "t")
    table.base(1, FIRST)
    table.commit(1)
    table.base(4, [(4, "quick", 1)], group="b")
    table.commit(4)
    table.base(2, [(5, "slow", 1)], group="c")
    table.commit(2, done=5)
    assert read(lochan, table, "TIMESTAMP AS OF '2024-01-01 00:00:03'") == FIRST
    assert len(read(lochan, table, "TIMESTAMP AS OF '2024-01-01 00:00:06'")) == 5


def test_history_and_time_travel(lochan, table):
    table.log(2, table.upserts(2, [(4, "only a log", 1)]), base=2, group="b")
    table.commit(2)
    table.log(3, deletes(3, [(1, None)]))
    table.commit(3, operation="DELETE")
    table.base(4, [(5, "e", 1)], group="c")
    table.commit(4, "replacecommit", "INSERT_OVERWRITE", replaced={"": ["a", "b"]})
    assert read(lochan, table) == [(5, "e", 1)]
    assert read(lochan, table, f"VERSION AS OF {at(2)}") == [*FIRST, (4, "only a log", 1)]
    assert read(lochan, table, "TIMESTAMP AS OF '2024-01-01 00:00:01.5'") == FIRST
    history = lochan.sql(f"DESCRIBE HISTORY {table.sql}")
    assert [row["operation"] for row in history] == [
        "INSERT_OVERWRITE",
        "DELETE",
        "UPSERT",
        "INSERT",
    ]
    changes = f"SELECT id, _change_type FROM table_changes({table.sql}, {at(3)}, {at(3)})"
    assert lochan.rows(changes) == [(1, "delete")]
    table.complete(5, "clean", {"earliestCommitToRetain": at(3)})
    assert "was cleaned" in lochan.error(f"SELECT * FROM {table.sql} VERSION AS OF {at(2)}")
    table.complete(6, "clean", {"startCleanTime": at(6)})
    assert "was cleaned" in lochan.error(f"SELECT * FROM {table.sql} VERSION AS OF {at(3)}")


def test_a_read_optimised_query_leaves_out_the_logs(lochan, table):
    table.log(2, deletes(2, [(1, None)]))
    table.log(2, table.upserts(2, [(4, "only a log", 1)]), base=2, group="b")
    table.commit(2)
    query = "SELECT id FROM hudi_query({}, '{}') ORDER BY id"
    assert lochan.rows(query.format(table.sql, "read_optimized")) == [(1,), (2,), (3,)]
    assert lochan.rows(query.format(table.sql, "snapshot")) == [(2,), (3,), (4,)]
    assert "read_optimized" in lochan.error(query.format(table.sql, "fast"))
    lochan.sql("CREATE TABLE other (id INT)")
    assert "needs a Hudi table" in lochan.error(query.format("'other'", "snapshot"))


def test_a_merge_spans_many_batches(lochan, tmp_path):
    table, count = Table(tmp_path / "t"), 70_000
    table.base(1, [(key, "base", 1) for key in range(count)])
    table.commit(1)
    table.log(2, table.upserts(2, [(key, "log", 2) for key in range(0, 2 * count, 2)], PARQUET))
    table.commit(2)
    query = (
        f"SELECT name, count(DISTINCT id), count(*) FROM {table.sql} GROUP BY name ORDER BY name"
    )
    assert lochan.rows(query) == [("base", count // 2, count // 2), ("log", count, count)]


def test_a_registered_table_keeps_its_files_when_dropped(lochan, tmp_path):
    table = started(tmp_path)
    lochan.sql(f"CREATE TABLE t USING hudi LOCATION {table.sql}")
    assert lochan.value("SELECT count(*) FROM t") == 3
    lochan.sql("DROP TABLE t")
    assert read(lochan, table) == FIRST


def test_archived_commits_keep_their_rows(lochan, table):
    table.base(2, [(4, "d", 1)], group="b")
    table.commit(2)
    table.forget(1)
    archive = table.timeline / ("history" if table.version > 6 else "archived")
    archive.mkdir()
    (archive / "instants").touch()
    assert read(lochan, table) == [*FIRST, (4, "d", 1)]
    assert "not known" in lochan.error(f"SELECT * FROM table_changes({table.sql}, {at(2)})")


def test_partitions_prune_where_their_values_are_certain(lochan, tmp_path):
    properties = {
        "table.partition.fields": "name",
        "datasource.write.hive_style_partitioning": "true",
        "datasource.write.partitionpath.urlencode": "true",
    }
    table = Table(tmp_path / "t", properties=properties)
    table.base(1, [(1, "x/y", 1)], partition="name=x%2Fy")
    table.base(1, [(2, None, 1), (3, "", 1)], partition="name=__HIVE_DEFAULT_PARTITION__")
    table.base(1, [(4, "z", 1)], partition="name=z").unlink()
    table.commit(1)
    assert read(lochan, table, "WHERE name < 'z'") == [(1, "x/y", 1), (3, "", 1)]
    assert read(lochan, table, "WHERE name IS NULL") == [(2, None, 1)]
    assert "name=z" in lochan.error(f"SELECT * FROM {table.sql}")


@pytest.mark.parametrize(("zone", "folder"), [("UTC", "1970/01/03"), ("GMT+8\\:00", "1970/01/04")])
def test_the_timestamp_key_generator_prunes(lochan, tmp_path, zone, folder):
    properties = {
        "table.partition.fields": "seq",
        "table.keygenerator.type": "TIMESTAMP",
        "keygen.timebased.timestamp.type": "UNIX_TIMESTAMP",
        "keygen.timebased.output.dateformat": "yyyy/MM/dd",
        "keygen.timebased.timezone": zone,
    }
    table, last = Table(tmp_path / "t", properties=properties), 3 * 86400 - 1
    table.base(1, [(1, "a", last)], partition=folder)
    table.base(1, [(2, "b", 9 * 86400)], partition="1970/01/10").unlink()
    table.commit(1)
    assert read(lochan, table, f"WHERE seq = {last}") == [(1, "a", last)]


def test_damage_is_an_error(lochan, table):
    good = table.upserts(2, [(1, "x", 11)])
    log = table.log(2, good + deletes(2, [(2, None)]))
    commit = table.commit(2)
    whole, query = log.read_bytes(), f"SELECT * FROM {table.sql}"
    for size in (0, 9, len(good), len(whole) - 1):
        log.write_bytes(whole[:size])
        assert "truncated or damaged" in lochan.error(query)
    log.write_bytes(whole.replace(b"\2\2x", b"\2\x7ex"))
    assert "cannot be decoded" in lochan.error(query)
    log.unlink()
    assert log.name in lochan.error(query)
    commit.write_bytes(commit.read_bytes()[:-30])
    assert commit.name in lochan.error(query)


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("table.version", "5"),
        ("table.base.file.format", "ORC"),
        ("record.merge.mode", "CUSTOM"),
        ("compaction.payload.class", "com.example.Payload"),
        ("record.merge.strategy.id", "1234"),
        ("bootstrap.base.path", "/elsewhere"),
    ],
)
def test_features_are_refused_by_name(lochan, tmp_path, key, value):
    table = started(tmp_path, properties={key: value})
    assert f"hoodie.{key}={value}" in lochan.error(f"SELECT * FROM {table.sql}")


def test_other_log_blocks_are_refused(lochan, tmp_path):
    table = started(tmp_path)
    table.log(2, block(HFILE, 2))
    table.commit(2)
    assert "HFile" in lochan.error(f"SELECT * FROM {table.sql}")


def test_properties_are_unescaped_and_found_in_the_backup(lochan, tmp_path):
    table = started(tmp_path, properties={"table.name": "a\\:\\u00e9\\ud83d\\ude00\\\n  b"})
    path = table.path / ".hoodie" / "hoodie.properties"
    path.rename(f"{path}.backup")
    assert ("hoodie.table.name", "a:é😀b") in lochan.rows(f"SHOW TBLPROPERTIES {table.sql}")


def test_writing_an_older_table_version_is_refused(lochan, tmp_path):
    table = started(tmp_path, version=6)
    for statement in ("DELETE FROM {}", "OPTIMIZE {}", "VACUUM {}", "VACUUM {} DRY RUN"):
        assert "table version 6" in lochan.error(statement.format(table.sql))
    copy = f"CREATE TABLE default.t AS SELECT id, name, seq FROM hudi.`{table.path}`"
    lochan.sql(copy)
    assert lochan.rows("SELECT * FROM default.t ORDER BY id") == FIRST
