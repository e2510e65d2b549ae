/* The SQL of a constraint or a generated column. */
#pragma once

#include "expr/expr.h"

/* The text to store for a new rule, in Spark's spelling. Refuses one that reads the clock. */
lochan_status lch_rule_spell(lch_arena *arena, const char *text, const char **out,
                             lochan_error *err);

/* Whether the rule reads the column, a part of it, or a struct around it. For SQL that Lochan
 * cannot parse, it is enough that the name occurs. */
lochan_status lch_rule_reads(lch_arena *arena, const char *text, const char *const *names,
                             size_t depth, bool *out, lochan_error *err);

/* Fails at the first row for which a bound condition is not true. The message is `complaint` and
 * then the row's values. */
lochan_status lch_rule_check(const lch_expr *condition, const char *complaint,
                             const lch_field *schema, const lch_vector *batch, lochan_error *err);
