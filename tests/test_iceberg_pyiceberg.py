"""Tables cross between Lochan and PyIceberg, in both directions, on one catalog."""

import datetime as dt
import uuid
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from iceberg_files import peer_catalog
from pyiceberg import types
from pyiceberg.expressions import EqualTo
from pyiceberg.io.pyarrow import schema_to_pyarrow
from pyiceberg.partitioning import PartitionField, PartitionSpec
from pyiceberg.schema import Schema
from pyiceberg.transforms import parse_transform

MOMENTS = [dt.datetime(1969, 12, 31, 23, 59, 59), dt.datetime(2024, 2, 29, 12, 0, 0, 1)]
COLUMNS = {
    "flag": (types.BooleanType(), [False, True]),
    "small": (types.IntegerType(), [-7, 2**31 - 1]),
    "large": (types.LongType(), [-(2**40), 12]),
    "single": (types.FloatType(), [-1.5, 2.25]),
    # PyIceberg rounds a double partition value to a float when it reads a manifest.
    "real": (types.DoubleType(), [-0.125, 2.0**100]),
    "price": (types.DecimalType(9, 2), [Decimal("-1.28"), Decimal("14.20")]),
    "wide": (types.DecimalType(30, 4), [Decimal("-0.0001"), Decimal("12345678901234567890.5000")]),
    "d": (types.DateType(), [moment.date() for moment in MOMENTS]),
    "clock": (types.TimeType(), [moment.time() for moment in MOMENTS]),
    "local": (types.TimestampType(), MOMENTS),
    "instant": (types.TimestamptzType(), [m.replace(tzinfo=dt.timezone.utc) for m in MOMENTS]),
    "name": (types.StringType(), ["a b/c=%", "żółć🙂 and far more than sixteen letters"]),
    "key": (types.UUIDType(), [uuid.UUID(int=5).bytes, uuid.UUID(int=2**127 + 9).bytes]),
    "code": (types.FixedType(3), [b"\0\1\2", b"\xff\xfe\xfd"]),
    "blob": (types.BinaryType(), [b"\0", b"\xff" * 5]),
}
SCHEMA = Schema(
    types.NestedField(1, "id", types.LongType()),
    *(types.NestedField(2 + i, n, kind) for i, (n, (kind, _)) in enumerate(COLUMNS.items())),
)
TIMES = ["d", "local", "instant"]
SOURCES = {
    "identity": list(COLUMNS),
    "year": TIMES,
    "month": TIMES,
    "day": TIMES,
    "hour": TIMES[1:],
    "bucket[7]": [name for name in COLUMNS if name not in ("flag", "single", "real")],
    "truncate[3]": ["small", "large", "price", "wide", "name", "blob"],
    "void": ["small", "name"],
}


ONLY_LOCHAN_WRITES = [("identity", "key"), ("bucket[7]", "clock"), ("truncate[3]", "blob")]


def sample(first_id, columns):
    """Two rows of values and one of NULLs."""
    data = {"id": range(first_id, first_id + 3)}
    data |= {name: [*values, None] for name, (_, values) in COLUMNS.items()}
    return pa.table(data, schema=schema_to_pyarrow(SCHEMA, include_field_ids=False)).select(
        ["id", *columns]
    )


def by_id(table):
    return sorted(table.to_pylist(), key=lambda row: row["id"])


