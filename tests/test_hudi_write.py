"""What Lochan stores in a Hudi table, as hudi-rs and the folders show it."""

import json
import subprocess
import time

import fastavro
import pyarrow as pa
import pytest
from hudi import HudiQueryType, HudiReadOptions, HudiTable
from hudi_writers import age, crash

COLUMNS = "id INT, name STRING, seq BIGINT, part STRING"
FIRST = "INSERT INTO {} VALUES (1, 'a', 1, 'x'), (2, 'b', 1, 'x'), (3, 'c', 1, 'y')"
SECOND = "INSERT INTO {} VALUES (1, 'a2', 2, 'x'), (4, 'd', 1, 'z')"
VACUUM = "VACUUM {} RETAIN 0 HOURS FORCE"
both_types = pytest.mark.parametrize("kind", ["cow", "mor"])


def create(kind="cow", by="part", more=""):
    properties = f"type = '{kind}', primaryKey = 'id', preCombineField = 'seq'{more}"
    return (
        f"CREATE TABLE {{}} ({COLUMNS}) USING hudi PARTITIONED BY ({by}) "
        f"TBLPROPERTIES ({properties})"
    )


class Table:
    """In a statement, {} stands for the table."""

    def __init__(self, lochan, path):
        self.lochan, self.path = lochan, path
        self.own = path / ".hoodie"
        self.timeline = self.own / "timeline"

    def text(self, *statements):
        return ";".join(statements).replace("{}", f"hudi.`{self.path}`")

    def run(self, *statements):
        return self.lochan.rows(self.text(*statements))

    def error(self, *statements):
        return self.lochan.error(self.text(*statements))

    def agreed(self, *statements):
        """The id and name of each row after the statements, once hudi-rs has read the same."""
        ours = self.run(*statements, "SELECT id, name FROM {} ORDER BY id")
        assert self.theirs() == ours
        return ours

    def theirs(self, options=None):
        batches = HudiTable(str(self.path)).read(options)
        rows = [row for batch in batches for row in batch.to_pylist()]
        return sorted((row["id"], row["name"]) for row in rows)

    def completed(self):
        return sorted(self.timeline.glob("*_*.*"))

    def data_files(self):
        return sorted([*self.path.glob("part=*/*.parquet"), *self.path.glob("part=*/.*.log.*")])

    def properties(self):
        return dict(self.run("SHOW TBLPROPERTIES {}"))


@pytest.fixture
def table(lochan, tmp_path):
    return Table(lochan, tmp_path / "t")


@both_types
def test_hudi_rs_reads_each_kind_of_commit(table, kind):
    late = "INSERT INTO {} VALUES (2, 'late', 0, 'x')"
    expected = [(1, "a2"), (2, "b"), (3, "c"), (4, "d")]
    assert table.agreed(create(kind), FIRST, SECOND, late) == expected
    first, completion = table.completed()[0].stem.split("_")
    assert table.theirs(HudiReadOptions().with_as_of_timestamp(first))[0] == (1, "a")
    changes = HudiReadOptions().with_query_type(HudiQueryType.Incremental)
    assert table.theirs(changes.with_start_timestamp(completion)) == [(1, "a2"), (4, "d")]

    assert table.agreed("DELETE FROM {} WHERE id = 2 OR part = 'z'") == [(1, "a2"), (3, "c")]
    more = "INSERT INTO {} VALUES (5, 'e', 1, 'x')"
    assert table.agreed(more, "OPTIMIZE {}", VACUUM) == [(1, "a2"), (3, "c"), (5, "e")]
    assert len(table.data_files()) == 2
    assert table.agreed("INSERT OVERWRITE {} VALUES (9, 'z', 1, 'x')") == [(9, "z")]
    left = [path for path in table.own.rglob("*") if table.timeline not in path.parents]
    assert [path.name for path in left if path.is_file()] == ["hoodie.properties"]


