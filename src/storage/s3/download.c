/* Reads ranges of one object. Those that are expected become claims, claims that lie close share a
 * piece, and a piece is one request, made ahead of the reads and kept until its claims are met. */
#include "base/number.h"
#include "base/tasks.h"
#include "storage/s3/request.h"
#include "storage/s3/s3.h"

#include <inttypes.h>
#include <stdlib.h>

#define LARGEST_PIECE ((int64_t)4 << 20)
#define LARGEST_GAP ((int64_t)256 << 10) /* fetching this much takes less time than a request */

typedef enum { PLANNED, FETCHING, ARRIVED, GONE } piece_state;

typedef struct {
    lch_task task;
    lch_download *download;
    lch_byte_range range;
    piece_state state;
    size_t holders; /* its open claims, and the reads that are using it */
    char *bytes;    /* NULL if the request failed */
} piece;

typedef struct {
    lch_byte_range range;
    int64_t unread; /* the claim is open while this is positive */
    size_t piece;
} claim;

struct lch_download {
    lch_context *ctx;
    lch_arena arena;
    const char *path;
    const char *same_version; /* a header, or NULL */
    int64_t size, tail_offset;
    const char *tail;

    pthread_mutex_t lock;
    pthread_cond_t arrived;
    claim *claims;
    piece *pieces;
    size_t claim_count, piece_count, next_piece;
    int64_t held_bytes;
    lch_failure failure;
    atomic_bool closing;
};

static int64_t end_of(lch_byte_range range) {
    return range.offset + range.size;
}

/* Reads "bytes FIRST-LAST/SIZE". A server may also send the whole object. */
static bool locate_body(const lch_http_reply *reply, int64_t *offset, int64_t *size) {
    *offset = 0;
    *size = (int64_t)reply->body.size;
    if (reply->status != 206)
        return true;
    const char *range = lch_options_get(&reply->headers, "content-range", "");
    const char *slash = strchr(range, '/');
    if (!lch_starts_with(range, "bytes ") || !slash)
        return false;
    range += strlen("bytes ");
    return lch_parse_int64((lch_span){range, strcspn(range, "-")}, offset) &&
           lch_parse_int64(lch_span_of(slash + 1), size) && *size >= 0;
}

static lochan_status fetch_tail(lch_download *self, size_t tail_size, lochan_error *err) {
    lch_s3_request request = {"read", "GET", self->path, .expected = {416}};
    lch_s3_reply reply;
    LCH_NEED(request.headers[0] = lch_arena_printf(&self->arena, "Range: bytes=-%zu", tail_size));
    LCH_TRY(lch_s3_send(self->ctx, &self->arena, &request, &reply, err));
    if (reply.http.status == 416 || !reply.http.body.size) /* it is empty */
        return LOCHAN_OK;
    if (!locate_body(&reply.http, &self->tail_offset, &self->size) ||
        self->size - self->tail_offset != (int64_t)reply.http.body.size)
        return lch_s3_bad_reply(&request, err);
    self->tail = reply.http.body.data;
    const char *tag = lch_options_get(&reply.http.headers, "etag", NULL);
    if (tag)
        LCH_NEED(self->same_version = lch_arena_printf(&self->arena, "If-Match: %s", tag));
    return LOCHAN_OK;
}

lochan_status lch_download_open(lch_context *ctx, const char *path, size_t tail_size,
                                lch_download **out, int64_t *size, lochan_error *err) {
    lch_download *self;
    LCH_NEED(*out = self = lch_alloc(sizeof *self));
    *self =
        (lch_download){ctx, .lock = PTHREAD_MUTEX_INITIALIZER, .arrived = PTHREAD_COND_INITIALIZER};
    LCH_NEED(self->path = lch_arena_string(&self->arena, path));
    LCH_TRY(fetch_tail(self, tail_size, err));
    *size = self->size;
    return LOCHAN_OK;
}

