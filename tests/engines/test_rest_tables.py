"""Every kind of commit through Iceberg's own REST servlet, with PyIceberg looking on."""

import json
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pyarrow as pa
import pytest
import test_concurrent_writers as writers
import test_model
import test_sql_stories
from pyiceberg.exceptions import CommitFailedException, ValidationException
from rest_server import ROOT, at, pyiceberg_at, rest_server, rest_url, run_python  # noqa: F401
from sql_script import check
from table_kinds import COPYING, KINDS, OVERLAYING


@pytest.fixture
def lochan(lochan, rest_url):  # noqa: F811
    return at(lochan, rest_url)


@pytest.fixture
def peer(rest_url):  # noqa: F811
    return pyiceberg_at(rest_url)


def rows(table, **scan):
    return sorted(tuple(row.values()) for row in table.scan(**scan).to_arrow().to_pylist())


def test_the_kiosko_story_in_sql(lochan, peer):
    test_sql_stories.test_kiosko(lochan)
    table = peer.load_table("kiosko.orders")
    assert (len(rows(table)), len(rows(table, row_filter="store_id = 'S01'"))) == (440, 176)
    assert [field.name for field in table.spec().fields] == ["store_id", "order_day"]


def test_the_kiosko_story_prints_the_same_from_both_python_packages(lochan, rest_server, tmp_path):  # noqa: F811
    story = (ROOT / "tests/python/kiosko_story.py").read_text()
    printed = []
    for package in ("pyiceberg", "lochan"):
        url = rest_server.start(tmp_path / package)
        script, count = re.subn(r'type="sql".*', f'uri="{url}"', story)
        assert count == 1
        script = script.replace("from pyiceberg", f"from {package}")
        printed.append(run_python(lochan, "-c", script, "", ROOT / "bench/kiosko_week.csv", 10))
    assert printed[1] == printed[0]
    assert "S01: 160 rows, revenue 383.00, 1 files" in printed[1]


@pytest.mark.parametrize(
    "kind", [kind for kind in KINDS if kind.format == "iceberg"], ids=lambda kind: kind.name
)
def test_random_statements_match_a_plain_table(lochan, kind):
    test_model.test_every_version_is_that_of_a_plain_table(lochan, kind, 0)


def test_namespaces(lochan, peer):
    odd = "a b+c%é"
    check(
        lochan,
        ("SHOW NAMESPACES", [("default",)]),
        "SHOW TABLES",
        "CREATE NAMESPACE db WITH PROPERTIES ('owner' = 'ann')",
        "CREATE NAMESPACE IF NOT EXISTS db",
        f"CREATE NAMESPACE db.`{odd}`",
        f"CREATE TABLE db.`{odd}`.`t?#1+` AS SELECT 1 AS n",
        (f"SELECT * FROM db.`{odd}`.`T?#1+`", [(1,)]),
    )
    assert peer.list_namespaces("db") == [("db", odd)]
    assert peer.list_tables(("db", odd)) == [("db", odd, "t?#1+")]
    assert peer.load_namespace_properties("db")["owner"] == "ann"
    assert "already exists" in lochan.error("CREATE NAMESPACE db")
    assert "is not empty" in lochan.error(f"DROP NAMESPACE db.`{odd}`")
    assert "namespace no does not exist" in lochan.error("CREATE TABLE no.t (n INT)")
    assert "db.t does not exist in catalog default" in lochan.error("SELECT * FROM db.t")
    assert "cannot name a table" in lochan.error("DROP TABLE db.`..`")
    lochan.sql("DROP NAMESPACE db CASCADE")
    assert peer.list_namespaces() == []


