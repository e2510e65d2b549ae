#include "storage/standard_input.h"

#include "storage/local.h"

#include <errno.h>
#include <unistd.h>

lochan_status lch_standard_input_read(lch_context *ctx, char *out, size_t capacity, size_t *size,
                                      lochan_error *err) {
    for (*size = 0; *size < capacity;) {
        LCH_TRY(lch_context_check(ctx, err));
        ssize_t got = lch_io_fails(LCH_IO_READ, LCH_STANDARD_INPUT, NULL)
                          ? -1
                          : read(STDIN_FILENO, out + *size, capacity - *size);
        if (got == 0)
            break;
        if (got > 0)
            *size += (size_t)got;
        else if (errno != EINTR)
            return lch_io_error("read", "standard input", err);
    }
    return LOCHAN_OK;
}
