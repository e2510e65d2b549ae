/* Lays a sample out as a write would, in partitions, files and pages, and runs the filters over
 * that through the pruner. */
#pragma once

#include "engine/advice/sample.h"
#include "engine/scheme.h"

#define LCH_OWN_ORDER SIZE_MAX

typedef struct {
    const lch_filter *filter;
    double matches; /* rows of the table, roughly */
} lch_query_shape;

/* What is the same for every layout that is tried. */
typedef struct {
    const lch_table *table;
    const lch_blueprint *blueprint;
    const lch_sample *sample;
    size_t bounded_count; /* the sample's first columns, which the filters test */
    size_t own_order;     /* the sampled column that the table is sorted by, or LCH_OWN_ORDER */
    const lch_query_shape *queries;
    size_t query_count;
    double bytes, target_file_bytes;
    double leaves; /* columns in a file */
} lch_trial;

typedef struct {
    lch_spec spec;
    size_t order; /* the sampled column to sort by, or LCH_OWN_ORDER */
    double partitions, partitions_seen, files, tiny_files, median_file_bytes;
    double share_read; /* by whole files, as in EXPLAIN */
    double cost;       /* nanoseconds for the average query */
} lch_layout;

/* Fills in the figures for layout->spec and ->order. It also tries sorting by each sampled column
 * that has its bit in `orders`, and keeps the best. With over `most_partitions`, it stops at their
 * count, and the cost is infinite. Threads may call this at once. */
lochan_status lch_layout_try(const lch_trial *trial, lch_layout *layout, unsigned orders,
                             double most_partitions, lochan_error *err);
