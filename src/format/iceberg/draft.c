#include "format/iceberg/draft.h"

#include "base/map.h"
#include "base/system.h"
#include "catalog/rest.h"
#include "format/iceberg/locate.h"
#include "format/iceberg/spec.h"
#include "format/iceberg/updates.h"

#include <inttypes.h>

json_object *lch_draft_find(const json_object *list, const char *key, int32_t id) {
    for (size_t i = 0; i < lch_json_count(list); i++) {
        json_object *value = lch_json_get(lch_json_at(list, i), key);
        if (value && json_object_get_int(value) == id)
            return lch_json_at(list, i);
    }
    return NULL;
}

int32_t lch_draft_next_id(const json_object *list, const char *key, int32_t first) {
    int32_t next = first;
    for (size_t i = 0; i < lch_json_count(list); i++) {
        int32_t id = json_object_get_int(lch_json_get(lch_json_at(list, i), key));
        if (id >= next && id < INT32_MAX)
            next = id + 1;
    }
    return next;
}

lochan_status lch_draft_add_unique(json_object *list, lch_buffer *text, const char *key,
                                   bool (*same)(const json_object *, const json_object *),
                                   int32_t *id, lochan_error *err) {
    size_t last = lch_json_count(list);
    LCH_TRY(lch_json_append(list, text, err));
    for (size_t i = 0; i < last; i++) {
        if (same(lch_json_at(list, i), lch_json_at(list, last))) {
            *id = json_object_get_int(lch_json_get(lch_json_at(list, i), key));
            json_object_array_del_idx(list, last, 1);
            break;
        }
    }
    return LOCHAN_OK;
}

const char *lch_draft_property(const lch_draft *draft, const char *key, const char *fallback) {
    json_object *value = lch_json_get(lch_json_get(draft->head, "properties"), key);
    return value ? lch_json_span(value).data : fallback;
}

/* Early writers of format 1 kept one schema and one spec, and no sort order. */
static lochan_status add_missing_lists(lch_draft *draft, lochan_error *err) {
    json_object *head = draft->head, *member;
    lch_buffer text = {0};
    if (!lch_json_get(head, "schemas")) {
        member = lch_json_get(head, "schema");
        LCH_TRY(lch_json_set_int(member, "schema-id", draft->base->schema_id, err));
        LCH_TRY(lch_json_set_int(head, "current-schema-id", draft->base->schema_id, err));
        lch_buffer_byte(&text, '[');
        lch_json_write(&text, member);
        lch_buffer_byte(&text, ']');
        LCH_TRY(lch_json_set(head, "schemas", &text, err));
    }
    if (!lch_json_get(head, "partition-specs")) {
        LCH_TRY(lch_json_set_int(head, "default-spec-id", 0, err));
        lch_buffer_string(&text, "[{\"spec-id\":0,\"fields\":");
        lch_spec_write_fields(&text, draft->base->spec);
        lch_buffer_string(&text, "}]");
        LCH_TRY(lch_json_set(head, "partition-specs", &text, err));
    }
    LCH_TRY(lch_json_ensure(head, "sort-orders", json_type_array, &member, err));
    if (lch_json_count(member) == 0 && draft->base->schema) {
        LCH_TRY(lch_json_set_int(head, "default-sort-order-id", 0, err));
        lch_buffer_string(&text, "{\"order-id\":0,\"fields\":[]}");
        LCH_TRY(lch_json_append(member, &text, err));
    }
    LCH_TRY(lch_json_ensure(head, "properties", json_type_object, &member, err));
    LCH_TRY(lch_json_ensure(head, "refs", json_type_object, &member, err));
    if (draft->base->current && !lch_json_get(member, "main")) {
        lch_buffer_printf(&text, "{\"snapshot-id\":%" PRId64 ",\"type\":\"branch\"}",
                          draft->base->current->id);
        LCH_TRY(lch_json_set(member, "main", &text, err));
    }
    return lch_json_set_int(head, "last-partition-id",
                            lch_metadata_of(draft->base)->last_partition_id, err);
}

lochan_status lch_draft_log(lch_draft *draft, lch_log_kind kind, lch_log_entry entry,
                            lch_buffer *text, lochan_error *err) {
    entry.text.size = text->size;
    LCH_NEED(entry.text.data = lch_buffer_finish(text, draft->arena));
    LCH_PUSH(draft->arena, draft->logs[kind].entries, draft->logs[kind].count, entry);
    return LOCHAN_OK;
}

