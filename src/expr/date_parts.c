/* Parts of dates and times, and rounding down to them. Filters prune through all of these. */
#include "base/calendar.h"
#include "expr/function.h"

typedef enum {
    YEAR,
    QUARTER,
    MONTH,
    WEEK,
    DAY,
    HOUR,
    MINUTE,
    SECOND,
    MILLISECOND,
    MICROSECOND,
    DAY_OF_WEEK, /* Sunday is 1 */
    WEEKDAY,     /* Monday is 0 */
    DAY_OF_YEAR,
    FOREVER
} unit;

static const struct unit_facts {
    const char *words;
    const char *function; /* the one that extracts it */
    unit cycle;           /* within one of these the part only grows */
    int64_t per_day;      /* for a day and below */
} units[] = {
    [YEAR] = {"YEAR YEARS YYYY YY Y", "year", FOREVER},
    [QUARTER] = {"QUARTER QTR", "quarter", YEAR},
    [MONTH] = {"MONTH MONTHS MON MM", "month", YEAR},
    [WEEK] = {"WEEK WEEKS W", "weekofyear", WEEK},
    [DAY] = {"DAY DAYS DD D", "day", MONTH, 1},
    [HOUR] = {"HOUR HOURS H", "hour", DAY, 24},
    [MINUTE] = {"MINUTE MINUTES MIN", "minute", HOUR, 1440},
    [SECOND] = {"SECOND SECONDS SEC S", "second", MINUTE, LCH_SECONDS_PER_DAY},
    [MILLISECOND] = {"MILLISECOND", NULL, SECOND, LCH_SECONDS_PER_DAY * 1000},
    [MICROSECOND] = {"MICROSECOND", NULL, SECOND, LCH_SECONDS_PER_DAY * 1000000},
    [DAY_OF_WEEK] = {"DAYOFWEEK DOW", "dayofweek", DAY},
    [WEEKDAY] = {"WEEKDAY", "weekday", WEEK},
    [DAY_OF_YEAR] = {"DAYOFYEAR DOY", "dayofyear", YEAR},
};

static int64_t weekday_of(int64_t days) {
    return lch_floor_mod(days + 3, 7); /* 1970 began on a Thursday */
}

static int64_t first_day(unit period, int64_t days) {
    if (period == WEEK)
        return days - weekday_of(days);
    lch_date date = lch_date_from_days(days);
    int months = period == YEAR ? 12 : period == QUARTER ? 3 : 1;
    return lch_days_from_date((lch_date){date.year, (date.month - 1) / months * months + 1, 1});
}

/* What a unit is counted in: itself for a day and below, and otherwise days. */
static int64_t ticks_per_step(unit period, lch_type type) {
    return lch_ticks_per_day(type) / LCH_MAX(units[period].per_day, 1);
}

static int64_t part_of(unit part, int64_t steps) {
    switch (part) {
    case YEAR:
        return lch_date_from_days(steps).year;
    case QUARTER:
        return (lch_date_from_days(steps).month + 2) / 3;
    case MONTH:
        return lch_date_from_days(steps).month;
    case WEEK: { /* an ISO week belongs to the year of its Thursday */
        int64_t thursday = first_day(WEEK, steps) + 3;
        return (thursday - first_day(YEAR, thursday)) / 7 + 1;
    }
    case DAY:
        return lch_date_from_days(steps).day;
    case DAY_OF_WEEK:
        return (weekday_of(steps) + 1) % 7 + 1;
    case WEEKDAY:
        return weekday_of(steps);
    case DAY_OF_YEAR:
        return steps - first_day(YEAR, steps) + 1;
    default:
        return lch_floor_mod(steps, part == HOUR ? 24 : 60);
    }
}

static lochan_status fill_part(const lch_operands *in, void *values, lochan_error *err) {
    (void)err;
    unit part = in->call->function->variant;
    int64_t step = ticks_per_step(part, in->arguments[0]->type), steps[LCH_CHUNK];
    int64_t last = 0, result = part_of(part, last); /* neighbours tend to be alike */
    for (size_t start = 0; start < in->rows; start += LCH_CHUNK) {
        size_t count = LCH_MIN(in->rows - start, LCH_CHUNK);
        lch_floor_divide(steps, lch_load_integers(in->arguments[0], start, count, steps), count,
                         step);
        for (size_t i = 0; i < count; i++) {
            if (steps[i] != last)
                result = part_of(part, last = steps[i]);
            ((int32_t *)values)[start + i] = (int32_t)result;
        }
    }
    return LOCHAN_OK;
}

/* The start of the period that some steps lie in. False if the type cannot hold it. */
static bool start_of(unit period, lch_type type, int64_t steps, int64_t *out) {
    if (period < DAY)
        steps = first_day(period, steps);
    return !__builtin_mul_overflow(steps, ticks_per_step(period, type), out) &&
           (type.kind != LCH_DATE || *out >= INT32_MIN);
}

static bool round_down(unit period, lch_type type, int64_t *ticks) {
    return start_of(period, type, lch_floor_div(*ticks, ticks_per_step(period, type)), ticks);
}

static bool map_part(const lch_expr *call, int64_t *least, int64_t *greatest) {
    unit part = call->function->variant, cycle = units[part].cycle;
    lch_type type = call->arguments[0]->type;
    int64_t first = *least, last = *greatest, step = ticks_per_step(part, type);
    if (cycle != FOREVER &&
        (!round_down(cycle, type, &first) || !round_down(cycle, type, &last) || first != last))
        return false;
    *least = part_of(part, lch_floor_div(*least, step));
    *greatest = part_of(part, lch_floor_div(*greatest, step));
    return true;
}

