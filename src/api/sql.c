#include "api/call.h"

#include <stdio.h>

struct lochan_script {
    lochan_catalog *catalog;
    size_t size, next;
    atomic_size_t references; /* results hold one each, since their errors point into the text */
    char summary[sizeof((lochan_error *)0)->message];
    char text[];
};

static lochan_status new_script(lch_call *call, const char *text, lochan_script **out,
                                lochan_error *err) {
    LCH_TRY(lch_sql_check(text, err));
    size_t size = strlen(text);
    lochan_script *script = lch_alloc(sizeof *script + size + 1);
    LCH_NEED(script);
    *script = (lochan_script){lch_catalog_handle_retain(call->catalog), size};
    atomic_init(&script->references, 1);
    memcpy(script->text, text, size + 1);
    *out = script;
    return LOCHAN_OK;
}

lochan_status lochan_script_new(lochan_catalog *catalog, const char *text, lochan_script **out,
                                lochan_error *error) {
    lch_call call;
    if (lch_call_begin(&call, catalog, error))
        call.status = new_script(&call, text, out, call.err);
    return lch_call_end(&call);
}

void lochan_script_free(lochan_script *script) {
    if (!script || atomic_fetch_sub(&script->references, 1) != 1)
        return;
    lochan_catalog_free(script->catalog);
    lch_free(script);
}

bool lochan_script_finished(const lochan_script *script) {
    return script->next >= script->size;
}

const char *lochan_script_summary(const lochan_script *script) {
    return *script->summary ? script->summary : NULL;
}

static const char *namespace_of(const lch_call *call) {
    return call->sql.current_namespace ? call->sql.current_namespace : "";
}

static lochan_status use_namespace(lochan_catalog *catalog, const char *namespace,
                                   lochan_error *err) {
    size_t size = strlen(namespace) + 1;
    if (size > sizeof catalog->current_namespace)
        return lch_fail(err, LOCHAN_INVALID, "the namespace's name is too long for USE");
    lch_lock_handles();
    memcpy(catalog->current_namespace, namespace, size);
    lch_unlock_handles();
    return LOCHAN_OK;
}

static void release_script(void *script) {
    lochan_script_free(script);
}

static lochan_status step(lch_call *call, lochan_script *script, struct ArrowArrayStream *rows,
                          lochan_error *err) {
    atomic_fetch_add(&script->references, 1);
    LCH_NEED(lch_arena_defer(call->arena, release_script, script));
    const char *used = lch_arena_string(call->arena, namespace_of(call));
    LCH_NEED(used);
    lch_sql_result result = {0};
    LCH_TRY(lch_sql_run(call->ctx, call->arena, &call->sql, (lch_span){script->text, script->size},
                        script->next, &result, err));
    script->next = result.next;
    if (result.summary) {
        lch_span line = lch_utf8_cut(lch_span_of(result.summary), sizeof script->summary - 1);
        snprintf(script->summary, sizeof script->summary, "%.*s", (int)line.size, line.data);
    }
    if (strcmp(used, namespace_of(call)) != 0)
        LCH_TRY(use_namespace(script->catalog, namespace_of(call), err));
    return rows && result.rows ? lch_call_export(call, result.rows, rows, err) : LOCHAN_OK;
}

lochan_status lochan_script_step(lochan_script *script, struct ArrowArrayStream *rows,
                                 lochan_error *error) {
    if (rows)
        *rows = (struct ArrowArrayStream){0};
    script->summary[0] = '\0';
    lch_call call;
    if (lch_call_begin(&call, script->catalog, error) && !lochan_script_finished(script))
        call.status = step(&call, script, rows, call.err);
    if (call.status != LOCHAN_OK)
        script->next = script->size;
    return lch_call_end(&call);
}

lochan_status lochan_sql(lochan_catalog *catalog, const char *text, struct ArrowArrayStream *rows,
                         lochan_error *error) {
    lochan_script *script = NULL;
    if (rows)
        *rows = (struct ArrowArrayStream){0};
    lochan_status status = lochan_script_new(catalog, text, &script, error);
    while (status == LOCHAN_OK && script && !lochan_script_finished(script)) {
        if (rows && rows->release)
            rows->release(rows);
        status = lochan_script_step(script, rows, error);
    }
    lochan_script_free(script);
    return status;
}

bool lochan_sql_is_complete(const char *text) {
    return lch_sql_is_complete(text);
}

const char *const *lochan_sql_keywords(void) {
    return lch_sql_keywords();
}
