#include "format/iceberg/metadata.h"

#include "catalog/catalog.h"
#include "format/iceberg/iceberg.h"
#include "format/iceberg/name_mapping.h"
#include "format/iceberg/schema.h"
#include "format/iceberg/spec.h"
#include "storage/same_folder.h"

#include <inttypes.h>
#include <stdlib.h>

const char *const lch_log_keys[LCH_LOG_KINDS] = {"snapshots", "snapshot-log", "metadata-log"};

static lochan_status parse_entry_members(lch_arena *arena, lch_log_kind kind, json_object *json,
                                         lch_log_entry *out, lochan_error *err) {
    LCH_TRY(lch_json_need_int64(json, "timestamp-ms", &out->timestamp_ms, err));
    if (out->timestamp_ms < 0 || out->timestamp_ms > INT64_MAX / 2000)
        return lch_fail(err, LOCHAN_CORRUPT, "\"timestamp-ms\" is out of range");
    if (kind == LCH_METADATA_LOG)
        return lch_json_need_text(arena, json, "metadata-file", &out->path, err);
    LCH_TRY(lch_json_need_int64(json, "snapshot-id", &out->snapshot_id, err));
    if (kind == LCH_SNAPSHOT_LOG)
        return LOCHAN_OK;
    out->parent_id = out->schema_id = -1;
    LCH_TRY(lch_json_int64(json, "parent-snapshot-id", &out->parent_id, err));
    out->has_parent = out->parent_id != -1;
    LCH_TRY(lch_json_int64(json, "sequence-number", &out->sequence, err));
    LCH_TRY(lch_json_int32(json, "schema-id", &out->schema_id, err));
    LCH_TRY(lch_json_text(arena, lch_json_get(json, "summary"), "operation", &out->operation, err));
    if (lch_json_get(json, "manifests"))
        return lch_json_text(arena, json, "manifest-list", &out->path, err);
    return lch_json_need_text(arena, json, "manifest-list", &out->path, err);
}

static lochan_status parse_entry(lch_arena *arena, lch_log_kind kind, lch_log_entry *entry,
                                 lochan_error *err) {
    lch_arena scratch = {0};
    json_object *json;
    lochan_status status = lch_json_parse(&scratch, entry->text, &json, err);
    if (status == LOCHAN_OK)
        status = parse_entry_members(arena, kind, json, entry, err);
    lch_arena_free(&scratch);
    return lch_error_at(err, status, "%s", lch_log_keys[kind]);
}

static lochan_status copy_entry(lch_arena *arena, const lch_log_entry *from, lch_log_entry *out,
                                lochan_error *err) {
    lch_span text = out->text;
    *out = *from;
    out->text = text;
    if (from->operation)
        LCH_NEED(out->operation = lch_arena_string(arena, from->operation));
    if (from->path)
        LCH_NEED(out->path = lch_arena_string(arena, from->path));
    return LOCHAN_OK;
}

/* A commit drops entries and adds others at the end, so one pass over `known` finds all the rest.
 */
static lochan_status parse_log(lch_arena *arena, lch_arena *scratch, lch_log_kind kind,
                               lch_span text, lch_log known, lch_log *out, lochan_error *err) {
    lch_json_part *parts;
    if (lch_span_is(text, "null"))
        return LOCHAN_OK;
    LCH_TRY(lch_json_split(scratch, text, '[', &parts, &out->count, err));
    LCH_NEW(arena, out->entries, out->count);
    size_t next = 0;
    for (size_t i = 0; i < out->count; i++) {
        lch_log_entry *entry = &out->entries[i];
        entry->text = parts[i].value;
        while (next < known.count && !lch_span_equal(known.entries[next].text, entry->text))
            next++;
        LCH_TRY(next < known.count ? copy_entry(arena, &known.entries[next++], entry, err)
                                   : parse_entry(arena, kind, entry, err));
    }
    return LOCHAN_OK;
}

