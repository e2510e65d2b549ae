/* Hashes for tables in memory. Never stored, so they may change. */
#pragma once

#include "base/span.h"

uint64_t lch_hash_bytes(lch_span bytes); /* XXH3 */
uint64_t lch_hash_seeded(lch_span bytes, uint64_t seed);

static inline uint64_t lch_hash_word(uint64_t word) {
    word = (word ^ (word >> 32)) * 0x9e3779b97f4a7c15ULL;
    word = (word ^ (word >> 29)) * 0xbf58476d1ce4e5b9ULL;
    return word ^ (word >> 32);
}
