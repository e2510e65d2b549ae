/* The edits of a schema that have to read the rows. */
#include "engine/evolve.h"
#include "engine/rewrite.h"
#include "engine/rules.h"
#include "expr/cast.h"

static const lch_matching as_copied = {.by_position = true, .keeps_generated = true};

static lochan_status plan_version(lch_transaction *txn, const lch_version *version, lch_plan **out,
                                  lochan_error *err) {
    lch_plan_request request = {.version = version, .schema = txn->table->schema};
    return lch_table_plan(txn->ctx, &txn->arena, txn->table, &request, out, err);
}

static lochan_status pick_column(void *state, const lch_vector *batch, lch_vector **out,
                                 lochan_error *err) {
    const size_t *column = state;
    return LCH_GOT(*out = lch_batch_of(&batch->children[*column], 1, batch->length));
}

static lochan_status discard(void *state, size_t worker, const lch_vector *batch,
                             lochan_error *err) {
    (void)state, (void)worker, (void)batch, (void)err;
    return LOCHAN_OK;
}

static lochan_status check_version(lch_transaction *txn, lch_arena *arena,
                                   const lch_version *version, const lch_field *schema,
                                   size_t column, lochan_error *err) {
    lch_plan *plan;
    LCH_TRY(plan_version(txn, version, &plan, err));
    bool *wanted;
    LCH_NEW(arena, wanted, schema->child_count);
    wanted[column] = true;
    lch_field before = *plan->schema, after = *schema;
    before.children += column;
    after.children += column;
    before.child_count = after.child_count = 1;
    lch_source *rows;
    LCH_TRY(
        lch_scan_open(txn->ctx, arena, plan, &(lch_scan_request){.wanted = wanted}, &rows, err));
    LCH_TRY(lch_source_map(arena, rows, &before, pick_column, &column, &rows, err));
    LCH_TRY(lch_conform(arena, rows, &after, &as_copied, &rows, err));
    return lch_source_consume(txn->ctx, rows, discard, NULL, err);
}

static bool is_side_branch(const lch_ref *ref) {
    return !ref->is_tag && strcmp(ref->name, LCH_MAIN_BRANCH) != 0;
}

lochan_status lch_check_required(lch_transaction *txn, const lch_field *schema, size_t column,
                                 lochan_error *err) {
    const lch_table *table = txn->table;
    lch_arena arena = {0};
    lochan_status status = check_version(txn, &arena, table->current, schema, column, err);
    for (size_t i = 0; status == LOCHAN_OK && i < table->ref_count; i++) {
        const lch_ref *ref = &table->refs[i];
        if (!is_side_branch(ref))
            continue;
        const lch_version *head = lch_table_version(table, ref->version_id);
        status = check_version(txn, &arena, head, schema, column, err);
        status = lch_error_at(err, status, "branch %s", ref->name);
    }
    lch_arena_free(&arena);
    return status;
}

const lch_field *lch_retyped_field(const lch_field *now, const lch_field *then) {
    for (size_t i = 0; i < now->child_count; i++) {
        const lch_field *field = &now->children[i];
        int index = lch_field_child(then, field->name);
        if (index < 0 || lch_field_same_shape(field, &then->children[index]))
            continue;
        const lch_field *old = &then->children[index];
        const lch_field *found = old->id == field->id ? lch_retyped_field(field, old) : field;
        if (found)
            return found;
    }
    return NULL;
}

static bool is_stricter(const lch_field *field, const lch_field *then) {
    const lch_field *old = lch_field_by_id(then, field->id);
    bool stricter = field->required && field->id != LCH_NO_ID && !(old && old->required);
    for (size_t i = 0; !stricter && i < field->child_count; i++)
        stricter = is_stricter(&field->children[i], then);
    return stricter;
}

