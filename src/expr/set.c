/* IN. A list of constants becomes a SET, whose values have the type of what is tested. */
#include "column/builder.h"
#include "column/keys.h"
#include "expr/compare.h"

/* Up to this many comparisons are quicker than one lookup in a hash table. */
#define SHORT_LIST 6

static lochan_status look_up(const lch_key_table *table, lch_vector *operand, uint8_t *bits,
                             lochan_error *err) {
    size_t rows = operand->length;
    lochan_status status;
    lch_vector *keys = lch_batch_of(&operand, 1, rows);
    uint32_t *numbers = lch_alloc_array(rows, sizeof *numbers);
    LCH_CHECK(LCH_GOT(keys && numbers));
    LCH_CHECK(lch_key_table_find(table, keys, numbers, err));
    uint8_t flags[LCH_CHUNK];
    for (size_t start = 0; start < rows; start += LCH_CHUNK) {
        size_t count = LCH_MIN(rows - start, LCH_CHUNK);
        for (size_t i = 0; i < count; i++)
            flags[i] = numbers[start + i] != LCH_NO_KEY;
        lch_pack_flags(bits + start / 8, flags, count);
    }
done:
    lch_vector_release(keys);
    lch_free(numbers);
    return status;
}

static lochan_status compare_each(const lch_vector *values, const lch_vector *operand,
                                  uint8_t *bits, lochan_error *err) {
    size_t size = lch_bitmap_bytes(operand->length);
    lochan_status status;
    uint8_t *equal = lch_alloc(size);
    LCH_CHECK(LCH_GOT(equal));
    memset(bits, 0, size);
    for (size_t row = 0; row < values->length; row++) {
        lch_vector *value;
        if (!lch_vector_valid(values, row))
            continue;
        LCH_CHECK(lch_vector_slice(values, row, 1, &value, err));
        lch_compare_vectors(operand, value, LCH_EQUAL, equal);
        lch_vector_release(value);
        for (size_t i = 0; i < size; i++)
            bits[i] |= equal[i];
    }
done:
    lch_free(equal);
    return status;
}

static lochan_status make_membership(const lch_operands *in, lch_vector **out, lochan_error *err) {
    const lch_expr *set = in->call;
    void *bits;
    lch_vector *result = lch_vector_fixed(set->type, in->rows, &bits);
    LCH_NEED(result);
    lochan_status status = set->prepared ? look_up(set->prepared, in->arguments[0], bits, err)
                                         : compare_each(set->values, in->arguments[0], bits, err);
    if (status != LOCHAN_OK) {
        lch_vector_release(result);
        return status;
    }
    if (set->values->null_count) /* what is not found might be that NULL */
        lch_vector_set_validity(result, bits);
    *out = result;
    return LOCHAN_OK;
}

static void free_table(void *table) {
    lch_key_table_free(table);
}

static lochan_status hash_values(lch_arena *arena, lch_expr *set, lochan_error *err) {
    lch_key_table *table = lch_key_table_new(false);
    LCH_NEED(table && lch_arena_defer(arena, free_table, table));
    set->prepared = table;
    lch_vector *values = (lch_vector *)set->values;
    lch_vector *keys = lch_batch_of(&values, 1, values->length);
    uint32_t *numbers = lch_alloc_array(values->length, sizeof *numbers);
    lochan_status status = LCH_GOT(keys && numbers);
    if (status == LOCHAN_OK)
        status = lch_key_table_add(table, keys, numbers, err);
    lch_vector_release(keys);
    lch_free(numbers);
    return status;
}

/* Takes over `values`, which are flat and of the operand's type. */
static lochan_status become_set(lch_arena *arena, lch_expr *set, lch_vector *values,
                                lochan_error *err) {
    static const lch_function membership = {"in", "a", 'b', .make = make_membership};
    LCH_NEED(lch_vector_defer(arena, values));
    lch_expr *node = lch_expr_node(arena, LCH_EXPR_SET, set->arguments, 1);
    LCH_NEED(node);
    *set = *node;
    set->function = &membership;
    set->values = values;
    LCH_TRY(lch_set_type(arena, set, LCH_TYPE(LCH_BOOL), err));
    return values->length > SHORT_LIST ? hash_values(arena, set, err) : LOCHAN_OK;
}

