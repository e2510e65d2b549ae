"""Hive folders that Lochan writes, and Hive tables in the catalog."""

import os
import subprocess

import duckdb
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
from sql_script import check, results
from test_hive_read import NULL, put, trap

ORDERS = "(id INT) PARTITIONED BY (y INT, c STRING)"
THREE = "VALUES (1, 2024, 'DE'), (2, 2024, 'FR'), (3, 2025, 'DE')"


def names(folder):
    return sorted(os.listdir(folder))


def column(*values):
    return [(value,) for value in values]


def test_a_load_makes_folders_that_peers_read(lochan, tmp_path):
    stores = ["S01"] * 16 + ["S02"] * 13 + ["S03"] * 11
    rows = pa.table({"id": range(1000), "store_id": stores * 25, "n": [7] * 1000})
    pq.write_table(rows, tmp_path / "in.parquet")
    root = tmp_path / "orders"
    load = ["load", root, tmp_path / "in.parquet"]
    lochan.run(*load, "--using", "hive", "--partition-by", "store_id")
    assert names(root) == ["store_id=S01", "store_id=S02", "store_id=S03"]
    for file in root.glob("*/*"):
        assert pq.read_schema(file).equals(rows.drop(["store_id"]).schema)
    query = f"SELECT count(*) FROM '{root}' WHERE store_id = 'S01'"
    count, plan = results(lochan, [query, f"EXPLAIN {query}"])
    assert (count, plan[0][2:5]) == ([(400,)], (3, 1, 1))

    wanted = rows.select(["id", "n", "store_id"]).to_pylist()
    assert ds.dataset(root, partitioning="hive").to_table().sort_by("id").to_pylist() == wanted
    duck = duckdb.connect(config={"autoinstall_known_extensions": False})
    found = duck.sql(f"FROM read_parquet('{root}/*/*.parquet') ORDER BY id").fetchall()
    assert found == [tuple(row.values()) for row in wanted]

    lochan.run(*load)
    assert lochan.value(query) == 800
    lochan.run(*load, "--mode", "overwrite")
    assert (lochan.value(query), len(list(root.rglob("*")))) == (400, 6)


def test_values_are_escaped_and_stay_inside_the_folder(lochan, tmp_path):
    folders = {
        "../../up": "..%2F..%2Fup",
        "..": "..",
        "/abs": "%2Fabs",
        'a b+é"#%*:=?\\{[]^\t\x7f': "a b+é%22%23%25%2A%3A%3D%3F%5C%7B%5B%5D%5E%09%7F",
        "x%2Fy": "x%252Fy",
        "": NULL,
        None: NULL,
    }
    pq.write_table(pa.table({"id": range(len(folders)), "p/q": list(folders)}), tmp_path / "in")
    root = tmp_path / "deep/er/t"
    lochan.run("load", root, tmp_path / "in", "--using", "hive", "--partition-by", "`p/q`")
    assert names(root) == sorted({f"p%2Fq={name}" for name in folders.values()})
    assert (names(tmp_path), names(root.parent)) == (["deep", "in"], ["t"])
    wanted = [value or None for value in folders]
    assert lochan.rows(f"SELECT `p/q` FROM '{root}' ORDER BY id") == column(*wanted)
    theirs = ds.dataset(root, partitioning="hive").to_table().sort_by("id")
    assert theirs["p/q"].to_pylist() == wanted

    before = sorted(root.rglob("*"))
    for value, complaint in [("x" * 300, "255 bytes"), (NULL, "name for NULL")]:
        assert complaint in lochan.error(f"INSERT INTO '{root}' VALUES (8, 'ok'), (9, '{value}')")
    assert sorted(root.rglob("*")) == before


