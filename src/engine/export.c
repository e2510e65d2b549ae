#include "engine/export.h"

#include "base/tasks.h"
#include "file/parquet/writer.h"
#include "file/text/grid.h"
#include "file/text/render.h"

#define GROUP_ROWS ((size_t)512 << 10)
#define GROUP_BYTES ((int64_t)64 << 20)

static const struct {
    const char *word;
    lch_export_format format;
    bool is_name, is_extension;
} spellings[] = {
    {"table", LCH_EXPORT_TABLE, true, false},    {"txt", LCH_EXPORT_TABLE, false, true},
    {"csv", LCH_EXPORT_CSV, true, true},         {"json", LCH_EXPORT_JSON, true, true},
    {"jsonl", LCH_EXPORT_JSON, false, true},     {"ndjson", LCH_EXPORT_JSON, false, true},
    {"parquet", LCH_EXPORT_PARQUET, true, true},
};

lochan_status lch_export_format_of(const char *name, const char *path, lch_export_format *out,
                                   lochan_error *err) {
    *out = LCH_EXPORT_TABLE;
    if (!name && !path)
        return LOCHAN_OK;
    const char *dot = name ? NULL : strrchr(lch_path_name(path), '.');
    lch_span word = lch_span_of(name ? name : dot ? dot + 1 : "");
    for (size_t i = 0; i < LCH_COUNT(spellings); i++) {
        if ((name ? spellings[i].is_name : spellings[i].is_extension) &&
            lch_span_is(word, spellings[i].word)) {
            *out = spellings[i].format;
            return LOCHAN_OK;
        }
    }
    if (name)
        return lch_fail(err, LOCHAN_INVALID,
                        "unknown output format '%s': use table, csv, json or parquet", name);
    return lch_fail(err, LOCHAN_INVALID,
                    "cannot tell a format from the name %s: end it in .csv, .json, .parquet or "
                    ".txt, or give --format",
                    path);
}

typedef struct {
    lch_context *ctx;
    lch_arena arena;
    const lch_field *schema;
    lch_export_format format;
    bool escape_formulas;
    lch_output *output;
    _Atomic int64_t rows;
} export_job;

/* Runs on the thread that made the batch. CSV and JSON leave it as a vector of their bytes. */
static lochan_status prepare_batch(void *state, const lch_vector *batch, lch_vector **out,
                                   lochan_error *err) {
    export_job *job = state;
    job->rows += (int64_t)batch->length;
    if (job->format == LCH_EXPORT_TABLE || job->format == LCH_EXPORT_PARQUET) {
        *out = lch_vector_retain(batch);
        return LOCHAN_OK;
    }
    lch_buffer text = {0};
    if (job->format == LCH_EXPORT_CSV)
        lch_render_csv(&text, job->schema, batch, job->escape_formulas);
    else
        lch_render_json_lines(&text, job->schema, batch);
    lch_vector *bytes = text.failed ? NULL : lch_vector_new(LCH_TYPE(LCH_UINT8), text.size, 0);
    if (bytes)
        bytes->values = lch_vector_adopt(bytes, &text);
    lch_buffer_free(&text);
    *out = bytes;
    return LCH_GOT(bytes);
}

static lochan_status write_text(export_job *job, lch_stream *texts, lochan_error *err) {
    /* The header waits for the first rows, so that a query that fails at once writes nothing. */
    lch_buffer header = {0};
    if (job->format == LCH_EXPORT_CSV)
        lch_render_csv_header(&header, job->schema, job->escape_formulas);
    lochan_status status;
    LCH_CHECK(lch_buffer_status(&header, err));
    for (bool more = true; more && status == LOCHAN_OK; header.size = 0) {
        lch_vector *text;
        LCH_CHECK(texts->next(texts, &text, err));
        more = text != NULL;
        lch_span parts[2] = {lch_buffer_span(&header)};
        if (more)
            parts[1] = (lch_span){text->values, text->length};
        status = lch_output_write(job->output, parts, 1 + more, err);
        lch_vector_release(text);
    }
done:
    lch_buffer_free(&header);
    return status;
}

typedef struct {
    lch_piece *pieces;
    size_t piece_count;
    lch_parquet_group *encoded;
} pending_group;

/* Row groups that are gathered, then encoded at once, then written in order. */
typedef struct {
    lch_context *ctx;
    const lch_parquet_layout *layout;
    lch_arena arena; /* owns the groups and their batches */
    pending_group *groups;
    size_t group_count;
    bool ended;
} group_wave;

