/* Functions of strings. Positions count characters from 1, or bytes in a BINARY. */
#include "base/bits.h"
#include "expr/function.h"
#include "expr/unicode.h"

/* The longest string that a function makes out of shorter ones: far above any real value, and small
 * enough that one mistyped number cannot take the machine's memory. */
#define MAX_MADE_BYTES (256 << 20)

#define SEARCHES_BEFORE_BITMAP 1000 /* which take about as long as clearing it */
#define CODE_POINTS (1 << 21)       /* all that lch_utf8_decode can give */

static void add_span(lch_buffer *out, lch_span text) {
    lch_buffer_add(out, text.data, text.size);
}

/* Where `part` first starts in `text`, or SIZE_MAX. */
static size_t find(lch_span text, lch_span part) {
    if (!part.size)
        return 0;
    const char *found = text.size ? memmem(text.data, text.size, part.data, part.size) : NULL;
    return found ? (size_t)(found - text.data) : SIZE_MAX;
}

static lochan_status check_size(const lch_row *in, lch_wide bytes, lochan_error *err) {
    if (bytes > MAX_MADE_BYTES)
        return lch_fail(err, LOCHAN_INVALID, "the result of %s would be longer than %d MB",
                        in->call->name, MAX_MADE_BYTES >> 20);
    return LOCHAN_OK;
}

static bool counts_bytes(const lch_row *in) {
    return in->call->arguments[0]->type.kind != LCH_STRING;
}

static int64_t length_of(const lch_row *in) {
    lch_span text = in->arguments->bytes;
    return (int64_t)(counts_bytes(in) ? text.size : lch_utf8_length(text));
}

static lochan_status row_length(const lch_row *in, lch_value *out, lochan_error *err) {
    (void)err;
    out->integer = in->variant ? (int64_t)in->arguments->bytes.size : length_of(in);
    return LOCHAN_OK;
}

static lochan_status row_case(const lch_row *in, lch_value *out, lochan_error *err) {
    (void)out;
    return lch_change_case(in->text, in->arguments->bytes, in->variant, err);
}

static lochan_status row_initcap(const lch_row *in, lch_value *out, lochan_error *err) {
    (void)out;
    bool starts_word = true;
    for (lch_span text = in->arguments->bytes; text.size;) {
        lch_span character = {text.data, lch_utf8_step(text)};
        LCH_TRY(lch_change_case(in->text, character, starts_word, err));
        starts_word = character.data[0] == ' ';
        text = lch_span_after(text, character.size);
    }
    return LOCHAN_OK;
}

static lch_span last_character(lch_span text) {
    size_t start = text.size - 1;
    while (start > 0 && lch_utf8_continues(text.data[start]))
        start--;
    return lch_span_after(text, start);
}

/* The characters to trim. Once they have been searched often, they are marked in a bitmap. */
typedef struct {
    lch_span characters;
    lch_buffer *room;
    size_t searches;
    uint8_t *bitmap;
} character_set;

static uint32_t first_point(lch_span text) {
    return lch_utf8_decode((lch_span){text.data, lch_utf8_step(text)});
}

static void fill_bitmap(character_set *set) {
    set->bitmap = (uint8_t *)lch_buffer_reserve(set->room, CODE_POINTS / 8);
    if (!set->bitmap)
        return;
    memset(set->bitmap, 0, CODE_POINTS / 8);
    for (lch_span rest = set->characters; rest.size;
         rest = lch_span_after(rest, lch_utf8_step(rest)))
        lch_bit_put(set->bitmap, first_point(rest), true);
}

static bool is_among(character_set *set, lch_span character) {
    if (set->searches++ == SEARCHES_BEFORE_BITMAP)
        fill_bitmap(set);
    return set->bitmap ? lch_bit(set->bitmap, first_point(character))
                       : find(set->characters, character) != SIZE_MAX;
}

enum { LEFT = 1, RIGHT = 2, TEXT_FIRST = 4 };

