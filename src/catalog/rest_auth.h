/* Who a REST catalog's client is: a fixed token or password, or OAuth2 client credentials. */
#pragma once

#include "catalog/backend.h"
#include "storage/http.h"

typedef struct {
    const lch_http_options *http;
    const lch_names *headers; /* the catalog's */

    const char *fixed_header; /* or NULL */
    lch_names secrets;

    /* With client credentials, how to ask for a token. */
    const char *token_url, *form;
    const char *client_header; /* if they do not go in the form */
    int64_t lifetime_s;        /* of a token that does not say; 0 if it lasts */

    /* Newest first. None is freed before the catalog is, so that threads need no lock. */
    _Atomic(struct lch_token *) tokens;
} lch_auth;

/* `root` is the catalog's address up to /v1. Tokens and secrets of an earlier call are kept. */
lochan_status lch_auth_configure(lch_auth *auth, lch_arena *arena, const lch_options *properties,
                                 const char *root, lochan_error *err);
void lch_auth_free(void *auth);

/* The Authorization header, or NULL, from any thread. `refused` is NULL, or an earlier result that
 * the server turned down. It is given again if there is no other to be had. */
lochan_status lch_auth_header(lch_context *ctx, lch_auth *auth, const char *refused,
                              const char **out, lochan_error *err);

lochan_status lch_bearer_header(lch_arena *arena, const char *text, const char **out,
                                lochan_error *err);

/* Takes the secrets out of a message that quotes a server. `table_token` may be NULL. */
void lch_auth_hide(const lch_auth *auth, const char *table_token, lochan_error *err);