static lochan_status fetch_range(lch_download *self, lch_byte_range range, char *out,
                                 lochan_error *err) {
    lch_arena arena = {0};
    lch_s3_request request = {"read",
                              "GET",
                              self->path,
                              .headers = {self->same_version},
                              .into_size = (size_t)range.size,
                              .abandoned = &self->closing,
                              .expected = {412}};
    request.into = out;
    lch_s3_reply reply;
    int64_t offset, size;
    lochan_status status;
    LCH_CHECK(
        LCH_GOT(request.headers[1] = lch_arena_printf(&arena, "Range: bytes=%" PRId64 "-%" PRId64,
                                                      range.offset, end_of(range) - 1)));
    LCH_CHECK(lch_s3_send(self->ctx, &arena, &request, &reply, err));
    if (reply.http.status == 412)
        status = lch_fail(err, LOCHAN_IO, "%s was replaced while it was read", self->path);
    else if (!locate_body(&reply.http, &offset, &size) || offset != range.offset ||
             size != self->size || reply.http.body.size != request.into_size)
        status = lch_s3_bad_reply(&request, err);
done:
    lch_arena_free(&arena);
    return status;
}

/* The functions from here to fetch_piece expect the lock to be held. */

static void start_piece(piece *part) {
    part->state = FETCHING;
    part->download->held_bytes += part->range.size;
    lch_task_start_io(&part->task);
}

static void fetch_ahead(lch_download *self) {
    int64_t allowance = lch_input_allowance(self->ctx);
    for (; self->next_piece < self->piece_count && !self->closing; self->next_piece++) {
        piece *part = &self->pieces[self->next_piece];
        if (part->state != PLANNED)
            continue;
        if (self->held_bytes + part->range.size > allowance)
            break;
        start_piece(part);
    }
}

static void free_if_unused(piece *part) {
    if (part->holders || part->state == FETCHING)
        return;
    if (part->state == ARRIVED)
        part->download->held_bytes -= part->range.size;
    part->state = GONE;
    lch_free(part->bytes);
    part->bytes = NULL;
}

static void meet_claim(lch_download *self, claim *wanted, int64_t bytes) {
    if (wanted->unread > 0 && (wanted->unread -= bytes) <= 0) {
        self->pieces[wanted->piece].holders--;
        free_if_unused(&self->pieces[wanted->piece]);
    }
}

static void fetch_piece(lch_task *task) {
    piece *part = (piece *)task;
    lch_download *self = part->download;
    lochan_error error;
    char *bytes = lch_alloc((size_t)part->range.size);
    lochan_status status =
        bytes ? fetch_range(self, part->range, bytes, &error) : lch_no_memory(&error);
    if (status != LOCHAN_OK)
        lch_free(bytes);
    pthread_mutex_lock(&self->lock);
    lch_failure_record(&self->failure, status, &error);
    part->bytes = status == LOCHAN_OK ? bytes : NULL;
    part->state = ARRIVED;
    free_if_unused(part);
    pthread_cond_broadcast(&self->arrived);
    pthread_mutex_unlock(&self->lock);
}

static int compare_ranges(const void *a, const void *b) {
    int64_t left = ((const lch_byte_range *)a)->offset, right = ((const lch_byte_range *)b)->offset;
    return (left > right) - (left < right);
}

/* Claims as much of the range from `*offset` to `end` as one piece takes. */
static lochan_status add_claim(lch_download *self, int64_t *offset, int64_t end,
                               lochan_error *err) {
    lch_byte_range range = {*offset, LCH_MIN(end - *offset, LARGEST_PIECE)};
    piece *last = self->piece_count ? &self->pieces[self->piece_count - 1] : NULL;
    if (!last || range.offset - end_of(last->range) > LARGEST_GAP ||
        end_of(range) - last->range.offset > LARGEST_PIECE) {
        LCH_PUSH(&self->arena, self->pieces, self->piece_count,
                 (piece){{fetch_piece}, self, range});
        last = &self->pieces[self->piece_count - 1];
    }
    LCH_PUSH(&self->arena, self->claims, self->claim_count,
             (claim){range, range.size, self->piece_count - 1});
    last->range.size = end_of(range) - last->range.offset;
    last->holders++;
    *offset = end_of(range);
    return LOCHAN_OK;
}

lochan_status lch_download_expect(lch_download *self, lch_byte_range *ranges, size_t count,
                                  lochan_error *err) {
    if (!count || self->piece_count)
        return LOCHAN_OK;
    qsort(ranges, count, sizeof *ranges, compare_ranges);
    int64_t offset = 0;
    for (size_t i = 0; i < count; i++) {
        int64_t end = LCH_MIN(end_of(ranges[i]), self->tail_offset);
        for (offset = LCH_MAX(offset, ranges[i].offset); offset < end;)
            LCH_TRY(add_claim(self, &offset, end, err));
    }
    pthread_mutex_lock(&self->lock);
    fetch_ahead(self);
    pthread_mutex_unlock(&self->lock);
    return LOCHAN_OK;
}

