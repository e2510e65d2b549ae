"""Spark reads the Delta tables that Lochan writes and writes to them, and Lochan reads that."""

import pytest
from delta_tables import Log, sales_story, take_step


@pytest.fixture
def t(tmp_path):
    return Log(tmp_path / "t")


@pytest.fixture
def agree(delta_engines):
    """Checks that both engines give the same rows for a query, and how many."""
    ours, spark = delta_engines

    def check(query, count):
        rows = ours.rows(query)
        assert spark.rows(query) == rows
        assert len(rows) == count

    return check


def test_spark_reads_and_writes_after_each_step_of_the_story(delta_engines, lochan, t):
    ours, spark = delta_engines
    for number, step in enumerate(sales_story(t.folder, t.version_before), 100):
        take_step(lochan, t, step)
        assert spark.rows(f"SELECT * FROM {t}") == ours.rows(f"SELECT * FROM {t}"), step.sql
        row = (number, "Spark", 7, "CL")[: len(step.rows[0])]
        spark.run(f"INSERT INTO {t} VALUES {row}")
        assert lochan.rows(f"SELECT * FROM {t} WHERE id = {number}") == [row]
    history = spark.arrow(f"DESCRIBE HISTORY {t}").to_pylist()
    (merge,) = (dict(row["operationMetrics"]) for row in history if row["operation"] == "MERGE")
    assert merge["numTargetRowsUpdated"] == merge["numTargetRowsInserted"] == "1"


def test_vectors_change_feed_and_checkpoints(delta_engines, agree, t):
    ours, spark = delta_engines
    rows = ", ".join(f"({n}, {n * 10}, '{('a b', 'c:d%')[n % 2]}')" for n in range(12))
    ours.run(
        f"CREATE TABLE {t} (id INT, n BIGINT, p STRING) PARTITIONED BY (p) TBLPROPERTIES ("
        " 'delta.enableDeletionVectors' = 'true', 'delta.enableChangeDataFeed' = 'true',"
        " 'delta.columnMapping.mode' = 'id', 'delta.enableInCommitTimestamps' = 'true',"
        " 'delta.checkpointInterval' = '4', 'delta.checkpointPolicy' = 'v2',"
        " 'delta.checkpoint.writeStatsAsStruct' = 'true',"
        " 'delta.checkpoint.writeStatsAsJson' = 'false')",
        f"INSERT INTO {t} VALUES {rows}",
        f"DELETE FROM {t} WHERE id IN (1, 2)",
        f"UPDATE {t} SET n = -n WHERE id IN (3, 4)",
        f"MERGE INTO {t} t USING (VALUES (5, 0, 'x'), (20, 0, NULL)) s(id, n, p) ON t.id = s.id"
        " WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *",
    )
    agree(f"SELECT * FROM {t} WHERE n < 100", 9)
    spark.run(f"DELETE FROM {t} WHERE id = 6")
    ours.run(f"DELETE FROM {t} WHERE id = 8", f"OPTIMIZE {t}")
    changes = f"table_changes('{t}', 1)"
    agree(f"SELECT id, n, p, _change_type, _commit_version, _commit_timestamp FROM {changes}", 23)
    ours.run(f"ALTER TABLE {t} ALTER COLUMN n TYPE DOUBLE")
    agree(f"SELECT * FROM {t}", 9)


def test_spark_prunes_by_hidden_partitions(delta_engines, agree, t):
    ours, spark = delta_engines
    ours.run(
        f"CREATE TABLE {t} (id INT, a TIMESTAMP, b TIMESTAMP, c DATE, d TIMESTAMP, `s s` STRING)"
        " PARTITIONED BY (day(a), hour(b), month(c), year(d), truncate(2, `s s`))"
        " TBLPROPERTIES ('delta.dataSkippingNumIndexedCols' = '0')",
        f"INSERT INTO {t} VALUES"
        " (1, '1969-12-31 23:30:00', '1969-12-31 23:30:00', '1969-12-31', '1969-12-31', 'éab'),"
        " (0, NULL, NULL, NULL, NULL, ''),"
        " (2, '2024-03-01 08:00:00', '2024-03-01 08:00:00', '2024-03-01',"
        " '2024-03-01 08:00:00', 'xyz')",
    )
    instant = "TIMESTAMP '2024-03-01 08:00:00'"
    conditions = [f"{c} = {instant}" for c in "abd"] + ["c = DATE '2024-03-01'"]
    for condition in conditions:
        frame = spark.session.sql(f"SELECT id FROM {t} WHERE {condition}")
        files = frame.inputFiles()
        assert any("=2024" in file for file in files), condition
        assert not any("=1969" in file for file in files), condition
    agree(f"SELECT * FROM {t} WHERE `s s` = ''", 1)
    spark.run(
        f"INSERT INTO {t} (id, a, b, c, d, `s s`)"
        f" VALUES (3, {instant}, {instant}, DATE '2024-03-01', {instant}, 'xyw')"
    )
    agree(f"SELECT * FROM {t} WHERE {' AND '.join(conditions)} AND `s s` >= 'xya'", 2)


def test_types_statistics_and_constraints(delta_engines, agree, t):
    ours, spark = delta_engines
    long = "é" * 40
    ours.run(
        f"CREATE TABLE {t} (id INT NOT NULL, f FLOAT, x DOUBLE, m DECIMAL(30, 2), ts TIMESTAMP,"
        " ntz TIMESTAMP_NTZ, s STRING, l ARRAY<INT>, st STRUCT<a: DATE, b: MAP<STRING, TINYINT>>,"
        " at TIMESTAMP, rate DECIMAL(4, 2), old DATE, early TIMESTAMP) PARTITIONED BY (at, rate)",
        f"INSERT INTO {t} VALUES (1, 0.1, CAST('NaN' AS DOUBLE), 1234567890123456789012.34,"
        f" '2024-03-01 08:00:00.000999', '2024-03-01 08:00:00.000999', '{long}', array(1),"
        " named_struct('a', DATE '2024-03-01', 'b', map('k', 1)), '2024-03-01 08:00:00.5', -0.05,"
        " '1500-03-01', '1800-03-01 08:00:00')",
        f"ALTER TABLE {t} ALTER COLUMN l TYPE ARRAY<BIGINT>",
        f"ALTER TABLE {t} RENAME COLUMN st.a TO day",
        f"ALTER TABLE {t} ADD CONSTRAINT positive CHECK (id > 0)",
    )
    agree(
        f"SELECT * FROM {t} WHERE f = CAST(0.1 AS FLOAT) AND x > 1 AND s = '{long}'"
        " AND m = 1234567890123456789012.34 AND ts = TIMESTAMP '2024-03-01 08:00:00.000999'"
        " AND ntz = TIMESTAMP_NTZ '2024-03-01 08:00:00.000999' AND st.day = DATE '2024-03-01'"
        " AND at = TIMESTAMP '2024-03-01 08:00:00.5' AND rate < 0"
        " AND old = DATE '1500-03-01' AND early = TIMESTAMP '1800-03-01 08:00:00'",
        1,
    )
    with pytest.raises(Exception, match="CHECK constraint positive"):
        spark.run(f"INSERT INTO {t} (id) VALUES (-1)")
