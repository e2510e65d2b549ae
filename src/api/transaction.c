#include "api/arguments.h"

#include "api/write_options.h"
#include "column/arrow.h"
#include "engine/maintain.h"

#define ROW_OPTIONS "merge-schema " LCH_WRITE_OPTIONS

struct lochan_transaction {
    lch_arena *arena; /* owns this, and the arenas of the operations */
    lochan_table *handle;
    lch_table *base;
    lch_transaction *txn;
    lch_write_result result;
    enum { OPEN, FAILED, COMMITTED } state;
};

static lochan_status begin(lch_call *call, lochan_table *table, lochan_transaction **out,
                           lochan_error *err) {
    lochan_transaction *transaction;
    LCH_NEW(call->arena, transaction, 1);
    LCH_TRY(lch_call_table(call, table, &transaction->base, err));
    LCH_TRY(lch_transaction_begin(call->ctx, transaction->base, &transaction->txn, err));
    atomic_fetch_add(&table->references, 1);
    transaction->handle = table;
    transaction->arena = call->arena;
    call->arena = NULL;
    *out = transaction;
    return LOCHAN_OK;
}

lochan_status lochan_transaction_begin(lochan_table *table, lochan_transaction **out,
                                       lochan_error *error) {
    lch_call call;
    if (lch_call_begin(&call, table->catalog, error))
        call.status = begin(&call, table, out, call.err);
    return lch_call_end(&call);
}

void lochan_transaction_free(lochan_transaction *transaction) {
    if (!transaction)
        return;
    lch_transaction_free(transaction->txn);
    lochan_table_free(transaction->handle);
    lch_arena_free(transaction->arena);
}

/* A call on a transaction. */
typedef struct {
    lch_call call;
    lochan_transaction *transaction;
    lch_transaction *txn; /* set once the call's arena is certain to be kept */
    lch_arena **kept;
    lch_write_options write;
    lch_write_result *result;
} operation;

static void free_kept_arena(void *slot) {
    lch_arena *arena = *(lch_arena **)slot;
    if (arena)
        lch_arena_free(arena);
}

/* Staged changes point into the call's arena, so the transaction keeps it. */
static lochan_status join(operation *op, const char *const *options, const char *known,
                          lochan_error *err) {
    lochan_transaction *transaction = op->transaction;
    if (transaction->state != OPEN)
        return lch_fail(err, LOCHAN_INVALID, "the transaction %s; begin another",
                        transaction->state == FAILED ? "has failed" : "is already committed");
    LCH_NEW(transaction->arena, op->kept, 1);
    LCH_NEED(lch_arena_defer(transaction->arena, free_kept_arena, op->kept));
    op->txn = transaction->txn;
    op->txn->ctx = op->call.ctx;
    op->result = &transaction->result;
    LCH_TRY(lch_call_options(&op->call, options, known, err));
    LCH_TRY(lch_call_write_options(&op->call, &op->write, err));
    bool merge_schema;
    LCH_TRY(lch_options_bool(&op->call.options, "merge-schema", false, &merge_schema, err));
    return merge_schema ? lch_merge_schema(op->txn, op->call.rows->schema, err) : LOCHAN_OK;
}

static bool begin_operation(operation *op, lochan_transaction *transaction,
                            const char *const *options, const char *known, lochan_error *error) {
    *op = (operation){.transaction = transaction};
    if (lch_call_begin(&op->call, transaction->handle->catalog, error))
        op->call.status = join(op, options, known, op->call.err);
    return op->call.status == LOCHAN_OK;
}

static bool begin_operation_with(operation *op, lochan_transaction *transaction,
                                 struct ArrowArrayStream *rows, const char *const *options,
                                 const char *known, lochan_error *error) {
    *op = (operation){.transaction = transaction};
    if (lch_call_begin_with(&op->call, transaction->handle->catalog, rows, error))
        op->call.status = join(op, options, known, op->call.err);
    return op->call.status == LOCHAN_OK;
}

static lochan_status end_operation(operation *op) {
    if (op->txn) {
        op->call.status = lch_transaction_failure(op->txn, op->call.status, op->call.err);
        *op->kept = op->call.arena;
        op->call.arena = NULL;
    }
    if (op->call.status != LOCHAN_OK && op->transaction->state == OPEN)
        op->transaction->state = FAILED;
    return lch_call_end(&op->call);
}

static lochan_status commit(operation *op, lochan_error *err) {
    lch_table *committed;
    LCH_TRY(lch_transaction_commit(op->txn, &committed, err));
    op->transaction->state = COMMITTED;
    lch_table_handle_move(op->transaction->handle, op->transaction->base, committed);
    return LOCHAN_OK;
}

lochan_status lochan_transaction_commit(lochan_transaction *transaction, lochan_error *error) {
    operation op;
    if (begin_operation(&op, transaction, NULL, "", error))
        op.call.status = commit(&op, op.call.err);
    return end_operation(&op);
}

static lochan_status conformed_rows(operation *op, lch_source **out, lochan_error *err) {
    return lch_conform(op->call.arena, op->call.rows, op->txn->table->schema, &(lch_matching){0},
                       out, err);
}

static lochan_status append(operation *op, lochan_error *err) {
    lch_source *rows;
    LCH_TRY(conformed_rows(op, &rows, err));
    return lch_append(op->txn, rows, &op->write, op->result, err);
}

lochan_status lochan_transaction_append(lochan_transaction *transaction,
                                        struct ArrowArrayStream *rows, const char *const *options,
                                        lochan_error *error) {
    operation op;
    if (begin_operation_with(&op, transaction, rows, options, ROW_OPTIONS, error))
        op.call.status = append(&op, op.call.err);
    return end_operation(&op);
}

