"""Parquet files from pyarrow, DuckDB and Polars give the rows that went into them."""

import random
import subprocess
import uuid
from decimal import Decimal

import duckdb
import polars
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

FLAT_TYPES = {
    "bool": pa.bool_(),
    "i8": pa.int8(),
    "i16": pa.int16(),
    "i32": pa.int32(),
    "i64": pa.int64(),
    "u8": pa.uint8(),
    "u16": pa.uint16(),
    "u32": pa.uint32(),
    "u64": pa.uint64(),
    "f32": pa.float32(),
    "f64": pa.float64(),
    "d9": pa.decimal128(9, 2),
    "d18": pa.decimal128(18, 0),
    "d38": pa.decimal128(38, 10),
    "day": pa.date32(),
    "clock": pa.time64("us"),
    "local": pa.timestamp("us"),
    "instant": pa.timestamp("us", "UTC"),
    "nanos": pa.timestamp("ns"),
    "text": pa.string(),
    "bytes": pa.binary(),
}
# What only pyarrow writes unchanged.
RARE_TYPES = {"f16": pa.float16(), "fixed": pa.binary(5), "nothing": pa.null()}


def random_scalar(rng, kind):
    if pa.types.is_null(kind):
        return None
    if pa.types.is_boolean(kind):
        return rng.random() < 0.5
    if pa.types.is_integer(kind):
        number = rng.getrandbits(rng.choice([3, kind.bit_width]))
        return number - (pa.types.is_signed_integer(kind) << kind.bit_width - 1)
    if pa.types.is_floating(kind):
        return rng.randrange(-1000, 1000) / 8
    if pa.types.is_decimal(kind):
        digits = rng.randrange(10 ** rng.randint(1, kind.precision))
        return Decimal(f"{rng.choice('+-')}{digits}e-{kind.scale}")
    if pa.types.is_date(kind):
        return rng.randrange(-100_000, 100_000)
    if pa.types.is_time(kind):
        return rng.randrange(86_400_000)
    if pa.types.is_timestamp(kind):
        return rng.randrange(-(10**14), 10**14)
    if pa.types.is_string(kind):
        return "k" * rng.choice([0, 2, 30, 62]) + "".join(rng.choices("ab€😀", k=rng.randrange(4)))
    return rng.randbytes(
        kind.byte_width if pa.types.is_fixed_size_binary(kind) else rng.randrange(9)
    )


def random_value(rng, field, null_share):
    kind = field.type
    if field.nullable and rng.random() < null_share:
        return None
    if pa.types.is_struct(kind):
        return {child.name: random_value(rng, child, null_share) for child in kind}
    if pa.types.is_map(kind):
        keys = range(rng.randrange(4))
        return [(f"k{key}", random_value(rng, kind.item_field, null_share)) for key in keys]
    if pa.types.is_list(kind):
        return [random_value(rng, kind.value_field, null_share) for _ in range(rng.randrange(4))]
    return random_scalar(rng, kind)


def random_field(rng, name, depth):
    shape = rng.choice(["list", "map", "struct", "struct"] + ["leaf"] * (3 - depth))
    if depth == 0 or shape == "leaf":
        kind = rng.choice(list(FLAT_TYPES.values()))
    elif shape == "list":
        kind = pa.list_(random_field(rng, "element", depth - 1))
    elif shape == "map":
        kind = pa.map_(pa.string(), random_field(rng, "value", depth - 1))
    else:
        kind = pa.struct([random_field(rng, child, depth - 1) for child in "ab"])
    return pa.field(name, kind, nullable=rng.random() < 0.7)


