/* Writes actions as lines of the log. */
#pragma once

#include "format/delta/actions.h"

void lch_delta_write_file(lch_buffer *out, const lch_delta_file *file);
void lch_delta_write_protocol(lch_buffer *out, const lch_delta_protocol *protocol);

/* Members of metadata->json that the struct has no place for are kept. */
lochan_status lch_delta_write_metadata(lch_arena *arena, lch_buffer *out,
                                       const lch_delta_metadata *metadata, lochan_error *err);

void lch_delta_write_map(lch_buffer *out, const lch_options *map); /* a value may be NULL */
void lch_delta_write_names(lch_buffer *out, const char *const *names, size_t count);

/* The URI that the log has for a file: relative if the file lies in the folder `location`. */
lochan_status lch_delta_uri_of(lch_arena *arena, const char *location, const char *path,
                               const char **out, lochan_error *err);
