/* Writes a schema as the JSON of schemaString. */
#pragma once

#include "format/delta/features.h"
#include "format/delta/state.h"

typedef struct {
    /* Fields that keep their ids keep their physical names and metadata from here. May be NULL. */
    const lch_delta_layout *before;
    const char *table_id;
    bool mapped;
    bool adopts; /* new fields keep their ids, which files have already */

    int64_t last_column_id; /* raised for each field that gets one */
    unsigned features;      /* gains those that the schema needs */
} lch_delta_schema_writer;

lochan_status lch_delta_schema_write(lch_arena *arena, lch_delta_schema_writer *writer,
                                     const lch_field *schema, const char **out, lochan_error *err);

/* Whether a field of `before`, at any depth, is gone or has another name in `after`. */
bool lch_delta_loses_names(const lch_field *before, const lch_field *after);
