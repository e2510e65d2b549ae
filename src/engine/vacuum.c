/* Removes a table's files. Only what a listing of its folder shows is ever removed, so nothing
 * outside it is, even behind a link. A file goes if an expired version was the last to need it, or
 * if it is an orphan: never committed, old, and not possibly someone else's. */
#include "engine/vacuum.h"

#include "base/map.h"
#include "base/system.h"
#include "engine/unversioned.h"
#include "storage/storage.h"
#include "table/adoption.h"
#include "table/sharing.h"

#include <stdlib.h>

#define HOUR_MS INT64_C(3600000)
#define DEFAULT_RETENTION_MS (168 * HOUR_MS)
/* A younger file that is not committed may belong to a writer that is still running. */
#define YOUNGEST_ORPHAN_MS (24 * HOUR_MS)

typedef struct {
    lch_context *ctx;
    lch_arena *arena;
    const lch_table *table;
    lch_sharing sharing;
    const char *root;
    lch_file_info *files;
    size_t file_count;
    lch_map listed;

    lch_map committed, needed; /* paths, before and after the expiry */
    lch_map needed_names;      /* of needed files that the listing does not show under that path */
    lch_map own_folders;       /* those that directly hold a file of the table */
    lch_map foreign_folders;   /* a verdict for each folder that was looked at */

    const char *metadata; /* the path of the table's newest metadata file */
    /* The chosen files, in two kinds. A state is a metadata file that is a table by itself. */
    const char **states, **others;
    size_t state_count, other_count;
} sweep;

static const bool yes = true, no = false;

static bool has(const lch_map *set, const char *key) {
    return lch_map_get(set, lch_span_of(key)) != NULL;
}

static lch_span folder_of(const char *path) {
    return (lch_span){path, (size_t)(lch_path_name(path) - path) - 1};
}

static lochan_status list_files(sweep *work, lochan_error *err) {
    LCH_NEED(work->root = lch_path_normal(work->arena, work->table->location));
    LCH_TRY(lch_storage_list(work->ctx, work->arena, work->root, true, &work->files,
                             &work->file_count, err));
    for (size_t i = 0; i < work->file_count; i++)
        LCH_NEED(lch_map_put(&work->listed, work->arena, lch_span_of(work->files[i].path), &yes));
    return LOCHAN_OK;
}

