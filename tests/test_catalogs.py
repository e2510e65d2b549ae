"""The sql and hadoop catalogs, and PyIceberg's configuration."""

import os
import sqlite3
import subprocess
import time
from contextlib import closing

import pyarrow as pa
import pytest
from conftest import COMMAND, Lochan
from pyiceberg.catalog.sql import SqlCatalog

# As Java's JdbcCatalog makes them by default: with no column iceberg_type.
JDBC_LAYOUT = """
CREATE TABLE iceberg_tables(catalog_name VARCHAR(255) NOT NULL,
  table_namespace VARCHAR(255) NOT NULL, table_name VARCHAR(255) NOT NULL,
  metadata_location VARCHAR(1000), previous_metadata_location VARCHAR(1000),
  PRIMARY KEY (catalog_name, table_namespace, table_name));
CREATE TABLE iceberg_namespace_properties(catalog_name VARCHAR(255) NOT NULL,
  namespace VARCHAR(255) NOT NULL, property_key VARCHAR(255), property_value VARCHAR(1000),
  PRIMARY KEY (catalog_name, namespace, property_key));
"""


def peer_of(lochan):
    lochan.warehouse.mkdir(exist_ok=True)
    uri = f"sqlite:///{lochan.warehouse}/catalog.db"
    return SqlCatalog("default", uri=uri, warehouse=f"file://{lochan.warehouse}")


def database_of(lochan):
    lochan.warehouse.mkdir(exist_ok=True)
    return closing(sqlite3.connect(lochan.warehouse / "catalog.db", isolation_level=None))


def names(lochan, statement):
    return [row.get("tableName") or row["namespace"] for row in lochan.sql(statement)]


@pytest.fixture
def hadoop(tmp_path):
    return Lochan(tmp_path / "warehouse", "--set", "type=hadoop")


@pytest.mark.parametrize("kind", ["sql", "hadoop"])
def test_reads_and_refused_changes_create_nothing(tmp_path, kind):
    lochan = Lochan(tmp_path / "warehouse", "--set", f"type={kind}")
    assert names(lochan, "SHOW NAMESPACES; SHOW TABLES; DROP TABLE IF EXISTS t") == ["default"]
    assert "does not exist" in lochan.error("SELECT * FROM db.t")
    assert "does not exist" in lochan.error("DROP NAMESPACE db")
    assert "cannot be dropped" in lochan.error("DROP NAMESPACE default")
    for name in ("`..`", "`../t`", "`..`.t", "`a/b`.t"):
        lochan.error(f"CREATE TABLE {name} (n INT)")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("layout", ["", JDBC_LAYOUT, "PRAGMA journal_mode = WAL"])
def test_pyiceberg_shares_the_catalog(lochan, layout):
    with database_of(lochan) as database:
        database.executescript(layout)
    lochan.sql("CREATE NAMESPACE a.b; CREATE TABLE a.b.t AS SELECT 1L AS n")
    peer = peer_of(lochan)
    assert peer.list_namespaces("a") == [("a", "b")]
    peer.load_table("a.b.t").append(pa.table({"n": [2]}))
    peer.create_namespace("theirs")
    peer.create_table("theirs.u", pa.schema([("n", pa.int64())]))
    lochan.sql("INSERT INTO theirs.u SELECT * FROM a.b.t; ALTER TABLE theirs.u RENAME TO a.b.u")
    assert sorted(peer.load_table("a.b.u").scan().to_arrow()["n"].to_pylist()) == [1, 2]
    assert names(lochan, "SHOW NAMESPACES") == ["a", "default", "theirs"]
    lochan.sql("DROP TABLE a.b.t; DROP NAMESPACE theirs")
    assert (peer.list_tables("a.b"), peer.list_namespaces()) == ([("a", "b", "u")], [("a",)])
    with database_of(lochan) as database:
        assert (database.execute("PRAGMA journal_mode").fetchone() == ("wal",)) == ("WAL" in layout)