static lochan_status log_base_file(lch_draft *draft, lochan_error *err) {
    const char *path = draft->base->metadata_location;
    lch_buffer text = {0};
    draft->staging = (lch_staging){.active = true, .base = path};
    lch_buffer_byte(&text, '{');
    lch_json_put_int(&text, "timestamp-ms", lch_metadata_of(draft->base)->last_updated_ms);
    lch_json_put_text(&text, "metadata-file", path);
    lch_buffer_byte(&text, '}');
    return lch_draft_log(draft, LCH_METADATA_LOG, (lch_log_entry){.path = path}, &text, err);
}

lochan_status lch_draft_begin(lch_arena *arena, const lch_table *base, lch_draft *out,
                              lochan_error *err) {
    const lch_metadata *metadata = lch_metadata_of(base);
    *out = (lch_draft){.arena = arena,
                       .base = base,
                       .staging = metadata->staging,
                       .format_version = base->format_version};
    /* Java refuses logs that run backwards, and time travel needs each version to have a moment. */
    int64_t latest = metadata->last_updated_ms;
    for (lch_log_kind kind = 0; kind < LCH_LOG_KINDS; kind++) {
        for (size_t i = 0; i < metadata->logs[kind].count; i++) {
            lch_log_entry entry = metadata->logs[kind].entries[i];
            latest = LCH_MAX(latest, entry.timestamp_ms);
            LCH_PUSH(arena, out->logs[kind].entries, out->logs[kind].count, entry);
        }
    }
    int64_t clock = lch_wall_clock_ms();
    out->now_ms = LCH_MAX(clock, latest + 1);
    LCH_TRY(lch_json_parse(arena, metadata->head, &out->head, err));
    LCH_TRY(add_missing_lists(out, err));
    return metadata->staging.active ? LOCHAN_OK : log_base_file(out, err);
}

static lochan_status make_current(lch_draft *draft, int64_t snapshot_id, lochan_error *err) {
    json_object *current = lch_json_get(draft->head, "current-snapshot-id");
    if (current && json_object_get_int64(current) == snapshot_id)
        return LOCHAN_OK;
    LCH_TRY(lch_json_set_int(draft->head, "current-snapshot-id", snapshot_id, err));
    /* A snapshot in the middle of a transaction is never the current one for a reader. */
    if (draft->staging.moved_main && draft->logs[LCH_SNAPSHOT_LOG].count)
        draft->logs[LCH_SNAPSHOT_LOG].count--;
    draft->staging.moved_main = true;
    lch_buffer text = {0};
    lch_buffer_printf(&text, "{\"timestamp-ms\":%" PRId64 ",\"snapshot-id\":%" PRId64 "}",
                      draft->now_ms, snapshot_id);
    return lch_draft_log(draft, LCH_SNAPSHOT_LOG, (lch_log_entry){.snapshot_id = snapshot_id},
                         &text, err);
}

static lochan_status point_ref(lch_draft *draft, const char *name, bool is_tag, int64_t snapshot_id,
                               json_object **ref, lochan_error *err) {
    LCH_TRY(lch_json_ensure(lch_json_get(draft->head, "refs"), name, json_type_object, ref, err));
    const char *kind = is_tag ? "tag" : "branch";
    json_object *old_kind = lch_json_get(*ref, "type");
    bool is_main = strcmp(name, "main") == 0;
    if ((old_kind && !lch_span_is(lch_json_span(old_kind), kind)) || (is_main && is_tag))
        return lch_fail(err, LOCHAN_INVALID, "%s is not a %s", name, kind);
    LCH_TRY(lch_json_set_int(*ref, "snapshot-id", snapshot_id, err));
    LCH_TRY(lch_json_set_text(*ref, "type", kind, err));
    return is_main ? make_current(draft, snapshot_id, err) : LOCHAN_OK;
}

lochan_status lch_draft_move_branch(lch_draft *draft, const char *branch, int64_t snapshot_id,
                                    lochan_error *err) {
    json_object *ref;
    return point_ref(draft, branch ? branch : "main", false, snapshot_id, &ref, err);
}

