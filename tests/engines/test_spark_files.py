"""Data files of every type, as Spark and Iceberg's Java library write and read them."""

import pytest

ROWS = """
    SELECT CAST(id AS INT) AS id, id % 2 = 0 AS flag, nullif(id * 1000000007, 0) AS big,
        CAST(id / 4 AS FLOAT) AS single, -id / 3 AS real, CAST(id / 7 - 9 AS DECIMAL(9,2)) AS money,
        CAST(id * -1e20 AS DECIMAL(38,6)) AS wide,
        date_add(DATE '1969-12-01', CAST(id AS INT)) AS day,
        timestamp_micros(id * 999999937 - 5) AS instant,
        CAST(timestamp_micros(-id) AS TIMESTAMP_NTZ) AS local,
        if(id % 5 = 0, NULL, concat('é', id)) AS `odd name`, CAST(string(id) AS BINARY) AS bytes,
        if(id % 4 = 0, NULL, slice(array(id, NULL, 2), 1, CAST(id % 3 AS INT))) AS list,
        map(concat('k', id), array(named_struct('x', id))) AS by_text,
        map(id, NULL, id + 1, 'v') AS by_number,
        if(id % 3 = 0, NULL, named_struct('a', id, 'b', named_struct('c', string(id)))) AS record
    FROM range(300)
"""


@pytest.mark.parametrize(
    ("kind", "codec"),
    [
        ("avro", "gzip"),
        ("avro", "snappy"),
        ("avro", "zstd"),
        ("parquet", "zstd"),
        ("parquet", "lz4"),
    ],
)
def test_iceberg_data_files(engines, kind, codec):
    lochan, spark = engines
    table = f"db.{kind}_{codec}"
    spark.run(
        f"CREATE TABLE {table} USING iceberg TBLPROPERTIES ('write.format.default' = '{kind}',"
        f" 'write.{kind}.compression-codec' = '{codec}', 'write.delete.mode' = 'merge-on-read')"
        f" AS {ROWS}",
        f"DELETE FROM {table} WHERE id % 50 = 7",
    )
    for query in (f"SELECT * FROM {table}", f"SELECT record.b, day FROM {table} WHERE id > 200"):
        assert lochan.rows(query) == spark.rows(query)
    lochan.run(f"CREATE TABLE {table}_copy AS SELECT * FROM {table}")
    assert spark.rows(f"SELECT * FROM {table}_copy") == spark.rows(f"SELECT * FROM {table}")


def test_orc_is_refused(engines):
    lochan, spark = engines
    spark.run(
        "CREATE TABLE db.other USING iceberg TBLPROPERTIES ('write.format.default' = 'orc')"
        " AS SELECT 1 AS id"
    )
    assert "ORC" in lochan.command.error("SELECT * FROM db.other")


@pytest.mark.parametrize(("timestamps", "version"), [("INT96", "v1"), ("TIMESTAMP_MICROS", "v2")])
def test_plain_parquet_in_its_legacy_forms(engines, tmp_path, timestamps, version):
    lochan, spark = engines
    settings = {
        "writeLegacyFormat": "true",
        "outputTimestampType": timestamps,
        "datetimeRebaseModeInWrite": "LEGACY",
        "int96RebaseModeInWrite": "LEGACY",
    }
    for key, value in settings.items():
        spark.session.conf.set(f"spark.sql.parquet.{key}", value)
    query = (
        "SELECT *, date_add(DATE '0001-01-01', id * 2000) AS old_day,"
        f" CAST(date_add(DATE '0100-02-25', id * 1800) AS TIMESTAMP) AS old_instant FROM ({ROWS})"
    )
    writer = spark.session.sql(query).write.option("parquet.writer.version", version)
    writer.parquet(str(tmp_path / "out"))
    for key in settings:
        spark.session.conf.unset(f"spark.sql.parquet.{key}")
    spark.session.read.parquet(str(tmp_path / "out")).createOrReplaceTempView("written")
    expected = spark.rows("SELECT * FROM written")
    assert lochan.rows(f"SELECT * FROM '{tmp_path}/out/*.parquet'") == expected
