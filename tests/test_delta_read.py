"""Reads Delta tables that deltalake wrote, and logs made by hand: odd, damaged and refused."""

import json
import operator
import os
import random
import shutil
import subprocess
import uuid
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from delta_logs import (
    Log,
    changed,
    column,
    generated,
    mapped,
    metadata,
    protocol,
    remove,
    structure,
)
from deltalake import DeltaTable, QueryBuilder, write_deltalake

ID = column("id", "long")
INSTANT = pa.timestamp("us", "UTC")


@pytest.fixture
def log(tmp_path):
    return Log(tmp_path / "table")


def ids(lochan, table, rest=""):
    return sorted(id for (id,) in lochan.rows(f"SELECT id FROM {table} {rest}"))


def files_read(lochan, table, condition):
    rows = lochan.sql(f"EXPLAIN SELECT * FROM {table} WHERE {condition}")
    return sum(row["files_read"] for row in rows)


def versions(lochan, table):
    return [row["version"] for row in lochan.sql(f"DESCRIBE HISTORY {table}")]


def read_by_deltalake(log, version=None):
    table = DeltaTable(log.path, version=version)
    result = QueryBuilder().register("t", table).execute("SELECT * FROM t ORDER BY id")
    return pa.table(result.read_all()).to_pylist()


def append(log, *values, **options):
    write_deltalake(log.path, pa.table({"id": list(values)}), mode="append", **options)


def bounds(name, low, high, rows=1, nulls=0):
    return {
        "numRecords": rows,
        "minValues": {name: low},
        "maxValues": {name: high},
        "nullCount": {name: nulls},
    }


def test_every_type(lochan, log):
    moment = datetime(2024, 2, 29, 23, 59, 59, 999999, UTC)
    point = pa.struct([("x", pa.int32()), ("tags", pa.list_(pa.string()))])
    columns = {
        "byte": (pa.int8(), -128),
        "short": (pa.int16(), 300),
        "int": (pa.int32(), 7),
        "long": (pa.int64(), 2**63 - 1),
        "float": (pa.float32(), 1.5),
        "double": (pa.float64(), -1e300),
        "decimal": (pa.decimal128(38, 10), Decimal("1234567890123456789012345678.0123456789")),
        "flag": (pa.bool_(), True),
        "a b.c": (pa.string(), 'é"\\😀'),
        "bytes": (pa.binary(), b"\0\xff"),
        "day": (pa.date32(), date(1969, 12, 31)),
        "instant": (INSTANT, moment),
        "local": (pa.timestamp("us"), moment.replace(tzinfo=None)),
        "points": (pa.list_(point), [{"x": 1, "tags": ["a", None]}, None]),
        "places": (pa.map_(pa.string(), point), [("k", {"x": None, "tags": []})]),
    }
    table = pa.table({name: pa.array([value, None], t) for name, (t, value) in columns.items()})
    write_deltalake(log.path, table)
    found = lochan.arrow(f"SELECT * FROM {log}")
    assert found.to_pylist() == table.to_pylist()
    assert found.schema.types[:13] == table.schema.types[:13]


def test_partition_values(lochan, log):
    table = pa.table(
        {
            "id": [1, 2, 3],
            "text": ["a:b/c %3A+é", "B B", None],
            "day": [date(2024, 1, 2), None, date(1960, 1, 1)],
            "at": pa.array([datetime(2024, 1, 2, 3, 4, 5, 6, UTC), None, None], INSTANT),
            "price": pa.array([Decimal("1.50"), Decimal(0), None], pa.decimal128(5, 2)),
            "flag": [True, False, None],
            "real": [0.5, None, -2.0],
        }
    )
    write_deltalake(log.path, table, partition_by=table.column_names[1:])
    assert lochan.arrow(f"SELECT * FROM {log} ORDER BY id").to_pylist() == table.to_pylist()
    for condition in ("text = 'B B'", "day IS NULL", "at IS NOT NULL", "price > 1", "real < 0"):
        assert files_read(lochan, log, condition) == 1


