#include "engine/report/survey.h"

#include "base/map.h"
#include "table/partition_key.h"

#include <stdlib.h>

typedef struct {
    lch_arena *arena;
    lch_survey *survey;
    lch_map partitions, overlays, paths_read;
    lch_buffer key;
} surveyor;

static void add_file(lch_volume *volume, int64_t bytes, bool is_read) {
    volume->files++;
    volume->files_read += is_read;
    volume->bytes = lch_add_counts(volume->bytes, bytes);
    volume->bytes_read = lch_add_counts(volume->bytes_read, is_read ? bytes : 0);
}

static lochan_status find_partition(surveyor *self, const lch_slice *slice, size_t spec,
                                    lch_surveyed_partition **out, lochan_error *err) {
    self->key.size = 0;
    lch_partition_key(&self->key, slice->spec, slice->partition);
    LCH_TRY(lch_buffer_status(&self->key, err));
    if ((*out = lch_map_get(&self->partitions, lch_buffer_span(&self->key))))
        return LOCHAN_OK;
    LCH_NEW(self->arena, *out, 1);
    LCH_NEED(lch_map_put(&self->partitions, self->arena, lch_buffer_span(&self->key), *out));
    lch_buffer name = {0};
    lch_partition_describe(&name, slice);
    LCH_NEED((*out)->name = lch_buffer_finish(&name, self->arena));
    (*out)->first = slice;
    (*out)->spec = spec;
    LCH_PUSH(self->arena, self->survey->partitions, self->survey->partition_count, *out);
    return LOCHAN_OK;
}

static lochan_status add_overlays(surveyor *self, const lch_slice *slice, lochan_error *err) {
    for (size_t i = 0; i < slice->overlay_count; i++) {
        const lch_overlay *overlay = slice->overlays[i];
        lch_span identity = {(const char *)&slice->overlays[i], sizeof(void *)};
        if (lch_map_get(&self->overlays, identity))
            continue;
        LCH_NEED(lch_map_put(&self->overlays, self->arena, identity, overlay));
        lch_overlay_total *total = &self->survey->overlays[overlay->kind];
        total->files++;
        total->rows = lch_sum_if_known(total->rows, overlay->rows);
        total->bytes = lch_add_counts(total->bytes, LCH_MAX(overlay->bytes, 0));
    }
    return LOCHAN_OK;
}

static lochan_status add_slice(surveyor *self, const lch_plan *plan, const lch_slice *slice,
                               lochan_error *err) {
    lch_survey *survey = self->survey;
    size_t spec = lch_plan_spec_index(plan, slice->spec), size_class = 0;
    int64_t bytes = LCH_MAX(slice->bytes, 0);
    bool is_read = lch_map_get(&self->paths_read, lch_span_of(slice->path)) != NULL;
    lch_surveyed_partition *partition;
    LCH_TRY(find_partition(self, slice, spec, &partition, err));
    survey->partitions_read += is_read && !partition->volume.files_read;
    add_file(&partition->volume, bytes, is_read);
    add_file(&survey->spec_volumes[spec], bytes, is_read);
    add_file(&survey->volume, bytes, is_read);
    survey->rows = lch_sum_if_known(survey->rows, slice->rows);
    while (size_class + 1 < LCH_SIZE_CLASSES && bytes >= lch_size_class_limit(size_class))
        size_class++;
    survey->size_classes[size_class]++;
    partition->overlaid_files += slice->overlay_count > 0;
    survey->overlaid_files += slice->overlay_count > 0;
    return add_overlays(self, slice, err);
}

static int larger_partition_first(const void *a, const void *b) {
    const lch_surveyed_partition *left = *(void *const *)a, *right = *(void *const *)b;
    if (left->volume.bytes != right->volume.bytes)
        return left->volume.bytes > right->volume.bytes ? -1 : 1;
    return strcmp(left->name, right->name);
}

static int smaller_file_first(const void *a, const void *b) {
    const lch_slice *left = *(void *const *)a, *right = *(void *const *)b;
    return (left->bytes > right->bytes) - (left->bytes < right->bytes);
}

static lochan_status add_files(surveyor *self, lch_plan *plan, const lch_plan *filtered,
                               lochan_error *err) {
    lch_survey *survey = self->survey;
    for (size_t i = 0; filtered && i < filtered->count; i++)
        LCH_NEED(lch_map_put(&self->paths_read, self->arena, lch_span_of(filtered->slices[i]->path),
                             filtered));
    for (size_t i = 0; i < plan->count; i++)
        LCH_TRY(add_slice(self, plan, plan->slices[i], err));
    if (!plan->count)
        return LOCHAN_OK;
    qsort((void *)survey->partitions, survey->partition_count, sizeof(void *),
          larger_partition_first);
    qsort((void *)plan->slices, plan->count, sizeof(void *), smaller_file_first);
    survey->median_file_bytes = LCH_MAX(plan->slices[plan->count / 2]->bytes, 0);
    return LOCHAN_OK;
}

static lochan_status name_spec(lch_arena *arena, const lch_field *schema, const lch_spec *spec,
                               const char **out, lochan_error *err) {
    lch_buffer name = {0};
    lch_spec_format(&name, schema, spec);
    return LCH_GOT(*out = lch_buffer_finish(&name, arena));
}

static lochan_status list_versions(lch_context *ctx, lch_arena *arena, lch_survey *survey,
                                   lochan_error *err) {
    const lch_table *table = survey->table;
    survey->version_count =
        table->format->unversioned ? 0 : LCH_MIN(table->version_count, LCH_LISTED_VERSIONS);
    LCH_NEW(arena, survey->versions, survey->version_count);
    for (size_t i = 0; i < survey->version_count; i++) {
        const lch_version *version = &table->versions[table->version_count - 1 - i];
        const lch_spec *spec = table->spec;
        if (table->format->written_spec)
            LCH_TRY(table->format->written_spec(ctx, table, version, &spec, err));
        survey->versions[i].version = version;
        if (spec)
            LCH_TRY(name_spec(arena, version->schema ? version->schema : table->schema, spec,
                              &survey->versions[i].spec, err));
    }
    return LOCHAN_OK;
}

lochan_status lch_table_survey(lch_context *ctx, lch_arena *arena, const lch_table *table,
                               const char *filter, const lch_plan *filtered, lch_survey *out,
                               lochan_error *err) {
    *out = (lch_survey){table, filter};
    LCH_NEW(arena, out->spec_names, table->spec_count);
    LCH_NEW(arena, out->spec_volumes, table->spec_count);
    for (size_t i = 0; i < table->spec_count; i++)
        LCH_TRY(name_spec(arena, table->schema, &table->specs[i], &out->spec_names[i], err));
    lch_plan *plan;
    lch_plan_request request = {table->current, table->schema};
    LCH_TRY(lch_table_plan(ctx, arena, table, &request, &plan, err));
    surveyor self = {arena, out};
    lochan_status status = add_files(&self, plan, filtered, err);
    lch_buffer_free(&self.key);
    LCH_TRY(status);
    return list_versions(ctx, arena, out, err);
}
