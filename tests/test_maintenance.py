"""OPTIMIZE, VACUUM, PURGE, table_changes and add_files."""

import datetime
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from conftest import Lochan
from old_files import age, plant
from pyiceberg.table import StaticTable
from sql_script import check, files_of, results
from table_kinds import OVERLAYING, each_mode

NOW = "RETAIN 0 HOURS FORCE"


def age_everything(folder):
    for path in folder.rglob("*"):
        age(path, 1000)


def versions(lochan):
    return [row[0] for row in reversed(lochan.rows("DESCRIBE HISTORY t"))]


@pytest.fixture
def home(lochan, tmp_path):
    """The folder of a table t, whose three versions hold 1, then 2, then 3."""
    lochan.sql(f"""CREATE TABLE t (n INT) LOCATION '{tmp_path}/t'; INSERT INTO t VALUES (1);
                   INSERT OVERWRITE t VALUES (2); INSERT OVERWRITE t VALUES (3)""")
    return tmp_path / "t"


def test_optimize_joins_sorts_and_moves_files(lochan):
    layout = "SELECT content, spec_id, record_count FROM t.files ORDER BY record_count"
    check(
        lochan,
        f"CREATE TABLE t (n INT, g STRING) {OVERLAYING.using()}",
        "INSERT INTO t VALUES (1, 'a'), (2, 'b'), (3, 'a'), (4, 'a')",
        "ALTER TABLE t ADD PARTITION FIELD g",
        "INSERT INTO t VALUES (5, 'a')",
        "DELETE FROM t WHERE n = 3",
        "ALTER TABLE t WRITE ORDERED BY n DESC",
        "OPTIMIZE t",
        (layout, [(0, 1, 1), (0, 1, 3)]),
        ("SELECT n FROM t WHERE g = 'a'", [(5,), (4,), (1,)]),
        "OPTIMIZE t",
        ("SELECT operation FROM t.snapshots WHERE operation = 'replace'", [("replace",)]),
        "ALTER TABLE t WRITE ORDERED BY n",
        "OPTIMIZE t",
        ("SELECT n FROM t WHERE g = 'a'", [(1,), (4,), (5,)]),
        "INSERT INTO t VALUES (6, 'a'), (7, 'b')",
        "OPTIMIZE t WHERE g = 'b'",
        (layout, [(0, 1, 1), (0, 1, 2), (0, 1, 3)]),
    )


def test_vacuum_keeps_a_week_unless_told_otherwise(lochan, home):
    first, _, last = versions(lochan)
    age_everything(home)
    lochan.sql("VACUUM t")
    assert lochan.rows(f"SELECT n FROM t VERSION AS OF {first}") == [(1,)]
    assert "FORCE" in lochan.error("VACUUM t RETAIN 1 HOURS")
    lochan.sql("ALTER TABLE t SET TBLPROPERTIES ('history.expire.max-snapshot-age-ms' = '0')")
    before = set(home.rglob("*"))
    doomed = {Path(path) for (path,) in lochan.rows("VACUUM t DRY RUN")}
    assert set(home.rglob("*")) == before
    lochan.sql("VACUUM t")
    assert before - set(home.rglob("*")) == doomed
    assert len(list(home.rglob("*.parquet"))) == 1
    assert versions(lochan) == [last]
    assert "expired" in lochan.error(f"SELECT n FROM t VERSION AS OF {first}")
    assert "expired" in lochan.error(f"SELECT n FROM table_changes('t', {last})")
    newest = StaticTable.from_metadata(str(max(home.rglob("*.metadata.json"))))
    assert newest.scan().to_arrow().to_pylist() == [{"n": 3}]


def test_vacuum_keeps_what_tags_and_branches_need(lochan, home):
    first, second, _ = versions(lochan)
    check(
        lochan,
        f"ALTER TABLE t CREATE TAG kept AS OF VERSION {first}",
        f"ALTER TABLE t CREATE TAG lapsed AS OF VERSION {second} RETAIN 1 MILLISECONDS",
        "ALTER TABLE t CREATE BRANCH side WITH SNAPSHOT RETENTION 2 SNAPSHOTS",
        *(f"INSERT OVERWRITE t.branch_side VALUES ({n})" for n in (4, 5, 6)),
        f"VACUUM t {NOW}",
        ("SELECT name FROM t.refs ORDER BY name", [("kept",), ("main",), ("side",)]),
        ("SELECT n FROM t.tag_kept", [(1,)]),
        ("SELECT n FROM t.branch_side", [(6,)]),
    )
    left = [pq.read_table(path)["n"][0].as_py() for path in home.rglob("*.parquet")]
    assert sorted(left) == [1, 3, 5, 6]


