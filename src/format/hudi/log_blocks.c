#include "format/hudi/log_blocks.h"

#include "format/hudi/files.h"
#include "format/hudi/timeline.h"
#include "storage/storage.h"

#define MAGIC_SIZE (sizeof LCH_HUDI_MAGIC - 1)
#define HEADER_KEYS 16 /* Hudi has nine */

typedef struct {
    lch_arena *arena;
    const lch_table *table;
    lch_hudi_time sequence;
    lch_hudi_block *blocks;
    size_t count;
    lch_map rollbacks; /* from an instant's bytes to the number of blocks before its last one */
} collector;

static void read_header(lch_avro_cursor *cursor, lch_hudi_block *block) {
    uint64_t count = lch_hudi_number(cursor, 4);
    if (count > HEADER_KEYS)
        lch_avro_reject(cursor);
    for (; count && !cursor->failed; count--) {
        uint64_t key = lch_hudi_number(cursor, 4);
        lch_span value = lch_avro_fixed(cursor, lch_hudi_number(cursor, 4));
        if (key == LCH_HUDI_INSTANT_KEY || key == LCH_HUDI_TARGET_KEY) {
            if (!lch_parse_int64(value,
                                 key == LCH_HUDI_INSTANT_KEY ? &block->instant : &block->target))
                lch_avro_reject(cursor);
        } else if (key == LCH_HUDI_SCHEMA_KEY) {
            block->schema = value;
        }
        block->compacted |= key == LCH_HUDI_COMPACTED_KEY;
        block->partial |= key == LCH_HUDI_PARTIAL_KEY && lch_span_is(value, "true");
    }
}

/* The size of the block at the front, or 0 if it is torn. Its instant may be known even then. */
static size_t read_block(lch_span rest, lch_hudi_block *block) {
    lch_avro_cursor cursor = lch_avro_cursor_of(rest);
    if (!lch_span_equal(lch_avro_fixed(&cursor, MAGIC_SIZE), lch_span_of(LCH_HUDI_MAGIC)))
        return 0;
    uint64_t stated = lch_hudi_number(&cursor, 8);
    if (lch_hudi_number(&cursor, 4) != LCH_HUDI_LOG_VERSION)
        return 0;
    block->type = lch_hudi_number(&cursor, 4);
    read_header(&cursor, block);
    block->content = lch_avro_fixed(&cursor, lch_hudi_number(&cursor, 8));
    read_header(&cursor, &(lch_hudi_block){0}); /* the footer */
    uint64_t repeated = lch_hudi_number(&cursor, 8);
    size_t size = (size_t)(cursor.at - rest.data);
    return !cursor.failed && stated == size - MAGIC_SIZE - 8 && repeated == size - 8 ? size : 0;
}

static lochan_status add_block(collector *self, const lch_hudi_block *block, lochan_error *err) {
    if (block->type == LCH_HUDI_COMMAND_BLOCK) {
        const size_t *before = lch_arena_copy(self->arena, &self->count, sizeof self->count);
        return LCH_GOT(before && lch_map_put(&self->rollbacks, self->arena,
                                             LCH_BYTES_AT(&block->target), before));
    }
    if (!block->instant)
        return lch_fail(err, LOCHAN_CORRUPT, "%s has a block with no instant", block->path);
    if (!block->compacted && block->type != LCH_HUDI_CHANGE_BLOCK &&
        lch_hudi_is_visible(&lch_hudi_state_of(self->table)->timeline, block->instant,
                            self->sequence))
        LCH_PUSH(self->arena, self->blocks, self->count, *block);
    return LOCHAN_OK;
}

static lochan_status damaged(const char *path, lch_hudi_time writer, lochan_error *err) {
    return lch_fail(err, LOCHAN_CORRUPT,
                    "%s is truncated or damaged: it lacks changes that commit %lld wrote", path,
                    (long long)writer);
}

/* A crashed write leaves a torn block, which is passed over. One that was committed is damage. */
static lochan_status add_log(collector *self, const lch_overlay *overlay, lch_span content,
                             lochan_error *err) {
    const lch_hudi_file *file = overlay->native;
    lch_map whole = {0}; /* the instants whose last block so far is not torn */
    for (const char *at = content.data, *end = at + content.size; at && at < end;) {
        lch_hudi_block block = {overlay->path};
        size_t size = read_block((lch_span){at, (size_t)(end - at)}, &block);
        if (!size && file->writer_count &&
            self->table->format_version >= LCH_HUDI_COMPLETION_VERSION)
            return damaged(overlay->path, file->writers[0], err);
        LCH_NEED(
            lch_map_put(&whole, self->arena, LCH_BYTES_AT(&block.instant), size ? "whole" : ""));
        if (size)
            LCH_TRY(add_block(self, &block, err));
        at = size ? at + size : memmem(at + 1, (size_t)(end - at - 1), LCH_HUDI_MAGIC, MAGIC_SIZE);
    }
    for (size_t i = 0; i < file->writer_count; i++) {
        const char *mark = lch_map_get(&whole, LCH_BYTES_AT(&file->writers[i]));
        if (!mark || !*mark)
            return damaged(overlay->path, file->writers[i], err);
    }
    if (file->writer_count && (int64_t)content.size < file->bytes)
        return damaged(overlay->path, file->writers[file->writer_count - 1], err);
    return LOCHAN_OK;
}

lochan_status lch_hudi_live_blocks(lch_context *ctx, lch_arena *arena, const lch_table *table,
                                   const lch_slice *slice, lch_hudi_block **blocks, size_t *count,
                                   lochan_error *err) {
    collector self = {arena, table, ((const lch_version *)slice->native)->sequence};
    for (size_t i = 0; i < slice->overlay_count; i++) {
        lch_span content;
        LCH_TRY(lch_storage_read(ctx, arena, slice->overlays[i]->path, &content, err));
        LCH_TRY(add_log(&self, slice->overlays[i], content, err));
    }
    *blocks = self.blocks;
    *count = 0;
    for (size_t i = 0; i < self.count; i++) {
        const size_t *before = lch_map_get(&self.rollbacks, LCH_BYTES_AT(&self.blocks[i].instant));
        if (!before || i >= *before)
            self.blocks[(*count)++] = self.blocks[i];
    }
    return LOCHAN_OK;
}
