"""The fuzzer keeps to its scratch folder, whatever an input names."""

import os
import select
import socket
import subprocess

from lochan_command import ROOT
from seeds import pack

FUZZER = ROOT / "build-fuzz" / "tests" / "fuzz" / "lochan_fuzzer"


def refusals(tmp_path, content, **variables):
    (tmp_path / "input").write_bytes(content)
    command = [FUZZER, "--target=sql", "--verbose", tmp_path / "input"]
    environment = {**os.environ, "TMPDIR": str(tmp_path), **variables}
    done = subprocess.run(command, capture_output=True, text=True, env=environment, check=True)
    return [line for line in done.stderr.splitlines() if line.startswith("refused: ")]


def test_other_folders_are_neither_read_nor_written(tmp_path):
    outside = tmp_path / "outside"
    outside.mkdir()
    (outside / "a.csv").write_text("a\n1\n")
    names = [outside, f"file://{outside}", "../outside", "/proc/self/cwd/../outside"]
    statements = [
        "SELECT * FROM '{..,x}/outside/a.csv'",
        "SELECT * FROM '.*/outside/a.csv'",
        *(f"SELECT * FROM '{name}/{file}'" for name in names for file in ("a.csv", "*.csv")),
        *(f"CREATE TABLE '{name}/t' AS SELECT 1 AS a" for name in names),
    ]
    for statement in statements:
        assert refusals(tmp_path, pack({}, [statement])), statement
    elsewhere = f"CREATE TABLE t TBLPROPERTIES ('write.data.path' = '{outside}') AS SELECT 1 AS a"
    assert refusals(tmp_path, pack({f"{name}/b": b"" for name in names}, [elsewhere]))
    assert [path.name for path in outside.iterdir()] == ["a.csv"]
    assert not refusals(
        tmp_path, pack({"a.csv": b"a\n1\n"}, ["CREATE TABLE t AS SELECT * FROM '*.csv'"])
    )


def test_no_request_is_made(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        endpoint = f"http://127.0.0.1:{server.getsockname()[1]}"
        variables = {"AWS_ENDPOINT_URL_S3": endpoint, "AWS_ENDPOINT_URL": endpoint}
        found = refusals(tmp_path, pack({}, ["SELECT * FROM 's3://bucket/t'"]), **variables)
        assert "s3:// locations are not supported" in found[0]
        assert not select.select([server], [], [], 0)[0]
