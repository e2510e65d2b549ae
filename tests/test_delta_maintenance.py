"""OPTIMIZE, RESTORE, VACUUM, PURGE and add_files on Delta tables."""

import json
import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, write_deltalake
from old_files import age, plant
from sql_script import check, results

NOW = "RETAIN 0 HOURS FORCE"
ALL = "SELECT n FROM t ORDER BY n"


def contents(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()}


def commit_path(home, version):
    return home / "_delta_log" / f"{version:020}.json"


def actions(home, version, kind):
    lines = map(json.loads, commit_path(home, version).read_text().splitlines())
    return [line[kind] for line in lines if kind in line]


def backdate(home, version, hours):
    lines = [json.loads(line) for line in commit_path(home, version).read_text().splitlines()]
    for line in lines:
        for kind, key in (("remove", "deletionTimestamp"), ("commitInfo", "timestamp")):
            if kind in line:
                line[kind][key] -= hours * 3_600_000
    commit_path(home, version).write_text("".join(json.dumps(line) + "\n" for line in lines))
    age(commit_path(home, version), hours)


def numbers(home):
    return sorted(DeltaTable(home).to_pyarrow_table(engine="datafusion")["n"].to_pylist())


def create(home, columns="n INT", rest=""):
    return f"CREATE TABLE t ({columns}) USING delta {rest} LOCATION '{home}'"


@pytest.fixture
def home(tmp_path):
    return tmp_path / "t"


@pytest.fixture
def three_versions(lochan, home):
    """Versions 1, 2 and 3 hold their own number."""
    lochan.sql(f"""{create(home)}; INSERT INTO t VALUES (1);
                   INSERT OVERWRITE t VALUES (2); INSERT OVERWRITE t VALUES (3)""")


def test_optimize_joins_files_and_folds_in_vectors(lochan, home):
    vectors = "TBLPROPERTIES ('delta.enableDeletionVectors' = 'true')"
    found = results(
        lochan,
        [
            create(home, "n INT, p STRING", f"PARTITIONED BY (p) {vectors}"),
            "INSERT INTO t VALUES (1, 'a'), (2, 'b'), (3, 'b'), (4, 'c')",
            "INSERT INTO t VALUES (5, 'a')",
            "DELETE FROM t WHERE n = 2",
            "OPTIMIZE t",
            "OPTIMIZE t",
            ALL,
        ],
    )
    assert found[-1] == [(1,), (3,), (4,), (5,)]
    added, removed = actions(home, 4, "add"), actions(home, 4, "remove")
    assert sorted(add["partitionValues"]["p"] for add in added) == ["a", "b"]
    assert len(removed) == 3
    assert not any(action["dataChange"] for action in added + removed)
    assert not any(add.get("deletionVector") for add in added)
    assert not commit_path(home, 5).exists()


def test_restore_brings_back_rows_columns_and_constraints(lochan, home):
    found = results(
        lochan,
        [
            create(home),
            "INSERT INTO t VALUES (1), (2)",
            "ALTER TABLE t ADD CONSTRAINT positive CHECK (n > 0)",
            "ALTER TABLE t DROP CONSTRAINT positive",
            "ALTER TABLE t ADD COLUMN more STRING",
            "UPDATE t SET n = -n, more = 'x' WHERE n = 2",
            "RESTORE TABLE t TO VERSION AS OF 2",
            "SELECT * FROM t ORDER BY n",
            "SELECT * FROM t VERSION AS OF 5 ORDER BY n",
        ],
    )
    assert found[-2:] == [[(1,), (2,)], [(-2, "x"), (1, None)]]
    assert numbers(home) == [1, 2]
    assert "positive" in lochan.error("INSERT INTO t VALUES (0)")


def test_vacuum_goes_by_when_a_file_left_the_table(lochan, home, three_versions):
    for path in home.rglob("*.parquet"):
        age(path, 1000)
    before = contents(home)
    assert "FORCE" in lochan.error("VACUUM t RETAIN 1 HOURS")
    lochan.sql("VACUUM t RETAIN 168 HOURS")
    assert contents(home) == before

    for version, hours in ((0, 400), (1, 300), (2, 200)):
        backdate(home, version, hours)
    first = actions(home, 1, "add")[0]["path"]
    assert first in str(lochan.rows("VACUUM t DRY RUN"))
    assert contents(home) == before
    lochan.sql("VACUUM t")
    assert contents(home) == before - {first}
    check(lochan, ("SELECT n FROM t VERSION AS OF 2", [(2,)]), (ALL, [(3,)]))
    assert "VACUUM" in lochan.error("SELECT n FROM t VERSION AS OF 1")
    assert "VACUUM" in lochan.error("RESTORE TABLE t TO VERSION AS OF 1")
    assert numbers(home) == [3]


def test_vacuum_takes_only_old_strays_that_a_writer_could_have_left(lochan, home, three_versions):
    doomed = ["a.parquet", "p=1/a.parquet", "deletion_vector_1.bin", "_change_data/a.parquet"]
    spared = [
        "notes.txt",
        "model.bin",
        ".a.parquet",
        "data/a.parquet",
        "metadata/a.avro",
        "_delta_log/_sidecars/a.parquet",
        "in/a.parquet",
    ]
    write_deltalake(home / "in", pa.table({"n": [1]}))
    for name in doomed + spared:
        plant(home / name, 1000)
    plant(home / "young.parquet", 1)
    before = contents(home)
    old = {actions(home, version, "add")[0]["path"] for version in (1, 2)}
    lochan.sql(f"VACUUM t {NOW}")
    assert contents(home) == before - old - set(doomed)


