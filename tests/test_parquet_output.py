"""pyarrow, DuckDB and Polars read the Parquet that Lochan writes."""

import datetime as dt
import math
import os
import random
import struct
import zlib
from decimal import Decimal

import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest


def integers(low, high):
    return lambda rng: rng.choice([low, high, rng.randint(low, high), rng.randint(low, high)])


def decimals(precision, scale):
    limit = 10**precision - 1
    return lambda rng: Decimal(f"{integers(-limit, limit)(rng)}e-{scale}")


def text(rng):
    return "".join(rng.choices("abé中😀\0 ", k=rng.choice([0, 1, 3, 8, 16, 17, 40])))


SCALARS = {
    pa.bool_(): lambda rng: rng.random() < 0.5,
    pa.int8(): integers(-(2**7), 2**7 - 1),
    pa.int16(): integers(-(2**15), 2**15 - 1),
    pa.int32(): integers(-(2**31), 2**31 - 1),
    pa.int64(): integers(-(2**63), 2**63 - 1),
    pa.uint8(): integers(0, 2**8 - 1),
    pa.uint16(): integers(0, 2**16 - 1),
    pa.uint32(): integers(0, 2**32 - 1),
    pa.uint64(): integers(0, 2**64 - 1),
    pa.float32(): lambda rng: rng.randint(-9999, 9999) / 8,
    pa.float64(): lambda rng: rng.choice([math.inf, rng.gauss(0, 1e9), rng.random()]),
    pa.decimal128(9, 2): decimals(9, 2),
    pa.decimal128(18, 0): decimals(18, 0),
    pa.decimal128(19, 5): decimals(19, 5),
    pa.decimal128(38, 10): decimals(38, 10),
    pa.date32(): lambda rng: dt.date.fromordinal(rng.randint(1, 3_000_000)),
    pa.time64("us"): integers(0, 86_400 * 10**6 - 1),
    pa.timestamp("us"): integers(-6 * 10**16, 10**17),
    pa.timestamp("us", "UTC"): integers(-6 * 10**16, 10**17),
    pa.timestamp("ns"): integers(-(2**62), 2**62),
    pa.string(): text,
    pa.binary(): lambda rng: rng.randbytes(rng.randint(0, 20)),
    pa.binary(5): lambda rng: rng.randbytes(5),
}


def rewrite(lochan, tmp_path, table, environment=None, **write_options):
    """The path of the table after a trip through Lochan's writer."""
    source, target = tmp_path / "in.parquet", tmp_path / "out.parquet"
    pq.write_table(table, source, **write_options)
    lochan.run("sql", f"SELECT * FROM '{source}'", "--output", target, env=environment)
    return target


def read(path):
    return pq.ParquetFile(path, page_checksum_verification=True).read()


def query(sql):
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as connection:
        return connection.sql(sql).fetchall()


def assert_peers_agree(path, table):
    """Each peer gets the same from Lochan's file as from pyarrow's."""
    reference = path.with_name("in.parquet")
    assert read(path).equals(table)
    assert pl.read_parquet(path).equals(pl.read_parquet(reference))
    assert query(f"SELECT count(*) FROM '{path}'") == [(table.num_rows,)]
    assert query(f"SELECT count(*) FROM (FROM '{path}' EXCEPT ALL FROM '{reference}')") == [(0,)]


def scalar_table(rows, distinct, nulls):
    rng = random.Random(rows)
    columns = {}
    for kind, make in SCALARS.items():
        pool = pa.array([make(rng) for _ in range(distinct)], kind)
        picks = [None if rng.random() < nulls else rng.randrange(distinct) for _ in range(rows)]
        columns[str(kind)] = pool.take(pa.array(picks, pa.int32()))
    return pa.table(columns)


@pytest.mark.parametrize(
    ("rows", "distinct", "nulls", "dictionary"),
    [(0, 1, 0, True), (1, 1, 0, True), (50, 1, 1, True), (3000, 5, 0.3, True),
     (3001, 5, 0, False), (2500, 9000, 0.1, True), (2500, 300, 0.5, False)],
)  # fmt: skip
def test_every_scalar_type(lochan, tmp_path, rows, distinct, nulls, dictionary):
    table = scalar_table(rows, distinct, nulls)
    path = rewrite(lochan, tmp_path, table, use_dictionary=dictionary, row_group_size=1100)
    assert_peers_agree(path, table)
    if rows == 0:
        return
    ours = pq.read_metadata(path).row_group(0)
    pq.write_table(table, tmp_path / "whole.parquet")
    theirs = pq.read_metadata(tmp_path / "whole.parquet").row_group(0)
    for index, name in enumerate(table.column_names):
        found, expected = ours.column(index).statistics, theirs.column(index).statistics
        assert found.null_count == expected.null_count, name
        assert found.has_min_max == expected.has_min_max, name
        if expected.has_min_max and name.startswith("decimal"):
            bounds = query(
                "SELECT stats_min_value, stats_max_value "
                f"FROM parquet_metadata('{path}') WHERE column_id = {index}"
            )
            assert tuple(map(Decimal, bounds[0])) == (expected.min, expected.max), name
        elif expected.has_min_max:
            assert (found.min_raw, found.max_raw) == (expected.min_raw, expected.max_raw), name


