#include "format/hudi/planning.h"

#include "format/hudi/archive.h"
#include "format/hudi/files.h"
#include "format/hudi/metadata.h"
#include "format/hudi/partitions.h"
#include "format/hudi/schema.h"
#include "format/hudi/timeline.h"
#include "storage/storage.h"
#include "table/keyed_log.h"

typedef struct {
    lch_context *ctx;
    lch_arena *arena;
    lch_plan *plan;
    const lch_hudi_state *state;
    lch_merge_rule *rules; /* without a base file and with one; made for the first log */
    bool archive_read;
    lch_map completions;
} planner;

static lochan_status add_identity(planner *self, const char *name, lch_field *identity,
                                  lochan_error *err) {
    const lch_field *field;
    LCH_TRY(lch_hudi_find_leaf(self->arena, self->plan->schema, name, &field, err));
    if (!field)
        return lch_fail(err, LOCHAN_CORRUPT, "%s merges its logs by '%s', but has no such column",
                        self->plan->table->label, name);
    LCH_PUSH(self->arena, identity->children, identity->child_count, *field);
    return LOCHAN_OK;
}

static lochan_status make_rules(planner *self, lochan_error *err) {
    lch_merge_rule rule = {{"", LCH_TYPE(LCH_STRUCT)}};
    if (!self->state->key)
        return lch_fail(err, LOCHAN_UNSUPPORTED,
                        "%s has hoodie.populate.meta.fields=false and no single key column, so "
                        "Lochan cannot merge its logs: compact it with Spark",
                        self->plan->table->label);
    LCH_TRY(add_identity(self, self->state->key, &rule.identity, err));
    for (size_t i = 0; i < self->state->ordering_count; i++)
        LCH_TRY(add_identity(self, self->state->ordering[i], &rule.identity, err));
    LCH_TRY(lch_hudi_find_leaf(self->arena, self->plan->schema, LCH_HUDI_IS_DELETED, &rule.deleted,
                               err));
    if (rule.deleted && rule.deleted->type.kind != LCH_BOOL)
        rule.deleted = NULL;
    LCH_NEW(self->arena, self->rules, 2);
    self->rules[0] = self->rules[1] = rule;
    self->rules[1].has_file = true;
    return LOCHAN_OK;
}

static lochan_status read_completions(planner *self, lochan_error *err) {
    lch_version *versions;
    size_t count;
    LCH_TRY(lch_hudi_archived_versions(self->ctx, self->arena, self->plan->table, &versions, &count,
                                       err));
    for (size_t i = 0; i < count; i++)
        LCH_NEED(lch_map_put(&self->completions, self->arena, LCH_BYTES_AT(&versions[i].id),
                             &versions[i].sequence));
    self->archive_read = true;
    return LOCHAN_OK;
}

/* A write that began before a compaction, and completed after it began, is not part of it. */
static lochan_status follows_base(planner *self, const lch_hudi_file *log,
                                  const lch_hudi_file *base, bool *out, lochan_error *err) {
    const lch_table *table = self->plan->table;
    *out = !base || log->time >= base->time;
    if (*out || table->format_version < LCH_HUDI_COMPLETION_VERSION)
        return LOCHAN_OK;
    const lch_hudi_instant *instant = lch_hudi_instant_at(&self->state->timeline, log->time);
    if (!instant && !self->archive_read)
        LCH_TRY(read_completions(self, err));
    const lch_hudi_time *completed =
        instant ? &instant->completed : lch_map_get(&self->completions, LCH_BYTES_AT(&log->time));
    *out = completed && *completed > base->time;
    return LOCHAN_OK;
}

static lochan_status add_log(planner *self, const lch_hudi_file *log, lch_slice *slice,
                             lochan_error *err) {
    lch_overlay *overlay;
    LCH_NEW(self->arena, overlay, 1);
    *overlay = (lch_overlay){LCH_KEYED_LOG, .rows = -1, .bytes = log->bytes, .native = log};
    LCH_NEED(overlay->path = lch_path_join(self->arena, self->plan->table->location, log->path));
    /* Where commits append to a log, what it holds differs between versions. */
    if (self->plan->table->format_version < LCH_HUDI_COMPLETION_VERSION)
        overlay->offset = log->writer_count ? log->writers[log->writer_count - 1] : 0;
    LCH_PUSH(self->arena, slice->overlays, slice->overlay_count, overlay);
    return LOCHAN_OK;
}

/* When the last write to the slice completed, or 0 if that was archived. */
static lch_hudi_time last_sequence(const planner *self, const lch_hudi_file *base,
                                   const lch_slice *slice) {
    lch_hudi_time last = 0;
    for (size_t i = 0; i <= slice->overlay_count; i++) {
        const lch_hudi_file *file = i < slice->overlay_count ? slice->overlays[i]->native : base;
        if (!file)
            continue;
        const lch_hudi_instant *writer = lch_hudi_instant_at(
            &self->state->timeline,
            file->writer_count ? file->writers[file->writer_count - 1] : file->time);
        if (writer && writer->path)
            last = LCH_MAX(last, writer->completed);
    }
    return last;
}