def test_vacuum_removes_only_old_orphans_that_may_be_its_own(lochan, home, tmp_path):
    old = [plant(home / name, 30) for name in ("data/a.parquet", "data/g=1/b.parquet")]
    old.append(plant(home / "metadata/00099-half-written.metadata.json", 30))
    kept = [plant(home / "data/running.parquet", 20)]
    for name in ("notes.txt", "docs/a.json", "lake/_delta_log/0.json", "lake/a.parquet", "data/.x"):
        kept.append(plant(home / name, 1000))
    kept.append(plant(tmp_path / "outside/a.parquet", 1000))
    (home / "data/link").symlink_to(tmp_path / "outside")
    lochan.sql("VACUUM t")
    assert all(path.exists() for path in old + kept)
    lochan.sql(f"VACUUM t {NOW}")
    assert [path for path in old + kept if path.exists()] == kept


@pytest.mark.parametrize("place", [".", "inner", "data/inner"])
def test_vacuum_and_purge_spare_another_table_in_the_folder(lochan, home, place):
    lochan.sql(f"CREATE TABLE u (n INT) LOCATION '{home / place}'; INSERT INTO u VALUES (9)")
    age_everything(home)
    check(lochan, f"VACUUM t {NOW}", f"VACUUM u {NOW}", ("SELECT n FROM t", [(3,)]))
    assert len(list(home.rglob("*.parquet"))) == 2
    check(lochan, "DROP TABLE t PURGE", ("SELECT n FROM u", [(9,)]))
    assert len(list(home.rglob("*.parquet"))) == 1


def test_vacuum_spares_a_hive_table_in_the_folder(lochan, home):
    lochan.sql(f"""CREATE TABLE u (n INT, p INT) USING hive PARTITIONED BY (p) LOCATION '{home}/u';
                   INSERT INTO u VALUES (9, 1); DELETE FROM t; VACUUM t {NOW}""")
    orphan = plant(home / "data/g=1/a.parquet", 1000)
    age_everything(home)
    check(lochan, f"VACUUM t {NOW}", ("SELECT n FROM u", [(9,)]))
    assert not orphan.exists()


def test_vacuum_through_a_link_keeps_live_files(tmp_path):
    real = Lochan(tmp_path / "real", "--set", "type=hadoop")
    real.sql("CREATE TABLE t (n INT); INSERT INTO t VALUES (1)")
    (tmp_path / "link").symlink_to(tmp_path / "real")
    age_everything(tmp_path / "real")
    pq.write_table(
        pa.table({"n": pa.array([2], pa.int32())}), real.warehouse / "default/t/x.parquet"
    )
    age(real.warehouse / "default/t/x.parquet", 1000)
    real.sql(f"CALL system.add_files('t', '{tmp_path}/link/default/t/x.parquet')")
    check(real, f"VACUUM t {NOW}", ("SELECT n FROM t ORDER BY n", [(1,), (2,)]))
    check(real, "INSERT INTO t VALUES (3)", ("SELECT count(*) FROM t", [(3,)]))


def test_files_that_a_table_does_not_own_stay(lochan, home):
    lochan.sql("ALTER TABLE t SET TBLPROPERTIES ('gc.enabled' = 'false')")
    before = set(home.rglob("*"))
    assert "does not own" in lochan.error(f"VACUUM t {NOW}")
    lochan.sql("DROP TABLE t PURGE")
    assert set(home.rglob("*")) == before


def test_purge_removes_the_folder_and_nothing_outside(lochan, home, tmp_path):
    outside = tmp_path / "outside.parquet"
    pq.write_table(pa.table({"n": pa.array([4], pa.int32())}), outside)
    lochan.sql(f"CALL system.add_files('t', '{outside}'); DELETE FROM t WHERE n = 4")
    lochan.sql(f"VACUUM t {NOW}; CALL system.add_files('t', '{outside}'); DROP TABLE t PURGE")
    assert outside.exists()
    assert not home.exists()


@each_mode
def test_table_changes(lochan, kind):
    lochan.sql(f"""CREATE TABLE t (id INT, v STRING) {kind.using()};
        INSERT INTO t VALUES (1, 'a'), (2, 'b'), (2, 'b'), (3, 'c');
        UPDATE t SET v = 'z' WHERE id = 1; INSERT INTO t VALUES (2, 'b'); OPTIMIZE t;
        DELETE FROM t WHERE id = 3""")
    _, update, insert, _, delete = versions(lochan)
    query = "SELECT id, v, _change_type, _commit_version FROM table_changes('t', {})"
    expected = [
        (1, "a", "update_preimage", update),
        (1, "z", "update_postimage", update),
        (2, "b", "insert", insert),
        (3, "c", "delete", delete),
    ]
    check(
        lochan,
        (query.format(update), expected),
        (query.format(f"{update}, {insert}"), expected[:3]),
        ("SELECT count(*) FROM table_changes('t', '2000-01-01')", [(8,)]),
    )
    assert "does not lead up" in lochan.error(query.format(f"{delete}, {update}"))


