#include "engine/sweep.h"

#include "table/adoption.h"

#include <stdlib.h>

static const bool yes = true, no = false;

static bool has(const lch_map *set, const char *key) {
    return lch_map_get(set, lch_span_of(key)) != NULL;
}

static lch_span folder_of(const char *path) {
    return (lch_span){path, (size_t)(lch_path_name(path) - path) - 1};
}

/* The folder just below the root that a normal path lies under, or else the root. */
static lch_span tree_of(const lch_sweep *work, const char *path) {
    size_t root = strlen(work->root);
    const char *end = lch_path_inside(work->root, path) ? strchr(path + root + 1, '/') : NULL;
    return end ? (lch_span){path, (size_t)(end - path)} : (lch_span){work->root, root};
}

lochan_status lch_sweep_list(lch_sweep *work, lochan_error *err) {
    LCH_NEED(work->root = lch_path_normal(work->arena, work->table->location));
    LCH_TRY(lch_storage_list(work->ctx, work->arena, work->root, true, &work->files,
                             &work->file_count, err));
    for (size_t i = 0; i < work->file_count; i++)
        LCH_NEED(lch_map_put(&work->listed, work->arena, lch_span_of(work->files[i].path), &yes));
    return LOCHAN_OK;
}

lochan_status lch_sweep_note(lch_sweep *work, const char **paths, size_t count, lch_map *set,
                             lochan_error *err) {
    for (size_t i = 0; i < count; i++) {
        const char *path = lch_path_normal(work->arena, paths[i]);
        LCH_NEED(path && lch_map_put(set, work->arena, lch_span_of(path), &yes));
        LCH_NEED(lch_map_put(&work->own_folders, work->arena, folder_of(path), &yes));
        /* Through a link, the metadata may know a listed file by another path. */
        if (set == &work->needed && !has(&work->listed, path))
            LCH_NEED(lch_map_put(&work->needed_names, work->arena, lch_span_of(lch_path_name(path)),
                                 &yes));
    }
    return LOCHAN_OK;
}

lochan_status lch_sweep_note_reachable(lch_sweep *work, const lch_table *table, lch_map *set,
                                       lochan_error *err) {
    const char **paths = NULL;
    size_t count = 0;
    LCH_TRY(table->format->reachable_files(work->ctx, work->arena, table, &paths, &count, err));
    return lch_sweep_note(work, paths, count, set, err);
}

/* Folders such as _delta_log and .hoodie, but not the partition _day=1. */
static bool is_hidden(lch_span name) {
    return name.data[0] == '.' || (name.data[0] == '_' && !memchr(name.data, '=', name.size));
}

/* A conversion makes these, and its records tell whether another table lies here. */
static bool is_from_conversion(const lch_sweep *work, lch_span parent, lch_span name) {
    return parent.size == strlen(work->root) &&
           (lch_span_is(name, LCH_SHARING_FOLDER) || lch_span_is(name, LCH_SEPARATE_DATA));
}

/* A hidden folder that is not the table's marks its parent as another format's table. */
static lochan_status note_hidden_folders(lch_sweep *work, lochan_error *err) {
    const lch_format *format = work->table->format;
    for (size_t i = 0; i < work->file_count; i++) {
        const char *path = work->files[i].path;
        const char *start = path + strlen(work->root);
        for (const char *end; (end = strchr(start + 1, '/')); start = end) {
            lch_span name = {start + 1, (size_t)(end - start) - 1};
            lch_span parent = {path, (size_t)(start - path)}, folder = {path, (size_t)(end - path)};
            bool is_own = lch_map_get(&work->own_folders, folder) ||
                          (format->is_own_name && format->is_own_name(name, true));
            if (is_hidden(name) && !is_own && !is_from_conversion(work, parent, name))
                LCH_NEED(lch_map_put(&work->foreign_folders, work->arena, parent, &yes));
        }
    }
    return LOCHAN_OK;
}

static lochan_status in_nested_table(lch_sweep *work, const char *path, bool *out,
                                     lochan_error *err) {
    *out = false;
    const char *end = path + strlen(work->root);
    while (!*out && (end = strchr(end + 1, '/'))) {
        lch_span folder = {path, (size_t)(end - path)};
        const bool *known = lch_map_get(&work->foreign_folders, folder);
        if (known || lch_map_get(&work->own_folders, folder)) {
            *out = known && *known;
            continue;
        }
        const char *text = lch_arena_text(work->arena, folder);
        LCH_NEED(text);
        LCH_TRY(work->table->format->detect(work->ctx, text, out, err));
        LCH_NEED(lch_map_put(&work->foreign_folders, work->arena, folder, *out ? &yes : &no));
    }
    return LOCHAN_OK;
}

