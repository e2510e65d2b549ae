"""What Lochan writes into a Delta table, as deltalake and a look at the log see it."""

import json
import random
import zlib
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime
from decimal import Decimal
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from delta_tables import Log, sales_story, take_step
from deltalake import (
    CommitProperties,
    DeltaTable,
    QueryBuilder,
    Transaction,
    write_deltalake,
)
from pyroaring import BitMap64


@pytest.fixture
def t(tmp_path):
    return Log(tmp_path / "t")


def peer_arrow(log, query="SELECT * FROM t ORDER BY id", version=None):
    table = DeltaTable(log.folder, version=version)
    return pa.table(QueryBuilder().register("t", table).execute(query).read_all())


def peer_rows(log, *arguments, **keywords):
    return [tuple(row.values()) for row in peer_arrow(log, *arguments, **keywords).to_pylist()]


def having(**properties):
    pairs = (f"'delta.{key.replace('_', '.')}' = '{value}'" for key, value in properties.items())
    return f"TBLPROPERTIES ({', '.join(pairs)})"


def files_of(log):
    return sorted(path for path in log.folder.rglob("*") if path.is_file())


def test_deltalake_follows_the_story(lochan, t):
    for number, step in enumerate(sales_story(t.folder, t.version_before), 100):
        take_step(lochan, t, step)
        protocol = t.newest("protocol")
        if "typeWidening" in protocol.get("readerFeatures", []):
            break
        assert peer_rows(t) == lochan.rows(f"SELECT * FROM {t} ORDER BY id"), step.sql
        if protocol["minReaderVersion"] == 1:
            row = (number, "peer", 7, "CL")[: len(step.rows[0])]
            schema = pa.schema(DeltaTable(t.folder).schema().to_arrow())
            write_deltalake(t.folder, pa.table([[value] for value in row], schema), mode="append")
            assert lochan.rows(f"SELECT * FROM {t} WHERE id = {number}") == [row]
    assert "DOUBLE" in step.sql
    assert lochan.value(f"SELECT amount FROM {t} WHERE id = 1") == 110


def test_appends_race_with_deltalake(lochan, t):
    lochan.sql(f"CREATE TABLE {t} (id BIGINT) {having(checkpointInterval=5)}")

    def ours(first):
        lochan.sql(";".join(f"INSERT INTO {t} VALUES ({n})" for n in range(first, first + 15)))

    def theirs(first):
        patience = CommitProperties(max_commit_retries=1000)
        for n in range(first, first + 15):
            rows = pa.table({"id": [n]})
            write_deltalake(t.folder, rows, mode="append", commit_properties=patience)

    with ThreadPoolExecutor(3) as pool:
        for job in [pool.submit(ours, 0), pool.submit(theirs, 15), pool.submit(ours, 30)]:
            job.result()
    expected = [(n,) for n in range(45)]
    assert lochan.rows(f"SELECT id FROM {t} ORDER BY id") == peer_rows(t) == expected
    assert t.version() == 45


FIRST = ["appendOnly", "invariants"]


@pytest.mark.parametrize(
    ("definition", "reader", "writer", "features"),
    [
        ("(id INT NOT NULL)", 1, 2, None),
        (f"(id INT) {having(appendOnly='true', enableDeletionVectors='false')}", 1, 2, None),
        (f"(id INT) {having(enableChangeDataFeed='true')}", 1, 4, None),
        ("(id INT, ts TIMESTAMP) PARTITIONED BY (day(ts))", 1, 4, None),
        (f"(id INT) {having(columnMapping_mode='name')}", 2, 5, None),
        (f"(id INT) {having(minReaderVersion=2, minWriterVersion=5)}", 2, 5, None),
        ("(id INT, l ARRAY<TIMESTAMP_NTZ>)", 3, 7, ["timestampNtz"]),
        (f"(id INT) {having(enableDeletionVectors='TRUE')}", 3, 7, ["deletionVectors"]),
        (f"(id INT) {having(feature_domainMetadata='supported')}", 1, 7, ["domainMetadata"]),
    ],
)
def test_a_new_table_takes_the_lowest_protocol(lochan, t, definition, reader, writer, features):
    assert "older readers" not in lochan.run("sql", f"CREATE TABLE {t} {definition}").stderr
    expected = {"minReaderVersion": reader, "minWriterVersion": writer}
    if features:
        expected["writerFeatures"] = FIRST + features
    if reader == 3:
        expected["readerFeatures"] = features
    assert t.actions("protocol") == [expected]
    assert peer_rows(t) == []


