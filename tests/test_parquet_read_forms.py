"""Old, rare and wrong forms of Parquet, made by hand."""

import struct
from datetime import date

import pyarrow as pa
import pytest
from handmade_parquet import (
    ALP,
    BIT_PACKED,
    BYTE_ARRAY,
    DATE,
    DECIMAL,
    DOUBLE,
    INT32,
    INT64,
    INT96,
    LIST,
    MAP,
    MAP_KEY_VALUE,
    OPTIONAL,
    REPEATED,
    REQUIRED,
    RLE_DICTIONARY,
    TIMESTAMP_MILLIS,
    UINT_32,
    UTF8,
    Long,
    dictionary_page,
    group,
    ints,
    leaf,
    levels,
    page,
    strings,
    write,
)

TYPE_ORDER = {7: [{1: {}}]}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "made.parquet"


def column(lochan, path):
    return lochan.arrow(f"SELECT * FROM '{path}'").column(0).to_pylist()


def in_list(child):
    return group("c", OPTIONAL, child, converted=LIST)


# Two values, NULL, and nothing.
THREE_ROWS = [page(4, levels(0, 1, 0, 0) + levels(2, 2, 0, 1) + ints(1, 2))]
STRUCTS = [[{"n": 1}, {"n": 2}], None, []]
PAIRS = [[(1, 1), (2, 2)], None, []]
KEY_AND_VALUE = group("map", REPEATED, leaf("k"), leaf("v"), converted=MAP_KEY_VALUE)


@pytest.mark.parametrize(
    ("schema", "expected"),
    [
        (in_list(leaf("n", repetition=REPEATED)), [[1, 2], None, []]),
        (in_list(group("bag", REPEATED, leaf("n"))), [[1, 2], None, []]),
        (in_list(group("array", REPEATED, leaf("n"))), STRUCTS),
        (in_list(group("c_tuple", REPEATED, leaf("n"))), STRUCTS),
        (
            in_list(group("element", REPEATED, leaf("a"), leaf("b"))),
            [[{"a": 1, "b": 1}, {"a": 2, "b": 2}], None, []],
        ),
        (
            group("c", OPTIONAL, leaf("n", repetition=REPEATED)),
            [{"n": [1, 2]}, None, {"n": []}],
        ),
        (group("c", OPTIONAL, KEY_AND_VALUE, converted=MAP), PAIRS),
        (group("c", OPTIONAL, KEY_AND_VALUE, converted=MAP_KEY_VALUE), PAIRS),
        (
            group("c", OPTIONAL, group("key_value", REPEATED, leaf("key")), converted=MAP),
            [[1, 2], None, []],
        ),
    ],
)
def test_old_lists_and_maps(lochan, path, schema, expected):
    write(path, [schema], 3, [THREE_ROWS] * sum(1 in element for element in schema))
    assert column(lochan, path) == expected


def test_two_level_list_of_lists_with_a_row_across_pages(lochan, path):
    schema = in_list(group("array", REPEATED, leaf("array", repetition=REPEATED), converted=LIST))
    pages = [
        page(2, levels(0, 2) + levels(3, 3) + ints(1, 2)),
        page(3, levels(2, 1, 0) + levels(3, 2, 3) + ints(3, 4)),
    ]
    assert column(lochan, write(path, [schema], 2, [pages])) == [[[1, 2, 3], []], [[4]]]


def test_optional_map_keys_may_not_be_null(lochan, path):
    entries = group("key_value", REPEATED, leaf("key", repetition=OPTIONAL), leaf("value"))
    schema = [group("c", REQUIRED, entries, converted=MAP)]
    values = [page(1, levels(0) + levels(1) + ints(7))]
    write(path, schema, 1, [[page(1, levels(0) + levels(2) + ints(5))], values])
    assert column(lochan, path) == [[(5, 7)]]
    write(path, schema, 1, [[page(1, levels(0) + levels(1))], values])
    assert "NULL key" in lochan.error(f"SELECT * FROM '{path}'")