/* Fails unless rows of the version, which fit `then`, fit the table's schema too. */
static lochan_status check_fit(lch_transaction *txn, const lch_version *version,
                               const lch_field *then, lochan_error *err) {
    const lch_field *schema = txn->table->schema, *retyped = lch_retyped_field(schema, then);
    if (retyped)
        return lch_fail(err, LOCHAN_INVALID, "the column %s differs in type", retyped->name);
    lch_arena arena = {0};
    lochan_status status = LOCHAN_OK;
    for (size_t i = 0; status == LOCHAN_OK && i < schema->child_count; i++)
        if (is_stricter(&schema->children[i], then))
            status = check_version(txn, &arena, version, schema, i, err);
    lch_arena_free(&arena);
    return status;
}

lochan_status lch_check_branch_start(lch_transaction *txn, const lch_version *version,
                                     lochan_error *err) {
    if (!version->schema || version == txn->table->current)
        return LOCHAN_OK;
    return lch_error_at(err, check_fit(txn, version, version->schema, err),
                        "a branch has today's columns, so use a tag or RESTORE for version %lld",
                        (long long)version->id);
}

lochan_status lch_check_side_branches(lch_transaction *txn, const lch_field *before,
                                      lochan_error *err) {
    const lch_table *table = txn->table;
    for (size_t i = 0; i < table->ref_count; i++) {
        const lch_ref *ref = &table->refs[i];
        if (!is_side_branch(ref))
            continue;
        const lch_version *head = lch_table_version(table, ref->version_id);
        LCH_TRY(lch_error_at(
            err, check_fit(txn, head, before, err),
            "the branch %s would not fit the new columns, so drop it or keep it as a tag",
            ref->name));
    }
    return LOCHAN_OK;
}

static lochan_status convert_batch(void *state, const lch_vector *batch, lch_vector **out,
                                   lochan_error *err) {
    const lch_retyping *retyping = state;
    const lch_field *to = &retyping->schema->children[retyping->column];
    lch_vector *cast;
    lochan_status status =
        lch_cast(batch->children[retyping->column], to, LCH_CAST_EXACT, &cast, err);
    LCH_TRY(lch_error_at(err, status, "column '%s'", to->name));
    *out = lch_batch_of(batch->children, batch->child_count, batch->length);
    lch_vector_release(*out ? (*out)->children[retyping->column] : cast);
    LCH_NEED(*out);
    (*out)->children[retyping->column] = cast;
    return LOCHAN_OK;
}

/* Casts that drop part of nearly every value, and never fail. */
static bool loses_values(const lch_field *from, const lch_field *to) {
    bool loses = (lch_is_number(from->type) && to->type.kind == LCH_BOOL) ||
                 (from->type.kind == LCH_TIMESTAMP && to->type.kind == LCH_TIME);
    for (size_t i = 0; !loses && i < LCH_MIN(from->child_count, to->child_count); i++)
        loses = loses_values(&from->children[i], &to->children[i]);
    return loses;
}

static lochan_status convert_rows(lch_arena *arena, const lch_retyping *retyping, lch_source **rows,
                                  lochan_error *err) {
    const lch_field *from = &(*rows)->schema->children[retyping->column];
    const lch_field *to = &retyping->schema->children[retyping->column];
    if (loses_values(from, to))
        return lch_fail(err, LOCHAN_INVALID,
                        "this change of type would lose values of column %s; add a column, and "
                        "fill it with UPDATE and CAST",
                        to->name);
    LCH_TRY(
        lch_error_at(err, lch_need_cast(from, to, LCH_CAST_EXACT, err), "column '%s'", to->name));
    LCH_TRY(
        lch_source_map(arena, *rows, retyping->schema, convert_batch, (void *)retyping, rows, err));
    return lch_conform(arena, *rows, retyping->schema, &as_copied, rows, err);
}

