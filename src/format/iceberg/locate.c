#include "format/iceberg/locate.h"

#include "base/expansion.h"
#include "base/system.h"
#include "catalog/rest.h"
#include "codec/compression.h"
#include "format/iceberg/iceberg.h"
#include "format/iceberg/served.h"
#include "storage/same_folder.h"

#include <inttypes.h>
#include <limits.h>

/* A clean-up may remove the file between the moments when it is found and read. */
#define LOAD_ATTEMPTS 5

static const char *const endings[] = {".metadata.json", ".gz.metadata.json", ".metadata.json.gz"};

static bool is_metadata_name(const char *path) {
    return lch_ends_with(path, "metadata.json") || lch_ends_with(path, "metadata.json.gz");
}

/* The number that `text` starts with, or -1. */
static int64_t leading_number(const char *text, const char **rest) {
    lch_span digits = {text, strspn(text, "0123456789")};
    int64_t number;
    *rest = text + digits.size;
    return digits.size < 18 && lch_parse_int64(digits, &number) ? number : -1;
}

int64_t lch_directory_version(const char *path) {
    const char *name = lch_path_name(path), *rest;
    if (*name != 'v')
        return -1;
    int64_t number = leading_number(name + 1, &rest);
    for (size_t i = 0; i < LCH_COUNT(endings); i++)
        if (strcmp(rest, endings[i]) == 0)
            return number;
    return -1;
}

/* The N of a file named as catalogs do, N-uuid.metadata.json, or -1. */
static int64_t catalog_version(const char *path) {
    const char *rest;
    int64_t number = leading_number(lch_path_name(path), &rest);
    return *rest == '-' ? number : -1;
}

static lochan_status find_stem(lch_context *ctx, lch_arena *arena, const char *folder,
                               const char *stem, const char **out, lochan_error *err) {
    *out = NULL;
    for (size_t i = 0; i < LCH_COUNT(endings) && !*out; i++) {
        lch_file_info info;
        const char *path = lch_arena_printf(arena, "%s/%s%s", folder, stem, endings[i]);
        LCH_NEED(path);
        LCH_TRY(lch_storage_stat(ctx, path, &info, err));
        *out = info.exists ? path : NULL;
    }
    return LOCHAN_OK;
}

lochan_status lch_directory_find(lch_context *ctx, lch_arena *arena, const char *folder,
                                 int64_t version, const char **out, lochan_error *err) {
    const char *stem = lch_arena_printf(arena, "v%" PRId64, version);
    LCH_NEED(stem);
    return find_stem(ctx, arena, folder, stem, out, err);
}

/* The hint is a version, or with some writers the start of a file's name. */
static lochan_status follow_hint(lch_context *ctx, lch_arena *arena, const char *folder,
                                 const char **out, lochan_error *err) {
    const char *path = lch_path_join(arena, folder, LCH_VERSION_HINT), *stem, *rest;
    lch_span text;
    *out = NULL;
    LCH_NEED(path);
    lochan_status status = lch_storage_read(ctx, arena, path, &text, err);
    if (status != LOCHAN_OK)
        return status == LOCHAN_NO_SUCH_FILE ? LOCHAN_OK : status;
    LCH_NEED(stem = lch_arena_text(arena, lch_span_trim(text)));
    int64_t version = leading_number(stem, &rest);
    if (version >= 0 && !*rest)
        return lch_directory_find(ctx, arena, folder, version, out, err);
    bool is_name = text.size < 200 && !strchr(stem, '/');
    return is_name ? find_stem(ctx, arena, folder, stem, out, err) : LOCHAN_OK;
}

static bool is_newer(const lch_file_info *a, const lch_file_info *b) {
    /* A directory table that a catalog took over goes on under the catalog's names. */
    if (catalog_version(a->path) != catalog_version(b->path))
        return catalog_version(a->path) > catalog_version(b->path);
    if (lch_directory_version(a->path) != lch_directory_version(b->path))
        return lch_directory_version(a->path) > lch_directory_version(b->path);
    return a->modified_ms > b->modified_ms;
}

