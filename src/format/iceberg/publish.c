#include "format/iceberg/publish.h"

#include "base/expansion.h"
#include "catalog/rest.h"
#include "codec/compression.h"
#include "format/iceberg/locate.h"
#include "format/iceberg/served.h"

#include <inttypes.h>

/* The staged table with nothing staged. It shares all that the other holds. */
static lochan_status as_committed(const lch_table *staged, lch_table **out, lochan_error *err) {
    LCH_TRY(lch_metadata_new_table(&staged->address, out, err));
    lch_table *table = *out;
    lch_metadata *metadata = table->native;
    LCH_TRY(lch_table_defer(&table->arena, lch_table_retain(staged), err));
    memcpy(table, staged, offsetof(lch_table, native));
    *metadata = *lch_metadata_of(staged);
    metadata->staging = (lch_staging){0};
    table->metadata_location = metadata->path;
    return LOCHAN_OK;
}

static lochan_status sync_written(lch_context *ctx, const lch_table *staged, lch_written *written,
                                  lochan_error *err) {
    bool is_new = !lch_metadata_of(staged)->staging.base;
    return lch_written_sync(ctx, written, is_new ? NULL : staged->location, err);
}

static lochan_status publish_in_catalog(lch_context *ctx, const lch_table *staged, lch_span content,
                                        lch_written *written, lochan_error *err) {
    const lch_address *address = &staged->address;
    const char *path = lch_metadata_of(staged)->path, *base = lch_metadata_of(staged)->staging.base;
    LCH_TRY(lch_written_add(written, path, LCH_FOR_ATTEMPT, err));
    LCH_TRY(lch_storage_write(ctx, path, content, err));
    LCH_TRY(sync_written(ctx, staged, written, err));
    if (base)
        return lch_catalog_swap(ctx, address->catalog, address->namespace, address->name, base,
                                path, err);
    lch_catalog_entry entry = {.format = staged->format->name, .metadata_location = path};
    return lch_catalog_register(ctx, address->catalog, address->namespace, address->name, &entry,
                                err);
}

/* Searching spares parsing, unless the id is not there as it is: JSON may spell it with escapes. */
static lochan_status is_of_table(lch_arena *arena, lch_span text, const char *identity, bool *out,
                                 lochan_error *err) {
    *out = !strstr(text.data, "\"table-uuid\"") || strstr(text.data, identity);
    if (*out)
        return LOCHAN_OK;
    json_object *json;
    const char *stated = identity;
    LCH_TRY(lch_json_parse(arena, text, &json, err));
    LCH_TRY(lch_json_text(arena, json, "table-uuid", &stated, err));
    *out = strcmp(stated, identity) == 0;
    return LOCHAN_OK;
}

/* The next name is free also when later commits have cleaned it away, or the table was dropped.
 * Old files go oldest first, so neither has happened while the base is still this table's. */
static lochan_status check_base(lch_context *ctx, lch_arena *arena, const lch_table *staged,
                                lochan_error *err) {
    lch_span text;
    lochan_status status =
        lch_metadata_read(ctx, arena, lch_metadata_of(staged)->staging.base, &text, err);
    bool is_ours = false;
    if (status == LOCHAN_OK)
        status = is_of_table(arena, text, staged->identity, &is_ours, err);
    if (status != LOCHAN_NO_SUCH_FILE && (status != LOCHAN_OK || is_ours))
        return status;
    return lch_fail(err, LOCHAN_CONFLICT, "another writer changed %s", staged->label);
}

static lochan_status check_vacant(lch_context *ctx, lch_arena *arena, const lch_table *staged,
                                  const char *folder, lochan_error *err) {
    const char *rival = NULL;
    bool found = false;
    if (lch_metadata_of(staged)->staging.base) {
        LCH_TRY(check_base(ctx, arena, staged, err));
        LCH_TRY(lch_directory_find(
            ctx, arena, folder, lch_directory_version(lch_metadata_of(staged)->path), &rival, err));
    } else {
        LCH_TRY(lch_iceberg_detect(ctx, staged->location, &found, err));
    }
    if (found || rival)
        return lch_fail(err, LOCHAN_CONFLICT, "another writer changed %s", staged->label);
    return LOCHAN_OK;
}

static void write_hint(lch_context *ctx, lch_arena *arena, const char *folder, int64_t version) {
    lochan_error ignored;
    const char *hint = lch_path_join(arena, folder, LCH_VERSION_HINT);
    const char *text = lch_arena_printf(arena, "%" PRId64, version);
    if (hint && text)
        lch_storage_replace(ctx, hint, lch_span_of(text), &ignored);
}

/* If the base has been cleaned away since it was checked, `path` may have filled a hole. Behind
 * later versions it is of no use either way, and must not pass for the end of the line. */
