/* A commit in the terms of a REST catalog: what must still be true, and what to change. */
#pragma once

#include "format/iceberg/draft.h"

/* Gives `table`, which was made from the draft, the updates of its base followed by the draft's. */
lochan_status lch_updates_record(const lch_draft *draft, lch_table *table, lochan_error *err);

/* Writes objects with commas between them. */
void lch_requirements_write(lch_buffer *out, const lch_table *staged);

/* Whether `newest` is as `staged` in all that the updates touch. False if memory runs out. */
bool lch_updates_hold(const lch_table *staged, const lch_table *newest);
