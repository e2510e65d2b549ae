/* The metadata of a REST catalog's tables, and the storage credentials that come with it. */
#include "catalog/rest.h"

#include "catalog/rest_client.h"
#include "storage/access.h"

/* A LoadTableResult. */
typedef struct {
    lch_rest_table table;
    lch_options config;
    json_object *credentials; /* a list, or NULL */
} table_reply;

/* Parses an object but for one member, which may be long, and is given as it is written. */
static lochan_status parse_around(lch_arena *arena, lch_span text, const char *key,
                                  json_object **rest, lch_span *member, lochan_error *err) {
    lch_json_part *parts;
    size_t count;
    LCH_TRY(lch_json_split(arena, text, '{', &parts, &count, err));
    *member = (lch_span){0};
    lch_buffer others = {0};
    lch_buffer_byte(&others, '{');
    for (const lch_json_part *part = parts; count && part < parts + count; part++) {
        const char *start = part->key.data - 1;
        if (lch_span_equal(part->key, lch_span_of(key))) {
            *member = part->value;
            continue;
        }
        lch_json_comma(&others);
        lch_buffer_add(&others, start, (size_t)(part->value.data - start) + part->value.size);
    }
    lch_buffer_byte(&others, '}');
    const char *joined = lch_buffer_finish(&others, arena);
    LCH_NEED(joined);
    return lch_json_parse(arena, lch_span_of(joined), rest, err);
}

static lochan_status parse_reply(lch_arena *arena, lch_span text, table_reply *out,
                                 lochan_error *err) {
    json_object *json;
    *out = (table_reply){0};
    LCH_TRY(parse_around(arena, text, "metadata", &json, &out->table.metadata, err));
    if (!out->table.metadata.size)
        return lch_fail(err, LOCHAN_CORRUPT, "it holds no table metadata");
    LCH_TRY(lch_json_text(arena, json, "metadata-location", &out->table.metadata_location, err));
    LCH_TRY(lch_json_options(arena, json, "config", &out->config, err));
    out->table.token = lch_options_get(&out->config, "token", NULL);
    return lch_json_member(json, "storage-credentials", json_type_array, &out->credentials, err);
}

static lochan_status fetch(lch_context *ctx, lch_arena *arena, lch_catalog *catalog,
                           lch_rest_request *request, table_reply *out, lochan_error *err) {
    lch_span text;
    LCH_TRY(lch_rest_send(ctx, arena, catalog, request, &text, err));
    lochan_status status = lch_rest_blame(catalog, parse_reply(arena, text, out, err), err);
    if (status != LOCHAN_OK && request->once)
        return lch_error_at(err, LOCHAN_COMMIT_UNKNOWN, "the commit may have landed");
    return status;
}

static lochan_status fetch_table(lch_context *ctx, lch_arena *arena, const lch_rest_name *name,
                                 const char *snapshots, table_reply *out, lochan_error *err) {
    lch_rest_request request = {"GET", LCH_REST_TABLE, name->namespace, name->name};
    lch_rest_ask(&request, "snapshots", snapshots);
    lochan_status status = fetch(ctx, arena, name->catalog, &request, out, err);
    return status == LOCHAN_NO_SUCH_NAMESPACE
               ? lch_no_such_table(name->catalog, name->namespace, name->name, err)
               : status;
}

static lochan_status fetch_staged(lch_context *ctx, lch_arena *arena, const lch_rest_name *name,
                                  const char *definition, const char *location, table_reply *out,
                                  lochan_error *err) {
    lch_rest_request request = {"POST", LCH_REST_TABLES, name->namespace};
    lch_buffer_printf(&request.body, "{\"stage-create\":true,%s", definition);
    lch_json_put_text(&request.body, "name", name->name);
    if (location)
        lch_json_put_text(&request.body, "location", location);
    lch_buffer_byte(&request.body, '}');
    lochan_status status = fetch(ctx, arena, name->catalog, &request, out, err);
    return status == LOCHAN_CONFLICT ? lch_rest_table_exists(name->namespace, name->name, err)
                                     : status;
}

static const char *prefix_of(const json_object *credential) {
    return lch_json_span(lch_json_get(credential, "prefix")).data;
}

