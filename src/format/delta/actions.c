#include "format/delta/actions.h"

#include "base/hash.h"
#include "base/number.h"
#include "base/percent.h"
#include "codec/json.h"
#include "codec/json_cursor.h"

static lch_span decoded(char *out, const char *uri) {
    return (lch_span){out, lch_percent_decode(out, lch_span_of(uri))};
}

lochan_status lch_delta_file_identify(lch_arena *arena, lch_delta_file *file, lochan_error *err) {
    if (!file->path || !file->path[0])
        return lch_fail(err, LOCHAN_CORRUPT, "a file has no path");
    if (file->kind == LCH_DELTA_ADD && file->bytes < 0)
        return lch_fail(err, LOCHAN_CORRUPT, "an added file has no size");
    const lch_delta_vector *vector = file->vector;
    if (vector && (!vector->address || !vector->storage || vector->bytes < 0 || vector->rows < 0))
        return lch_fail(err, LOCHAN_CORRUPT, "a deletion vector is not fully described");
    lch_span path = lch_span_of(file->path);
    if (memchr(path.data, '%', path.size)) {
        char *room;
        LCH_NEED(room = lch_arena_bytes(arena, path.size));
        path = decoded(room, file->path);
    }
    file->path_hash = lch_hash_bytes(path);
    return LOCHAN_OK;
}

lch_span lch_delta_plain_text(lch_arena *arena, const char *text) {
    if (!strchr(text, LCH_JSON_NUL[0]))
        return lch_span_of(text);
    char *plain = lch_arena_string(arena, text);
    size_t size = 0;
    for (const char *at = text; plain && *at; at++) {
        bool is_nul = lch_starts_with(at, LCH_JSON_NUL);
        plain[size++] = is_nul ? '\0' : *at;
        at += is_nul;
    }
    return (lch_span){plain, size};
}

static char take_decoded(const char **uri) {
    const char *at = *uri;
    bool coded = at[0] == '%' && lch_hex_digit(at[1]) >= 0 && lch_hex_digit(at[2]) >= 0;
    *uri += coded ? 3 : 1;
    return coded ? (char)(lch_hex_digit(at[1]) * 16 + lch_hex_digit(at[2])) : *at;
}

/* Writers differ in which characters they escape. */
static bool same_uri(const char *a, const char *b) {
    while (*a && *b)
        if (take_decoded(&a) != take_decoded(&b))
            return false;
    return !*a && !*b;
}

bool lch_delta_same_file(const lch_delta_file *a, const lch_delta_file *b) {
    if (a->path_hash != b->path_hash || !same_uri(a->path, b->path))
        return false;
    if (!a->vector || !b->vector)
        return !a->vector && !b->vector;
    return a->vector->storage == b->vector->storage && a->vector->offset == b->vector->offset &&
           strcmp(a->vector->address, b->vector->address) == 0;
}

/* File actions are many, so they are read with a cursor, and their strings decoded in place. */

static lch_span take_text(lch_json_cursor *cursor) {
    if (lch_json_take_null(cursor))
        return (lch_span){0};
    char *text = (char *)cursor->at;
    size_t size = lch_json_take_string(cursor, text);
    return cursor->failed ? (lch_span){0} : (lch_span){text, size};
}

/* A few writers leave the quotes off a number. */
static lochan_status take_map_value(lch_arena *arena, lch_json_cursor *cursor, const char **out,
                                    lochan_error *err) {
    char first = lch_json_peek(cursor);
    if (first != '"' && first != 'n')
        return LCH_GOT(*out = lch_arena_text(arena, lch_json_take_value(cursor)));
    *out = take_text(cursor).data;
    return LOCHAN_OK;
}

