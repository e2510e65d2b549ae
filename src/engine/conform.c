/* Fits rows to a table's schema, exactly or not at all. */
#include "column/select.h"
#include "engine/rules.h"
#include "expr/cast.h"

#define LEFT_OUT SIZE_MAX

typedef struct fit {
    const lch_field *field;
    const char *name;     /* its whole path, for messages */
    size_t from;          /* its place in the input's parent, or LEFT_OUT */
    struct fit *children; /* NULL where one cast does it all */
    bool generated;       /* if it is left out, it is filled in afterwards */
    bool stamped;         /* it is left out, whatever the input has */
    bool has_stamped;     /* among its children */
} fit;

static lochan_status plan_fit(lch_arena *arena, const lch_field *from, const lch_matching *matching,
                              bool is_entries, fit *out, lochan_error *err);

static lochan_status match_by_position(size_t given, size_t expected, const fit *parent,
                                       lochan_error *err) {
    if (given == expected)
        return LOCHAN_OK;
    const char *plural = expected == 1 ? "" : "s";
    if (parent->name)
        return lch_fail(err, LOCHAN_INVALID, "column '%s' has %zu field%s, but its value has %zu",
                        parent->name, expected, plural, given);
    return lch_fail(err, LOCHAN_INVALID, "the rows must have %zu column%s, but they have %zu",
                    expected, plural, given);
}

static bool is_stamped(const fit *parent, const char *name) {
    if (!parent->has_stamped)
        return false;
    int index = lch_field_child(parent->field, name);
    return index >= 0 && parent->children[index].stamped;
}

static lochan_status match_children(const lch_field *from, const lch_matching *matching,
                                    bool fixed_places, fit *parent, lochan_error *err) {
    const char *const *listed = parent->name ? NULL : matching->columns;
    bool by_position = matching->by_position || fixed_places;
    size_t given = from->child_count;
    size_t expected = listed ? matching->column_count : parent->field->child_count;
    for (size_t i = 0; !listed && i < from->child_count; i++)
        given -= is_stamped(parent, from->children[i].name);
    for (size_t i = 0; !listed && i < parent->field->child_count; i++)
        expected -= parent->children[i].stamped;
    bool skips = by_position && !listed && given != expected;
    for (size_t i = 0; skips && i < parent->field->child_count; i++)
        expected -= parent->children[i].generated;
    if (by_position)
        LCH_TRY(match_by_position(given, expected, parent, err));
    for (size_t i = 0, place = 0; i < from->child_count; i++) {
        const char *name = by_position && listed ? listed[i] : from->children[i].name;
        if (is_stamped(parent, name))
            continue;
        while (by_position && !listed &&
               (parent->children[place].stamped || (skips && parent->children[place].generated)))
            place++;
        size_t index = by_position ? place++ : i;
        bool in_place = by_position ? !listed
                                    : i < parent->field->child_count &&
                                          strcmp(parent->field->children[i].name, name) == 0;
        if (!in_place) {
            lochan_status status = lch_field_need_child(parent->field, name, &index, err);
            LCH_TRY(parent->name ? lch_error_at(err, status, "in column '%s'", parent->name)
                                 : status);
        }
        if (parent->children[index].from != LEFT_OUT)
            return lch_fail(err, LOCHAN_INVALID, "column '%s' is given twice",
                            parent->children[index].name);
        parent->children[index].from = i;
    }
    return LOCHAN_OK;
}

static lochan_status plan_children(lch_arena *arena, const lch_field *from,
                                   const lch_matching *matching, bool is_entries, fit *out,
                                   lochan_error *err) {
    const lch_field *field = out->field;
    LCH_NEW(arena, out->children, field->child_count);
    for (size_t i = 0; i < field->child_count; i++) {
        const char *name = field->children[i].name;
        if (out->name)
            LCH_NEED(name = field->type.kind == LCH_MAP
                                ? out->name
                                : lch_arena_printf(arena, "%s.%s", out->name, name));
        out->children[i] = (fit){&field->children[i], name, LEFT_OUT};
        out->children[i].generated =
            !out->name && field->children[i].generated && !matching->keeps_generated;
        out->children[i].stamped = field->children[i].stamped && !matching->keeps_generated;
        out->has_stamped |= out->children[i].stamped;
    }
    LCH_TRY(match_children(from, matching, is_entries || field->type.kind != LCH_STRUCT, out, err));
    for (fit *child = out->children; child < out->children + field->child_count; child++) {
        if (child->from != LEFT_OUT)
            LCH_TRY(plan_fit(arena, &from->children[child->from], matching,
                             field->type.kind == LCH_MAP, child, err));
        else if (child->field->required && !child->field->write_default.present &&
                 !child->generated)
            return lch_fail(err, LOCHAN_INVALID,
                            "column '%s' is required (NOT NULL), but the rows lack it",
                            child->name);
    }
    return LOCHAN_OK;
}

