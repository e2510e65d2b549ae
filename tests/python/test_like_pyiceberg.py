"""The same code under both packages gives the same text."""

import importlib
import pickle
import re
import warnings
from datetime import date, datetime, time, timezone
from decimal import Decimal
from uuid import UUID

import pyarrow as pa
import pytest
from conftest import ROOT

from .conftest import HERE, catalog_properties, run_python

PACKAGES = ("pyiceberg", "lochan")
MODULES = "catalog types schema partitioning transforms expressions exceptions table.sorting"


def names_of(package):
    names = {"pa": pa, "Decimal": Decimal, "UUID": UUID, "utc": timezone.utc}
    for module in MODULES.split():
        names |= vars(importlib.import_module(f"{package}.{module}"))
    return names | {"date": date, "datetime": datetime, "time": time, "__name__": "script"}


def test_the_kiosko_story(tmp_path):
    printed = []
    for package in PACKAGES:
        (tmp_path / package).mkdir()
        script = tmp_path / f"story_{package}.py"
        story = (HERE / "kiosko_story.py").read_text()
        script.write_text(story.replace("from pyiceberg", f"from {package}"))
        printed.append(run_python(script, tmp_path / package, ROOT / "bench/kiosko_week.csv", 100))
    assert printed[1] == printed[0]
    assert "S01: 1600 rows, revenue 3830.00, 1 files" in printed[1]
    assert "partitions: 23" in printed[1]
    assert "  1001: order_day: day(7)" in printed[1]


NESTED = """Schema(
    NestedField(1, "id", LongType(), True, doc="the key"),
    NestedField(2, "points", ListType(4, StructType(
        NestedField(5, "x", "int"), NestedField(6, "y", FloatType())), False)),
    NestedField(3, "tags", MapType(7, StringType(), 8, DecimalType(9, 2))),
    NestedField(9, "u", UUIDType()), NestedField(10, "f", FixedType(3)),
    identifier_field_ids=[1])"""
FORMS = [
    NESTED,
    *(
        NESTED + use
        for use in (
            ".column_names",
            ".as_arrow()",
            ".as_struct()",
            ".highest_field_id",
            ".find_field('points.x')",
            ".find_field('TAGS', case_sensitive=False)",
            ".find_type(8)",
            ".find_column_name(6)",
            ".select('tags', 'points.y', 'id')",
            ".identifier_field_names()",
        )
    ),
    "Schema()",
    "NestedField(field_id=1, name='a', field_type='int', initial_default=1, write_default=2)",
    "ListType(element_id=1, element_type=DateType(), element_required=False)",
    "MapType(key_id=1, key_type=TimeType(), value_id=2, value_type=BinaryType())",
    "[BooleanType(), TimestampType(), TimestamptzType(), TimestampNanoType(), UnknownType()]",
    "PartitionSpec()",
    "PartitionSpec(PartitionField(1, 1000, BucketTransform(num_buckets=4), 'b'), spec_id=2)",
    "PartitionField(source_id=1, field_id=1001, transform='truncate[2]', name='t')",
    *(f"{name}Transform()" for name in ("Identity", "Year", "Month", "Day", "Hour", "Void")),
    "SortOrder(SortField(1, IdentityTransform()), SortField(2, 'day', SortDirection.DESC))",
    *(
        f"LessThan('a', {value})"
        for value in [
            "1",
            "1.5",
            "'x'",
            "b'x'",
            "True",
            "Decimal('1.5')",
            "UUID(int=1)",
            "date(1969,1,1)",
            "time(1)",
            "datetime(2020,1,1)",
            "datetime(2020,1,1,tzinfo=utc)",
        ]
    ),
    "EqualTo(term='a', literal=1), NotEqualTo(term=Reference('a'), value=1)",
    "In('a', [2, 1])",
    "NotIn('a', {'x', 'y'})",
    "In('a', [1]), In('a', []), NotIn('a', [1]), NotIn('a', [])",
    "And(IsNull('a'), NotNaN('b'), IsNaN('c'), NotNull('d'), StartsWith('e', 'x'))",
    "~(GreaterThan('a', 1) & In('b', [1, 2]) | StartsWith('c', 'x'))",
    "Or(IsNull('a'), AlwaysFalse()), And(IsNull('a'), AlwaysFalse()), Not(AlwaysTrue())",
    "Not(IsNull('a')), Not(Not(IsNull('a')))",
]


