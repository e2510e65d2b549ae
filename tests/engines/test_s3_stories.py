"""Each format's story on MinIO, and the peers reading and writing there."""

import os
import re
import subprocess
from pathlib import Path

import pyarrow as pa
import pyarrow.dataset
import pyarrow.parquet as pq
import pytest
import test_sql_stories
from deltalake import DeltaTable, write_deltalake
from hudi import HudiReadOptions, HudiTable
from lochan_command import COMMAND, ROOT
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


def hudi_rows(bucket, name="t", options=None):
    table = HudiTable(bucket.url(f"lake/default/{name}"), bucket.storage_options)
    return pa.Table.from_batches(table.read(options))


def hive_files(bucket):
    folder = f"{bucket.name}/lake/default/t"
    return pyarrow.dataset.dataset(folder, filesystem=bucket.filesystem, partitioning="hive")


def count_data_files(bucket):
    return sum(key.endswith(".parquet") and "/.hoodie/" not in key for key in bucket.keys(""))


def test_kiosko(lochan, pyiceberg):
    test_sql_stories.test_kiosko(lochan)
    orders = pyiceberg.load_table("kiosko.orders")
    assert len(orders.scan().to_arrow()) == 440
    assert len(orders.scan("store_id = 'S01'").to_arrow()) == 176


def tell_story(page, bucket, folder):
    """Runs a page's commands, with the environment alone putting the warehouse in the bucket."""
    commands, printed = (
        "".join(re.findall(rf"^```{kind}\n(.*?)^```", page, re.MULTILINE | re.DOTALL))
        for kind in ("sh", "text")
    )
    settings = {
        "PATH": f"{Path(COMMAND).parent}:{os.environ['PATH']}",
        "AWS_ENDPOINT_URL": bucket.endpoint,
        "AWS_ACCESS_KEY_ID": KEY_ID,
        "AWS_SECRET_ACCESS_KEY": SECRET,
        "PYICEBERG_CATALOG__DEFAULT__URI": f"sqlite:///{folder}/catalog.db",
        "PYICEBERG_CATALOG__DEFAULT__WAREHOUSE": bucket.url("lake"),
    }
    shell = ["bash", "-eo", "pipefail", "-c", commands]
    assert (
        subprocess.check_output(shell, env=os.environ | settings, cwd=folder, text=True) == printed
    )


@pytest.mark.parametrize("type_", ["cow", "mor"])
def test_the_hudi_story(tmp_path, bucket, lochan, type_):
    page = (ROOT / "docs" / "hudi-story.md").read_text().replace("'mor'", f"'{type_}'")
    tell_story(page, bucket, tmp_path)
    ours = lochan.arrow("SELECT * FROM orders")
    columns = [name for name in ours.column_names if not name.startswith("_hoodie")]
    assert tuples(hudi_rows(bucket, "orders"), *columns) == tuples(ours, *columns) != []


def test_the_delta_story(tmp_path, bucket):
    tell_story((ROOT / "docs" / "delta-story.md").read_text(), bucket, tmp_path)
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
        f"CREATE TABLE t (n BIGINT, p STRING) PARTITIONED BY (p);"
        f"INSERT INTO t VALUES {values(ROWS)}"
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
        f"CREATE TABLE t (n BIGINT, p STRING) USING delta PARTITIONED BY (p);"
        f"INSERT INTO t VALUES {values(ROWS)}"
    )
    found = delta_table(bucket).to_pyarrow_table(engine="datafusion")
    assert tuples(found, "n", "p") == ROWS
    write_deltalake(delta_table(bucket), found, mode="append")
    assert lochan.rows("SELECT * FROM t ORDER BY n") == sorted(ROWS * 2)
    lochan.sql("OPTIMIZE t; VACUUM t RETAIN 0 HOURS FORCE")
    assert tuples(delta_table(bucket).to_pyarrow_table(engine="datafusion"), "n", "p") == sorted(
        ROWS * 2
    )
    assert count_data_files(bucket) == len(ROWS)


