"""Namespaces, CREATE, ALTER, DROP, SHOW and DESCRIBE."""

import pytest
from sql_script import check, files_of


def test_namespaces(lochan):
    check(
        lochan,
        "CREATE NAMESPACE shop COMMENT 'sales' WITH PROPERTIES (owner = 'ana')",
        "CREATE DATABASE IF NOT EXISTS shop",
        "CREATE SCHEMA shop.archive",
        ("SHOW NAMESPACES", [("default",), ("shop",)]),
        ("SHOW NAMESPACES IN shop", [("shop.archive",)]),
        ("SHOW NAMESPACES LIKE 'S*p'", [("shop",)]),
        ("DESCRIBE NAMESPACE shop", [("comment", "sales"), ("owner", "ana")]),
        "USE shop",
        "CREATE TABLE orders (id INT)",
        "CREATE TABLE shop.archive.old (id INT)",
        "CREATE TABLE default.other (id INT)",
        ("SHOW TABLES", [("shop", "orders")]),
        ("SHOW TABLES IN default LIKE 'x|ot*'", [("default", "other")]),
        ("SELECT count(*) FROM orders.files", [(0,)]),
        "DROP NAMESPACE IF EXISTS nowhere",
    )
    assert "shop" in lochan.error("CREATE NAMESPACE shop")
    assert "shop" in lochan.error("DROP NAMESPACE shop")
    assert "nowhere" in lochan.error("USE nowhere")
    assert "CREATE NAMESPACE" in lochan.error("CREATE TABLE nowhere.t (id INT)")
    check(lochan, "DROP NAMESPACE shop CASCADE", ("SHOW NAMESPACES", [("default",)]))


def test_describe_and_show(lochan):
    check(
        lochan,
        """CREATE TABLE t (id BIGINT NOT NULL COMMENT 'it''s \\\\', `a b` ARRAY<INT>, ts TIMESTAMP,
               tag STRING) USING iceberg PARTITIONED BY (days(ts), bucket[4](id), truncate(2, tag))
           TBLPROPERTIES ('k' = 'v', write.target.n = 5)""",
        "INSERT INTO t VALUES (34, NULL, '2024-03-01 10:00:00', 'abc')",
        (
            "DESCRIBE t",
            [
                ("id", "BIGINT NOT NULL", "it's \\"),
                ("a b", "ARRAY<INT>", None),
                ("ts", "TIMESTAMP", None),
                ("tag", "STRING", None),
                ("# Partitioning", "", None),
                ("ts_day", "day(ts)", None),
                ("id_bucket", "bucket(4, id)", None),
                ("tag_trunc", "truncate(2, tag)", None),
            ],
        ),
        ("SHOW PARTITIONS t", [("ts_day=2024-03-01/id_bucket=3/tag_trunc=ab",)]),
        ("SHOW TBLPROPERTIES t ('write.target.n')", [("write.target.n", "5")]),
    )
    assert ("Provider", "iceberg", None) in lochan.rows("DESCRIBE EXTENDED t")
    assert ("made_current_at", "TIMESTAMP") in [
        (name, kind.split()[0]) for name, kind, _ in lochan.rows("DESCRIBE t.history")
    ]
    statement = lochan.value("SHOW CREATE TABLE t")
    assert lochan.value(f"DROP TABLE t PURGE; {statement}; SHOW CREATE TABLE t") == statement


def test_show_create_names_the_partition_fields_that_were_given_names(lochan):
    partitioning = "PARTITIONED BY (day(ts) AS `the day`, id, bucket(4, s.k))"
    create = f"CREATE TABLE t (id INT, ts TIMESTAMP, s STRUCT<k: INT>) {partitioning}"
    assert partitioning in lochan.value(f"{create}; SHOW CREATE TABLE t")


