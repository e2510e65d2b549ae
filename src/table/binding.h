/* Where a field of a table gets its values from in one data file. */
#pragma once

#include "column/vector.h"
#include "table/slice.h"

typedef struct lch_binding {
    const lch_field *field;
    bool in_file;
    lch_value constant; /* if not in the file: a partition value, a default or NULL */
    size_t index;       /* if so: its place among the children of what is read */
    bool as_stored;     /* what is read needs no change */
    struct lch_binding *children;
} lch_binding;

typedef struct {
    lch_binding binding;
    lch_field stored;  /* the file's top-level column, cut down to what is needed */
    size_t file_index; /* of that column */
    uint32_t *steps;   /* from it to the field, which is nested there if `depth` is not 0 */
    size_t depth;
} lch_column_binding;

/* `file_schema` has the table's ids. Without `prune`, the whole stored column will be read. */
lochan_status lch_bind_column(lch_arena *arena, const lch_slice *slice,
                              const lch_field *file_schema, const lch_field *field, bool prune,
                              lch_column_binding *out, lochan_error *err);

/* Turns what was read, or NULL for a column that is not in the file, into the table's column. */
lochan_status lch_binding_apply(const lch_column_binding *column, const lch_vector *stored,
                                size_t length, lch_vector **out, lochan_error *err);
