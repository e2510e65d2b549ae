#include "format/hudi/files.h"

#include "base/tasks.h"
#include "format/hudi/timeline.h"
#include "storage/storage.h"

#include <stdlib.h>

#define MOST_LEVELS 32 /* of partition folders; it also ends a loop of links */

typedef struct {
    lch_arena *arena;
    const lch_table *table;
    const lch_hudi_timeline *timeline;
    lch_hudi_time sequence;
    lch_map replaced, by_path;
    lch_hudi_file **files;
    size_t count;
} lister;

/* .id_time.log.version_token */
static bool parse_log_name(const char *name, lch_hudi_file *file) {
    const char *mark = strstr(name, ".log.");
    const char *at = mark ? memrchr(name, '_', (size_t)(mark - name)) : NULL;
    if (!at)
        return false;
    file->id = (lch_span){name + 1, (size_t)(at++ - name - 1)};
    if (!lch_hudi_take_time(&at, &file->time) || at != mark)
        return false;
    at += strlen(".log.");
    lch_span version = {at, strcspn(at, "_")};
    /* Checksums and change logs have a further suffix. */
    return lch_parse_int64(version, &file->log_version) && !at[strspn(at, "0123456789_-")];
}

/* id_token_time.extension */
static bool parse_base_name(const char *name, lch_hudi_file *file) {
    const char *at = strrchr(name, '_');
    file->id = (lch_span){name, strcspn(name, "_")};
    if (!at || at++ == name + file->id.size || !lch_hudi_take_time(&at, &file->time))
        return false;
    return strcmp(at, ".parquet") == 0 || strcmp(at, ".orc") == 0 || strcmp(at, ".hfile") == 0 ||
           strcmp(at, ".lance") == 0;
}

/* Of a path below the table's folder. False if it is no base file or log. */
static bool parse_path(const char *path, lch_hudi_file *file) {
    const char *name = lch_path_name(path);
    *file = (lch_hudi_file){
        path, {path, name == path ? 0 : (size_t)(name - path - 1)}, .is_log = *name == '.'};
    return file->is_log ? parse_log_name(name, file) : parse_base_name(name, file);
}

static const char *below(const lch_table *table, const char *path) {
    path += strlen(table->location);
    return path + (*path == '/');
}

lch_hudi_file lch_hudi_file_at(const lch_table *table, const char *path) {
    lch_hudi_file file;
    parse_path(below(table, path), &file);
    return file;
}

const char *lch_hudi_group_of(lch_arena *arena, const lch_hudi_file *file) {
    return lch_arena_printf(arena, "%.*s%.*s", (int)(lch_path_name(file->path) - file->path),
                            file->path, (int)file->id.size, file->id.data);
}

const char *lch_hudi_checksum_path(lch_arena *arena, const char *path) {
    const char *name = lch_path_name(path);
    return lch_arena_printf(arena, "%.*s.%s.crc", (int)(name - path), path, name);
}

static lochan_status remove_checksums(lch_context *ctx, lch_arena *arena, const char *const *paths,
                                      size_t count, lochan_error *err) {
    const char **checksums;
    LCH_NEW(arena, checksums, count);
    for (size_t i = 0; i < count; i++)
        LCH_NEED(checksums[i] = lch_hudi_checksum_path(arena, paths[i]));
    return lch_storage_remove_all(ctx, checksums, count, err);
}

lochan_status lch_hudi_remove(lch_context *ctx, const char *const *paths, size_t count,
                              lochan_error *err) {
    lch_arena arena = {0};
    lochan_status status = count && !lch_path_is_remote(paths[0])
                               ? remove_checksums(ctx, &arena, paths, count, err)
                               : LOCHAN_OK;
    lch_arena_free(&arena);
    return status == LOCHAN_OK && count ? lch_storage_remove_all(ctx, paths, count, err) : status;
}

typedef struct {
    const char *path;
    lch_arena arena;
    lch_file_info *found;
    size_t count;
} folder;

/* The folders of one depth, which are listed at once. */
typedef struct {
    lch_context *ctx;
    folder *folders;
    size_t count;
} level;

