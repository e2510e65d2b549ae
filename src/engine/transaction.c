#include "engine/transaction.h"

#include "base/system.h"
#include "engine/conflict.h"
#include "engine/feed.h"
#include "engine/tiny_files.h"
#include "table/keyed.h"

#define FIRST_BACKOFF_US 2000
#define LONGEST_BACKOFF_US 250000

typedef struct lch_step {
    lch_change change;
    const lch_table *before; /* what it was worked out from */
    lch_terms terms;
} step;

lochan_status lch_need_writable(const lch_table *table, lochan_error *err) {
    if (table->can.read_only)
        return lch_fail(err, LOCHAN_UNSUPPORTED, "%s is read-only: %s", table->label,
                        table->can.read_only);
    return LOCHAN_OK;
}

lochan_status lch_transaction_begin(lch_context *ctx, const lch_table *table, lch_transaction **out,
                                    lochan_error *err) {
    LCH_TRY(lch_need_writable(table, err));
    lch_transaction *txn;
    LCH_NEED(txn = lch_alloc(sizeof *txn));
    *txn = (lch_transaction){ctx, lch_table_retain(table)};
    txn->keyed = table->format->keyed;
    lch_written_init(&txn->written);
    lochan_status status = lch_table_defer(&txn->arena, txn->table, err);
    if (status == LOCHAN_OK)
        *out = txn;
    else
        lch_transaction_free(txn);
    return status;
}

static lochan_status reload(lch_context *ctx, const lch_table *table, lch_table **out,
                            lochan_error *err) {
    return table->format->load(ctx, &table->address, table, out, err);
}

/* A first change cannot be staged on a version that another writer has since expired. That is a
 * lost race like any other, so the change moves to the newest version if it still holds there. */
static lochan_status move_past_expiry(lch_transaction *txn, const lch_change *change,
                                      lochan_error *err) {
    lch_table *newest;
    LCH_TRY(reload(txn->ctx, txn->table, &newest, err));
    LCH_TRY(lch_table_defer(&txn->arena, newest, err));
    if (lch_table_version(newest, txn->table->current->id))
        return LOCHAN_OK; /* the file is missing for another reason, which staging will tell */
    LCH_TRY(lch_need_writable(newest, err));
    LCH_TRY(lch_check_conflict(txn->ctx, change, txn->table, newest, err));
    txn->table = newest;
    return LOCHAN_OK;
}

static lochan_status stage(lch_transaction *txn, const lch_change *change, lch_table **out,
                           lochan_error *err) {
    const lch_format *format = txn->table->format;
    lochan_status status = format->stage(txn->ctx, txn->table, change, &txn->written, out, err);
    if (status != LOCHAN_NO_SUCH_FILE || txn->step_count || !txn->table->current)
        return status;
    lch_written_lose_attempt(&txn->written);
    LCH_TRY(move_past_expiry(txn, change, err));
    return format->stage(txn->ctx, txn->table, change, &txn->written, out, err);
}

lochan_status lch_transaction_apply_on(lch_transaction *txn, const lch_change *change,
                                       const lch_terms *terms, lochan_error *err) {
    lch_table *staged;
    LCH_TRY(stage(txn, change, &staged, err));
    LCH_TRY(lch_table_defer(&txn->arena, staged, err));
    LCH_PUSH(&txn->arena, txn->steps, txn->step_count, (step){*change, txn->table, *terms});
    txn->table = staged;
    return LOCHAN_OK;
}

lochan_status lch_transaction_apply(lch_transaction *txn, const lch_change *change,
                                    lochan_error *err) {
    return lch_transaction_apply_on(txn, change, &(lch_terms){0}, err);
}

lochan_status lch_transaction_announce(lch_transaction *txn, lch_operation operation,
                                       lochan_error *err) {
    if (txn->written.native)
        return LOCHAN_OK;
    return txn->table->format->keyed->begin(txn->ctx, txn->table, operation, &txn->written, err);
}

static void end_write(lch_transaction *txn) {
    lch_written_remove(txn->ctx, &txn->written, LCH_FROM_LOST_ATTEMPT);
    if (!txn->keep_files) {
        lch_written_remove(txn->ctx, &txn->written, LCH_FOR_ATTEMPT);
        lch_written_remove(txn->ctx, &txn->written, LCH_FOR_TRANSACTION);
    }
    if (txn->written.native && txn->keyed)
        txn->keyed->end(txn->ctx, &txn->written, !txn->keep_files);
    txn->written.native = NULL;
}

