"""Conversions, each read by a peer of the target format, and the files that tables share."""

import json
import os
import random
import re
import shutil
from pathlib import Path

import duckdb
import hudi_tables
import polars
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, QueryBuilder, write_deltalake
from iceberg_files import peer_catalog
from pyiceberg.table import StaticTable

WEEK = Path(__file__).parent.parent / "bench" / "kiosko_week.csv"
PAIRS = [
    ("hive", "iceberg"),
    ("hive", "delta"),
    ("delta", "iceberg"),
    ("iceberg", "delta"),
    ("hudi", "iceberg"),
    ("hudi", "delta"),
]
SOME_ROWS = "SELECT * FROM (VALUES (1, 'a', 'x'), (2, 'b', 'x'), (3, 'c', 'y')) v(id, name, city)"
SOME = [(1, "a", "x"), (2, "b", "x"), (3, "c", "y")]


def ordered(table):
    return sorted(map(str, table.to_pylist()))


def peer_read(form, folder):
    if form == "delta":
        query = QueryBuilder().register("t", DeltaTable(folder)).execute("SELECT * FROM t")
        return pa.table(query.read_all())
    metadata = Path(folder) / "metadata"
    version = (metadata / "version-hint.text").read_text()
    return StaticTable.from_metadata(f"{metadata}/v{version}.metadata.json").scan().to_arrow()


def data_files(folder):
    found = (path for path in Path(folder).rglob("*.parquet") if "/.hoodie/" not in str(path))
    return {path: (path.stat().st_mtime_ns, path.read_bytes()) for path in found}


def age(folder):
    """Makes every file old enough for VACUUM to take it for an orphan."""
    for path in Path(folder).rglob("*"):
        os.utime(path, (1e9, 1e9))


def rows(lochan, table):
    return lochan.rows(f"SELECT id, name, city FROM {table} ORDER BY id")


def create(lochan, form, table, clauses=""):
    lochan.sql(f"CREATE TABLE {table} USING {form} PARTITIONED BY (city) {clauses} AS {SOME_ROWS}")


def convert(lochan, table, form, *options, status=0):
    return lochan.run("convert", table, "--to", form, *options, status=status).stderr


def check_reads_alike(lochan, source, form, folder, query="SELECT * FROM {}"):
    expected = ordered(lochan.arrow(query.format(source)))
    assert ordered(lochan.arrow(f"SELECT * FROM {form}.`{folder}`")) == expected
    assert ordered(peer_read(form, folder)) == expected


def test_kiosko_goes_from_hive_to_iceberg(lochan, tmp_path):
    week = pyarrow.csv.read_csv(WEEK)
    franchises = [week.append_column("franchise", pa.repeat(i, len(week))) for i in range(25)]
    pq.write_table(pa.concat_tables(franchises), tmp_path / "orders.parquet")
    folder = tmp_path / "orders"
    options = ["--using", "hive", "--partition-by", "store_id"]
    lochan.run("load", folder, tmp_path / "orders.parquet", *options)
    before = data_files(folder)
    said = convert(lochan, folder, "iceberg")
    assert "1000 rows in 3 shared files" in said
    assert "other engines know nothing" in said
    assert data_files(folder) == before
    table = f"iceberg.`{folder}`"
    lochan.sql(f"ALTER TABLE {table} ADD PARTITION FIELD day(order_ts)")
    lochan.run("load", table, WEEK)
    assert lochan.value(f"SELECT count(*) FROM {table} WHERE store_id = 'S01'") == 416
    assert ordered(peer_read("iceberg", folder)) == ordered(lochan.arrow(f"SELECT * FROM {table}"))
    assert lochan.value(f"SELECT count(*) FROM hive.`{folder}`") == 1000
    plan = lochan.sql(f"EXPLAIN SELECT * FROM {table} WHERE order_ts < '2020-01-01'")
    assert [line["files_read"] for line in plan] == [0, 0]


