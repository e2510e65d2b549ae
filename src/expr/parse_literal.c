#include "base/calendar.h"
#include "expr/scalar.h"
#include "expr/syntax.h"

static bool plain_number(lch_span text, lch_type *type, lch_value *value) {
    bool exponent = memchr(text.data, 'e', text.size) || memchr(text.data, 'E', text.size);
    lch_wide unscaled;
    int scale;
    *value = (lch_value){.present = true};
    if (lch_parse_int64(text, &value->integer)) {
        *type = LCH_TYPE(value->integer == (int32_t)value->integer ? LCH_INT32 : LCH_INT64);
    } else if (!exponent && lch_parse_decimal(text, &unscaled, &scale) &&
               scale <= LCH_MAX_PRECISION && lch_decimal_fits(unscaled, LCH_MAX_PRECISION)) {
        *type = lch_decimal_type(LCH_MAX(lch_digit_count(unscaled), scale), scale);
        value->wide = unscaled;
    } else {
        *type = LCH_TYPE(LCH_DOUBLE);
        return lch_parse_double(text, &value->real);
    }
    return true;
}

bool lch_number_from_text(lch_span text, lch_type *type, lch_value *value) {
    static const struct {
        const char *letters;
        lch_kind kind;
    } suffixes[] = {{"BD", LCH_DECIMAL}, {"Y", LCH_INT8},  {"S", LCH_INT16},
                    {"L", LCH_INT64},    {"F", LCH_FLOAT}, {"D", LCH_DOUBLE}};
    if (plain_number(text, type, value))
        return true;
    for (size_t i = 0; i < LCH_COUNT(suffixes); i++) {
        size_t size = strlen(suffixes[i].letters);
        if (text.size <= size ||
            !lch_span_is((lch_span){text.data + text.size - size, size}, suffixes[i].letters))
            continue;
        lch_type plain;
        lch_value number;
        if (!plain_number((lch_span){text.data, text.size - size}, &plain, &number))
            return false;
        *type = LCH_TYPE(suffixes[i].kind);
        if (type->kind == LCH_DECIMAL)
            *type = lch_decimal_for(plain, &number);
        return lch_convert_number(plain, &number, *type, lch_is_real(*type), value);
    }
    return false;
}

bool lch_decode_hex(lch_span digits, char *out) {
    memset(out, 0, (digits.size + 1) / 2);
    for (size_t i = 0, place = digits.size % 2; i < digits.size; i++, place++) {
        int digit = lch_hex_digit(digits.data[i]);
        if (digit < 0)
            return false;
        out[place / 2] = (char)(out[place / 2] | digit << (place % 2 ? 0 : 4));
    }
    return true;
}

static lochan_status parse_number(lch_parser *parser, bool negative, lch_expr *out,
                                  lochan_error *err) {
    lch_span text = parser->token.text;
    if (negative) {
        char *signed_text;
        LCH_NEW(parser->arena, signed_text, text.size + 1);
        signed_text[0] = '-';
        memcpy(signed_text + 1, text.data, text.size);
        text = (lch_span){signed_text, text.size + 1};
    }
    if (!lch_number_from_text(text, &out->type, &out->value))
        return lch_syntax_error(parser, err, "this is not a number, or is out of its type's range");
    lch_parser_advance(parser);
    return LOCHAN_OK;
}

static lochan_status parse_binary(lch_parser *parser, lch_expr *out, lochan_error *err) {
    lch_parser start = *parser;
    lch_span digits;
    char *bytes;
    LCH_TRY(lch_take_string(parser, &digits, err));
    LCH_NEW(parser->arena, bytes, digits.size / 2 + 1);
    if (!lch_decode_hex(digits, bytes))
        return lch_syntax_error(&start, err, "a binary literal holds only hexadecimal digits");
    out->type = LCH_TYPE(LCH_BINARY);
    out->value = LCH_BYTES(((lch_span){bytes, (digits.size + 1) / 2}));
    return LOCHAN_OK;
}

/* The string of DATE '...' and the like. A time has nanoseconds only if its text needs them. */
static lochan_status parse_typed(lch_parser *parser, lch_expr *out, lochan_error *err) {
    const char *at = parser->token.text.data;
    lch_span text;
    LCH_TRY(lch_take_string(parser, &text, err));
    lochan_status status = lch_value_parse(parser->arena, out->type, text, &out->value, err);
    if (status == LOCHAN_INVALID && lch_has_ticks(out->type)) {
        lochan_error ignored;
        out->type.nanos = true;
        if (lch_value_parse(parser->arena, out->type, text, &out->value, &ignored) == LOCHAN_OK)
            return LOCHAN_OK;
    }
    return lch_point_at(err, status, parser->text, at);
}

enum { MONTHS, DAYS, MICROS, INTERVAL_PARTS };

static const struct interval_unit {
    const char *words;
    int part;
    int64_t size;
} interval_units[] = {
    {"YEAR YEARS", MONTHS, 12},
    {"MONTH MONTHS", MONTHS, 1},
    {"WEEK WEEKS", DAYS, 7},
    {"DAY DAYS", DAYS, 1},
    {"HOUR HOURS", MICROS, 3600 * LCH_MICROS_PER_SECOND},
    {"MINUTE MINUTES", MICROS, 60 * LCH_MICROS_PER_SECOND},
    {"SECOND SECONDS", MICROS, LCH_MICROS_PER_SECOND},
    {"MILLISECOND MILLISECONDS", MICROS, 1000},
    {"MICROSECOND MICROSECONDS", MICROS, 1},
};

