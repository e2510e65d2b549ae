/* Where the files of a table lie. */
#pragma once

#include "format/delta/actions.h"

/* These give NULL when memory runs out. */
char *lch_delta_commit_path(lch_arena *arena, const char *log, int64_t version);
char *lch_delta_uri_decode(lch_arena *arena, const char *uri);
/* The path to open for a logged URI, which is absolute or relative to `folder`. */
char *lch_delta_resolve(lch_arena *arena, const char *folder, const char *uri);

bool lch_delta_is_own_name(lch_span name, bool is_folder);
