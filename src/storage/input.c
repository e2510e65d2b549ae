#include "base/memory.h"
#include "storage/local.h"
#include "storage/s3/s3.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#define DEFAULT_TAIL ((size_t)64 << 10)
#define MOST_AHEAD ((int64_t)64 << 20)
#define DOCUMENT_LIMIT ((int64_t)2 << 30)

struct lch_input {
    int descriptor;
    lch_download *download; /* in place of the descriptor */
    int64_t size;
    char path[];
};

static lochan_status open_local(lch_input *input, lochan_error *err) {
    const char *path;
    LCH_TRY(lch_local_path(input->path, &path, err));
    /* Without O_NONBLOCK, opening a named pipe would wait for ever. */
    input->descriptor =
        lch_io_fails(LCH_IO_OPEN, path, NULL) ? -1 : open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat info;
    if (input->descriptor < 0 || fstat(input->descriptor, &info) != 0)
        return lch_io_error("open", path, err);
    if (!S_ISREG(info.st_mode))
        return lch_fail(err, LOCHAN_IO, "cannot read %s: it is not a regular file", path);
    input->size = info.st_size;
    return LOCHAN_OK;
}

lochan_status lch_input_open(lch_context *ctx, const char *path, lch_input **out,
                             lochan_error *err) {
    return lch_input_open_tail(ctx, path, DEFAULT_TAIL, out, err);
}

lochan_status lch_input_open_tail(lch_context *ctx, const char *path, size_t tail_size,
                                  lch_input **out, lochan_error *err) {
    lch_input *input;
    path = lch_path_local(path);
    LCH_NEED(input = lch_alloc(sizeof *input + strlen(path) + 1));
    *input = (lch_input){.descriptor = -1};
    memcpy(input->path, path, strlen(path) + 1);
    lochan_status status =
        lch_path_is_remote(path)
            ? lch_download_open(ctx, path, tail_size, &input->download, &input->size, err)
            : open_local(input, err);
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
    if (input->download)
        return lch_download_read(input->download, offset, size, out, err);
    return lch_local_read(input->descriptor, input->path, offset, size, out, err);
}

lochan_status lch_input_expect(lch_input *input, lch_byte_range *ranges, size_t count,
                               lochan_error *err) {
    return input->download ? lch_download_expect(input->download, ranges, count, err) : LOCHAN_OK;
}

void lch_input_forget(lch_input *input, lch_byte_range range) {
    if (input->download)
        lch_download_forget(input->download, range);
}

size_t lch_input_expected(lch_input *input, int64_t offset, size_t size) {
    return input->download ? lch_download_expected(input->download, offset, size) : size;
}

int64_t lch_input_allowance(const lch_context *ctx) {
    return LCH_MIN(ctx->memory_limit / 16, MOST_AHEAD);
}

void lch_input_close(lch_input *input) {
    if (input)
        lch_download_close(input->download);
    if (input && input->descriptor >= 0)
        close(input->descriptor);
    lch_free(input);
}

static lochan_status read_whole(lch_context *ctx, lch_arena *arena, const char *path, int64_t limit,
                                lch_span *out, lochan_error *err) {
    if (lch_path_is_remote(path)) /* a reply has its own limit */
        return lch_s3_read(ctx, arena, path, out, err);
    lch_input *input = NULL;
    LCH_TRY(lch_input_open(ctx, path, &input, err));
    lochan_status status;
    if (input->size >= limit)
        LCH_CHECK(lch_fail(err, LOCHAN_UNSUPPORTED, "%s is over the limit of %" PRId64 " GB", path,
                           limit >> 30));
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

lochan_status lch_storage_read(lch_context *ctx, lch_arena *arena, const char *path, lch_span *out,
                               lochan_error *err) {
    return read_whole(ctx, arena, path, INT64_MAX, out, err);
}

lochan_status lch_storage_read_document(lch_context *ctx, lch_arena *arena, const char *path,
                                        lch_span *out, lochan_error *err) {
    return read_whole(ctx, arena, path, DOCUMENT_LIMIT, out, err);
}
