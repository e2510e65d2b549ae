/* The values of Hudi's own five columns. */
#pragma once

#include "table/keyed.h"

lochan_status lch_hudi_stamp(const lch_table *table, const lch_written *written,
                             const lch_row_place *place, const lch_vector *rows, lch_vector **out,
                             lochan_error *err);
