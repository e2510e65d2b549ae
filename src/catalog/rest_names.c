/* The namespaces and table names of a REST catalog. */
#include "catalog/rest_client.h"

#include "catalog/rest.h"

/* Room for ten million names at a hundred a page. Beyond it the server is going in circles. */
#define MAX_PAGES 100000

static lochan_status perform(lch_context *ctx, lch_catalog *catalog, lch_rest_request *request,
                             lochan_error *err) {
    lch_arena arena = {0};
    lochan_status status = lch_rest_send(ctx, &arena, catalog, request, NULL, err);
    lch_arena_free(&arena);
    return status;
}

static lochan_status allow_default(lochan_status status, const char *namespace) {
    bool is_default = status == LOCHAN_NO_SUCH_NAMESPACE && lch_is_default_namespace(namespace);
    return is_default ? LOCHAN_OK : status;
}

typedef struct {
    lch_arena *arena;
    lch_catalog *catalog;
    const char *namespace; /* whose tables or children are wanted; NULL for the top */
    bool of_tables;
    const char *page_token;
    lch_names *names;
} listing;

static lochan_status add_name(const listing *list, json_object *item, lochan_error *err) {
    /* A namespace is listed with all its levels. */
    json_object *last =
        list->of_tables ? lch_json_get(item, "name") : lch_json_at(item, lch_json_count(item) - 1);
    lch_span name = lch_json_span(last);
    if (!json_object_is_type(last, json_type_string) || !name.size || !lch_utf8_valid(name))
        return lch_fail(err, LOCHAN_CORRUPT, "it lists something that is no name");
    /* A server without nested namespaces may ignore the parent, and list the top again. */
    if (!list->of_tables && list->namespace && lch_json_count(item) == 1)
        return LOCHAN_OK;
    return lch_add_full_name(list->names, list->arena, list->of_tables ? NULL : list->namespace,
                             name, err);
}

static lochan_status read_page(lch_arena *scratch, listing *list, lch_span reply,
                               lochan_error *err) {
    json_object *json, *items = NULL;
    const char *next = "";
    LCH_TRY(lch_json_parse(scratch, reply, &json, err));
    LCH_TRY(lch_json_member(json, list->of_tables ? "identifiers" : "namespaces", json_type_array,
                            &items, err));
    for (size_t i = 0; i < lch_json_count(items); i++)
        LCH_TRY(add_name(list, lch_json_at(items, i), err));
    LCH_TRY(lch_json_text(list->arena, json, "next-page-token", &next, err));
    if (*next && strcmp(next, list->page_token) == 0)
        return lch_fail(err, LOCHAN_CORRUPT, "a page of the listing names itself as the next");
    list->page_token = next;
    return LOCHAN_OK;
}

static lochan_status fetch_page(lch_context *ctx, listing *list, lochan_error *err) {
    lch_catalog *catalog = list->catalog;
    lch_rest_request request = {"GET", list->of_tables ? LCH_REST_TABLES : LCH_REST_NAMESPACES,
                                list->namespace};
    const char *page_size = lch_options_get(&catalog->properties, "rest-page-size", NULL);
    if (!list->of_tables && list->namespace)
        lch_rest_ask_parent(&request, catalog, list->namespace);
    lch_rest_ask(&request, "pageToken", list->page_token);
    if (page_size)
        lch_rest_ask(&request, "pageSize", page_size);
    lch_arena scratch = {0};
    lch_span reply;
    lochan_status status = lch_rest_send(ctx, &scratch, catalog, &request, &reply, err);
    if (status == LOCHAN_OK)
        status = lch_rest_blame(catalog, read_page(&scratch, list, reply, err), err);
    lch_arena_free(&scratch);
    return status;
}

static lochan_status list_all(lch_context *ctx, listing *list, lochan_error *err) {
    for (int page = 0; page < MAX_PAGES; page++) {
        lochan_status status = fetch_page(ctx, list, err);
        if (status != LOCHAN_OK || !*list->page_token)
            return list->namespace ? allow_default(status, list->namespace) : status;
    }
    return lch_fail(err, LOCHAN_UNSUPPORTED,
                    "a listing of catalog %s has over %d pages; raise the property rest-page-size",
                    list->catalog->name, MAX_PAGES);
}