/* The table's config, under the credential with the longest prefix of `folder`. */
static lochan_status settings_for(lch_arena *arena, const table_reply *reply, const char *folder,
                                  lch_options *out, lochan_error *err) {
    const char *inside = lch_arena_printf(arena, "%s/", folder);
    json_object *best = NULL;
    LCH_NEED(inside);
    for (size_t i = 0; i < lch_json_count(reply->credentials); i++) {
        json_object *next = lch_json_at(reply->credentials, i);
        if (lch_starts_with(inside, prefix_of(next)) &&
            (!best || strlen(prefix_of(next)) > strlen(prefix_of(best))))
            best = next;
    }
    LCH_TRY(lch_options_set_all(out, arena, &reply->config, err));
    if (lch_json_get(lch_json_get(best, "config"), "s3.access-key-id")) {
        lch_options_remove(out, "s3.session-token");
        lch_options_remove(out, "s3.session-token-expires-at-ms");
    }
    return lch_json_options(arena, best, "config", out, err);
}

/* What it takes to ask for a folder's credentials again. */
typedef struct {
    lch_arena *arena;
    lch_rest_name name;
    const char *location, *folder;
    const char *definition; /* if the table was only staged */
} vendor;

static lochan_status renew(lch_context *ctx, void *state, lch_arena *arena, lch_options *out,
                           lochan_error *err) {
    const vendor *self = state;
    table_reply reply;
    lochan_status status = fetch_table(ctx, arena, &self->name, "refs", &reply, err);
    if (status == LOCHAN_NO_SUCH_TABLE && self->definition)
        status =
            fetch_staged(ctx, arena, &self->name, self->definition, self->location, &reply, err);
    return status == LOCHAN_OK ? settings_for(arena, &reply, self->folder, out, err) : status;
}

static void release_vendor(void *state) {
    lch_arena_free(((vendor *)state)->arena);
}

static lochan_status copy_vendor(lch_arena *arena, const vendor *from, vendor **out,
                                 lochan_error *err) {
    LCH_NEED(*out = lch_arena_copy(arena, from, sizeof *from));
    vendor *copy = *out;
    copy->arena = arena;
    const char **texts[] = {&copy->name.namespace, &copy->name.name, &copy->location, &copy->folder,
                            &copy->definition};
    for (size_t i = 0; i < LCH_COUNT(texts); i++)
        if (*texts[i])
            LCH_NEED(*texts[i] = lch_arena_string(arena, *texts[i]));
    return lch_catalog_keep(arena, from->name.catalog, err);
}

static lochan_status grant_folder(lch_context *ctx, lch_arena *scratch, const table_reply *reply,
                                  vendor source, const char *folder, lochan_error *err) {
    lch_options settings = {0};
    lch_arena *arena;
    vendor *copy;
    source.folder = folder;
    LCH_TRY(settings_for(scratch, reply, folder, &settings, err));
    LCH_NEED(arena = lch_arena_new());
    lochan_status status = copy_vendor(arena, &source, &copy, err);
    if (status != LOCHAN_OK) {
        lch_arena_free(arena);
        return status;
    }
    return lch_access_grant(ctx, &(lch_grant){folder, &settings, renew, release_vendor, copy}, err);
}

/* A credential may claim a whole bucket and yet open only its own table. So one that covers the
 * table is granted for the table's folders alone, and leaves other tables theirs. */
static lochan_status grant(lch_context *ctx, lch_arena *arena, const lch_rest_name *name,
                           const char *definition, const table_reply *reply, lochan_error *err) {
    static const char *const folder_keys[] = {"write.data.path", "write.metadata.path"};
    if (!reply->config.count && !lch_json_count(reply->credentials))
        return LOCHAN_OK;
    vendor source = {.name = {name->catalog, name->namespace, name->name},
                     .definition = definition};
    json_object *head;
    lch_span snapshots;
    LCH_TRY(parse_around(arena, reply->table.metadata, "snapshots", &head, &snapshots, err));
    LCH_TRY(lch_json_need_text(arena, head, "location", &source.location, err));
    LCH_TRY(grant_folder(ctx, arena, reply, source, source.location, err));
    for (size_t i = 0; i < LCH_COUNT(folder_keys); i++) {
        json_object *folder = lch_json_get(lch_json_get(head, "properties"), folder_keys[i]);
        if (folder)
            LCH_TRY(grant_folder(ctx, arena, reply, source, lch_json_span(folder).data, err));
    }
    for (size_t i = 0; i < lch_json_count(reply->credentials); i++) {
        const char *prefix = prefix_of(lch_json_at(reply->credentials, i));
        if (!lch_starts_with(source.location, prefix))
            LCH_TRY(grant_folder(ctx, arena, reply, source, prefix, err));
    }
    return LOCHAN_OK;
}

