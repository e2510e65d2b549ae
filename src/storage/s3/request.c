#include "storage/s3/request.h"

#include "base/base64.h"

#include <libdeflate.h>
#include <stdio.h>

/* On top of the HTTP client's own, for what only S3's error code shows to be worth a new try. */
#define ATTEMPTS 6
#define CLEAN_UP_TIMEOUT_MS 2000

static bool is_among(const char *code, const char *const *codes) {
    while (*codes && strcmp(*codes, code) != 0)
        codes++;
    return *codes != NULL;
}

static lochan_status send_signed(lch_context *ctx, lch_arena *arena, const lch_s3_request *request,
                                 const lch_s3_target *target, lch_http_reply *reply,
                                 lochan_error *err) {
    const char *headers[LCH_COUNT(request->headers) + 5] = {
        "x-amz-content-sha256: UNSIGNED-PAYLOAD"};
    size_t count = 1;
    for (size_t i = 0; i < LCH_COUNT(request->headers); i++)
        if (request->headers[i])
            headers[count++] = request->headers[i];
    if (request->method[0] == 'P')
        headers[count++] = "Content-Type: application/octet-stream";
    if (strcmp(request->method, "PUT") == 0 && !target->omits_checksums)
        LCH_NEED(headers[count++] = lch_s3_checksum_header(arena, request->body));
    if (target->token)
        LCH_NEED(headers[count] =
                     lch_arena_printf(arena, "x-amz-security-token: %s", target->token));
    lch_http_request http = {
        .method = request->method,
        .url = lch_s3_url(arena, target, request->query),
        .headers = headers,
        .body = request->body,
        .options = target->http,
        .into = request->into,
        .into_size = request->into_size,
        .abandoned = request->abandoned,
        .verbatim = true,
        .aws_region = target->key_id ? target->region : NULL,
        .aws_key_id = target->key_id,
        .aws_secret = target->secret,
    };
    LCH_NEED(http.url);
    lochan_status status = lch_http_send(ctx, arena, &http, reply, err);
    if (status != LOCHAN_CANCELLED || !request->cleans_up)
        return status;
    lch_context aside = lch_context_aside(ctx);
    http.options.attempts = 1;
    http.options.connect_timeout_ms = http.options.silence_timeout_ms = CLEAN_UP_TIMEOUT_MS;
    return lch_http_send(&aside, arena, &http, reply, err);
}

static lochan_status read_code(lch_arena *arena, const lch_s3_request *request, lch_s3_reply *reply,
                               lochan_error *err) {
    /* A request can fail after the status 200 has gone out, but an object may hold any text. */
    lch_span body = reply->http.body;
    bool is_object = strcmp(request->method, "GET") == 0 && !request->on_bucket;
    if (reply->http.status / 100 == 2 &&
        (is_object || !memmem(body.data, body.size, "<Error", strlen("<Error"))))
        return LOCHAN_OK;
    return lch_xml_find(arena, body, "Error/Code", &reply->code, err);
}

static bool is_expected(const lch_s3_request *request, const lch_s3_reply *reply) {
    if (reply->http.status / 100 == 2)
        return !*reply->code;
    for (size_t i = 0; i < LCH_COUNT(request->expected); i++)
        if (request->expected[i] == reply->http.status)
            return strcmp(reply->code, "NoSuchBucket") != 0;
    return false;
}

/* A store names the bucket's region when it is asked in another. Only that name is used, never the
 * host that comes with it. */
static lochan_status learn_region(lch_arena *arena, const lch_s3_target *target,
                                  const lch_http_reply *reply, bool *learnt, lochan_error *err) {
    const char *region = lch_options_get(&reply->headers, "x-amz-bucket-region", "");
    if (!*region)
        LCH_TRY(lch_xml_find(arena, reply->body, "Error/Region", &region, err));
    *learnt = lch_s3_is_region(region) && strcmp(region, target->region) != 0;
    if (*learnt) {
        lch_s3_facts facts = {0};
        snprintf(facts.region, sizeof facts.region, "%s", region);
        lch_s3_learn(target, facts);
    }
    return LOCHAN_OK;
}

static const char *advise(const lch_s3_target *target, const lch_s3_reply *reply) {
    if (reply->http.status / 100 == 3)
        return ". Redirects are not followed: check s3.endpoint and s3.region";
    if (reply->http.status == 403 && target->lacks_credentials)
        return ". No credentials were found: set s3.access-key-id and s3.secret-access-key, or "
               "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or use an AWS credentials file";
    if (strcmp(reply->code, "NoSuchBucket") == 0)
        return ". Create the bucket first";
    return reply->http.status == 403 ? ". Check the credentials and what they allow" : "";
}