static lochan_status find_unit(const lch_expr *call, size_t index, unit *out, lochan_error *err) {
    lch_span word;
    LCH_TRY(lch_literal_text(call, index, &word, err));
    for (*out = YEAR; *out < FOREVER; (*out)++)
        if (lch_word_among(word, units[*out].words))
            return LOCHAN_OK;
    return lch_fail(err, LOCHAN_INVALID, "'%.*s' is not a unit such as YEAR, MONTH, DAY or HOUR",
                    LCH_SHOW(word));
}

static lochan_status fail_unit(const lch_expr *call, unit given, lochan_error *err) {
    const char *words = units[given].words;
    return lch_fail(err, LOCHAN_INVALID, "'%s' does not take the unit %.*s", call->name,
                    (int)strcspn(words, " "), words);
}

static lochan_status row_exact_second(const lch_row *in, lch_value *out, lochan_error *err) {
    (void)err;
    int64_t per_second = lch_ticks_per_second(in->call->arguments[1]->type);
    out->wide = lch_floor_mod(in->arguments[1].integer, 60 * per_second) /
                (per_second / LCH_MICROS_PER_SECOND);
    return LOCHAN_OK;
}

static lochan_status bind_date_part(lch_arena *arena, lch_expr *call, lochan_error *err) {
    unit part;
    LCH_TRY(find_unit(call, 0, &part, err));
    if (!units[part].function)
        return fail_unit(call, part, err);
    if (part != SECOND)
        return lch_rebind(arena, call, units[part].function, call->arguments + 1, 1, err);
    LCH_TRY(lch_coerce_argument(arena, call, 1, 'h', err));
    return lch_set_type(arena, call, lch_decimal_type(8, 6), err);
}

/* date_trunc(unit, timestamp) and trunc(date, unit). The variant is the place of the value. */
static lochan_status bind_truncation(lch_arena *arena, lch_expr *call, lochan_error *err) {
    int place = call->function->variant;
    unit period;
    LCH_TRY(find_unit(call, !place, &period, err));
    if (period > (place ? MICROSECOND : DAY))
        return fail_unit(call, period, err);
    call->prepared = &units[period];
    return lch_set_type(arena, call, call->arguments[place]->type, err);
}

static unit period_of(const lch_expr *truncation) {
    return (unit)((const struct unit_facts *)truncation->prepared - units);
}

static lochan_status fill_truncation(const lch_operands *in, void *values, lochan_error *err) {
    const lch_vector *source = in->arguments[in->call->function->variant];
    unit period = period_of(in->call);
    int64_t steps[LCH_CHUNK], last = 0, result;
    bool fits = start_of(period, source->type, last, &result);
    for (size_t start = 0; start < in->rows; start += LCH_CHUNK) {
        size_t count = LCH_MIN(in->rows - start, LCH_CHUNK);
        lch_floor_divide(steps, lch_load_integers(source, start, count, steps), count,
                         ticks_per_step(period, source->type));
        for (size_t i = 0; i < count; i++) {
            if (steps[i] != last)
                fits = start_of(period, source->type, last = steps[i], &result);
            if (!fits && lch_among(in->wanted, start + i))
                return lch_fail(err, LOCHAN_INVALID, "overflow: the result of %s does not fit %s",
                                in->call->name, lch_type_name(source->type).text);
            steps[i] = result;
        }
        lch_store_integers(values, lch_type_width(source->type), start, count, steps);
    }
    return LOCHAN_OK;
}

static bool map_truncation(const lch_expr *call, int64_t *least, int64_t *greatest) {
    if (!round_down(period_of(call), call->type, least))
        *least = call->type.kind == LCH_DATE ? INT32_MIN : INT64_MIN;
    return round_down(period_of(call), call->type, greatest);
}

const lch_function lch_date_part_functions[] = {
    {"year", "t", 'I', YEAR, fill_part, .map_range = map_part},
    {"quarter", "t", 'I', QUARTER, fill_part, .map_range = map_part},
    {"month", "t", 'I', MONTH, fill_part, .map_range = map_part},
    {"weekofyear", "t", 'I', WEEK, fill_part, .map_range = map_part},
    {"day dayofmonth", "t", 'I', DAY, fill_part, .map_range = map_part},
    {"dayofweek", "t", 'I', DAY_OF_WEEK, fill_part, .map_range = map_part},
    {"weekday", "t", 'I', WEEKDAY, fill_part, .map_range = map_part},
    {"dayofyear", "t", 'I', DAY_OF_YEAR, fill_part, .map_range = map_part},
    {"hour", "h", 'I', HOUR, fill_part, .map_range = map_part},
    {"minute", "h", 'I', MINUTE, fill_part, .map_range = map_part},
    {"second", "h", 'I', SECOND, fill_part, .map_range = map_part},
    {"date_part datepart", "sa", .row = row_exact_second, .bind = bind_date_part},
    {"date_trunc", "sT", 0, 1, fill_truncation, .bind = bind_truncation,
     .map_range = map_truncation},
    {"trunc", "Ds", 0, 0, fill_truncation, .bind = bind_truncation, .map_range = map_truncation},
    {0},
};
