#include "engine/file_sink.h"

#include <stdio.h>

static lochan_status start_file(lch_file_sink *sink, const char *path, lochan_error *err) {
    lch_file_series *series = sink->series;
    lch_transaction *txn = series->txn;
    const lch_table *table = txn->table;
    char name[LCH_UUID_TEXT + 32];
    snprintf(name, sizeof name, "%s-%05zu.parquet", series->uuid, series->file_count++);
    sink->path = path;
    if (!path)
        LCH_TRY(table->format->place_file(&sink->arena, table, table->spec, sink->partition, name,
                                          &sink->path, err));
    LCH_TRY(lch_written_add(&txn->written, sink->path, LCH_FOR_TRANSACTION, err));
    LCH_TRY(lch_output_create(txn->ctx, sink->path, &sink->output, err));
    return lch_parquet_writer_new(series->layout, sink->output, &sink->writer, err);
}

static void close_file(lch_file_sink *sink) {
    lch_parquet_writer_free(sink->writer);
    lch_output_close(sink->output);
    sink->writer = NULL;
    sink->output = NULL;
}

lochan_status lch_file_sink_finish(lch_file_sink *sink, lochan_error *err) {
    if (!sink->writer)
        return LOCHAN_OK;
    const lch_table *table = sink->series->txn->table;
    lch_parquet_summary summary;
    lch_slice *slice;
    LCH_TRY(lch_parquet_writer_finish(sink->writer, &sink->arena, &summary, err));
    LCH_TRY(lch_output_finish(sink->output, err));
    close_file(sink);
    LCH_NEW(&sink->arena, slice, 1);
    *slice = (lch_slice){
        .path = sink->path,
        .kind = LCH_PARQUET_FILE,
        .spec = table->spec,
        .partition = sink->partition,
        .rows = summary.rows,
        .bytes = summary.bytes,
        .stats = summary.columns,
        .stat_count = summary.column_count,
        .split_offsets = summary.group_offsets,
        .split_count = summary.group_count,
        .sort_order_id = table->sort_order.id,
    };
    LCH_PUSH(&sink->arena, sink->slices, sink->slice_count, slice);
    return LOCHAN_OK;
}

lochan_status lch_file_sink_add(lch_file_sink *sink, const lch_parquet_group *group,
                                const char *path, lochan_error *err) {
    if (path && path != sink->path)
        LCH_TRY(lch_file_sink_finish(sink, err));
    if (!sink->writer)
        LCH_TRY(start_file(sink, path, err));
    int64_t before = lch_output_size(sink->output);
    LCH_TRY(lch_parquet_writer_add(sink->writer, group, err));
    sink->series->bytes += lch_output_size(sink->output) - before;
    bool full = !path && lch_output_size(sink->output) >= sink->series->target_bytes;
    return full ? lch_file_sink_finish(sink, err) : LOCHAN_OK;
}

void lch_file_sink_free(lch_file_sink *sink) {
    close_file(sink);
    lch_arena_free(&sink->arena);
}