def test_partition_values_come_from_the_log_alone(lochan, log):
    log.commit(
        protocol(),
        metadata(ID, column("p", "string"), partitions=["p"]),
        log.add({"id": [1], "p": ["in the file"]}, p="a\0😀"),
        log.add({"id": [2]}, p=""),
        log.add({"id": [3]}),
    )
    assert lochan.rows(f"SELECT * FROM {log} ORDER BY id") == [(1, "a\0😀"), (2, None), (3, None)]


def test_each_version_has_its_own_rows_and_schema(lochan, log):
    append(log, 1, 2, 3)
    DeltaTable(log.path).delete("id = 2")
    write_deltalake(log.path, pa.table({"id": [4], "a": ["x"]}), mode="append", schema_mode="merge")
    DeltaTable(log.path).optimize.compact()
    other = pa.table({"a": [5], "id": ["five"]})
    write_deltalake(log.path, other, mode="overwrite", schema_mode="overwrite", partition_by="a")
    DeltaTable(log.path).create_checkpoint()
    for version in range(5):
        found = lochan.sql(f"SELECT * FROM {log} VERSION AS OF {version} ORDER BY id")
        assert found == read_by_deltalake(log, version)
    history = lochan.sql(f"DESCRIBE HISTORY {log}")
    assert [row["operation"] for row in history] == [
        "WRITE",
        "OPTIMIZE",
        "WRITE",
        "DELETE",
        "WRITE",
    ]
    assert "num_deleted_rows" in json.dumps(history[3])


def test_versions_are_dated_by_file_and_then_by_commit(lochan, log):
    year = datetime(2020, 1, 1, tzinfo=UTC).timestamp()
    log.commit(protocol(), metadata(ID), log.add({"id": [0]}))
    log.commit(log.add({"id": [1]}))
    log.commit(
        {"commitInfo": {"inCommitTimestamp": int(year + 60) * 1000}},
        protocol(writer_only=["inCommitTimestamp"]),
        metadata(ID, properties={"delta.enableInCommitTimestamps": "true"}),
        log.add({"id": [2]}),
    )
    os.utime(log.file(0), (year, year))
    os.utime(log.file(1), (year - 5, year - 5))
    for time, expected in (("00:00:00", [0]), ("00:00:00.001", [0, 1]), ("00:01:00", [0, 1, 2])):
        assert ids(lochan, log, f"TIMESTAMP AS OF '2020-01-01 {time}'") == expected


def as_parts(log, version, actions):
    for part in range(3):
        name = f"checkpoint.{part + 1:010}.{3:010}.parquet"
        pq.write_table(actions.take(list(range(part, len(actions), 3))), log.file(version, name))


def with_sidecars(log, version, actions):
    (log.folder / "_sidecars").mkdir()
    files = actions.filter(pc.is_valid(actions["add"])).select(["add", "remove"])
    lines = [{"checkpointMetadata": {"version": version}}, protocol("v2Checkpoint"), metadata(ID)]
    for number, part in enumerate((files[:1], files[1:])):
        pq.write_table(part, log.folder / "_sidecars" / f"{number} a.parquet")
        lines.append({"sidecar": {"path": f"{number}%20a.parquet", "sizeInBytes": 1}})
    file = log.file(version, f"checkpoint.{uuid.uuid4()}.json")
    file.write_text("\n".join(map(json.dumps, lines)))


def with_parsed_stats(log, version, actions):
    adds = actions["add"].combine_chunks()
    members = {name: adds.field(name) for name in ("path", "partitionValues", "size")}
    stats = [json.loads(text) if text else None for text in adds.field("stats").to_pylist()]
    members["stats_parsed"] = pa.array(stats)
    adds = pa.StructArray.from_arrays(members.values(), list(members), mask=adds.is_null())
    actions = actions.drop_columns("add").append_column("add", adds)
    pq.write_table(actions, log.file(version, "checkpoint.parquet"), row_group_size=2)


def as_classic(log, version, actions):
    pq.write_table(actions, log.file(version, "checkpoint.parquet"))