static lochan_status is_state(const lch_sweep *work, const char *path, bool *out,
                              lochan_error *err) {
    *out = false;
    if (!lch_span_equal(folder_of(path), folder_of(work->metadata)))
        return LOCHAN_OK;
    return work->table->format->detect(work->ctx, path, out, err);
}

static lochan_status is_other_table(const lch_sweep *work, const char *path, bool *out,
                                    lochan_error *err) {
    const lch_format *format = work->table->format;
    LCH_TRY(is_state(work, path, out, err));
    if (!*out)
        return LOCHAN_OK;
    lch_arena scratch = {0};
    const char *identity;
    lochan_status status = format->identify(work->ctx, &scratch, path, &identity, err);
    if (status == LOCHAN_OK)
        *out = strcmp(identity, work->table->identity) != 0;
    lch_arena_free(&scratch);
    /* A writer that was killed leaves half a file, and one that lost a race removes its own. */
    if (status == LOCHAN_CORRUPT || status == LOCHAN_NO_SUCH_FILE)
        *out = false;
    else if (status != LOCHAN_UNSUPPORTED)
        return status;
    return LOCHAN_OK;
}

/* Whether another table lies in the same folder, as when one was renamed and its name reused. */
static lochan_status is_shared(lch_sweep *work, bool *out, lochan_error *err) {
    LCH_TRY(note_hidden_folders(work, err));
    /* Read after the listing, so that it covers every table whose files are listed. */
    LCH_TRY(lch_sharing_of(work->ctx, work->table, &work->sharing, err));
    *out = work->sharing.has_neighbour || has(&work->foreign_folders, work->root);
    for (size_t i = 0; !*out && i < work->file_count; i++) {
        const char *path = work->files[i].path;
        if (!has(&work->needed, path) && !has(&work->committed, path))
            LCH_TRY(is_other_table(work, path, out, err));
    }
    return LOCHAN_OK;
}

static lochan_status note_own_trees(lch_sweep *work, lochan_error *err) {
    const lch_table *table = work->table;
    const char *next;
    LCH_TRY(
        table->format->place_file(work->arena, table, &(lch_spec){0}, NULL, "next", &next, err));
    LCH_NEED(next = lch_path_normal(work->arena, next));
    LCH_NEED(lch_map_put(&work->own_trees, work->arena, tree_of(work, next), &yes));
    for (size_t i = 0; i < work->file_count; i++) {
        const char *path = work->files[i].path;
        if (has(&work->committed, path) || has(&work->needed, path))
            LCH_NEED(lch_map_put(&work->own_trees, work->arena, tree_of(work, path), &yes));
    }
    return LOCHAN_OK;
}

static bool has_own_names(const lch_sweep *work, const char *path) {
    const lch_format *format = work->table->format;
    const char *start = path + strlen(work->root) + 1;
    for (const char *end; (end = strchr(start, '/')); start = end + 1)
        if (!format->is_own_name((lch_span){start, (size_t)(end - start)}, true))
            return false;
    return format->is_own_name(lch_span_of(start), false);
}

/* Whether a writer of the table could have left the file, judging by its name and folder. */
static bool looks_like_ours(const lch_sweep *work, const char *path) {
    if (is_hidden(lch_span_of(lch_path_name(path))))
        return false;
    if (work->table->format->is_own_name)
        return has_own_names(work, path);
    lch_span folder = folder_of(path);
    if (folder.size > strlen(work->root) && lch_map_get(&work->own_folders, folder))
        return true;
    /* Such a tree may be a Hive table, which nothing marks as one. */
    if (folder.size > strlen(work->root) && !lch_map_get(&work->own_trees, tree_of(work, path)))
        return false;
    return lch_ends_with(path, ".parquet") || lch_ends_with(path, ".avro") ||
           lch_ends_with(path, ".orc");
}

static void set_log_aside(lch_sweep *work) {
    size_t prefix = folder_of(work->metadata).size + 1, kept = 0;
    for (size_t i = 0; i < work->file_count; i++)
        if (strncmp(work->files[i].path, work->metadata, prefix) != 0)
            work->files[kept++] = work->files[i];
    work->file_count = kept;
}

