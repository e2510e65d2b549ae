"""The reasons in EXPLAIN's note, and the notice about tiny files."""

import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

FORMATS = ["iceberg", "delta", "hudi", "hive"]
each_format = pytest.mark.parametrize("using", FORMATS)

COLUMNS = "(id INT, city STRING, ts TIMESTAMP, dt DATE)"
ROWS = ", ".join(
    f"({n}, '{city}', TIMESTAMP '2024-05-0{n % 4 + 1} 10:00:00', DATE '2024-05-0{n % 4 + 1}')"
    for n, city in enumerate(["Oban", "Wick", "Ayr"] * 8)
)
FILL = f"INSERT INTO t (id, city, ts, dt) VALUES {ROWS}"
ONE_DAY = "ts >= '2024-05-02' AND ts < '2024-05-03'"


def create(partitioning, using="iceberg", columns=COLUMNS):
    return f"CREATE TABLE t {columns} USING {using} PARTITIONED BY ({partitioning}); {FILL}"


def notes(lochan, setup, *filters):
    """The note of each spec that has files, for each filter in turn."""
    explains = "".join(f"; EXPLAIN SELECT * FROM t WHERE {one}" for one in filters)
    return [row["note"] for row in lochan.sql(setup + explains) if row["files_total"]]


@each_format
def test_the_filter_names_no_partition_source(lochan, using):
    shown, *absent = notes(
        lochan, create("city", using), "id = 3", "city = 'Oban' AND id = 3", "city > 'A'", "true"
    )
    assert shown.startswith("The filter names no partition source. Add a test of city, or")
    assert absent == [None, None, None]


@each_format
def test_a_transform_is_named_by_its_source(lochan, using):
    shown, absent = notes(lochan, create("day(ts)", using), "id = 3", ONE_DAY)
    assert "Add a test of ts, or" in shown
    assert absent is None


def test_a_range_cannot_prune_a_bucket(lochan):
    many = ", ".join(map(str, range(24)))
    filters = ["id BETWEEN 3 AND 5", "id = 3", f"id IN ({many})", "id > 2 AND id IN (3, 4, 5, 6)"]
    shown, *absent = notes(lochan, create("bucket(4, id)"), *filters)
    assert shown.startswith("A range cannot prune bucket(4, id): only = and IN can.")
    assert absent == [None, None, None]


def test_a_range_is_no_fault_where_another_field_serves_it(lochan):
    assert notes(lochan, create("bucket(4, id), truncate(5, id)"), "id > 1") == [None]


@each_format
def test_a_function_hides_the_column(lochan, using):
    filters = ["lower(city) = 'oban'", "city LIKE '%n'", "city = 'Oban'", "city LIKE 'O%'"]
    function, pattern, *absent = notes(lochan, create("city", using), *filters)
    assert function.startswith("The function lower(city) hides city from the partitioning.")
    assert pattern.startswith("The test") and "hides city" in pattern
    assert absent == [None, None]


def test_a_function_that_the_pruner_sees_through_hides_nothing(lochan):
    filters = ["year(ts) = 2024", "CAST(ts AS DATE) = '2024-05-02'", "CAST(ts AS STRING) > '2'"]
    year, day, text = notes(lochan, create("day(ts)"), *filters)
    assert (year, day) == (None, None)
    assert "hides ts" in text


def test_an_or_with_another_column(lochan):
    filters = ["city = 'Oban' OR id = 4", "city = 'Oban' OR city = 'Ayr'"]
    shown, *absent = notes(lochan, create("city"), *filters, "NOT (city = 'Oban' OR id = 4)")
    assert shown.startswith("An OR joins")
    assert absent == [None, None]


def test_files_from_before_a_field_was_added(lochan):
    setup = f"{create('city')}; ALTER TABLE t ADD PARTITION FIELD day(ts); {FILL}"
    old, new, *by_city, old_by_id, _ = notes(lochan, setup, ONE_DAY, "city = 'Ayr'", "id = 1")
    assert old.startswith("These files were written before the partition field day(ts) was added.")
    assert "OPTIMIZE" in old and "OPTIMIZE" not in old_by_id
    assert [new, *by_city] == [None, None, None]
    assert notes(lochan, "OPTIMIZE t", ONE_DAY) == [None]


