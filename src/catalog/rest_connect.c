/* Opens a REST catalog: the user's properties, and the settings that the server adds. */
#include "catalog/rest_client.h"

#include <strings.h>

#define HEADER_PREFIX "header."
#define DELEGATION_HEADER "X-Iceberg-Access-Delegation"

static lochan_status read_address(lch_catalog *catalog, lochan_error *err) {
    lch_rest_client *client = lch_rest_client_of(catalog);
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
    lch_names *headers = &lch_rest_client_of(catalog)->headers;
    bool names_delegation = false;
    *headers = (lch_names){0};
    for (size_t i = 0; i < catalog->properties.count; i++) {
        const char *name = catalog->properties.items[i].key, *header;
        if (!lch_starts_with(name, HEADER_PREFIX))
            continue;
        name += strlen(HEADER_PREFIX);
        if (strcasecmp(name, "Content-Type") == 0)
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
    lch_rest_client *client = lch_rest_client_of(catalog);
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
    lch_names *endpoints = &lch_rest_client_of(catalog)->endpoints;
    lch_options merged = {0};
    json_object *json, *listed = NULL;
    LCH_TRY(lch_json_parse(scratch, reply, &json, err));
    LCH_TRY(lch_json_options(arena, json, "defaults", &merged, err));
    LCH_TRY(lch_options_set_all(&merged, arena, &catalog->properties, err));
    LCH_TRY(lch_json_options(arena, json, "overrides", &merged, err));
    catalog->properties = merged;
    LCH_TRY(lch_json_member(json, "endpoints", json_type_array, &listed, err));
    for (size_t i = 0; i < lch_json_count(listed); i++)
        LCH_TRY(
            lch_add_full_name(endpoints, arena, NULL, lch_json_span(lch_json_at(listed, i)), err));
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
