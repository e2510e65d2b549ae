#include "engine/report/html.h"

#include "base/number.h"

#define LONGEST_TEXT 400

static void add_valid(lch_buffer *out, lch_span text) {
    for (size_t i = 0; i < text.size; i++) {
        unsigned char byte = (unsigned char)text.data[i];
        if (byte < ' ' && byte != '\n' && byte != '\t')
            lch_buffer_string(out, "&#xFFFD;");
        else if (strchr("&<>\"'", byte))
            lch_buffer_printf(out, "&#%d;", byte);
        else
            lch_buffer_byte(out, byte);
    }
}

void lch_html_text(lch_buffer *out, const char *text) {
    lch_span rest = lch_utf8_cut(lch_span_of(text), LONGEST_TEXT);
    bool is_cut = text[rest.size] != '\0';
    for (size_t valid; (valid = lch_utf8_valid_size(rest)) < rest.size;) {
        add_valid(out, (lch_span){rest.data, valid});
        lch_buffer_string(out, "&#xFFFD;");
        rest = (lch_span){rest.data + valid + 1, rest.size - valid - 1};
    }
    add_valid(out, rest);
    lch_buffer_string(out, is_cut ? "&hellip;" : "");
}

void lch_html_count(lch_buffer *out, int64_t count, const char *noun) {
    char digits[LCH_NUMBER_TEXT];
    size_t size = lch_format_int64(digits, count);
    for (size_t i = 0; i < size; i++) {
        if (i && (size - i) % 3 == 0)
            lch_buffer_byte(out, ',');
        lch_buffer_byte(out, digits[i]);
    }
    if (noun)
        lch_buffer_printf(out, " %s%s", noun, count == 1 ? "" : "s");
}

void lch_html_share(lch_buffer *out, int64_t part, int64_t whole) {
    int tenths = whole > 0 ? (int)(1000.0 * (double)part / (double)whole + 0.5) : 0;
    if (part > 0 && tenths == 0)
        lch_buffer_string(out, "under 0.1%");
    else if (part < whole && tenths == 1000)
        lch_buffer_string(out, "over 99.9%");
    else if (tenths % 10)
        lch_buffer_printf(out, "%d.%d%%", tenths / 10, tenths % 10);
    else
        lch_buffer_printf(out, "%d%%", tenths / 10);
}

/* Integers keep the locale's decimal comma out. */
void lch_html_length(lch_buffer *out, const char *property, double share) {
    int thousandths = (int)(LCH_MAX(share, 0) * 100000 + 0.5);
    lch_buffer_printf(out, "%s:%d.%03d%%;", property, thousandths / 1000, thousandths % 1000);
}
