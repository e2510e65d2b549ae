/* Opens tables, in whichever format they are, and plain files. */
#pragma once

#include "table/format.h"

typedef struct {
    struct lch_catalog *catalog;      /* NULL if only paths are used */
    const lch_format *const *formats; /* the first is the default */
    size_t format_count;
    const lch_sole_query *query; /* if the tables that are opened serve that alone */
} lch_session;

/* A format by its name in any case, or the default for NULL. */
lochan_status lch_session_format(const lch_session *session, const char *name,
                                 const lch_format **out, lochan_error *err);

/* Loads a table, which `arena` owns. `format` is NULL to detect it. A table that is missing, by
 * name or by path, is LOCHAN_NO_SUCH_TABLE. */
lochan_status lch_session_open(lch_context *ctx, lch_arena *arena, const lch_session *session,
                               const lch_address *address, const char *format, lch_table **out,
                               lochan_error *err);

/* What a query reads: a table, or else rows that can only be streamed. */
typedef struct {
    lch_table *table;
    lch_source *source;
} lch_relation;

/* Opens Parquet, CSV or JSON Lines files and globs as one relation, which `arena` owns. Parquet
 * files make a read-only table with their columns joined by name. `options` are those of the text
 * readers, and `hint`, if not NULL, has the types that text columns of those names should get. */
lochan_status lch_files_open(lch_context *ctx, lch_arena *arena, const char *const *patterns,
                             size_t count, const lch_options *options, const lch_field *hint,
                             lch_relation *out, lochan_error *err);

/* Opens what a quoted path in a query names: a table's folder, its metadata file, or files. */
lochan_status lch_session_open_path(lch_context *ctx, lch_arena *arena, const lch_session *session,
                                    const char *path, lch_relation *out, lochan_error *err);

/* All of a relation's current rows. */
lochan_status lch_relation_read(lch_context *ctx, lch_arena *arena, const lch_relation *relation,
                                lch_source **out, lochan_error *err);