@pytest.mark.parametrize("beside", [True, False], ids=["beside", "apart"])
@pytest.mark.parametrize(("old", "new"), PAIRS)
def test_neither_table_harms_the_other(lochan, tmp_path, old, new, beside):
    folder = tmp_path / "a b%"
    home = folder if beside else tmp_path / "apart"
    source, target = f"{old}.`{folder}`", f"{new}.`{home}`"
    create(lochan, old, source)
    convert(lochan, source, new, *([] if beside else ["--as", home]))
    check_reads_alike(lochan, source, new, home, "SELECT id, name, city FROM {}")

    lochan.sql(f"""INSERT INTO {source} (id, name, city) VALUES (4, 'd', 'x');
                   INSERT INTO {target} (id, name, city) VALUES (5, 'e', 'x');
                   DELETE FROM {target} WHERE city = 'y'""")
    age(tmp_path)
    lochan.sql(f"VACUUM {target} RETAIN 0 HOURS FORCE")
    assert rows(lochan, source) == [*SOME, (4, "d", "x")]
    overwrite = f"INSERT OVERWRITE {source} (id, name, city) VALUES (6, 'f', 'x')"
    if old == "hive":
        assert "DROP TABLE ... PURGE" in lochan.error(overwrite)
        assert rows(lochan, source) == [*SOME, (4, "d", "x")]
    else:
        lochan.sql(overwrite)
        age(tmp_path)
        lochan.sql(f"VACUUM {source} RETAIN 0 HOURS FORCE")
        assert rows(lochan, source) == [(6, "f", "x")]
    kept = [*SOME[:2], (5, "e", "x")]
    assert rows(lochan, target) == kept
    lochan.sql(f"DROP TABLE {source} PURGE")
    assert rows(lochan, target) == kept
    assert len(peer_read(new, home)) == 3


@pytest.mark.parametrize(("old", "new"), PAIRS)
def test_purging_the_new_table_restores_the_folder(lochan, tmp_path, old, new):
    folder = tmp_path / "t"
    source, target = f"{old}.`{folder}`", f"{new}.`{folder}`"
    create(lochan, old, source)
    before = set(folder.rglob("*"))
    convert(lochan, source, new)
    assert "already exists" in convert(lochan, source, new, status=1)
    lochan.sql(
        f"INSERT INTO {target} SELECT id, name, city FROM {source}; DROP TABLE {target} PURGE"
    )
    assert set(folder.rglob("*")) == before
    assert rows(lochan, f"'{folder}'") == SOME
    lochan.sql(f"INSERT OVERWRITE {source} (id, name, city) VALUES (6, 'f', 'x')")


def test_a_file_goes_once_neither_needs_it(lochan):
    create(lochan, "delta", "old")
    convert(lochan, "old", "iceberg", "--as", "db.new")
    peer = peer_catalog(lochan).load_table("db.new")
    assert len(peer.scan().to_arrow()) == 3
    assert peer.properties["gc.enabled"] == "false"
    (shared,) = lochan.warehouse.rglob("city=y/*.parquet")
    vacuum = "DELETE FROM {0} WHERE city = 'y'; VACUUM {0} RETAIN 0 HOURS FORCE"
    said = lochan.run("sql", vacuum.format("old")).stderr
    assert "1 file is left, which the iceberg table db.new needs" in said
    assert shared.exists()
    lochan.sql(vacuum.format("db.new") + ";" + vacuum.format("old"))
    assert not shared.exists()
    assert rows(lochan, "old") == rows(lochan, "db.new") == SOME[:2]


def test_a_chain_of_conversions_outlives_its_links(lochan, tmp_path):
    create(lochan, "delta", "first")
    convert(lochan, "first", "iceberg", "--as", "second")
    convert(lochan, "second", "delta", "--as", "third")
    lochan.sql("DROP TABLE second PURGE; DROP TABLE first PURGE")
    assert rows(lochan, "third") == SOME


