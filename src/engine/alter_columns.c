/* Edits a copy of the schema, and stages it. */
#include "engine/evolve.h"
#include "engine/rules.h"
#include "engine/session.h"
#include "engine/storable.h"

typedef struct {
    lch_transaction *txn;
    lch_field *schema;
    int32_t last_id;
    lch_change change;
    bool edited;
    lch_write_result *result;
    const lch_field *grown; /* the children that were last moved to more room */
    size_t room;
} draft;

static lochan_status start_draft(draft *work, lochan_error *err) {
    lch_transaction *txn = work->txn;
    LCH_NEW(&txn->arena, work->schema, 1);
    work->last_id = txn->table->last_field_id;
    work->change = (lch_change){.operation = LCH_ALTER, .schema = work->schema};
    work->edited = false;
    return lch_field_copy(&txn->arena, txn->table->schema, work->schema, err);
}

static lochan_status stage_draft(draft *work, lochan_error *err) {
    return work->edited ? lch_transaction_apply(work->txn, &work->change, err) : LOCHAN_OK;
}

/* Stages the edits so far, so that the rows can be read in the draft's shape. */
static lochan_status catch_up(draft *work, lochan_error *err) {
    LCH_TRY(stage_draft(work, err));
    return start_draft(work, err);
}

static void enter(lch_field_place *place, size_t child) {
    lch_field *field = place->field;
    place->in_struct = field->type.kind == LCH_STRUCT;
    place->in_key |= field->type.kind == LCH_MAP && child == 0;
    place->parent = field->type.kind == LCH_MAP ? field->children : field;
    place->field = &place->parent->children[child];
}

/* The members of a list's element or a map's value may be named without it, as in Spark. */
static void enter_content(lch_field_place *place) {
    lch_kind kind = place->field->type.kind;
    if (kind == LCH_LIST || kind == LCH_MAP)
        enter(place, kind == LCH_MAP);
}

static bool enter_part(lch_field_place *place, lch_span name) {
    lch_kind kind = place->field->type.kind;
    if (kind == LCH_MAP && lch_span_is(name, "key")) {
        enter(place, 0);
        return true;
    }
    enter_content(place);
    return (kind == LCH_MAP && lch_span_is(name, "value")) ||
           (kind == LCH_LIST && lch_span_is(name, "element"));
}

lochan_status lch_find_field(const lch_field *schema, lch_name_path path, bool lenient,
                             lch_field_place *out, lochan_error *err) {
    *out = (lch_field_place){.field = (lch_field *)schema};
    for (size_t i = 0; i < path.count; i++) {
        const char *name = path.names[i];
        if (enter_part(out, lch_span_of(name)))
            continue;
        if (out->field->type.kind != LCH_STRUCT)
            return lch_fail(err, LOCHAN_INVALID, "%s is %s, so it has no field %s",
                            out->field->name, lch_type_name(out->field->type).text, name);
        if (lenient && lch_field_child(out->field, name) == LCH_NO_CHILD) {
            out->field = NULL;
            break;
        }
        size_t child;
        LCH_TRY(lch_field_need_child(out->field, name, &child, err));
        enter(out, child);
    }
    return LOCHAN_OK;
}

bool lch_type_widens(lch_type from, lch_type to) {
    if (from.kind >= LCH_INT8 && from.kind <= LCH_INT64)
        return to.kind >= from.kind && to.kind <= LCH_INT64;
    if (from.kind == LCH_DECIMAL)
        return to.kind == LCH_DECIMAL && to.scale == from.scale && to.precision >= from.precision;
    return lch_type_equal(from, to) || (from.kind == LCH_FLOAT && to.kind == LCH_DOUBLE);
}

static bool format_widens(const lch_format *format, lch_type from, lch_type to) {
    if (!format->widens || lch_is_nested(from) || lch_is_nested(to) || lch_type_equal(from, to))
        return lch_type_widens(from, to);
    return format->widens(from, to);
}

/* A copy of `field` in the types that the table stores, numbered after `*last_id`. */
static lochan_status new_field(lch_transaction *txn, const lch_field *field, int32_t *last_id,
                               lch_field *out, lochan_error *err) {
    lch_field holder = {
        .name = "", .type = LCH_TYPE(LCH_STRUCT), .children = (lch_field *)field, .child_count = 1};
    lch_field *stored;
    LCH_TRY(
        lch_schema_for_format(&txn->arena, txn->table->format, &holder, *last_id, &stored, err));
    *last_id = lch_field_max_id(stored);
    *out = stored->children[0];
    return LOCHAN_OK;
}