static lochan_status list_folder(void *state, size_t index, lochan_error *err) {
    const level *self = state;
    folder *next = &self->folders[index];
    LCH_TRY(lch_context_check(self->ctx, err));
    return lch_storage_list(self->ctx, &next->arena, next->path, false, &next->found, &next->count,
                            err);
}

static lochan_status take_folder(lch_arena *arena, const lch_table *table, const folder *listed,
                                 level *deeper, lch_hudi_stored *out, lochan_error *err) {
    const char *marker = NULL;
    for (size_t i = 0; i < listed->count; i++)
        if (lch_starts_with(lch_path_name(listed->found[i].path), LCH_HUDI_PARTITION_MARKER))
            marker = listed->found[i].path;
    if (marker)
        LCH_PUSH(arena, out->markers, out->marker_count, marker);
    for (size_t i = 0; i < listed->count; i++) {
        const lch_file_info *info = &listed->found[i];
        lch_hudi_file file;
        if (info->is_folder) {
            if (strcmp(lch_path_name(info->path), LCH_HUDI_FOLDER) != 0 &&
                (!marker || listed->path == table->location))
                LCH_PUSH(arena, deeper->folders, deeper->count, (folder){info->path});
        } else if (marker && parse_path(below(table, info->path), &file)) {
            file.bytes = info->size;
            LCH_PUSH(arena, out->files, out->count, file);
        }
    }
    return LOCHAN_OK;
}

lochan_status lch_hudi_walk(lch_context *ctx, lch_arena *arena, const lch_table *table,
                            lch_hudi_stored *out, lochan_error *err) {
    folder root = {table->location};
    level next = {ctx, &root, 1};
    *out = (lch_hudi_stored){0};
    for (int depth = 0; next.count; depth++) {
        if (depth > MOST_LEVELS)
            return lch_fail(err, LOCHAN_UNSUPPORTED, "%s has folders nested over %d deep",
                            table->label, MOST_LEVELS);
        level deeper = {ctx};
        lochan_status status = lch_parallel_io(ctx, next.count, list_folder, &next, err);
        for (size_t i = 0; i < next.count; i++)
            lch_arena_absorb(arena, &next.folders[i].arena);
        LCH_TRY(status);
        for (size_t i = 0; i < next.count; i++)
            LCH_TRY(take_folder(arena, table, &next.folders[i], &deeper, out, err));
        next = deeper;
    }
    return LOCHAN_OK;
}

/* Gives NULL for a file of a replaced group. */
static lochan_status add_file(lister *self, const lch_hudi_file *file, lch_hudi_file **out,
                              lochan_error *err) {
    if (!(*out = lch_map_get(&self->by_path, lch_span_of(file->path)))) {
        const char *group;
        LCH_NEED(group = lch_hudi_group_of(self->arena, file));
        if (lch_map_get(&self->replaced, lch_span_of(group)))
            return LOCHAN_OK;
        LCH_NEED(*out = lch_arena_copy(self->arena, file, sizeof *file));
        LCH_NEED(lch_map_put(&self->by_path, self->arena, lch_span_of(file->path), *out));
        LCH_PUSH(self->arena, self->files, self->count, *out);
    }
    (*out)->bytes = LCH_MAX((*out)->bytes, file->bytes);
    return LOCHAN_OK;
}

static lochan_status add_written(lister *self, const lch_hudi_instant *instant, lochan_error *err) {
    for (size_t i = 0; i < instant->written_count; i++) {
        const lch_hudi_written *written = &instant->written[i];
        lch_hudi_file file, *added;
        if (!parse_path(written->path, &file) || (file.is_log && !written->has_changes))
            continue;
        if (lch_starts_with(file.path, "../") || strstr(file.path, "/../"))
            return lch_fail(err, LOCHAN_CORRUPT, "%s names a file outside the table: %s",
                            instant->path, file.path);
        file.bytes = written->bytes;
        LCH_TRY(add_file(self, &file, &added, err));
        /* The blocks of a log compaction are not read: they repeat earlier ones. */
        if (added && file.is_log &&
            !(instant->operation && strcmp(instant->operation, "LOG_COMPACT") == 0))
            LCH_PUSH(self->arena, added->writers, added->writer_count, instant->begun);
    }
    return LOCHAN_OK;
}

