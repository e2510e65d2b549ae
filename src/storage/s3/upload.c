/* Writes an object from front to back: with one request if it is small, and else in parts that go
 * out in the background. What is not a whole part yet waits in memory, or past a share of the
 * memory limit in a scratch file, since thousands of files may be open. */
#include "base/number.h"
#include "base/tasks.h"
#include "storage/s3/request.h"
#include "storage/s3/s3.h"

#define FIRST_PART_SIZE ((size_t)8 << 20)
#define PARTS_PER_SIZE 1000 /* then the size doubles, since S3 takes only 10,000 parts */
#define PARTS_IN_FLIGHT 4
#define MEMORY_SHARE 8
#define SMALLEST_SPILL ((size_t)16 << 10)

/* What the uploads of one call share. */
struct lch_spool {
    size_t users;
    _Atomic int64_t held_bytes;
    _Atomic(lch_scratch *) file;
};

typedef struct {
    lch_task task;
    lch_upload *upload;
    size_t number; /* from 1; 0 while the slot is free */
    lch_buffer bytes;
    lch_arena arena;
    const char *tag;
    lochan_error error;
} part;

struct lch_upload {
    lch_context *ctx;
    struct lch_spool *spool;
    lch_arena arena;
    const char *path;
    lch_byte_range *spilled; /* of the next part, which goes on in `pending` */
    size_t spilled_count, spilled_size;
    lch_buffer pending;
    const char *id; /* escaped; set while an upload in parts is open */
    part *parts;    /* a ring */
    size_t part_count;
    int64_t sent_bytes;
    lch_buffer receipts; /* the XML that completes it */
    atomic_bool closing;
};

/* Guards ctx->spool. Nothing is allocated under it. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void take_lock(void) {
    pthread_mutex_lock(&lock);
}

static void drop_lock(void) {
    pthread_mutex_unlock(&lock);
}

__attribute__((constructor)) static void guard_forks(void) {
    pthread_atfork(take_lock, drop_lock, drop_lock);
}

static lochan_status join_spool(lch_upload *self, lochan_error *err) {
    struct lch_spool *fresh;
    LCH_NEED(fresh = lch_alloc_zeroed(1, sizeof *fresh));
    take_lock();
    if (!self->ctx->spool)
        self->ctx->spool = fresh;
    self->spool = self->ctx->spool;
    self->spool->users++;
    drop_lock();
    if (self->spool != fresh)
        lch_free(fresh);
    return LOCHAN_OK;
}

static void leave_spool(lch_upload *self) {
    take_lock();
    bool is_last = --self->spool->users == 0;
    if (is_last)
        self->ctx->spool = NULL;
    drop_lock();
    if (is_last) {
        lch_scratch_close(self->spool->file);
        lch_free(self->spool);
    }
}

static bool is_over_budget(const lch_upload *self) {
    return self->spool->held_bytes > self->ctx->memory_limit / MEMORY_SHARE;
}

static void release(lch_upload *self, lch_buffer *bytes) {
    self->spool->held_bytes -= (int64_t)bytes->size;
    lch_buffer_free(bytes);
}

static lochan_status spill(lch_upload *self, lochan_error *err) {
    if (!self->spool->file) {
        lch_scratch *file, *none = NULL;
        LCH_TRY(lch_scratch_open(&file, err));
        if (!atomic_compare_exchange_strong(&self->spool->file, &none, file))
            lch_scratch_close(file);
    }
    lch_byte_range range = {.size = (int64_t)self->pending.size};
    LCH_TRY(
        lch_scratch_write(self->spool->file, lch_buffer_span(&self->pending), &range.offset, err));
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
    lch_buffer_string(&self->receipts, "</ETag></Part>");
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
    const char *id;
    LCH_NEW(&self->arena, self->parts, PARTS_IN_FLIGHT);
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
    LCH_TRY(gather(self, err));
    *own = (part){{send_part}, self, ++self->part_count, self->pending};
    self->sent_bytes += (int64_t)self->pending.size;
    self->pending = (lch_buffer){0};
    lch_task_start_io(&own->task);
    return is_over_budget(self) ? collect_parts(self, err) : LOCHAN_OK;
}

lochan_status lch_upload_open(lch_context *ctx, const char *path, lch_upload **out,
                              lochan_error *err) {
    lch_upload *self;
    LCH_NEED(*out = self = lch_alloc_zeroed(1, sizeof *self));
    self->ctx = ctx;
    ctx->is_remote = true;
    LCH_NEED(self->path = lch_arena_string(&self->arena, path));
    return join_spool(self, err);
}

lochan_status lch_upload_write(lch_upload *self, lch_span bytes, lochan_error *err) {
    while (bytes.size) {
        size_t part_size = FIRST_PART_SIZE << LCH_MIN(self->part_count / PARTS_PER_SIZE, 9);
        size_t room = part_size - self->spilled_size - self->pending.size;
        size_t size = LCH_MIN(room, bytes.size);
        lch_buffer_add(&self->pending, bytes.data, size);
        LCH_TRY(lch_buffer_status(&self->pending, err));
        self->spool->held_bytes += (int64_t)size;
        bytes = (lch_span){bytes.data + size, bytes.size - size};
        if (size == room)
            LCH_TRY(start_part(self, err));
    }
    return self->pending.size >= SMALLEST_SPILL && is_over_budget(self) ? spill(self, err)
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
    lch_file_info info = {0};
    LCH_TRY(lch_s3_stat(self->ctx, self->path, &info, err));
    if (info.exists && info.size == self->sent_bytes)
        return LOCHAN_OK;
    return lch_fail(err, LOCHAN_IO, "cannot write %s: the store did not complete the upload",
                    self->path);
}

lochan_status lch_upload_finish(lch_upload *self, lochan_error *err) {
    if (!self->id) {
        LCH_TRY(gather(self, err));
        lochan_status status =
            lch_s3_write(self->ctx, self->path, lch_buffer_span(&self->pending), err);
        release(self, &self->pending);
        return status;
    }
    if (self->spilled_size || self->pending.size)
        LCH_TRY(start_part(self, err));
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
        leave_spool(self);
    }
    lch_buffer_free(&self->receipts);
    lch_arena_free(&self->arena);
    lch_free(self);
}
