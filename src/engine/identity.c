#include "engine/identity.h"

#include "column/select.h"
#include "engine/grouping.h"
#include "expr/compare.h"

static lochan_status add_fields(lch_arena *arena, lch_identity *identity, const int32_t *ids,
                                size_t count, lochan_error *err) {
    const lch_table *table = identity->table;
    for (size_t i = 0; i < count; i++) {
        lch_field_path path;
        const lch_field *field = lch_field_locate(table->schema, ids[i], &path);
        if (!field)
            return lch_fail(err, LOCHAN_CORRUPT, "%s lacks a column of its key or its ordering",
                            table->label);
        LCH_PUSH(arena, identity->schema.children, identity->schema.child_count,
                 (lch_field){field->name, field->type, .id = field->id});
    }
    return LOCHAN_OK;
}

lochan_status lch_identity_new(lch_arena *arena, const lch_table *table, const lch_identity **out,
                               lochan_error *err) {
    const lch_keying *keying = table->keying;
    lch_identity *identity;
    LCH_NEW(arena, identity, 1);
    *identity = (lch_identity){table, {"", LCH_TYPE(LCH_STRUCT)}};
    for (size_t i = 0; i < table->spec->count; i++) {
        const lch_partition_field *field = &table->spec->fields[i];
        if (lch_partition_is_listed(field))
            LCH_PUSH(arena, identity->schema.children, identity->schema.child_count,
                     (lch_field){"partition", field->type});
    }
    identity->key_start = identity->schema.child_count;
    LCH_TRY(add_fields(arena, identity, keying->key_count ? keying->key_ids : &keying->row_key_id,
                       LCH_MAX(keying->key_count, 1), err));
    identity->ordering_start = identity->schema.child_count;
    *out = identity;
    return add_fields(arena, identity, keying->ordering_ids, keying->ordering_count, err);
}

void lch_identity_mark_columns(const lch_identity *identity, bool *used) {
    lch_mark_partition_columns(identity->table, used);
    for (size_t i = identity->key_start; i < identity->schema.child_count; i++) {
        lch_field_path path;
        lch_field_locate(identity->table->schema, identity->schema.children[i].id, &path);
        used[path.steps[0]] = true;
    }
}

static lochan_status flat_field(const lch_table *table, const lch_vector *batch, int32_t id,
                                lch_vector **out, lochan_error *err) {
    lch_field_path path;
    lch_vector *values;
    lch_field_locate(table->schema, id, &path);
    LCH_TRY(lch_vector_descend(batch, path.steps, path.depth, &values, err));
    lochan_status status = lch_vector_flatten(values, out, err);
    lch_vector_release(values);
    return status;
}

lochan_status lch_identify(const lch_identity *identity, const lch_vector *batch, lch_vector **out,
                           lochan_error *err) {
    const lch_field *schema = &identity->schema;
    lch_vector *partitions;
    LCH_TRY(lch_partition_rows(identity->table, batch, &partitions, err));
    lch_vector *result = lch_vector_new(schema->type, batch->length, schema->child_count);
    lochan_status status = LCH_GOT(result);
    for (size_t i = 0; status == LOCHAN_OK && i < schema->child_count; i++) {
        lch_vector **column = &result->children[i];
        status = i < identity->key_start
                     ? lch_vector_flatten(partitions->children[i], column, err)
                     : flat_field(identity->table, batch, schema->children[i].id, column, err);
    }
    lch_vector_release(partitions);
    return lch_vector_yield(status, result, out);
}

lochan_status lch_ordering_of(const lch_table *table, const lch_vector *batch, lch_vector **out,
                              lochan_error *err) {
    const lch_keying *keying = table->keying;
    lch_vector *result = lch_vector_new(batch->type, batch->length, keying->ordering_count);
    lochan_status status = LCH_GOT(result);
    for (size_t i = 0; status == LOCHAN_OK && i < keying->ordering_count; i++)
        status = flat_field(table, batch, keying->ordering_ids[i], &result->children[i], err);
    return lch_vector_yield(status, result, out);
}

int lch_compare_ordering(lch_vector *const *left, size_t left_row, lch_vector *const *right,
                         size_t right_row, size_t count) {
    int order = 0;
    for (size_t i = 0; !order && i < count; i++)
        order = lch_compare_rows(left[i], left_row, right[i], right_row);
    return order;
}

bool lch_column_holds(const lch_field *column, const int32_t *ids, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (column->id == ids[i] || lch_field_by_id(column, ids[i]))
            return true;
    return false;
}

bool lch_is_record_key(const lch_table *table, const char *const *names, size_t count) {
    const lch_keying *keying = table->keying;
    if (!keying || !count || keying->key_count != count)
        return false;
    for (size_t key = 0; key < count; key++) {
        bool named = false;
        for (size_t i = 0; i < count; i++) {
            int column = lch_field_child(table->schema, names[i]);
            named |= column >= 0 && table->schema->children[column].id == keying->key_ids[key];
        }
        if (!named)
            return false;
    }
    return true;
}
