/* What the operations that edit a schema share. */
#pragma once

#include "engine/alter.h"

#define LCH_FORMER_NAMES "lochan.former-names"

/* Where a field is. The parent of a map's key or value is its entries struct. */
typedef struct {
    lch_field *parent, *field;
    bool in_struct; /* it is no list element, map key or map value */
    bool in_key;    /* it is a map's key, or part of one */
} lch_field_place;

/* An empty path gives the schema itself. With `lenient`, a missing name gives a NULL field. */
lochan_status lch_find_field(const lch_field *schema, lch_name_path path, bool lenient,
                             lch_field_place *out, lochan_error *err);

/* Whether files that hold `from` can be read as `to` with no rewrite, unless the format has a rule
 * of its own. */
bool lch_type_widens(lch_type from, lch_type to);

/* Stages `schema`, in which the field `old_id` of top-level column `column` has become `new_id`
 * and has another type, and writes every row again. */
typedef struct {
    const lch_field *schema;
    size_t column;
    int32_t old_id, new_id;
} lch_retyping;
lochan_status lch_rewrite_type(lch_transaction *txn, const lch_retyping *retyping,
                               lch_write_result *result, lochan_error *err);

/* Fails if a row of any branch has a NULL where `schema` requires a value in `column`. */
lochan_status lch_check_required(lch_transaction *txn, const lch_field *schema, size_t column,
                                 lochan_error *err);

/* A field of `now` that was rewritten in another type since `then`, or NULL. Files of that time
 * would give NULL for it. */
const lch_field *lch_retyped_field(const lch_field *now, const lch_field *then);

/* Fails if the version's rows do not fit the table's schema, which all branches share. */
lochan_status lch_check_branch_start(lch_transaction *txn, const lch_version *version,
                                     lochan_error *err);

/* The same for every branch but the main one, once a schema has been staged in place of `before`.
 */
lochan_status lch_check_side_branches(lch_transaction *txn, const lch_field *before,
                                      lochan_error *err);

/* Adds a field's old name to the LCH_FORMER_NAMES of `properties`, which starts as the table's. */
lochan_status lch_note_former_name(lch_transaction *txn, lch_options *properties,
                                   const lch_field *field, lochan_error *err);

/* Hands the former names of a field of `before` to the field that has taken its place. */
lochan_status lch_move_former_names(lch_transaction *txn, const lch_table *before, int32_t from_id,
                                    int32_t to_id, lochan_error *err);
