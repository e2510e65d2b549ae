"""Ways to look at, and tamper with, the files of an Iceberg table."""

import json
from pathlib import Path

import fastavro
import pyarrow as pa
import pyarrow.parquet as pq
from pyiceberg.catalog.sql import SqlCatalog


def peer_catalog(lochan):
    """PyIceberg, on the command's own catalog."""
    lochan.warehouse.mkdir(exist_ok=True)
    catalog = SqlCatalog(
        "default",
        uri=f"sqlite:///{lochan.warehouse}/catalog.db",
        warehouse=f"file://{lochan.warehouse}",
    )
    catalog.create_namespace_if_not_exists("db")
    return catalog


def local(location):
    return Path(location.removeprefix("file://"))


class Directory:
    """A directory table, which statements name as {t}."""

    def __init__(self, lochan, folder):
        self.lochan, self.folder = lochan, folder

    def statement(self, text):
        return text.replace("{t}", f"iceberg.`{self.folder}`")

    def rows(self, text):
        return self.lochan.rows(self.statement(text))

    def error(self, text):
        return self.lochan.error(self.statement(text))

    @property
    def metadata_path(self):
        version = (self.folder / "metadata/version-hint.text").read_text()
        return self.folder / f"metadata/v{version}.metadata.json"

    def metadata(self):
        return json.loads(self.metadata_path.read_text())

    def save(self, metadata):
        self.metadata_path.write_text(json.dumps(metadata, indent=1))

    def manifest_list(self):
        return local(self.metadata()["snapshots"][-1]["manifest-list"])

    def manifests(self, content):
        listed = Avro(self.manifest_list()).records
        return [Avro(local(m["manifest_path"])) for m in listed if m.get("content", 0) == content]

    def delete_by_equality(self, path, ids):
        """Turns the table's one position delete into an equality delete on its column id."""
        (manifest,) = self.manifests(1)
        schema = pa.schema([pa.field("id", pa.int32(), metadata={"PARQUET:field_id": "1"})])
        pq.write_table(pa.table({"id": ids}, schema), path)
        manifest.records[0]["data_file"] |= {
            "content": 2,
            "file_path": str(path),
            "file_size_in_bytes": path.stat().st_size,
            "record_count": len(ids),
            "equality_ids": [1],
            "referenced_data_file": None,
        }
        manifest.save("null")


class Avro:
    def __init__(self, path):
        self.path = path
        with path.open("rb") as file:
            reader = fastavro.reader(file)
            self.records = list(reader)
        self.header = {k: v for k, v in reader.metadata.items() if not k.startswith("avro.")}
        self.schema = json.loads(reader.metadata["avro.schema"])

    def save(self, codec="deflate"):
        with self.path.open("wb") as file:
            fastavro.writer(file, self.schema, self.records, codec, metadata=dict(self.header))
