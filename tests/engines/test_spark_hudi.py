"""Hudi tables cross between Lochan and Spark, in both directions."""

import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import pytest
from conftest import sorted_rows
from hudi_spark import HudiSpark
from hudi_writers import age, crash
from jars import HUDI_BUNDLE, fetch_jar

NO_METADATA_TABLE = {"hoodie.metadata.enable": "false"}
CONCURRENT = {
    "hoodie.write.concurrency.mode": "OPTIMISTIC_CONCURRENCY_CONTROL",
    "hoodie.clean.failed.writes.policy": "LAZY",
    "hoodie.write.lock.provider": "org.apache.hudi.client.transaction.lock."
    "FileSystemBasedLockProvider",
    "hoodie.write.lock.filesystem.expire": "10",
    "hoodie.metadata.enable": "false",
}
COLUMNS = "id INT, name STRING, seq BIGINT, part STRING"
both_types = pytest.mark.parametrize("kind", ["cow", "mor"])


@pytest.fixture(scope="module")
def hudi(tmp_path_factory):
    session = HudiSpark(fetch_jar(HUDI_BUNDLE), tmp_path_factory.mktemp("spark"))
    yield session
    session.stop()


def values(*rows):
    source = f"VALUES {', '.join(map(str, rows))} AS t(id, name, seq, part)"
    return f"SELECT id, name, CAST(seq AS BIGINT) AS seq, part FROM {source}"


class Table:
    """One table, as each engine sees it. In a statement, {} stands for it."""

    def __init__(self, lochan, hudi, path):
        self.lochan, self.hudi, self.path = lochan, hudi, path
        self.timeline = path / ".hoodie" / "timeline"
        self.name = None

    def create(self, kind, columns=COLUMNS, by="part", key="id", engine=None):
        clauses = f"({columns}) USING hudi" + (f" PARTITIONED BY ({by})" if by else "")
        keys = f", primaryKey = '{key}', preCombineField = 'seq'" if key else ""
        # A JVM's instants must ascend over all tables, so none of them may count in local time.
        zone = ", hoodie.table.timeline.timezone = 'UTC'" if engine else ""
        properties = f"TBLPROPERTIES (type = '{kind}'{keys}{zone})"
        if engine:
            self.name = f"t{abs(hash(self.path))}"
            self.hudi.sql(f"CREATE TABLE {self.name} {clauses} LOCATION '{self.path}' {properties}")
        else:
            self.ours(f"CREATE TABLE {{}} {clauses} {properties}")
        return self

    def ours(self, *statements):
        return self.lochan.rows(";".join(statements).replace("{}", f"hudi.`{self.path}`"))

    def theirs(self, statement, options=NO_METADATA_TABLE):
        if not self.name:
            self.name = f"t{abs(hash(self.path))}"
            self.hudi.sql(f"CREATE TABLE {self.name} USING hudi LOCATION '{self.path}'")
        self.hudi.sql(f"REFRESH TABLE {self.name}")
        return self.hudi.sql(statement.replace("{}", self.name), options)

    def upsert_theirs(self, *rows, options=NO_METADATA_TABLE):
        self.hudi.write(self.path, values(*rows), options)

    def agreed(self, version=None):
        """The id and name of each row, once both engines have read the same in every column."""
        travel = f" VERSION AS OF {version}" if version else ""
        ours = self.lochan.arrow(f"SELECT * FROM hudi.`{self.path}`{travel}")
        theirs = self.hudi.read(self.path, version and {"as.of.instant": str(version)})
        assert sorted_rows(theirs.select(ours.column_names).cast(ours.schema)) == sorted_rows(ours)
        return sorted((row["id"], row["name"]) for row in ours.to_pylist())

    def completed(self, action="*commit"):
        """When each such instant began and completed."""
        return [path.stem.split("_") for path in sorted(self.timeline.glob(f"*_*.{action}"))]

    def changed_after(self, completion):
        options = {
            "hoodie.datasource.query.type": "incremental",
            "hoodie.datasource.read.begin.instanttime": completion,
        }
        theirs = sorted(self.hudi.read(self.path, options)["id"].to_pylist())
        changes = f"hudi_table_changes('{self.path}', 'latest_state', '{completion}')"
        assert [(key,) for key in theirs] == self.ours(f"SELECT id FROM {changes} ORDER BY id")
        return theirs

    def files_of(self, instant):
        found = self.path.rglob(f"*{instant}*")
        return [path for path in found if ".hoodie" not in path.parts and path.suffix != ".crc"]


