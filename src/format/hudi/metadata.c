#include "format/hudi/metadata.h"

#include "codec/avro.h"
#include "format/hudi/timeline.h"
#include "storage/storage.h"

/* Hudi's Avro grows a few times as JSON, with the names written out. */
#define MOST_GROWTH 200
#define MOST_ROWS (INT64_C(1) << 40) /* in one file, so that sums cannot overflow */

typedef struct {
    lch_avro_cursor cursor;
    lch_buffer json;
    size_t limit;
} converter;

static void convert(converter *self, const lch_avro_type *type);

static void convert_items(converter *self, const lch_avro_type *type) {
    bool is_map = type->kind == LCH_AVRO_MAP;
    lch_buffer_byte(&self->json, is_map ? '{' : '[');
    for (size_t count; (count = lch_avro_items(&self->cursor));) {
        for (; count && !self->cursor.failed; count--) {
            lch_json_comma(&self->json);
            if (is_map) {
                lch_json_quote(&self->json, lch_avro_bytes(&self->cursor));
                lch_buffer_byte(&self->json, ':');
            }
            convert(self, type->members[is_map].type);
        }
    }
    lch_buffer_byte(&self->json, is_map ? '}' : ']');
}

/* Only strings and integers matter: other values become null. */
static void convert(converter *self, const lch_avro_type *type) {
    lch_buffer *json = &self->json;
    if (json->size > self->limit)
        lch_avro_reject(&self->cursor);
    type = lch_avro_branch(&self->cursor, type);
    if (type->kind == LCH_AVRO_RECORD) {
        lch_buffer_byte(json, '{');
        for (size_t i = 0; i < type->count && !self->cursor.failed; i++) {
            lch_json_key(json, type->members[i].name);
            convert(self, type->members[i].type);
        }
        lch_buffer_byte(json, '}');
    } else if (type->kind == LCH_AVRO_MAP || type->kind == LCH_AVRO_ARRAY) {
        convert_items(self, type);
    } else if (type->kind == LCH_AVRO_STRING) {
        lch_json_quote(json, lch_avro_bytes(&self->cursor));
    } else if (type->kind == LCH_AVRO_INT || type->kind == LCH_AVRO_LONG) {
        lch_buffer_printf(json, "%lld", (long long)lch_avro_long(&self->cursor));
    } else {
        lch_avro_skip(&self->cursor, type);
        lch_buffer_string(json, "null");
    }
}

static lochan_status parse_avro(lch_arena *arena, lch_span content, json_object **out,
                                lochan_error *err) {
    lch_avro_file file;
    LCH_TRY(lch_avro_open(arena, content, &file, err));
    if (!file.block_count)
        return lch_fail(err, LOCHAN_CORRUPT, "the Avro file has no record");
    lch_buffer block = {0};
    converter self = {0};
    lochan_status status;
    LCH_CHECK(lch_avro_block_open(&file, 0, &block, &self.cursor, err));
    self.limit = MOST_GROWTH * content.size;
    convert(&self, file.schema);
    LCH_CHECK(lch_buffer_status(&self.json, err));
    if (self.json.size > self.limit)
        LCH_CHECK(
            lch_fail(err, LOCHAN_UNSUPPORTED, "as JSON it is over %d times its size", MOST_GROWTH));
    status = self.cursor.failed ? lch_fail(err, LOCHAN_CORRUPT, "the Avro record is damaged")
                                : lch_json_parse(arena, lch_buffer_span(&self.json), out, err);
done:
    lch_buffer_free(&self.json);
    lch_buffer_free(&block);
    return status;
}

lochan_status lch_hudi_read_document(lch_context *ctx, lch_arena *arena, const char *path,
                                     json_object **out, lochan_error *err) {
    lch_span content;
    *out = NULL;
    LCH_TRY(lch_storage_read_document(ctx, arena, path, &content, err));
    if (!content.size)
        return LOCHAN_OK;
    return lch_error_at(err,
                        lch_starts_with(content.data, "Obj\1")
                            ? parse_avro(arena, content, out, err)
                            : lch_json_parse(arena, content, out, err),
                        "%s", path);
}

static lochan_status add_count(const json_object *stat, const char *key, int64_t *sum,
                               lochan_error *err) {
    int64_t count = 0;
    LCH_TRY(lch_json_int64(stat, key, &count, err));
    *sum = LCH_MIN(*sum + LCH_MIN(LCH_MAX(count, 0), MOST_ROWS), INT64_MAX - MOST_ROWS);
    return LOCHAN_OK;
}

