#include "format/hudi/files.h"

#include "format/hudi/timeline.h"
#include "storage/storage.h"

#include <stdlib.h>

#define PARTITION_MARKER ".hoodie_partition_metadata"
#define MOST_LEVELS 32 /* of partition folders; it also ends a loop of links */

typedef struct {
    lch_context *ctx;
    lch_arena *arena;
    const lch_table *table;
    const lch_hudi_timeline *timeline;
    lch_hudi_time version;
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

static bool parse_path(const char *path, lch_hudi_file *file) {
    const char *name = lch_path_name(path);
    *file = (lch_hudi_file){
        path, {path, name == path ? 0 : (size_t)(name - path - 1)}, .is_log = *name == '.'};
    return file->is_log ? parse_log_name(name, file) : parse_base_name(name, file);
}

/* Gives NULL for a file of a replaced group. */
static lochan_status add_file(lister *self, const lch_hudi_file *file, lch_hudi_file **out,
                              lochan_error *err) {
    if (!(*out = lch_map_get(&self->by_path, lch_span_of(file->path)))) {
        const char *group;
        LCH_NEED(group = lch_arena_printf(self->arena, "%.*s%.*s",
                                          (int)(lch_path_name(file->path) - file->path), file->path,
                                          (int)file->id.size, file->id.data));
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
        return file->time <= self->version; /* that of its slice, which may await a compaction */
    const lch_hudi_instant *instant = lch_hudi_instant_at(self->timeline, file->time);
    return lch_hudi_is_visible(self->timeline, file->time, self->version) &&
           (file->is_log || !instant || !instant->lists_files);
}

static lochan_status add_folder(lister *self, const char *folder, int depth, lochan_error *err) {
    lch_file_info *found;
    size_t count;
    bool is_partition = false;
    if (depth > MOST_LEVELS)
        return lch_fail(err, LOCHAN_UNSUPPORTED, "%s has folders nested over %d deep",
                        self->table->label, MOST_LEVELS);
    LCH_TRY(lch_context_check(self->ctx, err));
    LCH_TRY(lch_storage_list(self->ctx, self->arena, folder, false, &found, &count, err));
    for (size_t i = 0; i < count; i++)
        is_partition |= lch_starts_with(lch_path_name(found[i].path), PARTITION_MARKER);
    for (size_t i = 0; i < count; i++) {
        const char *path = found[i].path + strlen(self->table->location);
        lch_hudi_file file, *added;
        path += *path == '/';
        if (found[i].is_folder) {
            if (strcmp(lch_path_name(path), LCH_HUDI_FOLDER) != 0 && (!is_partition || !depth))
                LCH_TRY(add_folder(self, found[i].path, depth + 1, err));
        } else if (is_partition && parse_path(path, &file) && belongs(self, &file)) {
            file.bytes = found[i].size;
            LCH_TRY(add_file(self, &file, &added, err));
        }
    }
    return LOCHAN_OK;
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
                                  lch_hudi_time version, lch_hudi_file ***files, size_t *count,
                                  lochan_error *err) {
    const lch_hudi_timeline *timeline = &lch_hudi_state_of(table)->timeline;
    const lch_hudi_instant *first = timeline->instants, *end = first;
    lister self = {ctx, arena, table, timeline, version};
    for (; end < first + timeline->count && end->begun <= version; end++)
        for (size_t i = 0; i < end->replaced_count; i++)
            LCH_NEED(lch_map_put(&self.replaced, arena, lch_span_of(end->replaced[i]), end));
    for (const lch_hudi_instant *instant = first; instant < end; instant++)
        LCH_TRY(add_written(&self, instant, err));
    LCH_TRY(add_folder(&self, table->location, 0, err));
    if (self.count)
        qsort((void *)self.files, self.count, sizeof *self.files, compare_files);
    *files = self.files;
    *count = self.count;
    return LOCHAN_OK;
}
