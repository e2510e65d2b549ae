#include "table/written.h"

#include "storage/storage.h"

typedef struct lch_written_file {
    const char *path;
    lch_file_scope scope;
    bool synced;
} written_file;

void lch_written_init(lch_written *written) {
    *written = (lch_written){PTHREAD_MUTEX_INITIALIZER};
}

void lch_written_free(lch_written *written) {
    lch_arena_free(&written->arena);
    pthread_mutex_destroy(&written->lock);
}

static lochan_status record(lch_written *written, const char *path, lch_file_scope scope,
                            lochan_error *err) {
    LCH_NEED(path = lch_arena_string(&written->arena, path));
    LCH_PUSH(&written->arena, written->files, written->count, (written_file){path, scope});
    return LOCHAN_OK;
}

lochan_status lch_written_add(lch_written *written, const char *path, lch_file_scope scope,
                              lochan_error *err) {
    pthread_mutex_lock(&written->lock);
    lochan_status status = record(written, path, scope, err);
    pthread_mutex_unlock(&written->lock);
    return status;
}

lochan_status lch_written_sync(lch_context *ctx, lch_written *written, const char *root,
                               lochan_error *err) {
    const char **paths;
    size_t count = 0;
    LCH_NEED(paths = lch_alloc_array(written->count, sizeof *paths));
    for (size_t i = 0; i < written->count; i++)
        if (!written->files[i].synced && written->files[i].scope != LCH_FROM_LOST_ATTEMPT)
            paths[count++] = written->files[i].path;
    lochan_status status = lch_storage_sync(ctx, root, paths, count, err);
    for (size_t i = 0; status == LOCHAN_OK && i < written->count; i++)
        written->files[i].synced = true;
    lch_free(paths);
    return status;
}

void lch_written_lose_attempt(lch_written *written) {
    for (size_t i = 0; i < written->count; i++)
        if (written->files[i].scope == LCH_FOR_ATTEMPT)
            written->files[i].scope = LCH_FROM_LOST_ATTEMPT;
}

void lch_written_remove(lch_context *ctx, lch_written *written, lch_file_scope scope) {
    const char *remote[256];
    size_t kept = 0, remote_count = 0;
    lochan_error ignored;
    for (size_t i = 0; i < written->count; i++) {
        written_file file = written->files[i];
        if (file.scope != scope)
            written->files[kept++] = file;
        else if (lch_path_is_remote(file.path))
            remote[remote_count++] = file.path;
        else
            lch_storage_remove(ctx, file.path, &ignored);
        if (remote_count == LCH_COUNT(remote) || (remote_count && i + 1 == written->count)) {
            lch_storage_remove_all(ctx, remote, remote_count, &ignored);
            remote_count = 0;
        }
    }
    written->count = kept;
}
