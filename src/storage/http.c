#include "storage/http.h"

#include "base/expansion.h"
#include "base/number.h"
#include "base/system.h"
#include "base/tasks.h"
#include "storage/lock.h"

#include <ctype.h>
#include <curl/curl.h>
#include <fcntl.h>
#include <pthread.h>

#define CONNECT_TIMEOUT_MS 10000
#define SILENCE_TIMEOUT_MS 60000
#define ATTEMPTS 10
#define SLOW_ATTEMPTS 3 /* a server that is down or silent is given up on sooner */
#define FIRST_PAUSE_US 20000
#define LONGEST_PAUSE_US INT64_C(5000000)
#define LONGEST_RETRY_AFTER_S 30
#define MOST_IDLE_HANDLES 128
#define MOST_HEADERS 256
#define LARGEST_BODY ((size_t)2 << 30) /* held in memory; far above any metadata file */
#define LARGEST_ERROR_BODY ((size_t)1 << 20)

/* Each handle keeps its own connections, and serves one request at a time. */
static struct {
    CURL *idle[MOST_IDLE_HANDLES];
    size_t inherited, count; /* those below `inherited` hold the parent process's connections */
} handles;

/* Closing them would end the parent's TLS sessions too. */
static void disown_handles(void) {
    handles.inherited = handles.count;
}

static void start_curl(void) {
    curl_global_init(CURL_GLOBAL_DEFAULT);
    pthread_atfork(NULL, NULL, disown_handles);
}

static CURL *take_handle(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_curl);
    lch_storage_lock();
    CURL *curl = handles.count > handles.inherited ? handles.idle[--handles.count] : NULL;
    lch_storage_unlock();
    return curl ? curl : curl_easy_init();
}

static void give_handle(CURL *curl) {
    curl_easy_reset(curl);
    lch_storage_lock();
    bool kept = handles.count < MOST_IDLE_HANDLES;
    if (kept)
        handles.idle[handles.count++] = curl;
    lch_storage_unlock();
    if (!kept)
        curl_easy_cleanup(curl);
}

/* One attempt. */
typedef struct {
    lch_context *ctx;
    lch_arena *arena;
    const lch_http_request *request;
    lch_http_reply *reply;
    CURL *curl;
    lch_buffer body;
    size_t filled; /* of request->into */
    size_t seen;   /* of any other body, unpacked */
    int sends;     /* libcurl sends again by itself when a reused connection dies */
    curl_off_t moved;
    int64_t moved_at_us;
    bool fell_silent;
    lochan_status status; /* of a callback that stopped the transfer */
    lochan_error *err;
    char cause[CURL_ERROR_SIZE];
} transfer;

/* Refuses a body by the length that it announces, or else once it gets too long. */
static lochan_status count_body(transfer *self, size_t size, lochan_error *err) {
    lch_span host = lch_http_host(self->request->url);
    curl_off_t announced = 0, sent = 0;
    curl_easy_getinfo(self->curl, CURLINFO_CONTENT_LENGTH_DOWNLOAD_T, &announced);
    curl_easy_getinfo(self->curl, CURLINFO_SIZE_DOWNLOAD_T, &sent);
    self->seen += size;
    if (self->seen > LARGEST_BODY || announced > (curl_off_t)LARGEST_BODY)
        return lch_fail(err, LOCHAN_IO, "the reply from %.*s is over the limit of %zu GB",
                        LCH_SHOW(host), LARGEST_BODY >> 30);
    if (self->seen > lch_expansion_limit(LCH_HTTP_REPLY, (size_t)sent))
        return lch_fail(err, LOCHAN_IO, "the reply from %.*s unpacks to over %d times its size",
                        LCH_SHOW(host), LCH_MAX_EXPANSION);
    return LOCHAN_OK;
}

static lochan_status store_body(transfer *self, const char *data, size_t size, lochan_error *err) {
    const lch_http_request *request = self->request;
    long status = 0;
    curl_easy_getinfo(self->curl, CURLINFO_RESPONSE_CODE, &status);
    bool is_success = status / 100 == 2, is_direct = is_success && request->into;
    if (!is_direct)
        LCH_TRY(count_body(self, size, err));
    else if (size > request->into_size - self->filled)
        return lch_fail(err, LOCHAN_IO, "the reply from %.*s is too long",
                        LCH_SHOW(lch_http_host(request->url)));
    if (is_direct) {
        memcpy(request->into + self->filled, data, size);
        self->filled += size;
    } else if (is_success || self->body.size < LARGEST_ERROR_BODY) {
        lch_buffer_add(&self->body, data, size);
    }
    return lch_buffer_status(&self->body, err);
}

static size_t on_body(char *data, size_t one, size_t size, void *state) {
    transfer *self = state;
    self->status = store_body(self, data, one * size, self->err);
    return self->status == LOCHAN_OK ? size : 0;
}

