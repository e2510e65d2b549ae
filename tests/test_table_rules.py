"""Constraints, generated columns, append-only tables and change feeds."""

import json
import random
from collections import Counter

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, write_deltalake
from sql_script import check, files_of, results

FEED = "'delta.enableChangeDataFeed' = 'true'"
VECTORS = "'delta.enableDeletionVectors' = 'true'"
MAPPING = "'delta.columnMapping.mode' = 'name'"
SALES = """CREATE TABLE t (id INT, total INT GENERATED ALWAYS AS (price * count), price INT,
           count INT) USING delta"""
ALL = "SELECT * FROM t ORDER BY id"


def merge(rows, columns, clauses):
    return f"MERGE INTO t USING (VALUES {rows}) AS s({columns}) ON t.id = s.id {clauses}"


def refuse(lochan, *cases):
    """Each case is a statement and words of its error. None may leave a file behind."""
    before = files_of(lochan)
    for statement, words in cases:
        assert words in lochan.error(statement), statement
    assert files_of(lochan) == before


def run(lochan, *statements):
    """The rows of the last statement."""
    return results(lochan, statements)[-1]


def home_of(lochan):
    (log,) = lochan.warehouse.rglob("_delta_log")
    return log.parent


def edit_metadata(home, edit):
    """Commits the newest metaData action again, as `edit` leaves it."""
    commits = sorted((home / "_delta_log").glob("*.json"))
    actions = [json.loads(line) for path in commits for line in path.read_text().splitlines()]
    action = [action for action in actions if "metaData" in action][-1]
    edit(action["metaData"])
    (home / "_delta_log" / f"{len(commits):020}.json").write_text(json.dumps(action) + "\n")


def test_every_write_meets_the_constraints(lochan, tmp_path):
    lochan.sql("""CREATE TABLE t (id INT, n INT) USING delta PARTITIONED BY (id);
                  INSERT INTO t VALUES (1, 1), (2, 2);
                  ALTER TABLE t ADD CONSTRAINT positive CHECK (n > 0)""")
    broken = "constraint positive is violated"
    pq.write_table(pa.table({"id": [5], "n": [-1]}), tmp_path / "bad.parquet")
    refuse(
        lochan,
        ("INSERT INTO t VALUES (3, 3), (4, -4)", "n = -4"),
        ("INSERT INTO t VALUES (3, NULL)", "n = NULL"),
        ("INSERT OVERWRITE t VALUES (3, 0)", broken),
        ("INSERT OVERWRITE t PARTITION (id = 1) VALUES (0)", broken),
        ("UPDATE t SET n = n - 1", broken),
        (merge("(1, 0)", "id, n", "WHEN MATCHED THEN UPDATE SET *"), broken),
        (merge("(7, 0)", "id, n", "WHEN NOT MATCHED THEN INSERT *"), broken),
        (f"CALL system.add_files('t', '{tmp_path}/bad.parquet')", "load the files instead"),
    )
    assert broken in lochan.run("load", "t", tmp_path / "bad.parquet", status=1).stderr
    with pytest.raises(Exception, match="(?i)invalid data|violat"):
        row = pa.table({"id": pa.array([9], pa.int32()), "n": pa.array([0], pa.int32())})
        write_deltalake(home_of(lochan), row, mode="append")
    assert run(
        lochan,
        "UPDATE t SET n = n + 1",
        "ALTER TABLE t DROP CONSTRAINT POSITIVE",
        "INSERT INTO t VALUES (3, -3)",
        ALL,
    ) == [(1, 2), (2, 3), (3, -3)]