static lochan_status gather_group(group_wave *wave, lch_stream *batches, int64_t byte_limit,
                                  lochan_error *err) {
    pending_group group = {0};
    for (size_t rows = 0, bytes = 0; rows < GROUP_ROWS && bytes <= (size_t)byte_limit;) {
        lch_vector *batch;
        LCH_TRY(batches->next(batches, &batch, err));
        wave->ended = !batch;
        if (wave->ended)
            break;
        LCH_NEED(lch_vector_defer(&wave->arena, batch));
        LCH_PUSH(&wave->arena, group.pieces, group.piece_count,
                 (lch_piece){batch, 0, batch->length});
        rows += batch->length;
        bytes += lch_vector_size(batch);
    }
    if (group.piece_count > 0)
        LCH_PUSH(&wave->arena, wave->groups, wave->group_count, group);
    return LOCHAN_OK;
}

static lochan_status encode_group(void *state, size_t index, lochan_error *err) {
    group_wave *wave = state;
    pending_group *group = &wave->groups[index];
    return lch_parquet_encode(wave->ctx, wave->layout, group->pieces, group->piece_count,
                              &group->encoded, err);
}

static lochan_status write_wave(group_wave *wave, lch_stream *batches, lch_parquet_writer *writer,
                                lochan_error *err) {
    int64_t budget = LCH_MAX(wave->ctx->memory_limit / 4, 1);
    int64_t group_bytes = LCH_MIN(budget, GROUP_BYTES);
    int64_t most = LCH_MIN(budget / group_bytes, LCH_MAX(wave->ctx->threads, 1));
    lochan_status status;
    for (int64_t i = 0; i < most && !wave->ended; i++)
        LCH_CHECK(gather_group(wave, batches, group_bytes, err));
    LCH_CHECK(lch_parallel_for(wave->ctx, wave->group_count, encode_group, wave, err));
    for (size_t i = 0; i < wave->group_count; i++)
        LCH_CHECK(lch_parquet_writer_add(writer, wave->groups[i].encoded, err));
done:
    for (size_t i = 0; i < wave->group_count; i++)
        lch_parquet_group_free(wave->groups[i].encoded);
    lch_arena_free(&wave->arena);
    return status;
}

/* Ids mean something only within the table that the rows came from. */
static void drop_ids(lch_field *field) {
    field->id = LCH_NO_ID;
    for (size_t i = 0; i < field->child_count; i++)
        drop_ids(&field->children[i]);
}

static lochan_status write_parquet(export_job *job, lch_stream *batches, lochan_error *err) {
    lch_field schema;
    const lch_parquet_layout *layout;
    lch_parquet_writer *writer;
    lch_parquet_summary summary;
    LCH_TRY(lch_field_copy(&job->arena, job->schema, &schema, err));
    drop_ids(&schema);
    LCH_TRY(lch_parquet_layout_new(&job->arena, &schema, &(lch_parquet_settings){0}, &layout, err));
    LCH_TRY(lch_parquet_writer_new(layout, job->output, &writer, err));
    lochan_status status;
    for (bool ended = false; !ended;) {
        group_wave wave = {.ctx = job->ctx, .layout = layout};
        LCH_CHECK(write_wave(&wave, batches, writer, err));
        ended = wave.ended;
    }
    status = lch_parquet_writer_finish(writer, &job->arena, &summary, err);
done:
    lch_parquet_writer_free(writer);
    return status;
}

lochan_status lch_export(lch_context *ctx, lch_source *source, lch_export_format format,
                         lch_output *output, int64_t *rows, lochan_error *err) {
    export_job job = {.ctx = ctx, .schema = source->schema, .format = format, .output = output};
    lch_source *prepared;
    lch_stream *stream;
    lochan_status status;
    LCH_CHECK(lch_options_bool(ctx->settings, "escape-formulas", false, &job.escape_formulas, err));
    LCH_CHECK(lch_source_map(&job.arena, source, job.schema, prepare_batch, &job, &prepared, err));
    LCH_CHECK(lch_source_read(ctx, &job.arena, prepared, &stream, err));
    if (format == LCH_EXPORT_TABLE)
        status = lch_grid_write(job.schema, stream, output, err);
    else if (format == LCH_EXPORT_PARQUET)
        status = write_parquet(&job, stream, err);
    else
        status = write_text(&job, stream, err);
    if (rows)
        *rows = job.rows;
done:
    lch_arena_free(&job.arena);
    return status;
}
