/* The steps of VACUUM and PURGE, in the order that makes them safe beside other writers. */
#include "base/system.h"
#include "engine/expire.h"
#include "engine/sweep.h"
#include "engine/unversioned.h"

#define HOUR_MS INT64_C(3600000)
#define DEFAULT_RETENTION_MS (168 * HOUR_MS)
/* A younger file that is not committed may belong to a writer that is still running. */
#define YOUNGEST_ORPHAN_MS (24 * HOUR_MS)

/* A converted table disowns its files to hold other engines off, and goes by its records. */
static lochan_status read_policy(lch_context *ctx, const lch_table *table, lch_write_policy *policy,
                                 lochan_error *err) {
    lch_sharing sharing = {0};
    LCH_TRY(table->format->write_policy(table, policy, err));
    if (!policy->owns_files)
        LCH_TRY(lch_sharing_of(ctx, table, &sharing, err));
    policy->owns_files |= sharing.borrows;
    return LOCHAN_OK;
}

static lochan_status check_owner(lch_context *ctx, const lch_table *table, lch_write_policy *policy,
                                 lochan_error *err) {
    LCH_TRY(read_policy(ctx, table, policy, err));
    if (!policy->owns_files)
        return lch_fail(err, LOCHAN_INVALID,
                        "cannot remove files of %s: its properties say that it does not own them",
                        table->label);
    return LOCHAN_OK;
}

static lochan_status choose_retention(lch_context *ctx, const lch_table *table,
                                      const lch_vacuum_request *request, int64_t *out,
                                      lochan_error *err) {
    lch_write_policy policy;
    LCH_TRY(check_owner(ctx, table, &policy, err));
    int64_t own = policy.retention_ms >= 0 ? policy.retention_ms : DEFAULT_RETENTION_MS;
    *out = request->retention_ms >= 0 ? request->retention_ms : own;
    if (*out < LCH_MIN(own, DEFAULT_RETENTION_MS) && !request->force)
        return lch_fail(err, LOCHAN_INVALID,
                        "a retention under %g hours can remove files that running queries and "
                        "time travel need; lower the table's own retention, or add FORCE",
                        (double)LCH_MIN(own, DEFAULT_RETENTION_MS) / (double)HOUR_MS);
    return LOCHAN_OK;
}

typedef struct {
    lch_sweep *files;
    const lch_vacuum_request *request;
    lch_vacuum_result *result;
    int64_t retention_ms, now_ms;
} vacuum;

static lochan_status stage_expiry(lch_transaction *txn, void *state, lochan_error *err) {
    vacuum *work = state;
    LCH_TRY(choose_retention(txn->ctx, txn->table, work->request, &work->retention_ms, err));
    LCH_TRY(lch_sweep_note_reachable(work->files, txn->table, &work->files->committed, err));
    return lch_expire(txn, work->retention_ms, work->now_ms, &work->result->versions_expired, err);
}

static lochan_status rehearse(vacuum *work, lochan_error *err) {
    lch_sweep *files = work->files;
    lch_transaction *txn = NULL;
    lochan_status status;
    LCH_CHECK(lch_transaction_begin(files->ctx, files->table, &txn, err));
    LCH_CHECK(stage_expiry(txn, work, err));
    LCH_CHECK(lch_sweep_list(files, err));
    status = lch_sweep_note_reachable(files, txn->table, &files->needed, err);
done:
    lch_transaction_free(txn);
    return status;
}

static lochan_status reload(lch_sweep *files, lochan_error *err) {
    const lch_table *table = files->table;
    lch_table *newest;
    LCH_TRY(table->format->load(files->ctx, &table->address, table, &newest, err));
    LCH_TRY(lch_table_defer(files->arena, newest, err));
    if (strcmp(newest->identity, table->identity) != 0)
        return lch_fail(err, LOCHAN_CONFLICT, "%s was dropped and made again", table->label);
    files->table = newest;
    return LOCHAN_OK;
}

