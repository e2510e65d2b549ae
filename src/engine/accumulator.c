#include "engine/accumulator.h"

#include "base/cpu.h"
#include "column/builder.h"
#include "column/select.h"

#include <math.h>

/* Values are widened this many at a time, so that each aggregate needs one loop per class. */
#define CHUNK 512
#define LANES 8
#define FEW_GROUPS 32

typedef struct {
    union {
        lch_wide wide; /* also the sum of integers, which thus overflows only at the end */
        int64_t integer;
        struct {
            double real, lost; /* what rounding took from the sum */
        };
        lch_span text; /* owned */
    };
    int64_t count;
} cell;

static cell *cells_of(const lch_accumulator *self) {
    return (cell *)self->cells.data;
}

static size_t group_count(const lch_accumulator *self) {
    return self->cells.size / sizeof(cell);
}

static bool is_extreme(lch_aggregate_kind kind) {
    return kind == LCH_MINIMUM || kind == LCH_MAXIMUM;
}

static bool is_count(lch_aggregate_kind kind) {
    return kind == LCH_COUNT_ROWS || kind == LCH_COUNT_VALUES;
}

static lch_type wider_decimal(lch_type input, int digits, int places) {
    int precision = input.kind == LCH_UINT64 ? 20 : input.precision;
    return (lch_type){LCH_DECIMAL, (uint8_t)LCH_MIN(precision + digits, LCH_MAX_PRECISION),
                      (uint8_t)LCH_MIN(input.scale + places, LCH_MAX_PRECISION)};
}

lochan_status lch_aggregate_type(lch_aggregate_kind kind, lch_type input, lch_type *out,
                                 lochan_error *err) {
    static const char *const names[] = {
        [LCH_SUM] = "sum", [LCH_AVERAGE] = "avg", [LCH_MINIMUM] = "min", [LCH_MAXIMUM] = "max"};
    if (is_count(kind))
        *out = LCH_TYPE(LCH_INT64);
    else if (is_extreme(kind) ? lch_is_nested(input)
                              : !lch_is_number(input) && input.kind != LCH_NULL)
        return lch_fail(err, LOCHAN_INVALID, "%s() does not apply to %s", names[kind],
                        lch_type_name(input).text);
    else if (is_extreme(kind))
        *out = input;
    else if (lch_class_of(input) == LCH_AS_WIDE)
        *out = kind == LCH_SUM ? wider_decimal(input, 10, 0) : wider_decimal(input, 4, 4);
    else
        *out = LCH_TYPE(kind == LCH_SUM && lch_is_integer(input) ? LCH_INT64 : LCH_DOUBLE);
    return LOCHAN_OK;
}

lochan_status lch_accumulator_grow(lch_accumulator *self, size_t groups, lochan_error *err) {
    size_t extra = groups * sizeof(cell) - self->cells.size;
    char *room;
    LCH_NEED(room = lch_buffer_reserve(&self->cells, extra));
    memset(room, 0, extra);
    self->cells.size += extra;
    return LOCHAN_OK;
}

void lch_accumulator_free(lch_accumulator *self) {
    for (size_t i = 0; is_extreme(self->kind) && lch_class_of(self->input) == LCH_AS_BYTES &&
                       i < group_count(self);
         i++)
        lch_free((void *)cells_of(self)[i].text.data);
    lch_buffer_free(&self->cells);
}

static inline void add_real(cell *to, double value) {
    double sum = to->real + value, taken = sum - to->real;
    to->lost += (to->real - (sum - taken)) + (value - taken);
    to->real = sum;
}

static inline bool real_before(double a, double b) {
    return a < b || (isnan(b) && !isnan(a));
}

/* The rows of a chunk that are not NULL. */
typedef struct {
    size_t count;
    const uint32_t *groups;
    union {
        const int64_t *integers;
        const double *reals;
    };
    uint32_t kept_groups[CHUNK];
    union {
        LCH_ALIGNED int64_t integers[CHUNK];
        double reals[CHUNK];
    } widened;
} chunk;

#define WIDEN(type, member)                                                                        \
    for (size_t i = 0; i < count; i++)                                                             \
    to->widened.member[i] = ((const type *)narrow)[i]

