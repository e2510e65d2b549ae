/* Growing bytes. A buffer starts as {0}. A failed allocation sets `failed` and later appends do
 * nothing, so check once, at the end. */
#pragma once

#include "base/arena.h"
#include "base/memory.h"

typedef struct {
    char *data;
    size_t size, capacity;
    bool failed;
} lch_buffer;

bool lch_buffer_grow(lch_buffer *buffer, size_t extra);
void lch_buffer_free(lch_buffer *buffer);

/* Gives room for `extra` more bytes and the padding, or NULL. The caller advances `size`. */
static inline char *lch_buffer_reserve(lch_buffer *buffer, size_t extra) {
    if (extra >= buffer->capacity - buffer->size && !lch_buffer_grow(buffer, extra))
        return NULL;
    return buffer->data + buffer->size;
}

static inline void lch_buffer_add(lch_buffer *buffer, const void *data, size_t size) {
    char *room = lch_buffer_reserve(buffer, size);
    if (room && size) {
        memcpy(room, data, size);
        buffer->size += size;
    }
}

static inline void lch_buffer_byte(lch_buffer *buffer, int byte) {
    char narrow = (char)byte;
    lch_buffer_add(buffer, &narrow, 1);
}

static inline void lch_buffer_string(lch_buffer *buffer, const char *text) {
    lch_buffer_add(buffer, text, strlen(text));
}

static inline lch_span lch_buffer_span(const lch_buffer *buffer) {
    return (lch_span){buffer->data ? buffer->data : "", buffer->size};
}

static inline lochan_status lch_buffer_status(const lch_buffer *buffer, lochan_error *err) {
    return LCH_GOT(!buffer->failed);
}

LCH_PRINTF(2, 3) void lch_buffer_printf(lch_buffer *buffer, const char *format, ...);
void lch_buffer_varint(lch_buffer *buffer, uint64_t value); /* unsigned LEB128 */

/* Copies the text into `arena` and frees the buffer. NULL if either ran out of memory. */
char *lch_buffer_finish(lch_buffer *buffer, lch_arena *arena);
