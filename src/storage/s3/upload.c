/* Writes an object from front to back: with one request if it is small, and else in parts that go
 * out in the background. What is not a whole part yet waits in memory, or past a share of the
 * memory limit in a scratch file, since thousands of files may be open. */
#include "base/system.h"
#include "base/tasks.h"
#include "storage/s3/request.h"
#include "storage/s3/s3.h"
#include "storage/s3/spool.h"

#define FIRST_PART_SIZE ((size_t)8 << 20)
#define PARTS_PER_SIZE 1000 /* then the size doubles, since S3 takes only 10,000 parts */
#define PARTS_IN_FLIGHT 4
#define SMALLEST_SPILL ((size_t)16 << 10)

typedef struct {
    lch_task task;
    lch_upload *upload;
    size_t number; /* from 1; 0 while the slot is free */
    lch_buffer bytes;
    lch_arena arena;
    const char *tag, *checksum; /* as the store gave them */
    lochan_error error;
} part;

struct lch_upload {
    lch_context *ctx;
    lch_spool *spool;
    lch_arena arena;
    const char *path;
    lch_byte_range *spilled; /* of the next part, which goes on in `pending` */
    size_t spilled_count, spilled_size;
    lch_buffer pending;
    const char *id; /* escaped; set while an upload in parts is open */
    part *parts;    /* a ring */
    size_t part_count;
    char writer[LCH_UUID_TEXT];
    lch_buffer receipts; /* the XML that completes it */
    atomic_bool closing;
};

static void release(lch_upload *self, lch_buffer *bytes) {
    self->spool->held_bytes -= (int64_t)bytes->size;
    lch_buffer_free(bytes);
}

static lochan_status spill(lch_upload *self, lochan_error *err) {
    lch_byte_range range;
    LCH_TRY(lch_spool_write(self->spool, lch_buffer_span(&self->pending), &range, err));
    LCH_PUSH(&self->arena, self->spilled, self->spilled_count, range);
    self->spilled_size += self->pending.size;
    release(self, &self->pending);
    return LOCHAN_OK;
}

/* Puts what was spilled back in front of `pending`. */
static lochan_status gather(lch_upload *self, lochan_error *err) {
    if (!self->spilled_size)
        return LOCHAN_OK;
    LCH_NEED(lch_buffer_reserve(&self->pending, self->spilled_size));
    char *at = self->pending.data;
    memmove(at + self->spilled_size, at, self->pending.size);
    for (size_t i = 0; i < self->spilled_count; at += self->spilled[i++].size) {
        lch_byte_range range = self->spilled[i];
        LCH_TRY(lch_scratch_read(self->spool->file, range.offset, (size_t)range.size, at, err));
        lch_scratch_discard(self->spool->file, range);
    }
    self->pending.size += self->spilled_size;
    self->spool->held_bytes += (int64_t)self->spilled_size;
    self->spilled = NULL;
    self->spilled_count = self->spilled_size = 0;
    return LOCHAN_OK;
}

static lochan_status put_part(part *own, lochan_error *err) {
    lch_upload *self = own->upload;
    lch_s3_request request = {"write", "PUT", self->path, .body = lch_buffer_span(&own->bytes),
                              .abandoned = &self->closing};
    lch_s3_reply reply;
    LCH_NEED(request.query = lch_arena_printf(&own->arena, "partNumber=%zu&uploadId=%s",
                                              own->number, self->id));
    LCH_TRY(lch_s3_send(self->ctx, &own->arena, &request, &reply, err));
    own->tag = lch_options_get(&reply.http.headers, "etag", NULL);
    own->checksum = lch_options_get(&reply.http.headers, LCH_S3_CHECKSUM_HEADER, NULL);
    return own->tag ? LOCHAN_OK : lch_s3_bad_reply(&request, err);
}

static void send_part(lch_task *task) {
    part *own = (part *)task;
    own->error.status = put_part(own, &own->error);
    release(own->upload, &own->bytes);
}

