"""The table, CSV and JSON that the command prints."""

import csv
import datetime as dt
import io
import json
import math
import os
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

MOMENT = dt.datetime(2024, 1, 31, 8, 15)
SAMPLE = pa.table(
    {
        "flag": [True, None],
        "price": pa.array([Decimal("12.50"), None], pa.decimal128(9, 2)),
        "real": [math.nan, -math.inf],
        "day": [MOMENT.date(), None],
        "local": [MOMENT, MOMENT.replace(microsecond=5)],
        "instant": pa.array([MOMENT, None], pa.timestamp("us", "UTC")),
        "bytes": [b"\n\xff", b""],
        "text": ['a,"b"\n', ""],
        "list": [[1, None], []],
        "map": pa.array([[(1, {"s": "x"})], None], pa.map_(pa.int32(), pa.struct({"s": "string"}))),
    }
)


@pytest.fixture
def show(lochan, tmp_path):
    def run(table, form, **keywords):
        pq.write_table(table, tmp_path / "rows.parquet", row_group_size=9000)
        statement = f"SELECT * FROM '{tmp_path}/rows.parquet'"
        return lochan.run("sql", "--format", form, statement, **keywords).stdout

    return run


def test_json(show):
    assert show(SAMPLE, "json").splitlines() == [
        '{"flag":true,"price":12.50,"real":"NaN","day":"2024-01-31","local":"2024-01-31T08:15:00",'
        '"instant":"2024-01-31T08:15:00Z","bytes":"Cv8=","text":"a,\\"b\\"\\n","list":[1,null],'
        '"map":{"1":{"s":"x"}}}',
        '{"flag":null,"price":null,"real":"-Infinity","day":null,'
        '"local":"2024-01-31T08:15:00.000005","instant":null,"bytes":"","text":"","list":[],'
        '"map":null}',
    ]


def test_csv(show):
    assert show(SAMPLE, "csv") == (
        "flag,price,real,day,local,instant,bytes,text,list,map\n"
        "true,12.50,NaN,2024-01-31,2024-01-31T08:15:00,2024-01-31T08:15:00Z,Cv8=,"
        '"a,""b""\n","[1,null]","{""1"":{""s"":""x""}}"\n'
        ',,-Infinity,,2024-01-31T08:15:00.000005,,"","",[],\n'
    )


def test_a_csv_row_of_nulls_is_not_blank(show):
    assert show(pa.table({"n": [1, None]}), "csv") == 'n\n1\n""\n'
    assert show(pa.table({"s": ["a", None], "n": [1, None]}), "csv") == 's,n\na,1\n,""\n'


def test_no_rows(show):
    empty = pa.table({"id": [1], "name": ["a"]}).slice(0, 0)
    assert show(empty, "csv") == "id,name\n"
    assert show(empty, "json") == ""
    assert show(empty, "table") == "id | name\n---+-----\n"


def test_table_aligns_wide_characters_and_escapes_controls(show):
    names = ["中文", "e\u0301", "\x1b[1m\n", "\u202ex", None]
    table = pa.table({"name": names, "n": [1, 20, 300, None, 5], "raw": [b"\n"] * 5})
    assert show(table, "table", env={**os.environ, "LC_ALL": "C"}).splitlines() == [
        "name      |    n | raw",
        "----------+------+------",
        "中文      |    1 | X'0A'",
        "e\u0301         |   20 | X'0A'",
        "\\x1b[1m\\n |  300 | X'0A'",
        "\\u{202e}x | NULL | X'0A'",
        "NULL      |    5 | X'0A'",
    ]


def test_long_results_keep_their_order_and_every_character(show):
    count = 100_000
    texts = [chr(i % 0x300 if i % 0x300 != 13 else 0x1F600) + " " * (i % 2) for i in range(count)]
    table = pa.table({"id": range(count), "text": texts})
    lines = show(table, "json").split("\n")[:-1]
    assert [json.loads(line) for line in lines] == table.to_pylist()
    rows = list(csv.reader(io.StringIO(show(table, "csv"))))
    assert rows[1:] == [[str(i), text] for i, text in enumerate(texts)]
    lines = show(table, "table").split("\n")[2:-1]
    assert [int(line.split("|")[0]) for line in lines] == list(range(count))


def test_the_extension_chooses_the_format(lochan, tmp_path):
    for name, expected in [("a.CSV", "n\n1\n"), ("a.jsonl", '{"n":1}\n'), ("a.txt", "n\n-\n1\n")]:
        lochan.run("sql", "SELECT 1 AS n", "--output", tmp_path / name)
        assert (tmp_path / name).read_text() == expected
    done = lochan.run("sql", "SELECT 1", "--output", tmp_path / "a.xlsx", status=1)
    assert "--format" in done.stderr
    assert not (tmp_path / "a.xlsx").exists()


@pytest.mark.parametrize("form", ["csv", "json"])
def test_lochan_loads_what_it_wrote(lochan, show, tmp_path, form):
    (tmp_path / f"rows.{form}").write_text(show(SAMPLE, form))
    schema = "price DECIMAL(9,2), bytes BINARY, list ARRAY<BIGINT>, map MAP<INT, STRUCT<s: STRING>>"
    lochan.run("load", "t", tmp_path / f"rows.{form}", "--schema", schema)
    expected = lochan.sql(f"SELECT * FROM '{tmp_path}/rows.parquet'")
    assert lochan.sql("SELECT * FROM t") == expected
