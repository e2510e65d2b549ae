#include "api/arguments.h"

#include "base/calendar.h"
#include "expr/parser.h"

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
