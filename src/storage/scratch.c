#include "base/memory.h"
#include "storage/local.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

struct lch_scratch {
    int descriptor;
    _Atomic int64_t size;
    char path[PATH_MAX];
};

lochan_status lch_scratch_open(lch_scratch **out, lochan_error *err) {
    lch_scratch *scratch;
    LCH_NEED(scratch = lch_alloc_zeroed(1, sizeof *scratch));
    const char *folder = getenv("TMPDIR");
    snprintf(scratch->path, sizeof scratch->path, "%s/lochan-spill-XXXXXX",
             folder && *folder ? folder : "/tmp");
    scratch->descriptor =
        lch_io_fails(LCH_IO_CREATE, scratch->path, NULL) ? -1 : mkostemp(scratch->path, O_CLOEXEC);
    if (scratch->descriptor < 0) {
        lochan_status status =
            lch_io_error("spill (TMPDIR names the folder) to", scratch->path, err);
        lch_free(scratch);
        return status;
    }
    unlink(scratch->path);
    *out = scratch;
    return LOCHAN_OK;
}

lochan_status lch_scratch_write(lch_scratch *scratch, lch_span bytes, int64_t *offset,
                                lochan_error *err) {
    *offset = atomic_fetch_add(&scratch->size, (int64_t)bytes.size);
    return lch_local_write(scratch->descriptor, scratch->path, *offset, bytes, err);
}

lochan_status lch_scratch_read(lch_scratch *scratch, int64_t offset, size_t size, void *out,
                               lochan_error *err) {
    return lch_local_read(scratch->descriptor, scratch->path, offset, size, out, err);
}

void lch_scratch_discard(lch_scratch *scratch, lch_byte_range range) {
    fallocate(scratch->descriptor, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, range.offset,
              range.size);
}

void lch_scratch_close(lch_scratch *scratch) {
    if (scratch)
        close(scratch->descriptor);
    lch_free(scratch);
}
