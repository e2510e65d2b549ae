"""Spark with Hudi, in a process of its own: both Hudi and Delta replace the catalog."""

import multiprocessing
import os
import sys
from concurrent.futures import ProcessPoolExecutor

from pyspark.sql import SparkSession


def start(jar, folder):
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    os.environ["TZ"] = "Asia/Kolkata"  # Hudi's instants are local unless the table says otherwise
    settings = {
        "master": "local[2]",
        "driver.host": "127.0.0.1",
        "driver.bindAddress": "127.0.0.1",
        "driver.extraClassPath": jar,
        "driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC "
        "-XX:ReservedCodeCacheSize=256m",
        "hadoop.parquet.avro.write-old-list-structure": "false",  # for NULLs in arrays
        "local.dir": folder,
        "ui.enabled": False,
        "ui.showConsoleProgress": False,
        "serializer": "org.apache.spark.serializer.KryoSerializer",
        "default.parallelism": 1,
        "sql.adaptive.enabled": False,
        "sql.shuffle.partitions": 1,
        "sql.session.timeZone": "UTC",
        "sql.warehouse.dir": folder,
        "sql.extensions": "org.apache.spark.sql.hudi.HoodieSparkSessionExtension",
        "sql.catalog.spark_catalog": "org.apache.spark.sql.hudi.catalog.HoodieCatalog",
    }
    builder = SparkSession.builder
    for key, value in settings.items():
        builder = builder.config(f"spark.{key}", str(value))
    session = builder.getOrCreate()
    session.sparkContext.setLogLevel("ERROR")
    session.conf.set("hoodie.embed.timeline.server", "false")  # it would listen on every address


def act(statement, path, options, mode):
    session = SparkSession.builder.getOrCreate()
    try:
        if statement is None:
            return session.read.format("hudi").options(**options).load(path).toArrow()
        if path is not None:
            rows = session.sql(statement).write.format("hudi")
            options = {"hoodie.embed.timeline.server": "false", **options}
            return rows.options(**options).mode(mode).save(path)
        for key, value in options.items():
            session.conf.set(key, value)
        try:
            result = session.sql(statement)
            return result.toArrow() if result.columns else None
        finally:
            for key in options:
                session.conf.unset(key)
    except Exception as error:
        raise RuntimeError(str(error)) from None  # Java's exceptions cannot be pickled


class HudiSpark:
    def __init__(self, jar, folder):
        context = multiprocessing.get_context("spawn")
        self.process = ProcessPoolExecutor(1, context, start, (jar, str(folder)))

    def call(self, statement, path, options, mode=None):
        path = path and str(path)
        return self.process.submit(act, statement, path, options or {}, mode).result()

    def sql(self, statement, options=None):
        return self.call(statement, None, options)

    def read(self, path, options=None):
        return self.call(None, path, options)

    def write(self, path, query, options=None):
        """Through the data source, which upserts by default."""
        self.call(query, path, options, "append")

    def stop(self):
        self.process.shutdown()
