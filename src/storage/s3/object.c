/* Reading, writing and removing whole objects. */
#include "base/tasks.h"
#include "storage/s3/request.h"
#include "storage/s3/s3.h"

#define BATCH_KEYS 1000 /* the most that S3 deletes at once */

lochan_status lch_s3_read(lch_context *ctx, lch_arena *arena, const char *path, lch_span *out,
                          lochan_error *err) {
    lch_arena scratch = {0};
    lch_s3_reply reply;
    lochan_status status;
    LCH_CHECK(lch_s3_send(ctx, &scratch, &(lch_s3_request){"read", "GET", path}, &reply, err));
    out->size = reply.http.body.size;
    status = LCH_GOT(out->data =
                         lch_arena_copy(arena, reply.http.body.data, out->size + 1 + LCH_PADDING));
done:
    lch_arena_free(&scratch);
    return status;
}

static lochan_status send_only(lch_context *ctx, const lch_s3_request *request, lochan_error *err) {
    lch_arena arena = {0};
    lch_s3_reply reply;
    lochan_status status = lch_s3_send(ctx, &arena, request, &reply, err);
    lch_arena_free(&arena);
    return status;
}

lochan_status lch_s3_write(lch_context *ctx, const char *path, lch_span content,
                           lochan_error *err) {
    return send_only(ctx, &(lch_s3_request){"write", "PUT", path, .body = content}, err);
}

/* As Hadoop and the AWS console do, an empty object whose key ends in a slash stands for it. */
lochan_status lch_s3_make_folder(lch_context *ctx, const char *path, lochan_error *err) {
    lch_arena arena = {0};
    const char *marker = lch_s3_folder_prefix(&arena, path);
    lochan_status status = LCH_GOT(marker);
    if (marker && *lch_path_key(marker))
        status = lch_s3_write(ctx, marker, (lch_span){0}, err);
    lch_arena_free(&arena);
    return status;
}

/* The part of a path that names the bucket, and the slash after it. */
static lch_span bucket_of(const char *path) {
    return (lch_span){path, strlen(path) - strlen(lch_path_key(path))};
}

lochan_status lch_s3_remove(lch_context *ctx, const char *path, lochan_error *err) {
    if (!*lch_path_key(path)) /* that request would delete the bucket */
        return LOCHAN_OK;
    return send_only(
        ctx, &(lch_s3_request){"remove", "DELETE", path, .expected = {404}, .cleans_up = true},
        err);
}

lochan_status lch_s3_remove_folder(lch_context *ctx, const char *path, lochan_error *err) {
    lch_arena arena = {0};
    const char *marker = lch_s3_folder_prefix(&arena, path);
    lochan_status status = marker ? lch_s3_remove(ctx, marker, err) : lch_no_memory(err);
    lch_arena_free(&arena);
    return status;
}

typedef struct {
    lch_context *ctx;
    const char *const *paths;
    size_t count;
} batch;

static lochan_status remove_member(void *state, size_t index, lochan_error *err) {
    const batch *self = state;
    return lch_s3_remove(self->ctx, self->paths[index], err);
}

static lochan_status describe_batch(lch_arena *arena, const batch *self, lch_s3_request *request,
                                    lochan_error *err) {
    lch_buffer body = {0};
    lch_buffer_string(&body, "<Delete><Quiet>true</Quiet>");
    for (size_t i = 0; i < self->count; i++) {
        lch_buffer_string(&body, "<Object><Key>");
        lch_xml_escape(&body, lch_path_key(self->paths[i]));
        lch_buffer_string(&body, "</Key></Object>");
    }
    lch_buffer_string(&body, "</Delete>");
    request->body.size = body.size;
    LCH_NEED(request->body.data = lch_buffer_finish(&body, arena));
    return LCH_GOT(request->headers[0] = lch_s3_checksum_header(arena, request->body));
}

static lochan_status try_batch(lch_arena *arena, const batch *self, bool *is_done,
                               lochan_error *err) {
    lch_s3_request request = {"remove",           "POST",
                              self->paths[0],     .on_bucket = true,
                              .query = "delete=", .expected = {400, 403, 501},
                              .cleans_up = true};
    lch_s3_reply reply;
    const char *refusal;
    LCH_TRY(describe_batch(arena, self, &request, err));
    LCH_TRY(lch_s3_send(self->ctx, arena, &request, &reply, err));
    LCH_TRY(lch_xml_find(arena, reply.http.body, "DeleteResult/Error/Code", &refusal, err));
    *is_done = reply.http.status == 200 && !*refusal;
    return LOCHAN_OK;
}

/* If the store refuses the batch or a key of it, single requests do the job or say why not. */
static lochan_status remove_batch(void *state, size_t index, lochan_error *err) {
    batch *self = &((batch *)state)[index];
    lch_arena arena = {0};
    bool is_done = false;
    lochan_status status = self->count > 1 ? try_batch(&arena, self, &is_done, err) : LOCHAN_OK;
    lch_arena_free(&arena);
    if (status != LOCHAN_OK || is_done)
        return status;
    return lch_parallel_io(self->ctx, self->count, remove_member, self, err);
}

static lochan_status remove_in_batches(lch_context *ctx, lch_arena *arena, const char *const *paths,
                                       size_t count, lochan_error *err) {
    batch *batches = NULL;
    size_t batch_count = 0;
    for (size_t i = 0; i < count; i++) {
        if (!batch_count || batches[batch_count - 1].count == BATCH_KEYS ||
            !lch_span_equal(bucket_of(paths[i]), bucket_of(paths[i - 1])))
            LCH_PUSH(arena, batches, batch_count, (batch){ctx, &paths[i]});
        batches[batch_count - 1].count++;
    }
    return lch_parallel_io(ctx, batch_count, remove_batch, batches, err);
}

lochan_status lch_s3_remove_all(lch_context *ctx, const char *const *paths, size_t count,
                                lochan_error *err) {
    lch_arena arena = {0};
    lochan_status status = remove_in_batches(ctx, &arena, paths, count, err);
    lch_arena_free(&arena);
    return status;
}

static lochan_status remove_tree(lch_context *ctx, lch_arena *arena, const char *folder,
                                 bool markers_only, lochan_error *err) {
    lch_s3_listing listing;
    const char **paths;
    size_t count = 0;
    LCH_NEED(folder = lch_s3_folder_prefix(arena, folder));
    LCH_TRY(lch_s3_list_keys(ctx, arena, folder, true, 0, &listing, err));
    LCH_NEW(arena, paths, listing.count);
    for (size_t i = 0; i < listing.count; i++)
        if (!markers_only || lch_s3_is_marker(&listing.files[i]))
            LCH_NEED(paths[count++] =
                         lch_arena_printf(arena, "%s%s", folder, listing.files[i].path));
    return remove_in_batches(ctx, arena, paths, count, err);
}

lochan_status lch_s3_remove_tree(lch_context *ctx, const char *folder, bool markers_only,
                                 lochan_error *err) {
    lch_arena arena = {0};
    lochan_status status = remove_tree(ctx, &arena, folder, markers_only, err);
    lch_arena_free(&arena);
    return status;
}