/* A value that the operand's type cannot hold equals no row, and is left out. */
static lochan_status add_value(lch_arena *arena, lch_builder *builder, lch_type type,
                               lch_value value, lochan_error *err) {
    int order = 0;
    if (value.present)
        LCH_TRY(lch_move_value(arena, type, value, builder->type, &value, &order, err));
    if (order == 0)
        lch_builder_value(builder, value);
    return LOCHAN_OK;
}

/* Moves the rows of `set->values` if there are such, or else the arguments after the first. */
static lochan_status collect_values(lch_arena *arena, lch_expr *set, lochan_error *err) {
    lochan_status status;
    lch_builder builder;
    lch_vector *moved;
    LCH_CHECK(lch_builder_init(&builder, set->arguments[0]->field, err));
    for (size_t row = 0; set->values && row < set->values->length; row++)
        LCH_CHECK(
            add_value(arena, &builder, set->values->type, lch_vector_value(set->values, row), err));
    for (size_t i = 1; i < set->argument_count; i++)
        LCH_CHECK(
            add_value(arena, &builder, set->arguments[i]->type, set->arguments[i]->value, err));
    LCH_CHECK(lch_builder_finish(&builder, &moved, err));
    status = become_set(arena, set, moved, err);
done:
    lch_builder_free(&builder);
    return status;
}

lochan_status lch_bind_set(lch_arena *arena, lch_expr *set, lochan_error *err) {
    lch_type given = set->values->type;
    const lch_expr **operand = lch_arguments(set);
    if (lch_is_nested(given) || lch_is_nested((*operand)->type))
        return lch_fail(err, LOCHAN_INVALID, "IN needs values that are not nested");
    if (given.kind != LCH_NULL && !lch_can_move(given, (*operand)->type)) {
        const lch_expr *pair[2] = {*operand};
        LCH_TRY(lch_bind_literal(arena, given, (lch_value){0}, &pair[1], err));
        LCH_TRY(lch_make_comparable(arena, pair, err));
        *operand = pair[0];
    }
    if (!lch_type_equal(given, (*operand)->type))
        return collect_values(arena, set, err);
    lch_vector *flat;
    LCH_TRY(lch_vector_flatten(set->values, &flat, err));
    return become_set(arena, set, flat, err);
}

static bool fits_set(const lch_expr *item, lch_type type) {
    return lch_can_move(type, type) && lch_is_literal(item) &&
           (!item->value.present || lch_can_move(item->type, type));
}

/* Items that no set can hold are compared one by one, after the set of the others. */
static lochan_status bind_in(lch_arena *arena, lch_expr *call, lochan_error *err) {
    const lch_expr *operand = call->arguments[0], **listed, **tests;
    size_t listed_count = 0, test_count = 1;
    LCH_NEW(arena, listed, call->argument_count);
    listed[listed_count++] = operand;
    for (size_t i = 1; i < call->argument_count; i++)
        if (fits_set(call->arguments[i], operand->type))
            listed[listed_count++] = call->arguments[i];
    if (listed_count == call->argument_count)
        return collect_values(arena, call, err);

    LCH_TRY(lch_expr_check_repeat(operand, err));
    LCH_NEW(arena, tests, call->argument_count);
    LCH_TRY(listed_count > 1
                ? lch_bind_call(arena, "in", listed, listed_count, tests, err)
                : lch_bind_literal(arena, LCH_TYPE(LCH_BOOL), LCH_INTEGER(false), tests, err));
    for (size_t i = 1; i < call->argument_count; i++) {
        const lch_expr *pair[] = {operand, call->arguments[i]};
        if (!fits_set(pair[1], operand->type))
            LCH_TRY(lch_bind_call(arena, "=", pair, 2, &tests[test_count++], err));
    }
    return lch_rebind(arena, call, "or", tests, test_count, err);
}

const lch_function lch_set_functions[] = {
    {"in", "a*", 'b', .bind = bind_in},
    {0},
};
