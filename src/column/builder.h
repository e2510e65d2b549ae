/* Builds a flat vector row by row or run by run. Failure is sticky, and lch_builder_finish reports
 * it. Hot loops fill a vector's buffers themselves. */
#pragma once

#include "column/vector.h"

typedef struct lch_builder {
    lch_type type;
    size_t length;
    lch_buffer validity, values, bytes;
    struct lch_builder *children;
    size_t child_count;
    bool too_long;
} lch_builder;

/* Free the builder even if these fail. */
lochan_status lch_builder_init(lch_builder *builder, const lch_field *field, lochan_error *err);
lochan_status lch_builder_init_like(lch_builder *builder, const lch_vector *vector,
                                    lochan_error *err);
void lch_builder_free(lch_builder *builder);

void lch_builder_null(lch_builder *builder);
void lch_builder_value(lch_builder *builder, lch_value value);   /* must fit; may be NULL */
void lch_builder_string(lch_builder *builder, const char *text); /* may be NULL */

/* Ends a row of a nested type, after its content was added to `children`. */
void lch_builder_end_row(lch_builder *builder);

/* Adds rows of a vector of the same shape, flat or encoded, or of kind NULL. */
void lch_builder_rows(lch_builder *builder, const lch_vector *vector, size_t start, size_t length);

/* Hands over the rows, and leaves the builder empty and ready for more. */
lochan_status lch_builder_finish(lch_builder *builder, lch_vector **out, lochan_error *err);
