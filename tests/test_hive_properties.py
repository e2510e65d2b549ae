"""The pruning property and the model, as far as a table with no commits and no history goes."""

import os
import random

import duckdb
import pytest
from table_kinds import Kind
from test_model import GROUPS, Model
from test_pruning_property import TYPES, check_filters, condition, random_insert

# Hive stores an empty partition value as NULL, so the reference would differ on `s` itself.
SPECS = [
    ["i", "day(ts)"],
    ["b", "d", "truncate(2, s)"],
    ["year(dt)", "m", "hour(ts)"],
    ["l", "dt", "month(ts)"],
    ["ts"],
]


@pytest.mark.parametrize("spec", SPECS, ids=" ".join)
def test_filters_give_the_rows_of_a_plain_table(lochan, spec):
    rng = random.Random(" ".join(spec))
    duck = duckdb.connect(config={"autoinstall_known_extensions": False, "threads": 1})
    duck.execute("PRAGMA disable_optimizer")  # the reference must prune nothing itself
    create = f"CREATE TABLE t (id INT, {', '.join(f'{c} {kind}' for c, kind in TYPES.items())})"
    inserts = [random_insert(rng, 6 * step, 6) for step in range(8)]
    duck.execute("; ".join([create, *inserts]))
    lochan.sql("; ".join([f"{create} USING hive PARTITIONED BY ({', '.join(spec)})", *inserts]))

    sources = [field.rstrip(")").replace("(", " ").split()[-1] for field in spec]
    filters = [condition(rng, list(TYPES) + sources * 6) for _ in range(50)]
    check_filters(lochan, duck, filters)
    plans = lochan.sql("; ".join(f"EXPLAIN SELECT * FROM t WHERE {text}" for text in filters))
    assert len({plan["files_total"] for plan in plans}) == 1
    assert any(0 < plan["files_read"] < plan["files_total"] for plan in plans)


def test_filters_give_the_same_rows_with_nothing_declared(lochan):
    rng = random.Random("by path")
    duck = duckdb.connect(config={"autoinstall_known_extensions": False, "threads": 1})
    duck.execute("PRAGMA disable_optimizer")
    create = f"CREATE TABLE t (id INT, {', '.join(f'{c} {kind}' for c, kind in TYPES.items())})"
    inserts = [random_insert(rng, 6 * step, 6) for step in range(8)]
    duck.execute("; ".join([create, *inserts]))
    lochan.sql("; ".join([f"{create} USING hive PARTITIONED BY (b, i, dt)", *inserts]))

    class ByPath:
        def rows(self, text):
            return lochan.rows(text.replace("FROM t ", f"FROM '{lochan.warehouse}/default/t' "))

    check_filters(ByPath(), duck, [condition(rng, ["b", "i", "dt", "l"]) for _ in range(80)])


class HiveModel(Model):
    def delete(self):
        if "g" in self.spec:
            self.both(f"DELETE FROM t WHERE g {self.random.choice('<=>')} {self.value('g')}")

    def drop_partition(self):
        if "g" in self.spec:
            group = self.random.choice(GROUPS)
            self.run(
                f"ALTER TABLE t DROP IF EXISTS PARTITION (g = {group})",
                f"DELETE FROM t WHERE g IS NOT DISTINCT FROM {group}",
            )

    def repair(self):
        if self.spec:
            self.run("MSCK REPAIR TABLE t SYNC PARTITIONS")

    def evolve_columns(self):
        if self.columns["n"] == "INT":
            self.columns["n"] = "BIGINT"
            self.both("ALTER TABLE t ALTER COLUMN n TYPE BIGINT")
        elif "extra" not in self.columns:
            self.columns["extra"] = "INT"
            self.both("ALTER TABLE t ADD COLUMN extra INT")

    def step(self):
        weights = {
            self.insert: 5,
            self.overwrite: 6,
            self.delete: 3,
            self.drop_partition: 3,
            self.repair: 1,
            self.evolve_columns: 2,
            self.replace: 3,
        }
        self.random.choices(list(weights), list(weights.values()))[0]()


@pytest.mark.parametrize("seed", range(int(os.environ.get("LOCHAN_MODEL_SEEDS", "2"))))
def test_every_state_is_that_of_a_plain_table(lochan, seed):
    model = HiveModel(lochan, Kind("hive", "hive", evolves_partitioning=False), seed)
    try:
        for _ in range(20):
            model.step()
    finally:
        print(";\n".join(model.log))  # Shown only on failure: a script that repeats it.
