"""Scans, results, and the libraries that take them."""

import functools
import gc
import operator
import random
import warnings
from datetime import date, datetime, time, timezone
from decimal import Decimal
from uuid import UUID

import duckdb
import lochan
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from lochan import exceptions
from lochan.expressions import EqualTo, In, NotEqualTo, NotIn

from .conftest import THREE, data_files, people, rows, run_python


def test_every_way_out(table):
    scan = table.scan("id < 3", ("id", "n"))
    expected = [{"id": 1, "n": 10}, {"id": 2, "n": 20}]
    for found in (
        scan.to_arrow().to_pylist(),
        scan.to_arrow_batch_reader().read_all().to_pylist(),
        pa.table(scan).to_pylist(),
        scan.to_pandas().to_dict("records"),
        scan.to_polars().to_dicts(),
        pl.DataFrame(scan).to_dicts(),
        duckdb.connect().from_arrow(scan).to_arrow_table().to_pylist(),
    ):
        assert sorted(found, key=str) == expected
    joined = scan.to_duckdb("a", table.scan().to_duckdb("b"))
    query = "SELECT city, rank() OVER (ORDER BY a.n) FROM a JOIN b USING (id) ORDER BY 2"
    assert joined.execute(query).fetchall() == [("Oban", 1), ("Wick", 2)]
    assert table.scan("id > 9").to_polars().columns == ["id", "city", "n"]
    assert scan.explain().to_arrow()["files_total"].to_pylist() == [2]


def test_a_scan_keeps_its_version(table):
    scan, frame = table.scan(), table.to_polars()
    table.update_schema().delete_column("n").commit()
    table.delete()
    assert rows(scan.filter("n > 10").select("id", "n")) == [(2, 20)]
    assert frame.collect().sort("id").rows() == THREE


def test_results_share_their_buffers_and_outlive_everything(catalog, table):
    result = catalog.sql("USE db; SELECT id, city FROM people ORDER BY id")
    first, second = (pa.table(result)["city"].chunk(0) for _ in range(2))
    assert first.buffers()[-1].address == second.buffers()[-1].address
    assert (len(result), result.column_names) == (3, ["id", "city"])
    del result, second
    gc.collect()
    assert first[0].as_py() == "Oban"


def test_sql(catalog, table):
    assert catalog.sql("DELETE FROM db.people WHERE id = 1") is None
    assert rows(catalog.sql("SELECT count(*) FROM db.people")) == [(2,)]
    with pytest.raises(ValueError, match=r"\^"):
        catalog.sql("DROP TABLE db.people; SELECT FROM")
    with pytest.raises(exceptions.NoSuchTableError, match="db.nobody"):
        catalog.sql("SELECT * FROM db.nobody")
    assert catalog.table_exists("db.people")


def test_a_damaged_or_missing_file_raises_its_own_error(table, tmp_path):
    victim = data_files(tmp_path)[0]
    victim.write_bytes(b"\0" * victim.stat().st_size)
    with pytest.raises(exceptions.ValidationError, match=victim.name):
        table.scan().to_arrow()
    victim.unlink()
    with pytest.raises(FileNotFoundError, match=victim.name):
        table.scan().to_arrow_batch_reader().read_all()


def test_a_notice_is_a_warning_at_the_callers_line(table):
    table.update_schema().rename_column("n", "amount").commit()
    with pytest.warns(UserWarning, match="amount") as caught:
        assert table.scan("n = 10").count() == 1
    assert [warning.filename for warning in caught] == [__file__]
    with warnings.catch_warnings(), pytest.raises(UserWarning):
        warnings.simplefilter("error")
        table.scan("n = 10").count()


def test_null_matches_no_comparison(table):
    assert rows(table, row_filter=NotEqualTo("n", 10)) == [THREE[1]]
    assert rows(table, row_filter=NotIn("n", [10, 11])) == [THREE[1]]


def test_a_constant_takes_the_precision_of_a_float_column(tmp_path):
    table = lochan.write(tmp_path, pa.table({"f": pa.array([0.1, 0.2], pa.float32())}))
    assert table.scan(EqualTo("f", 0.1)).count() == table.scan("f <= 0.1").count() == 1


def test_chained_filters_all_apply(table):
    assert rows(table.scan("id = 1 OR id = 2 -- either").filter("n > 10")) == [THREE[1]]
    with pytest.raises(ValueError):
        table.scan("id = 1) OR (id = 3").filter("n > 10").count()


