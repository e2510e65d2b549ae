/* For a table whose folder has no metadata, the catalog holds its definition and its partitions.
 * Both follow the table when it is renamed, and go when it is dropped. */
#pragma once

#include "catalog/catalog.h"

typedef struct lch_declaration {
    const char *definition; /* in the format's own words */
    const char **partitions;
    size_t partition_count;
} lch_declaration;

/* Only a sql catalog does. A table is declared as it is registered: see lch_catalog_entry. */
bool lch_catalog_holds_declarations(const lch_catalog *catalog);

/* The partitions come sorted. `definition` is NULL if the table has none, or is missing. */
lochan_status lch_catalog_declaration(lch_context *ctx, lch_arena *arena, lch_catalog *catalog,
                                      const char *namespace, const char *name, lch_declaration *out,
                                      lochan_error *err);

typedef struct {
    const char *expected; /* the definition now, or else it is LOCHAN_CONFLICT */
    lch_declaration with; /* the new definition, and partitions to add if they are missing */
    const char **dropped;
    size_t dropped_count;
} lch_declaration_edit;

/* A commit, like lch_catalog_swap. */
lochan_status lch_catalog_redeclare(lch_context *ctx, lch_catalog *catalog, const char *namespace,
                                    const char *name, const lch_declaration_edit *edit,
                                    lochan_error *err);

/* For the sql catalog, inside the transaction that adds the table to lochan_tables. */
struct lch_connection;
lochan_status lch_declaration_insert(struct lch_connection *connection, const lch_catalog *catalog,
                                     const char *namespace, const char *name,
                                     const lch_declaration *declaration, lochan_error *err);