/* trim([characters,] text), but btrim(text [, characters]). */
static lochan_status row_trim(const lch_row *in, lch_value *out, lochan_error *err) {
    (void)err;
    size_t place = in->variant & TEXT_FIRST ? 0 : in->count - 1;
    lch_span text = in->arguments[place].bytes;
    character_set unwanted = {in->count > 1 ? in->arguments[!place].bytes : lch_span_of(" "),
                              in->text};
    while ((in->variant & LEFT) && text.size &&
           is_among(&unwanted, (lch_span){text.data, lch_utf8_step(text)}))
        text = lch_span_after(text, lch_utf8_step(text));
    while ((in->variant & RIGHT) && text.size && is_among(&unwanted, last_character(text)))
        text.size -= last_character(text).size;
    out->bytes = text;
    return LOCHAN_OK;
}

/* The first `count` characters or bytes of part of the first argument. */
static lch_span leading(const lch_row *in, lch_span text, lch_wide count) {
    size_t kept = (size_t)LCH_MAX(LCH_MIN(count, (lch_wide)text.size), 0);
    return counts_bytes(in) ? (lch_span){text.data, kept} : lch_utf8_prefix(text, kept);
}

static lochan_status row_substring(const lch_row *in, lch_value *out, lochan_error *err) {
    (void)err;
    lch_span text = in->arguments->bytes;
    lch_wide position = in->arguments[1].integer;
    lch_wide start = position > 0 ? position - 1 : position < 0 ? length_of(in) + position : 0;
    out->bytes = lch_span_after(text, leading(in, text, start).size);
    if (in->count > 2)
        out->bytes = leading(in, out->bytes, in->arguments[2].integer + LCH_MIN(start, 0));
    return LOCHAN_OK;
}

static lochan_status row_end(const lch_row *in, lch_value *out, lochan_error *err) {
    (void)err;
    lch_span text = in->arguments->bytes;
    lch_wide count = in->arguments[1].integer;
    out->bytes = in->variant == LEFT
                     ? leading(in, text, count)
                     : lch_span_after(text, leading(in, text, length_of(in) - count).size);
    return LOCHAN_OK;
}

/* Joins the arguments from `first` on that are not NULL. */
static lochan_status join(const lch_row *in, size_t first, lch_span separator, lochan_error *err) {
    lch_wide size = -(lch_wide)separator.size;
    for (size_t i = first; i < in->count; i++)
        if (in->arguments[i].present)
            size += separator.size + in->arguments[i].bytes.size;
    LCH_TRY(check_size(in, size, err));
    for (size_t i = first, added = 0; i < in->count; i++) {
        if (!in->arguments[i].present)
            continue;
        if (added++ && separator.size)
            add_span(in->text, separator);
        add_span(in->text, in->arguments[i].bytes);
    }
    return LOCHAN_OK;
}

static lochan_status row_concat(const lch_row *in, lch_value *out, lochan_error *err) {
    (void)out;
    return join(in, 0, lch_span_of(""), err);
}

/* BINARY only if all are. */
static lochan_status bind_concat(lch_arena *arena, lch_expr *call, lochan_error *err) {
    bool binary = true;
    for (size_t i = 0; i < call->argument_count; i++)
        binary &= call->arguments[i]->type.kind == LCH_BINARY;
    for (size_t i = 0; i < call->argument_count && !binary; i++)
        LCH_TRY(lch_coerce_argument(arena, call, i, 's', err));
    return lch_set_type(arena, call, call->arguments[0]->type, err);
}

static lochan_status row_concat_ws(const lch_row *in, lch_value *out, lochan_error *err) {
    out->present = in->arguments[0].present;
    return out->present ? join(in, 1, in->arguments[0].bytes, err) : LOCHAN_OK;
}

static lch_wide replaced_size(lch_span text, lch_span old, lch_span with) {
    lch_wide size = text.size;
    for (size_t at; old.size && (at = find(text, old)) != SIZE_MAX;
         text = lch_span_after(text, at + old.size))
        size += (lch_wide)with.size - old.size;
    return size;
}

