/* How a schema is laid out in a file: its leaves, their physical types and their levels. */
#pragma once

#include "codec/compression.h"
#include "file/parquet/format.h"
#include "file/parquet/writer.h"

/* One step from a vector down to a child. */
typedef struct {
    const lch_field *field;
    size_t child;
    bool optional;
} lch_leaf_step;

typedef struct {
    const lch_field *field;
    const lch_leaf_step *steps; /* from the batch to the leaf */
    size_t step_count;
    const char *const *names; /* the path in the file, with the groups that lists add */
    size_t name_count;
    uint32_t max_definition, max_repetition;
    lch_physical_type physical;
    size_t width; /* of a plain value. 0 for byte arrays, and 1 for booleans before packing */
} lch_leaf_layout;

struct lch_parquet_layout {
    lch_leaf_layout *leaves;
    size_t leaf_count;
    lch_span elements; /* the footer's SchemaElement structs, ready to be copied */
    size_t element_count;
    lch_codec codec;
    lch_parquet_codec stored_codec;
    int level;
};
