/* A table's metadata file. Its three long lists are kept as text, entry by entry, so that a commit
 * neither parses nor writes again the entries that it leaves alone. */
#pragma once

#include "codec/json.h"
#include "table/format.h"

#define LCH_FIRST_PARTITION_ID 1000
#define LCH_NAME_MAPPING "schema.name-mapping.default"

typedef enum { LCH_SNAPSHOTS, LCH_SNAPSHOT_LOG, LCH_METADATA_LOG, LCH_LOG_KINDS } lch_log_kind;
extern const char *const lch_log_keys[LCH_LOG_KINDS];

/* An entry of any of the lists. A snapshot's is the `native` of its lch_version. */
typedef struct {
    lch_span text;
    int64_t timestamp_ms;
    int64_t snapshot_id, parent_id, sequence;
    int32_t schema_id; /* -1 if it is not recorded */
    bool has_parent;
    const char *operation;
    const char *path; /* a manifest list or a metadata file, as recorded; may be NULL */
} lch_log_entry;

typedef struct {
    lch_log_entry *entries;
    size_t count;
} lch_log;

typedef struct {
    int32_t id;
    lch_field root;
} lch_numbered_schema;

/* What has been staged since the table was loaded. */
typedef struct {
    bool active;
    const char *base;      /* the metadata file that the commit replaces; NULL for a new table */
    int64_t snapshot_id;   /* the newest that was added, or 0 */
    bool moved_main;       /* the snapshot log ends with an entry that nobody has seen */
    const char **obsolete; /* metadata files that have left the log */
    size_t obsolete_count;

    /* In a REST catalog: the table that was loaded, or NULL, and all that was done to it. */
    const lch_table *origin;
    lch_span updates;
} lch_staging;

/* The `native` of a table. */
typedef struct {
    const char *path; /* of the file, also of a new table that has no `metadata_location` yet */
    lch_span text;
    lch_span head; /* an object of all members but the lists */
    lch_log logs[LCH_LOG_KINDS];

    lch_numbered_schema *schemas;
    size_t schema_count;
    int32_t last_partition_id;
    int64_t last_sequence, last_updated_ms;

    const char *moved_from; /* the recorded location, if the table no longer lies there */
    bool is_directory;      /* a commit is the appearance of the next vN.metadata.json */
    const char *token;      /* for commits, if a REST catalog gave the table its own */
    lch_staging staging;
} lch_metadata;

static inline const lch_metadata *lch_metadata_of(const lch_table *table) {
    return table->native;
}

/* A metadata file, and how it was found. */
typedef struct {
    const char *path;
    bool is_directory;
    const char *read_only; /* a constant, or NULL */
} lch_metadata_file;

/* A table with empty metadata, which keeps its catalog alive. Release it even on failure. */
lochan_status lch_metadata_new_table(const lch_address *address, lch_table **out,
                                     lochan_error *err);

/* Builds a table from a copy of `text`. `previous` may be NULL, or lends its parsed entries. */
lochan_status lch_metadata_parse(const lch_address *address, const lch_metadata_file *file,
                                 lch_span text, const lch_table *previous, lch_table **out,
                                 lochan_error *err);

/* A field as the newest schema that has it knows it, or NULL. */
const lch_field *lch_metadata_field(const lch_table *table, int32_t id);

/* The path to open for a recorded one. NULL when memory runs out. */
const char *lch_metadata_rebase(lch_arena *arena, const lch_table *table, const char *recorded);
