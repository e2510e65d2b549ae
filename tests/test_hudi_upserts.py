"""Which row stays in a table with a record key, and where it is written."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hudi_kinds import each_type, using
from sql_script import check, results

COLUMNS = "(id INT, v STRING, ts INT, p STRING)"
ALL = "SELECT id, v FROM t ORDER BY id, v"
FIRST = "INSERT INTO t VALUES (1, 'a', 5, 'x'), (2, 'b', 5, 'x'), (3, 'c', 5, 'y')"


def start(type_):
    return [f"CREATE TABLE t {COLUMNS} {using(type_, 'p')}", FIRST]


def since(bound, until=""):
    until = until and f", '{until}'"
    return f"SELECT id FROM hudi_table_changes('t', 'latest_state', '{bound}'{until}) ORDER BY id"


def versions(lochan):
    return [row[0] for row in reversed(lochan.rows("DESCRIBE HISTORY t"))]


@each_type
@pytest.mark.parametrize(
    ("kind", "low", "high"),
    [
        ("STRING", "'10'", "'9'"),
        ("DOUBLE", "-1.5", "0.25"),
        ("DATE", "'1969-01-01'", "'2024-01-01'"),
    ],
)
def test_the_higher_row_wins_and_the_later_wins_a_tie(lochan, type_, kind, low, high):
    check(
        lochan,
        f"CREATE TABLE t (id INT, v STRING, ts {kind}) {using(type_)}",
        f"""INSERT INTO t VALUES (1, 'high', {high}), (1, 'low', {low}), (2, 'first', {low}),
            (2, 'second', {low}), (3, 'low', {low})""",
        (ALL, [(1, "high"), (2, "second"), (3, "low")]),
        f"INSERT INTO t VALUES (1, 'late', {low}), (2, 'third', {low}), (3, 'high', {high})",
        (ALL, [(1, "high"), (2, "third"), (3, "high")]),
    )


@each_type
def test_a_composite_key_may_hold_null_and_the_later_row_wins(lochan, type_):
    check(
        lochan,
        f"CREATE TABLE t (id INT, k STRING, v STRING) {using(type_, key='id,k', ordering='')}",
        "INSERT INTO t VALUES (1, NULL, 'a'), (1, '', 'b'), (1, 'k', 'c')",
        "INSERT INTO t VALUES (1, NULL, 'd'), (1, 'k', 'e'), (2, 'k', 'f')",
        (ALL, [(1, "b"), (1, "d"), (1, "e"), (2, "f")]),
    )


@each_type
def test_a_key_is_unique_within_its_folder(lochan, type_):
    check(
        lochan,
        *start(type_),
        "INSERT INTO t VALUES (1, 'other', 1, 'y'), (4, 'null', 1, NULL), (5, 'empty', 1, '')",
        "INSERT INTO t VALUES (4, 'empty', 2, ''), (5, 'null', 2, NULL)",
        (ALL, [(1, "a"), (1, "other"), (2, "b"), (3, "c"), (4, "empty"), (5, "null")]),
        "INSERT OVERWRITE t DYNAMIC VALUES (4, 'again', 0, '')",
        ("SELECT id, v FROM t WHERE id > 3", [(4, "again")]),
    )


@each_type
def test_a_key_stays_in_its_group_and_copied_rows_keep_their_stamps(lochan, type_):
    stamps = """SELECT substr(_hoodie_file_name, 1, 36), _hoodie_record_key, _hoodie_commit_time,
                _hoodie_commit_seqno FROM t ORDER BY id"""
    *_, before, _, after, _, compacted = results(
        lochan,
        [
            *start(type_),
            stamps,
            "INSERT INTO t VALUES (1, 'z', 6, 'x')",
            stamps,
            "OPTIMIZE t",
            stamps,
        ],
    )
    assert after[1:] == before[1:]
    assert after[0][:2] == before[0][:2]
    assert after[0][2] > before[0][2]
    assert compacted == after


@each_type
def test_a_deleted_key_comes_back_with_any_rank(lochan, type_):
    groups = "SELECT count(DISTINCT substr(_hoodie_file_name, 1, 36)) FROM t WHERE p = 'x'"
    check(
        lochan,
        *start(type_),
        "DELETE FROM t WHERE id = 1",
        "INSERT INTO t VALUES (1, 'higher', 6, 'x')",
        (groups, [(1 if type_ == "mor" else 2,)]),
        "DELETE FROM t WHERE id = 2",
        "INSERT INTO t VALUES (2, 'lower', 1, 'x')",
        (ALL, [(1, "higher"), (2, "lower"), (3, "c")]),
    )


@each_type
def test_a_row_that_is_marked_as_deleted_removes_its_key(lochan, type_):
    ids = "SELECT id FROM t ORDER BY id"
    check(
        lochan,
        f"CREATE TABLE t (id INT, ts INT, _hoodie_is_deleted BOOLEAN) {using(type_)}",
        "INSERT INTO t VALUES (1, 5, false), (2, 5, NULL), (3, 5, false), (4, 5, false)",
        "INSERT INTO t VALUES (1, 9, true), (2, 4, true), (3, 6, true), (3, 7, false)",
        "INSERT INTO t VALUES (7, 1, true)",
        (ids, [(2,), (3,), (4,)]),
        "INSERT INTO t VALUES (1, 6, false), (4, 6, false), (4, 6, true), (8, 1, NULL)",
        "UPDATE t SET _hoodie_is_deleted = true WHERE id = 2",
        (ids, [(1,), (3,), (8,)]),
        "INSERT OVERWRITE t VALUES (1, 1, true), (9, 1, false)",
        (ids, [(9,)]),
        "INSERT INTO t VALUES (9, 1, true)",
        (ids, []),
    )


@each_type
def test_update_sets_any_column_but_merges_no_rows(lochan, type_):
    check(
        lochan,
        *start(type_),
        "UPDATE t SET ts = 1, v = 'lower' WHERE id = 1",
        "UPDATE t SET p = 'y' WHERE id = 2",
        "UPDATE t SET id = id + 1",
        (
            "SELECT _hoodie_record_key, v, p FROM t ORDER BY id",
            [("2", "lower", "x"), ("3", "b", "y"), ("4", "c", "y")],
        ),
    )
    assert "the key (4)" in lochan.error("UPDATE t SET id = 4 WHERE id = 3")
    assert "the key (9)" in lochan.error("UPDATE t SET id = 9")
    assert "cannot be set" in lochan.error("UPDATE t SET _hoodie_commit_time = '1'")
    assert lochan.rows(ALL) == [(2, "lower"), (3, "b"), (4, "c")]


@each_type
def test_merge_obeys_the_ordering_field(lochan, type_):
    def merge(values, clauses):
        return f"MERGE INTO t USING (VALUES {values}) s(id, v, ts, p) ON t.id = s.id {clauses}"

    check(
        lochan,
        *start(type_),
        merge(
            "(1, 'late', 4, 'y'), (2, 'moved', 5, 'y'), (4, 'high', 2, 'x'), (4, 'low', 1, 'x')",
            "WHEN MATCHED THEN UPDATE SET * "
            "WHEN NOT MATCHED THEN INSERT VALUES (s.id, s.v, s.ts, s.p)",
        ),
        (ALL, [(1, "a"), (2, "moved"), (3, "c"), (4, "high")]),
        merge("(1, '', 4, ''), (2, '', 5, ''), (3, '', NULL, '')", "WHEN MATCHED THEN DELETE"),
        (ALL, [(1, "a"), (4, "high")]),
        "MERGE INTO t USING (VALUES (1)) s(id) ON t.id = s.id WHEN MATCHED THEN DELETE",
        (ALL, [(4, "high")]),
    )


@each_type
def test_merge_takes_the_highest_of_the_sources_rows_for_a_key(lochan, type_):
    changes = """(1, 'gone', 7), (1, 'old', 6), (2, 'gone', 6), (2, 'first', 7), (2, 'second', 7),
                 (2, 'old', 5), (4, 'new', 2), (4, 'old', 1)"""
    merge = f"""MERGE INTO t USING (VALUES {changes}) s(id, v, ts) ON t.id = s.id
                WHEN MATCHED AND s.v = 'gone' THEN DELETE
                WHEN MATCHED THEN UPDATE SET v = s.v, ts = s.ts
                WHEN NOT MATCHED THEN INSERT VALUES (s.id, s.v, s.ts, 'z')"""
    check(lochan, *start(type_), merge, (ALL, [(2, "second"), (3, "c"), (4, "new")]))
    assert "multiple" in lochan.error(merge.replace("v, ts)", "v, n)").replace("s.ts", "s.n"))


@each_type
def test_the_stamped_columns_of_the_input_are_ignored(lochan, type_):
    check(
        lochan,
        *start(type_),
        f"CREATE TABLE u {using(type_)} AS SELECT * FROM t",
        "INSERT INTO u SELECT * FROM t",
        "INSERT INTO u BY NAME SELECT 'old' AS _hoodie_commit_time, 4 AS id, 1 AS ts",
        (
            "SELECT count(*), max(_hoodie_partition_path), max(_hoodie_commit_time) < '3' FROM u",
            [(4, "", True)],
        ),
        "CREATE TABLE plain AS SELECT * FROM t",
        "INSERT INTO plain SELECT * FROM t",
        ("SELECT count(_hoodie_record_key) FROM plain", [(6,)]),
    )
    assert "needs 4 columns (id, v, ts, p)" in lochan.error("INSERT INTO t VALUES (1, 'a')")


@each_type
def test_a_table_with_no_key_keeps_equal_rows_apart(lochan, type_):
    keys = "SELECT _hoodie_record_key FROM t ORDER BY 1"
    *_, before, _, after, rows = results(
        lochan,
        [
            f"CREATE TABLE t (id INT, v STRING) {using(type_, key='', ordering='')}",
            *["INSERT INTO t VALUES (1, 'a'), (1, 'a'), (2, 'b')"] * 2,
            keys,
            "UPDATE t SET v = 'c' WHERE id = 2",
            keys,
            ALL,
        ],
    )
    assert (len(set(before)), after) == (6, before)
    assert rows == [(1, "a")] * 4 + [(2, "c")] * 2


def test_what_a_keyed_table_refuses(lochan, tmp_path):
    check(lochan, *start("cow"))
    assert "AS SELECT" in lochan.error("ALTER TABLE t ADD PARTITION FIELD v")
    pq.write_table(pa.table({"id": [1], "v": ["a"]}), path := tmp_path / "rows.parquet")
    assert "load the files" in lochan.error(f"CALL system.add_files('t', '{path}')")
    assert "record key" in lochan.run("load", "t", path, "--using=hudi", "--key=v", status=1).stderr
    assert "no moment" in lochan.error(since("1766743200"))
    assert "table_changes" in lochan.error(
        "CREATE TABLE u (id INT); SELECT * FROM hudi_table_changes('u', 'latest_state', 'earliest')"
    )


@each_type
def test_an_upsert_reads_only_where_its_keys_may_be(lochan, type_):
    """The other partition's file is ruined, and so are the pages of a group with other keys."""
    check(lochan, *start(type_), "INSERT INTO t VALUES (100, 'far', 1, 'x')")
    for path in lochan.warehouse.rglob("*.parquet"):
        ids = pq.ParquetFile(path).read()["id"].to_pylist()
        data = path.read_bytes()
        pages = len(data) - 8 - int.from_bytes(data[-8:-4], "little")
        if ids != [1, 2]:
            path.write_bytes(b"PAR1" + b"\xff" * (pages - 4) + data[pages:] * (ids == [100]))
    check(
        lochan,
        "INSERT INTO t VALUES (2, 'z', 6, 'x'), (200, 'new', 1, 'x')",
        (
            "SELECT v FROM t WHERE p = 'x' AND id IN (1, 2, 200) ORDER BY id",
            [("a",), ("z",), ("new",)],
        ),
    )


