"""CSV and JSON Lines, as people save them."""

import csv
import datetime as dt
import gzip
import io
import json
import os
import random
import re
from pathlib import Path

import pyarrow as pa
import pyarrow.csv
import pytest

WEEK = Path(__file__).parent.parent / "bench" / "kiosko_week.csv"
# The last order is moved to a day that no month could be taken for.
CLEAN = WEEK.read_text().rstrip("\n") + "\nORD-1041,S01,P001,1,1234.5,2026-08-13T15:30:00\n"
HEADER, ROWS = CLEAN.split("\n", 1)


@pytest.fixture
def save(tmp_path):
    def write(content, name="data.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


def with_dates(pattern):
    def respell(match):
        return dt.datetime.fromisoformat(match[0]).strftime(pattern)

    return re.sub(r"2026-\S+", respell, CLEAN)


def zstd(content):
    return pa.compress(content.encode(), "zstd", asbytes=True)


SAME_TABLE = {
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "crlf and a byte order mark": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line break": CLEAN.rstrip("\n"),
    "empty rows": f"\n{HEADER}\n\n  \n{ROWS},,,,,\n\n",
    "title": f"Orders, week 32\n\n{CLEAN}",
    "padded title": f"Orders,,,,,\r\n,,,,,\r\n{CLEAN}",
    "export details": f"# Exported: 2026-08-14\n# Source: till\n{CLEAN}",
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "header spaces": HEADER.replace(",", " ,") + " \n" + ROWS,
    "all quoted": re.sub(r"[^,\n]+", r'"\g<0>"', CLEAN),
    "spaced": re.sub(r"S0\d", r'"\g<0>"', CLEAN).replace(",", ", "),
    "trailing delimiter": CLEAN.replace("\n", ",\n"),
    "trailing delimiter in rows": HEADER + "\n" + ROWS.replace("\n", ",\n"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ",").replace("1234,", "1.234,"),
    "thousands": CLEAN.replace("1234.5", '"1,234.50"'),
    "thousands by spaces": CLEAN.replace(",", ";")
    .replace(".", ",")
    .replace("1234,", "1\u202f234,"),
    "thousands by apostrophes": CLEAN.replace("1234.5", "1'234.50"),
    "no-break spaces": CLEAN.replace(",1234.5", ",\xa01234.5\xa0"),
    "title as wide as the header": f"Orders, by store, product, day, hour, till\n\n{CLEAN}",
    "two-row header": f"Order,,Item,,,\n{CLEAN}",
    "mixed line ends": CLEAN.replace("\n", "\r\n", 5),
    "exponents": CLEAN.replace("1234.5", "1.2345E+03"),
    "day first": with_dates("%d/%m/%Y %H:%M"),
    "month first": with_dates("%-m/%-d/%Y %-I:%M:%S %p"),
    "dots": with_dates("%d.%m.%Y %H:%M:%S"),
    "year first": with_dates("%Y/%m/%d %H:%M"),
    "month names": with_dates('"%B %-d, %Y %H:%M"'),
    "gzip members": gzip.compress(CLEAN[:99].encode()) + gzip.compress(CLEAN[99:].encode()),
    "zstd frames": zstd(CLEAN[:99]) + zstd(CLEAN[99:]),
}


@pytest.mark.parametrize("form", SAME_TABLE)
def test_other_forms_give_the_same_table(lochan, save, form):
    expected = pyarrow.csv.read_csv(
        io.BytesIO(CLEAN.encode()),
        convert_options=pyarrow.csv.ConvertOptions(column_types={"order_ts": pa.timestamp("us")}),
    )
    assert lochan.arrow(f"SELECT * FROM '{save(SAME_TABLE[form])}'").equals(expected)


def test_inference_keeps_every_value(lochan, save):
    utc = dt.UTC
    columns = [
        (["TRUE", "false"], [True, False]),
        (["-9223372036854775808", " 7 "], [-(2**63), 7]),
        (["\u22121", "2"], [-1, 2]),
        (["1", "NULL"], [1, None]),
        (["1", "2.5e-3"], [1.0, 0.0025]),
        (["0.30000000000000004", "0.10000000000000001"], [0.30000000000000004, 0.1]),
        (["1500-02-03", ""], [dt.date(1500, 2, 3), None]),
        (
            ["2024-02-03", "2024-02-03 04:05"],
            [dt.datetime(2024, 2, 3, *t) for t in [(), (4, 5)]],
        ),
        (
            ["2024-02-03T04:00Z", "2024-02-03 05:00+01"],
            [dt.datetime(2024, 2, 3, 4, tzinfo=utc)] * 2,
        ),
        (['""', ""], ["", None]),
    ]
    texts = [
        ["007", "1"], ["+4930123", "1"], ["9223372036854775808", "1"], ["9007199254740993", "0.5"],
        ["99999999999999.99", "1"], ["1e999", "1"], ["1e-999", "1"], ["192.168.100.200", "1"],
        ["2024-02-30", "2024-02-03"], ["2024-02-03T04:00Z", "2024-02-03T04:00"], ["1.2.3", "1.2.4"],
        ["12E4", "13E5"], ["123 456", "654 321"], ["(1)", "2"],
        ["2024-02-03T04:00:00.000000001", "2024-02-03"], ["NULL", "NULL"], [" a ", '5" disk'],
    ]  # fmt: skip
    columns += [(cells, cells) for cells in texts]
    lines = [
        [f"c{i}" for i in range(len(columns))],
        *zip(*(c for c, _ in columns), strict=True),
    ]
    path = save("".join(",".join(line) + "\n" for line in lines))
    table = lochan.arrow(f"SELECT * FROM '{path}'")
    for column, (_, expected) in zip(table.columns, columns, strict=True):
        assert column.to_pylist() == expected
        assert column.type == pa.array(expected).type


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (",a,a,a\n0,1,2,3\n", [{"_c0": 0, "a": 1, "a_2": 2, "a_3": 3}]),
        (
            "note\nsoon; maybe\nno\nyes\n",
            [{"note": n} for n in ("soon; maybe", "no", "yes")],
        ),
        ("name,tags\nx,a;b;c\n", [{"name": "x", "tags": "a;b;c"}]),
        ("a,b\n", []),
        ('"a","b"\n"1",""\n"2","x"\n', [{"a": 1, "b": None}, {"a": 2, "b": "x"}]),
        ("Sales\nshop,2023,2024\nx,1,2\n", [{"shop": "x", "2023": 1, "2024": 2}]),
    ],
)
def test_odd_headers(lochan, save, content, expected):
    assert lochan.sql(f"SELECT * FROM '{save(content)}'") == expected


