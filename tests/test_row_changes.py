"""What DELETE, UPDATE, MERGE and upserts do to files, and how they bear large sources."""

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from sql_script import check, files_of, results
from table_kinds import COPYING, OVERLAYING, each_mode

PATHS = "SELECT file_path FROM t.files WHERE content = 0"


def three_files(lochan, kind):
    lochan.sql(f"""CREATE TABLE t (id INT, g STRING, n INT) {kind.using("g")};
        INSERT INTO t VALUES (1, 'a', 0), (5, 'a', 0), (2, 'b', 0), (6, 'b', 0), (3, 'c', 0)""")


def folders(paths):
    return sorted(path.split("/")[-2] for (path,) in paths)


@pytest.mark.parametrize(
    "statement",
    [
        "DELETE FROM t WHERE id = 5",
        "UPDATE t SET n = 1 WHERE id = 5",
        """MERGE INTO t USING (VALUES (5, 1), (6, 0)) s(id, n) ON t.id = s.id
           WHEN MATCHED AND s.n > t.n THEN UPDATE SET n = s.n""",
    ],
    ids=["delete", "update", "merge"],
)
@each_mode
def test_only_files_with_changed_rows_are_touched(lochan, kind, statement):
    three_files(lochan, kind)
    deletes = "SELECT record_count FROM t.files WHERE content = 1"
    before, _, after, overlays = results(lochan, [PATHS, statement, PATHS, deletes])
    assert folders(set(before) - set(after)) == (["g=a"] if kind is COPYING else [])
    assert overlays == ([(1,)] if kind is OVERLAYING else [])


@each_mode
def test_whole_files_are_dropped_unread(lochan, kind):
    three_files(lochan, kind)
    for path in lochan.warehouse.rglob("g=a/*.parquet"):
        path.write_bytes(b"unreadable")
    assert "2 rows" in lochan.run("sql", "DELETE FROM t WHERE g = 'a'").stderr
    assert folders(lochan.rows("SELECT file_path FROM t.files")) == ["g=b", "g=c"]


def test_merge_opens_no_file_that_its_keys_rule_out(lochan):
    three_files(lochan, COPYING)
    for path in lochan.warehouse.rglob("g=c/*.parquet"):
        path.write_bytes(b"unreadable")
    check(
        lochan,
        """MERGE INTO t USING (VALUES (1L, 7), (6L, 8)) s(id, n) ON s.id = t.id
           WHEN MATCHED THEN UPDATE SET t.n = s.n""",
        ("SELECT id, n FROM t WHERE g < 'c' ORDER BY id", [(1, 7), (2, 0), (5, 0), (6, 8)]),
    )


def test_a_statement_that_changes_nothing_commits_nothing(lochan):
    three_files(lochan, COPYING)
    before = files_of(lochan)
    lochan.sql("""DELETE FROM t WHERE id = 4; UPDATE t SET n = 1 WHERE id = 4; OPTIMIZE t;
        INSERT OVERWRITE t DYNAMIC SELECT * FROM t WHERE id = 4;
        MERGE INTO t USING (SELECT * FROM t WHERE id = 4) s ON t.id = s.id
        WHEN MATCHED THEN DELETE""")
    assert files_of(lochan) == before


def test_rows_that_move_make_one_file_for_each_partition(lochan):
    three_files(lochan, COPYING)
    _, paths = results(lochan, ["UPDATE t SET g = 'z' WHERE id < 4", PATHS])
    assert folders(paths) == ["g=a", "g=b", "g=z"]


@each_mode
def test_members_of_structs_are_assigned(lochan, kind):
    check(
        lochan,
        f"""CREATE TABLE t (id INT, s STRUCT<a: INT, b: STRUCT<c: BIGINT, d: STRING>>)
            {kind.using()}""",
        "INSERT INTO t VALUES (1, struct(1, struct(2, 'x'))), (2, NULL), (3, NULL)",
        "UPDATE t SET s.b.c = id * 10, t.s.a = s.a + 1 WHERE id < 3",
        """MERGE INTO t USING (VALUES (3)) v(id) ON t.id = v.id WHEN MATCHED THEN
           UPDATE SET s.b = named_struct('d', 'y', 'c', v.id)""",
        (
            "SELECT id, s.a, s.b.c, s.b.d FROM t ORDER BY id",
            [(1, 2, 10, "x"), (2, None, 20, None), (3, None, 3, "y")],
        ),
    )


