/* The actions of the log, as they are held in memory. Absent text is NULL, and U+0000 within
 * text is LCH_JSON_NUL. */
#pragma once

#include "base/buffer.h"
#include "base/options.h"

#define LCH_DELTA_ABSENT INT64_MIN /* for a number that an action leaves out */

typedef struct {
    char storage;        /* 'u' beside the data, 'p' at an absolute path, or 'i' inline */
    const char *address; /* pathOrInlineDv */
    int64_t offset;      /* may be absent */
    int64_t bytes, rows; /* sizeInBytes and cardinality */
} lch_delta_vector;

typedef enum { LCH_DELTA_ADD, LCH_DELTA_REMOVE, LCH_DELTA_CDC } lch_delta_file_kind;

/* An add, remove or cdc action. An add is the `native` of its slice. */
typedef struct {
    lch_delta_file_kind kind;
    bool data_change;
    bool has_partition;    /* false in a remove that does not repeat the values */
    const char *path;      /* as logged: a URI */
    uint64_t path_hash;    /* lch_hash_bytes of the decoded path */
    lch_options partition; /* by physical name; a value may be NULL */
    lch_options tags;      /* a value may be NULL */
    lch_span stats;        /* JSON, also if a checkpoint had only stats_parsed; or empty */
    const lch_delta_vector *vector;
    const char *clustering_provider;
    /* Each of these may be absent, but for the size of an add. */
    int64_t bytes;
    int64_t timestamp_ms; /* modificationTime or deletionTimestamp */
    int64_t base_row_id, default_row_commit_version;
} lch_delta_file;

typedef struct {
    int32_t reader_version, writer_version;
    /* As listed: what an older version implies is not here. See lch_delta_supports. */
    const char **reader_features, **writer_features;
    size_t reader_feature_count, writer_feature_count;
} lch_delta_protocol;

typedef struct {
    lch_span json; /* the object under "metaData" */
    const char *id, *name, *description;
    const char *schema_json;        /* schemaString */
    const char **partition_columns; /* logical names */
    size_t partition_count;
    lch_options configuration;
    int64_t created_ms; /* may be absent */
} lch_delta_metadata;

typedef struct {
    const char *application;
    int64_t version;
    int64_t updated_ms; /* may be absent */
} lch_delta_transaction;

typedef struct {
    const char *name, *configuration;
    bool removed;
} lch_delta_domain;

typedef struct {
    lch_span json; /* the object under "commitInfo"; empty if there is none */
    const char *operation;
    const char *transaction_id; /* txnId */
    int64_t in_commit_ms;       /* may be absent */
} lch_delta_commit_info;

/* What one file of the log holds, in its order. */
typedef struct {
    lch_delta_commit_info info;
    const lch_delta_protocol *protocol; /* the last of each, or NULL */
    const lch_delta_metadata *metadata;
    lch_delta_file **files;
    lch_delta_transaction *transactions;
    lch_delta_domain *domains;
    const char **sidecars; /* URIs */
    size_t file_count, transaction_count, domain_count, sidecar_count;
    bool changes_data; /* some file has dataChange */
} lch_delta_actions;

/* Adds the actions of JSON lines to `out`. They point into `text`, which is overwritten. */
lochan_status lch_delta_actions_parse(lch_arena *arena, char *text, size_t size,
                                      lch_delta_actions *out, lochan_error *err);

/* The same, but adds and removes are passed over, save for `changes_data`, and the rest copied. */
lochan_status lch_delta_actions_skim(lch_arena *arena, lch_span text, lch_delta_actions *out,
                                     lochan_error *err);

/* The bytes that an action's text stands for. `data` is NULL when memory runs out. */
lch_span lch_delta_plain_text(lch_arena *arena, const char *text);

/* Checks that nothing needed is absent, and sets path_hash. */
lochan_status lch_delta_file_identify(lch_arena *arena, lch_delta_file *file, lochan_error *err);

/* A file's identity is its path together with its deletion vector. */
bool lch_delta_same_file(const lch_delta_file *a, const lch_delta_file *b);
