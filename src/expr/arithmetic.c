/* + - * / % and div. Overflow and division by zero are errors. The loops work on every row and only
 * note trouble; a second look tells whether a wanted row had it. */
#include "expr/decimal.h"
#include "expr/function.h"

#include <math.h>

static lochan_status fail_at(const lch_operands *in, size_t row, lochan_error *err) {
    const lch_vector *a = in->arguments[0], *b = in->arguments[1];
    lch_value left = lch_vector_value(a, lch_row_in(a, row));
    lch_value right = lch_vector_value(b, lch_row_in(b, row));
    lch_value_text shown = lch_show_value(a->type, &left);
    if (lch_is_real(b->type) ? right.real == 0 : lch_unscaled(b->type, &right) == 0)
        return lch_fail(err, LOCHAN_INVALID,
                        "division by zero in %s %s 0 (dividing by nullif(x, 0) gives NULL instead)",
                        shown.text, in->call->name);
    return lch_fail(err, LOCHAN_INVALID, "overflow: %s %s %s does not fit %s", shown.text,
                    in->call->name, lch_show_value(b->type, &right).text,
                    lch_type_name(in->call->type).text);
}

/* Gives 1 on trouble. `greatest` is that of the result's type. */
LCH_INLINE uint64_t integer_step(lch_operation operation, int64_t a, int64_t b, int64_t greatest,
                                 int64_t *out) {
    int64_t result;
    uint64_t trouble;
    if (operation == LCH_ADD) {
        result = (int64_t)((uint64_t)a + (uint64_t)b);
        trouble = (uint64_t)((a ^ result) & (b ^ result)) >> 63;
    } else if (operation == LCH_SUBTRACT) {
        result = (int64_t)((uint64_t)a - (uint64_t)b);
        trouble = (uint64_t)((a ^ b) & (a ^ result)) >> 63;
    } else if (operation == LCH_MULTIPLY) {
        trouble = __builtin_mul_overflow(a, b, &result);
    } else if (operation == LCH_REMAINDER) {
        trouble = b == 0;
        result = trouble || b == -1 ? 0 : a % b;
    } else {
        trouble = b == 0 || (b == -1 && a == INT64_MIN);
        result = trouble ? 0 : a / b;
    }
    *out = result;
    return trouble | (result > greatest) | (result < -greatest - 1);
}

#define INTEGER_LOOP(operation)                                                                    \
    for (size_t i = 0; i < count; i++)                                                             \
    any |= integer_step(operation, a[i], b[i], greatest, &out[i])

LCH_INLINE void integer_loop(lch_operation operation, const int64_t *a, const int64_t *b,
                             size_t count, int64_t greatest, int64_t *restrict out, bool *trouble) {
    uint64_t any = 0;
    if (operation == LCH_ADD)
        INTEGER_LOOP(LCH_ADD);
    else if (operation == LCH_SUBTRACT)
        INTEGER_LOOP(LCH_SUBTRACT);
    else if (operation == LCH_MULTIPLY)
        INTEGER_LOOP(LCH_MULTIPLY);
    else
        INTEGER_LOOP(operation);
    *trouble = any;
}
LCH_TWINS(compute_integers, integer_loop,
          (lch_operation operation, const int64_t *a, const int64_t *b, size_t count,
           int64_t greatest, int64_t *out, bool *trouble),
          (operation, a, b, count, greatest, out, trouble))

static lochan_status fill_integers(const lch_operands *in, lch_operation operation, void *values,
                                   lochan_error *err) {
    size_t width = lch_type_width(in->call->type);
    int64_t greatest = INT64_MAX >> (64 - 8 * width);
    LCH_ALIGNED int64_t a_room[LCH_CHUNK], b_room[LCH_CHUNK], results[LCH_CHUNK];
    for (size_t start = 0; start < in->rows; start += LCH_CHUNK) {
        size_t count = LCH_MIN(in->rows - start, LCH_CHUNK);
        const int64_t *a = lch_load_integers(in->arguments[0], start, count, a_room);
        const int64_t *b = lch_load_integers(in->arguments[1], start, count, b_room);
        bool trouble;
        compute_integers(operation, a, b, count, greatest, results, &trouble);
        for (size_t i = 0; trouble && i < count; i++)
            if (lch_among(in->wanted, start + i) &&
                integer_step(operation, a[i], b[i], greatest, &results[i]))
                return fail_at(in, start + i, err);
        lch_store_integers(values, width, start, count, results);
    }
    return LOCHAN_OK;
}

static const double *load_reals(const lch_vector *vector, size_t start, size_t count,
                                double *room) {
    if (vector->length == 1) {
        double value = lch_vector_value(vector, 0).real;
        for (size_t i = 0; i < count; i++)
            room[i] = value;
    } else if (vector->type.kind == LCH_FLOAT) {
        float decoded[LCH_CHUNK];
        const float *singles = lch_vector_run(vector, start, count, decoded);
        for (size_t i = 0; i < count; i++)
            room[i] = singles[i];
    } else {
        return lch_vector_run(vector, start, count, room);
    }
    return room;
}