@pytest.fixture
def table(lochan, hudi, tmp_path):
    return Table(lochan, hudi, tmp_path / "t")


@both_types
def test_the_engines_take_turns(table, kind):
    table.create(kind).ours(
        "INSERT INTO {} VALUES (1, 'a', 5, 'x'), (2, 'b', 5, 'x'), (3, 'c', 5, 'y/é %'),"
        " (4, 'd', 5, NULL), (5, 'e', 5, 'x')",
        "INSERT INTO {} VALUES (1, 'a2', 6, 'x'), (2, 'late', 4, 'x'), (6, 'f', 5, 'x')",
        "DELETE FROM {} WHERE id = 5",
    )
    first = table.completed()[0]
    assert table.agreed() == [(1, "a2"), (2, "b"), (3, "c"), (4, "d"), (6, "f")]
    assert table.changed_after(first[1]) == [1, 6]
    assert len(table.agreed(first[0])) == 5

    # With its default settings, Spark builds a metadata table.
    rows = [(1, "late", 5, "x"), (3, "c2", 6, "y/é %"), (6, "f2", 6, "x"), (7, "g", 1, "x")]
    table.upsert_theirs(*rows, options={})
    assert table.agreed() == [(1, "a2"), (2, "b"), (3, "c2"), (4, "d"), (6, "f2"), (7, "g")]
    assert (table.path / ".hoodie" / "metadata").exists()

    before = table.completed()[-1][1]
    again = f"INSERT INTO '{table.path}' VALUES (7, 'g2', 2, 'x'), (5, 'back', 1, 'x')"
    assert "metadata table" in table.lochan.run("sql", again).stderr
    assert table.changed_after(before) == [5, 7]
    table.upsert_theirs((5, "e2", 2, "x"), options={} if kind == "mor" else NO_METADATA_TABLE)
    expected = [(1, "a2"), (2, "b"), (3, "c2"), (4, "d"), (5, "e2"), (6, "f2"), (7, "g2")]
    assert table.agreed() == expected


@both_types
def test_spark_goes_on_after_maintenance(table, kind):
    table.create(kind).ours(
        "INSERT INTO {} VALUES (1, 'a', 1, 'x'), (2, 'b', 1, 'x'), (3, 'c', 1, 'y')",
        "INSERT INTO {} VALUES (1, 'a2', 2, 'x'), (4, 'd', 1, 'x')",
        "INSERT OVERWRITE {} DYNAMIC VALUES (5, 'e', 1, 'y')",
    )
    good, expected = table.completed()[-1], [(1, "a2"), (2, "b"), (4, "d"), (5, "e")]
    table.ours("OPTIMIZE {}")
    assert table.agreed() == expected
    assert table.changed_after(good[1]) == []
    table.ours(
        "UPDATE {} SET name = 'wrong' WHERE id = 5",
        f"RESTORE TABLE {{}} TO VERSION AS OF {good[0]}",
        "ALTER TABLE {} ADD COLUMN extra INT",
        "UPDATE {} SET extra = 7 WHERE id = 2",
        "VACUUM {} RETAIN 0 HOURS FORCE",
    )
    assert len(table.completed()) == 1
    assert table.agreed() == expected

    # Spark cleans and archives on top of Lochan's clean and archive.
    eager = {"hoodie.clean.commits.retained": "1", "hoodie.keep.min.commits": "2"}
    eager |= {"hoodie.keep.max.commits": "3", "hoodie.commits.archival.batch": "1"}
    eager |= {"hoodie.compact.inline": "true", "hoodie.compact.inline.max.delta.commits": "2"}
    if kind == "cow":
        del eager["hoodie.compact.inline"]
    table.ours(*(f"UPDATE {{}} SET seq = {seq} WHERE id = 1" for seq in (3, 4, 5)))
    table.theirs("UPDATE {} SET name = 'b2', seq = 9 WHERE id = 2", NO_METADATA_TABLE | eager)
    assert (table.timeline / "history" / "_version_").read_text() == "2"
    table.ours("DELETE FROM {} WHERE id = 4", "VACUUM {} RETAIN 0 HOURS FORCE")
    assert table.agreed() == [(1, "a2"), (2, "b2"), (5, "e")]
    assert table.ours("SELECT id FROM {} WHERE extra = 7") == [(2,)]
    instants = table.theirs("CALL show_timeline(table => '{}', showArchived => true, limit => 99)")
    assert good[0] in instants[0].to_pylist()


