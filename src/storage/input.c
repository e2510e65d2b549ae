#include "base/memory.h"
#include "storage/local.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

struct lch_input {
    int descriptor;
    int64_t size;
    char path[];
};

lochan_status lch_input_open(lch_context *ctx, const char *path, lch_input **out,
                             lochan_error *err) {
    (void)ctx;
    LCH_TRY(lch_local_path(path, &path, err));
    lch_input *input;
    LCH_NEED(input = lch_alloc(sizeof *input + strlen(path) + 1));
    memcpy(input->path, path, strlen(path) + 1);
    /* Without O_NONBLOCK, opening a named pipe would wait for ever. */
    input->descriptor =
        lch_io_fails(LCH_IO_OPEN, path, NULL) ? -1 : open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat info;
    lochan_status status = LOCHAN_OK;
    if (input->descriptor < 0 || fstat(input->descriptor, &info) != 0)
        status = lch_io_error("open", path, err);
    else if (!S_ISREG(info.st_mode))
        status = lch_fail(err, LOCHAN_IO, "cannot read %s: it is not a regular file", path);
    else
        input->size = info.st_size;
    if (status == LOCHAN_OK)
        *out = input;
    else
        lch_input_close(input);
    return status;
}

int64_t lch_input_size(const lch_input *input) {
    return input->size;
}

lochan_status lch_input_read(lch_input *input, int64_t offset, size_t size, void *out,
                             lochan_error *err) {
    if (offset < 0 || offset > input->size || size > (uint64_t)(input->size - offset))
        return lch_fail(err, LOCHAN_CORRUPT,
                        "%s is truncated or damaged: it has %" PRId64
                        " bytes, but %zu are needed at offset %" PRId64,
                        input->path, input->size, size, offset);
    return lch_local_read(input->descriptor, input->path, offset, size, out, err);
}

void lch_input_close(lch_input *input) {
    if (input && input->descriptor >= 0)
        close(input->descriptor);
    lch_free(input);
}

lochan_status lch_storage_read(lch_context *ctx, lch_arena *arena, const char *path, lch_span *out,
                               lochan_error *err) {
    lch_input *input = NULL;
    LCH_TRY(lch_input_open(ctx, path, &input, err));
    lochan_status status;
    size_t size = (size_t)input->size;
    char *content = lch_arena_bytes(arena, size + 1 + LCH_PADDING);
    LCH_CHECK(LCH_GOT(content));
    memset(content + size, 0, 1 + LCH_PADDING);
    LCH_CHECK(lch_input_read(input, 0, size, content, err));
    *out = (lch_span){content, size};
done:
    lch_input_close(input);
    return status;
}
