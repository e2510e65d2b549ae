"""Partition evolution from start to finish, as a user would type it."""

import csv
from decimal import Decimal
from pathlib import Path

from sql_script import check

WEEK = Path(__file__).resolve().parent.parent / "bench" / "kiosko_week.csv"
REVENUE = "count(*), round(sum(quantity * unit_price), 2)"


def orders(franchises):
    with WEEK.open(newline="") as file:
        week = list(csv.DictReader(file))
    return ", ".join(
        "('F{0}-{order_id}', {0}, '{store_id}', '{product_id}', {quantity}, {unit_price}, "
        "'{order_ts}')".format(franchise, **order)
        for franchise in franchises
        for order in week
    )


def test_kiosko(lochan):
    check(
        lochan,
        "CREATE NAMESPACE kiosko",
        "USE kiosko",
        """CREATE TABLE orders (order_id STRING NOT NULL, franchise_id INT, store_id STRING,
               product_id STRING, quantity INT, unit_price DOUBLE, order_ts TIMESTAMP_NTZ)
           PARTITIONED BY (store_id)""",
        f"INSERT INTO orders VALUES {orders(range(10))}",
        ("SELECT count(*) FROM orders.files", [(3,)]),
        (f"SELECT {REVENUE} FROM orders", [(400, Decimal("1061.5"))]),
        (f"SELECT {REVENUE} FROM orders WHERE store_id = 'S01'", [(160, 383)]),
    )
    (plan,) = lochan.sql("EXPLAIN SELECT * FROM kiosko.orders WHERE store_id = 'S01'")
    assert (plan["spec"], plan["files_total"], plan["files_read"]) == ("store_id", 3, 1)

    files = lochan.rows("SELECT file_path FROM kiosko.orders.files ORDER BY 1")
    check(
        lochan,
        "USE kiosko",
        "ALTER TABLE orders ADD PARTITION FIELD day(order_ts) AS order_day",
        ("SELECT file_path FROM orders.files ORDER BY 1", files),
        ("SELECT count(*) FROM orders.snapshots", [(1,)]),
        f"INSERT INTO orders VALUES {orders([10])}",
        ("SELECT count(*) FROM orders.partitions", [(23,)]),
        (
            "SELECT spec_id, sum(record_count) FROM orders.partitions GROUP BY 1 ORDER BY 1",
            [(0, 400), (1, 40)],
        ),
        (f"SELECT {REVENUE} FROM orders", [(440, Decimal("1167.65"))]),
        ("SELECT count(*) FROM orders.history", [(2,)]),
    )


def events(days):
    """Rows of four users, who fall in four different buckets of 100."""
    return ", ".join(f"({user}, '2024-{day} 12:00:00')" for day in days for user in (7, 8, 10, 11))


def test_events_gain_buckets_and_swap_days_for_months(lochan):
    query = """SELECT user_id, CAST(timestamp AS DATE) FROM events WHERE user_id = 8
               AND timestamp BETWEEN '2024-01-02' AND '2024-03-31' ORDER BY timestamp"""
    days = ["01-02", "01-03", "02-01", "03-01", "03-09"]
    check(
        lochan,
        """CREATE TABLE events (user_id BIGINT, timestamp TIMESTAMP)
           PARTITIONED BY (days(timestamp))""",
        f"INSERT INTO events VALUES {events(['01-01', '01-02', '01-03'])}",
        "ALTER TABLE events ADD PARTITION FIELD bucket(100, user_id)",
        f"INSERT INTO events VALUES {events(['02-01', '04-01'])}",
        "ALTER TABLE events REPLACE PARTITION FIELD days(timestamp) WITH months(timestamp)",
        f"INSERT INTO events VALUES {events(['03-01', '03-09', '05-01'])}",
        (query, [(8, f"2024-{day}") for day in days]),
    )
    analysis = lochan.sql(f"EXPLAIN ANALYZE {query}")
    for path in lochan.warehouse.rglob("*.parquet"):
        path.unlink()
    plan = lochan.sql(f"EXPLAIN {query}")
    assert [
        (row["spec_id"], row["files_total"], row["files_after_partition"], row["files_read"])
        for row in plan
    ] == [(0, 3, 2, 2), (1, 8, 1, 1), (2, 8, 1, 1)]
    for planned, analyzed in zip(plan, analysis, strict=True):
        assert planned.items() < analyzed.items()