/* Parts are collected in their order. */
static lochan_status collect_part(lch_upload *self, part *own, lochan_error *err) {
    if (!own->number)
        return LOCHAN_OK;
    lch_task_join(self->ctx, &own->task);
    if (own->error.status != LOCHAN_OK)
        return (*err = own->error).status;
    lch_buffer_printf(&self->receipts, "<Part><PartNumber>%zu</PartNumber><ETag>", own->number);
    lch_xml_escape(&self->receipts, own->tag);
    lch_buffer_string(&self->receipts, "</ETag>");
    if (own->checksum) {
        lch_buffer_string(&self->receipts, "<ChecksumCRC32>");
        lch_xml_escape(&self->receipts, own->checksum);
        lch_buffer_string(&self->receipts, "</ChecksumCRC32>");
    }
    lch_buffer_string(&self->receipts, "</Part>");
    lch_arena_free(&own->arena);
    own->number = 0;
    return LOCHAN_OK;
}

static lochan_status collect_parts(lch_upload *self, lochan_error *err) {
    for (size_t i = 0; i < PARTS_IN_FLIGHT; i++)
        LCH_TRY(collect_part(self, &self->parts[(self->part_count + i) % PARTS_IN_FLIGHT], err));
    return LOCHAN_OK;
}

static lochan_status begin_parts(lch_upload *self, lochan_error *err) {
    lch_s3_request request = {"write", "POST", self->path, .query = "uploads="};
    lch_s3_reply reply;
    lch_s3_target target;
    const char *id;
    LCH_NEW(&self->arena, self->parts, PARTS_IN_FLIGHT);
    lch_uuid_new(self->writer);
    LCH_NEED(request.headers[0] =
                 lch_arena_printf(&self->arena, LCH_S3_WRITER_HEADER ": %s", self->writer));
    LCH_TRY(lch_s3_resolve(self->ctx, &self->arena, self->path, false, &target, err));
    request.headers[1] = target.omits_checksums ? NULL : "x-amz-checksum-algorithm: CRC32";
    LCH_TRY(lch_s3_send(self->ctx, &self->arena, &request, &reply, err));
    LCH_TRY(lch_xml_find(&self->arena, reply.http.body, "InitiateMultipartUploadResult/UploadId",
                         &id, err));
    if (!*id)
        return lch_s3_bad_reply(&request, err);
    lch_buffer_string(&self->receipts, "<CompleteMultipartUpload>");
    return LCH_GOT(self->id = lch_s3_escape(&self->arena, id));
}

static lochan_status start_part(lch_upload *self, lochan_error *err) {
    if (!self->id)
        LCH_TRY(begin_parts(self, err));
    part *own = &self->parts[self->part_count % PARTS_IN_FLIGHT];
    LCH_TRY(collect_part(self, own, err));
    bool was_spilled = self->spilled_size;
    LCH_TRY(gather(self, err));
    *own = (part){{send_part}, self, ++self->part_count, self->pending};
    self->pending = (lch_buffer){0};
    lch_task_start_io(&own->task);
    return was_spilled || lch_spool_is_full(self->spool) ? collect_parts(self, err) : LOCHAN_OK;
}

static lochan_status put_whole(lch_upload *self, lochan_error *err) {
    LCH_TRY(gather(self, err));
    lochan_status status =
        lch_s3_write(self->ctx, self->path, lch_buffer_span(&self->pending), err);
    release(self, &self->pending);
    return status;
}

/* Sends all that waits. Many uploads may end at once, so those that have spilled take turns. */
static lochan_status send_waiting(lch_upload *self, bool is_whole, lochan_error *err) {
    size_t spilled_size = self->spilled_size;
    lch_spool_take_room(self->spool, spilled_size);
    lochan_status status = is_whole ? put_whole(self, err) : start_part(self, err);
    lch_spool_free_room(self->spool, spilled_size);
    return status;
}

