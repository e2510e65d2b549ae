#include "base/buffer.h"
#include "storage/local.h"
#include "storage/s3/s3.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

/* Shorter parts are joined, to save system calls. */
#define SHORT_PART ((size_t)16 << 10)

struct lch_output {
    lch_context *ctx;
    lch_arena arena;
    const char *path;
    const char *replaces; /* where `path` goes once it is whole, or NULL */
    int descriptor;       /* of a stream; -1 for a file, which is opened for each write */
    lch_upload *upload;   /* in place of a file */
    lch_buffer *buffer;   /* likewise */
    bool owns_descriptor, unfinished_file;
    int64_t size;
};

static lochan_status new_output(lch_context *ctx, lch_output **out, lochan_error *err) {
    LCH_NEED(*out = lch_alloc(sizeof **out));
    **out = (lch_output){.ctx = ctx, .descriptor = -1};
    return LOCHAN_OK;
}

static lochan_status create_file(lch_output *output, lochan_error *err) {
    int descriptor;
    LCH_NEED(output->path);
    LCH_TRY(lch_local_create(output->path, &descriptor, err));
    close(descriptor);
    output->unfinished_file = true;
    return LOCHAN_OK;
}

static lochan_status hand_over(lochan_status status, lch_output *output, lch_output **out) {
    if (status == LOCHAN_OK)
        *out = output;
    else
        lch_output_close(output);
    return status;
}

static lochan_status begin_upload(lch_context *ctx, const char *path, lch_output **out,
                                  lochan_error *err) {
    lch_output *output;
    LCH_TRY(new_output(ctx, &output, err));
    return hand_over(lch_upload_open(ctx, path, &output->upload, err), output, out);
}

lochan_status lch_output_create(lch_context *ctx, const char *path, lch_output **out,
                                lochan_error *err) {
    if (lch_path_is_remote(path))
        return begin_upload(ctx, path, out, err);
    lch_output *output;
    LCH_TRY(lch_local_path(path, &path, err));
    LCH_TRY(new_output(ctx, &output, err));
    output->path = lch_arena_string(&output->arena, path);
    return hand_over(create_file(output, err), output, out);
}

static lochan_status begin_replacement(lch_output *output, const char *path, lochan_error *err) {
    struct stat info;
    bool exists = stat(path, &info) == 0;
    if (exists && !S_ISREG(info.st_mode)) { /* a device or a pipe is written, not replaced */
        LCH_NEED(output->path = lch_arena_string(&output->arena, path));
        output->descriptor = open(path, O_WRONLY | O_CLOEXEC);
        output->owns_descriptor = output->descriptor >= 0;
        return output->owns_descriptor ? LOCHAN_OK : lch_io_error("write", path, err);
    }
    LCH_NEED(output->replaces = lch_arena_string(&output->arena, path));
    output->path = lch_path_temporary(&output->arena, path);
    LCH_TRY(lch_error_at(err, create_file(output, err), "%s", path));
    if (exists) /* a private file stays private */
        chmod(output->path, (info.st_mode & 0777) | S_IRUSR | S_IWUSR);
    return LOCHAN_OK;
}

lochan_status lch_output_replace(lch_context *ctx, const char *path, lch_output **out,
                                 lochan_error *err) {
    if (lch_path_is_remote(path))
        return begin_upload(ctx, path, out, err);
    lch_output *output;
    LCH_TRY(lch_local_path(path, &path, err));
    LCH_TRY(new_output(ctx, &output, err));
    return hand_over(begin_replacement(output, path, err), output, out);
}

lochan_status lch_output_to_buffer(lch_buffer *buffer, lch_output **out, lochan_error *err) {
    LCH_TRY(new_output(NULL, out, err));
    (*out)->buffer = buffer;
    return LOCHAN_OK;
}

lochan_status lch_output_borrow(int descriptor, lch_output **out, lochan_error *err) {
    LCH_TRY(new_output(NULL, out, err));
    (*out)->descriptor = descriptor;
    (*out)->path = "the output";
    return LOCHAN_OK;
}

