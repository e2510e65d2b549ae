#include "engine/assign.h"

#include "column/select.h"
#include "engine/rules.h"

/* A field gets a value, or some of its members do, or it is left alone. */
typedef struct setter {
    const lch_expr *value;
    struct setter *members; /* one per child of the field */
} setter;

struct lch_row_maker {
    const lch_field *table;
    bool updates;
    setter root;
    lch_field made; /* the rows before they are conformed: the table's names, the values' types */
    const lch_generator *generator; /* of an update. An insert's is part of conforming */
};

static bool is_set(const setter *node) {
    return node->value || node->members;
}

static lch_name_path without_alias(const lch_scope *target, lch_name_path path) {
    if (path.count > 1 && target->qualifier &&
        lch_span_is(lch_span_of(path.names[0]), target->qualifier)) {
        /* A struct column with the table's name wins only where no column follows that name. */
        if (lch_field_child(target->schema, path.names[1]) != LCH_NO_CHILD ||
            lch_field_child(target->schema, path.names[0]) == LCH_NO_CHILD)
            return (lch_name_path){path.names + 1, path.count - 1};
    }
    return path;
}

static lochan_status assign(lch_arena *arena, lch_row_maker *maker, lch_name_path path,
                            const lch_expr *value, lochan_error *err) {
    const lch_field *field = maker->table;
    setter *node = &maker->root;
    if (!maker->updates && path.count > 1)
        return lch_fail(err, LOCHAN_INVALID, "INSERT takes whole columns, not a field of %s",
                        path.names[0]);
    for (size_t i = 0; i < path.count && !node->value; i++) {
        if (field->type.kind != LCH_STRUCT)
            return lch_fail(err, LOCHAN_INVALID, "cannot set %s in %s, which is not a struct",
                            path.names[i], field->name);
        size_t child;
        LCH_TRY(lch_field_need_child(field, path.names[i], &child, err));
        if (!node->members)
            LCH_NEW(arena, node->members, field->child_count);
        node = &node->members[child];
        field = &field->children[child];
        if (field->stamped)
            return lch_fail(err, LOCHAN_INVALID, "%s cannot be set: every write fills it in",
                            field->name);
    }
    if (is_set(node))
        return lch_fail(err, LOCHAN_INVALID, "%s is set more than once", field->name);
    node->value = value;
    return LOCHAN_OK;
}

static lochan_status describe(lch_arena *arena, const lch_row_maker *maker, const setter *node,
                              const lch_field *field, lch_field *out, lochan_error *err) {
    *out = node->value ? *node->value->field : *field;
    out->name = field->name;
    out->required = false;
    if (!node->members)
        return LOCHAN_OK;
    LCH_NEW(arena, out->children, field->child_count);
    out->child_count = 0;
    for (size_t i = 0; i < field->child_count; i++)
        if (maker->updates || is_set(&node->members[i]))
            LCH_TRY(describe(arena, maker, &node->members[i], &field->children[i],
                             &out->children[out->child_count++], err));
    return LOCHAN_OK;
}

static lochan_status follow_updates(lch_arena *arena, lch_row_maker *maker, lochan_error *err) {
    bool *assigned;
    LCH_NEW(arena, assigned, maker->table->child_count);
    for (size_t i = 0; i < maker->table->child_count; i++)
        assigned[i] = is_set(&maker->root.members[i]);
    return lch_generator_new(arena, maker->table, assigned, true, &maker->generator, err);
}

