#include "base/arena.h"

#include "base/memory.h"

#include <stdarg.h>
#include <stdio.h>

#define ALIGNMENT 16
#define FIRST_CHUNK 1024
#define LARGEST_CHUNK (((size_t)256 << 10) - 128)

typedef struct lch_arena_chunk {
    struct lch_arena_chunk *next;
    _Alignas(ALIGNMENT) char data[];
} chunk;

typedef struct lch_arena_cleanup {
    struct lch_arena_cleanup *next;
    void (*run)(void *);
    void *resource;
} deferred;

lch_arena *lch_arena_new(void) {
    lch_arena first = {0};
    lch_arena *arena = lch_arena_array(&first, 1, sizeof *arena);
    if (arena)
        *arena = first;
    return arena;
}

void lch_arena_free(lch_arena *arena) {
    while (arena->cleanups) {
        deferred *cleanup = arena->cleanups;
        arena->cleanups = cleanup->next;
        cleanup->run(cleanup->resource);
    }
    chunk *chunks = arena->chunks;
    *arena = (lch_arena){0};
    while (chunks) {
        chunk *next = chunks->next;
        lch_free(chunks);
        chunks = next;
    }
}

static char *add_chunk(lch_arena *arena, size_t size) {
    chunk *added = lch_alloc(sizeof *added + size);
    if (!added)
        return NULL;
    added->next = arena->chunks;
    arena->chunks = added;
    arena->reserved += size;
    return added->data;
}

void *lch_arena_bytes(lch_arena *arena, size_t size) {
    if (size > SIZE_MAX / 2)
        return NULL;
    /* Under the test seam each request is an allocation of its own, so that each can fail and a
     * sanitizer sees its edges. */
    if (lch_allocation_fails)
        return add_chunk(arena, size);
    size = (LCH_MAX(size, 1) + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    if (!arena->next || size > (size_t)(arena->end - arena->next)) {
        size_t chunk_size = LCH_MIN(LCH_MAX(arena->reserved, FIRST_CHUNK), LARGEST_CHUNK);
        if (size > chunk_size / 2)
            return add_chunk(arena, size);
        char *data = add_chunk(arena, chunk_size);
        if (!data)
            return NULL;
        arena->next = data;
        arena->end = data + chunk_size;
    }
    arena->next += size;
    return arena->next - size;
}

void *lch_arena_array(lch_arena *arena, size_t count, size_t size) {
    size_t total;
    if (__builtin_mul_overflow(count, size, &total))
        return NULL;
    void *items = lch_arena_bytes(arena, total);
    return items ? memset(items, 0, total) : NULL;
}

void *lch_arena_copy(lch_arena *arena, const void *data, size_t size) {
    void *copy = lch_arena_bytes(arena, size);
    return copy && size ? memcpy(copy, data, size) : copy;
}

char *lch_arena_text(lch_arena *arena, lch_span text) {
    char *copy = lch_arena_bytes(arena, text.size + 1);
    if (!copy)
        return NULL;
    copy[text.size] = '\0';
    return text.size ? memcpy(copy, text.data, text.size) : copy;
}

char *lch_arena_string(lch_arena *arena, const char *text) {
    return lch_arena_text(arena, lch_span_of(text));
}

char *lch_arena_printf(lch_arena *arena, const char *format, ...) {
    va_list arguments, again;
    va_start(arguments, format);
    va_copy(again, arguments);
    int size = vsnprintf(NULL, 0, format, arguments);
    char *text = size < 0 ? NULL : lch_arena_bytes(arena, (size_t)size + 1);
    if (text)
        vsnprintf(text, (size_t)size + 1, format, again);
    va_end(again);
    va_end(arguments);
    return text;
}

bool lch_arena_defer(lch_arena *arena, void (*cleanup)(void *), void *resource) {
    deferred *added = lch_arena_bytes(arena, sizeof *added);
    if (!added) {
        cleanup(resource);
        return false;
    }
    *added = (deferred){arena->cleanups, cleanup, resource};
    arena->cleanups = added;
    return true;
}

void lch_arena_absorb(lch_arena *arena, lch_arena *other) {
    chunk **last_chunk = &other->chunks;
    while (*last_chunk)
        last_chunk = &(*last_chunk)->next;
    *last_chunk = arena->chunks;
    arena->chunks = other->chunks;

    deferred **last_cleanup = &other->cleanups;
    while (*last_cleanup)
        last_cleanup = &(*last_cleanup)->next;
    *last_cleanup = arena->cleanups;
    arena->cleanups = other->cleanups;

    arena->reserved += other->reserved;
    *other = (lch_arena){0};
}

/* The capacity is implied: 4, or else the count rounded up to a power of two. */
void *lch_arena_grow(lch_arena *arena, void *items, size_t count, size_t size) {
    bool full = count == 0 || (count >= 4 && (count & (count - 1)) == 0);
    if (!full)
        return items;
    void *grown = lch_arena_array(arena, LCH_MAX(2 * count, 4), size);
    return grown && count ? memcpy(grown, items, count * size) : grown;
}
