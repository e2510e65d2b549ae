#include "format/iceberg/delete_files.h"

#include "base/system.h"
#include "expr/expr.h"
#include "format/iceberg/metrics.h"
#include "format/iceberg/policy.h"
#include "table/deletion_vector.h"
#include "table/file_scan.h"

#define POSITIONS_PER_GROUP ((size_t)1 << 20)

static lch_field position_columns[] = {
    {.name = "file_path", .type = {LCH_STRING}, .required = true, .id = LCH_DELETE_PATH_ID},
    {.name = "pos", .type = {LCH_INT64}, .required = true, .id = LCH_DELETE_POSITION_ID}};
static const lch_field position_schema = {.name = "",
                                          .type = {LCH_STRUCT},
                                          .required = true,
                                          .children = position_columns,
                                          .child_count = 2};

/* Delete files name a data file as its manifest does, even after the table has moved. */
static lch_span recorded_path(const lch_slice *slice) {
    return lch_span_of(slice->native ? slice->native : slice->path);
}

static lch_slice slice_of(const lch_overlay *overlay) {
    return (lch_slice){.path = overlay->path,
                       .kind = lch_entry_file_kind(overlay->native),
                       .rows = overlay->rows,
                       .bytes = overlay->bytes};
}

static lochan_status filter_by_path(lch_arena *arena, lch_span path, const lch_filter **out,
                                    lochan_error *err) {
    const lch_expr *condition =
        lch_expr_binary(arena, "=", lch_expr_position(arena, 0),
                        lch_expr_literal(arena, LCH_TYPE(LCH_STRING), LCH_BYTES(path)));
    LCH_NEED(condition);
    LCH_TRY(lch_expr_bind_condition(arena, condition, &(lch_scope){.schema = &position_schema},
                                    &condition, err));
    return lch_filter_new(arena, &position_schema, condition, out, err);
}

lochan_status lch_iceberg_read_positions(lch_context *ctx, const lch_table *table,
                                         const lch_slice *slice, const lch_overlay *overlay,
                                         lch_buffer *positions, lochan_error *err) {
    const lch_entry *entry = overlay->native;
    if (entry->content_offset >= 0) {
        lch_stored_vector vector = {overlay->path, overlay->offset, overlay->bytes, overlay->rows};
        LCH_TRY(lch_deletion_vector_fits(vector.count, slice->path, slice->rows, err));
        return lch_deletion_vector_read(ctx, vector, positions, err);
    }
    lch_arena arena = {0};
    lch_vector *rows = NULL;
    lch_slice file = slice_of(overlay);
    lch_file_request request = {
        .table = table, .schema = &position_schema, .wanted = (const bool[]){false, true}};
    lochan_status status;
    LCH_CHECK(filter_by_path(&arena, recorded_path(slice), &request.filter, err));
    file.residual = lch_filter_whole(request.filter);
    LCH_CHECK(lch_file_read_all(ctx, &request, &file, &rows, err));
    if (rows->length && rows->children[1]->null_count)
        LCH_CHECK(lch_fail(err, LOCHAN_CORRUPT, "%s has a NULL position", overlay->path));
    if (rows->length)
        lch_buffer_add(positions, rows->children[1]->values, rows->length * sizeof(int64_t));
    status = lch_buffer_status(positions, err);
done:
    lch_vector_release(rows);
    lch_arena_free(&arena);
    return status;
}

lochan_status lch_iceberg_read_keys(lch_context *ctx, const lch_table *table,
                                    const lch_overlay *overlay, lch_vector **out,
                                    lochan_error *err) {
    lch_slice file = slice_of(overlay);
    lch_file_request request = {.table = table, .schema = overlay->keys};
    return lch_file_read_all(ctx, &request, &file, out, err);
}

