/* What a table format supplies. It knows its own metadata, and nothing of scanning or joining. */
#pragma once

#include "column/stream.h"
#include "file/parquet/writer.h"
#include "table/change.h"
#include "table/plan.h"
#include "table/written.h"

typedef struct {
    const lch_field
        *schema; /* numbered from 1 by lch_field_assign_ids, in types the format stores */
    lch_spec spec;
    lch_sort_order sort_order;
    const char *location; /* NULL for the catalog's default */
    lch_options properties;
    const char *const *keys; /* columns for a record key, in a format that has one */
    size_t key_count;
    const struct lch_adoption *adoption; /* set if it will hold the files of another table */
} lch_table_definition;

/* How a table wants its rows written and kept, from its properties. */
typedef struct {
    lch_parquet_settings parquet;
    int64_t target_file_bytes;
    int64_t row_group_bytes, row_group_rows; /* upper limits; 0 leaves them to the writer */
    bool delete_by_overlay, update_by_overlay, merge_by_overlay; /* merge-on-read */
    int64_t retention_ms;                                        /* -1 if the table does not say */
    int64_t min_versions; /* to keep on each branch, however old */
    bool owns_files;      /* false if clean-ups must leave the files alone */
    int64_t commit_timeout_ms;
} lch_write_policy;

typedef struct {
    const char *name;        /* as SHOW PARTITIONS gives it; equal for equal values */
    const lch_value *values; /* one per stored field of the spec */
} lch_partition;

typedef struct {
    int64_t since_ms; /* what has been the table at any time since then stays readable */
    bool dry_run;

    const lch_table *table; /* afterwards; the arena owns it */
    int64_t versions_expired, bytes;
    const char **paths; /* that were removed, or would be; sorted */
    size_t path_count;
} lch_cleaning;

struct lch_log_request;
struct lch_wire;

