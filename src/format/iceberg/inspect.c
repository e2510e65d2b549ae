#include "format/iceberg/inspect.h"

#include "format/iceberg/manifest.h"

static const lch_field snapshot_columns[] = {
    LCH_INSTANT_COLUMN("committed_at"),      LCH_COLUMN("snapshot_id", LCH_INT64),
    LCH_COLUMN("parent_id", LCH_INT64),      LCH_COLUMN("operation", LCH_STRING),
    LCH_COLUMN("manifest_list", LCH_STRING), LCH_SUMMARY_COLUMN};

static lochan_status list_snapshots(lch_inspection *self, lochan_error *err) {
    LCH_TRY(lch_inspection_begin(self, snapshot_columns, LCH_COUNT(snapshot_columns), err));
    for (size_t i = 0; i < self->table->version_count; i++) {
        const lch_version *version = &self->table->versions[i];
        const lch_log_entry *snapshot = version->native;
        lch_builder *column = self->rows.children;
        lch_builder_instant(column++, version->timestamp_ms);
        lch_builder_value(column++, LCH_INTEGER(version->id));
        lch_builder_number_if(column++, version->has_parent, version->parent_id);
        lch_builder_string(column++, snapshot->operation);
        lch_builder_string(column++, snapshot->path);
        LCH_TRY(lch_inspection_summary(self, column, version, err));
        LCH_TRY(lch_inspection_end_row(self, err));
    }
    return LOCHAN_OK;
}

static const lch_field history_columns[] = {
    LCH_INSTANT_COLUMN("made_current_at"), LCH_COLUMN("snapshot_id", LCH_INT64),
    LCH_COLUMN("parent_id", LCH_INT64), LCH_COLUMN("is_current_ancestor", LCH_BOOL)};

static lochan_status list_history(lch_inspection *self, lochan_error *err) {
    const lch_table *table = self->table;
    bool *is_ancestor;
    LCH_NEW(self->arena, is_ancestor, table->version_count);
    for (const lch_version *at = table->current; at && !is_ancestor[at - table->versions];) {
        is_ancestor[at - table->versions] = true;
        at = at->has_parent ? lch_table_version(table, at->parent_id) : NULL;
    }
    LCH_TRY(lch_inspection_begin(self, history_columns, LCH_COUNT(history_columns), err));
    for (size_t i = 0; i < table->history_count; i++) {
        const lch_history_entry *entry = &table->history[i];
        const lch_version *version = lch_table_version(table, entry->version_id);
        lch_builder *column = self->rows.children;
        lch_builder_instant(column++, entry->timestamp_ms);
        lch_builder_value(column++, LCH_INTEGER(entry->version_id));
        lch_builder_number_if(column++, version && version->has_parent,
                              version ? version->parent_id : 0);
        lch_builder_value(column, LCH_INTEGER(version && is_ancestor[version - table->versions]));
        LCH_TRY(lch_inspection_end_row(self, err));
    }
    return LOCHAN_OK;
}

static const lch_field ref_columns[] = {LCH_COLUMN("name", LCH_STRING),
                                        LCH_COLUMN("type", LCH_STRING),
                                        LCH_COLUMN("snapshot_id", LCH_INT64),
                                        LCH_COLUMN("max_reference_age_in_ms", LCH_INT64),
                                        LCH_COLUMN("min_snapshots_to_keep", LCH_INT32),
                                        LCH_COLUMN("max_snapshot_age_in_ms", LCH_INT64)};

static lochan_status list_refs(lch_inspection *self, lochan_error *err) {
    LCH_TRY(lch_inspection_begin(self, ref_columns, LCH_COUNT(ref_columns), err));
    for (size_t i = 0; i < self->table->ref_count; i++) {
        const lch_ref *ref = &self->table->refs[i];
        lch_builder *column = self->rows.children;
        lch_builder_string(column++, ref->name);
        lch_builder_string(column++, ref->is_tag ? "TAG" : "BRANCH");
        lch_builder_value(column++, LCH_INTEGER(ref->version_id));
        lch_builder_number_if(column++, ref->max_age_ms > 0, ref->max_age_ms);
        lch_builder_number_if(column++, ref->min_versions > 0,
                              LCH_MIN(ref->min_versions, INT32_MAX));
        lch_builder_number_if(column, ref->max_version_age_ms > 0, ref->max_version_age_ms);
        LCH_TRY(lch_inspection_end_row(self, err));
    }
    return LOCHAN_OK;
}

static lch_field range_members[] = {
    LCH_COLUMN("contains_null", LCH_BOOL), LCH_COLUMN("contains_nan", LCH_BOOL),
    LCH_COLUMN("lower_bound", LCH_STRING), LCH_COLUMN("upper_bound", LCH_STRING)};
static lch_field range_element[] = {LCH_NESTED_COLUMN("element", LCH_STRUCT, range_members)};
static const lch_field manifest_columns[] = {
    LCH_COLUMN("content", LCH_INT32),
    LCH_COLUMN("path", LCH_STRING),
    LCH_COLUMN("length", LCH_INT64),
    LCH_COLUMN("partition_spec_id", LCH_INT32),
    LCH_COLUMN("added_snapshot_id", LCH_INT64),
    LCH_COLUMN("added_data_files_count", LCH_INT32),
    LCH_COLUMN("existing_data_files_count", LCH_INT32),
    LCH_COLUMN("deleted_data_files_count", LCH_INT32),
    LCH_COLUMN("added_delete_files_count", LCH_INT32),
    LCH_COLUMN("existing_delete_files_count", LCH_INT32),
    LCH_COLUMN("deleted_delete_files_count", LCH_INT32),
    LCH_NESTED_COLUMN("partition_summaries", LCH_LIST, range_element)};

