#include "api/call.h"

#include "api/give.h"
#include "column/arrow.h"

static pthread_mutex_t handle_lock = PTHREAD_MUTEX_INITIALIZER;

static void take_lock(void) {
    pthread_mutex_lock(&handle_lock);
}

void lch_unlock_handles(void) {
    pthread_mutex_unlock(&handle_lock);
}

static void guard_forks(void) {
    pthread_atfork(take_lock, lch_unlock_handles, lch_unlock_handles);
}

void lch_lock_handles(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, guard_forks);
    take_lock();
}

static void release_catalog(void *catalog) {
    lochan_catalog_free(catalog);
}

static lochan_status prepare(lch_call *call, lochan_error *err) {
    lochan_catalog *catalog = call->catalog;
    LCH_NEED(call->arena = lch_arena_new());
    LCH_NEW(call->arena, call->ctx, 1);
    if (!catalog)
        return LOCHAN_OK;
    LCH_NEED(lch_arena_defer(call->arena, release_catalog, lch_catalog_handle_retain(catalog)));
    call->ctx->threads = catalog->threads;
    call->ctx->memory_limit = catalog->memory_limit;
    call->ctx->settings = &catalog->properties;
    call->ctx->access = catalog->access;
    call->ctx->notice = catalog->notice;
    call->ctx->progress = catalog->progress;
    call->ctx->user = catalog->user;

    /* Nothing is allocated under the lock, since a fork takes the allocator's lock too. */
    char current[sizeof catalog->current_namespace];
    lch_lock_handles();
    memcpy(current, catalog->current_namespace, sizeof current);
    lch_unlock_handles();
    call->sql.tables = &catalog->session;
    return lch_give_text(*current ? current : NULL, &call->sql.current_namespace, err);
}

bool lch_call_begin(lch_call *call, lochan_catalog *catalog, lochan_error *error) {
    *call = (lch_call){.catalog = catalog, .err = &call->failure, .error = error};
    call->status = prepare(call, call->err);
    return call->status == LOCHAN_OK;
}

bool lch_call_begin_with(lch_call *call, lochan_catalog *catalog, struct ArrowArrayStream *rows,
                         lochan_error *error) {
    bool is_live = rows && rows->release;
    if (!lch_call_begin(call, catalog, error)) {
        if (is_live)
            rows->release(rows);
    } else if (is_live) {
        call->status = lch_source_import(call->ctx, call->arena, rows, &call->rows, call->err);
    } else {
        call->status = lch_fail(call->err, LOCHAN_INVALID, "the stream was already released");
    }
    return call->status == LOCHAN_OK;
}

lochan_status lch_call_end(lch_call *call) {
    lch_free(call->sql.current_namespace);
    if (call->arena)
        lch_arena_free(call->arena);
    if (call->status != LOCHAN_OK && call->error) {
        *call->error = call->failure;
        call->error->status = call->status;
    }
    return call->status;
}

lochan_status lch_call_export(lch_call *call, lch_source *source, struct ArrowArrayStream *out,
                              lochan_error *err) {
    LCH_TRY(lch_source_export(call->ctx, call->arena, source, out, err));
    call->arena = NULL;
    return LOCHAN_OK;
}

const char *lochan_version(void) {
    return LOCHAN_VERSION_TEXT;
}
