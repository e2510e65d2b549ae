"""The fuzzer's first inputs: files that the command writes, and statements that read them."""

import gzip
import io
import json
import os
import random
import re
import struct
import subprocess
import tempfile
from contextlib import contextmanager
from decimal import Decimal
from pathlib import Path

import delta_logs
import fastavro
import handmade_parquet
import hudi_tables
import pyarrow as pa
import pyarrow.parquet as pq
import pyroaring
import pytest
import zstandard
from iceberg_files import Directory
from lochan_command import ROOT

HERE = "/proc/self/cwd"
TABLE = f"'{HERE}/t'"
KEPT, FUZZED, NAME_FUZZED = "=*/"

PLAIN = "id INT, name STRING, ts TIMESTAMP"
PLAIN_ROWS = "(1, 'a', '2024-01-01'), (2, 'a', '2024-01-01'), (3, NULL, '1969-12-31')"
RICH = """id INT, name STRING, ts TIMESTAMP, price DECIMAL(9,2), big DECIMAL(30,3), ratio DOUBLE,
    day DATE, ok BOOLEAN, raw BINARY, tags ARRAY<STRING>, counts MAP<STRING, BIGINT>,
    place STRUCT<x: FLOAT, y: ARRAY<INT>>"""
RICH_ROWS = """(1, 'a', '2024-01-01', 1.5, 7, 0.25, '2024-02-29', true, X'00FF', array('x', NULL),
    map('k', 1), named_struct('x', 1, 'y', array(1, 2))),
    (2, 'a', '2024-01-01', -1.5, 7, 2, '2024-02-29', true, X'00FF', NULL, NULL, NULL),
    (3, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL)"""
SCAN = "SELECT * FROM {t}"
FILTER = "SELECT count(*), max(id) FROM {t} WHERE id > 1 AND (name = 'a' OR ts < '2024-01-02')"
DELETE = "DELETE FROM {t} WHERE id = 2"
UPDATE = "UPDATE {t} SET id = id + 10 WHERE id = 1"
INSERT = "INSERT INTO {t} (id, name) VALUES (7, 'b')"
VACUUM = "VACUUM {t} RETAIN 0 HOURS FORCE"
# Each seed takes one of these, since a short script is a quick one.
USES = [
    [SCAN],
    [FILTER, "SELECT * FROM {t}.files"],
    ["DESCRIBE HISTORY {t}", "SHOW CREATE TABLE {t}", "SELECT * FROM {t}.partitions"],
    [INSERT, "EXPLAIN " + FILTER],
    ["DELETE FROM {t} WHERE id = 3", "SELECT * FROM {t}.snapshots"],
    ["OPTIMIZE {t}", VACUUM],
]


def pack(files, script=(), kind_of=lambda name: FUZZED):
    entries = [(kind_of(name), name, content) for name, content in files.items()]
    lines = (" ".join(line.replace("{t}", TABLE).split()) for line in script)
    entries.append((KEPT if files else FUZZED, "script", "\n".join(lines).encode()))
    return b"".join(f"\n@@@{kind}{name}\n".encode() + content for kind, name, content in entries)


def fuzzing(pattern, otherwise=KEPT):
    return lambda name: FUZZED if re.search(pattern, name) else otherwise


def files_in(folder):
    paths = sorted(path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in paths}


def create(columns, using, partitioning="", properties=None):
    pairs = ", ".join(f"'{key}' = '{value}'" for key, value in (properties or {}).items())
    return [
        f"CREATE TABLE {{t}} ({columns}) USING {using}"
        + (f" PARTITIONED BY ({partitioning})" if partitioning else "")
        + (f" TBLPROPERTIES ({pairs})" if pairs else ""),
        f"INSERT INTO {{t}} VALUES {RICH_ROWS if columns == RICH else PLAIN_ROWS}",
    ]


def without_old_metadata(files):
    versions = [name for name in files if name.endswith(".metadata.json")]
    return {name: content for name, content in files.items() if name not in versions[:-1]}


def as_plain_avro(content):
    """A file of one block, which the seeder marked in place of compressing it."""
    marker = content[-16:]
    header, block, _ = content.split(marker)
    stored = io.BytesIO(block)
    count, records = (fastavro.schemaless_reader(stored, kind) for kind in ("long", "bytes"))
    block = hudi_tables.datum("long", count) + hudi_tables.datum("bytes", records[2:])
    return header.replace(b"\x0edeflate", b"\x08null") + marker + block + marker


