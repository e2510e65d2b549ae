#include "format/iceberg/snapshot.h"

#include "base/system.h"
#include "format/iceberg/delete_index.h"
#include "format/iceberg/locate.h"
#include "format/iceberg/metrics.h"
#include "format/iceberg/policy.h"
#include "format/iceberg/spec.h"
#include "format/iceberg/summary.h"

/* A manifest this small is always worth merging into newer ones. */
#define SMALL_MANIFEST_BYTES 65536

/* A slice that the change removes, or deletes rows from. */
typedef struct {
    const lch_slice *slice;
    bool removed;
    atomic_bool found;
} target;

typedef struct {
    lch_snapshot_files files;
    const lch_change *change;
    lch_summary summary;
    lch_manifests fresh;   /* of added files */
    lch_manifests carried; /* the parent's, some of them rewritten; newest first */
    lch_map targets;       /* by path */
    lch_delete_index deletes;
} snapshot_builder;

static lochan_status conflict(const snapshot_builder *builder, const lch_slice *slice,
                              const char *what, lochan_error *err) {
    return lch_fail(err, LOCHAN_CONFLICT, "another writer changed %s: %s %s",
                    builder->files.table->label, slice->path, what);
}

/* Files a new entry under the slice's own spec and partition, whatever the table's is by now. */
static lochan_status add_entry(snapshot_builder *builder, lch_entry entry, const lch_slice *slice,
                               lch_kept *by_spec, lochan_error *err) {
    const lch_snapshot_files *files = &builder->files;
    if (!(entry.spec = lch_spec_equivalent(files->table, slice->spec)))
        return conflict(builder, slice, "is of a partition spec that the table lacks", err);
    entry.partition = slice->partition;
    entry.snapshot_id = files->snapshot_id;
    entry.sequence = entry.file_sequence = files->sequence;
    LCH_TRY(lch_summary_count(&builder->summary, files->arena, &entry, err));
    lch_kept *group = &by_spec[entry.spec - files->table->specs];
    void *copy = lch_arena_copy(files->arena, &entry, sizeof entry);
    LCH_NEED(copy);
    LCH_PUSH(files->arena, group->items, group->count, copy);
    return LOCHAN_OK;
}

static lochan_status write_fresh(snapshot_builder *builder, lch_kept *by_spec, lochan_error *err) {
    for (size_t i = 0; i < builder->files.table->spec_count; i++) {
        lch_manifest manifest;
        if (by_spec[i].count == 0)
            continue;
        LCH_TRY(lch_manifest_write(&builder->files, by_spec[i], &manifest, err));
        LCH_PUSH(builder->files.arena, builder->fresh.items, builder->fresh.count, manifest);
        by_spec[i] = (lch_kept){0};
    }
    return LOCHAN_OK;
}

static lochan_status add_files(snapshot_builder *builder, lochan_error *err) {
    const lch_change *change = builder->change;
    const lch_table *table = builder->files.table;
    lch_arena *arena = builder->files.arena;
    const lch_metrics_modes *modes;
    lch_kept *by_spec;
    LCH_NEW(arena, by_spec, table->spec_count);
    LCH_TRY(lch_metrics_modes_new(arena, table, &modes, err));
    for (size_t i = 0; i < change->added_count; i++) {
        const lch_slice *slice = change->added[i];
        if (slice->kind != LCH_PARQUET_FILE)
            return lch_fail(err, LOCHAN_UNSUPPORTED, "%s is not a Parquet file", slice->path);
        lch_entry entry = lch_entry_of_new_file(LCH_DATA, slice->path, slice->rows);
        entry.bytes = slice->bytes;
        entry.sort_order_id = slice->sort_order_id;
        LCH_TRY(lch_metrics_encode(arena, modes, slice, &entry, err));
        LCH_TRY(add_entry(builder, entry, slice, by_spec, err));
    }
    LCH_TRY(write_fresh(builder, by_spec, err));
    if (change->overlay_count && !table->can.delete_positions)
        return lch_fail(err, LOCHAN_UNSUPPORTED, "Iceberg format version 1 has no delete files");
    for (size_t i = 0; i < change->overlay_count; i++) {
        const lch_entry *entry = change->overlays[i].overlay->native;
        LCH_TRY(add_entry(builder, *entry, change->overlays[i].slice, by_spec, err));
    }
    return write_fresh(builder, by_spec, err);
}