def test_features_are_turned_on_when_needed_with_a_notice(lochan, t):
    lochan.sql(
        f"CREATE TABLE {t} (id INT, a INT, b BIGINT, c INT); INSERT INTO {t} VALUES (1, 2, 3, 4)"
    )

    def alter(text):
        return "older readers" in lochan.run("sql", f"ALTER TABLE {t} {text}").stderr

    assert not alter("ALTER COLUMN b TYPE DOUBLE")
    assert not alter("ADD CONSTRAINT Small CHECK (id < 9)")
    assert t.newest("protocol") == {"minReaderVersion": 1, "minWriterVersion": 3}
    assert t.newest("metaData")["configuration"] == {"delta.constraints.small": "id < 9"}
    assert alter("DROP COLUMN c")
    assert not alter("ADD COLUMN c INT")
    assert not alter("RENAME COLUMN a TO z")
    assert peer_rows(t) == [(1, 2, 3.0, None)]
    physical = [field["metadata"]["delta.columnMapping.physicalName"] for field in t.fields()]
    assert physical[:3] == ["id", "a", "b"]
    assert physical[3].startswith("col-")
    assert alter("ALTER COLUMN z TYPE DOUBLE")
    assert not t.actions("add")
    assert t.fields()[1]["metadata"]["delta.typeChanges"] == [
        {"fromType": "integer", "toType": "double"}
    ]
    protocol = t.newest("protocol")
    assert protocol["readerFeatures"] == ["columnMapping", "typeWidening"]
    assert {"checkConstraints", "changeDataFeed", *FIRST} < set(protocol["writerFeatures"])
    assert lochan.rows(f"SELECT * FROM {t}") == [(1, 2, 3, None)]


def test_a_former_name_survives_a_drop_and_a_checkpoint(lochan, t):
    lochan.sql(
        f"CREATE TABLE {t} (gone INT, a INT, b INT) {having(checkpointInterval=4)};"
        f"INSERT INTO {t} VALUES (0, 1, 2); ALTER TABLE {t} RENAME COLUMN a TO z;"
        f"ALTER TABLE {t} DROP COLUMN gone; INSERT INTO {t} VALUES (1, 3)"
    )
    t.forget_before(4)
    assert lochan.rows(f"SELECT a FROM {t}") == [(1,), (1,)]


@pytest.mark.parametrize(
    ("definition", "message"),
    [
        ("(id INT, n INT) PARTITIONED BY (bucket(4, id))", "CREATE TABLE ... USING iceberg"),
        ("(id INT, n INT) PARTITIONED BY (truncate(4, id))", "truncate(4, id)"),
        ("(id INT) PARTITIONED BY (id)", "not a partition column"),
        ("(ts DATE, ts_day INT) PARTITIONED BY (day(ts))", "ts_day"),
        ("(id INT, at TIME)", "TIME"),
        (f"(_change_type INT) {having(enableChangeDataFeed='true')}", "_change_type"),
        (f"(id INT) {having(enableRowTracking='true')}", "delta.enableRowTracking"),
        (f"(id INT) {having(feature_clustering='supported')}", "clustering"),
        (f"(id INT) {having(apendOnly='true')}", "spelling"),
        (f"(id INT) {having(appendOnly='yes')}", "true or false"),
        (f"(id INT) {having(checkpointInterval=0)}", "delta.checkpointInterval"),
        (f"(id INT) {having(deletedFileRetentionDuration='1 month')}", "interval 7 days"),
        (f"(id INT) {having(parquet_compression_codec='lzo')}", "lzo"),
    ],
)
def test_refused_definitions_leave_nothing(lochan, t, definition, message):
    assert message in lochan.error(f"CREATE TABLE {t} {definition}")
    assert not t.folder.exists()


