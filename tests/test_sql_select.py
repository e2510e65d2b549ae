"""SELECT: names, sources and refusals, with grouping, ordering and limits checked by DuckDB."""

import datetime
import math
import random
from decimal import Decimal

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from sql_script import check, results


def random_table(seed, count):
    rng = random.Random(seed)

    def column(make, kind):
        return pa.array([None if rng.random() < 0.1 else make() for _ in range(count)], kind)

    words = ["", "a", "ab", "B", "é", "湖", "a much longer piece of text", "a much longer piece"]
    reals = [-0.0, 0.0, 1.5, -2.25, math.inf, -math.inf, math.nan, 1e300]
    return pa.table(
        {
            "id": pa.array(range(count), pa.int64()),
            "small": column(lambda: rng.randint(-3, 3), pa.int32()),
            "big": column(lambda: rng.randint(-(2**40), 2**40), pa.int64()),
            "word": column(lambda: rng.choice(words), pa.string()),
            "odd": column(lambda: rng.choice(reals), pa.float64()),
            "quarter": column(lambda: rng.randint(-400, 400) / 4, pa.float64()),
            "price": column(lambda: Decimal(rng.randint(-999, 999)) / 100, pa.decimal128(9, 2)),
            "flag": column(lambda: rng.random() < 0.5, pa.bool_()),
            "d": column(
                lambda: datetime.date(1969, 12, 1) + datetime.timedelta(rng.randint(0, 70)),
                pa.date32(),
            ),
        }
    )


def reference(table):
    connection = duckdb.connect(config={"autoinstall_known_extensions": False})
    connection.execute("SET default_null_order = 'nulls_first_on_asc_last_on_desc'")
    connection.register("given", table)
    connection.execute("CREATE TABLE t AS SELECT * FROM given")
    return connection


def plain(value):
    """A value of either engine in one form."""
    if isinstance(value, datetime.date):
        return value.isoformat()
    if isinstance(value, float) and not math.isfinite(value):
        return {"nan": "NaN", "inf": "Infinity", "-inf": "-Infinity"}[str(value)]
    if isinstance(value, float | Decimal):
        return pytest.approx(float(value), rel=1e-9, abs=1e-6)
    return value


def assert_same(query, rows, expected):
    got = [tuple(float(v) if isinstance(v, Decimal) else v for v in row) for row in rows]
    assert got == [tuple(map(plain, row)) for row in expected], query


KEYS = ["small", "word", "odd", "price", "flag", "d", "year(d)", "small % 2", "length(word)"]
AGGREGATES = [
    *(f"{name}({column})" for name in ("min", "max", "count") for column in KEYS[:6]),
    *(f"{name}({c})" for name in ("sum", "avg") for c in ("small", "big", "quarter", "price")),
    *(f"count(DISTINCT {column})" for column in KEYS[:6]),
    "count(*)",
    "sum(DISTINCT small)",
    "avg(DISTINCT quarter)",
    "sum(small * quarter) + count(*)",
    "max(big) - min(big)",
]
FILTERS = ["true", "small > 0", "word LIKE 'a%'", "flag OR d < DATE '1970-01-01'", "id < 0"]


def random_query(rng):
    def ordered(terms):
        directions = ["", " ASC", " DESC", " NULLS LAST", " DESC NULLS FIRST"]
        return ", ".join(f"{term}{rng.choice(directions)}" for term in terms)

    keys = rng.sample(KEYS, rng.randint(1, 3))
    named = [f"{key} AS k{i}" for i, key in enumerate(keys)]
    references = [rng.choice([key, f"k{i}", str(i + 1)]) for i, key in enumerate(keys)]
    source = f"FROM t WHERE {rng.choice(FILTERS)}"
    limit = rng.choice(["", " LIMIT 0", " LIMIT 7", " LIMIT 40 OFFSET 3", " OFFSET 5"])
    aggregates = ", ".join(rng.sample(AGGREGATES, 4))
    shape = rng.choice(["group", "group", "total", "distinct", "sort"])
    if shape == "total":
        return f"SELECT {aggregates} {source}"
    if shape == "distinct":
        return f"SELECT DISTINCT {', '.join(named)} {source} ORDER BY {ordered(references)}{limit}"
    if shape == "sort":
        return f"SELECT id, word {source} ORDER BY {ordered([*keys, 'id'])}{limit}"
    having = rng.choice(["", " HAVING count(*) > 2", " HAVING n > 1 AND min(small) < 0"])
    order = ordered(rng.choice([[], ["n"], ["sum(big)"]]) + references)
    return (
        f"SELECT {', '.join(named)}, count(*) AS n, {aggregates} {source} "
        f"GROUP BY {', '.join(references)}{having} ORDER BY {order}{limit}"
    )


