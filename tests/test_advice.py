"""lochan advise: what it ranks first, and that applying it gives what it predicted."""

import json
import shutil
import statistics

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from lochan_command import Lochan

ROWS = 72_000
COLUMNS = ["rank", "spec", "sort_order", "partitions", "median_file_bytes", "share_read"]
DAYS = [f"ts >= '2024-{month:02}-10' AND ts < '2024-{month:02}-12'" for month in (2, 6, 11)]
USERS = ["user_id = 7", "user_id = 12345", "user_id IN (29990, 500)"]
CHECKSUM = "SELECT count(*), sum(id), sum(user_id), min(ts), count(DISTINCT shop) FROM {}"


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A year of visits in order of time, about 10 MB. One shop has most of them."""
    rng = np.random.default_rng(1)
    seconds = np.sort(rng.integers(0, 366 * 86_400, ROWS))
    offsets = np.arange(ROWS + 1, dtype=np.int32) * 128
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(rng.bytes(ROWS * 128))]
    shops = ["main", *(f"shop {n}" for n in range(10))]
    rows = {
        "id": np.arange(ROWS),
        "user_id": rng.integers(0, 30_000, ROWS, np.int32),
        "shop": pa.array(shops).take(rng.choice(11, ROWS, p=[0.8] + [0.02] * 10)),
        "score": pa.array(np.where(rng.random(ROWS) < 0.1, np.nan, rng.random(ROWS))),
        "place": pa.StructArray.from_arrays([pa.array(rng.integers(0, 9, ROWS))], ["zone"]),
        "ts": pa.array(np.datetime64("2024-01-01", "us") + seconds * 10**6),
        "body": pa.Array.from_buffers(pa.binary(), ROWS, buffers),
    }
    path = tmp_path_factory.mktemp("advice") / "visits.parquet"
    pq.write_table(pa.table(rows), path)
    return path


@pytest.fixture(scope="module")
def visits(source):
    """An unpartitioned table that the tests leave as it is."""
    lochan = Lochan(source.parent / "warehouse")
    lochan.run("load", "t", source)
    return lochan


def ask(lochan, *arguments):
    done = lochan.run("advise", "--format", "json", *arguments)
    return [json.loads(line) for line in done.stdout.splitlines()], done.stderr


def advise(lochan, filters, table="t"):
    return ask(lochan, table, "--where", *filters)[0]


def measure(lochan, filters, table="t"):
    """The partitions, the median file's size and the share read, as a user would check them."""
    explains = "".join(f"; EXPLAIN SELECT * FROM {table} WHERE {one}" for one in filters)
    rows = lochan.sql(f"SELECT partition, file_size_in_bytes FROM {table}.files{explains}")
    files = [row for row in rows if "partition" in row]
    read, total = (sum(row.get(key, 0) for row in rows) for key in ("bytes_read", "bytes_total"))
    median = statistics.median(row["file_size_in_bytes"] for row in files)
    return len({str(row["partition"]) for row in files}), median, read / total


def assert_holds(lochan, advice, filters, table="t"):
    predicted = advice["partitions"], advice["median_file_bytes"], advice["share_read"]
    assert measure(lochan, filters, table) == pytest.approx(predicted, rel=0.25), advice


def tree(folder):
    return {path: path.is_file() and path.stat().st_mtime_ns for path in folder.rglob("*")}


@pytest.mark.parametrize("using", ["iceberg", "delta", "hudi", "hive"])
def test_the_top_advice_applies_and_holds(lochan, source, using):
    lochan.run("load", "t", source, "--using", using, "--partition-by", "shop")
    before, files = lochan.rows(CHECKSUM.format("t")), tree(lochan.warehouse)
    top, *others = advise(lochan, DAYS)
    assert tree(lochan.warehouse) == files
    assert list(top) == [*COLUMNS, "statements"]
    assert [row["rank"] for row in [top, *others]] == list(range(1, len(others) + 2))
    assert (top["spec"], top["partitions"]) == ("month(ts)", 12)
    (current,) = (row for row in others if row["statements"] == "")
    assert (current["spec"], current["partitions"], current["share_read"]) == ("shop", 11, 1)

    assert lochan.rows(f"{top['statements']}; {CHECKSUM.format('t')}") == before
    assert_holds(lochan, top, DAYS)
    again = advise(lochan, DAYS)[0]
    assert (again["spec"], again["statements"]) == ("month(ts)", "")


