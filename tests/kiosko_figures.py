"""Checks the table that examples/kiosko.sh leaves.

python tests/kiosko_figures.py LOCHAN WAREHOUSE [FRANCHISES]
"""

import json
import subprocess
import sys
from decimal import Decimal

WEEK_ORDERS, WEEK_REVENUE = 40, Decimal("106.15")
S01_ORDERS, S01_REVENUE = 16, Decimal("38.30")
TOTALS = "SELECT count(*), CAST(sum(quantity * unit_price) AS DECIMAL(18, 2)) FROM kiosko.orders"


def check(command, warehouse, franchises=250_000):
    def rows(query):
        arguments = [command, "sql", "--warehouse", warehouse, "--format", "json", query]
        lines = subprocess.check_output(arguments, text=True).splitlines()
        return [tuple(json.loads(line, parse_float=Decimal).values()) for line in lines]

    count = int(franchises)
    history = rows("SELECT snapshot_id FROM kiosko.orders.history ORDER BY made_current_at")
    assert len(history) == 2
    first = f"VERSION AS OF {history[0][0]}"
    assert rows(f"{TOTALS} {first}") == [(count * WEEK_ORDERS, count * WEEK_REVENUE)]
    assert rows(f"{TOTALS} {first} WHERE store_id = 'S01'") == [
        (count * S01_ORDERS, count * S01_REVENUE)
    ]
    plan = rows(f"EXPLAIN SELECT * FROM kiosko.orders {first} WHERE store_id = 'S01'")
    assert plan[0][2:5] == (3, 1, 1)
    assert rows(TOTALS) == [((count + 1) * WEEK_ORDERS, (count + 1) * WEEK_REVENUE)]
    assert rows(
        "SELECT spec_id, count(*), sum(record_count) FROM kiosko.orders.partitions "
        "GROUP BY spec_id ORDER BY spec_id"
    ) == [(0, 3, count * WEEK_ORDERS), (1, 20, WEEK_ORDERS)]
    assert rows("SELECT min(order_id), max(franchise_id) FROM kiosko.orders") == [
        ("F000000-ORD-1001", count)
    ]


if __name__ == "__main__":
    check(*sys.argv[1:])
