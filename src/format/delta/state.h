/* A Delta table at one version: the `native` of an lch_table. It never changes. */
#pragma once

#include "format/delta/actions.h"
#include "table/derived.h"
#include "table/format.h"

#define LCH_DELTA_LOG "_delta_log"
#define LCH_DELTA_MAPPING_MODE "delta.columnMapping.mode"
#define LCH_DELTA_MAX_COLUMN_ID "delta.columnMapping.maxColumnId"
#define LCH_DELTA_PHYSICAL_NAME "delta.columnMapping.physicalName"
#define LCH_DELTA_COLUMN_ID "delta.columnMapping.id"

typedef enum { LCH_DELTA_UNMAPPED, LCH_DELTA_BY_NAME, LCH_DELTA_BY_ID } lch_delta_mapping;

/* What a metaData action means. The versions up to the next such action share it.
 *
 * Field ids are Lochan's own, not delta.columnMapping.id. A physical name keeps its id in every
 * version of a loaded table, and in the tables that are staged on it or reloaded from it. */
typedef struct {
    const lch_delta_metadata *metadata;
    lch_delta_mapping mapping;
    lch_field schema;
    /* The same tree with physical names. An id is delta.columnMapping.id, or else LCH_NO_ID. */
    lch_field physical;
    lch_field stored; /* the table's stored_schema */
    /* An identity field per partition column, in order, and then the derived fields. It is the
     * table's spec of the same id, but with physical names. */
    lch_spec spec;
    lch_derivations derivations;
    lch_constraint *constraints; /* invariants, then CHECK constraints */
    size_t constraint_count;
    lch_options properties; /* the configuration, and the description as "comment" */
    const char *read_only;  /* why a column keeps Lochan from writing, or NULL */
    int32_t number;         /* the table's schema_id */
} lch_delta_layout;

/* Which partition column a field is, or -1. */
static inline int lch_delta_partition_index(const lch_delta_layout *layout, int32_t field_id) {
    for (size_t i = 0; i < layout->metadata->partition_count; i++)
        if (layout->spec.fields[i].source_id == field_id)
            return (int)i;
    return -1;
}

/* The `native` of an lch_version, whose id is the version's number. */
typedef struct {
    lch_delta_commit_info info;
    const lch_delta_layout *layout;
    const lch_delta_protocol *protocol;
} lch_delta_version;

typedef struct {
    int64_t version;            /* -1 before the first; a staged table has the one it will get */
    int64_t checkpoint_version; /* of the newest complete checkpoint that was seen, or -1 */
    const char *log;            /* the folder */

    const lch_delta_protocol *protocol; /* these two are NULL in an empty table */
    const lch_delta_layout *layout;
    const lch_delta_file **files, **tombstones; /* oldest first; expired tombstones too */
    size_t file_count, tombstone_count;
    lch_delta_transaction *transactions; /* the newest of each application */
    lch_delta_domain *domains;           /* those not removed */
    size_t transaction_count, domain_count;

    /* Only in a staged table. */
    const lch_table *base; /* the loaded or empty table that it started from */
    lch_span pending;      /* all lines staged since, in order */
    void *staging;         /* for the writer to set on a new table, from that table's arena */

    struct lch_delta_memory *memory; /* owns the actions, and is shared with later versions */
    size_t afresh_weight;            /* of the memory, when the log was last read whole */

    struct lch_delta_history *history; /* this table's own */
    bool lists_all;                    /* it came from lch_delta_load_history */

    /* By which the version's commit file is known again. The size is -1 if there was none. */
    int64_t last_commit_bytes, last_commit_ms;
    uint64_t last_commit_hash;

    size_t checkpoint_weight; /* of the memory, at `checkpoint_version` */
    int64_t cleaned_up_to_ms; /* the cutoff by which this table's ancestors last cleaned the log */
} lch_delta_state;

static inline const lch_delta_state *lch_delta_state_of(const lch_table *table) {
    return table->native;
}

/* A table of version -1 in the folder `location`, with no schema, to stage the first actions on. */
lochan_status lch_delta_empty(const lch_address *address, const char *location, lch_table **out,
                              lochan_error *err);

/* The staged table that follows from further JSON lines, each ended by a newline. They are copied.
 * All that is staged on one base makes one version, and later lines win over earlier ones.
 * `numbered` is NULL, or the schema that a metaData among the lines was written from: fields that
 * are new get the ids that they have there. */
lochan_status lch_delta_apply(lch_context *ctx, const lch_table *table, lch_span lines,
                              const lch_field *numbered, lch_table **out, lochan_error *err);

/* The table as it will be once `lines` are the commit file of the version of `staged`: they are
 * replayed on its base, with its field ids. The result is not staged. */
lochan_status lch_delta_committed(lch_context *ctx, const lch_table *staged, lch_span lines,
                                  lch_table **out, lochan_error *err);
