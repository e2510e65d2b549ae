/* The data files of one partition: takes row groups in order, and starts a new file at the target
 * size. */
#pragma once

#include "base/system.h"
#include "engine/transaction.h"

/* What the sinks of one write share. */
typedef struct {
    lch_transaction *txn;
    const lch_parquet_layout *layout;
    int64_t target_bytes;
    char uuid[LCH_UUID_TEXT];
    atomic_size_t file_count;
    _Atomic int64_t bytes; /* written so far */
} lch_file_series;

/* For one thread at a time. Starts as {0} but for `series` and `partition`. */
typedef struct {
    lch_file_series *series;
    const lch_value *partition;
    lch_arena arena; /* holds the slices */
    lch_slice **slices;
    size_t slice_count;

    const char *path;
    lch_output *output;
    lch_parquet_writer *writer;
} lch_file_sink;

/* With a `path`, which outlives the slices, the caller decides on the files: a new one starts when
 * the pointer changes, and only then. */
lochan_status lch_file_sink_add(lch_file_sink *sink, const lch_parquet_group *group,
                                const char *path, lochan_error *err);
lochan_status lch_file_sink_finish(lch_file_sink *sink, lochan_error *err);
void lch_file_sink_free(lch_file_sink *sink);
