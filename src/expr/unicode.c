#include "expr/unicode.h"

#include <locale.h>
#include <pthread.h>
#include <wctype.h>

/* The case tables are the C library's. The process's own locale plays no part. */
static locale_t unicode;

static void open_unicode(void) {
    unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
}

static lochan_status change_character(lch_buffer *out, lch_span character, bool upper,
                                      lochan_error *err) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, open_unicode);
    if (!unicode)
        return lch_fail(err, LOCHAN_UNSUPPORTED,
                        "changing the case of text that is not ASCII needs the C.UTF-8 locale");
    wint_t point = lch_utf8_decode(character);
    wint_t changed = upper ? towupper_l(point, unicode) : towlower_l(point, unicode);
    char bytes[4];
    if (changed != point && character.size > 1)
        character = (lch_span){bytes, lch_utf8_encode(changed, bytes)};
    lch_buffer_add(out, character.data, character.size);
    return LOCHAN_OK;
}

lochan_status lch_change_case(lch_buffer *out, lch_span text, bool upper, lochan_error *err) {
    char first = upper ? 'a' : 'A';
    while (text.size) {
        char c = text.data[0];
        size_t size = (uint8_t)c < 0x80 ? 1 : lch_utf8_step(text);
        if ((uint8_t)c < 0x80)
            lch_buffer_byte(out, c >= first && c < first + 26 ? c ^ 0x20 : c);
        else
            LCH_TRY(change_character(out, (lch_span){text.data, size}, upper, err));
        text = lch_span_after(text, size);
    }
    return lch_buffer_status(out, err);
}
