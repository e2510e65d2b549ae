"""Operators, casts and functions: against DuckDB where it agrees with Spark, else by example."""

import datetime as dt
import decimal
import math
import random
from decimal import Decimal

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

ROWS = 700
TEXTS = ["", "a", "ab", "abc", " pad ", "a%b", "a_b", "Été", "日本語", "x,y,,z", "aXbXc", "42"]
REALS = [0.0, -0.0, 0.1, -1.5, 2.0, 2.5, 1e300, math.inf, -math.inf, math.nan]


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    rng = random.Random(1)

    def column(make, kind):
        return pa.array([None if rng.random() < 0.1 else make() for _ in range(ROWS)], kind)

    def moment():
        return dt.datetime(1960, 1, 1) + dt.timedelta(microseconds=rng.randrange(2 * 10**15))

    table = pa.table(
        {
            "i": column(lambda: rng.randint(-9, 9), pa.int32()),
            "j": column(lambda: rng.randint(-100, 100), pa.int8()),
            "u": column(lambda: rng.choice([0, 5, 2**63, 2**64 - 1]), pa.uint64()),
            "l": column(lambda: rng.choice([-5, 0, 3, 2**40, -(2**40)]), pa.int64()),
            "f": column(lambda: rng.choice([0.1, -2.0, 2.5, math.nan]), pa.float32()),
            "d": column(lambda: rng.choice(REALS), pa.float64()),
            "m": column(lambda: Decimal(rng.randint(-999, 999)) / 100, pa.decimal128(9, 2)),
            "b": column(lambda: rng.random() < 0.5, pa.bool_()),
            "c": column(lambda: rng.random() < 0.5, pa.bool_()),
            "s": column(lambda: rng.choice(TEXTS), pa.string()),
            "t": column(lambda: rng.choice(TEXTS), pa.string()),
            "dt": column(lambda: moment().date(), pa.date32()),
            "ts": column(moment, pa.timestamp("us")),
            "a": column(lambda: rng.sample(range(6), rng.randrange(4)), pa.list_(pa.int32())),
            "r": column(lambda: {"x": rng.choice([1, 2, None])}, pa.struct([("x", pa.int32())])),
        }
    )
    folder = tmp_path_factory.mktemp("sample")
    pq.write_table(table, folder / "encoded.parquet")
    pq.write_table(table, folder / "plain.parquet", use_dictionary=False)
    return table, folder