def test_refused_changes_leave_the_table_alone(lochan, t):
    lochan.sql(
        f"CREATE TABLE {t} (id INT, p STRING NOT NULL) PARTITIONED BY (p)"
        f" {having(appendOnly='true', columnMapping_mode='name')}; INSERT INTO {t} VALUES (1, 'a')"
    )
    before = files_of(t)
    for statement, message in [
        (f"ALTER TABLE {t} ADD PARTITION FIELD id", "CREATE OR REPLACE TABLE"),
        (f"ALTER TABLE {t} WRITE ORDERED BY id", "sort order"),
        (f"ALTER TABLE {t} SET {having(columnMapping_mode='none')}", "from name to none"),
        (f"INSERT INTO {t} VALUES (2, 'b'), (3, '')", "NOT NULL"),
        (f"DELETE FROM {t}", "append-only"),
        (f"RESTORE TABLE {t} TO VERSION AS OF 0", "append-only"),
        (f"CREATE OR REPLACE TABLE {t} (id INT)", "append-only"),
    ]:
        assert message in lochan.error(statement)
    assert files_of(t) == before
    t.append({"protocol": {"minReaderVersion": 2, "minWriterVersion": 7, "writerFeatures": ["x9"]}})
    before = files_of(t)
    assert "x9" in lochan.error(f"INSERT INTO {t} VALUES (2, 'b')")
    assert files_of(t) == before


@pytest.mark.parametrize(
    "values",
    [
        ["a b", "x/y", "x%2Fy", "k=v: ñ?", "a+b", '"\\\n#[]', "..", "é" * 300, None],
        [datetime(1969, 12, 31, 23, 59, 59, 5, UTC), datetime(2024, 3, 1, tzinfo=UTC), None],
        [datetime(2024, 3, 1, 8, 0, 0, 120000), None],
        [date(1, 1, 1), date(2024, 2, 29)],
        [Decimal("-0.05"), Decimal("10.00")],
        [1e-300, 2.5, float("inf")],
        [True, False, None],
    ],
    ids=lambda values: type(values[0]).__name__,
)
def test_partition_values_cross(lochan, t, tmp_path, values):
    pq.write_table(pa.table({"id": range(len(values)), "p": values}), tmp_path / "in.parquet")
    lochan.run("load", t.folder, tmp_path / "in.parquet", "--using", "delta", "--partition-by", "p")
    assert peer_arrow(t)["p"].to_pylist() == values
    assert lochan.arrow(f"SELECT p FROM {t} ORDER BY id")["p"].to_pylist() == values
    for add in t.actions("add"):
        assert pq.read_schema(t.folder / unquote(add["path"])).names == ["id"]


def test_an_empty_partition_value_becomes_null_with_a_notice(lochan, t):
    lochan.sql(f"CREATE TABLE {t} (id INT, p STRING) PARTITIONED BY (p)")
    assert "became NULL" in lochan.run("sql", f"INSERT INTO {t} VALUES (1, '')").stderr
    assert t.actions("add")[0]["path"].startswith("p=__HIVE_DEFAULT_PARTITION__/")
    assert peer_rows(t) == lochan.rows(f"SELECT * FROM {t}") == [(1, None)]


def test_types_that_delta_lacks_are_stored_as_the_nearest(lochan, t, tmp_path):
    columns = {
        "id": pa.array([255], pa.uint8()),
        "big": pa.array([2**64 - 1], pa.uint64()),
        "fixed": pa.array([b"ab"], pa.binary(2)),
        "uuid": pa.array([bytes(range(16))], pa.uuid()),
    }
    pq.write_table(pa.table(columns), tmp_path / "in.parquet")
    lochan.run("load", t.folder, tmp_path / "in.parquet", "--using", "delta")
    assert [field["type"] for field in t.fields()] == ["short", "decimal(20,0)", "binary", "string"]
    assert peer_rows(t) == [(255, 2**64 - 1, b"ab", "00010203-0405-0607-0809-0a0b0c0d0e0f")]


