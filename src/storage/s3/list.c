/* Listing keys, and seeing files and folders in them. */
#include "base/calendar.h"
#include "base/percent.h"
#include "storage/s3/request.h"
#include "storage/s3/s3.h"

#include <fnmatch.h>
#include <stdlib.h>

#define NEIGHBOURS 16 /* keys such as "t-old" and "t.bak" lie between "t" and "t/" */

typedef struct {
    lch_arena *arena;
    lch_s3_listing *listing;
    lch_file_info entry;
    const char *token;
    bool is_listing, is_escaped;
} page;

static lochan_status read_element(void *state, const char *element, lch_span text,
                                  lochan_error *err) {
    page *self = state;
    lch_file_info *entry = &self->entry;
    self->is_listing = lch_starts_with(element, "ListBucketResult");
    const char *name = self->is_listing ? element + strlen("ListBucketResult") : "";
    bool is_valid = true;
    if (!strcmp(name, "/Contents/Key") || !strcmp(name, "/CommonPrefixes/Prefix")) {
        LCH_NEED(entry->path = lch_arena_text(self->arena, text));
    } else if (!strcmp(name, "/Contents/Size")) {
        is_valid = lch_parse_int64(text, &entry->size) && entry->size >= 0;
    } else if (!strcmp(name, "/Contents/LastModified")) {
        is_valid = lch_parse_timestamp(text, LCH_NANOS_PER_SECOND, &entry->modified_ms, NULL);
        entry->modified_ms /= 1000000;
    } else if (!strcmp(name, "/Contents") || !strcmp(name, "/CommonPrefixes")) {
        is_valid = entry->exists = entry->path != NULL;
        LCH_PUSH(self->arena, self->listing->files, self->listing->count, *entry);
        *entry = (lch_file_info){0};
    } else if (!strcmp(name, "/IsTruncated")) {
        self->listing->truncated = lch_span_is(text, "true");
    } else if (!strcmp(name, "/NextContinuationToken")) {
        LCH_NEED(self->token = lch_arena_text(self->arena, text));
    } else if (!strcmp(name, "/EncodingType")) {
        self->is_escaped = lch_span_is(text, "url");
    }
    return is_valid ? LOCHAN_OK : lch_fail(err, LOCHAN_IO, "the reply has a damaged %s", name + 1);
}

/* Keys are escaped as in a form, with "+" for a space. */
static void unescape(char *key) {
    for (char *plus = key; (plus = strchr(plus, '+'));)
        *plus = ' ';
    key[lch_percent_decode(key, lch_span_of(key))] = '\0';
}

/* Adds the page at `*token`, which is NULL for the first, and moves the token on. */
static lochan_status list_page(lch_context *ctx, lch_arena *arena, lch_arena *scratch,
                               const char *prefix, bool recursive, int limit, const char **token,
                               lch_s3_listing *out, lochan_error *err) {
    const char *key = lch_path_key(prefix), *escaped_key = lch_s3_escape(scratch, key);
    const char *escaped_token = lch_s3_escape(scratch, *token ? *token : "");
    LCH_NEED(escaped_key && escaped_token);
    lch_s3_request request = {"list", "GET", prefix, .on_bucket = true};
    LCH_NEED(request.query = lch_arena_printf(
                 scratch, "%s%s%s%sencoding-type=url&list-type=2&max-keys=%d&prefix=%s",
                 *token ? "continuation-token=" : "", escaped_token, *token ? "&" : "",
                 recursive ? "" : "delimiter=%2F&", limit, escaped_key));
    lch_s3_reply reply;
    lochan_status status = lch_s3_send(ctx, scratch, &request, &reply, err);
    out->denied = reply.http.status == 403;
    LCH_TRY(status == LOCHAN_NO_SUCH_FILE ? lch_s3_bad_reply(&request, err) : status);
    page self = {arena, out};
    size_t first = out->count;
    out->truncated = false;
    LCH_TRY(lch_error_at(err, lch_xml_read(reply.http.body, read_element, &self, err),
                         "cannot list %s", prefix));
    if (!self.is_listing ||
        (out->truncated && (!self.token || (*token && !strcmp(*token, self.token)))))
        return lch_s3_bad_reply(&request, err);
    *token = self.token;
    for (size_t i = first; i < out->count; i++) {
        lch_file_info *file = &out->files[i];
        if (self.is_escaped)
            unescape((char *)file->path);
        if (!lch_starts_with(file->path, key))
            return lch_s3_bad_reply(&request, err);
        file->is_folder = lch_ends_with(file->path, "/");
        file->path += strlen(key);
    }
    return LOCHAN_OK;
}

