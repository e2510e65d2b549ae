/* Finds the file group of each row that a write brings. It reads only the key, partition and
 * ordering columns, and only where the plan's filter and the files' statistics leave room. */
#pragma once

#include "engine/arrivals.h"
#include "engine/marks.h"

#define LCH_ROW_LOSES UINT32_MAX /* to another with its key, or is a delete */
#define LCH_ROW_IS_NEW (UINT32_MAX - 1)

/* What the routing found in one slice. */
typedef struct {
    _Atomic int64_t arrivals; /* the rows that go to it */
    atomic_bool has_keys;     /* of arrivals, be they winners or losers */
    atomic_bool needs_file;   /* a log would not do, since a row there outranks its replacement */
} lch_slice_route;

typedef struct {
    const lch_arrivals *arrivals;
    const lch_plan *plan;    /* its filter covers the arrivals. NULL if no stored row stays */
    size_t searched;         /* how many of its first slices may hold their keys */
    const lch_marks *marked; /* rows that go anyway, so that an arrival need not outrank them */
    bool strict;             /* it is an error for an arrival to meet another, or an unmarked row */

    _Atomic uint32_t *destinations; /* per arrival: a slice of the plan, or one of the above */
    lch_slice_route *slices;
    lch_marks *beaten;   /* the stored rows that have the key of a winner */
    lch_marks *replaced; /* those of them whose winner goes to the same slice */
    _Atomic int64_t losers, placed;
    _Atomic int64_t overtaken; /* arrivals that replace a row that was not marked */
    _Atomic int64_t erased;    /* rows that were not marked, and that an arrival deletes */
} lch_routing;

/* Fills in all but the first five members. */
lochan_status lch_route(lch_arena *arena, lch_routing *routing, lochan_error *err);

/* A copy of a slice that has a file and logs, without the logs. NULL when memory runs out. */
lch_slice *lch_slice_without_logs(lch_arena *arena, const lch_slice *slice);