def in_many_forms(table):
    """As pyarrow writes it, in the encodings and codecs that Lochan only reads."""
    encodings = {
        "id": "DELTA_BINARY_PACKED",
        "name": "DELTA_BYTE_ARRAY",
        "ts": "BYTE_STREAM_SPLIT",
        "raw": "DELTA_LENGTH_BYTE_ARRAY",
        "ratio": "BYTE_STREAM_SPLIT",
        "big": "DELTA_BYTE_ARRAY",
        "ok": "RLE",
    }
    usual = {"compression": "none", "store_schema": False, "write_page_index": True}
    for options in [
        {"data_page_size": 1, "write_batch_size": 8, "row_group_size": 24},
        {"use_dictionary": False, "column_encoding": encodings, "data_page_version": "2.0"},
        {"use_deprecated_int96_timestamps": True, "store_decimal_as_integer": True},
        *({"compression": codec} for codec in ("snappy", "gzip", "brotli", "lz4", "zstd")),
    ]:
        out = io.BytesIO()
        pq.write_table(table, out, **usual | options)
        yield out.getvalue()


def varied_rows():
    rng = random.Random(1)

    def column(kind, make):
        return pa.array([None if rng.random() < 0.2 else make() for _ in range(40)], kind)

    def number():
        return rng.randrange(100)

    def text():
        return "é" * rng.randrange(4) + str(number() % 5)

    place = pa.struct([("x", pa.float32()), ("y", pa.list_(pa.list_(pa.int64())))])
    return pa.table(
        {
            "id": column(pa.int32(), number),
            "name": column(pa.string(), text),
            "ts": column(pa.timestamp("ms"), number),
            "raw": column(pa.binary(), text),
            "ratio": column(pa.float64(), rng.random),
            "big": column(pa.decimal128(30, 3), lambda: Decimal(number())),
            "price": column(pa.decimal128(9, 2), lambda: Decimal(number())),
            "ok": column(pa.bool_(), lambda: number() < 50),
            "small": column(pa.uint8(), number),
            "clock": column(pa.time32("ms"), number),
            "fixed": column(pa.binary(3), lambda: rng.randbytes(3)),
            "counts": column(pa.map_(pa.string(), pa.int16()), lambda: [(text(), number())]),
            "place": column(place, lambda: {"x": 1, "y": [[number(), None], [], None]}),
        }
    )


