/* What the footer says, as the rest of the reader uses it. */
#pragma once

#include "file/parquet/format.h"
#include "file/parquet/reader.h"
#include "storage/storage.h"

#define LCH_NO_PHYSICAL (-1)

/* A SchemaElement as it is stored. */
typedef struct {
    lch_span name;
    int32_t physical, length, repetition, child_count, id;
    int32_t converted, logical;
    int32_t precision, scale, unit, bits;
    bool is_utc, is_signed;
} lch_schema_element;

/* What turns stored values into those of a vector. */
typedef enum {
    LCH_CONVERT_NOTHING,
    LCH_CONVERT_NARROW,  /* INT32 to 8 or 16 bits */
    LCH_CONVERT_DECIMAL, /* an integer or big-endian bytes to 128 bits */
    LCH_CONVERT_MILLIS,  /* to microseconds */
    LCH_CONVERT_INT96
} lch_conversion;

/* Where a field lies in the definition and repetition levels of the leaves below it. Levels fit a
 * byte because nesting is limited. */
typedef struct {
    uint8_t repetition; /* the number of lists around the field */
    uint8_t slot;       /* from this definition level on, the field has a row, NULL or not */
    uint8_t defined;    /* from this one on, it is not NULL; a list has elements from the next */
} lch_nesting;

typedef struct {
    lch_type type;
    lch_nesting nesting;
    lch_physical_type physical;
    size_t stored_width; /* 1 for BOOLEAN, as it is decoded, and 0 for BYTE_ARRAY */
    lch_conversion conversion;
    bool julian;              /* old days are counted in the Julian calendar */
    bool has_optional_parent; /* a struct that may be NULL, or any list */
    bool unordered;           /* its minimums and maximums mean nothing */
    int32_t order;            /* lch_column_order, or one that is not known */
    const char *unsupported;  /* why its values cannot be read, or NULL */
} lch_stored_leaf;

/* A field's `ordinal` is the index of its node. */
typedef struct {
    lch_nesting nesting;
    size_t leaf; /* for a field that is not nested */
} lch_stored_node;

typedef struct {
    lch_span min, max;   /* `data` is NULL if absent */
    int64_t nulls, nans; /* -1 if absent */
    bool deprecated;     /* the bounds are from the old fields, which compare signed */
} lch_stored_stats;

typedef struct {
    lch_byte_range pages, offset_index, column_index;
    int64_t values, plain_bytes;
    lch_stored_stats stats;
    int32_t codec;
    bool encrypted, external;
} lch_stored_chunk;

typedef struct {
    int64_t rows;
    lch_stored_chunk *chunks;
    size_t chunk_count;
} lch_stored_group;

/* A FileMetaData. Its spans borrow from the footer's bytes. */
typedef struct {
    lch_schema_element *elements;
    size_t element_count;
    lch_stored_group *groups; /* without the empty ones */
    size_t group_count;
    int32_t *orders;
    size_t order_count;
    lch_options properties;
    const char *created_by;
} lch_stored_footer;

struct lch_parquet_file {
    lch_arena arena;
    const char *path;
    lch_input *input; /* NULL if the whole file is in `tail` */
    lch_buffer tail;  /* the end of the file, with the footer */
    int64_t size;
    lch_stored_footer footer;
    lch_row_group *groups;
    lch_field schema;
    lch_stored_node *nodes;
    size_t node_count;
    lch_stored_leaf *leaves;
    size_t leaf_count;

    /* Of a remote file. */
    lch_span indexes; /* all the page indexes, or none */
    int64_t indexes_offset;
    lch_byte_range *wanted;
    size_t wanted_count;
};

#define lch_parquet_damaged(err, what)                                                             \
    lch_fail(err, LOCHAN_CORRUPT, "the Parquet file is damaged: %s", what)

lochan_status lch_footer_decode(lch_arena *arena, lch_span bytes, lch_stored_footer *out,
                                lochan_error *err);

/* Fills in the file's schema, nodes and leaves from its footer. */
lochan_status lch_parquet_build_schema(lch_parquet_file *file, lochan_error *err);

/* Fills in what follows from a leaf's physical type and annotations. */
lochan_status lch_parquet_type_leaf(const lch_stored_footer *footer,
                                    const lch_schema_element *element, lch_stored_leaf *leaf,
                                    lochan_error *err);

bool lch_parquet_holds(const lch_parquet_file *file, lch_byte_range range);

/* Where a range of the file already lies in memory, with padding after it, or NULL. */
const char *lch_parquet_cached(const lch_parquet_file *file, lch_byte_range range);

/* A range's bytes, from memory or else read into `arena`. */
lochan_status lch_parquet_fetch(const lch_parquet_file *file, lch_arena *arena,
                                lch_byte_range range, lch_span *out, lochan_error *err);

typedef struct {
    int64_t offset, first_row;
} lch_page_location;

/* A chunk's offset index, checked to be in order. The count is 0 if there is none. */
lochan_status lch_parquet_page_locations(const lch_parquet_file *file, lch_arena *arena,
                                         size_t group, size_t leaf, lch_page_location **out,
                                         size_t *count, lochan_error *err);

/* The bounds that can be relied on, for `rows` rows of a leaf. */
lch_bounds lch_parquet_trusted_bounds(const lch_stored_leaf *leaf, const lch_stored_stats *stats,
                                      int64_t rows);
