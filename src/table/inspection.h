/* Builds a metadata table, such as `files` or `history`, row by row. */
#pragma once

#include "column/builder.h"
#include "column/stream.h"
#include "table/table.h"

/* Starts as {0} but for the first four members. */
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

/* Calls `list`, which begins the inspection and adds its rows, and gives them as a source. */
typedef lochan_status lch_lister(lch_inspection *self, lochan_error *err);
lochan_status lch_inspection_run(lch_inspection *self, lch_lister *list, lch_source **out,
                                 lochan_error *err);

/* Takes a copy of the columns as the schema. Then a row is added through `rows.children`. */
lochan_status lch_inspection_begin(lch_inspection *self, const lch_field *columns, size_t count,
                                   lochan_error *err);
lochan_status lch_inspection_end_row(lch_inspection *self, lochan_error *err);

/* Adds what was noted with a version to a column that was declared as LCH_SUMMARY_COLUMN. */
lochan_status lch_inspection_summary(lch_inspection *self, lch_builder *column,
                                     const lch_version *version, lochan_error *err);

/* Initializers for fields. */
// clang-format off
#define LCH_COLUMN(column_name, of_kind) {.name = (column_name), .type = {of_kind}}
#define LCH_INSTANT_COLUMN(column_name) {.name = (column_name), .type = {LCH_TIMESTAMP, .zoned = true}}
#define LCH_NESTED_COLUMN(column_name, of_kind, members) \
    {.name = (column_name), .type = {of_kind}, .children = (members), .child_count = LCH_COUNT(members)}
#define LCH_MAP_ENTRIES(key_kind, value_kind) \
    {{.name = "entries", .type = {LCH_STRUCT}, .required = true, .child_count = 2, \
      .children = (lch_field[]){{.name = "key", .type = {key_kind}, .required = true}, \
                                LCH_COLUMN("value", value_kind)}}}
#define LCH_SUMMARY_COLUMN LCH_NESTED_COLUMN("summary", LCH_MAP, lch_summary_entries)
// clang-format on
extern lch_field lch_summary_entries[1];

static inline void lch_builder_number_if(lch_builder *builder, bool present, int64_t number) {
    lch_builder_value(builder, (lch_value){.integer = number, .present = present});
}

/* A negative count is unknown. */
static inline void lch_builder_count(lch_builder *builder, int64_t count) {
    lch_builder_number_if(builder, count >= 0, count);
}

static inline void lch_builder_instant(lch_builder *builder, int64_t milliseconds) {
    int64_t micros;
    bool fits = !__builtin_mul_overflow(milliseconds, 1000, &micros);
    lch_builder_number_if(builder, fits, micros);
}

static inline void lch_builder_pair(lch_builder *map, lch_value key, lch_value value) {
    lch_builder_value(&map->children->children[0], key);
    lch_builder_value(&map->children->children[1], value);
    lch_builder_end_row(map->children);
}
