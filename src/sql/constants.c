/* Versions, times and text that a statement gives as constants. */
#include "sql/run.h"

lochan_status lch_constant_text(lch_arena *arena, const lch_expr *expr, const char **out,
                                lochan_error *err) {
    lch_type type;
    lch_value value;
    LCH_TRY(lch_expr_constant(arena, expr, &type, &value, err));
    if (!value.present)
        return lch_expr_blame(expr, lch_fail(err, LOCHAN_INVALID, "this cannot be NULL"), err);
    lch_buffer text = {0};
    lch_value_format(&text, type, &value);
    size_t size = text.size;
    LCH_NEED(*out = lch_buffer_finish(&text, arena));
    if (strlen(*out) != size)
        return lch_expr_blame(expr, lch_fail(err, LOCHAN_INVALID, "this cannot hold a NUL"), err);
    return LOCHAN_OK;
}

static lochan_status resolve_time(lch_arena *arena, const lch_expr *expr, lch_as_of *out,
                                  lochan_error *err) {
    static const lch_field instant = {.name = "", .type = {.kind = LCH_TIMESTAMP, .zoned = true}};
    lch_type type;
    lch_value value;
    LCH_TRY(lch_expr_constant(arena, expr, &type, &value, err));
    if (!value.present || lch_is_number(type))
        return lch_expr_blame(
            expr, lch_fail(err, LOCHAN_INVALID, "expected a time such as '2024-03-01 08:15:00'"),
            err);
    lch_value micros;
    lochan_status status =
        lch_cast_value(arena, type, &value, instant.type, LCH_CAST_EXPLICIT, &micros, err);
    if (status != LOCHAN_OK)
        return lch_expr_blame(expr, status, err);
    *out = (lch_as_of){LCH_AT_TIME, lch_floor_div(micros.integer, 1000)};
    return LOCHAN_OK;
}

/* Some writers print an id as unsigned, so one above the signed range wraps. */
static bool parse_version_id(const char *text, int64_t *id) {
    lch_wide number;
    int scale;
    if (!lch_parse_decimal(lch_span_of(text), &number, &scale) || scale || number < INT64_MIN ||
        number > UINT64_MAX)
        return false;
    *id = (int64_t)(uint64_t)number;
    return true;
}

lochan_status lch_resolve_moment(lch_arena *arena, const lch_table *table,
                                 const lch_sql_moment *moment, lch_as_of *out, lochan_error *err) {
    const lch_expr *expr = moment->value;
    *out = (lch_as_of){LCH_AT_CURRENT};
    if (!expr)
        return LOCHAN_OK;
    if (moment->is_time)
        return resolve_time(arena, expr, out, err);

    const char *text;
    if (expr->kind == LCH_EXPR_COLUMN && expr->depth == 1)
        text = expr->names[0];
    else
        LCH_TRY(lch_constant_text(arena, expr, &text, err));
    bool names_a_ref = !lch_is_number(expr->type) && lch_table_ref(table, text);
    if (!names_a_ref && parse_version_id(text, &out->number))
        out->kind = LCH_AT_VERSION;
    else
        *out = (lch_as_of){LCH_AT_REF, .ref = text};
    return LOCHAN_OK;
}
