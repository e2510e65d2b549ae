#include "file/parquet/writer.h"

#include "base/tasks.h"
#include "file/parquet/write/footer.h"

#define PARALLEL_VALUES 16384 /* a smaller row group is done before another thread would wake */

struct lch_parquet_group {
    int64_t rows;
    size_t chunk_count;
    lch_encoded_chunk chunks[];
};

struct lch_parquet_writer {
    lch_arena arena;
    lch_output *output;
    int64_t size;
    lch_footer_draft footer;
};

static const lch_span magic = {LCH_PARQUET_MAGIC, sizeof LCH_PARQUET_MAGIC - 1};

typedef struct {
    const lch_parquet_layout *layout;
    const lch_piece *pieces;
    size_t piece_count;
    lch_parquet_group *group;
} group_job;

static lochan_status encode_leaf(void *state, size_t index, lochan_error *err) {
    group_job *job = state;
    return lch_chunk_encode(job->layout, &job->layout->leaves[index], job->pieces, job->piece_count,
                            &job->group->chunks[index], err);
}

lochan_status lch_parquet_encode(lch_context *ctx, const lch_parquet_layout *layout,
                                 const lch_piece *pieces, size_t count, lch_parquet_group **out,
                                 lochan_error *err) {
    size_t leaves = layout->leaf_count;
    lch_parquet_group *group = lch_alloc_zeroed(1, sizeof *group + leaves * sizeof *group->chunks);
    LCH_NEED(group);
    group->chunk_count = leaves;
    for (size_t i = 0; i < count; i++)
        group->rows += (int64_t)pieces[i].length;

    group_job job = {layout, pieces, count, group};
    lochan_status status = LOCHAN_OK;
    if ((size_t)group->rows * leaves >= PARALLEL_VALUES)
        status = lch_parallel_for(ctx, leaves, encode_leaf, &job, err);
    else
        for (size_t i = 0; i < leaves && status == LOCHAN_OK; i++)
            status = encode_leaf(&job, i, err);
    if (status == LOCHAN_OK)
        *out = group;
    else
        lch_parquet_group_free(group);
    return status;
}

void lch_parquet_group_free(lch_parquet_group *group) {
    for (size_t i = 0; group && i < group->chunk_count; i++)
        lch_encoded_chunk_free(&group->chunks[i]);
    lch_free(group);
}

lochan_status lch_parquet_writer_new(const lch_parquet_layout *layout, lch_output *output,
                                     lch_parquet_writer **out, lochan_error *err) {
    lch_parquet_writer *writer = lch_alloc_zeroed(1, sizeof *writer);
    LCH_NEED(writer);
    writer->output = output;
    writer->footer.layout = layout;
    /* The opening magic is counted now, and written with whatever comes first. */
    writer->size = (int64_t)magic.size;
    *out = writer;
    return LOCHAN_OK;
}

static lochan_status record_group(lch_parquet_writer *writer, const lch_parquet_group *group,
                                  lochan_error *err) {
    lch_footer_draft *footer = &writer->footer;
    lch_written_group written = {.rows = group->rows};
    LCH_NEW(&writer->arena, written.chunks, group->chunk_count);
    for (size_t i = 0; i < group->chunk_count; i++) {
        lch_written_chunk *chunk = &written.chunks[i];
        chunk->totals = group->chunks[i].totals;
        chunk->offset = writer->size;
        LCH_NEED(lch_statistics_keep(&chunk->totals.statistics, &writer->arena));
        lch_footer_add_index(footer, &footer->layout->leaves[i], &group->chunks[i], chunk);
        writer->size += chunk->totals.stored_bytes;
    }
    LCH_NEED(!footer->column_indexes.failed && !footer->offset_indexes.failed);
    LCH_PUSH(&writer->arena, footer->groups, footer->group_count, written);
    footer->rows += group->rows;
    return LOCHAN_OK;
}

static lch_span *list_page(lch_span *parts, const lch_encoded_chunk *chunk,
                           const lch_encoded_page *page) {
    *parts++ = (lch_span){chunk->headers.data + page->header_start, page->header_size};
    *parts++ = (lch_span){chunk->bodies.data + page->body_start, page->body_size};
    return parts;
}