def checkpointed(log):
    """Versions 0 to 5, with a checkpoint at 4."""
    for id in range(4):
        append(log, id)
    DeltaTable(log.path).delete("id = 1")
    DeltaTable(log.path).create_checkpoint()
    append(log, 9)
    return log.file(4, "checkpoint.parquet")


@pytest.mark.parametrize("write", [as_classic, as_parts, with_sidecars, with_parsed_stats])
def test_checkpoints(lochan, log, write):
    file = checkpointed(log)
    actions = pq.read_table(file)
    file.unlink()
    write(log, 4, actions)
    for version in range(5):
        log.file(version).unlink()
    assert ids(lochan, log) == [0, 2, 3, 9]
    assert ids(lochan, log, "VERSION AS OF 4") == [0, 2, 3]
    assert files_read(lochan, log, "id = 2") == 1
    assert "no version 3" in lochan.error(f"SELECT * FROM {log} VERSION AS OF 3")


def test_unusable_checkpoints_are_passed_over(lochan, log):
    file = checkpointed(log)
    as_parts(log, 5, pq.read_table(file))
    log.file(5, f"checkpoint.{2:010}.{3:010}.parquet").unlink()
    file.write_bytes(file.read_bytes()[:-20])
    (log.folder / "_last_checkpoint").write_text('{"version":77,"size":1}')
    assert ids(lochan, log) == [0, 2, 3, 9]
    assert ids(lochan, log, "VERSION AS OF 4") == [0, 2, 3]
    log.file(0).unlink()
    assert file.name in lochan.error(f"SELECT * FROM {log}")


@pytest.mark.parametrize(
    ("member", "value", "message"),
    [
        ("partitionValues", pa.array([{"p": "1"}]), "partitionValues has the wrong type"),
        (
            "partitionValues",
            pa.array([[("p", 1)]], pa.map_(pa.string(), pa.int32())),
            "partitionValues has the wrong type",
        ),
        ("deletionVector", pa.array(["u"]), "deletionVector has the wrong type"),
        ("deletionVector", pa.array([{"pathOrInlineDv": "a", "cardinality": 1}]), "not fully"),
    ],
)
def test_a_misshapen_checkpoint_gives_no_wrong_rows(lochan, log, member, value, message):
    add = log.add({"id": [1]}, p="1")
    log.commit(protocol(), metadata(ID, column("p", "long"), partitions=["p"]), add)
    DeltaTable(log.path).create_checkpoint()
    file = log.file(0, "checkpoint.parquet")
    actions = pq.read_table(file)
    adds = actions["add"].combine_chunks()
    members = {name: adds.field(name) for name in ("path", "partitionValues", "size")}
    members[member] = value.take([0] * len(adds))
    adds = pa.StructArray.from_arrays(members.values(), list(members), mask=adds.is_null())
    pq.write_table(actions.drop_columns("add").append_column("add", adds), file)
    assert lochan.rows(f"SELECT * FROM {log}") == [(1, 1)]
    log.file(0).unlink()
    assert message in lochan.error(f"SELECT * FROM {log}")


def test_the_history_sees_an_action_behind_a_null_one(lochan, log):
    log.commit(protocol(), metadata(ID), log.add({"id": [1], "n": [2]}))
    line = {"add": None, **metadata(ID, column("n", "long"))}
    log.file(1).write_text(json.dumps(line, separators=(",", ":")))
    log.commit({"commitInfo": {}})
    DeltaTable(log.path).create_checkpoint()
    assert lochan.rows(f"SELECT * FROM {log} VERSION AS OF 1") == [(1, 2)]


def test_a_checkpoint_keeps_a_zero_byte_in_a_partition_value(lochan, log):
    properties = {"delta.checkpointInterval": "1", "delta.checkpoint.writeStatsAsStruct": "true"}
    definition = metadata(ID, column("p", "string"), partitions=["p"], properties=properties)
    log.commit(protocol(), definition, log.add({"id": [1]}, p="a\0b"))
    lochan.sql(f"INSERT INTO {log} VALUES (2, 'c')")
    log.file(0).unlink()
    assert lochan.rows(f"SELECT p FROM {log} ORDER BY id") == [("a\0b",), ("c",)]
    partitions = DeltaTable(log.path).partitions()
    assert sorted(partition["p"] for partition in partitions) == ["a\0b", "c"]