def test_rare_types_and_decimal_layouts(lochan, tmp_path):
    table = pa.table(
        {
            "half": pa.array(np.array([1.5, -2, 0.25], np.float16)),
            "id": pa.array([b"0123456789abcdef", None, b"\xff" * 16], pa.uuid()),
            "nothing": pa.nulls(3),
            **{f"d{p}": pa.array([-1, 0, 1], pa.decimal128(p, 0)) for p in (9, 10, 18, 19, 38)},
        }
    )
    path = rewrite(lochan, tmp_path, table)
    assert read(path).equals(table)
    schema = pq.read_metadata(path).schema
    layouts = [(schema.column(i).physical_type, schema.column(i).length) for i in range(3, 8)]
    assert [kind for kind, _ in layouts[:3]] == ["INT32", "INT64", "INT64"]
    assert layouts[3:] == [("FIXED_LEN_BYTE_ARRAY", 9), ("FIXED_LEN_BYTE_ARRAY", 16)]


def random_field(rng, name, depth):
    shape = rng.choice(["list", "map", "struct"]) if depth else "scalar"
    below = rng.randrange(depth) if depth else 0
    if shape == "list":
        kind = pa.list_(random_field(rng, "element", below))
    elif shape == "map":
        kind = pa.map_(pa.string(), random_field(rng, "value", below))
    elif shape == "struct":
        kind = pa.struct([random_field(rng, f"f{i}", below) for i in range(rng.randint(1, 3))])
    else:
        kind = rng.choice([kind for kind in SCALARS if kind != pa.binary(5)])
    return pa.field(name, kind, nullable=rng.random() < 0.7)


def random_value(rng, field):
    kind, length = field.type, rng.choice([0, 1, 2, 5])
    if field.nullable and rng.random() < 0.2:
        return None
    if pa.types.is_map(kind):
        return [(f"key {i}", random_value(rng, kind.item_field)) for i in range(length)]
    if pa.types.is_list(kind):
        return [random_value(rng, kind.value_field) for _ in range(length)]
    if pa.types.is_struct(kind):
        return {member.name: random_value(rng, member) for member in kind}
    return SCALARS[kind](rng)


@pytest.mark.parametrize("seed", range(5))
def test_random_nested_data(lochan, tmp_path, seed):
    rng = random.Random(seed)
    schema = pa.schema(random_field(rng, f"c{i}", 4).with_nullable(True) for i in range(8))
    columns = [[random_value(rng, field) for _ in range(1200)] for field in schema]
    table = pa.table(columns, schema=schema)
    path = rewrite(lochan, tmp_path, table, row_group_size=700, use_dictionary=seed % 2 == 0)
    assert_peers_agree(path, table)


