/* Choosing a version of a table to read. */
#pragma once

#include "table/plan.h"

typedef struct {
    enum { LCH_AT_CURRENT, LCH_AT_VERSION, LCH_AT_TIME, LCH_AT_REF } kind;
    int64_t number; /* a version's id, or milliseconds since 1970 */
    const char *ref;
} lch_as_of;

/* Sets the request's version and schema: the schema of that time, but today's for the current
 * version and a branch. A version that is gone, or a time before the history, fails saying why. */
lochan_status lch_travel(const lch_table *table, const lch_as_of *as_of, lch_plan_request *request,
                         lochan_error *err);
