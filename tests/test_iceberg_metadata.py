"""Directory tables, table properties, and metadata that other writers or damage have left."""

import gzip
import json
import os
import random
import shutil
import struct
import subprocess
import zlib
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from uuid import UUID

import fastavro
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from iceberg_files import Avro, Directory, local, peer_catalog
from pyiceberg.table import StaticTable
from pyroaring import BitMap

IDS = "SELECT id FROM {t} ORDER BY id"


@pytest.fixture
def table(lochan, tmp_path):
    table = Directory(lochan, tmp_path / "t")
    table.rows("""
        CREATE TABLE {t} (id INT, p STRING) PARTITIONED BY (p)
            TBLPROPERTIES ('write.delete.mode' = 'merge-on-read');
        INSERT INTO {t} VALUES (1, 'a'), (2, 'a'), (3, 'b')""")
    return table


def peer_ids(table):
    rows = StaticTable.from_metadata(str(table.metadata_path)).scan().to_arrow()
    return sorted(rows["id"].to_pylist())


@pytest.mark.parametrize("hint", ["1", "99", "", "nonsense", None])
def test_the_version_hint_is_only_a_hint(table, hint):
    path = table.folder / "metadata/version-hint.text"
    path.unlink() if hint is None else path.write_text(hint)
    checksum = path.with_name(".version-hint.text.crc")
    checksum.write_bytes(b"crc\0")
    assert table.rows("INSERT INTO {t} VALUES (4, 'b'); SELECT count(*) FROM {t}") == [(4,)]
    assert path.read_text() == "3"
    assert not checksum.exists()


def test_a_catalog_table_by_path_is_a_guess(lochan):
    catalog = peer_catalog(lochan)
    lochan.sql("CREATE TABLE db.t (id INT); INSERT INTO db.t VALUES (1)")
    folder = local(catalog.load_table("db.t").location())
    done = lochan.run("sql", "--format", "csv", f"SELECT * FROM '{folder}'")
    assert done.stdout.split() == ["id", "1"]
    assert "guessed" in done.stderr
    assert "read-only" in lochan.error(f"INSERT INTO iceberg.`{folder}` VALUES (2)")


def test_a_moved_table_reads_from_where_it_lies(table, tmp_path):
    table.rows("DELETE FROM {t} WHERE id = 1")
    table.folder = shutil.move(table.folder, tmp_path / "elsewhere")
    assert table.rows(IDS) == [(2,), (3,)]
    assert "moved or copied" in table.error("INSERT INTO {t} VALUES (4, 'b')")


def test_gzip_and_cleaning_of_old_metadata(table):
    table.rows("""
        ALTER TABLE {t} SET TBLPROPERTIES ('write.metadata.compression-codec' = 'gzip',
            'write.metadata.previous-versions-max' = '1',
            'write.metadata.delete-after-commit.enabled' = 'true');
        INSERT INTO {t} VALUES (4, 'b'); INSERT INTO {t} VALUES (5, 'b')""")
    files = sorted(table.folder.glob("metadata/*.json"))
    assert [file.name for file in files] == ["v4.gz.metadata.json", "v5.gz.metadata.json"]
    log = json.loads(gzip.decompress(files[1].read_bytes()))["metadata-log"]
    assert [entry["metadata-file"] for entry in log] == [str(files[0])]
    assert len(table.rows(IDS)) == 5


def test_no_commit_is_lost_while_old_metadata_is_cleaned(table):
    table.rows("""
        ALTER TABLE {t} SET TBLPROPERTIES ('write.metadata.previous-versions-max' = '1',
            'write.metadata.delete-after-commit.enabled' = 'true')""")

    def insert(key):
        script = table.statement(f"INSERT INTO {{t}} VALUES ({key}, 'c')")
        return subprocess.run(table.lochan.command("sql", script), check=False).returncode

    keys = range(10, 40)
    with ThreadPoolExecutor(5) as pool:
        statuses = list(pool.map(insert, keys))
    # A writer that falls two whole commits behind at the last moment cannot know its outcome.
    assert set(statuses) - {4} == {0}
    found = Counter(key for (key,) in table.rows(IDS))
    assert max(found.values()) == 1
    assert all(found[key] for key, status in zip(keys, statuses, strict=True) if status == 0)