def test_constraints_are_checked_when_added(lochan):
    lochan.sql("""CREATE TABLE t (id INT, n INT, s STRUCT<a: INT, b: INT>) USING delta;
                  CREATE TABLE other (n INT) USING iceberg;
                  INSERT INTO t VALUES (1, 1, named_struct('a', 1, 'b', 1)),
                                       (2, NULL, named_struct('a', 1, 'b', 1));
                  ALTER TABLE t ADD CONSTRAINT small CHECK (id < 10 AND s.a = 1)""")
    refuse(
        lochan,
        ("ALTER TABLE t ADD CONSTRAINT c CHECK (n > 0)", "n = NULL"),
        ("ALTER TABLE t ADD CONSTRAINT c CHECK (nope > 0)", "nope"),
        ("ALTER TABLE t ADD CONSTRAINT c CHECK (id + 1)", "BOOLEAN"),
        ("ALTER TABLE t ADD CONSTRAINT c CHECK (year(now()) > id)", "its value changes"),
        ("ALTER TABLE t ADD CONSTRAINT SMALL CHECK (id < 5)", "already exists"),
        ("ALTER TABLE t DROP CONSTRAINT c", "has no constraint c"),
        ("ALTER TABLE other ADD CONSTRAINT c CHECK (n > 0)", "no CHECK constraints"),
        ("ALTER TABLE t RENAME COLUMN id TO key", "the constraint small"),
        ("ALTER TABLE t DROP COLUMN s", "the constraint small"),
        ("ALTER TABLE t DROP COLUMN s.a", "the constraint small"),
        ("ALTER TABLE t ALTER COLUMN id TYPE BIGINT", "the constraint small"),
    )
    assert run(
        lochan,
        "ALTER TABLE t DROP CONSTRAINT IF EXISTS c",
        "ALTER TABLE t DROP COLUMN s.b",
        "CREATE OR REPLACE TABLE t USING delta AS SELECT 50 AS id",
        ALL,
    ) == [(50,)]


def test_rules_that_cannot_be_evaluated_refuse_only_what_needs_them(lochan):
    lochan.sql(f"""{SALES}; INSERT INTO t VALUES (1, 2, 3), (2, 2, 2), (3, 1, 1);
                   ALTER TABLE t ADD CONSTRAINT c CHECK (id > 0)""")
    home = home_of(lochan)
    unknown = {"delta.constraints.c": "luhn_check(id)"}
    edit_metadata(home, lambda table: table["configuration"].update(unknown))
    refuse(
        lochan,
        ("INSERT INTO t VALUES (4, 1, 1)", "cannot evaluate the CHECK constraint c"),
        ("UPDATE t SET price = 1", "cannot evaluate the CHECK constraint c"),
    )
    lochan.sql("DELETE FROM t WHERE id = 3; ALTER TABLE t DROP CONSTRAINT c")

    def obscure(table):
        schema = json.loads(table["schemaString"])
        schema["fields"][1]["metadata"]["delta.generationExpression"] = "xxhash64(price)"
        table["schemaString"] = json.dumps(schema)

    edit_metadata(home, obscure)
    refuse(
        lochan,
        ("INSERT INTO t VALUES (4, 1, 1)", "cannot work out the generated column 'total'"),
        ("UPDATE t SET price = 1", "cannot work out the generated column 'total'"),
    )
    assert run(
        lochan,
        "UPDATE t SET count = 9 WHERE id = 1",
        "ALTER TABLE t ALTER COLUMN count TYPE STRING",
        ALL,
    ) == [(1, 6, 2, "9"), (2, 4, 2, "2")]


def test_generated_columns_are_filled_in(lochan, tmp_path):
    three = "id, price, count"
    assert run(
        lochan,
        SALES,
        "INSERT INTO t VALUES (1, 2, 3)",
        "INSERT INTO t (id, price) VALUES (2, 5)",
        "INSERT INTO t (id, total, price, count) VALUES (3, 4, 2, 2)",
        "UPDATE t SET count = 10 WHERE id = 2",
        merge(
            "(1, 7, 7), (4, 1, 8)",
            three,
            "WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *",
        ),
        merge("(5, 3, 3)", three, f"WHEN NOT MATCHED THEN INSERT ({three}) VALUES ({three})"),
        merge("(6, 4, 4)", three, f"WHEN NOT MATCHED THEN INSERT VALUES ({three})"),
        merge("(3)", "id", "WHEN MATCHED THEN UPDATE SET price = price + 1"),
        "SELECT total FROM t ORDER BY id",
    ) == [(49,), (50,), (6,), (8,), (9,), (16,)]
    pq.write_table(pa.table({"id": [1, 7], "price": [1, 1]}), tmp_path / "in.parquet")
    lochan.run("load", "t", tmp_path / "in.parquet", "--mode", "upsert", "--key", "id")
    found = (
        DeltaTable(home_of(lochan))
        .to_pyarrow_table(engine="datafusion")
        .select(["id", "total"])
        .sort_by("id")
    )
    assert found["total"].to_pylist() == [7, 50, 6, 8, 9, 16, None]


