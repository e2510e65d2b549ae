/* Notes what a change will do to the folders and the catalog. Nothing is touched yet. */
#include "catalog/declaration.h"
#include "catalog/location.h"
#include "format/hive/other_formats.h"
#include "format/hive/redefine.h"
#include "format/hive/values.h"
#include "format/hive/walk.h"
#include "format/hive/write.h"
#include "storage/storage.h"
#include "table/creation.h"

#define NAME_PREFIX "part-"
#define HIDDEN_SUFFIX ".tmp"

static lochan_status target_of(lch_arena *arena, const lch_table *table, const char *partition,
                               lch_span name, const char **out, lochan_error *err) {
    const char *file = lch_arena_printf(arena, "%s%s" NAME_PREFIX "%.*s", partition,
                                        *partition ? "/" : "", (int)name.size, name.data);
    LCH_NEED(file);
    return LCH_GOT(*out = lch_path_join(arena, table->location, file));
}

lochan_status lch_hive_place_file(lch_arena *arena, const lch_table *table, const lch_spec *spec,
                                  const lch_value *partition, const char *name, const char **out,
                                  lochan_error *err) {
    LCH_TRY(lch_hive_check_partition(table, partition, err));
    if (!lch_path_is_remote(table->location))
        return LCH_GOT(*out =
                           lch_arena_printf(arena, "%s/.%s" HIDDEN_SUFFIX, table->location, name));
    if (table->native) /* a worker in another process has none */
        lch_hive_state_of(table)->is_being_written = true;
    size_t depth = 0;
    while (depth < spec->count && !spec->fields[depth].derived)
        depth++;
    const char *folder;
    LCH_TRY(lch_hive_partition_name(arena, spec, depth, partition, &folder, err));
    return target_of(arena, table, folder, lch_span_of(name), out, err);
}

typedef struct {
    lch_context *ctx;
    lch_arena *arena;        /* the staged table's */
    const lch_table *before; /* NULL at a creation */
    lch_table *staged;
    lch_hive_state *state;
    const lch_change *change;
    lch_names brought; /* the paths of the change's new files, sorted */
} staging;

static bool fits_spec(const lch_table *table, const lch_spec *spec) {
    size_t depth = lch_hive_depth(table);
    bool fits = spec->count >= depth && (spec->count == depth || spec->fields[depth].derived);
    for (size_t i = 0; fits && i < depth; i++)
        fits = strcmp(spec->fields[i].name, table->spec->fields[i].name) == 0 &&
               lch_values_interchange(spec->fields[i].type, table->spec->fields[i].type);
    return fits;
}

static lochan_status add_file(staging *self, const lch_slice *slice, lochan_error *err) {
    const lch_table *table = self->staged;
    if (!fits_spec(table, slice->spec))
        return lch_fail(err, LOCHAN_CONFLICT, "another writer changed the partitioning of %s",
                        table->label);
    lch_hive_new_file file = {.rows = slice->rows, .bytes = slice->bytes};
    LCH_NEED(file.target = file.path = lch_arena_string(self->arena, slice->path));
    LCH_TRY(lch_hive_partition_name(self->arena, table->spec, lch_hive_depth(table),
                                    slice->partition, &file.partition, err));
    const char *name = lch_path_name(file.path);
    if (name[0] == '.' && lch_ends_with(name + 1, HIDDEN_SUFFIX))
        LCH_TRY(target_of(self->arena, table, file.partition,
                          (lch_span){name + 1, strlen(name + 1) - strlen(HIDDEN_SUFFIX)},
                          &file.target, err));
    LCH_PUSH(self->arena, self->state->added, self->state->added_count, file);
    LCH_PUSH(self->arena, self->brought.items, self->brought.count, file.path);
    return LOCHAN_OK;
}

static bool removes_all(const lch_change *change) {
    return change->remove_all || (change->operation == LCH_REPLACE_TABLE && change->schema);
}

