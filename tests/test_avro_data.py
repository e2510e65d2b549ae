"""Iceberg tables whose data files are Avro, as PyIceberg's encoder writes it."""

import random
import subprocess
from datetime import date, datetime, time, timezone
from decimal import Decimal
from pathlib import Path
from uuid import UUID

import pytest
from pyiceberg import types
from pyiceberg.avro.file import AvroOutputFile
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.manifest import DataFile, DataFileContent, FileFormat
from pyiceberg.schema import Schema
from pyiceberg.typedef import Record

POINT = types.StructType(
    types.NestedField(20, "x", types.IntegerType()), types.NestedField(21, "y", types.StringType())
)
# Each column's type, what the encoder is given, and what that stands for.
COLUMNS = {
    "flag": (types.BooleanType(), True, True),
    "big": (types.LongType(), -(2**63), -(2**63)),
    "single": (types.FloatType(), 1.5, 1.5),
    "real": (types.DoubleType(), 0.1, 0.1),
    "money": (types.DecimalType(20, 2), Decimal("-1.28"), Decimal("-1.28")),
    "day": (types.DateType(), -1, date(1969, 12, 31)),
    "clock": (types.TimeType(), 1, time(0, 0, 0, 1)),
    "local": (types.TimestampType(), 10**6, datetime(1970, 1, 1, 0, 0, 1)),
    "instant": (types.TimestamptzType(), 0, datetime(1970, 1, 1, tzinfo=timezone.utc)),
    "text": (types.StringType(), "é😀", "é😀"),
    "bytes": (types.BinaryType(), b"\xff\0", b"\xff\0"),
    "fixed": (types.FixedType(3), b"abc", b"abc"),
    "uuid": (types.UUIDType(), UUID(int=5), UUID(int=5)),
    "list": (types.ListType(22, types.IntegerType(), True), [1, 2], [1, 2]),
    "map": (
        types.MapType(23, types.LongType(), 24, types.StringType(), True),
        {1: "a"},
        [(1, "a")],
    ),
    "point": (POINT, Record(None, "b"), {"x": None, "y": "b"}),
}


def make_table(lochan, repeats):
    """Pairs of a full row and one of NULLs. Gives the data file's path."""
    lochan.warehouse.mkdir()
    uri = f"sqlite:///{lochan.warehouse}/catalog.db"
    catalog = SqlCatalog("default", uri=uri, warehouse=str(lochan.warehouse))
    catalog.create_namespace("default")
    fields = (types.NestedField(n + 1, name, COLUMNS[name][0]) for n, name in enumerate(COLUMNS))
    table = catalog.create_table("default.t", Schema(*fields))

    path = f"{table.location()}/rows.avro"
    rows = [Record(*(column[1] for column in COLUMNS.values())), Record(*[None] * len(COLUMNS))]
    with AvroOutputFile(table.io.new_output(path), table.schema(), "row") as writer:
        for _ in range(repeats):
            writer.write_block(rows)
    data_file = DataFile.from_args(
        content=DataFileContent.DATA,
        file_path=path,
        file_format=FileFormat.AVRO,
        partition=Record(),
        record_count=2 * repeats,
        file_size_in_bytes=Path(path).stat().st_size,
    )
    data_file.spec_id = 0
    with table.transaction() as transaction, transaction.update_snapshot().fast_append() as append:
        append.append_data_file(data_file)
    return Path(path)


def test_every_type(lochan):
    make_table(lochan, 3)
    full = {name: column[2] for name, column in COLUMNS.items()}
    assert lochan.arrow("SELECT * FROM t").to_pylist() == [full, dict.fromkeys(COLUMNS)] * 3


def test_columns_are_found_by_id_and_the_rest_passed_over(lochan):
    make_table(lochan, 2)
    lochan.sql("ALTER TABLE t RENAME COLUMN text TO words; ALTER TABLE t ADD COLUMNS (text INT)")
    assert lochan.rows("SELECT point.y, words, text FROM t WHERE flag") == [("b", "é😀", None)] * 2
    assert lochan.value("SELECT count(*) FROM t WHERE text IS NULL") == 4


@pytest.mark.parametrize("cut", [1, 30, 300])
def test_a_truncated_file_is_an_error(lochan, cut):
    path = make_table(lochan, 1)
    path.write_bytes(path.read_bytes()[:-cut])
    assert "rows.avro" in lochan.error("SELECT * FROM t")


def test_random_damage_never_crashes(lochan):
    path, rng, failures = make_table(lochan, 3), random.Random(1), 0
    sound = path.read_bytes()
    command = lochan.command("sql", "--format", "json", "SELECT * FROM t")
    for attempt in range(20):
        damaged = bytearray(sound)
        for _ in range(2):
            damaged[-1 - rng.randrange(300)] = rng.randrange(256)
        path.write_bytes(damaged)
        done = subprocess.run(command, capture_output=True, timeout=120, check=False)
        assert done.returncode in (0, 1), f"attempt {attempt}: {done.stderr}"
        failures += done.returncode
    assert failures >= 5
