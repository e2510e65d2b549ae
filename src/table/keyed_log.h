/* Logs of upserted and deleted keys, which are merged with a slice's file when it is read. */
#pragma once

#include "table/slice.h"

/* The fields are those of the plan's schema, and lie under structs alone. */
typedef struct lch_merge_rule {
    /* A struct of the key, and then of the ordering fields. Of two rows with one key, the one that
     * is higher in those wins, and the later one wins a tie. */
    lch_field identity;
    const lch_field *deleted; /* a BOOL column that makes an upsert a delete, or NULL */
    bool has_file;            /* else the slice is its logs alone, and has the path of the first */
} lch_merge_rule;

typedef struct {
    /* Upserts have the shape of the request's schema, with vectors of kind NULL for the columns
     * that are not wanted. Deletes have that of the rule's `identity`; one whose ordering value is
     * NULL wins against all before it, and loses against all after it. */
    const lch_vector *rows;
    bool deletes;
    const bool *unchanged; /* the columns that these upserts leave as they are, or NULL */
} lch_log_block;

typedef struct lch_log_request {
    const lch_field *schema;
    const bool *wanted; /* one flag per column */
    lochan_status (*visit)(void *state, const lch_log_block *block, lochan_error *err);
    void *state;
} lch_log_request;