def test_vacuum_keeps_live_vectors_and_odd_paths(lochan, home):
    features = """TBLPROPERTIES ('delta.enableDeletionVectors' = 'true',
                                 'delta.enableChangeDataFeed' = 'true')"""
    lochan.sql(f"""{create(home, "n INT, p STRING", f"PARTITIONED BY (p) {features}")};
        INSERT INTO t VALUES (1, 'a b:%20'), (2, 'a b:%20'), (3, 'a b:%20'), (4, NULL);
        DELETE FROM t WHERE n = 1; DELETE FROM t WHERE n = 2""")
    for name in contents(home):
        if not name.startswith("_delta_log"):
            age(home / name, 1000)
    before = contents(home)
    lochan.sql("VACUUM t")
    assert contents(home) == before
    lochan.sql(f"VACUUM t {NOW}")
    gone = before - contents(home)
    assert sorted(name[:12] for name in gone) == ["_change_data", "_change_data", "deletion_vec"]
    assert lochan.rows(ALL) == [(3,), (4,)]
    assert "VACUUM" in lochan.error("SELECT * FROM table_changes('t', 2, 2)")


def test_vacuum_of_a_table_by_deltalake_with_a_checkpoint(lochan, home):
    for n in range(3):
        write_deltalake(home, pa.table({"n": [n]}), mode="overwrite")
    DeltaTable(home).create_checkpoint()
    for version in (0, 1):
        commit_path(home, version).unlink()
    log = contents(home / "_delta_log")
    lochan.sql(f"VACUUM delta.`{home}`")
    assert len(list(home.glob("*.parquet"))) == 3
    lochan.sql(f"VACUUM delta.`{home}` {NOW}")
    assert len(list(home.glob("*.parquet"))) == 1
    assert contents(home / "_delta_log") == log
    assert numbers(home) == [2]


def test_vacuum_is_refused_with_an_unknown_feature(lochan, home, three_versions):
    protocol = {"minReaderVersion": 1, "minWriterVersion": 7, "writerFeatures": ["timeMachine"]}
    commit_path(home, 4).write_text(json.dumps({"protocol": protocol}) + "\n")
    before = contents(home)
    assert "timeMachine" in lochan.error(f"VACUUM t {NOW}")
    assert contents(home) == before


def test_purge_removes_the_log_and_all_versions(lochan, home, three_versions):
    DeltaTable(home).create_checkpoint()
    plant(home / "notes.txt", 0)
    lochan.sql("DROP TABLE t PURGE")
    assert contents(home) == {"notes.txt"}


def test_add_files(lochan, home, tmp_path):
    (tmp_path / "in" / "p=a").mkdir(parents=True)
    pq.write_table(pa.table({"n": [1, 2]}), tmp_path / "in" / "p=a" / "one.parquet")
    add = f"CALL system.add_files('t', '{tmp_path}/in')"
    found = results(
        lochan,
        [
            create(home, "p STRING, n BIGINT", "PARTITIONED BY (p)"),
            add,
            "SELECT * FROM t WHERE n = 2",
            "DELETE FROM t WHERE n = 1",
            f"VACUUM t {NOW}",
            "ALTER TABLE t RENAME COLUMN n TO m",
            "SELECT m FROM t",
        ],
    )
    assert (found[2], found[-1]) == ([("a", 2)], [(2,)])
    assert json.loads(actions(home, 1, "add")[0]["stats"])["maxValues"] == {"n": 2}
    assert "mapping" in lochan.error(add)
    assert contents(tmp_path / "in") == {"p=a/one.parquet"}


@pytest.mark.parametrize(
    ("mapping", "statement", "message"),
    [
        ("none", "ALTER TABLE t ALTER COLUMN n TYPE DOUBLE", "n changed its type after version 1"),
        ("name", "ALTER TABLE t ALTER COLUMN n TYPE DOUBLE", "n changed its type after version 1"),
        ("name", "CREATE OR REPLACE TABLE t AS SELECT * FROM t", "replaced after version 1"),
    ],
)
def test_changes_are_not_read_across_new_columns(lochan, mapping, statement, message):
    lochan.sql(
        "CREATE TABLE t (id INT, n BIGINT) USING delta"
        f" TBLPROPERTIES ('delta.columnMapping.mode' = '{mapping}');"
        f" INSERT INTO t VALUES (1, 10); {statement}; INSERT INTO t VALUES (2, 20)"
    )
    assert message in lochan.error("SELECT * FROM table_changes('t', 1)")
    before, after = (f"SELECT id, n FROM table_changes('t', {n}, {n})" for n in (1, 3))
    assert lochan.rows(f"{before}; {after}") == [(1, 10), (2, 20)]


def test_a_copied_warehouse_has_its_own_tables(lochan, tmp_path):
    lochan.sql(
        "CREATE TABLE old USING delta AS SELECT 1 AS id; ALTER TABLE old RENAME TO t;"
        f" CREATE TABLE far USING delta LOCATION '{tmp_path}/warehouse2/t' AS SELECT 7 AS id"
    )
    original = contents(lochan.warehouse)
    copy = type(lochan)(shutil.copytree(lochan.warehouse, tmp_path / "copy"))
    copy.sql(f"INSERT INTO t VALUES (2); DELETE FROM t WHERE id = 1; VACUUM t {NOW}")
    assert copy.rows("SELECT * FROM t; SELECT * FROM far; DROP TABLE t PURGE") == [(2,), (7,)]
    assert contents(lochan.warehouse) == original
    moved = type(lochan)(lochan.warehouse.rename(tmp_path / "moved"))
    assert moved.rows("INSERT INTO t VALUES (3); SELECT * FROM t ORDER BY id") == [(1,), (3,)]