def test_a_large_manifest_is_read_whole_and_in_order(table):
    (manifest,) = table.manifests(0)
    entry, count = manifest.records[0], 4000
    manifest.records = [
        entry | {"data_file": entry["data_file"] | {"file_path": f"/{i}", "record_count": i}}
        for i in range(count)
    ]
    manifest.save("null")
    assert table.rows("SELECT record_count FROM {t}.files") == [(i,) for i in range(count)]


def test_what_is_not_understood_survives(table):
    metadata = table.metadata()
    extra = {"text": 'a "}], \\', "numbers": [1.50, 2**63]}
    metadata["x-table"] = metadata["snapshots"][0]["x-snapshot"] = extra
    metadata["refs"]["main"]["x-ref"] = metadata["schemas"][0]["fields"][0]["x-field"] = extra
    metadata["last-updated-ms"] += 10**9
    table.save(metadata)
    table.rows("ALTER TABLE {t} ADD COLUMN v INT; INSERT INTO {t} VALUES (4, 'b', 0)")
    after = table.metadata()
    assert after["x-table"] == after["snapshots"][0]["x-snapshot"] == extra
    assert after["refs"]["main"]["x-ref"] == after["schemas"][1]["fields"][0]["x-field"] == extra
    assert after["snapshot-log"][-1]["timestamp-ms"] > metadata["last-updated-ms"]


def test_the_earliest_form_of_format_1_is_extended(lochan, tmp_path):
    table = Directory(lochan, tmp_path / "t")
    table.rows("""CREATE TABLE {t} PARTITIONED BY (id) TBLPROPERTIES ('format-version' = '1')
                  AS SELECT 1 AS id""")
    paths = [str(manifest.path) for manifest in table.manifests(0)]
    metadata = table.metadata()
    for key in ("schemas", "partition-specs", "sort-orders", "refs", "last-partition-id"):
        del metadata[key]
    del metadata["partition-spec"][0]["field-id"], metadata["snapshots"][0]["manifest-list"]
    metadata["snapshots"][0]["manifests"] = paths
    table.save(metadata)
    table.rows("""
        ALTER TABLE {t} SET TBLPROPERTIES ('format-version' = '2'); INSERT INTO {t} VALUES (2)""")
    assert table.rows(IDS) == [(1,), (2,)]
    assert [m["existing_rows_count"] for m in Avro(table.manifest_list()).records] == [0, 1]


def test_merged_manifests_keep_sequence_numbers(table):
    table.rows(
        "ALTER TABLE {t} SET TBLPROPERTIES ('commit.manifest.min-count-to-merge' = '3');"
        "DELETE FROM {t} WHERE id = 1;"
        + "".join(f"INSERT INTO {{t}} VALUES ({i}, 'a');" for i in range(4, 10))
    )
    manifests = table.manifests(0)
    assert len(manifests) == 2
    assert [entry["sequence_number"] for entry in manifests[1].records] == [1, 1, 3, 4, 5, 6, 7]
    assert table.rows("SELECT id FROM {t} WHERE p = 'a'") == [(i,) for i in (2, *range(4, 10))]
    assert peer_ids(table) == list(range(2, 10))


def test_metrics_modes(lochan):
    (row,) = lochan.sql("""
        CREATE TABLE t (a STRING, b STRING, c STRING, d STRING) TBLPROPERTIES (
            'write.metadata.metrics.default' = 'counts', 'write.metadata.metrics.column.b' = 'none',
            'write.metadata.metrics.column.c' = 'truncate(2)',
            'write.metadata.metrics.column.d' = 'full');
        INSERT INTO t VALUES ('abc', 'abc', 'abc', 'abcdefghijklmnopqrstuvwxyz');
        SELECT readable_metrics FROM t.files""")
    metrics = [(m["value_count"], m["upper_bound"]) for m in row["readable_metrics"].values()]
    assert metrics == [(1, None), (None, None), (1, "ac"), (1, "abcdefghijklmnopqrstuvwxyz")]