static lch_log_kind log_kind_of(lch_span key) {
    lch_log_kind kind = 0;
    while (kind < LCH_LOG_KINDS && !lch_span_equal(key, lch_span_of(lch_log_keys[kind])))
        kind++;
    return kind;
}

static lochan_status split_document(lch_table *table, lch_arena *scratch, const lch_table *previous,
                                    lochan_error *err) {
    lch_metadata *metadata = table->native;
    lch_json_part *parts;
    size_t count;
    LCH_TRY(lch_json_split(scratch, metadata->text, '{', &parts, &count, err));
    lch_buffer head = {0};
    lch_buffer_byte(&head, '{');
    for (size_t i = 0; i < count; i++) {
        if (log_kind_of(parts[i].key) < LCH_LOG_KINDS)
            continue;
        const char *start = parts[i].key.data - 1;
        lch_json_comma(&head);
        lch_buffer_add(&head, start, (size_t)(parts[i].value.data - start) + parts[i].value.size);
    }
    lch_buffer_byte(&head, '}');
    metadata->head.size = head.size;
    LCH_NEED(metadata->head.data = lch_buffer_finish(&head, &table->arena));
    for (size_t i = 0; i < count; i++) {
        lch_log_kind kind = log_kind_of(parts[i].key);
        if (kind == LCH_LOG_KINDS)
            continue;
        lch_log known = previous ? lch_metadata_of(previous)->logs[kind] : (lch_log){0};
        LCH_TRY(parse_log(&table->arena, scratch, kind, parts[i].value, known,
                          &metadata->logs[kind], err));
    }
    return LOCHAN_OK;
}

static const lch_field *find_schema(const lch_metadata *metadata, int32_t id) {
    for (size_t i = metadata->schema_count; i-- > 0;)
        if (metadata->schemas[i].id == id)
            return &metadata->schemas[i].root;
    return NULL;
}

const lch_field *lch_metadata_field(const lch_table *table, int32_t id) {
    const lch_metadata *metadata = lch_metadata_of(table);
    if (id == LCH_NO_ID)
        return NULL;
    const lch_field *field = lch_field_by_id(table->schema, id);
    for (size_t i = metadata->schema_count; !field && i-- > 0;)
        field = lch_field_by_id(&metadata->schemas[i].root, id);
    return field;
}

static lochan_status parse_schemas(lch_table *table, json_object *head, lochan_error *err) {
    lch_metadata *metadata = table->native;
    json_object *list = NULL, *only = NULL;
    LCH_TRY(lch_json_member(head, "schemas", json_type_array, &list, err));
    if (!list)
        LCH_TRY(lch_json_need(head, "schema", json_type_object, &only, err));
    metadata->schema_count = list ? lch_json_count(list) : 1;
    LCH_NEW(&table->arena, metadata->schemas, metadata->schema_count);
    LCH_TRY(lch_json_need_int32(head, "last-column-id", &table->last_field_id, err));
    for (size_t i = 0; i < metadata->schema_count; i++) {
        json_object *json = list ? lch_json_at(list, i) : only;
        lch_numbered_schema *schema = &metadata->schemas[i];
        LCH_TRY(lch_json_int32(json, "schema-id", &schema->id, err));
        LCH_TRY(lch_iceberg_schema_parse(&table->arena, json, &schema->root, err));
        table->last_field_id = LCH_MAX(table->last_field_id, lch_field_max_id(&schema->root));
        table->schema_id = schema->id;
    }
    if (list)
        LCH_TRY(lch_json_need_int32(head, "current-schema-id", &table->schema_id, err));
    if (!(table->schema = find_schema(metadata, table->schema_id)))
        return lch_fail(err, LOCHAN_CORRUPT, "the current schema %d is missing", table->schema_id);
    return LOCHAN_OK;
}