def test_changes_of_definition(lochan, peer):
    lochan.sql(
        """CREATE TABLE t (id INT NOT NULL, gone STRING, at DATE, tags MAP<STRING, DECIMAL(9, 2)>)
           PARTITIONED BY (bucket(4, id), gone) TBLPROPERTIES ('format-version' = '1', 'a' = '1');
           INSERT INTO t (id, gone, at) VALUES (1, 'x', '2024-01-01')"""
    )
    assert peer.load_table("default.t").format_version == 1
    lochan.sql(
        """ALTER TABLE t SET TBLPROPERTIES ('format-version' = '2', 'b' = 'é"');
           ALTER TABLE t UNSET TBLPROPERTIES ('a');
           ALTER TABLE t ADD COLUMN point STRUCT<x: INT, y: ARRAY<INT>>;
           ALTER TABLE t RENAME COLUMN at TO seen;
           ALTER TABLE t ALTER COLUMN id TYPE BIGINT;
           ALTER TABLE t ADD PARTITION FIELD day(seen);
           ALTER TABLE t REPLACE PARTITION FIELD day(seen) WITH month(seen);
           ALTER TABLE t DROP PARTITION FIELD month(seen);
           ALTER TABLE t DROP PARTITION FIELD gone;
           ALTER TABLE t WRITE ORDERED BY seen DESC;
           ALTER TABLE t WRITE ORDERED BY id;
           ALTER TABLE t WRITE ORDERED BY seen DESC;
           ALTER TABLE t SET TBLPROPERTIES ('identifier-fields' = 'id');
           ALTER TABLE t DROP COLUMN tags;
           INSERT INTO t (id, seen) VALUES (2, '2024-02-01')"""
    )
    table = peer.load_table("default.t")
    assert (table.format_version, table.properties["b"]) == (2, 'é"')
    assert "a" not in table.properties
    assert [field.name for field in table.schema().fields] == ["id", "gone", "seen", "point"]
    assert table.schema().identifier_field_ids == [1]
    assert [str(field.transform) for field in table.spec().fields] == ["bucket[4]"]
    assert (table.sort_order().order_id, table.sort_order().fields[0].source_id) == (1, 3)
    assert rows(table, selected_fields=("id", "gone")) == [(1, "x"), (2, None)]

    # Java could no longer load a table in which an old partition field has a column's name.
    assert "cannot rename it" in lochan.error("ALTER TABLE t ADD COLUMN seen_day INT")
    lochan.sql("ALTER TABLE t DROP COLUMN gone")
    assert lochan.rows("SELECT id FROM t ORDER BY id") == [(1,), (2,)]

    lochan.sql("CREATE OR REPLACE TABLE t PARTITIONED BY (name) AS SELECT 'new' AS name")
    assert rows(table.refresh()) == [("new",)]
    assert ([field.name for field in table.spec().fields], len(table.snapshots())) == (["name"], 3)


def test_refs_restore_and_expiry(lochan, peer):
    lochan.sql(
        """CREATE TABLE t AS SELECT 1 AS n; ALTER TABLE t CREATE TAG first RETAIN 9 DAYS;
           INSERT INTO t VALUES (2); ALTER TABLE t CREATE BRANCH trial;
           INSERT INTO t.branch_trial VALUES (3); INSERT OVERWRITE t VALUES (4);
           ALTER TABLE t CREATE TAG brief; ALTER TABLE t DROP TAG brief;
           RESTORE TABLE t TO VERSION AS OF 'first'"""
    )
    table = peer.load_table("default.t")
    refs = table.refs()
    assert (set(refs), refs["first"].max_ref_age_ms) == ({"main", "first", "trial"}, 9 * 86400000)
    assert rows(table) == [(1,)]
    assert rows(table, snapshot_id=refs["trial"].snapshot_id) == [(1,), (2,), (3,)]
    lochan.sql("ALTER TABLE t DROP BRANCH trial; VACUUM t RETAIN 0 HOURS FORCE")
    assert (len(table.refresh().snapshots()), rows(table)) == (1, [(1,)])
    assert len(list(lochan.warehouse.rglob("*.parquet"))) == 1


def test_rename_drop_and_purge(lochan, peer):
    lochan.sql(
        """CREATE NAMESPACE db; CREATE TABLE t AS SELECT 1 AS n; ALTER TABLE t RENAME TO db.u;
           CREATE TABLE t AS SELECT 2 AS n"""
    )
    old, new = (Path(peer.load_table(name).location()) for name in ("db.u", "default.t"))
    assert old != new
    assert "db.u already exists" in lochan.error("ALTER TABLE t RENAME TO db.u")
    assert "namespace no does not exist" in lochan.error("ALTER TABLE t RENAME TO no.u")
    lochan.sql("DROP TABLE t PURGE; DROP TABLE db.u; DROP TABLE IF EXISTS db.u PURGE")
    assert peer.list_tables("db") + peer.list_tables("default") == []
    assert (len(list(old.rglob("*.parquet"))), list(new.rglob("*.parquet"))) == (1, [])


def test_a_query_that_fails_creates_no_table(lochan, peer, tmp_path):
    (tmp_path / "rows.csv").write_text("n\n1\nx\n")
    lochan.error(f"CREATE TABLE t AS SELECT CAST(n AS INT) AS n FROM '{tmp_path}/rows.csv'")
    assert peer.list_tables("default") == []
    lochan.run("load", "db.t", tmp_path / "rows.csv")
    lochan.sql(f"CREATE TABLE u LOCATION '{tmp_path}/own' AS SELECT * FROM db.t")
    table = peer.load_table("default.u")
    assert (table.location(), rows(table)) == (f"{tmp_path}/own", [("1",), ("x",)])


def test_other_formats_are_refused_by_name_and_work_by_path(lochan, tmp_path):
    lochan.sql(f"CREATE TABLE delta.`{tmp_path}/d` AS SELECT 1 AS n")
    for statement in ("(n INT) USING delta", f"USING delta LOCATION '{tmp_path}/d'"):
        assert "holds only iceberg tables" in lochan.error(f"CREATE TABLE t {statement}")
    check(lochan, "SHOW TABLES", (f"SELECT * FROM '{tmp_path}/d'", [(1,)]))