def test_views_and_other_catalogs_are_left_alone(lochan):
    lochan.sql("CREATE TABLE t AS SELECT 1 AS n")
    lochan.sql("CREATE TABLE t AS SELECT 2 AS n", "--catalog", "other")
    with database_of(lochan) as database:
        database.execute("UPDATE iceberg_tables SET iceberg_type = NULL")
        view = ("default", "default", "v", "/nowhere", None, "VIEW")
        database.execute("INSERT INTO iceberg_tables VALUES (?, ?, ?, ?, ?, ?)", view)
    assert names(lochan, "SHOW TABLES") == ["t"]
    assert "does not exist" in lochan.error("DROP TABLE v")
    assert "already exists" in lochan.error("CREATE TABLE v (n INT)")
    assert lochan.value("SELECT n FROM t") == 1
    assert lochan.rows("SELECT n FROM other.default.t", "--catalog", "other") == [(2,)]


def test_a_new_table_never_shares_a_renamed_ones_folder(lochan):
    lochan.sql("CREATE TABLE t AS SELECT 1 AS n; ALTER TABLE t RENAME TO old")
    for path in lochan.warehouse.rglob("*"):
        os.utime(path, (0, 0))
    lochan.sql("CREATE TABLE t AS SELECT 2 AS n; VACUUM t RETAIN 0 HOURS FORCE; DROP TABLE t PURGE")
    assert lochan.value("SELECT n FROM old") == 1


def test_a_namespace_location_places_its_tables(lochan, tmp_path):
    peer_of(lochan).create_namespace("db", {"location": f"file://{tmp_path}/elsewhere/"})
    lochan.sql("CREATE TABLE db.t AS SELECT 1 AS n")
    assert len(list((tmp_path / "elsewhere" / "t").rglob("*.parquet"))) == 1


def test_a_busy_catalog_is_waited_for(lochan):
    lochan.sql("CREATE TABLE t (n INT)")
    with database_of(lochan) as database:
        database.execute("BEGIN EXCLUSIVE")
        writer = subprocess.Popen(lochan.command("sql", "INSERT INTO t VALUES (1)"))
        time.sleep(0.5)
        assert writer.poll() is None
    assert writer.wait(60) == 0
    assert lochan.value("SELECT n FROM t") == 1


def test_a_damaged_catalog_is_named_and_left_as_it_is(lochan):
    lochan.warehouse.mkdir()
    (lochan.warehouse / "catalog.db").write_text("not a database, " * 100)
    assert "catalog.db" in lochan.error("CREATE NAMESPACE db")
    assert (lochan.warehouse / "catalog.db").read_text() == "not a database, " * 100


def test_other_kinds_of_catalog_are_refused_by_name(lochan):
    assert "glue" in lochan.run("sql", "--set", "type=glue", "SHOW TABLES", status=1).stderr
    uri = "uri=otherdb://me:hunter2@/db"
    message = lochan.run("sql", "--set", uri, "SHOW TABLES", status=1).stderr
    assert "SQLite" in message
    assert "hunter2" not in message


def test_a_catalog_in_memory_lasts_for_the_process(lochan):
    script = "CREATE TABLE t AS SELECT 1 AS n; INSERT INTO t VALUES (2); SELECT sum(n) FROM t"
    assert lochan.rows(script, "--set", "uri=sqlite:///:memory:") == [(3,)]
    assert not (lochan.warehouse / "catalog.db").exists()


def test_a_hadoop_catalog_is_its_folders(hadoop):
    hadoop.sql("CREATE TABLE a.b.t AS SELECT 1 AS n; CREATE NAMESPACE empty")
    metadata = hadoop.warehouse / "a" / "b" / "t" / "metadata"
    assert (metadata / "v1.metadata.json").exists()
    (metadata / "version-hint.text").unlink()
    assert names(hadoop, "SHOW NAMESPACES") == ["a", "default", "empty"]
    assert names(hadoop, "SHOW NAMESPACES IN a; SHOW TABLES IN a.b") == ["a.b", "t"]
    assert names(hadoop, "SHOW NAMESPACES IN a.b") == []
    assert "sql catalog" in hadoop.error("ALTER TABLE a.b.t RENAME TO a.b.u")
    assert "is a table" in hadoop.error("CREATE TABLE a.b.t.u (n INT)")
    assert "in use" in hadoop.error("CREATE TABLE a.b (n INT)")
    assert "not empty" in hadoop.error("DROP NAMESPACE a.b")
    hadoop.sql("DROP TABLE a.b.t PURGE; DROP NAMESPACE a.b; DROP NAMESPACE a; DROP NAMESPACE empty")
    assert not list(hadoop.warehouse.iterdir())