lochan_status lch_directory_newest(lch_context *ctx, lch_arena *arena, const char *folder,
                                   const char **out, lochan_error *err) {
    lch_file_info *files;
    const lch_file_info *newest = NULL;
    size_t count;
    LCH_TRY(lch_storage_list(ctx, arena, folder, false, &files, &count, err));
    for (size_t i = 0; i < count; i++)
        if (!files[i].is_folder && is_metadata_name(files[i].path) &&
            *lch_path_name(files[i].path) != '.' && (!newest || is_newer(&files[i], newest)))
            newest = &files[i];
    *out = newest ? newest->path : NULL;
    return LOCHAN_OK;
}

lochan_status lch_directory_check_owner(lch_context *ctx, lch_arena *arena, const lch_table *table,
                                        lochan_error *err) {
    const char *folder, *newest;
    if (!lch_metadata_of(table)->is_directory)
        return LOCHAN_OK;
    LCH_NEED(folder = lch_path_parent(arena, lch_metadata_of(table)->path));
    LCH_TRY(lch_directory_newest(ctx, arena, folder, &newest, err));
    if (newest && catalog_version(newest) >= 0)
        return lch_fail(err, LOCHAN_INVALID,
                        "a catalog has written %s, so %s may need files that its numbered versions "
                        "do not name; name the table through that catalog",
                        newest, table->label);
    return LOCHAN_OK;
}

/* The newest metadata file under a table's folder, or NULL. */
static lochan_status find_in_folder(lch_context *ctx, lch_arena *arena, const char *root,
                                    const char **out, lochan_error *err) {
    const char *folder = lch_path_join(arena, root, "metadata"), *next;
    lch_file_info info;
    *out = NULL;
    LCH_NEED(folder);
    LCH_TRY(lch_storage_stat(ctx, folder, &info, err));
    if (!info.is_folder)
        return LOCHAN_OK;
    if (!lch_starts_with(folder, "file:"))
        LCH_NEED(folder = lch_path_normal(arena, folder));
    LCH_TRY(follow_hint(ctx, arena, folder, &next, err));
    if (!next)
        LCH_TRY(lch_directory_newest(ctx, arena, folder, &next, err));
    while (next) {
        *out = next;
        if (lch_directory_version(*out) < 0)
            break;
        LCH_TRY(
            lch_directory_find(ctx, arena, folder, lch_directory_version(*out) + 1, &next, err));
    }
    return LOCHAN_OK;
}

lochan_status lch_iceberg_detect(lch_context *ctx, const char *path, bool *found,
                                 lochan_error *err) {
    lch_file_info info;
    LCH_TRY(lch_storage_stat(ctx, path, &info, err));
    *found = info.exists && !info.is_folder && is_metadata_name(path);
    if (!info.is_folder)
        return LOCHAN_OK;
    lch_arena arena = {0};
    const char *file;
    lochan_status status = find_in_folder(ctx, &arena, path, &file, err);
    *found = file != NULL;
    lch_arena_free(&arena);
    return status;
}

/* The length of a path without its last `count` names, or 0 if it has too few. */
static size_t length_above(const char *path, int count) {
    size_t size = strlen(path);
    while (size > 0 && count > 0)
        count -= path[--size] == '/';
    return size;
}

/* The catalog in a warehouse that was copied or moved still names the original's files. Going by
 * those, a statement on the copy would change the original, or purge it. */
