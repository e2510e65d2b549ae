/* HTTP and HTTPS requests, from any thread and after a fork. Connections are kept for reuse,
 * certificates are verified, and no redirect is followed, so a secret goes to one host only. */
#pragma once

#include "base/buffer.h"
#include "base/context.h"

typedef struct lch_http_reply lch_http_reply;

/* How to reach a server. A zero or NULL member stands for the default. */
typedef struct {
    int64_t connect_timeout_ms; /* 10 s */
    int64_t silence_timeout_ms; /* without a byte in either direction: 60 s */
    int attempts;               /* 10, of which at most 3 may go unconnected or time out */
    const char *ca_bundle;      /* a PEM file to trust in place of the system's */
    const char *client_certificate, *client_key; /* PEM files */
    const char *proxy;                           /* by default, as http_proxy and its kin say */
} lch_http_options;

typedef struct {
    const char *method;
    const char *url;            /* already escaped */
    const char *const *headers; /* "Name: value", ended by NULL; may be NULL */
    lch_span body;
    lch_http_options options;

    /* A request is repeated, after a growing pause, when the connection fails or the status is 408,
     * 429, 500, 502, 503 or 504. With `once` it is repeated only if it cannot have had an effect:
     * it was never sent, or the status is 429. */
    bool once;

    /* If set, the body of a 2xx reply goes here, and must not be longer. */
    char *into;
    size_t into_size;

    bool verbatim;                /* ask for no compression, and undo none */
    const atomic_bool *abandoned; /* may be NULL; cancels this request alone */

    /* If `aws_region` is set, the request is signed for S3 with Signature Version 4. */
    const char *aws_region, *aws_key_id, *aws_secret;
} lch_http_request;

struct lch_http_reply {
    int status;
    lch_span body;       /* ends with NUL and LCH_PADDING spare bytes, unless it is in `into` */
    lch_options headers; /* the names in lower case */
    /* An attempt that was sent got no answer or a 5xx, so it may have had its effect, whatever
     * `status` says of the last one. Also set when the call fails. */
    bool in_doubt;
};

/* Succeeds if the server answered, with any status. Otherwise the message names the host and the
 * cause, and never a header, a password or a query. The reply lives in `arena`. */
lochan_status lch_http_send(lch_context *ctx, lch_arena *arena, const lch_http_request *request,
                            lch_http_reply *reply, lochan_error *err);

/* Sleeps for a random time that doubles with `attempt`, which counts from 0, or until cancelled. */
lochan_status lch_http_back_off(lch_context *ctx, int attempt, lochan_error *err);

/* Appends `text` with %XX for each byte but letters, digits, "-._~" and those in `keep`. */
void lch_http_escape(lch_buffer *out, lch_span text, const char *keep);

int64_t lch_http_date_ms(const char *header); /* 0 if it is no date */

/* The host and port of a URL, without a user or password. For messages. */
lch_span lch_http_host(const char *url);

/* Overwrites each `secret` (may be NULL) in the message, for when it quotes a server's words. */
void lch_error_hide(lochan_error *err, const char *secret);
