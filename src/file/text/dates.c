#include "file/text/dates.h"

#include "base/calendar.h"

#define LONGEST_MOMENT 64

lochan_status lch_date_style_of(const char *pattern, lch_date_style *out, lochan_error *err) {
    /* In Spark's letters m is the minute, but people type dd/mm/yyyy and mean the month. */
    size_t year = strcspn(pattern, "yYu"), month = strcspn(pattern, "MmbB");
    size_t day = strcspn(pattern, "dDe");
    if (!pattern[year] || !pattern[month] || !pattern[day] || (year < month) != (year < day) ||
        (year < day && day < month))
        return lch_fail(err, LOCHAN_INVALID,
                        "cannot use the date format '%s': give one such as dd/MM/yyyy, "
                        "MM/dd/yyyy or yyyyMMdd",
                        pattern);
    size_t first = LCH_MIN(year, LCH_MIN(month, day)), last = LCH_MAX(year, LCH_MAX(month, day));
    bool percent = year > 0 && pattern[year - 1] == '%';
    *out = (lch_date_style){
        .order = year < day    ? LCH_YEAR_FIRST
                 : day < month ? LCH_DAY_FIRST
                               : LCH_MONTH_FIRST,
        .short_years = percent ? pattern[year] == 'y' : strspn(pattern + year, "yYu") == 2,
        .compact = first + strcspn(pattern + first, "/.-, ") > last,
    };
    return LOCHAN_OK;
}

/* A number or a month's name. */
typedef struct {
    int value;
    size_t digits; /* 0 for a name */
} date_part;

static lch_span take(lch_span *text, size_t size) {
    lch_span taken = {text->data, size};
    *text = lch_span_after(*text, size);
    return taken;
}

static bool take_digits(lch_span *text, size_t most, date_part *out) {
    *out = (date_part){0};
    for (; out->digits < most && text->size && lch_is_digit(text->data[0]); out->digits++)
        out->value = out->value * 10 + (take(text, 1).data[0] - '0');
    return out->digits > 0;
}

static bool take_month_name(lch_span *text, date_part *out) {
    for (size_t month = 0; month < LCH_COUNT(lch_month_names); month++) {
        const char *name = lch_month_names[month];
        size_t size = 0;
        while (size < text->size && name[size] &&
               lch_ascii_lower(name[size]) == lch_ascii_lower(text->data[size]))
            size++;
        if (size >= 3) {
            take(text, size);
            *out = (date_part){.value = (int)month + 1};
            return true;
        }
    }
    return false;
}

/* Gives the first character of what lies between two parts, or 0. */
static char take_separator(lch_span *text) {
    if (text->size == 0 || !memchr("/-., ", text->data[0], 5))
        return '\0';
    char separator = take(text, 1).data[0];
    if (text->size > 0 && text->data[0] == ' ')
        take(text, 1);
    return separator;
}

static bool take_parts(lch_span *text, lch_date_style style, date_part parts[3], char *separator) {
    char separators[2];
    size_t year_at = style.order == LCH_YEAR_FIRST ? 0 : 2;
    bool named = false;
    for (size_t i = 0; i < 3; i++) {
        size_t most = !style.compact || (i == year_at && !style.short_years) ? 4 : 2;
        if (!take_digits(text, most, &parts[i]) && !take_month_name(text, &parts[i]))
            return false;
        if (style.compact && parts[i].digits && parts[i].digits < most)
            return false;
        named |= parts[i].digits == 0;
        if (i < 2)
            separators[i] = take_separator(text);
    }
    *separator = separators[0];
    return named || (*separator == separators[1] &&
                     (style.compact ? !*separator : *separator && !strchr(", ", *separator)));
}

/* Finds the index of the month, given that the year comes last. */
static bool find_month(const date_part parts[3], char separator, lch_date_style style,
                       size_t *month) {
    if (parts[0].digits == 0 || parts[1].digits == 0)
        *month = parts[1].digits == 0;
    else if (style.order == LCH_DAY_FIRST || style.order == LCH_MONTH_FIRST)
        *month = style.order == LCH_DAY_FIRST;
    else if (separator == '.' || parts[0].value == parts[1].value)
        *month = 1; /* wherever dates have dots, the day comes first */
    else
        return false;
    return true;
}

static bool take_date(lch_span *text, lch_date_style style, lch_date *out) {
    date_part parts[3];
    char separator;
    if (!take_parts(text, style, parts, &separator))
        return false;
    bool year_first =
        parts[0].digits == 4 || (style.order == LCH_YEAR_FIRST && parts[2].digits < 4);
    size_t month = 1;
    if (!year_first && !find_month(parts, separator, style, &month))
        return false;
    date_part year = parts[year_first ? 0 : 2], day = parts[year_first ? 2 : 1 - month];
    if (year.digits == 2 && style.short_years)
        year.value += year.value >= 69 ? 1900 : 2000;
    else if (year.digits != 4)
        return false;
    *out = (lch_date){year.value, parts[month].value, day.value};
    return day.digits >= 1 && day.digits <= 2 && parts[month].digits <= 2 && out->month >= 1 &&
           out->month <= 12 && out->day >= 1 &&
           out->day <= lch_days_in_month(out->year, out->month);
}

/* Appends what follows a date in ISO 8601's form, which has no AM or PM. */
static bool respell_time(lch_span text, char *out, size_t *size) {
    if (!(text.data[0] == 'T' ? take(&text, 1).size : (size_t)take_separator(&text)))
        return false;
    date_part hour;
    if (!take_digits(&text, 2, &hour))
        return false;
    lch_span half = text.size > 2 ? (lch_span){text.data + text.size - 2, 2} : text;
    if (lch_span_is(half, "AM") || lch_span_is(half, "PM")) {
        if (hour.value < 1 || hour.value > 12)
            return false;
        hour.value = hour.value % 12 + (lch_span_is(half, "PM") ? 12 : 0);
        text = lch_span_trim((lch_span){text.data, text.size - 2});
    }
    out[(*size)++] = 'T';
    *size += lch_format_int64(out + *size, hour.value);
    memcpy(out + *size, text.data, text.size);
    *size += text.size;
    return true;
}

bool lch_parse_moment(lch_span text, lch_date_style style, int64_t per_second, lch_moment *out) {
    if (lch_parse_timestamp(text, per_second, &out->ticks, &out->has_zone)) {
        out->has_time = memchr(text.data, ':', text.size);
        return true;
    }
    char iso[LCH_TIME_TEXT + LONGEST_MOMENT];
    lch_date date;
    if (text.size > LONGEST_MOMENT || !take_date(&text, style, &date))
        return false;
    size_t size = lch_format_date(iso, lch_days_from_date(date));
    out->has_time = text.size > 0;
    return (!out->has_time || respell_time(text, iso, &size)) &&
           lch_parse_timestamp((lch_span){iso, size}, per_second, &out->ticks, &out->has_zone);
}
