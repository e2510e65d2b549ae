"""Data files past each limit of docs/limits.md are refused, under caps."""

import json
import re
import struct

import handmade_parquet as parquet
import pytest
import zstandard
from large_input import MB, columns, gzip_bomb, nest, scan, zstd_bomb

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
    "members.jsonl": (
        lambda: json.dumps({key: dict.fromkeys(range(10_000), 1) for key in "ab"}).encode(),
        "20000 columns",
    ),
    "nulls.jsonl": (
        lambda: json.dumps({"a": [dict.fromkeys(range(1000), 1)] + [{}] * 200_000}).encode(),
        "NULLs of one row take over 128 MB",
    ),
    "deep.jsonl": (lambda: b'{"a":' * 100_000, "nested more than 100 deep"),
}


@pytest.mark.parametrize("name", TEXTS)
def test_text_files(capped, tmp_path, name):
    make, words = TEXTS[name]
    (tmp_path / name).write_bytes(make())
    message = capped.refusal(scan(tmp_path / name))
    assert words in message
    assert name in message


# Parquet


@pytest.mark.parametrize(("codec", "bomb"), [(2, gzip_bomb), (6, zstd_bomb)])
def test_parquet_page(capped, tmp_path, codec, bomb):
    page = parquet.page(1, bomb(2000), plain_size=2000 * MB)
    path = parquet.write(tmp_path / "f.parquet", [parquet.leaf("a")], 1, [[page]], codec)
    assert re.search(
        r"f.parquet: column a: .* holds 2097152000, over the limit", capped.refusal(scan(path))
    )


def test_parquet_page_of_over_200_times_its_size(capped, tmp_path):
    page = parquet.page(1, bytes(4 * MB), plain_size=800 * MB + 1)
    path = parquet.write(tmp_path / "f.parquet", [parquet.leaf("a")], 1, [[page]], codec=6)
    assert "over the limit of 800 MB" in capped.refusal(scan(path))


def test_parquet_page_header(capped, tmp_path):
    def with_statistics(size):
        details = {1: 1, 2: parquet.PLAIN, 3: parquet.RLE, 4: parquet.RLE, 5: {1: bytes(size)}}
        page = 1, parquet.thrift({1: 0, 2: 4, 3: 4, 5: details}) + parquet.ints(7)
        return scan(parquet.write(tmp_path / "f.parquet", [parquet.leaf("a")], 1, [[page]]))

    assert capped.value(with_statistics(63 * MB)) == 7
    assert "a page's header" in capped.refusal(with_statistics(64 * MB))


def test_parquet_values_that_repeat_a_long_one(capped, tmp_path):
    dictionary = parquet.dictionary_page(1, parquet.strings(bytes(MB)))
    codes = parquet.page(4096, b"\1" + parquet.varint(4096 << 1) + b"\0", parquet.RLE_DICTIONARY)
    plain = parquet.page(1, parquet.strings(b"x"))
    column = parquet.leaf("a", parquet.BYTE_ARRAY)
    path = parquet.write(tmp_path / "f.parquet", [column], 4097, [[dictionary, codes, plain]])
    assert "the limit of 2 GB" in capped.refusal(scan(path))


def test_parquet_row_of_endless_nulls(capped, tmp_path):
    count = 2_000_000_000
    repetitions = b"\2\0" + parquet.varint(count - 1 << 1) + b"\1"
    page = parquet.page(count, parquet.strings(repetitions, parquet.varint(count << 1) + b"\1"))
    item = parquet.group("list", parquet.REPEATED, parquet.leaf("e", repetition=parquet.OPTIONAL))
    column = parquet.group("a", parquet.REQUIRED, item, converted=parquet.LIST)
    path = parquet.write(tmp_path / "f.parquet", [column], 1, [[page]])
    assert "the limit of 2 GB" in capped.refusal(scan(path))


def test_parquet_schema(capped, tmp_path):
    path = tmp_path / "f.parquet"
    deep = nest(lambda inner: parquet.group("g", parquet.REQUIRED, inner), parquet.leaf("a"), 200)
    assert "nested more than 200" in capped.refusal(scan(parquet.write(path, [deep], 0, [[]])))
    wide = parquet.leaf("a", parquet.FIXED, more={2: 16385})
    assert "fixed at over 16384" in capped.refusal(scan(parquet.write(path, [wide], 0, [[]])))
    elements = [{4: "schema", 5: 100_001}, *parquet.leaf("a") * 100_001]
    footer = parquet.thrift({1: 1, 2: elements, 3: parquet.Long(0), 4: []})
    path.write_bytes(b"PAR1" + footer + parquet.ints(len(footer)) + b"PAR1")
    assert "over 100000 columns" in capped.refusal(scan(path))


def test_parquet_footer(capped, tmp_path):
    path = tmp_path / "f.parquet"
    structs = b"\xfc" * 100_000  # an unknown field that holds itself
    path.write_bytes(b"PAR1" + structs + struct.pack("<I", len(structs)) + b"PAR1")
    assert "footer" in capped.refusal(scan(path))
    with path.open("r+b") as file:  # sparse
        file.seek(1100 * MB)
        file.write(struct.pack("<I", 1024 * MB + 1) + b"PAR1")
    assert "over the limit of 1 GB" in capped.refusal(scan(path))