#define REAL_LOOP(result)                                                                          \
    for (size_t i = 0; i < count; i++)                                                             \
    out[i] = (result)

LCH_INLINE void real_loop(lch_operation operation, const double *a, const double *b, size_t count,
                          double *restrict out) {
    if (operation == LCH_ADD)
        REAL_LOOP(a[i] + b[i]);
    else if (operation == LCH_SUBTRACT)
        REAL_LOOP(a[i] - b[i]);
    else if (operation == LCH_MULTIPLY)
        REAL_LOOP(a[i] * b[i]);
    else if (operation == LCH_DIVIDE)
        REAL_LOOP(a[i] / b[i]);
    else
        REAL_LOOP(fmod(a[i], b[i]));
}
LCH_TWINS(compute_reals, real_loop,
          (lch_operation operation, const double *a, const double *b, size_t count, double *out),
          (operation, a, b, count, out))

/* FLOATs are computed as doubles, which rounds to the same. */
static lochan_status fill_reals(const lch_operands *in, lch_operation operation, void *values,
                                lochan_error *err) {
    bool single = in->call->type.kind == LCH_FLOAT;
    LCH_ALIGNED double a_room[LCH_CHUNK], b_room[LCH_CHUNK], results[LCH_CHUNK];
    for (size_t start = 0; start < in->rows; start += LCH_CHUNK) {
        size_t count = LCH_MIN(in->rows - start, LCH_CHUNK);
        const double *a = load_reals(in->arguments[0], start, count, a_room);
        const double *b = load_reals(in->arguments[1], start, count, b_room);
        for (size_t i = 0; operation >= LCH_DIVIDE && i < count; i++)
            if (b[i] == 0 && lch_among(in->wanted, start + i))
                return fail_at(in, start + i, err);
        compute_reals(operation, a, b, count, single ? results : (double *)values + start);
        for (size_t i = 0; single && i < count; i++)
            ((float *)values)[start + i] = (float)results[i];
    }
    return LOCHAN_OK;
}

/* Where no digit is rounded away, operands of 64 bits need no checks: their result fits. */
typedef struct {
    bool usable;
    int64_t a_factor, b_factor;
} shortcut;

static shortcut plan_shortcut(lch_operation operation, int a_scale, int b_scale, int scale) {
    if (operation == LCH_MULTIPLY)
        return (shortcut){.usable = scale == a_scale + b_scale};
    if (operation > LCH_MULTIPLY || scale != LCH_MAX(a_scale, b_scale) ||
        scale - LCH_MIN(a_scale, b_scale) > 18)
        return (shortcut){0};
    int64_t b_factor = (int64_t)lch_power_of_ten(scale - b_scale);
    return (shortcut){true, (int64_t)lch_power_of_ten(scale - a_scale),
                      operation == LCH_SUBTRACT ? -b_factor : b_factor};
}

static const void *load_decimals(const lch_vector *vector, size_t start, size_t count,
                                 lch_wide *room) {
    if (vector->length > 1)
        return lch_vector_run(vector, start, count, room);
    lch_wide value = lch_vector_value(vector, 0).wide;
    for (size_t i = 0; i < count; i++)
        room[i] = value;
    return room;
}

/* False if an operand takes more than 64 bits. */
static bool take_shortcut(lch_operation operation, shortcut quick, const void *lefts,
                          const void *rights, size_t count, lch_wide *restrict out) {
    for (size_t i = 0; i < count; i++) {
        lch_wide a = lch_decimal_at(lefts, i), b = lch_decimal_at(rights, i);
        int64_t short_a = (int64_t)a, short_b = (int64_t)b;
        if (a != short_a || b != short_b)
            return false;
        out[i] = operation == LCH_MULTIPLY
                     ? (lch_wide)short_a * short_b
                     : (lch_wide)short_a * quick.a_factor + (lch_wide)short_b * quick.b_factor;
    }
    return true;
}

static lochan_status fill_decimals(const lch_operands *in, lch_operation operation, void *values,
                                   lochan_error *err) {
    const lch_vector *left = in->arguments[0], *right = in->arguments[1];
    lch_type type = in->call->type;
    shortcut quick = plan_shortcut(operation, left->type.scale, right->type.scale, type.scale);
    LCH_ALIGNED lch_wide a_room[LCH_CHUNK], b_room[LCH_CHUNK];
    for (size_t start = 0; start < in->rows; start += LCH_CHUNK) {
        size_t count = LCH_MIN(in->rows - start, LCH_CHUNK);
        const void *a = load_decimals(left, start, count, a_room);
        const void *b = load_decimals(right, start, count, b_room);
        if (quick.usable &&
            take_shortcut(operation, quick, a, b, count, (lch_wide *)values + start))
            continue;
        for (size_t i = 0, row = start; i < count; i++, row++) {
            lch_wide result = 0;
            if (lch_among(in->wanted, row) &&
                !lch_decimal_compute(operation, lch_decimal_at(a, i), left->type.scale,
                                     lch_decimal_at(b, i), right->type.scale, type, &result))
                return fail_at(in, row, err);
            if (operation == LCH_QUOTIENT)
                ((int64_t *)values)[row] = (int64_t)result;
            else
                ((lch_wide *)values)[row] = result;
        }
    }
    return LOCHAN_OK;
}