def test_links_and_copies_do_not_end_the_sharing(lochan, tmp_path):
    create(lochan, "delta", f"'{tmp_path}/real'")
    (tmp_path / "link").symlink_to(tmp_path / "real")
    convert(lochan, tmp_path / "link", "iceberg", "--as", tmp_path / "second")
    convert(lochan, tmp_path / "second", "delta", "--as", tmp_path / "third")
    shutil.copytree(tmp_path / "third", tmp_path / "copy")
    for name in ("copy", "second", "real"):
        lochan.sql(f"DROP TABLE '{tmp_path}/{name}' PURGE")
    assert rows(lochan, f"'{tmp_path}/third'") == SOME


@pytest.mark.parametrize("dropped", ["old", "new"])
def test_drop_in_a_hadoop_catalog(lochan, dropped):
    lochan.options += ["--set", "type=hadoop"]
    create(lochan, "iceberg", "old")
    assert "--as" in convert(lochan, "old", "delta", status=1)
    convert(lochan, "old", "delta", "--as", "new")
    lochan.sql(f"DROP TABLE {dropped}")
    (other,) = {"old", "new"} - {dropped}
    assert [other in row for row in lochan.rows("SHOW TABLES")] == [True]
    assert rows(lochan, other) == SOME
    lochan.sql(f"DROP TABLE {other}")
    assert not list(lochan.warehouse.rglob("*.json"))


def test_dropping_a_hadoop_namespace_leaves_shared_files(lochan):
    lochan.options += ["--set", "type=hadoop"]
    create(lochan, "delta", "old.t")
    create(lochan, "delta", "old.unshared")
    convert(lochan, "old.t", "iceberg", "--as", "new.t")
    said = lochan.error("DROP NAMESPACE old CASCADE")
    assert "which the iceberg table new.t needs" in said
    assert "holds files that belong to none of its tables" in said
    assert lochan.rows("SHOW TABLES IN old") == []
    assert rows(lochan, "new.t") == SOME


@pytest.mark.parametrize(("old", "new"), [pair for pair in PAIRS if pair[0] != "hive"])
def test_a_hadoop_name_stays_with_the_source(lochan, old, new):
    lochan.options += ["--set", "type=hadoop"]
    create(lochan, old, "db.t")
    folder = lochan.warehouse / "db" / "t"
    convert(lochan, folder, new)
    lochan.sql("DELETE FROM db.t WHERE id = 1")
    assert rows(lochan, f"{old}.`{folder}`") == SOME[1:]
    assert rows(lochan, f"{new}.`{folder}`") == SOME
    lochan.sql("DROP TABLE db.t")
    assert rows(lochan, "db.t") == SOME


@pytest.mark.parametrize("beside", [True, False], ids=["beside", "apart"])
@pytest.mark.parametrize("partitions", [["city"], []], ids=["partitioned", "flat"])
def test_the_notice_says_how_peers_still_read_a_hive_source(lochan, tmp_path, partitions, beside):
    folder = tmp_path / "t"
    home = folder if beside else tmp_path / "apart"
    pq.write_to_dataset(pa.table({"id": [1, 2], "city": ["x", "y"]}), folder, partitions)
    said = convert(lochan, folder, "iceberg", *([] if beside else ["--as", home]))
    lochan.sql(f"INSERT INTO iceberg.`{home}` VALUES (3, 'x')")
    (pattern,) = re.findall(r"'(/\S+\.parquet)'", said)
    duck = duckdb.connect(config={"autoinstall_known_extensions": False})
    assert duck.execute("SELECT id FROM read_parquet(?) ORDER BY id", [pattern]).fetchall() == [
        (1,),
        (2,),
    ]
    assert sorted(polars.read_parquet(pattern)["id"]) == [1, 2]
    ignored = [".", "_", "metadata"] if beside else None
    assert sorted(pq.read_table(folder, ignore_prefixes=ignored)["id"].to_pylist()) == [1, 2]


