/* The metadata tables of a format that has none of its own. */
#include "engine/inspect.h"

#include "base/map.h"
#include "engine/travel.h"
#include "table/inspection.h"
#include "table/partition_key.h"

static int64_t deleted_positions(const lch_slice *slice) {
    int64_t count = 0;
    for (size_t i = 0; i < slice->overlay_count; i++)
        if (slice->overlays[i]->kind == LCH_DELETED_POSITIONS)
            count = lch_sum_if_known(count, slice->overlays[i]->rows);
    return count;
}

/* Plans the version, and begins with `columns`, whose first is a place for the partition tuple.
 * Such a format has one spec for all the files of a version, but for those of a keyed table whose
 * values are in doubt. */
static lochan_status begin_with_partition(lch_inspection *self, lch_field *columns, size_t count,
                                          lch_plan **plan, lochan_error *err) {
    const lch_table *table = self->table;
    const lch_version *version = self->version;
    lch_plan_request request = {version,
                                version && version->schema ? version->schema : table->schema};
    LCH_TRY(lch_table_plan(self->ctx, self->arena, table, &request, plan, err));
    const lch_spec *spec =
        (*plan)->count && !table->keying ? (*plan)->slices[0]->spec : table->spec;
    for (size_t i = 0; i < spec->count; i++)
        if (lch_partition_is_listed(&spec->fields[i]))
            LCH_PUSH(
                self->arena, columns->children, columns->child_count,
                (lch_field){spec->fields[i].name, spec->fields[i].type, .ordinal = (int32_t)i});
    size_t left_out = columns->child_count ? 0 : 1;
    return lch_inspection_begin(self, columns + left_out, count - left_out, err);
}

/* Gives the next column. */
static lch_builder *add_partition(lch_inspection *self, const lch_field *partition,
                                  const lch_slice *slice) {
    lch_builder *column = self->rows.children;
    if (!partition->child_count)
        return column;
    for (size_t i = 0; i < partition->child_count; i++)
        lch_builder_value(&column->children[i], slice->partition[partition->children[i].ordinal]);
    lch_builder_end_row(column);
    return column + 1;
}

static lochan_status list_files(lch_inspection *self, lochan_error *err) {
    lch_field columns[] = {{"partition", {LCH_STRUCT}},
                           {"spec_id", {LCH_INT32}},
                           {"content", {LCH_INT32}},
                           {"file_path", {LCH_STRING}},
                           {"file_format", {LCH_STRING}},
                           {"record_count", {LCH_INT64}},
                           {"file_size_in_bytes", {LCH_INT64}},
                           {"position_delete_record_count", {LCH_INT64}}};
    lch_plan *plan;
    LCH_TRY(begin_with_partition(self, columns, LCH_COUNT(columns), &plan, err));
    for (size_t i = 0; i < plan->count; i++) {
        const lch_slice *slice = plan->slices[i];
        lch_builder *column = add_partition(self, &columns[0], slice);
        lch_builder_value(column++, LCH_INTEGER(slice->spec->id));
        lch_builder_value(column++, LCH_INTEGER(0));
        lch_builder_string(column++, slice->path);
        lch_builder_string(column++, lch_file_kind_name(slice->kind));
        lch_builder_count(column++, slice->rows);
        lch_builder_count(column++, slice->bytes);
        lch_builder_count(column, deleted_positions(slice));
        LCH_TRY(lch_inspection_end_row(self, err));
    }
    return LOCHAN_OK;
}

typedef struct partition_total {
    const lch_slice *first;
    int64_t rows, files, bytes, deleted;
    struct partition_total *next;
} partition_total;

static lochan_status total_partitions(lch_arena *arena, const lch_plan *plan, lch_buffer *key,
                                      partition_total **end, lochan_error *err) {
    lch_map totals = {0};
    for (size_t i = 0; i < plan->count; i++) {
        const lch_slice *slice = plan->slices[i];
        key->size = 0;
        lch_partition_key(key, slice->spec, slice->partition);
        LCH_TRY(lch_buffer_status(key, err));
        partition_total *total = lch_map_get(&totals, lch_buffer_span(key));
        if (!total) {
            LCH_NEW(arena, total, 1);
            LCH_NEED(lch_map_put(&totals, arena, lch_buffer_span(key), total));
            total->first = slice;
            *end = total;
            end = &total->next;
        }
        total->files++;
        total->rows = lch_sum_if_known(total->rows, slice->rows);
        total->bytes = lch_sum_if_known(total->bytes, slice->bytes);
        total->deleted = lch_sum_if_known(total->deleted, deleted_positions(slice));
    }
    return LOCHAN_OK;
}

