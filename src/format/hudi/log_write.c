#include "format/hudi/log_write.h"

#include "format/hudi/files.h"
#include "format/hudi/log_blocks.h"
#include "format/hudi/parquet_bytes.h"
#include "format/hudi/schema.h"
#include "format/hudi/schema_write.h"
#include "format/hudi/stamp.h"
#include "format/hudi/writable.h"
#include "format/hudi/write.h"

#define BLOCK_BYTES ((size_t)64 << 20) /* before compression; readers hold a whole block */
#define INT_BRANCH 2                   /* of the union for a delete's ordering value */

typedef struct {
    lch_context *ctx;
    const lch_table *table;
    lch_written *written;
    lch_row_place place;
    const char *schema_json;
    lch_output *output;
    lch_row_counts counts;

    /* The block that is being gathered. */
    lch_arena held;
    lch_piece *pieces;
    size_t piece_count, held_bytes;
    lch_buffer content, deletes, frame;
} log_writer;

static void put_number(lch_buffer *out, uint64_t value, int width) {
    while (width--)
        lch_buffer_byte(out, (int)(value >> (8 * width) & 0xff));
}

static void put_header(lch_buffer *out, int key, const char *value) {
    put_number(out, (uint64_t)key, 4);
    put_number(out, strlen(value), 4);
    lch_buffer_string(out, value);
}

static lochan_status write_block(log_writer *self, lch_hudi_block_type type, lochan_error *err) {
    enum { FOOTER_SIZE = 4 + 8, HEADER_ENTRY = 4 + 4 };
    const char *time = ((const lch_hudi_write *)self->written->native)->time;
    lch_buffer *frame = &self->frame;
    size_t header = 4 + 2 * (size_t)HEADER_ENTRY + strlen(time) + strlen(self->schema_json);
    size_t rest = 4 + 4 + header + 8 + self->content.size + FOOTER_SIZE;
    frame->size = 0;
    lch_buffer_string(frame, LCH_HUDI_MAGIC);
    put_number(frame, rest, 8);
    put_number(frame, LCH_HUDI_LOG_VERSION, 4);
    put_number(frame, type, 4);
    put_number(frame, 2, 4);
    put_header(frame, LCH_HUDI_INSTANT_KEY, time);
    put_header(frame, LCH_HUDI_SCHEMA_KEY, self->schema_json);
    put_number(frame, self->content.size, 8);
    put_number(&self->content, 0, 4);
    put_number(&self->content, rest + strlen(LCH_HUDI_MAGIC), 8);
    LCH_NEED(!frame->failed && !self->content.failed);
    lch_span parts[] = {lch_buffer_span(frame), lch_buffer_span(&self->content)};
    self->content.size = 0;
    return lch_output_write(self->output, parts, LCH_COUNT(parts), err);
}

static lochan_status flush_upserts(log_writer *self, lochan_error *err) {
    lch_write_policy policy;
    if (!self->piece_count)
        return LOCHAN_OK;
    LCH_TRY(lch_hudi_write_policy(self->table, &policy, err));
    LCH_TRY(lch_hudi_parquet_bytes(self->ctx, self->table->stored_schema, &policy.parquet,
                                   self->pieces, self->piece_count, &self->content, err));
    lch_arena_free(&self->held);
    self->pieces = NULL;
    self->piece_count = self->held_bytes = 0;
    return write_block(self, LCH_HUDI_PARQUET_BLOCK, err);
}

static lochan_status add_upserts(void *state, const lch_vector *batch, lochan_error *err) {
    log_writer *self = state;
    lch_vector *stamped;
    LCH_TRY(lch_hudi_stamp(self->table, self->written, &self->place, batch, &stamped, err));
    LCH_NEED(lch_vector_defer(&self->held, stamped));
    LCH_PUSH(&self->held, self->pieces, self->piece_count, (lch_piece){stamped, 0, batch->length});
    self->place.first_row = self->counts.updated += (int64_t)batch->length;
    self->held_bytes += lch_vector_size(stamped);
    return self->held_bytes < BLOCK_BYTES ? LOCHAN_OK : flush_upserts(self, err);
}