@pytest.fixture(scope="module")
def long_table():
    """Many pages, and every way into and out of a dictionary."""
    rows, rng = 140_000, np.random.default_rng(1)
    index = np.arange(rows)
    lengths = np.where(index % 20_000 == 7, 40_000, index % 3)
    offsets = np.concatenate([[0], lengths.cumsum()]).astype(np.int32)
    return pa.table(
        {
            "rising": index,
            "falling": pa.array(-index // 16, pa.int32()),
            "skewed": pc.binary_join_element_wise(
                "https://shop.example/", pa.array(rng.zipf(1.3, rows)).cast(pa.string()), ""
            ),
            "unique_later": np.where(index < 5000, 0, rng.integers(0, 2**40, rows)),
            "pairs": pa.array(rng.permutation(rows) // 2 * 0.5, mask=rng.random(rows) < 0.1),
            "gap": pa.array(index % 7, mask=(index > 30_000) & (index < 110_000)),
            "lists": pa.ListArray.from_arrays(offsets, rng.integers(0, 70_000, offsets[-1])),
        }
    )


def thrift(data, at, kind=12):
    """One value in Thrift's compact protocol, and where it ends. A struct is a dict by field id."""
    if kind == 12:
        fields, number = {}, 0
        while data[at]:
            number, kind = number + (data[at] >> 4), data[at] & 15
            fields[number], at = (kind == 1, at + 1) if kind < 3 else thrift(data, at + 1, kind)
        return fields, at + 1
    if kind == 9:
        count, kind, at = data[at] >> 4, data[at] & 15, at + 1
        if count == 15:
            count, at = thrift(data, at, "size")
        items = []
        for _ in range(count):
            item, at = (data[at] == 1, at + 1) if kind < 3 else thrift(data, at, kind)
            items.append(item)
        return items, at
    value = shift = 0
    while shift == 0 or data[at - 1] >= 128:
        value, shift, at = value | (data[at] & 127) << shift, shift + 7, at + 1
    if kind == 8:
        return data[at : at + value], at + value
    return (value if kind == "size" else (value >> 1) ^ -(value & 1)), at


def column_chunks(data):
    footer, _ = thrift(data, len(data) - 8 - struct.unpack("<I", data[-8:-4])[0])
    (group,) = footer[4]
    return group[1]


def test_pages_match_their_index(lochan, tmp_path, long_table):
    path = rewrite(lochan, tmp_path, long_table)
    assert_peers_agree(path, long_table)
    data, orders = path.read_bytes(), {}
    for name, chunk in zip(long_table.column_names, column_chunks(data), strict=True):
        pages, index = thrift(data, chunk[4])[0][1], thrift(data, chunk[6])[0]
        orders[name] = index[4]
        assert len(pages) > 3
        ends = [page[3] for page in pages[1:]] + [long_table.num_rows]
        for number, (page, end) in enumerate(zip(pages, ends, strict=True)):
            header, body = thrift(data, page[1])
            assert body + header[3] == page[1] + page[2]
            assert header[4] % 2**32 == zlib.crc32(data[body : body + header[3]])
            values = long_table[name][page[3] : end]
            if name == "lists":
                values = pc.list_flatten(values)
            assert index[5][number] == header[5][1] - pc.count(values).as_py()
            assert index[1][number] == (pc.count(values).as_py() == 0)
            if not index[1][number]:
                layout = {"int32": "<i", "int64": "<q", "double": "<d"}.get(str(values.type))
                bounds = [index[2][number], index[3][number]]
                found = [struct.unpack(layout, b)[0] if layout else b.decode() for b in bounds]
                assert found == list(pc.min_max(values).as_py().values()), name
    assert (orders["rising"], orders["falling"], orders["unique_later"]) == (1, 2, 0)
    group = pq.read_metadata(path).row_group(0)
    assert [group.column(i).has_dictionary_page for i in range(3)] == [False, True, True]


def test_portable_kernels_give_the_same_bytes(lochan, tmp_path, long_table):
    for table in (long_table, scalar_table(2000, 300, 0.2)):
        fast = rewrite(lochan, tmp_path, table).read_bytes()
        portable = rewrite(lochan, tmp_path, table, {**os.environ, "LOCHAN_SIMD": "off"})
        assert portable.read_bytes() == fast


def test_nan_is_counted_and_never_skipped(lochan, tmp_path):
    table = pa.table(
        {
            "coded": [1.0, math.nan, None, math.nan] * 50,
            "plain": pa.array([math.nan, *range(199)], pa.float32()),
            "zeros": [0.0] * 200,
        }
    )
    path = rewrite(lochan, tmp_path, table)
    coded, plain, zeros = (chunk[3][12] for chunk in column_chunks(path.read_bytes()))
    assert (coded, plain) == ({3: 50, 9: 100}, {3: 0, 9: 1})
    assert (zeros[6], zeros[5], zeros[9]) == (struct.pack("<d", -0.0), struct.pack("<d", 0.0), 0)
    assert query(f"SELECT count(*) FROM '{path}' WHERE coded > 5") == [(100,)]


def test_long_values_get_short_bounds_and_small_pages(lochan, tmp_path):
    words = [f"{i:03}" + "é" * 50_000 for i in range(40)]
    table = pa.table({"text": words, "highest": [b"\xff" * 100] * 40})
    path = rewrite(lochan, tmp_path, table)
    assert_peers_agree(path, table)
    data = path.read_bytes()
    long_text, highest = column_chunks(data)
    statistics = long_text[3][12]
    assert statistics[6].decode() == words[0][:64]
    assert statistics[5].decode() > words[-1]
    assert len(statistics[5].decode()) <= 64
    assert not statistics[7]
    assert len(thrift(data, long_text[4])[0][1]) > 4
    assert highest[3][12][5] == b"\xff" * 100


@pytest.mark.parametrize("codec", ["snappy", "gzip", "lz4", "uncompressed"])
def test_a_table_chooses_its_codec(lochan, codec):
    lochan.sql(
        "CREATE TABLE t (id INT NOT NULL, tags ARRAY<STRING>) "
        f"TBLPROPERTIES ('write.parquet.compression-codec' = '{codec}');"
        "INSERT INTO t VALUES (1, array('a', 'b')), (2, NULL)"
    )
    (path,) = lochan.warehouse.rglob("*.parquet")
    table = read(path)
    assert table.to_pydict() == {"id": [1, 2], "tags": [["a", "b"], None]}
    assert pq.read_metadata(path).row_group(0).column(0).compression.startswith(codec.upper())
    fields = [*table.schema, table.schema.field("tags").type.value_field]
    assert [field.metadata[b"PARQUET:field_id"] for field in fields] == [b"1", b"2", b"3"]