@pytest.mark.parametrize(
    ("content", "cause", "options", "expected"),
    [
        ("d\n03/04/2025\n", "line 2: column d: '03/04/2025'", ["--date-format", "dd/MM/yyyy"],
         {"d": "2025-04-03"}),
        ("d\n03/04/2025\n", "day or the month", ["--date-format", "%m/%d/%Y"], {"d": "2025-03-04"}),
        ('n\n"1,234"\n', "column n: '1,234'", ["--decimal-separator", "."], {"n": 1234}),
        ("a;n\n0,5;1.234\n", "column n: '1.234'", ["--decimal-separator", ","],
         {"a": 0.5, "n": 1234}),
        ("a;n\nx;1.234\n", "column n: '1.234'", ["--decimal-separator", ","],
         {"a": "x", "n": 1234}),
        ("a,b;c\nx,y;z\n", "both ',' and ';'", ["--delimiter", ";"], {"a,b": "x,y", "c": "z"}),
        ("s\ncafé\n".encode("cp1252"), "line 2: the text is not UTF-8", ["--encoding", "cp1252"],
         {"s": "café"}),
        ("s\n中\n".encode("utf-16"), "not UTF-8", ["--encoding", "UTF-16"], {"s": "中"}),
    ],
)  # fmt: skip
def test_the_message_names_the_option_that_settles_it(
    lochan, save, content, cause, options, expected
):
    path = save(content)
    message = lochan.run("load", "t", path, status=1).stderr
    assert cause in message
    assert options[0] in message
    lochan.run("load", "t", path, *options)
    assert lochan.sql("SELECT * FROM t") == [expected]


