/* The partitions of a table whose catalog lists them. Each edit counts what it changed. */
#pragma once

#include "engine/write.h"

/* PARTITION (a = 1, b = 2): values for some or all of the spec's stored fields. */
typedef struct {
    lch_value values[LCH_MAX_PARTITION_FIELDS];
    bool given[LCH_MAX_PARTITION_FIELDS];
} lch_partition_choice;

/* Each choice must give every field. Unless `lenient`, one that is registered is an error. */
lochan_status lch_add_partitions(lch_transaction *txn, const lch_partition_choice *choices,
                                 size_t count, bool lenient, int64_t *added, lochan_error *err);

/* Drops every partition that a choice matches. Unless `lenient`, each must match one. The files go
 * too, unless the table is external and there is no `purge`. */
lochan_status lch_drop_partitions(lch_transaction *txn, const lch_partition_choice *choices,
                                  size_t count, bool lenient, bool purge, int64_t *dropped,
                                  lochan_error *err);

typedef struct {
    bool adds;  /* the partitions that have files and are not registered */
    bool drops; /* those that are registered and have none */
    int64_t added, dropped;
} lch_repair;

lochan_status lch_repair_partitions(lch_transaction *txn, lch_repair *repair, lochan_error *err);

/* partition: the names of those that `choice` matches, in a format that has list_partitions. */
lochan_status lch_show_listed_partitions(lch_context *ctx, lch_arena *arena, const lch_table *table,
                                         const lch_partition_choice *choice, lch_source **out,
                                         lochan_error *err);

/* Fails, saying what to use instead, unless the table registers its partitions. */
lochan_status lch_need_registration(const lch_table *table, lochan_error *err);
