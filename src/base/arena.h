/* Memory that is freed all at once. An arena starts as {0} and belongs to one thread at a time. */
#pragma once

#include "base/span.h"

typedef struct lch_arena {
    struct lch_arena_chunk *chunks;
    struct lch_arena_cleanup *cleanups;
    char *next, *end;
    size_t reserved;
} lch_arena;

/* An arena that lives in its own memory, for work that outlives a call. NULL on failure. */
lch_arena *lch_arena_new(void);

/* Runs the deferred cleanups, newest first, and frees the memory. The arena can be used again,
 * unless it lived in that memory. */
void lch_arena_free(lch_arena *arena);

/* All of these give NULL or false when memory runs out. Memory is zeroed and aligned to 16. */
void *lch_arena_array(lch_arena *arena, size_t count, size_t size);
void *lch_arena_bytes(lch_arena *arena, size_t size); /* not zeroed */
void *lch_arena_copy(lch_arena *arena, const void *data, size_t size);
char *lch_arena_text(lch_arena *arena, lch_span text); /* adds a NUL */
char *lch_arena_string(lch_arena *arena, const char *text);
LCH_PRINTF(2, 3) char *lch_arena_printf(lch_arena *arena, const char *format, ...);

/* Makes the arena own `resource`. On failure `cleanup` runs at once. */
bool lch_arena_defer(lch_arena *arena, void (*cleanup)(void *), void *resource);

/* Moves everything that `other` owns into `arena`, as when a thread hands in its work. */
void lch_arena_absorb(lch_arena *arena, lch_arena *other);

/* Points `pointer` at `count` new zeroed items, or returns from the function. */
#define LCH_NEW(arena, pointer, count)                                                             \
    LCH_NEED((pointer) = lch_arena_array(arena, count, sizeof *(pointer)))

/* Appends to an array that starts as NULL with count 0 and grows only through this macro, or
 * returns from the function. The items may move. */
#define LCH_PUSH(arena, items, count, ...)                                                         \
    do {                                                                                           \
        void *grown_ = lch_arena_grow(arena, (void *)(items), count, sizeof *(items));             \
        LCH_NEED(grown_);                                                                          \
        (items) = grown_;                                                                          \
        (items)[count] = __VA_ARGS__;                                                              \
        (count)++;                                                                                 \
    } while (0)
void *lch_arena_grow(lch_arena *arena, void *items, size_t count, size_t size);