@pytest.mark.parametrize(
    ("pattern", "cell"),
    [("yyyyMMdd", "19990403"), ("dd.MM.yy", "03.04.99"), ("%m%d%y", "040399")],
)
def test_dates_that_need_a_format(lochan, save, pattern, cell):
    path = save(f"d\n{cell}\n")
    statement = f"SELECT d FROM read_csv('{path}', date_format => '{pattern}')"
    assert lochan.value(statement) == "1999-04-03"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ('a,b\r\n"x\r\ny",1\r\n2\r\n', "line 4: expected 2 fields but found 1"),
        ("a,b\n1,2\n1,2\n1,2,3\n", "line 4: expected 2 fields but found 3"),
        ('a,b\n1,2\n3,"cut\n', "line 3: a quote is never closed"),
        ('a,b\n1,"x"y\n', "line 2: text follows the closing quote"),
        (gzip.compress(CLEAN.encode())[:-9], "cut off"),
        (zstd(CLEAN)[:-9], "cut off"),
        (b"PK\3\4\x14\0", "save or unpack it as CSV"),
        ('{"a":1}\n{"a":\n', "line 2: the JSON ends early"),
        ('{"a":1,}\n', "line 1: the JSON has no key"),
        ('{"a":1,"a":2}\n', "line 1: an object has the key 'a' twice"),
        ('{"a":"\\ud800"}\n', "surrogate"),
        ('[{"a":1}]\n', "each line must hold one object"),
        ('{"a":' + "[" * 5000 + "\n", "nested more than 100 deep"),
        (",".join(f"c{i}" for i in range(20_001)), "more than 20000 columns"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "bytes",
)
def test_broken_files_are_refused(lochan, save, content, message):
    path = save(content)
    error = lochan.error(f"SELECT * FROM '{path}'")
    assert message in error
    assert path.name in error


def test_notices_say_what_was_decided(lochan, save):
    content = f"Orders\n\n{HEADER}\n,,,pieces,,\n{ROWS}Total,,,120,,\n"
    notices = lochan.run("sql", f"SELECT count(*) FROM '{save(content)}'").stderr
    assert "the header is on line 3" in notices
    assert "line 4: column quantity is read as STRING, since 'pieces'" in notices
    assert "line 46: this looks like a row of totals" in notices


@pytest.mark.parametrize(
    ("content", "notice"),
    [
        ("d\n1/31/24\n", "if '1/31/24' is a date, give --date-format"),
        ("n\n1.5\n(7.75)\n", "if '(7.75)' is a negative number"),
        ("n\n1\n7-\n", "if '7-' is a negative number"),
        ("a,1\nb,2\n", "--no-header"),
    ],
)
def test_notices_name_the_option_that_may_be_missing(lochan, save, content, notice):
    assert notice in lochan.run("sql", f"SELECT * FROM '{save(content)}'").stderr


@pytest.mark.parametrize(
    "content",
    [
        'n,x\n"1,500","1,299.50"\n2,1\n',
        "n;x\n1.500;1.299,50\n2;1\n",
        "n;x\n1 500;1 299,50\n2;1\n",
    ],
)
def test_one_column_shows_how_another_writes_thousands(lochan, save, content):
    table = lochan.arrow(f"SELECT * FROM '{save(content)}'")
    assert table.equals(pa.table({"n": [1500, 2], "x": [1299.5, 1.0]}))