static lochan_status take_map(lch_arena *arena, lch_json_cursor *cursor, lch_options *out,
                              lochan_error *err) {
    lch_span key;
    LCH_JSON_EACH_MEMBER(cursor, &key) {
        lch_json_cursor name = lch_json_cursor_at_key(key);
        lch_option entry = {take_text(&name).data};
        cursor->failed |= name.failed;
        LCH_TRY(take_map_value(arena, cursor, &entry.value, err));
        LCH_PUSH(arena, out->items, out->count, entry);
    }
    return LOCHAN_OK;
}

static lochan_status take_vector(lch_arena *arena, lch_json_cursor *cursor,
                                 const lch_delta_vector **out, lochan_error *err) {
    if (lch_json_take_null(cursor))
        return LOCHAN_OK;
    lch_delta_vector vector = {.offset = LCH_DELTA_ABSENT, .bytes = -1, .rows = -1};
    lch_span key, storage = {0};
    LCH_JSON_EACH_MEMBER(cursor, &key) {
        if (LCH_JSON_KEY_IS(key, "storageType"))
            storage = take_text(cursor);
        else if (LCH_JSON_KEY_IS(key, "pathOrInlineDv"))
            vector.address = take_text(cursor).data;
        else if (LCH_JSON_KEY_IS(key, "offset"))
            lch_json_take_int64(cursor, &vector.offset);
        else if (LCH_JSON_KEY_IS(key, "sizeInBytes"))
            lch_json_take_int64(cursor, &vector.bytes);
        else if (LCH_JSON_KEY_IS(key, "cardinality"))
            lch_json_take_int64(cursor, &vector.rows);
        else
            lch_json_take_value(cursor);
    }
    vector.storage = storage.size == 1 ? storage.data[0] : '\0';
    return LCH_GOT(*out = lch_arena_copy(arena, &vector, sizeof vector));
}

static lochan_status take_file_member(lch_arena *arena, lch_json_cursor *cursor, lch_span key,
                                      lch_delta_file *file, lochan_error *err) {
    if (LCH_JSON_KEY_IS(key, "partitionValues")) {
        file->has_partition = lch_json_peek(cursor) == '{';
        return take_map(arena, cursor, &file->partition, err);
    }
    if (LCH_JSON_KEY_IS(key, "tags"))
        return take_map(arena, cursor, &file->tags, err);
    if (LCH_JSON_KEY_IS(key, "deletionVector"))
        return take_vector(arena, cursor, &file->vector, err);
    if (LCH_JSON_KEY_IS(key, "path"))
        file->path = take_text(cursor).data;
    else if (LCH_JSON_KEY_IS(key, "stats"))
        file->stats = take_text(cursor);
    else if (LCH_JSON_KEY_IS(key, "size"))
        lch_json_take_int64(cursor, &file->bytes);
    else if (LCH_JSON_KEY_IS(key, "modificationTime") || LCH_JSON_KEY_IS(key, "deletionTimestamp"))
        lch_json_take_int64(cursor, &file->timestamp_ms);
    else if (LCH_JSON_KEY_IS(key, "dataChange"))
        lch_json_take_bool(cursor, &file->data_change);
    else if (LCH_JSON_KEY_IS(key, "baseRowId"))
        lch_json_take_int64(cursor, &file->base_row_id);
    else if (LCH_JSON_KEY_IS(key, "defaultRowCommitVersion"))
        lch_json_take_int64(cursor, &file->default_row_commit_version);
    else if (LCH_JSON_KEY_IS(key, "clusteringProvider"))
        file->clustering_provider = take_text(cursor).data;
    else
        lch_json_take_value(cursor);
    return LOCHAN_OK;
}