static int compare_versions(const void *left, const void *right) {
    const lch_version *a = left, *b = right;
    if (a->sequence != b->sequence)
        return a->sequence < b->sequence ? -1 : 1;
    if (a->timestamp_ms != b->timestamp_ms)
        return a->timestamp_ms < b->timestamp_ms ? -1 : 1;
    return (a->native > b->native) - (a->native < b->native);
}

static lochan_status list_versions(lch_table *table, lochan_error *err) {
    lch_metadata *metadata = table->native;
    const lch_log *snapshots = &metadata->logs[LCH_SNAPSHOTS];
    lch_version *versions;
    LCH_NEW(&table->arena, versions, snapshots->count);
    for (size_t i = 0; i < snapshots->count; i++) {
        const lch_log_entry *entry = &snapshots->entries[i];
        const lch_field *schema = find_schema(metadata, entry->schema_id);
        const char *operation = entry->operation ? entry->operation : "overwrite";
        versions[i] = (lch_version){.id = entry->snapshot_id,
                                    .parent_id = entry->parent_id,
                                    .has_parent = entry->has_parent,
                                    .sequence = entry->sequence,
                                    .timestamp_ms = entry->timestamp_ms,
                                    .operation = operation,
                                    .keeps_rows = strcmp(operation, "replace") == 0,
                                    .schema = schema ? schema : table->schema,
                                    .native = entry};
        metadata->last_sequence = LCH_MAX(metadata->last_sequence, entry->sequence);
    }
    qsort(versions, snapshots->count, sizeof *versions, compare_versions);
    table->versions = versions;
    table->version_count = snapshots->count;

    const lch_log *log = &metadata->logs[LCH_SNAPSHOT_LOG];
    lch_history_entry *history;
    LCH_NEW(&table->arena, history, log->count);
    for (size_t i = 0; i < log->count; i++)
        history[i] = (lch_history_entry){log->entries[i].timestamp_ms, log->entries[i].snapshot_id};
    table->history = history;
    table->history_count = log->count;
    return LOCHAN_OK;
}

static lochan_status parse_ref(lch_table *table, const char *name, json_object *json, lch_ref *out,
                               lochan_error *err) {
    LCH_NEED(out->name = lch_arena_string(&table->arena, name));
    out->is_tag = lch_span_is(lch_json_span(lch_json_get(json, "type")), "tag");
    LCH_TRY(lch_json_need_int64(json, "snapshot-id", &out->version_id, err));
    LCH_TRY(lch_json_int64(json, "max-ref-age-ms", &out->max_age_ms, err));
    LCH_TRY(lch_json_int64(json, "max-snapshot-age-ms", &out->max_version_age_ms, err));
    LCH_TRY(lch_json_int64(json, "min-snapshots-to-keep", &out->min_versions, err));
    if (!lch_utf8_valid(lch_span_of(name)))
        return lch_fail(err, LOCHAN_CORRUPT, "the name of a branch or tag is not UTF-8");
    if (!lch_table_version(table, out->version_id))
        return lch_fail(err, LOCHAN_CORRUPT, "the snapshot of the branch or tag %s is missing",
                        name);
    return LOCHAN_OK;
}

static lochan_status parse_refs(lch_table *table, json_object *head, lochan_error *err) {
    json_object *members = NULL;
    lch_ref *refs;
    LCH_TRY(lch_json_member(head, "refs", json_type_object, &members, err));
    LCH_NEW(&table->arena, refs, 1 + (members ? (size_t)json_object_object_length(members) : 0));
    table->refs = refs;
    if (members) {
        struct json_object_iter member;
        json_object_object_foreachC(members, member) {
            LCH_TRY(parse_ref(table, member.key, member.val, &refs[table->ref_count++], err));
        }
    }
    const lch_ref *main_branch = lch_table_ref(table, "main");
    int64_t current = main_branch ? main_branch->version_id : -1;
    LCH_TRY(lch_json_int64(head, "current-snapshot-id", &current, err));
    if (main_branch && main_branch->version_id != current)
        return lch_fail(err, LOCHAN_CORRUPT, "the current snapshot is not that of the main branch");
    if (current == -1)
        return LOCHAN_OK;
    if (!(table->current = lch_table_version(table, current)))
        return lch_fail(err, LOCHAN_CORRUPT, "the current snapshot %" PRId64 " is missing",
                        current);
    if (!main_branch)
        refs[table->ref_count++] = (lch_ref){.name = "main", .version_id = current};
    return LOCHAN_OK;
}

