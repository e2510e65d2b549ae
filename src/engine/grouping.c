#include "engine/grouping.h"

#include "column/builder.h"
#include "column/select.h"
#include "table/format.h"

void lch_mark_partition_columns(const lch_table *table, bool *used) {
    for (size_t i = 0; i < table->spec->count; i++) {
        const lch_partition_field *field = &table->spec->fields[i];
        lch_field_path path;
        if (lch_partition_is_listed(field) &&
            lch_field_locate(table->schema, field->source_id, &path))
            used[path.steps[0]] = true;
    }
}

static lochan_status empty_to_null(const lch_vector *texts, lch_vector **out, lochan_error *err) {
    lch_vector *result;
    LCH_NEED(result = lch_vector_new(texts->type, texts->length, 0));
    lch_vector_borrow(result, texts);
    result->values = texts->values;
    result->bytes = texts->bytes;
    uint8_t *valid = lch_vector_alloc(result, lch_bitmap_bytes(texts->length));
    if (valid) {
        memset(valid, 0, lch_bitmap_bytes(texts->length));
        for (size_t row = 0; row < texts->length; row++)
            lch_bit_put(valid, row,
                        lch_vector_valid(texts, row) && lch_vector_text(texts, row).size);
        lch_vector_set_validity(result, valid);
    }
    return lch_vector_yield(LCH_GOT(valid), result, out);
}

static lochan_status transform_column(const lch_table *table, const lch_partition_field *field,
                                      const lch_vector *batch, lch_vector **out,
                                      lochan_error *err) {
    lch_field_path path;
    if (!lch_field_locate(table->schema, field->source_id, &path))
        return lch_fail(err, LOCHAN_CORRUPT, "the partition field %s has no column", field->name);
    lch_vector *source;
    LCH_TRY(lch_vector_descend(batch, path.steps, path.depth, &source, err));
    lch_vector *values = NULL, *flat = NULL;
    lochan_status status;
    LCH_CHECK(lch_transform_apply(field->transform, source, &values, err));
    /* The files of a keyed table keep an empty string, though it shares the folder of NULL. */
    if (table->keying && table->format->nulls_empty_partitions && lch_is_variable(values->type)) {
        LCH_CHECK(lch_vector_flatten(values, &flat, err));
        status = empty_to_null(flat, out, err);
    } else {
        *out = lch_vector_retain(values);
    }
done:
    lch_vector_release(flat);
    lch_vector_release(values);
    lch_vector_release(source);
    return status;
}

lochan_status lch_partition_rows(const lch_table *table, const lch_vector *batch, lch_vector **out,
                                 lochan_error *err) {
    lch_vector *keys =
        lch_vector_new(LCH_TYPE(LCH_STRUCT), batch->length, lch_partition_width(table));
    lochan_status status = LCH_GOT(keys);
    for (size_t i = 0, next = 0; status == LOCHAN_OK && i < table->spec->count; i++) {
        const lch_partition_field *field = &table->spec->fields[i];
        if (lch_partition_is_listed(field))
            status = transform_column(table, field, batch, &keys->children[next++], err);
    }
    return lch_vector_yield(status, keys, out);
}

static bool has_current_spec(const lch_table *table, const lch_slice *slice) {
    return slice->spec->id == table->spec->id;
}

lochan_status lch_partition_values(const lch_table *table, size_t field, lch_slice *const *slices,
                                   size_t count, lch_vector **out, lochan_error *err) {
    lch_type type = table->spec->fields[field].type;
    bool empty_is_null = table->format->nulls_empty_partitions && lch_is_variable(type);
    lch_builder builder;
    lochan_status status;
    LCH_CHECK(lch_builder_init(&builder, &(lch_field){.type = type}, err));
    for (size_t i = 0; i < count; i++) {
        lch_value value =
            has_current_spec(table, slices[i]) ? slices[i]->partition[field] : (lch_value){0};
        lch_builder_value(&builder, empty_is_null && !value.bytes.size ? (lch_value){0} : value);
    }
    status = lch_builder_finish(&builder, out, err);
done:
    lch_builder_free(&builder);
    return status;
}

