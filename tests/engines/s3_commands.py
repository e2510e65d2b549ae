"""The command on a bucket, with no AWS settings from the machine."""

import os

import pytest
from lochan_command import Lochan

AWKWARD = ["a=b", "a+b", "100%", "%41", "a b", "Ærø 東京", "a&<b>'c'", "plain"]


@pytest.fixture(autouse=True)
def clean_environment(monkeypatch, tmp_path):
    for name in list(os.environ):
        if name.startswith(("AWS_", "PYICEBERG_")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("HOME", str(tmp_path))


def on_bucket(bucket, folder, *options, catalog="sql"):
    """Its warehouse is in the bucket, and the database of a sql catalog in `folder`."""
    setting = f"uri=sqlite:///{folder}/catalog.db" if catalog == "sql" else f"type={catalog}"
    return Lochan(bucket.url("lake"), "--set", setting, *bucket.options, *options)


def values(rows):
    def literal(value):
        return "'" + value.replace("'", "\\'") + "'" if isinstance(value, str) else str(value)

    return ", ".join(f"({', '.join(map(literal, row))})" for row in rows)


def tuples(table, *columns):
    return sorted(zip(*(table[name].to_pylist() for name in columns), strict=True))