def test_generated_columns_are_guarded(lochan):
    lochan.sql(f"{SALES}; INSERT INTO t VALUES (1, 2, 3)")
    create = "CREATE TABLE u (a INT, {}) USING delta".format
    refuse(
        lochan,
        ("INSERT INTO t (id, total, price, count) VALUES (2, 5, 2, 2)", "total = 5"),
        ("INSERT INTO t (id, total, price, count) VALUES (2, NULL, 2, 2)", "total = NULL"),
        ("UPDATE t SET total = 1", "'total' is generated"),
        ("ALTER TABLE t RENAME COLUMN price TO cost", "total is generated from it"),
        ("ALTER TABLE t DROP COLUMN count", "total is generated from it"),
        ("ALTER TABLE t ALTER COLUMN price TYPE DOUBLE", "total is generated from it"),
        ("ALTER TABLE t ALTER COLUMN total TYPE BIGINT", "since it is generated"),
        ("ALTER TABLE t ADD COLUMN more INT GENERATED ALWAYS AS (id)", "as a generated column"),
        (create("b INT GENERATED ALWAYS AS (c)"), "generated column 'b'"),
        (create("b INT GENERATED ALWAYS AS (b + 1)"), "generated too"),
        (create("b DATE GENERATED ALWAYS AS (current_date())"), "its value changes"),
        (create("A INT"), "differ only by case"),
        (create("s STRUCT<`é`: INT, `É`: INT>"), "differ only by case"),
    )
    lochan.sql(create("b INT NOT NULL GENERATED ALWAYS AS (a + 1)") + "; INSERT INTO u VALUES (1)")
    refuse(lochan, ("INSERT INTO u VALUES (NULL)", "NOT NULL"))


def test_rows_follow_their_generated_partition(lochan):
    days = "SELECT id, CAST(ts_day AS STRING) FROM t ORDER BY id"
    found = results(
        lochan,
        [
            """CREATE TABLE t USING delta PARTITIONED BY (day(ts)) AS
               SELECT 1 AS id, TIMESTAMP '2024-03-01 10:00:00' AS ts""",
            "INSERT INTO t VALUES (2, '2024-03-01 23:59:59'), (3, '2024-03-02 00:00:00')",
            "INSERT INTO t VALUES (4, NULL), (5, '2024-03-01 01:00:00')",
            "UPDATE t SET ts = TIMESTAMP '2024-04-01 00:00:00' WHERE id = 1",
            "OPTIMIZE t",
            days,
            "INSERT OVERWRITE t DYNAMIC VALUES (6, '2024-03-01 12:00:00')",
            "SELECT id FROM t ORDER BY id",
        ],
    )
    march = "2024-03-01"
    assert found[5] == [(1, "2024-04-01"), (2, march), (3, "2024-03-02"), (4, None), (5, march)]
    assert found[7] == [(1,), (3,), (4,), (6,)]
    assert len(DeltaTable(home_of(lochan)).file_uris()) == 4


def test_an_empty_partition_value_counts_as_null(lochan):
    assert run(
        lochan,
        "CREATE TABLE t (id INT, p STRING) USING delta PARTITIONED BY (p)",
        "INSERT INTO t VALUES (1, ''), (2, 'a')",
        "INSERT OVERWRITE t DYNAMIC VALUES (3, '')",
        ALL,
    ) == [(2, "a"), (3, None)]
    lochan.sql("""DELETE FROM t WHERE id = 3; ALTER TABLE t ADD CONSTRAINT c CHECK (p IS NOT NULL);
                  INSERT INTO t VALUES (4, 'b')""")
    refuse(lochan, ("INSERT INTO t VALUES (5, '')", "(p IS NOT NULL) is not true"))


