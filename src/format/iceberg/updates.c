#include "format/iceberg/updates.h"

#include <inttypes.h>

/* To the server this id means the one that it gave to what was added last. */
#define LAST_ADDED (-1)

/* A list of numbered things, of which one is current. */
typedef struct {
    const char *list, *id, *current;
    const char *add_action, *added;
    const char *set_action, *chosen;
} numbered_list;

static const numbered_list numbered_lists[] = {
    {"schemas", "schema-id", "current-schema-id", "add-schema", "schema", "set-current-schema",
     "schema-id"},
    {"partition-specs", "spec-id", "default-spec-id", "add-spec", "spec", "set-default-spec",
     "spec-id"},
    {"sort-orders", "order-id", "default-sort-order-id", "add-sort-order", "sort-order",
     "set-default-sort-order", "sort-order-id"}};

static void open_item(lch_buffer *out, const char *key, const char *kind) {
    lch_buffer_string(out, out->size ? ",{" : "{");
    lch_json_put_text(out, key, kind);
}

static void open_update(lch_buffer *out, const char *action) {
    open_item(out, "action", action);
}

static void write_update(lch_buffer *out, const char *action, const char *key, json_object *value) {
    open_update(out, action);
    lch_json_key(out, key);
    lch_json_write(out, value);
    lch_buffer_byte(out, '}');
}

static bool same_member(const json_object *a, const json_object *b, const char *key) {
    return json_object_equal(lch_json_get(a, key), lch_json_get(b, key));
}

/* What a draft changes. For a new table `before` is empty. */
typedef struct {
    const lch_draft *draft;
    json_object *before, *after;
    lch_buffer *out;
} difference;

static void write_if_changed(const difference *work, const char *member, const char *action,
                             const char *key) {
    if (!same_member(work->before, work->after, member))
        write_update(work->out, action, key, lch_json_get(work->after, member));
}

static lochan_status write_numbered(const difference *work, const numbered_list *kind,
                                    lochan_error *err) {
    json_object *before = lch_json_get(work->before, kind->list);
    json_object *after = lch_json_get(work->after, kind->list);
    int32_t current = json_object_get_int(lch_json_get(work->after, kind->current));
    bool is_new = false;
    for (size_t i = 0; i < lch_json_count(after); i++) {
        json_object *item = lch_json_at(after, i);
        if (i >= lch_json_count(before)) {
            write_update(work->out, kind->add_action, kind->added, item);
            is_new = json_object_get_int(lch_json_get(item, kind->id)) == current;
        } else if (!json_object_equal(lch_json_at(before, i), item)) {
            return lch_fail(err, LOCHAN_UNSUPPORTED,
                            "an earlier partition field of %s has that name, and a REST catalog "
                            "cannot rename it; choose another name",
                            work->draft->base->label);
        }
    }
    if (!same_member(work->before, work->after, kind->current)) {
        open_update(work->out, kind->set_action);
        lch_json_put_int(work->out, kind->chosen, is_new ? LAST_ADDED : current);
        lch_buffer_byte(work->out, '}');
    }
    return LOCHAN_OK;
}

/* No requirement covers properties, so those that were asked for are sent even if they seem to be
 * as wanted already. */
static void write_properties(const difference *work) {
    static const lch_change no_change = {0};
    const lch_change *change = work->draft->change ? work->draft->change : &no_change;
    json_object *before = lch_json_get(work->before, "properties");
    json_object *after = lch_json_get(work->after, "properties");
    lch_buffer *out = work->out;
    struct json_object_iter property;
    size_t count = 0;
    json_object_object_foreachC(after, property) {
        if (same_member(before, after, property.key) &&
            !lch_options_get(&change->set_properties, property.key, NULL))
            continue;
        if (count++ == 0) {
            open_update(out, "set-properties");
            lch_buffer_string(out, ",\"updates\":{");
        }
        lch_json_put_text(out, property.key, lch_json_span(property.val).data);
    }
    lch_buffer_string(out, count ? "}}" : "");
    count = 0;
    for (size_t i = 0; i < change->unset_properties.count; i++) {
        const char *key = change->unset_properties.items[i].key;
        if (lch_json_get(after, key))
            continue;
        if (count++ == 0) {
            open_update(out, "remove-properties");
            lch_buffer_string(out, ",\"removals\":[");
        }
        lch_json_comma(out);
        lch_json_quote(out, lch_span_of(key));
    }
    lch_buffer_string(out, count ? "]}" : "");
}

