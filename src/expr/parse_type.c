#include "expr/syntax.h"

#include "base/map.h"
#include "column/limits.h"

bool lch_type_from_word(lch_span word, lch_type *out) {
    static const struct {
        const char *words;
        lch_type type;
    } types[] = {
        {"BOOLEAN BOOL", {LCH_BOOL}},
        {"TINYINT BYTE", {LCH_INT8}},
        {"SMALLINT SHORT", {LCH_INT16}},
        {"INT INTEGER", {LCH_INT32}},
        {"BIGINT LONG", {LCH_INT64}},
        {"FLOAT REAL", {LCH_FLOAT}},
        {"DOUBLE", {LCH_DOUBLE}},
        {"DECIMAL NUMERIC DEC", {LCH_DECIMAL, .precision = 10}},
        {"DATE", {LCH_DATE}},
        {"TIME", {LCH_TIME}},
        {"TIMESTAMP TIMESTAMP_LTZ TIMESTAMPTZ", {LCH_TIMESTAMP, .zoned = true}},
        {"TIMESTAMP_NTZ", {LCH_TIMESTAMP}},
        {"STRING TEXT VARCHAR CHAR", {LCH_STRING}},
        {"BINARY", {LCH_BINARY}},
        {"UUID", {LCH_UUID}},
    };
    for (size_t i = 0; i < LCH_COUNT(types); i++) {
        if (lch_word_among(word, types[i].words)) {
            *out = types[i].type;
            return true;
        }
    }
    return false;
}

static lochan_status expect_between(lch_parser *parser, const char *what, int64_t least,
                                    int64_t most, int64_t *out, lochan_error *err) {
    lch_parser start = *parser;
    LCH_TRY(lch_expect_integer(parser, what, out, err));
    if (*out < least || *out > most)
        return lch_syntax_error(&start, err, "expected %s from %lld to %lld", what,
                                (long long)least, (long long)most);
    return LOCHAN_OK;
}

/* The numbers in DECIMAL(9, 2), FIXED(16) or VARCHAR(20). A string's length is not kept. */
static lochan_status parse_size(lch_parser *parser, lch_type *type, lochan_error *err) {
    int64_t size, scale = 0;
    LCH_TRY(lch_expect(parser, "(", err));
    if (type->kind == LCH_DECIMAL) {
        LCH_TRY(expect_between(parser, "a precision", 1, LCH_MAX_PRECISION, &size, err));
        if (lch_accept(parser, ","))
            LCH_TRY(expect_between(parser, "a scale", 0, size, &scale, err));
        type->precision = (uint8_t)size;
        type->scale = (uint8_t)scale;
    } else {
        int64_t most = type->kind == LCH_FIXED ? LCH_MAX_FIXED_BYTES : INT32_MAX;
        LCH_TRY(expect_between(parser, "a length", 1, most, &size, err));
        type->length = type->kind == LCH_FIXED ? (int32_t)size : 0;
    }
    return lch_expect(parser, ")", err);
}

static lochan_status parse_simple_type(lch_parser *parser, lch_type *out, lochan_error *err) {
    if (lch_accept(parser, "FIXED")) {
        *out = LCH_TYPE(LCH_FIXED);
        return parse_size(parser, out, err);
    }
    if (parser->token.kind != LCH_TOKEN_WORD || !lch_type_from_word(parser->token.text, out))
        return lch_expected(parser, "a type such as INT, STRING or DECIMAL(10,2)", err);
    lch_parser_advance(parser);
    if (out->kind == LCH_DOUBLE)
        lch_accept(parser, "PRECISION");
    if (out->zoned && !lch_accept(parser, "WITH TIME ZONE"))
        out->zoned = !lch_accept(parser, "WITHOUT TIME ZONE");
    if ((out->kind == LCH_DECIMAL || out->kind == LCH_STRING) && lch_peek(parser, "("))
        return parse_size(parser, out, err);
    return LOCHAN_OK;
}