def test_names_that_differ_by_case_reach_delta_by_id_or_not_at_all(lochan, tmp_path):
    source = f"iceberg.`{tmp_path}/t`"
    lochan.sql(f"""CREATE TABLE {source} AS SELECT 1 AS a;
                   ALTER TABLE {source} RENAME COLUMN a TO b;
                   ALTER TABLE {source} RENAME COLUMN b TO A""")
    convert(lochan, source, "delta")
    assert peer_read("delta", tmp_path / "t").to_pylist() == [{"A": 1}]
    (tmp_path / "h").mkdir()
    for number, name in enumerate(["id", "ID"]):
        pq.write_table(pa.table({name: [number]}), tmp_path / "h" / f"{number}.parquet")
    assert "differs by case" in convert(lochan, tmp_path / "h", "delta", status=1)


def test_a_hive_table_in_the_catalog_keeps_to_its_own_files(lochan):
    create(lochan, "hive", "t")
    (folder,) = (path.parent for path in lochan.warehouse.rglob("city=x"))
    convert(lochan, "t", "delta")
    target = f"delta.`{folder}`"
    lochan.sql(f"""ALTER TABLE {target} SET TBLPROPERTIES ('delta.enableDeletionVectors' = 'true');
                   DELETE FROM {target} WHERE id = 1; MSCK REPAIR TABLE t""")
    assert ordered(pq.read_table(folder)) == ordered(lochan.arrow("SELECT * FROM t"))
    assert len(peer_read("delta", folder)) == 2
    lochan.run("sql", "ALTER TABLE t DROP PARTITION (city = 'y') PURGE", status=1)
    assert rows(lochan, target) == SOME[1:]
    lochan.sql(f"CREATE OR REPLACE TABLE {target} PARTITIONED BY (city) AS {SOME_ROWS}")
    assert rows(lochan, "t") == rows(lochan, f"hive.`{folder}`") == SOME


def test_a_damaged_record_stops_the_clean_up(lochan):
    create(lochan, "delta", "old")
    convert(lochan, "old", "iceberg", "--as", "new")
    (record,) = lochan.warehouse.rglob("*-away.json")
    record.write_text("{")
    assert record.name in lochan.error("DELETE FROM old; VACUUM old RETAIN 0 HOURS FORCE")
    assert rows(lochan, "new") == SOME


@pytest.mark.parametrize(
    ("old", "new", "setting"),
    [
        ("delta", "iceberg", "'delta.enableDeletionVectors' = 'true'"),
        ("iceberg", "delta", "'write.delete.mode' = 'merge-on-read'"),
        ("hudi", "iceberg", "type = 'mor', primaryKey = 'id'"),
        ("hudi", "delta", "type = 'mor', primaryKey = 'id'"),
    ],
)
def test_deletes_are_refused_until_optimize(lochan, tmp_path, old, new, setting):
    source = f"{old}.`{tmp_path}/t`"
    create(lochan, old, source, f"TBLPROPERTIES ({setting})")
    lochan.sql(f"DELETE FROM {source} WHERE id = 1")
    before = set(tmp_path.rglob("*"))
    assert "run OPTIMIZE" in convert(lochan, source, new, status=1)
    assert set(tmp_path.rglob("*")) == before
    lochan.sql(f"OPTIMIZE {source}")
    convert(lochan, source, new)
    check_reads_alike(lochan, source, new, tmp_path / "t", "SELECT id, name, city FROM {}")
    assert rows(lochan, f"{new}.`{tmp_path}/t`") == SOME[1:]


def test_only_the_newest_hudi_files_are_taken(lochan, tmp_path):
    table = hudi_tables.Table(tmp_path / "t")
    for second in (1, 2):
        table.base(second, [(1, f"name {second}", second)])
        table.commit(second, "commit")
    table.pend(3, "commit")
    table.base(3, [(1, "never committed", 3)])
    convert(lochan, table.path, "iceberg")
    assert peer_read("iceberg", table.path).to_pylist() == [{"id": 1, "name": "name 2", "seq": 2}]


