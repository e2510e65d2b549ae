/* Texts and lists for the caller, each in one block that lochan_free takes. */
#pragma once

#include "base/options.h"

lochan_status lch_give_text(const char *text, char **out, lochan_error *err); /* may be NULL */
lochan_status lch_give_list(const char *const *items, size_t count, char ***out, lochan_error *err);
lochan_status lch_give_pairs(lch_arena *arena, const lch_options *options, char ***out,
                             lochan_error *err);
