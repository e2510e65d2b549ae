#include "engine/write.h"

#include "engine/rules.h"
#include "engine/write_keyed.h"

lochan_status lch_change_begin(lch_transaction *txn, lch_operation operation,
                               const lch_write_options *options, lch_change *out,
                               lochan_error *err) {
    *out = (lch_change){operation};
    if (!options)
        return LOCHAN_OK;
    const lch_version *head;
    LCH_TRY(lch_branch_head(txn->table, options->branch, &head, err));
    if (options->branch)
        LCH_NEED(out->branch = lch_arena_string(&txn->arena, options->branch));
    return lch_options_set_all(&out->summary, &txn->arena, &options->summary, err);
}

void lch_change_count(const lch_change *change, lch_write_result *result) {
    if (!result)
        return;
    result->rows_inserted += change->rows.inserted;
    result->rows_updated += change->rows.updated;
    result->rows_deleted += change->rows.deleted;
    result->files_added += (int64_t)change->added_count;
    result->files_removed += (int64_t)change->removed_count;
    for (size_t i = 0; i < change->added_count; i++)
        result->bytes_added += change->added[i]->bytes;
    for (size_t i = 0; i < change->overlay_count; i++) {
        const lch_overlay *overlay = change->overlays[i].overlay;
        result->files_added += overlay->kind == LCH_KEYED_LOG;
        result->bytes_added += overlay->kind == LCH_KEYED_LOG ? overlay->bytes : 0;
    }
}

lochan_status lch_change_finish(lch_transaction *txn, const lch_change *change,
                                lch_write_result *result, lochan_error *err) {
    LCH_TRY(lch_transaction_apply(txn, change, err));
    lch_change_count(change, result);
    return LOCHAN_OK;
}

lochan_status lch_write_new_rows(lch_transaction *txn, lch_source *rows, lch_change *change,
                                 lochan_error *err) {
    size_t earlier = change->added_count;
    LCH_TRY(lch_enforce_constraints(&txn->arena, txn->table, &rows, err));
    LCH_TRY((txn->table->keying ? lch_keyed_write_files : lch_write_files)(txn, rows, change, err));
    for (size_t i = earlier; i < change->added_count; i++)
        change->rows.inserted += change->added[i]->rows;
    return LOCHAN_OK;
}

lochan_status lch_append(lch_transaction *txn, lch_source *rows, const lch_write_options *options,
                         lch_write_result *result, lochan_error *err) {
    if (txn->table->keying && txn->table->keying->key_count)
        return lch_keyed_append(txn, rows, options, result, err);
    lch_change change;
    LCH_TRY(lch_change_begin(txn, LCH_APPEND, options, &change, err));
    LCH_TRY(lch_write_new_rows(txn, rows, &change, err));
    return lch_change_finish(txn, &change, result, err);
}
