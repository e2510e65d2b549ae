#include "file/text/feed.h"

#include "codec/inflater.h"
#include "storage/standard_input.h"
#include "storage/storage.h"

#include <errno.h>
#include <iconv.h>

#define STEP_BYTES ((size_t)64 << 10) /* read at a time for decompressing or converting */

struct lch_feed {
    lch_context *ctx;
    const char *name, *encoding;
    bool ended;

    lch_input *input; /* NULL for standard input */
    int64_t offset;

    /* Bytes read ahead: the first few, which show the compression, and all compressed ones. */
    lch_buffer ahead;
    lch_span unread;
    lch_inflater *inflater;

    iconv_t converter;
    lch_buffer unconverted;
    int64_t converted_bytes;
};

/* Each stage appends up to `wanted` bytes to `out`, and none only at the end. */
static lochan_status read_stored(lch_feed *feed, lch_buffer *out, size_t wanted,
                                 lochan_error *err) {
    size_t size = wanted;
    if (feed->input)
        size = LCH_MIN(wanted, (size_t)(lch_input_size(feed->input) - feed->offset));
    char *room = lch_buffer_reserve(out, size);
    LCH_NEED(room);
    LCH_TRY(feed->input ? lch_input_read(feed->input, feed->offset, size, room, err)
                        : lch_standard_input_read(feed->ctx, room, wanted, &size, err));
    feed->offset += (int64_t)size;
    out->size += size;
    return LOCHAN_OK;
}

static lochan_status read_ahead(lch_feed *feed, size_t wanted, lochan_error *err) {
    feed->ahead.size = 0;
    LCH_TRY(read_stored(feed, &feed->ahead, wanted, err));
    feed->unread = lch_buffer_span(&feed->ahead);
    return LOCHAN_OK;
}

static lochan_status read_inflated(lch_feed *feed, lch_buffer *out, size_t wanted,
                                   lochan_error *err) {
    char *room = lch_buffer_reserve(out, wanted);
    LCH_NEED(room);
    size_t size = 0;
    for (bool more_input = true; size == 0 && more_input;) {
        if (feed->unread.size == 0)
            LCH_TRY(read_ahead(feed, STEP_BYTES, err));
        more_input = feed->unread.size > 0;
        lochan_status status =
            lch_inflater_run(feed->inflater, &feed->unread, room, wanted, &size, err);
        LCH_TRY(lch_error_at(err, status, "%s", feed->name));
    }
    out->size += size;
    if (size == 0 && !lch_inflater_complete(feed->inflater))
        return lch_fail(err, LOCHAN_CORRUPT, "%s: the compressed data is cut off", feed->name);
    return LOCHAN_OK;
}

static lochan_status read_plain(lch_feed *feed, lch_buffer *out, size_t wanted, lochan_error *err) {
    if (feed->inflater)
        return read_inflated(feed, out, wanted, err);
    if (feed->unread.size == 0)
        return read_stored(feed, out, wanted, err);
    lch_buffer_add(out, feed->unread.data, feed->unread.size);
    feed->unread.size = 0;
    return lch_buffer_status(out, err);
}

static lochan_status read_converted(lch_feed *feed, lch_buffer *out, lochan_error *err) {
    lch_buffer *pending = &feed->unconverted;
    for (size_t start = out->size; out->size == start;) {
        size_t held = pending->size;
        LCH_TRY(read_plain(feed, pending, held < STEP_BYTES ? STEP_BYTES : 1, err));
        size_t left = pending->size, room = 4 * left + 64;
        bool last = left == held;
        char *from = pending->data, *to = lch_buffer_reserve(out, room);
        LCH_NEED(to);
        /* With no input, iconv gives up a character that it held back to combine. */
        size_t result = iconv(feed->converter, left ? &from : NULL, &left, &to, &room);
        feed->converted_bytes += (int64_t)(pending->size - left);
        if (result == (size_t)-1 && (errno == EILSEQ || (errno == EINVAL && last)))
            return lch_fail(err, LOCHAN_INVALID, "%s: byte %lld is not %s text: check --encoding",
                            feed->name, (long long)feed->converted_bytes + 1, feed->encoding);
        out->size = (size_t)(to - out->data);
        memmove(pending->data, from, left);
        pending->size = left;
        if (last)
            break;
    }
    return LOCHAN_OK;
}

lochan_status lch_feed_fill(lch_feed *feed, lch_buffer *out, size_t size, lochan_error *err) {
    while (out->size < size && !feed->ended) {
        size_t before = out->size;
        LCH_TRY(feed->encoding ? read_converted(feed, out, err)
                               : read_plain(feed, out, size - before, err));
        feed->ended = out->size == before;
    }
    return LOCHAN_OK;
}

static lochan_status start(lch_feed *feed, const char *path, const char *encoding,
                           lochan_error *err) {
    if (encoding) {
        feed->converter = iconv_open("UTF-8", encoding);
        if (feed->converter == (iconv_t)-1)
            return lch_fail(err, LOCHAN_INVALID,
                            "unknown encoding '%s': `iconv --list` shows the names", encoding);
        feed->encoding = encoding;
    }
    if (strcmp(path, LCH_STANDARD_INPUT) != 0)
        LCH_TRY(lch_input_open(feed->ctx, path, &feed->input, err));
    if (feed->input)
        LCH_TRY(lch_input_expect(feed->input, &(lch_byte_range){0, lch_input_size(feed->input)}, 1,
                                 err));
    LCH_TRY(read_ahead(feed, LCH_INFLATER_MAGIC, err));
    return lch_inflater_open(feed->unread, &feed->inflater, err);
}

lochan_status lch_feed_open(lch_context *ctx, const char *path, const char *name,
                            const char *encoding, lch_feed **out, lochan_error *err) {
    lch_feed *feed = lch_alloc(sizeof *feed);
    LCH_NEED(feed);
    *feed = (lch_feed){.ctx = ctx, .name = name};
    lochan_status status = start(feed, path, encoding, err);
    if (status == LOCHAN_OK)
        *out = feed;
    else
        lch_feed_close(feed);
    return status;
}

bool lch_feed_ended(const lch_feed *feed) {
    return feed->ended;
}

void lch_feed_close(lch_feed *feed) {
    if (!feed)
        return;
    if (feed->encoding)
        iconv_close(feed->converter);
    if (feed->input)
        lch_input_close(feed->input);
    lch_inflater_close(feed->inflater);
    lch_buffer_free(&feed->ahead);
    lch_buffer_free(&feed->unconverted);
    lch_free(feed);
}