/* On S3 a listing shows the change's own files already, and those must stay. */
static lochan_status remove_files(staging *self, lochan_error *err) {
    const lch_hive_state *before = lch_hive_state_of(self->before);
    lch_hive_state *state = self->state;
    lch_names going = {0};
    if (removes_all(self->change))
        LCH_TRY(lch_hive_live_files(self->ctx, self->arena, self->before, &going, err));
    for (size_t i = 0; i < self->change->removed_count; i++) {
        const char *path = lch_arena_string(self->arena, self->change->removed[i]->path);
        LCH_NEED(path);
        LCH_PUSH(self->arena, going.items, going.count, path);
    }
    LCH_TRY(lch_names_add(self->arena, &state->removed, &going, &self->brought, err));
    LCH_TRY(lch_names_add(self->arena, &state->removed, &before->removed, NULL, err));
    lch_names_sort(&state->removed);
    for (size_t i = 0; i < before->added_count; i++)
        if (!lch_names_have(&state->removed, before->added[i].path))
            LCH_PUSH(self->arena, state->added, state->added_count, before->added[i]);
    state->emptied = before->emptied || removes_all(self->change);
    return LOCHAN_OK;
}

/* Registering such a folder would bring its rows in beside the new ones, and removing its files
 * would lose rows that the table never showed. */
static lochan_status refuse_unregistered_files(const staging *self, const lch_names *wanted,
                                               lochan_error *err) {
    lch_names fresh = {0};
    lch_hive_leaves found;
    LCH_TRY(lch_names_add(self->arena, &fresh, wanted, &self->state->loaded->registered, err));
    LCH_TRY(lch_hive_walk_to(self->ctx, self->arena, self->staged, &fresh, &found, err));
    if (found.count)
        return lch_fail(err, LOCHAN_INVALID,
                        "the folder %s has files but is not registered in %s. To overwrite it, "
                        "register it first with ADD PARTITION or MSCK REPAIR TABLE",
                        found.leaves[0].name, self->staged->label);
    return LOCHAN_OK;
}

/* Such a folder would stay among those of the new partitioning, and nothing could read the mix. */
static lochan_status refuse_leftover_folders(const staging *self, lochan_error *err) {
    const lch_table *before = self->before;
    lch_partition *stored;
    size_t count;
    LCH_TRY(before->format->list_partitions(self->ctx, self->arena, before, false, &stored, &count,
                                            err));
    for (size_t i = 0; i < count; i++)
        if (!lch_names_have(&self->state->loaded->registered, stored[i].name))
            return lch_fail(err, LOCHAN_INVALID,
                            "the folder %s has files but is not registered in %s. To change the "
                            "partitioning, run MSCK REPAIR TABLE first, or move the folder away",
                            stored[i].name, before->label);
    return LOCHAN_OK;
}

static lochan_status read_registrations(const staging *self, lch_names *wanted, lch_names *dropped,
                                        lochan_error *err) {
    const lch_table *table = self->staged;
    for (size_t i = 0; i < self->change->registration_count; i++) {
        const lch_registration *edit = &self->change->registrations[i];
        lch_names *names = edit->drop ? dropped : wanted;
        const char *name;
        LCH_TRY(lch_hive_partition_name(self->arena, table->spec, lch_hive_depth(table),
                                        edit->partition, &name, err));
        LCH_PUSH(self->arena, names->items, names->count, name);
    }
    for (size_t i = 0; i < self->change->added_count; i++)
        LCH_PUSH(self->arena, wanted->items, wanted->count, self->state->added[i].partition);
    lch_names_sort(wanted);
    lch_names_sort(dropped);
    return LOCHAN_OK;
}

static lochan_status register_partitions(staging *self, lochan_error *err) {
    const lch_hive_state *before = lch_hive_state_of(self->before);
    lch_hive_state *state = self->state;
    lch_names wanted = {0}, dropped = {0};
    LCH_TRY(read_registrations(self, &wanted, &dropped, err));
    if (state->loaded && (self->change->operation == LCH_OVERWRITE || removes_all(self->change)))
        LCH_TRY(refuse_unregistered_files(self, &wanted, err));
    if (!removes_all(self->change)) {
        LCH_TRY(lch_names_add(self->arena, &state->registered, &before->registered, &dropped, err));
        LCH_TRY(
            lch_names_add(self->arena, &state->to_register, &before->to_register, &dropped, err));
    }
    LCH_TRY(lch_names_add(self->arena, &state->registered, &wanted, NULL, err));
    LCH_TRY(lch_names_add(self->arena, &state->to_register, &wanted, NULL, err));
    lch_names_sort(&state->registered);
    lch_names_sort(&state->to_register);
    return LOCHAN_OK;
}

static lochan_status define(staging *self, lch_hive_definition *definition, lochan_error *err) {
    lch_write_policy policy;
    LCH_TRY(lch_hive_redefine(self->arena, self->change, definition, err));
    LCH_TRY(lch_hive_define(self->staged, definition, true, err));
    self->state->redefined |= lch_hive_is_redefining(self->change);
    return lch_hive_write_policy(self->staged, &policy, err);
}

