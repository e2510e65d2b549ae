#include "table/binding.h"

#include "column/select.h"
#include "expr/cast.h"
#include "table/change.h"
#include "table/file_scan.h"

/* Files mostly list fields in the table's order, so look at the same place first. */
static const lch_field *child_named(const lch_field *parent, const char *name, size_t likely,
                                    bool ignore_case) {
    if (likely < parent->child_count && strcmp(parent->children[likely].name, name) == 0)
        return &parent->children[likely];
    int index = lch_field_child(parent, name);
    bool found = index >= 0 && (ignore_case || strcmp(parent->children[index].name, name) == 0);
    return found ? &parent->children[index] : NULL;
}

typedef enum {
    BY_ID, /* and by name where the file has none */
    BY_NAME,
    BY_STORED_ID /* the mapping's `ordinal`, and by name where it or the file has none */
} matching;

static const lch_field *child_mapped(const lch_field *mapping, const lch_field *stored,
                                     size_t likely, matching how) {
    const lch_field *named = child_named(mapping, stored->name, likely, how != BY_ID);
    if (how != BY_STORED_ID || stored->id == LCH_NO_ID ||
        (named && (!named->ordinal || named->ordinal == stored->id)))
        return named;
    for (size_t i = mapping->child_count; i-- > 0;)
        if (mapping->children[i].ordinal == stored->id)
            return &mapping->children[i];
    return NULL;
}

/* Whether `mapping` keeps a map's key and value under an entries struct, as schemas do. */
static bool has_entries(const lch_field *mapping) {
    return mapping->child_count == 1 && mapping->children[0].id == LCH_NO_ID;
}

static void number_by_name(lch_field *parent, const lch_field *mapping, matching how) {
    for (size_t i = 0; i < parent->child_count; i++) {
        lch_field *child = &parent->children[i];
        const lch_field *mapped = NULL;
        if (mapping && parent->type.kind == LCH_MAP)
            mapped = has_entries(mapping) ? mapping->children : mapping;
        else if (mapping && parent->type.kind == LCH_LIST)
            mapped = mapping->child_count ? mapping->children : NULL;
        else if (mapping)
            mapped = child_mapped(mapping, child, i, how);
        if (parent->type.kind != LCH_MAP && (how != BY_ID || child->id == LCH_NO_ID))
            child->id = mapped ? mapped->id : LCH_NO_ID;
        number_by_name(child, mapped, how);
    }
}

static bool has_ids(const lch_field *schema) {
    for (size_t i = 0; i < schema->child_count; i++)
        if (schema->children[i].id != LCH_NO_ID)
            return true;
    return false;
}

lochan_status lch_file_schema_resolve(lch_arena *arena, const lch_table *table,
                                      const lch_field *schema, const lch_field *file_schema,
                                      lch_field *out, lochan_error *err) {
    const lch_field *mapping = table->name_mapping;
    if (!mapping && table->match_by_name)
        mapping = schema;
    /* Going by position, as some engines do, would silently give wrong values. */
    if (!mapping && !has_ids(file_schema))
        return lch_fail(err, LOCHAN_UNSUPPORTED,
                        "the file has no field ids, and the table has no name mapping to find its "
                        "columns by: set the property schema.name-mapping.default");
    LCH_TRY(lch_field_copy(arena, file_schema, out, err));
    matching how = !table->match_by_name ? BY_ID : table->name_mapping ? BY_STORED_ID : BY_NAME;
    if (mapping)
        number_by_name(out, mapping, how);
    size_t width = schema->child_count;
    if (width && schema->children[width - 1].id == LCH_CHANGE_TYPE_ID) {
        int index = lch_field_child(out, LCH_CHANGE_TYPE);
        if (index >= 0)
            out->children[index].id = LCH_CHANGE_TYPE_ID;
    }
    return LOCHAN_OK;
}

static lch_type type_of_partition(const lch_slice *slice, const lch_value *value) {
    return slice->spec->fields[value - slice->partition].type;
}

static lochan_status bind_missing(lch_arena *arena, const lch_slice *slice, const lch_field *field,
                                  lch_binding *out, lochan_error *err) {
    *out = (lch_binding){field, .constant = field->initial_default};
    const lch_value *value = lch_identity_value(slice, field->id);
    if (value)
        return lch_cast_value(arena, type_of_partition(slice, value), value, field->type,
                              LCH_CAST_STORED, &out->constant, err);
    if (field->required && !out->constant.present)
        return lch_fail(err, LOCHAN_CORRUPT, "the file lacks the required column '%s'",
                        field->name);
    if (!out->constant.present || !lch_is_nested(field->type))
        return LOCHAN_OK;
    if (field->type.kind != LCH_STRUCT)
        return lch_fail(err, LOCHAN_UNSUPPORTED, "column '%s' has a nested default", field->name);
    LCH_NEW(arena, out->children, field->child_count);
    for (size_t i = 0; i < field->child_count; i++)
        LCH_TRY(bind_missing(arena, slice, &field->children[i], &out->children[i], err));
    return LOCHAN_OK;
}

typedef struct {
    lch_arena *arena;
    const lch_slice *slice;
    bool prune;
} binder;

static lochan_status bind(const binder *using, const lch_field *field, lch_field *stored,
                          bool is_entries, lch_binding *out, lochan_error *err);

static size_t index_of_id(const lch_field *parent, int32_t id, size_t likely) {
    if (likely < parent->child_count && parent->children[likely].id == id)
        return likely;
    size_t index = 0;
    while (index < parent->child_count && parent->children[index].id != id)
        index++;
    return index;
}