static lochan_status add_bound(lch_builder *column, const lch_partition_field *field,
                               lch_span bytes, lochan_error *err) {
    lch_value value = lch_bound_decode(field->type, bytes);
    lch_buffer text = {0};
    lch_transform_describe(&text, field->transform, field->type, &value);
    value.present &= lch_utf8_valid(lch_buffer_span(&text));
    value.bytes = lch_buffer_span(&text);
    lch_builder_value(column, value);
    lochan_status status = lch_buffer_status(&text, err);
    lch_buffer_free(&text);
    return status;
}

static lochan_status add_ranges(lch_builder *list, const lch_manifest *manifest,
                                lochan_error *err) {
    lch_builder *members = list->children->children;
    for (size_t i = 0; manifest->ranges && i < manifest->spec->count; i++) {
        const lch_partition_range *range = &manifest->ranges[i];
        lch_builder_value(&members[0], LCH_INTEGER(range->has_null));
        lch_builder_number_if(&members[1], range->nan_is_known, range->has_nan);
        LCH_TRY(add_bound(&members[2], &manifest->spec->fields[i], range->lower, err));
        LCH_TRY(add_bound(&members[3], &manifest->spec->fields[i], range->upper, err));
        lch_builder_end_row(list->children);
    }
    lch_builder_end_row(list);
    return LOCHAN_OK;
}

static lochan_status list_manifests(lch_inspection *self, lochan_error *err) {
    static const lch_entry_state order[] = {LCH_ENTRY_ADDED, LCH_ENTRY_EXISTING, LCH_ENTRY_DELETED};
    lch_manifests list;
    LCH_TRY(lch_manifest_list_read(self->ctx, self->arena, self->table, self->version, &list, err));
    LCH_TRY(lch_inspection_begin(self, manifest_columns, LCH_COUNT(manifest_columns), err));
    for (size_t i = 0; i < list.count; i++) {
        const lch_manifest *manifest = &list.items[i];
        lch_builder *column = self->rows.children;
        const char *path = lch_metadata_rebase(self->arena, self->table, manifest->path);
        LCH_NEED(path);
        lch_builder_value(column++, LCH_INTEGER(manifest->holds_deletes));
        lch_builder_string(column++, path);
        lch_builder_value(column++, LCH_INTEGER(manifest->bytes));
        lch_builder_value(column++, LCH_INTEGER(manifest->spec->id));
        lch_builder_value(column++, LCH_INTEGER(manifest->snapshot_id));
        for (int deletes = 0; deletes <= 1; deletes++) {
            for (size_t j = 0; j < LCH_COUNT(order); j++) {
                int64_t count = deletes == manifest->holds_deletes ? manifest->files[order[j]] : 0;
                lch_builder_number_if(column++, count >= 0 && count <= INT32_MAX, count);
            }
        }
        LCH_TRY(add_ranges(column, manifest, err));
        LCH_TRY(lch_inspection_end_row(self, err));
    }
    return LOCHAN_OK;
}

static lochan_status list_files(lch_inspection *self, lochan_error *err) {
    return lch_inspect_files(self, true, true, err);
}

static lochan_status list_data_files(lch_inspection *self, lochan_error *err) {
    return lch_inspect_files(self, true, false, err);
}

static lochan_status list_delete_files(lch_inspection *self, lochan_error *err) {
    return lch_inspect_files(self, false, true, err);
}

static const struct {
    const char *name;
    lch_lister *list;
} tables[] = {{"files", list_files},
              {"data_files", list_data_files},
              {"delete_files", list_delete_files},
              {"partitions", lch_inspect_partitions},
              {"snapshots", list_snapshots},
              {"history", list_history},
              {"manifests", list_manifests},
              {"refs", list_refs}};

lochan_status lch_iceberg_inspect(lch_context *ctx, lch_arena *arena, const lch_table *table,
                                  const lch_version *version, const char *name, lch_source **out,
                                  lochan_error *err) {
    *out = NULL;
    for (size_t i = 0; i < LCH_COUNT(tables); i++)
        if (lch_span_is(lch_span_of(name), tables[i].name))
            return lch_inspection_run(&(lch_inspection){ctx, arena, table, version}, tables[i].list,
                                      out, err);
    return LOCHAN_OK;
}

lochan_status lch_iceberg_written_spec(lch_context *ctx, const lch_table *table,
                                       const lch_version *version, const lch_spec **out,
                                       lochan_error *err) {
    lch_arena arena = {0};
    lch_manifests manifests;
    lochan_status status = lch_manifest_list_read(ctx, &arena, table, version, &manifests, err);
    *out = NULL;
    for (size_t i = 0; status == LOCHAN_OK && !*out && i < manifests.count; i++) {
        const lch_manifest *manifest = &manifests.items[i];
        if (manifest->snapshot_id == version->id && !manifest->holds_deletes &&
            manifest->files[LCH_ENTRY_ADDED] != 0)
            *out = manifest->spec;
    }
    lch_arena_free(&arena);
    return status == LOCHAN_NO_SUCH_FILE ? LOCHAN_OK : status; /* old lists may be gone */
}
