"""Statements that are aimed at the wrong folder, and folders that could mislead a statement."""

import json
import shutil

import pytest
from sql_script import check, results
from test_hive_read import put, trap


def contents(folder):
    return sorted(folder.rglob("*"))


@pytest.mark.parametrize(
    "names",
    [
        ["customers.parquet", "orders.parquet"],
        ["part-0.parquet", "part.parquet"],
        ["2024.parquet"],
        ["p=a/0.parquet", "p=b/report.pdf"],
    ],
)
def test_files_that_a_person_named_are_not_removed_by_path(lochan, tmp_path, names):
    root = tmp_path / "saved"
    for name in names:
        put(root / name, id=[1])
    before = contents(root)
    for statement in [
        f"INSERT OVERWRITE '{root}' SELECT * FROM '{root}'",
        f"CREATE OR REPLACE TABLE hive.`{root}` AS SELECT 2 AS id",
        f"DELETE FROM '{root}'",
        f"DROP TABLE '{root}' PURGE",
    ]:
        assert "none is removed" in lochan.error(statement), statement
    done = lochan.run("sql", f"CREATE TABLE t LOCATION '{root}'; DROP TABLE t PURGE")
    assert "none is removed" in done.stderr
    assert contents(root) == before


def test_files_that_engines_named_or_a_catalog_declares_are_removed(lochan, tmp_path):
    engines = ["part-00000-a.c000.snappy.parquet", "part.0.parquet", "data_0.parquet", "000000_0"]
    for name in [*engines, "3f2a9c01d5-0.parquet"]:
        put(tmp_path / "t" / name, id=[1])
    put(tmp_path / "u/orders.parquet", id=[1])
    check(
        lochan,
        f"INSERT OVERWRITE '{tmp_path}/t' VALUES (2)",
        (f"SELECT * FROM '{tmp_path}/t'", [(2,)]),
        f"CREATE TABLE u (id INT) USING hive LOCATION '{tmp_path}/u'; TRUNCATE TABLE u",
    )
    assert list((tmp_path / "u").iterdir()) == []


def test_no_part_of_another_table_is_hive(lochan, tmp_path):
    put(tmp_path / "d/p=a/0.parquet", id=[1])
    lochan.run("convert", tmp_path / "d", "--to", "delta")
    lochan.sql(f"CREATE TABLE iceberg.`{tmp_path}/i` AS SELECT 1 AS id")
    parts = ["d/_delta_log", "d/_change_data/p=a", "d/Xy", "i/data/0110/10010111/p=a"]
    for part in parts:
        put(tmp_path / part / "00000000000000000010.checkpoint.parquet", id=[1])
    before = contents(tmp_path)
    for part in parts:
        assert "belongs to a table" in lochan.error(f"DROP TABLE '{tmp_path}/{part}' PURGE"), part
    assert contents(tmp_path) == before


def test_a_new_table_takes_in_no_files_of_a_failed_one(lochan, tmp_path):
    rows = "PARTITIONED BY (p) AS SELECT 1 AS id, 'a' AS p"
    lochan.sql(f"CREATE TABLE delta.`{tmp_path}/t` {rows}")
    shutil.rmtree(tmp_path / "t/_delta_log")
    assert "move it away" in lochan.error(f"CREATE TABLE hive.`{tmp_path}/t` {rows}")


def test_an_overwrite_keeps_a_partition_that_is_a_link(lochan, tmp_path):
    put(tmp_path / "disk/0.parquet", id=[1])
    put(tmp_path / "t/p=b/0.parquet", id=[2])
    (tmp_path / "t/p=a").symlink_to(tmp_path / "disk")
    table = f"'{tmp_path}/t'"
    check(
        lochan, f"INSERT OVERWRITE {table} VALUES (3, 'a')", (f"SELECT * FROM {table}", [(3, "a")])
    )
    assert [path.name for path in (tmp_path / "t").iterdir()] == ["p=a"]


