"""Hudi tables on S3, where the lock is held by conditional PUTs."""

import json
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from hudi import HudiTable
from s3_commands import clean_environment, on_bucket  # noqa: F401

LOCK = "t/.hoodie/.locks/table_lock.json"


@pytest.mark.parametrize("kind", ["cow", "mor"])
def test_writers_take_turns_and_hudi_rs_reads_the_result(bucket, tmp_path, kind):
    lochan, table = on_bucket(bucket, tmp_path), f"hudi.`{bucket.url('t')}`"
    lochan.sql(
        f"CREATE TABLE {table} USING hudi PARTITIONED BY (part) "
        f"TBLPROPERTIES (type = '{kind}', primaryKey = 'id') "
        "AS SELECT 0 AS id, 0 AS count, 'a b' AS part"
    )
    assert json.loads(bucket.read(LOCK))["expired"]
    dead = {"expired": False, "validUntil": int(time.time() * 1000), "owner": "gone"}
    bucket.write(LOCK, json.dumps(dead).encode())

    def write(key):
        lochan.sql(
            f"UPDATE {table} SET count = count + 1 WHERE id = 0;"
            f"INSERT INTO {table} VALUES ({key}, 0, 'a b')"
        )

    with ThreadPoolExecutor() as pool:
        list(pool.map(write, (1, 2, 3)))
    expected = [(0, 3), (1, 0), (2, 0), (3, 0)]
    theirs = HudiTable(bucket.url("t"), options=bucket.storage_options).read()
    rows = [(row["id"], row["count"]) for batch in theirs for row in batch.to_pylist()]
    assert sorted(rows) == expected

    maintain = f"OPTIMIZE {table}; VACUUM {table} RETAIN 0 HOURS FORCE"
    assert lochan.rows(f"{maintain}; SELECT id, count FROM {table} ORDER BY id") == expected
    assert len(bucket.keys("t/part=a b")) == 2  # one base file and the partition's marker
    assert not bucket.keys("t/.hoodie/.temp") + bucket.keys("t/.hoodie/.heartbeat")
