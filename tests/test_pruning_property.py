"""Random data, specs, spec changes and filters give the rows of a plain DuckDB table."""

import random
from collections import defaultdict

import duckdb
import pytest

TYPES = {
    "i": "INT",
    "l": "BIGINT",
    "d": "DOUBLE",
    "m": "DECIMAL(7,2)",
    "s": "STRING",
    "dt": "DATE",
    "ts": "TIMESTAMP",
    "b": "BOOLEAN",
}
# Each list is in order, so that neighbours make narrow bounds.
VALUES = {
    "i": [-(2**31), -(2**31) + 7, -11, -10, -1, 0, 1, 9, 10, 25, 2**31 - 2, 2**31 - 1],
    "l": [-(2**63), -(2**31), -5, 0, 5, 2**31 - 2, 2**53 + 1, 2**63 - 1],
    "d": ["-Infinity", -1.5, "-0.0", 0.0, 0.1, 2, "Infinity", "NaN"],
    "m": ["-999.99", "-0.51", "-0.50", "0.00", "0.49", "0.50", "999.99"],
    "s": ["", "a", "a b/c", "ab", "abc", "b", "x" * 16 + "a", "x" * 16 + "b", "é", "é日", "😀😀"],
    "dt": [
        *["1900-01-01", "1968-12-31", "1969-12-01", "1969-12-31", "1970-01-01", "1970-01-02"],
        *["2024-02-29", "2024-03-01", "2025-01-01"],
    ],
    "ts": [
        *["1969-01-01", "1969-11-30 10:00:00", "1969-12-31", "1969-12-31 23:59:59.999999"],
        *["1970-01-01", "1970-01-01 00:30:00", "2024-02-29 23:59:59.999999", "2024-03-01"],
        "2024-03-01 01:00:00",
    ],
    "b": ["false", "true"],
}
OTHER_LITERALS = {
    "i": ["0.5", "-10.5", "3000000000"],
    "l": ["4.99", "9223372036854775808"],
    "d": ["0", "0.1"],
    "m": ["0.495", "1000"],
    "s": ["'aa'", "'é日本'"],
    "dt": ["TIMESTAMP '1969-12-31 12:00:00'", "'2024-03-01'"],
    "ts": ["DATE '1969-12-31'", "'2024-03-01'"],
    "b": ["true"],
}
# A spec has at most one field from each group.
PARTITION_FIELDS = [
    *([column] for column in TYPES),
    *([f"bucket(3, {column})"] for column in ["i", "l", "m", "s", "dt", "ts"]),
    *([f"truncate({w}, {column})"] for w, column in [(10, "i"), (10, "l"), (50, "m"), (2, "s")]),
    ["year(dt)", "month(dt)", "day(dt)"],
    ["year(ts)", "month(ts)", "day(ts)", "hour(ts)"],
]
OPERATORS = ["=", "=", "!=", "<", "<=", ">", ">=", "IS DISTINCT FROM"]


def typed(column, value):
    return f"CAST('{value}' AS {TYPES[column]})"


def literal(rng, column):
    if rng.random() < 0.03:
        return "NULL"
    if rng.random() < 0.2:
        return rng.choice(OTHER_LITERALS[column])
    return typed(column, rng.choice(VALUES[column]))


def date_test(rng, column):
    operator = rng.choice(OPERATORS)
    return rng.choice(
        [
            f"CAST({column} AS DATE) {operator} {typed('dt', rng.choice(VALUES['dt']))}",
            f"year({column}) {operator} {rng.choice([1968, 1969, 1970, 2024])}",
            f"month({column}) {operator} {rng.choice([1, 3, 12])}",
            f"date_trunc('month', {column}) {operator} {typed('dt', rng.choice(VALUES['dt']))}",
        ]
    )


def simple_test(rng, column):
    form, negation = rng.randrange(10), rng.choice(["", "", "NOT "])
    if form < 3 and column in ("dt", "ts"):
        return date_test(rng, column)
    if form < 3 and column == "s":
        pattern = rng.choice(["a%", "ab%", "abc%", "é%", "😀%", "a_", "%b", "x" * 16 + "a%"])
        return f"s {negation}LIKE '{pattern}'"
    if form == 3:
        return f"{column} IS {negation}NULL"
    if form == 4:
        return f"{column} {negation}BETWEEN {literal(rng, column)} AND {literal(rng, column)}"
    if form == 5:
        values = [typed(column, rng.choice(VALUES[column])) for _ in range(rng.choice([1, 2, 8]))]
        return f"{column} {negation}IN ({', '.join(values + ['NULL'] * (rng.random() < 0.1))})"
    return f"{column} {rng.choice(OPERATORS)} {literal(rng, column)}"


