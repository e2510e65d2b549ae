"""Hive folders that others wrote, read by path with nothing declared."""

import datetime
import shutil

import duckdb
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest
from sql_script import check, results

NULL = "__HIVE_DEFAULT_PARTITION__"
ODD = ["a b", "a/b", "50%", "x%2Fy", "k=v: ñ?", "a+b", "..", "湖", "007", None]


def put(path, **columns):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns), path)


def trap(folder):
    """Makes a folder that fails whoever lists it."""
    (folder / "_delta_log").mkdir(parents=True)


def test_folders_of_pyarrow_and_duckdb(lochan, tmp_path):
    days = [datetime.date(2024, 5, 1 + n % 2) for n in range(len(ODD))]
    rows = pa.table({"id": range(len(ODD)), "dt": days, "p": ODD})
    ds.write_dataset(
        rows, tmp_path / "a", format="parquet", partitioning=["dt", "p"], partitioning_flavor="hive"
    )
    duck = duckdb.connect(config={"autoinstall_known_extensions": False})
    duck.execute(f"COPY rows TO '{tmp_path}/b' (FORMAT parquet, PARTITION_BY (dt, p))")
    for name in (f"'{tmp_path}/a'", f"hive.`{tmp_path}/b/`"):
        assert lochan.arrow(f"SELECT * FROM {name} ORDER BY id") == rows
        check(
            lochan,
            (f"SELECT id FROM {name} WHERE p = 'a/b' OR p IS NULL ORDER BY id", [(1,), (9,)]),
            (f"SELECT count(*) FROM {name} WHERE dt > '2024-05-01'", [(5,)]),
            (f"SELECT sum(record_count) FROM {name}.partitions", [(10,)]),
        )


def test_a_type_is_inferred_only_if_every_value_spells_back(lochan, tmp_path):
    cases = [
        (["7", "-12", "9223372036854775807", NULL], "BIGINT"),
        (["7", "007"], "STRING"),
        (["1", "+2"], "STRING"),
        (["0", "-0"], "STRING"),
        (["1", "9223372036854775808"], "STRING"),
        (["1", " 2"], "STRING"),
        (["1.5", "-2.25"], "DOUBLE"),
        (["1.1", "1.10"], "STRING"),
        (["1.5", "2"], "STRING"),
        (["1e5"], "STRING"),
        (["NaN"], "STRING"),
        (["2024-05-01", "1969-12-31"], "DATE"),
        (["2024-05-01", "2024-5-2"], "STRING"),
        (["2024-02-30"], "STRING"),
        (["2024-05-01 08%3A00%3A00"], "TIMESTAMP"),
        (["true", "false"], "BOOLEAN"),
        (["true", "False"], "STRING"),
        (["NULL", "null"], "STRING"),
        ([NULL], "STRING"),
    ]
    queries = []
    for n, (values, _) in enumerate(cases):
        for index, value in enumerate(values):
            put(tmp_path / f"t{n}/p={value}/0.parquet", id=[index])
        table = f"'{tmp_path}/t{n}'"
        queries += [f"DESCRIBE {table}", f"SELECT CAST(p AS STRING) FROM {table} ORDER BY id"]
    found = results(lochan, queries)
    for (values, wanted), columns, rows in zip(cases, found[::2], found[1::2], strict=True):
        assert columns[1][:2] == ("p", wanted), values
        assert rows == [(None if v == NULL else v.replace("%3A", ":"),) for v in values]


def test_excluded_folders_are_never_opened(lochan, tmp_path):
    root = tmp_path / "t"
    put(root / "y=2024/c=DE/0.parquet", id=[1, 2])
    put(root / "y=2025/c=FR/0.parquet", id=[3])
    trap(root / "y=2023")
    trap(root / "y=2024/c=UK")
    query = f"SELECT id FROM '{root}' AS t WHERE"
    check(
        lochan,
        (f"{query} y = 2024 AND c = 'DE' AND id > 1", [(2,)]),
        (f"{query} t.y > 2023 AND c IN ('DE', 'FR') ORDER BY id", [(1,), (2,), (3,)]),
        (f"{query} y = 2025 AND id = 3 OR y = 2024 AND c LIKE 'D%' AND id = 1", [(1,), (3,)]),
    )
    assert "Delta" in lochan.error(f"{query} y = 2024")


def test_a_damaged_file_fails_only_the_queries_that_need_it(lochan, tmp_path):
    root = tmp_path / "t"
    put(root / "p=b/0.parquet", id=[1])
    (root / "p=a").mkdir()
    (root / "p=a/rows.csv").write_text("id\n2\n3\n4\n5\n6\n7\n8\n")
    assert lochan.rows(f"SELECT * FROM '{root}' WHERE p = 'b'") == [(1, "b")]
    assert lochan.rows(f"SELECT * FROM '{root}' WHERE p = 'z'") == []
    assert lochan.rows(f"EXPLAIN SELECT * FROM '{root}' WHERE p = 'b'")[0][2:5] == (2, 1, 1)
    assert "rows.csv" in lochan.error(f"SELECT count(*) FROM '{root}'")