def test_levels_packed_from_the_top_bit(lochan, path):
    schema = group("c", OPTIONAL, leaf("n", repetition=OPTIONAL))
    body = bytes([0b10_00_01_10]) + ints(1, 2)
    write(path, [schema], 4, [[page(4, body, level_encoding=BIT_PACKED)]])
    assert column(lochan, path) == [{"n": 1}, None, {"n": None}, {"n": 2}]


def test_dictionary_pages_between_plain_ones(lochan, path):
    codes = page(2, bytes([1, 3, 0b01]), RLE_DICTIONARY)
    plain = page(1, strings(b"z"))
    pages = [dictionary_page(2, strings(b"x", b"yy")), codes, plain, codes]
    write(path, [leaf("c", BYTE_ARRAY, converted=UTF8)], 5, [pages])
    assert column(lochan, path) == ["yy", "x", "z", "yy", "x"]


def test_alp_with_nulls_and_an_exception(lochan, path):
    vector = struct.pack("<BBHqB3BHd", 1, 0, 1, -5, 8, 0, 0, 30, 1, 1 / 3)
    body = levels(1, 0, 1, 1) + struct.pack("<3BiI", 0, 0, 10, 3, 4) + vector
    write(path, [leaf("c", DOUBLE, OPTIONAL)], 4, [[page(4, body, ALP)]])
    assert column(lochan, path) == [-0.5, None, 1 / 3, 2.5]


@pytest.mark.parametrize("framed", [True, False])
def test_both_framings_of_the_old_lz4_codec(lochan, path, framed):
    plain = ints(*range(100))
    first, second = (pa.compress(part, "lz4_raw", asbytes=True) for part in (plain[:9], plain[9:]))
    body = pa.compress(plain, "lz4_raw", asbytes=True)
    if framed:
        body = struct.pack(">ii", 400, len(first)) + first + struct.pack(">i", len(second)) + second
    write(path, [leaf("c")], 100, [[page(100, body, plain_size=400)]], codec=5)
    assert column(lochan, path) == list(range(100))


# Days from 1970 in the Julian calendar, and their dates. There was no 29 February 1000 in ours.
JULIAN_DAYS = {
    -719164: "0001-01-01",
    -682946: "0100-03-01",
    -682945: "0100-03-01",
    -354222: "1000-02-28",
    -354220: "1000-03-01",
    -141428: "1582-10-04",
    -141427: "1582-10-15",
    0: "1970-01-01",
}


@pytest.mark.parametrize(
    ("version", "mark", "rebased"),
    [
        ("2.4.8", "", "dmi"),
        ("3.0.1", "", "i"),
        ("3.5.0", "legacyDateTime", "dm"),
        ("3.5.0", "legacyINT96", "i"),
        ("10.0.0", "", ""),
    ],
)
def test_the_julian_calendar_of_spark(lochan, path, version, mark, rebased):
    days = list(JULIAN_DAYS)
    stored = [
        ints(*days),
        b"".join(struct.pack("<q", day * 86_400_000 + 5) for day in days),
        b"".join(struct.pack("<qi", 5_000_000, day + 2440588) for day in days),
    ]
    schema = [
        leaf("d", converted=DATE),
        leaf("m", INT64, converted=TIMESTAMP_MILLIS),
        leaf("i", INT96),
    ]
    properties = [{1: "org.apache.spark.version", 2: version}, {1: f"org.apache.spark.{mark}"}]
    chunks = [[page(len(days), body)] for body in stored]
    write(path, schema, len(days), chunks, footer={5: properties})

    table = lochan.arrow(f"SELECT * FROM '{path}'")
    moved = [(date.fromisoformat(text) - date(1970, 1, 1)).days for text in JULIAN_DAYS.values()]
    assert table["d"].cast("int32").to_pylist() == (moved if "d" in rebased else days)
    for name in "mi":
        expected = [day * 86_400_000_000 + 5000 for day in (moved if name in rebased else days)]
        assert table[name].cast("int64").to_pylist() == expected


