#include "format/hudi/records.h"

#include "codec/avro.h"
#include "codec/json.h"

/* The schemas have the fields that Lochan fills in, and those for which Hudi has no default. Each
 * field ends in a comma, and the last of a record is dropped. */
#define RECORD(name, fields)                                                                       \
    "{'type':'record','name':'" name                                                               \
    "','namespace':'org.apache.hudi.avro.model','fields':[" fields "]}"
#define FIELD(name, type) "{'name':'" name "','type':" type "},"
#define OPTIONAL(name, type) "{'name':'" name "','type':['null'," type "],'default':null},"
#define ARRAY(type) "{'type':'array','items':" type "}"
#define MAP(type) "{'type':'map','values':" type "}"
#define TEXT "'string'"
#define LONG "'long'"
#define INT "'int'"
#define VERSION "{'name':'version','type':['int','null'],'default':1},"

// clang-format off
#define COMMIT_FIELDS                                                                              \
    OPTIONAL("partitionToWriteStats", MAP(ARRAY(RECORD("HoodieWriteStat",                          \
        OPTIONAL("fileId", TEXT)                                                                   \
        OPTIONAL("path", TEXT)                                                                     \
        OPTIONAL("prevCommit", TEXT)                                                               \
        OPTIONAL("numWrites", LONG)                                                                \
        OPTIONAL("numDeletes", LONG)                                                               \
        OPTIONAL("numUpdateWrites", LONG)                                                          \
        OPTIONAL("totalWriteBytes", LONG)                                                          \
        OPTIONAL("totalWriteErrors", LONG)                                                         \
        OPTIONAL("partitionPath", TEXT)                                                            \
        OPTIONAL("numInserts", LONG)                                                               \
        OPTIONAL("fileSizeInBytes", LONG)                                                          \
        OPTIONAL("logVersion", INT)                                                                \
        OPTIONAL("logOffset", LONG)                                                                \
        OPTIONAL("baseFile", TEXT)                                                                 \
        OPTIONAL("logFiles", ARRAY(TEXT))))))                                                      \
    OPTIONAL("compacted", "'boolean'")                                                             \
    OPTIONAL("extraMetadata", MAP(TEXT))                                                           \
    VERSION                                                                                        \
    OPTIONAL("operationType", TEXT)

#define INSTANT RECORD("HoodieInstantInfo", FIELD("commitTime", TEXT) FIELD("action", TEXT))

static const char *const schemas[] = {
    [LCH_HUDI_COMMIT_RECORD] = RECORD("HoodieCommitMetadata", COMMIT_FIELDS),
    [LCH_HUDI_REPLACE_RECORD] = RECORD("HoodieReplaceCommitMetadata",
        COMMIT_FIELDS
        OPTIONAL("partitionToReplaceFileIds", MAP(ARRAY(TEXT)))),
    [LCH_HUDI_REPLACE_PLAN] = RECORD("HoodieRequestedReplaceMetadata",
        OPTIONAL("operationType", TEXT)
        VERSION),
    [LCH_HUDI_COMPACTION_PLAN] = RECORD("HoodieCompactionPlan",
        OPTIONAL("operations", ARRAY(RECORD("HoodieCompactionOperation",
            OPTIONAL("baseInstantTime", TEXT)
            OPTIONAL("deltaFilePaths", ARRAY(TEXT))
            OPTIONAL("dataFilePath", TEXT)
            OPTIONAL("fileId", TEXT)
            OPTIONAL("partitionPath", TEXT)
            OPTIONAL("metrics", MAP("'double'")))))
        OPTIONAL("extraMetadata", MAP(TEXT))
        VERSION),
    [LCH_HUDI_ROLLBACK_PLAN] = RECORD("HoodieRollbackPlan",
        OPTIONAL("instantToRollback", INSTANT)
        OPTIONAL("RollbackRequests", ARRAY(RECORD("HoodieRollbackRequest",
            FIELD("partitionPath", TEXT)
            FIELD("filesToBeDeleted", ARRAY(TEXT)))))
        VERSION),
    [LCH_HUDI_ROLLBACK_RECORD] = RECORD("HoodieRollbackMetadata",
        FIELD("startRollbackTime", TEXT)
        FIELD("timeTakenInMillis", LONG)
        FIELD("totalFilesDeleted", INT)
        FIELD("commitsRollback", ARRAY(TEXT))
        FIELD("partitionMetadata", MAP(RECORD("HoodieRollbackPartitionMetadata",
            FIELD("partitionPath", TEXT)
            FIELD("successDeleteFiles", ARRAY(TEXT))
            FIELD("failedDeleteFiles", ARRAY(TEXT))
            FIELD("rollbackLogFiles", MAP(LONG))
            FIELD("logFilesFromFailedCommit", MAP(LONG)))))
        VERSION
        FIELD("instantsRollback", ARRAY(INSTANT))),
    [LCH_HUDI_CLEAN_PLAN] = RECORD("HoodieCleanerPlan",
        OPTIONAL("earliestInstantToRetain", RECORD("HoodieActionInstant",
            FIELD("timestamp", TEXT)
            FIELD("action", TEXT)
            FIELD("state", TEXT)))
        FIELD("lastCompletedCommitTimestamp", TEXT)
        FIELD("policy", TEXT)
        FIELD("filesToBeDeletedPerPartition", MAP(ARRAY(TEXT)))
        VERSION
        FIELD("filePathsToBeDeletedPerPartition", MAP(ARRAY(RECORD("HoodieCleanFileInfo",
            OPTIONAL("filePath", TEXT)
            FIELD("isBootstrapBaseFile", "'boolean'")))))
        FIELD("partitionsToBeDeleted", ARRAY(TEXT))
        FIELD("extraMetadata", MAP(TEXT))),
    [LCH_HUDI_CLEAN_RECORD] = RECORD("HoodieCleanMetadata",
        FIELD("startCleanTime", TEXT)
        FIELD("timeTakenInMillis", LONG)
        FIELD("totalFilesDeleted", INT)
        FIELD("earliestCommitToRetain", TEXT)
        FIELD("lastCompletedCommitTimestamp", TEXT)
        FIELD("partitionMetadata", MAP(RECORD("HoodieCleanPartitionMetadata",
            FIELD("partitionPath", TEXT)
            FIELD("policy", TEXT)
            FIELD("deletePathPatterns", ARRAY(TEXT))
            FIELD("successDeleteFiles", ARRAY(TEXT))
            FIELD("failedDeleteFiles", ARRAY(TEXT))
            FIELD("isPartitionDeleted", "'boolean'"))))
        VERSION),
};
// clang-format on