def test_files_with_differing_columns_are_joined_by_name(lochan, tmp_path):
    root = tmp_path / "t"
    put(root / "p=a/k=1/0.parquet", id=pa.array([1], pa.int32()), s=[{"x": 1}])
    put(root / "p=b/k=x/0.parquet", note=["n"], ID=[2**40], s=[{"y": "b", "x": 2}])
    query = f"SELECT id, note, s.x, s.y FROM '{root}'"
    check(
        lochan,
        (f"{query} ORDER BY id", [(1, None, 1, None), (2**40, "n", 2, "b")]),
        (f"{query} WHERE p = 'a'", [(1, None, 1, None)]),
        (f"SELECT id FROM '{root}' WHERE p = 'a' AND k != 'x'", [(1,)]),
    )
    # Columns that go by position must not depend on the filter.
    check(
        lochan,
        f"CREATE TABLE copy AS SELECT * FROM '{root}' LIMIT 0",
        f"INSERT INTO copy SELECT * FROM '{root}' WHERE p = 'b'",
        ("SELECT id, note FROM copy", [(2**40, "n")]),
    )
    put(root / "p=c/k=1/0.parquet", id=[[1]])
    message = lochan.error(f"SELECT * FROM '{root}'")
    assert "p=c/k=1/0.parquet" in message
    assert "column 'id'" in message


def test_the_folder_beats_a_column_of_the_same_name(lochan, tmp_path):
    put(tmp_path / "t/p=1.5/0.parquet", id=[1], p=[9.0])
    put(tmp_path / "t/p=2.5/0.parquet", id=[2], p=["other"])
    query = f"SELECT * FROM '{tmp_path}/t'"
    check(lochan, (f"{query} WHERE p = 1.5 OR id = 7", [(1, 1.5)]), (f"{query} WHERE p = 9", []))


def test_what_is_hidden_is_skipped_and_the_rest_is_named(lochan, tmp_path):
    root = tmp_path / "t"
    put(root / "_p=a/000000_0", id=[1])
    hidden = [".x.parquet", "_x.parquet", "x.parquet._COPYING_", "_temporary/0/x.parquet"]
    for name in hidden:
        put(root / "_p=a" / name, id=[2])
    put(root / ".staging=1/x.parquet", id=[3])
    (root / "_p=a/empty.parquet").touch()
    (root / "other=1").mkdir()
    done = lochan.run("sql", "--format", "csv", f"SELECT * FROM '{root}'")
    assert (done.stdout, done.stderr) == ("id,_p\n1,a\n", "")
    put(root / "backup/x.parquet", id=[4])
    done = lochan.run("sql", "--format", "csv", f"SELECT * FROM '{root}'")
    assert done.stdout == "id,_p\n1,a\n"
    assert "backup is left out" in done.stderr


@pytest.mark.parametrize("stray", ["x.parquet", "a=2/x.parquet", "a=1/c=1/x.parquet"])
def test_mixed_layouts_are_an_error(lochan, tmp_path, stray):
    put(tmp_path / "t/a=1/b=1/x.parquet", id=[1])
    put(tmp_path / "t" / stray, id=[2])
    message = lochan.error(f"SELECT * FROM '{tmp_path}/t'")
    assert "partitioned differently" in message
    assert f"t/{stray}" in message


def test_a_folder_that_links_to_itself_is_refused(lochan, tmp_path):
    (tmp_path / "t").mkdir()
    (tmp_path / "t/a=1").symlink_to(tmp_path / "t")
    assert "repeats a partition column" in lochan.error(f"SELECT * FROM hive.`{tmp_path}/t`")


def test_another_formats_folder_is_never_hive(lochan, tmp_path):
    rows = "PARTITIONED BY (p) AS SELECT 1 AS id, 'a' AS p"
    lochan.sql(
        f"CREATE TABLE delta.`{tmp_path}/d` {rows}; CREATE TABLE iceberg.`{tmp_path}/i` {rows}"
    )
    put(tmp_path / "h/p=a/0.parquet", id=[1])
    (tmp_path / "h/.hoodie").mkdir()
    shutil.copytree(tmp_path / "d", tmp_path / "all/region=1")
    for path, owner in [
        ("d", "Delta"),
        ("d/p=a", "Delta"),
        ("i", "Iceberg"),
        ("i/data", "Iceberg"),
        ("h", "Hudi"),
        ("all", "Delta"),
    ]:
        assert owner in lochan.error(f"SELECT * FROM hive.`{tmp_path}/{path}`"), path
    assert "Hudi" in lochan.error(
        f"CREATE TABLE t (id INT) PARTITIONED BY (p STRING) LOCATION '{tmp_path}/h'"
    )
    # Nor are the files of a table whose first commit never happened.
    shutil.rmtree(tmp_path / "d/_delta_log")
    assert "no table" in lochan.error(f"SELECT * FROM '{tmp_path}/d'")
