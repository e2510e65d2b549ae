"""What the tests of Delta writing share: the life of a sales table, and a look into the log."""

import json
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq


class Step(NamedTuple):
    sql: str
    operation: str | None  # None if it commits nothing
    rows: list  # those with an id below 100; other engines add the rest


def sales_story(folder, version_before):
    """Gives the steps one by one. `version_before(operation)` finds the version to restore."""
    t = f"delta.`{folder}`"
    ann, bob, cy, dee = (1, "Ann", 110), (2, "Bob", 250), (3, "Cy", 330), (4, "Dee", 400)
    yield Step(
        f"CREATE TABLE {t} (id INT, name STRING, amount INT);"
        f" INSERT INTO {t} VALUES (1, 'Ann', 100), (2, 'Bob', 200), (3, 'Cy', 300)",
        "WRITE",
        [(1, "Ann", 100), (2, "Bob", 200), (3, "Cy", 300)],
    )
    yield Step(
        f"UPDATE {t} SET amount = 110 WHERE id = 1",
        "UPDATE",
        [ann, (2, "Bob", 200), (3, "Cy", 300)],
    )
    yield Step(
        f"INSERT OVERWRITE {t} SELECT id, name, CASE id WHEN 3 THEN 330 ELSE amount END FROM {t}",
        "WRITE",
        [ann, (2, "Bob", 200), cy],
    )
    yield Step(
        f"MERGE INTO {t} t USING (VALUES (2, 'Bob', 250), (4, 'Dee', 400)) s(id, name, amount)"
        " ON t.id = s.id WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *",
        "MERGE",
        [ann, bob, cy, dee],
    )
    yield Step(f"DELETE FROM {t} WHERE id = 3", "DELETE", [ann, bob, dee])
    rows = [ann, bob, cy, dee]
    yield Step(f"RESTORE TABLE {t} TO VERSION AS OF {version_before('DELETE')}", "RESTORE", rows)
    yield Step(f"VACUUM {t} RETAIN 168 HOURS", None, rows)
    more = Path(folder).with_name("more.parquet")
    eve = {"id": [5], "name": ["Eve"], "amount": pa.array([500], pa.int32()), "country": ["PE"]}
    pq.write_table(pa.table({**eve, "id": pa.array([5], pa.int32())}), more)
    wide = [*((*row, None) for row in rows), (5, "Eve", 500, "PE")]
    yield Step(f"load {more}", "WRITE", wide)
    yield Step(f"ALTER TABLE {t} RENAME COLUMN amount TO total_amount", "RENAME COLUMN", wide)
    rows = [row[:3] for row in wide]
    yield Step(f"ALTER TABLE {t} DROP COLUMN country", "DROP COLUMNS", rows)
    yield Step(f"ALTER TABLE {t} ALTER COLUMN total_amount TYPE DOUBLE", "CHANGE COLUMN", rows)


class Log:
    """The log of the table in `folder`."""

    def __init__(self, folder):
        self.folder = Path(folder)
        self.path = self.folder / "_delta_log"

    def __str__(self):
        return f"delta.`{self.folder}`"

    def commits(self):
        return sorted(self.path.glob("?" * 20 + ".json"))

    def version(self):
        return int(self.commits()[-1].stem)

    def lines(self, version=None):
        commit = self.path / f"{self.version() if version is None else version:020}.json"
        return [json.loads(line) for line in commit.read_text(encoding="utf-8").splitlines()]

    def actions(self, kind, version=None):
        return [line[kind] for line in self.lines(version) if kind in line]

    def newest(self, kind):
        found = (self.actions(kind, int(commit.stem)) for commit in reversed(self.commits()))
        return next(actions for actions in found if actions)[0]

    def fields(self):
        return json.loads(self.newest("metaData")["schemaString"])["fields"]

    def version_before(self, operation):
        versions = (int(commit.stem) for commit in self.commits())
        return next(
            v - 1 for v in versions if self.actions("commitInfo", v)[0]["operation"] == operation
        )

    def append(self, *lines):
        """Commits as another writer would."""
        text = "".join(json.dumps(line) + "\n" for line in lines)
        (self.path / f"{self.version() + 1:020}.json").write_text(text, encoding="utf-8")

    def forget_before(self, version):
        for commit in self.commits():
            if int(commit.stem) < version:
                commit.unlink()


def take_step(lochan, log, step):
    if step.sql.startswith("load "):
        lochan.run("load", log.folder, step.sql.removeprefix("load "), "--merge-schema")
    else:
        lochan.sql(step.sql)
    if step.operation:
        assert log.newest("commitInfo")["operation"] == step.operation
    assert lochan.rows(f"SELECT * FROM {log} WHERE id < 100 ORDER BY id") == step.rows
