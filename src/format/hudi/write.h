/* A write in progress: one instant, from before a transaction's first file until it has ended. */
#pragma once

#include "format/hudi/heartbeat.h"
#include "format/hudi/turn.h"
#include "table/keyed.h"

#define LCH_HUDI_MARKERS LCH_HUDI_FOLDER "/.temp"

typedef struct {
    lch_table *table; /* as it was at the start */
    lch_hudi_time begun;
    char time[LCH_NUMBER_TEXT];
    const char *actions[2]; /* that it was announced with, and that it turned out to be, or NULL */
    lch_hudi_heartbeat heartbeat;
    _Atomic int64_t seen_ms; /* when it was last known to be on the timeline */
    bool committed;

    pthread_mutex_t lock; /* for the rest */
    lch_arena arena;
    lch_map partitions;  /* whose folders are ready */
    lch_map folders;     /* of new partitions, and those above them */
    const char **placed; /* every base file and log, as a path to open */
    size_t placed_count;
    const char **partition_markers;
    size_t marker_count;
} lch_hudi_write;

lochan_status lch_hudi_begin(lch_context *ctx, const lch_table *table, lch_operation operation,
                             lch_written *written, lochan_error *err);
void lch_hudi_end(lch_context *ctx, lch_written *written, bool abandoned);

/* The failure of a write that another writer took for dead. */
lochan_status lch_hudi_rolled_back(const lch_hudi_write *write, lochan_error *err);

lochan_status lch_hudi_place(lch_context *ctx, lch_arena *arena, const lch_table *table,
                             const lch_slice *previous, lch_written *written, lch_row_place *place,
                             lochan_error *err);

/* The path of the slice's next log, whose marker is written. */
lochan_status lch_hudi_place_log(lch_context *ctx, lch_arena *arena, const lch_slice *slice,
                                 lch_written *written, int64_t file_number, const char **out,
                                 lochan_error *err);