static lochan_status fill_slice(planner *self, lch_hudi_file *const *files, size_t count,
                                lch_slice *slice, lochan_error *err) {
    const lch_hudi_file *base = NULL;
    for (size_t i = 0; i < count; i++)
        base = files[i]->is_log ? base : files[i];
    for (size_t i = 0; i < count; i++) {
        bool follows = false;
        if (files[i]->is_log && !self->plan->version->without_logs)
            LCH_TRY(follows_base(self, files[i], base, &follows, err));
        if (follows)
            LCH_TRY(add_log(self, files[i], slice, err));
    }
    if (base && !lch_ends_with(base->path, ".parquet"))
        return lch_fail(err, LOCHAN_UNSUPPORTED,
                        "%s has the base file %s, and Lochan reads only those of Parquet: read the "
                        "table with Spark",
                        self->plan->table->label, base->path);
    slice->sequence = last_sequence(self, base, slice);
    slice->bytes = base ? base->bytes : 0;
    LCH_NEED(slice->path = lch_path_join(self->arena, self->plan->table->location,
                                         (base ? base : files[0])->path));
    if (slice->overlay_count && !self->rules)
        LCH_TRY(make_rules(self, err));
    slice->merge = slice->overlay_count ? &self->rules[base != NULL] : NULL;
    return LOCHAN_OK;
}

static lochan_status plan_group(planner *self, lch_hudi_file *const *files, size_t count,
                                lochan_error *err) {
    lch_slice *slice;
    lch_bounds *bounds;
    const char *partition;
    LCH_NEW(self->arena, slice, 1);
    *slice = (lch_slice){.kind = LCH_PARQUET_FILE, .rows = -1, .native = self->plan->version};
    LCH_NEED(partition = lch_arena_text(self->arena, files[0]->partition));
    LCH_TRY(lch_hudi_read_partition(self->arena, self->plan, partition, slice, &bounds, err));
    LCH_TRY(fill_slice(self, files, count, slice, err));
    bool has_rows = slice->merge || lch_ends_with(slice->path, ".parquet");
    return has_rows && lch_plan_admits(self->plan, slice, bounds)
               ? lch_plan_add(self->plan, self->arena, slice, err)
               : LOCHAN_OK;
}

/* A listing does not show which slices a clean took away, so rows would be missing unnoticed. */
static lochan_status need_retained(const planner *self, lochan_error *err) {
    const lch_plan *plan = self->plan;
    const lch_hudi_instant *instant = plan->version->native;
    const char *clean = self->state->timeline.last_clean;
    lch_hudi_time retained = 0;
    if (clean && plan->version->id != plan->table->current->id && !instant->saved)
        LCH_TRY(lch_hudi_read_clean(self->ctx, self->arena, clean, &retained, err));
    if (instant->begun < retained)
        return lch_fail(err, LOCHAN_INVALID,
                        "version %lld of %s was cleaned: the oldest that can be read is %lld",
                        (long long)instant->begun, plan->table->label, (long long)retained);
    return LOCHAN_OK;
}

/* The same for a clean since the table was loaded. No commit names the files of archived ones. */
static lochan_status need_still_retained(const planner *self, lochan_error *err) {
    const lch_hudi_timeline *timeline = &self->state->timeline;
    const lch_version *version = self->plan->version;
    lch_hudi_listing listing;
    lch_hudi_time retained = 0;
    LCH_TRY(lch_hudi_list_timeline(self->ctx, self->arena, timeline->folder, &listing, err));
    const char *clean = lch_hudi_last_clean(&listing);
    bool is_listed = ((const lch_hudi_instant *)version->native)->staged, is_newest = true;
    for (size_t i = 0; i < listing.count; i++) {
        const lch_hudi_entry *entry = &listing.entries[i];
        is_listed |= entry->begun == version->id;
        is_newest &= !lch_hudi_is_commit(entry) || entry->completed <= version->sequence;
    }
    if (clean && !is_newest && (!timeline->last_clean || strcmp(clean, timeline->last_clean) != 0))
        LCH_TRY(lch_hudi_read_clean(self->ctx, self->arena, clean, &retained, err));
    if (!is_listed || version->id < retained)
        return lch_fail(err, LOCHAN_NO_SUCH_FILE,
                        "version %lld of %s was cleaned after the table was loaded: refresh it",
                        (long long)version->id, self->plan->table->label);
    return LOCHAN_OK;
}

lochan_status lch_hudi_plan(lch_context *ctx, lch_arena *arena, lch_plan *plan, lochan_error *err) {
    planner self = {ctx, arena, plan, lch_hudi_state_of(plan->table)};
    lch_hudi_file **files;
    size_t count;
    LCH_TRY(need_retained(&self, err));
    LCH_TRY(
        lch_hudi_list_files(ctx, arena, plan->table, plan->version->sequence, &files, &count, err));
    if (self.state->timeline.has_archive &&
        !((const lch_hudi_instant *)plan->version->native)->saved)
        LCH_TRY(need_still_retained(&self, err));
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && lch_span_equal(files[end]->partition, files[first]->partition) &&
               lch_span_equal(files[end]->id, files[first]->id))
            end++;
        LCH_TRY(plan_group(&self, files + first, end - first, err));
    }
    return LOCHAN_OK;
}
