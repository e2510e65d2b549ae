/* Chooses the type and spelling of each column from its examples. */
#pragma once

#include "file/text/columns.h"

/* Fails if the examples could be read in two ways. `out` lives in the columns' arena. */
lochan_status lch_text_infer(lch_text_columns *columns, lch_field *out, lochan_error *err);
