/* An upsert is a MERGE on the key columns. */
#include "engine/identity.h"
#include "engine/row_change.h"
#include "expr/expr.h"

static const lch_expr *same_on_both_sides(lch_arena *arena, const char *column) {
    const char *target[] = {"target", column}, *source[] = {"source", column};
    return lch_expr_binary(arena, "<=>", lch_expr_path(arena, target, 2),
                           lch_expr_path(arena, source, 2));
}

/* Gives the source the table's names and types. Columns that it lacks keep their values. */
static lochan_status conform_source(lch_transaction *txn, lch_source *source, lch_source **out,
                                    lochan_error *err) {
    const lch_field *table = txn->table->schema;
    lch_field *given;
    LCH_NEW(&txn->arena, given, 1);
    *given = (lch_field){.name = "", .type = LCH_TYPE(LCH_STRUCT)};
    bool *present;
    LCH_NEW(&txn->arena, present, table->child_count);
    for (size_t i = 0; i < source->schema->child_count; i++) {
        size_t column;
        LCH_TRY(lch_field_need_child(table, source->schema->children[i].name, &column, err));
        present[column] = true;
    }
    for (size_t i = 0; i < table->child_count; i++)
        if (present[i])
            LCH_PUSH(&txn->arena, given->children, given->child_count, table->children[i]);
    return lch_conform(&txn->arena, source, given, &(lch_matching){.keeps_generated = true}, out,
                       err);
}

static lochan_status match_keys(lch_arena *arena, const lch_field *schema,
                                const lch_upsert_request *request, bool *is_key,
                                const lch_expr **on, lochan_error *err) {
    if (!request->key_count)
        return lch_fail(err, LOCHAN_INVALID, "an upsert needs the columns of its key");
    const lch_expr **tests;
    LCH_NEW(arena, tests, request->key_count);
    for (size_t i = 0; i < request->key_count; i++) {
        size_t column;
        lochan_status status = lch_field_need_child(schema, request->keys[i], &column, err);
        LCH_TRY(lch_error_at(err, status, "the key of the rows to upsert"));
        if (lch_is_nested(schema->children[column].type))
            return lch_fail(err, LOCHAN_INVALID, "%s is nested, so it cannot be part of a key",
                            request->keys[i]);
        is_key[column] = true;
        tests[i] = same_on_both_sides(arena, schema->children[column].name);
    }
    *on =
        request->key_count == 1 ? tests[0] : lch_expr_call(arena, "and", tests, request->key_count);
    return LCH_GOT(*on);
}

static lochan_status find_changed(lch_arena *arena, const lch_field *schema, const bool *is_key,
                                  const lch_expr **out, lochan_error *err) {
    const lch_expr **tests = NULL;
    size_t count = 0;
    LCH_PUSH(arena, tests, count, lch_expr_bool(arena, true));
    for (size_t i = 0; i < schema->child_count; i++)
        if (!is_key[i] && !schema->children[i].stamped)
            LCH_PUSH(arena, tests, count, same_on_both_sides(arena, schema->children[i].name));
    const lch_expr *same = count == 1 ? tests[0] : lch_expr_call(arena, "and", tests, count);
    return LCH_GOT(*out = lch_expr_unary(arena, "not", same));
}

static lochan_status merge_by_keys(lch_transaction *txn, const lch_upsert_request *request,
                                   const lch_write_options *options, lch_write_result *result,
                                   lochan_error *err) {
    lch_arena *arena = &txn->arena;
    lch_merge_clause clauses[2];
    lch_merge_request merge = {.target_alias = "target",
                               .source_alias = "source",
                               .clauses = clauses,
                               .unique_source = true};
    LCH_TRY(conform_source(txn, request->source, &merge.source, err));
    const lch_field *schema = merge.source->schema;
    bool *is_key;
    LCH_NEW(arena, is_key, schema->child_count);
    LCH_TRY(match_keys(arena, schema, request, is_key, &merge.on, err));

    lch_assignment *assignments = NULL;
    size_t count = 0;
    for (size_t i = 0; i < schema->child_count; i++) {
        const char *path[] = {"source", schema->children[i].name};
        lch_assignment assignment = {{&schema->children[i].name, 1}, lch_expr_path(arena, path, 2)};
        LCH_NEED(assignment.value);
        if (!schema->children[i].stamped)
            LCH_PUSH(arena, assignments, count, assignment);
    }
    lch_merge_clause update = {.when = LCH_WHEN_MATCHED,
                               .then = LCH_THEN_UPDATE,
                               .assignments = assignments,
                               .assignment_count = count};
    lch_merge_clause insert = update;
    insert.when = LCH_WHEN_NOT_MATCHED;
    insert.then = LCH_THEN_INSERT;
    LCH_TRY(find_changed(arena, schema, is_key, &update.condition, err));
    if (!request->skip_updates)
        clauses[merge.clause_count++] = update;
    if (!request->skip_inserts)
        clauses[merge.clause_count++] = insert;
    if (!merge.clause_count)
        return lch_fail(err, LOCHAN_INVALID, "an upsert must update or insert, or do both");
    return lch_merge(txn, &merge, options, result, err);
}

static bool has_every_column(const lch_field *table, const lch_field *source) {
    for (size_t i = 0; i < table->child_count; i++)
        if (!table->children[i].stamped && lch_field_child(source, table->children[i].name) < 0)
            return false;
    return true;
}

/* A record key is unique only within a partition, so those of its columns that the rows have are
 * matched too. */
static lochan_status add_partition_keys(lch_transaction *txn, lch_upsert_request *request,
                                        lochan_error *err) {
    const lch_table *table = txn->table;
    const char **names = NULL;
    size_t count = 0;
    for (size_t i = 0; i < table->schema->child_count; i++) {
        const lch_field *column = &table->schema->children[i];
        bool matched = lch_column_holds(column, table->keying->key_ids, table->keying->key_count);
        for (size_t k = 0; !matched && k < table->spec->count; k++)
            matched = table->spec->fields[k].source_id == column->id &&
                      table->spec->fields[k].transform.kind == LCH_IDENTITY &&
                      lch_field_child(request->source->schema, column->name) >= 0;
        if (matched)
            LCH_PUSH(&txn->arena, names, count, column->name);
    }
    request->keys = names;
    request->key_count = count;
    return LOCHAN_OK;
}

lochan_status lch_upsert(lch_transaction *txn, const lch_upsert_request *request,
                         const lch_write_options *options, lch_write_result *result,
                         lochan_error *err) {
    const lch_table *table = txn->table;
    bool by_record_key = lch_is_record_key(table, request->keys, request->key_count);
    lch_upsert_request wanted = *request;
    if (by_record_key && !request->skip_updates && !request->skip_inserts &&
        has_every_column(table->schema, request->source->schema)) {
        LCH_TRY(
            lch_conform(&txn->arena, request->source, table->schema, NULL, &wanted.source, err));
        return lch_append(txn, wanted.source, options, result, err);
    }
    if (by_record_key)
        LCH_TRY(add_partition_keys(txn, &wanted, err));
    return merge_by_keys(txn, &wanted, options, result, err);
}
