/* Carries out what was staged: first the definition and the new partitions, then the new files,
 * and last the removals. Until those begin, a failure is undone. */
#include "catalog/declaration.h"
#include "format/hive/declared.h"
#include "format/hive/inferable.h"
#include "format/hive/removal.h"
#include "format/hive/write.h"
#include "storage/storage.h"
#include "table/sharing.h"

/* Another writer may remove an empty folder between its making and the move into it. */
#define MOST_MOVE_ATTEMPTS 3

typedef struct {
    lch_context *ctx;
    lch_arena arena;
    const lch_table *table;
    const lch_hive_state *state;
    const char *declared;        /* the definition from now on; NULL if it stays inferred */
    const char *definition_path; /* set if that is to be written to the folder */
    lch_names unregistered;
    lch_names moved, folders; /* the targets of the files that must move, and their folders */
    const lch_hive_new_file **moving;
    lch_names checksums; /* that Hadoop may keep on a disk, one per removed file */
} publication;

static lochan_status prepare_definition(publication *self, const lch_hive_definition *definition,
                                        lochan_error *err) {
    const lch_hive_state *state = self->state;
    bool stays = state->declared && !state->redefined;
    if (!state->declared && !state->in_catalog)
        LCH_TRY(lch_hive_is_inferable(self->ctx, &self->arena, self->table, &stays, err));
    self->declared = state->declared;
    if (stays)
        return LOCHAN_OK;
    if (!state->in_catalog)
        LCH_NEED(self->definition_path =
                     lch_path_join(&self->arena, self->table->location, LCH_HIVE_DEFINITION_FILE));
    return lch_hive_definition_write(&self->arena, definition, &self->declared, err);
}

static lochan_status prepare_files(publication *self, lochan_error *err) {
    const lch_hive_state *state = self->state;
    lch_arena *arena = &self->arena;
    LCH_NEW(arena, self->moving, state->added_count);
    for (size_t i = 0; i < state->added_count; i++) {
        const lch_hive_new_file *file = &state->added[i];
        if (file->path == file->target)
            continue;
        const char *folder = lch_path_parent(arena, file->target);
        LCH_NEED(folder);
        self->moving[self->moved.count] = file;
        LCH_PUSH(arena, self->folders.items, self->folders.count, folder);
        LCH_PUSH(arena, self->moved.items, self->moved.count, file->target);
    }
    for (size_t i = 0; !lch_path_is_remote(self->table->location) && i < state->removed.count;
         i++) {
        const char *path = state->removed.items[i], *name = lch_path_name(path);
        const char *checksum =
            lch_arena_printf(arena, "%.*s.%s.crc", (int)(name - path), path, name);
        LCH_NEED(checksum);
        LCH_PUSH(arena, self->checksums.items, self->checksums.count, checksum);
    }
    if (!state->loaded)
        return LOCHAN_OK;
    return lch_names_add(arena, &self->unregistered, &state->loaded->registered, &state->registered,
                         err);
}

/* The table as a load would give it afterwards. */
static lochan_status describe_result(const publication *self, const lch_hive_definition *definition,
                                     lch_table *table, lochan_error *err) {
    lch_hive_state *state = table->native;
    state->in_catalog = self->state->in_catalog;
    if (self->declared)
        LCH_NEED(state->declared = lch_arena_string(&table->arena, self->declared));
    state->registered.count = self->state->registered.count;
    LCH_NEW(&table->arena, state->registered.items, state->registered.count);
    for (size_t i = 0; i < state->registered.count; i++)
        LCH_NEED(state->registered.items[i] =
                     lch_arena_string(&table->arena, self->state->registered.items[i]));
    table->metadata_location = table->location;
    return lch_hive_define(table, definition, false, err);
}

static lochan_status redeclare(const publication *self, const lch_declaration_edit *edit,
                               lochan_error *err) {
    const lch_address *address = &self->table->address;
    return lch_catalog_redeclare(self->ctx, address->catalog, address->namespace, address->name,
                                 edit, err);
}

static lochan_status store_definition(const publication *self, const char *text,
                                      lochan_error *err) {
    if (!text)
        return lch_storage_remove(self->ctx, self->definition_path, err);
    lch_output *output = NULL;
    lochan_status status;
    LCH_CHECK(lch_output_replace(self->ctx, self->definition_path, &output, err));
    LCH_CHECK(lch_output_write(output, &(lch_span){text, strlen(text)}, 1, err));
    LCH_CHECK(lch_output_finish(output, err));
    status = lch_storage_sync(self->ctx, NULL, &self->definition_path, 1, err);
done:
    lch_output_close(output);
    return status;
}