@pytest.mark.parametrize(("seed", "partitioning"), [(1, ""), (2, "PARTITIONED BY (word, flag)")])
def test_random_queries_agree_with_duckdb(lochan, tmp_path, seed, partitioning):
    table = random_table(seed, 600)
    pq.write_table(table, tmp_path / "rows.parquet", row_group_size=170)
    lochan.sql(f"CREATE TABLE t {partitioning} AS SELECT * FROM '{tmp_path}/rows.parquet'")
    rng = random.Random(seed)
    queries = [random_query(rng) for _ in range(120)]
    duck = reference(table)
    for query, rows in zip(queries, results(lochan, queries, "--threads", "3"), strict=True):
        assert_same(query, rows, duck.execute(query).fetchall())


@pytest.mark.parametrize("simd", ["on", "off"])
@pytest.mark.parametrize("distinct", [1, 3, 5, 8, 9, 300])
def test_arithmetic_and_sums_over_dictionaries(lochan, tmp_path, monkeypatch, simd, distinct):
    monkeypatch.setenv("LOCHAN_SIMD", simd)
    rng, count = random.Random(distinct), 5003
    kinds = {
        "i": (pa.int32(), lambda n: n),
        "l": (pa.int64(), lambda n: n * 2**20),
        "f": (pa.float32(), lambda n: n / 2),
        "d": (pa.float64(), lambda n: n / 8),
        "m": (pa.decimal128(12, 2), lambda n: Decimal(n) / 100),
        "wide": (pa.decimal128(24, 0), lambda n: Decimal(n) * 10**19),
    }
    columns = {"g": pa.array([rng.choice([None, 0, 0, 0, 1, 2]) for _ in range(count)])}
    for name, (kind, make) in kinds.items():
        for suffix, nulls in [("", []), ("_null", [None])]:
            values = [make(n) for n in rng.sample(range(-999, 999), distinct)] + nulls
            columns[name + suffix] = pa.array(rng.choices(values, k=count), kind)
    table = pa.table(columns)
    pq.write_table(table, tmp_path / "rows.parquet")
    terms = [*table.column_names, "i * d", "i * l_null", "m * i", "1 - m_null", "wide - i_null"]
    terms += [f"{name} {sign} {name}_null" for name in "ifdm" for sign in "+*"]
    totals = ", ".join(f"sum({term}), count({term}), max({term})" for term in terms)
    queries = [f"SELECT {totals} FROM t", f"SELECT g, {totals} FROM t GROUP BY g ORDER BY g"]
    stored = [query.replace("FROM t", f"FROM '{tmp_path}/rows.parquet'") for query in queries]
    duck = reference(table)
    for query, rows in zip(queries, results(lochan, stored), strict=True):
        assert_same(query, rows, duck.execute(query).fetchall())


def test_large_sorts_spill_and_large_groupings_keep_to_the_limit(lochan, tmp_path):
    table = random_table(3, 120_000)
    path = tmp_path / "rows.parquet"
    pq.write_table(table, path, row_group_size=9_000)
    duck = reference(table)
    grouping = "SELECT big, count(*), min(word) FROM t GROUP BY big ORDER BY big"
    for query, limit in [
        ("SELECT id, word, price FROM t ORDER BY word DESC, odd, price NULLS LAST, id", "2MB"),
        ("SELECT id FROM t ORDER BY big DESC, id LIMIT 70000 OFFSET 20000", "2MB"),
        (grouping, "256MB"),
    ]:
        found = lochan.arrow(query.replace("FROM t", f"FROM '{path}'"), "--memory-limit", limit)
        expected = zip(*duck.execute(query).fetchall(), strict=True)
        for column, values in zip(found.columns, expected, strict=True):
            assert column.to_pylist() == list(values), query
    query = grouping.replace("FROM t", f"FROM '{path}'")
    assert "memory limit" in lochan.run("sql", "--memory-limit", "2MB", query, status=1).stderr