void lch_transaction_free(lch_transaction *txn) {
    if (!txn)
        return;
    end_write(txn);
    lch_written_free(&txn->written);
    lch_arena_free(&txn->arena);
    lch_free(txn);
}

typedef struct {
    int64_t started_us, longest_us;
} backoff;

/* Sleeps for a random time that grows with each loss. Past the table's time limit it leaves the
 * conflict in `err` standing. */
static lochan_status back_off(lch_context *ctx, const lch_table *table, backoff *state,
                              lochan_error *err) {
    lch_write_policy policy;
    LCH_TRY(table->format->write_policy(table, &policy, err));
    int64_t now = lch_steady_clock_us();
    if (!state->longest_us)
        *state = (backoff){now, FIRST_BACKOFF_US};
    if ((now - state->started_us) / 1000 >= policy.commit_timeout_ms)
        return lch_error_at(err, LOCHAN_CONFLICT,
                            "gave up after the table's time limit for retries");
    lch_sleep_us((int64_t)(lch_random() % (uint64_t)state->longest_us));
    state->longest_us = LCH_MIN(2 * state->longest_us, LONGEST_BACKOFF_US);
    return lch_context_check(ctx, err);
}

static lochan_status check_step(lch_context *ctx, const step *old, const lch_table *now,
                                lochan_error *err) {
    LCH_TRY(lch_check_conflict(ctx, &old->change, old->before, now, err));
    return old->terms.check ? old->terms.check(ctx, old->terms.evidence, now, err) : LOCHAN_OK;
}

/* Replaces `*staged` with the transaction's changes on top of the newest version. */
static lochan_status stage_again(lch_transaction *txn, lch_table **staged, lochan_error *err) {
    lch_table *table;
    LCH_TRY(reload(txn->ctx, txn->steps[0].before, &table, err));
    lch_table_release(*staged);
    *staged = table;
    LCH_TRY(lch_need_writable(table, err));
    for (const step *next = txn->steps; next < txn->steps + txn->step_count; next++) {
        LCH_TRY(check_step(txn->ctx, next, *staged, err));
        LCH_TRY(table->format->stage(txn->ctx, *staged, &next->change, &txn->written, &table, err));
        lch_table_release(*staged);
        *staged = table;
    }
    return LOCHAN_OK;
}

static bool can_start_over(const lch_transaction *txn) {
    bool redoes = false;
    for (const step *old = txn->steps; old < txn->steps + txn->step_count; old++) {
        const lch_change *change = &old->change;
        if (!old->terms.redo &&
            (change->added_count || change->removed_count || change->overlay_count))
            return false;
        redoes |= old->terms.redo != NULL;
    }
    return redoes;
}

static lochan_status repeat_step(lch_transaction *txn, const step *old, lochan_error *err) {
    if (!old->terms.redo) {
        LCH_TRY(check_step(txn->ctx, old, txn->table, err));
        return lch_transaction_apply_on(txn, &old->change, &old->terms, err);
    }
    lch_change blind = {.operation = LCH_APPEND, .added_count = 1};
    LCH_TRY(lch_check_conflict(txn->ctx, &blind, old->before, txn->table, err));
    return old->terms.redo(txn, old->terms.state, err);
}

/* Files bear the time at which their write began, which must be later than that of the files they
 * follow. So all of them go, and a new write begins on the newest version. */
static lochan_status start_over(lch_transaction *txn, lch_table **staged, lochan_error *err) {
    const step *steps = txn->steps;
    size_t count = txn->step_count;
    lch_table *newest;
    end_write(txn);
    LCH_TRY(reload(txn->ctx, steps[0].before, &newest, err));
    LCH_TRY(lch_table_defer(&txn->arena, newest, err));
    LCH_TRY(lch_need_writable(newest, err));
    txn->table = newest;
    txn->steps = NULL;
    txn->step_count = 0;
    for (size_t i = 0; i < count; i++)
        LCH_TRY(lch_transaction_failure(txn, repeat_step(txn, &steps[i], err), err));
    lch_table_release(*staged);
    *staged = lch_table_retain(txn->table);
    return LOCHAN_OK;
}

static lochan_status catch_up(lch_transaction *txn, lch_table **staged, lochan_error *err) {
    lochan_status status = stage_again(txn, staged, err);
    return status == LOCHAN_CONFLICT && can_start_over(txn) ? start_over(txn, staged, err) : status;
}

/* Rows that all lost leave nothing to publish, so no race would show that the rows which beat them
 * have gone since the table was loaded. */
static bool rests_on_unchecked_rows(const lch_transaction *txn) {
    for (size_t i = 0; !txn->written.native && i < txn->step_count; i++)
        if (txn->steps[i].terms.redo && txn->steps[0].before->metadata_location)
            return true;
    return false;
}