static lochan_status overwrite(operation *op, lochan_error *err) {
    lch_overwrite_request request = {0};
    LCH_TRY(lch_call_filter(&op->call, &request.where.condition, err));
    LCH_TRY(lch_options_bool(&op->call.options, "dynamic", false, &request.dynamic, err));
    if (request.dynamic && request.where.condition)
        return lch_fail(err, LOCHAN_INVALID, "give only one of filter and dynamic");
    LCH_TRY(conformed_rows(op, &request.rows, err));
    return lch_overwrite(op->txn, &request, &op->write, op->result, err);
}

lochan_status lochan_transaction_overwrite(lochan_transaction *transaction,
                                           struct ArrowArrayStream *rows,
                                           const char *const *options, lochan_error *error) {
    operation op;
    if (begin_operation_with(&op, transaction, rows, options, "filter dynamic " ROW_OPTIONS, error))
        op.call.status = overwrite(&op, op.call.err);
    return end_operation(&op);
}

static lochan_status delete_rows(operation *op, lochan_error *err) {
    lch_where where = {0};
    LCH_TRY(lch_call_filter(&op->call, &where.condition, err));
    return lch_delete(op->txn, &where, &op->write, op->result, err);
}

lochan_status lochan_transaction_delete(lochan_transaction *transaction, const char *const *options,
                                        lochan_error *error) {
    operation op;
    if (begin_operation(&op, transaction, options, "filter " LCH_WRITE_OPTIONS, error))
        op.call.status = delete_rows(&op, op.call.err);
    return end_operation(&op);
}

lochan_status lochan_transaction_update(lochan_transaction *transaction, const char *assignments,
                                        const char *const *options, lochan_error *error) {
    operation op;
    if (begin_operation(&op, transaction, options, "filter " LCH_WRITE_OPTIONS, error))
        op.call.status = lch_sql_update(op.txn, assignments, lch_call_option(&op.call, "filter"),
                                        &op.write, op.result, op.call.err);
    return end_operation(&op);
}

static lochan_status upsert(operation *op, const char *key, lochan_error *err) {
    lch_upsert_request request = {.source = op->call.rows};
    bool update, insert;
    LCH_TRY(lch_parse_key_columns(op->call.arena, key, &request.keys, &request.key_count, err));
    LCH_TRY(lch_options_bool(&op->call.options, "update", true, &update, err));
    LCH_TRY(lch_options_bool(&op->call.options, "insert", true, &insert, err));
    request.skip_updates = !update;
    request.skip_inserts = !insert;
    return lch_upsert(op->txn, &request, &op->write, op->result, err);
}

lochan_status lochan_transaction_upsert(lochan_transaction *transaction,
                                        struct ArrowArrayStream *rows, const char *key,
                                        const char *const *options, lochan_error *error) {
    operation op;
    if (begin_operation_with(&op, transaction, rows, options, "update insert " ROW_OPTIONS, error))
        op.call.status = upsert(&op, key, op.call.err);
    return end_operation(&op);
}

lochan_status lochan_transaction_merge(lochan_transaction *transaction,
                                       struct ArrowArrayStream *rows, const char *on,
                                       const char *clauses, const char *const *options,
                                       lochan_error *error) {
    operation op;
    if (begin_operation_with(&op, transaction, rows, options,
                             "target-alias source-alias " LCH_WRITE_OPTIONS, error)) {
        lch_sql_merge_request request = {op.call.rows, lch_call_option(&op.call, "target-alias"),
                                         lch_call_option(&op.call, "source-alias"), on, clauses};
        op.call.status = lch_sql_merge(op.txn, &request, &op.write, op.result, op.call.err);
    }
    return end_operation(&op);
}

lochan_status lochan_transaction_add_files(lochan_transaction *transaction,
                                           const char *const *paths, const char *const *options,
                                           lochan_error *error) {
    operation op;
    if (begin_operation(&op, transaction, options, LCH_WRITE_OPTIONS, error))
        op.call.status =
            lch_add_files(op.txn, paths, lch_list_length(paths), &op.write, op.result, op.call.err);
    return end_operation(&op);
}

lochan_status lochan_transaction_alter(lochan_transaction *transaction, const char *clauses,
                                       lochan_error *error) {
    operation op;
    if (begin_operation(&op, transaction, NULL, "", error))
        op.call.status = lch_sql_alter(op.txn, clauses, op.call.err);
    return end_operation(&op);
}

static lochan_status merge_schema(operation *op, const struct ArrowSchema *schema,
                                  lochan_error *err) {
    lch_field incoming;
    LCH_TRY(lch_schema_import(op->call.arena, schema, &incoming, err));
    return lch_merge_schema(op->txn, &incoming, err);
}

lochan_status lochan_transaction_merge_schema(lochan_transaction *transaction,
                                              const struct ArrowSchema *schema,
                                              lochan_error *error) {
    operation op;
    if (begin_operation(&op, transaction, NULL, "", error))
        op.call.status = merge_schema(&op, schema, op.call.err);
    return end_operation(&op);
}

lochan_status lochan_transaction_describe(lochan_transaction *transaction, const char *fact,
                                          char **out, lochan_error *error) {
    lch_call call;
    if (lch_call_begin(&call, NULL, error))
        call.status = lch_table_fact(&call, transaction->txn->table, fact, out, call.err);
    return lch_call_end(&call);
}

int64_t lochan_transaction_count(const lochan_transaction *transaction, lochan_count count) {
    const lch_write_result *result = &transaction->result;
    switch (count) {
    case LOCHAN_ROWS_INSERTED:
        return result->rows_inserted;
    case LOCHAN_ROWS_UPDATED:
        return result->rows_updated;
    case LOCHAN_ROWS_DELETED:
        return result->rows_deleted;
    default:
        return 0;
    }
}
