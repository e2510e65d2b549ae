"""INSERT, DELETE, UPDATE, MERGE, time travel and maintenance, as statements."""

import subprocess
import time
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
from sql_script import check, files_of


def test_each_value_is_assigned_to_its_column(lochan):
    check(
        lochan,
        "CREATE TABLE t (id BIGINT, x DOUBLE, m DECIMAL(5,2), d DATE, tags MAP<STRING, BIGINT>)",
        """INSERT INTO t VALUES (9007199254740993, 1, 2, '2024-02-29', map('a', 1)),
                                (1.0, 0.5, -1.5, DATE '1969-12-31', NULL),
                                (1 + 1, DEFAULT, NULL, NULL, NULL)""",
        "INSERT INTO t (m, id) SELECT 3, 4",
        "INSERT INTO TABLE t BY NAME SELECT 7 AS x, 5 AS id",
        (
            "SELECT id, x, m, d, tags['a'] FROM t ORDER BY id",
            [
                (1, Decimal("0.5"), Decimal("-1.5"), "1969-12-31", None),
                (2, None, None, None, None),
                (4, None, 3, None, None),
                (5, 7, None, None, None),
                (9007199254740993, 1, 2, "2024-02-29", 1),
            ],
        ),
    )


def test_a_hundred_thousand_rows_of_values(lochan):
    rows = ",\n".join(f"({i}, 'row {i}', {-i}.5)" for i in range(100_000))
    script = f"CREATE TABLE t (id BIGINT, name STRING, x DOUBLE); INSERT INTO t VALUES {rows}"
    assert "Inserted 100000 rows" in lochan.run("sql", input=script).stderr
    assert lochan.rows("SELECT count(DISTINCT name), sum(id), min(x) FROM t") == [
        (100_000, 4_999_950_000, Decimal("-99999.5"))
    ]


def test_overwrites(lochan):
    everything = "SELECT id, year FROM t ORDER BY id"
    check(
        lochan,
        "CREATE TABLE t (id INT, year INT) PARTITIONED BY (year)",
        "INSERT INTO t VALUES (1, 2023), (2, 2024), (3, NULL)",
        "INSERT INTO t PARTITION (year = '2023') SELECT 4",
        "INSERT OVERWRITE t PARTITION (year = 2024) (id) VALUES (5), (6)",
        "INSERT OVERWRITE t PARTITION (year = NULL) VALUES (7)",
        (everything, [(1, 2023), (4, 2023), (5, 2024), (6, 2024), (7, None)]),
        "INSERT OVERWRITE t DYNAMIC VALUES (8, 2023), (9, 2025)",
        (everything, [(5, 2024), (6, 2024), (7, None), (8, 2023), (9, 2025)]),
        "INSERT OVERWRITE TABLE t PARTITION (year) SELECT id + 10, year FROM t WHERE id > 7",
        (everything, [(18, 2023), (19, 2025)]),
        ("SELECT count(*) FROM t.snapshots", [(6,)]),
        "TRUNCATE TABLE t",
        (everything, []),
    )


def test_delete_update_and_merge(lochan, tmp_path):
    pq.write_table(pa.table({"id": [9], "n": [90]}), tmp_path / "more.parquet")
    everything = "SELECT * FROM t ORDER BY id"
    check(
        lochan,
        "CREATE TABLE t (id INT, n INT)",
        "INSERT INTO t VALUES (1, 10), (2, 20), (3, 30), (4, 40), (5, 50)",
        "DELETE FROM t AS x WHERE x.id = 5",
        "UPDATE t SET t.n = n + 1 WHERE id < 3",
        """MERGE INTO t USING (VALUES (1, 0), (2, 5), (6, 60), (7, 70)) s(id, n) ON t.id = s.id
           WHEN MATCHED AND s.n = 0 THEN DELETE
           WHEN MATCHED THEN UPDATE SET n = t.n + s.n
           WHEN NOT MATCHED AND s.id = 6 THEN INSERT *
           WHEN NOT MATCHED BY TARGET THEN INSERT (id) VALUES (s.id)
           WHEN NOT MATCHED BY SOURCE AND id = 3 THEN DELETE
           WHEN NOT MATCHED BY SOURCE THEN UPDATE SET n = -1""",
        (everything, [(2, 26), (4, -1), (6, 60), (7, None)]),
        "CREATE TABLE updates AS SELECT 7 AS id, 77 AS n",
        "MERGE INTO t USING updates ON t.id = updates.id WHEN MATCHED THEN UPDATE SET *",
        f"""MERGE INTO t a USING '{tmp_path}/more.parquet' b ON a.id = b.id
            WHEN NOT MATCHED THEN INSERT VALUES (b.id, b.n)""",
        """MERGE INTO t USING (SELECT min(id) AS low FROM t) s ON id = low
           WHEN MATCHED THEN DELETE""",
        (everything, [(4, -1), (6, 60), (7, 77), (9, 90)]),
    )


