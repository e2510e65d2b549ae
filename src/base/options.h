/* Ordered key and value strings: options, catalog settings and table properties. Starts as {0}. */
#pragma once

#include "base/arena.h"
#include "base/number.h"

typedef struct {
    const char *key, *value;
} lch_option;

typedef struct {
    lch_option *items;
    size_t count;
} lch_options;

/* The getters accept NULL options, and give `fallback` for a missing key. */
const char *lch_options_get(const lch_options *options, const char *key, const char *fallback);
lochan_status lch_options_int(const lch_options *options, const char *key, int64_t fallback,
                              int64_t *out, lochan_error *err);
lochan_status lch_options_bool(const lch_options *options, const char *key, bool fallback,
                               bool *out, lochan_error *err);

/* Adds or replaces, copying both strings. `options` must have been built by these functions. */
lochan_status lch_options_set(lch_options *options, lch_arena *arena, const char *key,
                              const char *value, lochan_error *err);
lochan_status lch_options_set_all(lch_options *options, lch_arena *arena, const lch_options *from,
                                  lochan_error *err);
void lch_options_remove(lch_options *options, const char *key);

static inline lochan_status lch_options_set_int(lch_options *options, lch_arena *arena,
                                                const char *key, int64_t value, lochan_error *err) {
    char text[LCH_NUMBER_TEXT] = {0};
    lch_format_int64(text, value);
    return lch_options_set(options, arena, key, text, err);
}
