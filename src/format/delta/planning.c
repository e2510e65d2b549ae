#include "format/delta/planning.h"

#include "base/hash.h"
#include "base/tasks.h"
#include "file/parquet/reader.h"
#include "format/delta/deletion_vectors.h"
#include "format/delta/history.h"
#include "format/delta/paths.h"
#include "format/delta/statistics.h"

#define FILES_PER_SHARE 1024

typedef struct {
    lch_context *ctx;
    const lch_plan *plan;
    const lch_delta_layout *layout;
    const lch_spec *spec;
    lch_delta_tested tested;
    int source_columns[LCH_MAX_PARTITION_FIELDS]; /* per derived field: among the tested, or -1 */
    const lch_delta_file **files;
    size_t count;
    lch_slice **slices; /* per file; NULL if it is not needed */
    lch_arena *arenas;  /* per share */
} planner;

static const char *logged_value(const lch_options *values, const char *name) {
    const char *alike = NULL;
    for (size_t i = 0; i < values->count; i++) {
        if (strcmp(values->items[i].key, name) == 0)
            return values->items[i].value;
        if (lch_span_is(lch_span_of(values->items[i].key), name))
            alike = values->items[i].value;
    }
    return alike;
}

/* An empty value, and a missing one, are NULL. */
static lochan_status read_partition(lch_arena *arena, const lch_delta_layout *layout,
                                    const lch_delta_file *file, lch_value *out, lochan_error *err) {
    for (size_t i = 0; i < layout->metadata->partition_count; i++) {
        const lch_partition_field *field = &layout->spec.fields[i];
        const char *logged = logged_value(&file->partition, field->name);
        out[i] = (lch_value){0};
        if (!logged || !*logged)
            continue;
        lch_span text = lch_delta_plain_text(arena, logged);
        LCH_NEED(text.data);
        if (lch_value_parse(arena, field->type, text, &out[i], err) != LOCHAN_OK)
            return lch_error_at(err, LOCHAN_CORRUPT, "%s: partition column '%s'", file->path,
                                layout->metadata->partition_columns[i]);
    }
    return LOCHAN_OK;
}

/* `columns` is NULL until the statistics have been read. */
static void derive_values(const planner *self, lch_value *partition, lch_bounds *columns) {
    for (size_t i = self->layout->metadata->partition_count; i < self->spec->count; i++) {
        int source = self->source_columns[i];
        partition[i] =
            lch_derived_value(&self->layout->derivations, &self->layout->spec, i, partition,
                              columns && source >= 0 ? &columns[source] : NULL);
    }
}

/* Saves reading the statistics of a file in another partition. */
static bool partition_may_match(const planner *self, const lch_value *partition) {
    lch_bounds bounds[LCH_MAX_PARTITION_FIELDS];
    for (size_t i = 0; i < self->spec->count; i++)
        bounds[i] = self->spec->fields[i].derived && !partition[i].present
                        ? (lch_bounds){0}
                        : lch_bounds_of_value(self->spec->fields[i].type, &partition[i]);
    return !self->spec->count || lch_plan_may_match(self->plan, self->spec, bounds);
}

static lochan_status add_overlay(lch_arena *arena, const lch_table *table,
                                 const lch_delta_vector *vector, lch_slice *slice,
                                 lochan_error *err) {
    lch_overlay *overlay;
    LCH_NEW(arena, overlay, 1);
    LCH_NEW(arena, slice->overlays, 1);
    slice->overlays[slice->overlay_count++] = overlay;
    *overlay = (lch_overlay){LCH_DELETED_POSITIONS, .offset = LCH_MAX(vector->offset, 0),
                             .rows = vector->rows, .bytes = vector->bytes, .native = vector};
    LCH_TRY(lch_delta_vector_path(arena, table->location, vector, &overlay->path, err));
    if (!overlay->path) { /* an inline vector is told from others by its content */
        overlay->path = slice->path;
        overlay->offset = (int64_t)(lch_hash_bytes(lch_span_of(vector->address)) >> 1);
    }
    return LOCHAN_OK;
}

static lochan_status keep_slice(const planner *self, lch_arena *arena, const lch_delta_file *file,
                                lch_slice slice, lch_slice **out, lochan_error *err) {
    const lch_table *table = self->plan->table;
    LCH_NEED(slice.path = lch_delta_resolve(arena, table->location, file->path));
    LCH_NEED(slice.partition =
                 lch_arena_copy(arena, slice.partition, self->spec->count * sizeof(lch_value)));
    if (file->vector)
        LCH_TRY(lch_error_at(err, add_overlay(arena, table, file->vector, &slice, err), "%s",
                             slice.path));
    return LCH_GOT(*out = lch_arena_copy(arena, &slice, sizeof slice));
}

