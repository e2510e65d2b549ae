/* The public handles, and what every public call does first and last. */
#pragma once

#include "sql/sql.h"

#include <lochan/lochan.h>

struct lochan_catalog {
    lch_arena *arena; /* owns all of this */
    atomic_size_t references;
    lch_session session;
    const char *name;
    lch_options properties;
    struct lch_access *access;
    int threads;
    int64_t memory_limit;
    lochan_notice_callback *notice;
    lochan_progress_callback *progress;
    void *user;
    char current_namespace[256]; /* set by USE, under the lock; catalogs allow no longer name */
};

struct lochan_table {
    atomic_size_t references;
    lochan_catalog *catalog;
    lch_table *current; /* under the lock */
};

/* One lock guards what can change in any handle. It is held for a few instructions. */
void lch_lock_handles(void);
void lch_unlock_handles(void);

lochan_catalog *lch_catalog_handle_retain(lochan_catalog *catalog);

/* A public function reads:
 *
 *     lch_call call;
 *     if (lch_call_begin(&call, catalog, error))
 *         call.status = work(&call, ..., call.err);
 *     return lch_call_end(&call);
 */
typedef struct {
    lochan_catalog *catalog;
    lch_arena *arena; /* holds `ctx` and the catalog. NULL once something has taken it over */
    lch_context *ctx;
    lch_source *rows; /* of lch_call_begin_with */
    lch_options options;
    lch_sql_session sql;

    lochan_status status;
    lochan_error *err, *error; /* ours, and the caller's */
    lochan_error failure;
} lch_call;

bool lch_call_begin(lch_call *call, lochan_catalog *catalog, lochan_error *error);
/* Also takes `rows` over, whatever happens. */
bool lch_call_begin_with(lch_call *call, lochan_catalog *catalog, struct ArrowArrayStream *rows,
                         lochan_error *error);
lochan_status lch_call_end(lch_call *call);

/* Gives a source of the call's arena to the caller, and the arena with it. */
lochan_status lch_call_export(lch_call *call, lch_source *source, struct ArrowArrayStream *out,
                              lochan_error *err);

/* The table that a handle is at, kept alive by the call's arena. */
lochan_status lch_call_table(lch_call *call, lochan_table *table, lch_table **out,
                             lochan_error *err);

/* Moves a handle that was at `from` on to `to`, whose reference it takes. */
void lch_table_handle_move(lochan_table *table, const lch_table *from, lch_table *to);

/* What lochan_table_describe gives. */
lochan_status lch_table_fact(lch_call *call, const lch_table *table, const char *fact, char **out,
                             lochan_error *err);