static lochan_status append_child(draft *work, lch_field *parent, const lch_field *child,
                                  lochan_error *err) {
    if (!parent->children || parent->children != work->grown || parent->child_count == work->room) {
        lch_field *children;
        work->room = 2 * parent->child_count + 1;
        LCH_NEW(&work->txn->arena, children, work->room);
        for (size_t i = 0; i < parent->child_count; i++)
            children[i] = parent->children[i];
        work->grown = parent->children = children;
    }
    parent->children[parent->child_count++] = *child;
    return LOCHAN_OK;
}

/* `self` is the field that is to get the name, or NULL for a new one. */
static lochan_status check_name_free(const draft *work, const lch_field *parent,
                                     const lch_field *self, const char *name, lochan_error *err) {
    if (!*name)
        return lch_fail(err, LOCHAN_INVALID, "a column's name cannot be empty");
    for (size_t i = 0; i < parent->child_count; i++) {
        const lch_field *sibling = &parent->children[i];
        if (sibling != self && lch_span_is(lch_span_of(sibling->name), name))
            return lch_fail(err, LOCHAN_INVALID, "the column %s already exists", sibling->name);
    }
    const lch_spec *spec = work->txn->table->spec;
    for (size_t i = 0; parent == work->schema && i < spec->count; i++) {
        const lch_partition_field *field = &spec->fields[i];
        bool is_own = self && field->source_id == self->id && field->transform.kind == LCH_IDENTITY;
        if (!is_own && lch_partition_is_listed(field) && strcmp(field->name, name) == 0)
            return lch_fail(err, LOCHAN_INVALID,
                            "a partition field is called %s; choose another name", name);
    }
    return LOCHAN_OK;
}

static lochan_status move_field(lch_field *parent, size_t from, const lch_column_edit *edit,
                                lochan_error *err) {
    size_t to = edit->first ? 0 : parent->child_count - 1;
    if (!edit->first && edit->after) {
        LCH_TRY(lch_field_need_child(parent, edit->after, &to, err));
        if (to == from)
            return lch_fail(err, LOCHAN_INVALID, "cannot put %s after itself", edit->after);
        to += to < from;
    }
    lch_field *children = parent->children;
    lch_field moved = children[from];
    for (; from < to; from++)
        children[from] = children[from + 1];
    for (; from > to; from--)
        children[from] = children[from - 1];
    children[to] = moved;
    return LOCHAN_OK;
}

static lochan_status add_field(draft *work, lch_field *parent, const lch_field *field,
                               lochan_error *err) {
    LCH_TRY(check_name_free(work, parent, NULL, field->name, err));
    lch_field added;
    LCH_TRY(new_field(work->txn, field, &work->last_id, &added, err));
    work->edited = true;
    return append_child(work, parent, &added, err);
}

static lochan_status add_column(draft *work, const lch_column_edit *edit, lochan_error *err) {
    lch_field field = *edit->field;
    field.name = edit->column.names[edit->column.count - 1];
    lch_field_place place;
    lch_name_path above = {edit->column.names, edit->column.count - 1};
    LCH_TRY(lch_find_field(work->schema, above, false, &place, err));
    enter_content(&place);
    lch_field *parent = place.field;
    if (parent->type.kind != LCH_STRUCT || place.in_key)
        return lch_fail(err, LOCHAN_INVALID, "cannot add %s to %s, which is %s", field.name,
                        parent->name, place.in_key ? "a map's key" : "not a struct");
    if (edit->lenient && lch_field_child(parent, field.name) != LCH_NO_CHILD)
        return LOCHAN_OK;
    if (field.generated)
        return lch_fail(err, LOCHAN_INVALID,
                        "cannot add %s as a generated column, since existing rows have no value "
                        "for it; use CREATE OR REPLACE TABLE",
                        field.name);
    if (field.required && !field.initial_default.present) {
        if (work->txn->table->version_count)
            return lch_fail(err, LOCHAN_INVALID,
                            "cannot add %s as NOT NULL, since existing rows have no value for it; "
                            "add it, fill it, and then SET NOT NULL",
                            field.name);
        work->change.has_read = true;
    }
    LCH_TRY(add_field(work, parent, &field, err));
    return move_field(parent, parent->child_count - 1, edit, err);
}

static lochan_status check_unused(const lch_table *table, const lch_field *field,
                                  lochan_error *err) {
    for (size_t i = 0; i < table->spec->count; i++) {
        const lch_partition_field *user = &table->spec->fields[i];
        if (lch_partition_is_listed(user) &&
            (user->source_id == field->id || lch_field_by_id(field, user->source_id)))
            return lch_fail(err, LOCHAN_INVALID,
                            "cannot drop %s, since the partition field %s uses it; %s", field->name,
                            user->name,
                            table->can.evolve_spec ? "DROP PARTITION FIELD first"
                                                   : "use CREATE OR REPLACE TABLE ... AS SELECT");
    }
    for (size_t i = 0; i < table->sort_order.count; i++) {
        int32_t id = table->sort_order.fields[i].source_id;
        if (id == field->id || lch_field_by_id(field, id))
            return lch_fail(err, LOCHAN_INVALID,
                            "cannot drop %s, since the sort order uses it; change that first with "
                            "WRITE ORDERED BY or WRITE UNORDERED",
                            field->name);
    }
    return LOCHAN_OK;
}

