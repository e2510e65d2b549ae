/* Partitioning as users write it, whatever a format stores, and what a table could change to. */
#pragma once

#include "table/format.h"

/* Below this, opening a file takes about as long as reading it, even on a local disk. */
#define LCH_TINY_FILE_BYTES (INT64_C(128) << 10)
/* No scheme is suggested whose files would be smaller than this on average. */
#define LCH_LEAST_MEAN_BYTES (2 * LCH_TINY_FILE_BYTES)
/* So many tiny files are worth a notice. */
#define LCH_MANY_FILES 100
/* Reading all of a table below this size takes a few hundredths of a second. */
#define LCH_SMALL_TABLE_BYTES (INT64_C(8) << 20)

static inline bool lch_same_term(const lch_partition_field *a, const lch_partition_field *b) {
    return a->source_id == b->source_id && a->transform.kind == b->transform.kind &&
           a->transform.width == b->transform.width;
}

bool lch_spec_has_term(const lch_spec *spec, const lch_partition_field *term);

/* The fields of the current spec as PARTITIONED BY would ask for them: a generated column that
 * stands for day(ts) gives day(ts). Each field's `id` is its index in the table's spec. */
lochan_status lch_scheme_of(lch_arena *arena, const lch_table *table, lch_spec *out,
                            lochan_error *err);

/* What a table keeps when it changes its spec. */
typedef struct {
    const lch_table *table;
    lch_field columns; /* those that CREATE TABLE declares, with the table's ids */
    lch_options properties;
    lch_options refused; /* properties that another engine set, and a new table cannot have */
} lch_blueprint;

lochan_status lch_blueprint_of(lch_context *ctx, lch_arena *arena, const lch_table *table,
                               lch_blueprint *out, lochan_error *err);

/* Whether the format can hold the table under this spec. Nothing is written. */
lochan_status lch_scheme_allowed(lch_context *ctx, const lch_blueprint *blueprint,
                                 const lch_spec *spec, bool *allowed, lochan_error *err);

/* Whether the table itself can take a new spec. Otherwise a copy of it does: the files of an
 * external table may have columns and readers that it does not know. */
static inline bool lch_changes_in_place(const lch_table *table) {
    return table->can.evolve_spec ||
           (table->format->replaces_spec && !table->can.append_only && !table->is_external);
}

/* The SQL that gives the table this spec, and sorts its rows by the field `sort_id`. With
 * LCH_NO_ID, the order stays as it is. */
lochan_status lch_scheme_statements(lch_arena *arena, const lch_blueprint *blueprint,
                                    const lch_spec *spec, int32_t sort_id, const char **out,
                                    lochan_error *err);
lochan_status lch_optimize_statement(lch_arena *arena, const lch_table *table, const char **out,
                                     lochan_error *err);

void lch_format_size(lch_buffer *out, int64_t bytes); /* for people: "17 KB", "1.5 MB" */
