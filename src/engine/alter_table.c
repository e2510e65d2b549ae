/* Edits of a table's partitioning, sort order, properties, tags and branches. */
#include "engine/evolve.h"

/* Gives the field that a transform applies to, which must have one value per row. */
static lochan_status find_source(const lch_table *table, const lch_named_term *term,
                                 const lch_field **out, lochan_error *err) {
    lch_field_place place;
    LCH_TRY(lch_find_field(table->schema, term->column, false, &place, err));
    lch_field_path path;
    if (lch_is_nested(place.field->type) ||
        !lch_field_locate(table->schema, place.field->id, &path))
        return lch_fail(err, LOCHAN_INVALID,
                        "cannot partition or sort by %s, which is not one plain value per row",
                        place.field->name);
    *out = place.field;
    lochan_status status = lch_transform_check(term->transform, place.field->type, err);
    return lch_error_at(err, status, "column %s", place.field->name);
}

static lch_partition_field *field_with_term(const lch_spec *spec, int32_t source_id,
                                            lch_transform transform) {
    for (size_t i = 0; i < spec->count; i++) {
        lch_partition_field *field = &spec->fields[i];
        if (field->source_id == source_id && field->transform.kind == transform.kind &&
            field->transform.width == transform.width)
            return field;
    }
    return NULL;
}

static lch_partition_field *field_with_name(const lch_spec *spec, const char *name) {
    lch_partition_field *similar = NULL;
    for (size_t i = 0; i < spec->count; i++) {
        lch_partition_field *field = &spec->fields[i];
        if (field->name && strcmp(field->name, name) == 0)
            return field;
        if (field->name && lch_span_is(lch_span_of(field->name), name))
            similar = field;
    }
    return similar;
}

static lochan_status find_partition_field(lch_transaction *txn, const lch_spec *spec,
                                          const lch_named_term *term, lch_partition_field **out,
                                          lochan_error *err) {
    const lch_field *schema = txn->table->schema;
    bool is_name = term->column.count == 1 && term->transform.kind == LCH_IDENTITY;
    *out = is_name ? field_with_name(spec, term->column.names[0]) : NULL;
    if (*out)
        return LOCHAN_OK;
    lch_field_place place;
    LCH_TRY(lch_find_field(schema, term->column, is_name, &place, err));
    *out = place.field ? field_with_term(spec, place.field->id, term->transform) : NULL;
    if (*out)
        return LOCHAN_OK;
    lch_buffer text = {0};
    if (place.field) {
        lch_partition_field asked = {.source_id = place.field->id, .transform = term->transform};
        lch_partition_field_format(&text, schema, &asked);
    } else {
        lch_buffer_string(&text, term->column.names[0]);
    }
    lch_buffer_string(&text, "; it is partitioned by (");
    lch_spec_format(&text, schema, spec);
    const char *detail = lch_buffer_finish(&text, &txn->arena);
    LCH_NEED(detail);
    return lch_fail(err, LOCHAN_INVALID, "%s has no partition field %s)", txn->table->label,
                    detail);
}

static lochan_status name_partition_field(lch_transaction *txn, const lch_spec *spec,
                                          lch_partition_field *field, const char *name,
                                          lochan_error *err) {
    if (!*name)
        return lch_fail(err, LOCHAN_INVALID, "a partition field's name cannot be empty");
    const lch_partition_field *other = field_with_name(spec, name);
    if (other && other != field && other->transform.kind != LCH_VOID)
        return lch_fail(err, LOCHAN_INVALID, "the partition field %s already exists", other->name);
    const lch_field *schema = txn->table->schema;
    int column = lch_field_child(schema, name);
    if (column >= 0 &&
        (schema->children[column].id != field->source_id || field->transform.kind != LCH_IDENTITY))
        return lch_fail(err, LOCHAN_INVALID,
                        "a column is called %s; give the partition field another name", name);
    return LCH_GOT(field->name = lch_arena_string(&txn->arena, name));
}

