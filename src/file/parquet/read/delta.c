#include "file/parquet/read/delta.h"

#include "base/cpu.h"
#include "file/parquet/read/unpack.h"

bool lch_delta_open(lch_delta_reader *reader, lch_span bytes) {
    uint64_t block, miniblocks, count, first;
    if (!lch_take_varint(&bytes, &block) || !lch_take_varint(&bytes, &miniblocks) ||
        !lch_take_varint(&bytes, &count) || !lch_take_varint(&bytes, &first))
        return false;
    if (!block || block > INT32_MAX || !miniblocks || block % miniblocks || block / miniblocks % 8)
        return false;
    *reader = (lch_delta_reader){
        .rest = bytes,
        .miniblocks = miniblocks,
        .miniblock_length = block / miniblocks,
        .index = block / miniblocks,
        .left = count,
        .at_first = true,
        .last = (uint64_t)lch_unzigzag(first),
    };
    return true;
}

static lch_span take(lch_span *bytes, size_t size) {
    lch_span front = {bytes->data, LCH_MIN(size, bytes->size)};
    bytes->data += front.size;
    bytes->size -= front.size;
    return front;
}

static bool start_miniblock(lch_delta_reader *reader) {
    if (!reader->widths.size) {
        uint64_t min_delta;
        if (!lch_take_varint(&reader->rest, &min_delta) || reader->rest.size < reader->miniblocks)
            return false;
        reader->min_delta = (uint64_t)lch_unzigzag(min_delta);
        reader->widths = take(&reader->rest, reader->miniblocks);
    }
    reader->width = (uint8_t)*take(&reader->widths, 1).data;
    lch_span packed = take(&reader->rest, reader->miniblock_length / 8 * reader->width);
    reader->packed = packed.data;
    reader->index = 0;
    /* Some writers do not pad the last miniblock. */
    return reader->width <= 64 &&
           LCH_MIN(reader->left, reader->miniblock_length) * reader->width <= packed.size * 8;
}

LCH_INLINE void add_deltas(lch_delta_reader *reader, char *out, size_t width, size_t count) {
    const lch_delta_reader at = *reader;
    uint64_t value = at.last;
    for (size_t i = 0; i < count; i++) {
        value += at.min_delta + lch_packed_at(at.packed, at.width, at.index + i);
        memcpy(out + i * width, &value, width);
    }
    reader->last = value;
    reader->index += count;
}

bool lch_delta_read(lch_delta_reader *reader, void *out, size_t width, size_t count) {
    if (count > reader->left)
        return false;
    char *to = out;
    for (size_t step; count; count -= step, reader->left -= step, to += step * width) {
        if (reader->at_first) {
            reader->at_first = false;
            memcpy(to, &reader->last, width);
            step = 1;
            continue;
        }
        if (reader->index == reader->miniblock_length && !start_miniblock(reader))
            return false;
        step = LCH_MIN(count, reader->miniblock_length - reader->index);
        if (width == 4)
            add_deltas(reader, to, 4, step);
        else
            add_deltas(reader, to, 8, step);
    }
    return true;
}

bool lch_delta_find_end(lch_delta_reader reader, lch_span *after) {
    reader.left -= reader.left > 0; /* the first is in the header */
    for (; reader.left; reader.left -= LCH_MIN(reader.left, reader.miniblock_length))
        if (!start_miniblock(&reader))
            return false;
    *after = reader.rest;
    return true;
}