static lochan_status write_group(lch_context *ctx, const lch_parquet_layout *layout,
                                 lch_parquet_writer *writer, lch_span path,
                                 const int64_t *positions, size_t count, lochan_error *err) {
    void *values;
    lch_vector *columns[] = {lch_vector_constant(LCH_TYPE(LCH_STRING), &LCH_BYTES(path), count),
                             lch_vector_fixed(LCH_TYPE(LCH_INT64), count, &values)};
    lch_vector *batch = NULL;
    lch_parquet_group *group = NULL;
    lochan_status status;
    LCH_CHECK(LCH_GOT(columns[0] && columns[1]));
    memcpy(values, positions, count * sizeof *positions);
    LCH_CHECK(LCH_GOT(batch = lch_batch_of(columns, 2, count)));
    LCH_CHECK(lch_parquet_encode(ctx, layout, &(lch_piece){batch, 0, count}, 1, &group, err));
    status = lch_parquet_writer_add(writer, group, err);
done:
    lch_parquet_group_free(group);
    lch_vector_release(batch);
    lch_vector_release(columns[0]);
    lch_vector_release(columns[1]);
    return status;
}

static lochan_status write_file(lch_context *ctx, lch_arena *arena, const lch_table *table,
                                const lch_entry *entry, const int64_t *positions,
                                lch_parquet_summary *out, lochan_error *err) {
    lch_write_policy policy;
    const lch_parquet_layout *layout;
    lch_output *output;
    lch_parquet_writer *writer = NULL;
    lochan_status status;
    LCH_TRY(lch_iceberg_write_policy(table, &policy, err));
    LCH_TRY(lch_parquet_layout_new(arena, &position_schema, &policy.parquet, &layout, err));
    LCH_TRY(lch_output_create(ctx, entry->path.data, &output, err));
    LCH_CHECK(lch_parquet_writer_new(layout, output, &writer, err));
    for (size_t at = 0, count = (size_t)entry->rows; at < count; at += POSITIONS_PER_GROUP)
        LCH_CHECK(write_group(ctx, layout, writer, entry->referenced_path, positions + at,
                              LCH_MIN(count - at, POSITIONS_PER_GROUP), err));
    LCH_CHECK(lch_parquet_writer_finish(writer, arena, out, err));
    status = lch_output_finish(output, err);
done:
    lch_parquet_writer_free(writer);
    lch_output_close(output);
    return status;
}

lochan_status lch_iceberg_write_positions(lch_context *ctx, lch_arena *arena,
                                          const lch_table *table, const lch_slice *slice,
                                          const int64_t *positions, size_t count,
                                          lch_written *written, const lch_overlay **out,
                                          lochan_error *err) {
    char uuid[LCH_UUID_TEXT];
    const char *name, *path;
    lch_uuid_new(uuid);
    LCH_NEED(name = lch_arena_printf(arena, "%s-deletes.parquet", uuid));
    LCH_TRY(lch_iceberg_place_file(arena, table, slice->spec, slice->partition, name, &path, err));
    LCH_TRY(lch_written_add(written, path, LCH_FOR_TRANSACTION, err));
    lch_entry *entry;
    LCH_NEW(arena, entry, 1);
    *entry = lch_entry_of_new_file(LCH_POSITION_DELETES, path, (int64_t)count);
    entry->referenced_path = recorded_path(slice);
    LCH_NEED(entry->referenced_path.data = lch_arena_text(arena, entry->referenced_path));
    lch_parquet_summary summary;
    LCH_TRY(write_file(ctx, arena, table, entry, positions, &summary, err));
    entry->bytes = summary.bytes;
    /* Readers tell from whole and equal bounds that one data file is meant. */
    summary.columns[0].min = summary.columns[0].max = LCH_BYTES(entry->referenced_path);
    lch_slice file = {.stats = summary.columns, .stat_count = summary.column_count};
    LCH_TRY(lch_metrics_encode(arena, NULL, &file, entry, err));
    lch_overlay overlay = {.kind = LCH_DELETED_POSITIONS,
                           .path = path,
                           .rows = entry->rows,
                           .bytes = entry->bytes,
                           .native = entry};
    return LCH_GOT(*out = lch_arena_copy(arena, &overlay, sizeof overlay));
}
