#include "storage/local.h"
#include "storage/s3/s3.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

int (*lch_io_hook)(lch_io_call call, const char *path, const char *target);

bool lch_io_fails(lch_io_call call, const char *path, const char *target) {
    int code = lch_io_hook ? lch_io_hook(call, path, target) : 0;
    if (code)
        errno = code;
    return code != 0;
}

lochan_status lch_io_error(const char *verb, const char *path, lochan_error *err) {
    int code = errno;
    char reason[128];
    lochan_status status = code == ENOENT ? LOCHAN_NO_SUCH_FILE : LOCHAN_IO;
    return lch_fail(err, status, "cannot %s %s: %s", verb, path,
                    strerror_r(code, reason, sizeof reason));
}

lochan_status lch_local_path(const char *location, const char **out, lochan_error *err) {
    *out = lch_path_local(location);
    size_t scheme = lch_path_scheme(*out);
    if (scheme) /* the rest may hold a secret */
        return lch_fail(err, LOCHAN_UNSUPPORTED, "%.*s:// locations are not supported%s",
                        (int)scheme, *out,
                        lch_path_is_remote(*out) ? " for this: use a local path"
                                                 : ": use a local path or s3://");
    return LOCHAN_OK;
}

static bool make_folder(const char *path) {
    return !lch_io_fails(LCH_IO_MAKE_FOLDER, path, NULL) &&
           (mkdir(path, 0777) == 0 || errno == EEXIST);
}

/* Makes the folder that the first `size` bytes of `path` name, and those above it. */
static lochan_status make_folders(const char *path, size_t size, lochan_error *err) {
    char folder[PATH_MAX];
    if (size >= sizeof folder) {
        errno = ENAMETOOLONG;
        return lch_io_error("create", path, err);
    }
    memcpy(folder, path, size);
    folder[size] = '\0';
    if (make_folder(folder))
        return LOCHAN_OK;
    bool made = errno == ENOENT;
    for (size_t end = 1; made && end <= size; end++) {
        if (end < size && path[end] != '/')
            continue;
        folder[end] = '\0';
        made = make_folder(folder);
        if (made && end < size)
            folder[end] = '/';
    }
    return made && size ? LOCHAN_OK : lch_io_error("create the folder", folder, err);
}

lochan_status lch_storage_make_folder(lch_context *ctx, const char *path, lochan_error *err) {
    if (lch_path_is_remote(path))
        return lch_s3_make_folder(ctx, path, err);
    LCH_TRY(lch_local_path(path, &path, err));
    return make_folders(path, strlen(path), err);
}

lochan_status lch_local_create(const char *path, int *descriptor, lochan_error *err) {
    size_t name_at = (size_t)(lch_path_name(path) - path);
    /* A clean-up may remove the new folder while it is still empty. */
    for (int tries = 0; tries < 4 && !lch_io_fails(LCH_IO_CREATE, path, NULL); tries++) {
        *descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        if (*descriptor >= 0)
            return LOCHAN_OK;
        if (errno != ENOENT || name_at < 2)
            break;
        LCH_TRY(make_folders(path, name_at - 1, err));
        errno = ENOENT;
    }
    return lch_io_error("create", path, err);
}

lochan_status lch_local_write(int descriptor, const char *path, int64_t offset, lch_span bytes,
                              lochan_error *err) {
    for (size_t done = 0; done < bytes.size;) {
        const char *rest = bytes.data + done;
        ssize_t size = lch_io_fails(LCH_IO_WRITE, path, NULL) ? -1
                       : offset < 0
                           ? write(descriptor, rest, bytes.size - done)
                           : pwrite(descriptor, rest, bytes.size - done, offset + (off_t)done);
        if (size < 0 && errno != EINTR)
            return lch_io_error("write", path, err);
        done += (size_t)LCH_MAX(size, 0);
    }
    return LOCHAN_OK;
}

lochan_status lch_local_read(int descriptor, const char *path, int64_t offset, size_t size,
                             void *out, lochan_error *err) {
    for (size_t done = 0; done < size;) {
        ssize_t got =
            lch_io_fails(LCH_IO_READ, path, NULL)
                ? -1
                : pread(descriptor, (char *)out + done, size - done, offset + (off_t)done);
        if (got == 0)
            return lch_fail(err, LOCHAN_CORRUPT, "%s was truncated while it was read", path);
        if (got < 0 && errno != EINTR)
            return lch_io_error("read", path, err);
        done += (size_t)LCH_MAX(got, 0);
    }
    return LOCHAN_OK;
}

lochan_status lch_local_drop_checksum(lch_context *ctx, lch_arena *arena, const char *path,
                                      lochan_error *err) {
    const char *name = lch_path_name(path), *checksum;
    LCH_NEED(checksum = lch_arena_printf(arena, "%.*s.%s.crc", (int)(name - path), path, name));
    return lch_storage_remove(ctx, checksum, err);
}

lochan_status lch_local_sync(const char *path, lochan_error *err) {
    int descriptor = lch_io_fails(LCH_IO_SYNC, path, NULL) ? -1 : open(path, O_RDONLY | O_CLOEXEC);
    /* EINVAL: this file system has nothing to sync, as for a folder on some network drives. */
    bool synced = descriptor >= 0 && (fsync(descriptor) == 0 || errno == EINVAL);
    lochan_status status = synced ? LOCHAN_OK : lch_io_error("sync", path, err);
    if (descriptor >= 0)
        close(descriptor);
    return status;
}
