#include "base/number.h"

#include <math.h>

static bool take_sign(lch_span *text) {
    bool negative = text->size && text->data[0] == '-';
    if (negative || (text->size && text->data[0] == '+'))
        text->data++, text->size--;
    return negative;
}

bool lch_parse_int64(lch_span text, int64_t *out) {
    bool negative = take_sign(&text);
    uint64_t size = 0;
    for (size_t i = 0; i < text.size; i++) {
        unsigned digit = (unsigned)(text.data[i] - '0');
        if (digit > 9 || size > INT64_MAX / 10)
            return false;
        size = size * 10 + digit;
    }
    if (!text.size || size > (uint64_t)INT64_MAX + negative)
        return false;
    *out = (int64_t)(negative ? 0 - size : size);
    return true;
}

bool lch_parse_decimal(lch_span text, lch_wide *unscaled, int *scale) {
    bool negative = take_sign(&text), after_point = false, any_digit = false;
    const lch_wide full = lch_power_of_ten(LCH_MAX_PRECISION - 1);
    lch_wide size = 0;
    int64_t places = 0, exponent = 0;
    for (size_t i = 0; i < text.size; i++) {
        char letter = text.data[i];
        if (letter >= '0' && letter <= '9') {
            any_digit = true;
            if (size >= full && after_point && letter == '0')
                continue; /* a trailing zero that there is no room for */
            if (size >= full)
                return false;
            size = size * 10 + (letter - '0');
            places += after_point;
        } else if (letter == '.' && !after_point) {
            after_point = true;
        } else if (letter == 'e' || letter == 'E') {
            lch_span rest = {text.data + i + 1, text.size - i - 1};
            if (!lch_parse_int64(rest, &exponent) || exponent < -1000 || exponent > 1000)
                return false;
            break;
        } else {
            return false;
        }
    }
    places -= exponent;
    for (; places > LCH_MAX_PRECISION && size % 10 == 0; places--)
        size /= 10;
    if (!any_digit || places > LCH_MAX_PRECISION)
        return false;
    if (places < 0 && !lch_decimal_rescale(&size, (int)places, 0))
        return false;
    *unscaled = negative ? -size : size;
    *scale = (int)LCH_MAX(places, 0);
    return lch_decimal_fits(size, LCH_MAX_PRECISION);
}

bool lch_parse_size(lch_span text, int64_t *bytes) {
    static const char *const units[][3] = {
        {"", "b", "bytes"}, {"k", "kb", "kib"}, {"m", "mb", "mib"},
        {"g", "gb", "gib"}, {"t", "tb", "tib"},
    };
    text = lch_span_trim(text);
    size_t digits = 0;
    while (digits < text.size && text.data[digits] >= '.' && text.data[digits] <= '9')
        digits++;
    double amount;
    if (!lch_parse_double((lch_span){text.data, digits}, &amount))
        return false;
    lch_span unit = lch_span_trim(lch_span_after(text, digits));
    for (size_t power = 0; power < LCH_COUNT(units); power++) {
        double total = ldexp(amount, 10 * (int)power);
        for (size_t i = 0; i < LCH_COUNT(units[0]); i++)
            if (lch_span_is(unit, units[power][i]) && total < 0x1p62) {
                *bytes = (int64_t)total;
                return true;
            }
    }
    return false;
}

size_t lch_format_int64(char *out, int64_t value) {
    return lch_format_decimal(out, value, 0);
}

size_t lch_format_decimal(char *out, lch_wide unscaled, int scale) {
    char digits[LCH_NUMBER_TEXT];
    int count = 0;
    lch_unsigned_wide size =
        unscaled < 0 ? 0 - (lch_unsigned_wide)unscaled : (lch_unsigned_wide)unscaled;
    for (; size > UINT64_MAX; size /= 10)
        digits[count++] = (char)('0' + (int)(size % 10));
    for (uint64_t rest = (uint64_t)size; rest || count <= scale; rest /= 10)
        digits[count++] = (char)('0' + rest % 10);
    char *at = out;
    if (unscaled < 0)
        *at++ = '-';
    while (count) {
        if (count == scale)
            *at++ = '.';
        *at++ = digits[--count];
    }
    return (size_t)(at - out);
}

lch_wide lch_power_of_ten(int exponent) {
#define FIVE_POWERS(first) (first), (first)*10, (first)*100, (first)*1000, (first)*10000
#define TEN_POWERS(first) FIVE_POWERS(first), FIVE_POWERS((first)*100000)
#define E10 ((lch_wide)10000000000)
#define E35 (E10 * E10 * E10 * 100000)
    static const lch_wide powers[] = {
        TEN_POWERS((lch_wide)1),
        TEN_POWERS(E10),
        TEN_POWERS(E10 * E10),
        FIVE_POWERS(E10 * E10 * E10),
        E35,
        E35 * 10,
        E35 * 100,
        E35 * 1000,
    };
    return powers[exponent];
}

bool lch_decimal_fits(lch_wide unscaled, int precision) {
    lch_wide limit = lch_power_of_ten(precision);
    return unscaled < limit && unscaled > -limit;
}

bool lch_decimal_rescale(lch_wide *unscaled, int from, int to) {
    if (from == to || *unscaled == 0)
        return true;
    int distance = from < to ? to - from : from - to;
    if (distance > LCH_MAX_PRECISION)
        return false;
    lch_wide factor = lch_power_of_ten(distance);
    if (from < to ? !lch_decimal_fits(*unscaled, LCH_MAX_PRECISION - distance)
                  : *unscaled % factor != 0)
        return false;
    *unscaled = from < to ? *unscaled * factor : *unscaled / factor;
    return true;
}

bool lch_wide_from_bytes(lch_span bytes, lch_wide *out) {
    bool negative = bytes.size && (uint8_t)bytes.data[0] >= 0x80;
    lch_unsigned_wide value = negative ? ~(lch_unsigned_wide)0 : 0;
    for (size_t i = 0; i < bytes.size; i++) {
        if ((uint8_t)(value >> 120) != (negative ? 0xff : 0))
            return false;
        value = value << 8 | (uint8_t)bytes.data[i];
    }
    *out = (lch_wide)value;
    return (*out < 0) == negative;
}

void lch_wide_to_bytes(lch_wide value, size_t size, char *out) {
    for (; size; value >>= 8)
        out[--size] = (char)value;
}

size_t lch_wide_size(lch_wide value) {
    size_t size = 1;
    for (; value > 127 || value < -128; value >>= 8)
        size++;
    return size;
}

size_t lch_decimal_size(int precision) {
    return lch_wide_size(lch_power_of_ten(precision) - 1);
}

float lch_half_to_float(uint16_t half) {
    int exponent = half >> 10 & 31, fraction = half & 1023;
    float size = exponent == 0    ? ldexpf((float)fraction, -24)
                 : exponent != 31 ? ldexpf((float)(fraction + 1024), exponent - 25)
                 : fraction       ? NAN
                                  : INFINITY;
    return half & 0x8000 ? -size : size;
}

uint16_t lch_half_from_double(double value) {
    int sign = signbit(value) ? 0x8000 : 0, exponent;
    double size = fabs(value);
    if (isnan(value) || size >= 65520)
        return (uint16_t)(sign | (isnan(value) ? 0x7e00 : 0x7c00));
    frexp(LCH_MAX(size, 0x1p-14), &exponent);
    /* Rounding up out of the fraction carries into the exponent, as it should. */
    return (uint16_t)(sign |
                      (((exponent + 13) << 10) + (int)nearbyint(ldexp(size, 11 - exponent))));
}
