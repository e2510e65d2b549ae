#include "format/hive/folder.h"

#include "base/percent.h"
#include "base/tasks.h"
#include "format/hive/state.h"
#include "storage/storage.h"
#include "table/partition_path.h"
#include "table/plan.h"
#include "table/sharing.h"

#define ICEBERG_METADATA "metadata"
#define ICEBERG_DATA "data"

static const struct {
    const char *name, *format;
} markers[] = {{"_delta_log", "Delta"},
               {".hoodie", "Hudi"},
               {".hoodie_partition_metadata", "Hudi"},
               {".hoodie_partition_metadata.parquet", "Hudi"},
               {ICEBERG_METADATA, "Iceberg"}};

typedef struct {
    lch_context *ctx;
    const char *paths[LCH_COUNT(markers)];
    lch_file_info found[LCH_COUNT(markers)];
} marker_search;

static lochan_status find_marker(void *state, size_t index, lochan_error *err) {
    marker_search *search = state;
    return lch_storage_stat(search->ctx, search->paths[index], &search->found[index], err);
}

/* Gives an index among the markers, or -1. */
static lochan_status first_marker(lch_context *ctx, lch_arena *arena, const char *folder, int *out,
                                  lochan_error *err) {
    marker_search search = {ctx};
    bool at_once = lch_path_is_remote(folder);
    for (size_t i = 0; i < LCH_COUNT(markers); i++) {
        LCH_NEED(search.paths[i] = lch_path_join(arena, folder, markers[i].name));
        if (!at_once)
            LCH_TRY(find_marker(&search, i, err));
    }
    if (at_once)
        LCH_TRY(lch_parallel_io(ctx, LCH_COUNT(markers), find_marker, &search, err));
    *out = -1;
    for (int i = LCH_COUNT(markers); i-- > 0;)
        *out = search.found[i].exists ? i : *out;
    return LOCHAN_OK;
}

lochan_status lch_hive_has_metadata(lch_context *ctx, lch_arena *arena, const char *folder,
                                    bool *found, lochan_error *err) {
    int marker;
    LCH_TRY(first_marker(ctx, arena, folder, &marker, err));
    *found = marker >= 0;
    return LOCHAN_OK;
}

/* A folder of that everyday name is Iceberg's only if it has Iceberg's files. */
static lochan_status holds_iceberg(lch_context *ctx, lch_arena *arena, const char *folder,
                                   bool *found, lochan_error *err) {
    lch_file_info *files;
    size_t count;
    LCH_NEED(folder = lch_path_join(arena, folder, ICEBERG_METADATA));
    LCH_TRY(lch_storage_list(ctx, arena, folder, false, &files, &count, err));
    *found = false;
    for (size_t i = 0; i < count; i++)
        *found |= strstr(lch_path_name(files[i].path), ".metadata.json") != NULL;
    return LOCHAN_OK;
}

/* `*format` is NULL if the folder is no other format's. */
static lochan_status format_of(lch_context *ctx, lch_arena *arena, const char *folder,
                               const char **format, lochan_error *err) {
    int marker;
    LCH_TRY(first_marker(ctx, arena, folder, &marker, err));
    bool found = marker >= 0;
    if (found && strcmp(markers[marker].name, ICEBERG_METADATA) == 0)
        LCH_TRY(holds_iceberg(ctx, arena, folder, &found, err));
    *format = found ? markers[marker].format : NULL;
    return LOCHAN_OK;
}

static lochan_status refuse(const char *folder, const char *format, lochan_error *err) {
    return lch_fail(err, LOCHAN_INVALID,
                    "%s belongs to a table in the format %s, whose files are not all live, so it "
                    "cannot be used as Hive: name that table's own folder, with no format",
                    folder, format);
}

lochan_status lch_hive_refuse_other_formats(lch_context *ctx, lch_arena *arena, const char *folder,
                                            lochan_error *err) {
    for (const char *above = folder;;) {
        const char *format, *name = lch_path_name(above);
        bool converted = false;
        LCH_TRY(format_of(ctx, arena, above, &format, err));
        if (format)
            LCH_TRY(lch_sharing_has_source(ctx, above, "hive", &converted, err));
        if (format && !converted)
            return refuse(folder, format, err);
        if (!strchr(name, '=') && strcmp(name, ICEBERG_DATA) != 0)
            return LOCHAN_OK;
        const char *parent = lch_path_parent(arena, above);
        LCH_NEED(parent);
        if (strlen(parent) >= strlen(above) || lch_ends_with(parent, ":/"))
            return LOCHAN_OK; /* a bucket has no parent */
        above = parent;
    }
}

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

static bool is_named_parquet(const char *name) {
    return strstr(name, ".parq") || lch_ends_with(name, ".pq");
}

/* In a partition, any file is data, and fails when it is read if it is not Parquet, since its rows
 * would be missing. Elsewhere it may be a README. Hive calls its own files 000000_0. */
static bool is_data(const lch_hive_folder *folder, const char *name) {
    if (is_named_parquet(name))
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
    else if (strcmp(name, ICEBERG_METADATA) != 0)
        folder->left_out = entry->path;
    return LOCHAN_OK;
}

static bool is_marker(const char *name) {
    for (size_t i = 0; i < LCH_COUNT(markers); i++)
        if (strcmp(name, markers[i].name) == 0)
            return true;
    return false;
}

static lochan_status list_folder(lch_context *ctx, lch_arena *arena, lch_hive_folder *folder,
                                 lochan_error *err) {
    lch_file_info *entries;
    size_t count;
    LCH_TRY(lch_context_check(ctx, err));
    LCH_TRY(lch_storage_list(ctx, arena, folder->path, false, &entries, &count, err));
    for (size_t i = 0; i < count; i++) {
        const char *name = lch_path_name(entries[i].path), *format = NULL;
        if (folder->column && is_marker(name))
            LCH_TRY(format_of(ctx, arena, folder->path, &format, err));
        if (format)
            return refuse(folder->path, format, err);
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