static lochan_status take_file(lch_arena *arena, lch_json_cursor *cursor, lch_delta_file_kind kind,
                               lch_delta_actions *out, lochan_error *err) {
    lch_delta_file *file;
    lch_span key;
    LCH_NEED(file = lch_arena_bytes(arena, sizeof *file));
    *file = (lch_delta_file){kind,
                             .data_change = kind != LCH_DELTA_CDC,
                             .bytes = LCH_DELTA_ABSENT,
                             .timestamp_ms = LCH_DELTA_ABSENT,
                             .base_row_id = LCH_DELTA_ABSENT,
                             .default_row_commit_version = LCH_DELTA_ABSENT};
    LCH_JSON_EACH_MEMBER(cursor, &key) {
        LCH_TRY(take_file_member(arena, cursor, key, file, err));
    }
    if (cursor->failed)
        return LOCHAN_OK;
    LCH_TRY(lch_delta_file_identify(arena, file, err));
    LCH_PUSH(arena, out->files, out->file_count, file);
    out->changes_data |= file->data_change;
    return LOCHAN_OK;
}

static lochan_status copy_text(lch_arena *arena, lch_span value, const char **out,
                               lochan_error *err) {
    lch_json_cursor cursor = lch_json_cursor_over(value);
    char *text;
    LCH_NEW(arena, text, value.size + 1);
    lch_span content = {text, lch_json_take_string(&cursor, text)};
    *out = !cursor.failed && lch_utf8_valid(content) ? text : NULL;
    return LOCHAN_OK;
}

/* Writers may put anything here, so a member of another type is ignored. */
static lochan_status read_commit_info(lch_arena *arena, lch_span json, lch_delta_commit_info *out,
                                      lochan_error *err) {
    lch_json_cursor cursor = lch_json_cursor_over(json);
    lch_span key;
    *out = (lch_delta_commit_info){json, .in_commit_ms = LCH_DELTA_ABSENT};
    LCH_JSON_EACH_MEMBER(&cursor, &key) {
        lch_span value = lch_json_take_value(&cursor);
        int64_t number;
        if (LCH_JSON_KEY_IS(key, "operation"))
            LCH_TRY(copy_text(arena, value, &out->operation, err));
        else if (LCH_JSON_KEY_IS(key, "txnId"))
            LCH_TRY(copy_text(arena, value, &out->transaction_id, err));
        else if (LCH_JSON_KEY_IS(key, "inCommitTimestamp") && lch_parse_int64(value, &number))
            out->in_commit_ms = number;
    }
    return LOCHAN_OK;
}

/* The other actions are few, and are read as trees. */

static lochan_status read_names(lch_arena *arena, const json_object *object, const char *key,
                                const char ***names, size_t *count, lochan_error *err) {
    json_object *list = NULL;
    LCH_TRY(lch_json_member(object, key, json_type_array, &list, err));
    for (size_t i = 0; i < lch_json_count(list); i++) {
        lch_span name = lch_json_span(lch_json_at(list, i));
        if (!json_object_is_type(lch_json_at(list, i), json_type_string) || !lch_utf8_valid(name))
            return lch_fail(err, LOCHAN_CORRUPT, "\"%s\" holds something other than names", key);
        const char *copy = lch_arena_text(arena, name);
        LCH_NEED(copy);
        LCH_PUSH(arena, *names, *count, copy);
    }
    return LOCHAN_OK;
}

typedef struct {
    lch_span text;
    json_object *tree;
} parsed_action;

static lochan_status read_protocol(lch_arena *arena, parsed_action action, lch_delta_actions *out,
                                   lochan_error *err) {
    lch_delta_protocol *protocol;
    LCH_NEW(arena, protocol, 1);
    out->protocol = protocol;
    LCH_TRY(lch_json_need_int32(action.tree, "minReaderVersion", &protocol->reader_version, err));
    LCH_TRY(lch_json_need_int32(action.tree, "minWriterVersion", &protocol->writer_version, err));
    LCH_TRY(read_names(arena, action.tree, "readerFeatures", &protocol->reader_features,
                       &protocol->reader_feature_count, err));
    return read_names(arena, action.tree, "writerFeatures", &protocol->writer_features,
                      &protocol->writer_feature_count, err);
}