/* Points a user of the old field at the new one. `*type` is set only if it was such a user. */
static lochan_status follow_field(const lch_retyping *retyping, int32_t *source_id,
                                  lch_transform transform, lch_type *type, lochan_error *err) {
    if (*source_id == retyping->old_id)
        *source_id = retyping->new_id;
    const lch_field *source = lch_field_by_id(retyping->schema, *source_id);
    lochan_status status = source ? lch_transform_check(transform, source->type, err)
                                  : lch_fail(err, LOCHAN_INVALID, "it needs a field that would go");
    LCH_TRY(lch_error_at(err, status, "change the table's partitioning or sort order first"));
    *type = lch_transform_result(transform, source->type);
    return LOCHAN_OK;
}

static lochan_status follow_layout(lch_transaction *txn, const lch_retyping *retyping,
                                   lch_change *change, lochan_error *err) {
    const lch_table *table = txn->table;
    lch_spec *spec;
    LCH_NEW(&txn->arena, spec, 1);
    for (size_t i = 0; i < table->spec->count; i++) {
        lch_partition_field field = table->spec->fields[i];
        if (!lch_partition_is_listed(&field))
            continue;
        LCH_TRY(follow_field(retyping, &field.source_id, field.transform, &field.type, err));
        if (field.source_id == retyping->new_id) {
            field.id = LCH_NO_ID;
            change->spec = spec;
        }
        LCH_PUSH(&txn->arena, spec->fields, spec->count, field);
    }
    lch_sort_order *order;
    LCH_NEW(&txn->arena, order, 1);
    for (size_t i = 0; i < table->sort_order.count; i++) {
        lch_sort_field field = table->sort_order.fields[i];
        lch_type type;
        LCH_TRY(follow_field(retyping, &field.source_id, field.transform, &type, err));
        if (field.source_id == retyping->new_id)
            change->sort_order = order;
        LCH_PUSH(&txn->arena, order->fields, order->count, field);
    }
    return LOCHAN_OK;
}

static lochan_status write_retyped(lch_transaction *txn, lch_arena *arena,
                                   const lch_retyping *retyping, lch_write_result *result,
                                   lochan_error *err) {
    lch_plan *plan;
    lch_source *rows;
    LCH_TRY(plan_version(txn, txn->table->current, &plan, err));
    LCH_TRY(lch_scan_open(txn->ctx, arena, plan, &(lch_scan_request){0}, &rows, err));
    LCH_TRY(convert_rows(arena, retyping, &rows, err));

    lch_change edit = {.operation = LCH_ALTER,
                       .schema = retyping->schema,
                       .rewrites_rows = true,
                       .has_read = true};
    LCH_TRY(follow_layout(txn, retyping, &edit, err));
    LCH_TRY(lch_transaction_apply(txn, &edit, err));
    if (!plan->count)
        return LOCHAN_OK;
    lch_change change;
    LCH_TRY(lch_change_begin(txn, LCH_OVERWRITE, NULL, &change, err));
    change.removed = plan->slices;
    change.removed_count = plan->count;
    LCH_TRY(lch_write_files(txn, rows, &change, err));
    change.rows.copied = lch_rows_added(&change);
    return lch_change_finish(txn, &change, result, err);
}

lochan_status lch_rewrite_type(lch_transaction *txn, const lch_retyping *retyping,
                               lch_write_result *result, lochan_error *err) {
    LCH_TRY(lch_need_changeable(txn->table, err));
    /* Branches share the schema, so the column would read as NULL on the others. */
    for (size_t i = 0; i < txn->table->ref_count; i++)
        if (is_side_branch(&txn->table->refs[i]))
            return lch_fail(err, LOCHAN_INVALID,
                            "this change of type rewrites the rows, and would leave the branch %s "
                            "behind; drop the branch, or keep it as a tag",
                            txn->table->refs[i].name);
    lch_arena arena = {0};
    const lch_table *before = txn->table;
    lochan_status status = write_retyped(txn, &arena, retyping, result, err);
    lch_arena_free(&arena);
    LCH_TRY(status);
    return lch_move_former_names(txn, before, retyping->old_id, retyping->new_id, err);
}