def test_a_sort_is_stable(lochan):
    rows = ", ".join(f"({i}, {i % 3})" for i in range(300))
    found = lochan.rows(f"SELECT id FROM VALUES {rows} AS v(id, k) ORDER BY k")
    assert found == [(i,) for i in sorted(range(300), key=lambda i: i % 3)]


def test_queries_with_no_table(lochan):
    check(
        lochan,
        ("SELECT 1 + 1, 'a'", [(2, "a")]),
        ("SELECT 1 WHERE false", []),
        ("SELECT count(*)", [(1,)]),
        ("VALUES (1, 'a'), (2.5, NULL)", [(1, "a"), (Decimal("2.5"), None)]),
        ("VALUES 3, 1, 2 ORDER BY col1 LIMIT 2", [(1,), (2,)]),
        ("SELECT v.b, a FROM (VALUES (1, 'x'), (1 + 1, upper('y'))) v(a, b)", [("x", 1), ("Y", 2)]),
        ("SELECT * FROM VALUES (NULL), (array(1)), (array(2, 3))", [(None,), ([1],), ([2, 3],)]),
        ("(SELECT 5)", [(5,)]),
    )
    assert not lochan.warehouse.exists()


def test_names_and_aliases(lochan):
    check(
        lochan,
        "CREATE NAMESPACE db",
        "CREATE TABLE db.t (id INT, Kind STRING, s STRUCT<x: INT, y: STRING>)",
        "INSERT INTO db.t VALUES (1, 'a', struct(10, 'p')), (2, 'b', NULL)",
        "INSERT INTO db.t VALUES (3, 'a', struct(5, ''))",
        ("SELECT t.id, db.t.kind, default.db.t.s.x FROM db.t WHERE db.t.id = 1", [(1, "a", 10)]),
        ("SELECT o.id, o.s.y FROM default.db.t AS o WHERE o.s.x > 5", [(1, "p")]),
        ("SELECT s.* FROM DB.T ORDER BY id", [(10, "p"), (None, None), (5, "")]),
        ("SELECT db.t.*, 7 FROM db.t WHERE id = 2", [(2, "b", None, 7)]),
        ("SELECT -id AS id FROM db.t ORDER BY id", [(-3,), (-2,), (-1,)]),
        ("SELECT id, * FROM db.t WHERE s IS NULL ORDER BY id", [(2, 2, "b", None)]),
        ("SELECT a FROM db.t AS r(a, b, c) WHERE b = 'b'", [(2,)]),
        ("SELECT kind, sum(id) AS id FROM db.t GROUP BY 1 HAVING id > 3", [("a", 4)]),
        ("SELECT kind, sum(id) id FROM db.t GROUP BY ALL ORDER BY sum(id)", [("b", 2), ("a", 4)]),
        ("SELECT upper(t.kind) FROM db.t GROUP BY KIND ORDER BY max(id) DESC", [("A",), ("B",)]),
        ("SELECT count(*), sum(id) FROM db.t WHERE id > 9", [(0, None)]),
        ("SELECT s.x FROM db.t GROUP BY s ORDER BY s.y", [(None,), (5,), (10,)]),
        ("SELECT 'all', count(*) FROM db.t WHERE id > 9 GROUP BY ALL", [("all", 0)]),
        ("SELECT 1 FROM db.t HAVING count(*) = 3", [(1,)]),
    )
    (row,) = lochan.sql("SELECT id + 1, count(*), s.x, Kind k FROM db.t GROUP BY ALL LIMIT 1")
    assert list(row) == ["(id + 1)", "count(1)", "x", "k"]
    assert "table db.nope does" in lochan.error("SELECT * FROM db.nope.files")
    assert "other.db.t" in lochan.error("SELECT * FROM other.db.t").split("\n")[0]


def test_files_by_path(lochan, tmp_path):
    pq.write_table(pa.table({"a": [1, 2]}), tmp_path / "one.parquet")
    pq.write_table(pa.table({"a": [3]}), tmp_path / "two.parquet")
    (tmp_path / "semi.csv").write_text("1;01/02/2024\n2;03/04/2024\n")
    (tmp_path / "plain.csv").write_text("x,y\n1,a\n")
    folder = tmp_path / "table"
    check(
        lochan,
        (f"SELECT sum(a) FROM '{tmp_path}/*.parquet'", [(6,)]),
        (f"SELECT f.a FROM parquet.`{tmp_path}/two.parquet` f", [(3,)]),
        (f"SELECT y FROM '{tmp_path}/plain.csv' WHERE x = 1", [("a",)]),
        (
            f"SELECT d FROM read_csv('{tmp_path}/semi.csv', delimiter => ';', no_header => true, "
            "date_format => 'dd/MM/yyyy', schema => 'n INT, d DATE') WHERE n = 2",
            [("2024-04-03",)],
        ),
        f"CREATE TABLE '{folder}' AS SELECT 4 AS n",
        f"INSERT INTO iceberg.`{folder}` VALUES (5)",
        (f"SELECT n FROM '{folder}' ORDER BY n", [(4,), (5,)]),
        (f"SELECT count(*) FROM '{folder}'.files", [(2,)]),
        (f"SELECT count(*) FROM iceberg.`{folder}`.snapshots", [(2,)]),
    )


