#include "engine/report/figures.h"

#include "base/map.h"
#include "engine/travel.h"
#include "table/partition_key.h"

#include <stdlib.h>

typedef struct {
    lch_arena *arena;
    lch_figures *figures;
    lch_map partitions, overlays, paths_read;
    lch_buffer key;
} counter;

static void add_file(lch_volume *volume, int64_t bytes, bool is_read) {
    volume->files++;
    volume->files_read += is_read;
    volume->bytes = lch_add_counts(volume->bytes, bytes);
    volume->bytes_read = lch_add_counts(volume->bytes_read, is_read ? bytes : 0);
}

static lochan_status find_partition(counter *self, const lch_slice *slice, size_t spec,
                                    lch_partition_figures **out, lochan_error *err) {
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
    LCH_PUSH(self->arena, self->figures->partitions, self->figures->partition_count, *out);
    return LOCHAN_OK;
}

static lochan_status add_overlays(counter *self, const lch_slice *slice, lochan_error *err) {
    for (size_t i = 0; i < slice->overlay_count; i++) {
        const lch_overlay *overlay = slice->overlays[i];
        lch_span identity = {(const char *)&slice->overlays[i], sizeof(void *)};
        if (lch_map_get(&self->overlays, identity))
            continue;
        LCH_NEED(lch_map_put(&self->overlays, self->arena, identity, overlay));
        lch_overlay_total *total = &self->figures->overlays[overlay->kind];
        total->files++;
        total->rows = lch_sum_if_known(total->rows, overlay->rows);
        total->bytes = lch_add_counts(total->bytes, LCH_MAX(overlay->bytes, 0));
    }
    return LOCHAN_OK;
}

static lochan_status add_slice(counter *self, const lch_plan *plan, const lch_slice *slice,
                               lochan_error *err) {
    lch_figures *figures = self->figures;
    size_t spec = lch_plan_spec_index(plan, slice->spec), size_class = 0;
    int64_t bytes = LCH_MAX(slice->bytes, 0);
    bool is_read = lch_map_get(&self->paths_read, lch_span_of(slice->path)) != NULL;
    lch_partition_figures *partition;
    LCH_TRY(find_partition(self, slice, spec, &partition, err));
    figures->partitions_read += is_read && !partition->volume.files_read;
    add_file(&partition->volume, bytes, is_read);
    add_file(&figures->spec_volumes[spec], bytes, is_read);
    add_file(&figures->volume, bytes, is_read);
    figures->rows = lch_sum_if_known(figures->rows, slice->rows);
    while (size_class + 1 < LCH_SIZE_CLASSES && bytes >= lch_size_class_limit(size_class))
        size_class++;
    figures->size_classes[size_class]++;
    partition->overlaid_files += slice->overlay_count > 0;
    figures->overlaid_files += slice->overlay_count > 0;
    return add_overlays(self, slice, err);
}

static int larger_partition_first(const void *a, const void *b) {
    const lch_partition_figures *left = *(void *const *)a, *right = *(void *const *)b;
    if (left->volume.bytes != right->volume.bytes)
        return left->volume.bytes > right->volume.bytes ? -1 : 1;
    return strcmp(left->name, right->name);
}

static int smaller_file_first(const void *a, const void *b) {
    const lch_slice *left = *(void *const *)a, *right = *(void *const *)b;
    return (left->bytes > right->bytes) - (left->bytes < right->bytes);
}

static lochan_status add_files(counter *self, lch_plan *plan, const lch_plan *filtered,
                               lochan_error *err) {
    lch_figures *figures = self->figures;
    for (size_t i = 0; filtered && i < filtered->count; i++)
        LCH_NEED(lch_map_put(&self->paths_read, self->arena, lch_span_of(filtered->slices[i]->path),
                             filtered));
    for (size_t i = 0; i < plan->count; i++)
        LCH_TRY(add_slice(self, plan, plan->slices[i], err));
    if (!plan->count)
        return LOCHAN_OK;
    qsort((void *)figures->partitions, figures->partition_count, sizeof(void *),
          larger_partition_first);
    qsort((void *)plan->slices, plan->count, sizeof(void *), smaller_file_first);
    figures->median_file_bytes = LCH_MAX(plan->slices[plan->count / 2]->bytes, 0);
    return LOCHAN_OK;
}

static lochan_status name_spec(lch_arena *arena, const lch_field *schema, const lch_spec *spec,
                               const char **out, lochan_error *err) {
    lch_buffer name = {0};
    lch_spec_format(&name, schema, spec);
    return LCH_GOT(*out = lch_buffer_finish(&name, arena));
}

static lochan_status list_versions(lch_context *ctx, lch_arena *arena, lch_figures *figures,
                                   lochan_error *err) {
    const lch_table *table = figures->table;
    figures->version_count =
        table->format->unversioned ? 0 : LCH_MIN(table->version_count, LCH_LISTED_VERSIONS);
    LCH_NEW(arena, figures->versions, figures->version_count);
    for (size_t i = 0; i < figures->version_count; i++) {
        const lch_version *version = &table->versions[table->version_count - 1 - i];
        const lch_spec *spec = table->spec;
        if (table->format->written_spec)
            LCH_TRY(table->format->written_spec(ctx, table, version, &spec, err));
        figures->versions[i].version = version;
        if (spec)
            LCH_TRY(name_spec(arena, version->schema ? version->schema : table->schema, spec,
                              &figures->versions[i].spec, err));
    }
    return LOCHAN_OK;
}

lochan_status lch_table_figures(lch_context *ctx, lch_arena *arena, const lch_table *table,
                                const char *filter, const lch_plan *filtered, lch_figures *out,
                                lochan_error *err) {
    LCH_TRY(lch_with_history(ctx, &table, err));
    *out = (lch_figures){table, filter};
    LCH_NEW(arena, out->spec_names, table->spec_count);
    LCH_NEW(arena, out->spec_volumes, table->spec_count);
    for (size_t i = 0; i < table->spec_count; i++)
        LCH_TRY(name_spec(arena, table->schema, &table->specs[i], &out->spec_names[i], err));
    lch_plan *plan;
    lch_plan_request request = {table->current, table->schema};
    LCH_TRY(lch_table_plan(ctx, arena, table, &request, &plan, err));
    counter self = {arena, out};
    lochan_status status = add_files(&self, plan, filtered, err);
    lch_buffer_free(&self.key);
    LCH_TRY(status);
    return list_versions(ctx, arena, out, err);
}
