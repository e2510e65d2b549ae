"""Processes that write one table at once, with default settings."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from conftest import Lochan
from table_kinds import each_mode


def race(lochan, scripts):
    """Runs each list of statements in a process of its own. All must succeed."""
    with ThreadPoolExecutor(len(scripts)) as pool:
        list(pool.map(lambda statements: lochan.sql(";".join(statements)), scripts))


@pytest.mark.parametrize("catalog", ["sql", "hadoop"])
def test_every_append_lands(tmp_path, catalog):
    lochan = Lochan(tmp_path, "--set", f"type={catalog}")
    lochan.sql("CREATE TABLE t (writer INT, n INT)")
    rows = [[(writer, n) for n in range(25)] for writer in range(8)]
    race(lochan, [[f"INSERT INTO t VALUES {row}" for row in own] for own in rows])
    assert lochan.rows("SELECT * FROM t ORDER BY writer, n") == sum(rows, [])
    assert len(lochan.rows("DESCRIBE HISTORY t")) == 200


@each_mode
def test_no_increment_is_lost(lochan, kind):
    lochan.sql(
        f"CREATE TABLE t (id INT, n INT) {kind.using()}; INSERT INTO t VALUES (1, 0), (2, 0)"
    )
    race(lochan, [["UPDATE t SET n = n + 1 WHERE id = 1"] * 15] * 4)
    assert lochan.rows("SELECT * FROM t ORDER BY id") == [(1, 60), (2, 0)]
    # The attempts that lost have left no data behind.
    written = set(lochan.warehouse.rglob("*.parquet"))
    assert len(written) <= 62


@each_mode
def test_merges_that_insert_one_key_leave_one_row(lochan, kind):
    lochan.sql(f"CREATE TABLE t (id INT, n INT) {kind.using('bucket(4, id)')}")
    merges = [
        f"""MERGE INTO t USING (VALUES ({key}, 1)) AS s(id, n) ON t.id = s.id
            WHEN MATCHED THEN UPDATE SET n = t.n + 1 WHEN NOT MATCHED THEN INSERT *"""
        for key in range(10)
    ]
    race(lochan, [merges] * 3)
    assert lochan.rows("SELECT * FROM t ORDER BY id") == [(key, 3) for key in range(10)]


@each_mode
def test_a_compaction_that_races_a_delete_revives_nothing(lochan, kind):
    rows = ", ".join(f"({n})" for n in range(20))
    lochan.sql(f"CREATE TABLE t (id INT) {kind.using()}; INSERT INTO t VALUES {rows}")
    deletes = [f"DELETE FROM t WHERE id = {n}" for n in range(15)]
    compactions = [f"INSERT INTO t VALUES ({n}); OPTIMIZE t" for n in range(20, 32)]
    race(lochan, [deletes, compactions, ["OPTIMIZE t"] * 15])
    assert lochan.rows("SELECT id FROM t ORDER BY id") == [(n,) for n in range(15, 32)]


def test_a_change_of_type_keeps_the_rows_that_race_it(lochan):
    lochan.sql("CREATE TABLE t (n BIGINT); INSERT INTO t VALUES (0)")
    retypes = [f"ALTER TABLE t ALTER COLUMN n TYPE {to}" for to in ["DOUBLE", "BIGINT"] * 4]
    race(lochan, [[f"INSERT INTO t VALUES ({n})" for n in range(1, 20)], retypes])
    assert lochan.rows("SELECT n FROM t ORDER BY n") == [(n,) for n in range(20)]


def test_columns_that_are_added_at_once_all_arrive(lochan):
    lochan.sql("CREATE TABLE t (id INT)")
    names = [[f"{letter}{n}" for n in range(6)] for letter in "abc"]
    race(lochan, [[f"ALTER TABLE t ADD COLUMN {name} INT" for name in own] for own in names])
    assert set(lochan.arrow("SELECT * FROM t").column_names) == {"id", *sum(names, [])}