def test_long_filters(table):
    chain = functools.reduce(operator.or_, (EqualTo("id", number) for number in range(3, 3000)))
    assert rows(table, row_filter=chain) == rows(table, row_filter=In("id", range(3, 9999)))
    assert table.scan(chain).count() == 1


def test_odd_names_and_values_stay_what_they_are(catalog):
    names = ["a.b", "x` OR `y", "select", "é \\ '"]
    values = ["it's", "\\", "\0", "%", "--", "\n"]
    odd = catalog.create_table("db.odd", pa.schema([(name, pa.string()) for name in names]))
    odd.append(pa.table(dict.fromkeys(names, values)))
    for name in names:
        for value in values:
            found = odd.scan(EqualTo(name, value), [name]).to_arrow()
            assert found.to_pylist() == [{name: value}]


def test_planned_files_have_typed_partition_values(catalog):
    values = {
        "d": (date(1969, 12, 31), -1),
        "ts": (datetime(1970, 1, 1, 0, 0, 1, 500000), 1_500_000),
        "tz": (datetime(1970, 1, 1, 0, 1, tzinfo=timezone.utc), 60_000_000),
        "t": (time(0, 0, 2), 2_000_000),
        "price": (Decimal("1.50"),) * 2,
        "x": (0.1,) * 2,
        "b": (b"\xff",) * 2,
        "u": (UUID(int=5),) * 2,
    }
    data = pa.table({name: [given] for name, (given, _) in values.items()})
    typed = catalog.create_table("db.typed", data.schema, partition_by=[*values, "month(d)"])
    typed.append(data)
    (task,) = typed.scan(EqualTo("u", UUID(int=5))).plan_files()
    assert list(task.file.partition) == [*(stored for _, stored in values.values()), -1]


def test_planned_files_list_their_deletes(table):
    table.transaction().set_properties({"write.delete.mode": "merge-on-read"}).commit_transaction()
    table.delete("id = 1")
    (task,) = table.scan("city = 'Oban'").plan_files()
    assert [(file.content.name, file.record_count) for file in task.delete_files] == [
        ("POSITION_DELETES", 1)
    ]


def test_parquet_files_open_as_a_table(tmp_path):
    pq.write_table(people(*THREE), tmp_path / "a.parquet")
    files = lochan.open(tmp_path / "*.parquet")
    assert rows(files, row_filter=EqualTo("id", 2)) == [THREE[1]]
    assert [field.name for field in files.schema().fields] == ["id", "city", "n"]
    assert len(files.scan().plan_files()) == 1
    assert "Wick" in files._repr_html_()

    kinds = {
        "int": pa.uint8(),
        "decimal(20, 0)": pa.uint64(),
        "date": pa.date32(),
        "timestamptz_ns": pa.timestamp("ns", "UTC"),
        "list<fixed[2]>": pa.list_(pa.binary(2)),
        "map<string, decimal(5, 2)>": pa.map_(pa.string(), pa.decimal128(5, 2)),
    }
    pq.write_table(pa.schema(kinds).empty_table(), tmp_path / "b.parquet")
    found = lochan.open(tmp_path / "b.parquet").schema().fields
    assert [str(field.field_type) for field in found] == list(kinds)


def test_polars_reads_only_the_files_it_needs(table, tmp_path):
    (wick,) = (path for path in data_files(tmp_path) if "Wick" in str(path))
    wick.unlink()
    frame, city = table.to_polars(), pl.col("city")
    for predicate in (
        city == "Oban",
        city.is_in(["Oban", "Ayr"]),
        city.str.starts_with("O"),
        ~((city > "P") | (pl.col("id") % 7 == 0)),
        city.is_between(pl.lit("A"), pl.lit("P")) & (pl.col("id").abs() > 0),
    ):
        assert frame.filter(predicate).select("id").collect().to_series().sort().to_list() == [1, 3]
    with pytest.raises(Exception, match=wick.name):
        frame.collect()


def test_polars_reads_only_the_columns_it_needs(tmp_path):
    table = lochan.write(tmp_path, pa.table({"a": range(100), "b": range(100)}))
    (file,) = data_files(tmp_path)
    chunk = pq.read_metadata(file).row_group(0).column(1)
    with open(file, "r+b") as damaged:
        damaged.seek(chunk.data_page_offset)
        damaged.write(b"\xff" * 20)
    assert table.to_polars().select(pl.sum("a")).collect().item() == 4950
    with pytest.raises(exceptions.ValidationError):
        table.scan().to_arrow()