def partitions(table):
    return sorted(
        repr([task.file.partition[i] for i in range(len(table.spec().fields))])
        for task in table.scan().plan_files()
    )


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("transform", SOURCES)
def test_every_transform_of_every_type(lochan, tmp_path, transform, version):
    catalog = peer_catalog(lochan)
    columns = [name for name in SOURCES[transform] if (transform, name) not in ONLY_LOCHAN_WRITES]
    schema = SCHEMA.select("id", *columns)
    fields = [
        PartitionField(schema.find_field(n).field_id, 1000 + i, parse_transform(transform), f"p{i}")
        for i, n in enumerate(columns)
    ]
    theirs = catalog.create_table(
        "db.theirs", schema, partition_spec=PartitionSpec(*fields),
        properties={"format-version": str(version)},
    )  # fmt: skip
    theirs.append(sample(0, columns))
    terms = ", ".join(n if transform == "identity" else f"{transform}({n})" for n in columns)
    lochan.sql(f"""
        CREATE TABLE db.ours PARTITIONED BY ({terms})
            TBLPROPERTIES ('format-version' = '{version}') AS SELECT * FROM db.theirs""")
    ours = catalog.load_table("db.ours")
    assert ours.format_version == version
    assert partitions(ours) == partitions(theirs)

    ours.append(sample(3, columns))
    lochan.sql("INSERT INTO db.theirs SELECT * FROM db.ours WHERE id >= 3")
    expected = by_id(sample(0, columns)) + by_id(sample(3, columns))
    assert by_id(lochan.arrow("SELECT * FROM db.ours")) == expected
    for table in (ours, theirs.refresh()):
        assert by_id(table.scan().to_arrow()) == expected
    for name in set(columns) - {"key"}:
        found = ours.scan(EqualTo(name, COLUMNS[name][1][1])).to_arrow()
        assert sorted(found["id"].to_pylist()) == [1, 4], name


def test_transforms_that_pyiceberg_only_reads(lochan):
    catalog = peer_catalog(lochan)
    lochan.sql("""
        CREATE TABLE db.t (c TIME, b BINARY) PARTITIONED BY (bucket(1000, c), truncate(2, b));
        INSERT INTO db.t VALUES (TIME '22:31:08', X'FF0102')""")
    table = catalog.load_table("db.t")
    bucket = parse_transform("bucket[1000]").transform(types.TimeType())(81068 * 10**6)
    assert partitions(table) == [repr([bucket, b"\xff\x01"])]
    assert table.scan().to_arrow().to_pylist() == [{"c": dt.time(22, 31, 8), "b": b"\xff\1\2"}]


def test_a_void_field_gives_up_its_name_but_not_its_id(lochan):
    catalog = peer_catalog(lochan)
    lochan.sql("""
        CREATE TABLE db.t (d DATE) PARTITIONED BY (day(d)) TBLPROPERTIES ('format-version' = '1');
        ALTER TABLE db.t DROP PARTITION FIELD day(d);
        ALTER TABLE db.t SET TBLPROPERTIES ('format-version' = '2');
        ALTER TABLE db.t ADD PARTITION FIELD day(d)""")
    fields = [(f.field_id, f.name) for f in catalog.load_table("db.t").spec().fields]
    assert fields == [(1000, "d_day_1000"), (1001, "d_day")]


def test_format_1_keeps_a_column_that_it_was_partitioned_by(lochan):
    catalog = peer_catalog(lochan)
    lochan.sql("""
        CREATE TABLE db.t (id INT, k INT) PARTITIONED BY (k) TBLPROPERTIES ('format-version' = '1');
        ALTER TABLE db.t DROP PARTITION FIELD k""")
    drop = "ALTER TABLE db.t DROP COLUMN k"
    for statement in (drop, "CREATE OR REPLACE TABLE db.t AS SELECT 2 AS id"):
        assert "format-version to 2" in lochan.error(statement)
    lochan.sql(f"ALTER TABLE db.t SET TBLPROPERTIES ('format-version' = '2'); {drop}")
    assert catalog.load_table("db.t").spec().fields == ()


def test_uuid_partitions(lochan):
    keys = [uuid.UUID(int=5), uuid.UUID(int=2**127 + 9)]
    found = lochan.rows(f"""
        CREATE NAMESPACE db; CREATE TABLE db.t (id INT, key UUID) PARTITIONED BY (key);
        INSERT INTO db.t VALUES (0, '{keys[0]}'), (1, '{keys[1]}');
        SELECT id FROM db.t WHERE key = '{keys[1]}'""")
    assert found == [(1,)]
    table = peer_catalog(lochan).load_table("db.t")
    assert [row["key"] for row in by_id(table.scan().to_arrow())] == keys