def test_a_folder_keeps_what_its_names_cannot_tell(lochan, tmp_path):
    codes, days, empty = (f"hive.`{tmp_path}/{name}`" for name in ("codes", "days", "empty"))
    check(
        lochan,
        f"CREATE TABLE {codes} PARTITIONED BY (p) AS SELECT 1 AS id, '42' AS p",
        f"INSERT INTO {codes} VALUES (2, 'x')",
        (f"SELECT p FROM {codes} ORDER BY id", column("42", "x")),
        f"CREATE TABLE {days} PARTITIONED BY (day(ts)) AS SELECT TIMESTAMP '2024-05-01' AS ts",
        f"INSERT INTO {days} VALUES (TIMESTAMP '2024-05-02 23:00:00')",
        (f"SHOW PARTITIONS {days}", column("ts_day=2024-05-01", "ts_day=2024-05-02")),
        f"CREATE TABLE {empty} PARTITIONED BY (p) AS SELECT 1 AS id, 'a' AS p",
        f"DELETE FROM {empty} WHERE p = 'a'",
        f"ALTER TABLE {empty} ADD COLUMN n INT",
        f"INSERT INTO '{tmp_path}/empty' VALUES (2, 'b', 3)",
        (f"SELECT * FROM {empty}", [(2, "b", 3)]),
        f"DROP TABLE {empty} PURGE",
    )
    assert names(tmp_path) == ["codes", "days"]
    assert ds.dataset(tmp_path / "days", partitioning="hive").count_rows() == 2
    (tmp_path / "codes/_lochan_hive.json").write_text('{"columns": [{}], "partitioned-by": []}')
    assert "_lochan_hive.json" in lochan.error(f"SELECT * FROM {codes}")


def test_overwrites_replace_their_partitions(lochan):
    ids = "SELECT id FROM t ORDER BY id"
    check(
        lochan,
        f"CREATE TABLE t {ORDERS} STORED AS PARQUET; INSERT INTO t {THREE}",
        "INSERT OVERWRITE t PARTITION (y = 2024, c = 'DE') VALUES (4)",
        (ids, column(2, 3, 4)),
        "INSERT OVERWRITE t DYNAMIC VALUES (5, 2025, 'DE'), (6, 2026, NULL)",
        (ids, column(2, 4, 5, 6)),
        "DELETE FROM t WHERE c = 'FR'",
        "INSERT OVERWRITE t SELECT id + 10, y, c FROM t WHERE y > 2024",
        (ids, column(15, 16)),
        ("SHOW PARTITIONS t", column("y=2025/c=DE", f"y=2026/c={NULL}")),
        "CREATE OR REPLACE TABLE t USING hive PARTITIONED BY (id) AS SELECT y, id FROM t",
        ("SHOW PARTITIONS t", column("id=15", "id=16")),
        ("SELECT * FROM t ORDER BY id", [(2025, 15), (2026, 16)]),
    )
    assert names(lochan.warehouse / "default/t") == ["_SUCCESS", "id=15", "id=16"]


def test_what_needs_a_commit_or_a_history_is_refused(lochan):
    lochan.sql(f"CREATE TABLE t {ORDERS}; INSERT INTO t {THREE}, (4, 2024, 'DE')")
    before = sorted((lochan.warehouse / "default").rglob("*"))
    for statement, reason in [
        ("UPDATE t SET id = 0", "atomic commit"),
        ("DELETE FROM t WHERE id = 1", "atomic commit"),
        ("MERGE INTO t USING t s ON t.id = s.id WHEN MATCHED THEN DELETE", "atomic commit"),
        ("OPTIMIZE t", "atomic commit"),
        ("SELECT * FROM t VERSION AS OF 0", "history"),
        ("SELECT * FROM table_changes('t', 0)", "history"),
        ("RESTORE TABLE t TO VERSION AS OF 0", "history"),
        ("VACUUM t", "history"),
        ("ALTER TABLE t CREATE TAG v", "tag"),
        ("ALTER TABLE t RENAME COLUMN id TO n", "cannot rename"),
        ("ALTER TABLE t ADD COLUMN n INT NOT NULL", "NOT NULL"),
        ("ALTER TABLE t ALTER COLUMN id TYPE STRING", "widen"),
        ("ALTER TABLE t ADD CONSTRAINT k CHECK (id > 0)", "constraints"),
        ("ALTER TABLE t ADD PARTITION FIELD id", "REPLACE TABLE"),
        ("ALTER TABLE t SET TBLPROPERTIES ('parquet.compression' = 'zip')", "snappy"),
        ("CREATE TABLE u (id INT) USING hive PARTITIONED BY (bucket(2, id))", "bucket"),
    ]:
        assert reason in lochan.error(statement), statement
    assert sorted((lochan.warehouse / "default").rglob("*")) == before
    check(lochan, ("SELECT count(*) FROM t", [(4,)]), "DESCRIBE HISTORY t")


