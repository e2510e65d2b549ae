/* The commitInfo action, which tells what a commit did in Spark's words. */
#pragma once

#include "format/delta/state.h"

/* `files` are the file actions of the commit. */
void lch_delta_write_commit_info(lch_buffer *out, const lch_table *staged, int64_t timestamp_ms,
                                 bool in_commit, lch_delta_file *const *files, size_t count);