TYPES = {
    "flag BOOLEAN": "true",
    "real FLOAT": "CAST(1.5 AS FLOAT)",
    "small DECIMAL(5,2)": "CAST(-1.25 AS DECIMAL(5,2))",
    "large DECIMAL(30,4)": "CAST(12345678901234567890.5 AS DECIMAL(30,4))",
    "day DATE": "DATE '2024-02-29'",
    "moment TIMESTAMP": "TIMESTAMP '2024-02-29 01:02:03.456789'",
    "wall TIMESTAMP_NTZ": "TIMESTAMP_NTZ '2024-02-29 01:02:03.456789'",
    "bytes BINARY": "X'00FF'",
    "list ARRAY<INT>": "array(1, NULL)",
    "pairs MAP<STRING, DOUBLE>": "map('k', CAST(0.5 AS DOUBLE))",
    "nest STRUCT<a: INT, b: ARRAY<STRUCT<c: STRING>>>": "named_struct('a', 1, 'b', "
    "array(named_struct('c', 'z')))",
}


@both_types
def test_every_type_survives_a_merge_by_spark(table, kind):
    table.create(kind, f"id INT, name STRING, seq BIGINT, {', '.join(TYPES)}", by=None)
    full, empty = ", ".join(TYPES.values()), ", ".join(["NULL"] * len(TYPES))
    table.ours(
        f"INSERT INTO {{}} VALUES (1, 'a', 1, {full}), (2, 'b', 1, {empty}), (3, 'c', 1, {empty}),"
        f" (4, 'd', 1, {empty})",
        f"INSERT INTO {{}} VALUES (2, 'b2', 2, {full})",
    )
    others = "SELECT " + ", ".join(column.split()[0] for column in TYPES) + " FROM {} WHERE id = "
    row = table.ours(others + "1")
    assert table.agreed() == [(1, "a"), (2, "b2"), (3, "c"), (4, "d")]
    compact = {"hoodie.compact.inline": "true", "hoodie.compact.inline.max.delta.commits": "1"}
    named = ", ".join(f"{value} AS {column.split()[0]}" for column, value in TYPES.items())
    query = f"SELECT 3 AS id, 'c2' AS name, 2L AS seq, {named}"
    table.hudi.write(table.path, query, NO_METADATA_TABLE | (compact if kind == "mor" else {}))
    assert table.agreed() == [(1, "a"), (2, "b2"), (3, "c2"), (4, "d")]
    assert table.ours(others + "1 OR id = 2 OR id = 3") == row * 3


@pytest.mark.parametrize(
    ("key", "by"),
    [
        ("id", "day(ts)"),
        ("id", "month(dt)"),
        ("id", "hour(wall)"),
        ("id", "dt, flag"),
        ("id,dt,ts,price,label", "flag, year(ts)"),
    ],
)
def test_spark_finds_the_keys_and_partitions_that_lochan_wrote(table, key, by):
    columns = "id INT, name STRING, seq BIGINT, price DECIMAL(6,2), label STRING, "
    table.create(
        "cow", columns + "wall TIMESTAMP_NTZ, dt DATE, flag BOOLEAN, ts TIMESTAMP", by, key
    )

    def rows(name, seq):
        return " UNION ALL ".join(
            f"SELECT {id} AS id, '{name}' AS name, CAST({seq} AS BIGINT) AS seq, "
            f"CAST(1.5 AS DECIMAL(6,2)) AS price, CAST({label} AS STRING) AS label, "
            f"TIMESTAMP_NTZ '{time}' AS wall, DATE '{time[:10]}' AS dt, true AS flag, "
            f"TIMESTAMP '{time}' AS ts"
            for id, label, time in [
                (1, "NULL", "2024-03-01 00:00:00"),
                (2, "''", "2023-12-31 23:59:59.999999"),
            ]
        )

    for row in rows("ours", 1).split(" UNION ALL "):
        table.ours(f"INSERT INTO {{}} {row}")
    places = "SELECT _hoodie_record_key, _hoodie_partition_path FROM {} ORDER BY id"
    before = table.ours(places)
    table.hudi.write(table.path, rows("theirs", 2), NO_METADATA_TABLE)
    assert table.ours("SELECT name FROM {}") == [("theirs",), ("theirs",)]
    assert table.ours(places) == before
    column = by.split("(")[-1].split(")")[0].split(",")[0]
    recent = f"SELECT id FROM {{}} WHERE {column} >= TIMESTAMP '2024-01-01 00:00:00'"
    assert table.theirs(recent)["id"].to_pylist() == [1]


