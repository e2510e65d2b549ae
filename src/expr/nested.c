/* Building arrays, maps and structs, and reaching into them. */
#include "expr/compare.h"

/* Gives the call a nested type with a copy of `children`. */
static lochan_status set_nested(lch_arena *arena, lch_expr *call, lch_kind kind,
                                const lch_field *children, size_t count, lochan_error *err) {
    lch_field field = {.type = LCH_TYPE(kind), .child_count = count};
    LCH_NEED(field.children = lch_arena_copy(arena, children, count * sizeof *children));
    return lch_set_field(arena, call, &field, err);
}

static lch_field renamed(const lch_field *field, const char *name) {
    return (lch_field){.name = name,
                       .type = field->type,
                       .children = field->children,
                       .child_count = field->child_count};
}

/* The type of every `stride`th argument from `first`, once they are cast to it. */
static lochan_status item_field(lch_arena *arena, lch_expr *call, size_t first, size_t stride,
                                lch_field *out, lochan_error *err) {
    if (!call->argument_count)
        return LOCHAN_OK;
    LCH_TRY(
        lch_unify(arena, lch_arguments(call) + first, call->argument_count - first, stride, err));
    *out = renamed(call->arguments[first]->field, out->name);
    return LOCHAN_OK;
}

/* Row by row, every `stride`th argument from `first`. */
static lochan_status interleave(const lch_operands *in, size_t first, size_t stride,
                                const lch_field *item, lch_vector **out, lochan_error *err) {
    size_t count = in->call->argument_count / stride, total = 0;
    if (!count)
        return lch_hand_over(lch_vector_nulls(item, 0), true, out, err);
    lochan_status status;
    lch_vector *joined = NULL;
    lch_piece *pieces = lch_alloc_array(count, sizeof *pieces);
    uint32_t *places = lch_alloc_array(count * in->rows, sizeof *places);
    LCH_CHECK(LCH_GOT(pieces && places));
    for (size_t i = 0; i < count; i++) {
        const lch_vector *argument = in->arguments[first + i * stride];
        pieces[i] = (lch_piece){argument, 0, argument->length};
        for (size_t row = 0; row < in->rows; row++)
            places[row * count + i] = (uint32_t)(total + lch_row_in(argument, row));
        total += argument->length;
    }
    LCH_CHECK(lch_vector_concat(pieces, count, &joined, err));
    status = lch_vector_take(joined, places, count * in->rows, out, err);
done:
    lch_vector_release(joined);
    lch_free(pieces);
    lch_free(places);
    return status;
}

static lochan_status set_offsets(lch_vector *result, size_t per_row, lochan_error *err) {
    if (result->length * per_row > INT32_MAX)
        return lch_fail(err, LOCHAN_INVALID, "the arrays or maps of one batch are too long");
    int32_t *offsets = lch_vector_alloc(result, (result->length + 1) * sizeof *offsets);
    LCH_NEED(offsets);
    for (size_t row = 0; row <= result->length; row++)
        offsets[row] = (int32_t)(row * per_row);
    result->values = offsets;
    return LOCHAN_OK;
}

static lochan_status fill_array(const lch_operands *in, lch_vector *result, lochan_error *err) {
    LCH_TRY(set_offsets(result, in->call->argument_count, err));
    return interleave(in, 0, 1, in->call->field->children, &result->children[0], err);
}

static lochan_status check_keys(const lch_operands *in, const lch_vector *keys, size_t per_row,
                                lochan_error *err) {
    for (size_t key = 0; key < keys->length; key++) {
        if (!lch_among(in->wanted, key / per_row))
            continue;
        lch_value value = lch_vector_value(keys, key);
        if (!value.present)
            return lch_fail(err, LOCHAN_INVALID, "a map's key cannot be NULL");
        for (size_t earlier = key - key % per_row; earlier < key; earlier++)
            if (lch_compare_rows(keys, earlier, keys, key) == 0)
                return lch_fail(err, LOCHAN_INVALID, "a map cannot have the key %s twice",
                                lch_show_value(keys->type, &value).text);
    }
    return LOCHAN_OK;
}