def test_create_as_select_and_replace_are_one_commit_each(lochan):
    check(
        lochan,
        "CREATE TABLE t PARTITIONED BY (k) AS SELECT * FROM VALUES (1, 'a'), (2, 'b') v(id, k)",
        ("SELECT count(*) FROM t.snapshots", [(1,)]),
        "CREATE TABLE IF NOT EXISTS t AS SELECT 9 AS other",
        "CREATE OR REPLACE TABLE t AS SELECT id * 10 AS n FROM t",
        ("SELECT * FROM t ORDER BY n", [(10,), (20,)]),
        ("SELECT count(*) FROM t.snapshots", [(2,)]),
        ("SHOW PARTITIONS t", []),
        "REPLACE TABLE t (x STRING)",
        ("SELECT count(x) FROM t", [(0,)]),
        "CREATE OR REPLACE TABLE fresh (a BIGINT, b DOUBLE) AS VALUES (1, 2)",
        ("SELECT a, b FROM fresh", [(1, 2)]),
    )
    assert len(list(lochan.warehouse.glob("*/fresh/metadata/*.metadata.json"))) == 1
    assert "already exists" in lochan.error("CREATE TABLE t (a INT)")
    assert "absent" in lochan.error("REPLACE TABLE absent (a INT)")


def test_rename_and_drop(lochan, tmp_path):
    check(
        lochan,
        "CREATE NAMESPACE db",
        "CREATE TABLE db.a AS SELECT 1 AS n",
        "ALTER TABLE db.a RENAME TO b",
        "ALTER TABLE db.b RENAME TO default.c",
        ("SELECT n FROM c", [(1,)]),
        ("SHOW TABLES IN db", []),
        "DROP TABLE c PURGE",
        "DROP TABLE IF EXISTS c",
    )
    assert files_of(lochan) == []
    place = tmp_path / "elsewhere"
    check(lochan, f"CREATE TABLE kept LOCATION '{place}' AS SELECT 1 AS n", "DROP TABLE kept")
    assert len(list(place.rglob("*.parquet"))) == 1
    assert "kept" in lochan.error("DROP TABLE kept")

    folder = tmp_path / "by_path"
    lochan.sql(f"CREATE TABLE '{folder}' AS SELECT 1 AS n")
    assert "PURGE" in lochan.error(f"DROP TABLE '{folder}'")
    check(lochan, f"DROP TABLE '{folder}' PURGE", f"CREATE TABLE '{folder}' (x INT)")
    assert not list(folder.rglob("*.parquet"))


def test_alter_columns(lochan):
    check(
        lochan,
        "CREATE TABLE t (id INT, s STRUCT<x: INT>, gone INT)",
        "INSERT INTO t VALUES (1, struct(2), 3)",
        "ALTER TABLE t ADD COLUMNS (lead STRING COMMENT 'c' FIRST, s.y DOUBLE, n INT AFTER id)",
        "ALTER TABLE t ADD COLUMN IF NOT EXISTS n INT",
        "ALTER TABLE t DROP COLUMN IF EXISTS gone, never",
        "ALTER TABLE t ALTER COLUMN id TYPE BIGINT COMMENT 'key', s AFTER lead",
        "ALTER TABLE t ALTER COLUMN id SET NOT NULL",
        "ALTER TABLE t RENAME COLUMN n TO amount",
        (
            "DESCRIBE t",
            [
                ("lead", "STRING", "c"),
                ("s", "STRUCT<x: INT, y: DOUBLE>", None),
                ("id", "BIGINT NOT NULL", "key"),
                ("amount", "INT", None),
            ],
        ),
        ("SELECT id, s.x, s.y FROM t", [(1, 2, None)]),
    )


def test_a_former_name_works_with_one_notice(lochan):
    check(
        lochan,
        "CREATE TABLE t AS SELECT 5 AS qty",
        "ALTER TABLE t RENAME COLUMN qty TO quantity",
    )
    query = "SELECT qty FROM t WHERE qty > 1 GROUP BY qty ORDER BY qty"
    done = lochan.run("sql", "--format", "json", query)
    assert done.stdout.replace(" ", "") == '{"qty":5}\n'
    assert done.stderr.count("quantity") == 1
    check(lochan, "ALTER TABLE t ADD COLUMN qty INT", ("SELECT qty FROM t", [(None,)]))


