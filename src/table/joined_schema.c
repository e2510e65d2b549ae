#include "table/joined_schema.h"

#include "expr/cast.h"

/* A member that either side lacks will be NULL there. */
static lochan_status join_members(lch_arena *arena, lch_field *joined, const lch_field *other,
                                  lochan_error *err) {
    lch_field *members;
    bool *shared;
    size_t count = joined->child_count;
    LCH_NEW(arena, members, count + other->child_count);
    LCH_NEW(arena, shared, count + other->child_count);
    for (size_t i = 0; i < count; i++)
        members[i] = joined->children[i];
    for (size_t i = 0; i < other->child_count; i++) {
        const lch_field *member = &other->children[i];
        int index = lch_field_child(joined, member->name);
        if (index < 0 || shared[index]) {
            members[count++] = *member;
            continue;
        }
        shared[index] = true;
        LCH_TRY(lch_error_at(err, lch_join_field(arena, &members[index], member, err),
                             "column '%s'", member->name));
    }
    for (size_t i = 0; i < count; i++)
        members[i].required &= shared[i];
    joined->children = members;
    joined->child_count = count;
    return LOCHAN_OK;
}

static bool is_same(const lch_field *a, const lch_field *b) {
    bool same = lch_type_equal(a->type, b->type) && a->required == b->required &&
                a->child_count == b->child_count;
    for (size_t i = 0; same && i < a->child_count; i++)
        same = strcmp(a->children[i].name, b->children[i].name) == 0 &&
               is_same(&a->children[i], &b->children[i]);
    return same;
}

lochan_status lch_join_field(lch_arena *arena, lch_field *joined, const lch_field *other,
                             lochan_error *err) {
    if (is_same(joined, other))
        return LOCHAN_OK;
    const char *name = joined->name;
    bool required = joined->required && other->required;
    if (!lch_is_nested(joined->type) || joined->type.kind != other->type.kind)
        LCH_TRY(lch_common_type(arena, joined, other, joined, err));
    else if (joined->type.kind == LCH_STRUCT)
        LCH_TRY(join_members(arena, joined, other, err));
    else
        LCH_TRY(lch_join_field(arena, joined->children, other->children, err));
    joined->name = name;
    joined->required = required;
    return LOCHAN_OK;
}

lochan_status lch_need_distinct_names(const lch_field *parent, lochan_error *err) {
    for (size_t i = 0; i < parent->child_count; i++) {
        const lch_field *child = &parent->children[i];
        if (lch_field_child(parent, child->name) != (int)i)
            return lch_fail(err, LOCHAN_INVALID, "two columns are called '%s'", child->name);
        LCH_TRY(lch_need_distinct_names(child, err));
    }
    return LOCHAN_OK;
}