@each_type
def test_loads_that_outgrow_the_memory_limit(lochan, tmp_path, type_):
    def load(ids, ts):
        rows = {"id": [f"key-{n}" for n in ids], "ts": ts, "p": [n % 3 for n in ids]}
        pq.write_table(pa.table(rows), tmp_path / "rows.parquet", row_group_size=7000)
        properties = ["--property", f"type={type_}", "--property", "preCombineField=ts"]
        layout = ["--using", "hudi", "--key", "id", "--partition-by", "p", "--memory-limit", "8MB"]
        return lochan.run("load", "t", tmp_path / "rows.parquet", *layout, *properties).stderr

    assert "40000 rows" in load([*range(40000)] * 2, [5] * 40000 + [4] * 40000)
    assert "updated 10000 and inserted 30000" in load(range(20000, 70000), [4, 6] * 25000)
    assert lochan.rows(
        "SELECT ts, count(*), count(DISTINCT id) FROM t GROUP BY ts ORDER BY ts"
    ) == [
        (4, 15000, 15000),
        (5, 30000, 30000),
        (6, 25000, 25000),
    ]


def test_each_row_names_the_file_that_it_is_in(lochan, tmp_path):
    pq.write_table(pa.table({"id": range(30000)}), tmp_path / "rows.parquet")
    limit = ["--property", "hoodie.parquet.max.file.size=50000"]
    lochan.run("load", "t", tmp_path / "rows.parquet", "--using=hudi", "--key=id", *limit)
    files = list(lochan.warehouse.rglob("*.parquet"))
    assert len(files) > 1
    for path in files:
        assert set(pq.read_table(path)["_hoodie_file_name"].to_pylist()) == {path.name}
    assert lochan.value("SELECT count(DISTINCT _hoodie_commit_seqno) FROM t") == 30000


