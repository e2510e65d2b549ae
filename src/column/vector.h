/* Columns in Arrow's layout. A vector is counted by reference, and never changes once shared.
 * A batch is a STRUCT vector without NULLs. Vector arguments are borrowed unless said otherwise,
 * and a vector that is returned is the caller's to release. */
#pragma once

#include "base/bits.h"
#include "column/field.h"

#include <stdatomic.h>

#define LCH_BATCH_ROWS 65536 /* what producers aim for; consumers take any length */

typedef struct lch_vector {
    lch_type type;
    size_t length;
    size_t null_count;       /* exact. A vector of kind NULL has no buffers, and all rows count */
    const uint8_t *validity; /* NULL if null_count is 0 */

    /* Fixed-width values; bits for BOOL; length + 1 int32 offsets for STRING, BINARY, LIST and
     * MAP, which need not start at 0; or uint32 codes if there is a dictionary. Under a NULL a
     * value is arbitrary, but offsets and codes stay in range. Imported buffers have no padding. */
    const void *values;
    const char *bytes;

    /* Any type that is not nested may be encoded. The dictionary is flat, not empty, has no NULLs,
     * and may hold unused and repeated entries. */
    struct lch_vector *dictionary;

    /* Owned. A struct's children have its length, and are arbitrary where it is NULL. */
    struct lch_vector **children;
    size_t child_count;

    /* What keeps the buffers alive. */
    atomic_size_t references;
    void *blocks[3];
    struct lch_vector *lender;
    void (*release_foreign)(void *foreign);
    void *foreign;
} lch_vector;

/* Constructors give NULL when memory runs out. This one has no buffers and NULL children. */
lch_vector *lch_vector_new(lch_type type, size_t length, size_t child_count);
lch_vector *lch_vector_retain(const lch_vector *vector);
void lch_vector_release(lch_vector *vector); /* accepts NULL */

/* Makes `arena` own the reference, and returns the vector. NULL in or on failure gives NULL. */
lch_vector *lch_vector_defer(lch_arena *arena, lch_vector *vector);

/* Ends a function that builds a vector: hands it to `out` on success, else releases it. */
lochan_status lch_vector_yield(lochan_status status, lch_vector *vector, lch_vector **out);

/* The failure when offsets would overflow. */
#define lch_too_long(err)                                                                          \
    lch_fail(err, LOCHAN_UNSUPPORTED, "one batch of a column would hold over 2 GiB")

/* A padded buffer, not zeroed, that the vector owns. At most three, adopted ones included. */
void *lch_vector_alloc(lch_vector *vector, size_t size);
void *lch_vector_adopt(lch_vector *vector, lch_buffer *buffer); /* empties the buffer */

/* Lets `vector` point into the buffers of one other vector. */
void lch_vector_borrow(lch_vector *vector, const lch_vector *lender);

/* The vector's bits from `start` of a bitmap: shared if that starts a byte, else a copy. */
const uint8_t *lch_vector_bits(lch_vector *vector, const uint8_t *bitmap, size_t start);

/* Sets `validity`, which may be NULL, and counts the NULLs. */
void lch_vector_set_validity(lch_vector *vector, const uint8_t *validity);

/* A vector of BOOL or a fixed-width type, with `*values` left for the caller to fill. */
lch_vector *lch_vector_fixed(lch_type type, size_t length, void **values);
lch_vector *lch_vector_nulls(const lch_field *field, size_t length);
/* One value repeated, as a dictionary of one entry. */
lch_vector *lch_vector_constant(lch_type type, const lch_value *value, size_t length);
lch_vector *lch_batch_of(lch_vector *const *columns, size_t count, size_t length);
lch_vector *lch_batch_pick(const lch_vector *batch, const size_t *columns, size_t count);
lch_vector *lch_batch_unread(size_t count, size_t length); /* every column is of kind NULL */
/* A nested vector's NULLs and offsets, for the caller to put other children under. */
lch_vector *lch_vector_shell(const lch_vector *vector, size_t child_count);

/* The bytes that the rows take as they are encoded, for memory budgets. */
size_t lch_vector_size(const lch_vector *vector);

static inline bool lch_vector_valid(const lch_vector *vector, size_t row) {
    return vector->validity ? lch_bit(vector->validity, row) : vector->type.kind != LCH_NULL;
}

static inline const int32_t *lch_vector_offsets(const lch_vector *vector) {
    return vector->values;
}

/* For a flat STRING or BINARY vector. */
static inline lch_span lch_vector_text(const lch_vector *vector, size_t row) {
    const int32_t *offsets = vector->values;
    return (lch_span){vector->bytes + offsets[row], (size_t)(offsets[row + 1] - offsets[row])};
}

static inline lch_wide lch_decimal_at(const void *values, size_t row) {
    lch_wide value;
    memcpy(&value, (const char *)values + row * sizeof value, sizeof value);
    return value;
}

/* One value of a vector that is not nested, flat or encoded. Too slow for a scan's inner loop. */
lch_value lch_vector_value(const lch_vector *vector, size_t row);
