/* Telling whether two paths lead to one folder, as through a link or a second mount. */
#pragma once

#include "base/context.h"

/* False also if either is missing, out of reach, or not on the local disk. */
bool lch_storage_same_folder(const char *a, const char *b);

/* The same for normal paths that need not exist, and may be remote. */
static inline bool lch_storage_same_place(const char *a, const char *b) {
    return strcmp(a, b) == 0 || lch_storage_same_folder(a, b);
}