static lochan_status prefer_own_warehouse(lch_context *ctx, lch_arena *arena,
                                          const lch_address *address, const char **path,
                                          lochan_error *err) {
    const char *home, *recorded, *twin;
    lochan_status status = lch_catalog_default_location(
        ctx, arena, address->catalog, address->namespace, address->name, &home, err);
    if (status != LOCHAN_OK) /* not every table could have a folder in the warehouse */
        return status == LOCHAN_NO_MEMORY ? status : LOCHAN_OK;
    LCH_NEED(home = lch_path_normal(arena, home));
    LCH_NEED(recorded = lch_path_normal(arena, *path));
    size_t old_size = length_above(recorded, 4); /* namespace/table/metadata/file */
    LCH_NEED(twin = lch_arena_printf(arena, "%.*s%s", (int)length_above(home, 2), home,
                                     recorded + old_size));
    if (strcmp(twin, recorded) == 0 || lch_path_scheme(twin))
        return LOCHAN_OK;
    lch_file_info info;
    const char *twin_folder, *recorded_folder;
    LCH_TRY(lch_storage_stat(ctx, twin, &info, err));
    LCH_NEED(twin_folder = lch_path_parent(arena, twin));
    LCH_NEED(recorded_folder = lch_path_parent(arena, recorded));
    if (info.exists && !lch_storage_same_folder(twin_folder, recorded_folder))
        *path = twin;
    return LOCHAN_OK;
}

static lochan_status find_file(lch_context *ctx, lch_arena *arena, const lch_address *address,
                               lch_metadata_file *out, bool *guessed, lochan_error *err) {
    lch_catalog_entry entry = {.folder = address->path};
    if (address->catalog)
        LCH_TRY(lch_catalog_lookup(ctx, arena, address->catalog, address->namespace, address->name,
                                   &entry, err));
    *out = (lch_metadata_file){.path = entry.metadata_location};
    if (out->path)
        return prefer_own_warehouse(ctx, arena, address, &out->path, err);
    lch_file_info info;
    LCH_TRY(lch_storage_stat(ctx, entry.folder, &info, err));
    if (info.exists && !info.is_folder) {
        out->read_only = "it was opened by one of its metadata files; name it by its folder, or "
                         "through its catalog";
        return LCH_GOT(out->path = lch_path_normal(arena, entry.folder));
    }
    LCH_TRY(find_in_folder(ctx, arena, entry.folder, &out->path, err));
    if (!out->path)
        return lch_fail(err, LOCHAN_NO_SUCH_TABLE, "there is no Iceberg table at %s", entry.folder);
    out->is_directory = lch_directory_version(out->path) >= 0;
    *guessed = !out->is_directory;
    if (*guessed)
        out->read_only = "it belongs to a catalog and was opened by its path; name it through "
                         "its catalog";
    return LOCHAN_OK;
}

lochan_status lch_metadata_read(lch_context *ctx, lch_arena *arena, const char *path, lch_span *out,
                                lochan_error *err) {
    LCH_TRY(lch_storage_read_document(ctx, arena, path, out, err));
    if (!lch_starts_with(out->data, "\x1f\x8b"))
        return LOCHAN_OK;
    lch_buffer text = {0};
    size_t limit = lch_expansion_limit(LCH_METADATA_FILE, out->size);
    lochan_status status = lch_decompress_all(LCH_GZIP, *out, limit, &text, err);
    if (status == LOCHAN_OK) {
        out->size = text.size;
        return LCH_GOT(out->data = lch_buffer_finish(&text, arena));
    }
    lch_buffer_free(&text);
    return lch_error_at(err, status, "%s", path);
}

static lochan_status load(lch_context *ctx, lch_arena *arena, const lch_address *address,
                          const lch_table *previous, lch_table **out, lochan_error *err) {
    lch_metadata_file file;
    lch_span text;
    bool guessed = false;
    lochan_status status = LOCHAN_NO_SUCH_FILE;
    for (int i = 0; i < LOAD_ATTEMPTS && status == LOCHAN_NO_SUCH_FILE; i++) {
        LCH_TRY(find_file(ctx, arena, address, &file, &guessed, err));
        status = lch_metadata_read(ctx, arena, file.path, &text, err);
    }
    LCH_TRY(status);
    status = lch_metadata_parse(address, &file, text, previous, out, err);
    if (status == LOCHAN_OK && guessed)
        lch_notice(ctx,
                   "guessed that %s is the table's newest metadata; it may never have been "
                   "committed, so name the table through its catalog to be sure",
                   file.path);
    return lch_error_at(err, status, "%s", file.path);
}

