"""Lochan and Spark append to each other's tables, as those go through every transform."""

import pytest

# Each column's type, and its values in three rows. A fourth row is all NULL.
COLUMNS = {
    "i": ("INT", "34", "-1", "-2147483000"),
    "n": ("BIGINT", "34", "-11", "9007199254740993"),
    "m": ("DECIMAL(9,2)", "14.20", "-0.05", "9999999.99"),
    "w": ("DECIMAL(30,4)", "1.5", "-12345678901234567890.1234", "0"),
    "s": ("STRING", "'iceberg'", "'añ😀b/c=d e'", "''"),
    "b": ("BINARY", "X'00010203'", "X'FF'", "X'7F80FF00AA'"),
    "d": ("DATE", "DATE '2017-11-16'", "DATE '1969-12-31'", "DATE '1901-01-01'"),
    "t": (
        "TIMESTAMP",
        "TIMESTAMP '2017-11-16 22:31:08'",
        "TIMESTAMP '1969-12-31 23:59:59.999999'",
        "TIMESTAMP '1970-01-01 00:00:00'",
    ),
    "z": (
        "TIMESTAMP_NTZ",
        "TIMESTAMP_NTZ '2024-02-29 12:00:00.5'",
        "TIMESTAMP_NTZ '1968-12-31 23:00:00'",
        "TIMESTAMP_NTZ '2100-01-01 00:00:00'",
    ),
    "o": ("BOOLEAN", "true", "false", "NULL"),
    "f": ("FLOAT", "CAST(1.5 AS FLOAT)", "CAST(-2 AS FLOAT)", "CAST('NaN' AS FLOAT)"),
    "r": ("DOUBLE", "1e100", "-0.25e0", "CAST('NaN' AS DOUBLE)"),
}
SPECS = [
    [],
    [f"bucket(16, {name})" for name in "inmwsbdtz"],
    [f"truncate(3, {name})" for name in "inmwsb"],
    ["year(d)", "month(t)", "day(z)"],
    ["month(d)", "day(t)", "hour(z)"],
    ["day(d)", "hour(t)", "year(z)"],
    ["year(t)", "month(z)"],
    list(COLUMNS),
]


def insert(table, writer):
    rows = [[column[row] for column in COLUMNS.values()] for row in (1, 2, 3)]
    rows.append(["NULL"] * len(COLUMNS))
    values = ", ".join(f"('{writer}', {', '.join(row)})" for row in rows)
    return f"INSERT INTO {table} VALUES {values}"


@pytest.mark.parametrize(
    ("owner", "catalog", "version"),
    [
        ("lochan", "sqlite", 2),
        ("lochan", "hadoop", 1),
        ("spark", "sqlite", 1),
        ("spark", "hadoop", 2),
    ],
)
def test_every_transform(engines, owner, version):
    lochan, spark = engines
    definer = lochan if owner == "lochan" else spark
    table = f"db.evolved_by_{owner}"
    columns = ", ".join(f"{name} {column[0]}" for name, column in COLUMNS.items())
    definer.run(
        f"CREATE TABLE {table} (writer STRING, {columns}) USING iceberg"
        f" TBLPROPERTIES ('format-version' = '{version}')"
    )
    # In version 1, each dropped field stays behind with the transform void.
    for old, new in zip([[], *SPECS], SPECS, strict=False):
        definer.run(
            *(f"ALTER TABLE {table} DROP PARTITION FIELD {field}" for field in old),
            *(f"ALTER TABLE {table} ADD PARTITION FIELD {field}" for field in new),
        )
        for engine in engines:
            engine.run(insert(table, engine.name))

    rows = lochan.rows(f"SELECT * FROM {table}")
    assert len(rows) == 2 * 4 * len(SPECS)
    assert rows == spark.rows(f"SELECT * FROM {table}")

    # Both put equal rows in equal partitions.
    partitions = spark.arrow(
        "SELECT _spec_id, count_if(writer = 'lochan') AS ours, count_if(writer = 'spark') AS theirs"
        f" FROM {table} GROUP BY _spec_id, _partition"
    )
    assert partitions["ours"] == partitions["theirs"]
    assert len(partitions["_spec_id"].unique()) == len(SPECS)
    assert len(partitions) == lochan.command.value(f"SELECT count(*) FROM {table}.partitions")

    # Neither loses a row to the other's partition values and bounds.
    conditions = [f"{name} = {column[2]}" for name, column in COLUMNS.items()]
    conditions += ["s IS NULL", "r = CAST('NaN' AS DOUBLE)", "t < TIMESTAMP '1970-01-01 00:00:00'"]
    queries = [f"SELECT count(*) AS n FROM {table} WHERE {each}" for each in conditions]
    expected = [{"n": 2 * len(SPECS)}] * len(queries)
    assert lochan.command.sql(";".join(queries)) == expected
    assert spark.arrow(" UNION ALL ".join(queries)).to_pylist() == expected


def test_spark_reads_uuids_as_strings(engines):
    lochan, spark = engines
    text = "f79c3e09-677c-4bbd-a479-3f349cb785e7"
    lochan.run(
        "CREATE TABLE db.uuids (u UUID) PARTITIONED BY (bucket(8, u))",
        f"INSERT INTO db.uuids VALUES ('{text}')",
    )
    assert spark.arrow("SELECT u FROM db.uuids").to_pylist() == [{"u": text}]


@pytest.mark.parametrize("version", [1, 2])
def test_replaced_tables_and_columns_that_come_back(engines, version):
    lochan, spark = engines
    table = f"db.reborn_{version}"

    def both_append(row):
        for engine in engines:
            engine.run(f"INSERT INTO {table} VALUES {row}")
        rows = lochan.rows(f"SELECT * FROM {table}")
        assert rows == spark.rows(f"SELECT * FROM {table}")
        return len(rows)

    lochan.run(
        f"CREATE TABLE {table} (id INT, `1 é-x` STRING) PARTITIONED BY (`1 é-x`, bucket(4, id))"
        f" TBLPROPERTIES ('format-version' = '{version}')"
    )
    assert both_append("(1, 'a')") == 2
    lochan.run(
        f"CREATE OR REPLACE TABLE {table} PARTITIONED BY (truncate(2, kind), id)"
        f" AS SELECT 'abc' AS kind, id, `1 é-x` FROM {table}"
    )
    assert both_append("('xyz', 2, 'b')") == 4
    if version == 2:  # version 1 keeps a dropped partition field, and so its column
        lochan.run(
            f"ALTER TABLE {table} DROP PARTITION FIELD id",
            f"ALTER TABLE {table} DROP COLUMN id",
            f"ALTER TABLE {table} ADD COLUMNS (id STRING)",
        )
        assert both_append("('xyz', 'c', 'new')") == 6