# An expression, or ours and DuckDB's spelling of it.
AGREED = {
    "comparisons": [
        *(
            f"{left} {operator} {right}"
            for operator in ["=", "!=", "<", "<=", ">", ">=", "IS DISTINCT FROM"]
            for left, right in [
                *[("i", "j"), ("l", "i"), ("u", "l"), ("m", "i"), ("d", "f"), ("l", "d")],
                *[("b", "c"), ("s", "t"), ("dt", "ts"), ("i", "2.5"), ("-2.5", "j"), ("j", "300")],
                *[("m", "1.005"), ("f", "0.1"), ("d", "0"), ("u", "-1"), ("s", "'ab'")],
                *[("dt", "TIMESTAMP '1990-01-01 10:00:00'"), ("ts", "'1990-01-01'"), ("i", "NULL")],
            ]
        ),
        "i BETWEEN -2 AND j",
        "i IN (1, 2, 3.5)",
        "i NOT IN (1, NULL)",
        "i IN (j, 4)",
        "l IN (1, 2, 3, 4, 5, 6, 7, 8, 1099511627776, NULL)",
        "d IN (0, 0.1, 1, 2, 3, 4, 5, CAST('NaN' AS DOUBLE))",
        "s NOT IN ('a', 'b', 'c', 'd', 'e', 'f', 'g', '日本語')",
        ("i <=> j", "i IS NOT DISTINCT FROM j"),
        ("isnan(d)", "coalesce(isnan(d), false)"),
    ],
    "logic": [
        *["b AND c", "b OR c", "NOT b", "b AND c OR NOT b AND i > 0", "b AND NULL", "b OR NULL"],
        *["b IS TRUE", "b IS NOT FALSE", "(b OR c) IS NULL", "r IS NULL", "r.x IS NOT NULL"],
        "CASE WHEN b THEN s WHEN c THEN 'c' END",
        "CASE i WHEN 1 THEN m WHEN j THEN l ELSE 0 END",
        "CASE WHEN i != 0 THEN j % i ELSE -1 END",
        "CASE WHEN s = '42' THEN CAST(s AS INT) END",
        "CASE WHEN b THEN a ELSE NULL END",
        *["coalesce(i, j, 7)", "coalesce(s, t)", "nullif(i, 3)", "if(b, i, l)", "ifnull(m, 0)"],
        *["greatest(i, j, l)", "least(s, t)"],
    ],
    "numbers": [
        *["i + j", "l - i", "l * j", "-i", "abs(j)", "d + f", "d * 2", "f - f", "i / 4", "l % 7"],
        *[
            "m + i",
            "m * m",
            "m - 0.125",
            "m % 0.7",
            "j / nullif(i, 0)",
            ("u + 1", "u::HUGEINT + 1"),
            "-m",
            "abs(d)",
        ],
        ("j div nullif(i, 0)", "j // nullif(i, 0)"),
        *["round(m, 1)", "round(m)", "floor(m)", "ceil(m)", "round(l, -1)", "pow(i, 2)"],
        *["sqrt(abs(i))", "floor(i / 4)", "round(j / 8, 2)", "sign(i)"],
        *["CAST(m AS DOUBLE)", "CAST(m AS DECIMAL(4,1))", "CAST(i AS DECIMAL(5,2))"],
        *["CAST(m AS STRING)", "CAST(b AS INT)", "CAST(i AS BOOLEAN)", "TRY_CAST(l AS INT)"],
        *["TRY_CAST(s AS INT)", ("CAST(m AS INT)", "trunc(m)")],
    ],
    "text": [
        *["length(s)", "upper(s)", "lower(s)", "trim(s)", "ltrim(s)", "rtrim(s)", "reverse(s)"],
        *["s || t", "s || i", "concat_ws('-', s, t)", "replace(s, 'X', t)", "repeat(s, i)"],
        *["substring(s, 2)", "substring(s, 2, abs(i))", "substring(s FROM 1 FOR 2)", "hex(s)"],
        *["left(s, abs(i))", "right(s, abs(i))", "lpad(s, i, 'é-')", "rpad(s, i, '*')"],
        *["instr(s, t)", "ascii(s)", "contains(s, t)", "starts_with(s, t)", "ends_with(s, t)"],
        *["trim(BOTH 'ac' FROM s)", "s LIKE t", "s ILIKE 'éT%'", "s LIKE 'a!%_' ESCAPE '!'"],
        *(f"s LIKE '{pattern}'" for pattern in ["a%", "%b", "%X%", "_本_", "%_b%c", "%", "", "a"]),
        (
            "split_part(s, ',', nullif(i, 0))",
            "if(i != 0 AND s NOTNULL, split_part(s, ',', i), NULL)",
        ),
        ("octet_length(s)", "strlen(s)"),
    ],
    "dates": [
        *(
            f"{part}({column})"
            for part in ["year", "quarter", "month", "day", "dayofyear", "weekofyear", "hour"]
            for column in ["dt", "ts"]
        ),
        *(
            (f"date_trunc('{unit}', ts)", f"CAST(date_trunc('{unit}', ts) AS TIMESTAMP)")
            for unit in ["year", "quarter", "month", "week", "day", "hour", "minute", "second"]
        ),
        *["minute(ts)", "second(ts)", "extract(YEAR FROM dt)", "last_day(dt)", "CAST(ts AS DATE)"],
        *["dt + i", "dt - 40", "dt - CAST(ts AS DATE)", "make_date(2024, 2, 20 + i)"],
        *["ts + INTERVAL 1 MONTH", "ts - INTERVAL '2 years 36 hours'", "CAST(dt AS STRING)"],
        ("dayofweek(dt)", "dayofweek(dt) + 1"),
        ("weekday(ts)", "isodow(ts) - 1"),
        ("add_months(dt, j)", "CAST(dt + to_months(j) AS DATE)"),
        ("trunc(dt, 'MM')", "CAST(date_trunc('month', dt) AS DATE)"),
        ("unix_micros(ts)", "epoch_us(ts)"),
        ("date_format(ts, 'EEE d MMMM yyyy hh:mm a')", "strftime(ts, '%a %-d %B %Y %I:%M %p')"),
        ("to_date(date_format(dt, 'dd/MMM/yyyy'), 'dd/MMM/yyyy')", "dt"),
    ],
    "nested": [
        *[
            "r.x + 1",
            "array_contains(a, coalesce(i, 0))",
            ("size(a)", "len(a)"),
            ("get(a, 1)", "a[2]"),
        ],
        ("array(i, j, 1)", "[i, j, 1]"),
        ("named_struct('p', s, 'q', a)", "{'p': s, 'q': a}"),
        ("map('x', i, 'ab', j)[s]", "CASE s WHEN 'ab' THEN j END"),
        ("if(size(a) > 0, element_at(a, -1), NULL)", "a[-1]"),
        ("CAST(a AS ARRAY<STRING>)", "CAST(a AS VARCHAR[])"),
    ],
}