def test_damage_before_a_checkpoint_only_shortens_the_history(lochan, log):
    checkpointed(log)
    assert versions(lochan, log) == [5, 4, 3, 2, 1, 0]
    log.file(2).write_text('{"commitInfo":{')
    assert ids(lochan, log) == [0, 2, 3, 9]
    assert versions(lochan, log) == [5, 4]


def test_compacted_logs(lochan, log):
    checkpointed(log).unlink()
    (log.folder / "_last_checkpoint").unlink()
    DeltaTable(log.path).compact_logs(1, 4)
    assert ids(lochan, log, "VERSION AS OF 2") == [0, 1, 2]
    log.file(2).unlink()
    assert ids(lochan, log) == [0, 2, 3, 9]


def test_a_compaction_may_list_the_newest_action_first(lochan, log):
    gone, kept = log.add({"id": [1]}), log.add({"id": [2]})
    log.commit(protocol(), metadata(ID))
    lines = map(json.dumps, [remove(gone), kept, gone])
    log.file(1, f"{2:020}.compacted.json").write_text("\n".join(lines))
    assert ids(lochan, log) == [2]


def test_a_gap_in_the_log_is_an_error(lochan, log):
    for id in range(3):
        append(log, id)
    log.file(1).unlink()
    assert "lacks the commit of version 1" in lochan.error(f"SELECT * FROM {log}")


def test_paths_are_uris_and_unknown_members_are_ignored(lochan, log, tmp_path):
    near, far, gone = (log.add({"id": [id]}) for id in range(3))
    (log.path / near["add"]["path"]).rename(log.path / "a%3Ab c+.parquet")
    outside = (log.path / far["add"]["path"]).rename(tmp_path / "far away.parquet")
    log.commit(
        protocol(),
        metadata(ID),
        {"novelty": {"add": [1, {"path": "}"}]}},
        {"commitInfo": {"operation": 5, "operationMetrics": []}},
        changed(near, path="a%253Ab%20c+.parquet", novelty={"a": ['"']}, tags=None),
        changed(far, path=outside.as_uri()),
        gone,
    )
    log.commit(remove(changed(gone, path=gone["add"]["path"].replace("-", "%2D"))))
    assert ids(lochan, log) == [0, 1]
    assert versions(lochan, log) == [1, 0]


@pytest.mark.parametrize("storage", "uip")
def test_deletion_vectors(lochan, log, storage):
    plain = log.add({"id": range(6)}, bounds("id", 0, 5, rows=6))
    first = changed(plain, deletionVector=log.vector(storage, [0]))
    second = changed(plain, deletionVector=log.vector(storage, [0, 3, 5]))
    log.commit(protocol("deletionVectors"), metadata(ID), plain)
    log.commit(remove(plain), first)
    log.commit(second, remove(first))
    assert ids(lochan, log) == sorted(row["id"] for row in read_by_deltalake(log)) == [1, 2, 4]
    assert ids(lochan, log, "VERSION AS OF 1") == [1, 2, 3, 4, 5]
    assert lochan.rows(f"SELECT count(*), min(id), max(id) FROM {log}") == [(3, 1, 4)]


def test_damaged_deletion_vectors(lochan, log):
    plain = log.add({"id": range(6)})
    vector = log.vector("u", [1, 2])
    log.commit(protocol("deletionVectors"), metadata(ID))
    for members, message in (
        ({"cardinality": 3}, "does not hold 3 positions"),
        ({"cardinality": 10**15}, "fewer rows"),
        ({"sizeInBytes": 2**40}, "outside the file"),
        ({"sizeInBytes": 20}, "checksum"),
        ({"pathOrInlineDv": "short"}, "does not name a deletion vector"),
        ({"storageType": "i", "pathOrInlineDv": "~~~~~"}, "Z85"),
    ):
        log.file(1).write_text(json.dumps(changed(plain, deletionVector={**vector, **members})))
        assert message in lochan.error(f"SELECT * FROM {log}")