static lochan_status store_header(transfer *self, lch_span line, lochan_error *err) {
    const char *colon = memchr(line.data, ':', line.size);
    if (!colon || self->reply->headers.count >= MOST_HEADERS)
        return LOCHAN_OK;
    size_t size = (size_t)(colon - line.data);
    char *name = lch_arena_text(self->arena, (lch_span){line.data, size});
    char *value =
        lch_arena_text(self->arena, lch_span_trim((lch_span){colon + 1, line.size - size - 1}));
    LCH_NEED(name && value);
    for (char *at = name; *at; at++)
        *at = lch_ascii_lower(*at);
    LCH_PUSH(self->arena, self->reply->headers.items, self->reply->headers.count,
             (lch_option){name, value});
    return LOCHAN_OK;
}

static size_t on_header(char *data, size_t one, size_t size, void *state) {
    transfer *self = state;
    self->status = store_header(self, (lch_span){data, one * size}, self->err);
    return self->status == LOCHAN_OK ? size : 0;
}

static lochan_status check_wanted(lch_context *ctx, const lch_http_request *request,
                                  lochan_error *err) {
    if (request->abandoned && *request->abandoned)
        return lch_fail(err, LOCHAN_CANCELLED, "cancelled");
    return lch_context_check(ctx, err);
}

static int on_progress(void *state, curl_off_t to_get, curl_off_t got, curl_off_t to_put,
                       curl_off_t put) {
    (void)to_get, (void)to_put;
    transfer *self = state;
    int64_t now = lch_steady_clock_us(), limit_ms = self->request->options.silence_timeout_ms;
    if (got + put != self->moved || !self->sends) {
        self->moved = got + put;
        self->moved_at_us = now;
    }
    self->fell_silent =
        (now - self->moved_at_us) / 1000 > (limit_ms ? limit_ms : SILENCE_TIMEOUT_MS);
    if (self->status == LOCHAN_OK)
        self->status = check_wanted(self->ctx, self->request, self->err);
    return self->fell_silent || self->status != LOCHAN_OK;
}

// NOLINTNEXTLINE(readability-non-const-parameter): libcurl's signature
static int on_send(void *state, char *peer, char *local, int peer_port, int local_port) {
    (void)peer, (void)local, (void)peer_port, (void)local_port;
    transfer *self = state;
    self->moved_at_us = lch_steady_clock_us();
    return self->sends++ && self->request->once ? CURL_PREREQFUNC_ABORT : CURL_PREREQFUNC_OK;
}

static int on_socket(void *state, curl_socket_t socket, curlsocktype purpose) {
    (void)state, (void)purpose;
    fcntl(socket, F_SETFD, FD_CLOEXEC);
    return CURL_SOCKOPT_OK;
}

#define SET(option, value) (code = code ? code : curl_easy_setopt(self->curl, option, value))

static CURLcode set_callbacks(transfer *self) {
    CURLcode code = CURLE_OK;
    SET(CURLOPT_ERRORBUFFER, self->cause);
    SET(CURLOPT_WRITEFUNCTION, on_body);
    SET(CURLOPT_WRITEDATA, self);
    SET(CURLOPT_HEADERFUNCTION, on_header);
    SET(CURLOPT_HEADERDATA, self);
    SET(CURLOPT_XFERINFOFUNCTION, on_progress);
    SET(CURLOPT_XFERINFODATA, self);
    SET(CURLOPT_NOPROGRESS, 0L);
    SET(CURLOPT_PREREQFUNCTION, on_send);
    SET(CURLOPT_PREREQDATA, self);
    SET(CURLOPT_SOCKOPTFUNCTION, on_socket);
    return code;
}

