/* Makes a table of another format over the same data files. */
#pragma once

#include "engine/session.h"

/* `address` is NULL for the source's own folder. `summary` gets a line for the user. */
lochan_status lch_convert_table(lch_context *ctx, lch_arena *arena, const lch_session *session,
                                const lch_table *source, const char *format,
                                const lch_address *address, const char **summary,
                                lochan_error *err);
