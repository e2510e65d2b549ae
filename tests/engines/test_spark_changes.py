"""Lochan and Spark make the same changes to twin tables, and each reads both after every one."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest


def values(*ids):
    rows = (f"({n}, '{'abc'[n % 3]}', DATE '2024-0{1 + n % 2}-15', {n * 10})" for n in ids)
    return "VALUES " + ", ".join(rows)


def dynamic_overwrite(spark, table):
    spark.session.sql(f"SELECT * FROM {values(21)} AS v(id, kind, day, n)").writeTo(
        table
    ).overwritePartitions()


def procedure(name, arguments=""):
    return lambda spark, table: spark.run(f"CALL system.{name}(table => '{table}'{arguments})")


def roll_back(spark, table):
    (row,) = spark.session.sql(
        f"SELECT snapshot_id FROM {table}.refs WHERE name = 'early'"
    ).collect()
    spark.run(f"CALL system.set_current_snapshot('{table}', {row.snapshot_id})")


# Statements, and what Spark does instead if it has no such statement.
CHANGES = [
    (
        f"INSERT INTO {{t}} {values(*range(12))}; ALTER TABLE {{t}} ADD PARTITION FIELD month(day);"
        f" INSERT INTO {{t}} {values(*range(12, 24))}; ALTER TABLE {{t}} CREATE TAG early",
        None,
    ),
    ("DELETE FROM {t} WHERE id IN (1, 4, 13)", None),
    ("UPDATE {t} SET n = NULL, kind = 'b' WHERE id % 5 = 0", None),
    (
        "MERGE INTO {t} t"
        f" USING (SELECT * FROM {values(2, 3, 7, 14, 40)} AS v(id, kind, day, n)) s"
        " ON t.id = s.id WHEN MATCHED AND s.id = 3 THEN DELETE"
        " WHEN MATCHED THEN UPDATE SET n = t.n + s.n WHEN NOT MATCHED THEN INSERT *"
        " WHEN NOT MATCHED BY SOURCE AND t.id = 22 THEN DELETE",
        None,
    ),
    ("OPTIMIZE {t}", procedure("rewrite_data_files", ", options => map('rewrite-all', 'true')")),
    (f"INSERT OVERWRITE {{t}} DYNAMIC {values(21)}", dynamic_overwrite),
    ("INSERT OVERWRITE {t} PARTITION (kind = 'c') VALUES (50, DATE '2024-03-01', 1)", None),
    ("RESTORE TABLE {t} TO VERSION AS OF 'early'", roll_back),
    (
        "ALTER TABLE {t} ALTER COLUMN n TYPE BIGINT; ALTER TABLE {t} RENAME COLUMN n TO amount;"
        " ALTER TABLE {t} ADD COLUMNS (note STRING AFTER id); ALTER TABLE {t} WRITE ORDERED BY id;"
        " UPDATE {t} SET note = 'new', amount = 5000000000 WHERE id < 3",
        None,
    ),
    (
        "VACUUM {t} RETAIN 0 HOURS FORCE",
        procedure("expire_snapshots", ", older_than => TIMESTAMP '2999-01-01'"),
    ),
    ("DELETE FROM {t} WHERE kind = 'a' OR id = 2", None),
]


def create(table, mode, version=2):
    modes = "".join(f", 'write.{each}.mode' = '{mode}'" for each in ("delete", "update", "merge"))
    return (
        f"CREATE TABLE {table} (id INT, kind STRING, day DATE, n INT) USING iceberg"
        f" PARTITIONED BY (kind) TBLPROPERTIES ('format-version' = '{version}',"
        f" 'commit.manifest.min-count-to-merge' = '3'{modes})"
    )


def assert_all_agree(engines, tables, step):
    results = [engine.rows(f"SELECT * FROM {table}") for engine in engines for table in tables]
    assert results[-1], step
    assert results == [results[-1]] * len(results), step


@pytest.mark.parametrize(
    ("mode", "catalog"), [("copy-on-write", "hadoop"), ("merge-on-read", "sqlite")]
)
def test_each_kind_of_change(engines, mode):
    lochan, spark = engines
    tables = ours, theirs = "db.ours", "db.theirs"
    lochan.run(create(ours, mode))
    spark.run(create(theirs, mode))
    delete_files = 0
    for statements, instead in CHANGES:
        lochan.run(statements.format(t=ours))
        if instead:
            instead(spark, theirs)
        else:
            spark.run(*statements.format(t=theirs).split(";"))
        assert_all_agree(engines, tables, statements)
        delete_files += lochan.command.value(f"SELECT count(*) FROM {ours}.files WHERE content > 0")
    assert (delete_files > 0) == (mode == "merge-on-read")
    assert_all_agree(engines, [f"{table} VERSION AS OF 'early'" for table in tables], "the tag")

    # Each goes on from where the other stopped.
    for engine, table in [(lochan, theirs), (spark, ours)]:
        engine.run(f"UPDATE {table} SET amount = -amount WHERE id % 4 = 1")
    assert_all_agree(engines, tables, "swapped update")
    lochan.run(f"OPTIMIZE {theirs}")
    procedure("rewrite_manifests")(spark, ours)
    assert_all_agree(engines, tables, "swapped maintenance")


def test_spark_reads_replaced_retyped_and_added_rows(engines, tmp_path):
    lochan, spark = engines
    pq.write_table(pa.table({"id": [7], "label": ["added"]}), tmp_path / "more.parquet")
    lochan.run(
        create("db.rest", "copy-on-write", version=1),
        f"INSERT INTO db.rest {values(1, 2, 3)}",
        f"INSERT OVERWRITE db.rest {values(4, 5, 8)}",
        "DELETE FROM db.rest WHERE id = 8",
    )
    assert spark.rows("SELECT id FROM db.rest") == ["{'id': 4}", "{'id': 5}"]
    lochan.run(
        "CREATE OR REPLACE TABLE db.rest AS SELECT CAST(id AS BIGINT) AS id, n AS label, kind"
        " FROM db.rest",
        # Format 1 keeps a former partition field, and so its column, for good.
        "ALTER TABLE db.rest SET TBLPROPERTIES ('format-version' = '2')",
        "ALTER TABLE db.rest DROP COLUMN kind",
        "ALTER TABLE db.rest ALTER COLUMN label TYPE STRING",
        f"CALL system.add_files('db.rest', '{tmp_path}/more.parquet')",
        "ALTER TABLE db.rest CREATE BRANCH trial",
        "DELETE FROM db.rest.branch_trial WHERE id = 4",
    )
    expected = [{"id": 4, "label": "40"}, {"id": 5, "label": "50"}, {"id": 7, "label": "added"}]
    assert spark.arrow("SELECT * FROM db.rest ORDER BY id").to_pylist() == expected
    branch = spark.arrow("SELECT * FROM db.rest VERSION AS OF 'trial' ORDER BY id")
    assert branch.to_pylist() == expected[1:]


def test_deletion_vectors(engines):
    lochan, spark = engines
    spark.run(
        create("db.vectors", "merge-on-read", version=3),
        "INSERT INTO db.vectors SELECT id, 'a', NULL, id FROM range(70000)",
        "DELETE FROM db.vectors WHERE id % 3 = 0 OR id BETWEEN 66000 AND 69000",
        "UPDATE db.vectors SET n = -1 WHERE id % 1000 = 1",
    )
    assert spark.rows("SELECT file_format FROM db.vectors.delete_files")[0].count("PUFFIN")
    query = "SELECT count(*) AS rows, sum(id) AS ids, sum(n) AS total FROM db.vectors"
    for each in (query, f"{query} WHERE id > 65000"):
        assert lochan.rows(each) == spark.rows(each)
    assert "3" in lochan.command.error("DELETE FROM db.vectors WHERE id = 1")