static lochan_status flush_deletes(log_writer *self, lochan_error *err) {
    if (!self->deletes.size)
        return lch_buffer_status(&self->deletes, err);
    lch_avro_put_long(&self->deletes, 0);
    LCH_TRY(lch_buffer_status(&self->deletes, err));
    put_number(&self->content, LCH_HUDI_CONTENT_VERSION, 4);
    put_number(&self->content, self->deletes.size, 4);
    lch_buffer_add(&self->content, self->deletes.data, self->deletes.size);
    self->deletes.size = 0;
    return write_block(self, LCH_HUDI_DELETE_BLOCK, err);
}

/* Each batch is one run of the Avro array. A delete whose ordering value is the int 0 always wins.
 */
static lochan_status add_deletes(void *state, const lch_vector *batch, lochan_error *err) {
    log_writer *self = state;
    lch_buffer *out = &self->deletes;
    lch_span partition = lch_hudi_file_at(self->table, self->place.path).partition;
    lch_vector *keys;
    LCH_TRY(lch_vector_flatten(batch->children[LCH_HUDI_KEY_COLUMN], &keys, err));
    lch_avro_put_long(out, (int64_t)keys->length);
    for (size_t row = 0; row < keys->length; row++) {
        lch_avro_put_long(out, 1);
        lch_avro_put_bytes(out, lch_vector_text(keys, row));
        lch_avro_put_long(out, 1);
        lch_avro_put_bytes(out, partition);
        lch_avro_put_long(out, INT_BRANCH);
        lch_avro_put_long(out, 0);
    }
    self->counts.deleted += (int64_t)keys->length;
    lch_vector_release(keys);
    return out->size < BLOCK_BYTES ? LOCHAN_OK : flush_deletes(self, err);
}

static lochan_status write_blocks(log_writer *self, const lch_log_rows *rows, lochan_error *err) {
    LCH_TRY(lch_written_add(self->written, self->place.path, LCH_FOR_TRANSACTION, err));
    LCH_TRY(lch_output_create(self->ctx, self->place.path, &self->output, err));
    if (rows->upserts)
        LCH_TRY(lch_source_each(self->ctx, rows->upserts, add_upserts, self, err));
    LCH_TRY(flush_upserts(self, err));
    if (rows->deletes)
        LCH_TRY(lch_source_each(self->ctx, rows->deletes, add_deletes, self, err));
    LCH_TRY(flush_deletes(self, err));
    return lch_output_finish(self->output, err);
}

lochan_status lch_hudi_write_log(lch_context *ctx, lch_arena *arena, const lch_table *table,
                                 const lch_slice *slice, const lch_log_rows *rows,
                                 lch_written *written, const lch_overlay **out, lochan_error *err) {
    log_writer self = {ctx, table, written, {slice->partition, .file_number = rows->file_number}};
    lch_overlay *overlay;
    lch_row_counts *counts;
    LCH_NEW(arena, overlay, 1);
    LCH_NEW(arena, counts, 1);
    LCH_TRY(lch_hudi_write_schema(arena, lch_hudi_property(table, LCH_HUDI_NAME), table->schema,
                                  true, &self.schema_json, err));
    LCH_TRY(
        lch_hudi_place_log(ctx, arena, slice, written, rows->file_number, &self.place.path, err));
    lochan_status status = write_blocks(&self, rows, err);
    if (status == LOCHAN_OK) {
        *counts = self.counts;
        *overlay =
            (lch_overlay){LCH_KEYED_LOG, self.place.path, .rows = counts->updated + counts->deleted,
                          .bytes = lch_output_size(self.output), .native = counts};
        *out = overlay;
    }
    lch_output_close(self.output);
    lch_buffer_free(&self.content);
    lch_buffer_free(&self.deletes);
    lch_buffer_free(&self.frame);
    lch_arena_free(&self.held);
    return status;
}
