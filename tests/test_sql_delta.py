"""The statements that only Delta takes, and the metadata tables that the engine makes for it."""

from sql_script import check, results
from table_kinds import DELTA_OVERLAYING


def test_generated_columns_and_constraints_are_described_and_made_again(lochan):
    check(
        lochan,
        """CREATE TABLE t (a INT NOT NULL, twice INT GENERATED ALWAYS AS ( (a + a) ) COMMENT 'x',
           ts TIMESTAMP) USING delta PARTITIONED BY (day(ts))""",
        "ALTER TABLE t ADD CONSTRAINT small CHECK (a < length('ten (long)'))",
        "ALTER TABLE t ADD COLUMN gone INT; ALTER TABLE t DROP COLUMN gone",
        "INSERT INTO t VALUES (1, '2024-03-01 10:00:00')",
        "INSERT INTO t (ts, a) VALUES ('2024-03-02 10:00:00', 2)",
        "INSERT INTO t SELECT * FROM t WHERE a = 1",
        "INSERT INTO t VALUES (3, 6, '2024-03-02 10:00:00', '2024-03-02')",
        ("SELECT a, twice FROM t ORDER BY a", [(1, 2), (1, 2), (2, 4), (3, 6)]),
        ("SHOW PARTITIONS t", [("ts_day=2024-03-01",), ("ts_day=2024-03-02",)]),
        "CREATE TABLE plain AS SELECT * FROM t",
    )
    assert "needs 2 columns (a, ts)" in lochan.error("INSERT INTO t VALUES (1)")
    assert "small" in lochan.error("INSERT INTO t VALUES (10, NULL)")
    described, [(statement,)] = results(lochan, ["DESCRIBE t", "SHOW CREATE TABLE t"])
    assert described[1] == ("twice", "INT GENERATED ALWAYS AS (a + a)", "x")
    assert described[4:] == [
        ("# Partitioning", "", None),
        ("ts_day", "ts_day", None),
        ("# Constraints", "", None),
        ("small", "CHECK (a < length('ten (long)'))", None),
    ]
    check(
        lochan,
        "DROP TABLE t PURGE",
        statement,
        ("SHOW CREATE TABLE t", [(statement,)]),
        ("DESCRIBE t", described),
        "ALTER TABLE t DROP CONSTRAINT small",
        "ALTER TABLE t DROP CONSTRAINT IF EXISTS small",
        "INSERT INTO t VALUES (10, NULL)",
        ("SELECT * FROM t", [(10, 20, None, None)]),
    )


def test_metadata_tables(lochan):
    counts = "record_count, position_delete_record_count"
    partitions = f"SELECT partition.g, file_count, {counts} FROM t.partitions {{}} ORDER BY 1"
    check(
        lochan,
        f"CREATE TABLE t (id INT, k STRING) {DELTA_OVERLAYING.using('k')}",
        ("SELECT * FROM t.partitions", []),
        "ALTER TABLE t RENAME COLUMN k TO g",
        "INSERT INTO t VALUES (1, 'a'), (2, 'a'), (3, 'NULL'), (4, NULL)",
        "INSERT INTO t VALUES (5, 'a')",
        "DELETE FROM t WHERE id = 2",
        (partitions.format(""), [(None, 1, 1, 0), ("NULL", 1, 1, 0), ("a", 2, 3, 1)]),
        (
            partitions.format("VERSION AS OF 2"),
            [(None, 1, 1, 0), ("NULL", 1, 1, 0), ("a", 1, 2, 0)],
        ),
        (f"SELECT {counts} FROM t.files WHERE partition.g = 'a' ORDER BY 1", [(1, 0), (2, 1)]),
        (
            "SELECT snapshot_id, parent_id FROM t.history",
            [(0, None), (1, 0), (2, 1), (3, 2), (4, 3)],
        ),
    )
    for path, size in lochan.rows("SELECT file_path, file_size_in_bytes FROM t.files"):
        assert (lochan.warehouse / path).stat().st_size == size
    newest = lochan.sql("DESCRIBE HISTORY t")[0]
    assert (newest["version"], newest["operation"], newest["is_current"]) == (4, "DELETE", True)
    assert newest["summary"]["numDeletedRows"] == "1"
    assert "no metadata table" in lochan.error("SELECT * FROM t.manifests")


def test_loads_repeat_their_hidden_partitioning(lochan, tmp_path):
    (tmp_path / "a.csv").write_text("id,ts\n1,2024-03-01 10:00:00\n")
    load = ["load", "t", tmp_path / "a.csv", "--using", "delta", "--partition-by"]
    lochan.run(*load, "day(ts)")
    lochan.run(*load, "day(ts)")
    assert "CREATE OR REPLACE" in lochan.run(*load, "month(ts)", status=1).stderr
    refused = lochan.run(*load[:3], "--using", "iceberg", status=1)
    assert "has the format delta" in refused.stderr
    assert lochan.rows("SELECT id, ts_day FROM t") == [(1, "2024-03-01")] * 2


def test_a_location_alone_names_the_table_that_is_there(lochan, tmp_path):
    check(
        lochan,
        f"CREATE TABLE '{tmp_path}/d' USING delta AS SELECT 1 AS n",
        f"CREATE TABLE '{tmp_path}/i' AS SELECT 1 AS n",
        f"CREATE TABLE t USING delta LOCATION '{tmp_path}/d'",
        f"CREATE TABLE IF NOT EXISTS t LOCATION '{tmp_path}/d'",
        "INSERT INTO t VALUES (2)",
        (f"SELECT sum(n) FROM delta.`{tmp_path}/d`", [(3,)]),
    )
    assert "metadata file" in lochan.error(f"CREATE TABLE u LOCATION '{tmp_path}/i'")
    assert "no table" in lochan.error(f"CREATE TABLE u LOCATION '{tmp_path}/none'")