def test_a_table_without_a_key(table):
    table.create("mor", key=None).ours(
        "INSERT INTO {} VALUES (1, 'a', 1, 'x'), (1, 'a', 1, 'x'), (2, 'b', 1, 'x')",
        "UPDATE {} SET name = 'b2' WHERE id = 2",
    )
    table.theirs("UPDATE {} SET name = 'a2' WHERE id = 1")
    assert table.agreed() == [(1, "a2"), (1, "a2"), (2, "b2")]


def test_partial_updates_and_a_pending_compaction_by_spark(table):
    table.create("mor", engine="spark")
    table.theirs("INSERT INTO {} VALUES (1,'a',5,'x'), (2,'b',5,'x'), (3,'c',5,'x'), (4,'d',5,'x')")
    table.theirs(
        "MERGE INTO {} t USING (SELECT 1 AS id, 6L AS seq, 'x' AS part) s ON t.id = s.id "
        "WHEN MATCHED THEN UPDATE SET seq = s.seq"
    )
    (log,) = table.files_of(table.completed()[-1][0])
    assert b'"name":"name"' not in log.read_bytes()
    table.theirs("DELETE FROM {} WHERE id = 2")
    once = NO_METADATA_TABLE | {"hoodie.compact.inline.max.delta.commits": "1"}
    table.theirs("CALL run_compaction(op => 'schedule', table => '{}')", once)
    assert list(table.timeline.glob("*.compaction.requested"))

    # Row 2 comes back older than the deleted one, and row 3 loses to the base file.
    rows = (2, "older", 4, "x"), (3, "older", 4, "x"), (4, "tie", 5, "x")
    later = {"hoodie.compact.inline": "false", "hoodie.datasource.compaction.async.enable": "false"}
    table.upsert_theirs(*rows, options=NO_METADATA_TABLE | later)
    table.agreed()
    table.ours("INSERT INTO {} VALUES (1, 'a2', 7, 'x')")
    assert {(1, "a2"), (3, "c"), (4, "tie")} <= set(table.agreed())
    assert "pending compaction" in table.lochan.error(f"OPTIMIZE '{table.path}'")
    table.theirs("CALL run_compaction(op => 'run', table => '{}')")
    assert {(1, "a2"), (3, "c"), (4, "tie")} <= set(table.agreed())


@both_types
def test_each_engine_rolls_back_the_other(table, kind):
    table.create(kind).ours("INSERT INTO {} VALUES (1, 'a', 1, 'x'), (2, 'b', 1, 'x')")
    lost = "INSERT INTO {} VALUES (1, 'lost', 2, 'x'), (3, 'lost', 2, 'y')"
    crashed = crash(table.lochan, table.path, lost)
    assert len(table.files_of(crashed)) == 2
    table.upsert_theirs((2, "lost", 2, "x"))
    assert not table.files_of(crashed)

    # Now it is Spark's write that never completed, an hour ago.
    begun, completed = table.completed()[-1]
    next(table.timeline.glob(f"{begun}_{completed}.*")).unlink()
    age(*table.timeline.glob(f"{begun}.*"))
    table.ours("INSERT INTO {} VALUES (1, 'a2', 2, 'x')")
    assert not table.files_of(begun)
    assert len(table.completed("rollback")) == 2
    table.upsert_theirs((3, "c", 1, "x"))
    assert table.agreed() == [(1, "a2"), (2, "b"), (3, "c")]


def test_both_write_at_once(table):
    """Spark also compacts, cleans and archives meanwhile, as it does by default."""
    table.create("mor").ours("INSERT INTO {} VALUES (1, 'a', 0, 'x'), (2, 'b', 0, 'y')")
    stop = threading.Event()

    def keep_writing():
        rounds = 0
        while not stop.wait(0.3):
            table.ours(
                f"INSERT INTO {{}} VALUES ({10 + rounds}, 'new', 0, 'z')",
                "UPDATE {} SET seq = seq + 1 WHERE id = 1",
            )
            rounds += 1
        return rounds

    with ThreadPoolExecutor() as pool:
        writer = pool.submit(keep_writing)
        try:
            for seq in (1, 2):
                table.upsert_theirs((2, f"b{seq}", seq, "y"), options=CONCURRENT)
        finally:
            stop.set()
    rounds = writer.result()
    assert table.agreed() == [(1, "a"), (2, "b2"), *((10 + n, "new") for n in range(rounds))]
    assert table.ours("SELECT seq FROM {} WHERE id = 1") == [(rounds,)]
    assert any(after[1] < before[1] for before, after in pairwise(table.completed()))