def condition(rng, columns, depth=2):
    form = rng.randrange(8) if depth else 7
    if form > 3:
        return f"({simple_test(rng, rng.choice(columns))})"
    inner = condition(rng, columns, depth - 1)
    if form < 2:
        return f"({inner} {'AND' if form else 'OR'} {condition(rng, columns, depth - 1)})"
    return f"(NOT {inner})" if form == 2 else f"({inner} IS NOT TRUE)"


def random_insert(rng, first_id, count):
    def near(column):
        start = rng.randrange(len(VALUES[column]))
        choices = [typed(column, value) for value in VALUES[column][start : start + 3]]
        return choices * 2 + ["NULL"] * rng.randrange(2)

    choices = [near(column) for column in TYPES]
    rows = (f"({first_id + n}, {', '.join(map(rng.choice, choices))})" for n in range(count))
    return f"INSERT INTO t VALUES {', '.join(rows)}"


def change_spec(rng, spec):
    """Changes `spec`, which maps a group to its field, and gives the statement that does so."""
    new = rng.choice([group for group in range(len(PARTITION_FIELDS)) if group not in spec])
    field = rng.choice(PARTITION_FIELDS[new])
    action = rng.choice(["ADD"] * (len(spec) < 3) * 2 + ["DROP", "REPLACE"] * bool(spec))
    old = None if action == "ADD" else spec.pop(rng.choice(list(spec)))
    if action != "DROP":
        spec[new] = field
    target = {"ADD": field, "DROP": old, "REPLACE": f"{old} WITH {field}"}[action]
    return f"ALTER TABLE t {action} PARTITION FIELD {target}"


def check_filters(lochan, duck, filters):
    """Runs all the queries in one process, each row marked with the number of its query."""
    got = defaultdict(list)
    queries = (f"SELECT {n} AS query, id FROM t WHERE {text}" for n, text in enumerate(filters))
    for query, row in lochan.rows("; ".join(queries)):
        got[query].append(row)
    for n, text in enumerate(filters):
        expected = duck.sql(f"SELECT id FROM t WHERE {text} ORDER BY id").fetchall()
        assert sorted(got[n]) == [row for (row,) in expected], text


@pytest.mark.parametrize("seed", range(10))
def test_filters_give_the_rows_of_a_plain_table(lochan, seed):
    rng = random.Random(seed)
    duck = duckdb.connect(config={"autoinstall_known_extensions": False, "threads": 1})
    duck.execute("PRAGMA disable_optimizer")  # the reference must prune nothing itself
    create = f"CREATE TABLE t (id INT, {', '.join(f'{c} {kind}' for c, kind in TYPES.items())})"
    duck.execute(create)

    # Between them, the seeds start from every group of partition fields.
    groups = range(seed, len(PARTITION_FIELDS), 10)
    spec = {group: rng.choice(PARTITION_FIELDS[group]) for group in groups}
    version = 1 if seed % 4 == 3 else 2
    script = [
        f"{create} PARTITIONED BY ({', '.join(spec.values())})"
        f" TBLPROPERTIES ('format-version' = '{version}')"
    ]
    columns = list(TYPES)
    for step in range(8):
        script.append(random_insert(rng, 12 * step, 12))
        duck.execute(script[-1])
        columns += [field.rstrip(")").replace("(", " ").split()[-1] for field in spec.values()]
        if step % 2:
            script.append(change_spec(rng, spec))
    lochan.sql("; ".join(script))

    filters = [condition(rng, columns) for _ in range(60)]
    check_filters(lochan, duck, filters)
    plans = lochan.sql("; ".join(f"EXPLAIN SELECT * FROM t WHERE {text}" for text in filters))
    total, partitioned, read = (
        sum(plan[name] for plan in plans)
        for name in ["files_total", "files_after_partition", "files_read"]
    )
    assert read < partitioned < total

    # A DELETE drops whole files that are proven to match, without reading them.
    for _ in range(3):
        delete = f"DELETE FROM t WHERE {condition(rng, columns)} AND {condition(rng, columns, 0)}"
        duck.execute(delete)
        lochan.sql(delete)
        check_filters(lochan, duck, ["true", *rng.sample(filters, 3)])