def test_a_declared_number_takes_accountants_signs(lochan, save):
    path = save('n\n"(1,200.50)"\n3-\n')
    lochan.run("load", "t", path, "--schema", "n DECIMAL(9,2)")
    assert lochan.rows("SELECT n FROM t") == [(-1200.5,), (-3,)]


def test_a_query_is_told_the_option_in_its_own_words(lochan, save):
    path = save("d\n03/04/2025\n")
    assert "read_csv('PATH', date_format => " in lochan.error(f"SELECT * FROM '{path}'")


def test_formulas_are_escaped_on_request(lochan):
    query = "SELECT '=1+1' AS `@a`, ' -x' AS b, 'a=\"' AS c, -1 AS d, X'FB' AS e, '+\"' AS f"
    plain, escaped = (
        list(csv.reader(lochan.run("sql", query, "--format", "csv", *option).stdout.splitlines()))
        for option in ([], ["--escape-formulas"])
    )
    assert plain[1] == ["=1+1", " -x", 'a="', "-1", "+w==", '+"']
    assert escaped == [
        ["'@a", *"bcdef"],
        ["'=1+1", "' -x", 'a="', "-1", "'+w==", "'+\""],
    ]


def test_a_late_row_widens_a_new_table(lochan, save):
    early = f"12,2024-01-31,{'x' * 1000}\n" * 2200
    path = save(f"n,at,note\n{early}1.5,2024-01-31,y\n1,2024-01-31 08:00,y\n")
    lochan.run("load", "t", path)
    assert lochan.rows("SELECT count(*), sum(n), max(at) FROM t") == [
        (2202, 26402.5, "2024-01-31T08:00:00")
    ]
    path = save(f"n,at,note\n{2**53 + 1},,\n{early}1.5,,y\n")
    assert "line 2: column n" in lochan.run("load", "u", path, status=1).stderr
    path = save(f"n,at,note\n{early}1,01/02/2024,y\n")
    assert "give --date-format" in lochan.run("load", "u", path, status=1).stderr


def test_a_late_misfit_names_its_place_and_commits_nothing(lochan, save):
    path = save("note,n\r\n" + f'"{"x" * 90}\r\n""y""",1\r\n' * 50_000 + "last,007\r\n")
    message = lochan.run("load", "db.t", path, status=1).stderr
    assert f"{path}, line 100002: column n: '007' does not fit BIGINT" in message
    assert "--schema" in message
    assert lochan.rows("SHOW NAMESPACES") == [("default",)]
    lochan.run("load", "t", path, "--schema", "n STRING")
    assert lochan.rows("SELECT count(*), min(n) FROM t") == [(50_001, "007")]


@pytest.mark.parametrize("simd", ["on", "off"])
def test_chunks_end_between_records(lochan, save, simd):
    rng = random.Random(simd)
    pieces = ['"', '""', ",", "\n", "\r\n", " ", "é", "word", "x" * 70]
    rows, lines = [], ["id,quoted,bare\n"]
    for number in range(20_000):
        quoted = "".join(rng.choices(pieces, k=rng.randrange(6))) if number != 9 else "a\n" * 99_999
        bare = rng.choice(["a", 'a"', 'a""b"', 'a "b'])
        rows.append({"id": number, "quoted": quoted, "bare": bare})
        escaped = quoted.replace('"', '""')
        lines.append(f'{number},"{escaped}",{bare}' + rng.choice(["\n", "\r\n"]))
    assert next(csv.reader([lines[1]]))[1] == rows[0]["quoted"]
    statement = f"SELECT * FROM '{save(''.join(lines))}'"
    options = ["--memory-limit", "16MB", "--threads", "4", "--format", "json"]
    done = lochan.run("sql", statement, *options, env={**os.environ, "LOCHAN_SIMD": simd})
    assert [json.loads(line) for line in done.stdout.split("\n")[:-1]] == rows


