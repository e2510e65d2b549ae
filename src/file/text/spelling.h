/* Reads the text of one cell as a value. */
#pragma once

#include "file/text/dates.h"

typedef enum {
    LCH_PLAIN_NUMBERS,   /* 1234.5 */
    LCH_GROUPED_NUMBERS, /* also 1,234.5, 1 234.5 and 1'234.5 */
    LCH_COMMA_NUMBERS    /* 1234,5, 1.234,5 and 1 234,5 */
} lch_number_style;

/* How a column's values are written. */
typedef struct {
    lch_type type;
    /* A declared type takes whatever fits it. An inferred one takes only what it keeps as it is:
     * not 007 as a number, nor more digits than a DOUBLE holds. */
    bool declared;
    lch_number_style numbers;
    lch_date_style dates;
} lch_spelling;

/* For any type but STRING and the nested ones. Bytes are put in `scratch`, which may fail. */
bool lch_spelling_read(const lch_spelling *spelling, lch_span text, lch_buffer *scratch,
                       lch_value *out);

/* Whether the text, trimmed, is empty or one of the words that databases write for NULL. */
bool lch_spells_null(lch_span text);
