/* Numbers the distinct rows of some columns: for grouping, partitioning and matching keys.
 * NULL equals NULL and NaN equals NaN. Every call on one table passes the same types. */
#pragma once

#include "column/vector.h"

#define LCH_NO_KEY UINT32_MAX

typedef struct lch_key_table lch_key_table;

/* With `signed_zeros`, -0.0 and 0.0 are different keys, as they are in partitions. */
lch_key_table *lch_key_table_new(bool signed_zeros);
void lch_key_table_free(lch_key_table *table);

/* Gives each row of the batch `keys` its key's number. New keys count up from 0 as they appear. */
lochan_status lch_key_table_add(lch_key_table *table, const lch_vector *keys, uint32_t *numbers,
                                lochan_error *err);

/* The same without adding: an unknown key gives LCH_NO_KEY. Threads may call this at once. */
lochan_status lch_key_table_find(const lch_key_table *table, const lch_vector *keys,
                                 uint32_t *numbers, lochan_error *err);

size_t lch_key_table_count(const lch_key_table *table);
size_t lch_key_table_size(const lch_key_table *table); /* bytes of memory */

/* The keys as a flat batch, in order of number. Call it once, last, and after at least one add. */
lochan_status lch_key_table_finish(lch_key_table *table, lch_vector **out, lochan_error *err);

/* A hash of each row of a batch, equal for equal keys, for splitting work into buckets. */
lochan_status lch_hash_rows(const lch_vector *keys, uint64_t *hashes, lochan_error *err);