lochan_status lch_row_maker_new(lch_arena *arena, const lch_row_recipe *recipe,
                                const lch_row_maker **out, lochan_error *err) {
    const lch_field *schema = recipe->target->schema;
    lch_row_maker *maker;
    LCH_NEW(arena, maker, 1);
    *maker = (lch_row_maker){.table = schema, .updates = recipe->updates};
    LCH_NEW(arena, maker->root.members, schema->child_count);
    size_t settable = 0;
    for (size_t i = 0; i < schema->child_count; i++)
        settable += !schema->children[i].stamped;
    bool skips = lch_omits_generated(schema, recipe->count);
    for (size_t i = 0, place = 0; i < recipe->count; i++, place++) {
        const lch_assignment *assignment = &recipe->assignments[i];
        lch_name_path path = without_alias(recipe->target, assignment->column);
        if (!path.count && !skips && recipe->count != settable)
            return lch_fail(err, LOCHAN_INVALID, "INSERT has %zu value%s for %zu column%s",
                            recipe->count, recipe->count == 1 ? "" : "s", settable,
                            settable == 1 ? "" : "s");
        while (skips && (schema->children[place].generated || schema->children[place].stamped))
            place++;
        if (!path.count)
            path = (lch_name_path){&schema->children[place].name, 1};
        const lch_expr *value;
        LCH_TRY(lch_expr_bind(arena, assignment->value, recipe->input, &value, err));
        LCH_TRY(assign(arena, maker, path, value, err));
    }
    LCH_TRY(describe(arena, maker, &maker->root, schema, &maker->made, err));
    if (maker->updates)
        LCH_TRY(follow_updates(arena, maker, err));

    /* A type that cannot fit fails now, whether or not any row turns out to need it. */
    lch_source *none;
    LCH_TRY(lch_source_of(arena, recipe->input->schema, NULL, 0, &none, err));
    *out = maker;
    return lch_row_maker_open(arena, maker, none, &none, err);
}

static void mark_values(const setter *node, const lch_field *field, bool *used) {
    if (node->value)
        lch_expr_mark_columns(node->value, used);
    for (size_t i = 0; node->members && i < field->child_count; i++)
        mark_values(&node->members[i], &field->children[i], used);
}

void lch_row_maker_mark_columns(const lch_row_maker *maker, bool *used) {
    mark_values(&maker->root, maker->table, used);
    for (size_t i = 0; maker->updates && i < maker->table->child_count; i++)
        used[i] |= !maker->root.members[i].value;
}

bool lch_row_maker_assigns(const lch_row_maker *maker, size_t column) {
    return is_set(&maker->root.members[column]) || lch_generator_computes(maker->generator, column);
}

/* Setting a member of a NULL struct gives a struct whose other members are NULL, as in Spark. */
static lochan_status make_struct(const setter *node, const lch_field *field, const lch_vector *old,
                                 const lch_vector *batch, lch_vector **out, lochan_error *err) {
    size_t count = 0;
    for (size_t i = 0; i < field->child_count; i++)
        count += old || is_set(&node->members[i]);
    lch_vector *made = lch_vector_new(LCH_TYPE(LCH_STRUCT), batch->length, count);
    lch_vector *inner = NULL;
    lochan_status status;
    LCH_CHECK(LCH_GOT(made));
    for (size_t i = 0, next = 0; i < field->child_count; i++) {
        const setter *member = &node->members[i];
        if (member->value) {
            LCH_CHECK(lch_expr_evaluate(member->value, batch, &made->children[next++], err));
        } else if (member->members) {
            lch_vector_release(inner);
            inner = NULL;
            LCH_CHECK(lch_vector_member(old, i, &inner, err));
            LCH_CHECK(make_struct(member, &field->children[i], inner, batch,
                                  &made->children[next++], err));
        } else if (old) {
            LCH_CHECK(lch_vector_member(old, i, &made->children[next++], err));
        }
    }
    *out = lch_vector_retain(made);
done:
    lch_vector_release(inner);
    lch_vector_release(made);
    return status;
}

static lochan_status make_rows(void *state, const lch_vector *batch, lch_vector **out,
                               lochan_error *err) {
    const lch_row_maker *maker = state;
    return make_struct(&maker->root, maker->table, maker->updates ? batch : NULL, batch, out, err);
}

lochan_status lch_row_maker_open(lch_arena *arena, const lch_row_maker *maker, lch_source *input,
                                 lch_source **out, lochan_error *err) {
    LCH_TRY(lch_source_map(arena, input, &maker->made, make_rows, (void *)maker, out, err));
    lch_matching matching = {.keeps_generated = maker->updates};
    LCH_TRY(lch_conform(arena, *out, maker->table, &matching, out, err));
    return lch_generate(arena, maker->generator, out, err);
}