typedef struct lch_format {
    const char *name;
    bool listed_by_folder;       /* a catalog holds its folder, not its current metadata file */
    bool has_rules;              /* it stores constraints and generated columns */
    bool names_ignore_case;      /* the names in a struct must differ in more than case */
    bool nulls_empty_partitions; /* an empty string in a partition column is stored as NULL */
    bool restores_definition;    /* LCH_RESTORE brings back schema, spec and properties by itself */
    bool replaces_spec;          /* LCH_REPLACE_TABLE may change the partitioning */
    bool lists_no_bounds;        /* a plan knows nothing of a file's values but its partition */
    /* Its files are all there is: one version, and no atomic commit. What needs either is refused:
     * see engine/unversioned.h. */
    bool unversioned;
    bool adopts_files; /* `create` takes a definition with an adoption */

    /* The starts of the names of properties that describe one table and its partitioning, and that
     * a copy under another spec must leave behind. Ended by NULL, or NULL. */
    const char *const *own_properties;

    const struct lch_keyed_format *keyed; /* set if its tables have `keying` */

    /* Whether a folder, or a metadata file, is a table of this format. */
    lochan_status (*detect)(lch_context *ctx, const char *path, bool *found, lochan_error *err);

    /* Loads the newest version. `previous` may be NULL, or an earlier load to save work with. */
    lochan_status (*load)(lch_context *ctx, const lch_address *address, const lch_table *previous,
                          lch_table **out, lochan_error *err);

    /* Needed if `detect` finds metadata files. Gives the `identity` that loading one would give,
     * without the work of loading it. Half a file is LOCHAN_CORRUPT. */
    lochan_status (*identify)(lch_context *ctx, lch_arena *arena, const char *path,
                              const char **identity, lochan_error *err);

    /* For a format whose tables list only their recent versions; else NULL. Gives the same table
     * with every version that is left, for reading. It lives as long as `table`, and what both
     * know has the same id in both. Any thread may call it. */
    lochan_status (*load_history)(lch_context *ctx, const lch_table *table, const lch_table **out,
                                  lochan_error *err);

    /* Changes a type that is not nested to the nearest one that the format stores, or refuses it.
     */
    lochan_status (*stored_type)(lch_type *type, lochan_error *err);

    /* Whether files that hold `from` can be read as `to`, which differs and is not nested. If NULL,
     * integers, FLOAT and a decimal's precision may grow. Other changes rewrite every row. */
    bool (*widens)(lch_type from, lch_type to);

    /* A number that every load gives the field, for what is stored by field. NULL if its id is one.
     */
    int32_t (*lasting_id)(const lch_table *table, int32_t id);

    /* A staged table that does not exist yet. Publishing it, or what is staged on it, creates it.
     * A format that partitions only by columns may append a generated column to the schema for
     * each transform of the spec, here and when it stages LCH_REPLACE_TABLE. */
    lochan_status (*create)(lch_context *ctx, const lch_address *address,
                            const lch_table_definition *definition, lch_table **out,
                            lochan_error *err);

    /* Adds the slices of plan->version that the planner admits. The table may be staged. */
    lochan_status (*plan)(lch_context *ctx, lch_arena *arena, lch_plan *plan, lochan_error *err);

    /* Adds the change files that were stored with plan->version, if any, as slices. plan->schema
     * ends in the column LCH_CHANGE_TYPE_ID. NULL if the format has no change files. */
    lochan_status (*plan_feed)(lch_context *ctx, lch_arena *arena, lch_plan *plan,
                               lochan_error *err);

    /* Appends the slice's deleted row numbers as int64, in any order. Any thread may call it. */
    lochan_status (*read_positions)(lch_context *ctx, const lch_table *table,
                                    const lch_slice *slice, const lch_overlay *overlay,
                                    lch_buffer *positions, lochan_error *err);

    /* Gives the deleted keys as one batch of overlay->keys. Any thread may call it. */
    lochan_status (*read_keys)(lch_context *ctx, const lch_table *table, const lch_overlay *overlay,
                               lch_vector **out, lochan_error *err);

    /* Hands over the blocks of a slice's keyed logs, oldest first. Any thread may call it. */
    lochan_status (*read_log)(lch_context *ctx, const lch_table *table, const lch_slice *slice,
                              const struct lch_log_request *request, lochan_error *err);

    lochan_status (*write_policy)(const lch_table *table, lch_write_policy *out, lochan_error *err);

    /* The path for a new data file called `name`, which is unique. Any thread may call it. */
    lochan_status (*place_file)(lch_arena *arena, const lch_table *table, const lch_spec *spec,
                                const lch_value *partition, const char *name, const char **out,
                                lochan_error *err);

    /* The same for a change file. Needed only for tables with a change feed. */
    lochan_status (*place_feed_file)(lch_arena *arena, const lch_table *table, const lch_spec *spec,
                                     const lch_value *partition, const char *name, const char **out,
                                     lochan_error *err);

    /* Stores further deleted row numbers of a slice, which ascend. Any thread may call it. */
    lochan_status (*write_positions)(lch_context *ctx, lch_arena *arena, const lch_table *table,
                                     const lch_slice *slice, const int64_t *positions, size_t count,
                                     lch_written *written, const lch_overlay **out,
                                     lochan_error *err);

    /* Gives the table as it would be after the change: staged, so that it can be planned and
     * changed further, but seen by nobody else. After a lost race the same change is staged again
     * on the winner's table. A removed slice that is not live there is LOCHAN_CONFLICT. */
    lochan_status (*stage)(lch_context *ctx, const lch_table *table, const lch_change *change,
                           lch_written *written, lch_table **out, lochan_error *err);

    /* Syncs `written` and commits all that was staged since the load, atomically and durably.
     * LOCHAN_CONFLICT is a lost race, LOCHAN_TABLE_EXISTS a lost creation, and after any failure
     * but LOCHAN_COMMIT_UNKNOWN nothing was committed. So nothing may fail past the commit point:
     * `out` is built before it. */
    lochan_status (*publish)(lch_context *ctx, const lch_table *staged, lch_written *written,
                             lch_table **out, lochan_error *err);

    /* After an unknown outcome: is the commit of `staged` durably part of `newest`? */
    bool (*has_landed)(const lch_table *staged, const lch_table *newest);

    /* A metadata table such as "files", of `version`. `*out` is NULL if there is no such name. */
    lochan_status (*inspect)(lch_context *ctx, lch_arena *arena, const lch_table *table,
                             const lch_version *version, const char *name, lch_source **out,
                             lochan_error *err);

    /* The partitions that the catalog lists, or else those that have files in storage, sorted by
     * name. NULL if the format's metadata names each file. */
    lochan_status (*list_partitions)(lch_context *ctx, lch_arena *arena, const lch_table *table,
                                     bool registered, lch_partition **out, size_t *count,
                                     lochan_error *err);

    /* The spec that a version wrote its new files under; `*out` is NULL if it has none. NULL in a
     * format whose tables keep one spec. */
    lochan_status (*written_spec)(lch_context *ctx, const lch_table *table,
                                  const lch_version *version, const lch_spec **out,
                                  lochan_error *err);

    /* What was noted with a version, such as row and file counts. */
    lochan_status (*summary)(lch_arena *arena, const lch_table *table, const lch_version *version,
                             lch_options *out, lochan_error *err);

    /* Every file, of data or metadata, that any version of the table needs. It may repeat. */
    lochan_status (*reachable_files)(lch_context *ctx, lch_arena *arena, const lch_table *table,
                                     const char ***paths, size_t *count, lochan_error *err);

    /* For a format whose log outlives its data, and so has no LCH_EXPIRE; else NULL. The data,
     * overlay and change files that are live, or that were removed or (change files) committed
     * after `since_ms`. VACUUM removes the others, commits nothing, and leaves alone the folder
     * that holds metadata_location. */
    lochan_status (*retained_files)(lch_context *ctx, lch_arena *arena, const lch_table *table,
                                    int64_t since_ms, const char ***paths, size_t *count,
                                    lochan_error *err);

    /* All of VACUUM, for a format whose readers go by the folders, so that files must be gone
     * before their versions are forgotten; else NULL. It fills in the second half of `cleaning`. */
    lochan_status (*clean)(lch_context *ctx, lch_arena *arena, const lch_table *table,
                           lch_cleaning *cleaning, lochan_error *err);

    /* Whether the format's writers give this name to a folder, or to a file of rows or overlays,
     * below the table's. VACUUM takes no other file for an orphan. If NULL, it guesses. */
    bool (*is_own_name)(lch_span name, bool is_folder);

    /* A worker's table has no versions, properties or `native`, nor have its slices and overlays.
     * These pack and unpack (table/wire.h) what reading overlays and place_file need of them, and
     * are NULL if that is nothing. carry_slice is called only for a slice with overlays. */
    void (*carry_table)(struct lch_wire *wire, lch_table *table);
    void (*carry_slice)(struct lch_wire *wire, lch_slice *slice);
    void (*carry_overlay)(struct lch_wire *wire, lch_overlay *overlay);
} lch_format;