static lochan_status add_partition_field(lch_transaction *txn, lch_spec *spec,
                                         const lch_partition_edit *edit, lochan_error *err) {
    const lch_field *source;
    LCH_TRY(find_source(txn->table, &edit->added, &source, err));
    lch_transform transform = edit->added.transform;
    if (field_with_term(spec, source->id, transform))
        return lch_fail(err, LOCHAN_INVALID, "%s already has this partition field on %s",
                        txn->table->label, source->name);
    if (spec->count >= LCH_MAX_PARTITION_FIELDS)
        return lch_fail(err, LOCHAN_INVALID, "a table can have at most %d partition fields",
                        LCH_MAX_PARTITION_FIELDS);
    lch_partition_field field = {.source_id = source->id,
                                 .transform = transform,
                                 .type = lch_transform_result(transform, source->type)};
    if (edit->name)
        LCH_TRY(name_partition_field(txn, spec, &field, edit->name, err));
    LCH_PUSH(&txn->arena, spec->fields, spec->count, field);
    return LOCHAN_OK;
}

static lochan_status edit_spec(lch_transaction *txn, lch_spec *spec, const lch_partition_edit *edit,
                               lochan_error *err) {
    if (edit->kind == LCH_ADD_PARTITION_FIELD)
        return add_partition_field(txn, spec, edit, err);
    lch_partition_field *field;
    LCH_TRY(find_partition_field(txn, spec, &edit->existing, &field, err));
    if (edit->kind == LCH_RENAME_PARTITION_FIELD)
        return name_partition_field(txn, spec, field, edit->name ? edit->name : "", err);
    lch_partition_field *end = spec->fields + --spec->count;
    memmove(field, field + 1, (size_t)(end - field) * sizeof *field);
    return edit->kind == LCH_DROP_PARTITION_FIELD ? LOCHAN_OK
                                                  : add_partition_field(txn, spec, edit, err);
}

lochan_status lch_alter_partitioning(lch_transaction *txn, const lch_partition_edit *edits,
                                     size_t count, lochan_error *err) {
    const lch_table *table = txn->table;
    if (!count)
        return LOCHAN_OK;
    if (!table->can.evolve_spec)
        return lch_fail(err, LOCHAN_UNSUPPORTED,
                        "a %s table cannot change its partitioning in place; %s "
                        "TABLE ... AS SELECT, or make an Iceberg table of its files: lochan "
                        "convert TABLE --to iceberg",
                        table->format->name,
                        table->keying ? "copy it with CREATE" : "use CREATE OR REPLACE");
    lch_spec *spec;
    LCH_NEW(&txn->arena, spec, 1);
    for (size_t i = 0; i < table->spec->count; i++)
        LCH_PUSH(&txn->arena, spec->fields, spec->count, table->spec->fields[i]);
    for (size_t i = 0; i < count; i++)
        LCH_TRY(edit_spec(txn, spec, &edits[i], err));
    return lch_transaction_apply(txn, &(lch_change){.operation = LCH_ALTER, .spec = spec}, err);
}

lochan_status lch_alter_sort_order(lch_transaction *txn, const lch_named_sort_field *fields,
                                   size_t count, lochan_error *err) {
    lch_sort_order *order;
    LCH_NEW(&txn->arena, order, 1);
    for (size_t i = 0; i < count; i++) {
        const lch_field *source;
        LCH_TRY(find_source(txn->table, &fields[i].term, &source, err));
        lch_sort_field field = {.source_id = source->id,
                                .transform = fields[i].term.transform,
                                .descending = fields[i].descending,
                                .nulls_first = fields[i].nulls_first};
        LCH_PUSH(&txn->arena, order->fields, order->count, field);
    }
    lch_change change = {.operation = LCH_ALTER, .sort_order = order};
    return lch_transaction_apply(txn, &change, err);
}

