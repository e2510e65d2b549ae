#include "format/hudi/commit_write.h"

#include "codec/json.h"
#include "format/hudi/records.h"
#include "storage/storage.h"

#include <inttypes.h>

static void put_span(lch_buffer *json, const char *key, lch_span value) {
    lch_json_key(json, key);
    lch_json_quote(json, value);
}

/* Starts an item of a map from partitions to arrays. `last` is that of the item before, or NULL. */
static void start_item(lch_buffer *json, const char *last, const char *group) {
    if (last && lch_span_equal(lch_hudi_partition_of(last), lch_hudi_partition_of(group))) {
        lch_buffer_byte(json, ',');
        return;
    }
    lch_buffer_string(json, last ? "]," : "");
    lch_json_quote(json, lch_hudi_partition_of(group));
    lch_buffer_string(json, ":[");
}

static const char *base_name(const lch_slice *slice) {
    return slice && lch_ends_with(slice->path, ".parquet") ? lch_path_name(slice->path) : NULL;
}

static void put_stat(lch_buffer *json, const lch_table *table, const lch_hudi_addition *addition) {
    const lch_hudi_file *file = &addition->file;
    lch_buffer_byte(json, '{');
    put_span(json, "fileId", file->id);
    put_span(json, "partitionPath", file->partition);
    lch_json_put_text(json, "path", file->path);
    if (addition->previous)
        lch_buffer_printf(json, ",\"prevCommit\":\"%" PRId64 "\"",
                          lch_hudi_file_at(table, addition->previous->path).time);
    else
        lch_json_put_text(json, "prevCommit", "null");
    lch_json_put_int(json, "numWrites", addition->rows);
    lch_json_put_int(json, "numInserts", addition->counts.inserted);
    lch_json_put_int(json, "numUpdateWrites", addition->counts.updated);
    lch_json_put_int(json, "numDeletes", addition->counts.deleted);
    lch_json_put_int(json, "totalWriteBytes", file->bytes);
    lch_json_put_int(json, "fileSizeInBytes", file->bytes);
    lch_json_put_int(json, "totalWriteErrors", 0);
    if (file->is_log) {
        const char *base = base_name(addition->previous);
        lch_json_put_int(json, "logVersion", file->log_version);
        lch_json_put_int(json, "logOffset", 0);
        lch_json_put_text(json, "baseFile", base ? base : "");
        lch_buffer_string(json, ",\"logFiles\":[");
        lch_json_quote(json, lch_span_of(lch_path_name(file->path)));
        lch_buffer_byte(json, ']');
    }
    lch_buffer_byte(json, '}');
}

static void put_commit(lch_buffer *json, const lch_table *staged, bool is_compaction) {
    const lch_hudi_staging *staging = lch_hudi_state_of(staged)->staging;
    lch_buffer_string(json, "{\"partitionToWriteStats\":{");
    for (size_t i = 0; i < staging->addition_count; i++) {
        start_item(json, i ? staging->additions[i - 1].group : NULL, staging->additions[i].group);
        put_stat(json, staged, &staging->additions[i]);
    }
    lch_buffer_printf(json, "%s},\"partitionToReplaceFileIds\":{",
                      staging->addition_count ? "]" : "");
    for (size_t i = 0; i < staging->ended_count; i++) {
        start_item(json, i ? staging->ended[i - 1] : NULL, staging->ended[i]);
        lch_json_quote(json, lch_span_of(lch_path_name(staging->ended[i])));
    }
    lch_buffer_printf(json, "%s},\"version\":1,\"compacted\":%s,\"extraMetadata\":{",
                      staging->ended_count ? "]" : "", is_compaction ? "true" : "false");
    lch_json_put_text(json, "schema", staging->schema_json);
    for (size_t i = 0; i < staging->notes.count; i++)
        lch_json_put_text(json, staging->notes.items[i].key, staging->notes.items[i].value);
    lch_buffer_byte(json, '}');
    lch_json_put_text(json, "operationType", staging->operation);
    lch_buffer_byte(json, '}');
}

static void put_compaction(lch_buffer *json, const lch_table *staged) {
    const lch_hudi_staging *staging = lch_hudi_state_of(staged)->staging;
    lch_buffer_string(json, "{\"version\":2,\"extraMetadata\":{},\"operations\":[");
    for (size_t i = 0; i < staging->addition_count; i++) {
        const lch_slice *slice = staging->additions[i].previous;
        lch_hudi_file file = lch_hudi_file_at(staged, slice->path);
        lch_json_comma(json);
        lch_buffer_printf(json, "{\"metrics\":{},\"baseInstantTime\":\"%" PRId64 "\"", file.time);
        put_span(json, "fileId", file.id);
        put_span(json, "partitionPath", file.partition);
        if (base_name(slice))
            lch_json_put_text(json, "dataFilePath", base_name(slice));
        lch_buffer_string(json, ",\"deltaFilePaths\":[");
        for (size_t k = 0; k < slice->overlay_count; k++) {
            lch_json_comma(json);
            lch_json_quote(json, lch_span_of(lch_path_name(slice->overlays[k]->path)));
        }
        lch_buffer_string(json, "]}");
    }
    lch_buffer_string(json, "]}");
}

static bool compacts_logs(const lch_table *staged) {
    const lch_hudi_staging *staging = lch_hudi_state_of(staged)->staging;
    for (size_t i = 0; i < staging->addition_count; i++)
        if (!staging->additions[i].previous)
            return false;
    return lch_hudi_merges_on_read(staged) && strcmp(staging->operation, "COMPACT") == 0;
}

lochan_status lch_hudi_write_commit(lch_arena *arena, const lch_table *staged, lch_hudi_commit *out,
                                    lochan_error *err) {
    bool replaces = lch_hudi_state_of(staged)->staging->ended_count > 0;
    bool compacts = !replaces && compacts_logs(staged);
    lch_buffer json = {0}, plan = {0};
    out->action = replaces ? "replacecommit" : compacts ? "commit" : lch_hudi_usual_action(staged);
    out->pending_action = compacts ? "compaction" : out->action;
    out->plan = lch_span_of("");
    put_commit(&json, staged, compacts);
    LCH_TRY(lch_hudi_encode(arena, replaces ? LCH_HUDI_REPLACE_RECORD : LCH_HUDI_COMMIT_RECORD,
                            &json, &out->record, err));
    if (!replaces && !compacts)
        return LOCHAN_OK;
    if (compacts)
        put_compaction(&plan, staged);
    else
        lch_buffer_string(&plan, "{\"version\":1}");
    return lch_hudi_encode(arena, compacts ? LCH_HUDI_COMPACTION_PLAN : LCH_HUDI_REPLACE_PLAN,
                           &plan, &out->plan, err);
}