def test_files_join_by_name_and_follow_the_table(lochan, save):
    lochan.sql("CREATE TABLE t (order_id STRING, n INT, price DECIMAL(5,2), note STRING)")
    files = [
        save("Order ID;N;Price\n1;007;0,50\n", "a.csv"),
        save("NOTE,order-id,n\nhello,2,12.0\n", "b.csv"),
        save('{"Order_Id": 3, "note": [1, 2]}\n', "c.jsonl"),
    ]
    lochan.run("load", "t", *files)
    lochan.run("load", "t", "-", "--no-header", input="4,5,6,seven\n")
    assert lochan.rows("SELECT * FROM t ORDER BY order_id") == [
        ("1", 7, 0.5, None),
        ("2", 12, None, "hello"),
        ("3", None, None, "[1, 2]"),
        ("4", 5, 6, "seven"),
    ]
    message = lochan.run("load", "t", save("n\n1\n2147483648\n"), status=1).stderr
    assert "line 3: column n: '2147483648' does not fit INT" in message


def test_json_lines(lochan, save):
    rows = [
        {"id": 1, "code": "12", "at": "2024-01-31", "mixed": 1, "big": 2**70,
         "user": {"name": 'é\n"😀', "scores": [[1, 2.5], []]}},
        {"user": {"admin": True}, "id": None, "mixed": {"a": 1}, "items": [{"n": 1}, None]},
    ]  # fmt: skip
    path = save("".join(json.dumps(row) + "\r\n\r\n" for row in rows), "rows.json")
    assert lochan.arrow(f"SELECT * FROM '{path}'").to_pylist() == [
        {"id": 1, "code": "12", "at": dt.date(2024, 1, 31), "mixed": "1", "big": str(2**70),
         "user": {"name": 'é\n"😀', "scores": [[1.0, 2.5], []], "admin": None}, "items": None},
        {"id": None, "code": None, "at": None, "mixed": '{"a": 1}', "big": None,
         "user": {"name": None, "scores": None, "admin": True}, "items": [{"n": 1}, None]},
    ]  # fmt: skip


def test_a_late_json_key_is_never_dropped(lochan, save):
    line = json.dumps({"text": "x" * 1000}) + "\n"
    path = save(gzip.compress((line * 5000 + '{"late": 1}').encode()), "rows.jsonl.gz")
    assert "line 5001: the key 'late'" in lochan.run("load", "t", path, status=1).stderr
    lochan.run("load", "t", path, "--schema", "late INT")
    assert lochan.rows("SELECT count(text), sum(late) FROM t") == [(5000, 1)]


@pytest.mark.parametrize(
    ("early", "late", "wanted"),
    [
        ("12", "1.5", "DOUBLE"),
        ("12", "007", "STRING"),
        ("2024-01-31", "2024-01-31 08:00:00", "TIMESTAMP_NTZ"),
    ],
)
def test_the_advice_for_a_late_misfit_works(lochan, save, early, late, wanted):
    path = save("Unit Price,note\n" + f"{early},{'x' * 1000}\n" * 2200 + f"{late},y\n")
    message = lochan.run("load", "t", "-", input=path.read_text(), status=1).stderr
    (schema,) = re.findall(r"--schema '(.*)'", message)
    assert schema == f"`Unit Price` {wanted}"
    lochan.run("load", "t", path, "--schema", schema)
    assert lochan.value("SELECT count(*) FROM t") == 2201


@pytest.mark.parametrize("row", ["'a', 'b'", "'a', 1", "'', 'b', 'c'", "1"])
def test_a_row_of_nulls_survives_our_own_csv(lochan, tmp_path, row):
    query = f"VALUES ({row}), ({', '.join('NULL' for _ in row.split(','))})"
    lochan.run("sql", query, "--output", tmp_path / "out.csv")
    assert lochan.rows(f"SELECT * FROM '{tmp_path}/out.csv'") == lochan.rows(query)