/* A table that was made again may have the same definition, and lie elsewhere. */
static lochan_status is_in_same_folder(publication *self, bool *out, lochan_error *err) {
    const lch_address *address = &self->table->address;
    lch_catalog_entry entry;
    LCH_TRY(lch_catalog_lookup(self->ctx, &self->arena, address->catalog, address->namespace,
                               address->name, &entry, err));
    const char *folder = entry.folder ? lch_path_normal(&self->arena, entry.folder) : "";
    LCH_NEED(folder);
    *out = strcmp(folder, self->table->location) == 0;
    return LOCHAN_OK;
}

static lochan_status has_same_definition_file(publication *self, bool *out, lochan_error *err) {
    const char *known = self->state->declared, *now;
    LCH_TRY(lch_hive_definition_file(self->ctx, &self->arena, self->table->location, &now, err));
    *out = known && now ? strcmp(known, now) == 0 : known == now;
    return LOCHAN_OK;
}

/* Or else rows written through an old table object could land where no reader looks. */
static lochan_status need_same_table(publication *self, lochan_error *err) {
    bool same = true;
    if (self->table->address.name)
        LCH_TRY(is_in_same_folder(self, &same, err));
    if (same && !self->state->in_catalog)
        LCH_TRY(has_same_definition_file(self, &same, err));
    return same ? LOCHAN_OK
                : lch_fail(err, LOCHAN_CONFLICT, "another writer changed the table %s first",
                           self->table->label);
}

/* Or else an overwrite through an old table object would miss the partitions added since. */
static lochan_status need_same_partitions(publication *self, lochan_error *err) {
    const lch_address *address = &self->table->address;
    const lch_names *known = &self->state->loaded->registered;
    lch_declaration now;
    LCH_TRY(lch_catalog_declaration(self->ctx, &self->arena, address->catalog, address->namespace,
                                    address->name, &now, err));
    bool same = now.partition_count == known->count;
    for (size_t i = 0; same && i < known->count; i++)
        same = strcmp(now.partitions[i], known->items[i]) == 0;
    return same ? LOCHAN_OK
                : lch_fail(err, LOCHAN_CONFLICT,
                           "another writer changed the partitions of %s first", self->table->label);
}

static lochan_status declare_in_catalog(publication *self, lochan_error *err) {
    const lch_hive_state *state = self->state;
    const lch_address *address = &self->table->address;
    lch_declaration declaration = {self->declared, state->to_register.items,
                                   state->to_register.count};
    if (!state->loaded) {
        lch_catalog_entry entry = {"hive", .folder = self->table->location,
                                   .declaration = &declaration};
        return lch_catalog_register(self->ctx, address->catalog, address->namespace, address->name,
                                    &entry, err);
    }
    if (state->has_read)
        LCH_TRY(need_same_partitions(self, err));
    lochan_status status =
        redeclare(self, &(lch_declaration_edit){state->declared, declaration}, err);
    /* Partitions that are registered and stay empty change no row. */
    if (status == LOCHAN_COMMIT_UNKNOWN && !state->redefined && state->added_count)
        return err->status = LOCHAN_IO;
    return status;
}

static lochan_status mark_folder(publication *self, lochan_error *err) {
    const char *path = lch_path_join(&self->arena, self->table->location, LCH_HIVE_MARKER_FILE);
    LCH_NEED(path);
    return lch_storage_replace(self->ctx, path, lch_span_of(""), err);
}

static lochan_status move_file(const publication *self, size_t index, lochan_error *err) {
    const lch_hive_new_file *file = self->moving[index];
    lochan_status status = LOCHAN_NO_SUCH_FILE;
    for (int i = 0; status == LOCHAN_NO_SUCH_FILE && i < MOST_MOVE_ATTEMPTS; i++) {
        status = lch_storage_make_folder(self->ctx, self->folders.items[index], err);
        if (status == LOCHAN_OK)
            status = lch_storage_rename(self->ctx, file->path, file->target, err);
    }
    return status;
}

static lochan_status bring_in(publication *self, lochan_error *err) {
    const lch_table *table = self->table;
    if (self->definition_path)
        LCH_TRY(store_definition(self, self->declared, err));
    for (size_t i = 0; i < self->moved.count; i++)
        LCH_TRY(move_file(self, i, err));
    LCH_TRY(
        lch_storage_sync(self->ctx, table->location, self->moved.items, self->moved.count, err));
    bool needs_marker = self->state->in_catalog && !table->is_external && self->state->emptied &&
                        !self->state->added_count;
    return needs_marker ? mark_folder(self, err) : LOCHAN_OK;
}

