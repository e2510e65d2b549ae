"""Adding, dropping, renaming, moving and retyping columns."""

from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
from pyiceberg.table import StaticTable
from sql_script import check, files_of


def data_files(lochan):
    return sorted(lochan.warehouse.rglob("*.parquet"))


def in_pyiceberg(lochan):
    newest = max(lochan.warehouse.rglob("*.metadata.json"))
    return StaticTable.from_metadata(str(newest)).scan().to_arrow().to_pylist()


def test_nested_fields_evolve_with_no_rewrite(lochan):
    lochan.sql("""CREATE TABLE t (s STRUCT<a: INT, b: STRING>, l ARRAY<STRUCT<x: FLOAT, y: INT>>,
                                  m MAP<STRING, STRUCT<p: DECIMAL(3,1)>>, k ARRAY<INT>);
        INSERT INTO t VALUES (struct(1, 'old'), array(struct(0.5, 2)), map('k', struct(1.5)),
                              array(7))""")
    before = data_files(lochan)
    for edit in [
        "DROP COLUMN s.b",
        "ADD COLUMNS (s.b STRING FIRST, l.z INT AFTER x, m.value.q DATE)",
        "RENAME COLUMN l.element.y TO w",
        "ALTER COLUMN s.a TYPE BIGINT",
        "ALTER COLUMN l.element.x TYPE DOUBLE",
        "ALTER COLUMN m.value.p TYPE DECIMAL(12,1)",
        "ALTER COLUMN k TYPE ARRAY<BIGINT>",
        "ALTER COLUMN s AFTER m",
    ]:
        lochan.sql(f"ALTER TABLE t {edit}")
    assert data_files(lochan) == before
    found = lochan.arrow("SELECT * FROM t")
    assert found.column_names == ["l", "m", "s", "k"]
    assert found.schema.field("s").type == pa.struct([("b", pa.string()), ("a", pa.int64())])
    expected = {
        "l": [{"x": 0.5, "z": None, "w": 2}],
        "m": [("k", {"p": Decimal("1.5"), "q": None})],
        "s": {"b": None, "a": 1},
        "k": [7],
    }
    assert found.to_pylist() == in_pyiceberg(lochan) == [expected]


def test_another_change_of_type_rewrites_the_rows(lochan):
    lochan.sql("""CREATE TABLE t (k STRING, s STRUCT<a: INT>, l ARRAY<STRING>) PARTITIONED BY (k);
        INSERT INTO t VALUES ('07', struct(1), array('1.50')), (NULL, NULL, NULL);
        ALTER TABLE t CREATE TAG before; ALTER TABLE t WRITE ORDERED BY k""")
    check(
        lochan,
        "ALTER TABLE t ALTER COLUMN k TYPE INT",
        "ALTER TABLE t ALTER COLUMN s.a TYPE STRING",
        "ALTER TABLE t ALTER COLUMN l.element TYPE DECIMAL(3,1)",
        ("SELECT k, s.a, l[0] FROM t WHERE k = 7", [(7, "1", Decimal("1.5"))]),
        ("SELECT count(*) FROM t.snapshots", [(4,)]),
        ("SELECT k, s.a FROM t VERSION AS OF 'before' WHERE k = '07'", [("07", 1)]),
    )
    assert {"k": 7, "s": {"a": "1"}, "l": [Decimal("1.5")]} in in_pyiceberg(lochan)
    assert "changed its type" in lochan.error("SELECT * FROM table_changes('t', 'before')")
    check(
        lochan,
        "RESTORE TABLE t TO VERSION AS OF 'before'",
        ("SELECT k, s.a FROM t WHERE k = '07'", [("07", 1)]),
    )


def test_edits_that_would_lose_something_are_refused(lochan):
    lochan.sql("""CREATE TABLE t (n BIGINT, x DOUBLE, v STRING, d DATE, s STRUCT<a: INT>,
                                  m MAP<INT, INT>) PARTITIONED BY (month(d));
        INSERT INTO t VALUES (5000000000, 1.5, '1.25', '2024-01-01', struct(NULL), NULL);
        ALTER TABLE t WRITE ORDERED BY n""")
    before = files_of(lochan)
    for edit, message in [
        ("ALTER COLUMN n TYPE INT", "5000000000"),
        ("ALTER COLUMN x TYPE BIGINT", "1.5"),
        ("ALTER COLUMN v TYPE DECIMAL(5,1)", "1.25"),
        ("ALTER COLUMN v TYPE DECIMAL(38,1)", "1.25"),
        ("ALTER COLUMN v TYPE INT", "1.25"),
        ("ALTER COLUMN d TYPE STRING", "partitioning"),
        ("ALTER COLUMN s TYPE INT", "cannot cast"),
        ("ALTER COLUMN s.a SET NOT NULL", "NULL"),
        ("ALTER COLUMN n AFTER n", "after itself"),
        ("ADD COLUMN r INT NOT NULL", "existing rows"),
        ("ADD COLUMN N INT", "already exists"),
        ("ADD COLUMN n.a INT", "not a struct"),
        ("RENAME COLUMN x TO d_month", "partition field"),
        ("RENAME COLUMN m.key TO k", "list or a map"),
        ("DROP COLUMN s.a", "only field"),
        ("DROP COLUMNS x, n", "sort order"),
        ("SET TBLPROPERTIES ('write.target-file-size-bytes' = 'big')", "big"),
    ]:
        assert message in lochan.error(f"ALTER TABLE t {edit}"), edit
    assert files_of(lochan) == before


