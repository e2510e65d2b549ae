/* The files that a staged table adds to the timeline. */
#pragma once

#include "format/hudi/staging.h"

typedef struct {
    const char *pending_action, *action;
    lch_span plan, record; /* of the requested file and of the completed one */
} lch_hudi_commit;

lochan_status lch_hudi_write_commit(lch_arena *arena, const lch_table *staged, lch_hudi_commit *out,
                                    lochan_error *err);
