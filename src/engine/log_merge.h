/* Merges the rows of a slice's file with its keyed logs, and filters the result. */
#pragma once

#include "table/file_scan.h"

/* The live rows of a slice that has a merge rule. The logs' rows are held in memory. Positions are
 * not the file's, but tell the rows apart, the same in every read. The request and the slice
 * outlive the stream. */
lochan_status lch_log_merge_open(lch_context *ctx, const lch_file_request *request,
                                 const lch_slice *slice, lch_stream **out, lochan_error *err);