def test_append_only_tables_only_grow(lochan):
    lochan.sql("""CREATE TABLE t (id INT) USING delta TBLPROPERTIES ('delta.appendOnly' = 'true');
                  INSERT INTO t VALUES (1)""")
    statements = [
        "DELETE FROM t",
        "UPDATE t SET id = 2",
        "INSERT OVERWRITE t VALUES (2)",
        merge("(1)", "id", "WHEN MATCHED THEN DELETE"),
        "RESTORE TABLE t TO VERSION AS OF 0",
        "ALTER TABLE t ALTER COLUMN id TYPE STRING",
        "CREATE OR REPLACE TABLE t (id INT) USING delta",
    ]
    refuse(lochan, *((statement, "append-only") for statement in statements))
    insert = merge("(1), (2)", "id", "WHEN NOT MATCHED THEN INSERT *")
    assert run(lochan, insert, "OPTIMIZE t", ALL) == [(1,), (2,)]


def changes(first, last=""):
    return f"""SELECT _commit_version, _change_type, id, p, n
               FROM table_changes('t', {first}{last and f", {last}"}) ORDER BY 1, 3, 2"""


def feed_table(*properties):
    return f"""CREATE TABLE t (id INT, p STRING, n INT) USING delta PARTITIONED BY (p)
               TBLPROPERTIES ({", ".join([FEED, *properties])})"""


@pytest.mark.parametrize(
    "properties", [[], [VECTORS], [MAPPING]], ids=["plain", "vectors", "mapped"]
)
def test_change_files_hold_what_changed(lochan, properties):
    expected = [
        (2, "delete", 1, "a", 1),
        (3, "update_postimage", 2, "b", 2),
        (3, "update_preimage", 2, "a", 2),
        (4, "update_postimage", 3, "a", 30),
        (4, "update_preimage", 3, "a", 3),
        (4, "delete", 4, "b", 4),
        (4, "insert", 7, "c", 70),
        (5, "delete", 7, "c", 70),
    ]
    found = run(
        lochan,
        feed_table(*properties),
        "INSERT INTO t VALUES (1, 'a', 1), (2, 'a', 2), (3, 'a', 3), (4, 'b', 4), (5, 'b', 5)",
        "DELETE FROM t WHERE id = 1",
        "UPDATE t SET p = 'b' WHERE id = 2",
        merge(
            "(3, 'a', 30), (4, 'b', 0), (7, 'c', 70)",
            "id, p, n",
            """WHEN MATCHED AND s.n = 0 THEN DELETE WHEN MATCHED THEN UPDATE SET *
               WHEN NOT MATCHED THEN INSERT *""",
        ),
        "DELETE FROM t WHERE p = 'c'",
        "OPTIMIZE t",
        changes(2),
    )
    assert found == expected
    home = home_of(lochan)
    commits = sorted((home / "_delta_log").glob("*.json"))
    assert [i for i, path in enumerate(commits) if '{"cdc"' in path.read_text()] == [2, 3, 4]
    if not properties:
        rows = pa.table(DeltaTable(home).load_cdf(starting_version=2).read_all())
        names = ["_commit_version", "_change_type", "id", "p", "n"]
        theirs = [tuple(row.values()) for row in rows.select(names).to_pylist()]
        assert sorted(theirs) == sorted(expected)


def test_changes_without_a_feed(lochan):
    assert run(
        lochan,
        "CREATE TABLE t (id INT, p STRING, n INT) USING delta",
        "INSERT INTO t VALUES (1, 'a', 1), (2, 'a', 2), (3, 'a', 3)",
        "UPDATE t SET n = 20 WHERE id = 2",
        "DELETE FROM t WHERE id = 1",
        changes(2),
    ) == [
        (2, "update_postimage", 2, "a", 20),
        (2, "update_preimage", 2, "a", 2),
        (3, "delete", 1, "a", 1),
    ]


def test_a_former_name_outlasts_a_rewrite(lochan):
    lochan.sql("""CREATE TABLE t (id INT, amount BIGINT) USING delta; INSERT INTO t VALUES (1, 2);
                  ALTER TABLE t RENAME COLUMN amount TO total; ALTER TABLE t DROP COLUMN id;
                  ALTER TABLE t ALTER COLUMN total TYPE STRING""")
    assert lochan.rows("SELECT amount FROM t") == [("2",)]