static lochan_status parse_members(lch_parser *parser, lch_field *out, lochan_error *err) {
    lch_map seen = {0};
    do {
        lch_parser start = *parser;
        lch_field member;
        LCH_TRY(lch_parse_column(parser, &member, err));
        if (lch_map_get(&seen, lch_span_of(member.name)))
            return lch_syntax_error(&start, err, "the name %s is used twice", member.name);
        LCH_NEED(lch_map_put(&seen, parser->arena, lch_span_of(member.name), member.name));
        LCH_PUSH(parser->arena, out->children, out->child_count, member);
    } while (lch_accept(parser, ","));
    return LOCHAN_OK;
}

static lochan_status parse_item(lch_parser *parser, const char *name, lch_field *out,
                                lochan_error *err) {
    out->name = name;
    LCH_TRY(lch_parse_type(parser, out, err));
    out->required |= lch_accept(parser, "NOT NULL");
    return LOCHAN_OK;
}

static lochan_status parse_content(lch_parser *parser, lch_field *out, lochan_error *err) {
    if (out->type.kind == LCH_STRUCT)
        return parse_members(parser, out, err);
    LCH_NEW(parser->arena, out->children, 1);
    out->child_count = 1;
    if (out->type.kind == LCH_LIST)
        return parse_item(parser, "element", out->children, err);
    lch_field *pair;
    LCH_NEW(parser->arena, pair, 2);
    out->children[0] = (lch_field){.name = "entries",
                                   .type = LCH_TYPE(LCH_STRUCT),
                                   .required = true,
                                   .children = pair,
                                   .child_count = 2};
    pair[0].required = true;
    LCH_TRY(parse_item(parser, "key", &pair[0], err));
    LCH_TRY(lch_expect(parser, ",", err));
    return parse_item(parser, "value", &pair[1], err);
}

lochan_status lch_parse_type(lch_parser *parser, lch_field *out, lochan_error *err) {
    out->children = NULL;
    out->child_count = 0;
    if (lch_accept(parser, "ARRAY"))
        out->type = LCH_TYPE(LCH_LIST);
    else if (lch_accept(parser, "MAP"))
        out->type = LCH_TYPE(LCH_MAP);
    else if (lch_accept(parser, "STRUCT"))
        out->type = LCH_TYPE(LCH_STRUCT);
    else
        return parse_simple_type(parser, &out->type, err);
    LCH_TRY(lch_expect(parser, "<", err));
    int depth = parser->depth;
    LCH_TRY(lch_parser_descend(parser, err));
    parser->depth += out->type.kind == LCH_MAP; /* its entries are a level too */
    LCH_TRY(parse_content(parser, out, err));
    parser->depth = depth;
    if (lch_peek(parser, ">=")) /* as in x::ARRAY<INT>=y */
        parser->token.text.size = 1;
    return lch_expect(parser, ">", err);
}

lochan_status lch_parse_column(lch_parser *parser, lch_field *out, lochan_error *err) {
    *out = (lch_field){0};
    LCH_TRY(lch_expect_name(parser, "a column name", &out->name, err));
    lch_accept(parser, ":");
    LCH_TRY(lch_parse_type(parser, out, err));
    for (;;) {
        if (lch_accept(parser, "NOT NULL"))
            out->required = true;
        else if (lch_accept(parser, "COMMENT"))
            LCH_TRY(lch_expect_string(parser, "a comment in quotes", &out->comment, err));
        else
            return LOCHAN_OK;
    }
}

static lochan_status expect_end(const lch_parser *parser, const char *what, lochan_error *err) {
    return parser->token.kind == LCH_TOKEN_END ? LOCHAN_OK : lch_expected(parser, what, err);
}

lochan_status lch_type_from_text(lch_arena *arena, const char *text, lch_field *out,
                                 lochan_error *err) {
    lch_parser parser;
    lch_parser_init(&parser, arena, lch_span_of(text));
    LCH_TRY(lch_parse_type(&parser, out, err));
    return expect_end(&parser, "the end of the type", err);
}

lochan_status lch_columns_from_text(lch_arena *arena, const char *text, lch_field *out,
                                    lochan_error *err) {
    lch_parser parser;
    lch_parser_init(&parser, arena, lch_span_of(text));
    *out = (lch_field){.name = "", .type = LCH_TYPE(LCH_STRUCT), .required = true};
    LCH_TRY(parse_members(&parser, out, err));
    return expect_end(&parser, "a comma or the end of the columns", err);
}
