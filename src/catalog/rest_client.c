#include "catalog/rest_client.h"

#include <strings.h>

#define DELEGATION_HEADER "X-Iceberg-Access-Delegation"
/* Iceberg's status for a token that has expired. */
#define AUTHENTICATION_TIMEOUT 419

static lch_rest_client *client_of(const lch_catalog *catalog) {
    return catalog->state;
}

lochan_status lch_rest_blame(const lch_catalog *catalog, lochan_status status, lochan_error *err) {
    return lch_error_at(err, status, "the reply from catalog %s at %.*s", catalog->name,
                        LCH_SHOW(lch_http_host(client_of(catalog)->root)));
}

bool lch_rest_offers(const lch_catalog *catalog, const char *method, const char *route) {
    const lch_names *endpoints = &client_of(catalog)->endpoints;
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
        lch_buffer_string(out, client_of(catalog)->separator);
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
    lch_buffer_string(&url, client_of(catalog)->root);
    for (const char *at = request->route + strlen("/v1"); *at;) {
        if (take(&at, "/{prefix}"))
            lch_buffer_string(&url, client_of(catalog)->prefix);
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
    lch_rest_client *client = client_of(catalog);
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
                  LCH_SHOW(lch_http_host(client_of(catalog)->root)), reply->status,
                  advice_for(reply->status), words.size ? ": " : "", (int)words.size, words.data);
    lch_auth_hide(&client_of(catalog)->auth, err);
    lch_error_hide(err, request->token);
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

static lochan_status read_address(lch_catalog *catalog, lochan_error *err) {
    lch_rest_client *client = client_of(catalog);
    lch_span uri = lch_span_of(lch_options_get(&catalog->properties, "uri", ""));
    bool is_secure = lch_starts_with(uri.data, "https://");
    if (!is_secure && !lch_starts_with(uri.data, "http://"))
        return lch_fail(err, LOCHAN_INVALID,
                        "the REST catalog %s needs the property uri, such as https://HOST/PATH",
                        catalog->name);
    if (!is_secure && client->root && lch_starts_with(client->root, "https://"))
        return lch_fail(err, LOCHAN_INVALID,
                        "the server of catalog %s names a uri without TLS, which would expose the "
                        "credentials",
                        catalog->name);
    while (uri.data[uri.size - 1] == '/')
        uri.size--;
    LCH_NEED(client->root = lch_arena_printf(catalog->arena, "%.*s/v1", (int)uri.size, uri.data));

    /* Servers give both of these escaped already. */
    lch_buffer text = {0};
    lch_span prefix = lch_span_of(lch_options_get(&catalog->properties, "prefix", ""));
    while (prefix.size && prefix.data[prefix.size - 1] == '/')
        prefix.size--;
    lch_buffer_string(&text, prefix.size && prefix.data[0] != '/' ? "/" : "");
    lch_http_escape(&text, prefix, "%/:@$,=+");
    LCH_NEED(client->prefix = lch_buffer_finish(&text, catalog->arena));
    const char *separator = lch_options_get(&catalog->properties, "namespace-separator", "");
    lch_http_escape(&text, lch_span_of(*separator ? separator : "%1F"), "%");
    return LCH_GOT(client->separator = lch_buffer_finish(&text, catalog->arena));
}

static lochan_status read_headers(lch_catalog *catalog, lochan_error *err) {
    lch_names *headers = &client_of(catalog)->headers;
    bool names_delegation = false;
    *headers = (lch_names){0};
    for (size_t i = 0; i < catalog->properties.count; i++) {
        const char *name = catalog->properties.items[i].key, *header;
        if (!take(&name, "header.") || strcasecmp(name, "Content-Type") == 0)
            continue;
        names_delegation |= strcasecmp(name, DELEGATION_HEADER) == 0;
        LCH_NEED(header = lch_arena_printf(catalog->arena, "%s: %s", name,
                                           catalog->properties.items[i].value));
        if (strpbrk(header, "\r\n"))
            return lch_fail(err, LOCHAN_INVALID, "a header property holds a line break");
        LCH_PUSH(catalog->arena, headers->items, headers->count, header);
    }
    if (!names_delegation)
        LCH_PUSH(catalog->arena, headers->items, headers->count,
                 DELEGATION_HEADER ": vended-credentials");
    return LOCHAN_OK;
}

/* Only the user says whom to trust and which files to read, never the server. */
static lochan_status read_tls(const lch_options *properties, lch_http_options *out,
                              lochan_error *err) {
    const char *bundle = lch_options_get(properties, "ssl.cabundle", "true");
    if (strcasecmp(bundle, "false") == 0)
        return lch_fail(
            err, LOCHAN_UNSUPPORTED,
            "TLS is always verified: set ssl.cabundle to the server's certificate file");
    out->ca_bundle = strcasecmp(bundle, "true") == 0 ? NULL : bundle;
    out->client_certificate = lch_options_get(properties, "ssl.client.cert", NULL);
    out->client_key = lch_options_get(properties, "ssl.client.key", NULL);
    return LOCHAN_OK;
}

static lochan_status read_properties(lch_catalog *catalog, lochan_error *err) {
    lch_rest_client *client = client_of(catalog);
    LCH_TRY(read_address(catalog, err));
    LCH_TRY(read_headers(catalog, err));
    client->auth.http = &client->http;
    client->auth.headers = &client->headers;
    return lch_auth_configure(&client->auth, catalog->arena, &catalog->properties, client->root,
                              err);
}

static lochan_status merge_configuration(lch_arena *scratch, lch_catalog *catalog, lch_span reply,
                                         lochan_error *err) {
    lch_arena *arena = catalog->arena;
    lch_names *endpoints = &client_of(catalog)->endpoints;
    lch_options merged = {0};
    json_object *json, *listed = NULL;
    LCH_TRY(lch_json_parse(scratch, reply, &json, err));
    LCH_TRY(lch_json_options(arena, json, "defaults", &merged, err));
    LCH_TRY(lch_options_set_all(&merged, arena, &catalog->properties, err));
    LCH_TRY(lch_json_options(arena, json, "overrides", &merged, err));
    catalog->properties = merged;
    LCH_TRY(lch_json_member(json, "endpoints", json_type_array, &listed, err));
    for (size_t i = 0; i < lch_json_count(listed); i++)
        LCH_TRY(lch_names_add(endpoints, arena, NULL, lch_json_span(lch_json_at(listed, i)), err));
    return LOCHAN_OK;
}

lochan_status lch_rest_connect(lch_context *ctx, lch_catalog *catalog, lochan_error *err) {
    lch_rest_client *client;
    LCH_NEW(catalog->arena, client, 1);
    catalog->state = client;
    LCH_NEED(lch_arena_defer(catalog->arena, lch_auth_free, &client->auth));
    LCH_NEED(lch_arena_defer(catalog->arena, lch_rest_forget_visits, client));
    LCH_TRY(read_tls(&catalog->properties, &client->http, err));
    LCH_TRY(read_properties(catalog, err));

    lch_rest_request request = {"GET", "/v1/config"};
    const char *warehouse = lch_options_get(&catalog->properties, "warehouse", "");
    if (*warehouse)
        lch_rest_ask(&request, "warehouse", warehouse);
    lch_arena scratch = {0};
    lch_span reply;
    lochan_status status = lch_rest_send(ctx, &scratch, catalog, &request, &reply, err);
    if (status == LOCHAN_OK)
        status = lch_rest_blame(catalog, merge_configuration(&scratch, catalog, reply, err), err);
    lch_arena_free(&scratch);
    return status == LOCHAN_OK ? read_properties(catalog, err) : status;
}
