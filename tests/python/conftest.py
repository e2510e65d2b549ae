"""The package comes from the build that LOCHAN names, made with -DLOCHAN_PYTHON=ON."""

import os
import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pytest
from conftest import COMMAND

HERE = Path(__file__).parent
BUILT = Path(COMMAND).parent / "python"
sys.path.insert(0, str(BUILT))

# AddressSanitizer must be loaded before Python is, so for such a build one test runs the others.
NEEDS_PRELOAD = b"libasan" in (BUILT / "lochan" / "_native.abi3.so").read_bytes() and (
    "libasan" not in os.environ.get("LD_PRELOAD", "")
)
collect_ignore = [
    path.name for path in HERE.glob("test_*.py") if (path.stem == "test_sanitized") != NEEDS_PRELOAD
]


def run_python(*arguments, cwd=None):
    """Runs Python with the package on its path, and gives what it printed."""
    done = subprocess.run(
        [sys.executable, *map(str, arguments)],
        env={**os.environ, "PYTHONPATH": str(BUILT)},
        capture_output=True,
        text=True,
        timeout=200,
        cwd=cwd,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def catalog_properties(folder):
    return {"type": "sql", "uri": f"sqlite:///{folder}/catalog.db", "warehouse": f"file://{folder}"}


def rows(source, **scan):
    """Tuples, in order of their first column."""
    found = (source.scan(**scan) if hasattr(source, "scan") else source).to_arrow().to_pylist()
    return sorted((tuple(row.values()) for row in found), key=lambda row: row[0])


def data_files(folder):
    return sorted(Path(folder).rglob("*.parquet"))


PEOPLE = pa.schema([pa.field("id", pa.int32(), False), ("city", pa.string()), ("n", pa.int64())])
THREE = [(1, "Oban", 10), (2, "Wick", 20), (3, "Oban", None)]


def people(*values):
    return pa.Table.from_pylist([dict(zip(PEOPLE.names, v, strict=True)) for v in values], PEOPLE)


@pytest.fixture
def catalog(tmp_path):
    from lochan.catalog import load_catalog

    opened = load_catalog("default", **catalog_properties(tmp_path))
    opened.create_namespace("db")
    return opened


@pytest.fixture
def peer(tmp_path):
    """PyIceberg, on the same catalog."""
    from pyiceberg.catalog import load_catalog

    return load_catalog("default", **catalog_properties(tmp_path))


@pytest.fixture
def table(catalog):
    created = catalog.create_table("db.people", PEOPLE, partition_by="city")
    created.append(people(*THREE))
    return created
