"""Hive folders on S3, where nothing can be renamed and a file shows as soon as it is finished."""

import pyarrow as pa
import pyarrow.dataset as ds
from s3_commands import AWKWARD, clean_environment, on_bucket, tuples, values  # noqa: F401
from sql_script import check

ROWS = list(enumerate(AWKWARD))


def test_folders_cross_with_pyarrow(bucket, tmp_path):
    lochan = on_bucket(bucket, tmp_path)
    theirs, ours = (f"'{bucket.url(name)}'" for name in ("theirs", "ours"))
    ds.write_dataset(
        pa.table({"id": range(len(AWKWARD)), "p": AWKWARD}),
        f"{bucket.name}/theirs",
        format="parquet",
        partitioning=["p"],
        partitioning_flavor="hive",
        filesystem=bucket.filesystem,
    )
    check(
        lochan,
        (f"SELECT * FROM {theirs} ORDER BY id", ROWS),
        f"CREATE TABLE {ours} USING hive PARTITIONED BY (p) AS SELECT * FROM {theirs}",
        f"INSERT OVERWRITE {ours} SELECT id + 10, p FROM {ours}",
        f"INSERT OVERWRITE {ours} DYNAMIC VALUES (99, 'a=b')",
        (f"SELECT id FROM {ours} WHERE p = 'a=b'", [(99,)]),
    )
    found = ds.dataset(f"{bucket.name}/ours", partitioning="hive", filesystem=bucket.filesystem)
    assert tuples(found.to_table(), "id", "p") == [(n + 10, p) for n, p in ROWS[1:]] + [(99, "a=b")]
    assert len(bucket.keys("ours")) == len(ROWS)
    check(lochan, f"TRUNCATE TABLE {ours}", (f"SELECT count(p) FROM {ours}", [(0,)]))


def test_a_catalog_table(bucket, tmp_path):
    lochan = on_bucket(bucket, tmp_path)
    lochan.sql(
        f"CREATE TABLE t (id INT) PARTITIONED BY (p STRING); INSERT INTO t VALUES {values(ROWS)}"
    )
    done = lochan.run("sql", "INSERT OVERWRITE t DYNAMIC VALUES (20, 'a b'), (21, 'new')")
    assert "not registered" not in done.stderr
    keys = bucket.keys("lake")
    assert "255 bytes" in lochan.error(f"INSERT INTO t VALUES (1, 'ok'), (2, '{'x' * 300}')")
    assert bucket.keys("lake") == keys

    (source,) = bucket.keys("lake/default/t/p=new")
    bucket.write("lake/default/t/p=late/0.parquet", bucket.read(source))
    assert "p=late" in lochan.run("sql", "SELECT count(*) FROM t").stderr
    check(
        lochan,
        "MSCK REPAIR TABLE t; ALTER TABLE t DROP PARTITION (p = 'new')",
        ("SELECT * FROM t WHERE id >= 20 ORDER BY id", [(20, "a b"), (21, "late")]),
        "DROP TABLE t PURGE",
    )
    assert bucket.keys("lake") == []
