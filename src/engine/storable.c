#include "engine/storable.h"

#include "base/map.h"
#include "column/limits.h"
#include "expr/expr.h"

/* Gives the name in the form in which the format tells it from others. */
static lochan_status name_key(lch_arena *arena, const lch_format *format, lch_span *name,
                              lochan_error *err) {
    if (!format->names_ignore_case)
        return LOCHAN_OK;
    const lch_expr *text = lch_expr_literal(arena, LCH_TYPE(LCH_STRING), LCH_BYTES(*name));
    const lch_expr *lower = lch_expr_unary(arena, "lower", text);
    LCH_NEED(lower);
    lch_type type;
    lch_value value;
    LCH_TRY(lch_expr_constant(arena, lower, &type, &value, err));
    *name = value.bytes;
    return LOCHAN_OK;
}

static lochan_status make_storable(lch_arena *arena, const lch_format *format, lch_field *parent,
                                   lochan_error *err) {
    lch_map names = {0};
    if (!parent->child_count)
        return lch_fail(err, LOCHAN_INVALID, "a table or a struct needs at least one column");
    LCH_TRY(lch_check_column_count(parent->child_count, err));
    for (lch_field *field = parent->children; field < parent->children + parent->child_count;
         field++) {
        lch_span name = lch_span_of(field->name);
        if (!name.size)
            return lch_fail(err, LOCHAN_INVALID, "column %zu has no name",
                            (size_t)(field - parent->children) + 1);
        LCH_TRY(name_key(arena, format, &name, err));
        const lch_field *twin = lch_map_get(&names, name);
        if (twin && strcmp(twin->name, field->name) != 0)
            return lch_fail(err, LOCHAN_INVALID,
                            "the columns '%s' and '%s' differ only by case, which %s tables do not "
                            "allow: rename one",
                            twin->name, field->name, format->name);
        if (twin)
            return lch_fail(err, LOCHAN_INVALID, "two columns are called '%s': rename one",
                            field->name);
        LCH_NEED(lch_map_put(&names, arena, name, field));
        lochan_status status = lch_is_nested(field->type) ? make_storable(arena, format, field, err)
                                                          : format->stored_type(&field->type, err);
        LCH_TRY(lch_error_at(err, status, "column '%s'", field->name));
    }
    return LOCHAN_OK;
}

lochan_status lch_schema_for_format(lch_arena *arena, const lch_format *format,
                                    const lch_field *columns, int32_t last_id, lch_field **out,
                                    lochan_error *err) {
    LCH_NEW(arena, *out, 1);
    LCH_TRY(lch_field_copy(arena, columns, *out, err));
    (*out)->id = LCH_NO_ID;
    lch_field_assign_ids(*out, &last_id);
    return make_storable(arena, format, *out, err);
}
