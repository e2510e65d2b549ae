/* Compares the two tables rather than walking the commits between them, so it needs no history,
 * trusts no other writer's labels, and serves every format. */
#include "engine/conflict.h"

#include "base/map.h"
#include "engine/rules.h"
#include "engine/transaction.h"

lochan_status lch_conflict(const lch_table *table, const char *what, lochan_error *err) {
    return lch_fail(
        err, LOCHAN_CONFLICT,
        "conflict on %s: another writer %s. Nothing was committed: refresh the table and try again",
        table->label, what);
}

static bool same_schema(const lch_table *a, const lch_table *b) {
    return a->schema_id == b->schema_id && a->last_field_id == b->last_field_id;
}

/* Whether files of the old schema lose nothing under the new one, and break none of its rules. */
static bool still_fits(const lch_field *old, const lch_field *now) {
    size_t kept = 0;
    for (size_t i = 0; i < now->child_count; i++) {
        const lch_field *field = &now->children[i], *was = NULL;
        for (size_t j = 0; !was && j < old->child_count; j++)
            was = old->children[j].id == field->id ? &old->children[j] : NULL;
        kept += was != NULL;
        if (was ? (field->required && !was->required) || !still_fits(was, field)
                : field->required && !field->initial_default.present)
            return false;
    }
    return kept == old->child_count;
}

static bool same_ref(const lch_table *a, const lch_table *b, const char *name) {
    const lch_ref *left = lch_table_ref(a, name), *right = lch_table_ref(b, name);
    return left && right ? left->version_id == right->version_id : left == right;
}

static bool same_current(const lch_table *a, const lch_table *b) {
    return a->current && b->current ? a->current->id == b->current->id : a->current == b->current;
}

static bool same_refs(const lch_table *a, const lch_table *b) {
    for (size_t i = 0; i < b->ref_count; i++)
        if (!same_ref(a, b, b->refs[i].name))
            return false;
    return true;
}

static bool sets_branch(const lch_change *change) {
    for (size_t i = 0; i < change->ref_edit_count; i++)
        if (!change->ref_edits[i].drop && !change->ref_edits[i].ref.is_tag)
            return true;
    return false;
}

static bool expires_what_is_needed(const lch_change *change, const lch_table *before,
                                   const lch_table *now) {
    for (size_t i = 0; i < change->expired_count; i++) {
        if (now->current && now->current->id == change->expired_ids[i])
            return true;
        for (const lch_ref *ref = now->refs; now->ref_count && ref < now->refs + now->ref_count;
             ref++)
            if (ref->version_id == change->expired_ids[i] && !same_ref(before, now, ref->name))
                return true;
    }
    return before->ref_count != now->ref_count;
}

static lochan_status check_metadata(const lch_change *change, const lch_table *before,
                                    const lch_table *now, lochan_error *err) {
    bool redefines = change->schema || change->spec || change->sort_order;
    bool reads = change->has_read || change->removed_count || change->overlay_count;
    bool brings_rows = change->added_count || sets_branch(change);
    if (strcmp(before->identity, now->identity) != 0)
        return lch_conflict(now, "dropped it and made it anew", err);
    if (!same_schema(before, now) &&
        (redefines || reads || (brings_rows && !still_fits(before->schema, now->schema))))
        return lch_conflict(now, "changed its columns", err);
    if (redefines && (before->spec->id != now->spec->id || before->spec_count != now->spec_count ||
                      before->sort_order.id != now->sort_order.id))
        return lch_conflict(now, "changed its partitioning or sort order", err);
    if ((lch_changes_files(change) || redefines || change->constraint_edit_count) &&
        !lch_same_rules(before, now))
        return lch_conflict(
            now, "changed its constraints, generated columns, change feed or append-only setting",
            err);
    for (size_t i = 0; i < change->ref_edit_count; i++)
        if (!same_ref(before, now, change->ref_edits[i].ref.name))
            return lch_conflict(now, "moved the same tag or branch", err);
    if (change->branch && lch_table_ref(before, change->branch) &&
        !lch_table_ref(now, change->branch))
        return lch_conflict(now, "dropped the branch", err);
    /* All branches share the columns, so a rule that was checked against rows must hold on each. */
    if (change->schema && change->has_read && !same_refs(before, now))
        return lch_conflict(now, "changed the rows of a branch", err);
    if (change->operation == LCH_RESTORE && !same_current(before, now))
        return lch_conflict(now, "changed its rows", err);
    if (change->operation == LCH_EXPIRE && expires_what_is_needed(change, before, now))
        return lch_conflict(now, "changed its tags or branches", err);
    return LOCHAN_OK;
}

static lochan_status plan_branch(lch_context *ctx, lch_arena *arena, const lch_table *table,
                                 const char *branch, const struct lch_expr *condition,
                                 lch_plan **out, lochan_error *err) {
    lch_plan_request request = {.schema = table->schema, .condition = condition};
    LCH_TRY(lch_branch_head(table, branch, &request.version, err));
    return lch_table_plan(ctx, arena, table, &request, out, err);
}

static lochan_status check_reads(lch_context *ctx, lch_arena *arena, const lch_change *change,
                                 const lch_table *before, const lch_table *now, lochan_error *err) {
    lch_plan *old, *new;
    lochan_status status =
        plan_branch(ctx, arena, before, change->branch, change->read_condition, &old, err);
    if (status == LOCHAN_NO_SUCH_FILE)
        return lch_conflict(now, "expired the version that was read", err);
    LCH_TRY(status);
    LCH_TRY(plan_branch(ctx, arena, now, change->branch, change->read_condition, &new, err));
    if (lch_slices_fingerprint(old->slices, old->count) !=
        lch_slices_fingerprint(new->slices, new->count))
        return lch_conflict(now, "changed rows that this one had read", err);
    return LOCHAN_OK;
}

static lochan_status check_touched(lch_context *ctx, lch_arena *arena, const lch_change *change,
                                   const lch_table *now, lochan_error *err) {
    lch_plan *plan;
    lch_map live = {0};
    LCH_TRY(plan_branch(ctx, arena, now, change->branch, NULL, &plan, err));
    for (size_t i = 0; i < plan->count; i++)
        LCH_NEED(lch_map_put(&live, arena, lch_span_of(plan->slices[i]->path), plan->slices[i]));
    for (size_t i = 0; i < change->removed_count + change->overlay_count; i++) {
        lch_slice *was = i < change->removed_count
                             ? change->removed[i]
                             : (lch_slice *)change->overlays[i - change->removed_count].slice;
        lch_slice *is = lch_map_get(&live, lch_span_of(was->path));
        if (!is || lch_slices_fingerprint(&was, 1) != lch_slices_fingerprint(&is, 1))
            return lch_conflict(now, "changed files that this one rewrites", err);
    }
    return LOCHAN_OK;
}

lochan_status lch_check_conflict(lch_context *ctx, const lch_change *change,
                                 const lch_table *before, const lch_table *now, lochan_error *err) {
    lch_arena arena = {0};
    lochan_status status = check_metadata(change, before, now, err);
    if (status == LOCHAN_OK && change->has_read)
        status = check_reads(ctx, &arena, change, before, now, err);
    if (status == LOCHAN_OK && (change->removed_count || change->overlay_count))
        status = check_touched(ctx, &arena, change, now, err);
    lch_arena_free(&arena);
    return status;
}