static lochan_status plan_fit(lch_arena *arena, const lch_field *from, const lch_matching *matching,
                              bool is_entries, fit *out, lochan_error *err) {
    if (lch_is_nested(from->type) && from->type.kind == out->field->type.kind)
        return plan_children(arena, from, matching, is_entries, out, err);
    return lch_error_at(err, lch_need_cast(from, out->field, LCH_CAST_ASSIGN, err), "column '%s'",
                        out->name);
}

static lochan_status apply_fit(const fit *plan, const lch_vector *vector, size_t excused_nulls,
                               lch_vector **out, lochan_error *err);

/* Whether every item belongs to a list that is there, so that none is checked in vain. */
static bool is_tight(const lch_vector *lists) {
    const int32_t *offsets = lists->values;
    for (size_t i = 0; lists->validity && i < lists->length; i++)
        if (!lch_bit(lists->validity, i) && offsets[i] != offsets[i + 1])
            return false;
    return offsets[0] == 0 && (size_t)offsets[lists->length] == lists->children[0]->length;
}

static lochan_status tighten(const lch_vector *vector, lch_vector **out, lochan_error *err) {
    if (vector->type.kind == LCH_STRUCT || is_tight(vector))
        return LCH_GOT(*out = lch_vector_retain(vector));
    uint32_t *rows;
    LCH_NEED(rows = lch_alloc_array(vector->length, sizeof *rows));
    for (size_t i = 0; i < vector->length; i++)
        rows[i] = (uint32_t)i;
    lochan_status status = lch_vector_take(vector, rows, vector->length, out, err);
    lch_free(rows);
    return status;
}

static lochan_status fit_child(const fit *child, const lch_vector *parent, lch_vector **out,
                               lochan_error *err) {
    const lch_field *field = child->field;
    if (parent->type.kind != LCH_STRUCT)
        return apply_fit(child, parent->children[0], 0, out, err);
    if (child->from == LEFT_OUT)
        return LCH_GOT(
            *out = field->write_default.present && !lch_is_nested(field->type)
                       ? lch_vector_constant(field->type, &field->write_default, parent->length)
                       : lch_vector_nulls(field, parent->length));
    lch_vector *member;
    LCH_TRY(lch_vector_member(parent, child->from, &member, err));
    lochan_status status = apply_fit(child, member, parent->null_count, out, err);
    lch_vector_release(member);
    return status;
}

/* `excused_nulls` of the vector's NULLs are those of the struct that holds it. */
static lochan_status apply_fit(const fit *plan, const lch_vector *vector, size_t excused_nulls,
                               lch_vector **out, lochan_error *err) {
    if (plan->field->required && vector->null_count > excused_nulls)
        return lch_fail(err, LOCHAN_INVALID,
                        "column '%s' is required (NOT NULL), but a row has NULL in it", plan->name);
    if (!plan->children || vector->type.kind == LCH_NULL)
        return lch_error_at(err, lch_cast(vector, plan->field, LCH_CAST_ASSIGN, out, err),
                            "column '%s'", plan->name);
    lch_vector *parent;
    LCH_TRY(tighten(vector, &parent, err));
    lch_vector *result = lch_vector_shell(parent, plan->field->child_count);
    lochan_status status = LCH_GOT(result);
    for (size_t i = 0; status == LOCHAN_OK && i < plan->field->child_count; i++)
        status = fit_child(&plan->children[i], parent, &result->children[i], err);
    lch_vector_release(parent);
    return lch_vector_yield(status, result, out);
}

static lochan_status conform_batch(void *plan, const lch_vector *batch, lch_vector **out,
                                   lochan_error *err) {
    return apply_fit(plan, batch, 0, out, err);
}

static lochan_status fill_generated(lch_arena *arena, const fit *root, lch_source **rows,
                                    lochan_error *err) {
    bool *given;
    LCH_NEW(arena, given, root->field->child_count);
    for (size_t i = 0; i < root->field->child_count; i++)
        given[i] = root->children[i].from != LEFT_OUT;
    const lch_generator *generator;
    LCH_TRY(lch_generator_new(arena, root->field, given, false, &generator, err));
    return lch_generate(arena, generator, rows, err);
}

lochan_status lch_conform(lch_arena *arena, lch_source *input, const lch_field *schema,
                          const lch_matching *matching, lch_source **out, lochan_error *err) {
    static const lch_matching by_name;
    fit *root;
    LCH_NEW(arena, root, 1);
    root->field = schema;
    matching = matching ? matching : &by_name;
    LCH_TRY(plan_children(arena, input->schema, matching, false, root, err));
    LCH_TRY(lch_source_map(arena, input, schema, conform_batch, root, out, err));
    return matching->keeps_generated ? LOCHAN_OK : fill_generated(arena, root, out, err);
}
