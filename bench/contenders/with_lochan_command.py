"""The `lochan` command. Its time includes starting the process."""

import os
import subprocess
from pathlib import Path
from typing import Any

COMMAND = os.environ.get("LOCHAN", Path(__file__).resolve().parents[2] / "build" / "lochan")


def run(subcommand: str, folder: Path, *arguments: str | Path) -> None:
    subprocess.run([COMMAND, subcommand, "--warehouse", folder, *arguments], check=True)


def load(folder: Path, file: Path, partition_by: str) -> None:
    run("load", folder, "t", file, "--partition-by", partition_by)


def merge(folder: Path, source: Path) -> None:
    path = str(source).replace("\\", "\\\\").replace("'", "\\'")
    statement = (
        f"MERGE INTO t USING '{path}' s ON t.event_id = s.event_id"
        " WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *"
    )
    run("sql", folder, "--memory-limit", "512MB", statement)


def scan(folder: Path) -> Any:
    """Only for checking: it is imported late, so that the command starts from a small process."""
    from contenders import with_lochan

    return with_lochan.scan(folder)