@pytest.mark.parametrize("form", ["iceberg", "delta"])
def test_hive_files_from_other_writers(lochan, tmp_path, form):
    counts = pa.array([[("k", 1)]], pa.map_(pa.string(), pa.int64()))
    files = {
        "day=2024-05-01/city=S%C3%A3o Paulo%2F1": {
            "id": pa.array([1], pa.int32()),
            "m": counts,
        },
        "day=2024-05-02/city=__HIVE_DEFAULT_PARTITION__": {
            "id": [2**40],
            "tags": [["a", None]],
        },
        "day=2024-05-02/city=b": {"at": pa.array([{"x": 1.5}]), "id": [3]},
    }
    for name, columns in files.items():
        (tmp_path / "t" / name).mkdir(parents=True)
        pq.write_table(pa.table(columns), tmp_path / "t" / name / "part-0.parquet")
    convert(lochan, tmp_path / "t", form)
    check_reads_alike(lochan, f"hive.`{tmp_path}/t`", form, tmp_path / "t")


def test_a_folder_overrules_the_column_in_its_file(lochan, tmp_path):
    (tmp_path / "t" / "p=1").mkdir(parents=True)
    pq.write_table(pa.table({"n": [5], "p": [2]}), tmp_path / "t" / "p=1" / "a.parquet")
    for form in ("iceberg", "delta"):
        convert(lochan, tmp_path / "t", form, "--as", tmp_path / form)
        assert peer_read(form, tmp_path / form).to_pylist() == [{"n": 5, "p": 1}]
    assert "other values than its partition's" in convert(
        lochan, tmp_path / "delta", "iceberg", status=1
    )


def test_delta_from_deltalake(lochan, tmp_path):
    table = pa.table(
        {"n": pa.array([1, 2], pa.int8()), "s": [{"a": [1]}, None], "p": ["a=b", None]}
    )
    write_deltalake(tmp_path / "t", table, partition_by=["p"])
    convert(lochan, tmp_path / "t", "iceberg")
    assert ordered(peer_read("iceberg", tmp_path / "t")) == ordered(table)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("old", "new"), [("delta", "iceberg"), ("iceberg", "delta")])
def test_columns_keep_their_values_through_any_history(lochan, tmp_path, old, new, seed):
    rng = random.Random(seed)
    source, target = f"{old}.`{tmp_path}/t`", f"{new}.`{tmp_path}/t`"
    names, statements = (
        ["a", "b"],
        [f"CREATE TABLE {source} (p INT, a INT, b INT) PARTITIONED BY (p)"],
    )
    for step in range(8):
        values = ", ".join(str(10 * step + i) for i in range(len(names)))
        statements.append(f"INSERT INTO {source} VALUES ({step % 2}, {values})")
        index, free = (
            rng.randrange(len(names)),
            rng.choice([n for n in "abcdefghijk" if n not in names][:2]),
        )
        action = rng.choice(["ADD", "RENAME", "DROP"] if len(names) > 1 else ["ADD"])
        ending = {
            "ADD": f"{free} INT",
            "RENAME": f"{names[index]} TO {free}",
            "DROP": names[index],
        }
        statements.append(f"ALTER TABLE {source} {action} COLUMN {ending[action]}")
        if action == "ADD":
            names.append(free)
        else:
            names[index : index + 1] = [free] if action == "RENAME" else []
    lochan.sql(";".join(statements))
    convert(lochan, source, new)
    expected = ordered(lochan.arrow(f"SELECT * FROM {source}"))
    assert ordered(lochan.arrow(f"SELECT * FROM {target}")) == expected
    assert ordered(peer_read(new, tmp_path / "t")) == expected
    # No dropped column comes back with a new one.
    added = [name for name in "abcdef" if name not in names]
    lochan.sql(f"ALTER TABLE {target} ADD COLUMNS ({', '.join(f'{n} INT' for n in added)})")
    assert lochan.value(f"SELECT {' + '.join(f'count({n})' for n in added)} FROM {target}") == 0


