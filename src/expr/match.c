/* LIKE, and the simpler tests that most of its patterns become. */
#include "base/utf8.h"
#include "expr/function.h"

enum { STARTS, ENDS, CONTAINS, LIKE };

static bool holds(int place, lch_span text, lch_span part) {
    if (part.size > text.size || !part.size)
        return !part.size;
    if (place == CONTAINS)
        return memmem(text.data, text.size, part.data, part.size) != NULL;
    return memcmp(text.data + (place == ENDS ? text.size - part.size : 0), part.data, part.size) ==
           0;
}

static bool take_percents(lch_span *pattern) {
    size_t size = pattern->size;
    while (pattern->size && pattern->data[0] == '%')
        *pattern = lch_span_after(*pattern, 1);
    return pattern->size < size;
}

/* A part of a pattern that has no %, and so matches a fixed number of characters. */
typedef struct {
    lch_span pattern;
    char escape;
    size_t characters;
    size_t plain; /* its bytes before the first _ or escape */
} stretch;

/* Stops early if the stretch has over `most` characters, since it then matches nowhere. */
static stretch take_stretch(lch_span *pattern, char escape, size_t most) {
    stretch part = {.escape = escape, .plain = SIZE_MAX};
    size_t at = 0;
    for (; at < pattern->size && pattern->data[at] != '%' && part.characters <= most; at++) {
        if (pattern->data[at] == '_' || pattern->data[at] == escape)
            part.plain = LCH_MIN(part.plain, at);
        at += pattern->data[at] == escape && at + 1 < pattern->size;
        part.characters += !lch_utf8_continues(pattern->data[at]);
    }
    part.pattern = (lch_span){pattern->data, at};
    part.plain = LCH_MIN(part.plain, at);
    *pattern = lch_span_after(*pattern, at);
    return part;
}

/* Takes a match off the start of `text`, if it has one there. */
static bool take_match(lch_span *text, const stretch *part) {
    lch_span rest = *text, pattern = part->pattern;
    for (size_t at = 0; at < pattern.size; at++) {
        bool any = pattern.data[at] == '_';
        at += pattern.data[at] == part->escape && at + 1 < pattern.size;
        if (!rest.size || (!any && rest.data[0] != pattern.data[at]))
            return false;
        rest = lch_span_after(rest, any ? lch_utf8_step(rest) : 1);
    }
    *text = rest;
    return true;
}

static bool take_first_match(lch_span *text, const stretch *part) {
    for (; text->size >= LCH_MAX(part->characters, 1);
         *text = lch_span_after(*text, lch_utf8_step(*text))) {
        const char *found = memmem(text->data, text->size, part->pattern.data, part->plain);
        if (!found)
            return false;
        *text = lch_span_after(*text, (size_t)(found - text->data));
        if (take_match(text, part))
            return true;
    }
    return false;
}

static bool ends_with_match(lch_span text, const stretch *part) {
    size_t start = text.size;
    for (size_t left = part->characters; left && start;)
        left -= !lch_utf8_continues(text.data[--start]);
    text = lch_span_after(text, start);
    return take_match(&text, part);
}

/* The earliest match of each stretch leaves the most text to the rest, so none is tried again. */
static bool is_like(lch_span text, lch_span pattern, char escape) {
    stretch part = take_stretch(&pattern, escape, text.size);
    if (!take_match(&text, &part))
        return false;
    while (take_percents(&pattern)) {
        part = take_stretch(&pattern, escape, text.size);
        if (!pattern.size)
            return ends_with_match(text, &part);
        if (!take_first_match(&text, &part))
            return false;
    }
    return !text.size;
}

static char escape_of(const lch_expr *like) {
    return like->argument_count > 2 ? like->arguments[2]->value.bytes.data[0] : '\\';
}