static lochan_status fill_arithmetic(const lch_operands *in, void *values, lochan_error *err) {
    lch_operation operation = in->call->function->variant;
    if (in->arguments[0]->type.kind == LCH_DECIMAL)
        return fill_decimals(in, operation, values, err);
    if (lch_is_real(in->call->type))
        return fill_reals(in, operation, values, err);
    return fill_integers(in, operation, values, err);
}

/* A date plus or minus days, or the days between two dates. */
static lochan_status bind_dates(lch_arena *arena, lch_expr *call, lochan_error *err) {
    bool subtracts = call->function->variant == LCH_SUBTRACT;
    bool swap = !subtracts && call->arguments[0]->type.kind != LCH_DATE;
    const lch_expr *pair[] = {call->arguments[swap], call->arguments[!swap]};
    lch_type other = pair[1]->type;
    if (pair[0]->type.kind == LCH_DATE && (lch_is_integer(other) || other.kind == LCH_NULL))
        return lch_rebind(arena, call, subtracts ? "date_sub" : "date_add", pair, 2, err);
    if (subtracts && pair[0]->type.kind == LCH_DATE && other.kind == LCH_DATE)
        return lch_rebind(arena, call, "datediff", pair, 2, err);
    return lch_fail(err, LOCHAN_INVALID,
                    "cannot compute %s %s %s: use an INTERVAL, datediff or unix_timestamp",
                    lch_type_name(call->arguments[0]->type).text, call->name,
                    lch_type_name(call->arguments[1]->type).text);
}

static lochan_status bind_decimals(lch_arena *arena, lch_expr *call, lochan_error *err) {
    const lch_expr **pair = lch_arguments(call);
    for (int side = 0; side < 2; side++) {
        const lch_value *value = &pair[side]->value;
        bool known = lch_is_literal(pair[side]) && value->present;
        LCH_TRY(lch_coerce(arena, &pair[side],
                           lch_decimal_for(pair[side]->type, known ? value : NULL), err));
    }
    return lch_set_type(arena, call,
                        lch_decimal_result(call->function->variant, pair[0]->type, pair[1]->type),
                        err);
}

static lochan_status bind_arithmetic(lch_arena *arena, lch_expr *call, lochan_error *err) {
    const lch_expr **pair = lch_arguments(call);
    lch_operation operation = call->function->variant;
    if (operation <= LCH_SUBTRACT && (lch_is_dated(pair[0]->type) || lch_is_dated(pair[1]->type)))
        return bind_dates(arena, call, err);
    for (int side = 0; side < 2; side++) {
        if (pair[side]->type.kind == LCH_NULL) {
            lch_type other = pair[!side]->type;
            LCH_TRY(lch_coerce(arena, &pair[side],
                               lch_is_number(other) ? other : LCH_TYPE(LCH_INT32), err));
        }
        LCH_TRY(lch_coerce_argument(arena, call, (size_t)side, 'n', err));
    }
    lch_field common;
    LCH_TRY(lch_common_type(arena, pair[0]->field, pair[1]->field, &common, err));
    if (common.type.kind == LCH_DECIMAL)
        return bind_decimals(arena, call, err);
    if (operation == LCH_QUOTIENT && lch_is_real(common.type))
        return lch_wrong_type(call, lch_is_real(pair[1]->type), "integers or decimals", err);
    if (operation == LCH_QUOTIENT || operation == LCH_DIVIDE)
        common.type = LCH_TYPE(operation == LCH_DIVIDE ? LCH_DOUBLE : LCH_INT64);
    for (int side = 0; side < 2 && lch_is_real(common.type); side++)
        if (!lch_is_real(pair[side]->type))
            LCH_TRY(lch_coerce(arena, &pair[side], common.type, err));
    return lch_set_type(arena, call, common.type, err);
}

const lch_function lch_arithmetic_functions[] = {
    {"+", "aa", 0, LCH_ADD, fill_arithmetic, .takes_encoded = true, .bind = bind_arithmetic},
    {"-", "aa", 0, LCH_SUBTRACT, fill_arithmetic, .takes_encoded = true, .bind = bind_arithmetic},
    {"*", "aa", 0, LCH_MULTIPLY, fill_arithmetic, .takes_encoded = true, .bind = bind_arithmetic},
    {"/", "aa", 0, LCH_DIVIDE, fill_arithmetic, .takes_encoded = true, .bind = bind_arithmetic},
    {"% mod", "aa", 0, LCH_REMAINDER, fill_arithmetic, .takes_encoded = true,
     .bind = bind_arithmetic},
    {"div", "aa", 0, LCH_QUOTIENT, fill_arithmetic, .takes_encoded = true, .bind = bind_arithmetic},
    {0},
};