static lochan_status add_target(snapshot_builder *builder, const lch_slice *slice, bool removed,
                                lochan_error *err) {
    target *item;
    LCH_NEW(builder->files.arena, item, 1);
    item->slice = slice;
    item->removed = removed;
    return LCH_GOT(
        lch_map_put(&builder->targets, builder->files.arena, lch_span_of(slice->path), item));
}

static lochan_status check_found(const snapshot_builder *builder, const lch_slice *slice,
                                 lochan_error *err) {
    const target *item = lch_map_get(&builder->targets, lch_span_of(slice->path));
    return item->found ? LOCHAN_OK : conflict(builder, slice, "is no longer in the table", err);
}

static bool same_overlays(const lch_slice *slice, const lch_overlay **overlays, size_t count) {
    lch_slice now = *slice;
    now.overlays = overlays;
    now.overlay_count = count;
    return lch_slices_fingerprint(&(lch_slice *){&now}, 1) ==
           lch_slices_fingerprint(&(lch_slice *){(lch_slice *)slice}, 1);
}

/* Checks a file that the change touches, and marks the deletes of one that stays as in use. Keeps
 * something only for a file that is removed. */
static lochan_status review_entry(void *state, lch_arena *arena, const lch_entry *entry,
                                  void **kept, lochan_error *err) {
    const snapshot_builder *builder = state;
    target *item = lch_map_get(&builder->targets, entry->path);
    const lch_overlay **overlays;
    size_t count;
    LCH_TRY(lch_delete_index_find(&builder->deletes, arena, entry, &overlays, &count, err));
    if (item && !same_overlays(item->slice, overlays, count))
        return conflict(builder, item->slice, "has had other rows deleted", err);
    if (item)
        item->found = true;
    if (builder->change->remove_all || (item && item->removed))
        *kept = state;
    for (size_t i = 0; i < count && !*kept; i++)
        ((lch_delete_file *)overlays[i])->in_use = true;
    return LOCHAN_OK;
}

static lochan_status set_state(snapshot_builder *builder, lch_entry *entry, bool removed,
                               lochan_error *err) {
    entry->state = removed ? LCH_ENTRY_DELETED : LCH_ENTRY_EXISTING;
    if (!removed)
        return LOCHAN_OK;
    entry->snapshot_id = builder->files.snapshot_id;
    return lch_summary_count(&builder->summary, builder->files.arena, entry, err);
}

/* Writes the live entries of one or more manifests, given newest first, as one. With none, `out`
 * has no path. */
static lochan_status rewrite(snapshot_builder *builder, lch_manifests manifests, lch_manifest *out,
                             lochan_error *err) {
    lch_snapshot_files *files = &builder->files;
    lch_arena scratch = {0};
    lch_kept *kept, entries = {0};
    size_t total = 0;
    lochan_status status;
    LCH_CHECK(lch_manifests_visit(files->ctx, &scratch, files->table, manifests, lch_entry_keep,
                                  NULL, &kept, err));
    for (size_t i = 0; i < manifests.count; i++)
        total += kept[i].count;
    LCH_CHECK(LCH_GOT(entries.items = lch_arena_array(&scratch, total, sizeof(void *))));
    for (size_t i = manifests.count; i-- > 0;) {
        for (size_t j = 0; j < kept[i].count; j++) {
            lch_entry *entry = entries.items[entries.count++] = kept[i].items[j];
            const target *item = lch_map_get(&builder->targets, entry->path);
            bool removed = builder->change->remove_all || (item && item->removed);
            LCH_CHECK(set_state(builder, entry, removed, err));
        }
    }
    if (total)
        status = lch_manifest_write(files, entries, out, err);
    else
        out->path = NULL;
done:
    lch_arena_free(&scratch);
    return status;
}

static lochan_status drop_unused_deletes(snapshot_builder *builder, lch_kept files,
                                         lch_manifest *manifest, lochan_error *err) {
    lch_kept entries = {0};
    bool drops = false;
    for (size_t i = 0; i < files.count; i++) {
        const lch_delete_file *file = files.items[i];
        lch_entry *entry = (lch_entry *)file->overlay.native;
        drops |= !file->in_use;
        LCH_TRY(set_state(builder, entry, !file->in_use, err));
        LCH_PUSH(builder->files.arena, entries.items, entries.count, entry);
    }
    return drops ? lch_manifest_write(&builder->files, entries, manifest, err) : LOCHAN_OK;
}

