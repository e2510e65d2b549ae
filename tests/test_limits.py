"""Input past each limit of docs/limits.md is refused, under a cap on memory and on time."""

import functools
import gzip
import json
import os
import re
import resource
import string
import struct
import zlib
from pathlib import Path

import delta_logs
import handmade_parquet as parquet
import hudi_tables
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import zstandard
from iceberg_files import Avro, Directory
from lochan_command import COMMAND

MB = 1 << 20
MEMORY_CAP_MB = 512
SECONDS_CAP = 10  # of the processor, so that a busy machine changes nothing


@functools.cache
def is_sanitized():
    return re.search(rb"__[at]san_init", Path(COMMAND).read_bytes()) is not None


def set_caps():
    resource.setrlimit(resource.RLIMIT_CPU, (SECONDS_CAP, SECONDS_CAP))
    if not is_sanitized():  # a sanitizer reserves terabytes, and has caps of its own
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP_MB * MB, MEMORY_CAP_MB * MB))


@pytest.fixture
def capped(lochan):
    """Runs the command under the caps, and gives its messages."""
    caps = f"hard_rss_limit_mb={MEMORY_CAP_MB}:max_allocation_size_mb={MEMORY_CAP_MB}"
    sanitizer = f"{os.environ['ASAN_OPTIONS']}:{caps}:quarantine_size_mb=1"
    is_sanitized()

    def run(*arguments, status=1, text="", **variables):
        environment = {**os.environ, "ASAN_OPTIONS": sanitizer, **variables}
        options = {"input": text, "env": environment, "preexec_fn": set_caps}
        return lochan.run(*arguments, status=status, **options).stderr

    return run


@pytest.fixture
def refusal(capped):
    return lambda text: capped("sql", "--threads", "2", "--memory-limit", "256MB", text=text)


def scan(path):
    return f"SELECT * FROM '{path}'"


def nest(wrap, inner, levels):
    return functools.reduce(lambda inside, _: wrap(inside), range(levels), inner)


def deflate_bomb(megabytes):
    """Raw deflate of that many spaces. A full flush makes a piece that can be repeated."""
    packer = zlib.compressobj(wbits=-15)
    piece = packer.compress(b" " * MB) + packer.flush(zlib.Z_FULL_FLUSH)
    return piece * megabytes + packer.flush()


def gzip_bomb(megabytes, byte=b" "):
    return gzip.compress(byte * MB) * megabytes


def zstd_bomb(megabytes, byte=b" "):
    return zstandard.compress(byte * MB) * megabytes


# SQL


def columns(count, suffix=""):
    return ", ".join(f"c{number}{suffix}" for number in range(count))


def keys(count):
    return (f"{string.ascii_letters[number % 52]}_{number}" for number in range(count))


STATEMENTS = {
    "parentheses": ("SELECT " + "(" * 100_000, "nested more than 200 deep"),
    "negations": ("SELECT " + "NOT " * 100_000 + "true", "nested more than 200 deep"),
    "signs": ("SELECT " + "- " * 100_000 + "x", "nested more than 200 deep"),
    "types": ("CREATE TABLE t (a " + "ARRAY<" * 100_000, "nested more than 200 deep"),
    "chain": ("SELECT 1" + " + 1" * 100_000, "more than 1000 operators"),
    "repeated operands": (
        "SELECT " + nest(lambda inner: f"nullif({inner}, 1)", "col1", 60) + " FROM VALUES (2)",
        "more than 2000 parts",
    ),
    "repeat": ("SELECT repeat('ab', 2000000000)", "longer than 256 MB"),
    "lpad": ("SELECT lpad('a', 2000000000, 'b')", "longer than 256 MB"),
    "replace": ("SELECT replace(repeat('a', 99999), 'a', repeat('b', 99999))", "longer than 256"),
    "name": (f"CREATE TABLE {'t' * 256} (a INT)", "1 to 255 bytes"),
    "parts of a name": ("CREATE NAMESPACE a" + ".a" * 100_000, "more than 400 parts"),
    "properties": (
        f"CREATE TABLE t (a INT) TBLPROPERTIES ({', '.join(f'{key}=1' for key in keys(20_001))})",
        "over 20000 properties",
    ),
    "decimal": ("CREATE TABLE t (a DECIMAL(39, 0))", "from 1 to 38"),
    "fixed": ("CREATE TABLE t (a FIXED(16385))", "from 1 to 16384"),
    "partition fields": (
        f"CREATE TABLE t ({columns(65, ' INT')}) USING iceberg PARTITIONED BY ({columns(65)})",
        "at most 64 partition fields",
    ),
    "folder name": (
        f"CREATE TABLE t (a INT) PARTITIONED BY (k STRING); INSERT INTO t SELECT 1, '{'k' * 254}'",
        "holds 255 bytes",
    ),
    "glob": (scan("{a,b}" * 40 + ".csv"), "over 100000 choices"),
}


