/* A table's columns at each version, from the Avro schemas of its commits. */
#pragma once

#include "format/hudi/state.h"

/* Starts as {0}. Hudi finds fields by name, so a name keeps its id from one schema to the next. */
typedef struct {
    lch_map by_text, ids;
} lch_hudi_schemas;

/* Hudi's own columns, which come first. */
enum {
    LCH_HUDI_TIME_COLUMN,
    LCH_HUDI_SEQUENCE_COLUMN,
    LCH_HUDI_KEY_COLUMN,
    LCH_HUDI_PARTITION_COLUMN,
    LCH_HUDI_FILE_COLUMN,
    LCH_HUDI_OWN_COLUMNS
};
bool lch_hudi_is_own_column(const char *name);

/* Makes the names of `numbered` keep the ids that they have there. */
lochan_status lch_hudi_keep_ids(lch_table *table, lch_hudi_schemas *known,
                                const lch_field *numbered, lochan_error *err);

/* The columns of an Avro schema, after Hudi's own five. They live in the table's arena. */
lochan_status lch_hudi_schema(lch_table *table, lch_hudi_schemas *known, const char *json,
                              const lch_field **out, lochan_error *err);

/* The field with a name such as "a.b" that is not nested itself, or NULL. */
lochan_status lch_hudi_find_leaf(lch_arena *arena, const lch_field *schema, const char *name,
                                 const lch_field **out, lochan_error *err);