static lochan_status drop_column(draft *work, lch_field_place place, lochan_error *err) {
    if (place.parent->child_count == 1)
        return lch_fail(err, LOCHAN_INVALID, "cannot drop %s, the only %s", place.field->name,
                        place.parent == work->schema ? "column" : "field of its struct");
    LCH_TRY(check_unused(work->txn->table, place.field, err));
    lch_field *end = place.parent->children + --place.parent->child_count;
    memmove(place.field, place.field + 1, (size_t)(end - place.field) * sizeof *end);
    return LOCHAN_OK;
}

static lochan_status rename_column(draft *work, lch_field_place place, const char *name,
                                   lochan_error *err) {
    LCH_TRY(check_name_free(work, place.parent, place.field, name, err));
    LCH_TRY(lch_note_former_name(work->txn, &work->change.set_properties, place.field, err));
    return LCH_GOT(place.field->name = lch_arena_string(&work->txn->arena, name));
}

static bool field_widens(const lch_format *format, const lch_field *from, const lch_field *to,
                         bool in_key) {
    bool fits =
        in_key ? lch_type_equal(from->type, to->type) : format_widens(format, from->type, to->type);
    if (!fits || from->child_count != to->child_count)
        return false;
    bool is_map = from->type.kind == LCH_MAP;
    if (is_map) {
        from = from->children;
        to = to->children;
    }
    bool named = !is_map && from->type.kind == LCH_STRUCT;
    for (size_t i = 0; i < from->child_count; i++) {
        if (named && strcmp(from->children[i].name, to->children[i].name) != 0)
            return false;
        if (!field_widens(format, &from->children[i], &to->children[i],
                          in_key || (is_map && i == 0)))
            return false;
    }
    return true;
}

static void widen(lch_field *field, const lch_field *to) {
    field->type = to->type;
    for (size_t i = 0; i < field->child_count; i++)
        widen(&field->children[i], &to->children[i]);
}

static lochan_status need_independent(const draft *work, lch_name_path column, const char *verb,
                                      lochan_error *err) {
    return lch_need_independent(&work->txn->arena, work->txn->table, work->schema, column, verb,
                                err);
}

static lochan_status need_retypable(const draft *work, lch_name_path column, lochan_error *err) {
    int index = lch_field_child(work->schema, column.names[0]);
    if (index >= 0 && work->schema->children[index].generated)
        return lch_fail(err, LOCHAN_INVALID,
                        "cannot change the type of %s, since it is generated; use CREATE OR "
                        "REPLACE TABLE",
                        column.names[0]);
    return need_independent(work, column, "change the type of", err);
}

static lochan_status retype_column(draft *work, const lch_column_edit *edit, lch_field_place place,
                                   lochan_error *err) {
    lch_field wanted = {.name = place.field->name,
                        .type = edit->field->type,
                        .children = edit->field->children,
                        .child_count = edit->field->child_count,
                        .required = place.field->required,
                        .comment = place.field->comment};
    lch_field stored;
    int32_t last_id = work->last_id;
    LCH_TRY(new_field(work->txn, &wanted, &last_id, &stored, err));
    bool widens = field_widens(work->txn->table->format, place.field, &stored, place.in_key);
    if (widens && lch_field_same_shape(place.field, &stored))
        return LOCHAN_OK;
    LCH_TRY(need_retypable(work, edit->column, err));
    if (widens) {
        work->edited = true;
        widen(place.field, &stored);
        return LOCHAN_OK;
    }
    LCH_TRY(catch_up(work, err));
    LCH_TRY(lch_find_field(work->schema, edit->column, false, &place, err));
    lch_retyping retyping = {
        .schema = work->schema, .old_id = place.field->id, .new_id = stored.id};
    LCH_TRY(lch_field_need_child(work->schema, edit->column.names[0], &retyping.column, err));
    bool had_default = place.field->write_default.present;
    *place.field = stored;
    LCH_TRY(lch_rewrite_type(work->txn, &retyping, work->result, err));
    if (had_default)
        lch_notice(work->txn->ctx, "the column %s loses its default with its old type",
                   stored.name);
    return start_draft(work, err);
}