static lochan_status row_replace(const lch_row *in, lch_value *out, lochan_error *err) {
    (void)out;
    lch_span text = in->arguments[0].bytes, old = in->arguments[1].bytes;
    lch_span with = in->count > 2 ? in->arguments[2].bytes : lch_span_of("");
    if ((lch_wide)text.size * with.size > MAX_MADE_BYTES) /* else it cannot get that long */
        LCH_TRY(check_size(in, replaced_size(text, old, with), err));
    for (size_t at; old.size && (at = find(text, old)) != SIZE_MAX;) {
        add_span(in->text, (lch_span){text.data, at});
        add_span(in->text, with);
        text = lch_span_after(text, at + old.size);
    }
    add_span(in->text, text);
    return LOCHAN_OK;
}

static lochan_status row_reverse(const lch_row *in, lch_value *out, lochan_error *err) {
    (void)out, (void)err;
    for (lch_span text = in->arguments->bytes; text.size; text.size -= last_character(text).size)
        add_span(in->text, last_character(text));
    return LOCHAN_OK;
}

static lochan_status add_copies(const lch_row *in, lch_span text, int64_t count,
                                lochan_error *err) {
    LCH_TRY(check_size(in, (lch_wide)text.size * count, err));
    if (count <= 0 || !text.size)
        return LOCHAN_OK;
    size_t size = text.size * (size_t)count;
    char *copies = lch_buffer_reserve(in->text, size);
    LCH_NEED(copies);
    memcpy(copies, text.data, text.size);
    for (size_t made = text.size; made < size; made *= 2)
        memcpy(copies + made, copies, LCH_MIN(made, size - made));
    in->text->size += size;
    return LOCHAN_OK;
}

static lochan_status row_repeat(const lch_row *in, lch_value *out, lochan_error *err) {
    (void)out;
    return add_copies(in, in->arguments[0].bytes, in->arguments[1].integer, err);
}

static lochan_status row_pad(const lch_row *in, lch_value *out, lochan_error *err) {
    (void)out;
    int64_t width = LCH_MAX(in->arguments[1].integer, 0), missing = width - length_of(in);
    lch_span text = leading(in, in->arguments[0].bytes, width);
    lch_span padding = in->count > 2 ? in->arguments[2].bytes : lch_span_of(" ");
    int64_t each = (int64_t)lch_utf8_length(padding);
    if (in->variant == RIGHT)
        add_span(in->text, text);
    if (missing > 0 && each > 0) {
        LCH_TRY(add_copies(in, padding, missing / each, err));
        add_span(in->text, leading(in, padding, missing % each));
    }
    if (in->variant == LEFT)
        add_span(in->text, text);
    return LOCHAN_OK;
}

/* instr(text, part), but locate(part, text [, start]). */
static lochan_status row_position(const lch_row *in, lch_value *out, lochan_error *err) {
    (void)err;
    bool text_first = in->variant == TEXT_FIRST;
    lch_span text = in->arguments[!text_first].bytes, part = in->arguments[text_first].bytes;
    lch_wide start = in->count > 2 ? in->arguments[2].integer : 1;
    size_t skipped = leading(in, text, start - 1).size,
           at = find(lch_span_after(text, skipped), part);
    out->integer = start < 1 || at == SIZE_MAX
                       ? 0
                       : (int64_t)lch_utf8_length((lch_span){text.data, skipped + at}) + 1;
    return LOCHAN_OK;
}

/* Takes the text up to the next delimiter off `rest`. False if that was the last part. */
static bool take_part(lch_span *rest, lch_span delimiter, lch_span *part) {
    size_t at = delimiter.size ? find(*rest, delimiter) : SIZE_MAX;
    *part = (lch_span){rest->data, LCH_MIN(at, rest->size)};
    *rest = lch_span_after(*rest, at == SIZE_MAX ? rest->size : at + delimiter.size);
    return at != SIZE_MAX;
}