@pytest.mark.parametrize("name", STATEMENTS)
def test_statements(refusal, name):
    text, words = STATEMENTS[name]
    assert words in refusal(text)


def test_options(capped, lochan, tmp_path):
    assert "from 1 to 1024" in capped("sql", "--threads", "1025", "SELECT 1", status=2)
    assert "at least 1MB" in capped("sql", "--memory-limit", "1KB", "SELECT 1", status=2)
    lochan.sql("CREATE TABLE t (a INT)")
    (tmp_path / "q.sql").write_text("SELECT * FROM t WHERE a = 1;\n" * 10_001)
    assert "over 10000 filters" in capped("advise", "t", "--queries", tmp_path / "q.sql")


@pytest.mark.parametrize(
    ("text", "words"),
    [("#" * MB, "larger than 262144 bytes"), ("a: " + "[" * 201 + "]" * 201, "more than 200 deep")],
    ids=["size", "depth"],
)
def test_configuration(capped, tmp_path, text, words):
    (tmp_path / ".pyiceberg.yaml").write_text(text)
    assert words in capped("sql", "SELECT 1", status=2, PYICEBERG_HOME=str(tmp_path))


# CSV and JSON Lines


def wide_window():
    """A zstd frame that asks for a window of 2 GB."""
    return b"\x28\xb5\x2f\xfd\x00\xa8" + b"\x21\0\0" + b"a\n1\n"


TEXTS = {
    "bomb.csv.gz": (lambda: gzip_bomb(4096, b"a"), "longer than 128 MB"),
    "bomb.csv.zst": (lambda: zstd_bomb(65536, b"a"), "longer than 128 MB"),
    "quote.csv.zst": (lambda: zstandard.compress(b'a\n"') + zstd_bomb(4096, b"\n"), "128 MB"),
    "bomb.jsonl.zst": (lambda: zstandard.compress(b'{"a":"') + zstd_bomb(4096), "128 MB"),
    "window.csv.zst": (wide_window, "window"),
    "wide.csv": (lambda: columns(20_001).encode(), "more than 20000 columns"),
    "commas.csv.zst": (lambda: zstd_bomb(4, b",") + zstandard.compress(b"a"), "20000 columns"),
    "wide.jsonl": (lambda: json.dumps(dict.fromkeys(range(20_001), 1)).encode(), "20000 columns"),
    "deep.jsonl": (lambda: b'{"a":' * 100_000, "nested more than 100 deep"),
}


@pytest.mark.parametrize("name", TEXTS)
def test_text_files(refusal, tmp_path, name):
    make, words = TEXTS[name]
    (tmp_path / name).write_bytes(make())
    message = refusal(scan(tmp_path / name))
    assert words in message
    assert name in message


# Parquet


@pytest.mark.parametrize(("codec", "bomb"), [(2, gzip_bomb), (6, zstd_bomb)])
def test_parquet_page(refusal, tmp_path, codec, bomb):
    page = parquet.page(1, bomb(2000), plain_size=2000 * MB)
    path = parquet.write(tmp_path / "f.parquet", [parquet.leaf("a")], 1, [[page]], codec)
    assert re.search(
        r"f.parquet: column a: .* holds 2097152000, over the limit", refusal(scan(path))
    )


def test_parquet_values_that_repeat_a_long_one(refusal, tmp_path):
    dictionary = parquet.dictionary_page(1, parquet.strings(bytes(MB)))
    codes = parquet.page(4096, b"\1" + parquet.varint(4096 << 1) + b"\0", parquet.RLE_DICTIONARY)
    plain = parquet.page(1, parquet.strings(b"x"))
    column = parquet.leaf("a", parquet.BYTE_ARRAY)
    path = parquet.write(tmp_path / "f.parquet", [column], 4097, [[dictionary, codes, plain]])
    assert "the limit of 2 GB" in refusal(scan(path))


def test_parquet_row_of_endless_nulls(refusal, tmp_path):
    count = 2_000_000_000
    repetitions = b"\2\0" + parquet.varint(count - 1 << 1) + b"\1"
    page = parquet.page(count, parquet.strings(repetitions, parquet.varint(count << 1) + b"\1"))
    item = parquet.group("list", parquet.REPEATED, parquet.leaf("e", repetition=parquet.OPTIONAL))
    column = parquet.group("a", parquet.REQUIRED, item, converted=parquet.LIST)
    path = parquet.write(tmp_path / "f.parquet", [column], 1, [[page]])
    assert "the limit of 2 GB" in refusal(scan(path))


