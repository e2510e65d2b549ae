/* Commits: writing an object only if it is absent, or unchanged. */
#include "base/system.h"
#include "storage/s3/request.h"
#include "storage/s3/s3.h"

#define IF_ABSENT "If-None-Match: *"

static lochan_status try_condition(lch_context *ctx, lch_arena *arena, const char *probe,
                                   const char *condition, bool *honoured, lochan_error *err) {
    /* A bucket's policy may refuse a write that has no condition. */
    lch_s3_request request = {"write",
                              "PUT",
                              probe,
                              .headers = {IF_ABSENT},
                              .body = lch_span_of("probe"),
                              .expected = {412, 501}};
    lch_s3_reply reply;
    LCH_TRY(lch_s3_send(ctx, arena, &request, &reply, err));
    request.headers[0] = condition;
    lochan_status status = lch_s3_send(ctx, arena, &request, &reply, err);
    *honoured = reply.http.status == 412;
    lochan_error ignored;
    lch_s3_remove(ctx, probe, &ignored);
    return status;
}

/* Some stores take any condition and write all the same. A process finds out once per bucket, with
 * an object of its own. */
static lochan_status check_store(lch_context *ctx, lch_arena *arena, const char *path, bool swaps,
                                 lochan_error *err) {
    lch_s3_target target;
    LCH_TRY(lch_s3_resolve(ctx, arena, path, false, &target, err));
    lch_s3_facts facts = lch_s3_recall(&target);
    bool *honoured = swaps ? &facts.honours_unchanged : &facts.honours_absent;
    if (*honoured)
        return LOCHAN_OK;
    const char *probe = lch_path_temporary(arena, path);
    const char *condition = swaps ? "If-Match: \"00000000000000000000000000000000\"" : IF_ABSENT;
    LCH_NEED(probe);
    LCH_TRY(try_condition(ctx, arena, probe, condition, honoured, err));
    if (!*honoured)
        return lch_fail(err, LOCHAN_UNSUPPORTED,
                        "cannot commit %s: the store does not honour conditional writes (%.*s), so "
                        "writers could overwrite each other's commits. Use a store that does, or "
                        "an Iceberg table in a sql or REST catalog",
                        path, (int)strcspn(condition, ":"), condition);
    lch_s3_learn(&target, facts);
    return LOCHAN_OK;
}

static lochan_status lost(const char *path, bool swaps, lochan_error *err) {
    return lch_fail(err, LOCHAN_CONFLICT, "another writer %s %s first", swaps ? "changed" : "made",
                    path);
}

static lochan_status unknown(const char *path, lochan_error *err) {
    err->status = LOCHAN_COMMIT_UNKNOWN;
    return lch_error_at(err, LOCHAN_COMMIT_UNKNOWN, "%s may or may not have been written", path);
}

static lochan_status match_condition(lch_context *ctx, lch_arena *arena, const char *path,
                                     lch_span expected, const char **out, lochan_error *err) {
    lch_s3_request request = {"read", "GET", path, .expected = {404}};
    lch_s3_reply reply;
    LCH_TRY(lch_s3_send(ctx, arena, &request, &reply, err));
    if (reply.http.status == 404 || !lch_span_equal(reply.http.body, expected))
        return lost(path, true, err);
    const char *tag = lch_options_get(&reply.http.headers, "etag", NULL);
    if (!tag)
        return lch_s3_bad_reply(&request, err);
    return LCH_GOT(*out = lch_arena_printf(arena, "If-Match: %s", tag));
}

/* A gateway may repeat a request unknown to us, which then meets our own object. */
static lochan_status settle_refusal(lch_context *ctx, lch_arena *arena, const char *path,
                                    const char *id, bool swaps, lochan_error *err) {
    lch_s3_request request = {"look at", "HEAD", path, .expected = {404}, .cleans_up = true};
    lch_s3_reply reply;
    if (lch_s3_send(ctx, arena, &request, &reply, err) != LOCHAN_OK)
        return unknown(path, err);
    bool is_ours = strcmp(lch_options_get(&reply.http.headers, LCH_S3_WRITER_HEADER, ""), id) == 0;
    return is_ours ? LOCHAN_OK : lost(path, swaps, err);
}

/* An attempt may have landed unseen, and a later one then met our own object. One that is not
 * there yet may still land, and one that was swapped may have been swapped again. */
static lochan_status settle_doubt(lch_context *ctx, lch_arena *arena, const lch_s3_request *write,
                                  const char *id, bool swaps, lochan_error *err) {
    lch_s3_request request = {"read", "GET", write->path, .cleans_up = true};
    lch_s3_reply reply;
    lochan_error ignored;
    if (lch_s3_send(ctx, arena, &request, &reply, &ignored) == LOCHAN_OK) {
        /* The content decides only where a store keeps no metadata. */
        if (strcmp(lch_options_get(&reply.http.headers, LCH_S3_WRITER_HEADER, id), id) == 0 &&
            lch_span_equal(reply.http.body, write->body))
            return LOCHAN_OK;
        if (!swaps)
            return lost(write->path, false, err);
    }
    return unknown(write->path, err);
}

static lochan_status write_if(lch_context *ctx, lch_arena *arena, const char *path,
                              const lch_span *expected, lch_span content, lochan_error *err) {
    lch_s3_request request = {"write",
                              "PUT",
                              path,
                              .headers = {IF_ABSENT},
                              .body = content,
                              .expected = {412, expected ? 404 : 0}};
    char id[LCH_UUID_TEXT];
    lch_uuid_new(id);
    LCH_NEED(request.headers[1] = lch_arena_printf(arena, LCH_S3_WRITER_HEADER ": %s", id));
    LCH_TRY(check_store(ctx, arena, path, expected, err));
    if (expected)
        LCH_TRY(match_condition(ctx, arena, path, *expected, &request.headers[0], err));
    lch_s3_reply reply;
    lochan_status status = lch_s3_send(ctx, arena, &request, &reply, err);
    bool is_accepted = reply.http.status / 100 == 2;
    if (is_accepted && status == LOCHAN_OK)
        return LOCHAN_OK;
    bool is_refused = status == LOCHAN_OK || reply.http.status == 409;
    if (is_refused)
        lost(path, expected, err);
    if (is_accepted || reply.http.in_doubt)
        return settle_doubt(ctx, arena, &request, id, expected, err);
    return is_refused ? settle_refusal(ctx, arena, path, id, expected, err) : status;
}

lochan_status lch_s3_write_if(lch_context *ctx, const char *path, const lch_span *expected,
                              lch_span content, lochan_error *err) {
    lch_arena arena = {0};
    lochan_status status = write_if(ctx, &arena, path, expected, content, err);
    lch_arena_free(&arena);
    return status;
}
