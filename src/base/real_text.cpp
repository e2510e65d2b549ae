// Reals to and from text. C++ has the only exact conversions that ignore the locale.
extern "C" {
#include "base/number.h"
}

#include <charconv>
#include <cmath>

namespace {

template <typename Real> bool parse(lch_span text, Real *out) {
    const char *first = text.data, *last = text.data + text.size;
    if (text.size > 1 && first[0] == '+' && first[1] != '-')
        first++;
    auto result = std::from_chars(first, last, *out);
    return result.ec == std::errc() && result.ptr == last && last[-1] != ')'; // not "nan(1)"
}

template <typename Real> size_t format(char *out, Real value) {
    if (!std::isfinite(value)) {
        const char *name = std::isnan(value) ? "NaN" : value < 0 ? "-Infinity" : "Infinity";
        memcpy(out, name, strlen(name));
        return strlen(name);
    }
    double size = std::fabs(value);
    bool plain = size == 0 || (size >= 1e-4 && size < 1e16);
    auto style = plain ? std::chars_format::fixed : std::chars_format::scientific;
    char *end = std::to_chars(out, out + LCH_NUMBER_TEXT, value, style).ptr;
    if (plain && !memchr(out, '.', end - out)) {
        *end++ = '.';
        *end++ = '0';
    }
    return end - out;
}

} // namespace

bool lch_parse_double(lch_span text, double *out) {
    return parse(text, out);
}

bool lch_parse_float(lch_span text, float *out) {
    return parse(text, out);
}

size_t lch_format_double(char *out, double value) {
    return format(out, value);
}

size_t lch_format_float(char *out, float value) {
    return format(out, value);
}