static lochan_status select_manifests(snapshot_builder *builder, bool holds_deletes,
                                      lch_manifests *out, lochan_error *err) {
    *out = (lch_manifests){0};
    for (size_t i = 0; i < builder->carried.count; i++)
        if (builder->carried.items[i].holds_deletes == holds_deletes)
            LCH_PUSH(builder->files.arena, out->items, out->count, builder->carried.items[i]);
    return LOCHAN_OK;
}

static lochan_status review_files(snapshot_builder *builder, lch_kept **removals,
                                  lochan_error *err) {
    const lch_change *change = builder->change;
    const lch_snapshot_files *files = &builder->files;
    lch_manifests data, deletes;
    for (size_t i = 0; i < change->overlay_count; i++)
        LCH_TRY(add_target(builder, change->overlays[i].slice, false, err));
    for (size_t i = 0; i < change->removed_count; i++)
        LCH_TRY(add_target(builder, change->removed[i], true, err));
    LCH_TRY(select_manifests(builder, false, &data, err));
    LCH_TRY(select_manifests(builder, true, &deletes, err));
    LCH_TRY(lch_delete_index_build(files->ctx, files->arena, files->table, files->table->schema,
                                   deletes, &builder->deletes, err));
    LCH_TRY(lch_manifests_visit(files->ctx, files->arena, files->table, data, review_entry, builder,
                                removals, err));
    for (size_t i = 0; i < change->overlay_count; i++)
        LCH_TRY(check_found(builder, change->overlays[i].slice, err));
    for (size_t i = 0; i < change->removed_count; i++)
        LCH_TRY(check_found(builder, change->removed[i], err));
    return LOCHAN_OK;
}

static lochan_status remove_files(snapshot_builder *builder, lochan_error *err) {
    lch_kept *removals;
    LCH_TRY(review_files(builder, &removals, err));
    const lch_kept *delete_files = builder->deletes.files;
    for (size_t i = 0; i < builder->carried.count; i++) {
        lch_manifest *manifest = &builder->carried.items[i];
        if (manifest->holds_deletes)
            LCH_TRY(drop_unused_deletes(builder, *delete_files++, manifest, err));
        else if ((removals++)->count)
            LCH_TRY(rewrite(builder, (lch_manifests){manifest, 1}, manifest, err));
    }
    return LOCHAN_OK;
}

static bool same_group(const lch_manifest *a, const lch_manifest *b) {
    return a->path && a->spec == b->spec && a->holds_deletes == b->holds_deletes;
}

static bool can_merge(const snapshot_builder *builder, const lch_manifest *manifest,
                      const lch_merge_policy *policy) {
    return manifest->path && manifest->snapshot_id != builder->files.snapshot_id &&
           manifest->bytes <= policy->target_bytes / 2 && lch_spec_is_known(manifest->spec);
}

/* Merges the manifest at `first` with older ones of its group. One far larger than those before it
 * is left alone, so that an entry is rewritten only a few times in its life. */
static lochan_status merge_from(snapshot_builder *builder, size_t first,
                                const lch_merge_policy *policy, lochan_error *err) {
    lch_manifest *items = builder->carried.items;
    lch_manifests bin = {0};
    int64_t bytes = 0;
    for (size_t i = first; i < builder->carried.count; i++) {
        if (!same_group(&items[i], &items[first]) || !can_merge(builder, &items[i], policy))
            continue;
        if (bin.count && (items[i].bytes > policy->target_bytes - bytes ||
                          (items[i].bytes > SMALL_MANIFEST_BYTES && items[i].bytes / 2 > bytes)))
            break;
        bytes += items[i].bytes;
        LCH_PUSH(builder->files.arena, bin.items, bin.count, items[i]);
        if (i != first)
            items[i].path = NULL;
    }
    return bin.count > 1 ? rewrite(builder, bin, &items[first], err) : LOCHAN_OK;
}

static bool lacks_counts(const lch_manifest *manifest) {
    for (int state = 0; state < LCH_ENTRY_STATES; state++)
        if (manifest->files[state] < 0 || manifest->rows[state] < 0)
            return true;
    return false;
}

