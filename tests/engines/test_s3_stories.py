"""Each format's story on MinIO, and the peers reading and writing there."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import test_delta_story
import test_sql_stories
from deltalake import DeltaTable, write_deltalake
from minio_server import KEY_ID, SECRET
from pyiceberg.catalog import load_catalog
from pyiceberg.table import StaticTable
from s3_commands import AWKWARD, clean_environment, on_bucket, tuples, values  # noqa: F401
from sql_script import check

ROWS = list(enumerate(AWKWARD))


@pytest.fixture
def lochan(bucket, tmp_path):
    return on_bucket(bucket, tmp_path)


@pytest.fixture
def pyiceberg(bucket, tmp_path):
    uri = f"sqlite:///{tmp_path}/catalog.db"
    return load_catalog("default", uri=uri, warehouse=bucket.url("lake"), **bucket.properties)


def delta_table(bucket, name="t"):
    return DeltaTable(bucket.url(f"lake/default/{name}"), storage_options=bucket.storage_options)


def test_kiosko(lochan, pyiceberg):
    test_sql_stories.test_kiosko(lochan)
    orders = pyiceberg.load_table("kiosko.orders")
    assert len(orders.scan().to_arrow()) == 440
    assert len(orders.scan("store_id = 'S01'").to_arrow()) == 176


def test_the_delta_story(tmp_path, bucket, monkeypatch):
    settings = {
        "AWS_ENDPOINT_URL": bucket.endpoint,
        "AWS_ACCESS_KEY_ID": KEY_ID,
        "AWS_SECRET_ACCESS_KEY": SECRET,
        "PYICEBERG_CATALOG__DEFAULT__URI": f"sqlite:///{tmp_path}/catalog.db",
        "PYICEBERG_CATALOG__DEFAULT__WAREHOUSE": bucket.url("lake"),
    }
    for name, value in settings.items():
        monkeypatch.setenv(name, value)
    test_delta_story.test_the_commands(tmp_path)
    table = delta_table(bucket, "sales")
    table.load_as_version(6)
    assert tuples(table.to_pyarrow_table(engine="datafusion"), "id", "amount") == [
        (1, 160),
        (2, 275),
        (3, 310),
        (4, 400),
    ]


def test_awkward_partitions_cross_in_iceberg(lochan, pyiceberg):
    lochan.sql(
        f"CREATE TABLE t (n BIGINT, p STRING) PARTITIONED BY (p); INSERT INTO t VALUES {values(ROWS)}"
    )
    table = pyiceberg.load_table("default.t")
    found = table.scan().to_arrow()
    assert tuples(found, "n", "p") == ROWS
    table.append(found)
    check(
        lochan,
        ("SELECT * FROM t ORDER BY n", sorted(ROWS * 2)),
        "OPTIMIZE t",
    )
    lochan.sql("VACUUM t RETAIN 0 HOURS FORCE")
    assert tuples(table.refresh().scan().to_arrow(), "n", "p") == sorted(ROWS * 2)


def test_awkward_partitions_cross_in_delta(lochan, bucket):
    lochan.sql(
        f"CREATE TABLE t (n BIGINT, p STRING) USING delta PARTITIONED BY (p); INSERT INTO t VALUES {values(ROWS)}"
    )
    found = delta_table(bucket).to_pyarrow_table(engine="datafusion")
    assert tuples(found, "n", "p") == ROWS
    write_deltalake(delta_table(bucket), found, mode="append")
    assert lochan.rows("SELECT * FROM t ORDER BY n") == sorted(ROWS * 2)
    lochan.sql("OPTIMIZE t; VACUUM t RETAIN 0 HOURS FORCE")
    assert tuples(delta_table(bucket).to_pyarrow_table(engine="datafusion"), "n", "p") == sorted(
        ROWS * 2
    )
    assert sum(key.endswith(".parquet") for key in bucket.keys("")) == len(ROWS)


@pytest.mark.parametrize("using", ["iceberg", "delta"])
@pytest.mark.parametrize(("made", "cleaned"), [("s3a", "s3"), ("s3", "s3a")])
def test_both_spellings_name_the_same_files(lochan, bucket, using, made, cleaned):
    first, second = (f"'{scheme}://{bucket.name}/t/'" for scheme in (made, cleaned))
    lochan.sql(
        f"CREATE TABLE {first} USING {using} AS SELECT 1 AS n; INSERT INTO {second} VALUES (2)"
    )
    lochan.sql(f"DELETE FROM {second} WHERE n = 1; VACUUM {second} RETAIN 0 HOURS FORCE")
    assert lochan.rows(f"SELECT * FROM {first}") == [(2,)]
    assert sum(key.endswith(".parquet") for key in bucket.keys("")) == 1


def test_a_catalog_that_lives_in_the_bucket(tmp_path, bucket):
    lochan = on_bucket(bucket, tmp_path, catalog="hadoop")
    check(
        lochan,
        "CREATE NAMESPACE shop",
        ("SHOW NAMESPACES", [("default",), ("shop",)]),
        "CREATE TABLE shop.a AS SELECT 1 AS n",
        "CREATE TABLE shop.`a-b` USING delta AS SELECT 2 AS n",
        ("SELECT * FROM shop.`a-b`", [(2,)]),
    )
    assert len(lochan.rows("SHOW TABLES IN shop")) == 2
    peer = StaticTable.from_metadata(bucket.url("lake/shop/a"), bucket.properties)
    assert tuples(peer.scan().to_arrow(), "n") == [(1,)]
    check(
        lochan,
        "DROP TABLE shop.a",
        "DROP TABLE shop.`a-b`",
        "DROP NAMESPACE shop",
        ("SHOW NAMESPACES", [("default",)]),
    )
    assert not bucket.keys()


MANY = 1030


@pytest.fixture
def many(tmp_path):
    """A file with a row for each of more partitions than a listing's page holds."""
    path = tmp_path / "many.parquet"
    pq.write_table(
        pa.table({"n": range(MANY), "p": [f"{AWKWARD[n % 6]}{n}" for n in range(MANY)]}), path
    )
    return path


@pytest.mark.parametrize("using", ["iceberg", "delta"])
def test_over_a_thousand_files(lochan, bucket, pyiceberg, many, using):
    lochan.run("load", "t", many, "--using", using, "--partition-by", "p")
    rows = tuples(pq.read_table(many), "n", "p")
    assert lochan.rows("SELECT n, p FROM t ORDER BY n") == rows
    if using == "iceberg":
        found = pyiceberg.load_table("default.t").scan("n >= 1000").to_arrow()
    else:
        found = delta_table(bucket).to_pyarrow_table(
            engine="datafusion", filters=[("n", ">=", 1000)]
        )
    assert tuples(found, "n", "p") == rows[1000:]
    lochan.sql("DELETE FROM t WHERE n > 0; VACUUM t RETAIN 0 HOURS FORCE")
    assert sum(key.endswith(".parquet") for key in bucket.keys("")) == 1
    assert lochan.rows("SELECT n, p FROM t") == rows[:1]