@pytest.mark.parametrize("filters", [USERS, USERS + DAYS], ids=["lookups", "mix"])
def test_lookups_get_buckets_and_never_a_partition_for_each_user(lochan, source, filters):
    lochan.run("load", "t", source)
    rows = advise(lochan, filters)
    fields = {field for row in rows for field in row["spec"].replace(", u", ",u").split(", ")}
    assert "bucket(16,user_id)" in fields and not fields & {"user_id", "hour(ts)", "day(ts)"}
    assert "user_id" in rows[0]["spec"] + (rows[0]["sort_order"] or "")
    for row in rows[:2]:
        shutil.rmtree(lochan.warehouse)
        lochan.sql(f"CREATE TABLE t AS SELECT * FROM '{source}'; {row['statements']}")
        assert_holds(lochan, row, filters)


@pytest.mark.parametrize("using", ["delta", "hudi", "hive"])
def test_only_what_the_format_has_is_offered(lochan, source, using):
    lochan.run("load", "t", source, "--using", using)
    top, *others = advise(lochan, USERS)
    assert (top["spec"], top["sort_order"]) == ("unpartitioned", "user_id")
    assert [row["spec"] for row in others] == ["unpartitioned"]
    rows = lochan.sql(f"{top['statements']}; EXPLAIN ANALYZE SELECT id FROM t WHERE {USERS[1]}")
    assert rows[0]["rows_read"] < ROWS / 2


def test_optimize_applies_a_sort_order_to_a_file_that_is_otherwise_fine(lochan, source):
    lochan.run("load", "t", source)
    (row,) = (r for r in advise(lochan, USERS) if r["spec"] == "unpartitioned" and r["statements"])
    users = lochan.arrow(f"{row['statements']}; SELECT user_id FROM t")["user_id"].to_pylist()
    assert users == sorted(users)
    (current,) = (r for r in advise(lochan, USERS) if r["spec"] == "unpartitioned")
    assert (current["sort_order"], current["statements"]) == ("user_id ASC NULLS FIRST", "")


def test_skew_counts(visits):
    def by_shop(name):
        rows = advise(visits, [f"shop = '{name}' AND ts >= '2024-12-01'"])
        return rows[0], next((row for row in rows if row["spec"] == "shop"), None)

    rare, rare_by_shop = by_shop("shop 3")
    common, _ = by_shop("main")
    assert "shop" in rare["spec"] and "month(ts)" in common["spec"]
    assert rare_by_shop["share_read"] == pytest.approx(0.02, rel=0.25)
    assert rare_by_shop["median_file_bytes"] < 300_000


def test_nested_fields_odd_names_and_nan(lochan, source):
    filters = ["`the place`.zone = 4 AND score > 0.5", "`the place`.zone = 0 AND 1 / user_id > 0"]
    columns = "place AS `the place`, score, user_id, body"
    lochan.sql(f"CREATE TABLE `a b` AS SELECT {columns} FROM '{source}'")
    top = advise(lochan, filters, "`a b`")[0]
    assert "`the place`.zone" in top["spec"]
    lochan.sql(top["statements"])
    assert_holds(lochan, top, filters, "`a b`")


@pytest.mark.parametrize("version", [1, 2])
def test_new_fields_avoid_the_names_of_columns_and_old_fields(lochan, source, version):
    lochan.sql(f"""CREATE TABLE t PARTITIONED BY (bucket(2, user_id))
        TBLPROPERTIES ('format-version' = '{version}')
        AS SELECT *, 1 AS ts_month FROM '{source}'""")
    by_time = advise(lochan, DAYS)[0]
    lochan.sql(by_time["statements"].removesuffix("OPTIMIZE default.t"))
    assert lochan.sql("EXPLAIN SELECT * FROM t")[-1]["spec"] == "month(ts)"
    (by_user,) = (row for row in advise(lochan, USERS) if row["spec"] == "bucket(16, user_id)")
    lochan.sql(by_user["statements"])
    assert_holds(lochan, by_user, USERS)


