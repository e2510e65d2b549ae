/* What a staged table holds beyond a loaded one: the sum of a transaction's changes so far. */
#pragma once

#include "format/hudi/files.h"
#include "format/hudi/properties.h"
#include "table/format.h"

/* A file that the commit adds. */
typedef struct {
    lch_hudi_file file;
    const char *group;
    int64_t rows;
    lch_row_counts counts;
    const lch_slice *previous; /* its group's committed slice; NULL for a new group */
} lch_hudi_addition;

typedef struct lch_hudi_staging {
    const lch_table *base; /* as it was loaded; NULL for a table that is still to be created */
    bool sets_properties;

    lch_hudi_time begun; /* 0 if nothing is to be added to the timeline */
    const char *operation;
    const char *schema_json;
    bool sets_schema;
    lch_options notes;
    lch_hudi_addition *additions; /* sorted by partition and group */
    size_t addition_count;
    const char **ended; /* groups, sorted by partition */
    size_t ended_count;
} lch_hudi_staging;

static inline bool lch_hudi_is_new(const lch_table *table) {
    const lch_hudi_staging *staging = lch_hudi_state_of(table)->staging;
    return staging && !staging->base;
}

static inline const char *lch_hudi_usual_action(const lch_table *table) {
    return lch_hudi_merges_on_read(table) ? "deltacommit" : "commit";
}

/* The partition of a group. */
static inline lch_span lch_hudi_partition_of(const char *group) {
    const char *slash = strrchr(group, '/');
    return (lch_span){group, slash ? (size_t)(slash - group) : 0};
}

lochan_status lch_hudi_create(lch_context *ctx, const lch_address *address,
                              const lch_table_definition *definition, lch_table **out,
                              lochan_error *err);

/* Refuses a new or changed table that Lochan could not write as it was asked to. */
lochan_status lch_hudi_check_definition(const lch_table *table, const lch_change *change,
                                        lochan_error *err);

/* Refuses columns that the files of `table` cannot be read as. */
lochan_status lch_hudi_check_evolution(const lch_table *table, const lch_change *change,
                                       lochan_error *err);

lochan_status lch_hudi_stage(lch_context *ctx, const lch_table *table, const lch_change *change,
                             lch_written *written, lch_table **out, lochan_error *err);

lochan_status lch_hudi_publish(lch_context *ctx, const lch_table *staged, lch_written *written,
                               lch_table **out, lochan_error *err);
bool lch_hudi_has_landed(const lch_table *staged, const lch_table *newest);
