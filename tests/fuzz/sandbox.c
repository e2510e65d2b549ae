/* Keeps the library in a scratch folder and off the network, whatever paths an input names. The
 * library makes no symbolic links, so a path can be judged by its text. */
#include "fuzz.h"

#include "base/hash.h"
#include "base/system.h"
#include "storage/storage.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <glob.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

WRAP(open);
WRAP(stat);
WRAP(lstat);
WRAP(access);
WRAP(glob);
WRAP(getentropy);
WRAP(lch_path_is_remote);
WRAP(lch_http_send);
WRAP(lch_sleep_us);

static char folder[PATH_MAX];
static atomic_bool entered; /* between inputs, the fuzzer itself needs its files */
static _Atomic uint64_t draws;

static bool is_under(const char *root, const char *path) {
    return lch_starts_with(path, root) && (path[strlen(root)] == '/' || !path[strlen(root)]);
}

static bool is_allowed(const char *path) {
    bool climbs = is_under("..", path) || strstr(path, "/../") || lch_ends_with(path, "/..");
    if (!entered || (!climbs && (path[0] != '/' || is_under(HERE, path) || is_under(folder, path))))
        return true;
    errno = EACCES;
    return false;
}

static bool is_the_folder(const char *path) {
    struct stat named, own;
    return REAL(stat)(path, &named) == 0 && REAL(stat)(folder, &own) == 0 &&
           named.st_ino == own.st_ino;
}

static int judge_call(lch_io_call call, const char *path, const char *target) {
    if (call == LCH_IO_READ || call == LCH_IO_WRITE) /* of a descriptor that was judged before */
        return strcmp(path, "-") == 0 ? EACCES : 0;
    if (call == LCH_IO_MAKE_FOLDER && (is_under(path, HERE) || is_under(path, folder)))
        return 0; /* it is there already */
    if (!is_allowed(path) || (target && !is_allowed(target)))
        return EACCES;
    return (call == LCH_IO_REMOVE || call == LCH_IO_RENAME) && is_the_folder(path) ? EBUSY : 0;
}

/* The calls that do not always pass the storage's seam. */

int WRAPPED(open)(const char *path, int flags, ...) {
    va_list arguments;
    va_start(arguments, flags);
    mode_t mode = flags & O_CREAT ? va_arg(arguments, mode_t) : 0;
    va_end(arguments);
    return is_allowed(path) ? REAL(open)(path, flags, mode) : -1;
}

int WRAPPED(stat)(const char *path, struct stat *out) {
    return is_allowed(path) ? REAL(stat)(path, out) : -1;
}

int WRAPPED(lstat)(const char *path, struct stat *out) {
    return is_allowed(path) ? REAL(lstat)(path, out) : -1;
}

int WRAPPED(access)(const char *path, int mode) {
    return is_allowed(path) ? REAL(access)(path, mode) : -1;
}

/* Braces, escapes and ".*" can each spell "..". */
int WRAPPED(glob)(const char *pattern, int flags, int (*on_error)(const char *, int), glob_t *out) {
    if (!is_allowed(pattern) || strpbrk(pattern, "{\\") || *pattern == '.' || strstr(pattern, "/."))
        return GLOB_NOMATCH;
    return REAL(glob)(pattern, flags, on_error, out);
}

/* Storage then refuses s3:// as it does any scheme that it does not know. */
bool WRAPPED(lch_path_is_remote)(const char *location) {
    (void)location;
    return false;
}

lochan_status WRAPPED(lch_http_send)(lch_context *ctx, lch_arena *arena,
                                     const lch_http_request *request, lch_http_reply *reply,
                                     lochan_error *err) {
    LCH_TRY(lch_context_check(ctx, err));
    answer_request(arena, request, reply);
    return LOCHAN_OK;
}

/* There is no other writer to wait for. */
void WRAPPED(lch_sleep_us)(int64_t micros) {
    (void)micros;
}

/* An input takes the same course each time that it runs. */
int WRAPPED(getentropy)(void *out, size_t size) {
    for (size_t i = 0; i < size; i++)
        ((uint8_t *)out)[i] = (uint8_t)lch_hash_word(++draws);
    return 0;
}

void restart_random(void) {
    draws = 0;
}

static int remove_entry(const char *path, const struct stat *info, int kind, struct FTW *place) {
    (void)info, (void)kind;
    return place->level ? remove(path) : 0;
}

static void remove_folder(void) {
    rmdir(folder);
}

void sandbox_create(void) {
    char made[PATH_MAX];
    const char *parent = getenv("TMPDIR");
    snprintf(made, sizeof made, "%s/lochan-fuzz-XXXXXX", parent ? parent : "/tmp");
    require(mkdtemp(made) && realpath(made, folder) && chdir(folder) == 0, "a scratch folder");
    atexit(remove_folder);
    setenv("TMPDIR", folder, true);
    setenv("HOME", folder, true);
    unsetenv("PYICEBERG_HOME");
    lch_io_hook = judge_call;
}

void sandbox_enter(void) {
    restart_random();
    entered = true;
}

void sandbox_leave(void) {
    entered = false;
    require(nftw(folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS) == 0, "an empty scratch folder");
}
