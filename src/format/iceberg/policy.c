#include "format/iceberg/policy.h"

#include "format/iceberg/metrics.h"
#include "storage/storage.h"

#include <inttypes.h>

#define MEBIBYTE (INT64_C(1) << 20)
#define MINUTE_MS INT64_C(60000)
/* File systems allow 255 bytes in a name. Nobody reads values back from paths. */
#define MAX_ESCAPED_BYTES 120

static lochan_status get_number(const lch_table *table, const char *key, int64_t least,
                                int64_t fallback, int64_t *out, lochan_error *err) {
    LCH_TRY(lch_options_int(&table->properties, key, fallback, out, err));
    if (*out < least && lch_options_get(&table->properties, key, NULL))
        return lch_fail(err, LOCHAN_INVALID, "%s must be at least %" PRId64, key, least);
    return LOCHAN_OK;
}

static lochan_status get_mode(const lch_table *table, const char *key, bool *by_overlay,
                              lochan_error *err) {
    lch_span mode = lch_span_of(lch_options_get(&table->properties, key, "copy-on-write"));
    *by_overlay = lch_span_is(mode, "merge-on-read");
    if (!*by_overlay && !lch_span_is(mode, "copy-on-write"))
        return lch_fail(err, LOCHAN_INVALID, "%s is \"%s\", not copy-on-write or merge-on-read",
                        key, mode.data);
    *by_overlay &= table->can.delete_positions;
    return LOCHAN_OK;
}

lochan_status lch_iceberg_write_policy(const lch_table *table, lch_write_policy *out,
                                       lochan_error *err) {
    int64_t level;
    *out = (lch_write_policy){0};
    out->parquet.codec =
        lch_options_get(&table->properties, "write.parquet.compression-codec", NULL);
    LCH_TRY(get_number(table, "write.parquet.compression-level", -100, 0, &level, err));
    out->parquet.level = (int)LCH_MIN(level, 100);
    LCH_TRY(get_number(table, "write.target-file-size-bytes", 1, 512 * MEBIBYTE,
                       &out->target_file_bytes, err));
    LCH_TRY(
        get_number(table, "write.parquet.row-group-size-bytes", 1, 0, &out->row_group_bytes, err));
    LCH_TRY(get_number(table, "write.parquet.row-group-limit", 1, 0, &out->row_group_rows, err));
    LCH_TRY(get_mode(table, "write.delete.mode", &out->delete_by_overlay, err));
    LCH_TRY(get_mode(table, "write.update.mode", &out->update_by_overlay, err));
    LCH_TRY(get_mode(table, "write.merge.mode", &out->merge_by_overlay, err));
    LCH_TRY(
        get_number(table, "history.expire.max-snapshot-age-ms", 0, -1, &out->retention_ms, err));
    LCH_TRY(
        get_number(table, "history.expire.min-snapshots-to-keep", 1, 1, &out->min_versions, err));
    LCH_TRY(lch_options_bool(&table->properties, "gc.enabled", true, &out->owns_files, err));
    return get_number(table, "commit.retry.total-timeout-ms", 0, 30 * MINUTE_MS,
                      &out->commit_timeout_ms, err);
}

lochan_status lch_iceberg_merge_policy(const lch_table *table, lch_merge_policy *out,
                                       lochan_error *err) {
    LCH_TRY(lch_options_bool(&table->properties, "commit.manifest-merge.enabled", true,
                             &out->enabled, err));
    LCH_TRY(get_number(table, "commit.manifest.min-count-to-merge", 0, 100, &out->min_count, err));
    return get_number(table, "commit.manifest.target-size-bytes", 1, 8 * MEBIBYTE,
                      &out->target_bytes, err);
}

/* Manifests record paths as they are, so a relative one would be lost to any other process. */
static lochan_status check_folder(const lch_table *table, const char *key, lochan_error *err) {
    const char *folder = lch_path_local(lch_options_get(&table->properties, key, "/"));
    if (*folder != '/' && !lch_path_scheme(folder))
        return lch_fail(err, LOCHAN_INVALID, "%s is \"%s\", not an absolute path", key, folder);
    return LOCHAN_OK;
}

lochan_status lch_iceberg_check_properties(lch_arena *arena, const lch_table *table,
                                           lochan_error *err) {
    lch_write_policy policy;
    lch_merge_policy merging;
    const lch_metrics_modes *modes;
    const lch_parquet_layout *layout;
    int64_t number;
    bool flag;
    LCH_TRY(lch_iceberg_write_policy(table, &policy, err));
    LCH_TRY(lch_parquet_layout_new(arena, table->schema, &policy.parquet, &layout, err));
    LCH_TRY(lch_iceberg_merge_policy(table, &merging, err));
    LCH_TRY(check_folder(table, "write.data.path", err));
    LCH_TRY(check_folder(table, "write.metadata.path", err));
    LCH_TRY(get_number(table, "write.metadata.previous-versions-max", 0, 0, &number, err));
    LCH_TRY(lch_options_bool(&table->properties, "write.metadata.delete-after-commit.enabled",
                             false, &flag, err));
    return lch_metrics_modes_new(arena, table, &modes, err);
}

/* As Java's URLEncoder does. */
static void add_escaped(lch_buffer *out, lch_span text) {
    static const char plain[] = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-_";
    size_t limit = out->size + MAX_ESCAPED_BYTES;
    for (size_t i = 0; i < text.size && out->size < limit; i++) {
        uint8_t byte = (uint8_t)text.data[i];
        if (byte == ' ' || memchr(plain, byte, strlen(plain)))
            lch_buffer_byte(out, byte == ' ' ? '+' : byte);
        else
            lch_buffer_printf(out, "%%%02X", byte);
    }
}

lochan_status lch_iceberg_place_file(lch_arena *arena, const lch_table *table, const lch_spec *spec,
                                     const lch_value *partition, const char *name, const char **out,
                                     lochan_error *err) {
    const char *folder = lch_options_get(&table->properties, "write.data.path", NULL);
    lch_buffer path = {0}, value = {0};
    lch_buffer_printf(&path, "%s%s", folder ? folder : table->location,
                      !folder                      ? "/data/"
                      : lch_ends_with(folder, "/") ? ""
                                                   : "/");
    /* A whole path may have 4096 bytes. */
    for (size_t i = 0; spec && i < spec->count && path.size < 3000; i++) {
        const lch_partition_field *field = &spec->fields[i];
        value.size = 0;
        lch_transform_describe(&value, field->transform, field->type, &partition[i]);
        add_escaped(&path, lch_span_of(field->name));
        lch_buffer_byte(&path, '=');
        add_escaped(&path, lch_buffer_span(&value));
        lch_buffer_byte(&path, '/');
    }
    lch_buffer_string(&path, name);
    path.failed |= value.failed;
    lch_buffer_free(&value);
    return LCH_GOT(*out = lch_buffer_finish(&path, arena));
}