def random_table(rng, fields, rows):
    """Has an ascending `id`, and stretches with no, some and only NULLs."""
    shares = [share for _ in range(rows // 150 + 1) for share in [rng.choice([0, 0.3, 1])] * 150]
    columns = [
        pa.array([random_value(rng, field, shares[row]) for row in range(rows)], field.type)
        for field in fields
    ]
    schema = pa.schema([pa.field("id", pa.int64(), nullable=False), *fields])
    return pa.table([pa.array(range(rows)), *columns], schema)


@pytest.fixture(scope="module")
def flat():
    return random_table(random.Random(1), list(pa.schema(FLAT_TYPES | RARE_TYPES)), 1500)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "rows.parquet"


def assert_same(actual, expected):
    assert actual.column_names == expected.column_names
    for name in expected.column_names:
        if not actual[name].equals(expected[name]):  # as when only names or nullability differ
            assert pa.types.is_nested(expected[name].type), name
            assert actual[name].to_pylist() == expected[name].to_pylist(), name


def assert_reads(lochan, path, table):
    """Reads all of the file, then a few stretches that start and end inside pages."""
    assert_same(lochan.arrow(f"SELECT * FROM '{path}'"), table)
    starts = range(37, len(table), len(table) // 3)
    condition = " OR ".join(f"id BETWEEN {start} AND {start + 70}" for start in starts)
    expected = pa.concat_tables(table.slice(start, 71) for start in starts)
    assert_same(lochan.arrow(f"SELECT * FROM '{path}' WHERE {condition}"), expected)


def write_small_pages(table, path, **options):
    options = {"write_page_index": True, "row_group_size": 1100, **options}
    pq.write_table(table, path, data_page_size=200, write_batch_size=50, **options)


@pytest.mark.parametrize("version", ["1.0", "2.0"])
@pytest.mark.parametrize("codec", ["none", "snappy", "gzip", "brotli", "lz4", "zstd"])
def test_codecs_and_page_versions(lochan, path, flat, codec, version):
    options = {"use_dictionary": codec < "m", "write_page_checksum": True}
    write_small_pages(flat, path, compression=codec, data_page_version=version, **options)
    assert_same(lochan.arrow(f"SELECT * FROM '{path}'"), flat)


INTEGERS = ["i8", "i32", "i64", "u32", "u64", "day", "clock", "nanos"]
ENCODINGS = {
    "PLAIN": [*FLAT_TYPES, "f16", "fixed"],
    "RLE": ["bool"],
    "DELTA_BINARY_PACKED": INTEGERS,
    "DELTA_LENGTH_BYTE_ARRAY": ["text", "bytes"],
    "DELTA_BYTE_ARRAY": ["text", "bytes", "fixed", "d38"],
    "BYTE_STREAM_SPLIT": [*INTEGERS, "f16", "f32", "f64", "fixed", "d38"],
}


@pytest.mark.parametrize("simd", ["on", "off"])
@pytest.mark.parametrize("encoding", ENCODINGS)
def test_encodings(lochan, path, flat, encoding, simd, monkeypatch):
    monkeypatch.setenv("LOCHAN_SIMD", simd)
    table = flat.select(["id", *ENCODINGS[encoding]])
    chosen = dict.fromkeys(ENCODINGS[encoding], encoding)
    version = "1.0" if simd == "on" else "2.0"
    write_small_pages(
        table, path, use_dictionary=False, column_encoding=chosen, data_page_version=version
    )
    assert encoding in pq.read_metadata(path).row_group(0).column(1).encodings
    assert_reads(lochan, path, table)


@pytest.mark.parametrize("simd", ["on", "off"])
def test_dictionaries_that_fill_up(lochan, path, flat, simd, monkeypatch):
    monkeypatch.setenv("LOCHAN_SIMD", simd)
    write_small_pages(flat, path, dictionary_pagesize_limit=600, store_decimal_as_integer=True)
    assert_reads(lochan, path, flat)


def test_milliseconds_uuids_and_int96(lochan, path):
    identifiers = pa.array([uuid.UUID(int=7).bytes, None], pa.uuid())
    clock, stamp = (
        pa.array([86_399_999, None], pa.time32("ms")),
        pa.array([-1, None], "timestamp[ms]"),
    )
    pq.write_table(pa.table({"u": identifiers, "t": clock, "s": stamp}), path)
    expected = {"u": identifiers, "t": clock.cast("time64[us]"), "s": stamp.cast("timestamp[us]")}
    assert_same(lochan.arrow(f"SELECT * FROM '{path}'"), pa.table(expected))

    instants = pa.table({"s": pa.array([-(10**16) - 1, 0, 10**17], pa.timestamp("us", "UTC"))})
    pq.write_table(instants, path, use_deprecated_int96_timestamps=True)
    assert_same(lochan.arrow(f"SELECT * FROM '{path}'"), instants)


def write_with_duckdb(table, path, options=""):
    connection = duckdb.connect(config={"autoinstall_known_extensions": False})
    connection.from_arrow(table).create_view("rows")
    connection.sql(f"COPY rows TO '{path}' (FORMAT parquet {options})")


WRITERS = {
    "pyarrow": write_small_pages,
    "pyarrow without an index": lambda table, path: write_small_pages(
        table, path, write_page_index=False, data_page_version="2.0", use_dictionary=False
    ),
    "duckdb": write_with_duckdb,
    "duckdb v2": lambda table, path: write_with_duckdb(
        table, path, ", PARQUET_VERSION v2, COMPRESSION zstd"
    ),
    "polars": lambda table, path: polars.from_arrow(table).write_parquet(path, data_page_size=300),
}


@pytest.mark.parametrize("writer", WRITERS)
def test_flat_types_of_each_writer(lochan, path, flat, writer):
    table = flat.drop(list(RARE_TYPES))
    WRITERS[writer](table, path)
    assert_reads(lochan, path, table.cast(plain_schema(path)))


def plain_schema(path):
    """The file's own types, without the Arrow types that its writer recorded beside them."""
    schema = pq.read_metadata(path).schema.to_arrow_schema()
    small = {pa.large_string(): pa.string(), pa.large_binary(): pa.binary()}
    small |= {pa.string_view(): pa.string(), pa.binary_view(): pa.binary()}
    return pa.schema(field.with_type(small.get(field.type, field.type)) for field in schema)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("writer", WRITERS)
def test_random_nested_data(lochan, path, writer, seed):
    rng = random.Random(f"{writer}{seed}")
    table = random_table(rng, [random_field(rng, f"c{i}", 3) for i in range(8)], 600)
    WRITERS[writer](table, path)
    assert_reads(lochan, path, table)


@pytest.mark.parametrize("codec", ["none", "zstd"])
def test_chunks_of_many_windows_and_batches(lochan, path, codec):
    ids = pa.array(range(200_000))
    mixed = pc.bit_wise_and(pc.multiply(ids, 2654435761), 2**32 - 1)
    sparse = pc.if_else(pc.less(mixed, 2**30), None, mixed)
    offsets = pa.array(range(200_001), pa.int32())
    columns = {"id": ids, "sparse": sparse, "text": sparse.cast(pa.string())}
    table = pa.table({**columns, "list": pa.ListArray.from_arrays(offsets, mixed)})
    pq.write_table(table, path, compression=codec, write_page_index=codec == "zstd")
    actual = lochan.arrow(f"SELECT * FROM '{path}'")
    assert actual.cast(table.schema).equals(table)
    assert lochan.arrow(f"SELECT * FROM '{path}' WHERE id = 190000").to_pylist() == (
        table.slice(190_000, 1).to_pylist()
    )


def test_a_null_struct_makes_its_fields_null(lochan, path):
    table = pa.table({"s": [{"a": 1, "b": "x"}, None, {"a": 2, "b": "y"}]})
    for name, write in WRITERS.items():
        write(table, path)
        query = f"SELECT count(*) FROM '{path}' WHERE s.a IS NULL; SELECT s.b FROM '{path}'"
        assert lochan.rows(query) == [(1,), ("x",), (None,), ("y",)], name


@pytest.mark.parametrize("writer", WRITERS)
def test_statistics_hide_no_nan(lochan, path, writer):
    values = [1.0] * 300 + [float("nan")] * 300 + [-0.0, float("nan"), None] * 100
    WRITERS[writer](pa.table({"x": values}), path)
    counts = {"x > 5": 400, "x = 0": 100, "x IS NULL": 100, "x IS NOT NULL": 800, "x <= 1": 400}
    query = ";".join(f"SELECT count(*) FROM '{path}' WHERE {condition}" for condition in counts)
    assert lochan.rows(query) == [(count,) for count in counts.values()]


@pytest.mark.parametrize("indexed", [True, False])
def test_row_groups_and_pages_are_skipped(lochan, path, indexed):
    ids = pa.array(range(10_000))
    table = pa.table({"id": ids, "name": pc.utf8_lpad(ids.cast(pa.string()), 5, "0")})
    pq.write_table(
        table, path, row_group_size=1000, max_rows_per_page=100, write_page_index=indexed
    )
    for condition in ["id = 4321", "name = '04321'"]:
        query = f"SELECT * FROM '{path}' WHERE {condition}"
        row, analysis = lochan.sql(f"{query}; EXPLAIN ANALYZE {query}")
        assert row == {"id": 4321, "name": "04321"}
        assert (analysis["row_groups_total"], analysis["row_groups_read"]) == (10, 1)
        assert analysis["pages_read"] == 2 if indexed else analysis["pages_read"] >= 11


def test_a_wrong_checksum_is_an_error(lochan, path):
    table = pa.table({"text": ["a rare word"]})
    pq.write_table(table, path, compression="none", write_page_checksum=True)
    path.write_bytes(path.read_bytes().replace(b"rare", b"bare", 1))
    message = lochan.error(f"SELECT * FROM '{path}'")
    assert "checksum" in message
    assert "column text" in message


@pytest.mark.parametrize("size", [0, 3, 11, 100, -1])
def test_a_truncated_file_is_an_error(lochan, path, size):
    pq.write_table(pa.table({"n": range(100)}), path)
    path.write_bytes(path.read_bytes()[:size])
    assert path.name in lochan.error(f"SELECT * FROM '{path}'")


@pytest.mark.parametrize("version", ["1.0", "2.0"])
def test_random_damage_never_crashes(lochan, path, version):
    rng = random.Random(version)
    fields = pa.schema({"i64": pa.int64(), "text": pa.string(), "bool": pa.bool_()})
    table = random_table(rng, [*fields, random_field(rng, "c", 2)], 300)
    encodings = {"i64": "DELTA_BINARY_PACKED", "text": "DELTA_BYTE_ARRAY"}
    options = {"use_dictionary": False, "column_encoding": encodings} if version == "2.0" else {}
    write_small_pages(table, path, compression="none", data_page_version=version, **options)
    sound, failures = path.read_bytes(), 0
    command = lochan.command("sql", "--format", "json", f"SELECT * FROM '{path}' WHERE id > 70")
    for attempt in range(40):
        damaged = bytearray(sound)
        for _ in range(rng.choice([1, 5, 20])):
            place = rng.randrange(len(sound) if attempt % 2 else 1500)
            damaged[-1 - place] = rng.choice([0, 0x7F, 0xFF, rng.randrange(256)])
        path.write_bytes(damaged)
        done = subprocess.run(command, capture_output=True, timeout=120, check=False)
        assert done.returncode in (0, 1), f"attempt {attempt}: {done.stderr}"
        assert b"out of memory" not in done.stderr
        failures += done.returncode
    assert failures >= 10