def test_a_replaced_table_keeps_its_definition(lochan, source):
    lochan.sql(f"""
        CREATE TABLE t (id BIGINT NOT NULL COMMENT 'it''s the key', ts TIMESTAMP_NTZ, body BINARY,
                        twice BIGINT GENERATED ALWAYS AS (id * 2))
        USING delta PARTITIONED BY (year(ts)) TBLPROPERTIES ('delta.enableChangeDataFeed' = 'true')
        AS SELECT id, ts, body FROM '{source}';
        ALTER TABLE t ADD CONSTRAINT known CHECK (id >= 0)""")
    top, *others = advise(lochan, DAYS)
    assert [row["spec"] for row in others if not row["statements"]] == ["year(ts)"]
    assert "\n" not in top["statements"]
    text = lochan.value(f"{top['statements']}; SHOW CREATE TABLE t")
    for part in ("NOT NULL COMMENT", "AS (id * 2)", "ChangeDataFeed", "known CHECK", "(ts_month)"):
        assert part in text


@pytest.mark.parametrize("using", ["iceberg", "hive"])
def test_a_table_by_its_path(lochan, source, tmp_path, using):
    path = tmp_path / "it's here"
    lochan.run("load", path, source, "--using", using, "--partition-by", "shop")
    top = advise(lochan, DAYS, path)[0]
    lochan.sql(top["statements"])
    assert_holds(lochan, top, DAYS, "'" + str(path).replace("'", "''") + "'")


def test_more_files_than_the_sample_reads(lochan, source, tmp_path):
    """4,392 files of two hours each, so each holds its own stretch of time."""
    rows = pq.read_table(source, columns=["ts", "body"])
    slots = rows["ts"].cast(pa.int64()).to_numpy() // 7_200_000_000
    starts = [0, *(np.flatnonzero(np.diff(slots)) + 1), ROWS]
    (tmp_path / "many").mkdir()
    for start, end in zip(starts, starts[1:], strict=False):
        pq.write_table(rows[start:end], tmp_path / "many" / f"{start:06}.parquet")
    top = advise(lochan, DAYS, f"hive.`{tmp_path}/many`")[0]
    assert (top["spec"], top["partitions"]) == ("month(ts)", 12)
    assert top["share_read"] == pytest.approx(1 / 12, rel=0.25)


@pytest.mark.parametrize("using", ["iceberg", "delta", "hudi", "hive"])
def test_a_small_table_should_not_be_partitioned(lochan, using):
    lochan.sql(f"CREATE TABLE t (id INT, city STRING) USING {using} PARTITIONED BY (city)")
    rows, said = ask(lochan, "t", "--where", "city = 'Ayr'")
    assert "holds only 0 bytes" in said and [row["partitions"] for row in rows] == [0, 0]
    lochan.sql("INSERT INTO t VALUES (1, 'Ayr'), (2, 'Oban'), (3, NULL), (4, 'Wick')")
    (top, current), said = ask(lochan, "t", "--where", "city = 'Ayr'")
    assert "do not partition a table this small" in said
    assert (top["spec"], top["partitions"], top["share_read"]) == ("unpartitioned", 1, 1)
    assert (current["spec"], current["partitions"], current["share_read"]) == ("city", 4, 0.25)
    specs = lochan.sql(f"{top['statements']}; EXPLAIN SELECT * FROM t")
    assert [(row["spec"], row["files_total"]) for row in specs if row["files_total"]] == [
        ("unpartitioned", 1)
    ]


def test_a_keyed_table_is_copied_with_its_key_and_its_logs(lochan):
    lochan.sql("""
        CREATE TABLE t (id INT, v INT, ts TIMESTAMP) USING hudi PARTITIONED BY (hour(ts))
        TBLPROPERTIES (type = 'mor', primaryKey = 'id', preCombineField = 'v');
        INSERT INTO t VALUES (1, 1, TIMESTAMP '2024-01-01'), (2, 1, TIMESTAMP '2024-01-02');
        UPDATE t SET v = 5 WHERE id = 1""")
    (top, current), said = ask(lochan, "t", "--where", "id = 1")
    assert "make a copy that takes its name" in said and "unique within a partition" in said
    assert (current["spec"], current["statements"]) == ("hour(ts)", "OPTIMIZE default.t")
    upsert = "INSERT INTO t (id, v, ts) VALUES (1, 2, now()), (2, 2, now())"
    rows = lochan.rows(f"{top['statements']}; {upsert}; SELECT id, v FROM t ORDER BY id")
    assert rows == [(1, 5), (2, 2)]
    assert len(lochan.sql("SHOW TABLES")) == 2