static lochan_status merge_manifests(snapshot_builder *builder, lochan_error *err) {
    const lch_table *table = builder->files.table;
    lch_merge_policy policy;
    struct {
        int64_t of_content[2];
    } * counts;
    LCH_TRY(lch_iceberg_merge_policy(table, &policy, err));
    LCH_NEW(builder->files.arena, counts, table->spec_count);
    for (size_t i = 0; i < builder->carried.count; i++) {
        const lch_manifest *manifest = &builder->carried.items[i];
        counts[manifest->spec - table->specs].of_content[manifest->holds_deletes] +=
            can_merge(builder, manifest, &policy);
    }
    for (size_t i = 0; i < builder->carried.count; i++) {
        lch_manifest *manifest = &builder->carried.items[i];
        int64_t count = counts[manifest->spec - table->specs].of_content[manifest->holds_deletes];
        if (policy.enabled && count + 1 >= policy.min_count &&
            can_merge(builder, manifest, &policy))
            LCH_TRY(merge_from(builder, i, &policy, err));
        /* Format 2 needs the counts that early writers of format 1 left out. */
        if (manifest->path && lacks_counts(manifest))
            LCH_TRY(rewrite(builder, (lch_manifests){manifest, 1}, manifest, err));
    }
    return LOCHAN_OK;
}

static lochan_status write_manifests(snapshot_builder *builder, const char **list_path,
                                     lochan_error *err) {
    const lch_change *change = builder->change;
    lch_snapshot_files *files = &builder->files;
    lch_manifests *list = &builder->fresh;
    LCH_TRY(lch_manifest_list_read(files->ctx, files->arena, files->table, files->parent,
                                   &builder->carried, err));
    if (change->remove_all || change->removed_count || change->overlay_count)
        LCH_TRY(remove_files(builder, err));
    LCH_TRY(add_files(builder, err));
    LCH_TRY(merge_manifests(builder, err));
    for (size_t i = 0; i < builder->carried.count; i++) {
        const lch_manifest *manifest = &builder->carried.items[i];
        if (manifest->path &&
            (manifest->snapshot_id == files->snapshot_id || !lch_manifest_is_spent(manifest)))
            LCH_PUSH(files->arena, list->items, list->count, *manifest);
    }
    return lch_manifest_list_write(files, *list, list_path, err);
}

static lochan_status log_snapshot(lch_draft *draft, const snapshot_builder *builder,
                                  const char *list_path, lochan_error *err) {
    const lch_snapshot_files *files = &builder->files;
    lch_options summary;
    LCH_TRY(lch_summary_finish(&builder->summary, files, builder->change, &summary, err));
    if (draft->format_version > 1)
        LCH_TRY(lch_json_set_int(draft->head, "last-sequence-number", files->sequence, err));
    lch_buffer text = {0};
    lch_buffer_byte(&text, '{');
    lch_json_put_int(&text, "snapshot-id", files->snapshot_id);
    if (files->parent)
        lch_json_put_int(&text, "parent-snapshot-id", files->parent->id);
    if (draft->format_version > 1)
        lch_json_put_int(&text, "sequence-number", files->sequence);
    lch_json_put_int(&text, "timestamp-ms", draft->now_ms);
    lch_json_put_text(&text, "manifest-list", list_path);
    lch_json_put_int(&text, "schema-id", files->table->schema_id);
    lch_buffer_string(&text, ",\"summary\":{");
    for (size_t i = 0; i < summary.count; i++)
        lch_json_put_text(&text, summary.items[i].key, summary.items[i].value);
    lch_buffer_string(&text, "}}");
    lch_log_entry entry = {.snapshot_id = files->snapshot_id};
    return lch_draft_log(draft, LCH_SNAPSHOTS, entry, &text, err);
}

lochan_status lch_draft_add_snapshot(lch_context *ctx, lch_draft *draft, const lch_change *change,
                                     lch_written *written, lochan_error *err) {
    const lch_table *table = draft->base;
    const lch_ref *branch = change->branch ? lch_table_ref(table, change->branch) : NULL;
    char uuid[LCH_UUID_TEXT];
    lch_uuid_new(uuid);
    snapshot_builder builder = {
        .change = change,
        .files = {.ctx = ctx,
                  .arena = draft->arena,
                  .table = table,
                  .written = written,
                  .sequence =
                      table->format_version > 1 ? lch_metadata_of(table)->last_sequence + 1 : 0,
                  .parent = branch ? lch_table_version(table, branch->version_id) : table->current,
                  .uuid = uuid}};
    int64_t *id = &builder.files.snapshot_id;
    while (*id == 0 || lch_table_version(table, *id))
        *id = (int64_t)(lch_random() >> 1);
    const char *list_path;
    LCH_NEED(builder.files.folder = lch_manifest_folder(draft->arena, table));
    LCH_TRY(lch_draft_move_branch(draft, change->branch, *id, err));
    LCH_TRY(write_manifests(&builder, &list_path, err));
    draft->staging.snapshot_id = *id;
    return log_snapshot(draft, &builder, list_path, err);
}
