"""Processes that write one table at once, with default settings."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from table_kinds import each_format, each_writer


def race(lochan, scripts):
    """Runs each list of statements in a process of its own. All must succeed."""
    with ThreadPoolExecutor(len(scripts)) as pool:
        list(pool.map(lambda statements: lochan.sql(";".join(statements)), scripts))


@pytest.mark.parametrize(
    ("catalog", "using"), [("sql", "iceberg"), ("hadoop", "iceberg"), ("sql", "delta")]
)
def test_every_append_lands(lochan, catalog, using):
    lochan.options += ["--set", f"type={catalog}"]
    versions = len(
        lochan.sql(f"CREATE TABLE t (writer INT, n INT) USING {using}; DESCRIBE HISTORY t")
    )
    rows = [[(writer, n) for n in range(25)] for writer in range(8)]
    race(lochan, [[f"INSERT INTO t VALUES {row}" for row in own] for own in rows])
    assert lochan.rows("SELECT * FROM t ORDER BY writer, n") == sum(rows, [])
    assert len(lochan.rows("DESCRIBE HISTORY t")) == versions + 200


@each_writer
def test_no_increment_is_lost(lochan, kind):
    lochan.sql(
        f"CREATE TABLE t (id INT, n INT) {kind.using()}; INSERT INTO t VALUES (1, 0), (2, 0)"
    )
    race(lochan, [["UPDATE t SET n = n + 1 WHERE id = 1"] * 15] * 4)
    assert lochan.rows("SELECT * FROM t ORDER BY id") == [(1, 60), (2, 0)]
    # The attempts that lost have left no data behind.
    folders = [path.parent.name for path in lochan.warehouse.rglob("*.parquet")]
    assert sum(not name.startswith("_") for name in folders) <= 62


@each_writer
def test_merges_that_insert_one_key_leave_one_row(lochan, kind):
    partitioning = "bucket(4, id)" if kind.evolves_partitioning else "id"
    lochan.sql(f"CREATE TABLE t (id INT, n INT) {kind.using(partitioning)}")
    merges = [
        f"""MERGE INTO t USING (VALUES ({key}, 1)) AS s(id, n) ON t.id = s.id
            WHEN MATCHED THEN UPDATE SET n = t.n + 1 WHEN NOT MATCHED THEN INSERT *"""
        for key in range(10)
    ]
    race(lochan, [merges] * 3)
    assert lochan.rows("SELECT * FROM t ORDER BY id") == [(key, 3) for key in range(10)]


@each_writer
def test_a_compaction_that_races_a_delete_revives_nothing(lochan, kind):
    rows = ", ".join(f"({n})" for n in range(20))
    lochan.sql(f"CREATE TABLE t (id INT) {kind.using()}; INSERT INTO t VALUES {rows}")
    deletes = [f"DELETE FROM t WHERE id = {n}" for n in range(15)]
    compactions = [f"INSERT INTO t VALUES ({n}); OPTIMIZE t" for n in range(20, 32)]
    race(lochan, [deletes, compactions, ["OPTIMIZE t"] * 15])
    assert lochan.rows("SELECT id FROM t ORDER BY id") == [(n,) for n in range(15, 32)]


@each_format
def test_a_change_of_type_keeps_the_rows_that_race_it(lochan, using):
    lochan.sql(f"CREATE TABLE t (n BIGINT) USING {using}; INSERT INTO t VALUES (0)")
    retypes = [f"ALTER TABLE t ALTER COLUMN n TYPE {to}" for to in ["DOUBLE", "BIGINT"] * 4]
    race(lochan, [[f"INSERT INTO t VALUES ({n})" for n in range(1, 20)], retypes])
    assert lochan.rows("SELECT n FROM t ORDER BY n") == [(n,) for n in range(20)]


@each_format
def test_columns_that_are_added_at_once_all_arrive(lochan, using):
    lochan.sql(f"CREATE TABLE t (id INT) USING {using}")
    names = [[f"{letter}{n}" for n in range(6)] for letter in "abc"]
    race(lochan, [[f"ALTER TABLE t ADD COLUMN {name} INT" for name in own] for own in names])
    assert set(lochan.arrow("SELECT * FROM t").column_names) == {"id", *sum(names, [])}


@each_format
def test_writers_that_create_one_table_all_write_to_it(lochan, using):
    create = f"CREATE TABLE IF NOT EXISTS t (n INT) USING {using}"
    race(lochan, [[create, f"INSERT INTO t VALUES ({n})"] for n in range(6)])
    assert lochan.rows("SELECT n FROM t ORDER BY n") == [(n,) for n in range(6)]