static lochan_status set_retention(json_object *ref, const char *key, int64_t value,
                                   lochan_error *err) {
    json_object_object_del(ref, key);
    return value > 0 ? lch_json_set_int(ref, key, value, err) : LOCHAN_OK;
}

lochan_status lch_draft_edit_ref(lch_draft *draft, const lch_ref_edit *edit, lochan_error *err) {
    const lch_ref *wanted = &edit->ref;
    json_object *ref;
    if (edit->drop && strcmp(wanted->name, "main") == 0)
        return lch_fail(err, LOCHAN_INVALID, "the main branch cannot be dropped");
    if (edit->drop) {
        json_object_object_del(lch_json_get(draft->head, "refs"), wanted->name);
        return LOCHAN_OK;
    }
    if (!lch_table_version(draft->base, wanted->version_id))
        return lch_fail(err, LOCHAN_CONFLICT, "the snapshot %" PRId64 " is no longer in the table",
                        wanted->version_id);
    if (wanted->is_tag && (wanted->max_version_age_ms || wanted->min_versions))
        return lch_fail(err, LOCHAN_INVALID, "only a branch can have snapshot retention");
    LCH_TRY(point_ref(draft, wanted->name, wanted->is_tag, wanted->version_id, &ref, err));
    LCH_TRY(set_retention(ref, "max-ref-age-ms", wanted->max_age_ms, err));
    LCH_TRY(set_retention(ref, "max-snapshot-age-ms", wanted->max_version_age_ms, err));
    return set_retention(ref, "min-snapshots-to-keep", LCH_MIN(wanted->min_versions, INT32_MAX),
                         err);
}

static bool has_id(const lch_map *ids, int64_t id) {
    return lch_map_get(ids, (lch_span){(const char *)&id, sizeof id}) != NULL;
}

static bool names_snapshot_in(const json_object *object, const lch_map *ids) {
    return has_id(ids, json_object_get_int64(lch_json_get(object, "snapshot-id")));
}

static void drop_statistics(json_object *list, const lch_map *expired) {
    for (size_t i = lch_json_count(list); i-- > 0;)
        if (names_snapshot_in(lch_json_at(list, i), expired))
            json_object_array_del_idx(list, i, 1);
}

lochan_status lch_draft_expire(lch_draft *draft, const int64_t *ids, size_t count,
                               lochan_error *err) {
    lch_map expired = {0};
    for (size_t i = 0; i < count; i++)
        LCH_NEED(lch_map_put(&expired, draft->arena, (lch_span){(const char *)&ids[i], sizeof *ids},
                             &ids[i]));
    struct json_object_iter ref;
    json_object_object_foreachC(lch_json_get(draft->head, "refs"), ref) {
        if (names_snapshot_in(ref.val, &expired))
            return lch_fail(err, LOCHAN_CONFLICT, "%s now needs a snapshot that was to expire",
                            ref.key);
    }
    for (lch_log_kind kind = LCH_SNAPSHOTS; kind <= LCH_SNAPSHOT_LOG; kind++) {
        lch_log *log = &draft->logs[kind];
        size_t kept = 0;
        for (size_t i = 0; i < log->count; i++) {
            if (!has_id(&expired, log->entries[i].snapshot_id))
                log->entries[kept++] = log->entries[i];
            else if (kind == LCH_SNAPSHOT_LOG)
                kept = 0; /* across a gap, time travel would find the wrong snapshot */
        }
        log->count = kept;
    }
    drop_statistics(lch_json_get(draft->head, "statistics"), &expired);
    drop_statistics(lch_json_get(draft->head, "partition-statistics"), &expired);
    return LOCHAN_OK;
}

static lochan_status copy_member(json_object *head, const char *key, json_object *value,
                                 lochan_error *err) {
    lch_buffer text = {0};
    lch_json_write(&text, value);
    return lch_json_set(head, key, &text, err);
}