static lochan_status confirm(lch_context *ctx, lch_arena *arena, const char *folder,
                             const char *base, const char *path, lochan_error *err) {
    lch_file_info info;
    const char *newest = NULL;
    lochan_status status = lch_storage_stat(ctx, base, &info, err);
    if (status == LOCHAN_OK && info.exists)
        return LOCHAN_OK;
    if (status == LOCHAN_OK &&
        lch_directory_newest(ctx, arena, folder, &newest, err) == LOCHAN_OK && newest &&
        lch_directory_version(newest) > lch_directory_version(path))
        lch_storage_remove(ctx, path, err);
    return lch_fail(err, LOCHAN_COMMIT_UNKNOWN,
                    "%s was written, but the version before it can no longer be found", path);
}

static lochan_status publish_in_folder(lch_context *ctx, lch_arena *arena, const lch_table *staged,
                                       lch_span content, lch_written *written, lochan_error *err) {
    const char *path = lch_metadata_of(staged)->path, *base = lch_metadata_of(staged)->staging.base;
    const char *folder = lch_path_parent(arena, path);
    LCH_NEED(folder);
    LCH_TRY(sync_written(ctx, staged, written, err));
    lochan_status status = check_vacant(ctx, arena, staged, folder, err);
    if (status == LOCHAN_OK)
        status = lch_storage_publish(ctx, path, content, err);
    if (status == LOCHAN_CONFLICT && !base)
        return lch_fail(err, LOCHAN_TABLE_EXISTS, "the table %s already exists", staged->label);
    LCH_TRY(status);
    if (base)
        LCH_TRY(confirm(ctx, arena, folder, base, path, err));
    write_hint(ctx, arena, folder, lch_directory_version(path));
    return LOCHAN_OK;
}

static void remove_obsolete(lch_context *ctx, lch_arena *arena, const lch_table *staged) {
    const lch_staging *staging = &lch_metadata_of(staged)->staging;
    lochan_error ignored;
    bool enabled = false;
    lch_options_bool(&staged->properties, "write.metadata.delete-after-commit.enabled", false,
                     &enabled, &ignored);
    const char *current = enabled ? lch_path_normal(arena, lch_metadata_of(staged)->path) : NULL;
    const char *folder = current ? lch_path_parent(arena, current) : NULL;
    for (size_t i = 0; folder && i < staging->obsolete_count; i++) {
        const char *path = lch_path_normal(arena, staging->obsolete[i]);
        if (!path)
            return;
        if (lch_path_inside(folder, path) && strcmp(path, current) != 0 &&
            lch_storage_remove(ctx, path, &ignored) != LOCHAN_OK)
            return;
    }
}

lochan_status lch_iceberg_publish(lch_context *ctx, const lch_table *staged, lch_written *written,
                                  lch_table **out, lochan_error *err) {
    const lch_metadata *metadata = lch_metadata_of(staged);
    if (!metadata->staging.active) {
        *out = lch_table_retain(staged);
        return LOCHAN_OK;
    }
    lch_arena arena = {0};
    lch_buffer packed = {0};
    lch_table *committed = NULL;
    lch_span content = metadata->text;
    lochan_status status;
    if (lch_catalog_is_rest(staged->address.catalog)) {
        LCH_CHECK(sync_written(ctx, staged, written, err));
        status = lch_served_publish(ctx, &arena, staged, out, err);
        goto done;
    }
    LCH_CHECK(as_committed(staged, &committed, err));
    if (lch_ends_with(metadata->path, ".gz.metadata.json")) {
        LCH_CHECK(lch_compress(LCH_GZIP, 0, content, &packed, err));
        LCH_CHECK(lch_check_expansion(LCH_METADATA_FILE, packed.size, content.size, err));
        content = lch_buffer_span(&packed);
    }
    LCH_CHECK(metadata->is_directory ? publish_in_folder(ctx, &arena, staged, content, written, err)
                                     : publish_in_catalog(ctx, staged, content, written, err));
    remove_obsolete(ctx, &arena, staged);
    *out = lch_table_retain(committed);
done:
    lch_table_release(committed);
    lch_buffer_free(&packed);
    lch_arena_free(&arena);
    return status;
}

bool lch_iceberg_has_landed(const lch_table *staged, const lch_table *newest) {
    if (lch_catalog_is_rest(staged->address.catalog))
        return lch_served_has_landed(staged, newest);
    if (newest->format != staged->format || strcmp(newest->identity, staged->identity) != 0)
        return false;
    const lch_metadata *ours = lch_metadata_of(staged), *theirs = lch_metadata_of(newest);
    const char *name = lch_path_name(ours->path);
    /* It is visible, but only a later commit shows that it has reached the disk. */
    if (strcmp(lch_path_name(newest->metadata_location), name) == 0)
        return false;
    if (ours->staging.snapshot_id && lch_table_version(newest, ours->staging.snapshot_id))
        return true;
    if (ours->staging.snapshot_id && ours->is_directory)
        return false;
    const lch_log *log = &theirs->logs[LCH_METADATA_LOG];
    for (size_t i = 0; i < log->count; i++)
        if (strcmp(lch_path_name(log->entries[i].path), name) == 0 &&
            log->entries[i].timestamp_ms == ours->last_updated_ms)
            return true;
    return false;
}