static int compare_keys(const void *a, const void *b) {
    return strcmp(((const lch_file_info *)a)->path, ((const lch_file_info *)b)->path);
}

lochan_status lch_s3_list_keys(lch_context *ctx, lch_arena *arena, const char *prefix,
                               bool recursive, int limit, lch_s3_listing *out, lochan_error *err) {
    const char *token = NULL;
    *out = (lch_s3_listing){0};
    do {
        lch_arena scratch = {0};
        lochan_status status = list_page(ctx, arena, &scratch, prefix, recursive,
                                         limit ? limit : LCH_S3_PAGE_KEYS, &token, out, err);
        lch_arena_free(&scratch);
        LCH_TRY(status);
    } while (out->truncated && (!limit || !out->count));
    if (out->count)
        qsort(out->files, out->count, sizeof *out->files, compare_keys);
    return LOCHAN_OK;
}

char *lch_s3_folder_prefix(lch_arena *arena, const char *folder) {
    const char *normal = lch_path_normal(arena, folder);
    return normal ? lch_arena_printf(arena, "%s/", normal) : NULL;
}

bool lch_s3_is_marker(const lch_file_info *entry) {
    /* The second kind is that of EMR and of Hadoop's s3n. */
    return entry->is_folder || (!entry->size && lch_ends_with(entry->path, "_$folder$"));
}

static lochan_status stat_file(lch_context *ctx, lch_arena *arena, const char *path,
                               lch_file_info *out, lochan_error *err) {
    lch_s3_request request = {"look at", "HEAD", path, .expected = {403, 404}};
    lch_s3_reply reply;
    LCH_TRY(lch_s3_send(ctx, arena, &request, &reply, err));
    if (reply.http.status >= 400)
        return LOCHAN_OK;
    const lch_options *headers = &reply.http.headers;
    if (!lch_parse_int64(lch_span_of(lch_options_get(headers, "content-length", "")), &out->size))
        return lch_s3_bad_reply(&request, err);
    out->exists = true;
    out->modified_ms = lch_http_date_ms(lch_options_get(headers, "last-modified", ""));
    return LOCHAN_OK;
}

static lochan_status stat_folder(lch_context *ctx, lch_arena *arena, const char *path,
                                 lch_file_info *out, lochan_error *err) {
    lch_s3_listing listing;
    LCH_NEED(path = lch_s3_folder_prefix(arena, path));
    LCH_TRY(lch_s3_list_keys(ctx, arena, path, false, 1, &listing, err));
    out->exists = out->is_folder = listing.count || !*lch_path_key(path);
    return LOCHAN_OK;
}