lochan_status lch_iceberg_load(lch_context *ctx, const lch_address *address,
                               const lch_table *previous, lch_table **out, lochan_error *err) {
    lch_arena arena = {0};
    if (previous && previous->format != &lch_iceberg_format)
        previous = NULL;
    lochan_status status = (lch_catalog_is_rest(address->catalog) ? lch_served_load : load)(
        ctx, &arena, address, previous, out, err);
    lch_arena_free(&arena);
    return status;
}

/* Gives NULL if the text has no such member. Its long lists are passed over, not parsed. */
static lochan_status find_uuid(lch_arena *arena, lch_span text, const char **out,
                               lochan_error *err) {
    static const char key[] = "table-uuid";
    lch_json_part *parts;
    size_t count;
    *out = NULL;
    LCH_TRY(lch_json_split(arena, text, '{', &parts, &count, err));
    for (size_t i = 0; i < count; i++) {
        if (!lch_span_equal(parts[i].key, lch_span_of(key)) || parts[i].value.size > INT_MAX)
            continue;
        json_object *json;
        const char *alone = lch_arena_printf(arena, "{\"%s\":%.*s}", key, (int)parts[i].value.size,
                                             parts[i].value.data);
        LCH_NEED(alone);
        LCH_TRY(lch_json_parse(arena, lch_span_of(alone), &json, err));
        LCH_TRY(lch_json_text(arena, json, key, out, err));
    }
    return LOCHAN_OK;
}

lochan_status lch_iceberg_identify(lch_context *ctx, lch_arena *arena, const char *path,
                                   const char **identity, lochan_error *err) {
    lch_span text;
    LCH_TRY(lch_metadata_read(ctx, arena, path, &text, err));
    LCH_TRY(find_uuid(arena, text, identity, err));
    if (*identity)
        return LOCHAN_OK;
    lch_table *table; /* of format version 1, which goes by its location */
    LCH_TRY(lch_metadata_parse(&(lch_address){.path = path}, &(lch_metadata_file){path}, text, NULL,
                               &table, err));
    *identity = table->identity;
    return lch_table_defer(arena, table, err);
}

static const char *ending_for(const char *codec) {
    return endings[lch_span_is(lch_span_of(codec), "gzip")];
}

const char *lch_next_metadata_path(const lch_draft *draft) {
    static const char codec_key[] = "write.metadata.compression-codec";
    const lch_table *table = draft->base;
    const char *base = draft->staging.base;
    const char *ending = ending_for(lch_draft_property(draft, codec_key, ""));
    if (!lch_metadata_of(table)->is_directory) {
        char uuid[LCH_UUID_TEXT];
        lch_uuid_new(uuid);
        const char *folder = lch_draft_property(draft, "write.metadata.path", NULL);
        return lch_arena_printf(draft->arena, "%s%s/%05" PRId64 "-%s%s",
                                folder ? folder : table->location, folder ? "" : "/metadata",
                                base ? catalog_version(base) + 1 : 0, uuid, ending);
    }
    /* Writers that race must choose the same name, so it depends on nothing that was staged. */
    if (!base)
        return lch_arena_printf(draft->arena, "%s/metadata/v1%s", table->location, endings[0]);
    if (lch_metadata_of(table)->staging.active)
        return table->metadata_location;
    return lch_arena_printf(draft->arena, "%s/metadata/v%" PRId64 "%s", table->location,
                            lch_directory_version(base) + 1,
                            ending_for(lch_options_get(&table->properties, codec_key, "")));
}

const char *lch_manifest_folder(lch_arena *arena, const lch_table *table) {
    const char *folder = lch_options_get(&table->properties, "write.metadata.path", NULL);
    return folder ? folder : lch_path_join(arena, table->location, "metadata");
}
