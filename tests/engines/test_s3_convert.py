"""Conversion and shared files in an object store."""

import pyarrow as pa
from deltalake import DeltaTable, QueryBuilder
from pyiceberg.table import StaticTable

ROWS = [{"id": 1, "city": "a b"}, {"id": 2, "city": "c"}]


def test_a_chain_of_conversions_outlives_its_source(lochan, bucket):
    lochan.options += bucket.options
    source, beside = (f"{form}.`{bucket.url('t')}`" for form in ("hive", "iceberg"))
    lochan.sql(f"""CREATE TABLE {source} PARTITIONED BY (city)
                   AS SELECT * FROM (VALUES (1, 'a b'), (2, 'c')) v(id, city)""")
    lochan.run("convert", source, "--to", "iceberg")
    lochan.run("convert", beside, "--to", "delta", "--as", bucket.url("apart"))
    assert "needs" in lochan.error(f"INSERT OVERWRITE {source} VALUES (3, 'c')")
    peer = StaticTable.from_metadata(bucket.url("t/metadata/v1.metadata.json"), bucket.properties)
    assert peer.scan().to_arrow().sort_by("id").to_pylist() == ROWS
    lochan.sql(f"DROP TABLE {source} PURGE; DROP TABLE {beside} PURGE")
    table = DeltaTable(bucket.url("apart"), storage_options=bucket.storage_options)
    query = QueryBuilder().register("t", table).execute("SELECT * FROM t ORDER BY id")
    assert pa.table(query.read_all()).to_pylist() == ROWS
    lochan.sql(f"DROP TABLE '{bucket.url('apart')}' PURGE")
    assert [key for key in bucket.keys("") if not key.endswith(".parquet")] == []
