/* What the condition of one query says of partition columns, before the others are known. */
#pragma once

#include "table/format.h"

/* A filter on `columns` alone that holds for no fewer rows than the query's condition. */
lochan_status lch_hive_query_filter(lch_arena *arena, const lch_sole_query *query,
                                    const lch_field *columns, const lch_filter **out,
                                    lochan_error *err);

/* Whether the condition might match other rows if `column` were text. It would be, if a folder that
 * was not opened has a value that fits no other type: 7 equals '007', and '7' does not. */
lochan_status lch_hive_query_needs_type(lch_arena *arena, const lch_sole_query *query,
                                        const lch_field *column, bool *out, lochan_error *err);
