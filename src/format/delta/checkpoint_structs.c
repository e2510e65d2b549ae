#include "format/delta/checkpoint_structs.h"

#include "codec/json.h"

static bool has_bounds(lch_type type) {
    return lch_is_number(type) || type.kind == LCH_DATE || type.kind == LCH_TIMESTAMP ||
           type.kind == LCH_STRING;
}

/* Adds to `parent` a struct with a bound or a count for each leaf of `stored`, if it has any. */
static lochan_status add_mirror(lch_arena *arena, lch_field *parent, const char *name,
                                const lch_field *stored, bool counts, lochan_error *err) {
    lch_field mirror = {name, LCH_TYPE(LCH_STRUCT)};
    for (size_t i = 0; i < stored->child_count; i++) {
        const lch_field *field = &stored->children[i];
        if (field->type.kind == LCH_STRUCT)
            LCH_TRY(add_mirror(arena, &mirror, field->name, field, counts, err));
        else if (counts || has_bounds(field->type))
            LCH_PUSH(arena, mirror.children, mirror.child_count,
                     (lch_field){field->name, counts ? LCH_TYPE(LCH_INT64) : field->type});
    }
    if (mirror.child_count)
        LCH_PUSH(arena, parent->children, parent->child_count, mirror);
    return LOCHAN_OK;
}

lochan_status lch_delta_parsed_stats_field(lch_arena *arena, const lch_table *table, lch_field *out,
                                           lochan_error *err) {
    const lch_field *stored = table->stored_schema;
    *out = (lch_field){"stats_parsed", LCH_TYPE(LCH_STRUCT)};
    LCH_PUSH(arena, out->children, out->child_count,
             (lch_field){"numRecords", LCH_TYPE(LCH_INT64)});
    LCH_TRY(add_mirror(arena, out, "minValues", stored, false, err));
    LCH_TRY(add_mirror(arena, out, "maxValues", stored, false, err));
    LCH_TRY(add_mirror(arena, out, "nullCount", stored, true, err));
    LCH_PUSH(arena, out->children, out->child_count,
             (lch_field){"tightBounds", LCH_TYPE(LCH_BOOL)});
    return LOCHAN_OK;
}

lochan_status lch_delta_parsed_partition_field(lch_arena *arena, const lch_delta_layout *layout,
                                               lch_field *out, lochan_error *err) {
    *out = (lch_field){"partitionValues_parsed", LCH_TYPE(LCH_STRUCT)};
    for (size_t i = 0; i < layout->metadata->partition_count; i++)
        LCH_PUSH(arena, out->children, out->child_count,
                 (lch_field){layout->spec.fields[i].name, layout->spec.fields[i].type});
    return LOCHAN_OK;
}

/* json-c gives the nearest 64-bit number for a larger one. */
static bool is_clamped(json_object *json) {
    return json_object_is_type(json, json_type_int) &&
           (json_object_get_int64(json) == INT64_MIN || json_object_get_uint64(json) == UINT64_MAX);
}

static void add_json(lch_arena *arena, lch_builder *column, const lch_field *field,
                     json_object *json) {
    lch_value value;
    lochan_error ignored;
    if (json && field->type.kind == LCH_STRUCT) {
        for (size_t i = 0; i < field->child_count; i++)
            add_json(arena, &column->children[i], &field->children[i],
                     lch_json_get(json, field->children[i].name));
        lch_builder_end_row(column);
    } else if (json && !is_clamped(json) &&
               lch_value_parse(arena, field->type, lch_json_span(json), &value, &ignored) ==
                   LOCHAN_OK) {
        lch_builder_value(column, value);
    } else {
        lch_builder_null(column);
    }
}

lochan_status lch_delta_add_parsed_stats(lch_builder *column, const lch_field *field,
                                         lch_span stats, lochan_error *err) {
    lch_arena arena = {0};
    json_object *json = NULL;
    lochan_status status = stats.size ? lch_json_parse(&arena, stats, &json, err) : LOCHAN_OK;
    add_json(&arena, column, field, status == LOCHAN_OK ? json : NULL);
    lch_arena_free(&arena);
    return status == LOCHAN_CORRUPT ? LOCHAN_OK : status;
}

lochan_status lch_delta_add_parsed_partition(lch_builder *column, const lch_field *field,
                                             const lch_options *partition, lochan_error *err) {
    lch_arena arena = {0};
    lochan_status status = LOCHAN_OK;
    for (size_t i = 0; i < field->child_count; i++) {
        const char *text = lch_options_get(partition, field->children[i].name, NULL);
        lch_value value = {0};
        lch_span plain = lch_delta_plain_text(&arena, text ? text : "");
        LCH_CHECK(LCH_GOT(plain.data));
        if (plain.size)
            LCH_CHECK(lch_value_parse(&arena, field->children[i].type, plain, &value, err));
        lch_builder_value(&column->children[i], value);
    }
    lch_builder_end_row(column);
done:
    lch_arena_free(&arena);
    return status;
}
