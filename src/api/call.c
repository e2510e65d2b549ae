#include "api/call.h"

#include "base/calendar.h"
#include "column/arrow.h"
#include "expr/parser.h"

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

lochan_status lch_options_from_pairs(lch_arena *arena, const char *const *pairs, lch_options *out,
                                     lochan_error *err) {
    *out = (lch_options){0};
    for (; pairs && pairs[0]; pairs += 2) {
        if (!pairs[1])
            return lch_fail(err, LOCHAN_INVALID, "the key %s has no value", pairs[0]);
        if (!lch_utf8_valid(lch_span_of(pairs[0])))
            return lch_fail(err, LOCHAN_INVALID, "a key is not UTF-8");
        LCH_TRY(lch_options_set(out, arena, pairs[0], pairs[1], err));
    }
    return LOCHAN_OK;
}

static bool is_known(const char *key, const char *known) {
    while (*known) {
        size_t length = strcspn(known, " ");
        if (strncmp(key, known, length) == 0 && (known[length - 1] == '.') == (key[length] != '\0'))
            return true;
        known += length + (known[length] == ' ');
    }
    return false;
}

lochan_status lch_call_options(lch_call *call, const char *const *pairs, const char *known,
                               lochan_error *err) {
    LCH_TRY(lch_options_from_pairs(call->arena, pairs, &call->options, err));
    for (size_t i = 0; i < call->options.count; i++)
        if (!is_known(call->options.items[i].key, known))
            return lch_fail(err, LOCHAN_INVALID, "unknown option %s; the options are: %s",
                            call->options.items[i].key, known);
    return LOCHAN_OK;
}

lochan_status lch_parse_as_of_time(const char *text, lch_as_of *out, lochan_error *err) {
    int64_t micros;
    if (!lch_parse_timestamp(lch_span_of(text), LCH_MICROS_PER_SECOND, &micros, NULL))
        return lch_fail(err, LOCHAN_INVALID, "'%s' is not a timestamp such as 2026-08-03T08:15:00Z",
                        text);
    *out = (lch_as_of){LCH_AT_TIME, lch_floor_div(micros, 1000)};
    return LOCHAN_OK;
}

lochan_status lch_call_as_of(const lch_call *call, lch_as_of *out, lochan_error *err) {
    const char *version = lch_call_option(call, "version");
    const char *timestamp = lch_call_option(call, "timestamp");
    const char *ref = lch_call_option(call, "ref");
    if ((version != NULL) + (timestamp != NULL) + (ref != NULL) > 1)
        return lch_fail(err, LOCHAN_INVALID, "give only one of version, timestamp and ref");
    if (timestamp)
        return lch_parse_as_of_time(timestamp, out, err);
    *out = (lch_as_of){ref ? LCH_AT_REF : version ? LCH_AT_VERSION : LCH_AT_CURRENT, .ref = ref};
    return lch_options_int(&call->options, "version", 0, &out->number, err);
}

lochan_status lch_call_filter(lch_call *call, const lch_expr **out, lochan_error *err) {
    const char *filter = lch_call_option(call, "filter");
    *out = NULL;
    return filter ? lch_expr_from_text(call->arena, filter, out, err) : LOCHAN_OK;
}

lochan_status lch_call_address(lch_call *call, const char *name, lch_address *address,
                               const char **format, lochan_error *err) {
    LCH_TRY(lch_sql_parse_table(call->ctx, call->arena, &call->sql, name, address, format, err));
    if (!*format)
        *format = lch_call_option(call, "format");
    return LOCHAN_OK;
}

lochan_status lch_parse_key_columns(lch_arena *arena, const char *text, const char *const **names,
                                    size_t *count, lochan_error *err) {
    lch_parser parser;
    lch_parser_init(&parser, arena, lch_span_of(text));
    const char **list = NULL;
    *count = 0;
    do {
        const char *name;
        LCH_TRY(lch_expect_name(&parser, "a key column", &name, err));
        LCH_PUSH(arena, list, *count, name);
    } while (lch_accept(&parser, ","));
    *names = list;
    return parser.token.kind == LCH_TOKEN_END ? LOCHAN_OK : lch_expected(&parser, "a comma", err);
}

size_t lch_list_length(const char *const *list) {
    size_t count = 0;
    while (list && list[count])
        count++;
    return count;
}

lochan_status lch_give_text(const char *text, char **out, lochan_error *err) {
    char *copy = NULL;
    if (text) {
        LCH_NEED(copy = lch_alloc(strlen(text) + 1));
        memcpy(copy, text, strlen(text) + 1);
    }
    *out = copy;
    return LOCHAN_OK;
}

lochan_status lch_give_list(const char *const *items, size_t count, char ***out,
                            lochan_error *err) {
    size_t size = (count + 1) * sizeof(char *);
    for (size_t i = 0; i < count; i++)
        size += strlen(items[i]) + 1;
    char **list = lch_alloc(size);
    LCH_NEED(list);
    char *text = (char *)(list + count + 1);
    for (size_t i = 0; i < count; i++) {
        list[i] = text;
        text = stpcpy(text, items[i]) + 1;
    }
    list[count] = NULL;
    *out = list;
    return LOCHAN_OK;
}

lochan_status lch_give_pairs(lch_arena *arena, const lch_options *options, char ***out,
                             lochan_error *err) {
    const char **items;
    LCH_NEW(arena, items, 2 * options->count + 1);
    for (size_t i = 0; i < options->count; i++) {
        items[2 * i] = options->items[i].key;
        items[2 * i + 1] = options->items[i].value;
    }
    return lch_give_list(items, 2 * options->count, out, err);
}

const char *lochan_version(void) {
    return LOCHAN_VERSION_TEXT;
}

void lochan_free(void *memory) {
    lch_free(memory);
}
