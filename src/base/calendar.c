#include "base/calendar.h"

const char *const lch_month_names[12] = {"January",   "February", "March",    "April",
                                         "May",       "June",     "July",     "August",
                                         "September", "October",  "November", "December"};

/* Counting years from March puts the leap day last. The calendar repeats every 400 years. */
#define DAYS_PER_ERA 146097
#define MARCH_OF_YEAR_0 (-719468)

static int64_t days_before_year(int64_t year_of_era) {
    return year_of_era * 365 + year_of_era / 4 - year_of_era / 100 + year_of_era / 400;
}

static int64_t days_before_month(int64_t months_from_march) {
    return (153 * months_from_march + 2) / 5;
}

int64_t lch_days_from_date(lch_date date) {
    int64_t year = (int64_t)date.year - (date.month < 3);
    return MARCH_OF_YEAR_0 + lch_floor_div(year, 400) * DAYS_PER_ERA +
           days_before_year(lch_floor_mod(year, 400)) + days_before_month((date.month + 9) % 12) +
           date.day - 1;
}

lch_date lch_date_from_days(int64_t days) {
    int64_t era = lch_floor_div(days - MARCH_OF_YEAR_0, DAYS_PER_ERA);
    int64_t day = days - MARCH_OF_YEAR_0 - era * DAYS_PER_ERA;
    int64_t year = day / 365;
    year -= days_before_year(year) > day;
    day -= days_before_year(year);
    int64_t month = (5 * day + 2) / 153;
    return (lch_date){(int)(era * 400 + year + (month >= 10)), (int)((month + 2) % 12 + 1),
                      (int)(day - days_before_month(month) + 1)};
}

int lch_days_in_month(int year, int month) {
    static const int days[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    return days[month - 1] + (month == 2 && year % 4 == 0 && (year % 100 != 0 || year % 400 == 0));
}

static bool take(lch_span *text, char letter) {
    if (!text->size || text->data[0] != letter)
        return false;
    text->data++, text->size--;
    return true;
}

static bool take_number(lch_span *text, size_t fewest, size_t most, int *out) {
    size_t count = 0;
    *out = 0;
    for (; count < most && text->size && (unsigned)(text->data[0] - '0') <= 9; count++) {
        *out = *out * 10 + (text->data[0] - '0');
        text->data++, text->size--;
    }
    return count >= fewest;
}

static bool take_date(lch_span *text, int64_t *days) {
    bool negative = take(text, '-');
    if (!negative)
        take(text, '+');
    lch_date date;
    if (!take_number(text, 4, 7, &date.year) || !take(text, '-') ||
        !take_number(text, 1, 2, &date.month) || !take(text, '-') ||
        !take_number(text, 1, 2, &date.day))
        return false;
    date.year = negative ? -date.year : date.year;
    if (date.month < 1 || date.month > 12 || date.day < 1 ||
        date.day > lch_days_in_month(date.year, date.month))
        return false;
    *days = lch_days_from_date(date);
    return true;
}

static bool take_fraction(lch_span *text, int64_t per_second, int64_t *ticks) {
    bool any = false;
    for (int digit; take_number(text, 1, 1, &digit); any = true) {
        per_second /= 10;
        if (digit && !per_second)
            return false;
        *ticks += digit * per_second;
    }
    return any;
}

static bool take_time(lch_span *text, int64_t per_second, int64_t *ticks) {
    int hour, minute, second = 0;
    if (!take_number(text, 1, 2, &hour) || !take(text, ':') || !take_number(text, 2, 2, &minute))
        return false;
    bool has_seconds = take(text, ':');
    if ((has_seconds && !take_number(text, 2, 2, &second)) || hour > 23 || minute > 59 ||
        second > 59)
        return false;
    *ticks = (hour * 3600 + minute * 60 + second) * per_second;
    return !(has_seconds && take(text, '.')) || take_fraction(text, per_second, ticks);
}

static bool parse_zone(lch_span text, int *seconds) {
    take(&text, ' ');
    if (lch_span_is(text, "Z") || lch_span_is(text, "UTC") || lch_span_is(text, "GMT"))
        return true;
    bool negative = take(&text, '-');
    int hours, minutes = 0;
    if (!(negative || take(&text, '+')) || !take_number(&text, 1, 2, &hours))
        return false;
    if ((take(&text, ':') || text.size) && !take_number(&text, 2, 2, &minutes))
        return false;
    *seconds = (hours * 3600 + minutes * 60) * (negative ? -1 : 1);
    return !text.size && hours <= 18 && minutes <= 59;
}

bool lch_parse_date(lch_span text, int32_t *days) {
    int64_t wide;
    if (!take_date(&text, &wide) || text.size || wide < INT32_MIN || wide > INT32_MAX)
        return false;
    *days = (int32_t)wide;
    return true;
}

bool lch_parse_time(lch_span text, int64_t per_second, int64_t *ticks) {
    return take_time(&text, per_second, ticks) && !text.size;
}

bool lch_parse_timestamp(lch_span text, int64_t per_second, int64_t *ticks, bool *zoned) {
    int64_t days, time = 0;
    int offset = 0;
    if (!take_date(&text, &days))
        return false;
    if (text.size &&
        !((take(&text, 'T') || take(&text, ' ')) && take_time(&text, per_second, &time)))
        return false;
    if (text.size && !parse_zone(text, &offset))
        return false;
    if (zoned)
        *zoned = text.size != 0;
    lch_wide total = (lch_wide)(days * LCH_SECONDS_PER_DAY - offset) * per_second + time;
    *ticks = (int64_t)total;
    return total == *ticks;
}

static char *put_digits(char *out, int64_t value, int count) {
    for (int i = count; i--; value /= 10)
        out[i] = (char)('0' + value % 10);
    return out + count;
}

size_t lch_format_date(char *out, int64_t days) {
    lch_date date = lch_date_from_days(days);
    char *at = out;
    if (date.year < 0 || date.year > 9999)
        *at++ = date.year < 0 ? '-' : '+';
    int64_t year = date.year < 0 ? -(int64_t)date.year : date.year;
    at = year > 9999 ? at + lch_format_int64(at, year) : put_digits(at, year, 4);
    *at++ = '-';
    at = put_digits(at, date.month, 2);
    *at++ = '-';
    return (size_t)(put_digits(at, date.day, 2) - out);
}

size_t lch_format_time(char *out, int64_t ticks, int64_t per_second) {
    ticks = lch_floor_mod(ticks, LCH_SECONDS_PER_DAY * per_second);
    int64_t seconds = ticks / per_second;
    int64_t nanos = ticks % per_second * (LCH_NANOS_PER_SECOND / per_second);
    char *at = put_digits(out, seconds / 3600, 2);
    *at++ = ':';
    at = put_digits(at, seconds / 60 % 60, 2);
    *at++ = ':';
    at = put_digits(at, seconds % 60, 2);
    if (nanos) {
        *at++ = '.';
        at = nanos % 1000 ? put_digits(at, nanos, 9) : put_digits(at, nanos / 1000, 6);
    }
    return (size_t)(at - out);
}

size_t lch_format_timestamp(char *out, int64_t ticks, int64_t per_second, char separator) {
    size_t size = lch_format_date(out, lch_floor_div(ticks, LCH_SECONDS_PER_DAY * per_second));
    out[size++] = separator;
    return size + lch_format_time(out + size, ticks, per_second);
}
