#include "format/hudi/rivals.h"

#include "format/hudi/metadata.h"
#include "format/hudi/staging.h"
#include "format/hudi/timeline.h"
#include "storage/storage.h"

#include <inttypes.h>

static bool has_all_of(const lch_options *options, const lch_options *other) {
    for (size_t i = 0; i < other->count; i++) {
        const lch_option *option = &other->items[i];
        if (!lch_starts_with(option->key, LCH_HUDI_METADATA_PARTITIONS) &&
            strcmp(lch_options_get(options, option->key, ""), option->value) != 0)
            return false;
    }
    return true;
}

static bool is_unchanged(const lch_hudi_turn *turn, const lch_table *base) {
    const lch_hudi_timeline *timeline = &lch_hudi_state_of(base)->timeline;
    for (size_t i = 0; i < turn->listing.count; i++) {
        const lch_hudi_entry *entry = &turn->listing.entries[i];
        const lch_hudi_instant *known = lch_hudi_instant_at(timeline, entry->begun);
        if (lch_hudi_is_commit(entry) && !(known && known->path))
            return false;
    }
    return (!base->current || lch_hudi_find_entry(turn, base->current->id, LCH_HUDI_COMPLETED)) &&
           has_all_of(&base->properties, &turn->properties.values) &&
           has_all_of(&turn->properties.values, &base->properties);
}

/* Whether a plan has one of the file ids, at any depth. */
static bool names_any(json_object *plan, const lch_map *ids) {
    json_object *id = lch_json_get(plan, "fileId");
    bool found = id && lch_map_get(ids, lch_json_span(id));
    for (size_t i = 0; !found && i < lch_json_count(plan); i++)
        found = names_any(lch_json_at(plan, i), ids);
    if (!found && json_object_is_type(plan, json_type_object)) {
        json_object_iter next;
        json_object_object_foreachC(plan, next) found = found || names_any(next.val, ids);
    }
    return found;
}

/* A log may follow a pending compaction, since readers put it after the new base file. */
static lochan_status list_touched(lch_arena *arena, const lch_hudi_staging *staging, bool with_logs,
                                  lch_map *ids, lochan_error *err) {
    for (size_t i = 0; i < staging->addition_count; i++)
        if (with_logs || !staging->additions[i].file.is_log)
            LCH_NEED(lch_map_put(ids, arena, staging->additions[i].file.id, staging));
    for (size_t i = 0; i < staging->ended_count; i++)
        LCH_NEED(lch_map_put(ids, arena, lch_span_of(lch_path_name(staging->ended[i])), staging));
    return LOCHAN_OK;
}

static lochan_status check_plan(lch_hudi_turn *turn, const lch_hudi_entry *entry,
                                lochan_error *err) {
    const lch_hudi_staging *staging = lch_hudi_state_of(turn->table)->staging;
    json_object *plan;
    lch_map touched = {0};
    lochan_status status = lch_hudi_read_document(turn->ctx, &turn->arena, entry->path, &plan, err);
    if (status != LOCHAN_OK) /* it has just been withdrawn */
        return status == LOCHAN_NO_SUCH_FILE ? LOCHAN_OK : status;
    json_object *target = lch_json_get(lch_json_get(plan, "instantToRollback"), "commitTime");
    if (target)
        return json_object_get_int64(target) == staging->begun
                   ? lch_fail(err, LOCHAN_IO,
                              "another writer is rolling back this write to %s. Nothing was "
                              "committed: try again",
                              turn->table->label)
                   : LOCHAN_OK;
    LCH_TRY(list_touched(&turn->arena, staging, !lch_hudi_action_is(entry, "compaction"), &touched,
                         err));
    if (names_any(plan, &touched))
        return lch_fail(err, LOCHAN_INVALID,
                        "the pending %s %" PRId64 " of %s will rewrite files that this write "
                        "changes. Nothing was committed: let Spark run it, and try again",
                        entry->action, entry->begun, turn->table->label);
    return LOCHAN_OK;
}

lochan_status lch_hudi_check_rivals(lch_hudi_turn *turn, lochan_error *err) {
    const lch_hudi_staging *staging = lch_hudi_state_of(turn->table)->staging;
    if (!is_unchanged(turn, staging->base))
        return lch_fail(err, LOCHAN_CONFLICT, "another writer changed %s", turn->table->label);
    for (size_t i = 0; staging->begun && i < turn->listing.count; i++) {
        const lch_hudi_entry *entry = &turn->listing.entries[i];
        if (!entry->pending || entry->phase != LCH_HUDI_REQUESTED || entry->begun == staging->begun)
            continue;
        if (lch_hudi_action_is(entry, "restore"))
            return lch_fail(err, LOCHAN_INVALID,
                            "the restore %" PRId64 " of %s is unfinished: let Spark finish it",
                            entry->begun, turn->table->label);
        if (lch_ends_with(entry->action, "compaction") || lch_hudi_action_is(entry, "clustering") ||
            lch_hudi_action_is(entry, "rollback"))
            LCH_TRY(check_plan(turn, entry, err));
    }
    return LOCHAN_OK;
}
