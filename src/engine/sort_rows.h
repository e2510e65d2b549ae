/* Sorts the rows of one batch in memory. */
#pragma once

#include "engine/query.h"

/* Fills `order` with the flat batch's row numbers in stable order. Past the first `limit` they may
 * be in any order. */
lochan_status lch_sort_rows(const lch_vector *batch, const lch_sort_key *keys, size_t key_count,
                            size_t limit, uint32_t *order, lochan_error *err);

/* The same order, for two single rows. */
int lch_compare_by_keys(const lch_sort_key *keys, size_t key_count, const lch_vector *left,
                        size_t left_row, const lch_vector *right, size_t right_row);
