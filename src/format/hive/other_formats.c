#include "format/hive/other_formats.h"

#include "base/tasks.h"
#include "storage/storage.h"
#include "table/sharing.h"

static const struct {
    const char *name, *format;
} markers[] = {{"_delta_log", "Delta"},
               {".hoodie", "Hudi"},
               {".hoodie_partition_metadata", "Hudi"},
               {".hoodie_partition_metadata.parquet", "Hudi"},
               {LCH_ICEBERG_METADATA_FOLDER, "Iceberg"}};

bool lch_hive_is_marker(const char *name) {
    for (size_t i = 0; i < LCH_COUNT(markers); i++)
        if (strcmp(name, markers[i].name) == 0)
            return true;
    return false;
}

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

lochan_status lch_hive_has_marker(lch_context *ctx, lch_arena *arena, const char *folder,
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
    LCH_NEED(folder = lch_path_join(arena, folder, LCH_ICEBERG_METADATA_FOLDER));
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
    if (found && strcmp(markers[marker].name, LCH_ICEBERG_METADATA_FOLDER) == 0)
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

lochan_status lch_hive_refuse_other_table(lch_context *ctx, lch_arena *arena, const char *folder,
                                          lochan_error *err) {
    const char *format;
    LCH_TRY(format_of(ctx, arena, folder, &format, err));
    return format ? refuse(folder, format, err) : LOCHAN_OK;
}

/* Whether a table may have a folder of this name: a partition, its metadata or change files, or a
 * prefix that spreads files, which is two characters in Delta and some bits in Iceberg. */
static bool may_be_part(const char *name) {
    return strchr(name, '=') || name[0] == '_' || name[0] == '.' || strlen(name) == 2 ||
           !name[strspn(name, "01")] || strcmp(name, "data") == 0 ||
           strcmp(name, LCH_ICEBERG_METADATA_FOLDER) == 0;
}

lochan_status lch_hive_refuse_other_formats(lch_context *ctx, lch_arena *arena, const char *folder,
                                            lochan_error *err) {
    bool only_partitions = true; /* lie between `above` and the folder */
    for (const char *above = folder;;) {
        const char *format, *name = lch_path_name(above);
        bool converted = false;
        LCH_TRY(format_of(ctx, arena, above, &format, err));
        if (format && only_partitions)
            LCH_TRY(lch_sharing_has_source(ctx, above, "hive", &converted, err));
        if (format && !converted)
            return refuse(folder, format, err);
        if (!may_be_part(name))
            return LOCHAN_OK;
        only_partitions &= strchr(name, '=') != NULL;
        const char *parent = lch_path_parent(arena, above);
        LCH_NEED(parent);
        if (strlen(parent) >= strlen(above) || lch_ends_with(parent, ":/"))
            return LOCHAN_OK; /* a bucket has no parent */
        above = parent;
    }
}