def test_configuration_comes_from_the_file_the_environment_and_the_options(tmp_path):
    def create(name, *options, status=0, **variables):
        done = subprocess.run(
            [COMMAND, "sql", *options, f"CREATE TABLE {name} (n INT)"],
            env={**os.environ, "HOME": str(tmp_path), **variables},
            cwd=tmp_path,
            capture_output=True,
            text=True,
        )
        assert done.returncode == status, done.stderr
        return done.stderr if status else next(tmp_path.glob(f"*/default/{name}")).parts[-3]

    assert create("a") == "warehouse"
    assert create("b", LOCHAN_WAREHOUSE="variable") == "variable"
    file = tmp_path / ".pyiceberg.yaml"
    file.write_text(
        "default-catalog: Main\nlist: [1, {a: b}]\ncatalog:\n"
        "  main:\n    URI: sqlite:///names.db\n    warehouse: file\n"
        "  folders: {type: hadoop, warehouse: folders}\n"
    )
    assert create("c") == "file"
    assert create("d", "--catalog", "folders") == "folders"
    assert create("e", PYICEBERG_CATALOG__MAIN__WAREHOUSE="environment") == "environment"
    assert create("f", "--set", "warehouse=option") == "option"
    assert create("g", "--warehouse", "own") == "own"
    assert (tmp_path / "own" / "catalog.db").exists()
    peer = SqlCatalog("Main", uri=f"sqlite:///{tmp_path}/names.db")
    assert sorted(name for _, name in peer.list_tables("default")) == ["c", "e", "f"]

    file.write_text("catalog:\n  main: 'hunter2\n")
    assert ".pyiceberg.yaml: line 3" in create("h", status=2)
    file.write_text("a: " + "[" * 100_000)
    assert "deep" in create("h", status=2)


def test_delta_tables_share_names_with_iceberg_ones_unseen_by_pyiceberg(lochan):
    peer = peer_of(lochan)
    peer.create_namespace("db")
    assert names(lochan, "SHOW TABLES IN db") == []
    with database_of(lochan) as database:
        assert "lochan_tables" not in str(
            database.execute("SELECT * FROM sqlite_master").fetchall()
        )

    lochan.sql("""CREATE TABLE db.i (n INT); CREATE TABLE db.d USING delta AS SELECT 1 AS n;
        CREATE NAMESPACE other""")
    assert names(lochan, "SHOW TABLES IN db") == ["d", "i"]
    assert peer.list_tables("db") == [("db", "i")]
    for taken in [
        "CREATE TABLE db.d (n INT)",
        "CREATE TABLE db.i (n INT) USING delta",
        "ALTER TABLE db.i RENAME TO d",
        "ALTER TABLE db.d RENAME TO i",
    ]:
        assert "already exists" in lochan.error(taken)

    lochan.sql("ALTER TABLE db.d RENAME TO other.e; INSERT INTO other.e VALUES (2)")
    assert "not empty" in lochan.error("DROP NAMESPACE other")
    peer.create_table("other.e", pa.schema([("n", pa.int32())]))
    assert "two tables" in lochan.error("SELECT * FROM other.e")
    peer.drop_table("other.e")
    lochan.sql("DROP TABLE other.e; DROP NAMESPACE other")
    assert lochan.value(f"SELECT sum(n) FROM '{lochan.warehouse}/db/d'") == 3


def test_a_hadoop_catalog_finds_delta_tables(tmp_path):
    lochan = Lochan(tmp_path, "--set", "type=hadoop")
    lochan.sql(f"""CREATE TABLE db.a USING delta PARTITIONED BY (k) AS SELECT 1 AS n, 2 AS k;
        CREATE TABLE '{tmp_path}/db/b' USING delta AS SELECT * FROM db.a""")
    assert names(lochan, "SHOW TABLES IN db") == ["a", "b"]
    assert names(lochan, "SHOW NAMESPACES IN db") == []
    assert lochan.rows("DROP TABLE db.a; SELECT * FROM db.b") == [(1, 2)]
    assert [path.name for path in (tmp_path / "db").iterdir()] == ["b"]
