"""Iceberg's own REST catalog servlet on 127.0.0.1, with an empty catalog for each test."""

import hashlib
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[2]
# A first-tier compiler is enough for servers that live for a minute.
JAVA = ["java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Xmx512m"]


def fetch_jars():
    pom = HERE / "pom.xml"
    folder = ROOT / "build" / "jars" / f"rest-{hashlib.sha256(pom.read_bytes()).hexdigest()[:8]}"
    if not folder.exists():
        partial = folder.with_suffix(".partial")
        goal = ["dependency:copy-dependencies", f"-DoutputDirectory={partial}"]
        subprocess.run(["mvn", "-q", "-B", "-f", pom, *goal], check=True)
        partial.rename(folder)
    return folder


class RestServer:
    def __init__(self, process):
        self.process = process

    def start(self, warehouse, properties=None):
        """Replaces the catalog with an empty one, and gives its address."""
        settings = {
            "warehouse": str(warehouse),
            "uri": "jdbc:sqlite::memory:",
            "clients": "1",
            "jdbc.strict-mode": "true",
            "jdbc.schema-version": "V1",
            **(properties or {}),
        }
        print(json.dumps(settings), file=self.process.stdin, flush=True)
        return f"http://127.0.0.1:{int(self.process.stdout.readline())}"


@pytest.fixture(scope="session")
def rest_server():
    command = [*JAVA, "-cp", f"{fetch_jars()}/*", HERE / "Launcher.java"]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as java:
        yield RestServer(java)


@pytest.fixture
def rest_url(rest_server, tmp_path):
    return rest_server.start(tmp_path / "warehouse")


def at(lochan, url, properties=None):
    """The command, on the REST catalog at `url`."""
    pairs = {"uri": url, **(properties or {})}.items()
    options = [word for pair in pairs for word in ("--set", "=".join(pair))]
    return type(lochan)(lochan.warehouse, *options)


def pyiceberg_at(url, properties=None):
    from pyiceberg.catalog import load_catalog

    return load_catalog("peer", uri=url, **(properties or {}))


def is_commit(request):
    return request.method == "POST" and b'"requirements"' in request.body


def run_python(lochan, *arguments):
    """Runs Python with the package from the command's build, and gives what it printed."""
    built = Path(lochan.command("sql")[0]).parent / "python"
    environment = {**os.environ, "PYTHONPATH": str(built)}
    if b"libasan" in (built / "lochan" / "_native.abi3.so").read_bytes():
        libraries = [
            subprocess.check_output(["cc", f"-print-file-name={name}"], text=True).strip()
            for name in ("libasan.so", "libstdc++.so")
        ]
        environment |= {"LD_PRELOAD": " ".join(libraries), "ASAN_OPTIONS": "detect_leaks=0"}
    command = [sys.executable, *map(str, arguments)]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
