#include "base/span.h"

#include "base/bits.h"

static int ascii_lower(char letter) {
    return letter >= 'A' && letter <= 'Z' ? letter + ('a' - 'A') : letter;
}

bool lch_span_is(lch_span span, const char *word) {
    for (size_t i = 0; i < span.size; i++)
        if (!word[i] || ascii_lower(span.data[i]) != ascii_lower(word[i]))
            return false;
    return !word[span.size];
}

static bool is_space(char letter) {
    return letter == ' ' || (letter >= '\t' && letter <= '\r');
}

lch_span lch_span_trim(lch_span span) {
    while (span.size && is_space(span.data[0]))
        span.data++, span.size--;
    while (span.size && is_space(span.data[span.size - 1]))
        span.size--;
    return span;
}

bool lch_starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool lch_ends_with(const char *text, const char *suffix) {
    size_t size = strlen(text), suffix_size = strlen(suffix);
    return size >= suffix_size && strcmp(text + size - suffix_size, suffix) == 0;
}

static bool continues_character(char byte) {
    return ((uint8_t)byte & 0xc0) == 0x80;
}

/* The size of the character that starts `text`, or 0 if it is not well formed. */
static size_t character_size(const char *text, size_t available) {
    uint8_t lead = (uint8_t)text[0];
    if (lead < 0x80)
        return 1;
    size_t size = lead < 0xc2 ? 0 : lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : lead < 0xf5 ? 4 : 0;
    if (!size || size > available)
        return 0;
    for (size_t i = 1; i < size; i++)
        if (!continues_character(text[i]))
            return 0;
    uint8_t second = (uint8_t)text[1];
    bool overlong = (lead == 0xe0 && second < 0xa0) || (lead == 0xf0 && second < 0x90);
    bool outside_unicode = (lead == 0xed && second > 0x9f) || (lead == 0xf4 && second > 0x8f);
    return overlong || outside_unicode ? 0 : size;
}

static bool is_ascii_block(const char *text) {
    uint64_t bits =
        lch_load64(text) | lch_load64(text + 8) | lch_load64(text + 16) | lch_load64(text + 24);
    return !(bits & 0x8080808080808080ULL);
}

size_t lch_utf8_valid_size(lch_span text) {
    size_t at = 0;
    while (at < text.size) {
        while (text.size - at >= 32 && is_ascii_block(text.data + at))
            at += 32;
        for (size_t stop = LCH_MIN(at + 32, text.size); at < stop;) {
            size_t size = character_size(text.data + at, text.size - at);
            if (!size)
                return at;
            at += size;
        }
    }
    return at;
}

bool lch_utf8_valid(lch_span text) {
    return lch_utf8_valid_size(text) == text.size;
}

size_t lch_utf8_length(lch_span text) {
    size_t length = 0;
    for (size_t i = 0; i < text.size; i++)
        length += !continues_character(text.data[i]);
    return length;
}

lch_span lch_utf8_prefix(lch_span text, size_t code_points) {
    if (text.size <= code_points)
        return text;
    for (size_t i = 0; i < text.size; i++)
        if (!continues_character(text.data[i]) && code_points-- == 0)
            return (lch_span){text.data, i};
    return text;
}

lch_span lch_utf8_cut(lch_span text, size_t max_bytes) {
    if (text.size <= max_bytes)
        return text;
    while (max_bytes && continues_character(text.data[max_bytes]))
        max_bytes--;
    return (lch_span){text.data, max_bytes};
}
