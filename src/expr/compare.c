/* Binds comparisons, so that they are exact whatever the types of their operands. */
#include "expr/compare.h"

#include <math.h>

bool lch_can_move(lch_type from, lch_type to) {
    if (to.kind == LCH_NULL || to.kind == LCH_HALF || lch_is_nested(to))
        return false;
    return from.kind == to.kind || from.kind == LCH_STRING ||
           (lch_is_number(from) && lch_is_number(to)) || (lch_is_dated(from) && lch_is_dated(to)) ||
           (lch_is_bytes(from) && lch_is_bytes(to) && to.kind != LCH_STRING);
}

/* Reads a string as the kind of thing that `to` is. Numbers and times keep all their digits. */
static lochan_status read_text(lch_arena *arena, lch_type *type, lch_value *value, lch_type to,
                               lochan_error *err) {
    lch_value text = *value;
    if (lch_is_number(to) && lch_number_from_text(lch_span_trim(text.bytes), type, value))
        return LOCHAN_OK;
    for (int nanos = 0; nanos < 2 && lch_has_ticks(to); nanos++) {
        *type = (lch_type){to.kind, .nanos = nanos};
        lochan_status status =
            lch_cast_value(arena, LCH_TYPE(LCH_STRING), &text, *type, LCH_CAST_ASSIGN, value, err);
        if (status != LOCHAN_INVALID)
            return status;
    }
    *type = to;
    LCH_TRY(lch_cast_value(arena, LCH_TYPE(LCH_STRING), &text, to, LCH_CAST_TRY, value, err));
    if (!value->present)
        return lch_fail(err, LOCHAN_INVALID, "%s is not a valid %s",
                        lch_show_value(LCH_TYPE(LCH_STRING), &text).text, lch_type_name(to).text);
    return LOCHAN_OK;
}

/* Bytes of the wrong length are cut, or padded with zeros. */
static lochan_status move_bytes(lch_arena *arena, lch_span bytes, lch_type to, lch_value *out,
                                int *order, lochan_error *err) {
    size_t size = lch_is_variable(to) ? bytes.size : lch_type_width(to);
    *order = (size > bytes.size) - (size < bytes.size);
    if (size > bytes.size) {
        char *padded;
        LCH_NEW(arena, padded, size);
        if (bytes.size)
            memcpy(padded, bytes.data, bytes.size);
        bytes.data = padded;
    }
    *out = LCH_BYTES(((lch_span){bytes.data, size}));
    return LOCHAN_OK;
}

static lch_value extreme_of(lch_type type, bool highest) {
    lch_wide least, greatest;
    if (lch_is_real(type))
        return LCH_REAL(highest ? INFINITY : -INFINITY);
    lch_type_range(type, &least, &greatest);
    return lch_from_unscaled(type, highest ? greatest : least);
}

lochan_status lch_move_value(lch_arena *arena, lch_type from, lch_value value, lch_type to,
                             lch_value *out, int *order, lochan_error *err) {
    if (from.kind == LCH_STRING && (!lch_is_bytes(to) || to.kind == LCH_UUID))
        LCH_TRY(read_text(arena, &from, &value, to, err));
    *out = value;
    *order = 0;
    if (lch_type_equal(from, to))
        return LOCHAN_OK;
    if (lch_is_bytes(to))
        return move_bytes(arena, value.bytes, to, out, order, err);
    LCH_TRY(lch_cast_value(arena, from, &value, to, LCH_CAST_TRY, out, err));
    if (!out->present)
        *out =
            extreme_of(to, lch_is_real(from) ? !(value.real < 0) : lch_unscaled(from, &value) > 0);
    else if (from.kind == LCH_DECIMAL && lch_is_real(to))
        return LOCHAN_OK; /* 0.1 means the real number that a column stores for it */
    *order = lch_compare_across(to, out, from, &value);
    return LOCHAN_OK;
}

/* Whether every value of `from` stays itself in `common`. */
static bool widens_exactly(lch_type from, lch_type common) {
    if (lch_is_real(common))
        return from.kind != LCH_INT64 && from.kind != LCH_UINT64;
    return common.kind == LCH_DECIMAL ? common.scale >= from.scale
                                      : !lch_has_ticks(common) || from.kind == common.kind;
}

lochan_status lch_make_comparable(lch_arena *arena, const lch_expr **pair, lochan_error *err) {
    for (int side = 0; side < 2; side++) {
        lch_type other = pair[!side]->type;
        if (pair[side]->type.kind != LCH_STRING || other.kind == LCH_NULL || lch_is_nested(other))
            continue;
        if (lch_is_number(other))
            other = LCH_TYPE(lch_is_signed(other) ? LCH_INT64 : LCH_DOUBLE);
        LCH_TRY(lch_coerce(arena, &pair[side],
                           other.kind == LCH_FIXED ? LCH_TYPE(LCH_BINARY) : other, err));
    }
    lch_field common;
    lch_type left = pair[0]->type, right = pair[1]->type;
    lochan_status status = lch_common_type(arena, pair[0]->field, pair[1]->field, &common, err);
    if (status == LOCHAN_INVALID)
        return lch_fail(err, LOCHAN_INVALID, "cannot compare %s with %s", lch_type_name(left).text,
                        lch_type_name(right).text);
    LCH_TRY(status);
    if (left.kind != LCH_NULL && right.kind != LCH_NULL &&
        (!widens_exactly(left, common.type) || !widens_exactly(right, common.type) ||
         left.nanos != right.nanos))
        return LOCHAN_OK; /* compared as they are, which is slower */
    return lch_unify(arena, pair, 2, 1, err);
}

