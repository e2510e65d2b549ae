/* Looking at, listing, renaming and removing files. */
#include "base/tasks.h"
#include "storage/local.h"
#include "storage/s3/s3.h"

#include <dirent.h>
#include <errno.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* Every hour of ten years. */
#define MOST_GLOB_CHOICES 100000

lochan_status lch_storage_stat(lch_context *ctx, const char *path, lch_file_info *out,
                               lochan_error *err) {
    *out = (lch_file_info){.path = path};
    if (lch_path_is_remote(path))
        return lch_s3_stat(ctx, path, out, err);
    LCH_TRY(lch_local_path(path, &path, err));
    struct stat info;
    if (lch_io_fails(LCH_IO_STAT, path, NULL) || stat(path, &info) != 0)
        return errno == ENOENT || errno == ENOTDIR ? LOCHAN_OK : lch_io_error("look at", path, err);
    out->exists = true;
    out->is_folder = S_ISDIR(info.st_mode);
    out->size = info.st_size;
    out->modified_ms = info.st_mtim.tv_sec * INT64_C(1000) + info.st_mtim.tv_nsec / 1000000;
    return LOCHAN_OK;
}

typedef struct {
    lch_context *ctx;
    lch_arena *arena;
    lch_file_info *files;
    size_t count;
} listing;

typedef lochan_status visitor(listing *list, const char *path, lochan_error *err);

static lochan_status visit_entries(listing *list, DIR *entries, const char *folder, visitor *visit,
                                   lochan_error *err) {
    for (;;) {
        errno = 0;
        const struct dirent *entry = readdir(entries);
        if (!entry)
            return errno ? lch_io_error("list", folder, err) : LOCHAN_OK;
        if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0)
            continue;
        const char *path;
        LCH_NEED(path = lch_path_join(list->arena, folder, entry->d_name));
        LCH_TRY(visit(list, path, err));
    }
}

static lochan_status visit_folder(listing *list, const char *folder, visitor *visit,
                                  lochan_error *err) {
    const char *local;
    LCH_TRY(lch_local_path(folder, &local, err));
    DIR *entries = lch_io_fails(LCH_IO_LIST, local, NULL) ? NULL : opendir(local);
    if (!entries)
        return errno == ENOENT || errno == ENOTDIR ? LOCHAN_OK : lch_io_error("list", local, err);
    lochan_status status = visit_entries(list, entries, folder, visit, err);
    closedir(entries);
    return status;
}

static bool is_real_folder(const char *path) {
    struct stat info;
    return lstat(lch_path_local(path), &info) == 0 && S_ISDIR(info.st_mode);
}

static lochan_status add_entry(listing *list, const char *path, lochan_error *err) {
    lch_file_info info;
    LCH_TRY(lch_storage_stat(list->ctx, path, &info, err));
    if (info.exists)
        LCH_PUSH(list->arena, list->files, list->count, info);
    return LOCHAN_OK;
}

static lochan_status add_file(listing *list, const char *path, lochan_error *err) {
    size_t before = list->count;
    LCH_TRY(add_entry(list, path, err));
    if (list->count > before && list->files[before].is_folder)
        list->count = before;
    return LOCHAN_OK;
}

static lochan_status add_tree(listing *list, const char *path, lochan_error *err) {
    return is_real_folder(path) ? visit_folder(list, path, add_tree, err)
                                : add_file(list, path, err);
}

static int compare_paths(const void *a, const void *b) {
    return strcmp(((const lch_file_info *)a)->path, ((const lch_file_info *)b)->path);
}

static lochan_status hand_over(listing *list, lch_file_info **out, size_t *count) {
    if (list->count)
        qsort(list->files, list->count, sizeof *list->files, compare_paths);
    *out = list->files;
    *count = list->count;
    return LOCHAN_OK;
}

lochan_status lch_storage_list(lch_context *ctx, lch_arena *arena, const char *folder,
                               bool recursive, lch_file_info **out, size_t *count,
                               lochan_error *err) {
    listing list = {ctx, arena};
    if (lch_path_is_remote(folder))
        LCH_TRY(lch_s3_list(ctx, arena, folder, recursive, &list.files, &list.count, err));
    else
        LCH_TRY(visit_folder(&list, folder, recursive ? add_tree : add_entry, err));
    return hand_over(&list, out, count);
}

/* Each pair of braces multiplies the patterns that are tried. This errs high where they nest. */
static bool has_too_many_choices(const char *pattern) {
    size_t total = 1, choices = 1, depth = 0;
    for (; *pattern && total <= MOST_GLOB_CHOICES && depth <= LCH_MAX_DEPTH; pattern++) {
        choices += depth && *pattern == ',';
        depth += *pattern == '{';
        if (depth && *pattern == '}') {
            total *= choices;
            choices = 1;
            depth--;
        }
    }
    return total > MOST_GLOB_CHOICES || depth > LCH_MAX_DEPTH;
}

static lochan_status add_matches(listing *list, const char *pattern, lochan_error *err) {
    glob_t matches = {0};
    int result = glob(pattern, GLOB_NOSORT | GLOB_BRACE, NULL, &matches);
    lochan_status status = LCH_GOT(result != GLOB_NOSPACE);
    for (size_t i = 0; status == LOCHAN_OK && i < matches.gl_pathc; i++) {
        const char *path = lch_arena_string(list->arena, matches.gl_pathv[i]);
        status = path ? add_file(list, path, err) : lch_no_memory(err);
    }
    globfree(&matches);
    return status;
}

