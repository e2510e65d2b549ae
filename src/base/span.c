#include "base/span.h"

bool lch_span_is(lch_span span, const char *word) {
    for (size_t i = 0; i < span.size; i++)
        if (!word[i] || lch_ascii_lower(span.data[i]) != lch_ascii_lower(word[i]))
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
