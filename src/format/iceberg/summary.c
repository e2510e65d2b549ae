#include "format/iceberg/summary.h"

#include "format/iceberg/spec.h"

lochan_status lch_summary_count(lch_summary *summary, lch_arena *arena, const lch_entry *entry,
                                lochan_error *err) {
    lch_file_tally *tally = entry->state == LCH_ENTRY_ADDED ? &summary->added : &summary->removed;
    tally->files[entry->content]++;
    tally->rows[entry->content] = lch_add_counts(tally->rows[entry->content], entry->rows);
    tally->bytes = lch_add_counts(tally->bytes, entry->bytes);
    lch_buffer key = {0};
    lch_partition_key(&key, entry->spec, entry->partition);
    bool stored =
        !key.failed && lch_map_put(&summary->partitions, arena, lch_buffer_span(&key), "");
    lch_buffer_free(&key);
    return LCH_GOT(stored);
}

static int64_t delete_files(const lch_file_tally *tally) {
    return tally->files[LCH_POSITION_DELETES] + tally->files[LCH_EQUALITY_DELETES];
}

/* Other writers choose what to check by this word, so it follows what the snapshot really does. */
static const char *operation_of(const lch_summary *summary, const lch_change *change) {
    bool adds = summary->added.files[LCH_DATA] > 0;
    bool removes = summary->removed.files[LCH_DATA] > 0 || delete_files(&summary->added) > 0;
    if (change->operation == LCH_COMPACT)
        return "replace";
    if (!removes && (adds || change->operation == LCH_APPEND))
        return "append";
    return adds || (!removes && change->operation != LCH_DELETE) ? "overwrite" : "delete";
}

/* Leaves the key out, also if the user's notes had it, unless `known`. */
static lochan_status set_count(lch_options *out, lch_arena *arena, const char *key, int64_t value,
                               bool known, lochan_error *err) {
    lch_options_remove(out, key);
    return known ? lch_options_set_int(out, arena, key, value, err) : LOCHAN_OK;
}

lochan_status lch_summary_finish(const lch_summary *summary, const lch_snapshot_files *files,
                                 const lch_change *change, lch_options *out, lochan_error *err) {
    const lch_file_tally *added = &summary->added, *removed = &summary->removed;
    const struct {
        const char *added_key, *removed_key, *total_key;
        int64_t added, removed;
    } counts[] = {{"added-data-files", "deleted-data-files", "total-data-files",
                   added->files[LCH_DATA], removed->files[LCH_DATA]},
                  {"added-records", "deleted-records", "total-records", added->rows[LCH_DATA],
                   removed->rows[LCH_DATA]},
                  {"added-files-size", "removed-files-size", "total-files-size", added->bytes,
                   removed->bytes},
                  {"added-delete-files", "removed-delete-files", "total-delete-files",
                   delete_files(added), delete_files(removed)},
                  {"added-position-delete-files", "removed-position-delete-files", NULL,
                   added->files[LCH_POSITION_DELETES], removed->files[LCH_POSITION_DELETES]},
                  {"added-equality-delete-files", "removed-equality-delete-files", NULL,
                   added->files[LCH_EQUALITY_DELETES], removed->files[LCH_EQUALITY_DELETES]},
                  {"added-position-deletes", "removed-position-deletes", "total-position-deletes",
                   added->rows[LCH_POSITION_DELETES], removed->rows[LCH_POSITION_DELETES]},
                  {"added-equality-deletes", "removed-equality-deletes", "total-equality-deletes",
                   added->rows[LCH_EQUALITY_DELETES], removed->rows[LCH_EQUALITY_DELETES]}};
    lch_arena *arena = files->arena;
    lch_options before = {0};
    *out = (lch_options){0};
    if (files->parent)
        LCH_TRY(lch_iceberg_summary(arena, files->table, files->parent, &before, err));
    LCH_TRY(lch_options_set_all(out, arena, &change->summary, err));
    LCH_TRY(lch_options_set(out, arena, "operation", operation_of(summary, change), err));
    for (size_t i = 0; i < LCH_COUNT(counts); i++) {
        int64_t plus = counts[i].added, minus = counts[i].removed, total = 0;
        LCH_TRY(set_count(out, arena, counts[i].added_key, plus, plus > 0, err));
        LCH_TRY(set_count(out, arena, counts[i].removed_key, minus, minus > 0, err));
        if (!counts[i].total_key)
            continue;
        const char *text = lch_options_get(&before, counts[i].total_key, files->parent ? "" : "0");
        bool known = lch_parse_int64(lch_span_of(text), &total) && total >= minus;
        total = change->remove_all || !known ? plus : lch_add_counts(total - minus, plus);
        LCH_TRY(
            set_count(out, arena, counts[i].total_key, total, known || change->remove_all, err));
    }
    LCH_TRY(set_count(out, arena, "changed-partition-count", (int64_t)summary->partitions.count,
                      true, err));
    LCH_TRY(lch_options_set(out, arena, "engine-name", "lochan", err));
    return lch_options_set(out, arena, "engine-version", LOCHAN_VERSION_TEXT, err);
}

lochan_status lch_iceberg_summary(lch_arena *arena, const lch_table *table,
                                  const lch_version *version, lch_options *out, lochan_error *err) {
    (void)table;
    const lch_log_entry *snapshot = version->native;
    lch_arena scratch = {0};
    json_object *json;
    *out = (lch_options){0};
    lochan_status status = lch_json_parse(&scratch, snapshot->text, &json, err);
    if (status == LOCHAN_OK)
        status = lch_json_options(arena, json, "summary", out, err);
    lch_arena_free(&scratch);
    lch_options_remove(out, "operation");
    return status;
}