static lochan_status note_paths(sweep *work, const char **paths, size_t count, lch_map *set,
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

static lochan_status note_reachable(sweep *work, const lch_table *table, lch_map *set,
                                    lochan_error *err) {
    const char **paths = NULL;
    size_t count = 0;
    LCH_TRY(table->format->reachable_files(work->ctx, work->arena, table, &paths, &count, err));
    return note_paths(work, paths, count, set, err);
}

/* Folders such as _delta_log and .hoodie, but not the partition _day=1. */
static bool is_hidden(lch_span name) {
    return name.data[0] == '.' || (name.data[0] == '_' && !memchr(name.data, '=', name.size));
}

/* A conversion makes these, and its records tell whether another table lies here. */
static bool is_from_conversion(const sweep *work, lch_span parent, lch_span name) {
    return parent.size == strlen(work->root) &&
           (lch_span_is(name, LCH_SHARING_FOLDER) || lch_span_is(name, LCH_SEPARATE_DATA));
}

/* A hidden folder that is not the table's marks its parent as another format's table. */
static lochan_status note_hidden_folders(sweep *work, lochan_error *err) {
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

static lochan_status in_nested_table(sweep *work, const char *path, bool *out, lochan_error *err) {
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

static lochan_status is_state(const sweep *work, const char *path, bool *out, lochan_error *err) {
    *out = false;
    if (!lch_span_equal(folder_of(path), folder_of(work->metadata)))
        return LOCHAN_OK;
    return work->table->format->detect(work->ctx, path, out, err);
}

static lochan_status is_other_table(const sweep *work, const char *path, bool *out,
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
static lochan_status is_shared(sweep *work, bool *out, lochan_error *err) {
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

static bool has_own_names(const sweep *work, const char *path) {
    const lch_format *format = work->table->format;
    const char *start = path + strlen(work->root) + 1;
    for (const char *end; (end = strchr(start, '/')); start = end + 1)
        if (!format->is_own_name((lch_span){start, (size_t)(end - start)}, true))
            return false;
    return format->is_own_name(lch_span_of(start), false);
}

/* Whether a writer of the table could have left the file, judging by its name and folder. */
static bool looks_like_ours(const sweep *work, const char *path) {
    if (is_hidden(lch_span_of(lch_path_name(path))))
        return false;
    if (work->table->format->is_own_name)
        return has_own_names(work, path);
    lch_span folder = folder_of(path);
    if (folder.size > strlen(work->root) && lch_map_get(&work->own_folders, folder))
        return true;
    return lch_ends_with(path, ".parquet") || lch_ends_with(path, ".avro") ||
           lch_ends_with(path, ".orc");
}

static void set_log_aside(sweep *work) {
    size_t prefix = folder_of(work->metadata).size + 1, kept = 0;
    for (size_t i = 0; i < work->file_count; i++)
        if (strncmp(work->files[i].path, work->metadata, prefix) != 0)
            work->files[kept++] = work->files[i];
    work->file_count = kept;
}

/* The chosen paths are those of the listing, and in its order. */
static lochan_status sort_chosen(sweep *work, lch_vacuum_result *out, lochan_error *err) {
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

static lochan_status choose_files(sweep *work, int64_t orphan_cutoff_ms, lch_vacuum_result *out,
                                  lochan_error *err) {
    bool shared;
    LCH_NEED(work->metadata = lch_path_normal(work->arena, work->table->metadata_location));
    if (work->table->format->retained_files)
        set_log_aside(work);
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
static lochan_status return_borrowed(const sweep *work, lochan_error *err) {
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

/* Oldest first: a writer that still finds the state it started from may trust that the next
 * number is free only if nobody has used it. */
static lochan_status remove_chosen(const sweep *work, lochan_error *err) {
    if (work->state_count)
        qsort(work->states, work->state_count, sizeof *work->states, compare_numbered_names);
    for (size_t i = 0; i < work->state_count; i++)
        LCH_TRY(lch_storage_remove(work->ctx, work->states[i], err));
    return lch_storage_remove_all(work->ctx, work->others, work->other_count, err);
}

/* A converted table disowns its files to hold other engines off. Its records say which are shared.
 */
static lochan_status read_policy(lch_context *ctx, const lch_table *table, lch_write_policy *policy,
                                 lochan_error *err) {
    lch_sharing sharing = {0};
    LCH_TRY(table->format->write_policy(table, policy, err));
    if (!policy->owns_files)
        LCH_TRY(lch_sharing_of(ctx, table, &sharing, err));
    policy->owns_files |= sharing.borrows;
    return LOCHAN_OK;
}

static lochan_status check_owner(lch_context *ctx, const lch_table *table, lch_write_policy *policy,
                                 lochan_error *err) {
    LCH_TRY(read_policy(ctx, table, policy, err));
    if (!policy->owns_files)
        return lch_fail(err, LOCHAN_INVALID,
                        "cannot remove files of %s: its properties say that it does not own them",
                        table->label);
    return LOCHAN_OK;
}

static lochan_status choose_retention(lch_context *ctx, const lch_table *table,
                                      const lch_vacuum_request *request, int64_t *out,
                                      lochan_error *err) {
    lch_write_policy policy;
    LCH_TRY(check_owner(ctx, table, &policy, err));
    int64_t own = policy.retention_ms >= 0 ? policy.retention_ms : DEFAULT_RETENTION_MS;
    *out = request->retention_ms >= 0 ? request->retention_ms : own;
    if (*out < LCH_MIN(own, DEFAULT_RETENTION_MS) && !request->force)
        return lch_fail(err, LOCHAN_INVALID,
                        "a retention under %g hours can remove files that running queries and "
                        "time travel need; lower the table's own retention, or add FORCE",
                        (double)LCH_MIN(own, DEFAULT_RETENTION_MS) / (double)HOUR_MS);
    return LOCHAN_OK;
}

typedef struct {
    sweep *files;
    const lch_vacuum_request *request;
    lch_vacuum_result *result;
    int64_t retention_ms, now_ms;
} vacuum;

static lochan_status stage_expiry(lch_transaction *txn, void *state, lochan_error *err) {
    vacuum *work = state;
    LCH_TRY(choose_retention(txn->ctx, txn->table, work->request, &work->retention_ms, err));
    LCH_TRY(note_reachable(work->files, txn->table, &work->files->committed, err));
    return lch_expire(txn, work->retention_ms, work->now_ms, &work->result->versions_expired, err);
}

static lochan_status rehearse(vacuum *work, lochan_error *err) {
    sweep *files = work->files;
    lch_transaction *txn = NULL;
    lochan_status status;
    LCH_CHECK(lch_transaction_begin(files->ctx, files->table, &txn, err));
    LCH_CHECK(stage_expiry(txn, work, err));
    LCH_CHECK(list_files(files, err));
    status = note_reachable(files, txn->table, &files->needed, err);
done:
    lch_transaction_free(txn);
    return status;
}

static lochan_status reload(sweep *files, lochan_error *err) {
    const lch_table *table = files->table;
    lch_table *newest;
    LCH_TRY(table->format->load(files->ctx, &table->address, table, &newest, err));
    LCH_TRY(lch_table_defer(files->arena, newest, err));
    if (strcmp(newest->identity, table->identity) != 0)
        return lch_fail(err, LOCHAN_CONFLICT, "%s was dropped and made again", table->label);
    files->table = newest;
    return LOCHAN_OK;
}

static lochan_status expire(vacuum *work, lochan_error *err) {
    sweep *files = work->files;
    lch_table *expired;
    LCH_TRY(lch_transact(files->ctx, files->table, true, stage_expiry, work, &expired, err));
    lch_table_release(expired);
    /* In this order, every listed file that has been committed is known to the table. */
    LCH_TRY(list_files(files, err));
    LCH_TRY(reload(files, err));
    return note_reachable(files, files->table, &files->needed, err);
}

static lochan_status reload_to_clean(vacuum *work, lochan_error *err) {
    sweep *files = work->files;
    LCH_TRY(lch_need_writable(files->table, err));
    LCH_TRY(reload(files, err));
    LCH_TRY(lch_need_writable(files->table, err));
    return choose_retention(files->ctx, files->table, work->request, &work->retention_ms, err);
}

/* For a format whose log stays: what is needed goes by when files left the table. */
static lochan_status consult_log(vacuum *work, lochan_error *err) {
    sweep *files = work->files;
    /* In this order, every listed file that has been committed is known to the table. */
    LCH_TRY(list_files(files, err));
    LCH_TRY(reload_to_clean(work, err));
    const lch_table *table = files->table;
    LCH_TRY(note_reachable(files, table, &files->committed, err));
    const char **paths = NULL;
    size_t count = 0;
    LCH_TRY(table->format->retained_files(files->ctx, files->arena, table,
                                          work->now_ms - work->retention_ms, &paths, &count, err));
    return note_paths(files, paths, count, &files->needed, err);
}

static lochan_status consult_versions(vacuum *work, lochan_error *err) {
    if (!work->files->table->can.read_only)
        LCH_TRY(reload(work->files, err));
    return work->request->dry_run ? rehearse(work, err) : expire(work, err);
}

static lochan_status leave_to_format(vacuum *work, lochan_error *err) {
    sweep *files = work->files;
    LCH_TRY(reload_to_clean(work, err));
    const lch_table *table = files->table;
    lch_cleaning done = {work->now_ms - work->retention_ms, work->request->dry_run};
    LCH_TRY(table->format->clean(files->ctx, files->arena, table, &done, err));
    *work->result = (lch_vacuum_result){(lch_table *)done.table, done.versions_expired, done.bytes,
                                        done.paths, done.path_count};
    return LOCHAN_OK;
}

lochan_status lch_vacuum(lch_context *ctx, lch_arena *arena, const lch_table *table,
                         const lch_vacuum_request *request, lch_vacuum_result *out,
                         lochan_error *err) {
    *out = (lch_vacuum_result){0};
    LCH_TRY(lch_need_history(table, "VACUUM", err));
    sweep files = {.ctx = ctx, .arena = arena, .table = table};
    vacuum work = {.files = &files, .request = request, .result = out};
    work.now_ms = lch_wall_clock_ms();
    if (table->format->clean)
        return leave_to_format(&work, err);
    LCH_TRY(table->format->retained_files ? consult_log(&work, err) : consult_versions(&work, err));
    out->table = (lch_table *)files.table;
    int64_t youngest = LCH_MAX(work.retention_ms, YOUNGEST_ORPHAN_MS);
    LCH_TRY(choose_files(&files, work.now_ms - youngest, out, err));
    if (request->dry_run)
        return LOCHAN_OK;
    LCH_TRY(return_borrowed(&files, err));
    return remove_chosen(&files, err);
}

static lochan_status purge(sweep *work, lochan_error *err) {
    LCH_TRY(note_reachable(work, work->table, &work->committed, err));
    LCH_TRY(list_files(work, err));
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

lochan_status lch_purge(lch_context *ctx, const lch_table *table, lochan_error *err) {
    lch_write_policy policy;
    LCH_TRY(read_policy(ctx, table, &policy, err));
    if (!policy.owns_files) {
        lch_notice(ctx, "the files of %s are left: its properties say that it does not own them",
                   table->label);
        return LOCHAN_OK;
    }
    lch_arena arena = {0};
    lochan_status status = purge(&(sweep){.ctx = ctx, .arena = &arena, .table = table}, err);
    lch_arena_free(&arena);
    return status;
}
