/* What only a REST catalog does: its server holds and writes the tables' metadata. */
#pragma once

#include "catalog/catalog.h"

bool lch_catalog_is_rest(const lch_catalog *catalog); /* accepts NULL */

typedef struct {
    lch_catalog *catalog;
    const char *namespace, *name;
    const char *token; /* the table's own, if the server gave it one */
} lch_rest_name;

typedef struct {
    lch_span metadata;             /* JSON, as in a metadata file */
    const char *metadata_location; /* NULL if the table is only staged */
    const char *token;             /* or NULL */
} lch_rest_table;

/* These two also hand to storage the credentials that the server vends for the table. */
lochan_status lch_rest_load(lch_context *ctx, lch_arena *arena, const lch_rest_name *name,
                            lch_rest_table *out, lochan_error *err);
/* Asks where a new table would lie, and creates nothing. `definition` is the members of a
 * CreateTableRequest that describe the table, and `location` may be NULL. */
lochan_status lch_rest_stage(lch_context *ctx, lch_arena *arena, const lch_rest_name *name,
                             const char *definition, const char *location, lch_rest_table *out,
                             lochan_error *err);

/* Drops the table, and has the server remove its files. */
lochan_status lch_rest_purge(lch_context *ctx, const lch_rest_name *name, lochan_error *err);

/* Both are JSON objects with commas between them. A requirement that does not hold is
 * LOCHAN_CONFLICT, and an update that the server rejects LOCHAN_INVALID. After any failure but
 * LOCHAN_COMMIT_UNKNOWN the server has said that nothing changed. */
lochan_status lch_rest_commit(lch_context *ctx, lch_arena *arena, const lch_rest_name *name,
                              lch_span requirements, lch_span updates, lch_rest_table *out,
                              lochan_error *err);