def test_text_forms():
    theirs, ours = map(names_of, PACKAGES)
    for code in FORMS:
        expected, found = eval(code, theirs), eval(code, ours)
        assert (str(found), repr(found)) == (str(expected), repr(expected)), code
        assert found == eval(code, ours) == pickle.loads(pickle.dumps(found)), code


def test_exceptions_have_the_same_names_and_bases():
    theirs, ours = (
        {
            name: kind.__base__.__name__
            for name, kind in vars(importlib.import_module(f"{package}.exceptions")).items()
            if isinstance(kind, type)
        }
        for package in PACKAGES
    )
    assert ours == theirs


def printed_by_both(tmp_path, script):
    """Each line with a leading `?` is an expression whose value or error is compared."""
    printed = []
    for package in PACKAGES:
        (tmp_path / package).mkdir()
        names, lines = names_of(package), []
        names["catalog"] = names["load_catalog"](
            "default", **catalog_properties(tmp_path / package)
        )
        names["folder"] = tmp_path / package

        def show(code, names=names, lines=lines):
            try:
                value = str(eval(code, names))
            except Exception as error:
                value = type(error).__name__
            lines.append(f"{code} -> {value}")

        names["show"] = show
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            exec(
                re.sub(r"^( *)\? (.*)", lambda m: f"{m[1]}show({m[2]!r})", script, flags=re.M),
                names,
            )
        printed.append(lines)
    assert [pair for pair in zip(*printed, strict=True) if pair[0] != pair[1]] == []
    return printed[1]


def test_catalog_calls(tmp_path):
    printed_by_both(
        tmp_path,
        """
schema = pa.schema([("id", pa.int64())])
? catalog.name
? catalog.create_namespace("default")
? catalog.create_namespace("a", {"owner": "me"})
? catalog.create_namespace("a")
? catalog.create_namespace_if_not_exists("a")
? catalog.create_namespace(("a", "b"))
? sorted(catalog.list_namespaces()), catalog.list_namespaces("a")
? catalog.list_namespaces("nowhere")
? catalog.namespace_exists("a"), catalog.namespace_exists("z")
? catalog.update_namespace_properties("a", {"gone"}, {"x": "1"})
? [catalog.load_namespace_properties("a")[key] for key in ("owner", "x")]
? catalog.update_namespace_properties("a", {"x"}, {"x": "2"})
? catalog.create_table("a.t", schema, properties={"k": "v"}).properties["k"]
? catalog.create_table("a.t", schema)
? catalog.create_table_if_not_exists("a.t", schema)
? catalog.create_table("z.t", schema)
? catalog.create_table(("a", "b", "odd `name`"), schema).name()
? catalog.list_tables("a"), catalog.list_tables("a.b")
? catalog.list_tables("z")
? catalog.load_table("a.missing")
? catalog.load_table("z.missing")
? catalog.table_exists("a.t"), catalog.table_exists("a.u"), catalog.table_exists("z.u")
? catalog.rename_table("a.t", "a.u").name()
? catalog.rename_table("a.t", "a.v")
? catalog.rename_table("a.u", "z.u")
? catalog.drop_namespace("a.b")
location = catalog.load_table("a.u").metadata_location
? catalog.drop_table("a.u")
? catalog.drop_table("a.u")
? catalog.register_table("a.again", location).schema()
? catalog.purge_table(("a", "b", "odd `name`"))
? catalog.drop_namespace("a.b")
? catalog.drop_namespace("a.b")
""",
    )


