/* A stretch of a scan as a message, which says all that another process needs to read it. */
#pragma once

#include "engine/balance.h"
#include "engine/session.h"

/* The query that was planned. The worker binds the same text to the same schema at the same time
 * of day, so the slices' residuals keep their meaning. */
typedef struct {
    const char *columns, *condition; /* SQL, or NULL */
    int64_t limit, now_us;
} lch_task_query;

lochan_status lch_scan_task_pack(lch_arena *arena, const lch_plan *plan, const lch_stretch *stretch,
                                 const lch_task_query *query, lch_span *out, lochan_error *err);

/* Gives a detached table, which `arena` owns. Planning it for the query gives the task's slices. */
lochan_status lch_scan_task_unpack(lch_arena *arena, const lch_session *session, lch_span message,
                                   lch_table **table, lch_task_query *query, lochan_error *err);
