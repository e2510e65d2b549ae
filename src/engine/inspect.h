/* What is known about a table, as rows. The sources live in `arena`, and so must the table. */
#pragma once

#include "table/format.h"

/* A metadata table such as "files" or "history", of `version`, which is NULL if there are no rows.
 * A name that the format lacks is LOCHAN_NO_SUCH_TABLE. */
lochan_status lch_inspect(lch_context *ctx, lch_arena *arena, const lch_table *table,
                          const lch_version *version, const char *name, lch_source **out,
                          lochan_error *err);

/* "files", "partitions", "history" and "snapshots" from the neutral model alone, in those of
 * Iceberg's columns that it can fill. `*out` is NULL for another name. */
lochan_status lch_inspect_model(lch_context *ctx, lch_arena *arena, const lch_table *table,
                                const lch_version *version, const char *name, lch_source **out,
                                lochan_error *err);

/* The neutral model in the shape of Iceberg's metadata JSON. Without `whole` it has only the
 * versions that the table lists by itself. */
lochan_status lch_metadata_json(lch_context *ctx, lch_arena *arena, const lch_table *table,
                                bool whole, const char **out, lochan_error *err);

/* col_name, data_type, comment: the columns, partitioning and constraints. `extended` adds the
 * rest. */
lochan_status lch_describe(lch_arena *arena, const lch_table *table, bool extended,
                           lch_source **out, lochan_error *err);
lochan_status lch_describe_columns(lch_arena *arena, const lch_field *schema, lch_source **out,
                                   lochan_error *err);

/* version, timestamp, operation, parent, is_current, summary: newest first. */
lochan_status lch_describe_history(lch_context *ctx, lch_arena *arena, const lch_table *table,
                                   lch_source **out, lochan_error *err);

/* partition: each one that has files, as "store_id=S01/ts_day=2024-03-01", sorted. */
lochan_status lch_show_partitions(lch_context *ctx, lch_arena *arena, const lch_table *table,
                                  lch_source **out, lochan_error *err);

/* key, value: sorted by key. With a `key`, only that property, which must exist. */
lochan_status lch_show_properties(lch_arena *arena, const lch_options *properties, const char *key,
                                  lch_source **out, lochan_error *err);

/* createtab_stmt: a statement that makes an empty table like this one, and one for each constraint.
 */
lochan_status lch_show_create(lch_arena *arena, const lch_table *table, lch_source **out,
                              lochan_error *err);

/* Pieces of such statements. The definition is what follows the name in CREATE TABLE, and the
 * constraints are statements that each start with a semicolon. */
void lch_format_table_name(lch_buffer *out, const lch_address *address);
void lch_format_definition(lch_buffer *out, const lch_table *table);
void lch_format_constraints(lch_buffer *out, const lch_table *table);
void lch_format_sort_order(lch_buffer *out, const lch_table *table);

/* A path comes with its format, since a folder may hold two tables. */
void lch_format_exact_name(lch_buffer *out, const lch_table *table);

/* A format may store a constraint as a property, which only ADD CONSTRAINT sets. */
bool lch_holds_constraint(const lch_table *table, const lch_option *property);

/* Rows of STRING columns, gathered cell by cell. Starts as {0}. */
typedef struct {
    const char **cells; /* borrowed; NULL is NULL */
    size_t count;
} lch_text_rows;

lochan_status lch_text_rows_add(lch_arena *arena, lch_text_rows *rows, const char *const *cells,
                                size_t width, lochan_error *err);
lochan_status lch_text_rows_source(lch_arena *arena, const lch_text_rows *rows,
                                   const char *const *names, size_t width, lch_source **out,
                                   lochan_error *err);
