/* What a kind of catalog supplies. The arguments are as in catalog.h, and names are not empty. */
#pragma once

#include "base/names.h"
#include "catalog/catalog.h"

typedef struct {
    bool is_directory;
    const char *only_format; /* NULL if it holds any */
    lochan_status (*open)(lch_context *ctx, lch_catalog *catalog, lochan_error *err);

    /* Lists may be in any order, and may repeat. */
    lochan_status (*list_namespaces)(lch_context *ctx, lch_arena *arena, lch_catalog *catalog,
                                     const char *parent, lch_names *out, lochan_error *err);
    lochan_status (*create_namespace)(lch_context *ctx, lch_catalog *catalog, const char *namespace,
                                      const lch_options *properties, lochan_error *err);
    lochan_status (*drop_namespace)(lch_context *ctx, lch_catalog *catalog, const char *namespace,
                                    lochan_error *err);
    lochan_status (*namespace_properties)(lch_context *ctx, lch_arena *arena, lch_catalog *catalog,
                                          const char *namespace, lch_options *out,
                                          lochan_error *err);
    lochan_status (*alter_namespace)(lch_context *ctx, lch_catalog *catalog, const char *namespace,
                                     const lch_options *set, const lch_options *unset,
                                     lochan_error *err);

    lochan_status (*list_tables)(lch_context *ctx, lch_arena *arena, lch_catalog *catalog,
                                 const char *namespace, lch_names *out, lochan_error *err);
    lochan_status (*lookup)(lch_context *ctx, lch_arena *arena, lch_catalog *catalog,
                            const char *namespace, const char *name, lch_catalog_entry *out,
                            lochan_error *err);
    lochan_status (*default_location)(lch_context *ctx, lch_arena *arena, lch_catalog *catalog,
                                      const char *namespace, const char *name, const char **out,
                                      lochan_error *err);
    lochan_status (*drop)(lch_context *ctx, lch_catalog *catalog, const char *namespace,
                          const char *name, lochan_error *err);

    /* NULL in a directory catalog. A REST catalog has no `swap` and no `default_location`. */
    lochan_status (*add)(lch_context *ctx, lch_catalog *catalog, const char *namespace,
                         const char *name, const lch_catalog_entry *entry, lochan_error *err);
    lochan_status (*swap)(lch_context *ctx, lch_catalog *catalog, const char *namespace,
                          const char *name, const char *expected, const char *metadata_location,
                          lochan_error *err);
    lochan_status (*rename)(lch_context *ctx, lch_catalog *catalog, const char *namespace,
                            const char *name, const char *new_namespace, const char *new_name,
                            lochan_error *err);
} lch_catalog_backend;

extern const lch_catalog_backend lch_sqlite_catalog, lch_directory_catalog, lch_rest_catalog;

struct lch_catalog {
    const lch_catalog_backend *backend;
    const char *name;
    lch_options properties;
    const char *warehouse; /* absolute; NULL in a REST catalog */
    void *state;           /* the backend's */
    lch_arena *arena;      /* owns all of this */
    atomic_size_t references;
};

static inline bool lch_is_default_namespace(const char *namespace) {
    return strcmp(namespace, LCH_DEFAULT_NAMESPACE) == 0;
}

/* Whether a name stays one visible folder when it is put in a path. */
bool lch_is_folder_name(const char *name);
lochan_status lch_check_folder_name(const char *name, lochan_error *err);

lochan_status lch_check_namespace(const char *namespace, lochan_error *err);

/* Adds the full name of a namespace. `parent` may be NULL. */
lochan_status lch_add_full_name(lch_names *names, lch_arena *arena, const char *parent,
                                lch_span name, lochan_error *err);

/* The failures that every kind of catalog words alike. */
lochan_status lch_no_such_namespace(const char *namespace, lochan_error *err);
lochan_status lch_namespace_exists(const char *namespace, lochan_error *err);
lochan_status lch_namespace_not_empty(const char *namespace, lochan_error *err);
lochan_status lch_no_such_table(const lch_catalog *catalog, const char *namespace, const char *name,
                                lochan_error *err);