def test_an_overwrite_sees_an_unregistered_folder_in_any_spelling(lochan, tmp_path):
    put(tmp_path / "t/m=05/c=a%20b/0.parquet", id=[1])
    trap(tmp_path / "t/m=06")
    lochan.sql(f"CREATE TABLE t (id INT) PARTITIONED BY (m INT, c STRING) LOCATION '{tmp_path}/t'")
    overwrite = "INSERT OVERWRITE t PARTITION (m = 5, c = 'a b') VALUES (2)"
    assert "has files but is not registered" in lochan.error(overwrite)
    check(
        lochan,
        f"ALTER TABLE t ADD PARTITION (m = 5, c = 'a b'); {overwrite}",
        ("SELECT id FROM t WHERE m = 5", [(2,)]),
    )


def test_a_write_leaves_the_types_of_partition_columns_alone(lochan, tmp_path):
    text, nulls, real = (f"hive.`{tmp_path}/{name}`" for name in ("text", "nulls", "real"))
    create = "CREATE TABLE {} PARTITIONED BY (p) AS SELECT 1 AS id, {} AS p".format
    check(
        lochan,
        create(text, "'x'"),
        f"INSERT INTO {text} VALUES (2, '42'); DELETE FROM {text} WHERE p = 'x'",
        (f"SELECT p FROM {text}", [("42",)]),
        create(nulls, "CAST(NULL AS STRING)"),
        f"INSERT INTO {nulls} VALUES (2, '42')",
        (f"SELECT max(p) FROM {nulls}", [("42",)]),
        create(real, "9.5d"),
        f"INSERT INTO {real} VALUES (2, 10.5d), (3, CAST('NaN' AS DOUBLE))",
        (f"SELECT id FROM {real} ORDER BY p", [(1,), (2,), (3,)]),
    )


def test_the_rows_that_match_do_not_depend_on_the_folders_left_out(lochan, tmp_path):
    put(tmp_path / "t/y=1/k=7/d=2024-05-01/0.parquet", id=[1], s=["07"])
    put(tmp_path / "t/y=1/k=10/d=2024-05-02/0.parquet", id=[2], s=["10"])
    put(tmp_path / "t/y=2/k=007/d=never/0.parquet", id=[3], s=["007"])
    neutral = ["k = 7", "k > 8", "k IN ('7', NULL)", "d > '2024-05-01'", "k IS NOT NULL"]
    tests = ["k = '007'", "k > '8'", "k IN ('07', '10')", "k = s", "d = '2024-5-1'", *neutral]
    query = f"SELECT id FROM '{tmp_path}/t' WHERE {{}} = 1 AND {{}} ORDER BY id".format
    found = results(lochan, [query(y, test) for test in tests for y in ("y", "y + 0 * id")])
    assert found[::2] == found[1::2]
    assert found[0] == []
    trap(tmp_path / "t/y=3")
    assert results(lochan, [query("y", test) for test in neutral]) == found[-10::2]


def test_a_definition_that_repeats_a_column_is_refused(lochan, tmp_path):
    put(tmp_path / "t/0.parquet", id=[1])
    definition = {"columns": [{"name": "id", "type": "BIGINT"}] * 2, "partitioned-by": []}
    (tmp_path / "t/_lochan_hive.json").write_text(json.dumps(definition))
    assert "_lochan_hive.json" in lochan.error(f"SELECT * FROM '{tmp_path}/t'")


def test_a_new_partitioning_waits_for_unregistered_folders(lochan, tmp_path):
    root = tmp_path / "sales"
    lochan.sql(f"""
        CREATE TABLE hive.`{root}` PARTITIONED BY (y) AS
            SELECT * FROM (VALUES (1, 'a', 2024), (2, 'b', 2025)) v(id, k, y);
        CREATE TABLE t (id INT, k STRING) PARTITIONED BY (y INT) LOCATION '{root}';
        ALTER TABLE t ADD PARTITION (y = 2024)""")
    replace = "CREATE OR REPLACE TABLE t USING hive PARTITIONED BY (k) AS SELECT id, y, k FROM t"
    assert "y=2025 has files but is not registered" in lochan.error(replace)
    assert lochan.rows("SELECT id FROM t") == [(1,)]
    lochan.sql(f"MSCK REPAIR TABLE t; {replace}")
    assert lochan.rows("SELECT id, y, k FROM t ORDER BY id") == [(1, 2024, "a"), (2, 2025, "b")]