static lochan_status explain(lch_arena *arena, const lch_s3_target *target,
                             const lch_s3_reply *reply, lochan_error *err) {
    int http_status = reply->http.status;
    if (http_status == 404 && (!*reply->code || strcmp(reply->code, "NoSuchKey") == 0))
        return lch_fail(err, LOCHAN_NO_SUCH_FILE, "no such file");
    const char *message;
    LCH_TRY(lch_xml_find(arena, reply->http.body, "Error/Message", &message, err));
    lch_span words = lch_span_of(message);
    words.size -= lch_ends_with(message, ".");
    lch_error_set(err, LOCHAN_IO, "the store answered %d%s%.*s%s%.*s%s", http_status,
                  *reply->code ? " " : "", LCH_SHOW(lch_span_of(reply->code)),
                  words.size ? ": " : "", LCH_SHOW(words), advise(target, reply));
    lch_error_hide(err, target->secret);
    lch_error_hide(err, target->token);
    return LOCHAN_IO;
}

static lochan_status send_until_settled(lch_context *ctx, lch_arena *arena,
                                        const lch_s3_request *request, lch_s3_target *target,
                                        lch_s3_reply *reply, lochan_error *err) {
    static const char *const passing[] = {"InternalError",
                                          "SlowDown",
                                          "RequestTimeout",
                                          "IncompleteBody",
                                          "BadDigest",
                                          "XAmzContentChecksumMismatch",
                                          "OperationAborted",
                                          "ConditionalRequestConflict",
                                          NULL};
    for (int attempt = 0;; attempt++) {
        bool in_doubt = reply->http.in_doubt, moved = false;
        if (request->on_bucket)
            target->key = "";
        reply->code = "";
        lochan_status status = send_signed(ctx, arena, request, target, &reply->http, err);
        reply->http.in_doubt |= in_doubt;
        LCH_TRY(status);
        LCH_TRY(read_code(arena, request, reply, err));
        int http_status = reply->http.status;
        if (is_expected(request, reply))
            return LOCHAN_OK;
        reply->http.in_doubt |= http_status / 100 == 2;
        if (attempt + 1 == ATTEMPTS)
            return explain(arena, target, reply, err);
        if (http_status < 500 && is_among(reply->code, passing)) {
            LCH_TRY(lch_http_back_off(ctx, attempt, err));
            continue;
        }
        if (http_status == 301 || http_status == 307 || http_status == 400)
            LCH_TRY(learn_region(arena, target, &reply->http, &moved, err));
        lch_s3_target next = *target;
        bool refused = !moved && target->token && (http_status == 400 || http_status == 403);
        if (moved || refused)
            LCH_TRY(lch_s3_resolve(ctx, arena, request->path, refused, &next, err));
        if (!moved && !(refused && next.token && strcmp(next.token, target->token) != 0))
            return explain(arena, target, reply, err);
        *target = next;
    }
}

lochan_status lch_s3_send(lch_context *ctx, lch_arena *arena, const lch_s3_request *request,
                          lch_s3_reply *reply, lochan_error *err) {
    lch_s3_target target;
    *reply = (lch_s3_reply){.code = ""};
    ctx->is_remote = true;
    LCH_TRY(lch_s3_resolve(ctx, arena, request->path, false, &target, err));
    lochan_status status = send_until_settled(ctx, arena, request, &target, reply, err);
    if (status == LOCHAN_CANCELLED || status == LOCHAN_NO_MEMORY)
        return status;
    return lch_error_at(err, status, "cannot %s %s", request->verb, request->path);
}

lochan_status lch_s3_bad_reply(const lch_s3_request *request, lochan_error *err) {
    return lch_fail(err, LOCHAN_IO, "cannot %s %s: the reply is not S3's; check the endpoint",
                    request->verb, request->path);
}

char *lch_s3_escape(lch_arena *arena, const char *text) {
    lch_buffer escaped = {0};
    lch_http_escape(&escaped, lch_span_of(text), "");
    return lch_buffer_finish(&escaped, arena);
}

char *lch_s3_checksum_header(lch_arena *arena, lch_span body) {
    uint32_t crc = __builtin_bswap32(libdeflate_crc32(0, body.data, body.size));
    lch_buffer header = {0};
    lch_buffer_string(&header, LCH_S3_CHECKSUM_HEADER ": ");
    lch_base64_encode(&header, (lch_span){(const char *)&crc, sizeof crc});
    return lch_buffer_finish(&header, arena);
}
