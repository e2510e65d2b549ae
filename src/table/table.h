/* One loaded version of a table, in any format. It never changes: a commit gives a new one. */
#pragma once

#include "base/context.h"
#include "expr/transform.h"

struct lch_catalog;
struct lch_format;

typedef struct {
    int32_t id; /* LCH_NO_ID in a spec that is asked for: the format numbers it */
    int32_t source_id;
    const char *name; /* NULL in a spec that is asked for: the format names it */
    lch_transform transform;
    lch_type type; /* of the transform's result */
    /* Not stored: its value follows from that of a generated column in the same spec, and it is
     * listed, after all stored fields, so that a filter on that column's source prunes. A slice
     * may have NULL for it, so never group or compare slices by it. */
    bool derived;
} lch_partition_field;

typedef struct {
    int32_t id;
    lch_partition_field *fields;
    size_t count;
} lch_spec;

/* Whether users see the field as part of the partitioning. */
static inline bool lch_partition_is_listed(const lch_partition_field *field) {
    return field->transform.kind != LCH_VOID && !field->derived;
}

typedef struct {
    int32_t source_id;
    lch_transform transform;
    bool descending, nulls_first;
} lch_sort_field;

typedef struct {
    int32_t id;
    lch_sort_field *fields;
    size_t count;
} lch_sort_order;

/* A state of the table's rows: a snapshot, a log version or an instant. */
typedef struct {
    int64_t id, parent_id;
    bool has_parent;
    int64_t sequence;
    int64_t timestamp_ms;
    const char *operation;           /* in the format's own words */
    bool keeps_rows;                 /* a compaction: files changed and rows did not */
    bool only_appends, only_deletes; /* if the format knows */
    bool without_logs;               /* set in a copy, to plan the files alone and no keyed logs */
    const lch_field *schema;         /* at that time */
    const void *native;
} lch_version;

typedef struct {
    const char *name;
    int64_t version_id;
    bool is_tag;
    int64_t max_age_ms, max_version_age_ms, min_versions; /* retention; 0 if not set */
} lch_ref;

/* When a version became the current one. Time travel goes by this, not by parents. */
typedef struct {
    int64_t timestamp_ms, version_id;
} lch_history_entry;

/* A condition that must be true, and not NULL, for every row. */
typedef struct {
    const char *name;
    const char *condition; /* SQL */
} lch_constraint;

/* The one query that a table is loaded for. A format that finds its columns by looking at files
 * may then leave out the files that the query cannot match. */
typedef struct {
    const struct lch_expr *condition; /* unbound, or NULL */
    const char *qualifier;            /* as in lch_scope */
} lch_sole_query;

/* Where a table is: a name in a catalog, or else a path. */
typedef struct {
    struct lch_catalog *catalog;
    const char *namespace, *name; /* the levels of a namespace are joined by dots */
    const char *path;
    const lch_sole_query *query; /* may be set for a format's `load`; a table does not keep it */
} lch_address;

/* What a table's format, and the features it has turned on, can do. */
typedef struct {
    bool evolve_spec;
    bool refs;
    bool delete_positions;
    bool register_partitions; /* only the partitions that its catalog lists count */
    bool append_only;         /* no row may be changed or removed */
    bool change_feed; /* writes that change or remove rows also store those rows in change files */
    const char *read_only; /* why it cannot be written and the way forward, or NULL */
} lch_abilities;

typedef struct lch_table {
    const struct lch_format *format;
    lch_address address;
    const char *label;    /* for messages: db.t, or the path */
    const char *identity; /* differs if the table is dropped and made again */
    const char *location; /* the folder, where it lies now */
    const char *metadata_location;
    uint64_t serial; /* no other table of this process has it */
    int format_version;
    lch_abilities can;
    bool is_external; /* its files outlast a DROP PARTITION without PURGE */
    bool owes_feed;   /* staged: its change feed needs change files for all its changes together */

    const lch_field *schema;
    int32_t schema_id;
    int32_t last_field_id;        /* no field ever had a higher one */
    const lch_spec *specs, *spec; /* all of them, and the one that new files get */
    size_t spec_count;
    lch_sort_order sort_order;
    lch_options properties;
    const lch_constraint *constraints;
    size_t constraint_count;
    const struct lch_keying *keying; /* set if rows live in file groups: see keyed.h */

    /* For files without ids: a tree of names and ids, with a sibling for each other name. A
     * node whose `ordinal` is not 0 is found by that id in files. */
    const lch_field *name_mapping;
    bool match_by_name; /* ignore the ids in files: go by the mapping, or else the schema's names */

    /* What new files hold, if that is not the schema: other names or ids, or fewer columns. Each
     * top-level field's `ordinal` is the index of its column in the schema. */
    const lch_field *stored_schema;

    const lch_version *versions, *current; /* oldest first; `current` is NULL before any rows */
    size_t version_count;
    const lch_ref *refs;
    size_t ref_count;
    const lch_history_entry *history;
    size_t history_count;

    void *native;
    lch_arena arena; /* owns all of the above, and keeps the catalog alive */
    atomic_size_t references;
} lch_table;

/* An empty table for a format to fill in, with the address copied and the label set. The format
 * makes the arena hold a reference to the catalog. */
lochan_status lch_table_new(const struct lch_format *format, const lch_address *address,
                            lch_table **out, lochan_error *err);
lch_table *lch_table_retain(const lch_table *table);
void lch_table_release(lch_table *table); /* accepts NULL */

/* Makes `arena` own the reference. On failure it is released. */
lochan_status lch_table_defer(lch_arena *arena, lch_table *table, lochan_error *err);

/* These give NULL if there is none. */
const lch_spec *lch_table_spec(const lch_table *table, int32_t id);
const lch_version *lch_table_version(const lch_table *table, int64_t id);
const lch_ref *lch_table_ref(const lch_table *table, const char *name);

size_t lch_partition_width(const lch_table *table); /* the listed fields of the current spec */

/* What follows a column's name in that of its partition field: "_day", or "" for identity. */
const char *lch_partition_suffix(lch_transform_kind kind);

/* Writes a partition field or a whole spec as in PARTITIONED BY: "store_id, day(ts)". Void and
 * derived fields are left out of a spec. */
void lch_partition_field_format(lch_buffer *out, const lch_field *schema,
                                const lch_partition_field *field);
void lch_spec_format(lch_buffer *out, const lch_field *schema, const lch_spec *spec);
