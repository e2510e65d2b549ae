#include "support/faults.h"

#include "base/memory.h"
#include "storage/storage.h"

#include <errno.h>
#include <ftw.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define MAX_FILES 1024

typedef struct {
    char *path;
    bool content_unsynced, name_unsynced;
} changed_file;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static fault_kind fault;
static atomic_long remaining;
static changed_file files[MAX_FILES], *last_link;
static size_t file_count;

/* The hook decides what survives, so waiting for the real disk would only slow these tests down. */
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
int fsync(int descriptor) {
    return descriptor < 0 ? -1 : 0;
}

int fdatasync(int descriptor) {
    return fsync(descriptor);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

static bool allocation_fails(void) {
    return atomic_fetch_sub(&remaining, 1) == 0;
}

static changed_file *file_at(const char *path) {
    for (size_t i = 0; i < file_count; i++)
        if (strcmp(files[i].path, path) == 0)
            return &files[i];
    if (file_count == MAX_FILES)
        abort();
    files[file_count] = (changed_file){strdup(path)};
    return &files[file_count++];
}

static void note_sync(const char *path) {
    size_t size = strlen(path);
    file_at(path)->content_unsynced = false;
    for (size_t i = 0; i < file_count; i++)
        if (strncmp(files[i].path, path, size) == 0 &&
            strrchr(files[i].path, '/') == files[i].path + size)
            files[i].name_unsynced = false;
}

static void note_call(lch_io_call call, const char *path, const char *target) {
    if (lch_ends_with(path, "/catalog.db")) /* SQLite syncs its own file and name */
        return;
    if (call == LCH_IO_SYNC) {
        note_sync(path);
    } else if (call == LCH_IO_WRITE) {
        file_at(path)->content_unsynced = true;
    } else if ((call == LCH_IO_CREATE || call == LCH_IO_MAKE_FOLDER) && access(path, F_OK) != 0) {
        file_at(path)->name_unsynced = true;
    } else if (call == LCH_IO_RENAME || (call == LCH_IO_LINK && access(target, F_OK) != 0)) {
        changed_file *named = file_at(target);
        named->name_unsynced = true;
        named->content_unsynced = file_at(path)->content_unsynced;
        if (call == LCH_IO_LINK)
            last_link = named;
    }
}

static int io_fails(lch_io_call call, const char *path, const char *target) {
    if (fault == IO_FAILS)
        return atomic_fetch_sub(&remaining, 1) == 0 ? EIO : 0;
    if (fault == DISK_FILLS) {
        bool needs_space = call == LCH_IO_CREATE || call == LCH_IO_WRITE ||
                           call == LCH_IO_MAKE_FOLDER || call == LCH_IO_LINK;
        return needs_space && atomic_fetch_sub(&remaining, 1) <= 0 ? ENOSPC : 0;
    }
    /* Only what changes the disk is a moment of its own. Once the power is off, nothing works. */
    bool reads =
        call == LCH_IO_OPEN || call == LCH_IO_READ || call == LCH_IO_LIST || call == LCH_IO_STAT;
    pthread_mutex_lock(&lock);
    bool off = (reads ? remaining : --remaining) < 0;
    if (!off)
        note_call(call, path, target);
    pthread_mutex_unlock(&lock);
    return off ? EIO : 0;
}

void start_fault(fault_kind kind, long spared) {
    fault = kind;
    remaining = spared;
    if (kind == ALLOCATION_FAILS)
        lch_allocation_fails = allocation_fails;
    else
        lch_io_hook = io_fails;
}

static int remove_entry(const char *path, const struct stat *info, int kind, struct FTW *place) {
    (void)info, (void)kind, (void)place;
    return remove(path);
}

static void discard_unsynced(const changed_file *file) {
    bool name_survives =
        fault == POWER_KEEPS_NAMES || (fault == POWER_KEEPS_LAST_LINK && file == last_link);
    if (file->name_unsynced && !name_survives)
        nftw(file->path, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    else if (file->content_unsynced && truncate(file->path, 0) != 0 && errno != ENOENT)
        abort();
}

bool end_fault(void) {
    lch_allocation_fails = NULL;
    lch_io_hook = NULL;
    for (size_t i = 0; i < file_count; i++) {
        discard_unsynced(&files[i]);
        free(files[i].path);
    }
    file_count = 0;
    last_link = NULL;
    return remaining < 0;
}

long fault_stride(long usual) {
    return getenv("LOCHAN_ALL_FAULTS") ? 1 : usual;
}