def test_hudi_rs_reads_each_type_from_files_and_logs(table):
    columns = (
        "id INT, seq INT, a TINYINT, b DECIMAL(5,2), c DECIMAL(15,2), d DATE, e TIMESTAMP, "
        "f BINARY, g ARRAY<INT>, h MAP<STRING, INT>, i STRUCT<x: DOUBLE>"
    )
    values = (
        "1, -1.25, 2.5, DATE '2024-02-29', TIMESTAMP '2024-02-29 01:02:03.456789', X'00FF', "
        "array(1, NULL), map('k', 1), named_struct('x', 0.5)"
    )
    table.run(
        f"CREATE TABLE {{}} ({columns}) USING hudi "
        "TBLPROPERTIES (type = 'mor', primaryKey = 'id', preCombineField = 'seq')",
        f"INSERT INTO {{}} VALUES (1, 1, {values}), (2, 1{', NULL' * 9})",
        f"INSERT INTO {{}} VALUES (2, 2, {values})",
    )
    ours = table.lochan.arrow(table.text("SELECT * FROM {} ORDER BY id"))
    theirs = pa.Table.from_batches(HudiTable(str(table.path)).read()).sort_by("id")
    assert theirs.to_pylist() == ours.to_pylist()


@both_types
def test_a_killed_write_is_rolled_back_by_the_next(table, kind):
    table.run(create(kind), FIRST)
    before = table.data_files()
    instant = crash(table.lochan, table.path, SECOND)
    left = [path for path in table.data_files() if path not in before]
    markers = list((table.own / ".temp" / instant).rglob("*.marker.*"))
    assert sorted(path.name.split(".marker.")[0] for path in markers) == sorted(
        path.name for path in left
    )
    assert len(left) == 2
    assert (table.own / "lock").exists()
    assert table.agreed() == [(1, "a"), (2, "b"), (3, "c")]

    assert table.agreed("DELETE FROM {} WHERE id = 2") == [(1, "a"), (3, "c")]
    assert not list(table.path.rglob(f"*{instant}*"))
    (rollback,) = table.timeline.glob("*.rollback")
    with rollback.open("rb") as file:
        (record,) = fastavro.reader(file)
    assert (record["commitsRollback"], record["totalFilesDeleted"]) == ([instant], 2)


def test_another_writers_instant_is_left_until_its_heartbeat_stops(table):
    table.run(create(), FIRST, SECOND)
    last = table.completed()[-1]
    instant = last.name.split("_")[0]
    last.unlink()
    heartbeat = table.own / ".heartbeat" / instant
    heartbeat.touch()
    age(*table.timeline.iterdir())
    table.run("DELETE FROM {} WHERE id = 3", VACUUM)
    assert len([path for path in table.data_files() if instant in path.name]) == 2
    age(heartbeat)
    assert table.agreed("DELETE FROM {} WHERE id = 2") == [(1, "a")]
    assert not list(table.path.rglob(f"*{instant}*"))


@pytest.mark.parametrize("holder", ["spark", "another machine"])
def test_a_lock_is_waited_for_until_it_expires(table, holder):
    table.run(create())
    lock = table.own / "lock"

    def hold(seconds):
        lease = {"expired": False, "validUntil": int(time.time() + seconds) * 1000, "owner": "o"}
        lock.write_text('{"lockThreadName": "main"}' if holder == "spark" else json.dumps(lease))

    hold(3600)
    with subprocess.Popen(table.lochan.command("sql", table.text(FIRST))) as writer:
        with pytest.raises(subprocess.TimeoutExpired):
            writer.wait(0.7)
        assert not list(table.timeline.iterdir())
        age(lock) if holder == "spark" else hold(-5)
        assert writer.wait() == 0
    assert len(table.agreed()) == 3


def test_a_creation_that_died_before_its_properties_leaves_no_rows(table):
    table.run("CREATE TABLE {} USING hudi AS SELECT 1 AS id, 'lost' AS name")
    (table.own / "hoodie.properties").unlink()
    again = "CREATE TABLE {} USING hudi AS SELECT 2 AS id, 'b' AS name"
    assert "no hoodie.properties" in table.error(again)
    instant = table.completed()[0].name.split("_")[0]
    (table.own / ".heartbeat" / instant).write_text("lochan-0")
    assert table.agreed(again) == [(2, "b")]