static lochan_status fill_comparison(const lch_operands *in, void *values, lochan_error *err) {
    (void)err;
    lch_compare_vectors(in->arguments[0], in->arguments[1], in->call->function->variant, values);
    return LOCHAN_OK;
}

static uint8_t valid_bits(const lch_vector *vector, size_t byte) {
    if (!vector->null_count)
        return 0xff;
    return vector->null_count == vector->length ? 0 : vector->validity[byte];
}

static lochan_status fill_same(const lch_operands *in, void *values, lochan_error *err) {
    uint8_t *bits = values;
    LCH_TRY(fill_comparison(in, values, err));
    for (size_t i = 0; i < lch_bitmap_bytes(in->rows); i++) {
        uint8_t left = valid_bits(in->arguments[0], i), right = valid_bits(in->arguments[1], i);
        bits[i] = (uint8_t)((bits[i] & left & right) | ~(left | right));
    }
    return LOCHAN_OK;
}

static void set_orders(lch_expr *call, unsigned orders) {
    static const char *const names[] = {NULL, "<", "=", "<=", ">", "!=", ">="};
    if (call->function->takes_nulls)
        return;
    call->name = names[orders];
    call->function = &lch_comparison_functions[orders - 1];
}

static unsigned mirror(unsigned orders) {
    return (orders & LCH_EQUAL) | (orders & LCH_LESS ? LCH_GREATER : 0) |
           (orders & LCH_GREATER ? LCH_LESS : 0);
}

static lochan_status move_literal(lch_arena *arena, lch_expr *call, lochan_error *err) {
    const lch_expr **pair = lch_arguments(call);
    lch_type type = pair[0]->type;
    lch_value moved;
    int order;
    LCH_TRY(lch_move_value(arena, pair[1]->type, pair[1]->value, type, &moved, &order, err));
    unsigned orders = call->function->variant;
    if (order && call->function->takes_nulls)
        return lch_become_literal(arena, call, call->type, LCH_INTEGER(false), err);
    if (order) /* a row equal to the moved value stands to the literal as that does */
        orders = (orders & ~LCH_EQUAL) | (orders & lch_order_bit(order) ? LCH_EQUAL : 0);
    if (orders == 0 || orders == LCH_ANY_ORDER) {
        /* Never or always true, but still NULL for NULL: nothing is below the lowest value. */
        orders = orders ? LCH_EQUAL | LCH_GREATER : LCH_LESS;
        if (lch_is_bytes(type))
            LCH_TRY(move_bytes(arena, (lch_span){"", 0}, type, &moved, &order, err));
        else
            moved = extreme_of(type, false);
    }
    set_orders(call, orders);
    return lch_bind_literal(arena, type, moved, &pair[1], err);
}

static lochan_status bind_comparison(lch_arena *arena, lch_expr *call, lochan_error *err) {
    const lch_expr **pair = lch_arguments(call), *first = pair[0];
    if (lch_is_literal(first) &&
        (!lch_is_literal(pair[1]) || lch_is_null_literal(first) ||
         (pair[1]->value.present && !lch_can_move(pair[1]->type, first->type)))) {
        pair[0] = pair[1];
        pair[1] = first;
        set_orders(call, mirror(call->function->variant));
    }
    if (lch_is_null_literal(pair[1]) && call->function->takes_nulls)
        return lch_rebind(arena, call, "isnull", pair, 1, err);
    if (pair[0]->type.kind == LCH_HALF)
        LCH_TRY(lch_coerce(arena, &pair[0], LCH_TYPE(LCH_FLOAT), err));
    if (lch_is_literal(pair[1]) && pair[1]->value.present &&
        lch_can_move(pair[1]->type, pair[0]->type))
        return move_literal(arena, call, err);
    return lch_make_comparable(arena, pair, err);
}

unsigned lch_comparison_orders(const lch_expr *expr) {
    return expr->function && expr->function->bind == bind_comparison ? expr->function->variant : 0;
}

static lochan_status bind_isnan(lch_arena *arena, lch_expr *call, lochan_error *err) {
    const lch_expr *pair[2] = {call->arguments[0]};
    LCH_TRY(lch_bind_literal(arena, LCH_TYPE(LCH_DOUBLE), LCH_REAL(NAN), &pair[1], err));
    return lch_rebind(arena, call, "<=>", pair, 2, err);
}

/* The first six are in the order of their variants. */
const lch_function lch_comparison_functions[] = {
    {"<", "aa", 'b', LCH_LESS, fill_comparison, .bind = bind_comparison},
    {"= ==", "aa", 'b', LCH_EQUAL, fill_comparison, .bind = bind_comparison},
    {"<=", "aa", 'b', LCH_LESS | LCH_EQUAL, fill_comparison, .bind = bind_comparison},
    {">", "aa", 'b', LCH_GREATER, fill_comparison, .bind = bind_comparison},
    {"!= <>", "aa", 'b', LCH_LESS | LCH_GREATER, fill_comparison, .bind = bind_comparison},
    {">=", "aa", 'b', LCH_EQUAL | LCH_GREATER, fill_comparison, .bind = bind_comparison},
    {"<=>", "aa", 'b', LCH_EQUAL, fill_same, .takes_nulls = true, .bind = bind_comparison},
    {"isnan", "n", 'b', .bind = bind_isnan},
    {0},
};