static void write_refs(const difference *work) {
    json_object *before = lch_json_get(work->before, "refs");
    json_object *after = lch_json_get(work->after, "refs");
    struct json_object_iter ref, member;
    json_object_object_foreachC(after, ref) {
        if (same_member(before, after, ref.key))
            continue;
        open_update(work->out, "set-snapshot-ref");
        lch_json_put_text(work->out, "ref-name", ref.key);
        json_object_object_foreachC(ref.val, member) {
            lch_json_key(work->out, member.key);
            lch_json_write(work->out, member.val);
        }
        lch_buffer_byte(work->out, '}');
    }
    if (!before)
        return;
    json_object_object_foreachC(before, ref) {
        if (lch_json_get(after, ref.key))
            continue;
        open_update(work->out, "remove-snapshot-ref");
        lch_json_put_text(work->out, "ref-name", ref.key);
        lch_buffer_byte(work->out, '}');
    }
}

/* A draft keeps the order of snapshots, and adds at the end. */
static void write_snapshots(const difference *work) {
    const lch_log *before = &lch_metadata_of(work->draft->base)->logs[LCH_SNAPSHOTS];
    const lch_log *after = &work->draft->logs[LCH_SNAPSHOTS];
    size_t next = 0;
    for (size_t i = 0; i < before->count; i++) {
        int64_t id = before->entries[i].snapshot_id;
        if (next < after->count && after->entries[next].snapshot_id == id) {
            next++;
            continue;
        }
        /* One at a time, as Java's client sends them and older servers insist. */
        open_update(work->out, "remove-snapshots");
        lch_buffer_printf(work->out, ",\"snapshot-ids\":[%" PRId64 "]}", id);
    }
    for (; next < after->count; next++) {
        open_update(work->out, "add-snapshot");
        lch_json_key(work->out, "snapshot");
        lch_buffer_add(work->out, after->entries[next].text.data, after->entries[next].text.size);
        lch_buffer_byte(work->out, '}');
    }
}

static lochan_status write_difference(const lch_draft *draft, lch_buffer *out, lochan_error *err) {
    lch_draft untouched = {0};
    if (draft->base->schema)
        LCH_TRY(lch_draft_begin(draft->arena, draft->base, &untouched, err));
    const difference work = {draft, untouched.head, draft->head, out};
    write_if_changed(&work, "table-uuid", "assign-uuid", "uuid");
    write_if_changed(&work, "format-version", "upgrade-format-version", "format-version");
    for (size_t i = 0; i < LCH_COUNT(numbered_lists); i++)
        LCH_TRY(write_numbered(&work, &numbered_lists[i], err));
    write_if_changed(&work, "location", "set-location", "location");
    write_properties(&work);
    write_snapshots(&work);
    write_refs(&work);
    return lch_buffer_status(out, err);
}

/* Updates are worked out draft by draft, so that each meets the table that it was checked on. */
lochan_status lch_updates_record(const lch_draft *draft, lch_table *table, lochan_error *err) {
    const lch_metadata *base = lch_metadata_of(draft->base);
    lch_metadata *metadata = table->native;
    lch_staging *staging = &metadata->staging;
    staging->origin = base->staging.active ? base->staging.origin : draft->base;
    if (staging->origin)
        LCH_TRY(lch_table_defer(&table->arena, lch_table_retain(staging->origin), err));
    if (base->token)
        LCH_NEED(metadata->token = lch_arena_string(&table->arena, base->token));
    lch_buffer text = {0};
    lch_buffer_add(&text, base->staging.updates.data, base->staging.updates.size);
    lochan_status status = write_difference(draft, &text, err);
    staging->updates.size = text.size;
    if (status == LOCHAN_OK)
        status = LCH_GOT(staging->updates.data = lch_buffer_finish(&text, &table->arena));
    lch_buffer_free(&text);
    return status;
}

static void require_number(lch_buffer *out, const char *type, const char *key, int32_t value) {
    open_item(out, "type", type);
    lch_json_put_int(out, key, value);
    lch_buffer_byte(out, '}');
}

static void require_ref(lch_buffer *out, const char *name, const lch_ref *ref) {
    open_item(out, "type", "assert-ref-snapshot-id");
    lch_json_put_text(out, "ref", name);
    if (ref)
        lch_json_put_int(out, "snapshot-id", ref->version_id);
    else
        lch_buffer_string(out, ",\"snapshot-id\":null");
    lch_buffer_byte(out, '}');
}

/* All that can be asserted is, whatever the updates are: whether a change still holds on another
 * writer's version is for the commit loop to judge, which sees rows as the server does not. */
