#include "catalog/rest_client.h"

#include <strings.h>

/* Iceberg's status for a token that has expired. */
#define AUTHENTICATION_TIMEOUT 419

lochan_status lch_rest_blame(const lch_catalog *catalog, lochan_status status, lochan_error *err) {
    return lch_error_at(err, status, "the reply from catalog %s at %.*s", catalog->name,
                        LCH_SHOW(lch_http_host(lch_rest_client_of(catalog)->root)));
}

bool lch_rest_offers(const lch_catalog *catalog, const char *method, const char *route) {
    const lch_names *endpoints = &lch_rest_client_of(catalog)->endpoints;
    size_t size = strlen(method);
    for (size_t i = 0; i < endpoints->count; i++) {
        const char *endpoint = endpoints->items[i];
        if (strncmp(endpoint, method, size) == 0 && endpoint[size] == ' ' &&
            strcmp(endpoint + size + 1, route) == 0)
            return true;
    }
    /* A server that lists none has all that Lochan uses, but for HEAD. */
    return endpoints->count == 0 && strcmp(method, "HEAD") != 0;
}

static lch_span first_level(const char *namespace) {
    return (lch_span){namespace, strcspn(namespace, ".")};
}

static void escape_namespace(lch_buffer *out, const lch_catalog *catalog, const char *namespace) {
    for (const char *at = namespace;; at++) {
        lch_http_escape(out, first_level(at), "");
        if (!*(at += first_level(at).size))
            return;
        lch_buffer_string(out, lch_rest_client_of(catalog)->separator);
    }
}

void lch_rest_put_namespace(lch_buffer *out, const char *namespace) {
    lch_json_key(out, "namespace");
    lch_buffer_byte(out, '[');
    for (const char *at = namespace;; at++) {
        lch_json_comma(out);
        lch_json_quote(out, first_level(at));
        if (!*(at += first_level(at).size))
            break;
    }
    lch_buffer_byte(out, ']');
}

void lch_rest_put_identifier(lch_buffer *out, const char *key, const char *namespace,
                             const char *name) {
    lch_json_key(out, key);
    lch_buffer_byte(out, '{');
    lch_rest_put_namespace(out, namespace);
    lch_json_put_text(out, "name", name);
    lch_buffer_byte(out, '}');
}

void lch_rest_ask(lch_rest_request *request, const char *key, const char *value) {
    lch_buffer_printf(&request->query, "%c%s=", request->query.size ? '&' : '?', key);
    lch_http_escape(&request->query, lch_span_of(value), "");
}

void lch_rest_ask_parent(lch_rest_request *request, const lch_catalog *catalog,
                         const char *parent) {
    lch_rest_ask(request, "parent", "");
    escape_namespace(&request->query, catalog, parent);
}

static bool take(const char **at, const char *word) {
    bool found = lch_starts_with(*at, word);
    *at += found ? strlen(word) : 0;
    return found;
}

static const char *url_of(lch_arena *arena, const lch_catalog *catalog,
                          const lch_rest_request *request) {
    lch_buffer url = {.failed = request->query.failed};
    lch_buffer_string(&url, lch_rest_client_of(catalog)->root);
    for (const char *at = request->route + strlen("/v1"); *at;) {
        if (take(&at, "/{prefix}"))
            lch_buffer_string(&url, lch_rest_client_of(catalog)->prefix);
        else if (take(&at, "{namespace}"))
            escape_namespace(&url, catalog, request->namespace);
        else if (take(&at, "{table}"))
            lch_http_escape(&url, lch_span_of(request->name), "");
        else
            lch_buffer_byte(&url, *at++);
    }
    lch_buffer_add(&url, request->query.data, request->query.size);
    return lch_buffer_finish(&url, arena);
}

/* In a URL such names would lead to something else, which a DELETE would remove. */
static lochan_status check_names(const lch_rest_request *request, lochan_error *err) {
    const char *name = request->name;
    if (request->namespace)
        LCH_TRY(lch_check_namespace(request->namespace, err));
    if (name && (!*name || strcmp(name, ".") == 0 || strcmp(name, "..") == 0))
        return lch_fail(err, LOCHAN_INVALID, "'%s' cannot name a table in a REST catalog", name);
    return LOCHAN_OK;
}

static lochan_status send_as(lch_context *ctx, lch_arena *arena, const lch_rest_client *client,
                             lch_http_request request, const char *authorization,
                             lch_http_reply *reply, lochan_error *err) {
    const char **headers;
    size_t count = 0;
    LCH_NEW(arena, headers, client->headers.count + 3);
    for (size_t i = 0; i < client->headers.count; i++)
        if (!authorization || strncasecmp(client->headers.items[i], "Authorization:", 14) != 0)
            headers[count++] = client->headers.items[i];
    if (request.body.size)
        headers[count++] = "Content-Type: application/json";
    headers[count] = authorization;
    request.headers = headers;
    return lch_http_send(ctx, arena, &request, reply, err);
}

static bool wants_other_credentials(const lch_http_reply *reply) {
    return reply->status == 401 || reply->status == AUTHENTICATION_TIMEOUT;
}