lochan_status lch_rest_load(lch_context *ctx, lch_arena *arena, const lch_rest_name *name,
                            lch_rest_table *out, lochan_error *err) {
    table_reply reply;
    LCH_TRY(fetch_table(ctx, arena, name, "all", &reply, err));
    /* The server may be withholding rows or columns, which reading the manifests would show. */
    const char *planner = lch_options_get(&name->catalog->properties, "scan-planning-mode", "");
    if (lch_span_is(lch_span_of(lch_options_get(&reply.config, "scan-planning-mode", planner)),
                    "server"))
        return lch_fail(err, LOCHAN_UNSUPPORTED,
                        "scans of %s.%s must be planned on the server, which Lochan does not do",
                        name->namespace, name->name);
    *out = reply.table;
    return lch_rest_blame(name->catalog, grant(ctx, arena, name, NULL, &reply, err), err);
}

lochan_status lch_rest_stage(lch_context *ctx, lch_arena *arena, const lch_rest_name *name,
                             const char *definition, const char *location, lch_rest_table *out,
                             lochan_error *err) {
    table_reply reply;
    LCH_TRY(lch_rest_need_namespace(ctx, name->catalog, name->namespace, err));
    LCH_TRY(fetch_staged(ctx, arena, name, definition, location, &reply, err));
    *out = reply.table;
    return lch_rest_blame(name->catalog, grant(ctx, arena, name, definition, &reply, err), err);
}

lochan_status lch_rest_commit(lch_context *ctx, lch_arena *arena, const lch_rest_name *name,
                              lch_span requirements, lch_span updates, lch_rest_table *out,
                              lochan_error *err) {
    lch_rest_request request = {"POST",     LCH_REST_TABLE, name->namespace,
                                name->name, name->token,    .once = true};
    lch_buffer_string(&request.body, "{\"requirements\":[");
    lch_buffer_add(&request.body, requirements.data, requirements.size);
    lch_buffer_string(&request.body, "],\"updates\":[");
    lch_buffer_add(&request.body, updates.data, updates.size);
    lch_buffer_byte(&request.body, ']');
    lch_rest_put_identifier(&request.body, "identifier", name->namespace, name->name);
    lch_buffer_byte(&request.body, '}');
    table_reply reply;
    LCH_TRY(fetch(ctx, arena, name->catalog, &request, &reply, err));
    *out = reply.table;
    return LOCHAN_OK;
}

typedef struct lch_visited_table {
    struct lch_visited_table *next;
    char location[];
} visited_table;

void lch_rest_forget_visits(void *client) {
    for (visited_table *table = ((lch_rest_client *)client)->visited, *next; table; table = next) {
        next = table->next;
        lch_free(table);
    }
}

lochan_status lch_catalog_grant_storage(lch_context *ctx, lch_catalog *catalog,
                                        const char *namespace, const char *name,
                                        const char *location, lochan_error *err) {
    if (!lch_catalog_is_rest(catalog))
        return LOCHAN_OK;
    lch_rest_client *client = catalog->state;
    visited_table *table;
    for (table = client->visited; table; table = table->next)
        if (strcmp(table->location, location) == 0)
            return LOCHAN_OK;
    const lch_rest_name wanted = {catalog, namespace, name};
    lch_arena arena = {0};
    table_reply reply;
    lochan_status status = fetch_table(ctx, &arena, &wanted, "refs", &reply, err);
    if (status == LOCHAN_OK)
        status = grant(ctx, &arena, &wanted, NULL, &reply, err);
    lch_arena_free(&arena);
    LCH_TRY(status);
    LCH_NEED(table = lch_alloc(sizeof *table + strlen(location) + 1));
    memcpy(table->location, location, strlen(location) + 1);
    table->next = client->visited;
    while (!atomic_compare_exchange_weak(&client->visited, &table->next, table))
        continue;
    return LOCHAN_OK;
}