class Seeds:
    """Has a method for each target, which yields its inputs."""

    def __init__(self, build):
        self.build = build

    @contextmanager
    def folder(self):
        with tempfile.TemporaryDirectory() as name:
            yield Path(name)

    def run(self, folder, statements, *options):
        text = ";\n".join(statements).replace("{t}", TABLE)
        command = [self.build / "lochan_seeder", "sql", "--warehouse", HERE, *options, text]
        done = subprocess.run(command, cwd=folder, capture_output=True, check=False)
        assert done.returncode == 0, done.stderr.decode(errors="replace")
        return done.stdout

    def table(self, *statements):
        with self.folder() as folder:
            self.run(folder, statements)
            return files_in(folder)

    def printed(self, form):
        with self.folder() as folder:
            return self.run(folder, [*create(RICH, "iceberg"), SCAN], "--format", form)

    def thrift(self):
        for content in (self.printed("parquet"), next(in_many_forms(varied_rows()))):
            (size,) = struct.unpack("<I", content[-8:-4])
            yield pack({"data": content[-8 - size : -8]})
            yield pack({"data": content[4:200]})

    def roaring(self):
        deleting = create(PLAIN, "delta", "", {"delta.enableDeletionVectors": "true"})
        for name, content in self.table(*deleting, DELETE).items():
            if name.endswith(".bin"):  # a version, a size and a magic number come first
                yield pack({"data": content[9:-4]})
        runs = [*range(9, 900), *range(70000, 70009)]
        for members in (range(0, 9000, 2), runs, [*runs, *range(0, 1 << 20, 1 << 17), 1 << 40]):
            yield pack({"data": pyroaring.BitMap64(members, optimize=True).serialize()})

    def avro(self):
        for name, content in self.table(*create(PLAIN, "iceberg", "day(ts)")).items():
            if name.endswith(".avro"):
                yield pack({"data": content})
        decimal = {"logicalType": "decimal", "precision": 4, "scale": 1}
        columns = [
            ("float", 1.5),
            ("double", 2.5),
            ("boolean", True),
            ({"type": "enum", "name": "E", "symbols": ["A", "B"]}, "B"),
            ({"type": "fixed", "name": "F", "size": 2, **decimal}, b"\0\7"),
            ("F", b"\1\7"),
            ({"type": "bytes", **decimal}, b"\7"),
            ({"type": "fixed", "name": "U", "size": 16, "logicalType": "uuid"}, bytes(16)),
            ({"type": "int", "logicalType": "time-millis"}, 5),
            ({"type": "long", "logicalType": "timestamp-millis"}, 5),
            ({"type": "map", "values": {"type": "array", "items": "string"}}, {"k": ["a", "é"]}),
            ({"type": "array", "items": hudi_tables.record("R", {"n": "long"})}, [{"n": 1}]),
        ]
        schema = hudi_tables.record("Row", {f"c{i}": kind for i, (kind, _) in enumerate(columns)})
        rows = [{f"c{i}": value for i, (_, value) in enumerate(columns)}, {}]
        for codec in ("null", "deflate"):
            out = io.BytesIO()
            fastavro.writer(out, schema, rows, codec)
            yield pack({"data": out.getvalue()})

    def old_parquet(self):
        """Two-level lists, bit-packed levels, ALP and Hadoop's LZ4, made byte by byte."""
        made = handmade_parquet
        repeated = made.leaf("id", repetition=made.REPEATED)
        listed = made.page(3, made.levels(0, 1, 0) + made.levels(1, 1, 1) + made.ints(1, 2, 3))
        packed = made.page(2, b"\xc0" + made.ints(1, 2), level_encoding=made.BIT_PACKED)
        alp = struct.pack("<BBBiIBBHqB2BHd", 0, 0, 3, 2, 4, 1, 0, 1, 5, 8, 1, 2, 1, 0.5)
        lz4 = struct.pack(">II", 8, 9) + b"\x80" + made.ints(1, 2)
        for column, page, codec in [
            (made.group("list", made.REQUIRED, repeated, converted=made.LIST), listed, 0),
            (made.leaf("id", repetition=made.OPTIONAL), packed, 0),
            (made.leaf("id", made.DOUBLE), made.page(2, alp, made.ALP), 0),
            (made.leaf("id"), made.page(2, lz4, plain_size=8), 5),
        ]:
            with self.folder() as folder:
                yield made.write(folder / "f", [column], 2, [[page]], codec).read_bytes()

    def parquet(self):
        rows = varied_rows()
        narrow = [rows.select(rows.column_names[at : at + 3]) for at in range(0, 13, 3)]
        scan = "SELECT * FROM 'f.parquet'"
        for content in (self.printed("parquet"), *list(in_many_forms(rows))[:3]):
            yield pack({"f.parquet": content}, [scan + " WHERE id > 90 AND name < 'z' OR big = 7"])
        for content in (*(form for part in narrow for form in in_many_forms(part)),):
            yield pack({"f.parquet": content}, [scan])
        for content in self.old_parquet():
            yield pack({"f.parquet": content}, [scan])
        adopting = [create(PLAIN, "iceberg")[0], "CALL system.add_files({t}, 'f.parquet')", SCAN]
        yield pack({"f.parquet": next(in_many_forms(narrow[0]))}, adopting)

    def text(self):
        csv, lines = self.printed("csv"), self.printed("json")
        local = 'Report\n\nday;sum;note\r\n31.12.2024;1.234,5;"a ""b""\nc"\r\n1.2.2024;-2;é\r\n'
        escapes = rb'{"s":"\ud83d\ude00\n","t":"2024-01-01T10:00:00+01:00","o":{"a":[[1e3],[]]}}'
        for name, content in {
            "f.csv": csv,
            "g.csv": local.encode(),
            "h.csv": b"\xef\xbb\xbfa,b\n1,\n",
            "f.tsv": b"a\tb\tc\n2024-01-02 03:04:05.678\t13/01/2024 9:05 PM\tTRUE\n",
            "f.jsonl": lines,
            "g.jsonl": escapes + b"\n" + escapes,
            "f.csv.gz": gzip.compress(csv, 0),
            "f.jsonl.zst": zstandard.compress(lines),
        }.items():
            yield pack({name: content}, [f"SELECT * FROM '{name}'"])
        for content, options in [
            (csv, "schema => 'id TINYINT, price DECIMAL(4,1), raw BINARY, tags ARRAY<STRING>'"),
            (local.encode("cp1252"), "encoding => 'cp1252', date_format => 'dd.MM.yyyy'"),
            (local.encode("utf-16"), "encoding => 'UTF-16'"),
            (b"1|10:00:01|\n2||\n", "no_header => true, schema => 'a INT, b TIME, c UUID'"),
        ]:
            yield pack({"f.csv": content}, [f"SELECT * FROM read_csv('f.csv', {options})"])
        yield pack({"a.csv": csv, "b.csv": b"id,more\n1.5,x\n"}, ["SELECT * FROM '*.csv'"])

    def sql(self):
        import test_expressions  # noqa: PLC0415, as it loads DuckDB

        for case in json.loads((ROOT / "tests" / "cases.json").read_text()):
            yield pack({}, ["CREATE NAMESPACE db", *case["sql"]])
        rows = """VALUES (1, 2, 3, 4, 0.5, 1e0, 1.25, true, NULL, 'Été', 'a%b', DATE '2024-02-29',
            TIMESTAMP '1969-12-31 23:00:00', array(1, 2), named_struct('x', 1))
            AS v (i, j, u, l, f, d, m, b, c, s, t, dt, ts, a, r)"""
        for group in (*test_expressions.AGREED.values(), test_expressions.EXAMPLES):
            for text in (item if isinstance(item, str) else item[0] for item in group):
                yield pack({}, [f"SELECT {text} FROM {rows}"])
        statements = (Path(__file__).parent / "statements.sql").read_text().split("\n\n")
        for group in statements:
            for using in ("iceberg", "delta", "hudi", "hive"):
                setup = [line.replace("{t}", "t") for line in create(PLAIN, using, "name")]
                yield pack({}, [*setup, *group.splitlines()])

    def with_equality_deletes(self):
        with self.folder() as folder, pytest.MonkeyPatch.context() as patch:
            patch.chdir(folder)  # where the paths in its metadata lead
            overlaying = {"write.delete.mode": "merge-on-read"}
            self.run(folder, [*create(PLAIN, "iceberg", "", overlaying), DELETE])
            for path in folder.rglob("*.avro"):
                path.write_bytes(as_plain_avro(path.read_bytes()))
            table = Directory(None, folder / "t")
            table.delete_by_equality(Path(HERE, "t/data/equal.parquet"), [1, None, 9])
            return without_old_metadata(files_in(folder))

    def iceberg(self):
        files = self.with_equality_deletes()
        for use in USES:
            yield pack(files, use, fuzzing(r"\.avro|equal"))
        overlaying = {"write.delete.mode": "merge-on-read", "write.update.mode": "merge-on-read"}
        evolving = [
            "ALTER TABLE {t} ADD PARTITION FIELD truncate(2, name)",
            "ALTER TABLE {t} WRITE ORDERED BY id DESC",
            "ALTER TABLE {t} ADD COLUMN extra BIGINT",
            "ALTER TABLE {t} CREATE BRANCH b RETAIN 3 DAYS",
        ]
        refs = ["SELECT * FROM {t}.refs", "SELECT * FROM {t}.manifests"]
        for statements in [
            [*create(PLAIN, "iceberg", "day(ts)", overlaying), DELETE, *evolving],
            [*create(PLAIN, "iceberg", "bucket(2, id)", {"format-version": 1}), UPDATE],
            create(RICH, "iceberg", "big, ok, raw, month(day)"),
        ]:
            files = without_old_metadata(self.table(*statements))
            for use in [*USES, [*refs, SCAN + " VERSION AS OF 'b'"]]:
                yield pack(files, use, fuzzing(r"\.json"))
                yield pack(files, use, fuzzing(r"\.avro|delete|hint"))

    def delta(self):
        features = {
            "delta.enableDeletionVectors": "true",
            "delta.enableChangeDataFeed": "true",
            "delta.columnMapping.mode": "name",
            "delta.enableInCommitTimestamps": "true",
        }
        often = {"delta.checkpointInterval": 2, "delta.enableDeletionVectors": "true"}
        parsed = often | {"delta.checkpoint.writeStatsAsStruct": "true"}
        parsed["delta.checkpoint.writeStatsAsJson"] = "false"
        rule = "ALTER TABLE {t} ADD CONSTRAINT c CHECK (id > 0)"
        past = ["SELECT * FROM table_changes({t}, 1)", "RESTORE TABLE {t} TO VERSION AS OF 1"]
        for statements, pattern in [
            ([*create(PLAIN, "delta", "name", features), DELETE], r"\.json|\.bin|\.crc"),
            ([*create(RICH, "delta", "price, day(ts)"), rule], r"\.json"),
            ([*create(PLAIN, "delta", "name", often), DELETE], "checkpoint"),
            ([*create(PLAIN, "delta", "ts", parsed), DELETE], "checkpoint"),
        ]:
            files = self.table(*statements)
            for use in [*USES, past]:
                yield pack(files, use, fuzzing(pattern))
        with self.folder() as folder:
            log = delta_logs.Log(folder / "t")
            always = {"delta.checkpointInterval": "1"}
            add = log.add({"id": [1, 2, 3]}, {"numRecords": 3})
            sidecar = log.folder / "_sidecars" / "s.parquet"
            sidecar.parent.mkdir()
            more = log.add({"id": [4]})["add"]
            del more["partitionValues"]
            pq.write_table(pa.Table.from_pylist([{"add": more}]), sidecar, compression="none")
            actions = [
                {"sidecar": {"path": "s.parquet", "sizeInBytes": sidecar.stat().st_size}},
                {"txn": {"appId": "a", "version": 1, "lastUpdated": 1}},
                {"domainMetadata": {"domain": "d", "configuration": "{}", "removed": False}},
                {"checkpointMetadata": {"version": 0}},
                delta_logs.protocol("deletionVectors", "v2Checkpoint"),
                delta_logs.metadata(delta_logs.column("id", "long"), properties=always),
                delta_logs.changed(add, deletionVector=log.vector("i", [1])),
            ]
            name = "checkpoint.3f1c0a52-6d0e-4b55-9a57-0c4f4f3b7a10.json"
            log.file(0, name).write_text("\n".join(map(json.dumps, actions)))
            for use in ([SCAN], ["INSERT INTO {t} VALUES (5)"]):
                yield pack(files_in(folder), use, fuzzing("_delta_log"))

    def handmade_hudi(self, version):
        made = hudi_tables
        with self.folder() as folder:
            table = made.Table(folder / "t", version)
            table.base(1, [(1, "a", 1), (2, "b", 1), (3, "c", 1)])
            table.commit(1)
            table.log(2, table.upserts(2, [(1, "x", 2)]) + made.deletes(2, [(2, 5), (3, None)]))
            table.commit(2)
            table.log(3, table.upserts(3, [(4, "y", 2)], made.PARQUET) + made.rollback(3, 9))
            table.log(3, table.upserts(3, [(1, 7)], only=["id", "seq"]))
            table.commit(3)
            table.commit(4, "replacecommit", "CLUSTER", {"": ["other"]})
            table.complete(5, "clean", {"earliestCommitToRetain": made.at(2)})
            return files_in(folder)

    def written_hudi(self, columns, kind):
        keyed = {"type": kind, "primaryKey": "id"}
        return self.table(*create(columns, "hudi", "name", keyed), DELETE, "UPDATE {t} SET ts = ts")

    def hudi_rollbacks(self):
        """A write that was abandoned, then its rollback when done, and when only planned."""
        with self.folder() as folder:
            self.run(folder, [*create(PLAIN, "hudi", "name", {"primaryKey": "id"}), INSERT])
            timeline = folder / "t/.hoodie/timeline"
            max(timeline.glob("*_*.commit")).unlink()
            for path in timeline.iterdir():
                os.utime(path, (0, 0))
            yield files_in(folder)
            self.run(folder, [INSERT])
            yield files_in(folder)
            (done,) = timeline.glob("*.rollback")
            done.unlink()
            yield files_in(folder)

    def hudi(self):
        for files in self.hudi_rollbacks():
            yield pack(files, [INSERT, "DESCRIBE HISTORY {t}"], fuzzing("rollback|requested"))
            yield pack(files, [INSERT, SCAN], fuzzing("rollback", NAME_FUZZED))
        changes = ["SELECT * FROM hudi_table_changes({t}, 'latest_state', 'earliest')"]
        for files in [
            *map(self.handmade_hudi, (6, 9)),
            self.written_hudi(PLAIN, "cow"),
            self.written_hudi(PLAIN, "mor"),
        ]:
            for use in [*USES, changes]:
                use = [line.replace(" OR ts < '2024-01-02'", "") for line in use]
                yield pack(files, use, fuzzing(r"\.hoodie/(?!.*(requested|inflight))"))
                yield pack(files, use, fuzzing("properties", NAME_FUZZED))

    def hudi_log(self):
        for files in [*map(self.handmade_hudi, (6, 9)), self.written_hudi(RICH, "mor")]:
            yield pack(files, [SCAN], fuzzing(r"\.log\."))

    def hive(self):
        for partitioning in ("name", "day, price, ok", "ts, ratio"):
            files = self.table(*create(RICH, "hive", partitioning))
            for use in (*USES, ["SHOW PARTITIONS {t}", "DELETE FROM {t} WHERE name = 'a'"]):
                yield pack(files, use, fuzzing(r"^(?!.*parquet$)", NAME_FUZZED))
        content = self.printed("parquet")
        names = ["y=2024/k=a%2Fb", "y=__HIVE_DEFAULT_PARTITION__/k=2024-01-01 10%3A00%3A00"]
        files = {f"t/{name}/part.parquet": content for name in names}
        declared = f"CREATE TABLE h (id INT) PARTITIONED BY (y INT, k STRING) LOCATION {TABLE}"
        for use in ([SCAN + " WHERE y > 1"], [declared, "MSCK REPAIR TABLE h", "SELECT * FROM h"]):
            yield pack(files, use, lambda name: NAME_FUZZED)

    def rest(self):
        files = without_old_metadata(self.table(*create(PLAIN, "iceberg", "name")))
        (name,) = (name for name in files if name.endswith(".metadata.json"))
        vended = {"s3.access-key-id": "k", "s3.session-token-expires-at-ms": "1"}
        table = {
            "metadata-location": f"{HERE}/{name}",
            "metadata": json.loads(files.pop(name)),
            "config": {"token": "own"},
            "storage-credentials": [{"prefix": "s3://b", "config": vended}],
        }
        settings = {"defaults": {"header.a": "b"}, "overrides": {"prefix": "p"}, "endpoints": []}
        opening = {
            "POST-tokens": {"access_token": "secret-token", "expires_in": 9},
            "GET-config": settings,
            "GET-namespaces": {"namespaces": [["db"], ["db", "a"]]},
            "GET-db": {"properties": {"a": "b"}},
        }
        listed = {"identifiers": [{"namespace": ["db"], "name": "t"}], "next-page-token": None}
        refusal = {"error": {"message": "no", "type": "BadRequestException", "code": 400}}
        for replies, statement in [
            ({}, "SHOW NAMESPACES"),
            ({"GET-tables": listed}, "SHOW TABLES IN db"),
            ({}, "DESCRIBE NAMESPACE db"),
            ({"GET-t": table}, "SELECT * FROM db.t"),
            ({"GET-t": table, "POST-t": table}, "INSERT INTO db.t (id) VALUES (7)"),
            ({"GET-t": table, "POST-t": refusal}, "ALTER TABLE db.t ADD COLUMN more INT"),
            ({"POST-tables": table, "POST-t": table}, f"CREATE TABLE db.t ({PLAIN})"),
        ]:
            answers = {
                key: f"{400 if reply is refusal else 200}\n{json.dumps(reply)}".encode()
                for key, reply in (opening | replies).items()
            }
            yield pack(files | answers, [statement], fuzzing("^(GET|POST)-"))

    def messages(self):
        mapped = {"delta.enableDeletionVectors": "true", "delta.columnMapping.mode": "name"}
        for statements in [
            [*create(RICH, "iceberg", "day(ts)", {"write.delete.mode": "merge-on-read"}), DELETE],
            [*create(PLAIN, "delta", "name", mapped), DELETE],
            [*create(PLAIN, "hudi", "name", {"type": "mor", "primaryKey": "id"}), DELETE],
            create(PLAIN, "hive", "name"),
        ]:
            table = pack(without_old_metadata(self.table(*statements)), (), lambda name: KEPT)
            with self.folder() as folder:
                (folder / "table").write_bytes(table)
                command = [self.build / "lochan_fuzzer", "--target=record", folder / "table"]
                done = subprocess.run(command, capture_output=True, check=True)
            for message in done.stdout.split(b"\n@@@")[1:]:
                yield table + b"\n@@@" + message
