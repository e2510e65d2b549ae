"""Processes that write one Hudi table at once, with default settings."""

from hudi_kinds import each_type, using
from test_concurrent_writers import race


def create(lochan, type_, rows=""):
    insert = rows and f"INSERT INTO t VALUES {rows}"
    lochan.sql(f"CREATE TABLE t (id INT, ts INT) {using(type_)}; {insert}")


def rows_of(lochan):
    return lochan.rows("SELECT id, ts FROM t ORDER BY id")


@each_type
def test_every_new_key_lands(lochan, type_):
    create(lochan, type_)
    keys = [range(writer, 40, 4) for writer in range(4)]
    race(lochan, [[f"INSERT INTO t VALUES ({key}, 0)" for key in own] for own in keys])
    assert rows_of(lochan) == [(key, 0) for key in range(40)]


@each_type
def test_inserts_of_one_key_leave_the_highest_row(lochan, type_):
    create(lochan, type_)
    race(
        lochan,
        [
            [f"INSERT INTO t VALUES ({key}, {(key + writer) % 4})" for key in range(8)]
            for writer in range(4)
        ],
    )
    assert rows_of(lochan) == [(key, 3) for key in range(8)]


@each_type
def test_no_increment_is_lost(lochan, type_):
    create(lochan, type_, "(1, 0), (2, 0)")
    race(lochan, [["UPDATE t SET ts = ts + 1 WHERE id = 1"] * 8] * 3)
    assert rows_of(lochan) == [(1, 24), (2, 0)]
    # The attempts that lost have left nothing behind.
    files = [*lochan.warehouse.rglob("*.parquet"), *lochan.warehouse.rglob(".*.log.*")]
    assert len(files) == 25


@each_type
def test_merges_that_insert_one_key_leave_one_row(lochan, type_):
    create(lochan, type_)
    merges = [
        f"""MERGE INTO t USING (VALUES ({key}, 1)) AS s(id, ts) ON t.id = s.id
            WHEN MATCHED THEN UPDATE SET ts = t.ts + 1 WHEN NOT MATCHED THEN INSERT *"""
        for key in range(6)
    ]
    race(lochan, [merges] * 3)
    assert rows_of(lochan) == [(key, 3) for key in range(6)]


@each_type
def test_a_compaction_that_races_writers_loses_and_revives_nothing(lochan, type_):
    create(lochan, type_, ", ".join(f"({n}, 0)" for n in range(16)))
    deletes = [f"DELETE FROM t WHERE id = {n}" for n in range(8)]
    upserts = [f"INSERT INTO t VALUES ({n}, 1), ({n + 8}, 1)" for n in range(8, 16)]
    race(lochan, [deletes, upserts, ["OPTIMIZE t"] * 8])
    assert rows_of(lochan) == [(n, 1) for n in range(8, 24)]


def test_writers_that_create_one_table_all_write_to_it(lochan):
    define = f"CREATE TABLE IF NOT EXISTS t (id INT, ts INT) {using('mor')}"
    race(lochan, [[define, f"INSERT INTO t VALUES ({n}, 0), (9, {n})"] for n in range(4)])
    assert rows_of(lochan) == [(0, 0), (1, 0), (2, 0), (3, 0), (9, 3)]