static const char *schema_text(lch_arena *arena, lch_hudi_record kind) {
    lch_buffer text = {0};
    for (const char *at = schemas[kind]; *at; at++)
        if (*at != ',' || at[1] != ']')
            lch_buffer_byte(&text, *at == '\'' ? '"' : *at);
    return lch_buffer_finish(&text, arena);
}

static void encode(lch_buffer *out, const lch_avro_type *type, json_object *value);

static void encode_items(lch_buffer *out, const lch_avro_type *type, json_object *value) {
    bool is_map = type->kind == LCH_AVRO_MAP;
    size_t count =
        is_map && value ? (size_t)json_object_object_length(value) : lch_json_count(value);
    if (count)
        lch_avro_put_long(out, (int64_t)count);
    for (size_t i = 0; !is_map && i < count; i++)
        encode(out, type->members[0].type, lch_json_at(value, i));
    if (is_map && count) {
        json_object_iter next;
        json_object_object_foreachC(value, next) {
            lch_avro_put_bytes(out, lch_span_of(next.key));
            encode(out, type->members[1].type, next.val);
        }
    }
    lch_avro_put_long(out, 0);
}

static void encode(lch_buffer *out, const lch_avro_type *type, json_object *value) {
    if (type->kind == LCH_AVRO_UNION) {
        int branch = (type->members[0].type->kind == LCH_AVRO_NULL) == (value != NULL);
        lch_avro_put_long(out, branch);
        encode(out, type->members[branch].type, value);
    } else if (type->kind == LCH_AVRO_RECORD) {
        for (size_t i = 0; i < type->count; i++)
            encode(out, type->members[i].type, lch_json_get(value, type->members[i].name));
    } else if (type->kind == LCH_AVRO_MAP || type->kind == LCH_AVRO_ARRAY) {
        encode_items(out, type, value);
    } else if (type->kind == LCH_AVRO_STRING) {
        lch_avro_put_bytes(out, value ? lch_json_span(value) : lch_span_of(""));
    } else if (type->kind == LCH_AVRO_BOOLEAN) {
        lch_buffer_byte(out, json_object_get_boolean(value));
    } else if (type->kind != LCH_AVRO_NULL) {
        lch_avro_put_long(out, json_object_get_int64(value));
    }
}

lochan_status lch_hudi_encode(lch_arena *arena, lch_hudi_record kind, lch_buffer *json,
                              lch_span *out, lochan_error *err) {
    const char *text = lch_buffer_finish(json, arena), *schema = schema_text(arena, kind);
    const lch_avro_type *type;
    json_object *record;
    LCH_NEED(text && schema);
    LCH_TRY(lch_avro_schema_parse(arena, lch_span_of(schema), &type, err));
    LCH_TRY(lch_json_parse(arena, lch_span_of(text), &record, err));
    lch_avro_writer writer;
    lochan_status status;
    lch_avro_writer_init(&writer, lch_span_of(schema), &(lch_options){0}, LCH_UNCOMPRESSED);
    encode(&writer.records, type, record);
    LCH_CHECK(lch_avro_end_record(&writer, err));
    LCH_CHECK(lch_avro_writer_finish(&writer, out, err));
    status = LCH_GOT(out->data = lch_arena_copy(arena, out->data, out->size));
done:
    lch_avro_writer_free(&writer);
    return status;
}