def test_a_metadata_table_is_turned_off_by_a_write(table):
    table.run(create(), FIRST)
    (table.own / "metadata" / "files").mkdir(parents=True)
    with (table.own / "hoodie.properties").open("a") as file:
        file.write("hoodie.table.metadata.partitions=files\nkept=\\u00e9\\: \\ud83d\\ude00\n")
    assert "metadata table" in table.lochan.run("sql", table.text(SECOND)).stderr
    assert not (table.own / "metadata").exists()
    properties = table.properties()
    assert "hoodie.table.metadata.partitions" not in properties
    assert properties["kept"] == "é: 😀"


@both_types
def test_vacuum_keeps_what_is_retained_and_archives_the_rest(table, kind):
    keep = "ALTER TABLE {} SET TBLPROPERTIES ('hoodie.clean.commits.retained' = 2)"
    overwrite = "INSERT OVERWRITE {} DYNAMIC VALUES (5, 'e', 1, 'y')"
    table.run(create(kind), FIRST, SECOND, overwrite, "DELETE FROM {} WHERE id = 2", keep)
    instants = [path.name.split("_")[0] for path in table.completed()]
    stray = table.path / "part=x" / f"stray-0_0-0-0_{int(instants[1]) - 1}.parquet"
    stray.touch()
    before = table.data_files()
    table.run(VACUUM + " DRY RUN")
    assert table.data_files() == before
    table.run("VACUUM {}")
    assert table.data_files() == [path for path in before if path != stray]

    assert table.agreed(VACUUM) == [(1, "a2"), (4, "d"), (5, "e")]
    assert table.run(f"SELECT count(*) FROM {{}} VERSION AS OF {instants[2]}") == [(4,)]
    assert instants[1] in table.error(f"SELECT * FROM {{}} VERSION AS OF {instants[1]}")
    assert not list(table.timeline.glob(f"{instants[1]}*"))
    changes = f"hudi_table_changes('{table.path}', 'latest_state', '{instants[0]}')"
    assert table.run(f"SELECT id FROM {changes} ORDER BY id") == [(1,), (4,), (5,)]


def test_data_source_options_define_a_table(table):
    write = "hoodie.datasource.write."
    options = {
        write + "table.type": "MERGE_ON_READ",
        write + "recordkey.field": "ID, name",
        write + "precombine.field": "seq",
        write + "partitionpath.field": "part",
        write + "hive_style_partitioning": "false",
        write + "partitionpath.urlencode": "false",
        write + "operation": "upsert",
        "hoodie.table.name": "trips",
    }
    listed = ", ".join(f"'{key}' = '{value}'" for key, value in options.items())
    assert table.run(
        f"CREATE TABLE {{}} ({COLUMNS}) USING hudi TBLPROPERTIES ({listed})",
        "INSERT INTO {} VALUES (1, NULL, 1, '2024/01'), (2, '', 1, 'x')",
        "SELECT _hoodie_record_key, _hoodie_partition_path FROM {} ORDER BY id",
    ) == [("id:1,name:__null__", "2024/01"), ("id:2,name:__empty__", "x")]
    theirs = HudiTable(str(table.path))
    assert (theirs.table_name, theirs.table_type) == ("trips", "MERGE_ON_READ")
    for part in ("../out", "2024", "x/below", ".hoodie", "a//b"):
        assert "partition" in table.error(f"INSERT INTO {{}} VALUES (3, 'c', 1, '{part}')")
    assert "another" in table.error("INSERT INTO {} VALUES (3, '__null__', 1, 'x')")
    assert len(table.completed()) == 1