def test_only_the_needed_columns_are_read(lochan, tmp_path):
    path = tmp_path / "damaged.parquet"
    pq.write_table(pa.table({"good": range(500), "bad": range(500)}), path, use_dictionary=False)
    start = pq.read_metadata(path).row_group(0).column(1).data_page_offset
    content = bytearray(path.read_bytes())
    content[start : start + 40] = b"\xff" * 40
    path.write_bytes(content)
    assert lochan.value(f"SELECT sum(good) FROM '{path}' WHERE good < 3") == 3
    assert "damaged.parquet" in lochan.error(f"SELECT sum(bad) FROM '{path}'")


@pytest.mark.parametrize(
    "query",
    [
        "SELECT * FROM a JOIN b ON a.id = b.id",
        "SELECT * FROM a x LEFT JOIN b ON true",
        "SELECT * FROM a, b",
        "SELECT * FROM (SELECT 1)",
        "SELECT 1 FROM a WHERE id IN (SELECT id FROM b)",
        "SELECT (SELECT 1)",
        "SELECT 1 FROM a WHERE EXISTS (SELECT 1)",
        "WITH c AS (SELECT 1) SELECT * FROM c",
        "SELECT sum(id) OVER (ORDER BY id) FROM a",
        "SELECT 1 UNION ALL SELECT 2",
    ],
)
def test_joins_windows_and_subqueries_point_to_other_engines(lochan, query):
    message = lochan.error(query)
    assert "DuckDB" in message
    assert "^" in message


@pytest.mark.parametrize(
    ("query", "words", "blamed"),
    [
        ("SELECT nope FROM v", "nope", "nope"),
        ("SELECT a, b, count(*) FROM v GROUP BY a", "GROUP BY", "b, count"),
        ("SELECT * FROM v GROUP BY a", "GROUP BY", "*"),
        ("SELECT a FROM v GROUP BY a HAVING nope > 1", "nope", "nope"),
        ("SELECT a FROM v WHERE sum(a) > 1", "not allowed here", "sum"),
        ("SELECT sum(max(a)) FROM v", "inside another", "max"),
        ("SELECT count(*) FROM v GROUP BY 1", "not allowed here", "count"),
        ("SELECT sum(b) FROM v", "STRING", "sum"),
        ("SELECT a FROM v ORDER BY 2", "position 2", "2"),
        ("SELECT DISTINCT a FROM v ORDER BY b", "DISTINCT", "b"),
        ("SELECT a AS x, b AS x FROM v ORDER BY x", "ambiguous", "x"),
        ("SELECT a FROM v LIMIT -1", "negative", "-1"),
        ("SELECT * FROM missing", "missing", "missing"),
        ("VALUES (1, 2), (3)", "differ in length", "(3)"),
        ("VALUES (1), (DATE '2024-01-01')", "DATE", "DATE"),
        ("SELEKT 1", "expected a statement", "SELEKT"),
    ],
)
def test_an_error_points_at_its_cause(lochan, query, words, blamed):
    message = lochan.error(query.replace("FROM v", "FROM VALUES (1, 'x') v(a, b)"))
    *_, line, caret = message.rstrip().split("\n")
    assert words in message
    assert line[caret.index("^") :].startswith(blamed), message


def test_a_script_is_checked_before_it_runs(lochan):
    assert "line 3" in lochan.error("CREATE TABLE t (a INT);\n-- one; two\nSELECT FROM WHERE")
    assert not lochan.warehouse.exists()
    assert "line 3" in lochan.error("SELECT ';';;\n\nSELECT nope")
    assert lochan.rows("; /* ; */ SELECT ';' ;; -- done") == [(";",)]
