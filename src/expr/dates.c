/* Functions that make, move and convert dates and timestamps. */
#include "base/calendar.h"
#include "base/system.h"
#include "expr/date_pattern.h"
#include "expr/function.h"

#define TIMESTAMP_TYPE ((lch_type){LCH_TIMESTAMP, .zoned = true})

/* No date lies further from the year 0. */
#define MAX_YEAR 6000000

static lochan_status give(const lch_row *in, lch_wide result, lch_value *out, lochan_error *err) {
    lch_wide least, greatest;
    lch_type_range(in->call->type, &least, &greatest);
    if (result < least || result > greatest)
        return lch_fail(err, LOCHAN_INVALID, "overflow: the result of %s for %s does not fit %s",
                        in->call->name,
                        lch_show_value(in->call->arguments[0]->type, in->arguments).text,
                        lch_type_name(in->call->type).text);
    out->integer = (int64_t)result;
    return LOCHAN_OK;
}

/* The first argument plus or minus the second. */
static lochan_status row_days(const lch_row *in, lch_value *out, lochan_error *err) {
    return give(in, in->arguments[0].integer + (lch_wide)in->variant * in->arguments[1].integer,
                out, err);
}

/* The day stays within its new month. A result that is out of range stays out of range. */
static int64_t add_months(int64_t days, int64_t months) {
    lch_date date = lch_date_from_days(days);
    const int64_t limit = INT64_C(24) * MAX_YEAR;
    months = date.year * INT64_C(12) + date.month - 1 + LCH_MAX(LCH_MIN(months, limit), -limit);
    date.year = (int)lch_floor_div(months, 12);
    date.month = (int)lch_floor_mod(months, 12) + 1;
    date.day = LCH_MIN(date.day, lch_days_in_month(date.year, date.month));
    return lch_days_from_date(date);
}

/* add_months(date, months), or add_interval(value, months, days, micros). */
static lochan_status row_shift(const lch_row *in, lch_value *out, lochan_error *err) {
    const lch_value *given = in->arguments;
    int64_t per_day = lch_ticks_per_day(in->call->type);
    lch_wide days = lch_floor_div(given[0].integer, per_day);
    lch_wide ticks = lch_floor_mod(given[0].integer, per_day);
    if (given[1].integer)
        days = add_months((int64_t)days, given[1].integer);
    if (in->count > 2) {
        days += given[2].integer;
        ticks += (lch_wide)given[3].integer * (in->call->type.nanos ? 1000 : 1);
    }
    return give(in, days * per_day + ticks, out, err);
}

/* A date stays a date unless the interval has a time of day. */
static lochan_status bind_shift(lch_arena *arena, lch_expr *call, lochan_error *err) {
    if (!lch_is_literal(call->arguments[3]) || call->arguments[3]->value.integer)
        LCH_TRY(lch_coerce_argument(arena, call, 0, 'T', err));
    return lch_set_type(arena, call, call->arguments[0]->type, err);
}

static lochan_status refuse_interval(lch_arena *arena, lch_expr *call, lochan_error *err) {
    (void)arena, (void)call;
    return lch_fail(err, LOCHAN_INVALID,
                    "an INTERVAL can only be added to or subtracted from a date or timestamp");
}

static lochan_status row_last_day(const lch_row *in, lch_value *out, lochan_error *err) {
    lch_date date = lch_date_from_days(in->arguments->integer);
    date.day = lch_days_in_month(date.year, date.month);
    return give(in, lch_days_from_date(date), out, err);
}

static lochan_status row_make_date(const lch_row *in, lch_value *out, lochan_error *err) {
    long long year = in->arguments[0].integer, month = in->arguments[1].integer;
    long long day = in->arguments[2].integer;
    if (year < -MAX_YEAR || year > MAX_YEAR || month < 1 || month > 12 || day < 1 ||
        day > lch_days_in_month((int)year, (int)month))
        return lch_fail(err, LOCHAN_INVALID, "there is no date %lld-%02lld-%02lld", year, month,
                        day);
    return give(in, lch_days_from_date((lch_date){(int)year, (int)month, (int)day}), out, err);
}

/* In both of these the variant is the number of units in a second. */

static lochan_status row_to_unix(const lch_row *in, lch_value *out, lochan_error *err) {
    (void)err;
    out->integer = lch_floor_div(in->arguments->integer,
                                 lch_ticks_per_second(in->call->arguments[0]->type) / in->variant);
    return LOCHAN_OK;
}

static lochan_status row_from_unix(const lch_row *in, lch_value *out, lochan_error *err) {
    return give(in, (lch_wide)in->arguments->integer * (LCH_MICROS_PER_SECOND / in->variant), out,
                err);
}