static lochan_status fill_map(const lch_operands *in, lch_vector *result, lochan_error *err) {
    size_t per_row = in->call->argument_count / 2;
    const lch_field *pair = in->call->field->children->children;
    LCH_TRY(set_offsets(result, per_row, err));
    lch_vector *entries = lch_vector_new(LCH_TYPE(LCH_STRUCT), in->rows * per_row, 2);
    LCH_NEED(result->children[0] = entries);
    for (size_t side = 0; side < 2; side++)
        LCH_TRY(interleave(in, side, 2, &pair[side], &entries->children[side], err));
    return check_keys(in, entries->children[0], per_row, err);
}

/* The variant is 1 for struct(value, ...) and 2 for named_struct(name, value, ...). */
static lochan_status fill_struct(const lch_operands *in, lch_vector *result, lochan_error *err) {
    size_t stride = (size_t)in->call->function->variant;
    for (size_t i = 0; i < result->child_count; i++)
        LCH_TRY(lch_broadcast(in->arguments[i * stride + stride - 1], in->rows,
                              &result->children[i], err));
    return LOCHAN_OK;
}

static lochan_status make_nested(const lch_operands *in, lch_vector **out, lochan_error *err) {
    lch_kind kind = in->call->type.kind;
    lch_vector *result = lch_vector_new(in->call->type, in->rows, in->call->field->child_count);
    LCH_NEED(result);
    lochan_status status = kind == LCH_LIST  ? fill_array(in, result, err)
                           : kind == LCH_MAP ? fill_map(in, result, err)
                                             : fill_struct(in, result, err);
    if (status == LOCHAN_OK)
        *out = result;
    else
        lch_vector_release(result);
    return status;
}

static lochan_status bind_array(lch_arena *arena, lch_expr *call, lochan_error *err) {
    lch_field element = {.name = "element"};
    LCH_TRY(item_field(arena, call, 0, 1, &element, err));
    return set_nested(arena, call, LCH_LIST, &element, 1, err);
}

static lochan_status need_pairs(const lch_expr *call, lochan_error *err) {
    if (call->argument_count % 2)
        return lch_fail(err, LOCHAN_INVALID, "'%s' takes its arguments in pairs", call->name);
    return LOCHAN_OK;
}

static lochan_status bind_map(lch_arena *arena, lch_expr *call, lochan_error *err) {
    lch_field entries = {"entries", LCH_TYPE(LCH_STRUCT), .required = true, .child_count = 2};
    LCH_TRY(need_pairs(call, err));
    LCH_NEW(arena, entries.children, 2);
    for (size_t side = 0; side < 2; side++) {
        entries.children[side].name = side ? "value" : "key";
        LCH_TRY(item_field(arena, call, side, 2, &entries.children[side], err));
    }
    if (lch_is_nested(entries.children[0].type))
        return lch_wrong_type(call, 0, "keys that are not nested", err);
    entries.children[0].required = true;
    return set_nested(arena, call, LCH_MAP, &entries, 1, err);
}

static lochan_status bind_struct(lch_arena *arena, lch_expr *call, lochan_error *err) {
    size_t stride = (size_t)call->function->variant, count = call->argument_count / stride;
    lch_field *members;
    LCH_NEW(arena, members, count);
    if (stride == 2)
        LCH_TRY(need_pairs(call, err));
    for (size_t i = 0; i < count; i++) {
        const lch_expr *value = call->arguments[i * stride + stride - 1];
        lch_span name = {0};
        if (stride == 2)
            LCH_TRY(lch_literal_text(call, 2 * i, &name, err));
        else if (value->kind == LCH_EXPR_COLUMN)
            name = lch_span_of(value->names[value->depth - 1]);
        members[i] = renamed(value->field, name.size ? lch_arena_text(arena, name)
                                                     : lch_arena_printf(arena, "col%zu", i + 1));
        LCH_NEED(members[i].name);
    }
    return set_nested(arena, call, LCH_STRUCT, members, count, err);
}

static lochan_status make_member(const lch_operands *in, lch_vector **out, lochan_error *err) {
    const lch_field *member = in->call->prepared;
    return lch_vector_member(in->arguments[0],
                             (size_t)(member - in->call->arguments[0]->field->children), out, err);
}

static lochan_status bind_member(lch_arena *arena, lch_expr *call, lochan_error *err) {
    const lch_field *parent = call->arguments[0]->field;
    lch_span name;
    size_t index;
    if (parent->type.kind != LCH_STRUCT)
        return lch_wrong_type(call, 0, "a STRUCT", err);
    LCH_TRY(lch_literal_text(call, 1, &name, err));
    const char *text = lch_arena_text(arena, name);
    LCH_NEED(text);
    LCH_TRY(lch_field_need_child(parent, text, &index, err));
    call->prepared = &parent->children[index];
    return lch_set_field(arena, call, &parent->children[index], err);
}

