#include "engine/foreign_file.h"

bool lch_others_convert(const lch_parquet_file *file, const lch_field *leaf, lch_type type) {
    lch_kind kind = leaf->type.kind;
    if (kind == LCH_UINT64 || kind == LCH_HALF || leaf->type.nanos != type.nanos)
        return false;
    if (kind == LCH_UUID)
        return type.kind == LCH_UUID;
    return kind != LCH_TIME || !lch_parquet_counts_millis(file, leaf);
}

void lch_stats_relabel(lch_column_stats *stats, const lch_field *field) {
    bool becomes_text = field->type.kind == LCH_STRING && stats->type.kind != LCH_STRING;
    if (becomes_text || !lch_values_interchange(stats->type, field->type))
        stats->min = stats->max = (lch_value){0};
    stats->field_id = field->id;
    stats->type = field->type;
}

lochan_status lch_foreign_stats(lch_arena *arena, const lch_parquet_file *file,
                                const lch_field *leaf, const lch_field *field,
                                lch_column_stats *out, lochan_error *err) {
    *out = lch_parquet_file_stats(file, leaf);
    lch_stats_relabel(out, field);
    return LCH_GOT(lch_value_keep(arena, out->type, &out->min) &&
                   lch_value_keep(arena, out->type, &out->max));
}

lochan_status lch_foreign_groups(lch_arena *arena, const lch_parquet_file *file, lch_slice *slice,
                                 lochan_error *err) {
    const lch_row_group *groups = lch_parquet_groups(file, &slice->split_count);
    int64_t *offsets;
    LCH_NEW(arena, offsets, slice->split_count);
    for (size_t i = 0; i < slice->split_count; i++)
        offsets[i] = groups[i].offset;
    slice->split_offsets = offsets;
    slice->rows = lch_parquet_rows(file);
    return LOCHAN_OK;
}