def test_parquet_schema(refusal, tmp_path):
    path = tmp_path / "f.parquet"
    deep = nest(lambda inner: parquet.group("g", parquet.REQUIRED, inner), parquet.leaf("a"), 200)
    assert "nested more than 200" in refusal(scan(parquet.write(path, [deep], 0, [[]])))
    wide = parquet.leaf("a", parquet.FIXED, more={2: 16385})
    assert "fixed at over 16384" in refusal(scan(parquet.write(path, [wide], 0, [[]])))
    elements = [{4: "schema", 5: 100_001}, *parquet.leaf("a") * 100_001]
    footer = parquet.thrift({1: 1, 2: elements, 3: parquet.Long(0), 4: []})
    path.write_bytes(b"PAR1" + footer + parquet.ints(len(footer)) + b"PAR1")
    assert "over 100000 columns" in refusal(scan(path))


def test_parquet_footer(refusal, tmp_path):
    path = tmp_path / "f.parquet"
    structs = b"\xfc" * 100_000  # an unknown field that holds itself
    path.write_bytes(b"PAR1" + structs + struct.pack("<I", len(structs)) + b"PAR1")
    assert "footer" in refusal(scan(path))
    with path.open("r+b") as file:  # sparse
        file.seek(1100 * MB)
        file.write(struct.pack("<I", 1024 * MB + 1) + b"PAR1")
    assert "over the limit of 1 GB" in refusal(scan(path))


# Iceberg and Avro


@pytest.fixture
def iceberg(lochan, tmp_path):
    table = Directory(lochan, tmp_path / "t")
    table.rows("CREATE TABLE {t} (a INT); INSERT INTO {t} VALUES (1)")
    return table


def container(schema, block, codec="null", more=()):
    header = {"avro.schema": json.dumps(schema), "avro.codec": codec, **dict.fromkeys(more, "")}
    marker = bytes(16)
    start = b"Obj\1" + hudi_tables.datum({"type": "map", "values": "string"}, header) + marker
    return start + b"\2" + hudi_tables.datum("bytes", block) + marker


def record(name, *types):
    fields = [{"name": f"f{at}", "type": kind, "field-id": 1} for at, kind in enumerate(types)]
    return {"type": "record", "name": name, "fields": fields}


def doubling(levels):
    """A type of 2 ** levels NULLs, in a few bytes."""
    kind = record("R0", "null")
    for level in range(1, levels + 1):
        kind = record(f"R{level}", kind, f"R{level - 1}")
    return kind


@pytest.mark.parametrize(("codec", "bomb"), [("deflate", deflate_bomb), ("zstandard", zstd_bomb)])
def test_avro_block(refusal, iceberg, tmp_path, codec, bomb):
    listed = Avro(iceberg.manifest_list())
    listed.path.write_bytes(container(listed.schema, bomb(1000), codec))
    assert re.search(r"\.avro: .* more than the limit", refusal(scan(tmp_path / "t")))


@pytest.mark.parametrize(
    ("schema", "more", "words"),
    [
        (doubling(60), (), "over 1000000 types"),
        (nest(lambda inner: {"type": "array", "items": inner}, "int", 201), (), "over 200 levels"),
        ("int", map(str, range(10_000)), "over 10000 entries"),
    ],
    ids=["types", "depth", "header"],
)
def test_avro_header(refusal, iceberg, tmp_path, schema, more, words):
    iceberg.manifest_list().write_bytes(container(schema, b"", more=more))
    assert words in refusal(scan(tmp_path / "t"))


def test_avro_row_of_endless_nulls(refusal, tmp_path):
    items = {"type": "array", "items": ["null", {"type": "fixed", "name": "F", "size": 16384}]}
    table = hudi_tables.Table(tmp_path / "t", columns={"seq": "long", "a": items})
    schema = json.dumps(hudi_tables.record("Row", {hudi_tables.KEY: "string", **table.columns}))
    row = b"\2\2k\2\0\2" + hudi_tables.datum("long", MB) + bytes(MB + 1)
    content = struct.pack(">ii", 3, 1) + hudi_tables.sized(row)
    table.log(1, hudi_tables.block(hudi_tables.AVRO, 1, content, {2: schema}))
    table.commit(1)
    assert "the NULLs of one row take over 64 MB" in refusal(scan(table.path))


def test_gzipped_metadata(refusal, iceberg, tmp_path):
    iceberg.metadata_path.write_bytes(gzip_bomb(1000))
    assert re.search(r"metadata.json: .* more than the limit", refusal(scan(tmp_path / "t")))