static lochan_status fill_match(const lch_operands *in, void *values, lochan_error *err) {
    (void)err;
    const lch_vector *texts = in->arguments[0], *patterns = in->arguments[1];
    int variant = in->call->function->variant;
    char escape = escape_of(in->call);
    uint8_t flags[LCH_CHUNK];
    for (size_t start = 0; start < in->rows; start += LCH_CHUNK) {
        size_t count = LCH_MIN(in->rows - start, LCH_CHUNK);
        for (size_t i = 0, row = start; i < count; i++, row++) {
            lch_span text = lch_vector_text(texts, lch_row_in(texts, row));
            lch_span pattern = lch_vector_text(patterns, lch_row_in(patterns, row));
            flags[i] =
                lch_among(in->wanted, row) &&
                (variant == LIKE ? is_like(text, pattern, escape) : holds(variant, text, pattern));
        }
        lch_pack_flags((uint8_t *)values + start / 8, flags, count);
    }
    return LOCHAN_OK;
}

/* Reads a pattern up to its first wildcard into `*plain`, and leaves the rest in it. */
static lochan_status take_plain(lch_arena *arena, lch_span *pattern, char escape, lch_span *plain,
                                lochan_error *err) {
    char *text;
    size_t size = 0, at = 0;
    LCH_NEW(arena, text, pattern->size + 1);
    while (at < pattern->size && pattern->data[at] != '%' && pattern->data[at] != '_') {
        at += pattern->data[at] == escape && at + 1 < pattern->size;
        text[size++] = pattern->data[at++];
    }
    *plain = (lch_span){text, size};
    *pattern = lch_span_after(*pattern, at);
    return LOCHAN_OK;
}

static lochan_status bind_like(lch_arena *arena, lch_expr *call, lochan_error *err) {
    lch_span escape, plain;
    if (call->argument_count > 2) {
        LCH_TRY(lch_literal_text(call, 2, &escape, err));
        if (escape.size != 1 || escape.data[0] == '%' || escape.data[0] == '_')
            return lch_fail(err, LOCHAN_INVALID, "ESCAPE takes one ASCII character, not %% or _");
    }
    const lch_expr *pair[] = {call->arguments[0], call->arguments[1]};
    if (!lch_is_literal(pair[1]) || !pair[1]->value.present)
        return LOCHAN_OK;
    lch_span rest = pair[1]->value.bytes;
    bool open_start = take_percents(&rest);
    LCH_TRY(take_plain(arena, &rest, escape_of(call), &plain, err));
    bool open_end = take_percents(&rest);
    LCH_TRY(lch_bind_literal(arena, LCH_TYPE(LCH_STRING), LCH_BYTES(plain), &pair[1], err));
    if (rest.size) {
        call->prepared = open_start ? NULL : pair[1];
        return LOCHAN_OK;
    }
    static const char *const simpler[2][2] = {{"=", "startswith"}, {"endswith", "contains"}};
    return lch_rebind(arena, call, simpler[open_start][open_end], pair, 2, err);
}

static lochan_status bind_ilike(lch_arena *arena, lch_expr *call, lochan_error *err) {
    const lch_expr **arguments = lch_arguments(call);
    for (size_t i = 0; i < call->argument_count; i++)
        LCH_TRY(lch_bind_call(arena, "lower", &arguments[i], 1, &arguments[i], err));
    return lch_rebind(arena, call, "like", arguments, call->argument_count, err);
}

bool lch_required_prefix(const lch_expr *expr, lch_value *prefix, bool *sufficient) {
    if (!expr->function || expr->function->fill != fill_match)
        return false;
    *sufficient = expr->function->variant == STARTS;
    const lch_expr *literal = *sufficient ? expr->arguments[1] : expr->prepared;
    if (!literal || !lch_is_literal(literal))
        return false;
    *prefix = literal->value;
    return true;
}

const lch_function lch_match_functions[] = {
    {"like", "ss|s", 'b', LIKE, fill_match, .bind = bind_like},
    {"ilike", "ss|s", 'b', .bind = bind_ilike},
    {"startswith starts_with", "xx", 'b', STARTS, fill_match},
    {"endswith ends_with", "xx", 'b', ENDS, fill_match},
    {"contains", "xx", 'b', CONTAINS, fill_match},
    {0},
};