/* One listing tells both whether the key is there and whether any lies below it. */
static lochan_status stat_path(lch_context *ctx, lch_arena *arena, const char *path,
                               lch_file_info *out, lochan_error *err) {
    bool answered;
    LCH_NEED(path = lch_path_normal(arena, path));
    LCH_TRY(lch_glance_stat(ctx, path, out, &answered, err));
    if (answered)
        return LOCHAN_OK;
    if (!*lch_path_key(path))
        return stat_folder(ctx, arena, path, out, err);
    lch_s3_listing listing;
    lochan_status status = lch_s3_list_keys(ctx, arena, path, false, NEIGHBOURS, &listing, err);
    if (listing.denied) { /* credentials may allow no listing, or only within the folder */
        LCH_TRY(stat_file(ctx, arena, path, out, err));
        return out->exists ? LOCHAN_OK : stat_folder(ctx, arena, path, out, err);
    }
    LCH_TRY(status);
    for (size_t i = 0; i < listing.count; i++) {
        const lch_file_info *found = &listing.files[i];
        if (!*found->path || !strcmp(found->path, "/")) /* if there are both, the folder counts */
            *out =
                (lch_file_info){out->path, true, found->is_folder, found->size, found->modified_ms};
    }
    return out->exists || !listing.truncated ? LOCHAN_OK : stat_folder(ctx, arena, path, out, err);
}

lochan_status lch_s3_stat(lch_context *ctx, const char *path, lch_file_info *out,
                          lochan_error *err) {
    lch_arena arena = {0};
    lochan_status status = stat_path(ctx, &arena, path, out, err);
    lch_arena_free(&arena);
    return status;
}

lochan_status lch_s3_list(lch_context *ctx, lch_arena *arena, const char *folder, bool recursive,
                          lch_file_info **out, size_t *count, lochan_error *err) {
    const char *prefix;
    lch_s3_listing listing;
    bool answered = false;
    LCH_NEED(prefix = lch_s3_folder_prefix(arena, folder));
    if (!recursive)
        LCH_TRY(lch_glance_list(ctx, prefix, &listing, &answered, err));
    if (!answered)
        LCH_TRY(lch_s3_list_keys(ctx, arena, prefix, recursive, 0, &listing, err));
    for (size_t i = 0; i < listing.count; i++) {
        lch_file_info file = listing.files[i];
        if (!*file.path || *file.path == '/' ||
            (lch_s3_is_marker(&file) && (recursive || !file.is_folder)))
            continue;
        char *path;
        LCH_NEED(file.path = path = lch_path_join(arena, folder, file.path));
        path[strlen(path) - file.is_folder] = '\0';
        LCH_PUSH(arena, *out, *count, file);
    }
    return LOCHAN_OK;
}

/* fnmatch writes {a,b} as @(a|b). */
static char *without_braces(lch_arena *arena, const char *pattern) {
    lch_buffer out = {0};
    for (size_t depth = 0; *pattern; pattern++) {
        if (*pattern == '{' && strchr(pattern, '}')) {
            lch_buffer_string(&out, "@(");
            depth++;
        } else if (depth && (*pattern == ',' || *pattern == '}')) {
            lch_buffer_byte(&out, *pattern == ',' ? '|' : ')');
            depth -= *pattern == '}';
        } else {
            if (strchr("(|)", *pattern))
                lch_buffer_byte(&out, '\\');
            lch_buffer_byte(&out, *pattern);
        }
    }
    return lch_buffer_finish(&out, arena);
}

lochan_status lch_s3_match(lch_context *ctx, lch_arena *arena, const char *pattern,
                           lch_file_info **out, size_t *count, lochan_error *err) {
    size_t fixed = strcspn(pattern, "*?[{\\");
    if (!pattern[fixed])
        return LOCHAN_OK;
    const char *prefix = lch_arena_text(arena, (lch_span){pattern, fixed});
    const char *wanted = without_braces(arena, pattern);
    LCH_NEED(prefix && wanted);
    lch_s3_listing listing;
    LCH_TRY(lch_s3_list_keys(ctx, arena, prefix, strchr(pattern + fixed, '/'), 0, &listing, err));
    for (size_t i = 0; i < listing.count; i++) {
        lch_file_info file = listing.files[i];
        LCH_NEED(file.path = lch_arena_printf(arena, "%s%s", prefix, file.path));
        if (!lch_s3_is_marker(&file) &&
            !fnmatch(wanted, file.path, FNM_PATHNAME | FNM_PERIOD | FNM_EXTMATCH))
            LCH_PUSH(arena, *out, *count, file);
    }
    return LOCHAN_OK;
}
