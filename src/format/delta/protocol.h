/* Table features: those that a protocol asks for, and those that Lochan has. */
#pragma once

#include "format/delta/actions.h"

/* Whether the feature is listed, or implied by a version from before features were listed. */
bool lch_delta_supports(const lch_delta_protocol *protocol, const char *name);

/* Refuses, by name, what Lochan cannot read. */
lochan_status lch_delta_check_readable(const lch_delta_protocol *protocol, lochan_error *err);

/* Why Lochan must not write to such a table, or NULL. */
lochan_status lch_delta_why_read_only(lch_arena *arena, const lch_delta_protocol *protocol,
                                      const char **out, lochan_error *err);
