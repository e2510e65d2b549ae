"""Small Hudi tables, made by hand."""

import io
import json
import struct

import fastavro
import pyarrow as pa
import pyarrow.parquet as pq

ARROW_TYPES = {"string": pa.string(), "long": pa.int64(), "boolean": pa.bool_()}
COLUMNS = {"id": "long", "name": "string", "seq": "long"}
KEY = "_hoodie_record_key"
COMMAND, DELETE, AVRO, HFILE, PARQUET = 0, 1, 3, 4, 5


def record(name, fields):
    members = [{"name": key, "type": ["null", kind]} for key, kind in fields.items()]
    return {"type": "record", "name": name, "fields": members}


def per_partition(item):
    return {"type": "map", "values": {"type": "array", "items": item}}


STAT = record("Stat", {"path": "string", "numWrites": "long", "fileSizeInBytes": "long"})
METADATA = record(
    "Metadata",
    {
        "partitionToWriteStats": per_partition(STAT),
        "partitionToReplaceFileIds": per_partition("string"),
        "extraMetadata": {"type": "map", "values": "string"},
        "operationType": "string",
        "earliestCommitToRetain": "string",
        "startCleanTime": "string",
    },
)


def at(second):
    """The instant of that second after 2024-01-01 00:00."""
    return f"2024010100{second // 60:02}{second % 60:02}000"


def datum(schema, value):
    out = io.BytesIO()
    fastavro.schemaless_writer(out, schema, value)
    return out.getvalue()


def sized(data):
    return struct.pack(">i", len(data)) + data


def block(kind, second, content=b"", header=None):
    entries = {0: at(second), **(header or {})}
    body = struct.pack(">iii", 1, kind, len(entries))
    body += b"".join(struct.pack(">i", key) + sized(text.encode()) for key, text in entries.items())
    body += struct.pack(">q", len(content)) + content + struct.pack(">i", 0)
    return b"#HUDI#" + struct.pack(">q", len(body) + 8) + body + struct.pack(">q", len(body) + 14)


def deletes(second, pairs):
    """Of (id, ordering value). None is the int 0 that Spark writes for a plain DELETE."""
    items = b""
    for key, order in pairs:
        items += b"\2" + datum("string", str(key)) + b"\0"
        items += b"\4\0" if order is None else b"\6" + datum("long", order)
    return block(
        DELETE, second, struct.pack(">i", 3) + sized(datum("long", len(pairs)) + items + b"\0")
    )


def rollback(second, target):
    return block(COMMAND, second, header={1: at(target), 3: "0"})


class Table:
    def __init__(self, path, version=9, columns=COLUMNS, properties=None):
        self.path, self.version, self.columns = path, version, columns
        self.timeline = path / ".hoodie" / ("timeline" if version > 6 else "")
        self.timeline.mkdir(parents=True)
        self.sql = f"'{path}'"
        self.written = []
        settings = {
            "table.version": version,
            "table.type": "MERGE_ON_READ",
            "table.timeline.timezone": "UTC",
            "table.recordkey.fields": "id",
            "table.ordering.fields" if version > 8 else "table.precombine.field": "seq",
            "table.keygenerator.type": "SIMPLE",
            **(properties or {}),
        }
        lines = (f"hoodie.{key}={value}\n" for key, value in settings.items())
        (path / ".hoodie" / "hoodie.properties").write_text("#Made by hand\n" + "".join(lines))

    def keyed(self, rows, names=None):
        fields = {KEY: "string", **{name: self.columns[name] for name in names or self.columns}}
        return fields, [dict(zip(fields, (str(row[0]), *row), strict=True)) for row in rows]

    def parquet(self, rows):
        fields, values = self.keyed(rows)
        schema = pa.schema([(name, ARROW_TYPES[kind]) for name, kind in fields.items()])
        out = io.BytesIO()
        pq.write_table(
            pa.Table.from_pylist(values, schema), out, row_group_size=len(values) // 2 + 1
        )
        return out.getvalue()

    def upserts(self, second, rows, kind=AVRO, only=None, header=None):
        fields, values = self.keyed(rows, only)
        schema = record("Row", fields)
        header = {2: json.dumps(schema), **({7: "true"} if only else {}), **(header or {})}
        if kind == PARQUET:
            return block(kind, second, self.parquet(rows), header)
        records = b"".join(sized(datum(schema, value)) for value in values)
        return block(kind, second, struct.pack(">ii", 3, len(values)) + records, header)

    def append(self, partition, name, data):
        path = self.path / partition / name
        path.parent.mkdir(parents=True, exist_ok=True)
        (path.parent / ".hoodie_partition_metadata").touch()
        with path.open("ab") as file:
            file.write(data)
        relative = str(path.relative_to(self.path))
        self.written.append(
            {"path": relative, "numWrites": 1, "fileSizeInBytes": path.stat().st_size}
        )
        return path

    def base(self, second, rows, group="a", partition="", token="0-1-1"):
        return self.append(partition, f"{group}_{token}_{at(second)}.parquet", self.parquet(rows))

    def log(self, second, data, base=1, group="a", partition=""):
        """In version 6 a log is named for its slice, and commits append to it."""
        named = at(second if self.version > 6 else base)
        return self.append(partition, f".{group}_{named}.log.1_0-1-1", data)

    def complete(self, second, action, metadata, done=None):
        suffix = f"_{at(done or second)}" if self.version > 6 else ""
        path = self.timeline / f"{at(second)}{suffix}.{action}"
        if self.version == 6 and action != "clean":
            path.write_text(json.dumps(metadata))
        else:
            with path.open("wb") as file:
                fastavro.writer(file, METADATA, [metadata])
        return path

    def commit(self, second, action="deltacommit", operation="UPSERT", replaced=None, done=None):
        metadata = {
            "partitionToWriteStats": {"": self.written},
            "partitionToReplaceFileIds": replaced,
            "extraMetadata": {"schema": json.dumps(record("Row", self.columns))},
            "operationType": operation,
        }
        self.pend(second, action)
        return self.complete(second, action, metadata, done)

    def pend(self, second, action="deltacommit"):
        (self.timeline / f"{at(second)}.{action}.requested").touch()
        self.written = []

    def forget(self, second):
        """As a rollback or archiving does."""
        for path in self.timeline.glob(f"{at(second)}*"):
            path.unlink()