enum { FROM_ZERO, FROM_ZERO_OR_NULL, FROM_ONE };
#define NO_ITEM UINT32_MAX

/* The first of a row's items that equals `sought`. `items` is the child, or a map's keys. */
static uint32_t find_item(const lch_vector *container, const lch_vector *items,
                          const lch_vector *sought, size_t row) {
    const int32_t *offsets = lch_vector_offsets(container) + lch_row_in(container, row);
    for (int32_t item = offsets[0]; item < offsets[1]; item++)
        if (lch_compare_rows(items, (size_t)item, sought, lch_row_in(sought, row)) == 0)
            return (uint32_t)item;
    return NO_ITEM;
}

static lochan_status locate_item(const lch_operands *in, size_t row, uint32_t *item,
                                 lochan_error *err) {
    const lch_vector *container = in->arguments[0], *selector = in->arguments[1];
    if (container->type.kind == LCH_MAP) {
        *item = find_item(container, container->children[0]->children[0], selector, row);
        return LOCHAN_OK;
    }
    const int32_t *offsets = lch_vector_offsets(container) + lch_row_in(container, row);
    int variant = in->call->function->variant, count = offsets[1] - offsets[0];
    int64_t given = ((const int64_t *)selector->values)[lch_row_in(selector, row)];
    int64_t index = variant != FROM_ONE ? given : given < 0 ? count + given : given - 1;
    if (index >= 0 && index < count)
        *item = (uint32_t)(offsets[0] + index);
    else if (variant != FROM_ZERO_OR_NULL)
        return lch_fail(err, LOCHAN_INVALID,
                        "the index %lld is outside an array of %d items, counted from %d "
                        "(get(array, index) gives NULL instead)",
                        (long long)given, count, variant == FROM_ONE);
    return LOCHAN_OK;
}

static lochan_status make_item(const lch_operands *in, lch_vector **out, lochan_error *err) {
    const lch_vector *items = in->arguments[0]->children[0];
    if (in->arguments[0]->type.kind == LCH_MAP)
        items = items->children[1];
    lochan_status status;
    lch_vector *taken = NULL;
    uint32_t *places = lch_alloc_array(in->rows, sizeof *places);
    uint8_t *found = lch_alloc_zeroed(lch_bitmap_bytes(in->rows), 1);
    LCH_CHECK(LCH_GOT(places && found));
    for (size_t row = 0; row < in->rows; row++) {
        uint32_t item = NO_ITEM;
        if (lch_among(in->wanted, row))
            LCH_CHECK(locate_item(in, row, &item, err));
        lch_bit_put(found, row, item != NO_ITEM);
        places[row] = item == NO_ITEM ? 0 : item;
    }
    if (items->length)
        LCH_CHECK(lch_vector_take(items, places, in->rows, &taken, err));
    else
        LCH_CHECK(LCH_GOT(taken = lch_vector_nulls(in->call->field, in->rows)));
    status = lch_vector_only(taken, found, out, err);
done:
    lch_vector_release(taken);
    lch_free(places);
    lch_free(found);
    return status;
}

/* Makes the second argument comparable with items of this field. */
static lochan_status bind_sought(lch_arena *arena, lch_expr *call, const lch_field *item,
                                 lochan_error *err) {
    lch_type type = call->arguments[1]->type;
    if (item->type.kind == LCH_NULL ||
        (lch_is_number(type) && lch_is_number(item->type) && !lch_is_real(item->type)))
        return LOCHAN_OK;
    return lch_bind_cast(arena, &lch_arguments(call)[1], item, LCH_CAST_ASSIGN, err);
}

static lochan_status bind_item(lch_arena *arena, lch_expr *call, lochan_error *err) {
    const lch_field *container = call->arguments[0]->field;
    if (container->type.kind == LCH_STRUCT)
        return lch_rebind(arena, call, ".", call->arguments, 2, err);
    if (container->type.kind == LCH_MAP) {
        LCH_TRY(bind_sought(arena, call, &container->children->children[0], err));
        return lch_set_field(arena, call, &container->children->children[1], err);
    }
    if (container->type.kind != LCH_LIST)
        return lch_wrong_type(call, 0, "an ARRAY or a MAP", err);
    LCH_TRY(lch_coerce_argument(arena, call, 1, 'i', err));
    return lch_set_field(arena, call, container->children, err);
}

