#include "storage/storage.h"

#include "base/system.h"

#include <limits.h>
#include <unistd.h>

const char *lch_path_local(const char *location) {
    if (lch_starts_with(location, "file://localhost/"))
        return location + strlen("file://localhost");
    if (lch_starts_with(location, "file://"))
        return location + strlen("file://");
    return lch_starts_with(location, "file:/") ? location + strlen("file:") : location;
}

size_t lch_path_scheme(const char *location) {
    size_t size = strspn(location, "abcdefghijklmnopqrstuvwxyz0123456789+");
    return lch_starts_with(location + size, "://") ? size : 0;
}

bool lch_path_is_remote(const char *location) {
    return lch_starts_with(location, "s3://") || lch_starts_with(location, "s3a://") ||
           lch_starts_with(location, "s3n://");
}

const char *lch_path_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

const char *lch_path_key(const char *path) {
    const char *slash = strchr(path + lch_path_scheme(path) + strlen("://"), '/');
    return slash ? slash + 1 : "";
}

char *lch_path_join(lch_arena *arena, const char *folder, const char *name) {
    return lch_arena_printf(arena, "%s%s%s", folder, lch_ends_with(folder, "/") ? "" : "/", name);
}

char *lch_path_parent(lch_arena *arena, const char *path) {
    size_t size = (size_t)(lch_path_name(path) - path);
    return lch_arena_text(arena, size ? (lch_span){path, LCH_MAX(size - 1, 1)} : lch_span_of("."));
}

char *lch_path_temporary(lch_arena *arena, const char *path) {
    char uuid[LCH_UUID_TEXT];
    lch_uuid_new(uuid);
    return lch_arena_printf(arena, "%.*s.%s.tmp", (int)(lch_path_name(path) - path), path, uuid);
}

static char *normal_remote(lch_arena *arena, const char *location) {
    lch_span rest = lch_span_of(location + lch_path_scheme(location) + strlen("://"));
    while (rest.size && rest.data[rest.size - 1] == '/')
        rest.size--;
    return lch_arena_printf(arena, "s3://%.*s", (int)rest.size, rest.data);
}

char *lch_path_normal(lch_arena *arena, const char *location) {
    if (lch_path_is_remote(location))
        return normal_remote(arena, location);
    const char *local = lch_path_local(location);
    if (lch_path_scheme(local))
        return lch_arena_string(arena, local);
    char here[PATH_MAX];
    if (local[0] == '/' || !getcwd(here, sizeof here))
        here[0] = '\0';
    char *path = lch_arena_printf(arena, "%s/%s", here, local);
    if (!path)
        return NULL;
    char *end = path;
    for (const char *step = path; *(step += strspn(step, "/"));) {
        lch_span name = {step, strcspn(step, "/")};
        step += name.size;
        if (lch_span_is(name, "..")) {
            while (end > path && *--end != '/')
                ;
        } else if (!lch_span_is(name, ".")) {
            *end++ = '/';
            end = (char *)memmove(end, name.data, name.size) + name.size;
        }
    }
    end[end == path] = '\0';
    return path;
}

bool lch_path_inside(const char *normal_folder, const char *normal_path) {
    size_t size = strcmp(normal_folder, "/") == 0 ? 0 : strlen(normal_folder);
    return strncmp(normal_folder, normal_path, size) == 0 && normal_path[size] == '/';
}