static lochan_status read_metadata(lch_arena *arena, parsed_action action, lch_delta_actions *out,
                                   lochan_error *err) {
    lch_delta_metadata *metadata;
    LCH_NEW(arena, metadata, 1);
    *metadata = (lch_delta_metadata){action.text, .created_ms = LCH_DELTA_ABSENT};
    out->metadata = metadata;
    json_object *provider = lch_json_get(lch_json_get(action.tree, "format"), "provider");
    if (provider && !lch_span_is(lch_json_span(provider), "parquet"))
        return lch_fail(err, LOCHAN_UNSUPPORTED, "the data files are '%.*s', not Parquet",
                        LCH_SHOW(lch_json_span(provider)));
    LCH_TRY(lch_json_need_text(arena, action.tree, "id", &metadata->id, err));
    LCH_TRY(lch_json_text(arena, action.tree, "name", &metadata->name, err));
    LCH_TRY(lch_json_text(arena, action.tree, "description", &metadata->description, err));
    LCH_TRY(lch_json_text(arena, action.tree, "schemaString", &metadata->schema_json, err));
    LCH_TRY(lch_json_int64(action.tree, "createdTime", &metadata->created_ms, err));
    LCH_TRY(lch_json_options(arena, action.tree, "configuration", &metadata->configuration, err));
    return read_names(arena, action.tree, "partitionColumns", &metadata->partition_columns,
                      &metadata->partition_count, err);
}

static lochan_status read_transaction(lch_arena *arena, parsed_action action,
                                      lch_delta_actions *out, lochan_error *err) {
    lch_delta_transaction transaction = {.updated_ms = LCH_DELTA_ABSENT};
    LCH_TRY(lch_json_need_text(arena, action.tree, "appId", &transaction.application, err));
    LCH_TRY(lch_json_need_int64(action.tree, "version", &transaction.version, err));
    LCH_TRY(lch_json_int64(action.tree, "lastUpdated", &transaction.updated_ms, err));
    LCH_PUSH(arena, out->transactions, out->transaction_count, transaction);
    return LOCHAN_OK;
}

static lochan_status read_domain(lch_arena *arena, parsed_action action, lch_delta_actions *out,
                                 lochan_error *err) {
    lch_delta_domain domain = {.configuration = ""};
    LCH_TRY(lch_json_need_text(arena, action.tree, "domain", &domain.name, err));
    LCH_TRY(lch_json_text(arena, action.tree, "configuration", &domain.configuration, err));
    LCH_TRY(lch_json_bool(action.tree, "removed", &domain.removed, err));
    LCH_PUSH(arena, out->domains, out->domain_count, domain);
    return LOCHAN_OK;
}

static lochan_status read_sidecar(lch_arena *arena, parsed_action action, lch_delta_actions *out,
                                  lochan_error *err) {
    const char *path;
    LCH_TRY(lch_json_need_text(arena, action.tree, "path", &path, err));
    LCH_PUSH(arena, out->sidecars, out->sidecar_count, path);
    return LOCHAN_OK;
}

/* Actions of other names are ignored, as the protocol asks. */
static lochan_status read_tree(lch_arena *arena, lch_span name, lch_span text,
                               lch_delta_actions *out, lochan_error *err) {
    static const struct {
        const char *name;
        lochan_status (*read)(lch_arena *, parsed_action, lch_delta_actions *, lochan_error *);
    } readers[] = {{"protocol", read_protocol},
                   {"metaData", read_metadata},
                   {"txn", read_transaction},
                   {"domainMetadata", read_domain},
                   {"sidecar", read_sidecar}};
    for (size_t i = 0; i < LCH_COUNT(readers); i++) {
        if (!lch_span_equal(name, lch_span_of(readers[i].name)))
            continue;
        lch_arena scratch = {0};
        parsed_action action = {text};
        lochan_status status = lch_json_parse(&scratch, text, &action.tree, err);
        if (status == LOCHAN_OK)
            status = readers[i].read(arena, action, out, err);
        lch_arena_free(&scratch);
        return lch_error_at(err, status, "%s", readers[i].name);
    }
    return LOCHAN_OK;
}

