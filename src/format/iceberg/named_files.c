#include "format/iceberg/named_files.h"

#include "format/iceberg/locate.h"
#include "format/iceberg/manifest.h"

typedef struct {
    lch_arena *arena;
    const lch_table *table;
    const char **paths;
    size_t count;
    lch_map seen;
    lch_manifests manifests;
} file_walk;

static lochan_status reach(file_walk *walk, const char *recorded, lochan_error *err) {
    const char *path = recorded ? lch_metadata_rebase(walk->arena, walk->table, recorded) : NULL;
    LCH_NEED(path);
    LCH_PUSH(walk->arena, walk->paths, walk->count, path);
    return LOCHAN_OK;
}

static lochan_status reach_metadata(file_walk *walk, lochan_error *err) {
    static const char *const statistics[] = {"statistics", "partition-statistics"};
    const lch_table *table = walk->table;
    const lch_metadata *metadata = lch_metadata_of(table);
    lch_arena *arena = walk->arena;
    json_object *head;
    LCH_TRY(reach(walk, lch_arena_string(arena, metadata->path), err));
    LCH_TRY(reach(walk, lch_path_join(arena, table->location, "metadata/" LCH_VERSION_HINT), err));
    for (lch_log_kind kind = 0; kind < LCH_LOG_KINDS; kind++) {
        const lch_log *log = &metadata->logs[kind];
        for (size_t i = 0; i < log->count; i++)
            if (log->entries[i].path)
                LCH_TRY(reach(walk, lch_arena_string(arena, log->entries[i].path), err));
    }
    LCH_TRY(lch_json_parse(arena, metadata->head, &head, err));
    for (size_t i = 0; i < LCH_COUNT(statistics); i++) {
        json_object *list = lch_json_get(head, statistics[i]);
        for (size_t j = 0; j < lch_json_count(list); j++) {
            const char *path;
            LCH_TRY(lch_json_need_text(arena, lch_json_at(list, j), "statistics-path", &path, err));
            LCH_TRY(reach(walk, path, err));
        }
    }
    return LOCHAN_OK;
}

static lochan_status reach_manifests(lch_context *ctx, file_walk *walk, lch_arena *scratch,
                                     const lch_version *version, lochan_error *err) {
    lch_manifests list;
    LCH_TRY(lch_manifest_list_read(ctx, scratch, walk->table, version, &list, err));
    for (size_t i = 0; i < list.count; i++) {
        lch_manifest manifest = list.items[i];
        if (lch_map_get(&walk->seen, lch_span_of(manifest.path)))
            continue;
        LCH_TRY(reach(walk, manifest.path = lch_arena_string(walk->arena, manifest.path), err));
        LCH_NEED(lch_map_put(&walk->seen, walk->arena, lch_span_of(manifest.path), walk));
        manifest.ranges = NULL;
        LCH_PUSH(walk->arena, walk->manifests.items, walk->manifests.count, manifest);
    }
    return LOCHAN_OK;
}

static lochan_status keep_path(void *state, lch_arena *arena, const lch_entry *entry, void **kept,
                               lochan_error *err) {
    (void)state;
    return LCH_GOT(*kept = lch_arena_text(arena, entry->path));
}

/* Rewritten manifests repeat each other's files, so a few are read at a time. */
static lochan_status reach_content(lch_context *ctx, file_walk *walk, lch_arena *scratch,
                                   lch_manifests some, lochan_error *err) {
    lch_kept *kept;
    LCH_TRY(lch_manifests_visit(ctx, scratch, walk->table, some, keep_path, NULL, &kept, err));
    for (size_t i = 0; i < some.count; i++) {
        for (size_t j = 0; j < kept[i].count; j++) {
            const char *path = kept[i].items[j];
            if (lch_map_get(&walk->seen, lch_span_of(path)))
                continue;
            LCH_NEED(lch_map_put(&walk->seen, walk->arena, lch_span_of(path), walk));
            LCH_TRY(reach(walk, lch_arena_string(walk->arena, path), err));
        }
    }
    return LOCHAN_OK;
}

lochan_status lch_iceberg_reachable_files(lch_context *ctx, lch_arena *arena,
                                          const lch_table *table, const char ***paths,
                                          size_t *count, lochan_error *err) {
    const size_t at_once = 16;
    file_walk walk = {.arena = arena, .table = table};
    lch_arena scratch = {0};
    LCH_TRY(lch_directory_check_owner(ctx, arena, table, err));
    lochan_status status = reach_metadata(&walk, err);
    for (size_t i = 0; i < table->version_count && status == LOCHAN_OK; i++) {
        status = reach_manifests(ctx, &walk, &scratch, &table->versions[i], err);
        lch_arena_free(&scratch);
    }
    for (size_t i = 0; i < walk.manifests.count && status == LOCHAN_OK; i += at_once) {
        lch_manifests some = {&walk.manifests.items[i], LCH_MIN(at_once, walk.manifests.count - i)};
        status = reach_content(ctx, &walk, &scratch, some, err);
        lch_arena_free(&scratch);
    }
    *paths = walk.paths;
    *count = walk.count;
    return status;
}
