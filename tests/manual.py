"""Runs a page of the manual: its `sh` blocks are one session, which prints its `text` blocks."""

import gzip
import os
import re
import subprocess
from pathlib import Path

from lochan_command import COMMAND, ROOT


def blocks(page, kind):
    return re.findall(
        rf"^```{kind}\n(.*?)^```", (ROOT / page).read_text(), re.MULTILINE | re.DOTALL
    )


def add_samples(folder):
    """The files that the pages speak of."""
    week = (ROOT / "bench" / "kiosko_week.csv").read_bytes()
    samples = {
        "bench/kiosko_week.csv": week,
        "orders.csv": week,
        "orders.txt": week.replace(b",", b";"),
        "fixes.csv": b"\n".join(week.split(b"\n")[:3]),
        "weeks/first.csv": week,
        "exports/first.csv.gz": gzip.compress(
            re.sub(rb"(\d{4})-(\d\d)-(\d\d)T", rb"\3/\2/\1 ", week)
        ),
    }
    for name, content in samples.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(content)


def run_commands(commands, folder, **environment):
    assert commands
    add_samples(folder)
    path = f"{Path(COMMAND).parent}:{os.environ['PATH']}"
    done = subprocess.run(
        ["bash", "-eo", "pipefail", "-c", "".join(commands)],
        env={**os.environ, "PATH": path, "LOCHAN_WAREHOUSE": "warehouse", **environment},
        cwd=folder,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stderr
    return done


def run_page(page, folder, **environment):
    done = run_commands(blocks(page, "sh"), folder, **environment)
    if printed := blocks(page, "text"):
        assert done.stdout == "".join(printed)
    return done