lochan_status lch_storage_glob(lch_context *ctx, lch_arena *arena, const char *pattern,
                               lch_file_info **out, size_t *count, lochan_error *err) {
    listing list = {ctx, arena};
    LCH_TRY(add_entry(&list, pattern, err));
    if (!list.count && has_too_many_choices(pattern))
        return lch_fail(err, LOCHAN_INVALID,
                        "the braces in %.*s give over %d choices or nest over %d deep: use *",
                        LCH_SHOW(lch_span_of(pattern)), MOST_GLOB_CHOICES, LCH_MAX_DEPTH);
    if (!list.count && lch_path_is_remote(pattern))
        LCH_TRY(lch_s3_match(ctx, arena, pattern, &list.files, &list.count, err));
    else if (!list.count)
        LCH_TRY(add_matches(&list, lch_path_local(pattern), err));
    if (!list.count)
        return lch_fail(err, LOCHAN_NO_SUCH_FILE, "no such file: %s", pattern);
    return hand_over(&list, out, count);
}

lochan_status lch_storage_rename(lch_context *ctx, const char *from, const char *to,
                                 lochan_error *err) {
    (void)ctx;
    LCH_TRY(lch_local_path(from, &from, err));
    LCH_TRY(lch_local_path(to, &to, err));
    if (lch_io_fails(LCH_IO_RENAME, from, to) || rename(from, to) != 0)
        return lch_io_error("move a file to", to, err);
    return LOCHAN_OK;
}

lochan_status lch_storage_remove(lch_context *ctx, const char *path, lochan_error *err) {
    if (lch_path_is_remote(path))
        return lch_s3_remove(ctx, path, err);
    LCH_TRY(lch_local_path(path, &path, err));
    if ((lch_io_fails(LCH_IO_REMOVE, path, NULL) || remove(path) != 0) && errno != ENOENT)
        return lch_io_error("remove", path, err);
    return LOCHAN_OK;
}

lochan_status lch_storage_remove_folder(lch_context *ctx, const char *folder, lochan_error *err) {
    return lch_path_is_remote(folder) ? lch_s3_remove_folder(ctx, folder, err)
                                      : lch_storage_remove(ctx, folder, err);
}

typedef struct {
    lch_context *ctx;
    const char *const *paths;
} removal;

static lochan_status remove_one(void *state, size_t index, lochan_error *err) {
    removal *files = state;
    return lch_storage_remove(files->ctx, files->paths[index], err);
}

lochan_status lch_storage_remove_all(lch_context *ctx, const char *const *paths, size_t count,
                                     lochan_error *err) {
    size_t remote = 0;
    while (remote < count && lch_path_is_remote(paths[remote]))
        remote++;
    if (count && remote == count)
        return lch_s3_remove_all(ctx, paths, count, err);
    return lch_parallel_io(ctx, count, remove_one, &(removal){ctx, paths}, err);
}

static lochan_status remove_tree(listing *list, const char *path, lochan_error *err) {
    if (is_real_folder(path))
        LCH_TRY(visit_folder(list, path, remove_tree, err));
    return lch_storage_remove(list->ctx, path, err);
}

lochan_status lch_storage_remove_tree(lch_context *ctx, const char *folder, lochan_error *err) {
    if (lch_path_is_remote(folder))
        return lch_s3_remove_tree(ctx, folder, false, err);
    lch_arena arena = {0};
    lochan_status status = remove_tree(&(listing){ctx, &arena}, folder, err);
    lch_arena_free(&arena);
    return status;
}

static bool share_folder(const char *a, const char *b) {
    size_t size = (size_t)(lch_path_name(a) - a);
    return strncmp(a, b, size) == 0 && lch_path_name(b) == b + size;
}

/* Removing one succeeds however much its folder holds. */
static bool is_link(const char *path) {
    struct stat status;
    return lstat(lch_path_local(path), &status) == 0 && S_ISLNK(status.st_mode);
}

static lochan_status prune_above(lch_context *ctx, lch_arena *arena, const char *root,
                                 const char *path, lochan_error *err) {
    lochan_error not_empty;
    do {
        LCH_NEED(path = lch_path_parent(arena, path));
    } while (!is_link(path) && lch_storage_remove(ctx, path, &not_empty) == LOCHAN_OK &&
             strlen(path) > strlen(root));
    return LOCHAN_OK;
}

lochan_status lch_storage_prune(lch_context *ctx, const char *root, const char *const *paths,
                                size_t count, lochan_error *err) {
    if (lch_path_is_remote(root))
        return lch_s3_remove_tree(ctx, root, true, err);
    lch_arena arena = {0};
    lochan_status status = LOCHAN_OK;
    for (size_t i = 0; i < count && status == LOCHAN_OK; i++)
        if (i + 1 == count || !share_folder(paths[i], paths[i + 1]))
            status = prune_above(ctx, &arena, root, paths[i], err);
    lch_arena_free(&arena);
    return status;
}
