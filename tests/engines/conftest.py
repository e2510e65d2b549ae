"""One Spark session, sharing a SQLite catalog and a hadoop catalog with the command.

Delta tables are shared by path.
"""

import os
import sys

import pytest
from jars import ICEBERG_AND_DELTA, fetch_jar
from minio_server import bucket, minio  # noqa: F401
from pyspark.sql import SparkSession


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that share a JVM or a cluster go to one worker, so that it starts once."""
    for item in items:
        kind = item.path.stem.split("_")[1]
        if kind in ("spark", "rest", "ray"):
            item.add_marker(pytest.mark.xdist_group(kind))


@pytest.fixture(scope="session")
def lake(tmp_path_factory):
    """Holds a warehouse for each catalog, under the catalog's name."""
    folder = tmp_path_factory.mktemp("lake")
    for name in ("sqlite", "hadoop"):
        (folder / name).mkdir()
    return folder


@pytest.fixture(scope="session")
def spark(lake):
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    settings = {
        "master": "local[2]",
        "driver.host": "127.0.0.1",
        "driver.bindAddress": "127.0.0.1",
        "driver.extraClassPath": os.pathsep.join(map(fetch_jar, ICEBERG_AND_DELTA)),
        # Tiny tables are done before the optimising compiler would pay off.
        "driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
        "local.dir": lake / "spark",
        "ui.enabled": False,
        "ui.showConsoleProgress": False,
        "sql.adaptive.enabled": False,
        "sql.shuffle.partitions": 1,
        "sql.session.timeZone": "UTC",
        "sql.warehouse.dir": lake / "spark",
        "sql.extensions": "org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions,"
        "io.delta.sql.DeltaSparkSessionExtension",
        "sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
        "databricks.delta.snapshotPartitions": 1,
        "sql.catalog.hadoop.type": "hadoop",
        "sql.catalog.sqlite.type": "jdbc",
        "sql.catalog.sqlite.uri": f"jdbc:sqlite:{lake}/sqlite/catalog.db",
    }
    for name in ("sqlite", "hadoop"):
        settings[f"sql.catalog.{name}"] = "org.apache.iceberg.spark.SparkCatalog"
        settings[f"sql.catalog.{name}.warehouse"] = lake / name
        settings[f"sql.catalog.{name}.cache-enabled"] = False
    builder = SparkSession.builder
    for key, value in settings.items():
        builder = builder.config(f"spark.{key}", str(value))
    session = builder.getOrCreate()
    session.sparkContext.setLogLevel("ERROR")
    yield session
    session.stop()


def sorted_rows(table):
    """Rows as text, so that NaN equals itself and -0.0 differs from 0.0."""
    return sorted(str(row) for row in table.to_pylist())


class SparkEngine:
    name = "spark"

    def __init__(self, session):
        self.session = session

    def run(self, *statements):
        for statement in statements:
            self.session.sql(statement)

    def arrow(self, query):
        return self.session.sql(query).toArrow()

    def rows(self, query):
        return sorted_rows(self.arrow(query))


class LochanEngine:
    name = "lochan"

    def __init__(self, command):
        self.command = command

    def run(self, *statements):
        self.command.sql(";".join(statements))

    def rows(self, query):
        return sorted_rows(self.command.arrow(query))


@pytest.fixture
def catalog():
    """Tests that care parametrise this."""
    return "sqlite"


@pytest.fixture
def engines(spark, lake, lochan, catalog):
    """Lochan and Spark, both in the namespace `db` of one catalog."""
    options = ["--catalog", catalog, *(["--set", "type=hadoop"] if catalog == "hadoop" else [])]
    ours = LochanEngine(type(lochan)(lake / catalog, *options))
    ours.run("CREATE NAMESPACE IF NOT EXISTS db")
    spark.sql(f"USE {catalog}.db")
    return ours, SparkEngine(spark)


@pytest.fixture
def delta_engines(spark, lochan):
    """Lochan and Spark, for tables named delta.`PATH`."""
    spark.sql("USE spark_catalog.default")
    return LochanEngine(lochan), SparkEngine(spark)