lochan_status lch_alter_properties(lch_transaction *txn, const lch_options *set,
                                   const lch_options *unset, lochan_error *err) {
    lch_change change = {.operation = LCH_ALTER};
    if (set)
        LCH_TRY(lch_options_set_all(&change.set_properties, &txn->arena, set, err));
    for (size_t i = 0; unset && i < unset->count; i++)
        LCH_TRY(
            lch_options_set(&change.unset_properties, &txn->arena, unset->items[i].key, "", err));
    LCH_TRY(lch_transaction_apply(txn, &change, err));
    /* A setting that makes no sense is refused now, not by every later write. */
    lch_write_policy policy;
    return txn->table->format->write_policy(txn->table, &policy, err);
}

static const char *ref_kind(bool is_tag) {
    return is_tag ? "tag" : "branch";
}

static lochan_status find_ref(const lch_table *table, const char *name, bool is_tag, bool needed,
                              const lch_ref **out, lochan_error *err) {
    if (!table->can.refs)
        return lch_fail(err, LOCHAN_UNSUPPORTED, "a %s table has no tags or branches",
                        table->format->name);
    *out = lch_table_ref(table, name);
    if (*out && (*out)->is_tag != is_tag)
        return lch_fail(err, LOCHAN_INVALID, "%s is a %s, not a %s", name, ref_kind(!is_tag),
                        ref_kind(is_tag));
    if (!*out && needed)
        return lch_fail(err, LOCHAN_INVALID, "%s has no %s %s", table->label, ref_kind(is_tag),
                        name);
    return LOCHAN_OK;
}

static lochan_status stage_ref(lch_transaction *txn, lch_ref ref, bool drop, lochan_error *err) {
    lch_change change = {.operation = LCH_ALTER};
    LCH_NEED(ref.name = lch_arena_string(&txn->arena, ref.name));
    LCH_PUSH(&txn->arena, change.ref_edits, change.ref_edit_count, (lch_ref_edit){ref, drop});
    return lch_transaction_apply(txn, &change, err);
}

lochan_status lch_create_ref(lch_transaction *txn, const lch_ref_request *request,
                             lochan_error *err) {
    lch_ref ref = request->ref;
    if (!*ref.name || (ref.is_tag && strcmp(ref.name, LCH_MAIN_BRANCH) == 0))
        return lch_fail(err, LOCHAN_INVALID, "a %s cannot be called '%s'", ref_kind(ref.is_tag),
                        ref.name);
    const lch_ref *existing;
    LCH_TRY(find_ref(txn->table, ref.name, ref.is_tag, request->must_exist, &existing, err));
    if (existing && request->keep_existing)
        return LOCHAN_OK;
    if (existing && !request->replace && !request->must_exist)
        return lch_fail(err, LOCHAN_INVALID, "the %s %s already exists; use CREATE OR REPLACE",
                        ref_kind(ref.is_tag), ref.name);
    lch_plan_request at = {0};
    LCH_TRY(lch_travel(txn->table, &request->at, &at, err));
    if (!at.version)
        return lch_fail(err, LOCHAN_INVALID, "%s has no version for a %s yet; write to it first",
                        txn->table->label, ref_kind(ref.is_tag));
    if (!ref.is_tag)
        LCH_TRY(lch_check_branch_start(txn, at.version, err));
    ref.version_id = at.version->id;
    return stage_ref(txn, ref, false, err);
}

lochan_status lch_drop_ref(lch_transaction *txn, const char *name, bool is_tag, bool if_exists,
                           lochan_error *err) {
    const lch_ref *existing;
    LCH_TRY(find_ref(txn->table, name, is_tag, !if_exists, &existing, err));
    if (strcmp(name, LCH_MAIN_BRANCH) == 0)
        return lch_fail(err, LOCHAN_INVALID, "the main branch cannot be dropped");
    return existing ? stage_ref(txn, *existing, true, err) : LOCHAN_OK;
}