def test_changes_stored_by_deltalake(lochan, tmp_path):
    rows = pa.table({"id": [1, 2], "p": ["a b", "a b"], "n": [1, 2]})
    feed = {"delta.enableChangeDataFeed": "true"}
    write_deltalake(tmp_path / "t", rows, partition_by=["p"], configuration=feed)
    DeltaTable(tmp_path / "t").update({"n": "20"}, predicate="id = 2")
    assert lochan.rows(changes(0).replace("'t'", f"'delta.`{tmp_path}/t`'")) == [
        (0, "insert", 1, "a b", 1),
        (0, "insert", 2, "a b", 2),
        (1, "update_postimage", 2, "a b", 20),
        (1, "update_preimage", 2, "a b", 2),
    ]


@pytest.mark.parametrize("properties", [[], [VECTORS]], ids=["plain", "vectors"])
def test_replaying_the_changes_gives_the_table(lochan, properties):
    dice = random.Random(5)

    def some_rows():
        ids = dice.sample(range(30), 8)
        return ", ".join(f"({i}, '{dice.choice('abc')}', {dice.randrange(5)})" for i in ids)

    makers = [
        lambda: f"INSERT INTO t VALUES {some_rows()}",
        lambda: f"DELETE FROM t WHERE id % 7 = {dice.randrange(7)}",
        lambda: f"UPDATE t SET n = n + 1, p = '{dice.choice('abc')}' WHERE n = {dice.randrange(5)}",
        lambda: merge(
            some_rows(),
            "id, p, n",
            """WHEN MATCHED AND s.n = 0 THEN DELETE WHEN MATCHED THEN UPDATE SET n = s.n
               WHEN NOT MATCHED THEN INSERT *
               WHEN NOT MATCHED BY SOURCE AND t.n > 4 THEN UPDATE SET n = 0""",
        ),
        lambda: f"INSERT OVERWRITE t PARTITION (p = 'c') VALUES ({dice.randrange(30)}, 1)",
        lambda: "OPTIMIZE t",
    ]
    steps = [make() for _ in range(4) for make in dice.sample(makers, len(makers))]
    *_, feed, rows = results(lochan, [feed_table(*properties), *steps, changes(0), ALL])
    replayed = Counter()
    for _, kind, *row in feed:
        replayed[tuple(row)] += 1 if kind in ("insert", "update_postimage") else -1
    assert len(rows) > 5
    assert replayed == Counter(rows)


def test_what_would_lose_values_is_refused(lochan, tmp_path):
    lochan.sql("""CREATE TABLE t (n DECIMAL(20, 0), ts TIMESTAMP_NTZ) USING iceberg;
                  INSERT INTO t VALUES (2, '2024-03-01 10:00:00')""")
    pq.write_table(pa.table({"n": pa.array([1], pa.uint64())}), tmp_path / "wide.parquet")
    refuse(
        lochan,
        ("ALTER TABLE t ALTER COLUMN n TYPE BOOLEAN", "would lose values"),
        ("ALTER TABLE t ALTER COLUMN ts TYPE TIME", "would lose values"),
        (f"CALL system.add_files('t', '{tmp_path}/wide.parquet')", "load the file"),
    )


def test_a_branch_starts_only_where_the_rows_fit(lochan):
    lochan.sql("""CREATE TABLE t (id INT, n INT) USING iceberg;
                  INSERT INTO t VALUES (1, NULL); ALTER TABLE t CREATE TAG hollow;
                  UPDATE t SET n = 1; ALTER TABLE t CREATE TAG filled;
                  INSERT INTO t VALUES (2, 2); ALTER TABLE t ALTER COLUMN n SET NOT NULL""")
    filled, hollow = (
        row[0]
        for row in lochan.rows("SELECT snapshot_id FROM t.refs WHERE type = 'TAG' ORDER BY name")
    )
    branch = "ALTER TABLE t CREATE OR REPLACE BRANCH {} AS OF VERSION {}".format
    refuse(lochan, (branch("b", hollow), "NOT NULL"))
    check(
        lochan,
        branch("main", filled),
        (ALL, [(1, 1)]),
        "ALTER TABLE t ALTER COLUMN id TYPE STRING",
    )
    refuse(lochan, (branch("main", filled), "id differs in type"))
