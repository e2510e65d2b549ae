/* Arithmetic on decimals, by Spark's rules. */
#pragma once

#include "expr/scalar.h"

typedef enum {
    LCH_ADD,
    LCH_SUBTRACT,
    LCH_MULTIPLY,
    LCH_DIVIDE,
    LCH_REMAINDER,
    LCH_QUOTIENT /* div */
} lch_operation;

/* Past 38 digits it gives up places after the point, down to 6. */
lch_type lch_decimal_result(lch_operation operation, lch_type a, lch_type b);

/* The exact result, rounded half up to the scale of `result`. False if it does not fit that type,
 * which may be BIGINT, or if the divisor is 0. */
bool lch_decimal_compute(lch_operation operation, lch_wide a, int a_scale, lch_wide b, int b_scale,
                         lch_type result, lch_wide *out);