def test_statistics_are_bounds(lochan, t):
    lochan.sql(
        f"CREATE TABLE {t} (p INT, l ARRAY<STRUCT<a: INT, b: INT>>, id INT, x DOUBLE, s STRING,"
        " st STRUCT<ts: TIMESTAMP, b: BOOLEAN>, late INT) PARTITIONED BY (p)"
        f" {having(dataSkippingNumIndexedCols=6)}; INSERT INTO {t} VALUES"
        f" (0, NULL, 1, CAST('NaN' AS DOUBLE), '{'é' * 40}',"
        " named_struct('ts', TIMESTAMP '1969-12-31 23:59:59.9995', 'b', true), 1),"
        " (0, NULL, 2, 1.5, NULL, NULL, 2)"
    )
    assert json.loads(t.actions("add")[0]["stats"]) == {
        "numRecords": 2,
        "minValues": {"id": 1, "s": "é" * 32, "st": {"ts": "1969-12-31T23:59:59.999Z"}},
        "maxValues": {"id": 2, "s": "é" * 31 + "ê", "st": {"ts": "1970-01-01T00:00:00.000Z"}},
        "nullCount": {"id": 0, "x": 0, "s": 1, "st": {"ts": 1, "b": 1}},
    }
    lochan.sql(
        f"ALTER TABLE {t} SET {having(dataSkippingStatsColumns='late, x')};"
        f"ALTER TABLE {t} RENAME COLUMN late TO `la te`; ALTER TABLE {t} DROP COLUMN x;"
        f"INSERT INTO {t} (id, `la te`) VALUES (3, 7)"
    )
    assert json.loads(t.actions("add")[0]["stats"])["minValues"] == {"late": 7}
    assert t.newest("metaData")["configuration"]["delta.dataSkippingStatsColumns"] == "`la te`"


def test_deletion_vectors_of_every_container_kind(lochan, t, tmp_path):
    count = 5 * 65536
    pq.write_table(pa.table({"id": range(count)}), tmp_path / "in.parquet")
    lochan.sql(
        f"CREATE TABLE {t} {having(enableDeletionVectors='true')}"
        f" AS SELECT * FROM '{tmp_path}/in.parquet'"
    )
    few = random.Random(5).sample(range(count), 40)
    deleted = BitMap64()
    for condition, ids in [
        ("id < 100", range(100)),
        (f"id IN {tuple(few)}", few),
        ("id BETWEEN 65536 AND 131071 AND id % 3 = 0", range(65538, 131072, 3)),
        ("id BETWEEN 190000 AND 270000", range(190000, 270001)),
    ]:
        previous = t.newest("add").get("deletionVector")
        lochan.sql(f"DELETE FROM {t} WHERE {condition}")
        deleted.update(ids)
        ((add,), (remove,)) = t.actions("add"), t.actions("remove")
        assert (remove["path"], remove.get("deletionVector")) == (add["path"], previous)
        assert add["deletionVector"]["cardinality"] == len(deleted)
        assert json.loads(add["stats"])["numRecords"] == count
        assert json.loads(add["stats"])["tightBounds"] is False
        newest = max(t.folder.glob("deletion_vector_*"), key=lambda path: path.stat().st_mtime_ns)
        content = newest.read_bytes()
        assert BitMap64.deserialize(content[9:-4]) == deleted
        assert int.from_bytes(content[-4:]) == zlib.crc32(content[5:-4])
    assert len(content) < 9000
    total = "SELECT count(id), sum(id) FROM "
    expected = [(count - len(deleted), sum(range(count)) - sum(deleted))]
    assert peer_rows(t, total + "t") == lochan.rows(f"{total}{t}") == expected


