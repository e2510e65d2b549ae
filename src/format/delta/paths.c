#include "format/delta/paths.h"

#include "base/percent.h"
#include "format/delta/state.h"
#include "storage/storage.h"
#include "table/adoption.h"

#include <inttypes.h>

#define LONGEST_PREFIX 2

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

static bool has_ends(lch_span name, const char *start, const char *end) {
    size_t before = strlen(start), after = strlen(end);
    return name.size >= before + after && memcmp(name.data, start, before) == 0 &&
           memcmp(name.data + name.size - after, end, after) == 0;
}

/* Spark puts the files of mapped tables under a few random letters and digits. */
static bool is_random_prefix(lch_span name) {
    bool plain = name.size <= LONGEST_PREFIX;
    for (size_t i = 0; plain && i < name.size; i++) {
        int letter = name.data[i] | 0x20;
        plain = (letter >= 'a' && letter <= 'z') || (name.data[i] >= '0' && name.data[i] <= '9');
    }
    return plain;
}

bool lch_delta_is_own_name(lch_span name, bool is_folder) {
    if (!is_folder)
        return has_ends(name, "", ".parquet") || has_ends(name, "deletion_vector_", ".bin");
    return lch_span_equal(name, lch_span_of(LCH_DELTA_LOG)) ||
           lch_span_equal(name, lch_span_of(LCH_SEPARATE_DATA)) ||
           lch_span_equal(name, lch_span_of("_change_data")) || memchr(name.data, '=', name.size) ||
           is_random_prefix(name);
}