def test_metrics_and_metadata_tables_agree(lochan):
    catalog = peer_catalog(lochan)
    columns = [name for name in COLUMNS if name != "key"]
    theirs = catalog.create_table("db.theirs", SCHEMA.select("id", *columns))
    theirs.append(sample(0, columns))
    lochan.sql("CREATE TABLE db.ours AS SELECT * FROM db.theirs")
    ours = catalog.load_table("db.ours")
    (our_file,), (their_file,) = ([t.file for t in x.scan().plan_files()] for x in (ours, theirs))
    for metric in ("value_counts", "null_value_counts", "lower_bounds", "upper_bounds"):
        assert dict(getattr(our_file, metric)) == dict(getattr(their_file, metric)), metric

    lochan.sql("""
        ALTER TABLE db.ours ADD PARTITION FIELD month(d);
        INSERT INTO db.ours SELECT * FROM db.theirs; DELETE FROM db.ours WHERE id = 1;
        ALTER TABLE db.ours CREATE TAG kept RETAIN 3 DAYS""")
    ours.refresh()
    shared = {
        "files": "file_path, spec_id, partition, record_count, lower_bounds, split_offsets",
        "partitions": "partition, spec_id, record_count, file_count, last_updated_snapshot_id",
        "snapshots": "snapshot_id, parent_id, operation, manifest_list",
        "history": "snapshot_id, parent_id, is_current_ancestor",
        "manifests": "path, length, added_snapshot_id, deleted_data_files_count, "
        "partition_summaries",
        "refs": "name, type, snapshot_id, max_reference_age_in_ms",
    }
    for name, listed in shared.items():
        actual = lochan.arrow(f"SELECT {listed} FROM db.ours.{name}").to_pylist()
        expected = getattr(ours.inspect, name)().select(listed.split(", ")).to_pylist()
        assert sorted(map(repr, actual)) == sorted(map(repr, expected)), name
    assert lochan.rows("""
        SELECT readable_metrics.small.lower_bound, readable_metrics.small.null_value_count
        FROM db.theirs.files""") == [(-7, 1)]


@pytest.mark.parametrize("version", [1, 2])
def test_both_evolve_one_table(lochan, version):
    catalog = peer_catalog(lochan)
    # PyIceberg cannot write under two fields of one column, even if one is void.
    again = "ALTER TABLE db.t ADD PARTITION FIELD day(d);" if version == 2 else ""
    lochan.sql(f"""
        CREATE TABLE db.t (id INT, d DATE, s STRUCT<a: INT, m: MAP<STRING, ARRAY<INT>>>)
            PARTITIONED BY (day(d), bucket(4, id)) TBLPROPERTIES ('format-version' = '{version}');
        INSERT INTO db.t (id, d) VALUES (1, DATE '2024-01-02');
        ALTER TABLE db.t DROP PARTITION FIELD day(d);
        ALTER TABLE db.t ADD PARTITION FIELD truncate(10, s.a);
        {again}
        ALTER TABLE db.t ALTER COLUMN id TYPE BIGINT;
        ALTER TABLE db.t WRITE ORDERED BY id DESC""")
    table = catalog.load_table("db.t")
    fields = [(f.field_id, f.name, str(f.transform)) for f in table.spec().fields]
    kept = [(1001, "id_bucket", "bucket[4]"), (1002, "s.a_trunc_10", "truncate[10]")]
    if version == 1:
        assert fields == [(1000, "d_day", "void"), *kept]
    else:
        assert fields == [*kept, (1000, "d_day", "day")]
    assert (len(table.snapshots()), table.sort_order().order_id) == (1, 1)

    table.update_schema().rename_column("d", "since").commit()
    row = {"id": 2, "since": dt.date(2024, 5, 6), "s": {"a": 7, "m": [("k", [1, None])]}}
    table.append(pa.Table.from_pylist([row], table.schema().as_arrow()))
    lochan.sql("""
        ALTER TABLE db.t SET TBLPROPERTIES ('format-version' = '2');
        UPDATE db.t SET id = id + 10 WHERE id = 2""")
    expected = [{"id": 1, "since": dt.date(2024, 1, 2), "s": None}, row | {"id": 12}]
    assert by_id(table.refresh().scan().to_arrow()) == expected
    assert by_id(lochan.arrow("SELECT * FROM db.t")) == expected
    assert (table.format_version, table.properties) == (2, {})