/* Format 1 repeats the current schema and spec, and format 2 has sequence numbers. */
static lochan_status suit_format(lch_draft *draft, lochan_error *err) {
    json_object *head = draft->head;
    LCH_TRY(lch_json_set_int(head, "format-version", draft->format_version, err));
    if (draft->format_version == 1) {
        int32_t schema_id = json_object_get_int(lch_json_get(head, "current-schema-id"));
        int32_t spec_id = json_object_get_int(lch_json_get(head, "default-spec-id"));
        json_object *schema = lch_draft_find(lch_json_get(head, "schemas"), "schema-id", schema_id);
        json_object *spec =
            lch_draft_find(lch_json_get(head, "partition-specs"), "spec-id", spec_id);
        LCH_TRY(copy_member(head, "schema", schema, err));
        return copy_member(head, "partition-spec", lch_json_get(spec, "fields"), err);
    }
    json_object_object_del(head, "schema");
    json_object_object_del(head, "partition-spec");
    if (!lch_json_get(head, "last-sequence-number"))
        LCH_TRY(lch_json_set_int(head, "last-sequence-number", 0, err));
    if (lch_json_get(head, "table-uuid"))
        return LOCHAN_OK;
    char uuid[LCH_UUID_TEXT];
    lch_uuid_new(uuid);
    return lch_json_set_text(head, "table-uuid", uuid, err);
}

/* Copies the staging into the new table, with the files before `first_kept` made obsolete. */
static lochan_status carry_staging(const lch_draft *draft, size_t first_kept, lch_table *table,
                                   lochan_error *err) {
    const lch_staging *from = &draft->staging;
    lch_staging *to = &((lch_metadata *)table->native)->staging;
    *to = *from;
    if (from->base)
        LCH_NEED(to->base = lch_arena_string(&table->arena, from->base));
    else
        table->metadata_location = NULL;
    to->obsolete_count += first_kept;
    LCH_NEW(&table->arena, to->obsolete, to->obsolete_count);
    for (size_t i = 0; i < to->obsolete_count; i++) {
        const char *path =
            i < from->obsolete_count
                ? from->obsolete[i]
                : draft->logs[LCH_METADATA_LOG].entries[i - from->obsolete_count].path;
        LCH_NEED(to->obsolete[i] = lch_arena_string(&table->arena, path));
    }
    return LOCHAN_OK;
}

static size_t first_file_to_keep(const lch_draft *draft) {
    const char *text = lch_draft_property(draft, "write.metadata.previous-versions-max", "");
    int64_t limit;
    if (!lch_parse_int64(lch_span_of(text), &limit))
        limit = 100;
    size_t count = draft->logs[LCH_METADATA_LOG].count, kept = (size_t)LCH_MAX(limit, 1);
    return count > kept ? count - kept : 0;
}

static void write_document(lch_buffer *out, const lch_draft *draft, size_t first_file) {
    lch_json_write(out, draft->head);
    out->size -= out->size > 0; /* the closing brace */
    for (lch_log_kind kind = 0; kind < LCH_LOG_KINDS; kind++) {
        const lch_log *log = &draft->logs[kind];
        lch_json_key(out, lch_log_keys[kind]);
        lch_buffer_byte(out, '[');
        for (size_t i = kind == LCH_METADATA_LOG ? first_file : 0; i < log->count; i++) {
            lch_json_comma(out);
            lch_buffer_add(out, log->entries[i].text.data, log->entries[i].text.size);
        }
        lch_buffer_byte(out, ']');
    }
    lch_buffer_byte(out, '}');
}

lochan_status lch_draft_finish(lch_draft *draft, lch_table **out, lochan_error *err) {
    const lch_table *base = draft->base;
    lch_metadata_file file = {.is_directory = lch_metadata_of(base)->is_directory};
    LCH_TRY(suit_format(draft, err));
    LCH_TRY(lch_json_set_int(draft->head, "last-updated-ms", draft->now_ms, err));
    LCH_NEED(file.path = lch_next_metadata_path(draft));
    size_t first_file = first_file_to_keep(draft);
    lch_buffer text = {0};
    lch_table *table = NULL;
    lochan_status status;
    write_document(&text, draft, first_file);
    LCH_CHECK(lch_buffer_status(&text, err));
    LCH_CHECK(lch_metadata_parse(&base->address, &file, lch_buffer_span(&text), base, &table, err));
    LCH_CHECK(carry_staging(draft, first_file, table, err));
    if (lch_catalog_is_rest(base->address.catalog))
        LCH_CHECK(lch_updates_record(draft, table, err));
    *out = lch_table_retain(table);
done:
    lch_table_release(table);
    lch_buffer_free(&text);
    return status;
}