@each_format
def test_a_column_looks_derived_but_is_not_declared_so(lochan, using):
    filters = [ONE_DAY, f"{ONE_DAY} AND dt = '2024-05-02'", "id = 3"]
    shown, both, other = notes(lochan, create("dt", using), *filters)
    assert shown.startswith("The partition column dt looks derived from ts, but is not declared")
    assert both is None and "derived" not in other


def test_declaring_the_column_as_the_note_says_ends_it(lochan):
    (shown,) = notes(lochan, create("dt", "hive"), ONE_DAY)
    declaration = shown.split("declare it as ")[1].rstrip(".")
    setup = create("dt", "hive", COLUMNS.replace("dt DATE", declaration))
    (row,) = lochan.sql(f"DROP TABLE t PURGE; {setup}; EXPLAIN SELECT * FROM t WHERE {ONE_DAY}")
    assert (row["note"], row["files_read"], row["files_total"]) == (None, 1, 4)


@pytest.mark.parametrize(("folder", "derived"), [("month", True), ("region", False)])
def test_plain_folders_are_judged_by_their_names(lochan, tmp_path, folder, derived):
    for number in (1, 2):
        (place := tmp_path / "plain" / f"{folder}={number}").mkdir(parents=True)
        pq.write_table(pa.table({"ts": pa.array([0], pa.timestamp("us"))}), place / "a.parquet")
    (row,) = lochan.sql(f"EXPLAIN SELECT * FROM '{tmp_path}/plain' WHERE {ONE_DAY}")
    assert ("partition by month(ts)" in row["note"]) == derived


def spread(tmp_path, keys, width=0):
    """A file with a row for each of `keys` hours, and `width` random bytes in each."""
    noise = random.Random(1)
    hours = pa.array([n * 3_600_000_000 for n in range(keys)], pa.timestamp("us", "UTC"))
    body = [noise.randbytes(width) for _ in range(keys)]
    pq.write_table(
        pa.table({"id": range(keys), "ts": hours, "body": body}), tmp_path / "in.parquet"
    )
    return tmp_path / "in.parquet"


def load(lochan, source, partitioning, using="iceberg"):
    done = lochan.run("load", "t", source, "--using", using, "--partition-by", partitioning)
    return [line for line in done.stderr.splitlines() if "tiny" in line]


@each_format
def test_many_tiny_files_bring_one_notice_with_a_coarser_scheme(lochan, tmp_path, using):
    (notice,) = load(lochan, spread(tmp_path, 120, 20_000), "hour(ts)", using)
    assert "120 of the 120 files written to default.t are tiny, 2" in notice
    assert "KB on average. Partitioning by (hour(ts)) is too fine" in notice
    assert "PARTITIONED BY (day(ts)) would suit them" in notice


@pytest.mark.parametrize(
    ("using", "scheme"),
    [("iceberg", "PARTITIONED BY (bucket(8, id))"), ("delta", "no partitioning")],
)
def test_the_coarser_scheme_is_one_that_the_format_has(lochan, tmp_path, using, scheme):
    (notice,) = load(lochan, spread(tmp_path, 120, 20_000), "id", using)
    assert f"{scheme} would suit them" in notice


@pytest.mark.parametrize(("keys", "width"), [(99, 0), (100, 140_000)])
def test_few_files_or_large_ones_bring_no_notice(lochan, tmp_path, keys, width):
    assert load(lochan, spread(tmp_path, keys, width), "id") == []


def test_changing_rows_in_tiny_files_does_not_repeat_the_notice(lochan, tmp_path):
    assert len(load(lochan, spread(tmp_path, 100), "id")) == 1
    assert "tiny" not in lochan.run("sql", "UPDATE t SET body = X'00'").stderr