def test_time_partitions_are_pruned_and_hold_nulls(table):
    table.run(
        "CREATE TABLE {} (id INT, ts TIMESTAMP) USING hudi PARTITIONED BY (hour(ts)) "
        "TBLPROPERTIES (primaryKey = 'id')",
        "INSERT INTO {} VALUES (1, '2024-03-01 08:59:59'), (2, '2024-03-01 09:00:00'), (3, NULL),"
        " (4, '1969-12-31 23:00:00')",
    )
    folders = sorted(path.name for path in table.path.glob("[12]*"))
    assert folders == ["1969-12-31 23", "1970-01-01 00", "2024-03-01 08", "2024-03-01 09"]
    assert sum(batch.num_rows for batch in HudiTable(str(table.path)).read()) == 4
    assert table.run("SELECT id FROM {} WHERE ts IS NULL") == [(3,)]
    assert table.run("SELECT id FROM {} WHERE ts < '1970-01-01'") == [(4,)]
    next(table.path.glob("2024-03-01 08/*.parquet")).write_text("not read")
    assert table.run("SELECT id FROM {} WHERE ts >= '2024-03-01 09:00:00'") == [(2,)]


@pytest.mark.parametrize(
    ("statement", "words"),
    [
        (create("heap"), "one of cow"),
        (create(by="bucket(4, id)"), "add a column"),
        (create(more=", 'hoodie.datasource.write.recordkey.field' = 'name'"), "same setting"),
        (create(more=", 'hoodie.write.table.version' = '6'"), "needs '9'"),
        (create(more=", 'hoodie.index.type' = 'BUCKET'"), "hoodie.index.type"),
        (create().replace("'seq'", "'nothing'"), "no such column"),
        (create().replace("id INT", "id DOUBLE"), "cannot be a record key"),
        (create().replace("name STRING", "`a b` STRING"), "named 'a b'"),
        (create().replace("name STRING", "m MAP<INT, INT>"), "keys must be"),
    ],
)
def test_a_refused_definition_leaves_nothing(table, statement, words):
    assert words in table.error(statement)
    assert not table.path.exists()


def test_columns_are_added_and_widened_but_the_layout_stays(table):
    assert table.run(
        create("mor"),
        FIRST,
        "ALTER TABLE {} ADD COLUMN extra INT COMMENT 'why'",
        "UPDATE {} SET extra = 7 WHERE id = 1",
        "ALTER TABLE {} ALTER COLUMN extra TYPE BIGINT",
        "SELECT id FROM {} WHERE extra = 7",
    ) == [(1,)]
    assert "why" in str(table.run("DESCRIBE {}"))
    commits = table.completed()
    for statement in (
        "ALTER TABLE {} DROP COLUMN name",
        "ALTER TABLE {} RENAME COLUMN name TO label",
        "ALTER TABLE {} SET TBLPROPERTIES (primaryKey = 'name')",
        create("mor", by="name").replace("CREATE", "CREATE OR REPLACE"),
    ):
        assert "CREATE TABLE ... AS SELECT" in table.error(statement)
    assert "no record key" in table.error("INSERT INTO {} VALUES (NULL, 'a', 1, 'x', 1)")
    assert table.completed() == commits
    assert len(list(table.timeline.iterdir())) == 3 * len(commits)


def test_a_failed_creation_leaves_no_file(table):
    assert "key" in table.error(
        "CREATE TABLE {} USING hudi PARTITIONED BY (part) TBLPROPERTIES (primaryKey = 'id') "
        "AS SELECT * FROM (VALUES (1, 'x'), (NULL, 'y')) AS source(id, part)"
    )
    assert not [path for path in table.path.rglob("*") if path.is_file()]


def test_purging_removes_every_file(table):
    table.run(create("mor"), FIRST, SECOND, VACUUM, "DROP TABLE {} PURGE")
    assert not [path for path in table.path.rglob("*") if path.is_file()]


def test_every_partition_is_listed(table):
    rows = "(1, '', 1, NULL), (2, '', 1, 'default'), (3, '', 1, 'x')"
    table.run(create(), f"INSERT INTO {{}} VALUES {rows}")
    names = ["part=__HIVE_DEFAULT_PARTITION__", "part=default", "part=x"]
    assert table.run("SHOW PARTITIONS {}") == [(name,) for name in names]
    listed = table.run(f"SELECT partition.part FROM '{table.path}'.partitions")
    assert listed == [(None,), ("default",), ("x",)]