@each_type
def test_the_bounds_of_an_incremental_query(lochan, type_):
    check(
        lochan,
        *start(type_),
        "INSERT INTO t VALUES (1, 'd', 6, 'x'), (4, 'e', 6, 'x')",
        "UPDATE t SET v = 'f' WHERE id IN (3, 4)",
        "DELETE FROM t WHERE id = 1",
    )
    first, second, third, last = versions(lochan)[-4:]
    check(
        lochan,
        (since("earliest"), [(2,), (3,), (4,)]),
        (since("2001-01-01 00:00:00", first), [(1,), (2,), (3,)]),
        (since(first, second), [(1,), (4,)]),
        (since(first), [(3,), (4,)]),
        (since(third), []),
        (since(last, first), []),
        (since("29990101"), []),
        "OPTIMIZE t",
        "VACUUM t RETAIN 0 HOURS FORCE",
        (since(first), [(3,), (4,)]),
        (since(third), []),
    )
    assert "no longer" in lochan.error(since(first, second))


@each_type
def test_table_changes_leaves_out_rows_that_were_only_copied(lochan, type_):
    check(lochan, *start(type_), "UPDATE t SET v = 'z' WHERE id = 1", "DELETE FROM t WHERE id = 2")
    changes = f"SELECT id, v, _change_type FROM table_changes('t', {versions(lochan)[-2]})"
    assert lochan.rows(changes) == [
        (1, "a", "update_preimage"),
        (1, "z", "update_postimage"),
        (2, "b", "delete"),
    ]