static lochan_status note_written(lch_arena *arena, lch_hudi_instant *instant,
                                  const char *partition, json_object *stat, lochan_error *err) {
    (void)partition;
    lch_hudi_written written = {0};
    int64_t changes = 0;
    LCH_TRY(lch_json_text(arena, stat, "path", &written.path, err));
    LCH_TRY(lch_json_int64(stat, "fileSizeInBytes", &written.bytes, err));
    LCH_TRY(add_count(stat, "numWrites", &changes, err));
    LCH_TRY(add_count(stat, "numDeletes", &changes, err));
    LCH_TRY(add_count(stat, "numInserts", &instant->inserts, err));
    LCH_TRY(add_count(stat, "numUpdateWrites", &instant->updates, err));
    LCH_TRY(add_count(stat, "numDeletes", &instant->deletes, err));
    written.has_changes = changes > 0;
    written.bytes = LCH_MIN(LCH_MAX(written.bytes, 0), MOST_ROWS);
    if (written.path)
        LCH_PUSH(arena, instant->written, instant->written_count, written);
    return LOCHAN_OK;
}

static lochan_status note_replaced(lch_arena *arena, lch_hudi_instant *instant,
                                   const char *partition, json_object *id, lochan_error *err) {
    if (!json_object_is_type(id, json_type_string))
        return lch_fail(err, LOCHAN_CORRUPT, "the id of a replaced file group is not a string");
    const char *group;
    LCH_NEED(group = lch_arena_printf(arena, "%s%s%s", partition, *partition ? "/" : "",
                                      json_object_get_string(id)));
    LCH_PUSH(arena, instant->replaced, instant->replaced_count, group);
    return LOCHAN_OK;
}

typedef lochan_status item_visitor(lch_arena *arena, lch_hudi_instant *instant,
                                   const char *partition, json_object *item, lochan_error *err);

/* Visits a member that maps partitions to arrays. */
static lochan_status visit_partitions(lch_arena *arena, lch_hudi_instant *instant,
                                      const json_object *commit, const char *key,
                                      item_visitor *visit, lochan_error *err) {
    json_object *partitions = NULL;
    LCH_TRY(lch_json_member(commit, key, json_type_object, &partitions, err));
    if (!partitions)
        return LOCHAN_OK;
    json_object_iter next;
    json_object_object_foreachC(partitions, next) {
        json_object *items = NULL;
        LCH_TRY(lch_json_member(partitions, next.key, json_type_array, &items, err));
        for (size_t i = 0; i < lch_json_count(items); i++)
            LCH_TRY(visit(arena, instant, next.key, lch_json_at(items, i), err));
    }
    return LOCHAN_OK;
}

static lochan_status take_commit(lch_arena *arena, lch_hudi_instant *instant,
                                 const json_object *commit, lochan_error *err) {
    const json_object *extra = lch_json_get(commit, "extraMetadata");
    if (lch_json_get(extra, "latest_schema"))
        return lch_fail(err, LOCHAN_UNSUPPORTED,
                        "it was written with hoodie.schema.on.read.enable, which Lochan does not "
                        "support: read the table with Spark");
    instant->lists_files = lch_json_get(commit, "partitionToWriteStats") != NULL;
    LCH_TRY(lch_json_text(arena, commit, "operationType", &instant->operation, err));
    LCH_TRY(lch_json_options(arena, commit, "extraMetadata", &instant->notes, err));
    instant->schema_json = lch_options_get(&instant->notes, "schema", NULL);
    lch_options_remove(&instant->notes, "schema");
    LCH_TRY(visit_partitions(arena, instant, commit, "partitionToWriteStats", note_written, err));
    return visit_partitions(arena, instant, commit, "partitionToReplaceFileIds", note_replaced,
                            err);
}

lochan_status lch_hudi_read_commit(lch_context *ctx, lch_arena *arena, lch_hudi_instant *instant,
                                   lochan_error *err) {
    lch_arena scratch = {0};
    json_object *commit;
    lochan_status status = lch_hudi_read_document(ctx, &scratch, instant->path, &commit, err);
    if (status == LOCHAN_OK && commit)
        status = lch_error_at(err, take_commit(arena, instant, commit, err), "%s", instant->path);
    lch_arena_free(&scratch);
    return status;
}

lochan_status lch_hudi_read_clean(lch_context *ctx, lch_arena *arena, const char *path,
                                  lch_hudi_time *retained, lochan_error *err) {
    json_object *clean;
    const char *text = "";
    LCH_TRY(lch_hudi_read_document(ctx, arena, path, &clean, err));
    const json_object *planned = lch_json_get(clean, "earliestInstantToRetain");
    if (clean)
        LCH_TRY(lch_json_text(arena, planned ? planned : clean,
                              planned ? "timestamp" : "earliestCommitToRetain", &text, err));
    /* A clean by number of file versions names none, so nothing from before it is certain. */
    if (clean && (!text || !*text))
        text = lch_path_name(path);
    if (!lch_hudi_take_time(&text, retained))
        *retained = 0;
    return LOCHAN_OK;
}
