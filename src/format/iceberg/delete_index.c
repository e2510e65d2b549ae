#include "format/iceberg/delete_index.h"

#include "format/iceberg/metrics.h"
#include "format/iceberg/spec.h"

#include <inttypes.h>
#include <stdlib.h>

static const lch_entry *entry_of(const lch_delete_file *file) {
    return file->overlay.native;
}

static bool is_vector(const lch_delete_file *file) {
    return entry_of(file)->content_offset >= 0;
}

static lochan_status keep_delete_file(void *state, lch_arena *arena, const lch_entry *seen,
                                      void **kept, lochan_error *err) {
    void *copy;
    lch_delete_file *file;
    LCH_TRY(lch_entry_keep(NULL, arena, seen, &copy, err));
    const lch_entry *entry = copy;
    LCH_NEW(arena, file, 1);
    file->overlay = (lch_overlay){
        .kind = entry->content == LCH_EQUALITY_DELETES ? LCH_DELETED_KEYS : LCH_DELETED_POSITIONS,
        .offset = LCH_MAX(entry->content_offset, 0),
        .rows = entry->rows,
        .bytes = entry->content_bytes >= 0 ? entry->content_bytes : entry->bytes,
        .native = entry};
    lch_column_stats paths = {.field_id = LCH_DELETE_PATH_ID, .type = LCH_TYPE(LCH_STRING)};
    lch_metrics_decode(entry, &paths, 1);
    if (entry->referenced_path.size) {
        file->first_path = file->last_path = entry->referenced_path;
    } else if (is_vector(file)) {
        return lch_fail(err, LOCHAN_CORRUPT, "a deletion vector names no data file");
    } else if (paths.min.present && paths.max.present) {
        file->first_path = paths.min.bytes;
        file->last_path = paths.max.bytes;
    }
    *kept = file;
    return LCH_GOT(file->overlay.path = lch_metadata_rebase(arena, state, entry->path.data));
}

typedef struct {
    lch_arena *arena;
    const lch_table *table;
    const lch_field *schema;
    lch_map key_schemas; /* by the encoded ids, so that equal keys are one object */
    lch_delete_index *index;
} index_builder;

static lochan_status set_keys(index_builder *builder, lch_delete_file *file, lochan_error *err) {
    lch_span ids = entry_of(file)->arrays[LCH_EQUALITY_IDS];
    if (ids.data && (file->overlay.keys = lch_map_get(&builder->key_schemas, ids)))
        return LOCHAN_OK;
    lch_field *keys;
    LCH_NEW(builder->arena, keys, 1);
    *keys = (lch_field){.name = "", .type = LCH_TYPE(LCH_STRUCT), .required = true};
    lch_array_walk walk = lch_array_walk_of(entry_of(file), LCH_EQUALITY_IDS);
    while (lch_array_next(&walk)) {
        int32_t id = lch_id_from_stored((int32_t)walk.number);
        const lch_field *field = id == LCH_NO_ID ? NULL : lch_field_by_id(builder->schema, id);
        field = field ? field : lch_metadata_field(builder->table, id);
        if (!field || lch_is_nested(field->type))
            return lch_fail(err, LOCHAN_UNSUPPORTED,
                            "%s deletes by field %" PRId64 ", which is unknown or nested",
                            file->overlay.path, walk.number);
        LCH_PUSH(builder->arena, keys->children, keys->child_count, *field);
        keys->children[keys->child_count - 1].required = false;
    }
    if (keys->child_count == 0)
        return lch_fail(err, LOCHAN_CORRUPT, "the equality deletes in %s have no columns",
                        file->overlay.path);
    file->overlay.keys = keys;
    return LCH_GOT(lch_map_put(&builder->key_schemas, builder->arena, ids, keys));
}

static lochan_status link_under(lch_map *map, lch_arena *arena, lch_span key, lch_delete_file *file,
                                lochan_error *err) {
    file->older = lch_map_get(map, key);
    return LCH_GOT(lch_map_put(map, arena, key, file));
}

