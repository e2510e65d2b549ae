"""Within the limits, large input finishes under caps that the square of its size would break."""

import itertools
import json
import re

import pytest
from large_input import columns

LONG = "repeat('a', 2000000)"
HALF = "repeat('a', 1000000)"
CONDITIONS = {
    "like at the end": f"{LONG} NOT LIKE '_%' || {HALF} || '_b'",
    "like in the middle": f"{LONG} || 'bc' LIKE '%' || {HALF} || 'b%c'",
    "many percents": "repeat('a', 20000) NOT LIKE repeat('%a', 10000) || '%b'",
    "many underscores": "repeat('a', 20000) LIKE repeat('%_', 10000) || 'a'",
    "trim": "btrim(repeat('é', 99999) || 'xè' || repeat('aé', 99999), repeat('ê', 300000) || 'aé')"
    " = 'xè'",
}


@pytest.mark.parametrize("name", CONDITIONS)
def test_long_strings(capped, name):
    assert capped.value(f"SELECT {CONDITIONS[name]}") is True


def test_a_function_stops_at_the_first_row_that_does_not_fit(capped):
    rows = ", ".join(f"({i})" for i in range(60_000))
    query = f"SELECT max(repeat('x', 10000000 + col1)) FROM VALUES {rows}"
    scarce = {"ASAN_OPTIONS": "exitcode=70:allocator_may_return_null=1:max_allocation_size_mb=100"}
    assert "out of memory" in capped.refusal(query, env=scarce)


def test_like_agrees_with_a_regular_expression(lochan):
    def words(letters, longest):
        sizes = range(longest + 1)
        return ["".join(word) for n in sizes for word in itertools.product(letters, repeat=n)]

    def matches(text, pattern):
        parts = re.findall("!?.", pattern)
        spelled = "".join({"%": ".*", "_": "."}.get(part, part[-1]) for part in parts)
        return re.fullmatch(spelled, text) is not None

    texts, patterns = words("aé%", 3), words("aé%_!", 5)
    tests = ", ".join(f"'{text}' LIKE col1 ESCAPE '!'" for text in texts)
    rows = ", ".join(f"('{pattern}')" for pattern in patterns)
    for pattern, *found in lochan.rows(f"SELECT col1, {tests} FROM VALUES {rows}"):
        assert found == [matches(text, pattern) for text in texts], pattern


@pytest.mark.parametrize(("more", "found"), [("", 50_000), (", b", 50_001)])
def test_a_long_in_list(capped, tmp_path, more, found):
    rows = "".join(f"{number},1\n" for number in range(1_000_000))
    (tmp_path / "f.csv").write_text("a,b\n" + rows)
    listed = ", ".join(map(str, range(0, 100_000, 2))) + more
    statement = f"SELECT count(*) FROM '{tmp_path}/f.csv' WHERE a IN ({listed})"
    assert capped.answer(statement) == str(found)


def test_an_in_list_of_columns_and_constants_keeps_its_nulls(lochan):
    tests = "a IN (1, b), a IN (b, NULL, 1.5, '1'), 2 IN (a, b, 3)"
    rows = "VALUES (1, NULL), (2, 2), (3, NULL), (3, 4), (NULL, 4) AS v (a, b)"
    assert lochan.rows(f"SELECT {tests} FROM {rows}") == [
        (True, True, None),
        (True, True, True),
        (None, None, None),
        (False, None, False),
        (None, None, None),
    ]


def test_json_rows_that_leave_out_many_members(capped, tmp_path):
    (tmp_path / "f.jsonl").write_text((json.dumps({"a": [{}] * 200}) + "\n") * 200)
    schema = "a ARRAY<STRUCT<m: FIXED(16384)>>"
    source = f"read_csv('{tmp_path}/f.jsonl', schema => '{schema}')"
    assert capped.value(f"SELECT count(a) FROM {source}") == 200


def test_a_having_that_names_an_alias_many_times(capped):
    condition = " AND ".join(f"n > {-number}" for number in range(20_000))
    assert capped.answer(f"SELECT count(*) AS n FROM VALUES (7) HAVING {condition}") == "1"


def test_many_new_columns(capped):
    capped.sql("CREATE TABLE t (a INT)")
    adding = f"ALTER TABLE t ADD COLUMNS ({columns(4000, ' INT')})"
    filling = "INSERT INTO t (c3999) VALUES (7)"
    assert capped.answer(f"{adding}; {filling}; SELECT {columns(4000)} FROM t") == "," * 3999 + "7"