@pytest.mark.parametrize("mode", ["name", "id"])
def test_column_mapping(lochan, log, mode):
    def field(physical_name, type, id):
        # Each mode must go by its own key alone.
        name, id = (physical_name, id + 50) if mode == "name" else (f"other-{id}", id)
        return pa.field(name, type, metadata={"PARQUET:field_id": str(id)})

    def definition(*columns):
        part = mapped("part", "integer", "col-p", 9)
        properties = {"delta.columnMapping.mode": mode}
        return metadata(*columns, part, partitions=["part"], properties=properties)

    inner = pa.struct([field("col-x", pa.int64(), 3)])
    schema = pa.schema([field("col-a", pa.int64(), 1), field("col-l", pa.list_(inner), 2)])
    rows = pa.table([pa.array([7]), pa.array([[(8,)]], pa.list_(inner))], schema=schema)

    def items(name):
        element = structure(mapped(name, "long", "col-x", 3))
        type = {"type": "array", "elementType": element, "containsNull": True}
        return mapped("items", type, "col-l", 2)

    log.commit(
        protocol("columnMapping"),
        definition(mapped("a", "long", "col-a", 1), items("x")),
        log.add(rows, bounds("col-a", 7, 7), **{"col-p": "4"}),
    )
    log.commit(
        definition(mapped("a", "long", "col-new", 10), mapped("b", "long", "col-a", 1), items("y"))
    )
    assert lochan.sql(f"SELECT * FROM {log}") == [
        {"a": None, "b": 7, "items": [{"y": 8}], "part": 4}
    ]
    assert lochan.sql(f"SELECT * FROM {log} VERSION AS OF 0") == [
        {"a": 7, "items": [{"x": 8}], "part": 4}
    ]
    assert files_read(lochan, log, "b = 8") == files_read(lochan, log, "part = 5") == 0


def test_widened_columns(lochan, log):
    narrow = {"id": pa.array([3], pa.int8()), "real": pa.array([1.1], pa.float32())}
    stats = bounds("real", 1.1, 1.1)
    stats["minValues"]["day"] = stats["maxValues"]["day"] = "2024-01-02"
    log.commit(
        protocol("typeWidening", "timestampNtz"),
        metadata(column("id", "byte"), column("real", "float"), column("day", "date")),
        log.add({**narrow, "day": [date(2024, 1, 2)]}, stats),
    )
    log.commit(
        metadata(
            column("id", "decimal(12,2)"), column("real", "double"), column("day", "timestamp_ntz")
        )
    )
    assert ids(lochan, log, "WHERE real > 1.1 AND day = '2024-01-02 00:00:00'") == [Decimal("3.00")]
    assert files_read(lochan, log, "day > '2024-01-02 01:00:00'") == 0


def test_statistics_that_were_cut_or_rounded_lose_no_row(lochan, log):
    moment = datetime(2024, 1, 1, 0, 0, 0, 400, UTC)
    number = Decimal(12345678901234567891)
    rows = {
        "id": [1],
        "at": pa.array([moment], INSTANT),
        "né": ["ab😀"],
        "big": pa.array([number], pa.decimal128(20, 0)),
        "real": [float("nan")],
    }
    low = {"at": "2024-01-01T01:00:00.000+01:00", "né": "ab", "big": float(number), "real": 0}
    stats = {"numRecords": 1, "minValues": low, "maxValues": {**low, "né": "ab\ufffd"}}
    types = {"at": "timestamp", "né": "string", "big": "decimal(20,0)", "real": "double"}
    log.commit(
        protocol(),
        metadata(ID, *(column(name, type) for name, type in types.items())),
        log.add(rows, stats),
        log.add({**rows, "id": [2]}, '{"numRecords":1,"minValues":{"id":9'),
    )
    condition = f"at = '{moment}' AND `né` = 'ab😀' AND big = {number} AND real > 5 AND id < 3"
    assert ids(lochan, log, f"WHERE {condition}") == [1, 2]
    for condition in ("at > '2024-01-01 00:00:00.001'", "`né` > 'b'", "big < 5", "real < 0"):
        assert files_read(lochan, log, condition) == 1


