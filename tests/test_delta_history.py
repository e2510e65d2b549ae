"""A Delta table's cost does not grow with its log: checkpoints, history on demand, and cleanup."""

import json
import os
import time
import uuid

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from delta_tables import Log
from deltalake import DeltaTable, QueryBuilder, write_deltalake

DAY = 86400


@pytest.fixture
def t(tmp_path):
    return Log(tmp_path / "t")


def create(lochan, t, **properties):
    settings = {"checkpointInterval": 3, **properties}
    listed = ", ".join(f"'delta.{key}' = '{value}'" for key, value in settings.items())
    lochan.sql(f"CREATE TABLE {t} (id BIGINT) TBLPROPERTIES ({listed})")


def insert(lochan, t, ids):
    done = lochan.run("sql", ";".join(f"INSERT INTO {t} VALUES ({id})" for id in ids))
    assert "failed" not in done.stderr


def age(paths, days):
    for path in paths:
        os.utime(path, (time.time() - days * DAY,) * 2)


def file_of(t, version, ending="json"):
    return t.path / f"{version:020}.{ending}"


def commits(t):
    return [int(commit.stem) for commit in t.commits()]


def checkpoints(t):
    return sorted(int(file.name[:20]) for file in t.path.glob("*.checkpoint.*"))


def ids(lochan, t, clause=""):
    return [id for (id,) in lochan.rows(f"SELECT id FROM {t} {clause} ORDER BY id")]


def peer_ids(t, version=None):
    query = QueryBuilder().register("t", DeltaTable(t.folder, version=version))
    return pa.table(query.execute("SELECT id FROM t ORDER BY id").read_all())["id"].to_pylist()


def history(lochan, t):
    return [row["version"] for row in lochan.sql(f"DESCRIBE HISTORY {t}")]


def test_only_history_reads_what_precedes_the_checkpoint(lochan, t):
    create(lochan, t)
    insert(lochan, t, range(1, 8))
    for file in (*t.commits()[:6], file_of(t, 3, "checkpoint.parquet")):
        file.unlink()
        os.mkfifo(file)  # whoever opens it fails, or waits until the test's time is up
    lochan.sql(f"INSERT INTO {t} VALUES (8); DELETE FROM {t} WHERE id = 1; DESCRIBE EXTENDED {t}")
    assert ids(lochan, t) == [*range(2, 9)]


def test_history_reaches_past_the_checkpoint(lochan, t):
    create(lochan, t, checkpointInterval=2)
    lochan.sql(
        f"INSERT INTO {t} VALUES (1); ALTER TABLE {t} ADD COLUMN gone INT;"
        f"INSERT INTO {t} VALUES (2, 20); ALTER TABLE {t} DROP COLUMN gone;"
        f"ALTER TABLE {t} ADD COLUMN gone STRING; INSERT INTO {t} VALUES (3, 'new')"
    )
    assert history(lochan, t) == [6, 5, 4, 3, 2, 1, 0]
    assert lochan.value(f"SELECT count(*) FROM {t}.snapshots") == 7
    assert lochan.value(f"SELECT count(*) FROM {t}.files VERSION AS OF 1") == 1
    old = [(1, None), (2, 20)]
    assert lochan.rows(f"SELECT * FROM {t} VERSION AS OF 3 ORDER BY id") == old
    assert lochan.rows(f"SELECT id FROM table_changes('{t}', 1, 1)") == [(1,)]
    lochan.sql(f"RESTORE TABLE {t} TO VERSION AS OF 3")
    assert lochan.rows(f"SELECT * FROM {t} ORDER BY id") == old
    lochan.sql(f"DELETE FROM {t}; RESTORE TABLE {t} TO VERSION AS OF 7")
    assert t.actions("add")
    assert not t.actions("metaData")


def test_checkpoints_thin_out_as_the_table_grows(lochan, t):
    def add_files(first, count):
        rows = pa.table({"id": range(count), "p": range(first, first + count)})
        write_deltalake(t.folder, rows, partition_by="p", mode="append")

    def commit_up_to(version):
        while t.version() < version - 1:
            t.append({"commitInfo": {}})
        lochan.sql(f"INSERT INTO {t} VALUES (0, 0)")

    add_files(0, 250)
    for version in (10, 20, 30, 40):
        commit_up_to(version)
    assert checkpoints(t) == [10, 40]
    add_files(250, 20)
    commit_up_to(50)
    assert checkpoints(t) == [10, 40, 50]
    assert len(peer_ids(t)) == 275