static lochan_status take_back(const publication *self, lochan_error *err) {
    const lch_hive_state *state = self->state;
    const lch_address *address = &self->table->address;
    LCH_TRY(lch_storage_remove_all(self->ctx, self->moved.items, self->moved.count, err));
    if (self->definition_path)
        return store_definition(self, state->declared, err);
    if (state->in_catalog && !state->loaded)
        return lch_catalog_drop(self->ctx, address->catalog, address->namespace, address->name,
                                err);
    if (state->in_catalog && state->redefined) {
        lch_names fresh = {0};
        lch_arena arena = {0};
        lochan_status status = LOCHAN_OK;
        if (state->emptied) /* they may be of another partitioning */
            status =
                lch_names_add(&arena, &fresh, &state->to_register, &state->loaded->registered, err);
        lch_declaration_edit edit = {self->declared, {state->declared}, fresh.items, fresh.count};
        status = status == LOCHAN_OK ? redeclare(self, &edit, err) : status;
        lch_arena_free(&arena);
        return status;
    }
    return LOCHAN_OK;
}

/* Removes, as far as they are empty, the folders that files have left. The table's own stays. */
static void tidy_folders(publication *self) {
    const lch_names *removed = &self->state->removed;
    size_t root = strlen(self->table->location) + 1;
    lochan_error ignored;
    if (lch_storage_remove_all(self->ctx, self->checksums.items, self->checksums.count, &ignored) !=
        LOCHAN_OK)
        return;
    for (size_t i = 0; i < self->checksums.count; i++) {
        const char *path = removed->items[i];
        const char *slash = strchr(path + root, '/');
        const char *top =
            slash ? lch_arena_text(&self->arena, (lch_span){path, (size_t)(slash - path)}) : NULL;
        if (top)
            lch_storage_prune(self->ctx, top, &path, 1, &ignored);
    }
}

static lochan_status sync_removals(publication *self, lochan_error *err) {
    lch_names folders = {0};
    for (size_t i = 0; i < self->checksums.count; i++) {
        const char *folder = lch_path_parent(&self->arena, self->state->removed.items[i]);
        LCH_NEED(folder);
        LCH_PUSH(&self->arena, folders.items, folders.count, folder);
    }
    lochan_status status =
        lch_storage_sync(self->ctx, self->table->location, folders.items, folders.count, err);
    return status == LOCHAN_NO_SUCH_FILE ? LOCHAN_OK : status; /* another writer tidied up */
}

static lochan_status take_out(publication *self, lochan_error *err) {
    const lch_names *removed = &self->state->removed;
    lch_declaration_edit edit = {
        self->declared, {self->declared}, self->unregistered.items, self->unregistered.count};
    if (edit.dropped_count)
        LCH_TRY(redeclare(self, &edit, err));
    LCH_TRY(lch_storage_remove_all(self->ctx, removed->items, removed->count, err));
    LCH_TRY(sync_removals(self, err));
    tidy_folders(self);
    return LOCHAN_OK;
}

static lochan_status half_done(const publication *self, const char *state, lochan_error *err) {
    err->status = LOCHAN_COMMIT_UNKNOWN;
    return lch_error_at(err, LOCHAN_COMMIT_UNKNOWN, "a Hive table has no atomic commit, and %s %s",
                        self->table->label, state);
}

static lochan_status carry_out(publication *self, lch_written *written, lochan_error *err) {
    const lch_table *table = self->table;
    const lch_hive_state *state = self->state;
    if (state->loaded)
        LCH_TRY(need_same_table(self, err));
    LCH_TRY(lch_hive_need_removable(table, &state->removed, err));
    LCH_TRY(lch_written_sync(self->ctx, written, state->loaded ? table->location : NULL, err));
    /* As late as a refusal can come, since no lock keeps a conversion out from here on. */
    if (state->removed.count)
        LCH_TRY(
            lch_sharing_refuse(self->ctx, table, state->removed.items, state->removed.count, err));
    if (state->in_catalog)
        LCH_TRY(declare_in_catalog(self, err));
    lochan_status status = bring_in(self, err);
    lochan_error ignored;
    if (status != LOCHAN_OK)
        return take_back(self, &ignored) == LOCHAN_OK
                   ? status
                   : half_done(self, "may hold some of the new rows", err);
    if (take_out(self, err) != LOCHAN_OK)
        return half_done(self, "has the new rows, but may still hold old ones: write it again",
                         err);
    return LOCHAN_OK;
}

lochan_status lch_hive_publish(lch_context *ctx, const lch_table *staged, lch_written *written,
                               lch_table **out, lochan_error *err) {
    publication self = {ctx, .table = staged, .state = lch_hive_state_of(staged)};
    lch_hive_definition definition;
    lch_table *result = NULL;
    lochan_status status;
    LCH_CHECK(lch_hive_definition_of(&self.arena, staged, &definition, err));
    LCH_CHECK(prepare_definition(&self, &definition, err));
    LCH_CHECK(prepare_files(&self, err));
    LCH_CHECK(lch_hive_table_new(&staged->address, staged->location, &result, err));
    LCH_CHECK(describe_result(&self, &definition, result, err));
    LCH_CHECK(carry_out(&self, written, err));
    *out = lch_table_retain(result);
done:
    lch_table_release(result);
    lch_arena_free(&self.arena);
    return status;
}
