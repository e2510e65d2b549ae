"""The built command. LOCHAN names another build of it."""

import json
import os
import subprocess
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

ROOT = Path(__file__).resolve().parent.parent
COMMAND = str(Path(os.environ.get("LOCHAN", ROOT / "build" / "lochan")).resolve())


class Lochan:
    """The command, on one warehouse."""

    def __init__(self, warehouse, *options):
        self.warehouse = Path(warehouse)
        self.options = ["--warehouse", str(warehouse), *options]

    def command(self, subcommand, *arguments):
        return [COMMAND, subcommand, *self.options, *map(str, arguments)]

    def run(self, subcommand, *arguments, status=0, **keywords):
        done = subprocess.run(
            self.command(subcommand, *arguments),
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=300,
            check=False,
            **keywords,
        )
        assert done.returncode == status, f"{arguments}: exit {done.returncode}: {done.stderr}"
        return done

    def sql(self, text, *options):
        """The result as a list of dicts. Numbers with a point are Decimals."""
        lines = self.run("sql", "--format", "json", *options, text).stdout.split("\n")
        return [json.loads(line, parse_float=Decimal) for line in lines if line]

    def rows(self, text, *options):
        return [tuple(row.values()) for row in self.sql(text, *options)]

    def value(self, text):
        ((value,),) = self.rows(text)
        return value

    def arrow(self, text, *options):
        """The result with its types, through a Parquet file."""
        command = self.command("sql", "--format", "parquet", *options, text)
        done = subprocess.run(command, capture_output=True, timeout=300, check=False)
        assert done.returncode == 0, f"{text}: {done.stderr.decode(errors='replace')}"
        return pq.ParquetFile(pa.BufferReader(done.stdout)).read()

    def error(self, text, status=1):
        """The message of a statement that must fail."""
        return self.run("sql", text, status=status).stderr
