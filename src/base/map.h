/* A map from bytes to pointers, for metadata. It starts as {0} and lives in an arena. */
#pragma once

#include "base/arena.h"

typedef struct {
    struct lch_map_slot *slots;
    size_t count, capacity;
} lch_map;

void *lch_map_get(const lch_map *map, lch_span key); /* NULL if absent */

/* Adds or replaces. The key is copied. False when memory runs out. */
bool lch_map_put(lch_map *map, lch_arena *arena, lch_span key, const void *value);