LCH_INLINE void widen_loop(const lch_vector *vector, size_t start, size_t count, chunk *to) {
    lch_kind kind = vector->type.kind;
    uint32_t room[CHUNK];
    to->integers = to->widened.integers;
    if (lch_type_width(vector->type) == sizeof(int64_t)) {
        to->integers = lch_vector_run(vector, start, count, &to->widened);
    } else if (kind == LCH_INT32 || kind == LCH_DATE || kind == LCH_FLOAT) {
        const void *narrow = lch_vector_run(vector, start, count, room);
        if (kind == LCH_FLOAT)
            WIDEN(float, reals);
        else
            WIDEN(int32_t, integers);
    } else {
        for (size_t i = 0; i < count; i++) /* a real's bits are copied as an integer's */
            to->widened.integers[i] = lch_vector_value(vector, start + i).integer;
    }
}
LCH_TWINS(widen, widen_loop, (const lch_vector *vector, size_t start, size_t count, chunk *to),
          (vector, start, count, to))

static void load_chunk(const lch_vector *vector, const uint32_t *groups, size_t start, chunk *out) {
    size_t count = LCH_MIN(vector->length - start, CHUNK), kept = 0;
    widen(vector, start, count, out);
    out->count = count;
    out->groups = groups ? groups + start : NULL;
    if (!vector->validity)
        return;
    for (size_t i = 0; i < count; i++) {
        memmove(&out->widened.integers[kept], &out->integers[i], sizeof(int64_t));
        out->kept_groups[kept] = groups ? groups[start + i] : 0;
        kept += lch_bit(vector->validity, start + i);
    }
    out->count = kept;
    out->integers = out->widened.integers;
    out->groups = groups ? out->kept_groups : NULL;
}

LCH_INLINE void sum_reals_loop(const chunk *from, cell *to) {
    double lanes[LANES] = {0};
    size_t whole = from->count / LANES * LANES;
    for (size_t i = 0; i < whole; i += LANES)
        for (size_t lane = 0; lane < LANES; lane++)
            lanes[lane] += from->reals[i + lane];
    for (size_t i = whole; i < from->count; i++)
        add_real(to, from->reals[i]);
    for (size_t lane = 0; lane < LANES; lane++)
        add_real(to, lanes[lane]);
}
LCH_TWINS(sum_reals, sum_reals_loop, (const chunk *from, cell *to), (from, to))

/* The halves of each value are summed apart, so that no lane can overflow. */
LCH_INLINE void sum_integers_loop(const chunk *from, cell *to) {
    int64_t high = 0, low = 0;
    for (size_t i = 0; i < from->count; i++) {
        high += from->integers[i] >> 32;
        low += from->integers[i] & 0xffffffff;
    }
    to->wide += (lch_wide)high * (INT64_C(1) << 32) + low;
}
LCH_TWINS(sum_integers, sum_integers_loop, (const chunk *from, cell *to), (from, to))

static void sum_chunk(const chunk *from, bool real, cell *cells) {
    if (!from->groups) {
        (real ? sum_reals : sum_integers)(from, cells);
        cells->count += (int64_t)from->count;
        return;
    }
    for (size_t i = 0; i < from->count; i++) {
        cell *to = &cells[from->groups[i]];
        if (real)
            add_real(to, from->reals[i]);
        else
            to->wide += from->integers[i];
        to->count++;
    }
}

static void extreme_chunk(const chunk *from, bool real, bool least, cell *cells) {
    for (size_t i = 0; i < from->count; i++) {
        cell *to = &cells[from->groups ? from->groups[i] : 0];
        if (real) {
            double value = from->reals[i];
            if (!to->count || (least ? real_before(value, to->real) : real_before(to->real, value)))
                to->real = value;
        } else {
            int64_t value = from->integers[i];
            if (!to->count || (least ? value < to->integer : value > to->integer))
                to->integer = value;
        }
        to->count = 1;
    }
}

static lch_value value_of(const lch_accumulator *self, const cell *from) {
    switch (lch_class_of(self->input)) {
    case LCH_AS_INTEGER:
        return LCH_INTEGER(from->integer);
    case LCH_AS_REAL:
        return LCH_REAL(from->real);
    case LCH_AS_WIDE:
        return LCH_WIDE(from->wide);
    default:
        return LCH_BYTES(from->text);
    }
}