def test_skipping_agrees_with_the_rows(lochan, log):
    chance = random.Random(5)
    start = datetime(2024, 1, 1, tzinfo=UTC)
    makers = {
        "number": lambda n: n,
        "text": lambda n: f"{n:03}" + "é" * (n % 50),
        "at": lambda n: start + timedelta(microseconds=n * 777),
        "nest.day": lambda n: start.date() + timedelta(n),
    }
    rows = []
    for file in range(8):
        for _ in range(6):
            row = {name: make(file * 10 + chance.randrange(14)) for name, make in makers.items()}
            rows.append({**row, chance.choice([*makers, "other"]): None, "id": len(rows)})
        part = {name: [row[name] for row in rows[-6:]] for name in ("id", *makers)}
        part["nest"] = [{"day": day} for day in part.pop("nest.day")]
        write_deltalake(log.path, pa.table(part), mode="append")
    tests = {"<": operator.lt, ">=": operator.ge, "=": operator.eq, "!=": operator.ne}
    for name, make in makers.items():
        for symbol, test in tests.items():
            value = chance.choice([row[name] for row in rows if row[name] is not None])
            literal = value if name == "number" else f"'{value}'"
            expected = [r["id"] for r in rows if r[name] is not None and test(r[name], value)]
            assert ids(lochan, log, f"WHERE {name} {symbol} {literal}") == expected
        assert files_read(lochan, log, f"{name} < '{make(9)}'") == 1


@pytest.mark.parametrize(
    ("columns", "values"),
    [
        ([("date", "CAST(ts AS DATE)")], ["2024-03-01", "2024-03-02", "2023-03-01"]),
        ([("string", "DATE_FORMAT(ts, 'yyyy-MM')")], ["2024-03", "2024-04", "2023-03"]),
        (
            [("string", "date_format(ts, 'yyyy-MM-dd-HH')")],
            ["2024-03-01-05", "2024-03-03-05", "2023-03-01-05"],
        ),
        (
            [("timestamp_ntz", "DATE_TRUNC('DAY', ts)")],
            ["2024-03-01 00:00:00", "2024-03-02 00:00:00", "2023-03-01 00:00:00"],
        ),
        (
            [("integer", "YEAR(ts)"), ("integer", "MONTH(ts)"), ("integer", "DAY(ts)")],
            ["2024,3,1", "2024,3,2", "2023,3,1"],
        ),
    ],
)
def test_generated_partitions_prune_without_statistics(lochan, log, columns, values):
    names = [f"p{i}" for i in range(len(columns))]
    parts = [generated(name, *rest) for name, rest in zip(names, columns, strict=True)]
    rows = {"id": [1], "ts": [datetime.fromisoformat("2024-03-01 05:30:00")]}
    log.commit(
        protocol("timestampNtz"),
        metadata(ID, column("ts", "timestamp_ntz"), *parts, partitions=names),
        *(log.add(rows, **dict(zip(names, text.split(","), strict=True))) for text in values),
    )
    assert ids(lochan, log, "WHERE ts = '2024-03-01 05:30:00'") == [1]
    assert files_read(lochan, log, "ts = '2024-03-01 05:30:00'") == 1


def test_a_generated_prefix_prunes(lochan, log):
    prefix = generated("p", "string", "SUBSTRING(name, 1, 2)")
    log.commit(
        protocol(),
        metadata(ID, column("name", "string"), prefix, partitions=["p"]),
        log.add({"id": [1], "name": ["été"]}, p="ét"),
        log.add({"id": [2], "name": ["abc"]}, p="ab"),
        log.add({"id": [3], "name": [""]}, p=""),
    )
    assert files_read(lochan, log, "name = 'été'") == 2
    assert ids(lochan, log, "WHERE name IN ('', 'été')") == [1, 3]


