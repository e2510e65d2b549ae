/* A conversion's files are fixed when it is made, so a record lists them, and no table has to load
 * the other, which may be in a catalog out of reach. A record names a file by the end of its path,
 * which stays true through links, moves and copies. */
#include "table/sharing.h"

#include "base/map.h"
#include "base/names.h"
#include "base/system.h"
#include "base/tasks.h"
#include "codec/json.h"
#include "storage/same_folder.h"
#include "storage/storage.h"
#include "table/format.h"

/* Ends the name of a record that lies in another folder than its table. */
#define AWAY "-away.json"
/* Ends that of a table that was made in its source's folder. catalog/directory.c looks for it. */
#define BESIDE "-beside.json"

typedef struct {
    const char *path;
    const char *format, *identity, *label, *location; /* of the table that needs the files */
    bool is_target;
    lch_names homes; /* the table folders that hold a record of this name */
    lch_names files;
} record;

typedef struct {
    record *items;
    size_t count;
} records;

static lochan_status read_texts(lch_arena *arena, json_object *object, const char *key,
                                lch_names *out, lochan_error *err) {
    json_object *list;
    LCH_TRY(lch_json_need(object, key, json_type_array, &list, err));
    LCH_NEW(arena, out->items, lch_json_count(list));
    for (; out->count < lch_json_count(list); out->count++)
        LCH_NEED(out->items[out->count] =
                     lch_arena_text(arena, lch_json_span(lch_json_at(list, out->count))));
    return LOCHAN_OK;
}

static lochan_status read_record(lch_context *ctx, lch_arena *arena, const char *path, record *out,
                                 lochan_error *err) {
    lch_span text;
    json_object *object;
    *out = (record){path};
    LCH_TRY(lch_storage_read(ctx, arena, path, &text, err));
    LCH_TRY(lch_json_parse(arena, text, &object, err));
    LCH_TRY(lch_json_need_text(arena, object, "format", &out->format, err));
    LCH_TRY(lch_json_need_text(arena, object, "identity", &out->identity, err));
    LCH_TRY(lch_json_need_text(arena, object, "table", &out->label, err));
    LCH_TRY(lch_json_need_text(arena, object, "location", &out->location, err));
    out->is_target = lch_json_is(lch_json_get(object, "role"), "target");
    LCH_TRY(read_texts(arena, object, "folders", &out->homes, err));
    return read_texts(arena, object, "files", &out->files, err);
}

/* Adds the records under one table folder. */
static lochan_status read_records(lch_context *ctx, lch_arena *arena, const char *home,
                                  records *out, lochan_error *err) {
    const char *folder = lch_path_join(arena, home, LCH_SHARING_FOLDER);
    lch_file_info *files;
    size_t count;
    LCH_NEED(folder);
    LCH_TRY(lch_storage_list(ctx, arena, folder, false, &files, &count, err));
    for (size_t i = 0; i < count; i++) {
        if (!lch_ends_with(files[i].path, ".json") || *lch_path_name(files[i].path) == '.')
            continue;
        record found;
        lochan_status status = read_record(ctx, arena, files[i].path, &found, err);
        if (status == LOCHAN_NO_SUCH_FILE)
            continue;
        LCH_TRY(lch_error_at(err, status, "cannot tell which files are shared: %s", files[i].path));
        LCH_PUSH(arena, out->items, out->count, found);
    }
    return LOCHAN_OK;
}

static void write_texts(lch_buffer *out, const char *key, lch_names list) {
    lch_json_key(out, key);
    lch_buffer_byte(out, '[');
    for (size_t i = 0; i < list.count; i++) {
        lch_json_comma(out);
        lch_json_quote(out, lch_span_of(list.items[i]));
    }
    lch_buffer_byte(out, ']');
}

static lochan_status format_record(lch_arena *arena, const record *entry, lch_span *out,
                                   lochan_error *err) {
    lch_buffer text = {0};
    lch_buffer_byte(&text, '{');
    lch_json_put_text(&text, "role", entry->is_target ? "target" : "source");
    lch_json_put_text(&text, "table", entry->label);
    lch_json_put_text(&text, "format", entry->format);
    lch_json_put_text(&text, "identity", entry->identity);
    lch_json_put_text(&text, "location", entry->location);
    write_texts(&text, "folders", entry->homes);
    write_texts(&text, "files", entry->files);
    lch_buffer_string(&text, "}\n");
    out->size = text.size;
    return LCH_GOT(out->data = lch_buffer_finish(&text, arena));
}

static bool is_of(const record *entry, const lch_table *table) {
    return strcmp(entry->format, table->format->name) == 0 &&
           strcmp(entry->identity, table->identity) == 0;
}

static const char *next_ending(const char *path) {
    const char *slash = strchr(path, '/');
    return slash ? slash + 1 : NULL;
}

