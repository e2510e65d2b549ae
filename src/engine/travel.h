/* Choosing a version of a table to read. */
#pragma once

#include "table/format.h"

typedef struct {
    enum { LCH_AT_CURRENT, LCH_AT_VERSION, LCH_AT_TIME, LCH_AT_REF } kind;
    int64_t number; /* a version's id, or milliseconds since 1970 */
    const char *ref;
} lch_as_of;

/* Replaces `*table` with one that lists all its versions, and lives as long. It is for reading. */
static inline lochan_status lch_with_history(lch_context *ctx, const lch_table **table,
                                             lochan_error *err) {
    const lch_format *format = (*table)->format;
    return format->load_history ? format->load_history(ctx, *table, table, err) : LOCHAN_OK;
}

/* The same, unless `as_of` is the present. */
static inline lochan_status lch_with_history_for(lch_context *ctx, const lch_table **table,
                                                 const lch_as_of *as_of, lochan_error *err) {
    return as_of && as_of->kind != LCH_AT_CURRENT ? lch_with_history(ctx, table, err) : LOCHAN_OK;
}

/* Sets the request's version and schema: the schema of that time, but today's for the current
 * version and a branch. A version that is gone, or a time before the history, fails saying why. */
lochan_status lch_travel(const lch_table *table, const lch_as_of *as_of, lch_plan_request *request,
                         lochan_error *err);
