/* Decodes log blocks into upserts and deletes. */
#pragma once

#include "table/keyed_log.h"

lochan_status lch_hudi_read_log(lch_context *ctx, const lch_table *table, const lch_slice *slice,
                                const lch_log_request *request, lochan_error *err);