static lochan_status require_column(draft *work, const lch_column_edit *edit, lch_field_place place,
                                    lochan_error *err) {
    if (place.field->required == edit->required)
        return LOCHAN_OK;
    if (place.in_key)
        return lch_fail(err, LOCHAN_INVALID, "cannot change whether a map's key may be NULL");
    if (edit->required) {
        LCH_TRY(catch_up(work, err));
        LCH_TRY(lch_find_field(work->schema, edit->column, false, &place, err));
    }
    place.field->required = edit->required;
    work->edited = true;
    if (!edit->required)
        return LOCHAN_OK;
    size_t column;
    LCH_TRY(lch_field_need_child(work->schema, edit->column.names[0], &column, err));
    work->change.has_read = true;
    return lch_check_required(work->txn, work->schema, column, err);
}

static lochan_status apply_edit(draft *work, const lch_column_edit *edit, lochan_error *err) {
    if (!edit->column.count)
        return lch_fail(err, LOCHAN_INVALID, "a column's name is missing");
    if (edit->kind == LCH_ADD_COLUMN)
        return add_column(work, edit, err);
    lch_field_place place;
    bool lenient = edit->lenient && edit->kind == LCH_DROP_COLUMN;
    LCH_TRY(lch_find_field(work->schema, edit->column, lenient, &place, err));
    if (!place.field)
        return LOCHAN_OK;
    if (edit->kind == LCH_RETYPE_COLUMN)
        return retype_column(work, edit, place, err);
    if (edit->kind == LCH_REQUIRE_COLUMN)
        return require_column(work, edit, place, err);
    if (!place.in_struct || place.in_key)
        return lch_fail(err, LOCHAN_INVALID,
                        "%s is part of a list or a map, so only its type can change",
                        place.field->name);
    work->edited = true;
    switch (edit->kind) {
    case LCH_DROP_COLUMN:
        LCH_TRY(need_independent(work, edit->column, "drop", err));
        return drop_column(work, place, err);
    case LCH_RENAME_COLUMN:
        LCH_TRY(need_independent(work, edit->column, "rename", err));
        return rename_column(work, place, edit->text, err);
    case LCH_MOVE_COLUMN:
        return move_field(place.parent, (size_t)(place.field - place.parent->children), edit, err);
    default:
        place.field->comment = edit->text ? lch_arena_string(&work->txn->arena, edit->text) : NULL;
        return LCH_GOT(place.field->comment || !edit->text);
    }
}

lochan_status lch_alter_columns(lch_transaction *txn, const lch_column_edit *edits, size_t count,
                                lch_write_result *result, lochan_error *err) {
    draft work = {.txn = txn, .result = result};
    LCH_TRY(start_draft(&work, err));
    for (size_t i = 0; i < count; i++)
        LCH_TRY(apply_edit(&work, &edits[i], err));
    return stage_draft(&work, err);
}

/* `column` is the top-level one that holds the field. One that a rule uses keeps its type. */
static lochan_status merge_type(draft *work, const lch_field *column, lch_field *field,
                                lch_type type, lochan_error *err) {
    const lch_format *format = work->txn->table->format;
    if (!lch_is_number(type))
        return LOCHAN_OK;
    LCH_TRY(format->stored_type(&type, err));
    if (lch_type_equal(field->type, type) || !lch_type_widens(field->type, type) ||
        !format_widens(format, field->type, type))
        return LOCHAN_OK;
    lochan_status status = need_retypable(work, (lch_name_path){&column->name, 1}, err);
    if (status == LOCHAN_OK) {
        field->type = type;
        work->edited = true;
    }
    return status == LOCHAN_INVALID ? LOCHAN_OK : status;
}

/* Types that can be reconciled in no way are left for the write to refuse. */
static lochan_status merge_field(draft *work, const lch_field *column, lch_field *field,
                                 const lch_field *incoming, lochan_error *err) {
    if (!lch_is_nested(field->type))
        return merge_type(work, column, field, incoming->type, err);
    if (field->type.kind != incoming->type.kind)
        return LOCHAN_OK;
    if (field->type.kind == LCH_LIST)
        return merge_field(work, column, field->children, incoming->children, err);
    if (field->type.kind == LCH_MAP)
        return merge_field(work, column, &field->children->children[1],
                           &incoming->children->children[1], err);
    for (size_t i = 0; i < incoming->child_count; i++) {
        lch_field member = incoming->children[i];
        int index = lch_field_child(field, member.name);
        member.required = false;
        member.generated = NULL;
        if (index >= 0)
            LCH_TRY(merge_field(work, column ? column : &field->children[index],
                                &field->children[index], &member, err));
        else
            LCH_TRY(add_field(work, field, &member, err));
    }
    return LOCHAN_OK;
}

lochan_status lch_merge_schema(lch_transaction *txn, const lch_field *incoming, lochan_error *err) {
    draft work = {.txn = txn};
    LCH_TRY(start_draft(&work, err));
    LCH_TRY(merge_field(&work, NULL, work.schema, incoming, err));
    return stage_draft(&work, err);
}
