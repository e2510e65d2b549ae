"""The writer: one file per partition, rows in order, within the limits on memory and files."""

import resource

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest


def shuffled_rows(path, count, partitions):
    random = np.random.default_rng(7)
    ids = np.arange(count)
    skewed = np.where(random.random(count) < 0.5, 0, random.integers(0, partitions, count))
    text = pa.array(ids, mask=ids % 11 == 0).cast(pa.string())
    pairs = pa.ListArray.from_arrays(np.arange(count + 1) * 2, np.arange(2 * count))
    rows = pa.table({"id": ids, "p": skewed, "text": text, "flag": ids % 3 == 0, "pairs": pairs})
    pq.write_table(rows, path, row_group_size=30_000)
    return rows


def data_files(lochan):
    paths = lochan.rows("SELECT file_path FROM t.files")
    return [pq.ParquetFile(path.removeprefix("file://")) for (path,) in paths]


@pytest.mark.parametrize("limit", ["1GB", "4MB"])
@pytest.mark.parametrize("threads", [1, 4])
def test_each_partition_gets_one_file_with_its_rows_in_order(lochan, tmp_path, limit, threads):
    rows = shuffled_rows(tmp_path / "in.parquet", 200_000, 40)
    options = ["--partition-by", "p", "--memory-limit", limit, "--threads", threads]
    lochan.run("load", "t", tmp_path / "in.parquet", *options)
    files = data_files(lochan)
    assert len(files) == 40
    for file in files:
        stored = file.read()
        assert stored.equals(rows.filter(pc.equal(rows["p"], stored["p"][0])))


@pytest.mark.parametrize("names", [["a", "", "a longer name", "湖"], ["a", None, "b"]])
@pytest.mark.parametrize("limit", ["1GB", "4MB"])
def test_files_hold_the_text_that_partitions_them(lochan, tmp_path, names, limit):
    rows = shuffled_rows(tmp_path / "in.parquet", 100_003, 3)
    picks = np.random.default_rng(1).integers(0, len(names), len(rows))
    rows = rows.append_column("name", pa.array(names).take(picks))
    pq.write_table(rows, tmp_path / "in.parquet", use_dictionary=False)
    options = ["--partition-by", "p, name", "--memory-limit", limit]
    lochan.run("load", "t", tmp_path / "in.parquet", *options)
    stored = [file.read() for file in data_files(lochan)]
    assert [len(part["name"].unique()) for part in stored] == [1] * (3 * len(names))
    assert pa.concat_tables(stored).sort_by("id").equals(rows)


def test_more_partitions_than_file_descriptors(lochan, tmp_path):
    rows = shuffled_rows(tmp_path / "in.parquet", 20_000, 500)

    def limit_descriptors():
        resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))

    options = {"preexec_fn": limit_descriptors}
    lochan.run("load", "t", tmp_path / "in.parquet", "--partition-by", "p", **options)
    query = "SELECT count(DISTINCT p), sum(id) FROM t"
    result = lochan.run("sql", "--format", "csv", query, **options).stdout.splitlines()
    assert result[1] == f"500,{pc.sum(rows['id'])}"


def test_files_end_at_the_target_size(lochan, tmp_path):
    rows = shuffled_rows(tmp_path / "in.parquet", 200_000, 1)
    target = "write.target-file-size-bytes=300000"
    lochan.run("load", "t", tmp_path / "in.parquet", "--property", target)
    sizes = [size for (size,) in lochan.rows("SELECT file_size_in_bytes FROM t.files")]
    assert len(sizes) > 2 and max(sizes) < 600_000
    assert lochan.arrow("SELECT * FROM t").equals(rows)


def test_a_late_null_in_a_required_column_leaves_no_file(lochan, tmp_path):
    ids = np.arange(700_000)
    pq.write_table(pa.table({"id": pa.array(ids, mask=ids == 699_999)}), tmp_path / "in.parquet")
    lochan.sql("CREATE TABLE t (id INT NOT NULL)")
    failed = lochan.run("load", "t", tmp_path / "in.parquet", status=1)
    assert "'id' is required" in failed.stderr
    assert not list(lochan.warehouse.rglob("*.parquet"))


def test_parquet_files_are_joined_by_name(lochan, tmp_path):
    first = pa.table({"a": pa.array([1], pa.int32()), "s": [{"x": 1}]})
    second = pa.table({"b": ["new"], "s": [{"y": True, "x": 2}], "A": [2**40]})
    pq.write_table(first, tmp_path / "1.parquet")
    pq.write_table(second, tmp_path / "2.parquet")
    assert lochan.sql(f"SELECT * FROM '{tmp_path}/*.parquet'") == [
        {"a": 1, "s": {"x": 1, "y": None}, "b": None},
        {"a": 2**40, "s": {"x": 2, "y": True}, "b": "new"},
    ]
