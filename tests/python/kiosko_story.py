"""The Kiosko story, as a PyIceberg user writes it: kiosko_story.py WAREHOUSE WEEK_CSV FRANCHISES.

It runs unchanged but for the package in its imports.
"""

import csv
import sys
from datetime import datetime

import pyarrow as pa
import pyarrow.compute as pc
from pyiceberg.catalog import load_catalog
from pyiceberg.partitioning import PartitionField, PartitionSpec
from pyiceberg.schema import Schema
from pyiceberg.transforms import DayTransform, IdentityTransform
from pyiceberg.types import DoubleType, IntegerType, NestedField, StringType, TimestampType

warehouse, week_file, franchises = sys.argv[1], sys.argv[2], int(sys.argv[3])

schema = Schema(
    NestedField(field_id=1, name="order_id", field_type=StringType(), required=True),
    NestedField(field_id=2, name="franchise_id", field_type=IntegerType(), required=True),
    NestedField(field_id=3, name="store_id", field_type=StringType(), required=True),
    NestedField(field_id=4, name="product_id", field_type=StringType(), required=True),
    NestedField(field_id=5, name="quantity", field_type=IntegerType(), required=True),
    NestedField(field_id=6, name="unit_price", field_type=DoubleType(), required=True),
    NestedField(field_id=7, name="order_ts", field_type=TimestampType(), required=True),
)


def orders(first, count):
    with open(week_file) as file:
        week = list(csv.DictReader(file))
    rows = [
        {
            **order,
            "order_id": f"F{franchise:06}-{order['order_id']}",
            "franchise_id": franchise,
            "quantity": int(order["quantity"]),
            "unit_price": float(order["unit_price"]),
            "order_ts": datetime.fromisoformat(order["order_ts"]),
        }
        for franchise in range(first, first + count)
        for order in week
    ]
    return pa.Table.from_pylist(rows, schema.as_arrow())


def report(title, scan):
    rows = scan.to_arrow()
    revenue = pc.sum(pc.multiply(rows["quantity"], rows["unit_price"])).as_py()
    print(f"{title}: {len(rows)} rows, revenue {revenue:.2f}, {len(list(scan.plan_files()))} files")


def show(rows, *columns):
    for line in sorted(str(row) for row in rows.select(columns).to_pylist()):
        print(" ", line)


catalog = load_catalog(
    "default", type="sql", uri=f"sqlite:///{warehouse}/catalog.db", warehouse=f"file://{warehouse}"
)
catalog.create_namespace("kiosko")
by_store = PartitionSpec(
    PartitionField(source_id=3, field_id=1000, transform=IdentityTransform(), name="store_id")
)
table = catalog.create_table("kiosko.orders", schema=schema, partition_spec=by_store)
print(table.name(), table.schema(), table.spec(), table.current_snapshot(), sep="\n")

table.append(orders(0, franchises))
report("all stores", table.scan())
report("S01", table.scan(row_filter="store_id == 'S01'"))
for task in table.scan(row_filter="store_id == 'S01'").plan_files():
    print(task.file.partition, task.file.record_count, task.file.file_format, task.file.spec_id)
show(table.inspect.files(), "content", "file_format", "spec_id", "partition", "record_count")

files_before = sorted(table.inspect.files()["file_path"].to_pylist())
with table.update_spec() as update:
    update.add_field("order_ts", DayTransform(), "order_day")
print(table.spec(), repr(table.spec()), list(table.specs()), sep="\n")
print("files kept:", files_before == sorted(table.inspect.files()["file_path"].to_pylist()))
print("snapshots:", len(table.history()))

table.append(orders(franchises, 1))
table = catalog.load_table("kiosko.orders")
print("partitions:", table.inspect.partitions().num_rows)
show(table.inspect.partitions(), "spec_id", "partition", "record_count", "file_count")
report("all stores", table.scan())
one_day = table.scan("store_id == 'S01' and order_ts >= '2026-08-09T00:00:00'")
report("S01 on the last day", one_day)
print(sorted(str(task.file.partition) for task in one_day.plan_files()))
print("snapshots:", len(table.history()))
for entry, snapshot in zip(table.history(), table.snapshots(), strict=True):
    summary = snapshot.summary
    print(entry.snapshot_id == snapshot.snapshot_id, summary.operation, summary["total-records"])
report("first snapshot", table.scan(snapshot_id=table.history()[0].snapshot_id))