static lochan_status stage(staging *self, lochan_error *err) {
    const lch_table *table = self->before;
    const lch_hive_state *before = lch_hive_state_of(table);
    lch_hive_state *state = self->state;
    LCH_TRY(lch_table_defer(self->arena, lch_table_retain(table), err));
    state->loaded = table->metadata_location ? before : before->loaded;
    state->declared = before->declared;
    state->in_catalog = before->in_catalog;
    state->over_files = before->over_files;
    state->redefined = before->redefined;
    state->has_read = before->has_read || self->change->has_read || removes_all(self->change);
    if (state->over_files && self->change->added_count)
        return lch_fail(err, LOCHAN_INVALID,
                        "%s holds data already: create the table there with no rows, and then "
                        "insert them",
                        table->location);
    lch_hive_definition definition;
    LCH_TRY(lch_hive_definition_of(self->arena, table, &definition, err));
    LCH_TRY(define(self, &definition, err));
    if (state->loaded && table->can.register_partitions && removes_all(self->change) &&
        !fits_spec(self->staged, table->spec))
        LCH_TRY(refuse_leftover_folders(self, err));
    for (size_t i = 0; i < self->change->added_count; i++)
        LCH_TRY(add_file(self, self->change->added[i], err));
    lch_names_sort(&self->brought);
    LCH_TRY(remove_files(self, err));
    return self->staged->can.register_partitions ? register_partitions(self, err) : LOCHAN_OK;
}

static lochan_status begin(staging *self, const lch_address *address, const char *location,
                           lochan_error *err) {
    LCH_TRY(lch_hive_table_new(address, location, &self->staged, err));
    self->arena = &self->staged->arena;
    self->state = self->staged->native;
    return LOCHAN_OK;
}

static lochan_status hand_over(lochan_status status, const staging *self, lch_table **out) {
    if (status == LOCHAN_OK)
        *out = self->staged;
    else
        lch_table_release(self->staged);
    return status;
}

lochan_status lch_hive_stage(lch_context *ctx, const lch_table *table, const lch_change *change,
                             lch_written *written, lch_table **out, lochan_error *err) {
    (void)written;
    staging self = {ctx, .before = table, .change = change};
    LCH_TRY(begin(&self, &table->address, table->location, err));
    return hand_over(stage(&self, err), &self, out);
}

static lochan_status create(staging *self, bool is_external, lochan_error *err) {
    const char *location = self->staged->location, *file = NULL;
    LCH_TRY(lch_hive_refuse_other_formats(self->ctx, self->arena, location, err));
    if (is_external || !self->staged->address.name)
        LCH_TRY(
            lch_hive_first_file(self->ctx, self->arena, &(lch_hive_folder){location}, &file, err));
    if (file && !is_external)
        return lch_fail(err, LOCHAN_TABLE_EXISTS,
                        "%s is there already, and would become part of a new table in %s: move it "
                        "away",
                        file, location);
    self->state->over_files = file != NULL;
    self->state->emptied = !file;
    self->state->in_catalog = self->staged->address.name != NULL;
    return define(self, &(lch_hive_definition){.is_external = is_external}, err);
}

static lochan_status choose_location(lch_context *ctx, lch_arena *arena, const lch_address *address,
                                     const char *wanted, const char **out, lochan_error *err) {
    if (address->name && !lch_catalog_holds_declarations(address->catalog))
        return lch_fail(err, LOCHAN_UNSUPPORTED,
                        "only a sql catalog can hold a Hive table's columns and partitions: use "
                        "one, or name the table by its path");
    return lch_choose_folder(ctx, arena, address->catalog, address->namespace, address->name,
                             address->name ? wanted : address->path, out, err);
}

lochan_status lch_hive_create(lch_context *ctx, const lch_address *address,
                              const lch_table_definition *definition, lch_table **out,
                              lochan_error *err) {
    const lch_change change = lch_creation_of(definition);
    staging self = {ctx, .change = &change};
    lch_arena arena = {0};
    const char *location;
    lochan_status status;
    LCH_CHECK(choose_location(ctx, &arena, address, definition->location, &location, err));
    LCH_CHECK(begin(&self, address, location, err));
    status = create(&self, definition->location != NULL, err);
done:
    lch_arena_free(&arena);
    return hand_over(status, &self, out);
}