static lochan_status slice_keys(lch_arena *arena, const lch_table *table, lch_slice *const *slices,
                                size_t count, lch_vector **out, lochan_error *err) {
    lch_vector *keys = lch_vector_new(LCH_TYPE(LCH_STRUCT), count, lch_partition_width(table));
    LCH_NEED(*out = lch_vector_defer(arena, keys));
    for (size_t i = 0, next = 0; i < table->spec->count; i++)
        if (lch_partition_is_listed(&table->spec->fields[i]))
            LCH_TRY(lch_partition_values(table, i, slices, count, &keys->children[next++], err));
    return LOCHAN_OK;
}

static lochan_status find_groups(const lch_grouping *grouping, const lch_vector *keys,
                                 uint32_t *groups, lochan_error *err) {
    LCH_TRY(lch_key_table_find(grouping->keys, keys, groups, err));
    for (size_t i = 0; i < keys->length; i++)
        groups[i] = groups[i] == LCH_NO_KEY ? 0 : groups[i] + 1;
    return LOCHAN_OK;
}

lochan_status lch_group_slices(lch_arena *arena, const lch_grouping *grouping,
                               lch_slice *const *slices, size_t count, uint32_t **out,
                               lochan_error *err) {
    LCH_NEW(arena, *out, count);
    if (!grouping->keys || !count)
        return LOCHAN_OK;
    lch_vector *keys;
    LCH_TRY(slice_keys(arena, grouping->table, slices, count, &keys, err));
    LCH_TRY(find_groups(grouping, keys, *out, err));
    for (size_t i = 0; i < count; i++)
        if (!has_current_spec(grouping->table, slices[i]))
            (*out)[i] = 0;
    return LOCHAN_OK;
}

lochan_status lch_group_rows(const lch_grouping *grouping, const lch_vector *batch,
                             uint32_t *groups, lochan_error *err) {
    if (!grouping->keys) {
        memset(groups, 0, batch->length * sizeof *groups);
        return LOCHAN_OK;
    }
    lch_vector *keys;
    LCH_TRY(lch_partition_rows(grouping->table, batch, &keys, err));
    lochan_status status = find_groups(grouping, keys, groups, err);
    lch_vector_release(keys);
    return status;
}

static void free_keys(void *keys) {
    lch_key_table_free(keys);
}

static lochan_status number_partitions(lch_arena *arena, lch_grouping *grouping,
                                       lch_slice *const *slices, size_t count, lochan_error *err) {
    lch_slice **current = NULL;
    size_t current_count = 0;
    for (size_t i = 0; i < count; i++)
        if (has_current_spec(grouping->table, slices[i]))
            LCH_PUSH(arena, current, current_count, slices[i]);
    if (!current_count || !lch_partition_width(grouping->table))
        return LOCHAN_OK;
    lch_vector *keys;
    uint32_t *numbers;
    LCH_TRY(slice_keys(arena, grouping->table, current, current_count, &keys, err));
    LCH_NEW(arena, numbers, current_count);
    LCH_NEED(grouping->keys = lch_key_table_new(true));
    LCH_NEED(lch_arena_defer(arena, free_keys, grouping->keys));
    LCH_TRY(lch_key_table_add(grouping->keys, keys, numbers, err));
    grouping->count += lch_key_table_count(grouping->keys);
    return LOCHAN_OK;
}

lochan_status lch_grouping_new(lch_arena *arena, const lch_table *table, lch_slice *const *slices,
                               size_t count, lch_grouping **out, lochan_error *err) {
    lch_grouping *grouping;
    LCH_NEW(arena, grouping, 1);
    *grouping = (lch_grouping){.table = table, .count = 1};
    LCH_TRY(number_partitions(arena, grouping, slices, count, err));
    LCH_NEW(arena, grouping->groups, grouping->count);
    uint32_t *numbers;
    LCH_TRY(lch_group_slices(arena, grouping, slices, count, &numbers, err));
    for (size_t i = 0; i < count; i++) {
        lch_slice_group *group = &grouping->groups[numbers[i]];
        LCH_PUSH(arena, group->members, group->count, i);
    }
    *out = grouping;
    return LOCHAN_OK;
}