def test_partitions_that_delta_cannot_express_become_statistics(lochan, tmp_path):
    source = f"iceberg.`{tmp_path}/t`"
    lochan.sql(f"""CREATE TABLE {source} (id INT, city STRING, tag STRING, ts TIMESTAMP)
                   PARTITIONED BY (city, tag, bucket(4, id));
                   INSERT INTO {source} VALUES (1, 'x', '', '2024-01-01'), (2, NULL, 'a', NULL);
                   ALTER TABLE {source} ADD PARTITION FIELD day(ts);
                   INSERT INTO {source} VALUES (3, 'x', 'a', '2024-02-01')""")
    assert "not partitioned by tag, bucket(4, id), day(ts)" in convert(lochan, source, "delta")
    assert DeltaTable(tmp_path / "t").metadata().partition_columns == ["city"]
    check_reads_alike(lochan, source, "delta", tmp_path / "t")
    (plan,) = lochan.sql(f"EXPLAIN SELECT * FROM delta.`{tmp_path}/t` WHERE ts > '2024-01-15'")
    assert plan["files_read"] == 1


def test_a_column_that_only_an_old_spec_holds(lochan):
    create(lochan, "delta", "first")
    assert "lochan convert" in lochan.error("ALTER TABLE first ADD PARTITION FIELD id")
    convert(lochan, "first", "iceberg", "--as", "second")
    lochan.sql("ALTER TABLE second DROP PARTITION FIELD city")
    assert "run OPTIMIZE" in convert(lochan, "second", "delta", "--as", "db.third", status=1)
    assert lochan.rows("SHOW NAMESPACES") == [("default",)]
    lochan.sql("OPTIMIZE second")
    convert(lochan, "second", "delta", "--as", "db.third")
    assert rows(lochan, "db.third") == SOME


def with_id(name, number):
    return pa.field(name, pa.int64(), metadata={"PARQUET:field_id": str(number)})


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        (
            {"a": pa.table({"n": [1]}), "b": pa.table({"n": [1.5]})},
            "is stored as BIGINT",
        ),
        (
            {"a": pa.table({"n": pa.array([1], pa.uint64())})},
            "other engines would not read",
        ),
        (
            {"a": pa.table({"n": [None]}), "b": pa.table({"n": ["x"]})},
            "other engines would not read as STRING",
        ),
        (
            {name: pa.table([[1]], pa.schema([with_id(name, 1)])) for name in "ab"},
            "another field id",
        ),
    ],
    ids=["types", "unsigned", "nulls", "ids"],
)
def test_files_that_peers_would_misread_are_refused(lochan, tmp_path, files, cause):
    for name, table in files.items():
        (tmp_path / "t" / name).parent.mkdir(parents=True, exist_ok=True)
        pq.write_table(table, tmp_path / "t" / f"{name}.parquet")
    source = f"hive.`{tmp_path}/t`"
    message = convert(lochan, source, "iceberg", status=1)
    assert cause in message
    assert "CREATE TABLE ... USING iceberg AS SELECT" in message
    lochan.sql(f"CREATE TABLE copy USING iceberg AS SELECT * FROM {source}")


def test_wrong_requests(lochan, tmp_path):
    source = f"iceberg.`{tmp_path}/t`"
    lochan.sql(f"CREATE TABLE {source} (id INT, u UUID); CREATE TABLE taken (id INT)")
    for form, options, message in [
        ("iceberg", [], "is iceberg already"),
        ("delta", ["--as", "taken"], "already exists"),
        ("delta", ["--as", f"hudi.`{tmp_path}/other`"], "the name says hudi"),
        ("delta", ["--as", tmp_path / "t" / "inner"], "one inside the other"),
    ]:
        assert message in convert(lochan, source, form, *options, status=1)
    convert(lochan, source, "delta", "--as", "empty")
    assert lochan.value("SELECT count(*) FROM empty") == 0
    lochan.sql(f"INSERT INTO {source} VALUES (1, '123e4567-e89b-12d3-a456-426614174000')")
    assert "stored as UUID" in convert(lochan, source, "delta", status=1)
    assert "does not exist" in convert(lochan, "missing", "delta", status=1)
    lochan.run("convert", source, status=2)
    (record,) = (tmp_path / "t" / "_lochan_shared").glob("*-away.json")
    assert json.loads(record.read_text())["table"] == "default.empty"
