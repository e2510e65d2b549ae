#include "api/arguments.h"

#include "api/give.h"
#include "engine/load.h"
#include "expr/parser.h"

#define LOAD_OPTIONS "mode key merge-schema format partition-by"

static lochan_status read_mode(lch_call *call, lch_load_request *request, lochan_error *err) {
    const char *mode = lch_options_get(&call->options, "mode", "append");
    const char *key = lch_call_option(call, "key");
    if (key)
        LCH_TRY(lch_parse_key_columns(call->arena, key, &request->keys, &request->key_count, err));
    if (strcmp(mode, "upsert") == 0) {
        request->mode = LCH_LOAD_UPSERT;
        return key ? LOCHAN_OK : lch_fail(err, LOCHAN_INVALID, "an upsert needs the key columns");
    }
    if (strcmp(mode, "overwrite") == 0)
        request->mode = LCH_LOAD_OVERWRITE;
    else if (strcmp(mode, "append") != 0)
        return lch_fail(err, LOCHAN_INVALID, "the mode is append, overwrite or upsert, not '%s'",
                        mode);
    return LOCHAN_OK;
}

static lochan_status load(lch_call *call, lch_load_request *request, const char *table,
                          const char *const *properties, char **summary, lochan_error *err) {
    request->partition_by = lch_call_option(call, "partition-by");
    request->parse_spec = lch_sql_parse_spec;
    LCH_TRY(read_mode(call, request, err));
    LCH_TRY(lch_options_bool(&call->options, "merge-schema", false, &request->merge_schema, err));
    LCH_TRY(lch_options_from_pairs(call->arena, properties, &request->properties, err));
    LCH_TRY(lch_call_address(call, table, &request->address, &request->format, err));
    const char *line;
    LCH_TRY(lch_load(call->ctx, call->arena, &call->catalog->session, request, &line, err));
    /* The commit has landed, so the call succeeds even if there is no memory to say so. */
    if (summary && lch_give_text(line, summary, err) != LOCHAN_OK)
        *summary = NULL;
    return LOCHAN_OK;
}

lochan_status lochan_load_stream(lochan_catalog *catalog, const char *table,
                                 struct ArrowArrayStream *rows, const char *const *options,
                                 const char *const *properties, char **summary,
                                 lochan_error *error) {
    lch_call call;
    if (lch_call_begin_with(&call, catalog, rows, error))
        call.status = lch_call_options(&call, options, LOAD_OPTIONS, call.err);
    lch_load_request request = {.rows = call.rows};
    if (call.status == LOCHAN_OK)
        call.status = load(&call, &request, table, properties, summary, call.err);
    return lch_call_end(&call);
}

static lochan_status describe_files(lch_call *call, const char *const *options,
                                    lch_load_request *request, lochan_error *err) {
    static const char *const text_options[] = {"delimiter", "encoding", "date-format",
                                               "decimal-separator", "header"};
    LCH_TRY(lch_call_options(
        call, options,
        LOAD_OPTIONS " schema delimiter encoding date-format decimal-separator header", err));
    if (request->pattern_count == 0)
        return lch_fail(err, LOCHAN_INVALID, "there is no file to load");
    for (size_t i = 0; i < LCH_COUNT(text_options); i++) {
        const char *value = lch_call_option(call, text_options[i]);
        if (value)
            LCH_TRY(
                lch_options_set(&request->read_options, call->arena, text_options[i], value, err));
    }
    const char *columns = lch_call_option(call, "schema");
    if (!columns)
        return LOCHAN_OK;
    lch_field *declared;
    LCH_NEW(call->arena, declared, 1);
    request->declared = declared;
    return lch_columns_from_text(call->arena, columns, declared, err);
}

lochan_status lochan_load_files(lochan_catalog *catalog, const char *table,
                                const char *const *paths, const char *const *options,
                                const char *const *properties, char **summary,
                                lochan_error *error) {
    lch_load_request request = {.patterns = paths, .pattern_count = lch_list_length(paths)};
    lch_call call;
    if (lch_call_begin(&call, catalog, error))
        call.status = describe_files(&call, options, &request, call.err);
    if (call.status == LOCHAN_OK)
        call.status = load(&call, &request, table, properties, summary, call.err);
    return lch_call_end(&call);
}