/* The chosen paths are those of the listing, and in its order. */
static lochan_status sort_chosen(lch_sweep *work, lch_vacuum_result *out, lochan_error *err) {
    const lch_file_info *file = work->files;
    for (size_t i = 0; i < out->path_count; i++) {
        while (file->path != out->paths[i])
            file++;
        bool state;
        LCH_TRY(is_state(work, file->path, &state, err));
        if (state)
            LCH_PUSH(work->arena, work->states, work->state_count, file->path);
        else
            LCH_PUSH(work->arena, work->others, work->other_count, file->path);
        out->bytes += file->size;
    }
    return LOCHAN_OK;
}

lochan_status lch_sweep_choose(lch_sweep *work, int64_t orphan_cutoff_ms, lch_vacuum_result *out,
                               lochan_error *err) {
    bool shared;
    LCH_NEED(work->metadata = lch_path_normal(work->arena, work->table->metadata_location));
    if (work->table->format->retained_files)
        set_log_aside(work);
    if (!work->table->format->is_own_name)
        LCH_TRY(note_own_trees(work, err));
    LCH_TRY(is_shared(work, &shared, err));
    if (shared)
        lch_notice(work->ctx,
                   "%s shares its folder with another table, so files that it never committed "
                   "are left alone",
                   work->table->label);
    for (size_t i = 0; i < work->file_count; i++) {
        const lch_file_info *file = &work->files[i];
        if (has(&work->needed, file->path) || has(&work->needed_names, lch_path_name(file->path)))
            continue;
        bool state;
        LCH_TRY(is_state(work, file->path, &state, err));
        /* States go by age alone, so that no gap opens among their numbers. */
        bool spared =
            (state || !has(&work->committed, file->path)) &&
            (shared || file->modified_ms > orphan_cutoff_ms || !looks_like_ours(work, file->path));
        if (!spared)
            LCH_TRY(in_nested_table(work, file->path, &spared, err));
        if (!spared)
            LCH_PUSH(work->arena, out->paths, out->path_count, file->path);
    }
    LCH_TRY(lch_sharing_spare(work->ctx, work->table, out->paths, &out->path_count, err));
    return sort_chosen(work, out, err);
}

/* Lets the source of a conversion remove the files that no version names any more. */
static lochan_status return_borrowed(const lch_sweep *work, lochan_error *err) {
    const lch_table *table = work->table;
    const char **paths = NULL;
    size_t count = 0;
    if (!work->sharing.borrows)
        return LOCHAN_OK;
    LCH_TRY(table->format->reachable_files(work->ctx, work->arena, table, &paths, &count, err));
    return lch_sharing_keep_only(work->ctx, table, paths, count, err);
}

static int compare_numbered_names(const void *a, const void *b) {
    const char *left = *(const char *const *)a, *right = *(const char *const *)b;
    size_t left_size = strlen(left), right_size = strlen(right);
    return left_size == right_size ? strcmp(left, right) : left_size < right_size ? -1 : 1;
}

/* States go oldest first: a writer that still finds the one it started from may trust that the next
 * number is free only if nobody has used it. */
lochan_status lch_sweep_remove(const lch_sweep *work, lochan_error *err) {
    LCH_TRY(return_borrowed(work, err));
    if (work->state_count)
        qsort(work->states, work->state_count, sizeof *work->states, compare_numbered_names);
    for (size_t i = 0; i < work->state_count; i++)
        LCH_TRY(lch_storage_remove(work->ctx, work->states[i], err));
    return lch_storage_remove_all(work->ctx, work->others, work->other_count, err);
}

lochan_status lch_sweep_purge(lch_sweep *work, lochan_error *err) {
    LCH_TRY(lch_sweep_note_reachable(work, work->table, &work->committed, err));
    LCH_TRY(lch_sweep_list(work, err));
    const char **paths = NULL;
    size_t count = 0;
    for (size_t i = 0; i < work->file_count; i++)
        if (has(&work->committed, work->files[i].path))
            LCH_PUSH(work->arena, paths, count, work->files[i].path);
    LCH_TRY(lch_sharing_spare(work->ctx, work->table, paths, &count, err));
    LCH_TRY(lch_storage_remove_all(work->ctx, paths, count, err));
    LCH_TRY(lch_sharing_leave(work->ctx, work->table, err));
    return lch_storage_prune(work->ctx, work->root, paths, count, err);
}
