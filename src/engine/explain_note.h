/* Why a spec pruned little, and what would help. */
#pragma once

#include "table/plan.h"

/* Writes sentences about the table's spec at `index`, or nothing if it served the filter. */
void lch_explain_note(lch_buffer *out, const lch_plan *plan, size_t index);
