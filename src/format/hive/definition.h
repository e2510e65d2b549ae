/* A table's columns, partitioning and properties. */
#pragma once

#include "format/hive/state.h"

typedef struct {
    lch_field schema;
    lch_names partition_columns;
    lch_options properties;
    bool is_external;
} lch_hive_definition;

/* A table with no definition yet. */
lochan_status lch_hive_table_new(const lch_address *address, const char *location, lch_table **out,
                                 lochan_error *err);

/* Gives the table a copy of the definition. Its fields keep their ids only with `keep_ids`. */
lochan_status lch_hive_define(lch_table *table, const lch_hive_definition *definition,
                              bool keep_ids, lochan_error *err);

/* The result borrows from the table. */
lochan_status lch_hive_definition_of(lch_arena *arena, const lch_table *table,
                                     lch_hive_definition *out, lochan_error *err);