def comparable(column):
    return ["NaN" if value != value else value for value in column.to_pylist()]


@pytest.mark.parametrize("group", AGREED)
def test_results_are_duckdbs(lochan, sample, group):
    table, folder = sample
    pairs = [(item, item) if isinstance(item, str) else item for item in AGREED[group]]
    ours, theirs = (
        ", ".join(f"{pair[side]} AS c{n}" for n, pair in enumerate(pairs)) for side in (0, 1)
    )
    with duckdb.connect(config={"autoinstall_known_extensions": False, "threads": 1}) as duck:
        duck.from_arrow(table).create("sample")
        expected = duck.sql(f"SELECT {theirs} FROM sample").to_arrow_table()
    for name in ["encoded", "plain"]:
        got = lochan.arrow(f"SELECT {ours} FROM '{folder / name}.parquet'")
        wrong = [
            text
            for (text, _), mine, reference in zip(pairs, got.columns, expected.columns, strict=True)
            if comparable(mine) != comparable(reference)
        ]
        assert not wrong


def test_decimals_are_exact_up_to_38_digits(lochan, tmp_path):
    rng = random.Random(2)
    exact = decimal.Context(prec=200, rounding=decimal.ROUND_HALF_UP)
    operations = {
        "+": exact.add,
        "-": exact.subtract,
        "*": exact.multiply,
        "/": exact.divide,
        "%": exact.remainder,
    }
    shapes = {"a": (38, 10), "b": (38, 38), "c": (20, 0), "d": (30, 25), "e": (9, 2)}

    def number(precision, scale):
        digits = rng.randrange(1, 10 ** rng.choice([1, precision // 2, precision]))
        return exact.scaleb(Decimal(rng.choice([-digits, digits])), -scale)

    columns = {name: [number(*shape) for _ in range(150)] for name, shape in shapes.items()}
    schema = pa.schema([(name, pa.decimal128(*shape)) for name, shape in shapes.items()])
    pq.write_table(pa.table(columns, schema), tmp_path / "numbers.parquet")
    answers = {
        f"{left} {symbol} {right}": list(map(operation, columns[left], columns[right]))
        for symbol, operation in operations.items()
        for left in shapes
        for right in shapes
    }
    # Every result type has room for 32 digits before the point, or for all that can arise.
    answers = {
        text: values for text, values in answers.items() if max(map(exact.abs, values)) < 10**31
    }
    assert len(answers) > 90
    got = lochan.arrow(f"SELECT {', '.join(answers)} FROM '{tmp_path}/numbers.parquet'")
    for (text, values), column in zip(answers.items(), got.columns, strict=True):
        unit = Decimal(1).scaleb(-column.type.scale)
        assert column.to_pylist() == [exact.quantize(value, unit) for value in values], text


EXAMPLES = {
    "typeof(1 + 1Y) || typeof(1 / 1) || typeof(1 div 1) || typeof(1F * 1F)": "INTDOUBLEBIGINTFLOAT",
    "typeof(1.25 * 10)": "DECIMAL(6,2)",
    "typeof(1.25 / 3.5)": "DECIMAL(8,6)",
    "typeof(1::DECIMAL(38,10) * 1::DECIMAL(38,10))": "DECIMAL(38,6)",
    "typeof(coalesce(1, 2.50))": "DECIMAL(12,2)",
    "typeof(DATE '2024-01-31' + INTERVAL 1 HOUR)": "TIMESTAMP",
    "typeof(array(1, 2L))": "ARRAY<BIGINT>",
    "-9223372036854775808 % -1": "0",
    "1 + 2 * 3 - -4 /* four */ % 3 -- the end\n": "8",
    "7.5 div -2": "-3",
    "2 / 3.0": "0.666667",
    "round(2.675D, 2)": "2.68",
    "round(-25, -1)": "-30",
    "round(9.99, 1)": "10.0",
    "ln(0)": None,
    "log(2, 8)": "3.0",
    "9007199254740993 = 9007199254740992D": "false",
    "99999999999999999999999999999999999999 > 0.00000000000000000001": "true",
    "'1.0' = 1": "true",
    "(1, 'b') > (1, 'a') AND (1, 2) IN ((0, 0), (1, 2))": "true",
    "NULL <=> NULL": "true",
    "CASE WHEN false THEN 1 / 0 ELSE 2 END": "2.0",
    "coalesce(1, CAST('x' AS INT))": "1",
    "false AND 1 / 0 > 1": "false",
    r"'it''s \'\u00e9\uD83D\uDE00' || r'\n'": "it's 'é😀\\n",
    r"'a%' LIKE 'a\%' AND 'ab' NOT LIKE 'a\%'": "true",
    "substring('héllo', -4, 2) || substring('abc', 0, 2) || substring('abc', -5, 3)": "élaba",
    "initcap('éCOLE du soir')": "École Du Soir",
    "locate('a', 'bañana', 3)": "4",
    "hex(unhex('a0F') || X'ff') || hex(-1)": "0A0FFFFFFFFFFFFFFFFFFF",
    "concat('a', NULL)": None,
    "CAST(' 12 ' AS INT) + CAST(-1.9 AS INT)": "11",
    "CAST('1.005' AS DECIMAL(3,2))": "1.01",
    "CAST(1e-300 AS DECIMAL(3,2))": "0.00",
    "CAST('Yes' AS BOOLEAN)": "true",
    "TRY_CAST('1.5' AS INT)": None,
    "CAST('2024-03-01T23:30:00-02:00' AS DATE)": "2024-03-02",
    "CAST(TIMESTAMP '1969-12-31 23:59:59.5' AS BIGINT)": "-1",
    "CAST(1.5 AS TIMESTAMP)": "1970-01-01 00:00:01.5",
    "UUID 'F79C3E09-677C-4BBD-A479-3F349CB785E7'": "f79c3e09-677c-4bbd-a479-3f349cb785e7",
    "DATE '2024-01-31' + INTERVAL 1 MONTH": "2024-02-29",
    "INTERVAL '1' DAY + DATE '2024-02-29' - INTERVAL 1.5 SECONDS": "2024-02-29 23:59:58.5",
    "extract(SECOND FROM TIMESTAMP '2024-03-01 08:15:07.25')": "7.250000",
    "hour(TIME '08:15:00')": "8",
    "to_timestamp('1/3/24 12:05 AM', 'd/M/yy h:mm a')": "2024-03-01 00:05:00",
    "date_format('2024-03-01 08:15:07.25', 'yyyyMMdd\\'T\\'HHmmss.SSS')": "20240301T081507.250",
    "from_unixtime(unix_timestamp('2024-03-01') + 60)": "2024-03-01 00:01:00",
    "now() = current_timestamp AND current_date = date(now()) AND year(now()) > 2020": "true",
    "named_struct('a', array(1, NULL), 'b', map('k', 1.5))": "{[1, null], {k -> 1.5}}",
    "array(named_struct('x', 7))[0].x": "7",
    "map(1, 'a')[2]": None,
    "array_contains(array(1, NULL), 2)": None,
    "map_values(map('a', 1, 'b', 2))": "[1, 2]",
    "size(array()) + size(map())": "0",
}


def test_examples(lochan):
    columns = ", ".join(f"CAST({text} AS STRING) AS c{n}" for n, text in enumerate(EXAMPLES))
    (row,) = lochan.rows(f"SELECT {columns}")
    assert dict(zip(EXAMPLES, row, strict=True)) == EXAMPLES


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("n + 1", "overflow: 2147483647 + 1 does not fit INT"),
        ("n * 9223372036854775807", "does not fit BIGINT"),
        ("-(-n - 1)", "overflow"),
        ("n * 99999999999999999999999999999999999999", "does not fit DECIMAL(38,0)"),
        ("1.5 / (n - n)", "division by zero"),
        ("n / 0", "division by zero"),
        ("CAST(n AS SMALLINT)", "cannot cast 2147483647 to SMALLINT"),
        ("CAST(s AS DATE)", "cannot cast 'x' to DATE"),
        ("CAST(array(n) AS INT)", "cannot cast ARRAY<INT> to INT"),
        ("n = 'ten'", "'ten' is not a valid INT"),
        ("n = DATE '2024-01-01'", "cannot compare INT with DATE"),
        ("if(true, n, s)", "INT and STRING"),
        ("DATE '2023-02-29'", "2023-02-29"),
        ("date_add('2024-01-01', n)", "overflow"),
        ("date_trunc('fortnight', now())", "'fortnight' is not a unit"),
        ("to_date(s, 'yyyy')", "'x' does not fit the date pattern"),
        ("array(1)[n]", "outside an array of 1"),
        ("map(s, 1, 'x', 2)", "the key 'x' twice"),
        ("repeat(s, n)", "longer than 256 MB"),
        ("upper(s, s)", "'upper' takes 1 argument, not 2"),
        ("year(n)", "'year' needs a DATE or TIMESTAMP, not INT"),
        ("nosuch(n)", "no function named nosuch"),
        ("INTERVAL 1 DAY", "added to or subtracted from"),
        ("n IN (SELECT 1)", "DuckDB"),
        ("'open", "never closed"),
        pytest.param("(" * 5000 + "1" + ")" * 5000, "nested more than 200", id="parentheses"),
        pytest.param("n" + " - 1" * 5000, "more than 1000 operators", id="chain"),
        pytest.param("nullif(" * 50 + "n" + ", 1)" * 50, "more than 2000 parts", id="doubling"),
    ],
)
def test_errors(lochan, text, words):
    assert words in lochan.error(f"SELECT {text} FROM VALUES (2147483647, 'x') AS v(n, s)")


def test_an_error_points_at_its_place(lochan):
    message = lochan.error("SELECT 'é',\n  'é' || nosuch(1)")
    assert "(line 2, column 10)\n    'é' || nosuch(1)\n           ^" in message


def test_long_expressions_within_the_limits(lochan):
    chain = "n" + " + 1" * 990
    either = " OR ".join(f"n = {n}" for n in range(2, 3000))
    rows = lochan.rows(f"SELECT {chain} AS total FROM VALUES (1), (2999) AS v(n) WHERE {either}")
    assert rows == [(3989,)]


def test_result_columns_are_named_as_in_spark(lochan):
    (row,) = lochan.sql(
        "SELECT a + 1, upper(s), -a, a IS NULL, CAST(a AS STRING), 'x', a != 2"
        " FROM VALUES (1, 'b') AS v(a, s)"
    )
    assert list(row) == ["(a + 1)", "upper(s)", "(- a)", "(a IS NULL)", "a", "x", "(NOT (a = 2))"]


def test_a_column_named_like_the_clock_is_not_taken_for_it(lochan):
    lochan.sql("CREATE TABLE t AS SELECT DATE '2001-01-01' AS `current_date`")
    assert "both a column" in lochan.error("DELETE FROM t WHERE current_date > '2020-01-01'")
    assert lochan.value("SELECT count(*) FROM t WHERE `current_date` < current_date()") == 1