def test_only_registered_partitions_are_read(lochan, tmp_path):
    root = tmp_path / "lake"
    for n, folder in enumerate(["y=2024/c=DE", "y=02024/c=007", "y=2025/c=a%2Fb", "y=soon/c=DE"]):
        put(root / folder / "0.parquet", id=[n], undeclared=[0])
    ids = "SELECT id FROM t ORDER BY id"
    lochan.sql(f"CREATE EXTERNAL TABLE t {ORDERS} LOCATION '{root}'")
    check(
        lochan, ids, "ALTER TABLE t ADD PARTITION (y = '2024', c = 'DE') PARTITION (c = '', y = 1)"
    )

    done = lochan.run("sql", "--format", "csv", "SELECT * FROM t WHERE y = 2024")
    assert done.stdout == "id,y,c\n0,2024,DE\n"
    assert "not registered, namely y=2024/c=007" in done.stderr
    assert "MSCK REPAIR TABLE default.t" in done.stderr
    assert lochan.run("sql", "SELECT * FROM t WHERE c = 'DE' AND id = 0").stderr == ""
    assert "not registered" in lochan.error("INSERT OVERWRITE t DYNAMIC VALUES (9, 2025, 'a/b')")

    done = lochan.run("sql", "MSCK REPAIR TABLE t")
    assert "Added 2 partitions" in done.stderr
    assert "y=soon/c=DE/0.parquet is left out" in done.stderr
    check(
        lochan,
        (ids, column(0, 1, 2)),
        ("SHOW PARTITIONS t PARTITION (y = 2024)", column("y=2024/c=007", "y=2024/c=DE")),
        ("SHOW PARTITIONS t PARTITION (c = NULL)", column(f"y=1/c={NULL}")),
        "ALTER TABLE t ADD IF NOT EXISTS PARTITION (y = 2024, c = 'DE')",
        "ALTER TABLE t DROP IF EXISTS PARTITION (y = 2024), PARTITION (y = 1999)",
        (ids, column(2)),
        "ALTER TABLE t DROP PARTITION (c = 'a/b') PURGE",
        "MSCK REPAIR TABLE t SYNC PARTITIONS",
        ("SHOW PARTITIONS t", column("y=2024/c=007", "y=2024/c=DE")),
    )
    assert names(root) == ["y=02024", "y=2024", "y=soon"]


def test_partitions_follow_a_table_and_go_with_it(lochan):
    check(
        lochan,
        f"CREATE TABLE t {ORDERS}; ALTER TABLE t RENAME TO u; CREATE TABLE t {ORDERS}",
        f"INSERT INTO u {THREE}; ALTER TABLE u RENAME TO v; ALTER TABLE t RECOVER PARTITIONS",
        "SHOW PARTITIONS t",
        "ALTER TABLE v DROP PARTITION (c = 'DE'); MSCK REPAIR TABLE v",
        ("SHOW PARTITIONS v", column("y=2024/c=FR")),
        "ALTER TABLE v ALTER COLUMN y TYPE BIGINT; ALTER TABLE v ADD COLUMN s ARRAY<STRING>",
        "INSERT INTO v VALUES (4, 5000000000, 'DE', array('x'))",
        ("SELECT * FROM v ORDER BY id", [(2, 2024, "FR", None), (4, 5000000000, "DE", ["x"])]),
        f"DROP TABLE v PURGE; CREATE TABLE v {ORDERS}",
        "SHOW PARTITIONS v",
        "DROP TABLE t PURGE; DROP TABLE v PURGE",
    )
    assert names(lochan.warehouse / "default") == []


