"""Delta logs written by hand, for what deltalake does not write."""

import json
import struct
import uuid
import zlib
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

Z85 = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#"


def column(name, type, **metadata):
    return {"name": name, "type": type, "nullable": True, "metadata": metadata}


def mapped(name, type, physical_name, id):
    keys = {"delta.columnMapping.physicalName": physical_name, "delta.columnMapping.id": id}
    return column(name, type, **keys)


def generated(name, type, expression):
    return column(name, type, **{"delta.generationExpression": expression})


def structure(*columns):
    return {"type": "struct", "fields": list(columns)}


def metadata(*columns, partitions=(), properties=None):
    return {
        "metaData": {
            "id": "3f1c0a52-6d0e-4b55-9a57-0c4f4f3b7a10",
            "format": {"provider": "parquet", "options": {}},
            "schemaString": json.dumps(structure(*columns)),
            "partitionColumns": list(partitions),
            "configuration": properties or {},
        }
    }


def protocol(*features, writer_only=()):
    if not features and not writer_only:
        return {"protocol": {"minReaderVersion": 1, "minWriterVersion": 4}}
    return {
        "protocol": {
            "minReaderVersion": 3,
            "minWriterVersion": 7,
            "readerFeatures": list(features),
            "writerFeatures": [*features, *writer_only],
        }
    }


def remove(add):
    kept = {key: add["add"][key] for key in ("path", "deletionVector") if key in add["add"]}
    return {"remove": {**kept, "dataChange": True, "deletionTimestamp": 1}}


def changed(add, **members):
    return {"add": {**add["add"], **members}}


def z85(data):
    data += bytes(-len(data) % 4)
    words = struct.unpack(f">{len(data) // 4}I", data)
    return "".join(Z85[word // 85**power % 85] for word in words for power in range(4, -1, -1))


def bitmap(rows):
    """A few row numbers under 65,536: one bucket with one array container."""
    container = struct.pack(f"<IIHHI{len(rows)}H", 12346, 1, 0, len(rows) - 1, 16, *rows)
    return struct.pack("<IQI", 1681511377, 1, 0) + container


class Log:
    def __init__(self, path):
        self.path = Path(path)
        self.folder = self.path / "_delta_log"
        self.folder.mkdir(parents=True, exist_ok=True)

    def __str__(self):
        return f"'{self.path}'"

    def file(self, version, ending="json"):
        return self.folder / f"{version:020}.{ending}"

    def commit(self, *actions):
        versions = [int(file.name[:20]) for file in self.folder.glob("0*")]
        lines = "".join(json.dumps(action) + "\n" for action in actions)
        self.file(max(versions, default=-1) + 1).write_text(lines)

    def add(self, rows, stats=None, **partition):
        name = f"{uuid.uuid4()}.parquet"
        pq.write_table(pa.table(rows), self.path / name)
        add = {
            "path": name,
            "partitionValues": partition,
            "size": (self.path / name).stat().st_size,
            "modificationTime": 1,
            "dataChange": True,
        }
        if stats is not None:
            add["stats"] = stats if isinstance(stats, str) else json.dumps(stats)
        return {"add": add}

    def vector(self, storage, rows):
        data = bitmap(rows)
        vector = {"storageType": storage, "sizeInBytes": len(data), "cardinality": len(rows)}
        if storage == "i":
            return {**vector, "pathOrInlineDv": z85(data)}
        id = uuid.uuid4()
        file = self.path / "ab" / f"deletion_vector_{id}.bin"
        file.parent.mkdir(exist_ok=True)
        framed = struct.pack(">I", len(data)) + data + struct.pack(">I", zlib.crc32(data))
        file.write_bytes(b"\1" + framed)
        address = "ab" + z85(id.bytes) if storage == "u" else file.as_uri()
        return {**vector, "pathOrInlineDv": address, "offset": 1}
