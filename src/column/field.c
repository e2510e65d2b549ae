#include "column/field.h"

#include "column/reserved.h"

static bool keep_string(lch_arena *arena, const char **text) {
    return !*text || (*text = lch_arena_string(arena, *text));
}

lochan_status lch_field_copy(lch_arena *arena, const lch_field *field, lch_field *out,
                             lochan_error *err) {
    lch_field copy = *field;
    LCH_NEED(keep_string(arena, &copy.name) && keep_string(arena, &copy.comment) &&
             keep_string(arena, &copy.generated) &&
             lch_value_keep(arena, copy.type, &copy.initial_default) &&
             lch_value_keep(arena, copy.type, &copy.write_default));
    copy.children = NULL;
    if (copy.child_count)
        LCH_NEW(arena, copy.children, copy.child_count);
    for (size_t i = 0; i < copy.child_count; i++)
        LCH_TRY(lch_field_copy(arena, &field->children[i], &copy.children[i], err));
    *out = copy;
    return LOCHAN_OK;
}

int lch_field_child(const lch_field *parent, const char *name) {
    for (size_t i = 0; i < parent->child_count; i++)
        if (strcmp(parent->children[i].name, name) == 0)
            return (int)i;
    int found = LCH_NO_CHILD;
    lch_span wanted = lch_span_of(name);
    for (size_t i = 0; i < parent->child_count; i++)
        if (lch_span_is(wanted, parent->children[i].name))
            found = found == LCH_NO_CHILD ? (int)i : LCH_AMBIGUOUS_CHILD;
    return found;
}

lochan_status lch_field_need_child(const lch_field *parent, const char *name, size_t *index,
                                   lochan_error *err) {
    int found = lch_field_child(parent, name);
    if (found >= 0) {
        *index = (size_t)found;
        return LOCHAN_OK;
    }
    lch_buffer names = {0};
    size_t listed = 0;
    for (; listed < parent->child_count && names.size < 400; listed++) {
        lch_buffer_string(&names, listed ? ", " : "");
        lch_format_name(&names, parent->children[listed].name);
    }
    lch_span list = lch_buffer_span(&names);
    lch_error_set(err, LOCHAN_INVALID, "%s column '%.*s': the columns are %.*s%s",
                  found == LCH_NO_CHILD ? "unknown" : "ambiguous", LCH_SHOW(lch_span_of(name)),
                  (int)list.size, list.data, listed < parent->child_count ? ", ..." : "");
    lch_buffer_free(&names);
    return LOCHAN_INVALID;
}

const lch_field *lch_field_by_id(const lch_field *root, int32_t id) {
    for (size_t i = 0; id != LCH_NO_ID && i < root->child_count; i++) {
        const lch_field *child = &root->children[i];
        const lch_field *found = child->id == id ? child : lch_field_by_id(child, id);
        if (found)
            return found;
    }
    return NULL;
}

static const lch_field *locate(const lch_field *parent, int32_t id, lch_field_path *path,
                               size_t depth) {
    if (parent->type.kind != LCH_STRUCT || depth == LCH_MAX_DEPTH)
        return NULL;
    for (size_t i = 0; i < parent->child_count; i++) {
        const lch_field *child = &parent->children[i];
        path->steps[depth] = (uint32_t)i;
        path->depth = depth + 1;
        const lch_field *found = child->id == id ? child : locate(child, id, path, depth + 1);
        if (found)
            return found;
    }
    return NULL;
}

const lch_field *lch_field_locate(const lch_field *root, int32_t id, lch_field_path *path) {
    lch_field_path unused;
    return id == LCH_NO_ID ? NULL : locate(root, id, path ? path : &unused, 0);
}

void lch_field_format_path(lch_buffer *out, const lch_field *root, int32_t id) {
    for (size_t i = 0; i < root->child_count; i++) {
        const lch_field *child = &root->children[i];
        if (child->id != id && !lch_field_by_id(child, id))
            continue;
        if (root->type.kind != LCH_MAP) {
            lch_format_name(out, child->name);
            lch_buffer_string(out, child->id == id ? "" : ".");
        }
        lch_field_format_path(out, child, id);
        return;
    }
}

size_t lch_field_leaf_count(const lch_field *root) {
    size_t count = !lch_is_nested(root->type);
    for (size_t i = 0; i < root->child_count; i++)
        count += lch_field_leaf_count(&root->children[i]);
    return count;
}

int32_t lch_field_max_id(const lch_field *root) {
    int32_t highest = root->id;
    for (size_t i = 0; i < root->child_count; i++) {
        int32_t below = lch_field_max_id(&root->children[i]);
        highest = LCH_MAX(highest, below);
    }
    return highest;
}

void lch_field_assign_ids(lch_field *parent, int32_t *last_id) {
    for (size_t i = 0; i < parent->child_count; i++)
        parent->children[i].id = parent->type.kind == LCH_MAP ? LCH_NO_ID : ++*last_id;
    for (size_t i = 0; i < parent->child_count; i++)
        lch_field_assign_ids(&parent->children[i], last_id);
}

bool lch_field_same_shape(const lch_field *a, const lch_field *b) {
    if (!lch_type_equal(a->type, b->type) || a->child_count != b->child_count)
        return false;
    for (size_t i = 0; i < a->child_count; i++)
        if (!lch_field_same_shape(&a->children[i], &b->children[i]))
            return false;
    return true;
}

void lch_format_name(lch_buffer *out, const char *name) {
    static const char plain[] = "0123456789_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
    if (name[0] > '9' && !name[strspn(name, plain)] && !lch_is_reserved_word(lch_span_of(name))) {
        lch_buffer_string(out, name);
        return;
    }
    lch_buffer_byte(out, '`');
    for (; *name; name++)
        lch_buffer_add(out, *name == '`' ? "``" : name, *name == '`' ? 2 : 1);
    lch_buffer_byte(out, '`');
}

void lch_field_format_type(lch_buffer *out, const lch_field *field) {
    lch_buffer_string(out, lch_type_name(field->type).text);
    if (!lch_is_nested(field->type))
        return;
    const lch_field *parent = field->type.kind == LCH_MAP ? field->children : field;
    lch_buffer_byte(out, '<');
    for (size_t i = 0; i < parent->child_count; i++) {
        lch_buffer_string(out, i ? ", " : "");
        if (field->type.kind == LCH_STRUCT) {
            lch_format_name(out, parent->children[i].name);
            lch_buffer_string(out, ": ");
        }
        lch_field_format_type(out, &parent->children[i]);
    }
    lch_buffer_byte(out, '>');
}