/* Writers spell one relative location in several ways: x, ./x and file://x. */
static const char *bare_path(const char *path) {
    if (lch_starts_with(path, "file:"))
        path += strlen("file:");
    while (*path == '/' || lch_starts_with(path, "./"))
        path++;
    return path;
}

const char *lch_metadata_rebase(lch_arena *arena, const lch_table *table, const char *recorded) {
    const char *moved_from = lch_metadata_of(table)->moved_from;
    if (!moved_from)
        return recorded;
    const char *prefix = bare_path(moved_from), *path = bare_path(recorded);
    size_t size = strlen(prefix);
    if (strncmp(path, prefix, size) != 0 || path[size] != '/')
        return recorded;
    return lch_arena_printf(arena, "%s%s", table->location, path + size);
}

/* Goes on under the recorded location, so that no commit or clean-up depends on the link. */
static lochan_status leave_link(lch_table *table, lochan_error *err) {
    lch_metadata *metadata = table->native;
    if (!metadata->is_directory)
        return LOCHAN_OK; /* its catalog knows the file by this very path */
    table->metadata_location = metadata->path = lch_arena_printf(
        &table->arena, "%s/metadata/%s", table->location, lch_path_name(metadata->path));
    return LCH_GOT(metadata->path);
}

/* A table has moved if its metadata folder is not where its metadata says. */
static lochan_status settle_location(lch_table *table, json_object *head, lochan_error *err) {
    lch_arena *arena = &table->arena;
    const char *recorded, *file, *folder, *root, *expected;
    LCH_TRY(lch_json_need_text(arena, head, "location", &recorded, err));
    lch_span trimmed = lch_span_of(recorded);
    while (trimmed.size > 1 && trimmed.data[trimmed.size - 1] == '/')
        trimmed.size--;
    LCH_NEED(table->location = lch_arena_text(arena, trimmed));
    LCH_NEED(file = lch_path_normal(arena, table->metadata_location));
    LCH_NEED(folder = lch_path_parent(arena, file));
    LCH_NEED(root = lch_path_parent(arena, folder));
    LCH_NEED(expected = lch_path_normal(arena, table->location));
    if (strcmp(lch_path_name(folder), "metadata") != 0 || strcmp(root, expected) == 0)
        return LOCHAN_OK;
    if (lch_storage_same_folder(root, expected))
        return leave_link(table, err);
    const char *custom = lch_options_get(&table->properties, "write.metadata.path", NULL);
    if (custom)
        LCH_NEED(custom = lch_path_normal(arena, custom));
    if (!custom || strcmp(custom, folder) != 0) {
        ((lch_metadata *)table->native)->moved_from = table->location;
        table->location = root;
    }
    return LOCHAN_OK;
}

static const char *why_read_only(const lch_table *table) {
    if (lch_metadata_of(table)->moved_from)
        return "it was moved or copied, and its metadata names the original's files; copy its rows "
               "with CREATE TABLE ... AS SELECT";
    if (table->format_version > 2)
        return "Lochan reads Iceberg format version 3 but does not write it; copy its rows with "
               "CREATE TABLE ... AS SELECT";
    if (!lch_spec_is_known(table->spec))
        return "it is partitioned by a transform that Lochan does not know";
    for (size_t i = 0; i < table->version_count; i++)
        if (table->versions[i].id < 0)
            return "it has a snapshot id outside the range of 63 bits";
    return NULL;
}

