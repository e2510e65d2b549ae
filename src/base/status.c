#include "base/span.h"

#include <stdarg.h>
#include <stdio.h>

/* A message may be cut short or quote damaged input, and must still be UTF-8. */
static void repair(char *message) {
    size_t size = strlen(message);
    for (size_t at = 0; at < size;) {
        at += lch_utf8_valid_size((lch_span){message + at, size - at});
        if (at < size)
            message[at++] = '?';
    }
}

void lch_error_set(lochan_error *err, lochan_status status, const char *format, ...) {
    char message[sizeof err->message]; /* an argument may be the old message */
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    repair(message);
    memcpy(err->message, message, strlen(message) + 1);
    err->status = status;
}

void lch_error_prefix(lochan_error *err, lochan_status status, const char *format, ...) {
    if (status == LOCHAN_CANCELLED)
        return;
    char where[sizeof err->message / 2];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(where, sizeof where, format, arguments);
    va_end(arguments);
    lch_error_set(err, status, "%s: %s", where, err->message);
}