lochan_status lch_upload_open(lch_context *ctx, const char *path, lch_upload **out,
                              lochan_error *err) {
    lch_upload *self;
    LCH_NEED(*out = self = lch_alloc_zeroed(1, sizeof *self));
    self->ctx = ctx;
    ctx->is_remote = true;
    LCH_NEED(self->path = lch_arena_string(&self->arena, path));
    return lch_spool_join(ctx, &self->spool, err);
}

lochan_status lch_upload_write(lch_upload *self, lch_span bytes, lochan_error *err) {
    while (bytes.size) {
        size_t part_size = FIRST_PART_SIZE << LCH_MIN(self->part_count / PARTS_PER_SIZE, 9);
        size_t room = part_size - self->spilled_size - self->pending.size;
        size_t size = LCH_MIN(room, bytes.size);
        lch_buffer_add(&self->pending, bytes.data, size);
        LCH_TRY(lch_buffer_status(&self->pending, err));
        self->spool->held_bytes += (int64_t)size;
        bytes = lch_span_after(bytes, size);
        if (size == room)
            LCH_TRY(send_waiting(self, false, err));
    }
    return self->pending.size >= SMALLEST_SPILL && lch_spool_is_full(self->spool) ? spill(self, err)
                                                                                  : LOCHAN_OK;
}

static lochan_status complete(lch_upload *self, lochan_error *err) {
    lch_buffer_string(&self->receipts, "</CompleteMultipartUpload>");
    LCH_TRY(lch_buffer_status(&self->receipts, err));
    lch_s3_request request = {"write", "POST", self->path,
                              .body = lch_buffer_span(&self->receipts)};
    lch_s3_reply reply;
    LCH_NEED(request.query = lch_arena_printf(&self->arena, "uploadId=%s", self->id));
    lochan_status status = lch_s3_send(self->ctx, &self->arena, &request, &reply, err);
    const char *tag = "";
    if (status == LOCHAN_OK)
        LCH_TRY(lch_xml_find(&self->arena, reply.http.body, "CompleteMultipartUploadResult/ETag",
                             &tag, err));
    if (*tag)
        return LOCHAN_OK;
    /* An attempt whose reply was lost, or broke off after its status, may have used it up. */
    if (status != LOCHAN_OK && !(reply.http.in_doubt && reply.http.status == 404))
        return status;
    request = (lch_s3_request){"look at", "HEAD", self->path, .expected = {404}};
    LCH_TRY(lch_s3_send(self->ctx, &self->arena, &request, &reply, err));
    if (strcmp(lch_options_get(&reply.http.headers, LCH_S3_WRITER_HEADER, ""), self->writer) == 0)
        return LOCHAN_OK;
    return lch_fail(err, LOCHAN_IO, "cannot write %s: the store did not complete the upload",
                    self->path);
}

lochan_status lch_upload_finish(lch_upload *self, lochan_error *err) {
    if (!self->id)
        return send_waiting(self, true, err);
    if (self->spilled_size || self->pending.size)
        LCH_TRY(send_waiting(self, false, err));
    LCH_TRY(collect_parts(self, err));
    LCH_TRY(complete(self, err));
    self->id = NULL;
    return LOCHAN_OK;
}

static void abort_parts(lch_upload *self) {
    lch_s3_request request = {"abort the upload of", "DELETE", self->path, .cleans_up = true};
    lch_s3_reply reply;
    lochan_error ignored;
    if ((request.query = lch_arena_printf(&self->arena, "uploadId=%s", self->id)))
        lch_s3_send(self->ctx, &self->arena, &request, &reply, &ignored);
}

void lch_upload_close(lch_upload *self) {
    if (!self)
        return;
    self->closing = true;
    for (size_t i = 0; self->parts && i < PARTS_IN_FLIGHT; i++) {
        lch_task_withdraw(self->ctx, &self->parts[i].task);
        release(self, &self->parts[i].bytes);
        lch_arena_free(&self->parts[i].arena);
    }
    if (self->id)
        abort_parts(self);
    if (self->spool) {
        release(self, &self->pending);
        lch_spool_leave(self->spool);
    }
    lch_buffer_free(&self->receipts);
    lch_arena_free(&self->arena);
    lch_free(self);
}
