/* The parts of JSON text, found without parsing them. */
#include "codec/json.h"

/* The closing quote of the string that opens at `at`, or `end`. */
static const char *string_end(const char *at, const char *end) {
    while ((at = memchr(at + 1, '"', (size_t)(end - at - 1)))) {
        const char *escapes = at;
        while (escapes[-1] == '\\')
            escapes--;
        if ((at - escapes) % 2 == 0)
            return at;
    }
    return end;
}

/* The comma that ends the part at `at`, or `end`. NULL if its brackets or quotes do not close. */
static const char *part_end(const char *at, const char *end) {
    size_t depth = 0;
    for (; at < end && (depth || *at != ','); at++) {
        if (*at == '"' && (at = string_end(at, end)) == end)
            return NULL;
        if (*at == '{' || *at == '[')
            depth++;
        else if ((*at == '}' || *at == ']') && depth-- == 0)
            return NULL;
    }
    return depth ? NULL : at;
}

static lch_span trimmed(const char *start, const char *end) {
    return lch_span_trim((lch_span){start, (size_t)(end - start)});
}

static bool take_key(lch_json_part *part) {
    const char *start = part->value.data, *end = start + part->value.size;
    if (*start != '"')
        return false;
    const char *quote = string_end(start, end);
    part->key = (lch_span){start + 1, (size_t)(quote - start - 1)};
    lch_span rest = trimmed(quote + 1, end);
    if (rest.size < 2 || rest.data[0] != ':')
        return false;
    part->value = trimmed(rest.data + 1, end);
    return true;
}

lochan_status lch_json_split(lch_arena *arena, lch_span text, char opening, lch_json_part **parts,
                             size_t *count, lochan_error *err) {
    *parts = NULL;
    *count = 0;
    text = lch_span_trim(text);
    bool is_object = opening == '{';
    if (text.size < 2 || text.data[0] != opening ||
        text.data[text.size - 1] != (is_object ? '}' : ']'))
        return lch_fail(err, LOCHAN_CORRUPT, "invalid JSON: expected a whole %s",
                        is_object ? "object" : "array");
    const char *at = text.data + 1, *end = text.data + text.size - 1;
    if (trimmed(at, end).size == 0)
        return LOCHAN_OK;
    while (at <= end) {
        const char *stop = part_end(at, end);
        lch_json_part part = {.value = trimmed(at, stop ? stop : at)};
        if (!part.value.size || (is_object && !take_key(&part)))
            return lch_fail(err, LOCHAN_CORRUPT, "invalid JSON: it is cut short or damaged");
        LCH_PUSH(arena, *parts, *count, part);
        at = stop + 1;
    }
    return LOCHAN_OK;
}