/* A retried task leaves base files that its commit does not name. */
static bool belongs(const lister *self, const lch_hudi_file *file) {
    if (file->is_log && self->table->format_version < LCH_HUDI_COMPLETION_VERSION)
        return file->time <= self->sequence; /* that of its slice, which may await a compaction */
    const lch_hudi_instant *instant = lch_hudi_instant_at(self->timeline, file->time);
    return lch_hudi_is_visible(self->timeline, file->time, self->sequence) &&
           (!instant || !instant->lists_files || (file->is_log && !instant->staged));
}

static int compare_files(const void *a, const void *b) {
    const lch_hudi_file *left = *(lch_hudi_file *const *)a, *right = *(lch_hudi_file *const *)b;
    int order = lch_span_compare(left->partition, right->partition);
    if (order || (order = lch_span_compare(left->id, right->id)))
        return order;
    if (left->time != right->time)
        return left->time < right->time ? -1 : 1;
    if (left->log_version != right->log_version)
        return left->log_version < right->log_version ? -1 : 1;
    return strcmp(left->path, right->path);
}

lochan_status lch_hudi_list_files(lch_context *ctx, lch_arena *arena, const lch_table *table,
                                  lch_hudi_time sequence, lch_hudi_file ***files, size_t *count,
                                  lochan_error *err) {
    const lch_hudi_timeline *timeline = &lch_hudi_state_of(table)->timeline;
    const lch_hudi_instant *first = timeline->instants, *end = first + timeline->count;
    lister self = {arena, table, timeline, sequence};
    for (const lch_hudi_instant *next = first; next < end; next++)
        for (size_t i = 0; next->completed <= sequence && i < next->replaced_count; i++)
            LCH_NEED(lch_map_put(&self.replaced, arena, lch_span_of(next->replaced[i]), next));
    for (const lch_hudi_instant *next = first; next < end; next++)
        if (next->completed <= sequence)
            LCH_TRY(add_written(&self, next, err));
    lch_hudi_stored stored;
    lch_hudi_file *added;
    LCH_TRY(lch_hudi_walk(ctx, arena, table, &stored, err));
    for (size_t i = 0; i < stored.count; i++)
        if (belongs(&self, &stored.files[i]))
            LCH_TRY(add_file(&self, &stored.files[i], &added, err));
    if (self.count)
        qsort((void *)self.files, self.count, sizeof *self.files, compare_files);
    *files = self.files;
    *count = self.count;
    return LOCHAN_OK;
}

static lochan_status add_with_checksum(lch_arena *arena, const char *path, const char ***paths,
                                       size_t *count, lochan_error *err) {
    const char *checksum;
    LCH_NEED(path && (checksum = lch_hudi_checksum_path(arena, path)));
    LCH_PUSH(arena, *paths, *count, path);
    LCH_PUSH(arena, *paths, *count, checksum);
    return LOCHAN_OK;
}

lochan_status lch_hudi_reachable_files(lch_context *ctx, lch_arena *arena, const lch_table *table,
                                       const char ***paths, size_t *count, lochan_error *err) {
    const char *metadata = lch_path_join(arena, table->location, LCH_HUDI_FOLDER);
    lch_hudi_stored stored;
    lch_file_info *own;
    size_t own_count;
    LCH_NEED(metadata);
    LCH_TRY(lch_hudi_walk(ctx, arena, table, &stored, err));
    for (size_t i = 0; i < stored.count; i++)
        LCH_TRY(add_with_checksum(
            arena, lch_path_join(arena, table->location, stored.files[i].path), paths, count, err));
    for (size_t i = 0; i < stored.marker_count; i++)
        LCH_TRY(add_with_checksum(arena, stored.markers[i], paths, count, err));
    LCH_TRY(lch_storage_list(ctx, arena, metadata, true, &own, &own_count, err));
    for (size_t i = 0; i < own_count; i++)
        LCH_PUSH(arena, *paths, *count, own[i].path);
    return LOCHAN_OK;
}
