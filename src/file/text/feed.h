/* The text of a file or of standard input, decompressed and in UTF-8, from front to back. */
#pragma once

#include "base/buffer.h"
#include "base/context.h"

typedef struct lch_feed lch_feed;

/* `encoding` is NULL for UTF-8, which is passed on unchecked. `name` is the file's, in messages. */
lochan_status lch_feed_open(lch_context *ctx, const char *path, const char *name,
                            const char *encoding, lch_feed **out, lochan_error *err);

/* Appends text until `out` holds at least `size` bytes, or there is no more. */
lochan_status lch_feed_fill(lch_feed *feed, lch_buffer *out, size_t size, lochan_error *err);

bool lch_feed_ended(const lch_feed *feed);
void lch_feed_close(lch_feed *feed); /* accepts NULL */
