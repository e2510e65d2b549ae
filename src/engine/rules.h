/* What a table demands of its rows: generated columns, constraints, and being append-only. */
#pragma once

#include "engine/alter.h"

/* Works out generated columns from the others. */
typedef struct lch_generator lch_generator;

/* `given` flags the columns of `schema` that a write sets. A generated one among them must agree
 * with its expression, and the rest are computed; with `updates`, only those that read a given
 * column. Gives NULL if that leaves nothing to do. */
lochan_status lch_generator_new(lch_arena *arena, const lch_field *schema, const bool *given,
                                bool updates, const lch_generator **out, lochan_error *err);

/* These two accept NULL. `rows` has the shape of the schema. */
bool lch_generator_computes(const lch_generator *generator, size_t column);
lochan_status lch_generate(lch_arena *arena, const lch_generator *generator, lch_source **rows,
                           lochan_error *err);

/* Whether `count` values that go by position are for all columns but the generated and stamped
 * ones. */
bool lch_omits_generated(const lch_field *schema, size_t count);

/* Checks the generated columns of a new schema, and respells them as every engine reads them. */
lochan_status lch_prepare_generated(lch_arena *arena, lch_field *schema, lochan_error *err);

/* Makes rows of the table's shape fail, when they are read, if one breaks a constraint. */
lochan_status lch_enforce_constraints(lch_arena *arena, const lch_table *table, lch_source **rows,
                                      lochan_error *err);

/* Fails if a constraint of the table, or a generated column of `schema`, reads the column or a part
 * of it. `verb` is what was to be done to it. */
lochan_status lch_need_independent(lch_arena *arena, const lch_table *table,
                                   const lch_field *schema, lch_name_path column, const char *verb,
                                   lochan_error *err);

/* Fails if the table is append-only. */
lochan_status lch_need_changeable(const lch_table *table, lochan_error *err);

bool lch_has_row_rules(const lch_table *table); /* constraints or generated columns */

/* Whether a write that was worked out for one table has done all that the other demands. */
bool lch_same_rules(const lch_table *a, const lch_table *b);