/* One child stays in any case, to tell where the struct is NULL. */
static void drop_unused_children(const lch_field *field, lch_field *stored) {
    size_t kept = 0;
    for (size_t i = 0; i < stored->child_count; i++)
        if (index_of_id(field, stored->children[i].id, i) < field->child_count)
            stored->children[kept++] = stored->children[i];
    stored->child_count = LCH_MIN(stored->child_count, LCH_MAX(kept, 1));
}

/* Only the members of a real struct go by id: the content of a list or a map has a fixed place. */
static lochan_status bind_children(const binder *using, const lch_field *field, lch_field *stored,
                                   bool by_id, lch_binding *out, lochan_error *err) {
    if (by_id && using->prune)
        drop_unused_children(field, stored);
    out->as_stored = field->child_count == stored->child_count;
    LCH_NEW(using->arena, out->children, field->child_count);
    for (size_t i = 0; i < field->child_count; i++) {
        const lch_field *child = &field->children[i];
        size_t index = by_id ? index_of_id(stored, child->id, i) : i;
        if (index < stored->child_count)
            LCH_TRY(bind(using, child, &stored->children[index], field->type.kind == LCH_MAP,
                         &out->children[i], err));
        else
            LCH_TRY(bind_missing(using->arena, using->slice, child, &out->children[i], err));
        out->children[i].index = index;
        out->as_stored &= out->children[i].as_stored && index == i;
    }
    return LOCHAN_OK;
}

static lochan_status bind(const binder *using, const lch_field *field, lch_field *stored,
                          bool is_entries, lch_binding *out, lochan_error *err) {
    *out = (lch_binding){field, .in_file = true};
    if (lch_is_nested(field->type) && field->type.kind == stored->type.kind)
        return bind_children(using, field, stored, field->type.kind == LCH_STRUCT && !is_entries,
                             out, err);
    out->as_stored = lch_type_equal(field->type, stored->type);
    if (out->as_stored || lch_can_cast(stored, field, LCH_CAST_STORED))
        return LOCHAN_OK;
    return lch_fail(err, LOCHAN_CORRUPT, "column '%s' is %s in the file, but %s in the table",
                    field->name, lch_type_name(stored->type).text, lch_type_name(field->type).text);
}

/* A partition value saves reading the column. A real's may have lost the sign of its zero. */
static bool known_from_partition(const lch_slice *slice, const lch_field *field) {
    const lch_value *value = lch_identity_value(slice, field->id);
    return value && lch_type_equal(type_of_partition(slice, value), field->type) &&
           !lch_is_real(field->type);
}

lochan_status lch_bind_column(lch_arena *arena, const lch_slice *slice,
                              const lch_field *file_schema, const lch_field *field, bool prune,
                              lch_column_binding *out, lochan_error *err) {
    lch_field_path path;
    *out = (lch_column_binding){0};
    if (known_from_partition(slice, field) || !lch_field_locate(file_schema, field->id, &path))
        return bind_missing(arena, slice, field, &out->binding, err);
    out->file_index = path.steps[0];
    out->depth = path.depth - 1;
    LCH_TRY(lch_field_copy(arena, &file_schema->children[out->file_index], &out->stored, err));
    LCH_NEW(arena, out->steps, out->depth);
    lch_field *stored = &out->stored;
    for (size_t i = 0; i < out->depth; i++) {
        if (prune) {
            stored->children += path.steps[i + 1];
            stored->child_count = 1;
        }
        out->steps[i] = prune ? 0 : path.steps[i + 1];
        stored = &stored->children[out->steps[i]];
    }
    return bind(&(binder){arena, slice, prune}, field, stored, false, &out->binding, err);
}

static lochan_status apply(const lch_binding *binding, const lch_vector *stored, size_t length,
                           lch_vector **out, lochan_error *err) {
    const lch_field *field = binding->field;
    if (binding->as_stored)
        return LCH_GOT(*out = lch_vector_retain(stored));
    if (!binding->children && binding->in_file)
        return lch_error_at(err, lch_cast(stored, field, LCH_CAST_STORED, out, err), "column '%s'",
                            field->name);
    if (!binding->children)
        return LCH_GOT(*out = binding->constant.present
                                  ? lch_vector_constant(field->type, &binding->constant, length)
                                  : lch_vector_nulls(field, length));
    lch_vector *parent;
    LCH_NEED(parent = stored ? lch_vector_shell(stored, field->child_count)
                             : lch_vector_new(field->type, length, field->child_count));
    lochan_status status = LOCHAN_OK;
    for (size_t i = 0; status == LOCHAN_OK && i < field->child_count; i++) {
        const lch_binding *child = &binding->children[i];
        const lch_vector *content =
            child->in_file && stored ? stored->children[child->index] : NULL;
        status =
            apply(child, content, content ? content->length : length, &parent->children[i], err);
    }
    return lch_vector_yield(status, parent, out);
}

lochan_status lch_binding_apply(const lch_column_binding *column, const lch_vector *stored,
                                size_t length, lch_vector **out, lochan_error *err) {
    lch_vector *inner = NULL;
    if (stored)
        LCH_TRY(lch_vector_descend(stored, column->steps, column->depth, &inner, err));
    lochan_status status = apply(&column->binding, inner, length, out, err);
    lch_vector_release(inner);
    return status;
}