/* Takes an amount and its unit, and adds them to `parts`. Takes nothing if they are not next. */
static bool accept_interval_term(lch_parser *parser, int64_t *parts) {
    lch_parser ahead = *parser;
    bool negative = lch_accept(&ahead, "-");
    lch_span amount = ahead.token.text;
    if (ahead.token.kind == LCH_TOKEN_STRING)
        amount = lch_span_trim((lch_span){amount.data + 1, amount.size - 2});
    lch_wide total;
    int scale;
    if (!lch_parse_decimal(amount, &total, &scale) || total != (int64_t)total)
        return false;
    lch_parser_advance(&ahead);
    for (size_t i = 0; i < LCH_COUNT(interval_units); i++) {
        const struct interval_unit *unit = &interval_units[i];
        if (ahead.token.kind != LCH_TOKEN_WORD || !lch_word_among(ahead.token.text, unit->words))
            continue;
        total *= negative ? -unit->size : unit->size;
        if (!lch_decimal_rescale(&total, scale, 0))
            return false;
        total += parts[unit->part];
        if (total > INT64_MAX || total < -INT64_MAX)
            return false;
        parts[unit->part] = (int64_t)total;
        lch_parser_advance(&ahead);
        *parser = ahead;
        return true;
    }
    return false;
}

static bool accept_interval_terms(lch_parser *parser, int64_t *parts) {
    bool any = false;
    while (accept_interval_term(parser, parts))
        any = true;
    return any;
}

/* There is no interval type: the binder takes interval(months, days, micros) apart at a + or -. */
static lochan_status accept_interval(lch_parser *parser, lch_expr **out, lochan_error *err) {
    lch_parser ahead = *parser;
    lch_parser_advance(&ahead);
    int64_t parts[INTERVAL_PARTS] = {0};
    if (!accept_interval_terms(&ahead, parts)) {
        lch_token token = ahead.token;
        if (token.kind != LCH_TOKEN_STRING && token.kind != LCH_TOKEN_NUMBER)
            return LOCHAN_OK; /* a column named interval */
        lch_parser inner = ahead;
        if (token.kind == LCH_TOKEN_STRING)
            lch_parser_init(&inner, NULL, (lch_span){token.text.data + 1, token.text.size - 2});
        if (!accept_interval_terms(&inner, parts) || inner.token.kind != LCH_TOKEN_END)
            return lch_expected(&ahead, "an interval such as 3 DAYS or '1 year 2 months'", err);
        lch_parser_advance(&ahead);
    }
    const lch_expr *arguments[INTERVAL_PARTS];
    for (int i = 0; i < INTERVAL_PARTS; i++)
        arguments[i] = lch_expr_literal(parser->arena, LCH_TYPE(LCH_INT64), LCH_INTEGER(parts[i]));
    LCH_NEED(*out = lch_expr_node(parser->arena, LCH_EXPR_CALL, arguments, INTERVAL_PARTS));
    (*out)->name = "interval";
    *parser = ahead;
    return LOCHAN_OK;
}

/* Leaves `*found` false if no literal is next. */
static lochan_status read_literal(lch_parser *parser, lch_expr *out, bool *found,
                                  lochan_error *err) {
    lch_token first = parser->token;
    *found = true;
    if (first.kind == LCH_TOKEN_NUMBER)
        return parse_number(parser, false, out, err);
    if (first.kind == LCH_TOKEN_STRING) {
        out->type = LCH_TYPE(LCH_STRING);
        out->value.present = true;
        return lch_take_string(parser, &out->value.bytes, err);
    }
    if (lch_accept(parser, "NULL"))
        return LOCHAN_OK;
    if (lch_accept(parser, "TRUE") || lch_accept(parser, "FALSE")) {
        out->type = LCH_TYPE(LCH_BOOL);
        out->value = LCH_INTEGER(lch_span_is(first.text, "TRUE"));
        return LOCHAN_OK;
    }
    lch_parser_advance(parser);
    if (parser->token.kind == LCH_TOKEN_NUMBER && lch_span_is(first.text, "-"))
        return parse_number(parser, true, out, err);
    if (parser->token.kind == LCH_TOKEN_STRING && lch_span_is(first.text, "X"))
        return parse_binary(parser, out, err);
    if (parser->token.kind == LCH_TOKEN_STRING && lch_type_from_word(first.text, &out->type))
        return parse_typed(parser, out, err);
    *found = false;
    return LOCHAN_OK;
}

lochan_status lch_accept_literal(lch_parser *parser, lch_expr **out, lochan_error *err) {
    *out = NULL;
    if (lch_peek(parser, "INTERVAL"))
        return accept_interval(parser, out, err);
    lch_parser ahead = *parser;
    lch_expr literal = {.kind = LCH_EXPR_LITERAL};
    bool found;
    LCH_TRY(read_literal(&ahead, &literal, &found, err));
    if (found) {
        LCH_NEED(*out = lch_arena_copy(parser->arena, &literal, sizeof literal));
        *parser = ahead;
    }
    return LOCHAN_OK;
}
