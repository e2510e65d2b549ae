"""Statements and settings past each limit of docs/limits.md are refused, under caps."""

import string

import pytest
from large_input import MB, columns, nest, scan


def properties(count):
    return ", ".join(f"{string.ascii_letters[number % 52]}_{number}=1" for number in range(count))


def heavy(use):
    """A statement that tests a value of over 2,000 parts."""
    return f"SELECT {use.format('coalesce(' + 'col1, ' * 2000 + '1)')} FROM VALUES (2)"


STATEMENTS = {
    "parentheses": ("SELECT " + "(" * 100_000, "nested more than 200 deep"),
    "negations": ("SELECT " + "NOT " * 100_000 + "true", "nested more than 200 deep"),
    "signs": ("SELECT " + "- " * 100_000 + "x", "nested more than 200 deep"),
    "types": ("CREATE TABLE t (a " + "ARRAY<" * 100_000, "nested more than 200 deep"),
    "calls": ("SELECT " + "abs(" * 100_000, "nested more than 200 deep"),
    "maps": (f"CREATE TABLE t (a {nest('MAP<INT, {}>'.format, 'INT', 101)})", "200 deep"),
    "members": (f"CREATE TABLE t (a STRUCT<{columns(100_001, ': INT')}>)", "over 100000 columns"),
    "chain": ("SELECT 1" + " + 1" * 100_000, "more than 1000 operators"),
    "repeated operands": (
        "SELECT " + nest(lambda inner: f"nullif({inner}, 1)", "col1", 60) + " FROM VALUES (2)",
        "more than 2000 parts",
    ),
    "between": (heavy("{} BETWEEN 1 AND 2"), "more than 2000 parts"),
    "case": (heavy("CASE {} WHEN 1 THEN 2 END"), "more than 2000 parts"),
    "in": (heavy("{} IN (1, col1)"), "more than 2000 parts"),
    "repeat": ("SELECT repeat('ab', 2000000000)", "longer than 256 MB"),
    "lpad": ("SELECT lpad('a', 2000000000, 'b')", "longer than 256 MB"),
    "rpad": ("SELECT rpad('a', 2000000000, 'b')", "longer than 256 MB"),
    "concat": (
        f"SELECT concat({'col1, ' * 9999}'') FROM VALUES (repeat('a', 1000000))",
        "longer than 256 MB",
    ),
    "concat_ws": (f"SELECT concat_ws(repeat('a', 1000000){', 1' * 9999})", "longer than 256 MB"),
    "hex": ("SELECT hex(repeat('a', 134217729))", "longer than 256 MB"),
    "replace": ("SELECT replace(repeat('a', 99999), 'a', repeat('b', 99999))", "longer than 256"),
    "name": (f"CREATE TABLE {'t' * 256} (a INT)", "1 to 255 bytes"),
    "namespace": (f"CREATE NAMESPACE {'n' * 256}", "1 to 255 bytes"),
    "parts of a name": ("CREATE NAMESPACE a" + ".a" * 100_000, "more than 400 parts"),
    "properties": (
        f"CREATE TABLE t (a INT) TBLPROPERTIES ({properties(20_001)})",
        "over 20000 properties",
    ),
    "properties of a namespace": (
        f"CREATE NAMESPACE n WITH PROPERTIES ({properties(20_001)})",
        "over 20000 properties",
    ),
    "decimal": ("CREATE TABLE t (a DECIMAL(39, 0))", "from 1 to 38"),
    "fixed": ("CREATE TABLE t (a FIXED(16385))", "from 1 to 16384"),
    "partition fields": (
        f"CREATE TABLE t ({columns(65, ' INT')}) USING iceberg PARTITIONED BY ({columns(65)})",
        "at most 64 partition fields",
    ),
    "folder name": (
        f"CREATE TABLE t (a INT) PARTITIONED BY (k STRING); INSERT INTO t SELECT 1, '{'k' * 254}'",
        "holds 255 bytes",
    ),
    "glob": (scan("{a,b}" * 40 + ".csv"), "over 100000 choices"),
}


@pytest.mark.parametrize("name", STATEMENTS)
def test_statements(capped, name):
    text, words = STATEMENTS[name]
    assert words in capped.refusal(text)


@pytest.mark.parametrize("using", ["iceberg", "delta", "hudi", "hive"])
def test_columns_of_a_new_table(capped, using):
    statement = f"CREATE TABLE t ({columns(100_001, ' INT')}) USING {using}"
    assert "over 100000 columns" in capped.refusal(statement)
    assert capped.rows("SHOW TABLES") == []


@pytest.mark.parametrize("using", ["iceberg", "delta", "hudi"])
def test_levels_that_a_new_member_adds(capped, using):
    deep = nest("STRUCT<a: {}>".format, "INT", 101)
    capped.sql(f"CREATE TABLE t (a {deep}) USING {using}")
    assert "200" in capped.refusal(f"ALTER TABLE t ADD COLUMN {'a.' * 101}b {deep}")
    assert capped.rows("SELECT * FROM t") == []


@pytest.mark.parametrize(
    ("option", "value", "words"),
    [
        ("--threads", 0, "from 1 to 1024"),
        ("--threads", 1025, "from 1 to 1024"),
        ("--memory-limit", "1023KB", "at least 1MB"),
    ],
)
def test_options(capped, option, value, words):
    assert words in capped.run("sql", option, value, "SELECT 1", status=2).stderr


def test_filters_for_advice(capped, tmp_path):
    capped.sql("CREATE TABLE t (a INT)")
    (tmp_path / "q.sql").write_text("SELECT * FROM t WHERE a = 1;\n" * 10_001)
    done = capped.run("advise", "t", "--queries", tmp_path / "q.sql", status=1)
    assert "over 10000 filters" in done.stderr


@pytest.mark.parametrize(
    ("text", "words"),
    [("#" * MB, "larger than 262144 bytes"), ("a: " + "[" * 201 + "]" * 201, "more than 200 deep")],
    ids=["size", "depth"],
)
def test_configuration(capped, tmp_path, text, words):
    (tmp_path / ".pyiceberg.yaml").write_text(text)
    done = capped.run("sql", "SELECT 1", status=2, env={"PYICEBERG_HOME": str(tmp_path)})
    assert words in done.stderr
