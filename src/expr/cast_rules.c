/* Which types convert to which. */
#include "expr/scalar.h"

static bool can_assign(lch_type from, lch_type to) {
    if (from.kind == LCH_STRING)
        return lch_is_dated(to) || to.kind == LCH_TIME || to.kind == LCH_UUID;
    if (lch_is_bytes(from))
        return lch_is_bytes(to) && (to.kind != LCH_STRING || from.kind == LCH_UUID);
    return (lch_is_number(from) && lch_is_number(to)) || (lch_is_dated(from) && lch_is_dated(to));
}

static bool can_cast_type(lch_type from, lch_type to, lch_cast_mode mode) {
    if (from.kind == to.kind)
        return from.length == to.length;
    if (to.kind == LCH_NULL || to.kind == LCH_HALF || lch_is_nested(to))
        return false;
    if (can_assign(from, to))
        return true;
    if (mode == LCH_CAST_ASSIGN)
        return false;
    if (mode == LCH_CAST_STORED)
        return (lch_is_bytes(from) && lch_is_bytes(to)) ||
               (lch_is_integer(from) && (lch_is_dated(to) || to.kind == LCH_TIME));
    if (from.kind == LCH_STRING || to.kind == LCH_STRING)
        return true;
    if (lch_is_number(from))
        return to.kind == LCH_BOOL || to.kind == LCH_TIMESTAMP;
    if (from.kind == LCH_TIMESTAMP)
        return lch_is_number(to) || to.kind == LCH_TIME;
    return from.kind == LCH_BOOL && lch_is_number(to);
}

bool lch_can_cast(const lch_field *from, const lch_field *to, lch_cast_mode mode) {
    if (from->type.kind == LCH_NULL)
        return true;
    if (!can_cast_type(from->type, to->type, mode))
        return false;
    if (!lch_is_nested(to->type))
        return true;
    if (from->child_count != to->child_count)
        return false;
    for (size_t i = 0; i < to->child_count; i++)
        if (!lch_can_cast(&from->children[i], &to->children[i], mode))
            return false;
    return true;
}

static lochan_status fail_with_types(const char *before, const lch_field *a, const char *between,
                                     const lch_field *b, const char *after, lochan_error *err) {
    lch_buffer text = {0};
    lch_buffer_string(&text, before);
    lch_field_format_type(&text, a);
    lch_buffer_string(&text, between);
    lch_field_format_type(&text, b);
    lch_buffer_string(&text, after);
    lch_span message = lch_utf8_cut(lch_buffer_span(&text), sizeof err->message - 1);
    lochan_status status =
        text.failed ? lch_no_memory(err)
                    : lch_fail(err, LOCHAN_INVALID, "%.*s", (int)message.size, message.data);
    lch_buffer_free(&text);
    return status;
}

lochan_status lch_need_cast(const lch_field *from, const lch_field *to, lch_cast_mode mode,
                            lochan_error *err) {
    if (lch_can_cast(from, to, mode))
        return LOCHAN_OK;
    if (mode == LCH_CAST_STORED)
        return fail_with_types("cannot read ", from, " as ", to, "", err);
    if (mode != LCH_CAST_ASSIGN)
        return fail_with_types("cannot cast ", from, " to ", to, "", err);
    return fail_with_types("a value of type ", from, " does not fit the type ", to,
                           lch_can_cast(from, to, LCH_CAST_EXPLICIT) ? " without a CAST" : "", err);
}

static lch_type common_number(lch_type a, lch_type b) {
    if (lch_is_real(a) || lch_is_real(b)) {
        bool single = lch_is_real(a) && lch_is_real(b) && LCH_MAX(a.kind, b.kind) == LCH_FLOAT;
        return LCH_TYPE(single ? LCH_FLOAT : LCH_DOUBLE);
    }
    if (lch_is_integer(a) && lch_is_integer(b)) {
        lch_wide least[2], greatest[2], low, high;
        lch_type_range(a, &least[0], &greatest[0]);
        lch_type_range(b, &least[1], &greatest[1]);
        for (lch_kind kind = LCH_INT8; kind <= LCH_UINT64; kind++) {
            lch_type_range(LCH_TYPE(kind), &low, &high);
            if (low <= LCH_MIN(least[0], least[1]) && high >= LCH_MAX(greatest[0], greatest[1]))
                return LCH_TYPE(kind);
        }
    }
    a = lch_decimal_for(a, NULL);
    b = lch_decimal_for(b, NULL);
    int whole = LCH_MAX(a.precision - a.scale, b.precision - b.scale);
    int scale = LCH_MIN(LCH_MAX(a.scale, b.scale), LCH_MAX_PRECISION - whole);
    return lch_decimal_type(whole + scale, scale);
}

static bool common_scalar(lch_type a, lch_type b, lch_type *out) {
    if (lch_type_equal(a, b))
        *out = a;
    else if (lch_is_number(a) && lch_is_number(b))
        *out = common_number(a, b);
    else if ((lch_is_dated(a) && lch_is_dated(b)) || (a.kind == LCH_TIME && b.kind == LCH_TIME))
        *out = (lch_type){LCH_MAX(a.kind, b.kind), .nanos = a.nanos || b.nanos,
                          .zoned = a.zoned || b.zoned};
    else if (a.kind == LCH_STRING || b.kind == LCH_STRING)
        *out = a.kind == LCH_STRING ? b : a;
    else if (lch_is_bytes(a) && lch_is_bytes(b))
        *out = LCH_TYPE(LCH_BINARY);
    else
        return false;
    return can_cast_type(a, *out, LCH_CAST_ASSIGN) && can_cast_type(b, *out, LCH_CAST_ASSIGN);
}

lochan_status lch_common_type(lch_arena *arena, const lch_field *a, const lch_field *b,
                              lch_field *out, lochan_error *err) {
    const lch_field *typed = a->type.kind == LCH_NULL ? b : a;
    lch_field common = {.name = a->name,
                        .type = typed->type,
                        .required = a->required && b->required,
                        .children = typed->children,
                        .child_count = typed->child_count};
    if (a->type.kind != LCH_NULL && b->type.kind != LCH_NULL) {
        if (a->child_count != b->child_count || !common_scalar(a->type, b->type, &common.type))
            return fail_with_types("the types ", a, " and ", b, " do not mix: CAST one of them",
                                   err);
        if (a->child_count)
            LCH_NEW(arena, common.children, a->child_count);
        for (size_t i = 0; i < a->child_count; i++)
            LCH_TRY(
                lch_common_type(arena, &a->children[i], &b->children[i], &common.children[i], err));
    }
    *out = common;
    return LOCHAN_OK;
}
