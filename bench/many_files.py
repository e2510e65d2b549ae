"""An Iceberg and a Delta table that list the same many files, which need not exist to be planned.

PyIceberg and deltalake write the metadata. Each commit is one day, and each file holds the next
thousand event ids, with statistics for every column.
"""

import json
import shutil
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from pathlib import Path
from typing import Any

import datasets

COMMITS = 100
FILE_ROWS = 1000
FILE_BYTES = 20_000


@dataclass
class File:
    number: int
    day: date

    @property
    def name(self) -> str:
        return f"part-{self.number:07}.parquet"

    def bounds(self) -> dict[str, tuple[Any, Any]]:
        first, midnight = self.number * FILE_ROWS, datetime.combine(self.day, time())
        return {
            "event_id": (first, first + FILE_ROWS - 1),
            "user_id": (self.number % 997, 999_999 - self.number % 991),
            "event_type": ("cart", "view"),
            "url": ("https://shop.exa", "https://shop.exb"),
            "amount": (self.number % 89 / 100, 500 + self.number % 983 / 10),
            "ts": (midnight, midnight + timedelta(seconds=86_399 - self.number % 60)),
        }


def write_iceberg(folder: Path, commits: list[list[File]]) -> None:
    from contenders import with_pyiceberg
    from pyiceberg.conversions import to_bytes
    from pyiceberg.manifest import DataFile, DataFileContent, FileFormat
    from pyiceberg.typedef import Record

    folder.mkdir(parents=True)
    table = with_pyiceberg.create(folder, datasets.events(1).schema, "day(ts)")
    fields = table.schema().fields

    def data_file(file: File) -> DataFile:
        bounds = file.bounds()
        lower, upper = (
            {f.field_id: to_bytes(f.field_type, bounds[f.name][side]) for f in fields}
            for side in (0, 1)
        )
        return DataFile.from_args(
            content=DataFileContent.DATA,
            file_path=f"{table.location()}/data/ts_day={file.day}/{file.name}",
            file_format=FileFormat.PARQUET,
            partition=Record((file.day - date(1970, 1, 1)).days),
            record_count=FILE_ROWS,
            file_size_in_bytes=FILE_BYTES,
            value_counts=dict.fromkeys(lower, FILE_ROWS),
            null_value_counts=dict.fromkeys(lower, 0),
            lower_bounds=lower,
            upper_bounds=upper,
        )

    for files in commits:
        with table.transaction() as change, change.update_snapshot().fast_append() as append:
            for entry in map(data_file, files):
                entry.spec_id = table.spec().spec_id
                append.append_data_file(entry)


def write_delta(folder: Path, commits: list[list[File]]) -> None:
    import pyarrow as pa
    from deltalake import DeltaTable
    from deltalake.transaction import AddAction

    def action(file: File) -> AddAction:
        bounds = file.bounds()
        statistics = {
            "numRecords": FILE_ROWS,
            "minValues": {name: lower for name, (lower, _) in bounds.items()},
            "maxValues": {name: upper for name, (_, upper) in bounds.items()},
            "nullCount": dict.fromkeys(bounds, 0),
        }
        text = json.dumps(statistics, default=datetime.isoformat)
        return AddAction(
            f"day={file.day}/{file.name}", FILE_BYTES, {"day": str(file.day)}, 0, True, text
        )

    schema = datasets.events(1).schema.append(pa.field("day", pa.date32()))
    table = DeltaTable.create(folder, schema, partition_by=["day"])
    for files in commits:
        table.create_write_transaction(list(map(action, files)), "append", table.schema(), ["day"])
        table.update_incremental()


def make(folder: Path, count: int) -> dict[str, Any]:
    """Writes both tables, and gives a filter with the files that it needs."""
    shutil.rmtree(folder, ignore_errors=True)
    commits: list[list[File]] = [[] for _ in range(COMMITS)]
    for number in range(count):
        day = number * COMMITS // count
        commits[day].append(File(number, date(2024, 1, 1) + timedelta(day)))
    write_iceberg(folder / "iceberg", commits)
    write_delta(folder / "delta", commits)

    wanted = range(count // 2 - 5, count // 2 + 5)
    low, high = wanted.start * FILE_ROWS, wanted.stop * FILE_ROWS
    return {
        "filter": f"event_id >= {low} AND event_id < {high}",
        "files": [file.name for files in commits for file in files if file.number in wanted],
    }
