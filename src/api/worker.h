/* What the calls of a worker share. */
#pragma once

#include "api/call.h"

#include <lochan/distribute.h>

static inline lch_span lch_span_of_bytes(lochan_bytes bytes) {
    return (lch_span){bytes.data, bytes.data ? bytes.size : 0};
}

/* Gets the storage credentials that the worker's catalog vends for a detached table, if any. */
lochan_status lch_call_reach_storage(lch_call *call, const lch_table *detached, lochan_error *err);
