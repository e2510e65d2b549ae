"""Tables past each limit of docs/limits.md are refused, under caps."""

import gzip
import json
import os
import re
import struct
import zlib

import delta_logs
import hudi_tables
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import zstandard
from iceberg_files import Avro, Directory
from large_input import MB, deflate_bomb, gzip_bomb, nest, scan, zstd_bomb

# Iceberg and Avro


@pytest.fixture
def iceberg(lochan, tmp_path):
    table = Directory(lochan, tmp_path / "t")
    table.rows("CREATE TABLE {t} (a INT); INSERT INTO {t} VALUES (1)")
    return table


def container(schema, block, codec="null", more=(), copies=1):
    header = {"avro.schema": json.dumps(schema), "avro.codec": codec, **dict.fromkeys(more, "")}
    marker = bytes(16)
    start = b"Obj\1" + hudi_tables.datum({"type": "map", "values": "string"}, header) + marker
    return start + (b"\2" + hudi_tables.datum("bytes", block) + marker) * copies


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
def test_avro_block(capped, iceberg, tmp_path, codec, bomb):
    listed = Avro(iceberg.manifest_list())
    listed.path.write_bytes(container(listed.schema, bomb(1000), codec))
    assert re.search(r"\.avro: .* more than the limit", capped.refusal(scan(tmp_path / "t")))


def test_avro_block_of_over_a_gigabyte(capped, iceberg, tmp_path):
    listed = Avro(iceberg.manifest_list())
    bomb = zstandard.compress(os.urandom(6 * MB)) + zstd_bomb(1024)
    listed.path.write_bytes(container(listed.schema, bomb, "zstandard"))
    assert f"more than the limit of {1024 * MB} bytes" in capped.refusal(scan(tmp_path / "t"))


@pytest.mark.parametrize(
    ("codec", "pack"),
    [("deflate", lambda plain: zlib.compress(plain, 1)[2:-1]), ("zstandard", zstandard.compress)],
    ids=["deflate", "zstandard"],
)
def test_a_long_avro_block_within_the_limit_is_read(capped, iceberg, codec, pack):
    listed = Avro(iceberg.manifest_list())
    listed.schema["fields"].append({"name": "more", "type": "bytes", "field-id": 9999})
    entry = listed.records[0] | {"more": os.urandom(MB) + bytes(65 * MB)}
    block = pack(hudi_tables.datum(listed.schema, entry))
    listed.path.write_bytes(container(listed.schema, block, codec))
    assert capped.value(scan(iceberg.folder)) == 1


def test_avro_blocks_that_are_each_within_the_limit(capped, iceberg, tmp_path):
    listed = Avro(iceberg.manifest_list())
    entry = hudi_tables.datum(listed.schema, listed.records[0] | {"manifest_path": "m" * 16 * MB})
    content = container(listed.schema, zstandard.compress(entry), "zstandard", copies=1000)
    listed.path.write_bytes(content)
    assert re.search(r"\.avro: .*manifest .* over the limit", capped.refusal(scan(tmp_path / "t")))


@pytest.mark.parametrize(
    ("schema", "more", "words"),
    [
        (doubling(60), (), "over 1000000 types"),
        (nest(lambda inner: {"type": "array", "items": inner}, "int", 201), (), "over 200 levels"),
        ("int", map(str, range(10_000)), "over 10000 entries"),
    ],
    ids=["types", "depth", "header"],
)
def test_avro_header(capped, iceberg, tmp_path, schema, more, words):
    iceberg.manifest_list().write_bytes(container(schema, b"", more=more))
    assert words in capped.refusal(scan(tmp_path / "t"))


def test_avro_row_of_endless_nulls(capped, tmp_path):
    items = {"type": "array", "items": ["null", {"type": "fixed", "name": "F", "size": 16384}]}
    table = hudi_tables.Table(tmp_path / "t", columns={"seq": "long", "a": items})
    schema = json.dumps(hudi_tables.record("Row", {hudi_tables.KEY: "string", **table.columns}))
    row = b"\2\2k\2\0\2" + hudi_tables.datum("long", MB) + bytes(MB + 1)
    content = struct.pack(">ii", 3, 1) + hudi_tables.sized(row)
    table.log(1, hudi_tables.block(hudi_tables.AVRO, 1, content, {2: schema}))
    table.commit(1)
    assert "the NULLs of one row take over 64 MB" in capped.refusal(scan(table.path))


def test_gzipped_metadata(capped, iceberg, tmp_path):
    iceberg.metadata_path.write_bytes(gzip_bomb(1000))
    assert re.search(r"metadata.json: .* more than the limit", capped.refusal(scan(tmp_path / "t")))


def test_gzipped_metadata_of_over_a_gigabyte(capped, iceberg, tmp_path):
    iceberg.metadata_path.write_bytes(gzip.compress(os.urandom(5 * MB), 0) + gzip_bomb(1024))
    assert f"more than the limit of {1024 * MB} bytes" in capped.refusal(scan(tmp_path / "t"))


@pytest.mark.parametrize("quote", [r'"\""', "'\"'"], ids=["escaped", "single"])
@pytest.mark.parametrize("empty", ["{},", "[],"])
def test_small_gzipped_metadata_of_endless_containers(capped, iceberg, quote, empty):
    """The keys around them hold quotes, which must not make them look like a string."""
    more = f"{{{quote}: [{empty * 5_000_000}0], {quote}: 0}}"
    text = json.dumps(iceberg.metadata())[:-1] + f', "more": {more}}}'
    iceberg.metadata_path.write_bytes(gzip.compress(text.encode()))
    assert "objects and arrays, the limit" in capped.refusal(scan(iceberg.folder))