@pytest.mark.parametrize("type_", ["cow", "mor"])
def test_awkward_partitions_cross_in_hudi(lochan, bucket, type_):
    changed = [(n, p, 2) for n, p in ROWS[1:]]
    check(
        lochan,
        f"""CREATE TABLE t (n BIGINT, p STRING, v INT) USING hudi PARTITIONED BY (p)
            TBLPROPERTIES (type = '{type_}', primaryKey = 'n', preCombineField = 'v')""",
        f"INSERT INTO t VALUES {values((n, p, 1) for n, p in ROWS)}",
        f"INSERT INTO t VALUES {values(changed)}",
        "DELETE FROM t WHERE n = 0",
        ("SELECT n, p, v FROM t ORDER BY n", changed),
    )
    assert tuples(hudi_rows(bucket), "n", "p", "v") == changed
    lochan.sql("OPTIMIZE t; VACUUM t RETAIN 0 HOURS FORCE")
    assert tuples(hudi_rows(bucket), "n", "p", "v") == changed
    assert not [key for key in bucket.keys("lake") if ".log." in key]


def test_hudi_partitions_that_would_nest_are_refused(lochan):
    lochan.sql(
        "CREATE TABLE t (n INT, p STRING) USING hudi PARTITIONED BY (p) TBLPROPERTIES "
        "(primaryKey = 'n', 'hoodie.datasource.write.partitionpath.urlencode' = 'false')"
    )
    assert "above or below" in lochan.error("INSERT INTO t VALUES (1, 'a'), (2, 'a/b')")


@pytest.mark.parametrize("using", ["iceberg", "delta", "hudi"])
@pytest.mark.parametrize(("made", "cleaned"), [("s3a", "s3"), ("s3", "s3a")])
def test_both_spellings_name_the_same_files(lochan, bucket, using, made, cleaned):
    first, second = (f"'{scheme}://{bucket.name}/t/'" for scheme in (made, cleaned))
    lochan.sql(
        f"CREATE TABLE {first} USING {using} AS SELECT 1 AS n; INSERT OVERWRITE {second} VALUES (2)"
    )
    lochan.sql(f"VACUUM {second} RETAIN 0 HOURS FORCE")
    assert lochan.rows(f"SELECT n FROM {first}") == [(2,)]
    assert count_data_files(bucket) == 1


@pytest.mark.parametrize("using", ["iceberg", "delta", "hudi", "hive"])
def test_a_table_may_fill_a_whole_bucket(lochan, bucket, using):
    table = f"'{bucket.url()}'"
    check(
        lochan,
        f"CREATE TABLE {table} USING {using} AS SELECT 1 AS n",
        f"INSERT OVERWRITE {table} VALUES (2)",
        (f"SELECT n FROM {table}", [(2,)]),
    )


def test_a_conversion_shares_its_files(lochan, bucket):
    table = bucket.url("lake/default/t")
    lochan.sql(
        f"CREATE TABLE '{table}' USING hive PARTITIONED BY (p) "
        f"AS SELECT * FROM (VALUES {values(ROWS)}) v(n, p)"
    )
    lochan.run("convert", table, "--to", "delta")
    assert tuples(delta_table(bucket).to_pyarrow_table(engine="datafusion"), "n", "p") == ROWS
    assert count_data_files(bucket) == len(ROWS)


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


@pytest.mark.parametrize("using", ["iceberg", "delta", "hudi", "hive"])
def test_over_a_thousand_files(lochan, bucket, pyiceberg, many, using):
    lochan.run("load", "t", many, "--using", using, "--partition-by", "p")
    rows = tuples(pq.read_table(many), "n", "p")
    assert lochan.rows("SELECT n, p FROM t ORDER BY n") == rows
    last = [("n", ">=", 1000)]
    peers = {
        "iceberg": lambda: pyiceberg.load_table("default.t").scan("n >= 1000").to_arrow(),
        "delta": lambda: delta_table(bucket).to_pyarrow_table(engine="datafusion", filters=last),
        "hudi": lambda: hudi_rows(bucket, options=HudiReadOptions(filters=[("n", ">=", "1000")])),
        "hive": lambda: hive_files(bucket).to_table(filter=pq.filters_to_expression(last)),
    }
    assert tuples(peers[using](), "n", "p") == rows[1000:]
    lochan.sql(f"INSERT OVERWRITE t VALUES {values(rows[:1])}")
    if using != "hive":
        lochan.sql("VACUUM t RETAIN 0 HOURS FORCE")
    assert count_data_files(bucket) == 1
    assert lochan.rows("SELECT n, p FROM t") == rows[:1]
