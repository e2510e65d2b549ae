#include "format/hudi/parquet_bytes.h"

lochan_status lch_hudi_parquet_bytes(lch_context *ctx, const lch_field *schema,
                                     const lch_parquet_settings *settings, const lch_piece *pieces,
                                     size_t count, lch_buffer *out, lochan_error *err) {
    lch_arena arena = {0};
    const lch_parquet_layout *layout;
    lch_parquet_group *group = NULL;
    lch_output *output = NULL;
    lch_parquet_writer *writer = NULL;
    lch_parquet_summary summary;
    lochan_status status;
    LCH_CHECK(lch_parquet_layout_new(&arena, schema, settings, &layout, err));
    LCH_CHECK(lch_parquet_encode(ctx, layout, pieces, count, &group, err));
    LCH_CHECK(lch_output_to_buffer(out, &output, err));
    LCH_CHECK(lch_parquet_writer_new(layout, output, &writer, err));
    LCH_CHECK(lch_parquet_writer_add(writer, group, err));
    LCH_CHECK(lch_parquet_writer_finish(writer, &arena, &summary, err));
    status = lch_output_finish(output, err);
done:
    lch_parquet_writer_free(writer);
    lch_output_close(output);
    lch_parquet_group_free(group);
    lch_arena_free(&arena);
    return status;
}
