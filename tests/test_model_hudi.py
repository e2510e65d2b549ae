"""The model test on both types of Hudi table, with a record key and without."""

import os
from collections import Counter

import pytest
from hudi_kinds import each_type, using
from sql_script import results
from table_kinds import Kind
from test_model import GROUPS, PARTITION_FIELDS, Model


class Keyless(Model):
    """Every row is its own, so all that holds for a plain table holds here."""

    key = ordering = ""

    def __init__(self, lochan, type_, seed):
        self.type = type_
        super().__init__(lochan, Kind(f"hudi-{type_}", "hudi"), seed)

    def create(self, verb):
        self.columns = {"id": "INT", "g": "STRING", "d": "DATE", "n": "INT"}
        self.number, self.shape = "n", 0
        self.spec = self.random.choice([["g"], [], ["month(d)"], ["g", "day(d)"]])
        columns = ", ".join(f"{name} {type_}" for name, type_ in self.columns.items())
        layout = using(self.type, ", ".join(self.spec), self.key, self.ordering)
        self.run(f"{verb} TABLE t ({columns}) {layout}", f"{verb} TABLE t ({columns})")
        self.insert()

    def all_of(self, state):
        return ", ".join(state.columns)

    def check_history(self):
        queries = {
            f"SELECT {self.all_of(version)} FROM t VERSION AS OF {key}": version.copy
            for key, version in self.versions.items()
        }
        for query, rows in zip(queries, results(self.lochan, list(queries)), strict=True):
            assert Counter(rows) == self.rows(f"FROM {queries[query]}"), query

    def step(self):
        weights = {
            self.insert: 8,
            self.delete: 4,
            self.update: 5,
            self.merge: 8,
            self.overwrite: 2,
            self.restore: 1.5,
            self.optimize: 1.5,
            self.vacuum: 0.7,
        }
        self.random.choices(list(weights), list(weights.values()))[0]()


class Keyed(Keyless):
    """The key is id, and n decides between rows. It rises with time, but some rows come late."""

    key, ordering = "id", "n"

    def value(self, column):
        if column == "id":
            return str(self.random.randrange(12))
        if column == "n":
            return str(len(self.log) + self.random.randrange(-8, 3))
        return super().value(column)

    def identity(self):
        return f"row({', '.join(['id', *(PARTITION_FIELDS[name] for name in self.spec)])})::VARCHAR"

    def write(self, statement, *preparations):
        """The preparations leave in the table s the rows to upsert, in order. Those that win must
        be exactly what an incremental query gives."""
        last = list(self.versions)[-1] if self.versions else "earliest"
        both = "SELECT *, -1 AS place FROM t UNION ALL SELECT *, rowid FROM s"
        rank = f"row_number() OVER (PARTITION BY {self.identity()} ORDER BY n DESC, place DESC)"
        self.run(
            statement,
            "CREATE OR REPLACE TABLE s AS FROM t LIMIT 0",
            *preparations,
            f"CREATE OR REPLACE TABLE winners AS FROM ({both}) QUALIFY {rank} = 1",
            "CREATE OR REPLACE TABLE t AS SELECT * EXCLUDE (place) FROM winners",
        )
        query = f"SELECT id, g, d, n FROM hudi_table_changes('t', 'latest_state', '{last}')"
        written = self.rows("SELECT id, g, d, n FROM winners WHERE place >= 0")
        assert Counter(self.lochan.rows(query)) == written, query

    def insert(self):
        values = self.values()
        self.write(f"INSERT INTO t {values}", f"INSERT INTO s {values}")

    def update(self):
        sets = self.assignments()
        condition = self.condition()
        texts = ", ".join(f"{name} = {value}" for name, value in sets.items())
        statement = f"UPDATE t SET {texts} WHERE {condition}"
        made = [f"({sets.get(name, name)})::{to} AS {name}" for name, to in self.columns.items()]
        updated = f"SELECT {', '.join(made)} FROM t WHERE {condition}"
        after = f"({updated} UNION ALL FROM t WHERE ({condition}) IS NOT TRUE)"
        if self.rows(f"SELECT 1 FROM {after} GROUP BY {self.identity()} HAVING count() > 1"):
            self.log.append(statement)
            assert "would have the key" in self.lochan.error(statement)
        else:
            self.write(statement, f"INSERT INTO s {updated}", f"DELETE FROM t WHERE {condition}")

    def merge(self):
        ids = self.random.sample(range(12), self.random.randint(1, 9))
        rows = (f"({key}, {', '.join(map(self.value, 'gdn'))})" for key in ids)
        values = f"VALUES {', '.join(rows)}"
        on = "t.id = s.id AND t.g IS NOT DISTINCT FROM s.g"
        drops = "s.id % 3 = 0"
        statement = f"""MERGE INTO t USING ({values}) s(id, g, d, n) ON {on}
            WHEN MATCHED AND {drops} THEN DELETE WHEN MATCHED THEN UPDATE SET *
            WHEN NOT MATCHED THEN INSERT *"""
        self.write(
            statement,
            "CREATE OR REPLACE TABLE given AS FROM t LIMIT 0",
            f"INSERT INTO given {values}",
            f"INSERT INTO s SELECT s.* FROM t, given s WHERE {on} AND s.n >= t.n AND NOT {drops}",
            f"INSERT INTO s FROM given s WHERE NOT EXISTS (FROM t WHERE {on})",
            f"DELETE FROM t USING given s WHERE {on} AND s.n >= t.n",
        )

    def overwrite(self):
        group = self.random.choice(GROUPS[:-1])
        style = self.random.choice(["", "DYNAMIC", "static" * ("g" in self.spec)])
        if style == "static":
            values = self.values(["id", "d", "n"])
            self.write(
                f"INSERT OVERWRITE t PARTITION (g = {group}) {values}",
                f"INSERT INTO s (id, d, n, g) SELECT *, {group} FROM ({values})",
                f"DELETE FROM t WHERE g = {group}",
            )
            return
        values = self.values()
        key = self.identity().replace("id", "1", 1) if style else "1"
        self.write(
            f"INSERT OVERWRITE t {style} {values}",
            f"INSERT INTO s {values}",
            f"DELETE FROM t WHERE {key} IN (SELECT {key} FROM s)",
        )

    def delete(self):
        statement = f"DELETE FROM t WHERE {self.condition()}"
        self.write(statement, statement)

    def optimize(self):
        self.write("OPTIMIZE t" + self.random.choice(["", f" WHERE {self.condition()}"]))


@each_type
@pytest.mark.parametrize("kind", [Keyed, Keyless])
@pytest.mark.parametrize("seed", range(int(os.environ.get("LOCHAN_MODEL_SEEDS", "1"))))
def test_every_version_is_that_of_a_plain_table(lochan, kind, type_, seed):
    kind(lochan, type_, f"{kind.__name__} {seed}").play()
