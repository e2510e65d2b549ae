/* The one commit loop. A transaction stages any number of changes, and commits them as one. */
#pragma once

#include "table/format.h"

typedef struct lch_transaction {
    lch_context *ctx; /* may be swapped between calls */
    lch_table *table; /* with the changes so far; replaced by each lch_transaction_apply */
    lch_arena arena;  /* for changes and all they point to: plans, slices and expressions */
    lch_written written;

    struct lch_step *steps;
    size_t step_count;
    bool keep_files;

    /* Only for a keyed table. */
    const struct lch_keyed_format *keyed;
    _Atomic int64_t file_count;
    struct lch_store *kept_rows; /* of its appends, or NULL */
} lch_transaction;

typedef lochan_status lch_work(lch_transaction *txn, void *state, lochan_error *err);

/* What a change rests on beyond what it says itself, and what to do if that gives way. Any member
 * may be NULL, and what they point to lives in txn->arena. */
typedef struct {
    /* Fails with LOCHAN_CONFLICT unless the change holds on `now` too. */
    lochan_status (*check)(lch_context *ctx, const void *evidence, const lch_table *now,
                           lochan_error *err);
    const void *evidence;
    /* Works the change out afresh from txn->table, and applies it. */
    lch_work *redo;
    void *state;
} lch_terms;

lochan_status lch_need_writable(const lch_table *table, lochan_error *err);

/* Starts from `table` as it was loaded, or as a format's `create` gave it. Fails if it is
 * read-only. Tables that the transaction has held stay alive until it is freed. */
lochan_status lch_transaction_begin(lch_context *ctx, const lch_table *table, lch_transaction **out,
                                    lochan_error *err);

/* Stages a change that was worked out from txn->table. The struct is copied; what it points to
 * lives in txn->arena. */
lochan_status lch_transaction_apply(lch_transaction *txn, const lch_change *change,
                                    lochan_error *err);

/* The same with terms. After a conflict, a transaction starts over by itself if each change that
 * has files can be redone. */
lochan_status lch_transaction_apply_on(lch_transaction *txn, const lch_change *change,
                                       const lch_terms *terms, lochan_error *err);

/* Tells the format of a keyed table that files will be written, unless that was done. Call it
 * before threads write them. */
lochan_status lch_transaction_announce(lch_transaction *txn, lch_operation operation,
                                       lochan_error *err);

/* Commits, and gives the new table. After a lost race the changes are checked against the
 * winner's table and staged again, with backoff, within the table's time limit. LOCHAN_CONFLICT
 * means that what a change read has changed. With no changes nothing is committed. */
lochan_status lch_transaction_commit(lch_transaction *txn, lch_table **out, lochan_error *err);

/* Passes an operation's status on, but as a conflict if it missed a file because another writer has
 * expired the version that the transaction began from. */
lochan_status lch_transaction_failure(lch_transaction *txn, lochan_status status,
                                      lochan_error *err);

/* Removes the files of a transaction that certainly did not commit. Accepts NULL. */
void lch_transaction_free(lch_transaction *txn);

/* Runs `work` in a transaction and commits it. With `rerun`, a conflict starts it again on the
 * newest version, within the time limit, so `work` must bind and read its input afresh. */
lochan_status lch_transact(lch_context *ctx, const lch_table *table, bool rerun, lch_work *work,
                           void *state, lch_table **out, lochan_error *err);

/* The version at the head of a branch (NULL is the main one), or NULL if it has no rows yet.
 * Fails for a tag, and for an unknown name unless the table is empty. */
lochan_status lch_branch_head(const lch_table *table, const char *branch, const lch_version **out,
                              lochan_error *err);