typedef struct {
    const char *path;
    lch_arena arena;
    records found;
} searched_folder;

/* What other tables need, among the files of one. */
typedef struct {
    lch_context *ctx;
    const lch_table *table;
    lch_arena arena;
    searched_folder *folders;
    size_t folder_count;
    lch_map listed; /* those folders */
    lch_map needed; /* the end of a path, to the record that lists it */
} claims;

static lochan_status add_folder(claims *known, const char *folder, lochan_error *err) {
    LCH_PUSH(&known->arena, known->folders, known->folder_count, (searched_folder){folder});
    return LCH_GOT(lch_map_put(&known->listed, &known->arena, lch_span_of(folder), known));
}

/* A partition's folder can be opened as a table too, so a record may lie below or above. */
static lochan_status add_folders_above(claims *known, const char *root, const char *path,
                                       lochan_error *err) {
    LCH_NEED(path = lch_path_normal(&known->arena, path));
    while (lch_path_inside(root, path) || strchr(lch_path_name(path), '=')) {
        LCH_NEED(path = lch_path_parent(&known->arena, path));
        if (lch_map_get(&known->listed, lch_span_of(path)))
            break;
        LCH_TRY(add_folder(known, path, err));
    }
    return lch_map_get(&known->listed, lch_span_of(root)) ? LOCHAN_OK
                                                          : add_folder(known, root, err);
}

static lochan_status search_folder(void *state, size_t index, lochan_error *err) {
    claims *known = state;
    searched_folder *folder = &known->folders[index];
    return read_records(known->ctx, &folder->arena, folder->path, &folder->found, err);
}

static lochan_status note_claims(claims *known, records found, lochan_error *err) {
    for (size_t i = 0; i < found.count; i++) {
        const record *entry = &found.items[i];
        for (size_t k = 0; !is_of(entry, known->table) && k < entry->files.count; k++)
            LCH_NEED(lch_map_put(&known->needed, &known->arena, lch_span_of(entry->files.items[k]),
                                 entry));
    }
    return LOCHAN_OK;
}

static lochan_status gather_claims(claims *known, const char *const *paths, size_t count,
                                   lochan_error *err) {
    const char *root;
    LCH_NEED(root = lch_path_normal(&known->arena, known->table->location));
    for (size_t i = 0; i < count; i++)
        LCH_TRY(add_folders_above(known, root, paths[i], err));
    lochan_status status =
        lch_parallel_for(known->ctx, known->folder_count, search_folder, known, err);
    for (size_t i = 0; i < known->folder_count; i++)
        lch_arena_absorb(&known->arena, &known->folders[i].arena);
    LCH_TRY(status);
    for (size_t i = 0; i < known->folder_count; i++)
        LCH_TRY(note_claims(known, known->folders[i].found, err));
    return LOCHAN_OK;
}

static lochan_status find_claim(claims *known, const char *path, const record **out,
                                lochan_error *err) {
    LCH_NEED(path = lch_path_normal(&known->arena, path));
    for (*out = NULL; path && !*out; path = next_ending(path))
        *out = lch_map_get(&known->needed, lch_span_of(path));
    return LOCHAN_OK;
}

lochan_status lch_sharing_spare(lch_context *ctx, const lch_table *table, const char **paths,
                                size_t *count, lochan_error *err) {
    claims known = {ctx, table};
    const record *claim, *last = NULL;
    size_t kept = 0;
    lochan_status status;
    LCH_CHECK(gather_claims(&known, paths, *count, err));
    for (size_t i = 0; i < *count; i++) {
        LCH_CHECK(find_claim(&known, paths[i], &claim, err));
        if (claim)
            last = claim;
        else
            paths[kept++] = paths[i];
    }
    if (last)
        lch_notice(ctx, "%zu %s left, which the %s table %s needs", *count - kept,
                   *count - kept == 1 ? "file is" : "files are", last->format, last->label);
    *count = kept;
done:
    lch_arena_free(&known.arena);
    return status;
}

lochan_status lch_sharing_refuse(lch_context *ctx, const lch_table *table, const char *const *paths,
                                 size_t count, lochan_error *err) {
    claims known = {ctx, table};
    const record *claim = NULL;
    lochan_status status;
    LCH_CHECK(gather_claims(&known, paths, count, err));
    for (size_t i = 0; i < count && !claim; i++)
        LCH_CHECK(find_claim(&known, paths[i], &claim, err));
    if (claim)
        status = lch_fail(err, LOCHAN_INVALID,
                          "this would remove files of %s that the %s table %s needs: drop that "
                          "table with DROP TABLE ... PURGE or, if it is gone, remove %s",
                          table->label, claim->format, claim->label, claim->path);
done:
    lch_arena_free(&known.arena);
    return status;
}

