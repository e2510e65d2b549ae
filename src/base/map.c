#include "base/map.h"

#include "base/hash.h"

typedef struct lch_map_slot {
    lch_span key; /* its data is NULL in a free slot */
    uint64_t hash;
    const void *value;
} slot;

static slot *find_slot(const lch_map *map, lch_span key, uint64_t hash) {
    for (size_t at = hash;; at++) {
        slot *candidate = &map->slots[at & (map->capacity - 1)];
        if (!candidate->key.data ||
            (candidate->hash == hash && lch_span_equal(candidate->key, key)))
            return candidate;
    }
}

void *lch_map_get(const lch_map *map, lch_span key) {
    return map->count ? (void *)find_slot(map, key, lch_hash_bytes(key))->value : NULL;
}

static bool grow(lch_map *map, lch_arena *arena) {
    lch_map grown = {.count = map->count, .capacity = LCH_MAX(2 * map->capacity, 16)};
    if (!(grown.slots = lch_arena_array(arena, grown.capacity, sizeof(slot))))
        return false;
    for (const slot *old = map->slots; map->capacity && old < map->slots + map->capacity; old++)
        if (old->key.data)
            *find_slot(&grown, old->key, old->hash) = *old;
    *map = grown;
    return true;
}

bool lch_map_put(lch_map *map, lch_arena *arena, lch_span key, const void *value) {
    if (2 * map->count >= map->capacity && !grow(map, arena))
        return false;
    uint64_t hash = lch_hash_bytes(key);
    slot *found = find_slot(map, key, hash);
    if (!found->key.data) {
        if (!(key.data = lch_arena_copy(arena, key.data, key.size)))
            return false;
        *found = (slot){key, hash};
        map->count++;
    }
    found->value = value;
    return true;
}
