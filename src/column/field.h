/* Named, nested types. A schema is a field of kind STRUCT. Fields live in arenas. */
#pragma once

#include "column/type.h"

#define LCH_NO_ID 0

/* A few writers number fields from 0, so in memory that id is -1. */
static inline int32_t lch_id_from_stored(int32_t stored) {
    return stored == 0 ? -1 : stored < 0 ? LCH_NO_ID : stored;
}

static inline int32_t lch_id_to_stored(int32_t id) {
    return id < 0 ? 0 : id;
}

typedef struct lch_field {
    const char *name;
    lch_type type;
    bool required;
    int32_t id;      /* survives renames. Tables number every field but a map's entries struct */
    int32_t ordinal; /* a file reader's own number for the field */
    struct lch_field *children;
    size_t child_count;

    /* Only in a table's schema, and all optional. */
    const char *comment;
    const char *generated;     /* the SQL expression that gives the column its values */
    bool stamped;              /* the format gives it its values, and ignores any others */
    lch_value initial_default; /* for files written before the column was added */
    lch_value write_default;   /* for writes that leave the column out */
} lch_field;

/* A deep copy, with strings and defaults. */
lochan_status lch_field_copy(lch_arena *arena, const lch_field *field, lch_field *out,
                             lochan_error *err);

/* The index of the child with this name, or else of the only one that has it ignoring case. */
#define LCH_NO_CHILD (-1)
#define LCH_AMBIGUOUS_CHILD (-2)
int lch_field_child(const lch_field *parent, const char *name);

/* The same, failing with a message that lists the names there are. */
lochan_status lch_field_need_child(const lch_field *parent, const char *name, size_t *index,
                                   lochan_error *err);

const lch_field *lch_field_by_id(const lch_field *root, int32_t id); /* any depth, or NULL */

/* The way from a schema to a field, as child indexes. */
typedef struct {
    size_t depth;
    uint32_t steps[LCH_MAX_DEPTH];
} lch_field_path;

/* Finds a field that lies under structs alone, so that it has one value per row, or NULL. */
const lch_field *lch_field_locate(const lch_field *root, int32_t id, lch_field_path *path);

/* Writes that field's names joined by dots, for people to read. */
void lch_field_format_path(lch_buffer *out, const lch_field *root, int32_t id);

int32_t lch_field_max_id(const lch_field *root);
size_t lch_field_leaf_count(const lch_field *root); /* the fields that are not nested */

/* Gives new ids to all below `parent`, after `*last_id`: a struct's children first, then what they
 * hold, as Iceberg does. */
void lch_field_assign_ids(lch_field *parent, int32_t *last_id);

/* Whether vectors of the two have the same types throughout. Names and ids do not count. */
bool lch_field_same_shape(const lch_field *a, const lch_field *b);

void lch_format_name(lch_buffer *out, const char *name);             /* in backticks if need be */
void lch_field_format_type(lch_buffer *out, const lch_field *field); /* ARRAY<STRUCT<a: INT>> */