def test_polars_gives_the_rows_it_would_from_memory(tmp_path):
    choices = {
        "i": (pl.Int32, [-1, 0, 1, 2**31 - 1]),
        "x": (pl.Float64, [float("nan"), -0.0, 0.0, 0.1, float("inf")]),
        "f": (pl.Float32, [0.1, 0.5, float("nan")]),
        "s.t": (pl.String, ["", "a", "a_", "ab", "a\\", "é", "%"]),
        "d": (pl.Date, [date(1969, 12, 31), date(2024, 1, 1)]),
        "ts": (pl.Datetime("us"), [datetime(1969, 12, 31, 23), datetime(2024, 1, 1, 0, 0, 0, 1)]),
        "tz": (
            pl.Datetime("us", "UTC"),
            [datetime(y, 1, 1, tzinfo=timezone.utc) for y in (1, 2024)],
        ),
        "price": (pl.Decimal(5, 2), [Decimal("-0.01"), Decimal("2.50")]),
        "flag": (pl.Boolean, [True, False]),
    }
    rng = random.Random(1)
    frame = pl.DataFrame(
        pl.Series(name, rng.choices([*values, None], k=60), kind)
        for name, (kind, values) in choices.items()
    ).with_columns(row=pl.int_range(60))
    lazy = lochan.write(tmp_path, frame, partition_by=["flag", "d"]).to_polars()

    def predicate(depth):
        if depth and rng.random() < 0.7:
            left, right = predicate(depth - 1), predicate(depth - 1)
            return rng.choice([left & right, left | right, ~left, left ^ right])
        name = rng.choice(list(choices))
        column, (kind, values) = pl.col(name), choices[name]
        value, other = rng.choices(values, k=2)
        compare = getattr(operator, rng.choice(["eq", "ne", "lt", "le", "gt", "ge"]))
        closed = rng.choice(["both", "left", "right", "none"])
        members = pl.Series(rng.choices([*values, None], k=rng.randrange(3)), dtype=kind).implode()
        return rng.choice(
            [
                compare(column, pl.lit(value)),
                compare(pl.lit(value), column),
                column.is_between(pl.lit(value), pl.lit(other), closed),
                column.is_in(members, nulls_equal=rng.random() < 0.2),
                rng.choice([column.is_null(), column.is_not_null(), column.eq_missing(value)]),
                rng.choice([pl.col("flag"), compare(pl.col("i"), rng.choice([0.5, 2**40]))]),
                pl.col("s.t").str.starts_with(rng.choice(choices["s.t"][1])),
            ]
        )

    for _ in range(300):
        test = predicate(2)
        found = lazy.filter(test).select("row").collect()["row"].sort()
        assert found.to_list() == frame.filter(test)["row"].to_list(), str(test)
    head = lazy.head(20)
    assert head.filter("flag").collect().height == head.collect()["flag"].sum()
    assert lazy.select(pl.len()).collect().item() == 60


def test_notebooks_get_escaped_html(catalog):
    data = pa.table({"<b>": ["<script>&", None] * 20, "st": [{"<i>": [1.5]}] * 40})
    table = catalog.create_table(("db", "<u>"), data.schema)
    table.append(data)
    result = catalog.sql("SELECT *, st FROM db.`<u>`")
    for html in (shown._repr_html_() for shown in (table, table.scan(), result)):
        assert html.count("&lt;script&gt;&amp;") == 10
        assert "<th>&lt;b&gt;</th>" in html
        assert "{&lt;i&gt;: [1.5]}" in html
        assert "<script>" not in html and "<b>" not in html and "<u>" not in html
    assert result._repr_html_().count("<td>") == 20 * 3
    assert repr(result).endswith("The first 20 of 40 rows")
    assert "<th>st</th>" in table.scan("false")._repr_html_()


def test_other_libraries_are_imported_only_when_asked_for(tmp_path):
    script = """
import sys, lochan
catalog = lochan.load_catalog(warehouse=".")
catalog.sql("CREATE TABLE t (id INT); INSERT INTO t VALUES (1), (2)")
table = catalog.load_table("t")
table.append(table.scan(selected_fields=["id"]))
repr(table), table._repr_html_(), repr(table.scan().explain()), table.scan().plan_files()
print(table.scan().count(), {"pyarrow", "pandas", "polars", "duckdb", "numpy"} & set(sys.modules))
sys.modules["pyarrow"] = None
print(table.to_polars().sum().collect().item())
try:
    table.scan().to_arrow()
except lochan.exceptions.NotInstalledError as error:
    print(error)
"""
    printed = run_python("-c", script, cwd=tmp_path)
    assert printed == "4 set()\n6\nthis needs pyarrow: pip install pyarrow\n"
