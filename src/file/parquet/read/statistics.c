/* Turns stored statistics into bounds, keeping only what is sure to be true. */
#include "file/parquet/read/convert.h"

#include <math.h>

/* Before column orders, every type was compared as signed, whatever it held. */
static bool has_trusted_order(const lch_stored_leaf *leaf, const lch_stored_stats *stats) {
    if (leaf->unordered || leaf->type.kind == LCH_NULL)
        return false;
    if (stats->deprecated || leaf->order == LCH_ORDER_NONE) {
        bool is_unsigned = leaf->type.kind >= LCH_UINT8 && leaf->type.kind <= LCH_UINT64;
        return leaf->physical < LCH_PHYSICAL_BYTE_ARRAY && !is_unsigned;
    }
    return leaf->order == LCH_ORDER_OF_TYPE ||
           (leaf->order == LCH_ORDER_IEEE_754 && lch_is_real(leaf->type));
}

static lch_value decode_real(lch_kind kind, const char *bytes) {
    union {
        uint16_t half;
        float single;
        double full;
    } bits;
    memcpy(&bits, bytes, lch_type_width(LCH_TYPE(kind)));
    return LCH_REAL(kind == LCH_HALF    ? lch_half_to_float(bits.half)
                    : kind == LCH_FLOAT ? bits.single
                                        : bits.full);
}

static lch_value integer_within(int64_t value, int64_t least, int64_t most) {
    return value >= least && value <= most ? LCH_INTEGER(value) : (lch_value){0};
}

static lch_value decode_integer(const lch_stored_leaf *leaf, int64_t value) {
    if (leaf->conversion == LCH_CONVERT_MILLIS && __builtin_mul_overflow(value, 1000, &value))
        return (lch_value){0};
    switch (leaf->type.kind) {
    case LCH_INT8:
        return integer_within(value, INT8_MIN, INT8_MAX);
    case LCH_INT16:
        return integer_within(value, INT16_MIN, INT16_MAX);
    case LCH_UINT8:
        return integer_within(value, 0, UINT8_MAX);
    case LCH_UINT16:
        return integer_within(value, 0, UINT16_MAX);
    case LCH_UINT32:
        return LCH_INTEGER((uint32_t)value);
    case LCH_UINT64:
        return LCH_WIDE((uint64_t)value);
    case LCH_DECIMAL:
        return LCH_WIDE(value);
    default:
        return integer_within(value, leaf->julian ? lch_gregorian_start(leaf->type) : INT64_MIN,
                              INT64_MAX);
    }
}

static lch_value decode_bound(const lch_stored_leaf *leaf, lch_span bytes) {
    if (!bytes.data || (leaf->stored_width && bytes.size != leaf->stored_width))
        return (lch_value){0};
    if (lch_is_real(leaf->type))
        return decode_real(leaf->type.kind, bytes.data);
    if (leaf->physical == LCH_PHYSICAL_BOOLEAN)
        return LCH_INTEGER(bytes.data[0] & 1);
    if (leaf->physical == LCH_PHYSICAL_INT32)
        return decode_integer(leaf, (int32_t)lch_load32(bytes.data));
    if (leaf->physical == LCH_PHYSICAL_INT64)
        return decode_integer(leaf, (int64_t)lch_load64(bytes.data));
    lch_wide wide = 0;
    if (leaf->type.kind == LCH_DECIMAL)
        return bytes.size && lch_wide_from_bytes(bytes, &wide) ? LCH_WIDE(wide) : (lch_value){0};
    return leaf->type.kind != LCH_STRING || lch_utf8_valid(bytes) ? LCH_BYTES(bytes)
                                                                  : (lch_value){0};
}

/* A doubt about one bound is a doubt about how both were found. */
static void decode_range(const lch_stored_leaf *leaf, const lch_stored_stats *stats,
                         lch_bounds *bounds) {
    if (!has_trusted_order(leaf, stats))
        return;
    lch_value min = decode_bound(leaf, stats->min), max = decode_bound(leaf, stats->max);
    if (!min.present || !max.present || lch_value_compare(leaf->type, &min, &max) > 0)
        return;
    if (lch_is_real(leaf->type)) {
        if (isnan(min.real) || isnan(max.real))
            return;
        min.real = min.real == 0 ? -0.0 : min.real;
        max.real = max.real == 0 ? 0.0 : max.real;
    }
    bounds->min = min;
    bounds->max = max;
}