def test_an_equal_spec_is_reused(lochan):
    catalog = peer_catalog(lochan)
    lochan.sql("""
        CREATE TABLE db.t (id INT, `2nd bay#` STRING) PARTITIONED BY (`2nd bay#`);
        ALTER TABLE db.t DROP PARTITION FIELD `2nd bay#`;
        ALTER TABLE db.t ADD PARTITION FIELD `2nd bay#`;
        INSERT INTO db.t VALUES (1, repeat('é', 300))""")
    table = catalog.load_table("db.t")
    assert (sorted(table.specs()), table.spec().spec_id) == ([0, 1], 0)
    assert partitions(table) == [repr(["é" * 300])]


def test_position_deletes_and_their_end(lochan):
    catalog = peer_catalog(lochan)
    lochan.sql("""
        CREATE TABLE db.t (id INT, p INT) PARTITIONED BY (p)
            TBLPROPERTIES ('write.delete.mode' = 'merge-on-read');
        INSERT INTO db.t VALUES (1, 1), (2, 1), (3, 2), (4, 2);
        ALTER TABLE db.t DROP PARTITION FIELD p;
        DELETE FROM db.t WHERE id IN (1, 4)""")
    table = catalog.load_table("db.t")
    assert [row["id"] for row in by_id(table.scan().to_arrow())] == [2, 3]
    left = lochan.rows("""
        DELETE FROM db.t WHERE p = 1; SELECT spec_id, partition.p FROM db.t.delete_files""")
    assert left == [(0, 2)]
    assert [row["id"] for row in by_id(table.refresh().scan().to_arrow())] == [3]
    summaries = [snapshot.summary for snapshot in table.snapshots()]
    assert [summary.operation.value for summary in summaries] == ["append", "delete", "delete"]
    totals = ["total-records", "total-data-files", "total-delete-files", "total-position-deletes"]
    assert [summaries[-1][key] for key in totals] == ["2", "1", "1", "1"]


def test_name_mapping_follows_the_schema(lochan, tmp_path):
    catalog = peer_catalog(lochan)
    path = tmp_path / "plain.parquet"
    pq.write_table(pa.table({"id": [1], "a": ["old"], "l": [[{"x": 5}]]}), path)
    lochan.sql(f"""
        CREATE TABLE db.t (id BIGINT, a STRING, l ARRAY<STRUCT<x: BIGINT>>);
        CALL system.add_files('db.t', '{path}');
        ALTER TABLE db.t RENAME COLUMN a TO b; ALTER TABLE db.t ADD COLUMN a STRING""")
    expected = [{"id": 1, "b": "old", "l": [{"x": 5}], "a": None}]
    assert lochan.sql("SELECT * FROM db.t") == expected
    assert catalog.load_table("db.t").scan().to_arrow().to_pylist() == expected


def test_identifier_fields_last(lochan):
    catalog = peer_catalog(lochan)
    lochan.sql("""
        CREATE TABLE db.t (id INT NOT NULL, v INT) TBLPROPERTIES ('identifier-fields' = 'id');
        ALTER TABLE db.t ADD COLUMN w INT""")
    table = catalog.load_table("db.t")
    assert (table.schema().identifier_field_names(), table.properties) == ({"id"}, {})
    assert "identifier field" in lochan.error("ALTER TABLE db.t DROP COLUMN id")
    assert "NOT NULL" in lochan.error(
        "ALTER TABLE db.t SET TBLPROPERTIES ('identifier-fields'='v')"
    )


def test_a_replaced_table(lochan):
    catalog = peer_catalog(lochan)
    lochan.sql("""
        CREATE TABLE db.t PARTITIONED BY (p) AS SELECT 1 AS id, 'x' AS p;
        CREATE OR REPLACE TABLE db.t PARTITIONED BY (p) AS SELECT 2 AS id, 7 AS p""")
    table = catalog.load_table("db.t")
    assert table.scan().to_arrow().to_pylist() == [{"id": 2, "p": 7}]
    first = table.snapshots()[0].snapshot_id
    assert lochan.rows(f"SELECT * FROM db.t VERSION AS OF {first}") == [(1, "x")]