def test_keys_of_different_types_match_as_equality_does(lochan):
    merge = "MERGE INTO t USING (VALUES {}) s(k) ON t.{} = s.k WHEN MATCHED THEN UPDATE SET n = {}"
    check(
        lochan,
        "CREATE TABLE t (id INT, x DOUBLE, d DATE, n INT)",
        "INSERT INTO t VALUES (1, 0.0, '2024-01-01', 0), (2, double('NaN'), '2024-01-02', 0)",
        merge.format("(1.0), (2.5), (5000000000)", "id", "n + 1"),
        merge.format("(double('-0.0')), (double('NaN'))", "x", "n + 10"),
        merge.format("('2024-01-02')", "d", "n + 100"),
        merge.format("(TIMESTAMP '2024-01-01'), (TIMESTAMP '2024-01-02 08:00')", "d", "n + 1000"),
        merge.format("('02')", "id", "n + 10000"),
        ("SELECT n FROM t ORDER BY id", [(1011,), (10110,)]),
    )


MERGE = "MERGE INTO t USING (VALUES (1, 5), (1, 6), (9, NULL)) s(id, n) ON t.id = s.id WHEN "


def test_a_statement_that_fails_leaves_no_trace(lochan):
    lochan.sql("""CREATE TABLE t (id INT, g STRING, n INT NOT NULL) PARTITIONED BY (g);
        INSERT INTO t VALUES (1, 'a', 0), (2, 'b', 2147483647)""")
    before = files_of(lochan)
    for statement, message in [
        ("UPDATE t SET n = n + 1", "overflow"),
        ("UPDATE t SET n = NULL WHERE id = 2", "NULL"),
        ("UPDATE t SET n = 'x' WHERE id = 99", "STRING"),
        ("UPDATE t SET n = 1, N = 2", "more than once"),
        ("UPDATE t SET n.x = 1", "not a struct"),
        (MERGE + "MATCHED THEN UPDATE SET n = s.n", "multiple source rows"),
        (MERGE + "MATCHED THEN UPDATE SET *", "each of the table's columns"),
        (MERGE + "NOT MATCHED THEN INSERT (id, n) VALUES (id, n)", "NULL"),
        (MERGE + "NOT MATCHED THEN INSERT VALUES (id, n)", "2 values for 3 columns"),
        (MERGE + "NOT MATCHED THEN INSERT (id, n) VALUES (t.id, 1)", "unknown column 't'"),
        (MERGE + "MATCHED THEN DELETE WHEN MATCHED AND s.n = 5 THEN DELETE", "only the last"),
    ]:
        assert message in lochan.error(statement), statement
    assert files_of(lochan) == before


def test_upsert(lochan, tmp_path):
    def upsert(status=0, **columns):
        pq.write_table(pa.table(columns), tmp_path / "in.parquet")
        arguments = ["t", tmp_path / "in.parquet", "--mode", "upsert", "--key", "id"]
        return lochan.run("load", *arguments, status=status).stderr

    three_files(lochan, COPYING)
    before = lochan.rows(PATHS)
    assert "updated 1 and inserted 1" in upsert(ID=[1, 2, None], n=[0, 7, 8])
    assert folders(set(before) - set(lochan.rows(PATHS))) == ["g=b"]
    assert "updated 1 and inserted 0" in upsert(id=[None, 3], n=[9, 0])
    assert "the key (44)" in upsert(status=1, id=[44, 1, 44], n=[1, 2, 3])
    assert lochan.rows("SELECT * FROM t WHERE n > 0 ORDER BY id") == [(None, None, 9), (2, "b", 7)]


@pytest.fixture
def large(tmp_path):
    """A table's rows and a source, each several times the size that 1MB of memory holds."""
    duck = duckdb.connect(config={"autoinstall_known_extensions": False, "threads": 1})
    for name, rows in [("t", "range(40000)"), ("s", "range(10000, 70000, 2)")]:
        duck.execute(f"""CREATE TABLE {name} AS
            SELECT nullif(range, 30000) AS id,
                   (range + ascii('{name}') * (range % 7 = 0)::INT) % 5 AS g,
                   '{name}' || md5(range::VARCHAR) AS note, [range, NULL] AS items
            FROM {rows} ORDER BY hash(range)""")
        duck.execute(f"COPY {name} TO '{tmp_path / name}.parquet' (ROW_GROUP_SIZE 4096)")
    return duck


