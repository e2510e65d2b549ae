#include "engine/cover.h"

#include "base/calendar.h"
#include "table/format.h"

static int64_t first_day(lch_transform_kind kind, int64_t value) {
    if (kind == LCH_HOUR)
        return lch_floor_div(value, 24);
    if (kind == LCH_DAY)
        return value;
    int64_t months = kind == LCH_YEAR ? value * 12 : value;
    return lch_days_from_date(
        (lch_date){1970 + (int)lch_floor_div(months, 12), 1 + (int)lch_floor_mod(months, 12), 1});
}

/* The days that the periods span, or all rows if a timestamp in nanoseconds could not say. */
static const lch_expr *span_of_periods(lch_arena *arena, const lch_expr *column,
                                       lch_transform_kind kind, const lch_vector *periods) {
    enum { FARTHEST_DAY = 100000 };
    int64_t start = FARTHEST_DAY, end = -FARTHEST_DAY;
    for (size_t i = 0; i < periods->length; i++) {
        lch_value period = lch_vector_value(periods, i);
        if (period.present) {
            start = LCH_MIN(start, first_day(kind, period.integer));
            end = LCH_MAX(end, first_day(kind, period.integer + 1) + (kind == LCH_HOUR));
        }
    }
    if (start < -FARTHEST_DAY || end > FARTHEST_DAY)
        return lch_expr_bool(arena, true);
    const lch_expr *from = lch_expr_literal(arena, LCH_TYPE(LCH_DATE), LCH_INTEGER(start));
    const lch_expr *until = lch_expr_literal(arena, LCH_TYPE(LCH_DATE), LCH_INTEGER(end));
    return lch_expr_binary(arena, "and", lch_expr_binary(arena, ">=", column, from),
                           lch_expr_binary(arena, "<", column, until));
}

static const lch_expr *compare_with(lch_arena *arena, const char *name, const lch_expr *column,
                                    const lch_vector *bound) {
    const lch_expr *literal = lch_expr_literal(arena, bound->type, lch_vector_value(bound, 0));
    return lch_expr_binary(arena, name, column, literal);
}

const lch_expr *lch_cover_range(lch_arena *arena, const lch_expr *value,
                                const lch_vector *extremes) {
    return lch_expr_binary(arena, "and", compare_with(arena, ">=", value, extremes->children[0]),
                           compare_with(arena, "<=", value, extremes->children[1]));
}

const lch_expr *lch_column_by_id(lch_arena *arena, const lch_field *schema, int32_t id) {
    lch_field_path path = {0};
    const char *names[LCH_MAX_DEPTH];
    lch_field_locate(schema, id, &path);
    for (size_t i = 0; i < path.depth; i++) {
        schema = &schema->children[path.steps[i]];
        names[i] = schema->name;
    }
    return lch_expr_path(arena, names, path.depth);
}

lochan_status lch_cover_partitions(lch_arena *arena, const lch_table *table,
                                   const lch_partition_field *field, const lch_vector *values,
                                   const lch_expr **condition, lochan_error *err) {
    lch_transform_kind kind = field->transform.kind;
    if (kind > LCH_HOUR || field->derived)
        return LOCHAN_OK;
    const lch_expr *column = lch_column_by_id(arena, table->schema, field->source_id);
    const lch_expr *test = kind == LCH_IDENTITY ? lch_expr_in_vector(arena, column, values)
                                                : span_of_periods(arena, column, kind, values);
    if (values->null_count)
        test = lch_expr_binary(arena, "or", test, lch_expr_unary(arena, "isnull", column));
    /* The files of a keyed table hold their partition columns, and so keep an empty string. */
    if (values->null_count && table->keying && table->format->nulls_empty_partitions &&
        lch_is_variable(field->type)) {
        const lch_expr *empty = lch_expr_literal(arena, field->type, LCH_BYTES(lch_span_of("")));
        test = lch_expr_binary(arena, "or", test, lch_expr_binary(arena, "=", column, empty));
    }
    return LCH_GOT(*condition =
                       *condition ? lch_expr_binary(arena, "and", *condition, test) : test);
}
