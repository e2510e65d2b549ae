/* Names for tables. A catalog is counted by reference; any thread may use it, also after a fork.
 * The levels of a namespace are joined by dots. Names are compared exactly. */
#pragma once

#include "base/context.h"

/* The namespace that always exists. */
#define LCH_DEFAULT_NAMESPACE "default"

typedef struct lch_catalog lch_catalog;

/* `name` is NULL for the default catalog. `properties` (may be NULL) have PyIceberg's keys, and
 * are laid over those of .pyiceberg.yaml and the environment. Opening creates nothing, and
 * asks a REST catalog's server for its settings. */
lochan_status lch_catalog_open(lch_context *ctx, const char *name, const lch_options *properties,
                               lch_catalog **out, lochan_error *err);
void lch_catalog_release(lch_catalog *catalog); /* accepts NULL */

/* Makes `arena` hold a reference of its own. Does nothing for a NULL catalog. */
lochan_status lch_catalog_keep(lch_arena *arena, lch_catalog *catalog, lochan_error *err);

const char *lch_catalog_name(const lch_catalog *catalog);
const lch_options *lch_catalog_properties(const lch_catalog *catalog);

/* True if a table is nothing but its folder, as in a hadoop catalog. Then its format creates and
 * commits it there, at the default location alone, and never registers or swaps it. */
bool lch_catalog_is_directory(const lch_catalog *catalog);

/* Whether a table has an entry of its own. `catalog` is NULL for one that is known by its path. */
static inline bool lch_catalog_has_entries(const lch_catalog *catalog) {
    return catalog && !lch_catalog_is_directory(catalog);
}

/* The format of all its tables, or NULL if they may have any. */
const char *lch_catalog_only_format(const lch_catalog *catalog);
lochan_status lch_catalog_check_format(const lch_catalog *catalog, const char *format,
                                       lochan_error *err);

/* For a table at `location` that was loaded elsewhere: lets `ctx` reach its files with the
 * credentials that the catalog vends, if it does. It asks once. `catalog` may be NULL. */
lochan_status lch_catalog_grant_storage(lch_context *ctx, lch_catalog *catalog,
                                        const char *namespace, const char *name,
                                        const char *location, lochan_error *err);

/* Namespaces. One that is missing is LOCHAN_NO_SUCH_NAMESPACE. */

/* The full names, sorted, of those directly under `parent`, which is NULL for the top. */
lochan_status lch_catalog_list_namespaces(lch_context *ctx, lch_arena *arena, lch_catalog *catalog,
                                          const char *parent, const char ***names, size_t *count,
                                          lochan_error *err);
lochan_status lch_catalog_has_namespace(lch_context *ctx, lch_catalog *catalog,
                                        const char *namespace, bool *found, lochan_error *err);
/* `properties` may be NULL. Fails with LOCHAN_NAMESPACE_EXISTS. */
lochan_status lch_catalog_create_namespace(lch_context *ctx, lch_catalog *catalog,
                                           const char *namespace, const lch_options *properties,
                                           lochan_error *err);
/* Fails with LOCHAN_NAMESPACE_NOT_EMPTY. */
lochan_status lch_catalog_drop_namespace(lch_context *ctx, lch_catalog *catalog,
                                         const char *namespace, lochan_error *err);
lochan_status lch_catalog_namespace_properties(lch_context *ctx, lch_arena *arena,
                                               lch_catalog *catalog, const char *namespace,
                                               lch_options *out, lochan_error *err);
/* Either may be NULL. Only the keys of `unset` count. */
lochan_status lch_catalog_alter_namespace(lch_context *ctx, lch_catalog *catalog,
                                          const char *namespace, const lch_options *set,
                                          const lch_options *unset, lochan_error *err);

/* Tables. One that is missing is LOCHAN_NO_SUCH_TABLE. */

/* Exactly one of `metadata_location` and `folder` is set, or in a REST catalog neither. */
typedef struct {
    const char *format;
    const char *metadata_location; /* the current metadata file, which commits swap */
    const char *folder;            /* the format finds the newest version there */
    /* Only to register with a `folder`, and may be NULL: see declaration.h. */
    const struct lch_declaration *declaration;
} lch_catalog_entry;

/* The names, sorted and without the namespace. */
lochan_status lch_catalog_list_tables(lch_context *ctx, lch_arena *arena, lch_catalog *catalog,
                                      const char *namespace, const char ***names, size_t *count,
                                      lochan_error *err);
lochan_status lch_catalog_lookup(lch_context *ctx, lch_arena *arena, lch_catalog *catalog,
                                 const char *namespace, const char *name, lch_catalog_entry *out,
                                 lochan_error *err);

/* The folder for a new table: absolute, with a file: scheme only if the warehouse has one. Fails if
 * the namespace is missing and is not made as needed, or a name cannot be a folder's. */
lochan_status lch_catalog_default_location(lch_context *ctx, lch_arena *arena, lch_catalog *catalog,
                                           const char *namespace, const char *name,
                                           const char **out, lochan_error *err);

/* These two are commits: atomic, and durable when they succeed. After any failure but
 * LOCHAN_COMMIT_UNKNOWN nothing has changed. Registering fails with LOCHAN_TABLE_EXISTS or
 * LOCHAN_NO_SUCH_NAMESPACE, and a swap with LOCHAN_CONFLICT unless the entry names `expected`. */
lochan_status lch_catalog_register(lch_context *ctx, lch_catalog *catalog, const char *namespace,
                                   const char *name, const lch_catalog_entry *entry,
                                   lochan_error *err);
lochan_status lch_catalog_swap(lch_context *ctx, lch_catalog *catalog, const char *namespace,
                               const char *name, const char *expected,
                               const char *metadata_location, lochan_error *err);

/* No file moves. A directory catalog refuses. */
lochan_status lch_catalog_rename(lch_context *ctx, lch_catalog *catalog, const char *namespace,
                                 const char *name, const char *new_namespace, const char *new_name,
                                 lochan_error *err);

/* Forgets the table and leaves its files. A directory catalog can only forget a table by removing
 * its folder, and does so, as Spark's does. */
lochan_status lch_catalog_drop(lch_context *ctx, lch_catalog *catalog, const char *namespace,
                               const char *name, lochan_error *err);
