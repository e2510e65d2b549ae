/* The column statistics in a manifest's entries. */
#pragma once

#include "format/iceberg/manifest.h"

/* Walks one of an entry's arrays. */
typedef struct {
    lch_avro_cursor cursor;
    lch_entry_array array;
    size_t left;
    int64_t key, number; /* a list has numbers alone */
    lch_span bytes;
} lch_array_walk;

static inline lch_array_walk lch_array_walk_of(const lch_entry *entry, lch_entry_array array) {
    lch_span encoded = entry->arrays[array].data ? entry->arrays[array] : lch_span_of("");
    return (lch_array_walk){.cursor = lch_avro_cursor_of(encoded), .array = array};
}

static inline bool lch_array_next(lch_array_walk *walk) {
    if (!walk->left && !(walk->left = lch_avro_items(&walk->cursor)))
        return false;
    walk->left--;
    if (walk->array < LCH_SPLIT_OFFSETS)
        walk->key = lch_avro_long(&walk->cursor);
    if (walk->array == LCH_LOWER_BOUNDS || walk->array == LCH_UPPER_BOUNDS)
        walk->bytes = lch_avro_bytes(&walk->cursor);
    else
        walk->number = lch_avro_long(&walk->cursor);
    return !walk->cursor.failed;
}

/* Fills in, for columns that have their id and type, what the entry says of them. */
void lch_metrics_decode(const lch_entry *entry, lch_column_stats *columns, size_t count);

/* What the statistics of a column prove about the entry's file. */
lch_bounds lch_metrics_bounds(const lch_column_stats *column, const lch_entry *entry);

/* How much the table wants recorded for each of its columns, by field id. */
typedef struct lch_metrics_modes lch_metrics_modes;
lochan_status lch_metrics_modes_new(lch_arena *arena, const lch_table *table,
                                    const lch_metrics_modes **out, lochan_error *err);

/* Sets the entry's arrays from a new file's statistics. NULL `modes` record everything. */
lochan_status lch_metrics_encode(lch_arena *arena, const lch_metrics_modes *modes,
                                 const lch_slice *file, lch_entry *entry, lochan_error *err);