def test_deltalake_reads_the_change_feed_and_the_history(lochan, t):
    lochan.sql(
        f"CREATE TABLE {t} (id INT, n INT, p STRING) PARTITIONED BY (p)"
        f" {having(enableChangeDataFeed='true')};"
        f"INSERT INTO {t} VALUES (1, 0, 'a b'), (2, 0, 'a b'), (3, 0, 'c');"
        f"UPDATE {t} SET n = 5 WHERE id = 1; DELETE FROM {t} WHERE p = 'c';"
        f"INSERT INTO {t} VALUES (4, 0, 'a b'); OPTIMIZE {t}; DELETE FROM {t} WHERE id = 99"
    )
    table = DeltaTable(t.folder)
    feed = pa.table(table.load_cdf(starting_version=2).read_all())
    columns = feed.select(["_commit_version", "_change_type", "id", "n", "p"])
    assert sorted(tuple(row.values()) for row in columns.to_pylist()) == [
        (2, "update_postimage", 1, 5, "a b"),
        (2, "update_preimage", 1, 0, "a b"),
        (3, "delete", 3, 0, "c"),
        (4, "insert", 4, 0, "a b"),
    ]
    history = list(table.history())[::-1]
    operations = ["CREATE TABLE", "WRITE", "UPDATE", "DELETE", "WRITE", "OPTIMIZE"]
    assert [entry["operation"] for entry in history] == operations
    assert [entry["isBlindAppend"] for entry in history[1:]] == [True, False, False, True, False]
    metrics = [entry["operationMetrics"] for entry in history]
    assert (metrics[1]["numFiles"], metrics[1]["numOutputRows"]) == ("2", "3")
    assert (metrics[2]["numUpdatedRows"], metrics[2]["numCopiedRows"]) == ("1", "1")
    assert (metrics[3]["numDeletedRows"], metrics[5]["numRemovedFiles"]) == ("1", "2")
    assert not any(file["dataChange"] for file in t.actions("add") + t.actions("remove"))


@pytest.mark.parametrize(
    "properties",
    [
        {},
        {"checkpointPolicy": "v2"},
        {"checkpoint_writeStatsAsStruct": "true", "checkpoint_writeStatsAsJson": "false"},
    ],
    ids=["classic", "v2", "structs"],
)
def test_a_checkpoint_stands_in_for_the_log(lochan, t, properties):
    lochan.sql(
        f"CREATE TABLE {t} (id BIGINT, p STRING) PARTITIONED BY (p)"
        f" {having(checkpointInterval=4, **properties)}; INSERT INTO {t} VALUES (1, 'a'), (2, NULL)"
    )
    t.append({"txn": {"appId": "feed", "version": 7}})
    lochan.sql(f"DELETE FROM {t} WHERE id = 1; INSERT INTO {t} VALUES (3, 'b c')")
    rows = pq.read_table(t.path / f"{4:020}.checkpoint.parquet").to_pylist()
    hint = json.loads((t.path / "_last_checkpoint").read_text())
    assert (hint["version"], hint["size"]) == (4, len(rows))
    assert [row["remove"]["partitionValues"] for row in rows if row["remove"]] == [[("p", "a")]]
    assert any(row.get("checkpointMetadata") for row in rows) == ("checkpointPolicy" in properties)
    if "checkpoint_writeStatsAsStruct" in properties:
        add = [row["add"] for row in rows if row["add"]][-1]
        assert "stats" not in add
        assert add["stats_parsed"]["maxValues"] == {"id": 3}
        assert add["partitionValues_parsed"] == {"p": "b c"}
    t.forget_before(4)
    lochan.sql(f"INSERT INTO {t} VALUES (4, 'a')")
    expected = [(2, None), (3, "b c"), (4, "a")]
    assert peer_rows(t) == lochan.rows(f"SELECT * FROM {t} ORDER BY id") == expected
    assert DeltaTable(t.folder).transaction_version("feed") == 7


