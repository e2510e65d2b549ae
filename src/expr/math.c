/* Functions of numbers. */
#include "expr/function.h"

#include <math.h>

/* More places than any double has digits, on either side of the point. */
#define MAX_PLACES 400

static lochan_status give_exact(const lch_row *in, bool fits, lch_wide unscaled, lch_value *out,
                                lochan_error *err) {
    lch_wide least, greatest;
    lch_type_range(in->call->type, &least, &greatest);
    if (!fits || unscaled < least || unscaled > greatest)
        return lch_fail(err, LOCHAN_INVALID, "overflow: %s(%s) does not fit %s", in->call->name,
                        lch_show_value(in->call->arguments[0]->type, in->arguments).text,
                        lch_type_name(in->call->type).text);
    *out = lch_from_unscaled(in->call->type, unscaled);
    return LOCHAN_OK;
}

enum { NEGATIVE, ABSOLUTE };

static lochan_status row_sign_change(const lch_row *in, lch_value *out, lochan_error *err) {
    if (lch_is_real(in->call->type)) {
        out->real = in->variant == ABSOLUTE ? fabs(in->arguments->real) : -in->arguments->real;
        return LOCHAN_OK;
    }
    lch_wide value = lch_unscaled(in->call->type, in->arguments);
    bool fits = (in->variant == ABSOLUTE && value >= 0) ||
                !__builtin_sub_overflow((lch_wide)0, value, &value);
    return give_exact(in, fits, value, out, err);
}

/* Rounds the digits that people see, so round(2.675D, 2) is 2.68. */
static double round_real(lch_type type, double real, int64_t places) {
    lch_wide digits;
    int scale;
    if (places == 0)
        return round(real) + 0.0;
    if (!lch_real_digits(type, real, &digits, &scale) || scale <= places)
        return real;
    lch_rescale(&digits, scale, places, LCH_HALF_UP);
    char text[2 * LCH_NUMBER_TEXT];
    size_t size = lch_format_decimal(text, digits, 0);
    text[size++] = 'e';
    size += lch_format_int64(text + size, -places);
    double rounded;
    return lch_parse_double((lch_span){text, size}, &rounded) ? rounded : real * INFINITY;
}

static int64_t clamp_places(int64_t places) {
    return LCH_MAX(LCH_MIN(places, MAX_PLACES), -MAX_PLACES);
}

static lochan_status row_round(const lch_row *in, lch_value *out, lochan_error *err) {
    lch_type type = in->call->arguments[0]->type;
    int64_t places = in->count > 1 ? clamp_places(in->arguments[1].integer) : 0;
    double real = in->arguments->real;
    if (lch_is_real(in->call->type)) {
        out->real = round_real(type, real, places);
        return LOCHAN_OK;
    }
    if (lch_is_real(type)) {
        bool fits = fabs(real) < 0x1p100;
        real = in->variant == LCH_UPWARD ? ceil(real) : floor(real);
        return give_exact(in, fits, fits ? (lch_wide)real : 0, out, err);
    }
    lch_wide value = lch_unscaled(type, in->arguments);
    places = LCH_MIN(places, type.scale);
    bool fits = lch_rescale(&value, type.scale, places, in->variant) &&
                lch_rescale(&value, places, in->call->type.scale, LCH_EXACTLY);
    return give_exact(in, fits, value, out, err);
}

static lochan_status bind_round(lch_arena *arena, lch_expr *call, lochan_error *err) {
    lch_type type = call->type;
    if (type.kind != LCH_DECIMAL)
        return call->function->variant == LCH_HALF_UP
                   ? LOCHAN_OK
                   : lch_set_type(arena, call, LCH_TYPE(LCH_INT64), err);
    int places = 0, whole = type.precision - type.scale + 1;
    if (call->argument_count > 1) {
        if (!lch_is_literal(call->arguments[1]))
            return lch_fail(err, LOCHAN_INVALID, "rounding a DECIMAL needs a constant scale");
        places = (int)clamp_places(call->arguments[1]->value.integer);
    }
    int scale = LCH_MAX(LCH_MIN(places, type.scale), 0);
    int precision = LCH_MAX(whole + scale, 1 - places);
    return lch_set_type(arena, call, lch_decimal_type(LCH_MIN(precision, LCH_MAX_PRECISION), scale),
                        err);
}

