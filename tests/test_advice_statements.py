"""The statements that lochan advise gives keep every row, value and property."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from test_advice import advise, ask

each_format = pytest.mark.parametrize("using", ["iceberg", "delta", "hudi", "hive"])


@each_format
def test_columns_that_are_named_like_sql_words(lochan, using):
    query = "SELECT `select`, `null`, `true`.`from`, `current_date` FROM t ORDER BY 1"
    lochan.sql(f"""
        CREATE TABLE t (`select` INT, `null` DOUBLE, `true` STRUCT<`from`: INT>, `current_date` INT)
        USING {using} PARTITIONED BY (`current_date`);
        INSERT INTO t (`select`, `null`, `true`, `current_date`)
        VALUES (1, double('NaN'), named_struct('from', 3), 4), (2, NULL, NULL, NULL)""")
    before = lochan.rows(query)
    top, current = advise(lochan, ["`null` > 0 AND `true`.`from` = 3"])
    assert current["spec"] == "`current_date`"
    assert lochan.rows(f"{top['statements']}; {query}") == before


def test_nested_fields_keep_their_rules_and_comments(lochan):
    type_ = "STRUCT<x: INT NOT NULL COMMENT 'across', y: ARRAY<INT NOT NULL>, z: MAP<INT, INT>>"
    lochan.sql(f"CREATE TABLE t (s {type_}, p INT) USING delta PARTITIONED BY (p)")
    top = advise(lochan, ["s.x = 1"])[0]
    assert type_ in lochan.value(f"{top['statements']}; SHOW CREATE TABLE t")


def test_a_copy_gains_no_property(lochan):
    lochan.sql("CREATE TABLE t USING hudi PARTITIONED BY (p) AS SELECT 1 AS n, 1 AS p")
    assert "format-version" not in advise(lochan, ["n = 1"])[0]["statements"]


@pytest.mark.parametrize(("key", "specs"), [("id", ["p"]), ("id,p", ["unpartitioned", "p"])])
def test_rows_with_one_key_are_not_merged(lochan, key, specs):
    lochan.sql(f"""
        CREATE TABLE t (id INT, p INT) USING hudi PARTITIONED BY (p)
        TBLPROPERTIES (primaryKey = '{key}');
        INSERT INTO t VALUES (1, 1), (1, 2), (2, 2)""")
    rows, said = ask(lochan, "t", "--where", "id = 1")
    assert [row["spec"] for row in rows] == specs
    assert ("share a record key" in said) == (key == "id")
    assert lochan.value(f"{rows[0]['statements']}; SELECT count(*) FROM t") == 3


@pytest.mark.parametrize("odd", ["", "a"])
def test_an_empty_string_that_the_sample_misses_stays_one(lochan, tmp_path, odd):
    rng, count = np.random.default_rng(1), 400_000
    shops = rng.choice(list("abcd"), count).astype(object)
    shops[1234] = odd
    numbers = {name: rng.integers(0, 2**62, count) for name in "xyz"}
    pq.write_table(pa.table({"shop": shops, **numbers}), tmp_path / "rows.parquet")
    lochan.run("load", "t", tmp_path / "rows.parquet", "--using", "delta")
    rows, said = ask(lochan, "t", "--where", "shop = 'b'")
    assert ("shop" in [row["spec"] for row in rows]) == bool(odd)
    assert ("would become NULL" in said) == (not odd)


def test_an_external_table_leaves_its_folder_alone(lochan, tmp_path):
    """The folder has a column and a partition that the table does not know."""
    folder = f"'{tmp_path}/shared'"
    lochan.sql(f"""
        CREATE TABLE {folder} (n INT, extra INT, p INT) USING hive PARTITIONED BY (p);
        INSERT INTO {folder} VALUES (1, 5, 1), (2, 6, 2);
        CREATE TABLE t (n INT) USING hive PARTITIONED BY (p INT) LOCATION {folder};
        ALTER TABLE t ADD PARTITION (p = 1)""")
    top = advise(lochan, ["n = 1"])[0]
    assert lochan.rows(f"{top['statements']}; SELECT * FROM t") == [(1, 1)]
    assert lochan.rows(f"SELECT * FROM {folder} ORDER BY n") == [(1, 5, 1), (2, 6, 2)]


@pytest.mark.parametrize(("using", "other"), [("delta", "iceberg"), ("iceberg", "delta")])
def test_a_folder_that_holds_two_formats(lochan, tmp_path, using, other):
    ours, theirs = (f"{name}.`{tmp_path}/two`" for name in (using, other))
    lochan.sql(f"CREATE TABLE {ours} USING {using} PARTITIONED BY (p) AS SELECT 1 AS n, 1 AS p")
    lochan.run("convert", ours, "--to", other)
    rule = f"; ALTER TABLE {ours} ADD CONSTRAINT known CHECK (n > 0)" * (using == "delta")
    lochan.sql(f"INSERT INTO {ours} VALUES (2, 2){rule}")
    top = advise(lochan, ["n = 1"], ours)[0]
    assert lochan.rows(f"{top['statements']}; SELECT n FROM {ours} ORDER BY n") == [(1,), (2,)]
    assert lochan.rows(f"SELECT n FROM {theirs}") == [(1,)]