static lochan_status plan_file(const planner *self, lch_arena *arena, size_t index,
                               lch_buffer *room, lochan_error *err) {
    const lch_delta_file *file = self->files[index];
    lch_value partition[LCH_MAX_PARTITION_FIELDS];
    lch_bounds columns[LCH_DELTA_MOST_TESTED];
    LCH_TRY(read_partition(arena, self->layout, file, partition, err));
    derive_values(self, partition, NULL);
    if (!partition_may_match(self, partition))
        return LOCHAN_OK;
    LCH_NEED(lch_buffer_reserve(room, file->stats.size));
    lch_slice slice = {.spec = self->spec,
                       .partition = partition,
                       .rows =
                           lch_delta_bounds_read(&self->tested, file->stats, room->data, columns),
                       .bytes = LCH_MAX(file->bytes, 0),
                       .native = file};
    derive_values(self, partition, columns);
    if (!lch_plan_admits(self->plan, &slice, columns))
        return LOCHAN_OK;
    return keep_slice(self, arena, file, slice, &self->slices[index], err);
}

static lochan_status plan_share(void *state, size_t share, lochan_error *err) {
    const planner *self = state;
    size_t end = LCH_MIN((share + 1) * FILES_PER_SHARE, self->count);
    lch_buffer room = {0};
    lochan_status status = lch_context_check(self->ctx, err);
    for (size_t i = share * FILES_PER_SHARE; i < end && status == LOCHAN_OK; i++)
        status = plan_file(self, &self->arenas[share], i, &room, err);
    lch_buffer_free(&room);
    return status;
}

/* Statistics are optional, but row changes and counts need the number of rows. */
static lochan_status count_rows(void *state, size_t index, lochan_error *err) {
    const planner *self = state;
    lch_slice *slice = self->slices[index];
    lch_parquet_file *file;
    LCH_TRY(lch_parquet_open(self->ctx, slice->path, &file, err));
    slice->rows = lch_parquet_rows(file);
    lch_parquet_close(file);
    return LOCHAN_OK;
}

static lochan_status add_slices(planner *self, lch_arena *arena, lch_plan *plan,
                                lochan_error *err) {
    size_t uncounted = 0;
    for (size_t i = 0; i < self->count; i++) {
        lch_slice *slice = self->slices[i];
        if (slice)
            LCH_TRY(lch_plan_add(plan, arena, slice, err));
        if (slice && slice->rows < 0)
            self->slices[uncounted++] = slice;
    }
    return lch_parallel_io(self->ctx, uncounted, count_rows, self, err);
}

static void find_sources(planner *self) {
    for (size_t i = 0; i < self->spec->count; i++) {
        self->source_columns[i] = -1;
        for (size_t j = 0; j < self->tested.count; j++)
            if ((self->tested.stored >> j & 1) &&
                self->plan->filter->columns[j]->id == self->spec->fields[i].source_id)
                self->source_columns[i] = (int)j;
    }
}

static lochan_status plan_files(lch_context *ctx, lch_arena *arena, lch_plan *plan,
                                const lch_delta_file **files, size_t count, lochan_error *err) {
    const lch_delta_version *version = plan->version->native;
    size_t shares = (count + FILES_PER_SHARE - 1) / FILES_PER_SHARE;
    planner self = {ctx,
                    plan,
                    version->layout,
                    lch_table_spec(plan->table, version->layout->spec.id),
                    .files = files,
                    .count = count};
    LCH_TRY(lch_delta_tested_init(arena, version, plan->filter, &self.tested, err));
    find_sources(&self);
    LCH_NEW(arena, self.slices, count);
    LCH_NEW(arena, self.arenas, shares);
    lochan_status status = lch_parallel_for(ctx, shares, plan_share, &self, err);
    for (size_t i = 0; i < shares; i++)
        lch_arena_absorb(arena, &self.arenas[i]);
    LCH_TRY(lch_error_at(err, status, "%s", plan->table->label));
    return add_slices(&self, arena, plan, err);
}

lochan_status lch_delta_plan(lch_context *ctx, lch_arena *arena, lch_plan *plan,
                             lochan_error *err) {
    const lch_delta_file **files;
    size_t count;
    LCH_TRY(lch_delta_files_at(ctx, arena, plan->table, plan->version, &files, &count, err));
    return plan_files(ctx, arena, plan, files, count, err);
}

lochan_status lch_delta_plan_feed(lch_context *ctx, lch_arena *arena, lch_plan *plan,
                                  lochan_error *err) {
    lch_delta_actions actions;
    const lch_delta_file **files = NULL;
    size_t count = 0;
    LCH_TRY(lch_delta_commit_read(ctx, arena, plan->table, plan->version->id, &actions, err));
    for (size_t i = 0; i < actions.file_count; i++)
        if (actions.files[i]->kind == LCH_DELTA_CDC)
            LCH_PUSH(arena, files, count, actions.files[i]);
    return plan_files(ctx, arena, plan, files, count, err);
}