def test_cleanup_keeps_the_table_as_it_was_at_the_cutoff(lochan, t):
    create(lochan, t)
    insert(lochan, t, range(1, 11))
    gone = [file_of(t, 5, "crc"), t.path / f".{5:020}.json.crc"]
    gone += [file_of(t, first, f"{first + 1:020}.compacted.json") for first in (1, 6)]
    gone.append(file_of(t, 4, f"checkpoint.{1:010}.{2:010}.parquet"))
    kept = [file_of(t, 6, "crc"), file_of(t, 7, f"{8:020}.compacted.json"), t.path / "notes.txt"]
    for file in gone + kept:
        file.write_text("{}")
    age(t.path.iterdir(), 29)
    age(t.commits()[:9], 32)
    insert(lochan, t, (11, 12))
    assert (commits(t), checkpoints(t)) == ([*range(6, 13)], [6, 9, 12])
    assert not any(file.exists() for file in gone)
    for file in kept:
        file.unlink()
    assert history(lochan, t) == [*range(12, 5, -1)]
    assert ids(lochan, t) == peer_ids(t) == [*range(1, 13)]
    assert ids(lochan, t, "VERSION AS OF 7") == peer_ids(t, 7) == [*range(1, 8)]
    assert "no version 5" in lochan.error(f"SELECT * FROM {t} VERSION AS OF 5")
    write_deltalake(t.folder, pa.table({"id": [13]}), mode="append")
    assert ids(lochan, t)[-1] == 13


@pytest.mark.parametrize(
    ("properties", "days", "first"),
    [
        ({}, 29, 0),
        ({"logRetentionDuration": "interval 2 days"}, 4, 3),
        ({"logRetentionDuration": "interval 6 weeks"}, 40, 0),
        ({"enableExpiredLogCleanup": "false"}, 400, 0),
    ],
)
def test_cleanup_follows_the_properties(lochan, t, properties, days, first):
    create(lochan, t, **properties)
    insert(lochan, t, range(1, 6))
    age(t.path.iterdir(), days)
    insert(lochan, t, [6])
    assert commits(t) == [*range(first, 7)]


def test_cleanup_stops_at_a_young_commit_and_at_a_damaged_checkpoint(lochan, t):
    create(lochan, t, checkpointInterval=2)
    insert(lochan, t, range(1, 8))
    damaged = file_of(t, 4, "checkpoint.parquet")
    damaged.write_bytes(damaged.read_bytes()[:-20])
    age([file for file in t.path.iterdir() if file != file_of(t, 6)], 40)
    insert(lochan, t, [8])
    assert commits(t) == [*range(2, 9)]
    assert ids(lochan, t, "VERSION AS OF 5") == [1, 2, 3, 4, 5]


def test_cleanup_keeps_sidecars_that_are_used_or_young(lochan, t):
    create(lochan, t, checkpointInterval=2, checkpointPolicy="v2")
    insert(lochan, t, range(1, 6))
    sidecars = t.path / "_sidecars"
    sidecars.mkdir()
    for version in (2, 4):
        classic = file_of(t, version, "checkpoint.parquet")
        actions = pq.read_table(classic)
        files = actions.filter(actions["add"].is_valid()).select(["add", "remove"])
        sidecar = sidecars / f"{version}.parquet"
        pq.write_table(files, sidecar)
        named = {"path": sidecar.name, "sizeInBytes": sidecar.stat().st_size, "modificationTime": 1}
        lines = [{kind: t.newest(kind)} for kind in ("protocol", "metaData")]
        lines += [{"checkpointMetadata": {"version": version}}, {"sidecar": named}]
        text = "\n".join(map(json.dumps, lines))
        file_of(t, version, f"checkpoint.{uuid.uuid4()}.json").write_text(text)
        classic.unlink()
    age([*t.path.iterdir(), *sidecars.iterdir()], 40)
    (sidecars / "young.parquet").write_text("being written")
    insert(lochan, t, [6])
    assert sorted(file.name for file in sidecars.iterdir()) == ["4.parquet", "young.parquet"]
    assert ids(lochan, t, "VERSION AS OF 5") == peer_ids(t, 5) == [1, 2, 3, 4, 5]


def test_beside_another_table_cleanup_waits_for_vacuum(lochan, t):
    create(lochan, t, checkpointInterval=2, deletedFileRetentionDuration="interval 0 days")
    insert(lochan, t, [1])
    lochan.run("convert", t.folder, "--to", "iceberg")
    lochan.sql(f"DELETE FROM {t} WHERE id = 1; INSERT INTO {t} VALUES (3), (4)")
    lochan.sql(f"INSERT INTO {t} VALUES (5); DELETE FROM {t} WHERE id = 3")
    insert(lochan, t, [6, 7])
    age(t.path.iterdir(), 40)
    insert(lochan, t, [8])
    assert commits(t)[0] == 4
    (removed,) = t.actions("remove", 5)
    lochan.sql(f"VACUUM {t} RETAIN 0 HOURS FORCE")
    assert not (t.folder / removed["path"]).exists()
    insert(lochan, t, [9, 10])
    lochan.sql(f"VACUUM {t} RETAIN 0 HOURS FORCE")
    assert commits(t)[0] == 6
    assert ids(lochan, t) == peer_ids(t) == [*range(4, 11)]
    assert lochan.rows(f"SELECT id FROM iceberg.`{t.folder}`") == [(1,)]
