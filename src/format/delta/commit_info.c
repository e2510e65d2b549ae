#include "format/delta/commit_info.h"

#include "codec/json.h"
#include "format/delta/actions_write.h"
#include "format/delta/staging.h"

#include <inttypes.h>

typedef enum {
    FILES_ADDED,
    FILES_REMOVED,
    BYTES_ADDED,
    BYTES_REMOVED,
    VECTORS_ADDED,
    CHANGE_FILES,
    ROWS_WRITTEN,
    ROWS_INSERTED,
    ROWS_UPDATED,
    ROWS_DELETED,
    ROWS_COPIED,
    SOURCE_ROWS,
    MEASURE_COUNT
} measure;

/* The names that Spark gives each measure, by operation. */
static const char *const write_metrics[MEASURE_COUNT] = {[FILES_ADDED] = "numFiles",
                                                         [FILES_REMOVED] = "numRemovedFiles",
                                                         [BYTES_ADDED] = "numOutputBytes",
                                                         [BYTES_REMOVED] = "numRemovedBytes",
                                                         [ROWS_WRITTEN] = "numOutputRows"};
#define FILE_METRICS                                                                               \
    [FILES_ADDED] = "numAddedFiles", [FILES_REMOVED] = "numRemovedFiles",                          \
    [BYTES_ADDED] = "numAddedBytes", [BYTES_REMOVED] = "numRemovedBytes"
#define REWRITE_METRICS                                                                            \
    FILE_METRICS, [VECTORS_ADDED] = "numDeletionVectorsAdded",                                     \
                  [CHANGE_FILES] = "numAddedChangeFiles", [ROWS_COPIED] = "numCopiedRows"
static const char *const compact_metrics[MEASURE_COUNT] = {FILE_METRICS};
static const char *const delete_metrics[MEASURE_COUNT] = {REWRITE_METRICS, [ROWS_DELETED] =
                                                                               "numDeletedRows"};
static const char *const update_metrics[MEASURE_COUNT] = {REWRITE_METRICS, [ROWS_UPDATED] =
                                                                               "numUpdatedRows"};
static const char *const restore_metrics[MEASURE_COUNT] = {[FILES_ADDED] = "numRestoredFiles",
                                                           [FILES_REMOVED] = "numRemovedFiles",
                                                           [BYTES_ADDED] = "restoredFilesSize",
                                                           [BYTES_REMOVED] = "removedFilesSize"};
static const char *const merge_metrics[MEASURE_COUNT] = {
    [FILES_ADDED] = "numTargetFilesAdded",
    [FILES_REMOVED] = "numTargetFilesRemoved",
    [BYTES_ADDED] = "numTargetBytesAdded",
    [BYTES_REMOVED] = "numTargetBytesRemoved",
    [VECTORS_ADDED] = "numTargetDeletionVectorsAdded",
    [CHANGE_FILES] = "numTargetChangeFilesAdded",
    [ROWS_WRITTEN] = "numOutputRows",
    [ROWS_INSERTED] = "numTargetRowsInserted",
    [ROWS_UPDATED] = "numTargetRowsUpdated",
    [ROWS_DELETED] = "numTargetRowsDeleted",
    [ROWS_COPIED] = "numTargetRowsCopied",
    [SOURCE_ROWS] = "numSourceRows"};

static const char *const *metrics_of(lch_operation operation, size_t file_count) {
    switch (operation) {
    case LCH_DELETE:
        return delete_metrics;
    case LCH_UPDATE:
        return update_metrics;
    case LCH_MERGE:
        return merge_metrics;
    case LCH_COMPACT:
        return compact_metrics;
    case LCH_RESTORE:
        return restore_metrics;
    default:
        return file_count || operation == LCH_APPEND ? write_metrics : NULL;
    }
}

static void measure_files(lch_operation operation, lch_delta_file *const *files, size_t count,
                          int64_t *values) {
    for (size_t i = 0; i < count; i++) {
        const lch_delta_file *file = files[i];
        if (file->kind == LCH_DELTA_CDC) {
            values[CHANGE_FILES]++;
        } else if (file->kind == LCH_DELTA_REMOVE) {
            values[FILES_REMOVED]++;
            values[BYTES_REMOVED] += file->bytes;
        } else if (file->vector && operation != LCH_RESTORE) {
            /* It stays, though it is also logged as removed. */
            values[VECTORS_ADDED]++;
            values[FILES_REMOVED]--;
            values[BYTES_REMOVED] -= file->bytes;
        } else {
            values[FILES_ADDED]++;
            values[BYTES_ADDED] += file->bytes;
        }
    }
}

static void write_operation_metrics(lch_buffer *out, const lch_delta_staging *staging,
                                    lch_delta_file *const *files, size_t count) {
    int64_t values[MEASURE_COUNT] = {
        [ROWS_WRITTEN] = staging->rows_written, [ROWS_INSERTED] = staging->rows.inserted,
        [ROWS_UPDATED] = staging->rows.updated, [ROWS_DELETED] = staging->rows.deleted,
        [ROWS_COPIED] = staging->rows.copied,   [SOURCE_ROWS] = staging->rows.source};
    measure_files(staging->operation, files, count, values);
    const char *const *names = metrics_of(staging->operation, count);
    lch_buffer_string(out, ",\"operationMetrics\":{");
    for (size_t i = 0; names && i < MEASURE_COUNT; i++) {
        if (names[i]) {
            lch_json_key(out, names[i]);
            lch_buffer_printf(out, "\"%" PRId64 "\"", LCH_MAX(values[i], 0));
        }
    }
    lch_buffer_byte(out, '}');
}

void lch_delta_write_commit_info(lch_buffer *out, const lch_table *staged, int64_t timestamp_ms,
                                 bool in_commit, lch_delta_file *const *files, size_t count) {
    const lch_delta_state *state = lch_delta_state_of(staged);
    const lch_delta_staging *staging = state->staging;
    bool selects = staging->operation == LCH_REPLACE_TABLE && staging->rows_written;
    lch_buffer_string(out, "{\"commitInfo\":{");
    if (in_commit)
        lch_json_put_int(out, "inCommitTimestamp", timestamp_ms);
    lch_json_put_int(out, "timestamp", timestamp_ms);
    lch_buffer_printf(out, ",\"operation\":\"%s%s\"", staging->name, selects ? " AS SELECT" : "");
    lch_json_key(out, "operationParameters");
    lch_delta_write_map(out, &staging->parameters);
    if (state->version)
        lch_json_put_int(out, "readVersion", state->version - 1);
    lch_json_put_text(out, "isolationLevel",
                      count && !staging->changes_rows ? "SnapshotIsolation" : "Serializable");
    lch_buffer_printf(out, ",\"isBlindAppend\":%s", staging->is_blind ? "true" : "false");
    write_operation_metrics(out, staging, files, count);
    for (size_t i = 0; i < staging->notes.count; i++)
        lch_json_put_text(out, staging->notes.items[i].key, staging->notes.items[i].value);
    lch_json_put_text(out, "engineInfo", "Lochan");
    lch_json_put_text(out, "txnId", staging->id);
    lch_buffer_string(out, "}}\n");
}
