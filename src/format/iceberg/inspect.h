/* The metadata tables, with Spark's columns. */
#pragma once

#include "column/builder.h"
#include "table/format.h"

lochan_status lch_iceberg_inspect(lch_context *ctx, lch_arena *arena, const lch_table *table,
                                  const lch_version *version, const char *name, lch_source **out,
                                  lochan_error *err);

lochan_status lch_iceberg_written_spec(lch_context *ctx, const lch_table *table,
                                       const lch_version *version, const lch_spec **out,
                                       lochan_error *err);

/* One of them, while it is being made. */
typedef struct {
    lch_context *ctx;
    lch_arena *arena;
    const lch_table *table;
    const lch_version *version;
    lch_field *schema;
    lch_builder rows;
    lch_vector **batches;
    size_t batch_count;
} lch_inspection;

/* Takes a copy of the columns as the schema. Then a row is added through `rows.children`. */
lochan_status lch_inspection_begin(lch_inspection *self, lch_field *columns, size_t count,
                                   lochan_error *err);
lochan_status lch_inspection_end_row(lch_inspection *self, lochan_error *err);

lochan_status lch_inspect_files(lch_inspection *self, bool data, bool deletes, lochan_error *err);
lochan_status lch_inspect_partitions(lch_inspection *self, lochan_error *err);

#define LCH_COLUMN(column_name, of_kind)                                                           \
    {                                                                                              \
        .name = (column_name), .type = { of_kind }                                                 \
    }
#define LCH_INSTANT_COLUMN(column_name)                                                            \
    {                                                                                              \
        .name = (column_name), .type = { LCH_TIMESTAMP, .zoned = true }                            \
    }
#define LCH_NESTED_COLUMN(column_name, of_kind, members)                                           \
    {                                                                                              \
        .name = (column_name), .type = {of_kind}, .children = (members),                           \
        .child_count = LCH_COUNT(members)                                                          \
    }
#define LCH_MAP_ENTRIES(key_kind, value_kind)                                                      \
    {                                                                                              \
        {                                                                                          \
            .name = "entries", .type = {LCH_STRUCT}, .required = true,                             \
            .children = (lch_field[]){{.name = "key", .type = {key_kind}, .required = true},       \
                                      LCH_COLUMN("value", value_kind)},                            \
            .child_count = 2                                                                       \
        }                                                                                          \
    }

static inline void lch_builder_number_if(lch_builder *builder, bool present, int64_t number) {
    lch_builder_value(builder, (lch_value){.integer = number, .present = present});
}

static inline void lch_builder_pair(lch_builder *map, lch_value key, lch_value value) {
    lch_builder_value(&map->children->children[0], key);
    lch_builder_value(&map->children->children[1], value);
    lch_builder_end_row(map->children);
}