lochan_status lch_sharing_has_source(lch_context *ctx, const char *folder, const char *format,
                                     bool *found, lochan_error *err) {
    lch_arena arena = {0};
    records all = {0};
    lochan_status status = read_records(ctx, &arena, folder, &all, err);
    *found = false;
    for (size_t i = 0; i < all.count; i++)
        *found |= !format || (!all.items[i].is_target && strcmp(all.items[i].format, format) == 0);
    lch_arena_free(&arena);
    return status;
}

lochan_status lch_sharing_of(lch_context *ctx, const lch_table *table, lch_sharing *out,
                             lochan_error *err) {
    lch_arena arena = {0};
    records all = {0};
    lochan_status status = read_records(ctx, &arena, table->location, &all, err);
    *out = (lch_sharing){0};
    for (size_t i = 0; i < all.count; i++) {
        const record *entry = &all.items[i];
        bool is_own = is_of(entry, table);
        out->borrows |= is_own && entry->is_target;
        out->lends |= !is_own;
        out->has_neighbour |= !is_own && !lch_ends_with(entry->path, AWAY);
    }
    lch_arena_free(&arena);
    return status;
}

static lochan_status add_home(lch_arena *arena, lch_names *homes, const char *folder,
                              lochan_error *err) {
    LCH_NEED(folder = lch_path_normal(arena, folder));
    for (size_t i = 0; i < homes->count; i++)
        if (lch_storage_same_place(homes->items[i], folder))
            return LOCHAN_OK;
    LCH_PUSH(arena, homes->items, homes->count, folder);
    return LOCHAN_OK;
}

/* The table's folder, and then those of the tables whose files it has borrowed. */
static lochan_status find_homes(lch_context *ctx, lch_arena *arena, const lch_table *table,
                                bool even_of_copy, lch_names *homes, lochan_error *err) {
    records all = {0};
    LCH_TRY(add_home(arena, homes, table->location, err));
    const char *root = lch_path_normal(arena, table->location);
    LCH_NEED(root);
    LCH_TRY(read_records(ctx, arena, root, &all, err));
    for (size_t i = 0; i < all.count; i++) {
        const record *entry = &all.items[i];
        if (!is_of(entry, table) ||
            !(even_of_copy || lch_storage_same_place(entry->location, root)))
            continue;
        for (size_t k = 1; k < entry->homes.count; k++)
            LCH_TRY(add_home(arena, homes, entry->homes.items[k], err));
    }
    return LOCHAN_OK;
}

/* A file under none of the homes goes by its name alone, in case a link leads into one. */
static lochan_status files_under(lch_arena *arena, lch_names homes, const char *home,
                                 lch_names paths, lch_names *out, lochan_error *err) {
    *out = (lch_names){0};
    for (size_t i = 0; i < paths.count; i++) {
        const char *path = paths.items[i];
        bool has_home = false;
        for (size_t k = 0; k < homes.count; k++)
            has_home |= lch_path_inside(homes.items[k], path);
        if (lch_path_inside(home, path))
            LCH_PUSH(arena, out->items, out->count, path + strlen(home) + 1);
        else if (!has_home)
            LCH_PUSH(arena, out->items, out->count, lch_path_name(path));
    }
    return LOCHAN_OK;
}

/* Writes the table's record in each of `homes`, of which the first is its own folder. */
static lochan_status publish_records(lch_context *ctx, lch_arena *arena, const lch_table *table,
                                     bool is_target, bool is_beside, lch_names homes,
                                     lch_names paths, lochan_error *err) {
    char id[LCH_UUID_TEXT];
    lch_uuid_new(id);
    const char *root = homes.items[0], *own_ending = is_beside ? BESIDE : ".json";
    record entry = {.format = table->format->name,
                    .identity = table->identity,
                    .label = table->address.name ? table->label : root,
                    .location = root,
                    .is_target = is_target,
                    .homes = homes};
    for (size_t i = 0; i < homes.count; i++) {
        lch_span text;
        LCH_NEED(entry.path =
                     lch_arena_printf(arena, "%s/" LCH_SHARING_FOLDER "/%s-%s%s", homes.items[i],
                                      entry.format, id, i ? AWAY : own_ending));
        LCH_TRY(files_under(arena, homes, homes.items[i], paths, &entry.files, err));
        LCH_TRY(format_record(arena, &entry, &text, err));
        lochan_status status = lch_storage_publish(ctx, entry.path, text, err);
        /* The table has not been committed, whatever became of its record. */
        if (status == LOCHAN_COMMIT_UNKNOWN)
            status = lch_storage_sync(ctx, NULL, &entry.path, 1, err);
        LCH_TRY(status);
    }
    return LOCHAN_OK;
}

