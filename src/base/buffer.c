#include "base/buffer.h"

#include <stdarg.h>
#include <stdio.h>

bool lch_buffer_grow(lch_buffer *buffer, size_t extra) {
    size_t capacity = LCH_MAX(buffer->size + extra + 1, LCH_MAX(2 * buffer->capacity, 64));
    bool possible = !buffer->failed && extra < SIZE_MAX / 4;
    char *data = possible ? lch_realloc(buffer->data, capacity + LCH_PADDING) : NULL;
    if (!data) {
        buffer->failed = true;
        buffer->capacity = buffer->size; /* so that shorter appends fail too */
        return false;
    }
    buffer->data = data;
    buffer->capacity = capacity;
    return true;
}

void lch_buffer_free(lch_buffer *buffer) {
    lch_free(buffer->data);
    *buffer = (lch_buffer){0};
}

void lch_buffer_printf(lch_buffer *buffer, const char *format, ...) {
    va_list arguments, again;
    va_start(arguments, format);
    va_copy(again, arguments);
    int size = vsnprintf(NULL, 0, format, arguments);
    char *room = lch_buffer_reserve(buffer, size < 0 ? SIZE_MAX : (size_t)size);
    if (room)
        buffer->size += (size_t)vsnprintf(room, (size_t)size + 1, format, again);
    va_end(again);
    va_end(arguments);
}

void lch_buffer_varint(lch_buffer *buffer, uint64_t value) {
    char *room = lch_buffer_reserve(buffer, 10);
    if (!room)
        return;
    for (; value >= 0x80; value >>= 7)
        *room++ = (char)(value | 0x80);
    *room++ = (char)value;
    buffer->size = (size_t)(room - buffer->data);
}

char *lch_buffer_finish(lch_buffer *buffer, lch_arena *arena) {
    char *text = buffer->failed ? NULL : lch_arena_text(arena, lch_buffer_span(buffer));
    lch_buffer_free(buffer);
    return text;
}
