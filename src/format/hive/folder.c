#include "format/hive/folder.h"

#include "base/percent.h"
#include "base/tasks.h"
#include "format/hive/other_formats.h"
#include "format/hive/state.h"
#include "storage/storage.h"
#include "table/partition_path.h"
#include "table/plan.h"

static lochan_status unescape(lch_arena *arena, lch_span text, lch_span *out, lochan_error *err) {
    char *plain;
    LCH_NEW(arena, plain, text.size + 1);
    *out = (lch_span){plain, lch_percent_decode(plain, text)};
    return LOCHAN_OK;
}

lochan_status lch_hive_read_name(lch_arena *arena, lch_span name, lch_hive_folder *out,
                                 lochan_error *err) {
    const char *equals = memchr(name.data, '=', name.size);
    if (!equals || equals == name.data)
        return LOCHAN_OK;
    lch_span column = {name.data, (size_t)(equals - name.data)};
    lch_span value = {equals + 1, name.size - column.size - 1};
    LCH_TRY(unescape(arena, column, &column, err));
    if (!lch_utf8_valid(column) || strlen(column.data) != column.size)
        return LOCHAN_OK;
    out->column = column.data;
    out->value = lch_span_of("");
    if (lch_span_equal(value, lch_span_of(LCH_NULL_PARTITION)))
        return LOCHAN_OK;
    return unescape(arena, value, &out->value, err);
}

/* As Spark has it. Hadoop marks a folder on S3 with an empty file. */
static bool is_hidden(const lch_file_info *entry, const char *name) {
    if (name[0] == '.' || (name[0] == '_' && !(entry->is_folder && strchr(name, '='))))
        return true;
    return !entry->is_folder && (!entry->size || lch_ends_with(name, "._COPYING_"));
}

bool lch_hive_is_named_parquet(const char *name) {
    return strstr(name, ".parq") || lch_ends_with(name, ".pq");
}

/* In a partition, any file is data, and fails when it is read if it is not Parquet, since its rows
 * would be missing. Elsewhere it may be a README. Hive calls its own files 000000_0. */
static bool is_data(const lch_hive_folder *folder, const char *name) {
    if (lch_hive_is_named_parquet(name))
        return true;
    return !folder->child_count &&
           (folder->column || (strspn(name, "0123456789") && !strchr(name, '.')));
}

static lochan_status add_child(lch_arena *arena, lch_hive_folder *folder,
                               const lch_file_info *entry, lochan_error *err) {
    const char *name = lch_path_name(entry->path);
    lch_hive_folder child = {entry->path};
    LCH_TRY(lch_hive_read_name(arena, lch_span_of(name), &child, err));
    if (child.column)
        LCH_PUSH(arena, folder->children, folder->child_count, child);
    else if (strcmp(name, LCH_ICEBERG_METADATA_FOLDER) != 0)
        folder->left_out = entry->path;
    return LOCHAN_OK;
}

static lochan_status list_folder(lch_context *ctx, lch_arena *arena, lch_hive_folder *folder,
                                 lochan_error *err) {
    lch_file_info *entries;
    size_t count;
    LCH_TRY(lch_context_check(ctx, err));
    LCH_TRY(lch_storage_list(ctx, arena, folder->path, false, &entries, &count, err));
    for (size_t i = 0; i < count; i++) {
        const char *name = lch_path_name(entries[i].path);
        if (folder->column && lch_hive_is_marker(name))
            LCH_TRY(lch_hive_refuse_other_table(ctx, arena, folder->path, err));
        if (entries[i].is_folder && !is_hidden(&entries[i], name))
            LCH_TRY(add_child(arena, folder, &entries[i], err));
    }
    for (size_t i = 0; i < count; i++) {
        const char *name = lch_path_name(entries[i].path);
        folder->has_definition |= strcmp(name, LCH_HIVE_DEFINITION_FILE) == 0;
        if (entries[i].is_folder || is_hidden(&entries[i], name))
            continue;
        if (is_data(folder, name))
            LCH_PUSH(arena, folder->files, folder->file_count,
                     (lch_hive_file){entries[i].path, entries[i].size, -1});
        else
            folder->left_out = entries[i].path;
    }
    folder->listed = true;
    return LOCHAN_OK;
}

/* More than there are threads, and few enough that their arenas waste little. */
#define MOST_SHARES 256

typedef struct {
    lch_context *ctx;
    lch_hive_folder **folders;
    size_t count, shares;
    lch_arena *arenas;
} listing;

static lochan_status list_share(void *state, size_t share, lochan_error *err) {
    const listing *work = state;
    for (size_t i = share; i < work->count; i += work->shares)
        LCH_TRY(list_folder(work->ctx, &work->arenas[share], work->folders[i], err));
    return LOCHAN_OK;
}

lochan_status lch_hive_list(lch_context *ctx, lch_arena *arena, lch_hive_folder *const *folders,
                            size_t count, lochan_error *err) {
    listing work = {ctx};
    for (size_t i = 0; i < count; i++)
        if (!folders[i]->listed)
            LCH_PUSH(arena, work.folders, work.count, folders[i]);
    work.shares = LCH_MIN(work.count, MOST_SHARES);
    LCH_NEW(arena, work.arenas, work.shares);
    lochan_status status = lch_parallel_io(ctx, work.shares, list_share, &work, err);
    for (size_t i = 0; i < work.shares; i++)
        lch_arena_absorb(arena, &work.arenas[i]);
    return status;
}

static lochan_status first_file(lch_context *ctx, lch_arena *arena, lch_hive_folder folder,
                                size_t depth, const char **out, lochan_error *err) {
    if (depth > LCH_MAX_PARTITION_FIELDS)
        return lch_fail(err, LOCHAN_UNSUPPORTED, "partitions are nested over %d deep at %s",
                        LCH_MAX_PARTITION_FIELDS, folder.path);
    if (!folder.listed)
        LCH_TRY(list_folder(ctx, arena, &folder, err));
    *out = folder.file_count ? folder.files[0].path : NULL;
    for (size_t i = 0; !*out && i < folder.child_count; i++)
        LCH_TRY(first_file(ctx, arena, folder.children[i], depth + 1, out, err));
    return LOCHAN_OK;
}

lochan_status lch_hive_first_file(lch_context *ctx, lch_arena *arena, const lch_hive_folder *folder,
                                  const char **out, lochan_error *err) {
    return first_file(ctx, arena, *folder, 0, out, err);
}