TEXT = leaf("c", BYTE_ARRAY, converted=UTF8), strings(b"a", "é".encode())
UNSIGNED = leaf("c", converted=UINT_32), ints(1, -1)
REAL = leaf("c", DOUBLE), struct.pack("<2d", float("nan"), 5)
NAN, ONE, FIVE = (struct.pack("<d", value) for value in (float("nan"), 1, 5))


@pytest.mark.parametrize(
    ("data", "statistics", "footer", "condition"),
    [
        (TEXT, {2: b"a", 1: b"b"}, TYPE_ORDER, "c = 'é'"),
        (TEXT, {6: b"a", 5: b"b"}, None, "c = 'é'"),
        (TEXT, {6: b"a", 5: b"b"}, {7: [{99: {}}]}, "c = 'é'"),
        (TEXT, {6: "é".encode(), 5: b"a"}, TYPE_ORDER, "c = 'a'"),
        (UNSIGNED, {2: ints(0), 1: ints(1)}, TYPE_ORDER, "c > 100"),
        (REAL, {6: NAN, 5: ONE}, TYPE_ORDER, "c = 5"),
        (REAL, {6: FIVE, 5: FIVE, 3: Long(0)}, TYPE_ORDER, "c > 100"),
        (REAL, {6: FIVE, 5: FIVE, 3: Long(0)}, TYPE_ORDER, "c = 5"),
        ((leaf("c"), ints(1, 9)), {6: b"\1", 5: b"\2"}, TYPE_ORDER, "c = 9"),
    ],
)
def test_doubtful_statistics_hide_no_row(lochan, path, data, statistics, footer, condition):
    schema, body = data
    write(path, [schema], 2, [[page(2, body)]], statistics=statistics, footer=footer)
    assert lochan.value(f"SELECT count(*) FROM '{path}' WHERE {condition}") == 1


def nested_deeply():
    schema = leaf("n")
    for _ in range(300):
        schema = group("c", REQUIRED, schema)
    return schema


@pytest.mark.parametrize(
    ("schema", "pages", "codec", "words"),
    [
        (leaf("c"), [page(2, ints(1, 2))], 3, "LZO"),
        (leaf("c"), [page(2, ints(1, 2), encoding=77)], 0, "encoding number 77"),
        (leaf("c"), [page(2, ints(1))], 0, "damaged"),
        (leaf("c"), [page(2, ints(1, 2), plain_size=2**27)], 6, "damaged"),
        (leaf("c"), [page(2, b"\1\4\0", RLE_DICTIONARY)], 0, "dictionary that is missing"),
        (
            leaf("c"),
            [dictionary_page(1, ints(1)), page(2, b"\1\4\1", RLE_DICTIONARY)],
            0,
            "damaged",
        ),
        (leaf("c"), [dictionary_page(2**30, ints(1)), page(2, ints(1, 2))], 0, "cut off"),
        (TEXT[0], [page(2, strings(b"a", b"\xff"))], 0, "UTF-8"),
        (TEXT[0], [page(2, strings(b"\xc3", b"\xa9"))], 0, "UTF-8"),
        (leaf("c", INT32, converted=DECIMAL, more={8: 50}), [page(2, ints(1, 2))], 0, "38 digits"),
        (
            leaf("c", INT64, converted=TIMESTAMP_MILLIS),
            [page(2, struct.pack("<2q", 0, 2**62))],
            0,
            "out of the range",
        ),
        (nested_deeply(), [page(2, ints(1, 2))], 0, "nested"),
    ],
)
def test_what_cannot_be_read_is_named(lochan, path, schema, pages, codec, words):
    write(path, [schema], 2, [pages], codec)
    message = lochan.error(f"SELECT * FROM '{path}'")
    assert words in message
    assert path.name in message


def test_encryption_is_refused(lochan, path):
    path.write_bytes(b"PARE" + bytes(40) + ints(20) + b"PARE")
    assert "encryption" in lochan.error(f"SELECT * FROM '{path}'")