static double sign_of(double value) {
    return value > 0 ? 1 : value < 0 ? -1 : value;
}

static double to_degrees(double radians) {
    return radians * (180 / M_PI);
}

static double to_radians(double degrees) {
    return degrees * (M_PI / 180);
}

enum { LN, LOG10, LOG2, SQRT, CBRT, EXP, SIN, COS, TAN, ASIN, ACOS, ATAN, SIGN, DEGREES, RADIANS };

static lochan_status row_of_double(const lch_row *in, lch_value *out, lochan_error *err) {
    static double (*const functions[])(double) = {log,  log10, log2,    sqrt,       cbrt,
                                                  exp,  sin,   cos,     tan,        asin,
                                                  acos, atan,  sign_of, to_degrees, to_radians};
    (void)err;
    out->real = functions[in->variant](in->arguments->real);
    out->present = in->variant > LOG2 || !(in->arguments->real <= 0);
    return LOCHAN_OK;
}

/* log(x) or log(base, x) */
static lochan_status row_log(const lch_row *in, lch_value *out, lochan_error *err) {
    (void)err;
    double base = in->arguments[0].real, value = in->arguments[in->count - 1].real;
    out->real = in->count > 1 ? log(value) / log(base) : log(value);
    out->present = !(base <= 0 || value <= 0);
    return LOCHAN_OK;
}

enum { POWER, ATAN2 };

static lochan_status row_of_doubles(const lch_row *in, lch_value *out, lochan_error *err) {
    (void)err;
    out->real = (in->variant == POWER ? pow : atan2)(in->arguments[0].real, in->arguments[1].real);
    return LOCHAN_OK;
}

static lochan_status bind_pi(lch_arena *arena, lch_expr *call, lochan_error *err) {
    return lch_become_literal(arena, call, call->type, LCH_REAL(M_PI), err);
}

const lch_function lch_math_functions[] = {
    {"negative", "n", '=', NEGATIVE, .row = row_sign_change},
    {"abs", "n", '=', ABSOLUTE, .row = row_sign_change},
    {"round", "n|i", '=', LCH_HALF_UP, .row = row_round, .bind = bind_round},
    {"floor", "n", '=', LCH_DOWNWARD, .row = row_round, .bind = bind_round},
    {"ceil ceiling", "n", '=', LCH_UPWARD, .row = row_round, .bind = bind_round},
    {"ln", "d", 'd', LN, .row = row_of_double},
    {"log10", "d", 'd', LOG10, .row = row_of_double},
    {"log2", "d", 'd', LOG2, .row = row_of_double},
    {"sqrt", "d", 'd', SQRT, .row = row_of_double},
    {"cbrt", "d", 'd', CBRT, .row = row_of_double},
    {"exp", "d", 'd', EXP, .row = row_of_double},
    {"sin", "d", 'd', SIN, .row = row_of_double},
    {"cos", "d", 'd', COS, .row = row_of_double},
    {"tan", "d", 'd', TAN, .row = row_of_double},
    {"asin", "d", 'd', ASIN, .row = row_of_double},
    {"acos", "d", 'd', ACOS, .row = row_of_double},
    {"atan", "d", 'd', ATAN, .row = row_of_double},
    {"sign signum", "d", 'd', SIGN, .row = row_of_double},
    {"degrees", "d", 'd', DEGREES, .row = row_of_double},
    {"radians", "d", 'd', RADIANS, .row = row_of_double},
    {"log", "d|d", 'd', .row = row_log},
    {"pow power", "dd", 'd', POWER, .row = row_of_doubles},
    {"atan2", "dd", 'd', ATAN2, .row = row_of_doubles},
    {"pi", "", 'd', .bind = bind_pi},
    {0},
};