@pytest.mark.parametrize(
    ("key", "value", "words"),
    [
        ("format-version", "3", "format version 3"),
        ("format-version", "1", "cannot go back"),
        ("write.delete.mode", "lazy", "merge-on-read"),
        ("write.metadata.metrics.default", "truncate(0)", "metrics mode"),
        ("write.parquet.compression-codec", "zip", "zip"),
        ("schema.name-mapping.default", "{", "name-mapping"),
        ("write.data.path", "data", "absolute path"),
        ("write.metadata.path", "", "absolute path"),
        ("current-snapshot-id", "1", "reserved"),
    ],
)
def test_bad_properties_are_refused(table, key, value, words):
    assert words in table.error(f"ALTER TABLE {{t}} SET TBLPROPERTIES ('{key}' = '{value}')")
    assert table.metadata_path.name == "v2.metadata.json"


def test_an_unknown_transform_reads_unpruned(table):
    metadata = table.metadata()
    metadata["partition-specs"][0]["fields"][0]["transform"] = "zorder"
    table.save(metadata)
    assert table.rows("SELECT id FROM {t} WHERE p = 'b'") == [(3,)]
    assert "transform" in table.error("INSERT INTO {t} VALUES (4, 'b')")


def test_equality_deletes_apply_to_older_files_of_their_partition(table, tmp_path):
    table.rows("DELETE FROM {t} WHERE id = 1; INSERT INTO {t} VALUES (2, 'a')")
    table.delete_by_equality(tmp_path / "keys.parquet", [2, 3])
    assert table.rows(IDS) == [(1,), (2,), (3,)]
    assert table.rows("OPTIMIZE {t}; SELECT count(*) FROM {t}.delete_files")[-1] == (0,)
    assert peer_ids(table) == [1, 2, 3]


def test_deletion_vectors_of_format_3(lochan, tmp_path):
    table = Directory(lochan, tmp_path / "t")
    count, source, path = 300_000, tmp_path / "rows.parquet", tmp_path / "vector.puffin"
    pq.write_table(pa.table({"id": range(count)}), source)
    table.rows(f"""
        CREATE TABLE {{t}} TBLPROPERTIES ('write.delete.mode' = 'merge-on-read')
            AS SELECT * FROM '{source}';
        DELETE FROM {{t}} WHERE id = 0""")
    deleted = BitMap([5, 9, *range(65_536, 131_072, 3), *range(140_000, 280_000)])
    deleted.run_optimize()
    body = b"\xd1\xd3\x39\x64" + struct.pack("<QI", 1, 0) + deleted.serialize()
    blob = struct.pack(">I", len(body)) + body + struct.pack(">I", zlib.crc32(body))
    path.write_bytes(b"PFA1" + blob)
    (manifest,) = table.manifests(1)
    manifest.schema["fields"][-1]["type"]["fields"] += [
        {"name": "content_offset", "field-id": 144, "type": "long"},
        {"name": "content_size_in_bytes", "field-id": 145, "type": "long"},
    ]
    manifest.records[0]["data_file"] |= {
        "file_path": str(path),
        "file_format": "PUFFIN",
        "record_count": len(deleted),
        "content_offset": 4,
        "content_size_in_bytes": len(blob),
    }
    manifest.save()
    table.save(table.metadata() | {"format-version": 3})
    query = "SELECT count(*), sum(id) FROM {t}"
    assert table.rows(query) == [(count - len(deleted), sum(range(count)) - sum(deleted))]
    assert "format version 3" in table.error("DELETE FROM {t}")
    path.write_bytes(b"PFA1" + blob[:50] + b"?" + blob[51:])
    assert "checksum" in table.error(query)


