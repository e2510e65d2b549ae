#include "expr/decimal.h"

#define LEAST_KEPT_SCALE 6

lch_type lch_decimal_result(lch_operation operation, lch_type a, lch_type b) {
    int a_whole = a.precision - a.scale, b_whole = b.precision - b.scale;
    int scale = LCH_MAX(a.scale, b.scale), whole = LCH_MAX(a_whole, b_whole) + 1;
    if (operation == LCH_QUOTIENT)
        return LCH_TYPE(LCH_INT64);
    if (operation == LCH_MULTIPLY) {
        scale = a.scale + b.scale;
        whole = a_whole + b_whole + 1;
    } else if (operation == LCH_DIVIDE) {
        scale = LCH_MAX(LEAST_KEPT_SCALE, a.scale + b.precision + 1);
        whole = a_whole + b.scale;
    } else if (operation == LCH_REMAINDER) {
        whole = LCH_MIN(a_whole, b_whole);
    }
    if (whole + scale <= LCH_MAX_PRECISION)
        return lch_decimal_type(whole + scale, scale);
    return lch_decimal_type(LCH_MAX_PRECISION,
                            LCH_MAX(LCH_MAX_PRECISION - whole, LCH_MIN(scale, LEAST_KEPT_SCALE)));
}

/* A magnitude of 256 bits, which holds the product of any two decimals. */
typedef struct {
    lch_unsigned_wide high, low;
} huge;

static huge magnitude(lch_wide value) {
    return (huge){0, value < 0 ? -(lch_unsigned_wide)value : (lch_unsigned_wide)value};
}

static bool below(huge a, huge b) {
    return a.high != b.high ? a.high < b.high : a.low < b.low;
}

static huge plus(huge a, huge b) {
    return (huge){a.high + b.high + (a.low + b.low < a.low), a.low + b.low};
}

static huge minus(huge a, huge b) {
    return (huge){a.high - b.high - (a.low < b.low), a.low - b.low};
}

/* False on overflow. */
static bool multiply(huge *value, lch_unsigned_wide factor) {
    lch_unsigned_wide a0 = (uint64_t)value->low, a1 = value->low >> 64;
    lch_unsigned_wide b0 = (uint64_t)factor, b1 = factor >> 64, carried;
    huge product = {a1 * b1, a0 * b0};
    product = plus(product, (huge){a0 * b1 >> 64, a0 * b1 << 64});
    product = plus(product, (huge){a1 * b0 >> 64, a1 * b0 << 64});
    if (__builtin_mul_overflow(value->high, factor, &carried) ||
        __builtin_add_overflow(product.high, carried, &product.high))
        return false;
    *value = product;
    return true;
}

static bool shift_point(huge *value, int places) {
    for (; places > 0; places -= LCH_MAX_PRECISION)
        if (!multiply(value, lch_power_of_ten(LCH_MIN(places, LCH_MAX_PRECISION))))
            return false;
    return true;
}

/* The divisor is not 0, and is below 2^255. */
static huge divide(huge dividend, huge divisor, huge *rest) {
    if (!dividend.high && !divisor.high) {
        *rest = (huge){0, dividend.low % divisor.low};
        return (huge){0, dividend.low / divisor.low};
    }
    *rest = (huge){0};
    for (int bit = 0; bit < 256; bit++) { /* the quotient moves in as the dividend moves out */
        *rest = plus(plus(*rest, *rest), (huge){0, dividend.high >> 127});
        dividend = plus(dividend, dividend);
        if (!below(*rest, divisor)) {
            *rest = minus(*rest, divisor);
            dividend.low |= 1;
        }
    }
    return dividend;
}

static huge divide_half_up(huge dividend, huge divisor) {
    huge rest, quotient = divide(dividend, divisor, &rest);
    return plus(quotient, (huge){0, !below(plus(rest, rest), divisor)});
}

bool lch_decimal_compute(lch_operation operation, lch_wide a, int a_scale, lch_wide b, int b_scale,
                         lch_type result, lch_wide *out) {
    if (operation >= LCH_DIVIDE && b == 0)
        return false;
    huge left = magnitude(a), right = magnitude(b), rest;
    bool negative = (a < 0) != (b < 0);
    int scale = LCH_MAX(a_scale, b_scale); /* of `left`, once it holds the exact result */
    if (operation == LCH_MULTIPLY) {
        multiply(&left, right.low);
        scale = a_scale + b_scale;
    } else if (operation == LCH_DIVIDE) {
        scale = result.scale;
        int places = scale - a_scale + b_scale;
        if (!shift_point(&left, places) || !shift_point(&right, -places))
            return false;
        left = divide_half_up(left, right);
    } else {
        shift_point(&left, scale - a_scale);
        shift_point(&right, scale - b_scale);
    }
    if (operation == LCH_QUOTIENT) {
        left = divide(left, right, &rest);
        scale = 0;
    } else if (operation == LCH_REMAINDER) {
        divide(left, right, &rest);
        left = rest;
        negative = a < 0;
    } else if (operation <= LCH_SUBTRACT) {
        bool opposed = negative != (operation == LCH_SUBTRACT),
             flips = opposed && below(left, right);
        left = !opposed ? plus(left, right) : flips ? minus(right, left) : minus(left, right);
        negative = (a < 0) != flips;
    }
    if (scale > result.scale) {
        huge unit = {0, 1};
        shift_point(&unit, scale - result.scale);
        left = divide_half_up(left, unit);
    }
    lch_wide least, greatest;
    lch_type_range(result, &least, &greatest);
    if (below(magnitude(negative ? least : greatest), left))
        return false;
    *out = negative ? -(lch_wide)left.low : (lch_wide)left.low;
    return true;
}