def test_changes_to_rows(tmp_path):
    lines = printed_by_both(
        tmp_path,
        """
import pyarrow.parquet as pq
catalog.create_namespace("db")
schema = Schema(NestedField(7, "id", LongType(), True), NestedField(3, "city", StringType()),
                NestedField(5, "n", LongType()), identifier_field_ids=[7])
t = catalog.create_table("db.t", schema, sort_order=SortOrder(SortField(7, IdentityTransform())),
    partition_spec=PartitionSpec(PartitionField(3, 1000, IdentityTransform(), "city")))
layout = pa.schema([pa.field("id", pa.int64(), False), ("city", pa.string()), ("n", pa.int64())])
def rows(*values): return pa.table(list(map(list, zip(*values))), schema=layout)
def state(scan=None): return (scan or t.scan()).to_arrow().sort_by("id").to_pylist()
? t, repr(t.schema()), t.sort_order()
t.append(rows((1, "a", 1), (2, "b", 2), (3, "b", 3)), snapshot_properties={"job": "first"})
first = t.current_snapshot().snapshot_id
? t.current_snapshot().summary["job"], t.current_snapshot().summary["absent"]
? t.upsert(rows((1, "a", 10), (4, "c", 4))), state()
? t.upsert(rows((2, "b", 20), (5, "c", 5)), ["id"], when_not_matched_insert_all=False), state()
? t.upsert(rows((2, "b", 0), (2, "b", 1)))
? t.delete(EqualTo("id", 3)), state()
? t.dynamic_partition_overwrite(rows((6, "c", 6))), state()
? t.overwrite(rows((7, "a", 7)), overwrite_filter="city == 'a'"), state()
with t.transaction() as change:
    change.append(rows((8, "d", 8)))
    change.delete("id = 2")
    change.set_properties({"it's": "a\\\\b"}).set_properties(other="1")
t.transaction().remove_properties("other").commit_transaction()
? state(), t.properties["it's"], "other" in t.properties
pq.write_table(rows((9, "e", 9)), folder / "extra.parquet")
? t.add_files([f"{folder}/extra.parquet"]), state()
? t.add_files([f"{folder}/extra.parquet"])
with t.manage_snapshots() as refs:
    refs.create_tag(first, "v1", 86_400_123).create_branch(first, "dev", 10**9, 10**8, 2)
? [repr(t.refs()[name]).replace(str(first), "") for name in ("v1", "dev")]
t.append(rows((10, "z", 0)), branch="dev")
? state(t.scan().use_ref("dev")), state(t.scan().use_ref("v1")), state()
? t.scan(limit=2).to_arrow().num_rows, t.scan("id > 6").count()
? t.scan(selected_fields=("n", "id")).filter("id > 7").to_pandas().sort_values("id").to_dict("list")
? t.scan(snapshot_id=12).to_arrow()
? t.scan("nothing = 1").to_arrow()
? t.scan(selected_fields=("nothing",)).to_arrow()
for name in "files partitions snapshots history manifests refs".split():
    found = getattr(t.inspect, name)().schema
    ? name, [(f.name, str(f.type)) for f in found if not pa.types.is_nested(f.type)]
    ? name, found.names
? t.inspect.files(first).num_rows, t.inspect.partitions(first).num_rows
? t.manage_snapshots().rollback_to_snapshot(t.refs()["dev"].snapshot_id).commit()
? t.manage_snapshots().rollback_to_snapshot(first).commit(), state()
? t.manage_snapshots().set_current_snapshot(ref_name="dev").commit(), state()
? t.manage_snapshots().remove_tag("v1").remove_branch("dev").commit(), list(t.refs())
? t.overwrite(rows((0, None, None))), state()
? t.delete(), state()
""",
    )
    assert sum(line.endswith("Error") for line in lines) == 6


def test_changes_to_columns_and_partitioning(tmp_path):
    lines = printed_by_both(
        tmp_path,
        f"""
catalog.create_namespace("db")
t = catalog.create_table("db.t", {NESTED})
? t.schema()
with t.update_schema() as u:
    u.add_column("ts", TimestampType(), doc="it's when")
    u.add_column(("points", "z"), DoubleType())
    u.add_column("odd `name`", StructType(NestedField(1, "a", TimestamptzType(), True, "x")))
? t.schema()
with t.update_schema() as u:
    u.rename_column("points.x", "across").update_column("points.y", DoubleType(), doc="up")
    u.rename_column("u", "key").move_first("u").delete_column("f").move_before("ts", "tags")
? t.schema()
more = MapType(1, StringType(), 2, ListType(3, FixedType(2)), False)
t.update_schema().add_column("more", more).commit()
? t.schema().find_type("more"), t.schema().find_field("more.value.element").required
t.update_schema().union_by_name(pa.schema([("s", pa.string())])).commit()
? t.schema().fields[-1].name
? t.update_schema().add_column("s", StringType()).commit()
? t.update_schema().add_column("a.b", StringType()).commit()
? t.update_schema().delete_column("nothing").commit()
with t.update_spec() as u:
    u.add_field("id", BucketTransform(4)).add_field("s", TruncateTransform(2))
    u.add_field("ts", "day")
? t.spec()
with t.update_spec() as u:
    u.remove_field("ts_day").add_field("ts", HourTransform(), "h").rename_field("s_trunc_2", "p")
    u.add_identity("key")
? t.spec(), t.specs()
? t.update_spec().remove_field("nothing").commit()
? t.update_spec().add_field("s", DayTransform()).commit()
with t.transaction() as change:
    with change.update_schema() as u:
        u.add_column("region", StringType())
    with change.update_spec() as u:
        u.add_identity("region")
? t.spec()
? t.scan(selected_fields=("points.y", "id")).to_arrow().schema.field("points").type.value_type
""",
    )
    assert sum(line.endswith("Error") for line in lines) == 5