@pytest.mark.parametrize("with_stats", [True, False])
def test_partitions_from_another_time_zone_lose_no_row(lochan, log, with_stats):
    def add(id, time, day):
        rows = {"id": [id], "ts": pa.array([datetime.fromisoformat(time)], INSTANT)}
        return log.add(rows, bounds("ts", time, time) if with_stats else None, day=day)

    day = generated("day", "date", "CAST(ts AS DATE)")
    log.commit(
        protocol(),
        metadata(ID, column("ts", "timestamp"), day, partitions=["day"]),
        add(1, "2024-03-01T23:00:00Z", "2024-03-02"),
        add(2, "2024-03-02T12:00:00Z", "2024-03-02"),
        add(3, "2024-03-09T12:00:00Z", "2024-03-09"),
    )
    assert ids(lochan, log, "WHERE ts < '2024-03-02'") == [1]
    assert ids(lochan, log, "WHERE ts >= '2024-03-02'") == [2, 3]
    assert files_read(lochan, log, "ts < '2024-03-02'") == (1 if with_stats else 2)


def test_the_change_feed(lochan, log):
    rows = pa.table({"id": [1, 2, 3], "p": ["a", "a", "b"], "v": [0, 0, 0]})
    feed = {"delta.enableChangeDataFeed": "true"}
    write_deltalake(log.path, rows, partition_by="p", configuration=feed)
    DeltaTable(log.path).update({"v": "5"}, predicate="id = 1")
    DeltaTable(log.path).delete("id = 2")
    write_deltalake(log.path, rows.slice(0, 1), mode="append")
    DeltaTable(log.path).optimize.compact()
    DeltaTable(log.path).delete("p = 'b'")
    names = ["id", "p", "v", "_change_type", "_commit_version"]
    expected = pa.table(DeltaTable(log.path).load_cdf(0).read_all()).select(names).to_pylist()
    found = lochan.sql(f"SELECT {', '.join(names)} FROM table_changes({log}, 0)")
    assert len(found) == 8
    assert sorted(map(str, found)) == sorted(map(str, expected))


@pytest.mark.parametrize(
    ("actions", "message"),
    [
        ([protocol("catalogManaged"), metadata(column("id", "odd"))], "feature 'catalogManaged'"),
        ([{"protocol": {"minReaderVersion": 4, "minWriterVersion": 7}}], "reader version 4"),
        ([protocol("variantType"), metadata(column("v", "variant"))], "type 'variant'"),
        ([protocol()], "no metaData action"),
        ([metadata(ID)], "no protocol action"),
        ([protocol(), metadata(ID, ID)], "two columns are called 'id'"),
        ([protocol(), metadata(column("d", "decimal(39,0)"))], "column 'd'"),
        ([protocol(), metadata(ID, partitions=["p"])], "partition column 'p'"),
        ([protocol(), metadata(ID), {"add": {"size": 1}}], "action 3: a file has no path"),
        ([protocol(), metadata(ID), {"add": {"path": "a", "size": "x"}}], "invalid JSON"),
        ([protocol(), metadata(ID), {"add": {"path": "gone.parquet", "size": 1}}], "gone.parquet"),
        (
            [
                protocol(),
                metadata(ID, column("p", "date"), partitions=["p"]),
                {"add": {"path": "a", "size": 1, "partitionValues": {"p": "soon"}}},
            ],
            "'soon' is not a valid DATE",
        ),
    ],
)
def test_refusals(lochan, log, actions, message):
    log.commit(*actions)
    assert message in lochan.error(f"SELECT * FROM {log}")


@pytest.mark.parametrize(
    ("features", "id", "message"),
    [
        (["rowTracking"], ID, "'rowTracking'"),
        (
            ["identityColumns"],
            column("id", "long", **{"delta.identity.start": 1}),
            "identityColumns",
        ),
        (["allowColumnDefaults"], column("id", "long", CURRENT_DEFAULT="rand()"), "default"),
    ],
)
def test_unknown_duties_make_a_table_read_only(lochan, log, features, id, message):
    log.commit(protocol(writer_only=features), metadata(id), log.add({"id": [1]}))
    before = sorted(log.path.rglob("*"))
    assert ids(lochan, log) == [1]
    assert message in lochan.error(f"INSERT INTO {log} VALUES (2)")
    assert message in lochan.error(f"VACUUM {log}")
    assert sorted(log.path.rglob("*")) == before