static lochan_status fill_size(const lch_operands *in, void *values, lochan_error *err) {
    (void)err;
    const int32_t *offsets = lch_vector_offsets(in->arguments[0]);
    for (size_t row = 0; row < in->rows; row++)
        ((int32_t *)values)[row] = offsets[row + 1] - offsets[row];
    return LOCHAN_OK;
}

static lochan_status bind_size(lch_arena *arena, lch_expr *call, lochan_error *err) {
    (void)arena;
    lch_kind kind = call->arguments[0]->type.kind;
    return kind == LCH_LIST || kind == LCH_MAP || kind == LCH_NULL
               ? LOCHAN_OK
               : lch_wrong_type(call, 0, "an ARRAY or a MAP", err);
}

static bool holds_null(const lch_vector *list, size_t row) {
    const int32_t *offsets = lch_vector_offsets(list) + lch_row_in(list, row);
    for (int32_t item = offsets[0]; item < offsets[1]; item++)
        if (!lch_vector_valid(list->children[0], (size_t)item))
            return true;
    return false;
}

/* As with IN, what is not found among items with a NULL gives NULL. */
static lochan_status make_contains(const lch_operands *in, lch_vector **out, lochan_error *err) {
    const lch_vector *list = in->arguments[0];
    void *bits;
    lch_vector *result = lch_vector_fixed(in->call->type, in->rows, &bits);
    uint8_t *known = result ? lch_vector_alloc(result, lch_bitmap_bytes(in->rows)) : NULL;
    for (size_t row = 0; known && row < in->rows; row++) {
        bool found = find_item(list, list->children[0], in->arguments[1], row) != NO_ITEM;
        lch_bit_put(bits, row, found);
        lch_bit_put(known, row, found || !holds_null(list, row));
    }
    if (known)
        lch_vector_set_validity(result, known);
    return lch_hand_over(result, known != NULL, out, err);
}

static lochan_status bind_contains(lch_arena *arena, lch_expr *call, lochan_error *err) {
    if (call->arguments[0]->type.kind != LCH_LIST)
        return lch_wrong_type(call, 0, "an ARRAY", err);
    return bind_sought(arena, call, call->arguments[0]->field->children, err);
}

/* The variant is 0 for the keys and 1 for the values. */
static lochan_status make_map_side(const lch_operands *in, lch_vector **out, lochan_error *err) {
    lch_vector *list = lch_vector_view(in->arguments[0], in->call->type);
    LCH_NEED(list);
    lch_vector *entries = list->children[0];
    list->children[0] = lch_vector_retain(entries->children[in->call->function->variant]);
    lch_vector_release(entries);
    *out = list;
    return LOCHAN_OK;
}

static lochan_status bind_map_side(lch_arena *arena, lch_expr *call, lochan_error *err) {
    const lch_field *map = call->arguments[0]->field;
    if (map->type.kind != LCH_MAP)
        return lch_wrong_type(call, 0, "a MAP", err);
    lch_field element = renamed(&map->children->children[call->function->variant], "element");
    return set_nested(arena, call, LCH_LIST, &element, 1, err);
}

const lch_function lch_nested_functions[] = {
    {"array", "|a*", .make = make_nested, .takes_nulls = true, .bind = bind_array},
    {"map", "|a*", .make = make_nested, .takes_nulls = true, .bind = bind_map},
    {"struct", "a*", 0, 1, .make = make_nested, .takes_nulls = true, .bind = bind_struct},
    {"named_struct", "aa*", 0, 2, .make = make_nested, .takes_nulls = true, .bind = bind_struct},
    {".", "aa", .make = make_member, .bind = bind_member},
    {"[]", "aa", 0, FROM_ZERO, .make = make_item, .bind = bind_item},
    {"get", "aa", 0, FROM_ZERO_OR_NULL, .make = make_item, .bind = bind_item},
    {"element_at", "aa", 0, FROM_ONE, .make = make_item, .bind = bind_item},
    {"size cardinality array_size", "a", 'I', .fill = fill_size, .bind = bind_size},
    {"array_contains", "aa", 'b', .make = make_contains, .bind = bind_contains},
    {"map_keys", "a", 0, 0, .make = make_map_side, .bind = bind_map_side},
    {"map_values", "a", 0, 1, .make = make_map_side, .bind = bind_map_side},
    {0},
};