static lochan_status expire(vacuum *work, lochan_error *err) {
    lch_sweep *files = work->files;
    lch_table *expired;
    LCH_TRY(lch_transact(files->ctx, files->table, true, stage_expiry, work, &expired, err));
    lch_table_release(expired);
    /* In this order, every listed file that has been committed is known to the table. */
    LCH_TRY(lch_sweep_list(files, err));
    LCH_TRY(reload(files, err));
    return lch_sweep_note_reachable(files, files->table, &files->needed, err);
}

static lochan_status reload_to_clean(vacuum *work, lochan_error *err) {
    lch_sweep *files = work->files;
    LCH_TRY(lch_need_writable(files->table, err));
    LCH_TRY(reload(files, err));
    LCH_TRY(lch_need_writable(files->table, err));
    return choose_retention(files->ctx, files->table, work->request, &work->retention_ms, err);
}

/* For a format whose log stays: what is needed goes by when files left the table. */
static lochan_status consult_log(vacuum *work, lochan_error *err) {
    lch_sweep *files = work->files;
    /* In this order, every listed file that has been committed is known to the table. */
    LCH_TRY(lch_sweep_list(files, err));
    LCH_TRY(reload_to_clean(work, err));
    const lch_table *table = files->table;
    LCH_TRY(lch_sweep_note_reachable(files, table, &files->committed, err));
    const char **paths = NULL;
    size_t count = 0;
    LCH_TRY(table->format->retained_files(files->ctx, files->arena, table,
                                          work->now_ms - work->retention_ms, &paths, &count, err));
    return lch_sweep_note(files, paths, count, &files->needed, err);
}

static lochan_status consult_versions(vacuum *work, lochan_error *err) {
    if (!work->files->table->can.read_only)
        LCH_TRY(reload(work->files, err));
    return work->request->dry_run ? rehearse(work, err) : expire(work, err);
}

static lochan_status leave_to_format(vacuum *work, lochan_error *err) {
    lch_sweep *files = work->files;
    LCH_TRY(reload_to_clean(work, err));
    const lch_table *table = files->table;
    lch_cleaning done = {work->now_ms - work->retention_ms, work->request->dry_run};
    LCH_TRY(table->format->clean(files->ctx, files->arena, table, &done, err));
    *work->result = (lch_vacuum_result){(lch_table *)done.table, done.versions_expired, done.bytes,
                                        done.paths, done.path_count};
    return LOCHAN_OK;
}

lochan_status lch_vacuum(lch_context *ctx, lch_arena *arena, const lch_table *table,
                         const lch_vacuum_request *request, lch_vacuum_result *out,
                         lochan_error *err) {
    *out = (lch_vacuum_result){0};
    LCH_TRY(lch_need_history(table, "VACUUM", err));
    lch_sweep files = {.ctx = ctx, .arena = arena, .table = table};
    vacuum work = {.files = &files, .request = request, .result = out};
    work.now_ms = lch_wall_clock_ms();
    if (table->format->clean)
        return leave_to_format(&work, err);
    LCH_TRY(table->format->retained_files ? consult_log(&work, err) : consult_versions(&work, err));
    out->table = (lch_table *)files.table;
    int64_t youngest = LCH_MAX(work.retention_ms, YOUNGEST_ORPHAN_MS);
    LCH_TRY(lch_sweep_choose(&files, work.now_ms - youngest, out, err));
    if (request->dry_run)
        return LOCHAN_OK;
    return lch_sweep_remove(&files, err);
}

lochan_status lch_purge(lch_context *ctx, const lch_table *table, lochan_error *err) {
    lch_write_policy policy;
    LCH_TRY(read_policy(ctx, table, &policy, err));
    if (!policy.owns_files) {
        lch_notice(ctx, "the files of %s are left: its properties say that it does not own them",
                   table->label);
        return LOCHAN_OK;
    }
    lch_arena arena = {0};
    lochan_status status =
        lch_sweep_purge(&(lch_sweep){.ctx = ctx, .arena = &arena, .table = table}, err);
    lch_arena_free(&arena);
    return status;
}
