/* Changes to what a table is: its columns, partitioning, order, properties, tags and branches.
 * Each call stages its work on txn->table, and copies what it keeps of its arguments. */
#pragma once

#include "engine/travel.h"
#include "engine/write.h"

#define LCH_MAIN_BRANCH "main"

/* A column, or a field inside one. A list holds `element`, and a map `key` and `value`. */
typedef struct {
    const char *const *names;
    size_t count;
} lch_name_path;

/* A transform of a column, as in PARTITIONED BY. */
typedef struct {
    lch_name_path column;
    lch_transform transform;
} lch_named_term;

typedef struct {
    enum {
        LCH_ADD_PARTITION_FIELD,
        LCH_DROP_PARTITION_FIELD,
        LCH_REPLACE_PARTITION_FIELD,
        LCH_RENAME_PARTITION_FIELD
    } kind;
    /* DROP, REPLACE, RENAME. One name with the identity transform may be the field's own name. */
    lch_named_term existing;
    lch_named_term added; /* ADD, REPLACE */
    const char *name;     /* of the new or renamed field; NULL lets the format choose */
} lch_partition_edit;

/* Applies the edits in order, as one change. */
lochan_status lch_alter_partitioning(lch_transaction *txn, const lch_partition_edit *edits,
                                     size_t count, lochan_error *err);

typedef struct {
    enum {
        LCH_ADD_COLUMN,
        LCH_DROP_COLUMN,
        LCH_RENAME_COLUMN,
        LCH_MOVE_COLUMN,
        LCH_RETYPE_COLUMN,
        LCH_REQUIRE_COLUMN,
        LCH_COMMENT_COLUMN
    } kind;
    lch_name_path column; /* for ADD, the last name is the new one */
    /* ADD: the type, children, `required`, comment and defaults. RETYPE: the type and children. */
    const lch_field *field;
    const char *text; /* RENAME: the new name. COMMENT: the comment, or NULL for none */
    bool required;    /* REQUIRE: true reads the column, and fails if it holds a NULL */
    bool lenient;     /* ADD: IF NOT EXISTS. DROP: IF EXISTS */
    /* ADD and MOVE: first, or after this sibling, or with neither, last. */
    bool first;
    const char *after;
} lch_column_edit;

/* Applies the edits in order, as one change. A change of type that is no widening rewrites the
 * rows too, and fails if a value does not fit. `result` may be NULL. */
lochan_status lch_alter_columns(lch_transaction *txn, const lch_column_edit *edits, size_t count,
                                lch_write_result *result, lochan_error *err);

/* Makes the table able to take rows of `incoming`, by name: adds the fields that it lacks, nested
 * ones too, and widens those that are narrower. Stages nothing if there is nothing to do. */
lochan_status lch_merge_schema(lch_transaction *txn, const lch_field *incoming, lochan_error *err);

/* The field of `parent`, a struct in a schema of the table, that was once called `name`, or NULL.
 * Ask only when `parent` has no field of that name now. */
const lch_field *lch_formerly_named(const lch_table *table, const lch_field *parent,
                                    const char *name);

/* Adds a CHECK constraint, if every row meets it. `condition` is SQL. */
lochan_status lch_add_constraint(lch_transaction *txn, const char *name, const char *condition,
                                 lochan_error *err);
lochan_status lch_drop_constraint(lch_transaction *txn, const char *name, bool if_exists,
                                  lochan_error *err);

/* Either may be NULL. Only the keys of `unset` count, and one that is absent is no error. */
lochan_status lch_alter_properties(lch_transaction *txn, const lch_options *set,
                                   const lch_options *unset, lochan_error *err);

typedef struct {
    lch_named_term term;
    bool descending, nulls_first;
} lch_named_sort_field;

/* With no fields, writes are unordered. */
lochan_status lch_alter_sort_order(lch_transaction *txn, const lch_named_sort_field *fields,
                                   size_t count, lochan_error *err);

typedef struct {
    lch_ref ref;  /* the name, the kind and the retention; `version_id` comes from `at` */
    lch_as_of at; /* {0} is the current version */
    /* CREATE: {0}. IF NOT EXISTS: keep_existing. OR REPLACE: replace. REPLACE: also must_exist. */
    bool keep_existing, replace, must_exist;
} lch_ref_request;

lochan_status lch_create_ref(lch_transaction *txn, const lch_ref_request *request,
                             lochan_error *err);
lochan_status lch_drop_ref(lch_transaction *txn, const char *name, bool is_tag, bool if_exists,
                           lochan_error *err);