def test_summaries_go_to_standard_error(lochan):
    done = lochan.run(
        "sql",
        """CREATE TABLE t AS VALUES (1), (2), (3); INSERT INTO t VALUES (4);
           UPDATE t SET col1 = 0 WHERE col1 < 3; DELETE FROM t WHERE col1 = 4""",
    )
    assert done.stdout == ""
    assert done.stderr.splitlines() == [
        "Created table default.t with 3 rows in 1 file",
        "Inserted 1 row into default.t in 1 file",
        "Updated 2 rows of default.t",
        "Deleted 1 row from default.t",
    ]


def test_an_insert_that_reads_its_own_table_is_serializable(lochan):
    lochan.sql("CREATE TABLE t AS SELECT 0 AS n")
    command = lochan.command("sql", "INSERT INTO t SELECT max(n) + 1 FROM t;" * 5)
    writers = [subprocess.Popen(command, stderr=subprocess.DEVNULL) for _ in range(3)]
    assert [writer.wait() for writer in writers] == [0, 0, 0]
    assert lochan.rows("SELECT n FROM t ORDER BY n") == [(n,) for n in range(16)]


def test_time_travel(lochan):
    lochan.sql("CREATE TABLE t AS SELECT 1 AS n")
    time.sleep(0.01)
    lochan.sql("INSERT INTO t VALUES (2)")
    second, first = lochan.sql("DESCRIBE HISTORY t")
    assert (second["parent"], second["is_current"]) == (first["version"], True)
    assert first["operation"] == "append"
    check(
        lochan,
        (f"SELECT n FROM t VERSION AS OF {first['version']}", [(1,)]),
        (f"SELECT o.n FROM t FOR SYSTEM_VERSION AS OF '{first['version']}' o", [(1,)]),
        (f"SELECT n FROM t TIMESTAMP AS OF '{first['timestamp']}'", [(1,)]),
        ("SELECT count(*) FROM t TIMESTAMP AS OF current_timestamp()", [(2,)]),
        (f"SELECT count(*) FROM t.files VERSION AS OF {first['version']}", [(1,)]),
        (f"SELECT n, _change_type FROM table_changes('t', {second['version']})", [(2, "insert")]),
        (f"SELECT n FROM table_changes('t', '1999-01-01', {first['version']})", [(1,)]),
        f"ALTER TABLE t CREATE TAG old AS OF VERSION {first['version']}",
        "ALTER TABLE t CREATE BRANCH work",
        "INSERT INTO t.branch_work VALUES (30)",
        "UPDATE t.branch_work SET n = 10 WHERE n = 1",
        "DELETE FROM default.t.branch_work WHERE n = 2",
        ("SELECT sum(n) FROM t VERSION AS OF 'work'", [(40,)]),
        ("SELECT sum(t.n) FROM t.branch_work", [(40,)]),
        ("SELECT n FROM t.tag_old", [(1,)]),
        ("SELECT sum(n) FROM t", [(3,)]),
        "RESTORE TABLE t TO VERSION AS OF 'old'",
        ("SELECT n FROM t", [(1,)]),
    )
    assert "nope" in lochan.error("SELECT * FROM t VERSION AS OF 'nope'")
    assert "-2" in lochan.error(f"SELECT * FROM t VERSION AS OF {2**64 - 2}").split("\n")[0]
    assert "1999" in lochan.error("SELECT * FROM t TIMESTAMP AS OF '1999-01-01'")


