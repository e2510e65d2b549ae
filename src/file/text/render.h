/* Writes rows as CSV and as JSON. Failure is the buffer's. */
#pragma once

#include "column/vector.h"

/* With `escape_formulas`, text that a spreadsheet would run gets an apostrophe before it. */
void lch_render_csv_header(lch_buffer *out, const lch_field *schema, bool escape_formulas);
void lch_render_csv(lch_buffer *out, const lch_field *schema, const lch_vector *batch,
                    bool escape_formulas);
void lch_render_json_lines(lch_buffer *out, const lch_field *schema, const lch_vector *batch);

/* One value of any type as JSON. */
void lch_render_json(lch_buffer *out, const lch_field *field, const lch_vector *vector, size_t row);
