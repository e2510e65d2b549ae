#include "base/hash.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

uint64_t lch_hash_bytes(lch_span bytes) {
    return XXH3_64bits(bytes.data, bytes.size);
}

uint64_t lch_hash_seeded(lch_span bytes, uint64_t seed) {
    return XXH3_64bits_withSeed(bytes.data, bytes.size, seed);
}