static lochan_status list_partitions(lch_inspection *self, lochan_error *err) {
    lch_field columns[] = {{"partition", {LCH_STRUCT}},
                           {"spec_id", {LCH_INT32}},
                           {"record_count", {LCH_INT64}},
                           {"file_count", {LCH_INT32}},
                           {"total_data_file_size_in_bytes", {LCH_INT64}},
                           {"position_delete_record_count", {LCH_INT64}}};
    lch_plan *plan;
    LCH_TRY(begin_with_partition(self, columns, LCH_COUNT(columns), &plan, err));
    lch_buffer key = {0};
    partition_total *total = NULL;
    lochan_status status = total_partitions(self->arena, plan, &key, &total, err);
    lch_buffer_free(&key);
    LCH_TRY(status);
    for (; total; total = total->next) {
        lch_builder *column = add_partition(self, &columns[0], total->first);
        lch_builder_value(column++, LCH_INTEGER(total->first->spec->id));
        lch_builder_count(column++, total->rows);
        lch_builder_count(column++, total->files);
        lch_builder_count(column++, total->bytes);
        lch_builder_count(column, total->deleted);
        LCH_TRY(lch_inspection_end_row(self, err));
    }
    return LOCHAN_OK;
}

/* Without branches, versions form one line. */
static lochan_status list_history(lch_inspection *self, lochan_error *err) {
    static const lch_field columns[] = {LCH_INSTANT_COLUMN("made_current_at"),
                                        {"snapshot_id", {LCH_INT64}},
                                        {"parent_id", {LCH_INT64}},
                                        {"is_current_ancestor", {LCH_BOOL}}};
    LCH_TRY(lch_inspection_begin(self, columns, LCH_COUNT(columns), err));
    for (size_t i = 0; i < self->table->version_count; i++) {
        const lch_version *version = &self->table->versions[i];
        lch_builder *column = self->rows.children;
        lch_builder_instant(column++, version->timestamp_ms);
        lch_builder_value(column++, LCH_INTEGER(version->id));
        lch_builder_number_if(column++, version->has_parent, version->parent_id);
        lch_builder_value(column, LCH_INTEGER(true));
        LCH_TRY(lch_inspection_end_row(self, err));
    }
    return LOCHAN_OK;
}

static lochan_status list_snapshots(lch_inspection *self, lochan_error *err) {
    static const lch_field columns[] = {LCH_INSTANT_COLUMN("committed_at"),
                                        {"snapshot_id", {LCH_INT64}},
                                        {"parent_id", {LCH_INT64}},
                                        {"operation", {LCH_STRING}},
                                        LCH_SUMMARY_COLUMN};
    LCH_TRY(lch_inspection_begin(self, columns, LCH_COUNT(columns), err));
    for (size_t i = 0; i < self->table->version_count; i++) {
        const lch_version *version = &self->table->versions[i];
        lch_builder *column = self->rows.children;
        lch_builder_instant(column++, version->timestamp_ms);
        lch_builder_value(column++, LCH_INTEGER(version->id));
        lch_builder_number_if(column++, version->has_parent, version->parent_id);
        lch_builder_string(column++, version->operation);
        LCH_TRY(lch_inspection_summary(self, column, version, err));
        LCH_TRY(lch_inspection_end_row(self, err));
    }
    return LOCHAN_OK;
}

static lochan_status list_versions_newest_first(lch_inspection *self, lochan_error *err) {
    static const lch_field columns[] = {
        {"version", {LCH_INT64}}, LCH_INSTANT_COLUMN("timestamp"), {"operation", {LCH_STRING}},
        {"parent", {LCH_INT64}},  {"is_current", {LCH_BOOL}},      LCH_SUMMARY_COLUMN};
    LCH_TRY(lch_inspection_begin(self, columns, LCH_COUNT(columns), err));
    for (size_t i = self->table->version_count; i-- > 0;) {
        const lch_version *version = &self->table->versions[i];
        lch_builder *column = self->rows.children;
        lch_builder_value(column++, LCH_INTEGER(version->id));
        lch_builder_instant(column++, version->timestamp_ms);
        lch_builder_string(column++, version->operation);
        lch_builder_number_if(column++, version->has_parent, version->parent_id);
        lch_builder_value(column++, LCH_INTEGER(version == self->table->current));
        LCH_TRY(lch_inspection_summary(self, column, version, err));
        LCH_TRY(lch_inspection_end_row(self, err));
    }
    return LOCHAN_OK;
}

lochan_status lch_inspect_model(lch_context *ctx, lch_arena *arena, const lch_table *table,
                                const lch_version *version, const char *name, lch_source **out,
                                lochan_error *err) {
    static const struct {
        const char *name;
        lch_lister *list;
        bool lists_versions;
    } tables[] = {{"files", list_files},
                  {"partitions", list_partitions},
                  {"history", list_history, true},
                  {"snapshots", list_snapshots, true}};
    *out = NULL;
    for (size_t i = 0; i < LCH_COUNT(tables); i++) {
        if (!lch_span_is(lch_span_of(name), tables[i].name))
            continue;
        if (tables[i].lists_versions)
            LCH_TRY(lch_with_history(ctx, &table, err));
        return lch_inspection_run(&(lch_inspection){ctx, arena, table, version}, tables[i].list,
                                  out, err);
    }
    return LOCHAN_OK;
}

lochan_status lch_describe_history(lch_context *ctx, lch_arena *arena, const lch_table *table,
                                   lch_source **out, lochan_error *err) {
    LCH_TRY(lch_with_history(ctx, &table, err));
    return lch_inspection_run(&(lch_inspection){ctx, arena, table}, list_versions_newest_first, out,
                              err);
}
