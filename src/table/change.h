/* What a write does to a table, in any format. */
#pragma once

#include "table/slice.h"

typedef enum {
    LCH_ALTER, /* metadata alone */
    LCH_APPEND,
    LCH_OVERWRITE,
    LCH_DELETE,
    LCH_UPDATE,
    LCH_MERGE,
    LCH_COMPACT, /* no row changes */
    LCH_REPLACE_TABLE,
    LCH_RESTORE,
    LCH_EXPIRE
} lch_operation;

/* A new overlay for a slice that stays. */
typedef struct {
    const lch_slice *slice;
    const lch_overlay *overlay;
} lch_new_overlay;

typedef struct {
    lch_ref ref;
    bool drop;
} lch_ref_edit;

typedef struct {
    const lch_value *partition; /* one per stored field of the table's spec */
    bool drop;
} lch_registration;

typedef struct {
    int64_t inserted, updated, deleted;
    int64_t copied; /* unchanged, from removed files into added ones */
    int64_t source; /* LCH_MERGE: the rows of its source */
} lch_row_counts;

/* A change file has the columns of a data file and then this one, which files hold under its name
 * and with no id: "insert", "delete", "update_preimage" or "update_postimage". */
#define LCH_CHANGE_TYPE "_change_type"
#define LCH_CHANGE_TYPE_ID INT32_MAX

/* Members that are 0 change nothing. Metadata edits apply before the slices do. */
typedef struct {
    lch_operation operation;
    const char *branch;  /* NULL is the main one */
    lch_options summary; /* the user's notes, to store with the version */

    lch_slice **added;
    size_t added_count;
    lch_slice **removed; /* from a plan, perhaps of an earlier version of the table */
    size_t removed_count;
    bool remove_all;
    lch_new_overlay *overlays;
    size_t overlay_count;
    lch_row_counts rows;
    /* Change files, if the table has a change feed. They hold all that the change does to rows.
     * There are none if that is plain from the slices: rows are only added, or whole files go. */
    lch_slice **feed;
    size_t feed_count;
    bool settles_feed; /* they replace those staged so far, and hold the net effect on rows */

    const lch_field *schema; /* new fields have ids above the table's last_field_id */
    const lch_spec *spec;    /* the fields wanted from now on; kept ones have their ids */
    const lch_sort_order *sort_order;
    lch_options set_properties;
    lch_options unset_properties;     /* only the keys count */
    lch_constraint *constraint_edits; /* each is added, or with no condition, dropped */
    size_t constraint_edit_count;
    lch_ref_edit *ref_edits;
    size_t ref_edit_count;
    lch_registration *registrations; /* those of added slices go without saying */
    size_t registration_count;
    /* A field of `schema` with a new id is the old one of its name, in another type. The next
     * change removes every slice, if there are any. */
    bool rewrites_rows;
    bool map_names; /* added files have no ids, so the table must be able to read them by name */
    const struct lch_adoption *adoption; /* of the definition that a table is created from */

    int64_t restore_id;   /* LCH_RESTORE: the version whose rows come back */
    int64_t *expired_ids; /* LCH_EXPIRE: the versions to forget */
    size_t expired_count;

    /* What the change was worked out from. If `has_read`, it holds only while the same slices
     * match `read_condition`, which is bound to the table's schema and is NULL for all rows. */
    bool has_read;
    const struct lch_expr *read_condition;
} lch_change;

static inline bool lch_changes_files(const lch_change *change) {
    return change->added_count || change->removed_count || change->overlay_count ||
           change->remove_all;
}

/* A note in the summary of an UPDATE's version, since formats store it as a plain overwrite. */
#define LCH_STATEMENT_NOTE "lochan.statement"
#define LCH_UPDATE_NOTE "update"

bool lch_notes_an_update(const lch_options *summary);

/* For a format that makes one version of a transaction: adds the change's summary to `notes`, those
 * of the earlier changes. `follows_files` tells whether any of them changed files. */
lochan_status lch_join_notes(lch_arena *arena, lch_options *notes, bool follows_files,
                             const lch_change *change, lochan_error *err);
