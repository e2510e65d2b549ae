#include "file/text/spelling.h"

#include "base/base64.h"
#include "base/calendar.h"
#include "base/system.h"

#include <float.h>
#include <math.h>
#include <stdio.h>

#define LONGEST_NUMBER 96

bool lch_spells_null(lch_span text) {
    text = lch_span_trim(text);
    return text.size == 0 || lch_span_is(text, "NULL") || lch_span_equal(text, lch_span_of("\\N"));
}

/* The everyday number: perhaps a minus, then up to 18 digits with perhaps a point among them. */
typedef struct {
    int64_t unscaled;
    size_t digits, places;
    bool negative;
} short_number;

static inline bool read_short_number(lch_span text, short_number *out) {
    const char *at = text.data, *end = at + text.size, *point = NULL;
    out->negative = at < end && *at == '-';
    at += out->negative;
    size_t size = (size_t)(end - at);
    if (size == 0 || size > 18 || !lch_is_digit(at[0]) || (size > 1 && *at == '0' && at[1] != '.'))
        return false;
    int64_t unscaled = 0;
    for (; at < end; at++) {
        if (lch_is_digit(*at))
            unscaled = unscaled * 10 + (*at - '0');
        else if (*at == '.' && !point && at + 1 < end)
            point = at;
        else
            return false;
    }
    out->unscaled = unscaled;
    out->digits = size - (point != NULL);
    out->places = point ? (size_t)(end - point - 1) : 0;
    return true;
}

static inline bool read_quickly(lch_kind kind, lch_span text, lch_value *out) {
    static const double powers[] = {1,   1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                    1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};
    short_number number;
    if (!read_short_number(text, &number))
        return false;
    if (kind == LCH_DOUBLE) {
        if (number.digits > DBL_DIG)
            return false;
        /* Both numbers are exact, so their quotient is rounded correctly. */
        double size = (double)number.unscaled / powers[number.places];
        *out = LCH_REAL(number.negative ? -size : size);
        return true;
    }
    *out = LCH_INTEGER(number.negative ? -number.unscaled : number.unscaled);
    return number.places == 0 && (kind == LCH_INT64 || number.unscaled <= INT32_MAX);
}

static bool take_prefix(lch_span *text, const char *prefix) {
    size_t size = strlen(prefix);
    if (text->size < size || memcmp(text->data, prefix, size) != 0)
        return false;
    *text = lch_span_after(*text, size);
    return true;
}

/* Rewrites the signs and spaces of typography in ASCII. Only a declared type takes an accountant's
 * (12) and 12- for numbers, since they may be codes. False if the text is not a short one. */
static bool make_ascii(lch_span *text, bool declared, char out[LONGEST_NUMBER]) {
    size_t size = 0;
    if (text->size > LONGEST_NUMBER)
        return false;
    for (lch_span rest = *text; rest.size;) {
        if (take_prefix(&rest, "\u2212"))
            out[size++] = '-';
        else if (take_prefix(&rest, "\u00a0") || take_prefix(&rest, "\u202f"))
            out[size++] = ' ';
        else if (take_prefix(&rest, "\u2019"))
            out[size++] = '\'';
        else
            out[size++] = (rest.size--, *rest.data++);
    }
    *text = lch_span_trim((lch_span){out, size});
    char *start = (char *)text->data;
    if (!declared || text->size < 2)
        return true;
    if (start[0] == '(' && start[text->size - 1] == ')') {
        text->size--;
        start[0] = '-';
    } else if (lch_is_digit(start[0]) && start[text->size - 1] == '-') {
        memmove(start + 1, start, text->size - 1);
        start[0] = '-';
    }
    return true;
}

/* Rewrites a number with a decimal point and no thousands separators, which must be in place. */
static bool make_plain(lch_span *text, lch_number_style style, char out[LONGEST_NUMBER]) {
    char mark = style == LCH_COMMA_NUMBERS ? ',' : '.', grouping = mark == ',' ? '.' : ',';
    size_t size = 0, run = 0;
    bool grouped = false, in_whole_part = true;
    if (text->size > LONGEST_NUMBER)
        return false;
    for (size_t i = 0; i < text->size; i++) {
        char byte = text->data[i];
        if (byte == grouping || byte == ' ' || byte == '\'') {
            bool fits = grouped ? run == 3 : run >= 1 && run <= 3 && text->data[i - run] != '0';
            if (!in_whole_part || !fits)
                return false;
            grouped = true;
            run = 0;
            continue;
        }
        if (lch_is_digit(byte))
            run += in_whole_part;
        else if (i > 0 || byte == mark)
            in_whole_part = false;
        out[size++] = byte == mark ? '.' : byte;
    }
    *text = (lch_span){out, size};
    return !grouped || run == 3;
}

/* The digits before any exponent, without the zeros at either end. */
static lch_span significant_digits(lch_span number, char *out) {
    size_t size = 0;
    for (size_t i = 0; i < number.size && (number.data[i] | 0x20) != 'e'; i++)
        if (lch_is_digit(number.data[i]) && (size > 0 || number.data[i] != '0'))
            out[size++] = number.data[i];
    while (size > 0 && out[size - 1] == '0')
        size--;
    return (lch_span){out, size};
}