def test_a_property_of_another_engine_is_named_and_left_out(lochan, tmp_path):
    lochan.sql(f"""CREATE TABLE '{tmp_path}/d' USING delta PARTITIONED BY (id)
        TBLPROPERTIES ('other.setting' = 'x', 'mine' = 'y') AS SELECT 1 AS id, 2 AS n""")
    log = tmp_path / "d" / "_delta_log" / f"{0:020}.json"
    log.write_text(log.read_text().replace("other.setting", "delta.someday"))
    (top, _), said = ask(lochan, tmp_path / "d", "--where", "id = 1")
    assert "drop the property delta.someday" in said
    assert lochan.rows(f"{top['statements']}; SHOW TBLPROPERTIES '{tmp_path}/d'") == [("mine", "y")]


def test_a_read_only_table_gets_no_statements(lochan):
    lochan.sql("CREATE TABLE t PARTITIONED BY (id) AS SELECT 1 AS id")
    rows, said = ask(lochan, max(lochan.warehouse.rglob("*.metadata.json")), "--where", "id = 1")
    assert "read-only" in said and [row["statements"] for row in rows] == ["", ""]


def test_the_current_spec_may_only_need_optimize(lochan):
    lochan.sql("CREATE TABLE t AS SELECT 1 AS id; INSERT INTO t VALUES (2)")
    assert [row["statements"] for row in advise(lochan, ["id = 1"])] == ["OPTIMIZE default.t"]


def test_filters_that_nothing_can_serve(visits):
    rows, said = ask(visits, "t", "--where", "length(shop) = 4")
    assert "no partitioning can help" in said
    assert [(row["spec"], row["statements"]) for row in rows] == [("unpartitioned", "")]


def test_a_file_of_queries_and_filters(visits, tmp_path):
    (tmp_path / "queries.sql").write_text(
        f"\ufeff-- last month's\nSELECT count(*) FROM default.t v WHERE v.{DAYS[0]};\n"
        f"{DAYS[1].replace(' AND', chr(10) + 'AND')}\n{DAYS[2]}\n"
        "SELECT * FROM other WHERE missing = 1; SELECT * FROM t"
    )
    rows, said = ask(visits, "t", "--queries", tmp_path / "queries.sql")
    assert "left out 1 query that does not read default.t" in said
    assert rows == advise(visits, [*DAYS, "true"])
    assert rows == ask(visits, "t", "--threads", 1, *(f"--where={f}" for f in [*DAYS, "true"]))[0]


def test_many_filters_all_count(visits):
    filters = [f"user_id = {n * 300}" for n in range(60)] + ["true"] * 20
    assert advise(visits, filters)[0]["share_read"] == pytest.approx(0.25 + 0.75 / 16, abs=0.04)


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["t"], 2, "--where FILTER or --queries FILE"),
        (["--where", "id = 1"], 2, "needs a table"),
        (["t", "--where", "nobody = 1"], 1, "nobody"),
        (["t", "--where", "id = 1 id = 2"], 1, "a semicolon or a new line"),
        (["t", "--where", "id + 1"], 1, "BOOLEAN"),
        (["t", "--where", " "], 1, "at least one filter"),
        (["t", "--where", "id=1;" * 10_001], 1, "over 10000 filters"),
        (["t", "--queries", "missing.sql"], 1, "cannot open missing.sql"),
        (["u", "--where", "id = 1"], 1, "does not exist"),
    ],
    ids=range(9),
)
def test_bad_input(visits, arguments, status, message):
    assert message in visits.run("advise", *arguments, status=status).stderr


def test_a_plain_file_is_no_table(visits, source):
    assert "load it" in visits.run("advise", source, "--where", "id = 1", status=1).stderr


def test_explain_sends_only_a_large_table_that_is_mostly_read_to_the_advisor(visits, lochan):
    def note(command, where):
        return command.sql(f"EXPLAIN SELECT * FROM t WHERE {where}")[0]["note"] or ""

    lochan.sql("CREATE TABLE t AS SELECT 7 AS user_id")
    assert "not partitioned. Let lochan advise" in note(visits, "user_id = 7")
    assert note(visits, "user_id = -1") == note(lochan, "user_id = 7") == ""