static lochan_status take_action(lch_arena *arena, lch_json_cursor *cursor, lch_span name,
                                 lch_delta_actions *out, lochan_error *err) {
    if (lch_json_take_null(cursor))
        return LOCHAN_OK;
    if (LCH_JSON_KEY_IS(name, "add"))
        return take_file(arena, cursor, LCH_DELTA_ADD, out, err);
    if (LCH_JSON_KEY_IS(name, "remove"))
        return take_file(arena, cursor, LCH_DELTA_REMOVE, out, err);
    if (LCH_JSON_KEY_IS(name, "cdc"))
        return take_file(arena, cursor, LCH_DELTA_CDC, out, err);
    lch_span text = lch_json_take_value(cursor);
    if (cursor->failed)
        return LOCHAN_OK;
    if (LCH_JSON_KEY_IS(name, "commitInfo"))
        return read_commit_info(arena, text, &out->info, err);
    return read_tree(arena, name, text, out, err);
}

static lochan_status take_line(lch_arena *arena, lch_json_cursor *cursor, lch_delta_actions *out,
                               lochan_error *err) {
    lch_span name;
    LCH_JSON_EACH_MEMBER(cursor, &name) {
        LCH_TRY(take_action(arena, cursor, name, out, err));
    }
    return cursor->failed
               ? lch_fail(err, LOCHAN_CORRUPT, "invalid JSON: it is cut short or damaged")
               : LOCHAN_OK;
}

// NOLINTNEXTLINE(readability-non-const-parameter): take_text writes to it
lochan_status lch_delta_actions_parse(lch_arena *arena, char *text, size_t size,
                                      lch_delta_actions *out, lochan_error *err) {
    lch_json_cursor cursor = lch_json_cursor_over((lch_span){text, size});
    if (!out->info.json.size)
        out->info.in_commit_ms = LCH_DELTA_ABSENT;
    for (size_t number = 1; lch_json_peek(&cursor) || cursor.at < cursor.end; number++)
        LCH_TRY(lch_error_at(err, take_line(arena, &cursor, out, err), "action %zu", number));
    return LOCHAN_OK;
}

/* A writer may give every kind of action on each line, with null for all but one. */
static bool holds_file(lch_span line) {
    lch_json_cursor cursor = lch_json_cursor_over(line);
    lch_span name;
    return lch_json_first_member(&cursor, &name) && lch_json_peek(&cursor) == '{' &&
           (LCH_JSON_KEY_IS(name, "add") || LCH_JSON_KEY_IS(name, "remove"));
}

static bool may_change_data(lch_span line) {
    static const char key[] = "\"dataChange\":";
    const char *found = memmem(line.data, line.size, key, sizeof key - 1);
    if (!found)
        return true;
    lch_json_cursor cursor = {found + sizeof key - 1, line.data + line.size};
    return lch_json_peek(&cursor) != 'f';
}

lochan_status lch_delta_actions_skim(lch_arena *arena, lch_span text, lch_delta_actions *out,
                                     lochan_error *err) {
    lch_buffer others = {0};
    for (const char *at = text.data, *end = at + text.size; at < end;) {
        const char *stop = memchr(at, '\n', (size_t)(end - at));
        lch_span line = {at, (size_t)((stop ? stop + 1 : end) - at)};
        if (holds_file(line))
            out->changes_data = out->changes_data || may_change_data(line);
        else
            lch_buffer_add(&others, line.data, line.size);
        at += line.size;
    }
    size_t size = others.size;
    char *kept = lch_buffer_finish(&others, arena);
    LCH_NEED(kept);
    return lch_delta_actions_parse(arena, kept, size, out, err);
}