/* Offers a candidate for the least or greatest value. False when memory runs out. */
static bool offer(lch_accumulator *self, cell *to, lch_value value) {
    lch_value best = value_of(self, to);
    int order = to->count ? lch_value_compare(self->input, &value, &best) : 0;
    if (to->count && (self->kind == LCH_MINIMUM ? order >= 0 : order <= 0))
        return true;
    to->count = 1;
    if (lch_class_of(self->input) != LCH_AS_BYTES) {
        to->wide = value.wide;
        return true;
    }
    char *copy = lch_alloc(value.bytes.size);
    if (!copy)
        return false;
    lch_free((void *)to->text.data);
    self->text_bytes += value.bytes.size - to->text.size;
    to->text =
        (lch_span){value.bytes.size ? memcpy(copy, value.bytes.data, value.bytes.size) : copy,
                   value.bytes.size};
    return true;
}

/* Gives whether a sum overflowed. */
LCH_INLINE bool sum_decimal_chunk(const void *values, const uint32_t *groups, size_t count,
                                  cell *restrict cells) {
    bool overflowed = false;
    for (size_t i = 0; i < count; i++) {
        cell *to = &cells[groups ? groups[i] : 0];
        overflowed |= __builtin_add_overflow(to->wide, lch_decimal_at(values, i), &to->wide);
        to->count++;
    }
    return overflowed;
}

static void sum_decimals(lch_accumulator *self, const lch_vector *values, const uint32_t *groups) {
    bool is_decimal = values->type.kind == LCH_DECIMAL;
    lch_wide room[CHUNK];
    uint32_t kept_groups[CHUNK];
    for (size_t start = 0; start < values->length; start += CHUNK) {
        size_t count = LCH_MIN(values->length - start, CHUNK);
        const void *run = is_decimal ? lch_vector_run(values, start, count, room) : room;
        const uint32_t *run_groups = groups ? groups + start : NULL;
        for (size_t i = 0; !is_decimal && i < count; i++)
            room[i] = lch_vector_value(values, start + i).wide;
        if (values->validity) {
            size_t kept = 0;
            for (size_t i = 0; i < count; i++) {
                room[kept] = lch_decimal_at(run, i);
                kept_groups[kept] = groups ? run_groups[i] : 0;
                kept += lch_bit(values->validity, start + i);
            }
            count = kept;
            run = room;
            run_groups = kept_groups;
        }
        self->overflowed |= groups ? sum_decimal_chunk(run, run_groups, count, cells_of(self))
                                   : sum_decimal_chunk(run, NULL, count, cells_of(self));
    }
}

static lochan_status add_values(lch_accumulator *self, const lch_vector *values,
                                const uint32_t *groups, lochan_error *err) {
    lch_value_class class = lch_class_of(self->input);
    if (class == LCH_AS_INTEGER || class == LCH_AS_REAL) {
        chunk rows;
        for (size_t start = 0; start < values->length; start += CHUNK) {
            load_chunk(values, groups, start, &rows);
            if (is_extreme(self->kind))
                extreme_chunk(&rows, class == LCH_AS_REAL, self->kind == LCH_MINIMUM,
                              cells_of(self));
            else
                sum_chunk(&rows, class == LCH_AS_REAL, cells_of(self));
        }
    } else if (!is_extreme(self->kind)) {
        sum_decimals(self, values, groups);
    } else {
        for (size_t row = 0; row < values->length; row++)
            if (lch_vector_valid(values, row))
                LCH_NEED(offer(self, &cells_of(self)[groups ? groups[row] : 0],
                               lch_vector_value(values, row)));
    }
    return LOCHAN_OK;
}

static void count_values(cell *cells, const lch_vector *values, const uint32_t *groups) {
    const uint8_t *validity = values->validity;
    if (!groups)
        cells->count += (int64_t)(values->length - values->null_count);
    for (size_t row = 0, rows = groups ? values->length : 0; row < rows; row++)
        cells[groups[row]].count += !validity || lch_bit(validity, row);
}

static lochan_status add_rows(lch_accumulator *self, const lch_vector *values,
                              const uint32_t *groups, lochan_error *err) {
    if (!is_count(self->kind))
        return add_values(self, values, groups, err);
    count_values(cells_of(self), values, groups);
    return LOCHAN_OK;
}

LCH_INLINE void deal_loop(const uint32_t *groups, size_t count, uint32_t *restrict out) {
    for (size_t i = 0; i < count; i++)
        out[i] = groups[i] * LANES + (uint32_t)i % LANES;
}
LCH_TWINS(deal, deal_loop, (const uint32_t *groups, size_t count, uint32_t *out),
          (groups, count, out))