def test_nothing_is_written_that_could_not_be_read(refusal, lochan):
    lochan.sql("CREATE TABLE t (a INT) TBLPROPERTIES ('write.metadata.compression-codec' = 'gzip')")
    assert "over the limit" in refusal(f"ALTER TABLE t SET TBLPROPERTIES ('k' = '{'v' * 17 * MB}')")
    assert lochan.rows("SELECT * FROM t") == []


def list_of(inner, ids=iter(range(2, 1000))):  # noqa: B008
    return {"type": "list", "element-id": next(ids), "element": inner, "element-required": False}


@pytest.mark.parametrize(
    ("kind", "words"),
    [("fixed[16385]", "fixed at over 16384"), (nest(list_of, "int", 201), "nested over 200 deep")],
    ids=["fixed", "depth"],
)
def test_iceberg_schema(refusal, iceberg, tmp_path, kind, words):
    metadata = iceberg.metadata()
    metadata["schemas"][0]["fields"][0]["type"] = kind
    iceberg.save(metadata)
    assert words in refusal(scan(tmp_path / "t"))


def test_iceberg_json(refusal, iceberg, tmp_path):
    metadata = iceberg.metadata()
    field = {"source-id": 1, "transform": "identity"}
    fields = [{**field, "name": f"p{at}", "field-id": 1000 + at} for at in range(65)]
    metadata["partition-specs"][0]["fields"] = fields
    iceberg.save(metadata)
    assert "over 64 fields" in refusal(scan(tmp_path / "t"))
    iceberg.metadata_path.write_text('{"a":' + "[" * 100_000 + "]" * 100_000 + "}")
    assert "too deep" in refusal(scan(tmp_path / "t"))


# Delta, Hudi and Hive


def test_delta_definition(refusal, tmp_path):
    deep = nest(lambda inner: {"type": "array", "elementType": inner}, "long", 201)
    many = [delta_logs.column(f"c{number}", "long") for number in range(66)]
    partitions = [column["name"] for column in many[1:]]
    for name, metadata, words in [
        ("deep", delta_logs.metadata(delta_logs.column("a", deep)), "nest over 200 deep"),
        ("many", delta_logs.metadata(*many, partitions=partitions), "over 64 partition columns"),
    ]:
        delta_logs.Log(tmp_path / name).commit(delta_logs.protocol(), metadata)
        assert words in refusal(scan(tmp_path / name))


def test_deletion_vector(refusal, tmp_path):
    """Each container is one run of 65,536 rows."""
    count = 16384
    keys = b"".join(struct.pack("<HH", key, 65535) for key in range(count))
    bitmap = struct.pack("<IQIHH", 1681511377, 1, 0, 12347, count - 1) + b"\xff" * (count // 8)
    bitmap += keys + bytes(4 * count) + struct.pack("<HHH", 1, 0, 65535) * count
    vector = {"storageType": "i", "pathOrInlineDv": delta_logs.z85(bitmap)}
    vector |= {"sizeInBytes": len(bitmap), "cardinality": count << 16}
    log = delta_logs.Log(tmp_path / "t")
    log.commit(
        delta_logs.protocol("deletionVectors"),
        delta_logs.metadata(delta_logs.column("a", "long")),
        delta_logs.changed(log.add({"a": [1]}, {"numRecords": 1 << 40}), deletionVector=vector),
    )
    assert "deleted rows of" in refusal(scan(log.path))


def test_hudi(refusal, tmp_path):
    table = hudi_tables.Table(tmp_path / "many", properties=dict.fromkeys(range(10_000), 1))
    assert "over 10000 properties" in refusal(scan(table.path))

    table = hudi_tables.Table(tmp_path / "deep", properties={"table.partition.fields": "name"})
    table.base(1, [(1, "a", 1)])
    table.commit(1)
    (table.path / ".hoodie_partition_metadata").unlink()
    (table.path / ("a/" * 40)).mkdir(parents=True)
    assert "nested over 32 deep" in refusal(scan(table.path))

    table = hudi_tables.Table(tmp_path / "vast")
    schema = record("Commit", {"type": "array", "items": doubling(17)})
    table.commit(1).write_bytes(container(schema, hudi_tables.datum("long", 9999) + bytes(9999)))
    assert "200 times" in refusal(scan(table.path))


def test_hive_folders(refusal, tmp_path):
    folder = tmp_path.joinpath("t", *(f"c{number}=1" for number in range(65)))
    folder.mkdir(parents=True)
    pq.write_table(pa.table({"a": [1]}), folder / "f.parquet")
    assert re.search("64 (partitions )?deep", refusal(scan(tmp_path / "t")))
