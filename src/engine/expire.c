#include "engine/expire.h"

#include "base/map.h"
#include "engine/alter.h"

typedef struct {
    const lch_table *table;
    lch_map by_id;
    bool *kept; /* per version */
    int64_t now_ms, retention_ms, min_versions;
} expiry;

static const lch_version *keep(expiry *work, int64_t id) {
    const lch_version *version = lch_map_get(&work->by_id, LCH_BYTES_AT(&id));
    if (version)
        work->kept[version - work->table->versions] = true;
    return version;
}

static void keep_branch(expiry *work, const lch_ref *branch) {
    int64_t least = branch->min_versions ? branch->min_versions : work->min_versions;
    int64_t age = branch->max_version_age_ms ? branch->max_version_age_ms : work->retention_ms;
    const lch_version *version = keep(work, branch->version_id);
    /* The bound on the count ends a loop of parents in damaged metadata. */
    for (size_t count = 1; version && version->has_parent && count < work->table->version_count;
         count++) {
        /* The parent was the head, and may have had readers, until this version came. */
        if ((int64_t)count >= least && version->timestamp_ms <= work->now_ms - age)
            break;
        version = keep(work, version->parent_id);
    }
}

/* Keeps what was made, or was the current version, at any time within the retention. */
static void keep_recent(expiry *work) {
    const lch_table *table = work->table;
    int64_t cutoff = work->now_ms - work->retention_ms;
    for (size_t i = 0; i < table->version_count; i++)
        work->kept[i] |= table->versions[i].timestamp_ms > cutoff;
    for (size_t i = 1; i < table->history_count; i++)
        if (table->history[i].timestamp_ms > cutoff)
            keep(work, table->history[i - 1].version_id);
}

static bool has_lapsed(const expiry *work, const lch_ref *ref) {
    const lch_version *version = lch_map_get(&work->by_id, LCH_BYTES_AT(&ref->version_id));
    return ref->max_age_ms > 0 && version && strcmp(ref->name, LCH_MAIN_BRANCH) != 0 &&
           version->timestamp_ms < work->now_ms - ref->max_age_ms;
}

lochan_status lch_expire(lch_transaction *txn, int64_t retention_ms, int64_t now_ms,
                         int64_t *versions_expired, lochan_error *err) {
    const lch_table *table = txn->table;
    lch_arena *arena = &txn->arena;
    lch_write_policy policy;
    LCH_TRY(table->format->write_policy(table, &policy, err));
    expiry work = {.table = table,
                   .now_ms = now_ms,
                   .retention_ms = retention_ms,
                   .min_versions = policy.min_versions};
    LCH_NEW(arena, work.kept, table->version_count);
    for (size_t i = 0; i < table->version_count; i++)
        LCH_NEED(lch_map_put(&work.by_id, arena, LCH_BYTES_AT(&table->versions[i].id),
                             &table->versions[i]));

    lch_change change = {.operation = LCH_EXPIRE};
    keep_recent(&work);
    if (table->current && !lch_table_ref(table, LCH_MAIN_BRANCH))
        keep_branch(&work, &(lch_ref){.version_id = table->current->id});
    for (size_t i = 0; i < table->ref_count; i++) {
        const lch_ref *ref = &table->refs[i];
        if (has_lapsed(&work, ref))
            LCH_PUSH(arena, change.ref_edits, change.ref_edit_count, (lch_ref_edit){*ref, true});
        else if (ref->is_tag)
            keep(&work, ref->version_id);
        else
            keep_branch(&work, ref);
    }
    for (size_t i = 0; i < table->version_count; i++)
        if (!work.kept[i])
            LCH_PUSH(arena, change.expired_ids, change.expired_count, table->versions[i].id);
    *versions_expired = (int64_t)change.expired_count;
    if (!change.expired_count && !change.ref_edit_count)
        return LOCHAN_OK;
    return lch_transaction_apply(txn, &change, err);
}