def test_mistakes_about_partitions_are_named(lochan, tmp_path):
    lochan.sql(
        f"CREATE TABLE t {ORDERS}; INSERT INTO t {THREE}; CREATE TABLE ice (id INT);"
        "CREATE TABLE flat (id INT) USING hive;"
        f"CREATE TABLE named LOCATION '{lochan.warehouse}/default/t'"
    )
    assert lochan.value("SELECT count(*) FROM named") == 3
    for statement, complaint in [
        ("ALTER TABLE t ADD PARTITION (y = 2024, c = 'DE')", "already has the partition"),
        ("ALTER TABLE t ADD PARTITION (y = 1)", "a value for c"),
        ("ALTER TABLE t ADD PARTITION (y = 'x', c = 'x')", "not a valid INT"),
        ("ALTER TABLE t ADD PARTITION (y = 1, c = 'x') LOCATION '/x'", "LOCATION of its own"),
        ("ALTER TABLE t DROP PARTITION (y = 2024), PARTITION (y = 1)", "no partition (y = 1)"),
        ("ALTER TABLE t DROP PARTITION (id = 1)", "not a partition column"),
        ("ALTER TABLE t DROP PARTITION (y)", "needs one value"),
        ("ALTER TABLE ice DROP PARTITION (id = 1)", "only Hive tables"),
        ("MSCK REPAIR TABLE flat", "not partitioned"),
        ("MSCK REPAIR TABLE named", "all its folders are read"),
    ]:
        assert complaint in lochan.error(statement), statement
    assert lochan.value("SELECT count(*) FROM t") == 3
    done = lochan.run("sql", "--set", "type=hadoop", f"CREATE TABLE h {ORDERS}", status=1)
    assert "sql catalog" in done.stderr


def test_a_filter_on_the_source_of_a_generated_column_prunes(lochan):
    made = "INT GENERATED ALWAYS AS"
    tables = {
        "a": "(ts TIMESTAMP, dt DATE GENERATED ALWAYS AS (CAST(ts AS DATE))) USING hive "
        "PARTITIONED BY (dt)",
        "b": "(ts TIMESTAMP_NTZ) USING hive PARTITIONED BY (day(ts))",
        "c": f"(ts TIMESTAMP) PARTITIONED BY (y {made} (year(ts)), m {made} (month(ts)), "
        f"d {made} (day(ts)))",
    }
    moments = ["2024-02-28 23:59:59", "2024-02-29", "2024-02-29 23:59:59", "2024-03-01"]
    values = ", ".join(f"('{moment}')" for moment in moments)
    lochan.sql(
        ";".join(
            f"CREATE TABLE {t} {how}; INSERT INTO {t} VALUES {values}" for t, how in tables.items()
        )
    )
    queries = [
        f"SELECT count(*) FROM {t} WHERE ts >= '2024-02-29' AND ts < '2024-03-01'" for t in tables
    ]
    for plan in results(lochan, [f"EXPLAIN {query}" for query in queries]):
        assert plan[0][2:5] == (3, 1, 1)
    for folder in ["a/dt=2024-03-01", "b/ts_day=2024-02-28", "c/y=2023", "c/y=2024/m=3"]:
        trap(lochan.warehouse / "default" / folder)
    check(lochan, *((query, [(2,)]) for query in queries))


def test_writers_side_by_side_lose_no_row(lochan):
    lochan.sql(f"CREATE TABLE t {ORDERS}")
    scripts = [
        ";".join(f"INSERT INTO t (id, y, c) VALUES ({n}, {k}, 'x')" for k in range(4))
        + f"; ALTER TABLE t ADD COLUMN extra{n} INT"
        for n in range(3)
    ]
    writers = [subprocess.Popen(lochan.command("sql", script)) for script in scripts]
    assert [writer.wait(timeout=200) for writer in writers] == [0, 0, 0]
    rows = lochan.rows("SELECT * FROM t ORDER BY id, y")
    assert rows == [(n, k, "x", None, None, None) for n in range(3) for k in range(4)]
