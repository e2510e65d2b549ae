#include "expr/date_pattern.h"

#include "base/calendar.h"

#include <strings.h>

static const char *const day_names[] = {"Monday", "Tuesday",  "Wednesday", "Thursday",
                                        "Friday", "Saturday", "Sunday"};
static const char *const half_names[] = {"AM", "PM"};

/* The letters, in the order of the fields that they stand for. */
static const char letters[] = "yMdHmsShaE";
enum { YEAR, MONTH, DAY, HOUR, MINUTE, SECOND, NANOS, CLOCK_HOUR, HALF, WEEKDAY, FIELDS };

/* A run of one letter, or else one character that stands for itself. */
typedef struct {
    lch_span pattern;
    size_t at;
    bool quoted;
    int field; /* FIELDS for a character */
    int count;
    char character;
} reader;

/* Leaves `count` 0 at the end. */
static lochan_status read_item(reader *item, lochan_error *err) {
    const char *text = item->pattern.data;
    size_t size = item->pattern.size;
    while (item->at < size && text[item->at] == '\'') {
        if (++item->at < size && text[item->at] == '\'')
            break;
        item->quoted = !item->quoted;
    }
    item->field = FIELDS;
    item->count = item->at < size;
    if (!item->count)
        return LOCHAN_OK;
    char c = item->character = text[item->at++];
    if (item->quoted || (c | 0x20) < 'a' || (c | 0x20) > 'z')
        return LOCHAN_OK;
    for (; item->at < size && text[item->at] == c && item->count < 9; item->at++)
        item->count++;
    const char *known = strchr(letters, c);
    if (!known)
        return lch_fail(err, LOCHAN_INVALID,
                        "the date pattern '%.*s' has the letter %c, but only these are known: %s",
                        LCH_SHOW(item->pattern), c, letters);
    item->field = (int)(known - letters);
    return LOCHAN_OK;
}

/* The names that an item uses for the values from 1, and how many there are. */
static size_t names_of(const reader *item, const char *const **names) {
    *names = item->field == HALF      ? half_names
             : item->field == WEEKDAY ? day_names
                                      : lch_month_names;
    if (item->field == MONTH)
        return item->count >= 3 ? LCH_COUNT(lch_month_names) : 0;
    return item->field == HALF ? 2 : item->field == WEEKDAY ? LCH_COUNT(day_names) : 0;
}

static lch_span spelled(const reader *item, const char *name) {
    return (lch_span){name, item->count > 3 ? strlen(name) : LCH_MIN(strlen(name), 3)};
}

static void format_item(lch_buffer *out, const reader *item, const int64_t *fields) {
    const char *const *names;
    if (item->field == FIELDS) {
        lch_buffer_byte(out, item->character);
        return;
    }
    int64_t value = fields[item->field];
    if (names_of(item, &names)) {
        lch_span name = spelled(item, names[value - 1]);
        lch_buffer_add(out, name.data, name.size);
        return;
    }
    if (item->field == YEAR && item->count == 2)
        value = lch_floor_mod(value, 100);
    if (item->field == NANOS)
        value /= (int64_t)lch_power_of_ten(9 - item->count);
    lch_buffer_printf(out, "%.*lld", item->count, (long long)value);
}

lochan_status lch_format_by_pattern(lch_buffer *out, lch_span pattern, lch_type type, int64_t ticks,
                                    lochan_error *err) {
    int64_t days = lch_floor_div(ticks, lch_ticks_per_day(type));
    int64_t nanos = lch_floor_mod(ticks, lch_ticks_per_day(type)) * (type.nanos ? 1 : 1000);
    int64_t seconds = nanos / LCH_NANOS_PER_SECOND, hour = seconds / 3600;
    lch_date date = lch_date_from_days(days);
    const int64_t fields[FIELDS] = {[YEAR] = date.year,
                                    [MONTH] = date.month,
                                    [DAY] = date.day,
                                    [HOUR] = hour,
                                    [MINUTE] = seconds / 60 % 60,
                                    [SECOND] = seconds % 60,
                                    [NANOS] = nanos % LCH_NANOS_PER_SECOND,
                                    [CLOCK_HOUR] = (hour + 11) % 12 + 1,
                                    [HALF] = hour / 12 + 1,
                                    [WEEKDAY] = lch_floor_mod(days + 3, 7) + 1};
    for (reader item = {pattern};;) {
        LCH_TRY(read_item(&item, err));
        if (!item.count)
            return LOCHAN_OK;
        format_item(out, &item, fields);
    }
}

static bool take(lch_span *text, size_t size) {
    *text = lch_span_after(*text, size);
    return true;
}

static bool parse_item(lch_span *text, const reader *item, int64_t *fields) {
    if (item->field == FIELDS)
        return text->size && text->data[0] == item->character && take(text, 1);
    const char *const *names;
    size_t name_count = names_of(item, &names);
    for (size_t i = 0; i < name_count; i++) {
        lch_span name = spelled(item, names[i]);
        fields[item->field] = (int64_t)i + 1;
        if (text->size >= name.size && strncasecmp(text->data, name.data, name.size) == 0)
            return take(text, name.size);
    }
    size_t least = item->field == NANOS ? 1 : (size_t)item->count, digits = 0;
    size_t most = item->count > 1 || item->field == NANOS ? (size_t)item->count
                                                          : (item->field == YEAR ? 4 : 2);
    int64_t value = 0;
    while (digits < LCH_MIN(most, text->size) && (unsigned)(text->data[digits] - '0') < 10)
        value = value * 10 + (text->data[digits++] - '0');
    if (item->field == NANOS)
        value *= (int64_t)lch_power_of_ten(9 - (int)digits);
    fields[item->field] = value + (item->field == YEAR && item->count == 2 ? 2000 : 0);
    return !name_count && digits >= least && take(text, digits);
}

static bool assemble(int64_t *fields, int64_t *micros) {
    if (fields[CLOCK_HOUR] == 0 || fields[CLOCK_HOUR] > 12)
        return false;
    if (fields[CLOCK_HOUR] > 0)
        fields[HOUR] = fields[CLOCK_HOUR] % 12 + (fields[HALF] - 1) * 12;
    lch_date date = {(int)fields[YEAR], (int)fields[MONTH], (int)fields[DAY]};
    if (date.year > 99999 || date.month < 1 || date.month > 12 || date.day < 1 ||
        date.day > lch_days_in_month(date.year, date.month) || fields[HOUR] > 23 ||
        fields[MINUTE] > 59 || fields[SECOND] > 59)
        return false;
    int64_t minutes = (lch_days_from_date(date) * 24 + fields[HOUR]) * 60 + fields[MINUTE];
    *micros = (minutes * 60 + fields[SECOND]) * LCH_MICROS_PER_SECOND + fields[NANOS] / 1000;
    return true;
}

lochan_status lch_parse_by_pattern(lch_span text, lch_span pattern, int64_t *micros,
                                   lochan_error *err) {
    int64_t fields[FIELDS] = {[YEAR] = 1970, [MONTH] = 1, [DAY] = 1, [CLOCK_HOUR] = -1, [HALF] = 1};
    reader item = {pattern};
    lch_span rest = text;
    do
        LCH_TRY(read_item(&item, err));
    while (item.count && parse_item(&rest, &item, fields));
    if (item.count || rest.size || !assemble(fields, micros))
        return lch_fail(err, LOCHAN_INVALID, "%s does not fit the date pattern '%.*s'",
                        lch_show_value(LCH_TYPE(LCH_STRING), &LCH_BYTES(text)).text,
                        LCH_SHOW(pattern));
    return LOCHAN_OK;
}