/* Writers disagree on whether a NULL struct or an empty list counts for the leaves below it. */
static int64_t trusted_nulls(const lch_stored_leaf *leaf, const lch_stored_stats *stats,
                             int64_t values) {
    if (leaf->type.kind == LCH_NULL)
        return values;
    if (!leaf->nesting.defined)
        return 0;
    if (stats->nulls < 0 || stats->nulls > values)
        return -1;
    return leaf->has_optional_parent && stats->nulls < values ? -1 : stats->nulls;
}

static int64_t trusted_nans(const lch_stored_leaf *leaf, const lch_stored_stats *stats,
                            int64_t values) {
    return lch_is_real(leaf->type) && stats->nans >= 0 && stats->nans <= values ? stats->nans : -1;
}

lch_bounds lch_parquet_trusted_bounds(const lch_stored_leaf *leaf, const lch_stored_stats *stats,
                                      int64_t rows) {
    int64_t nulls = trusted_nulls(leaf, stats, rows), nans = trusted_nans(leaf, stats, rows);
    lch_bounds bounds = {
        .no_nulls = nulls == 0,
        .no_nans = nans == 0 || nulls == rows,
        .no_values = LCH_MAX(nulls, 0) == rows - LCH_MAX(nans, 0),
    };
    if (!bounds.no_values)
        decode_range(leaf, stats, &bounds);
    return bounds;
}

lch_bounds lch_parquet_group_bounds(const lch_parquet_file *file, size_t group,
                                    const lch_field *leaf) {
    size_t index = file->nodes[leaf->ordinal].leaf;
    const lch_stored_chunk *chunk = &file->footer.groups[group].chunks[index];
    return lch_parquet_trusted_bounds(&file->leaves[index], &chunk->stats, chunk->values);
}

static void widen(lch_column_stats *stats, const lch_bounds *bounds) {
    if (!stats->min.present || lch_value_compare(stats->type, &bounds->min, &stats->min) < 0)
        stats->min = bounds->min;
    if (!stats->max.present || lch_value_compare(stats->type, &bounds->max, &stats->max) > 0)
        stats->max = bounds->max;
}

lch_column_stats lch_parquet_file_stats(const lch_parquet_file *file, const lch_field *leaf) {
    size_t index = file->nodes[leaf->ordinal].leaf;
    const lch_stored_leaf *stored = &file->leaves[index];
    lch_column_stats stats = {
        .field_id = leaf->id,
        .type = stored->type,
        .repeated = stored->nesting.repetition > 0,
        .nans = lch_is_real(stored->type) ? 0 : -1,
    };
    bool bounded = true;
    for (size_t group = 0; group < file->footer.group_count; group++) {
        const lch_stored_chunk *chunk = &file->footer.groups[group].chunks[index];
        stats.bytes = lch_sum_if_known(stats.bytes, chunk->pages.size);
        stats.values = lch_sum_if_known(stats.values, chunk->values);
        stats.nulls =
            lch_sum_if_known(stats.nulls, trusted_nulls(stored, &chunk->stats, chunk->values));
        stats.nans =
            lch_sum_if_known(stats.nans, trusted_nans(stored, &chunk->stats, chunk->values));
        lch_bounds bounds = lch_parquet_trusted_bounds(stored, &chunk->stats, chunk->values);
        if (bounds.min.present)
            widen(&stats, &bounds);
        else
            bounded &= bounds.no_values;
    }
    if (!bounded)
        stats.min = stats.max = (lch_value){0};
    return stats;
}

bool lch_parquet_counts_millis(const lch_parquet_file *file, const lch_field *leaf) {
    return file->leaves[file->nodes[leaf->ordinal].leaf].conversion == LCH_CONVERT_MILLIS;
}