FILTERS = r"""
"s == 'a_b'"; "s <> 'ab'"; "s LIKE 'a_%'"; "s like 'a_b'"; r"s LIKE '5\%%'"; r"s = 'a\n'"
"s = 'it''s'"; "s = 'x is nan'"; '"s" not like \'a%\''; "x is nan"; "x IS NOT NAN and id < 5"
"id in (1, 2) or not (id between 2 and 5)"; "3 < id"; "true"; "false"; "s is null"
"ts >= '2024-01-03T00:00:00'"; "tz < '2024-01-03T01:00:00+02:00'"; "d = '2024-01-02'"
"st.a > 4"; "price = 2.50"; "flag = true"
EqualTo("price", Decimal("2.50")); EqualTo("price", 2.5); EqualTo("d", 19724)
LessThan("ts", datetime(2024, 1, 3)); LessThan("tz", datetime(2024, 1, 3, tzinfo=utc))
In("d", [date(2024, 1, 2), date(2024, 1, 4)]); GreaterThan("ts", "2024-01-03T00:00:00")
StartsWith("s", "a_"); StartsWith("s", "5%"); NotStartsWith("s", "a\\"); EqualTo("s", "a\\n")
In("s", ["it's", "' OR ''='"]); IsNaN("x"); EqualTo("b", b"\x02"); EqualTo("st.a", 2)
LessThan("x", float("inf")); EqualTo("t", time(2)); Not(Or(IsNull("s"), LessThan("id", 3)))
"""


def test_filters(tmp_path):
    filters = [each.strip() for each in re.split("[;\n]", FILTERS.strip())]
    lines = printed_by_both(
        tmp_path,
        r"""
catalog.create_namespace("db")
ids = range(1, 8)
rows = pa.table({
    "id": ids, "s": ["a_b", "axb", "5%x", "a\\n", "it's", "x is nan", None],
    "x": [1.0, float("nan"), 2.0, 3.0, 4.0, 5.0, None],
    "ts": [datetime(2024, 1, i) for i in ids],
    "tz": [datetime(2024, 1, i, tzinfo=utc) for i in ids],
    "d": [date(2024, 1, i) for i in ids], "t": [time(i) for i in ids],
    "st": [{"a": i} for i in ids],
    "price": [i + Decimal("0.50") for i in ids], "b": [bytes([i]) for i in ids],
    "flag": [i % 2 == 0 for i in ids]})
t = catalog.create_table("db.t", rows.schema)
t.append(rows)
"""
        + "".join(f"? t.scan({each}).to_arrow()['id'].to_pylist()\n" for each in filters),
    )
    assert not any(line.endswith("Error") for line in lines)


@pytest.mark.parametrize("version", ["1", "2"])
def test_each_reads_the_metadata_that_the_other_wrote(catalog, peer, version):
    theirs, ours = map(names_of, PACKAGES)
    for name, maker, names in (("db.a", catalog, ours), ("db.b", peer, theirs)):
        made = maker.create_table(name, eval(NESTED, names), properties={"format-version": version})
        made.update_spec().add_field("id", "bucket[2]").commit()
        made.append(pa.table({"id": [1, 2, 3]}, pa.schema([pa.field("id", pa.int64(), False)])))
        one, other = catalog.load_table(name), peer.load_table(name)
        for fact in [
            "schema",
            "specs",
            "history",
            "snapshots",
            "refs",
            "sort_order",
            "location",
            "name",
        ]:
            assert repr(getattr(one, fact)()) == repr(getattr(other, fact)())
        assert str(one) == str(other)
        assert one.format_version == other.format_version == int(version)
        assert one.metadata_location == other.metadata_location