/* With few groups each row would wait for the last one's sum, so rows take turns at several. */
static lochan_status add_in_lanes(lch_accumulator *self, const lch_vector *values,
                                  const uint32_t *groups, lochan_error *err) {
    lch_accumulator lanes = {.kind = self->kind, .input = self->input};
    uint32_t *dealt = lch_alloc_array(values->length, sizeof *dealt);
    lochan_status status;
    LCH_CHECK(LCH_GOT(dealt));
    LCH_CHECK(lch_accumulator_grow(&lanes, group_count(self) * LANES, err));
    deal(groups, values->length, dealt);
    LCH_CHECK(add_rows(&lanes, values, dealt, err));
    for (uint32_t i = 0; i < group_count(&lanes); i++)
        dealt[i] = i / LANES;
    status = lch_accumulator_merge(self, &lanes, dealt, err);
done:
    lch_free(dealt);
    lch_accumulator_free(&lanes);
    return status;
}

lochan_status lch_accumulator_add(lch_accumulator *self, const lch_vector *values,
                                  const uint32_t *groups, lochan_error *err) {
    if (values->null_count == values->length)
        return LOCHAN_OK;
    bool few =
        groups && group_count(self) <= FEW_GROUPS && values->length >= FEW_GROUPS * LANES * 4;
    return (few && !is_extreme(self->kind) ? add_in_lanes : add_rows)(self, values, groups, err);
}

lochan_status lch_accumulator_merge(lch_accumulator *self, const lch_accumulator *other,
                                    const uint32_t *groups, lochan_error *err) {
    self->overflowed |= other->overflowed;
    for (size_t i = 0; i < group_count(other); i++) {
        const cell *from = &cells_of(other)[i];
        cell *to = &cells_of(self)[groups ? groups[i] : 0];
        if (is_extreme(self->kind)) {
            LCH_NEED(!from->count || offer(self, to, value_of(other, from)));
            continue;
        }
        to->count += from->count;
        if (lch_is_real(self->input)) {
            add_real(to, from->real);
            to->lost += from->lost;
        } else {
            self->overflowed |= __builtin_add_overflow(to->wide, from->wide, &to->wide);
        }
    }
    return LOCHAN_OK;
}

/* Rounds half away from zero, without scaling the sum first, which might overflow. */
static bool average_decimal(const cell *from, int places, lch_wide *out) {
    lch_wide rest = from->wide % from->count * lch_power_of_ten(places);
    lch_wide half = rest < 0 ? -(from->count / 2) : from->count / 2;
    *out = from->wide / from->count;
    if (!lch_decimal_rescale(out, 0, places))
        return false;
    *out += (rest + half) / from->count;
    return true;
}

/* False if the result does not fit its type. */
static bool result_of(const lch_accumulator *self, const cell *from, lch_type type,
                      lch_value *out) {
    double divisor = self->kind == LCH_AVERAGE ? (double)from->count : 1;
    if (is_count(self->kind)) {
        *out = LCH_INTEGER(from->count);
    } else if (!from->count) {
        *out = (lch_value){0};
    } else if (is_extreme(self->kind)) {
        *out = value_of(self, from);
    } else if (lch_is_real(self->input)) {
        *out = LCH_REAL((isfinite(from->lost) ? from->real + from->lost : from->real) / divisor);
    } else if (type.kind == LCH_DOUBLE) {
        *out = LCH_REAL((double)from->wide / divisor);
    } else if (type.kind == LCH_INT64) {
        *out = LCH_INTEGER((int64_t)from->wide);
        return out->integer == from->wide;
    } else {
        *out = LCH_WIDE(from->wide);
        return !self->overflowed &&
               (self->kind == LCH_SUM ||
                average_decimal(from, type.scale - self->input.scale, &out->wide)) &&
               lch_decimal_fits(out->wide, type.precision);
    }
    return true;
}

lochan_status lch_accumulator_finish(const lch_accumulator *self, lch_vector **out,
                                     lochan_error *err) {
    lch_builder results = {0};
    lochan_status status;
    LCH_CHECK(lch_aggregate_type(self->kind, self->input, &results.type, err));
    for (size_t i = 0; i < group_count(self); i++) {
        lch_value value;
        if (!result_of(self, &cells_of(self)[i], results.type, &value))
            LCH_CHECK(lch_fail(err, LOCHAN_INVALID,
                               "overflow: a sum does not fit %s. Cast its values to a wider type",
                               lch_type_name(results.type).text));
        lch_builder_value(&results, value);
    }
    status = lch_builder_finish(&results, out, err);
done:
    lch_builder_free(&results);
    return status;
}
