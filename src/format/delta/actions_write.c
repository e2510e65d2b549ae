#include "format/delta/actions_write.h"

#include "codec/json.h"
#include "format/delta/features.h"
#include "storage/storage.h"

static void put_number(lch_buffer *out, const char *key, int64_t value) {
    if (value != LCH_DELTA_ABSENT)
        lch_json_put_int(out, key, value);
}

static void put_text(lch_buffer *out, const char *key, const char *value) {
    if (value)
        lch_json_put_text(out, key, value);
}

static void put_flag(lch_buffer *out, const char *key, bool value) {
    lch_json_key(out, key);
    lch_buffer_string(out, value ? "true" : "false");
}

void lch_delta_write_map(lch_buffer *out, const lch_options *map) {
    lch_buffer_byte(out, '{');
    for (size_t i = 0; i < map->count; i++) {
        lch_json_key(out, map->items[i].key);
        if (map->items[i].value)
            lch_json_quote(out, lch_span_of(map->items[i].value));
        else
            lch_buffer_string(out, "null");
    }
    lch_buffer_byte(out, '}');
}

void lch_delta_write_names(lch_buffer *out, const char *const *names, size_t count) {
    lch_buffer_byte(out, '[');
    for (size_t i = 0; i < count; i++) {
        lch_json_comma(out);
        lch_json_quote(out, lch_span_of(names[i]));
    }
    lch_buffer_byte(out, ']');
}

static void put_vector(lch_buffer *out, const lch_delta_vector *vector) {
    lch_buffer_printf(out, ",\"deletionVector\":{\"storageType\":\"%c\"", vector->storage);
    put_text(out, "pathOrInlineDv", vector->address);
    put_number(out, "offset", vector->offset);
    put_number(out, "sizeInBytes", vector->bytes);
    put_number(out, "cardinality", vector->rows);
    lch_buffer_byte(out, '}');
}

void lch_delta_write_file(lch_buffer *out, const lch_delta_file *file) {
    static const char *const kinds[] = {"add", "remove", "cdc"};
    bool is_add = file->kind == LCH_DELTA_ADD;
    lch_buffer_printf(out, "{\"%s\":{", kinds[file->kind]);
    put_text(out, "path", file->path);
    lch_json_key(out, "partitionValues");
    lch_delta_write_map(out, &file->partition);
    put_number(out, "size", file->bytes);
    put_number(out, is_add ? "modificationTime" : "deletionTimestamp", file->timestamp_ms);
    put_flag(out, "dataChange", file->data_change);
    if (file->kind == LCH_DELTA_REMOVE)
        put_flag(out, "extendedFileMetadata", true);
    if (is_add && file->stats.size) {
        lch_json_key(out, "stats");
        lch_json_quote(out, file->stats);
    }
    if (file->tags.count) {
        lch_json_key(out, "tags");
        lch_delta_write_map(out, &file->tags);
    }
    if (file->vector)
        put_vector(out, file->vector);
    put_number(out, "baseRowId", file->base_row_id);
    put_number(out, "defaultRowCommitVersion", file->default_row_commit_version);
    put_text(out, "clusteringProvider", is_add ? file->clustering_provider : NULL);
    lch_buffer_string(out, "}}\n");
}

void lch_delta_write_protocol(lch_buffer *out, const lch_delta_protocol *protocol) {
    lch_buffer_string(out, "{\"protocol\":{");
    put_number(out, "minReaderVersion", protocol->reader_version);
    put_number(out, "minWriterVersion", protocol->writer_version);
    if (protocol->reader_version >= LCH_DELTA_LISTING_READER) {
        lch_json_key(out, "readerFeatures");
        lch_delta_write_names(out, protocol->reader_features, protocol->reader_feature_count);
    }
    if (protocol->writer_version >= LCH_DELTA_LISTING_WRITER) {
        lch_json_key(out, "writerFeatures");
        lch_delta_write_names(out, protocol->writer_features, protocol->writer_feature_count);
    }
    lch_buffer_string(out, "}}\n");
}

static bool is_held(lch_span key) {
    static const char *const held[] = {"id",           "name",        "description",
                                       "schemaString", "createdTime", "partitionColumns",
                                       "configuration"};
    for (size_t i = 0; i < LCH_COUNT(held); i++)
        if (lch_span_equal(key, lch_span_of(held[i])))
            return true;
    return false;
}

lochan_status lch_delta_write_metadata(lch_arena *arena, lch_buffer *out,
                                       const lch_delta_metadata *metadata, lochan_error *err) {
    lch_json_part *parts = NULL;
    size_t count = 0;
    if (metadata->json.size)
        LCH_TRY(lch_json_split(arena, metadata->json, '{', &parts, &count, err));
    lch_buffer_string(out, "{\"metaData\":{");
    put_text(out, "id", metadata->id);
    put_text(out, "name", metadata->name);
    put_text(out, "description", metadata->description);
    bool has_format = false;
    for (size_t i = 0; i < count; i++) {
        has_format |= lch_span_is(parts[i].key, "format");
        if (!is_held(parts[i].key))
            lch_buffer_printf(out, ",\"%.*s\":%.*s", (int)parts[i].key.size, parts[i].key.data,
                              (int)parts[i].value.size, parts[i].value.data);
    }
    if (!has_format)
        lch_buffer_string(out, ",\"format\":{\"provider\":\"parquet\",\"options\":{}}");
    put_text(out, "schemaString", metadata->schema_json);
    lch_json_key(out, "partitionColumns");
    lch_delta_write_names(out, metadata->partition_columns, metadata->partition_count);
    lch_json_key(out, "configuration");
    lch_delta_write_map(out, &metadata->configuration);
    put_number(out, "createdTime", metadata->created_ms);
    lch_buffer_string(out, "}}\n");
    return LOCHAN_OK;
}

lochan_status lch_delta_uri_of(lch_arena *arena, const char *location, const char *path,
                               const char **out, lochan_error *err) {
    static const char plain[] =
        "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-_~/=";
    LCH_NEED(location = lch_path_normal(arena, location));
    LCH_NEED(path = lch_path_normal(arena, path));
    lch_buffer uri = {0};
    if (lch_path_inside(location, path)) {
        path += strlen(location) + !lch_ends_with(location, "/");
    } else if (lch_path_is_remote(path)) {
        lch_buffer_string(&uri, "s3:");
        path += strlen("s3:");
    } else {
        lch_buffer_string(&uri, "file://");
    }
    for (; *path; path++) {
        if (strchr(plain, *path))
            lch_buffer_byte(&uri, *path);
        else
            lch_buffer_printf(&uri, "%%%02X", (uint8_t)*path);
    }
    return LCH_GOT(*out = lch_buffer_finish(&uri, arena));
}