static CURLcode set_connection(transfer *self) {
    const lch_http_options *options = &self->request->options;
    CURLcode code = CURLE_OK;
    SET(CURLOPT_NOSIGNAL, 1L);
    SET(CURLOPT_TCP_KEEPALIVE, 1L);
    SET(CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    SET(CURLOPT_BUFFERSIZE, 256L << 10);
    SET(CURLOPT_UPLOAD_BUFFERSIZE, 256L << 10);
    SET(CURLOPT_EXPECT_100_TIMEOUT_MS, 1L); /* waiting for leave to send costs a round trip */
    SET(CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    SET(CURLOPT_CONNECTTIMEOUT_MS,
        (long)(options->connect_timeout_ms ? options->connect_timeout_ms : CONNECT_TIMEOUT_MS));
    /* On an old connection, one that the server had closed looks the same as a lost reply. */
    SET(CURLOPT_FRESH_CONNECT, (long)self->request->once);
    SET(CURLOPT_PROXY, options->proxy);
    SET(CURLOPT_SSLCERT, options->client_certificate);
    SET(CURLOPT_SSLKEY, options->client_key);
    if (options->ca_bundle) {
        SET(CURLOPT_CAINFO, options->ca_bundle);
        SET(CURLOPT_CAPATH, (const char *)NULL);
    }
    return code;
}

static CURLcode set_request(transfer *self, struct curl_slist *headers, const char *signing) {
    const lch_http_request *request = self->request;
    CURLcode code = CURLE_OK;
    SET(CURLOPT_URL, request->url);
    SET(CURLOPT_PATH_AS_IS, 1L);
    SET(CURLOPT_USERAGENT, "lochan/" LOCHAN_VERSION_TEXT);
    SET(CURLOPT_ACCEPT_ENCODING, request->verbatim ? NULL : "gzip");
    SET(CURLOPT_HTTPHEADER, headers);
    SET(CURLOPT_NOBODY, (long)(strcmp(request->method, "HEAD") == 0));
    if (request->body.size || request->method[0] == 'P') {
        SET(CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request->body.size);
        SET(CURLOPT_POSTFIELDS, request->body.size ? request->body.data : "");
    }
    SET(CURLOPT_CUSTOMREQUEST, request->method);
    if (signing) {
        SET(CURLOPT_AWS_SIGV4, signing);
        SET(CURLOPT_USERNAME, request->aws_key_id);
        SET(CURLOPT_PASSWORD, request->aws_secret);
    }
    return code;
}

static lochan_status list_headers(lch_arena *arena, const lch_http_request *request,
                                  struct curl_slist **out, lochan_error *err) {
    size_t count = 0;
    while (request->headers && request->headers[count])
        count++;
    *out = NULL;
    if (count)
        LCH_NEW(arena, *out, count);
    for (size_t i = 0; i < count; i++) {
        const char *header = request->headers[i];
        if (strpbrk(header, "\r\n"))
            return lch_fail(err, LOCHAN_INVALID, "the value for the header %.*s has a line break",
                            (int)strcspn(header, ":\r\n"), header);
        (*out)[i] = (struct curl_slist){(char *)header, i + 1 < count ? &(*out)[i + 1] : NULL};
    }
    return LOCHAN_OK;
}

static void free_block(void *block) {
    lch_free(block);
}

static lochan_status keep_body(transfer *self, lochan_error *err) {
    if (self->request->into && self->reply->status / 100 == 2) {
        self->reply->body = (lch_span){self->request->into, self->filled};
        return LOCHAN_OK;
    }
    char *end;
    LCH_NEED(end = lch_buffer_reserve(&self->body, 1 + LCH_PADDING));
    memset(end, 0, 1 + LCH_PADDING);
    self->reply->body = lch_buffer_span(&self->body);
    char *block = self->body.data;
    self->body = (lch_buffer){0};
    return LCH_GOT(lch_arena_defer(self->arena, free_block, block));
}

typedef enum { FINAL, PASSING, PASSING_BUT_SLOW } prospect;

static prospect judge_failure(CURLcode code) {
    switch (code) {
    case CURLE_COULDNT_RESOLVE_HOST:
    case CURLE_COULDNT_CONNECT:
    case CURLE_OPERATION_TIMEDOUT:
    case CURLE_SSL_CONNECT_ERROR:
        return PASSING_BUT_SLOW;
    case CURLE_GOT_NOTHING:
    case CURLE_PARTIAL_FILE:
    case CURLE_SEND_ERROR:
    case CURLE_SEND_FAIL_REWIND:
    case CURLE_WEIRD_SERVER_REPLY:
    case CURLE_RECV_ERROR:
        return PASSING;
    default:
        return FINAL;
    }
}

static lochan_status conclude(transfer *self, CURLcode code, prospect *outlook, lochan_error *err) {
    lch_http_reply *reply = self->reply;
    long status = 0;
    curl_easy_getinfo(self->curl, CURLINFO_RESPONSE_CODE, &status);
    reply->status = code ? 0 : (int)status;
    reply->in_doubt |= self->sends > 1 || (self->sends && (code || status >= 500 || status == 408));
    LCH_TRY(self->status);
    if (code == CURLE_OK) {
        if (status == 408 || status == 429 || status == 500 || (status >= 502 && status <= 504))
            *outlook = PASSING;
        return keep_body(self, err);
    }
    LCH_NEED(code != CURLE_OUT_OF_MEMORY);
    if (self->fell_silent)
        code = CURLE_OPERATION_TIMEDOUT;
    *outlook = judge_failure(code);
    /* libcurl's own words about a proxy may quote its password. */
    bool quote = *self->cause && !self->fell_silent && !strchr(self->cause, '@');
    return lch_fail(err, LOCHAN_IO, "no answer from %.*s: %s",
                    LCH_SHOW(lch_http_host(self->request->url)),
                    quote ? self->cause : curl_easy_strerror(code));
}

static lochan_status send_once(transfer *self, prospect *outlook, lochan_error *err) {
    struct curl_slist *headers;
    const char *region = self->request->aws_region, *signing = NULL;
    LCH_TRY(list_headers(self->arena, self->request, &headers, err));
    if (region)
        LCH_NEED(signing = lch_arena_printf(self->arena, "aws:amz:%s:s3", region));
    LCH_NEED(self->curl = take_handle());
    CURLcode code = set_callbacks(self);
    code = code ? code : set_connection(self);
    code = code ? code : set_request(self, headers, signing);
    bool was_working = lch_wait_begin();
    code = code ? code : curl_easy_perform(self->curl);
    lch_wait_end(was_working);
    lochan_status status = conclude(self, code, outlook, err);
    give_handle(self->curl);
    lch_buffer_free(&self->body);
    return status;
}

static lochan_status pause_for(lch_context *ctx, int64_t micros, lochan_error *err) {
    for (; micros > 0; micros -= LCH_PROGRESS_INTERVAL_US) {
        lch_sleep_us(LCH_MIN(micros, LCH_PROGRESS_INTERVAL_US));
        LCH_TRY(lch_context_check(ctx, err));
    }
    return LOCHAN_OK;
}

lochan_status lch_http_back_off(lch_context *ctx, int attempt, lochan_error *err) {
    int64_t most = LCH_MIN((int64_t)FIRST_PAUSE_US << LCH_MIN(attempt, 20), LONGEST_PAUSE_US);
    return pause_for(ctx, most / 2 + (int64_t)(lch_random() % (uint64_t)(most / 2)), err);
}

static lochan_status wait_to_repeat(lch_context *ctx, const lch_http_reply *reply, int attempt,
                                    lochan_error *err) {
    int64_t seconds;
    if (lch_parse_int64(lch_span_of(lch_options_get(&reply->headers, "retry-after", "")), &seconds))
        LCH_TRY(pause_for(ctx, LCH_MIN(LCH_MAX(seconds, 0), LONGEST_RETRY_AFTER_S) * 1000000, err));
    return lch_http_back_off(ctx, attempt, err);
}

lochan_status lch_http_send(lch_context *ctx, lch_arena *arena, const lch_http_request *request,
                            lch_http_reply *reply, lochan_error *err) {
    *reply = (lch_http_reply){0};
    if (!lch_starts_with(request->url, "http://") && !lch_starts_with(request->url, "https://"))
        return lch_fail(err, LOCHAN_INVALID,
                        "a server's address must start with http:// or https://");
    int attempts = request->options.attempts ? request->options.attempts : ATTEMPTS;
    for (int attempt = 0, slow = 0;; attempt++) {
        LCH_TRY(check_wanted(ctx, request, err));
        *reply = (lch_http_reply){.in_doubt = reply->in_doubt};
        prospect outlook = FINAL;
        transfer self = {ctx, arena, request, reply, .err = err};
        lochan_status status = send_once(&self, &outlook, err);
        slow += outlook == PASSING_BUT_SLOW;
        if (outlook == FINAL || attempt + 1 >= attempts || slow == SLOW_ATTEMPTS ||
            (request->once && reply->in_doubt) || status == LOCHAN_NO_MEMORY)
            return status;
        LCH_TRY(wait_to_repeat(ctx, reply, attempt, err));
    }
}

void lch_http_escape(lch_buffer *out, lch_span text, const char *keep) {
    for (size_t i = 0; i < text.size; i++) {
        unsigned char byte = (unsigned char)text.data[i];
        if (byte && byte < 0x80 && (isalnum(byte) || strchr("-._~", byte) || strchr(keep, byte)))
            lch_buffer_byte(out, byte);
        else
            lch_buffer_printf(out, "%%%02X", byte);
    }
}

int64_t lch_http_date_ms(const char *header) {
    time_t seconds = curl_getdate(header, NULL);
    return seconds < 0 ? 0 : seconds * INT64_C(1000);
}

lch_span lch_http_host(const char *url) {
    const char *scheme_end = strstr(url, "://"), *host = scheme_end ? scheme_end + 3 : url;
    const char *user_end = memrchr(host, '@', strcspn(host, "?#"));
    host = user_end ? user_end + 1 : host;
    return (lch_span){host, strcspn(host, "/?#")};
}

void lch_error_hide(lochan_error *err, const char *secret) {
    size_t size = secret ? strlen(secret) : 0;
    /* The message may end in the middle of a long secret, so its start is enough to match. */
    size_t enough = LCH_MIN(size, 12);
    for (char *at = err->message; size && *at; at++) {
        size_t same = 0;
        while (same < size && at[same] == secret[same])
            same++;
        if (same >= enough)
            memset(at, '*', same);
    }
}