void lch_requirements_write(lch_buffer *out, const lch_table *staged) {
    const lch_table *origin = lch_metadata_of(staged)->staging.origin;
    if (!origin) {
        lch_buffer_string(out, "{\"type\":\"assert-create\"}");
        return;
    }
    if (strcmp(origin->identity, origin->location) != 0) { /* format 1 may have no id */
        open_item(out, "type", "assert-table-uuid");
        lch_json_put_text(out, "uuid", origin->identity);
        lch_buffer_byte(out, '}');
    }
    require_number(out, "assert-current-schema-id", "current-schema-id", origin->schema_id);
    require_number(out, "assert-last-assigned-field-id", "last-assigned-field-id",
                   origin->last_field_id);
    require_number(out, "assert-default-spec-id", "default-spec-id", origin->spec->id);
    if (staged->spec_count != origin->spec_count)
        require_number(out, "assert-last-assigned-partition-id", "last-assigned-partition-id",
                       lch_metadata_of(origin)->last_partition_id);
    require_number(out, "assert-default-sort-order-id", "default-sort-order-id",
                   origin->sort_order.id);
    for (size_t i = 0; i < origin->ref_count; i++)
        require_ref(out, origin->refs[i].name, &origin->refs[i]);
    for (size_t i = 0; i < staged->ref_count; i++)
        if (!lch_table_ref(origin, staged->refs[i].name))
            require_ref(out, staged->refs[i].name, NULL);
    if (!origin->current && !staged->current)
        require_ref(out, "main", NULL);
}

static json_object *current_of(const json_object *head, const numbered_list *kind) {
    return lch_draft_find(lch_json_get(head, kind->list), kind->id,
                          json_object_get_int(lch_json_get(head, kind->current)));
}

static bool same_current(const json_object *ours, const json_object *theirs,
                         const numbered_list *kind) {
    static const char keys[] = "identifier-field-ids";
    json_object *a = current_of(ours, kind), *b = current_of(theirs, kind);
    bool has_keys = lch_json_count(lch_json_get(a, keys)) || lch_json_count(lch_json_get(b, keys));
    return same_member(a, b, "fields") && (!has_keys || same_member(a, b, keys));
}

static bool same_properties(const json_object *ours, const json_object *theirs,
                            const json_object *update) {
    json_object *set = lch_json_get(update, "updates"), *unset = lch_json_get(update, "removals");
    ours = lch_json_get(ours, "properties");
    theirs = lch_json_get(theirs, "properties");
    for (size_t i = 0; i < lch_json_count(unset); i++)
        if (!same_member(ours, theirs, lch_json_span(lch_json_at(unset, i)).data))
            return false;
    if (!set)
        return true;
    struct json_object_iter property;
    json_object_object_foreachC(set, property) {
        if (!same_member(ours, theirs, property.key))
            return false;
    }
    return true;
}

static bool update_holds(const json_object *update, const json_object *ours,
                         const json_object *theirs, const lch_table *newest) {
    json_object *action = lch_json_get(update, "action"), *ref = lch_json_get(update, "ref-name");
    for (size_t i = 0; i < LCH_COUNT(numbered_lists); i++)
        if (lch_json_is(action, numbered_lists[i].set_action))
            return same_current(ours, theirs, &numbered_lists[i]);
    if (ref)
        return same_member(lch_json_get(ours, "refs"), lch_json_get(theirs, "refs"),
                           lch_json_span(ref).data);
    if (lch_json_is(action, "upgrade-format-version"))
        return same_member(ours, theirs, "format-version");
    if (lch_json_is(action, "remove-snapshots"))
        return !lch_table_version(
            newest, json_object_get_int64(lch_json_at(lch_json_get(update, "snapshot-ids"), 0)));
    return same_properties(ours, theirs, update);
}

bool lch_updates_hold(const lch_table *staged, const lch_table *newest) {
    const lch_metadata *metadata = lch_metadata_of(staged);
    lch_arena arena = {0};
    lochan_error ignored;
    json_object *updates, *ours, *theirs;
    const char *list = lch_arena_printf(&arena, "[%s]", metadata->staging.updates.data);
    bool holds =
        list && lch_json_parse(&arena, lch_span_of(list), &updates, &ignored) == LOCHAN_OK &&
        lch_json_parse(&arena, metadata->head, &ours, &ignored) == LOCHAN_OK &&
        lch_json_parse(&arena, lch_metadata_of(newest)->head, &theirs, &ignored) == LOCHAN_OK;
    for (size_t i = 0; holds && i < lch_json_count(updates); i++)
        holds = update_holds(lch_json_at(updates, i), ours, theirs, newest);
    lch_arena_free(&arena);
    return holds;
}