static lochan_status list_namespaces(lch_context *ctx, lch_arena *arena, lch_catalog *catalog,
                                     const char *parent, lch_names *out, lochan_error *err) {
    return list_all(ctx, &(listing){arena, catalog, parent, false, "", out}, err);
}

static lochan_status list_tables(lch_context *ctx, lch_arena *arena, lch_catalog *catalog,
                                 const char *namespace, lch_names *out, lochan_error *err) {
    return list_all(ctx, &(listing){arena, catalog, namespace, true, "", out}, err);
}

static void put_options(lch_buffer *out, const char *key, const lch_options *options) {
    lch_json_key(out, key);
    lch_buffer_byte(out, '{');
    for (size_t i = 0; i < options->count; i++)
        lch_json_put_text(out, options->items[i].key, options->items[i].value);
    lch_buffer_byte(out, '}');
}

static lochan_status post_namespace(lch_context *ctx, lch_catalog *catalog, const char *namespace,
                                    const lch_options *properties, bool once, lochan_error *err) {
    lch_rest_request request = {"POST", LCH_REST_NAMESPACES, namespace, .once = once};
    lch_buffer_byte(&request.body, '{');
    lch_rest_put_namespace(&request.body, namespace);
    put_options(&request.body, "properties", properties);
    lch_buffer_byte(&request.body, '}');
    lochan_status status = perform(ctx, catalog, &request, err);
    if (status == LOCHAN_NO_SUCH_NAMESPACE)
        return lch_fail(err, LOCHAN_NO_SUCH_NAMESPACE,
                        "the namespace above %s does not exist; make that first", namespace);
    return status == LOCHAN_CONFLICT ? lch_namespace_exists(namespace, err) : status;
}

static lochan_status create_namespace(lch_context *ctx, lch_catalog *catalog, const char *namespace,
                                      const lch_options *properties, lochan_error *err) {
    return post_namespace(ctx, catalog, namespace, properties, true, err);
}

lochan_status lch_rest_need_namespace(lch_context *ctx, lch_catalog *catalog, const char *namespace,
                                      lochan_error *err) {
    if (!lch_is_default_namespace(namespace))
        return LOCHAN_OK;
    lochan_status status =
        perform(ctx, catalog, &(lch_rest_request){"GET", LCH_REST_NAMESPACE, namespace}, err);
    if (status == LOCHAN_NO_SUCH_NAMESPACE)
        status = post_namespace(ctx, catalog, namespace, &(lch_options){0}, false, err);
    return status == LOCHAN_NAMESPACE_EXISTS ? LOCHAN_OK : status;
}

static lochan_status drop_namespace(lch_context *ctx, lch_catalog *catalog, const char *namespace,
                                    lochan_error *err) {
    lch_rest_request request = {"DELETE", LCH_REST_NAMESPACE, namespace, .once = true};
    lochan_status status = perform(ctx, catalog, &request, err);
    return status == LOCHAN_CONFLICT ? lch_namespace_not_empty(namespace, err) : status;
}

static lochan_status namespace_properties(lch_context *ctx, lch_arena *arena, lch_catalog *catalog,
                                          const char *namespace, lch_options *out,
                                          lochan_error *err) {
    lch_rest_request request = {"GET", LCH_REST_NAMESPACE, namespace};
    lch_span reply;
    json_object *json;
    lochan_status status = lch_rest_send(ctx, arena, catalog, &request, &reply, err);
    if (status != LOCHAN_OK)
        return allow_default(status, namespace);
    LCH_TRY(lch_rest_blame(catalog, lch_json_parse(arena, reply, &json, err), err));
    return lch_rest_blame(catalog, lch_json_options(arena, json, "properties", out, err), err);
}

static lochan_status alter_namespace(lch_context *ctx, lch_catalog *catalog, const char *namespace,
                                     const lch_options *set, const lch_options *unset,
                                     lochan_error *err) {
    LCH_TRY(lch_rest_need_namespace(ctx, catalog, namespace, err));
    lch_rest_request request = {"POST", LCH_REST_NAMESPACE "/properties", namespace};
    lch_buffer_string(&request.body, "{\"removals\":[");
    for (size_t i = 0; i < unset->count; i++) {
        if (lch_options_get(set, unset->items[i].key, NULL))
            continue;
        lch_json_comma(&request.body);
        lch_json_quote(&request.body, lch_span_of(unset->items[i].key));
    }
    lch_buffer_byte(&request.body, ']');
    put_options(&request.body, "updates", set);
    lch_buffer_byte(&request.body, '}');
    return perform(ctx, catalog, &request, err);
}

