/* Making files durable, and making them appear atomically. */
#include "base/map.h"
#include "base/tasks.h"
#include "storage/local.h"
#include "storage/s3/s3.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

typedef struct {
    lch_arena arena;
    lch_map seen;
    const char **paths;
    size_t count;
} sync_list;

static lochan_status add_with_folders(sync_list *list, const char *root, const char *path,
                                      lochan_error *err) {
    LCH_NEED(path = lch_path_normal(&list->arena, path));
    for (bool is_folder = false; !lch_map_get(&list->seen, lch_span_of(path)); is_folder = true) {
        LCH_NEED(lch_map_put(&list->seen, &list->arena, lch_span_of(path), path));
        /* A folder that we may not change got no new name from us, nor did any above it. */
        if (is_folder && access(path, R_OK | W_OK) != 0 && errno != ENOENT)
            break;
        LCH_PUSH(&list->arena, list->paths, list->count, path);
        if (root && strcmp(path, root) == 0)
            break;
        LCH_NEED(path = lch_path_parent(&list->arena, path));
    }
    return LOCHAN_OK;
}

static lochan_status sync_one(void *state, size_t index, lochan_error *err) {
    return lch_local_sync(((sync_list *)state)->paths[index], err);
}

lochan_status lch_storage_sync(lch_context *ctx, const char *root, const char *const *paths,
                               size_t count, lochan_error *err) {
    sync_list list = {0};
    lochan_status status;
    if (root)
        LCH_CHECK(LCH_GOT(root = lch_path_normal(&list.arena, root)));
    for (size_t i = 0; i < count; i++)
        if (!lch_path_is_remote(paths[i]))
            LCH_CHECK(add_with_folders(&list, root, paths[i], err));
    status = lch_parallel_io(ctx, list.count, sync_one, &list, err);
done:
    lch_arena_free(&list.arena);
    return status;
}

/* Unlike rename(), link() never replaces its target. */
static lochan_status link_new(const char *from, const char *to, lochan_error *err) {
    if (!lch_io_fails(LCH_IO_LINK, from, to) && link(from, to) == 0)
        return LOCHAN_OK;
    if (errno == EEXIST)
        return lch_fail(err, LOCHAN_CONFLICT, "another writer made %s first", to);
    /* A network drive may report these for a link that it did make. */
    bool in_doubt = errno == EIO || errno == ETIMEDOUT;
    lochan_status status = lch_io_error("publish", to, err);
    return in_doubt && access(to, F_OK) == 0 ? err->status = LOCHAN_COMMIT_UNKNOWN : status;
}

static lochan_status publish_draft(lch_context *ctx, const char *draft, const char *path,
                                   const char *folder, lochan_error *err) {
    lochan_error ignored;
    lochan_status status = folder ? lch_local_sync(draft, err) : lch_no_memory(err);
    if (status == LOCHAN_OK)
        status = link_new(draft, path, err);
    lch_storage_remove(ctx, draft, &ignored);
    if (status == LOCHAN_OK && lch_local_sync(folder, err) != LOCHAN_OK)
        return lch_fail(err, LOCHAN_COMMIT_UNKNOWN,
                        "the commit is visible, but may not survive a power loss: %s",
                        err->message);
    return status;
}

lochan_status lch_storage_publish_draft(lch_context *ctx, const char *draft, const char *path,
                                        lochan_error *err) {
    LCH_TRY(lch_local_path(draft, &draft, err));
    LCH_TRY(lch_local_path(path, &path, err));
    lch_arena arena = {0};
    lochan_status status = publish_draft(ctx, draft, path, lch_path_parent(&arena, path), err);
    lch_arena_free(&arena);
    return status;
}

lochan_status lch_storage_publish(lch_context *ctx, const char *path, lch_span content,
                                  lochan_error *err) {
    if (lch_path_is_remote(path))
        return lch_s3_write_if(ctx, path, NULL, content, err);
    LCH_TRY(lch_local_path(path, &path, err));
    lch_arena arena = {0};
    lochan_status status;
    const char *draft = lch_path_temporary(&arena, path);
    LCH_CHECK(LCH_GOT(draft));
    LCH_CHECK(lch_storage_write(ctx, draft, content, err));
    status = publish_draft(ctx, draft, path, lch_path_parent(&arena, path), err);
done:
    lch_arena_free(&arena);
    return status;
}

lochan_status lch_storage_replace(lch_context *ctx, const char *path, lch_span content,
                                  lochan_error *err) {
    if (lch_path_is_remote(path))
        return lch_s3_write(ctx, path, content, err);
    lch_arena arena = {0};
    lochan_status status;
    lochan_error ignored;
    const char *temporary = lch_path_temporary(&arena, path);
    LCH_CHECK(LCH_GOT(temporary));
    LCH_CHECK(lch_local_drop_checksum(ctx, &arena, path, err));
    LCH_CHECK(lch_storage_write(ctx, temporary, content, err));
    status = lch_storage_rename(ctx, temporary, path, err);
    if (status != LOCHAN_OK)
        lch_storage_remove(ctx, temporary, &ignored);
done:
    lch_arena_free(&arena);
    return status;
}