def test_maintenance(lochan, tmp_path):
    pq.write_table(pa.table({"n": pa.array([3], pa.int32())}), tmp_path / "outside.parquet")
    check(
        lochan,
        "CREATE TABLE t AS SELECT 1 AS n",
        "INSERT INTO t VALUES (2)",
        f"CALL system.add_files(table => 't', source_table => '`parquet`.`{tmp_path}/*.parquet`')",
        ("SELECT count(*) FROM t.files", [(3,)]),
        "OPTIMIZE t WHERE n > 0",
        ("SELECT count(*) FROM t.files", [(1,)]),
        "VACUUM t",
    )
    before = files_of(lochan)
    assert "FORCE" in lochan.error("VACUUM t RETAIN 0 HOURS")
    doomed = [path for (path,) in lochan.rows("VACUUM t RETAIN 0 HOURS FORCE DRY RUN")]
    assert sum(path.endswith(".parquet") for path in doomed) == 2
    assert files_of(lochan) == before
    check(lochan, "VACUUM t RETAIN 0 HOURS FORCE", ("SELECT sum(n) FROM t", [(6,)]))
    assert sum(path.suffix == ".parquet" for path in files_of(lochan)) == 1
    assert (tmp_path / "outside.parquet").exists()


BAD_STATEMENTS = [
    ("INSERT INTO t VALUES (2, 'a', 1), (3000000000, 'b', 1)", "3000000000"),
    ("INSERT INTO t VALUES (2.5, 'a', 1)", "2.5"),
    ("INSERT INTO t VALUES (2, 'a', 1.005)", "1.005"),
    ("INSERT INTO t VALUES ('two', 'a', 1)", "column 'id'"),
    ("INSERT INTO t VALUES (2, 'a', 1), (NULL, 'b', 1)", "id"),
    ("INSERT INTO t (k) VALUES ('a')", "id"),
    ("INSERT INTO t VALUES (2, 'a')", "needs 3 columns (id, k, m)"),
    ("INSERT INTO t SELECT 1, 'a', 1, 1", "the rows have 4"),
    ("INSERT INTO t (id, nope) VALUES (2, 3)", "nope"),
    ("INSERT INTO t (id, ID) VALUES (2, 3)", "more than once"),
    ("INSERT INTO t SELECT id, k, m * 1000 FROM t", "column 'm'"),
    ("INSERT OVERWRITE t PARTITION (id = 1) VALUES ('a', 1)", "not a partition column"),
    ("INSERT OVERWRITE t SELECT 1 DIV (id - 1), k, m FROM t", "zero"),
    ("INSERT INTO t.files VALUES (1)", "not on .files"),
    ("UPDATE t SET id = NULL", "id"),
    ("UPDATE t SET nope = 1", "nope"),
    ("DELETE FROM t WHERE k", "BOOLEAN"),
    ("MERGE INTO t USING VALUES (1), (1) s(x) ON id = x WHEN MATCHED THEN UPDATE SET m = 0", "row"),
    ("MERGE INTO t USING t s ON true WHEN MATCHED THEN DELETE WHEN MATCHED THEN DELETE", "never"),
    ("ALTER TABLE t ADD PARTITION FIELD month(id)", "INT"),
    ("ALTER TABLE t ADD COLUMNS (fine INT, k INT)", "k"),
    ("CREATE OR REPLACE TABLE t AS SELECT CAST(k AS INT) AS n FROM t", "INT"),
]


def test_bad_input_leaves_the_table_as_it_was(lochan):
    check(
        lochan,
        "CREATE TABLE t (id INT NOT NULL, k STRING, m DECIMAL(4,2)) PARTITIONED BY (k)",
        "INSERT INTO t VALUES (1, 'a', 1)",
    )
    before = files_of(lochan)
    for statement, words in BAD_STATEMENTS:
        assert words in lochan.error(statement).split("\n")[0], statement
        assert files_of(lochan) == before, statement
    assert lochan.rows("SELECT * FROM t") == [(1, "a", 1)]
