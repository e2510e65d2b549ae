#include "storage/same_folder.h"

#include "storage/local.h"

#include <sys/stat.h>

static bool look_at(const char *location, struct stat *info) {
    const char *path = lch_path_local(location);
    return !lch_path_scheme(path) && !lch_io_fails(LCH_IO_STAT, path, NULL) &&
           stat(path, info) == 0 && S_ISDIR(info->st_mode);
}

bool lch_storage_same_folder(const char *a, const char *b) {
    struct stat first, second;
    return look_at(a, &first) && look_at(b, &second) && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}
