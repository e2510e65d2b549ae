"""Random statements run on Lochan and on a plain DuckDB table, and every version is compared.

LOCHAN_MODEL_SEEDS=200 runs more seeds.
"""

import datetime
import os
import random
from collections import Counter
from dataclasses import dataclass

import duckdb
import pytest
from sql_script import results
from table_kinds import each_kind

STEPS = 36
GROUPS = ["'a'", "'ab'", "'b c'", "'é/%'", "NULL"]
DATES = [f"DATE '{day}'" for day in ("1969-12-31", "2024-01-31", "2024-02-01", "2024-02-02")]
DATES.append("NULL")
# Each partition field, and what is equal in DuckDB exactly when its value is.
PARTITION_FIELDS = {
    "g": "g",
    "truncate(1, g)": "g[:1]",
    "month(d)": "date_trunc('month', d)",
    "day(d)": "d",
    "truncate(10, id)": "id // 10",
    "bucket(3, id)": None,
}
NEXT_TYPE = {"INT": "BIGINT", "BIGINT": "DECIMAL(20,0)", "DECIMAL(20,0)": "INT"}


@dataclass
class Version:
    copy: str  # the DuckDB table that has its rows
    columns: dict
    number: str
    shape: int
    spec: list
    parent: int | None


class Model:
    """The table has id, g, d, a number whose name and type change, and extra INT columns."""

    def __init__(self, lochan, kind, seed):
        self.lochan, self.kind = lochan, kind
        self.random = random.Random(f"{kind.name} {seed}")
        self.duck = duckdb.connect(config={"autoinstall_known_extensions": False, "threads": 1})
        self.versions = {}
        self.vacuumed = set()  # still in the history, but perhaps without their files
        self.log = []
        self.counter = 0
        self.create("CREATE")

    def fresh(self):
        self.counter += 1
        return self.counter

    def rows(self, query):
        found = self.duck.execute(query).fetchall()
        return Counter(
            tuple(str(v) if isinstance(v, datetime.date) else v for v in row) for row in found
        )

    def run(self, statement, *in_duckdb):
        self.log.append(statement)
        for text in in_duckdb:
            self.duck.execute(text)
        condition = self.condition()
        query = f"SELECT {self.all_of(self)} FROM t"
        queries = [query, f"{query} WHERE {condition}"]
        options = ["--threads", self.random.choice("13")]
        _, history, *found = results(
            self.lochan, [statement, "DESCRIBE HISTORY t", *queries], *options
        )
        for query, rows in zip(queries, found, strict=True):
            assert Counter(rows) == self.rows(query), query
        for version, _, _, parent, is_current, _ in history:
            if version not in self.versions and (is_current or statement.startswith("OPTIMIZE")):
                copy = f"v{self.fresh()}"
                self.duck.execute(f"CREATE TABLE {copy} AS FROM t")
                state = (dict(self.columns), self.number, self.shape, self.spec)
                self.versions[version] = Version(copy, *state, parent)
        kept = [row[0] for row in reversed(history) if row[0] not in self.vacuumed]
        self.versions = {key: self.versions[key] for key in kept}

    def all_of(self, state):
        """A star, unless it would show the columns that the partitioning generates."""
        generates = not self.kind.evolves_partitioning and set(state.spec) - set(state.columns)
        return ", ".join(state.columns) if generates else "*"

    def both(self, statement):
        self.run(statement, statement)

    def check_history(self):
        expected, opposite = {}, {}
        for key, version in self.versions.items():
            query = f"SELECT {self.all_of(version)} FROM t VERSION AS OF {key}"
            expected[query] = f"FROM {version.copy}"
            parent = self.versions.get(version.parent)
            if parent and parent.shape == version.shape:
                columns = ", ".join(version.columns)
                changes = f"SELECT {columns} FROM table_changes('t', {key}, {key})"
                came = f"{changes} WHERE _change_type IN ('insert', 'update_postimage')"
                went = f"{changes} WHERE _change_type IN ('delete', 'update_preimage')"
                expected[came] = f"FROM {version.copy} EXCEPT ALL FROM {parent.copy}"
                expected[went] = f"FROM {parent.copy} EXCEPT ALL FROM {version.copy}"
                # A change feed also lists a row that was replaced by its equal.
                if "delta.enableChangeDataFeed" in self.kind.properties:
                    opposite |= {came: went, went: came}
        found = dict(zip(expected, results(self.lochan, list(expected)), strict=True))
        for query, rows in found.items():
            undone = Counter(found.get(opposite.get(query)))
            assert Counter(rows) - undone == self.rows(expected[query]), query

    def value(self, column):
        if column == "g":
            return self.random.choice(GROUPS)
        if column == "d":
            return self.random.choice(DATES)
        return "NULL" if self.random.random() < 0.1 else str(self.random.randrange(30))

    def values(self, columns=None, **fixed):
        def row():
            cells = (fixed.get(name) or self.value(name) for name in columns or self.columns)
            return f"({', '.join(cells)})"

        return "VALUES " + ", ".join(row() for _ in range(self.random.randint(1, 14)))

    def condition(self, prefix="", depth=0):
        choose = self.random.choice
        if depth < 2 and self.random.random() < 0.35:
            left, right = (self.condition(prefix, depth + 1) for _ in range(2))
            return f"{choose(['', 'NOT '])}({left} {choose(['AND', 'OR'])} {right})"
        name = choose(list(self.columns))
        test = choose(["=", "=", "!=", "<", ">=", "IN", "IS"])
        if test == "IN":
            return f"{prefix}{name} IN ({self.value(name)}, {self.value(name)})"
        return f"{prefix}{name} {test} {'NULL' if test == 'IS' else self.value(name)}"

    def assignments(self, prefix=""):
        def value(name):
            if name in ("g", "d") or self.random.random() < 0.3:
                return self.value(name)
            return f"{prefix}{name} + 1"

        names = self.random.sample(list(self.columns), self.random.randint(1, 2))
        return {name: value(name) for name in names}

    def create(self, verb):
        self.columns = {"id": "INT", "g": "STRING", "d": "DATE", "n": "INT"}
        self.number, self.shape = "n", self.fresh()
        two = ["g", "truncate(10, id)"]
        if not self.kind.evolves_partitioning:
            two = ["truncate(1, g)", "day(d)"]
        self.spec = self.random.choice([["g"], [], ["month(d)"], two])
        columns = ", ".join(f"{name} {type_}" for name, type_ in self.columns.items())
        using = self.kind.using(", ".join(self.spec))
        self.run(f"{verb} TABLE t ({columns}) {using}", f"{verb} TABLE t ({columns})")
        self.insert()

    def replace(self):
        self.create("CREATE OR REPLACE")

    def insert(self):
        self.both(f"INSERT INTO t {self.values()}")

    def delete(self):
        self.both(f"DELETE FROM t WHERE {self.condition()}")

    def update(self):
        sets = ", ".join(f"{name} = {value}" for name, value in self.assignments().items())
        self.both(f"UPDATE t SET {sets} WHERE {self.condition()}")

    def overwrite(self):
        values = self.values()
        insert = f"INSERT INTO t {values}"
        keys = [PARTITION_FIELDS[name] for name in self.spec]
        style = self.random.choice(["whole", "static", "static", "dynamic", "dynamic", "dynamic"])
        if style == "dynamic" and None not in keys:
            key = f"row({', '.join([*keys, '1'])})::VARCHAR"
            staged = ["CREATE OR REPLACE TABLE s AS FROM t LIMIT 0", f"INSERT INTO s {values}"]
            delete = f"DELETE FROM t WHERE {key} IN (SELECT {key} FROM s)"
            self.run(f"INSERT OVERWRITE t DYNAMIC {values}", *staged, delete, insert)
        elif style == "static" and "g" in self.spec:
            group = self.random.choice(GROUPS[:-1])
            others = [name for name in self.columns if name != "g"]
            values = self.values(others)
            self.run(
                f"INSERT OVERWRITE t PARTITION (g = {group}) {values}",
                f"DELETE FROM t WHERE g = {group}",
                f"INSERT INTO t ({', '.join(others)}, g) SELECT *, {group} FROM ({values})",
            )
        else:
            self.run(f"INSERT OVERWRITE t {values}", "DELETE FROM t", insert)

    def merge_clauses(self, when, prefixes, actions):
        """The text of some clauses, and for each its condition and the row that it leaves."""
        clauses = []
        count = self.random.choice([0, 1, 1, 2] if prefixes != ["t."] else [0, 0, 0, 1, 2])
        for index in range(count):
            always = index == count - 1 and self.random.random() < 0.6 and prefixes != ["t."]
            condition = "TRUE" if always else self.condition(self.random.choice(prefixes))
            action = self.random.choice(actions)
            row = {name: f"s.{name}" for name in self.columns}
            if action == "UPDATE":
                sets = self.assignments(self.random.choice(prefixes))
                row = {name: sets.get(name, f"t.{name}") for name in self.columns}
                action += " SET " + ", ".join(f"{name} = {value}" for name, value in sets.items())
            elif action == "INSERT":
                row = {name: row[name] if name in ("g", "id") else "NULL" for name in row}
                action += " (g, id) VALUES (s.g, s.id)"
            text = f"WHEN {when}{'' if always else f' AND {condition}'} THEN {action}"
            clauses.append((text, condition, None if action == "DELETE" else row))
        return clauses

    def merge_outcome(self, clauses, rows, keeps_the_rest):
        """Queries for what becomes of `rows`, a FROM and a WHERE."""
        rest = [("", "TRUE", {name: f"t.{name}" for name in self.columns})] * keeps_the_rest
        for _, condition, row in clauses + rest:
            if row:
                yield f"SELECT {', '.join(row.values())} {rows} AND ({condition})"
            rows += f" AND ({condition}) IS NOT TRUE"

    def merge(self):
        on = self.random.choice(
            [
                "t.id = s.id",
                "s.id = t.id AND t.g = s.g",
                "t.id IS NOT DISTINCT FROM s.id AND t.d IS NOT DISTINCT FROM s.d",
                f"t.id + 1 = s.id AND {self.condition('t.')}",
                f"t.{self.number} = s.id AND {self.condition('s.')}",
                "t.id >= s.id AND t.id < s.id + 1",
            ]
        )
        matched = self.merge_clauses("MATCHED", ["t.", "s."], ["UPDATE", "UPDATE SET *", "DELETE"])
        new = self.merge_clauses("NOT MATCHED", ["s."], ["INSERT", "INSERT *"])
        old = self.merge_clauses("NOT MATCHED BY SOURCE", ["t."], ["UPDATE", "DELETE"])
        if not matched + new + old:
            return
        values = self.values()
        if self.random.random() < 0.8:
            ids = self.random.sample(range(30), self.random.randint(1, 14))
            rows = [self.values(id=str(key)).split("), (")[0].rstrip(")") + ")" for key in ids]
            values = "VALUES " + ", ".join(row.removeprefix("VALUES ") for row in rows)
        source = f"({values}) AS s({', '.join(self.columns)})"
        clauses = " ".join(text for text, _, _ in matched + new + old)
        statement = f"MERGE INTO t USING {source} ON {on} {clauses}"
        self.duck.execute(f"CREATE OR REPLACE TABLE s AS FROM t LIMIT 0; INSERT INTO s {values}")
        if matched and self.rows(
            f"SELECT 1 FROM t, s WHERE {on} GROUP BY t.rowid HAVING count() > 1"
        ):
            self.log.append(statement)
            assert "multiple" in self.lochan.error(statement)
            return
        pairs = f"FROM t, s WHERE {on}" if matched else f"FROM t WHERE EXISTS (FROM s WHERE {on})"
        parts = [
            *self.merge_outcome(matched, pairs, True),
            *self.merge_outcome(new, f"FROM s WHERE NOT EXISTS (FROM t WHERE {on})", False),
            *self.merge_outcome(old, f"FROM t WHERE NOT EXISTS (FROM s WHERE {on})", True),
        ]
        self.run(
            statement,
            "CREATE OR REPLACE TABLE merged AS FROM t LIMIT 0",
            *(f"INSERT INTO merged {part}" for part in parts),
            "CREATE OR REPLACE TABLE t AS FROM merged",
        )

    def evolve_partitioning(self):
        name = self.random.choice(list(PARTITION_FIELDS))
        verb = "DROP" if name in self.spec else "ADD"
        self.spec = sorted(set(self.spec) ^ {name})
        self.run(f"ALTER TABLE t {verb} PARTITION FIELD {name}")

    def evolve_columns(self):
        self.shape = self.fresh()
        edit = self.random.choice(["add or drop", "rename", "retype", "move"])
        if edit == "rename":
            old, self.number = self.number, f"n{self.fresh()}"
            self.columns = {self.number if k == old else k: v for k, v in self.columns.items()}
            self.both(f"ALTER TABLE t RENAME COLUMN {old} TO {self.number}")
        elif edit == "retype":
            self.columns[self.number] = wanted = NEXT_TYPE[self.columns[self.number]]
            self.both(f"ALTER TABLE t ALTER COLUMN {self.number} TYPE {wanted}")
        elif edit == "move":
            name = self.random.choice(list(self.columns))
            self.columns = {name: self.columns[name], **self.columns}
            reorder = f"CREATE OR REPLACE TABLE t AS SELECT {', '.join(self.columns)} FROM t"
            self.run(f"ALTER TABLE t ALTER COLUMN {name} FIRST", reorder)
        elif self.columns.pop("extra", None):
            self.both("ALTER TABLE t DROP COLUMN extra")
        else:
            self.columns["extra"] = "INT"
            self.both("ALTER TABLE t ADD COLUMN extra INT")

    def restore(self):
        key, version = self.random.choice(list(self.versions.items()))
        self.columns, self.number = dict(version.columns), version.number
        self.shape = version.shape
        if self.kind.has_log:
            self.spec = version.spec
        self.run(
            f"RESTORE TABLE t TO VERSION AS OF {key}",
            f"CREATE OR REPLACE TABLE t AS FROM {version.copy}",
        )

    def optimize(self):
        self.run("OPTIMIZE t" + self.random.choice(["", f" WHERE {self.condition()}"]))

    def vacuum(self):
        self.check_history()
        if self.kind.has_log:
            self.vacuumed.update(list(self.versions)[:-1])
        self.run("VACUUM t RETAIN 0 HOURS FORCE")

    def step(self):
        weights = {
            self.insert: 8,
            self.delete: 3,
            self.update: 4,
            self.merge: 8,
            self.overwrite: 3,
            self.evolve_partitioning: 4 * self.kind.evolves_partitioning,
            self.evolve_columns: 4 * self.kind.evolves_columns,
            self.restore: 1.5,
            self.optimize: 1.5,
            self.vacuum: 0.7,
            self.replace: 0.5,
        }
        self.random.choices(list(weights), list(weights.values()))[0]()

    def play(self):
        try:
            for _ in range(STEPS):
                self.step()
            self.check_history()
        finally:
            print(";\n".join(self.log))  # Shown only on failure: a script that repeats it.


@each_kind
@pytest.mark.parametrize("seed", range(int(os.environ.get("LOCHAN_MODEL_SEEDS", "2"))))
def test_every_version_is_that_of_a_plain_table(lochan, kind, seed):
    Model(lochan, kind, seed).play()