/* A request that is turned away for its credentials has had no effect, so it can be sent again. */
static lochan_status exchange(lch_context *ctx, lch_arena *arena, lch_catalog *catalog,
                              const lch_rest_request *request, lch_http_reply *reply,
                              lochan_error *err) {
    lch_rest_client *client = lch_rest_client_of(catalog);
    lch_http_request http = {.method = request->method,
                             .url = url_of(arena, catalog, request),
                             .body = lch_buffer_span(&request->body),
                             .options = client->http,
                             .once = request->once};
    LCH_NEED(http.url && !request->body.failed);
    const char *header, *renewed;
    if (request->token) {
        LCH_TRY(lch_bearer_header(arena, request->token, &header, err));
        LCH_TRY(send_as(ctx, arena, client, http, header, reply, err));
        if (!wants_other_credentials(reply))
            return LOCHAN_OK;
    }
    LCH_TRY(lch_auth_header(ctx, &client->auth, NULL, &header, err));
    LCH_TRY(send_as(ctx, arena, client, http, header, reply, err));
    if (!wants_other_credentials(reply))
        return LOCHAN_OK;
    LCH_TRY(lch_auth_header(ctx, &client->auth, header, &renewed, err));
    return renewed == header ? LOCHAN_OK : send_as(ctx, arena, client, http, renewed, reply, err);
}

static lochan_status status_of(int code) {
    switch (code) {
    case 400:
    case 422:
        return LOCHAN_INVALID;
    case 401:
    case AUTHENTICATION_TIMEOUT:
        return LOCHAN_UNAUTHORIZED;
    case 403:
        return LOCHAN_FORBIDDEN;
    case 405:
    case 406:
        return LOCHAN_UNSUPPORTED;
    case 409:
        return LOCHAN_CONFLICT;
    default:
        return LOCHAN_IO;
    }
}

static const char *advice_for(int code) {
    if (status_of(code) == LOCHAN_UNAUTHORIZED)
        return " (check the property token or credential)";
    if (code / 100 == 3)
        return " (redirects are not followed: set the property uri to the final address)";
    return code == 404 ? " (check the properties uri and warehouse)" : "";
}

static lochan_status explain(lch_arena *arena, const lch_catalog *catalog,
                             const lch_rest_request *request, const lch_http_reply *reply,
                             lochan_error *err) {
    json_object *json = NULL;
    if (lch_json_parse(arena, reply->body, &json, err) == LOCHAN_NO_MEMORY)
        return LOCHAN_NO_MEMORY;
    json_object *error = lch_json_get(json, "error"), *type = lch_json_get(error, "type");
    /* NotFoundException is for a file of the server's, and says nothing of the name. */
    if (reply->status == 404 && request->namespace && !lch_json_is(type, "NotFoundException"))
        return request->name && !lch_json_is(type, "NoSuchNamespaceException")
                   ? lch_no_such_table(catalog, request->namespace, request->name, err)
                   : lch_no_such_namespace(request->namespace, err);
    lch_span words = lch_json_span(lch_json_get(error, "message"));
    words = lch_utf8_cut((lch_span){words.data, lch_utf8_valid_size(words)}, 600);
    lochan_status status = status_of(reply->status);
    lch_error_set(err, status, "catalog %s at %.*s answered %d%s%s%.*s", catalog->name,
                  LCH_SHOW(lch_http_host(lch_rest_client_of(catalog)->root)), reply->status,
                  advice_for(reply->status), words.size ? ": " : "", (int)words.size, words.data);
    lch_auth_hide(&lch_rest_client_of(catalog)->auth, request->token, err);
    return status;
}

static lochan_status send_request(lch_context *ctx, lch_arena *arena, lch_catalog *catalog,
                                  const lch_rest_request *request, lch_span *out,
                                  lochan_error *err) {
    if (!lch_rest_offers(catalog, request->method, request->route))
        return lch_fail(err, LOCHAN_UNSUPPORTED, "the server of catalog %s does not offer %s %s",
                        catalog->name, request->method, request->route);
    LCH_TRY(check_names(request, err));
    lch_http_reply reply = {0};
    lochan_status status = exchange(ctx, arena, catalog, request, &reply, err);
    if (status == LOCHAN_OK && reply.status / 100 == 2) {
        if (out)
            *out = reply.body;
        return LOCHAN_OK;
    }
    status = status == LOCHAN_OK ? explain(arena, catalog, request, &reply, err)
                                 : lch_error_at(err, status, "catalog %s", catalog->name);
    /* Memory can run out after a success has arrived. */
    if (request->once && (reply.in_doubt || reply.status / 100 == 2))
        return lch_error_at(
            err, LOCHAN_COMMIT_UNKNOWN,
            "it is unknown whether the change was made, so look before repeating it");
    return status;
}

lochan_status lch_rest_send(lch_context *ctx, lch_arena *arena, lch_catalog *catalog,
                            lch_rest_request *request, lch_span *reply, lochan_error *err) {
    lochan_status status = send_request(ctx, arena, catalog, request, reply, err);
    lch_buffer_free(&request->query);
    lch_buffer_free(&request->body);
    return status;
}
