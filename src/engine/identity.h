/* What tells the rows of a keyed table apart, and which of two with one key wins. */
#pragma once

#include "table/keyed.h"

/* A row's identity has its partition, then its key, and then its ordering fields. In a table with
 * no key of its own, the key is the format's row key, which new rows lack. */
typedef struct {
    const lch_table *table;
    lch_field schema; /* the fields after the partition's have their ids */
    size_t key_start, ordering_start;
} lch_identity;

lochan_status lch_identity_new(lch_arena *arena, const lch_table *table, const lch_identity **out,
                               lochan_error *err);

/* Sets `used[i]` for each top-level column that an identity reads. */
void lch_identity_mark_columns(const lch_identity *identity, bool *used);

/* The flat identities of a batch that starts with the table's columns. */
lochan_status lch_identify(const lch_identity *identity, const lch_vector *batch, lch_vector **out,
                           lochan_error *err);

/* The flat ordering fields alone. */
lochan_status lch_ordering_of(const lch_table *table, const lch_vector *batch, lch_vector **out,
                              lochan_error *err);

/* Compares two rows by `count` flat columns of each. */
int lch_compare_ordering(lch_vector *const *left, size_t left_row, lch_vector *const *right,
                         size_t right_row, size_t count);

/* Whether a top-level column is, or holds, one of the fields. */
bool lch_column_holds(const lch_field *column, const int32_t *ids, size_t count);

/* Whether the names are those of the table's record key, in any order. */
bool lch_is_record_key(const lch_table *table, const char *const *names, size_t count);