def test_damaged_metadata_is_named(table):
    good = table.metadata()
    variant = json.loads(json.dumps(good["schemas"]).replace('"int"', '"variant"'))
    for edit, words in [
        ({"format-version": 4}, "version 4"),
        ({"current-schema-id": 9}, "schema 9"),
        ({"default-spec-id": 9}, "spec 9"),
        ({"current-snapshot-id": 9}, "main branch"),
        ({"snapshots": []}, "missing"),
        ({"snapshots": [7]}, "invalid JSON"),
        ({"location": 7}, "location"),
        ({"schemas": variant}, "variant"),
        ({"properties": {"encryption.key-id": "k"}}, "encrypted"),
    ]:
        table.save(good | edit)
        message = table.error(IDS)
        assert words in message
        assert "v2.metadata.json" in message


def test_files_cut_short_never_lose_rows_silently(table):
    for path in (table.manifests(0)[0].path, table.manifest_list(), table.metadata_path):
        whole = path.read_bytes()
        header_end = whole.index(whole[-16:]) + 16 if path.suffix == ".avro" else 1
        for size in (0, header_end, len(whole) - 1):
            path.write_bytes(whole[:size])
            assert path.name in table.error(IDS)
        path.write_bytes(whole)


def test_random_damage_never_crashes(table):
    table.rows("DELETE FROM {t} WHERE id = 1")
    files = [*table.manifests(0), *table.manifests(1), Avro(table.manifest_list())]
    for file in files:
        file.save("null")
    chance = random.Random(7)
    script = table.statement("SELECT * FROM {t} WHERE id > 1 AND p < 'b'; SELECT * FROM {t}.files")
    command, statuses = table.lochan.command("sql", script), set()
    for path in [file.path for file in files] + [table.metadata_path]:
        whole = path.read_bytes()
        start = whole.index(whole[-16:]) if path.suffix == ".avro" else 0
        for _ in range(20):
            damaged = bytearray(whole)
            damaged[chance.randrange(start, len(whole))] = chance.choice(b'\0\1\2\x7f\xff"{9')
            path.write_bytes(damaged)
            statuses.add(subprocess.run(command, capture_output=True, check=False).returncode)
        path.write_bytes(whole)
    assert statuses == {0, 1}


def test_a_table_behind_a_link_is_writable(table, tmp_path):
    link = tmp_path / "link"
    link.symlink_to(table.folder)
    Directory(table.lochan, link).rows("""
        INSERT INTO {t} VALUES (4, 'b'); DELETE FROM {t} WHERE id = 1; OPTIMIZE {t};
        VACUUM {t} RETAIN 0 HOURS FORCE""")
    link.unlink()
    assert str(link) not in table.metadata_path.read_text()
    assert len(list(table.folder.rglob("*.parquet"))) == 2
    assert peer_ids(table) == [2, 3, 4]
    copy = Directory(table.lochan, shutil.copytree(table.folder, tmp_path / "copy"))
    assert "moved or copied" in copy.error("DELETE FROM {t}")


def test_vacuum_by_path_spares_what_a_catalog_has_added(table):
    catalog = peer_catalog(table.lochan)
    catalog.register_table("db.t", str(table.metadata_path))
    table.lochan.sql("INSERT INTO db.t VALUES (4, 'b')")
    for path in table.folder.rglob("*"):
        os.utime(path, (0, 0))
    assert "through that catalog" in table.error("VACUUM {t}")
    assert table.lochan.rows("VACUUM db.t; SELECT count(*) FROM db.t")[-1] == (4,)