static lochan_status write_parts(lch_output *output, int descriptor, const lch_span *parts,
                                 size_t count, lochan_error *err) {
    const char *name = output->replaces ? output->replaces : output->path;
    char joined[2 * SHORT_PART];
    size_t held = 0;
    for (size_t i = 0; i < count; i++) {
        bool is_short = parts[i].size < SHORT_PART;
        if (is_short && parts[i].size) {
            memcpy(joined + held, parts[i].data, parts[i].size);
            held += parts[i].size;
        }
        if (!is_short || held >= SHORT_PART || i + 1 == count) {
            LCH_TRY(lch_local_write(descriptor, name, -1, (lch_span){joined, held}, err));
            held = 0;
        }
        if (!is_short)
            LCH_TRY(lch_local_write(descriptor, name, -1, parts[i], err));
        output->size += (int64_t)parts[i].size;
    }
    return LOCHAN_OK;
}

static lochan_status pass_on(lch_output *output, const lch_span *parts, size_t count,
                             lochan_error *err) {
    for (size_t i = 0; i < count; i++) {
        if (output->upload)
            LCH_TRY(lch_upload_write(output->upload, parts[i], err));
        else
            lch_buffer_add(output->buffer, parts[i].data, parts[i].size);
        output->size += (int64_t)parts[i].size;
    }
    return output->upload ? LOCHAN_OK : lch_buffer_status(output->buffer, err);
}

lochan_status lch_output_write(lch_output *output, const lch_span *parts, size_t count,
                               lochan_error *err) {
    if (output->upload || output->buffer)
        return pass_on(output, parts, count, err);
    if (output->descriptor >= 0)
        return write_parts(output, output->descriptor, parts, count, err);
    int descriptor = open(output->path, O_WRONLY | O_APPEND | O_CLOEXEC);
    if (descriptor < 0)
        return lch_io_error("write", output->path, err);
    int64_t start = output->size;
    lochan_status status = write_parts(output, descriptor, parts, count, err);
    /* The disk works while we encode, and the sync at the commit finds little left to do. */
    if (output->size - start > (int64_t)SHORT_PART)
        sync_file_range(descriptor, start, output->size - start, SYNC_FILE_RANGE_WRITE);
    if (close(descriptor) != 0 && status == LOCHAN_OK)
        status = lch_io_error("write", output->path, err);
    return status;
}

int64_t lch_output_size(const lch_output *output) {
    return output->size;
}

lochan_status lch_output_finish(lch_output *output, lochan_error *err) {
    if (output->upload)
        return lch_upload_finish(output->upload, err);
    if (output->replaces) {
        LCH_TRY(lch_local_sync(output->path, err));
        LCH_TRY(lch_storage_rename(output->ctx, output->path, output->replaces, err));
    }
    output->unfinished_file = false;
    return LOCHAN_OK;
}

void lch_output_close(lch_output *output) {
    if (!output)
        return;
    lochan_error ignored;
    if (output->unfinished_file)
        lch_storage_remove(output->ctx, output->path, &ignored);
    lch_upload_close(output->upload);
    if (output->owns_descriptor)
        close(output->descriptor);
    lch_arena_free(&output->arena);
    lch_free(output);
}

lochan_status lch_storage_write(lch_context *ctx, const char *path, lch_span content,
                                lochan_error *err) {
    if (lch_path_is_remote(path))
        return lch_s3_write(ctx, path, content, err);
    int descriptor;
    LCH_TRY(lch_local_path(path, &path, err));
    LCH_TRY(lch_local_create(path, &descriptor, err));
    lochan_status status = lch_local_write(descriptor, path, -1, content, err);
    if (close(descriptor) != 0 && status == LOCHAN_OK)
        status = lch_io_error("write", path, err);
    lochan_error ignored;
    if (status != LOCHAN_OK)
        lch_storage_remove(ctx, path, &ignored);
    return status;
}
