/* Replacing a small file only if it still has the content that was read. */
#include "storage/local.h"
#include "storage/s3/s3.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

static lochan_status swap_locked(lch_context *ctx, lch_arena *arena, const char *path,
                                 lch_span expected, lch_span content, lochan_error *err) {
    lch_span present;
    lochan_status status = lch_storage_read(ctx, arena, path, &present, err);
    if (status == LOCHAN_NO_SUCH_FILE ||
        (status == LOCHAN_OK && !lch_span_equal(present, expected)))
        return lch_fail(err, LOCHAN_CONFLICT, "another writer changed %s first", path);
    LCH_TRY(status);
    LCH_TRY(lch_local_drop_checksum(ctx, arena, path, err));
    lch_output *output;
    LCH_TRY(lch_output_replace(ctx, path, &output, err));
    LCH_CHECK(lch_output_write(output, &content, 1, err));
    status = lch_output_finish(output, err);
done:
    lch_output_close(output);
    return status;
}

/* The folder is locked and not the file, which the swap replaces. */
static lochan_status swap_local(lch_context *ctx, lch_arena *arena, const char *path,
                                lch_span expected, lch_span content, lochan_error *err) {
    const char *folder;
    LCH_TRY(lch_local_path(path, &path, err));
    LCH_NEED(folder = lch_path_parent(arena, path));
    int descriptor = open(folder, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return lch_io_error("lock", folder, err);
    int result;
    while ((result = flock(descriptor, LOCK_EX)) != 0 && errno == EINTR)
        ;
    lochan_status status = result ? lch_io_error("lock", folder, err)
                                  : swap_locked(ctx, arena, path, expected, content, err);
    if (status == LOCHAN_OK && lch_local_sync(folder, err) != LOCHAN_OK)
        status = err->status = LOCHAN_COMMIT_UNKNOWN;
    flock(descriptor, LOCK_UN); /* a child forked meanwhile has the descriptor too */
    close(descriptor);
    return status;
}

lochan_status lch_storage_swap(lch_context *ctx, const char *path, lch_span expected,
                               lch_span content, lochan_error *err) {
    if (lch_path_is_remote(path))
        return lch_s3_write_if(ctx, path, &expected, content, err);
    lch_arena arena = {0};
    lochan_status status = swap_local(ctx, &arena, path, expected, content, err);
    lch_arena_free(&arena);
    return status;
}