/* Whether the double gives back every digit: in its shortest form, or rounded to as many. */
static bool keeps_digits(lch_span text, double value) {
    char written[LONGEST_NUMBER], kept[LONGEST_NUMBER + 16], printed[LONGEST_NUMBER + 16];
    lch_span digits = significant_digits(text, written);
    bool whole = !memchr(text.data, '.', text.size) && !memchr(text.data, 'e', text.size) &&
                 !memchr(text.data, 'E', text.size);
    if (whole)
        return !isfinite(value) || fabs(value) < 0x1p53; /* beyond that it is an id */
    if (digits.size == 0 || (digits.size <= DBL_DIG && fabs(value) >= DBL_MIN))
        return true;
    lch_span shortest = {printed, lch_format_double(printed, value)};
    if (lch_span_equal(significant_digits(shortest, kept), digits))
        return true;
    snprintf(printed, sizeof printed, "%.*e", (int)digits.size - 1, value);
    return lch_span_equal(significant_digits(lch_span_of(printed), kept), digits);
}

/* 12E4 is more often a code than a number, which would be written 1.2E5. */
static bool is_code_with_e(lch_span text) {
    size_t digits = 0;
    while (digits < text.size && lch_is_digit(text.data[digits]))
        digits++;
    return digits > 1 && digits + 1 < text.size && (text.data[digits] | 0x20) == 'e' &&
           lch_is_digit(text.data[digits + 1]);
}

/* A plus and leading zeros belong to codes and telephone numbers. */
static bool read_inferred_number(lch_kind kind, lch_span text, lch_value *out) {
    size_t first = text.size > 0 && text.data[0] == '-';
    if (text.size == first || text.size > LONGEST_NUMBER || text.data[0] == '+' ||
        (text.data[first] == '0' && text.size > first + 1 && lch_is_digit(text.data[first + 1])))
        return false;
    *out = (lch_value){.present = true};
    if (kind == LCH_INT64)
        return lch_parse_int64(text, &out->integer);
    return !is_code_with_e(text) && lch_parse_double(text, &out->real) &&
           keeps_digits(text, out->real);
}

static bool read_declared(lch_type type, lch_span text, lch_value *out) {
    char whole[LCH_NUMBER_TEXT];
    lch_wide unscaled;
    int scale;
    /* Spreadsheets and data frames write 12.0 for 12. */
    if (lch_is_integer(type) && lch_parse_decimal(text, &unscaled, &scale) &&
        lch_decimal_rescale(&unscaled, scale, 0))
        text = (lch_span){whole, lch_format_decimal(whole, unscaled, 0)};
    lochan_error ignored;
    return lch_value_parse(NULL, type, text, out, &ignored) == LOCHAN_OK;
}

static inline bool read_ascii_number(const lch_spelling *spelling, lch_span text, lch_value *out) {
    lch_kind kind = spelling->type.kind;
    char plain[LONGEST_NUMBER];
    bool quick = kind == LCH_INT64 || kind == LCH_DOUBLE || kind == LCH_INT32;
    if (spelling->numbers != LCH_PLAIN_NUMBERS && !make_plain(&text, spelling->numbers, plain))
        return false;
    if (quick && read_quickly(kind, text, out))
        return true;
    return spelling->declared ? read_declared(spelling->type, text, out)
                              : read_inferred_number(kind, text, out);
}

static bool read_number(const lch_spelling *spelling, lch_span text, lch_value *out) {
    char ascii[LONGEST_NUMBER];
    return read_ascii_number(spelling, text, out) ||
           (make_ascii(&text, spelling->declared, ascii) && read_ascii_number(spelling, text, out));
}

static bool read_moment(const lch_spelling *spelling, lch_span text, lch_value *out) {
    lch_type type = spelling->type;
    int64_t per_second = type.kind == LCH_DATE ? 1 : lch_ticks_per_second(type);
    lch_moment moment;
    if (!lch_parse_moment(text, spelling->dates, per_second, &moment))
        return false;
    if (type.kind == LCH_DATE) {
        int64_t days = moment.ticks / LCH_SECONDS_PER_DAY;
        *out = LCH_INTEGER(days);
        return moment.ticks % LCH_SECONDS_PER_DAY == 0 && days == (int32_t)days &&
               (spelling->declared || !moment.has_time);
    }
    *out = LCH_INTEGER(moment.ticks);
    return spelling->declared || moment.has_zone == type.zoned;
}

static bool read_bytes(lch_type type, lch_span text, lch_buffer *scratch, lch_value *out) {
    char uuid[16];
    scratch->size = 0;
    if (type.kind == LCH_UUID ? !lch_uuid_parse(text, uuid) : !lch_base64_decode(scratch, text))
        return false;
    if (type.kind == LCH_UUID)
        lch_buffer_add(scratch, uuid, sizeof uuid);
    *out = LCH_BYTES(lch_buffer_span(scratch));
    return !scratch->failed && (type.kind == LCH_BINARY || scratch->size == lch_type_width(type));
}

bool lch_spelling_read(const lch_spelling *spelling, lch_span text, lch_buffer *scratch,
                       lch_value *out) {
    lch_type type = spelling->type;
    if (text.size > 0 && (text.data[0] <= ' ' || text.data[text.size - 1] <= ' '))
        text = lch_span_trim(text);
    if (lch_is_number(type))
        return read_number(spelling, text, out);
    if (type.kind == LCH_DATE || type.kind == LCH_TIMESTAMP)
        return read_moment(spelling, text, out);
    if (type.kind >= LCH_BINARY)
        return read_bytes(type, text, scratch, out);
    if (spelling->declared)
        return type.kind != LCH_NULL && read_declared(type, text, out);
    *out = LCH_INTEGER(lch_span_is(text, "true"));
    return out->integer || lch_span_is(text, "false");
}