@pytest.mark.parametrize("block_bytes", [16000, 64000])
@pytest.mark.parametrize(("content", "total"), [(0, "total-data-files"), (1, "total-delete-files")])
def test_a_manifest_list_cut_between_blocks_is_refused(table, block_bytes, content, total):
    table.rows("DELETE FROM {t} WHERE id = 1")
    listed, metadata = Avro(table.manifest_list()), table.metadata()
    live = sorted(listed.records, key=lambda record: record["content"] == content)
    spent = live[0] | {"added_files_count": 0, "existing_files_count": 0}
    with listed.path.open("wb") as file:
        records = [live[0], *[spent] * 1000, live[1]]
        fastavro.writer(file, listed.schema, records, sync_interval=block_bytes)
    # Totals that a writer got wrong do not count against a list that is whole.
    metadata["snapshots"][-1]["summary"][total] = "7"
    table.save(metadata)
    assert table.rows(IDS) == [(2,), (3,)]
    whole = listed.path.read_bytes()
    listed.path.write_bytes(whole[: whole.rindex(whole[-16:], 0, -16) + 16])
    assert f"cut short: it leads to 0 files, but {total}" in table.error(IDS)


def edit_metrics(table, **columns):
    (manifest,) = table.manifests(0)
    for name, values in columns.items():
        pairs = [{"key": key, "value": value} for key, value in values.items()]
        manifest.records[0]["data_file"][name] = pairs
    manifest.save()


def test_counts_that_leave_out_null_structs_delete_no_other_row(lochan, tmp_path):
    table = Directory(lochan, tmp_path / "t")
    table.rows("""
        CREATE TABLE {t} (id INT, s STRUCT<x: DOUBLE>);
        INSERT INTO {t} VALUES (1, named_struct('x', 5.0)), (2, NULL)""")
    edit_metrics(table, value_counts={3: 1}, null_value_counts={3: 0})  # as Java writes them
    assert table.rows("SELECT id FROM {t} WHERE s.x IS NULL") == [(2,)]
    assert table.rows("DELETE FROM {t} WHERE s.x > 0;" + IDS) == [(2,)]


def test_uuid_bounds_that_java_joined_as_signed_hide_no_row(lochan, tmp_path):
    table = Directory(lochan, tmp_path / "t")
    keys = [UUID(int=first << 120) for first in (0x10, 0x70, 0x20, 0xF0)]
    values = ", ".join(f"('{key}')" for key in keys)
    table.rows(f"""
        CREATE TABLE {{t}} (u UUID) TBLPROPERTIES ('write.parquet.row-group-limit' = '2');
        INSERT INTO {{t}} VALUES {values}""")
    edit_metrics(table, upper_bounds={1: keys[1].bytes})
    assert table.rows(f"SELECT count(*) FROM {{t}} WHERE u = '{keys[3]}'") == [(1,)]


def test_a_copied_warehouse_never_touches_the_original(lochan, tmp_path):
    lochan.sql("CREATE TABLE old AS SELECT 1 AS id; ALTER TABLE old RENAME TO t")
    copy = type(lochan)(shutil.copytree(lochan.warehouse, tmp_path / "copy"))
    (tmp_path / "link").symlink_to(lochan.warehouse)
    type(lochan)(tmp_path / "link").sql("INSERT INTO t VALUES (2)")
    for statement in ("DELETE FROM t", "VACUUM t RETAIN 0 HOURS FORCE"):
        assert "moved or copied" in copy.error(statement)
    assert copy.rows("SELECT * FROM t; DROP TABLE t PURGE") == [(1,)]
    assert lochan.rows("SELECT * FROM t") == [(1,), (2,)]
    moved = type(lochan)(lochan.warehouse.rename(tmp_path / "moved"))
    assert moved.rows("SELECT * FROM t") == [(1,), (2,)]


def test_a_table_whose_id_is_spelled_with_escapes_can_be_written(table):
    table.rows("ALTER TABLE {t} SET TBLPROPERTIES ('commit.retry.total-timeout-ms' = '0')")
    uuid = table.metadata()["table-uuid"]
    text = table.metadata_path.read_text()
    table.metadata_path.write_text(text.replace(uuid, uuid.replace("-", r"\u002d")))
    assert table.rows("INSERT INTO {t} VALUES (4, 'b');" + IDS) == [(1,), (2,), (3,), (4,)]
