#include "format/delta/paths.h"

#include "base/percent.h"
#include "storage/storage.h"

#include <inttypes.h>

char *lch_delta_commit_path(lch_arena *arena, const char *log, int64_t version) {
    return lch_arena_printf(arena, "%s/%020" PRId64 ".json", log, version);
}

static char *decode_under(lch_arena *arena, lch_span folder, lch_span uri) {
    char *path = lch_arena_bytes(arena, folder.size + uri.size + 2);
    if (!path)
        return NULL;
    char *end = (char *)memcpy(path, folder.data, folder.size) + folder.size;
    if (folder.size && end[-1] != '/')
        *end++ = '/';
    end[lch_percent_decode(end, uri)] = '\0';
    return path;
}

char *lch_delta_uri_decode(lch_arena *arena, const char *uri) {
    return decode_under(arena, lch_span_of(""), lch_span_of(uri));
}

char *lch_delta_resolve(lch_arena *arena, const char *folder, const char *uri) {
    const char *local = lch_path_local(uri);
    bool absolute = local[0] == '/' || (strchr(uri, ':') && lch_path_scheme(uri));
    return decode_under(arena, lch_span_of(absolute ? "" : folder), lch_span_of(local));
}