def test_times_and_seconds_change_places_only_if_they_fit(lochan):
    lochan.sql("""CREATE TABLE t (ts TIMESTAMP, s DECIMAL(12,7));
        INSERT INTO t VALUES ('1970-01-01 00:00:01.25', 1.0000001)""")
    for edit in ("ts TYPE BIGINT", "ts TYPE DECIMAL(38,1)", "s TYPE TIMESTAMP"):
        assert "does not fit" in lochan.error(f"ALTER TABLE t ALTER COLUMN {edit}"), edit
    check(
        lochan,
        "UPDATE t SET ts = '1970-01-01 00:00:02', s = 1.5",
        "ALTER TABLE t ALTER COLUMN ts TYPE BIGINT",
        "ALTER TABLE t ALTER COLUMN s TYPE TIMESTAMP",
        ("SELECT ts FROM t WHERE s = '1970-01-01 00:00:01.5'", [(2,)]),
    )


def test_other_branches_are_respected(lochan):
    lochan.sql("""CREATE TABLE t (n INT); INSERT INTO t VALUES (1);
        ALTER TABLE t CREATE BRANCH side; INSERT INTO t.branch_side VALUES (NULL), (2)""")
    assert "branch side" in lochan.error("ALTER TABLE t ALTER COLUMN n TYPE STRING")
    assert "branch side" in lochan.error("ALTER TABLE t ALTER COLUMN n SET NOT NULL")
    check(
        lochan,
        "DELETE FROM t.branch_side WHERE n IS NULL OR n = 1",
        "ALTER TABLE t ALTER COLUMN n SET NOT NULL",
        ("SELECT n FROM t.branch_side", [(2,)]),
        ("SELECT n FROM t", [(1,)]),
    )
    assert "NULL" in lochan.error("INSERT INTO t VALUES (NULL)")


def test_restore_and_replace_leave_no_branch_behind(lochan):
    lochan.sql("""CREATE TABLE t (id INT, n INT); INSERT INTO t VALUES (NULL, 1);
        ALTER TABLE t CREATE TAG numbers; ALTER TABLE t ALTER COLUMN n TYPE STRING;
        ALTER TABLE t CREATE BRANCH side""")
    for statement in (
        "RESTORE TABLE t TO VERSION AS OF 'numbers'",
        "CREATE OR REPLACE TABLE t (id INT, n INT)",
        "CREATE OR REPLACE TABLE t (id INT NOT NULL, n STRING)",
        "CREATE OR REPLACE TABLE t (id INT, n STRING, more INT NOT NULL)",
    ):
        assert "branch side" in lochan.error(statement), statement
    check(
        lochan,
        "CREATE OR REPLACE TABLE t (id BIGINT, n STRING NOT NULL, more INT)",
        ("SELECT * FROM t.branch_side", [(None, "1", None)]),
        "ALTER TABLE t DROP BRANCH side",
        "RESTORE TABLE t TO VERSION AS OF 'numbers'",
        ("SELECT * FROM t", [(None, 1)]),
    )


def test_restore_widens_a_column_that_came_back_narrow(lochan):
    check(
        lochan,
        "CREATE TABLE t (id INT, n INT)",
        "INSERT INTO t VALUES (1, 1)",
        "ALTER TABLE t CREATE TAG narrow",
        "ALTER TABLE t ALTER COLUMN n TYPE BIGINT",
        "INSERT INTO t VALUES (2, 5000000000)",
        "ALTER TABLE t CREATE TAG wide",
        "ALTER TABLE t DROP COLUMN n",
        "RESTORE TABLE t TO VERSION AS OF 'narrow'",
        "RESTORE TABLE t TO VERSION AS OF 'wide'",
        ("SELECT n FROM t ORDER BY id", [(1,), (5000000000,)]),
    )


def test_a_former_name_works_until_it_is_taken(lochan):
    check(
        lochan,
        r"CREATE TABLE t (`a,\=b` INT, s STRUCT<x: INT>)",
        "INSERT INTO t VALUES (1, struct(2))",
        r"ALTER TABLE t RENAME COLUMN `a,\=b` TO qty",
        "ALTER TABLE t RENAME COLUMN qty TO amount",
        "ALTER TABLE t RENAME COLUMN s.x TO y",
        (r"SELECT `a,\=b`, QTY, s.x FROM t WHERE qty = 1", [(1, 1, 2)]),
        "ALTER TABLE t ALTER COLUMN amount TYPE STRING",
        ("SELECT qty FROM t", [("1",)]),
    )
    assert "amount" in lochan.run("sql", "SELECT qty FROM t").stderr
    assert "unknown column 'x'" in lochan.error("SELECT x FROM t")
    check(lochan, "ALTER TABLE t ADD COLUMN qty INT", ("SELECT qty FROM t", [(None,)]))


def test_a_new_schema_is_merged_on_append(lochan, tmp_path):
    lochan.sql("CREATE TABLE t (n INT, s STRUCT<a: INT>); INSERT INTO t VALUES (1, struct(1))")
    rows = {"s": [{"b": "x", "a": 2}], "N": [5_000_000_000], "tags": [["new"]]}
    pq.write_table(pa.table(rows), tmp_path / "in.parquet")
    lochan.run("load", "t", tmp_path / "in.parquet", status=1)
    lochan.run("load", "t", tmp_path / "in.parquet", "--merge-schema")
    assert lochan.sql("SELECT * FROM t ORDER BY n") == [
        {"n": 1, "s": {"a": 1, "b": None}, "tags": None},
        {"n": 5_000_000_000, "s": {"a": 2, "b": "x"}, "tags": ["new"]},
    ]