static lochan_status add_file(index_builder *builder, lch_delete_file *file, lochan_error *err) {
    lch_delete_index *index = builder->index;
    const lch_entry *entry = entry_of(file);
    if (entry->content == LCH_EQUALITY_DELETES) {
        LCH_TRY(set_keys(builder, file, err));
        file->first_path = file->last_path = (lch_span){0};
        if (lch_spec_is_unpartitioned(entry->spec)) {
            file->older = index->global;
            index->global = file;
            return LOCHAN_OK;
        }
    }
    if (file->first_path.size && lch_span_equal(file->first_path, file->last_path))
        return link_under(&index->by_path, builder->arena, file->first_path, file, err);
    lch_buffer key = {0};
    lch_partition_key(&key, entry->spec, entry->partition);
    lochan_status status = lch_buffer_status(&key, err);
    if (status == LOCHAN_OK)
        status = link_under(&index->by_partition, builder->arena, lch_buffer_span(&key), file, err);
    lch_buffer_free(&key);
    return status;
}

static int compare_ages(const void *left, const void *right) {
    int64_t a = entry_of(*(lch_delete_file *const *)left)->sequence;
    int64_t b = entry_of(*(lch_delete_file *const *)right)->sequence;
    return (a > b) - (a < b);
}

lochan_status lch_delete_index_build(lch_context *ctx, lch_arena *arena, const lch_table *table,
                                     const lch_field *schema, lch_manifests manifests,
                                     lch_delete_index *out, lochan_error *err) {
    *out = (lch_delete_index){0};
    LCH_TRY(lch_manifests_visit(ctx, arena, table, manifests, keep_delete_file, (void *)table,
                                &out->files, err));
    lch_delete_file **files = NULL;
    for (size_t i = 0; i < manifests.count; i++)
        for (size_t j = 0; j < out->files[i].count; j++)
            LCH_PUSH(arena, files, out->count, out->files[i].items[j]);
    if (out->count)
        qsort((void *)files, out->count, sizeof *files, compare_ages);
    index_builder builder = {.arena = arena, .table = table, .schema = schema, .index = out};
    for (size_t i = 0; i < out->count; i++)
        LCH_TRY(add_file(&builder, files[i], err));
    return LOCHAN_OK;
}

static bool applies(const lch_delete_file *file, const lch_entry *data, bool has_vector) {
    if (file->overlay.kind == LCH_DELETED_KEYS)
        return data->sequence < entry_of(file)->sequence;
    /* A deletion vector holds all positions that were deleted before it. */
    if (has_vector)
        return is_vector(file);
    return !file->last_path.size || (lch_span_compare(file->first_path, data->path) <= 0 &&
                                     lch_span_compare(data->path, file->last_path) <= 0);
}

static bool is_recent(const lch_delete_file *file, const lch_entry *data) {
    return file && entry_of(file)->sequence >= data->sequence;
}

lochan_status lch_delete_index_find(const lch_delete_index *index, lch_arena *arena,
                                    const lch_entry *data, const lch_overlay ***overlays,
                                    size_t *count, lochan_error *err) {
    *overlays = NULL;
    *count = 0;
    if (index->count == 0)
        return LOCHAN_OK;
    const lch_delete_file *chains[] = {lch_map_get(&index->by_path, data->path), index->global,
                                       NULL};
    if (index->by_partition.count) {
        lch_buffer key = {0};
        lch_partition_key(&key, data->spec, data->partition);
        chains[2] = lch_map_get(&index->by_partition, lch_buffer_span(&key));
        lochan_status status = lch_buffer_status(&key, err);
        lch_buffer_free(&key);
        LCH_TRY(status);
    }
    bool has_vector = false;
    for (const lch_delete_file *file = chains[0]; is_recent(file, data); file = file->older)
        has_vector |= is_vector(file);
    for (size_t i = 0; i < LCH_COUNT(chains); i++)
        for (const lch_delete_file *file = chains[i]; is_recent(file, data); file = file->older)
            if (applies(file, data, has_vector))
                LCH_PUSH(arena, *overlays, *count, &file->overlay);
    return LOCHAN_OK;
}
