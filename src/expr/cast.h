/* Converts vectors from one type to another. */
#pragma once

#include "column/vector.h"

typedef enum {
    /* CAST, as in Spark's ANSI mode: it may round or cut digits, but overflow is an error. */
    LCH_CAST_EXPLICIT,
    /* TRY_CAST: the same, with NULL for what would be an error. */
    LCH_CAST_TRY,
    /* Into a column: the value must fit exactly, except that any decimal or real may round to a
     * FLOAT or DOUBLE. Strings parse into dates, times, timestamps and UUIDs. */
    LCH_CAST_ASSIGN,
    /* From a file's type to its table's: assignment, and also between all types of bytes, from
     * integers to dates, times and timestamps, and from nanoseconds to microseconds by flooring. */
    LCH_CAST_STORED,
    /* Between the types that CAST takes, but the value must fit as for an assignment. */
    LCH_CAST_EXACT
} lch_cast_mode;

/* Whether some value of `from` can be cast. A struct's members go by position, and `required` is
 * not looked at, here or below. */
bool lch_can_cast(const lch_field *from, const lch_field *to, lch_cast_mode mode);

/* The same, failing with a message that names both types. */
lochan_status lch_need_cast(const lch_field *from, const lch_field *to, lch_cast_mode mode,
                            lochan_error *err);

/* A vector that has the type already is just retained, and one of kind NULL casts to anything. The
 * result may be dictionary-encoded. An error names the value: add the column with lch_error_at. */
lochan_status lch_cast(const lch_vector *vector, const lch_field *to, lch_cast_mode mode,
                       lch_vector **out, lochan_error *err);

/* One value that is not nested. The result's bytes are in `arena`, or borrowed from `value`. */
lochan_status lch_cast_value(lch_arena *arena, lch_type from, const lch_value *value, lch_type to,
                             lch_cast_mode mode, lch_value *out, lochan_error *err);

/* The type that holds the values of both, as for the branches of a CASE or the rows of VALUES.
 * `out` may be `a`, whose names it takes. Fails, naming both, if there is none. */
lochan_status lch_common_type(lch_arena *arena, const lch_field *a, const lch_field *b,
                              lch_field *out, lochan_error *err);