static lochan_status record_both(lch_context *ctx, lch_arena *arena, const lch_table *source,
                                 const lch_table *target, lch_names paths, lochan_error *err) {
    lch_names source_homes = {0}, target_homes = {0};
    LCH_TRY(find_homes(ctx, arena, source, true, &source_homes, err));
    LCH_TRY(add_home(arena, &target_homes, target->location, err));
    for (size_t i = 0; i < source_homes.count; i++)
        LCH_TRY(add_home(arena, &target_homes, source_homes.items[i], err));
    bool is_beside = lch_storage_same_place(target_homes.items[0], source_homes.items[0]);
    LCH_TRY(publish_records(ctx, arena, target, true, is_beside, target_homes, paths, err));
    return publish_records(ctx, arena, source, false, false, source_homes, paths, err);
}

lochan_status lch_sharing_record(lch_context *ctx, const lch_table *source, const lch_table *target,
                                 const char *const *paths, size_t count, lochan_error *err) {
    lch_arena arena = {0};
    lochan_status status =
        record_both(ctx, &arena, source, target, (lch_names){(const char **)paths, count}, err);
    lch_arena_free(&arena);
    return status;
}

static lochan_status shorten(lch_context *ctx, lch_arena *arena, record *entry, lch_names paths,
                             lochan_error *err) {
    lch_map listed = {0};
    bool *kept;
    LCH_NEW(arena, kept, entry->files.count);
    for (size_t i = 0; i < entry->files.count; i++)
        LCH_NEED(lch_map_put(&listed, arena, lch_span_of(entry->files.items[i]), &kept[i]));
    for (size_t i = 0; i < paths.count; i++) {
        for (const char *ending = paths.items[i]; ending; ending = next_ending(ending)) {
            bool *found = lch_map_get(&listed, lch_span_of(ending));
            if (found)
                *found = true;
        }
    }
    size_t before = entry->files.count;
    entry->files.count = 0;
    for (size_t i = 0; i < before; i++)
        if (kept[i])
            entry->files.items[entry->files.count++] = entry->files.items[i];
    if (entry->files.count == before)
        return LOCHAN_OK;
    lch_span text;
    LCH_TRY(format_record(arena, entry, &text, err));
    LCH_TRY(lch_storage_replace(ctx, entry->path, text, err));
    return lch_storage_sync(ctx, NULL, &entry->path, 1, err);
}

static lochan_status keep_only(lch_context *ctx, lch_arena *arena, const lch_table *table,
                               lch_names paths, lochan_error *err) {
    lch_names homes = {0};
    records all = {0};
    LCH_TRY(find_homes(ctx, arena, table, false, &homes, err));
    for (size_t i = 0; i < homes.count; i++)
        LCH_TRY(read_records(ctx, arena, homes.items[i], &all, err));
    /* A source's record may be newer than the versions that `paths` came from, so it stays. */
    for (size_t i = 0; i < all.count; i++)
        if (is_of(&all.items[i], table) && all.items[i].is_target)
            LCH_TRY(shorten(ctx, arena, &all.items[i], paths, err));
    return LOCHAN_OK;
}

lochan_status lch_sharing_keep_only(lch_context *ctx, const lch_table *table,
                                    const char *const *paths, size_t count, lochan_error *err) {
    lch_arena arena = {0};
    lochan_status status =
        keep_only(ctx, &arena, table, (lch_names){(const char **)paths, count}, err);
    lch_arena_free(&arena);
    return status;
}

/* Once no converted table has a record in a folder, nothing there is shared. */
static lochan_status leave_home(lch_context *ctx, lch_arena *arena, const lch_table *table,
                                const char *home, lochan_error *err) {
    records all = {0};
    bool still_shared = false;
    LCH_TRY(read_records(ctx, arena, home, &all, err));
    for (size_t i = 0; i < all.count; i++)
        still_shared |= all.items[i].is_target && !is_of(&all.items[i], table);
    for (size_t i = 0; i < all.count; i++)
        if (!still_shared || is_of(&all.items[i], table))
            LCH_TRY(lch_storage_remove(ctx, all.items[i].path, err));
    const char *folder = lch_path_join(arena, home, LCH_SHARING_FOLDER);
    lochan_error not_empty;
    LCH_NEED(folder);
    if (lch_storage_remove_folder(ctx, folder, &not_empty) == LOCHAN_OK && all.count)
        lch_storage_remove_folder(ctx, home, &not_empty);
    return LOCHAN_OK;
}

lochan_status lch_sharing_leave(lch_context *ctx, const lch_table *table, lochan_error *err) {
    lch_arena arena = {0};
    lch_names homes = {0};
    lochan_status status = find_homes(ctx, &arena, table, false, &homes, err);
    /* Its own folder goes last, since the record there leads to the others. */
    for (size_t i = homes.count; status == LOCHAN_OK && i-- > 0;)
        status = leave_home(ctx, &arena, table, homes.items[i], err);
    lch_arena_free(&arena);
    return status;
}
