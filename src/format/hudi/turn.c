#include "format/hudi/turn.h"

#include "base/system.h"
#include "format/hudi/files.h"
#include "format/hudi/staging.h"
#include "storage/storage.h"

#define BEING_BUILT LCH_HUDI_METADATA_PARTITIONS ".inflight"

static lochan_status check_table(const lch_hudi_turn *turn, lochan_error *err) {
    const lch_table *table = turn->table;
    static const char *const lasting[] = {LCH_HUDI_TABLE_ID, "hoodie.table.version"};
    if (lch_hudi_is_new(table))
        return turn->properties.path
                   ? lch_fail(err, LOCHAN_TABLE_EXISTS, "a Hudi table already exists at %s",
                              table->location)
                   : LOCHAN_OK;
    if (!turn->properties.path)
        return lch_fail(err, LOCHAN_NO_SUCH_TABLE, "%s was dropped", table->label);
    for (size_t i = 0; i < LCH_COUNT(lasting); i++)
        if (strcmp(lch_options_get(&turn->properties.values, lasting[i], ""),
                   lch_hudi_property(table, lasting[i])) != 0)
            return lch_fail(err, LOCHAN_CONFLICT,
                            "another writer made %s anew, or changed its table version",
                            table->label);
    return LOCHAN_OK;
}

lochan_status lch_hudi_turn_take(lch_context *ctx, const lch_table *table, lch_hudi_turn *turn,
                                 lochan_error *err) {
    *turn = (lch_hudi_turn){ctx, table};
    LCH_TRY(lch_hudi_lock_take(ctx, &turn->arena, table, &turn->lock, err));
    LCH_TRY(lch_hudi_read_properties(ctx, &turn->arena, table->location, &turn->properties, err));
    LCH_TRY(check_table(turn, err));
    LCH_TRY(lch_hudi_list_timeline(ctx, &turn->arena, lch_hudi_state_of(table)->timeline.folder,
                                   &turn->listing, err));
    for (size_t i = 0; i < turn->listing.count; i++) {
        const lch_hudi_entry *entry = &turn->listing.entries[i];
        turn->newest = LCH_MAX(turn->newest, LCH_MAX(entry->begun, entry->completed));
    }
    return LOCHAN_OK;
}

void lch_hudi_turn_end(lch_hudi_turn *turn) {
    lch_hudi_lock_release(&turn->lock);
    lch_arena_free(&turn->arena);
}

lch_hudi_time lch_hudi_next_time(lch_hudi_turn *turn) {
    return turn->newest = lch_hudi_time_after(turn->table, turn->newest);
}

const lch_hudi_entry *lch_hudi_find_entry(const lch_hudi_turn *turn, lch_hudi_time begun,
                                          lch_hudi_phase phase) {
    for (size_t i = turn->listing.count; i-- > 0 && turn->listing.entries[i].begun >= begun;)
        if (turn->listing.entries[i].begun == begun && turn->listing.entries[i].phase == phase)
            return &turn->listing.entries[i];
    return NULL;
}

static const char *entry_path(lch_arena *arena, const lch_table *table, lch_hudi_entry entry) {
    return lch_hudi_entry_path(arena, lch_hudi_state_of(table)->timeline.folder, &entry);
}

lochan_status lch_hudi_put_entry(lch_hudi_turn *turn, lch_hudi_entry entry, lch_span content,
                                 lochan_error *err) {
    const char *path;
    LCH_NEED(path = entry_path(&turn->arena, turn->table, entry));
    if (!turn->listing.count && turn->lock.drafts)
        LCH_TRY(lch_storage_make_folder(turn->ctx, lch_hudi_state_of(turn->table)->timeline.folder,
                                        err));
    lochan_status status =
        lch_hudi_lock_publish(turn->ctx, &turn->arena, &turn->lock, path, content, err);
    if (status == LOCHAN_COMMIT_UNKNOWN && !lch_hudi_is_commit(&entry))
        return lch_fail(err, LOCHAN_IO, "cannot be sure that %s was written", path);
    return status;
}

