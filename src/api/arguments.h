/* Reads the options, names and lists that callers pass as text. */
#pragma once

#include "api/call.h"

/* Reads call->options. `known` has the keys that are allowed, with spaces between. One that ends in
 * a dot stands for all that start so. */
lochan_status lch_call_options(lch_call *call, const char *const *pairs, const char *known,
                               lochan_error *err);

static inline const char *lch_call_option(const lch_call *call, const char *key) {
    return lch_options_get(&call->options, key, NULL);
}

/* The options version, timestamp and ref. */
lochan_status lch_call_as_of(const lch_call *call, lch_as_of *out, lochan_error *err);
lochan_status lch_parse_as_of_time(const char *text, lch_as_of *out, lochan_error *err);

/* The option filter, unbound, or NULL. */
lochan_status lch_call_filter(lch_call *call, const struct lch_expr **out, lochan_error *err);

/* Reads a table's name. `*format` is what the name or else the option format says, or NULL. */
lochan_status lch_call_address(lch_call *call, const char *name, lch_address *address,
                               const char **format, lochan_error *err);

/* Lists end with NULL, and NULL is an empty one. In `pairs`, keys and values alternate. */
size_t lch_list_length(const char *const *list);
lochan_status lch_options_from_pairs(lch_arena *arena, const char *const *pairs, lch_options *out,
                                     lochan_error *err);

/* Column names as in SQL, with commas between. */
lochan_status lch_parse_key_columns(lch_arena *arena, const char *text, const char *const **names,
                                    size_t *count, lochan_error *err);