def test_a_failed_checkpoint_does_not_fail_the_commit(lochan, t):
    lochan.sql(f"CREATE TABLE {t} (id INT) {having(checkpointInterval=1)}")
    (t.path / "._last_checkpoint.crc" / "obstacle").mkdir(parents=True)
    assert "checkpoint failed" in lochan.run("sql", f"INSERT INTO {t} VALUES (1)").stderr
    assert lochan.rows(f"SELECT * FROM {t}") == [(1,)]


def test_in_commit_timestamps_never_go_back(lochan, t):
    lochan.sql(
        f"CREATE TABLE {t} (id INT); ALTER TABLE {t} SET {having(enableInCommitTimestamps='true')}"
    )
    configuration = t.newest("metaData")["configuration"]
    first = t.lines()[0]["commitInfo"]["inCommitTimestamp"]
    assert configuration["delta.inCommitTimestampEnablementVersion"] == "1"
    assert configuration["delta.inCommitTimestampEnablementTimestamp"] == str(first)
    t.append({"commitInfo": {"inCommitTimestamp": first + 10**9}})
    lochan.sql(f"INSERT INTO {t} VALUES (1); RESTORE TABLE {t} TO VERSION AS OF 0")
    assert t.lines()[0]["commitInfo"]["inCommitTimestamp"] == first + 10**9 + 2
    assert t.newest("metaData")["configuration"] == configuration


def test_what_lochan_does_not_understand_survives(lochan, t):
    schema = pa.schema([pa.field("id", pa.int64(), metadata={"unit": "kg"}), ("n", pa.int64())])
    mark = CommitProperties(app_transactions=[Transaction("feed", 1)])
    write_deltalake(t.folder, pa.table([[1], [2]], schema), name="stock", commit_properties=mark)
    metadata = t.newest("metaData")
    metadata["format"]["options"] = {"a": "b"}
    t.append({"metaData": {**metadata, "future": [1]}})
    lochan.sql(f"ALTER TABLE {t} RENAME COLUMN id TO weight")
    assert t.fields()[0]["metadata"]["unit"] == "kg"
    now = t.newest("metaData")
    assert now["future"] == [1]
    assert all(now[key] == metadata[key] for key in ("id", "name", "format", "createdTime"))


def test_replace_and_restore_are_one_commit_each(lochan, t):
    lochan.sql(
        f"CREATE TABLE {t} (id INT, ts TIMESTAMP) PARTITIONED BY (day(ts)) COMMENT 'old';"
        f"INSERT INTO {t} VALUES (1, TIMESTAMP '2024-03-01 23:00:00');"
        f"CREATE OR REPLACE TABLE {t} PARTITIONED BY (month(ts))"
        f" AS SELECT id + 1 AS id, ts FROM {t}"
    )
    assert t.version() == 2
    assert t.newest("commitInfo")["operation"] == "CREATE OR REPLACE TABLE AS SELECT"
    assert peer_rows(t, "SELECT id, ts_month FROM t") == [(2, "2024-03")]
    lochan.sql(f"ALTER TABLE {t} RENAME COLUMN id TO n; RESTORE TABLE {t} TO VERSION AS OF 1")
    assert t.version() == 4
    assert DeltaTable(t.folder).metadata().description == "old"
    assert peer_rows(t, "SELECT id, ts_day FROM t") == [(1, date(2024, 3, 1))]
    (t.folder / unquote(t.actions("remove")[0]["path"])).unlink()
    assert "is gone" in lochan.error(f"RESTORE TABLE {t} TO VERSION AS OF 2")


def test_a_new_catalog_table_leaves_the_folder_of_a_renamed_one_alone(lochan):
    lochan.sql(
        "CREATE TABLE a USING delta AS SELECT 1 AS id; ALTER TABLE a RENAME TO b;"
        "CREATE TABLE a USING delta AS SELECT 2 AS id; INSERT INTO b VALUES (3)"
    )
    logs = sorted(lochan.warehouse.rglob("_delta_log"))
    assert [peer_rows(Log(log.parent)) for log in logs] == [[(1,), (3,)], [(2,)]]
    message = lochan.error(f"CREATE TABLE c (id INT) USING delta LOCATION '{logs[0].parent}'")
    assert "already exists" in message
