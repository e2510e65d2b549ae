#include "base/options.h"

#include "base/number.h"

/* They are searched in order. Spark keeps a few for each column of a table that it has analysed. */
#define MAX_OPTIONS 20000

static lch_option *find_option(const lch_options *options, const char *key) {
    for (size_t i = 0; options && i < options->count; i++)
        if (*options->items[i].key == *key && strcmp(options->items[i].key, key) == 0)
            return &options->items[i];
    return NULL;
}

const char *lch_options_get(const lch_options *options, const char *key, const char *fallback) {
    const lch_option *option = find_option(options, key);
    return option ? option->value : fallback;
}

lochan_status lch_options_int(const lch_options *options, const char *key, int64_t fallback,
                              int64_t *out, lochan_error *err) {
    const char *text = lch_options_get(options, key, NULL);
    *out = fallback;
    if (text && !lch_parse_int64(lch_span_trim(lch_span_of(text)), out))
        return lch_fail(err, LOCHAN_INVALID, "%s must be a whole number, not '%s'", key, text);
    return LOCHAN_OK;
}

lochan_status lch_options_bool(const lch_options *options, const char *key, bool fallback,
                               bool *out, lochan_error *err) {
    const char *text = lch_options_get(options, key, fallback ? "true" : "false");
    lch_span word = lch_span_trim(lch_span_of(text));
    *out = lch_span_is(word, "true");
    if (!*out && !lch_span_is(word, "false"))
        return lch_fail(err, LOCHAN_INVALID, "%s must be true or false, not '%s'", key, text);
    return LOCHAN_OK;
}

lochan_status lch_options_set(lch_options *options, lch_arena *arena, const char *key,
                              const char *value, lochan_error *err) {
    LCH_NEED(value = lch_arena_string(arena, value));
    lch_option *option = find_option(options, key);
    if (option) {
        option->value = value;
        return LOCHAN_OK;
    }
    if (options->count >= MAX_OPTIONS)
        return lch_fail(err, LOCHAN_UNSUPPORTED, "there are over %d properties", MAX_OPTIONS);
    LCH_NEED(key = lch_arena_string(arena, key));
    LCH_PUSH(arena, options->items, options->count, (lch_option){key, value});
    return LOCHAN_OK;
}

lochan_status lch_options_set_all(lch_options *options, lch_arena *arena, const lch_options *from,
                                  lochan_error *err) {
    for (size_t i = 0; from && i < from->count; i++)
        LCH_TRY(lch_options_set(options, arena, from->items[i].key, from->items[i].value, err));
    return LOCHAN_OK;
}

void lch_options_remove(lch_options *options, const char *key) {
    lch_option *option = find_option(options, key);
    if (option) {
        options->count--;
        memmove(option, option + 1,
                (size_t)(options->items + options->count - option) * sizeof *option);
    }
}