def write(path, **columns):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns), path)
    return path


def test_added_files_are_partitioned_and_pruned(lochan, tmp_path):
    day = datetime.date(2024, 3, 1)
    write(tmp_path / "in/g=a%2Fb/1.parquet", d=[day, day.replace(day=9)], n=[1, 2])
    write(tmp_path / "in/2.parquet", n=pa.array([7], pa.int32()), d=[day.replace(month=4)], g=["c"])
    explain = "EXPLAIN SELECT * FROM t WHERE n > 5"
    *_, rows, [plan] = results(
        lochan,
        [
            "CREATE TABLE t (n BIGINT, d DATE, g STRING, x INT) PARTITIONED BY (g, month(d))",
            f"CALL system.add_files('t', '{tmp_path}/in')",
            "SELECT n, g FROM t WHERE d < '2024-04-01' ORDER BY n",
            explain,
        ],
    )
    assert rows == [(1, "a/b"), (2, "a/b")]
    assert plan[2:5] == (2, 2, 1)
    newest = StaticTable.from_metadata(str(max(lochan.warehouse.rglob("*.metadata.json"))))
    assert newest.scan("g = 'c'", ("n", "g")).to_arrow().to_pylist() == [{"n": 7, "g": "c"}]
    check(
        lochan,
        "ALTER TABLE t RENAME COLUMN n TO m",
        "UPDATE t SET x = 1 WHERE m = 1",
        ("SELECT m, g, x FROM t ORDER BY m", [(1, "a/b", 1), (2, "a/b", None), (7, "c", None)]),
    )


def test_files_that_do_not_fit_are_not_added(lochan, tmp_path):
    good = write(tmp_path / "good.parquet", n=[1, 1])
    lochan.sql(f"""CREATE TABLE t (n BIGINT NOT NULL, v STRING) PARTITIONED BY (bucket(100, n));
                   CALL system.add_files('t', '{good}')""")
    numbered = pa.schema([pa.field("n", pa.int64(), metadata={"PARQUET:field_id": "2"})])
    pq.write_table(pa.table({"n": [1]}, numbered), tmp_path / "ids.parquet")
    before = files_of(lochan)
    for path, message in [
        (good, "already part"),
        (write(tmp_path / "a.parquet", n=[1, 2]), "more than one partition"),
        (write(tmp_path / "b.parquet", n=[1, None]), "NOT NULL"),
        (write(tmp_path / "c.parquet", v=["x"]), "lacks"),
        (write(tmp_path / "d.parquet", n=[1.5]), "DOUBLE"),
        (write(tmp_path / "e.parquet", n=[1], other=[1]), "other"),
        (tmp_path / "ids.parquet", "field id 2"),
        (plant(tmp_path / "f.parquet", 0), "f.parquet"),
    ]:
        assert message in lochan.error(f"CALL system.add_files('t', '{path}')"), path
    assert files_of(lochan) == before


def test_vacuum_leaves_no_gap_among_a_directory_tables_versions(tmp_path):
    """A writer that started before a gap could commit into it, and never be seen."""
    lochan = Lochan(tmp_path, "--set", "type=hadoop")
    properties = "TBLPROPERTIES ('write.metadata.previous-versions-max' = '2')"
    lochan.sql(f"CREATE TABLE t (n INT) {properties};" + "INSERT INTO t VALUES (1);" * 10)

    def numbers():
        paths = tmp_path.rglob("v*.metadata.json")
        return sorted(int(path.name.split(".")[0][1:]) for path in paths)

    lochan.sql(f"VACUUM t {NOW}")
    assert numbers() == list(range(1, 13))
    age_everything(tmp_path)
    check(lochan, f"VACUUM t {NOW}", ("SELECT count(*) FROM t", [(10,)]))
    assert numbers() == [10, 11, 12]


def test_add_files_refuses_times_in_milliseconds(lochan, tmp_path):
    for unit, kind in {"ms": pa.time32("ms"), "us": pa.time64("us")}.items():
        pq.write_table(pa.table({"at": pa.array([1000], kind)}), tmp_path / f"{unit}.parquet")
    lochan.sql(f"CREATE TABLE t (at TIME); CALL system.add_files('t', '{tmp_path}/us.parquet')")
    assert "milliseconds" in lochan.error(f"CALL system.add_files('t', '{tmp_path}/ms.parquet')")
    assert lochan.value("SELECT count(*) FROM t") == 1