lochan_status lch_parquet_writer_add(lch_parquet_writer *writer, const lch_parquet_group *group,
                                     lochan_error *err) {
    bool first = writer->footer.group_count == 0;
    LCH_TRY(record_group(writer, group, err));
    size_t most = 1;
    for (size_t i = 0; i < group->chunk_count; i++)
        most += 2 * (group->chunks[i].page_count + 1);
    lch_span *parts = lch_alloc_array(most, sizeof *parts), *end = parts;
    LCH_NEED(parts);
    if (first)
        *end++ = magic;
    for (size_t i = 0; i < group->chunk_count; i++) {
        const lch_encoded_chunk *chunk = &group->chunks[i];
        if (chunk->totals.dictionary_bytes > 0)
            end = list_page(end, chunk, &chunk->dictionary);
        for (size_t page = 0; page < chunk->page_count; page++)
            end = list_page(end, chunk, &chunk->pages[page]);
    }
    lochan_status status = lch_output_write(writer->output, parts, (size_t)(end - parts), err);
    lch_free(parts);
    return status;
}

static lochan_status summarise_leaf(const lch_footer_draft *footer, size_t index, lch_arena *arena,
                                    lch_column_stats *out, lochan_error *err) {
    const lch_leaf_layout *leaf = &footer->layout->leaves[index];
    lch_statistics whole = {0};
    int64_t bytes = 0;
    for (size_t i = 0; i < footer->group_count; i++) {
        const lch_chunk_totals *totals = &footer->groups[i].chunks[index].totals;
        lch_statistics_merge(&whole, leaf, &totals->statistics);
        bytes += totals->stored_bytes;
    }
    LCH_NEED(lch_statistics_keep(&whole, arena));
    *out = (lch_column_stats){
        .field_id = leaf->field->id,
        .type = leaf->field->type,
        .repeated = leaf->max_repetition > 0,
        .bytes = bytes,
        .values = whole.values,
        .nulls = whole.nulls,
        .nans = whole.nans,
    };
    if (whole.bounded) {
        out->min = lch_statistics_value(leaf, whole.min);
        out->max = lch_statistics_value(leaf, whole.max);
    }
    return LOCHAN_OK;
}

static lochan_status summarise(const lch_footer_draft *footer, lch_arena *arena,
                               lch_parquet_summary *out, lochan_error *err) {
    *out = (lch_parquet_summary){.rows = footer->rows,
                                 .column_count = footer->layout->leaf_count,
                                 .group_count = footer->group_count};
    LCH_NEW(arena, out->columns, out->column_count);
    LCH_NEW(arena, out->group_offsets, out->group_count);
    for (size_t i = 0; i < out->column_count; i++)
        LCH_TRY(summarise_leaf(footer, i, arena, &out->columns[i], err));
    for (size_t i = 0; i < out->group_count; i++)
        out->group_offsets[i] = footer->groups[i].chunks[0].offset;
    return LOCHAN_OK;
}

static lochan_status write_ending(lch_parquet_writer *writer, lch_span metadata,
                                  lochan_error *err) {
    if (metadata.size > INT32_MAX)
        return lch_fail(err, LOCHAN_UNSUPPORTED, "the Parquet footer would be larger than 2 GB");
    uint32_t size = (uint32_t)metadata.size;
    lch_span parts[] = {magic,
                        lch_buffer_span(&writer->footer.column_indexes),
                        lch_buffer_span(&writer->footer.offset_indexes),
                        metadata,
                        {(const char *)&size, sizeof size},
                        magic};
    for (size_t i = 1; i < LCH_COUNT(parts); i++)
        writer->size += (int64_t)parts[i].size;
    size_t first = writer->footer.group_count > 0;
    return lch_output_write(writer->output, parts + first, LCH_COUNT(parts) - first, err);
}

lochan_status lch_parquet_writer_finish(lch_parquet_writer *writer, lch_arena *arena,
                                        lch_parquet_summary *out, lochan_error *err) {
    lch_buffer metadata = {0};
    lochan_status status;
    lch_footer_write(&writer->footer, writer->size, &metadata);
    LCH_CHECK(lch_buffer_status(&metadata, err));
    LCH_CHECK(summarise(&writer->footer, arena, out, err));
    LCH_CHECK(write_ending(writer, lch_buffer_span(&metadata), err));
    out->bytes = writer->size;
done:
    lch_buffer_free(&metadata);
    return status;
}

void lch_parquet_writer_free(lch_parquet_writer *writer) {
    if (!writer)
        return;
    lch_buffer_free(&writer->footer.column_indexes);
    lch_buffer_free(&writer->footer.offset_indexes);
    lch_arena_free(&writer->arena);
    lch_free(writer);
}
