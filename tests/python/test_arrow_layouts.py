"""Every Arrow layout of a type gives the same rows, also from the middle of an array."""

from datetime import date, datetime, time
from decimal import Decimal

import pyarrow as pa
import pytest
from lochan.catalog import load_catalog

TEXTS = ["a", None, "", "longer than twelve bytes", "ñ" * 40]
LISTS = [[1, None], None, [3, 4], [5, 6]]
PRICES = [Decimal("-1.25"), None, Decimal("999.99")]
TIMES = [datetime(1969, 12, 31, 23, 59, 59), None, datetime(2024, 2, 29)]
RECORDS = [{"x": True, "y": ["p"]}, None, {"x": None, "y": []}]
CASES = [
    (TEXTS, pa.large_string()),
    (TEXTS, pa.string_view()),
    (TEXTS, pa.dictionary(pa.int8(), pa.string())),
    (LISTS, pa.large_list(pa.int64())),
    (LISTS, pa.list_(pa.int64(), 2)),
    (LISTS, pa.list_view(pa.int64())),
    (LISTS, pa.large_list_view(pa.int64())),
    (PRICES, pa.decimal32(5, 2)),
    (PRICES, pa.decimal64(12, 2)),
    (PRICES, pa.decimal256(30, 2)),
    (TIMES, pa.timestamp("s")),
    (TIMES, pa.timestamp("ms")),
    ([date(1969, 12, 31), None], pa.date64()),
    ([time(23, 59, 59), None], pa.time32("s")),
    ([True, None, False], pa.bool_()),
    ([[("k", 1)], None, []], pa.map_(pa.string(), pa.int32())),
    (RECORDS, pa.struct([("x", pa.bool_()), ("y", pa.list_(pa.string_view()))])),
]


def stored(tmp_path, column):
    rows = pa.table({"n": range(len(column)), "c": column})
    catalog = load_catalog(warehouse=str(tmp_path))
    table = catalog.create_table("default.t", rows.schema, partition_by="bucket(3, n)")
    table.append(rows)
    result = table.scan().to_arrow()
    result.validate(full=True)
    return [row["c"] for row in sorted(result.to_pylist(), key=lambda row: row["n"])]


@pytest.mark.parametrize(("values", "layout"), CASES, ids=[str(layout) for _, layout in CASES])
def test_layout(tmp_path, values, layout):
    values = values * 30
    assert stored(tmp_path, pa.array(values, layout)[3:-2]) == values[3:-2]


def test_a_dictionary_that_holds_null(tmp_path):
    column = pa.DictionaryArray.from_arrays([0, 1, None, 2, 1], ["a", None, "b"])
    assert stored(tmp_path, column) == ["a", None, None, "b", None]


@pytest.mark.parametrize(
    ("column", "words"),
    [
        (pa.array([b"ok", b"\xff"]).view(pa.string()), "not UTF-8"),
        (pa.array([b"\xc3", b"\xb1"]).view(pa.string()), "not UTF-8"),
        (pa.array([b"\xff"]).view(pa.string()).dictionary_encode(), "not UTF-8"),
        (pa.array([Decimal("12345.67")]).view(pa.decimal128(5, 2)), "12345.67 does not fit"),
    ],
)
def test_values_that_break_their_own_type_are_refused(tmp_path, column, words):
    with pytest.raises(ValueError, match=f"column 'c'.*{words}"):
        stored(tmp_path, column)
    assert not list(tmp_path.rglob("*.parquet"))