lochan_status lch_hudi_put_pending(lch_hudi_turn *turn, lch_hudi_time begun, const char *action,
                                   lch_span plan, lochan_error *err) {
    lch_hudi_entry entry = {begun, .action = action};
    const char *inflight;
    LCH_TRY(lch_hudi_put_entry(turn, entry, plan, err));
    entry.phase = LCH_HUDI_INFLIGHT;
    LCH_NEED(inflight = entry_path(&turn->arena, turn->table, entry));
    return lch_storage_write(turn->ctx, inflight, lch_span_of(""), err);
}

lochan_status lch_hudi_remove_pending(lch_context *ctx, const lch_table *table, lch_hudi_time begun,
                                      const char *action, lochan_error *err) {
    static const lch_hudi_phase phases[] = {LCH_HUDI_INFLIGHT, LCH_HUDI_REQUESTED};
    lch_arena arena = {0};
    lochan_status status = LOCHAN_OK;
    for (size_t i = 0; status == LOCHAN_OK && i < LCH_COUNT(phases); i++) {
        const char *path = entry_path(&arena, table, (lch_hudi_entry){begun, 0, action, phases[i]});
        status = path ? lch_hudi_remove(ctx, &path, 1, err) : lch_no_memory(err);
    }
    lch_arena_free(&arena);
    return status;
}

lochan_status lch_hudi_put_properties(lch_hudi_turn *turn, const lch_options *properties,
                                      lochan_error *err) {
    lch_hudi_property_file *file = &turn->properties;
    lch_buffer lines = {0};
    char uuid[LCH_UUID_TEXT];
    lch_uuid_new(uuid); /* a swap needs content that is never used twice */
    lch_buffer_printf(&lines, "#Revision %s\n", uuid);
    lch_hudi_format_properties(&lines, properties);
    const char *text = lch_buffer_finish(&lines, &turn->arena);
    const char *path = lch_path_join(&turn->arena, turn->table->location, LCH_HUDI_PROPERTIES);
    LCH_NEED(text && path);
    LCH_TRY(lch_hudi_lock_confirm(&turn->lock, err));
    bool replaces = file->path && strcmp(file->path, path) == 0;
    if (file->path && !replaces) /* what a crash left of it, beside its backup */
        LCH_TRY(lch_hudi_remove(turn->ctx, &path, 1, err));
    LCH_TRY(replaces ? lch_storage_swap(turn->ctx, path, file->text, lch_span_of(text), err)
                     : lch_hudi_lock_publish(turn->ctx, &turn->arena, &turn->lock, path,
                                             lch_span_of(text), err));
    file->path = path;
    file->text = lch_span_of(text);
    return LOCHAN_OK;
}

void lch_hudi_forget_metadata_table(lch_options *properties) {
    lch_options_remove(properties, LCH_HUDI_METADATA_PARTITIONS);
    lch_options_remove(properties, BEING_BUILT);
}

lochan_status lch_hudi_drop_metadata_table(lch_hudi_turn *turn, lochan_error *err) {
    lch_options *properties = &turn->properties.values;
    const char *folder;
    LCH_NEED(folder =
                 lch_path_join(&turn->arena, turn->table->location, LCH_HUDI_FOLDER "/metadata"));
    if (*lch_options_get(properties, LCH_HUDI_METADATA_PARTITIONS, "") ||
        *lch_options_get(properties, BEING_BUILT, "")) {
        lch_hudi_forget_metadata_table(properties);
        lochan_status status = lch_hudi_put_properties(turn, properties, err);
        LCH_TRY(status == LOCHAN_COMMIT_UNKNOWN ? err->status = LOCHAN_IO : status);
        lch_notice(turn->ctx,
                   "the metadata table of %s was turned off, since Lochan does not maintain it. "
                   "Spark lists the folders instead, and builds it again when it next writes",
                   turn->table->label);
    }
    return lch_storage_remove_tree(turn->ctx, folder, err);
}