/* The index of the first claim that ends after `offset`. */
static size_t claim_after(const lch_download *self, int64_t offset) {
    size_t low = 0, high = self->claim_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (end_of(self->claims[middle].range) <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

size_t lch_download_expected(lch_download *self, int64_t offset, size_t size) {
    size_t index = claim_after(self, offset);
    if (index == self->claim_count || self->claims[index].range.offset > offset)
        return size;
    return LCH_MIN(size, (size_t)(end_of(self->claims[index].range) - offset));
}

/* Called with the lock held, which it lets go of meanwhile. */
static void await_piece(piece *part) {
    lch_download *self = part->download;
    if (part->state == PLANNED)
        start_piece(part);
    if (part->state == FETCHING && lch_task_reclaim(&part->task)) {
        pthread_mutex_unlock(&self->lock);
        fetch_piece(&part->task);
        pthread_mutex_lock(&self->lock);
    }
    if (part->state != FETCHING)
        return;
    bool was_working = lch_wait_begin();
    while (part->state == FETCHING)
        lch_wait_briefly(self->ctx, &self->arrived, &self->lock);
    lch_wait_end(was_working);
}

/* `wanted` is the claim that holds the range, or NULL if it lies in a gap of the piece. */
static lochan_status read_piece(piece *part, claim *wanted, lch_byte_range range, char *out,
                                lochan_error *err) {
    lch_download *self = part->download;
    pthread_mutex_lock(&self->lock);
    bool is_gone = part->state == GONE;
    part->holders++;
    await_piece(part);
    const char *bytes = part->bytes;
    pthread_mutex_unlock(&self->lock);
    if (bytes)
        memcpy(out, bytes + (range.offset - part->range.offset), (size_t)range.size);
    pthread_mutex_lock(&self->lock);
    lochan_status status = bytes || is_gone ? LOCHAN_OK : lch_failure_status(&self->failure, err);
    if (wanted)
        meet_claim(self, wanted, range.size);
    part->holders--;
    free_if_unused(part);
    fetch_ahead(self);
    pthread_mutex_unlock(&self->lock);
    return is_gone ? fetch_range(self, range, out, err) : status;
}

/* Reads the front of a range that lies before the tail, and shortens the range to what it read. */
static lochan_status read_front(lch_download *self, lch_byte_range *range, char *out,
                                lochan_error *err) {
    size_t index = claim_after(self, range->offset);
    if (index == self->claim_count)
        return fetch_range(self, *range, out, err);
    claim *next = &self->claims[index];
    piece *part = &self->pieces[next->piece];
    bool is_claimed = next->range.offset <= range->offset;
    range->size = LCH_MIN(range->size,
                          (is_claimed ? end_of(next->range) : next->range.offset) - range->offset);
    if (range->offset < part->range.offset)
        return fetch_range(self, *range, out, err);
    return read_piece(part, is_claimed ? next : NULL, *range, out, err);
}

lochan_status lch_download_read(lch_download *self, int64_t offset, size_t size, char *out,
                                lochan_error *err) {
    int64_t end = offset + (int64_t)size;
    while (offset < LCH_MIN(end, self->tail_offset)) {
        lch_byte_range range = {offset, LCH_MIN(end, self->tail_offset) - offset};
        LCH_TRY(read_front(self, &range, out, err));
        offset += range.size;
        out += range.size;
    }
    if (offset < end)
        memcpy(out, self->tail + (offset - self->tail_offset), (size_t)(end - offset));
    return LOCHAN_OK;
}

void lch_download_forget(lch_download *self, lch_byte_range range) {
    pthread_mutex_lock(&self->lock);
    for (size_t i = claim_after(self, range.offset);
         i < self->claim_count && self->claims[i].range.offset < end_of(range); i++)
        meet_claim(self, &self->claims[i], self->claims[i].unread);
    fetch_ahead(self);
    pthread_mutex_unlock(&self->lock);
}

void lch_download_close(lch_download *self) {
    if (!self)
        return;
    self->closing = true;
    for (size_t i = 0; i < self->piece_count; i++) {
        lch_task_withdraw(self->ctx, &self->pieces[i].task);
        lch_free(self->pieces[i].bytes);
    }
    pthread_cond_destroy(&self->arrived);
    pthread_mutex_destroy(&self->lock);
    lch_arena_free(&self->arena);
    lch_free(self);
}
