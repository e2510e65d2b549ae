/* Puts rows in a table in one commit, which creates the table if need be. */
#pragma once

#include "engine/session.h"
#include "engine/write.h"

typedef enum { LCH_LOAD_APPEND, LCH_LOAD_OVERWRITE, LCH_LOAD_UPSERT } lch_load_mode;

typedef struct {
    lch_address address;
    const char *format; /* NULL for the table's own, or the default */
    lch_load_mode mode;
    const char *const *keys; /* of an upsert, and the record key of a new table that has one */
    size_t key_count;
    bool merge_schema;
    lch_options properties;

    /* The partitioning, or NULL to take the table as it is. It can be parsed only once the columns
     * are known, and its parser belongs to a later layer. */
    const char *partition_by;
    lochan_status (*parse_spec)(lch_arena *arena, const lch_field *schema, const char *text,
                                lch_spec *out, lochan_error *err);

    /* The rows, or else the files that hold them. */
    lch_source *rows;
    const char *const *patterns;
    size_t pattern_count;
    lch_options read_options;
    const lch_field *declared; /* types for some or all of the files' columns, or NULL */
} lch_load_request;

/* `summary` gets a line that says what was done, in `arena`. */
lochan_status lch_load(lch_context *ctx, lch_arena *arena, const lch_session *session,
                       const lch_load_request *request, const char **summary, lochan_error *err);
