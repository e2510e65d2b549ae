"""Stops a real write to a Hudi table just before its commit."""

import contextlib
import os
import subprocess
import time


def full_pipe():
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    with contextlib.suppress(BlockingIOError):
        while True:
            os.write(writer, b"x")
    os.set_blocking(writer, True)
    return reader, writer


def crash(lochan, path, statement):
    """Kills a write that has written its files and holds the lock, and gives its instant.

    It is stuck there on the notice that it turned the metadata table off.
    """
    properties = path / ".hoodie" / "hoodie.properties"
    with properties.open("a") as file:
        file.write("hoodie.table.metadata.partitions=files\n")
    pipe = full_pipe()
    command = lochan.command("sql", statement.replace("{}", f"hudi.`{path}`"))
    with subprocess.Popen(command, stderr=pipe[1]) as process:
        deadline = time.monotonic() + 120
        while "metadata.partitions" in properties.read_text() and time.monotonic() < deadline:
            time.sleep(0.01)
        process.kill()
    for end in pipe:
        os.close(end)
    return max((path / ".hoodie" / "timeline").glob("*.requested")).name.split(".")[0]


def age(*paths):
    for path in paths:
        os.utime(path, (time.time() - 3600,) * 2)
