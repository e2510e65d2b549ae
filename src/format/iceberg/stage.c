#include "format/iceberg/stage.h"

#include "format/iceberg/name_mapping.h"
#include "format/iceberg/policy.h"
#include "format/iceberg/schema.h"
#include "format/iceberg/snapshot.h"
#include "format/iceberg/spec.h"

#include <inttypes.h>

/* Two properties stand for parts of the metadata, and are never stored. */
#define FORMAT_VERSION "format-version"
#define IDENTIFIER_FIELDS "identifier-fields"

static const char *const reserved_properties[] = {"uuid",
                                                  "snapshot-count",
                                                  "current-snapshot-id",
                                                  "current-snapshot-summary",
                                                  "current-snapshot-timestamp-ms",
                                                  "current-schema",
                                                  "default-partition-spec",
                                                  "default-sort-order"};

static lochan_status set_format_version(lch_draft *draft, const char *text, lochan_error *err) {
    int64_t version;
    if (!lch_parse_int64(lch_span_of(text), &version) || version < 1)
        return lch_fail(err, LOCHAN_INVALID, FORMAT_VERSION " is \"%s\", not 1 or 2", text);
    if (version > 2)
        return lch_fail(err, LOCHAN_UNSUPPORTED,
                        "Lochan does not write Iceberg format version %s; use 1 or 2", text);
    if (version < draft->format_version && draft->base->schema)
        return lch_fail(err, LOCHAN_INVALID, "a table cannot go back from format version 2 to 1");
    draft->format_version = (int)version;
    return LOCHAN_OK;
}

static lochan_status edit_properties(lch_draft *draft, const lch_change *change,
                                     lochan_error *err) {
    json_object *properties = lch_json_get(draft->head, "properties");
    for (size_t i = 0; i < change->unset_properties.count; i++)
        json_object_object_del(properties, change->unset_properties.items[i].key);
    for (size_t i = 0; i < change->set_properties.count; i++) {
        const lch_option *property = &change->set_properties.items[i];
        for (size_t j = 0; j < LCH_COUNT(reserved_properties); j++)
            if (strcmp(property->key, reserved_properties[j]) == 0)
                return lch_fail(err, LOCHAN_INVALID, "the property %s is reserved", property->key);
        if (strcmp(property->key, FORMAT_VERSION) == 0)
            LCH_TRY(set_format_version(draft, property->value, err));
        else if (strcmp(property->key, IDENTIFIER_FIELDS) != 0)
            LCH_TRY(lch_json_set_text(properties, property->key, property->value, err));
    }
    return LOCHAN_OK;
}

/* The names of the identifier fields that the change asks for, or NULL to keep them. */
static const char *wanted_identifiers(const lch_change *change) {
    for (size_t i = 0; i < change->unset_properties.count; i++)
        if (strcmp(change->unset_properties.items[i].key, IDENTIFIER_FIELDS) == 0)
            return lch_options_get(&change->set_properties, IDENTIFIER_FIELDS, "");
    return lch_options_get(&change->set_properties, IDENTIFIER_FIELDS, NULL);
}

static lochan_status edit_layout(lch_draft *draft, const lch_change *change, lochan_error *err) {
    static const lch_spec no_spec = {0};
    static const lch_sort_order no_order = {0};
    const lch_table *base = draft->base;
    const lch_field *schema = change->schema ? change->schema : base->schema;
    const lch_spec *spec = draft->starts_afresh ? &no_spec : base->spec;
    const lch_sort_order *order = draft->starts_afresh ? &no_order : &base->sort_order;
    const char *identifiers = wanted_identifiers(change);
    if (change->schema || identifiers)
        LCH_TRY(lch_draft_set_schema(draft, schema, identifiers, err));
    if (change->schema || change->spec)
        LCH_TRY(lch_draft_set_spec(draft, schema, change->spec ? change->spec : spec, err));
    if (change->schema || change->sort_order)
        LCH_TRY(lch_draft_set_sort_order(draft, schema,
                                         change->sort_order ? change->sort_order : order, err));
    if (change->schema || change->map_names)
        LCH_TRY(lch_draft_map_names(draft, schema, change->map_names, err));
    return LOCHAN_OK;
}

static lochan_status edit_history(lch_draft *draft, const lch_change *change, lochan_error *err) {
    for (size_t i = 0; i < change->ref_edit_count; i++)
        LCH_TRY(lch_draft_edit_ref(draft, &change->ref_edits[i], err));
    if (change->expired_count)
        LCH_TRY(lch_draft_expire(draft, change->expired_ids, change->expired_count, err));
    if (change->operation != LCH_RESTORE)
        return LOCHAN_OK;
    if (!lch_table_version(draft->base, change->restore_id))
        return lch_fail(err, LOCHAN_CONFLICT, "the snapshot %" PRId64 " is no longer in the table",
                        change->restore_id);
    return lch_draft_move_branch(draft, change->branch, change->restore_id, err);
}

static lochan_status stage_edits(lch_arena *arena, const lch_table *table, const lch_change *change,
                                 lch_table **out, lochan_error *err) {
    lch_draft draft;
    lch_table *staged;
    LCH_TRY(lch_draft_begin(arena, table, &draft, err));
    draft.change = change;
    draft.starts_afresh = change->operation == LCH_REPLACE_TABLE;
    LCH_TRY(edit_properties(&draft, change, err));
    LCH_TRY(edit_layout(&draft, change, err));
    LCH_TRY(edit_history(&draft, change, err));
    LCH_TRY(lch_draft_finish(&draft, &staged, err));
    LCH_TRY(lch_table_defer(arena, staged, err));
    if (change->set_properties.count)
        LCH_TRY(lch_iceberg_check_properties(arena, staged, err));
    *out = staged;
    return LOCHAN_OK;
}

static bool edits_metadata(const lch_change *change) {
    return change->schema || change->spec || change->sort_order || change->set_properties.count ||
           change->unset_properties.count || change->ref_edit_count || change->map_names ||
           change->expired_count || change->operation == LCH_RESTORE;
}

static bool needs_snapshot(const lch_table *table, const lch_change *change) {
    if (change->operation == LCH_RESTORE)
        return false;
    return change->added_count || change->removed_count || change->overlay_count ||
           (change->remove_all && table->version_count) ||
           (change->operation == LCH_APPEND && !edits_metadata(change));
}

static lochan_status stage(lch_context *ctx, lch_arena *arena, const lch_table *table,
                           const lch_change *change, lch_written *written, lch_table **out,
                           lochan_error *err) {
    lch_table *edited = (lch_table *)table;
    if (edits_metadata(change))
        LCH_TRY(stage_edits(arena, table, change, &edited, err));
    if (!needs_snapshot(edited, change)) {
        *out = lch_table_retain(edited);
        return LOCHAN_OK;
    }
    lch_draft draft;
    LCH_TRY(lch_draft_begin(arena, edited, &draft, err));
    LCH_TRY(lch_draft_add_snapshot(ctx, &draft, change, written, err));
    return lch_draft_finish(&draft, out, err);
}

lochan_status lch_iceberg_stage(lch_context *ctx, const lch_table *table, const lch_change *change,
                                lch_written *written, lch_table **out, lochan_error *err) {
    if (table->can.read_only)
        return lch_fail(err, LOCHAN_UNSUPPORTED, "%s is read-only: %s", table->label,
                        table->can.read_only);
    lch_arena arena = {0};
    lochan_status status = stage(ctx, &arena, table, change, written, out, err);
    lch_arena_free(&arena);
    return status;
}