static lochan_status row_split_part(const lch_row *in, lch_value *out, lochan_error *err) {
    lch_span rest = in->arguments[0].bytes, delimiter = in->arguments[1].bytes, part;
    int64_t number = in->arguments[2].integer;
    if (number == 0)
        return lch_fail(err, LOCHAN_INVALID, "split_part counts from 1, or from -1 at the end");
    if (number < 0) {
        number += 2;
        for (lch_span counted = rest; take_part(&counted, delimiter, &part);)
            number++;
    }
    for (bool more = true; more && number > 0; number--) {
        more = take_part(&rest, delimiter, &part);
        if (number == 1)
            out->bytes = part;
    }
    return LOCHAN_OK;
}

static lochan_status row_ascii(const lch_row *in, lch_value *out, lochan_error *err) {
    (void)err;
    lch_span text = in->arguments->bytes;
    out->integer = text.size ? first_point(text) : 0;
    return LOCHAN_OK;
}

static lochan_status row_hex(const lch_row *in, lch_value *out, lochan_error *err) {
    (void)out;
    if (in->call->arguments[0]->type.kind == LCH_INT64) {
        lch_buffer_printf(in->text, "%llX", (unsigned long long)in->arguments->integer);
        return LOCHAN_OK;
    }
    lch_span bytes = in->arguments->bytes;
    LCH_TRY(check_size(in, (lch_wide)2 * bytes.size, err));
    for (size_t i = 0; i < 2 * bytes.size; i++)
        lch_buffer_byte(in->text,
                        "0123456789ABCDEF"[(uint8_t)bytes.data[i / 2] >> (i % 2 ? 0 : 4) & 15]);
    return LOCHAN_OK;
}

static lochan_status bind_hex(lch_arena *arena, lch_expr *call, lochan_error *err) {
    return lch_coerce_argument(arena, call, 0, lch_is_number(call->arguments[0]->type) ? 'i' : 'x',
                               err);
}

static lochan_status row_unhex(const lch_row *in, lch_value *out, lochan_error *err) {
    size_t size = (in->arguments->bytes.size + 1) / 2;
    char *bytes = lch_buffer_reserve(in->text, size);
    LCH_NEED(bytes);
    out->bytes = (lch_span){bytes, size};
    out->present = lch_decode_hex(in->arguments->bytes, bytes);
    return LOCHAN_OK;
}

const lch_function lch_text_functions[] = {
    {"length len char_length character_length", "x", 'I', false, .row = row_length},
    {"octet_length", "x", 'I', true, .row = row_length},
    {"upper ucase", "s", 's', true, .row = row_case},
    {"lower lcase", "s", 's', false, .row = row_case},
    {"initcap", "s", 's', .row = row_initcap},
    {"trim", "s|s", 's', LEFT | RIGHT, .row = row_trim},
    {"btrim", "s|s", 's', LEFT | RIGHT | TEXT_FIRST, .row = row_trim},
    {"ltrim", "s|s", 's', LEFT, .row = row_trim},
    {"rtrim", "s|s", 's', RIGHT, .row = row_trim},
    {"substring substr", "xi|i", '=', .row = row_substring},
    {"left", "xi", '=', LEFT, .row = row_end},
    {"right", "xi", '=', RIGHT, .row = row_end},
    {"concat ||", "x*", .row = row_concat, .bind = bind_concat},
    {"concat_ws", "s*", 's', .row = row_concat_ws, .takes_nulls = true},
    {"replace", "ss|s", 's', .row = row_replace},
    {"reverse", "s", 's', .row = row_reverse},
    {"repeat", "si", 's', .row = row_repeat},
    {"lpad", "si|s", 's', LEFT, .row = row_pad},
    {"rpad", "si|s", 's', RIGHT, .row = row_pad},
    {"instr", "ss", 'I', TEXT_FIRST, .row = row_position},
    {"locate position", "ss|i", 'I', .row = row_position},
    {"split_part", "ssi", 's', .row = row_split_part},
    {"ascii", "s", 'I', .row = row_ascii},
    {"hex", "a", 's', .row = row_hex, .bind = bind_hex},
    {"unhex", "s", 'B', .row = row_unhex},
    {0},
};
