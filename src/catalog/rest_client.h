/* Requests to a REST catalog's server: their addresses, credentials and failures. */
#pragma once

#include "catalog/backend.h"
#include "catalog/rest_auth.h"
#include "codec/json.h"

/* The `state` of a REST catalog. Once it is open, only the tokens and `visited` change. */
typedef struct {
    const char *root;      /* ends in /v1 */
    const char *prefix;    /* escaped; empty or starts with a slash */
    const char *separator; /* of a namespace's levels, escaped */
    lch_names endpoints;   /* empty if the server lists none */
    lch_names headers;     /* for every request */
    lch_http_options http;
    lch_auth auth;
    _Atomic(struct lch_visited_table *) visited;
} lch_rest_client;

static inline lch_rest_client *lch_rest_client_of(const lch_catalog *catalog) {
    return catalog->state;
}

#define LCH_REST_NAMESPACES "/v1/{prefix}/namespaces"
#define LCH_REST_NAMESPACE LCH_REST_NAMESPACES "/{namespace}"
#define LCH_REST_TABLES LCH_REST_NAMESPACE "/tables"
#define LCH_REST_TABLE LCH_REST_TABLES "/{table}"

typedef struct {
    const char *method;
    const char *route;            /* as the specification spells it */
    const char *namespace, *name; /* for the route, and for messages; may be NULL */
    const char *token;            /* to try before the catalog's credentials; may be NULL */
    lch_buffer query, body;       /* freed by the call */
    /* Doing it twice would do harm, so with no clear answer it is LOCHAN_COMMIT_UNKNOWN. */
    bool once;
} lch_rest_request;

/* Reads the catalog's properties, asks the server for its own, and merges them. */
lochan_status lch_rest_connect(lch_context *ctx, lch_catalog *catalog, lochan_error *err);

void lch_rest_forget_visits(void *client);

bool lch_rest_offers(const lch_catalog *catalog, const char *method, const char *route);

/* `reply` may be NULL. A 409 is LOCHAN_CONFLICT, for the caller to put in better words. */
lochan_status lch_rest_send(lch_context *ctx, lch_arena *arena, lch_catalog *catalog,
                            lch_rest_request *request, lch_span *reply, lochan_error *err);

/* Add to the query. */
void lch_rest_ask(lch_rest_request *request, const char *key, const char *value);
void lch_rest_ask_parent(lch_rest_request *request, const lch_catalog *catalog, const char *parent);

/* These write a member of a JSON object. */
void lch_rest_put_namespace(lch_buffer *out, const char *namespace);
void lch_rest_put_identifier(lch_buffer *out, const char *key, const char *namespace,
                             const char *name);

/* Gives `status`. If it is a failure, that is put down to what the server sent. */
lochan_status lch_rest_blame(const lch_catalog *catalog, lochan_status status, lochan_error *err);

/* The namespace default exists for Lochan's users, and is made on the server when it is needed. */
lochan_status lch_rest_need_namespace(lch_context *ctx, lch_catalog *catalog, const char *namespace,
                                      lochan_error *err);
lochan_status lch_rest_table_exists(const char *namespace, const char *name, lochan_error *err);