static lochan_status parse_head(lch_table *table, json_object *head, lochan_error *err) {
    lch_metadata *metadata = table->native;
    lch_arena *arena = &table->arena;
    LCH_TRY(lch_json_need_int32(head, "format-version", &table->format_version, err));
    if (table->format_version < 1 || table->format_version > 3)
        return lch_fail(err, LOCHAN_UNSUPPORTED,
                        "Iceberg format version %d is not supported; Lochan reads 1 to 3",
                        table->format_version);
    LCH_TRY(lch_json_options(arena, head, "properties", &table->properties, err));
    if (lch_options_get(&table->properties, "encryption.key-id", NULL))
        return lch_fail(err, LOCHAN_UNSUPPORTED, "encrypted Iceberg tables are not supported");
    LCH_TRY(settle_location(table, head, err));
    table->identity = table->location;
    LCH_TRY(lch_json_text(arena, head, "table-uuid", &table->identity, err));
    LCH_TRY(lch_json_int64(head, "last-sequence-number", &metadata->last_sequence, err));
    LCH_TRY(lch_json_need_int64(head, "last-updated-ms", &metadata->last_updated_ms, err));
    LCH_TRY(parse_schemas(table, head, err));
    LCH_TRY(lch_specs_parse(table, head, err));
    LCH_TRY(lch_sort_orders_parse(table, head, err));
    LCH_TRY(lch_name_mapping_parse(table, err));
    LCH_TRY(list_versions(table, err));
    if (metadata->last_sequence == INT64_MAX || metadata->last_updated_ms > INT64_MAX / 2000)
        return lch_fail(err, LOCHAN_CORRUPT, "its sequence number or time is out of range");
    return parse_refs(table, head, err);
}

lochan_status lch_metadata_new_table(const lch_address *address, lch_table **out,
                                     lochan_error *err) {
    *out = NULL;
    LCH_TRY(lch_table_new(&lch_iceberg_format, address, out, err));
    LCH_NEED((*out)->native = lch_arena_array(&(*out)->arena, 1, sizeof(lch_metadata)));
    return lch_catalog_keep(&(*out)->arena, address->catalog, err);
}

static lochan_status fill_table(lch_table *table, lch_arena *scratch, const lch_metadata_file *file,
                                lch_span text, const lch_table *previous, lochan_error *err) {
    lch_metadata *metadata = table->native;
    json_object *head;
    metadata->is_directory = file->is_directory;
    metadata->text.size = text.size;
    LCH_NEED(metadata->text.data = lch_arena_text(&table->arena, text));
    LCH_NEED(metadata->path = lch_arena_string(&table->arena, file->path));
    table->metadata_location = metadata->path;
    LCH_TRY(split_document(table, scratch, previous, err));
    LCH_TRY(lch_json_parse(scratch, metadata->head, &head, err));
    LCH_TRY(parse_head(table, head, err));
    const char *read_only = why_read_only(table);
    table->can = (lch_abilities){.evolve_spec = true,
                                 .refs = true,
                                 .delete_positions = table->format_version > 1,
                                 .read_only = read_only ? read_only : file->read_only};
    return LOCHAN_OK;
}

lochan_status lch_metadata_parse(const lch_address *address, const lch_metadata_file *file,
                                 lch_span text, const lch_table *previous, lch_table **out,
                                 lochan_error *err) {
    lch_arena scratch = {0};
    lch_table *table;
    lochan_status status = lch_metadata_new_table(address, &table, err);
    if (status == LOCHAN_OK)
        status = fill_table(table, &scratch, file, text, previous, err);
    lch_arena_free(&scratch);
    if (status == LOCHAN_OK)
        *out = table;
    else
        lch_table_release(table);
    return status;
}

lochan_status lch_iceberg_metadata_json(lch_arena *arena, const lch_table *table, const char **out,
                                        lochan_error *err) {
    return LCH_GOT(*out = lch_arena_text(arena, lch_metadata_of(table)->text));
}