/* Looks for our own commit. Not finding it proves nothing, since it may still be on its way. */
static lochan_status settle_unknown(lch_context *ctx, const lch_table *staged, lch_table **out) {
    lch_table *newest;
    lochan_error ignored;
    if (reload(ctx, staged, &newest, &ignored) != LOCHAN_OK)
        return LOCHAN_COMMIT_UNKNOWN;
    if (!staged->format->has_landed(staged, newest)) {
        lch_table_release(newest);
        return LOCHAN_COMMIT_UNKNOWN;
    }
    *out = newest;
    return LOCHAN_OK;
}

lochan_status lch_transaction_commit(lch_transaction *txn, lch_table **out, lochan_error *err) {
    LCH_TRY(lch_transaction_failure(txn, lch_feed_settle(txn, err), err));
    lch_context *ctx = txn->ctx;
    lch_table *staged = lch_table_retain(txn->table);
    backoff waited = {0};
    lochan_status status;
    if (rests_on_unchecked_rows(txn))
        LCH_CHECK(catch_up(txn, &staged, err));
    for (;;) {
        if (!txn->step_count && staged->metadata_location) {
            *out = staged;
            return LOCHAN_OK;
        }
        LCH_CHECK(lch_context_check(ctx, err));
        status = staged->format->publish(ctx, staged, &txn->written, out, err);
        if (status != LOCHAN_CONFLICT || !txn->step_count)
            break;
        lch_written_lose_attempt(&txn->written);
        LCH_CHECK(back_off(ctx, staged, &waited, err));
        LCH_CHECK(catch_up(txn, &staged, err));
    }
    txn->keep_files = status == LOCHAN_OK || status == LOCHAN_COMMIT_UNKNOWN;
    if (status == LOCHAN_COMMIT_UNKNOWN)
        status = settle_unknown(ctx, staged, out);
    for (size_t i = 0; status == LOCHAN_OK && i < txn->step_count; i++)
        if (lch_notice_tiny_files(ctx, txn->steps[i].before, &txn->steps[i].change))
            break;
done:
    lch_table_release(staged);
    return status;
}

lochan_status lch_transaction_failure(lch_transaction *txn, lochan_status status,
                                      lochan_error *err) {
    const lch_table *base = txn->step_count ? txn->steps[0].before : txn->table;
    lch_table *newest;
    lochan_error ignored;
    if (status != LOCHAN_NO_SUCH_FILE || !base->current ||
        reload(txn->ctx, base, &newest, &ignored) != LOCHAN_OK)
        return status;
    if (!lch_table_version(newest, base->current->id))
        status = lch_conflict(base, "expired the version that was read", err);
    lch_table_release(newest);
    return status;
}

static lochan_status attempt(lch_context *ctx, const lch_table *table, lch_work *work, void *state,
                             lch_table **out, lochan_error *err) {
    lch_transaction *txn;
    LCH_TRY(lch_transaction_begin(ctx, table, &txn, err));
    lochan_status status = lch_transaction_failure(txn, work(txn, state, err), err);
    if (status == LOCHAN_OK)
        status = lch_transaction_commit(txn, out, err);
    lch_transaction_free(txn);
    return status;
}

lochan_status lch_transact(lch_context *ctx, const lch_table *table, bool rerun, lch_work *work,
                           void *state, lch_table **out, lochan_error *err) {
    lch_table *start = lch_table_retain(table), *newest;
    backoff waited = {0};
    lochan_status status;
    while ((status = attempt(ctx, start, work, state, out, err)) == LOCHAN_CONFLICT && rerun) {
        LCH_CHECK(back_off(ctx, start, &waited, err));
        LCH_CHECK(reload(ctx, start, &newest, err));
        lch_table_release(start);
        start = newest;
    }
done:
    lch_table_release(start);
    return status;
}

lochan_status lch_branch_head(const lch_table *table, const char *branch, const lch_version **out,
                              lochan_error *err) {
    const lch_ref *ref = branch ? lch_table_ref(table, branch) : NULL;
    *out = ref ? lch_table_version(table, ref->version_id) : table->current;
    if (ref && ref->is_tag)
        return lch_fail(err, LOCHAN_INVALID,
                        "'%s' is a tag of %s, and only a branch can be written", branch,
                        table->label);
    if (branch && !ref && table->current)
        return lch_fail(err, LOCHAN_INVALID,
                        "%s has no branch '%s': make it with ALTER TABLE ... CREATE BRANCH",
                        table->label, branch);
    return LOCHAN_OK;
}
