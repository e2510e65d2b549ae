"""Spark reads and writes converted tables."""

from pathlib import Path

WEEK = Path(__file__).parents[2] / "bench" / "kiosko_week.csv"


def test_hive_folders_become_an_iceberg_table(engines, tmp_path):
    ours, theirs = engines
    folder = tmp_path / "orders"
    ours.command.run("load", folder, *[WEEK] * 25, "--using", "hive", "--partition-by", "store_id")
    ours.command.run("convert", folder, "--to", "iceberg", "--as", "db.converted")
    ours.run("ALTER TABLE db.converted ADD PARTITION FIELD day(order_ts)")
    ours.command.run("load", "db.converted", WEEK)
    query = "SELECT * FROM db.converted WHERE store_id = 'S01' AND quantity > 0"
    assert len(ours.rows(query)) == 416
    assert theirs.rows(query) == ours.rows(query)
    assert theirs.session.read.parquet(str(folder)).count() == 1000


def test_mapped_delta_columns_in_iceberg(engines, tmp_path):
    ours, theirs = engines
    source = f"delta.`{tmp_path}/t`"
    ours.run(
        f"CREATE TABLE {source} (p STRING, a INT, b INT, s STRUCT<x: INT>) PARTITIONED BY (p)",
        f"INSERT INTO {source} (p, a, b) VALUES ('a b', 1, 2)",
        f"ALTER TABLE {source} DROP COLUMN a",
        f"ALTER TABLE {source} RENAME COLUMN b TO a",
        f"INSERT INTO {source} VALUES (NULL, 3, named_struct('x', 4))",
    )
    ours.command.run("convert", source, "--to", "iceberg", "--as", "db.mapped")
    assert theirs.rows("SELECT * FROM db.mapped") == ours.rows(f"SELECT * FROM {source}")


def test_renamed_iceberg_columns_in_delta(delta_engines, lochan, tmp_path):
    ours, theirs = delta_engines
    source, target = f"iceberg.`{tmp_path}/t`", f"delta.`{tmp_path}/apart`"
    ours.run(
        f"CREATE TABLE {source} (p STRING, a INT, b INT, l ARRAY<INT>) PARTITIONED BY (p)",
        f"INSERT INTO {source} VALUES ('a b', 1, 2, array(5))",
        f"ALTER TABLE {source} DROP COLUMN a",
        f"ALTER TABLE {source} RENAME COLUMN b TO a",
        f"ALTER TABLE {source} ALTER COLUMN a TYPE BIGINT",
        f"INSERT INTO {source} VALUES (NULL, 3, NULL)",
    )
    lochan.run("convert", source, "--to", "delta", "--as", tmp_path / "apart")
    assert theirs.rows(f"SELECT * FROM {target}") == ours.rows(f"SELECT * FROM {source}")
    theirs.run(f"INSERT INTO {target} VALUES ('c', 4, array(6))")
    assert ours.command.value(f"SELECT sum(a) FROM {target}") == 9