def test_brackets_in_a_string_are_not_containers(capped, iceberg):
    metadata = iceberg.metadata() | {"properties": {"note": '"' + "[{" * MB}}
    iceberg.metadata_path.write_text(json.dumps(metadata))
    assert capped.value(scan(iceberg.folder)) == 1


def test_documents_of_two_gigabytes(capped, iceberg, tmp_path):
    hudi = hudi_tables.Table(tmp_path / "h")
    for table, path in [(iceberg.folder, iceberg.metadata_path), (hudi.path, hudi.commit(1))]:
        os.truncate(path, 2048 * MB)  # sparse
        assert f"{path.name} is over the limit of 2 GB" in capped.refusal(scan(table))
        path.unlink()


def test_json_that_memory_cannot_hold_is_not_called_damaged(capped, iceberg):
    """The array is too long for the sanitizer's cap, and the objects too many for the system's."""
    metadata = iceberg.metadata() | {"more": [None] * 3_000_000 + [{}] * 1_000_000}
    iceberg.metadata_path.write_text(json.dumps(metadata, separators=",:"))
    scarce = {"ASAN_OPTIONS": "exitcode=70:allocator_may_return_null=1:max_allocation_size_mb=31"}
    assert "out of memory" in capped.refusal(scan(iceberg.folder), env=scarce)


def test_nothing_is_written_that_could_not_be_read(capped, lochan):
    lochan.sql("CREATE TABLE t (a INT) TBLPROPERTIES ('write.metadata.compression-codec' = 'gzip')")
    assert "over the limit" in capped.refusal(
        f"ALTER TABLE t SET TBLPROPERTIES ('k' = '{'v' * 17 * MB}')"
    )
    assert lochan.rows("SELECT * FROM t") == []


def list_of(inner, ids=iter(range(2, 1000))):  # noqa: B008
    return {"type": "list", "element-id": next(ids), "element": inner, "element-required": False}


@pytest.mark.parametrize(
    ("kind", "words"),
    [("fixed[16385]", "fixed at over 16384"), (nest(list_of, "int", 201), "nested over 200 deep")],
    ids=["fixed", "depth"],
)
def test_iceberg_schema(capped, iceberg, tmp_path, kind, words):
    metadata = iceberg.metadata()
    metadata["schemas"][0]["fields"][0]["type"] = kind
    iceberg.save(metadata)
    assert words in capped.refusal(scan(tmp_path / "t"))


def test_iceberg_json(capped, iceberg, tmp_path):
    metadata = iceberg.metadata()
    field = {"source-id": 1, "transform": "identity"}
    fields = [{**field, "name": f"p{at}", "field-id": 1000 + at} for at in range(65)]
    metadata["partition-specs"][0]["fields"] = fields
    iceberg.save(metadata)
    assert "over 64 fields" in capped.refusal(scan(tmp_path / "t"))
    iceberg.metadata_path.write_text('{"a":' + "[" * 100_000 + "]" * 100_000 + "}")
    assert "nested over 816 deep" in capped.refusal(scan(tmp_path / "t"))


# Delta, Hudi and Hive


def test_delta_definition(capped, tmp_path):
    deep = nest(lambda inner: {"type": "array", "elementType": inner}, "long", 201)
    many = [delta_logs.column(f"c{number}", "long") for number in range(66)]
    partitions = [column["name"] for column in many[1:]]
    for name, metadata, words in [
        ("deep", delta_logs.metadata(delta_logs.column("a", deep)), "nest over 200 deep"),
        ("many", delta_logs.metadata(*many, partitions=partitions), "over 64 partition columns"),
    ]:
        delta_logs.Log(tmp_path / name).commit(delta_logs.protocol(), metadata)
        assert words in capped.refusal(scan(tmp_path / name))


def test_deletion_vector(capped, tmp_path):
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
    assert "deleted rows of" in capped.refusal(scan(log.path))


def test_hudi(capped, tmp_path):
    table = hudi_tables.Table(tmp_path / "many", properties=dict.fromkeys(range(10_000), 1))
    assert "over 10000 properties" in capped.refusal(scan(table.path))

    table = hudi_tables.Table(tmp_path / "deep", properties={"table.partition.fields": "name"})
    table.base(1, [(1, "a", 1)])
    table.commit(1)
    (table.path / ".hoodie_partition_metadata").unlink()
    (table.path / ("a/" * 40)).mkdir(parents=True)
    assert "nested over 32 deep" in capped.refusal(scan(table.path))

    table = hudi_tables.Table(tmp_path / "vast")
    schema = record("Commit", {"type": "array", "items": doubling(17)})
    table.commit(1).write_bytes(container(schema, hudi_tables.datum("long", 9999) + bytes(9999)))
    assert "200 times" in capped.refusal(scan(table.path))


def test_hive_folders(capped, tmp_path):
    folder = tmp_path.joinpath("t", *(f"c{number}=1" for number in range(65)))
    folder.mkdir(parents=True)
    pq.write_table(pa.table({"a": [1]}), folder / "f.parquet")
    assert re.search("64 (partitions )?deep", capped.refusal(scan(tmp_path / "t")))