def test_alter_properties_order_and_refs(lochan):
    check(
        lochan,
        "CREATE TABLE t (n INT) TBLPROPERTIES ('a' = '1')",
        'ALTER TABLE t SET TBLPROPERTIES ("b" = "2", c TRUE)',
        "ALTER TABLE t UNSET TBLPROPERTIES IF EXISTS ('a', 'z')",
        "ALTER TABLE t WRITE ORDERED BY n DESC NULLS FIRST",
        "INSERT INTO t VALUES (1), (NULL), (2)",
        ("SELECT n FROM t", [(None,), (2,), (1,)]),
        "ALTER TABLE t WRITE UNORDERED",
        "ALTER TABLE t CREATE TAG first RETAIN 2 DAYS",
        "ALTER TABLE t CREATE TAG IF NOT EXISTS first",
        "ALTER TABLE t CREATE BRANCH work WITH SNAPSHOT RETENTION 3 SNAPSHOTS 90 MINUTES",
        (
            "SELECT name, type, max_reference_age_in_ms, min_snapshots_to_keep, "
            "max_snapshot_age_in_ms FROM t.refs WHERE name != 'main' ORDER BY name",
            [("first", "TAG", 172_800_000, None, None), ("work", "BRANCH", None, 3, 5_400_000)],
        ),
        "ALTER TABLE t DROP BRANCH work",
        "ALTER TABLE t DROP TAG IF EXISTS never",
        ("SELECT name FROM t.refs ORDER BY name", [("first",), ("main",)]),
    )
    properties = dict(lochan.rows("SHOW TBLPROPERTIES t"))
    assert (properties.get("a"), properties["b"], properties["c"]) == (None, "2", "true")


@pytest.mark.parametrize(
    ("statement", "words"),
    [
        ("CREATE TABLE t (a INT, a INT)", "a"),
        ("CREATE TABLE t (a INT) PARTITIONED BY (b)", "b"),
        ("CREATE TABLE t (a INT) PARTITIONED BY (day(a))", "INT"),
        ("CREATE TABLE t (a DATE) PARTITIONED BY (hour(a))", "DATE"),
        ("CREATE TABLE t (a DATE) PARTITIONED BY (day(a), month(a))", "redundant"),
        ("CREATE TABLE t (a INT) PARTITIONED BY (bucket(0, a))", "from 1"),
        ("CREATE TABLE t (a INT) PARTITIONED BY (bucket(a))", "needs a number"),
        ("CREATE TABLE t (a INT) PARTITIONED BY (week(a))", "unknown transform week"),
        ("CREATE TABLE t (a ARRAY<INT>) PARTITIONED BY (a)", "column a"),
        ("CREATE TABLE t (a INT) USING orc", "orc"),
        ("CREATE TABLE t (a INT, b INT GENERATED ALWAYS AS (a))", "generated columns"),
        ("CREATE TABLE t AS SELECT CAST(col1 AS INT) n FROM VALUES ('1'), ('one')", "one"),
        ("ALTER TABLE t ADD CONSTRAINT c UNIQUE (a)", "CHECK"),
        ("CREATE TABLE t (a INT GENERATED ALWAYS AS IDENTITY) USING delta", "identity"),
        ("ALTER TABLE t ADD PARTITION a", "ADD PARTITION FIELD"),
        ("CREATE TABLE t (constraint INT, CONSTRAINT c CHECK (true))", "ADD CONSTRAINT"),
        ("SELECT * FROM hudi_table_changes('t', 'cdc', 'earliest')", "latest_state"),
    ],
)
def test_what_is_refused_leaves_nothing(lochan, statement, words):
    assert words in lochan.error(statement).split("\n")[0]
    assert files_of(lochan) == []
