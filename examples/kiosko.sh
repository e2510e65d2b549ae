#!/bin/sh
# The Kiosko story: load a shop chain's orders, query them, and repartition with no rewrite.
#
#     examples/kiosko.sh BUILD_FOLDER NEW_WAREHOUSE [FRANCHISES]
set -eu
build=$1 warehouse=$2 franchises=${3:-250000}
week=$(dirname "$0")/../bench/kiosko_week.csv

heading() { printf '\n== %s\n' "$1"; }
sql() {
    printf '\nlochan> %s;\n' "$1"
    "$build/lochan" sql --warehouse "$warehouse" "$1"
}
totals='count(*) AS orders, CAST(sum(quantity * unit_price) AS DECIMAL(18, 2)) AS revenue'

heading "One week of orders from each of $franchises franchises, partitioned by store"
"$build/kiosko" "$week" "$warehouse" 0 "$franchises"
sql "SELECT count(*) AS data_files FROM kiosko.orders.files"
sql "SELECT $totals FROM kiosko.orders"

heading "A filter on a business column skips files"
sql "SELECT $totals FROM kiosko.orders WHERE store_id = 'S01'"
sql "EXPLAIN SELECT * FROM kiosko.orders WHERE store_id = 'S01'"

heading "Partition by day too: no file is rewritten, and no snapshot is added"
sql "ALTER TABLE kiosko.orders ADD PARTITION FIELD day(order_ts) AS order_day"
sql "SELECT count(*) AS data_files FROM kiosko.orders.files"
sql "SELECT count(*) AS snapshots FROM kiosko.orders.history"

heading "One more franchise lands under the new spec"
"$build/kiosko" "$week" "$warehouse" "$franchises" 1
sql "SELECT spec_id, count(*) AS partitions, sum(record_count) AS records
        FROM kiosko.orders.partitions GROUP BY spec_id ORDER BY spec_id"
sql "SELECT $totals FROM kiosko.orders"
sql "SELECT count(*) AS snapshots FROM kiosko.orders.history"

printf '\nTo explore the table: %s/lochan --warehouse %s\n' "$build" "$warehouse"