static lochan_status bind_clock(lch_arena *arena, lch_expr *call, lochan_error *err) {
    int64_t now = call->value.present ? call->value.integer : lch_wall_clock_ms() * 1000;
    now /= lch_ticks_per_day(TIMESTAMP_TYPE) / lch_ticks_per_day(call->type);
    return lch_become_literal(arena, call, call->type, LCH_INTEGER(now), err);
}

/* unix_timestamp(), unix_timestamp(value) or unix_timestamp(text, pattern) */
static lochan_status bind_unix_timestamp(lch_arena *arena, lch_expr *call, lochan_error *err) {
    const lch_expr *moment = call->argument_count ? call->arguments[0] : NULL;
    if (call->argument_count != 1) {
        lch_expr *inner = lch_arena_copy(arena, call, sizeof *call);
        LCH_NEED(inner);
        LCH_TRY(lch_rebind(arena, inner, moment ? "to_timestamp" : "now", call->arguments,
                           call->argument_count, err));
        moment = inner;
    }
    return lch_rebind(arena, call, "unix_seconds", &moment, 1, err);
}

static lochan_status bind_from_unixtime(lch_arena *arena, lch_expr *call, lochan_error *err) {
    const lch_expr *pair[2] = {NULL, call->arguments[call->argument_count - 1]};
    LCH_TRY(lch_bind_call(arena, "timestamp_seconds", call->arguments, 1, &pair[0], err));
    if (call->argument_count == 1)
        LCH_TRY(lch_bind_literal(arena, LCH_TYPE(LCH_STRING),
                                 LCH_BYTES(lch_span_of("yyyy-MM-dd HH:mm:ss")), &pair[1], err));
    return lch_rebind(arena, call, "date_format", pair, 2, err);
}

static lochan_status row_format(const lch_row *in, lch_value *out, lochan_error *err) {
    (void)out;
    return lch_format_by_pattern(in->text, in->arguments[1].bytes, in->call->arguments[0]->type,
                                 in->arguments[0].integer, err);
}

static lochan_status row_parse(const lch_row *in, lch_value *out, lochan_error *err) {
    int64_t micros;
    LCH_TRY(lch_parse_by_pattern(in->arguments[0].bytes, in->arguments[1].bytes, &micros, err));
    out->integer = in->call->type.kind == LCH_DATE
                       ? lch_floor_div(micros, lch_ticks_per_day(TIMESTAMP_TYPE))
                       : micros;
    return LOCHAN_OK;
}

/* With nothing to parse by a pattern, it is a cast. */
static lochan_status bind_parse(lch_arena *arena, lch_expr *call, lochan_error *err) {
    const lch_expr *value = call->arguments[0];
    if (call->argument_count > 1 && !lch_is_dated(value->type))
        return lch_coerce_argument(arena, call, 0, 's', err);
    LCH_TRY(lch_coerce(arena, &value, call->type, err));
    *call = *value;
    return LOCHAN_OK;
}

const lch_function lch_date_functions[] = {
    {"current_timestamp now", "", 'T', .bind = bind_clock},
    {"current_date", "", 'D', .bind = bind_clock},
    {"to_date", "a|s", 'D', .row = row_parse, .bind = bind_parse},
    {"to_timestamp", "a|s", 'T', .row = row_parse, .bind = bind_parse},
    {"date_format", "Ts", 's', .row = row_format},
    {"make_date", "iii", 'D', .row = row_make_date},
    {"date_add dateadd", "Di", 'D', 1, .row = row_days},
    {"date_sub", "Di", 'D', -1, .row = row_days},
    {"datediff date_diff", "DD", 'I', -1, .row = row_days},
    {"add_months", "Di", 'D', .row = row_shift},
    {"add_interval", "tiii", .row = row_shift, .bind = bind_shift},
    {"interval", "|a*", .bind = refuse_interval},
    {"last_day", "D", 'D', .row = row_last_day},
    {"unix_seconds", "T", 'i', 1, .row = row_to_unix},
    {"unix_millis", "T", 'i', 1000, .row = row_to_unix},
    {"unix_micros", "T", 'i', 1000000, .row = row_to_unix},
    {"timestamp_seconds", "i", 'T', 1, .row = row_from_unix},
    {"timestamp_millis", "i", 'T', 1000, .row = row_from_unix},
    {"timestamp_micros", "i", 'T', 1000000, .row = row_from_unix},
    {"unix_timestamp", "|as", .bind = bind_unix_timestamp},
    {"from_unixtime", "i|s", .bind = bind_from_unixtime},
    {0},
};