static lochan_status lookup(lch_context *ctx, lch_arena *arena, lch_catalog *catalog,
                            const char *namespace, const char *name, lch_catalog_entry *out,
                            lochan_error *err) {
    lch_rest_request request = {"HEAD", LCH_REST_TABLE, namespace, name};
    if (!lch_rest_offers(catalog, request.method, request.route)) {
        request.method = "GET";
        lch_rest_ask(&request, "snapshots", "refs");
    }
    *out = (lch_catalog_entry){.format = catalog->backend->only_format};
    lochan_status status = lch_rest_send(ctx, arena, catalog, &request, NULL, err);
    return status == LOCHAN_NO_SUCH_NAMESPACE ? lch_no_such_table(catalog, namespace, name, err)
                                              : status;
}

static lochan_status drop(lch_context *ctx, lch_catalog *catalog, const char *namespace,
                          const char *name, lochan_error *err) {
    lch_rest_request request = {"DELETE", LCH_REST_TABLE, namespace, name, .once = true};
    return perform(ctx, catalog, &request, err);
}

lochan_status lch_rest_purge(lch_context *ctx, const lch_rest_name *name, lochan_error *err) {
    lch_rest_request request = {"DELETE", LCH_REST_TABLE, name->namespace, name->name,
                                .once = true};
    lch_rest_ask(&request, "purgeRequested", "true");
    return perform(ctx, name->catalog, &request, err);
}

lochan_status lch_rest_table_exists(const char *namespace, const char *name, lochan_error *err) {
    return lch_fail(err, LOCHAN_TABLE_EXISTS, "table %s.%s already exists", namespace, name);
}

static lochan_status add(lch_context *ctx, lch_catalog *catalog, const char *namespace,
                         const char *name, const lch_catalog_entry *entry, lochan_error *err) {
    LCH_TRY(lch_rest_need_namespace(ctx, catalog, namespace, err));
    lch_rest_request request = {"POST", LCH_REST_NAMESPACE "/register", namespace, .once = true};
    lch_buffer_byte(&request.body, '{');
    lch_json_put_text(&request.body, "name", name);
    lch_json_put_text(&request.body, "metadata-location", entry->metadata_location);
    lch_buffer_byte(&request.body, '}');
    lochan_status status = perform(ctx, catalog, &request, err);
    return status == LOCHAN_CONFLICT ? lch_rest_table_exists(namespace, name, err) : status;
}

static lochan_status rename_table(lch_context *ctx, lch_catalog *catalog, const char *namespace,
                                  const char *name, const char *new_namespace, const char *new_name,
                                  lochan_error *err) {
    LCH_TRY(lch_rest_need_namespace(ctx, catalog, new_namespace, err));
    lch_rest_request request = {"POST", "/v1/{prefix}/tables/rename", namespace, name,
                                .once = true};
    lch_buffer_byte(&request.body, '{');
    lch_rest_put_identifier(&request.body, "source", namespace, name);
    lch_rest_put_identifier(&request.body, "destination", new_namespace, new_name);
    lch_buffer_byte(&request.body, '}');
    lochan_status status = perform(ctx, catalog, &request, err);
    if (status == LOCHAN_NO_SUCH_NAMESPACE)
        return lch_no_such_namespace(new_namespace, err);
    return status == LOCHAN_CONFLICT ? lch_rest_table_exists(new_namespace, new_name, err) : status;
}

const lch_catalog_backend lch_rest_catalog = {
    .only_format = "iceberg",
    .open = lch_rest_connect,
    .list_namespaces = list_namespaces,
    .create_namespace = create_namespace,
    .drop_namespace = drop_namespace,
    .namespace_properties = namespace_properties,
    .alter_namespace = alter_namespace,
    .list_tables = list_tables,
    .lookup = lookup,
    .drop = drop,
    .add = add,
    .rename = rename_table,
};

bool lch_catalog_is_rest(const lch_catalog *catalog) {
    return catalog && catalog->backend == &lch_rest_catalog;
}