def test_a_purge_spares_files_that_a_converted_table_shares(lochan, peer, tmp_path):
    lochan.sql(f"CREATE TABLE delta.`{tmp_path}/d` AS SELECT 1 AS n")
    lochan.run("convert", tmp_path / "d", "--to", "iceberg", "--as", "t")
    assert rows(peer.load_table("default.t")) == [(1,)]
    lochan.sql("CREATE TABLE u AS SELECT 2 AS n")
    folder = peer.load_table("default.u").location()
    lochan.run("convert", "u", "--to", "delta")
    check(
        lochan,
        "DROP TABLE t PURGE",
        "DROP TABLE u PURGE",
        (f"SELECT * FROM delta.`{tmp_path}/d`", [(1,)]),
        (f"SELECT * FROM delta.`{folder}`", [(2,)]),
    )


PYTHON_SCRIPT = """
import json, sys
import pyarrow as pa, pytest
from lochan.catalog.rest import RestCatalog
from lochan.exceptions import *
from lochan.types import StringType

catalog = RestCatalog("served", uri=sys.argv[1])
catalog.create_namespace("db", {"a": "1", "b": "2"})
catalog.update_namespace_properties("db", {"a"}, {"c": "3"})
assert {"b": "2", "c": "3"}.items() <= catalog.load_namespace_properties("db").items()
assert "a" not in catalog.load_namespace_properties("db")
table = catalog.create_table("db.t", pa.schema([("n", pa.int64())]), properties={"x": "1"})
with pytest.raises(TableAlreadyExistsError):
    catalog.create_table("db.t", table.schema())

stale = catalog.load_table("db.t")
with table.transaction() as change:
    change.append(pa.table({"n": [1]}))
    with change.update_schema() as update:
        update.add_column("s", StringType())
    with change.update_spec() as update:
        update.add_identity("s")
    change.append(pa.table({"n": [2], "s": ["two"]}))
    change.set_properties(x="2")
stale.transaction().set_properties(x="1").commit_transaction()
assert table.refresh().properties["x"] == "1"

stale.append(pa.table({"n": [3]}))
with pytest.raises(CommitFailedException):
    table.overwrite(pa.table({"n": [9]}))

location = table.refresh().metadata_location
catalog.drop_table("db.t")
assert not catalog.table_exists("db.t")
with pytest.raises(NoSuchTableError):
    table.append(pa.table({"n": [9]}))
catalog.register_table("db.u", location)
with pytest.raises(TableAlreadyExistsError):
    catalog.register_table("db.u", location)
print(json.dumps(catalog.list_tables("db")))
"""


def test_the_python_catalog(lochan, peer, rest_url):  # noqa: F811
    assert json.loads(run_python(lochan, "-c", PYTHON_SCRIPT, rest_url)) == [["db", "u"]]
    table = peer.load_table("db.u")
    assert rows(table) == [(1, None), (2, "two"), (3, None)]
    assert (len(table.snapshots()), len(table.history())) == (3, 2)


@pytest.mark.parametrize(
    ("race", "argument"),
    [
        (writers.test_no_increment_is_lost, COPYING),
        (writers.test_merges_that_insert_one_key_leave_one_row, OVERLAYING),
        (writers.test_a_compaction_that_races_a_delete_revives_nothing, OVERLAYING),
        (writers.test_a_change_of_type_keeps_the_rows_that_race_it, "iceberg"),
        (writers.test_columns_that_are_added_at_once_all_arrive, "iceberg"),
        (writers.test_writers_that_create_one_table_all_write_to_it, "iceberg"),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
def test_concurrent_writers(lochan, race, argument):
    race(lochan, argument)


def test_appends_and_increments_race_with_pyiceberg(lochan, rest_url):  # noqa: F811
    lochan.sql("CREATE TABLE t (writer BIGINT, n BIGINT) PARTITIONED BY (writer)")
    lochan.sql("INSERT INTO t VALUES (-1, 0)")

    def append_with_pyiceberg(writer):
        catalog, left = pyiceberg_at(rest_url), list(range(8))
        while left:
            with suppress(CommitFailedException, ValidationException):
                row = pa.table({"writer": [writer], "n": [left[-1]]})
                catalog.load_table("default.t").append(row)
                left.pop()

    scripts = [[f"INSERT INTO t VALUES ({writer}, {n})" for n in range(8)] for writer in range(4)]
    scripts += [["UPDATE t SET n = n + 1 WHERE writer = -1"] * 8] * 2
    with ThreadPoolExecutor(2) as pool:
        peers = pool.map(append_with_pyiceberg, [4, 5])
        writers.race(lochan, scripts)
        list(peers)
    expected = [(-1, 16), *((writer, n) for writer in range(6) for n in range(8))]
    assert lochan.rows("SELECT * FROM t ORDER BY writer, n") == expected
    table = pyiceberg_at(rest_url).load_table("default.t")
    assert (rows(table), len(table.snapshots())) == (expected, 65)