def load_large(lochan, kind, tmp_path):
    lochan.sql(f"CREATE TABLE t {kind.using('g')} AS SELECT * FROM '{tmp_path}/t.parquet'")


def assert_same_rows(duck, found, query):
    duck.register("found", found)
    difference = f"(FROM found EXCEPT ALL ({query})) UNION ALL (({query}) EXCEPT ALL FROM found)"
    assert duck.execute(difference).fetchall() == []


@each_mode
def test_a_merge_spills_past_the_memory_limit(lochan, kind, large, tmp_path, monkeypatch):
    load_large(lochan, kind, tmp_path)
    merge = f"""MERGE INTO t USING '{tmp_path}/s.parquet' s ON t.id <=> s.id
        WHEN MATCHED AND s.id % 3 = 0 THEN DELETE
        WHEN MATCHED THEN UPDATE SET note = t.note || s.note, g = s.g
        WHEN NOT MATCHED THEN INSERT *
        WHEN NOT MATCHED BY SOURCE AND id < 500 THEN DELETE"""
    with monkeypatch.context() as patch:
        patch.setenv("TMPDIR", str(tmp_path / "missing"))
        assert "missing" in lochan.run("sql", "--memory-limit", "1MB", merge, status=1).stderr
    lochan.sql(merge, "--memory-limit", "1MB")
    same = "t.id IS NOT DISTINCT FROM s.id"
    expected = f"""SELECT t.id, s.g, t.note || s.note, t.items FROM t JOIN s ON {same}
                   WHERE (s.id % 3 = 0) IS NOT TRUE
        UNION ALL FROM s ANTI JOIN t ON {same}
        UNION ALL FROM t ANTI JOIN s ON {same} WHERE t.id >= 500"""
    assert_same_rows(large, lochan.arrow("SELECT * FROM t"), expected)

    version = lochan.rows("DESCRIBE HISTORY t")[0][0]
    changes = f"SELECT id, g, note, items FROM table_changes('t', {version})"
    deleted = lochan.arrow(f"{changes} WHERE _change_type = 'delete'", "--memory-limit", "1MB")
    assert_same_rows(large, deleted, f"FROM t EXCEPT ALL ({expected})")


def test_a_spilled_merge_still_finds_multiple_source_rows(lochan, large, tmp_path):
    load_large(lochan, COPYING, tmp_path)
    large.execute(f"COPY (FROM s UNION ALL FROM s WHERE id = 39998) TO '{tmp_path}/s.parquet'")
    merge = f"""MERGE INTO t USING '{tmp_path}/s.parquet' s ON t.id = s.id
                WHEN MATCHED THEN UPDATE SET *"""
    assert "multiple" in lochan.run("sql", "--memory-limit", "1MB", merge, status=1).stderr


def test_a_large_source_with_no_key_is_joined_in_blocks(lochan, large, tmp_path):
    lochan.sql("""CREATE TABLE t (id BIGINT, note STRING);
                  INSERT INTO t VALUES (1, 'x'), (10001, 'y'), (69001, 'z')""")
    merge = f"""MERGE INTO t USING '{tmp_path}/s.parquet' s ON s.id > t.id AND s.id < t.id + 2
        WHEN MATCHED THEN UPDATE SET note = s.note WHEN NOT MATCHED THEN INSERT *
        WHEN NOT MATCHED BY SOURCE THEN DELETE"""
    lochan.sql(merge, "--memory-limit", "1MB")
    expected = "SELECT id - coalesce(id IN (10002, 69002), FALSE)::INT, note FROM s"
    assert_same_rows(large, lochan.arrow("SELECT * FROM t"), expected)


def test_a_dynamic_overwrite_takes_just_its_hours(lochan):
    check(
        lochan,
        "CREATE TABLE t (ts TIMESTAMP, n INT)",
        "INSERT INTO t VALUES ('2024-01-01 23:30', 1), ('2024-01-01 22:30', 2), (NULL, 3)",
        "ALTER TABLE t ADD PARTITION FIELD hour(ts)",
        "INSERT INTO t VALUES ('1969-12-31 23:10', 4), ('1970-01-01 00:00', 5)",
        """INSERT OVERWRITE t DYNAMIC
           VALUES ('2024-01-01 23:59', 6), ('1969-12-31 23:00', 7), (NULL, 8)""",
        ("SELECT n FROM t ORDER BY n", [(2,), (5,), (6,), (7,), (8,)]),
    )