def test_invariants_and_defaults_of_other_writers_hold(lochan, log):
    invariant = {"delta.invariants": json.dumps({"expression": {"expression": "id > 0"}})}
    log.commit(
        protocol(writer_only=["invariants", "allowColumnDefaults"]),
        metadata(column("id", "long", **invariant), column("n", "integer", CURRENT_DEFAULT="-3")),
    )
    assert "id > 0" in lochan.error(f"INSERT INTO {log} VALUES (0, 0)")
    lochan.sql(f"INSERT INTO {log} (id) VALUES (1)")
    assert lochan.rows(f"SELECT * FROM {log}") == [(1, -3)]


def test_a_default_outlasts_a_widening_but_not_a_rewrite(lochan, log):
    log.commit(
        protocol(writer_only=["allowColumnDefaults"]),
        metadata(column("id", "long"), column("n", "integer", CURRENT_DEFAULT="-3")),
    )
    retype = f"ALTER TABLE {log} ALTER COLUMN n TYPE {{}}; INSERT INTO {log} (id) VALUES ({{}})"
    assert "its default" not in lochan.run("sql", retype.format("BIGINT", 1)).stderr
    assert "n loses its default" in lochan.run("sql", retype.format("STRING", 2)).stderr
    assert lochan.rows(f"SELECT * FROM {log} ORDER BY id") == [(1, "-3"), (2, None)]


def test_a_damaged_log_never_crashes(lochan, log, tmp_path):
    checkpointed(log)
    chance = random.Random(7)
    outcomes = set()
    for attempt in range(40):
        copy = Log(shutil.copytree(log.path, tmp_path / str(attempt)))
        file = chance.choice([copy.file(0), copy.file(5), copy.file(4, "checkpoint.parquet")])
        data = bytearray(file.read_bytes())
        for _ in range(2):
            data[chance.randrange(len(data))] = chance.choice(b'"\\{}[],:0-u\0\xff')
        file.write_bytes(data[: chance.choice([None, None, chance.randrange(len(data))])])
        query = f"DESCRIBE HISTORY {copy}; SELECT * FROM {copy} WHERE id > 0"
        done = subprocess.run(lochan.command("sql", query), capture_output=True, check=False)
        outcomes.add(done.returncode)
    assert outcomes == {0, 1}


def test_many_files_are_replayed_and_planned_in_order(lochan, log):
    model = log.add({"id": [0]})
    files = [
        changed(
            model,
            path=f"{id}.parquet",
            partitionValues={"p": str(id % 7)},
            stats=json.dumps(bounds("id", id, id)),
        )
        for id in range(5000)
    ]
    log.commit(protocol(), metadata(ID, column("p", "integer"), partitions=["p"]))
    for start in range(0, 5000, 500):
        log.commit(*files[start : start + 500], *map(remove, files[start : start + 500 : 10]))
    live = [id for id in range(5000) if id % 10]
    listed = lochan.rows(f"SELECT file_path FROM delta.`{log.path}`.files")
    assert [int(os.path.basename(path).split(".")[0]) for (path,) in listed] == live
    expected = sum(id >= 1234 and id % 7 == 3 for id in live)
    assert files_read(lochan, log, "id >= 1234 AND p = 3") == expected


def test_a_former_name_finds_its_column_after_the_log_is_cleaned(lochan, log):
    lochan.sql(
        f"""CREATE TABLE {log} (a INT, l ARRAY<INT>, b INT, c INT) USING delta
                TBLPROPERTIES ('delta.checkpointInterval' = '4');
            INSERT INTO {log} VALUES (1, NULL, 2, 3);
            ALTER TABLE {log} RENAME COLUMN b TO x;
            ALTER TABLE {log} DROP COLUMN a;
            ALTER TABLE {log} ADD COLUMN d INT"""
    )
    for version in range(4):
        log.file(version).unlink()
    assert lochan.value(f"SELECT b FROM {log}") == 2
