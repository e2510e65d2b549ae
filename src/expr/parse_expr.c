/* Expressions by recursive descent. From loosest to tightest: OR, AND, NOT, predicates, sums,
 * products, signs, and what follows a value. */
#include "expr/syntax.h"

typedef lochan_status level(lch_parser *parser, const lch_expr **out, lochan_error *err);

typedef struct {
    const lch_expr **items;
    size_t count;
} expr_list;

typedef struct {
    const char *written, *name;
} operator_name;

static lochan_status parse_sum(lch_parser *parser, const lch_expr **out, lochan_error *err);

static const char *here(const lch_parser *parser) {
    return parser->token.text.data;
}

/* Notes where a new node was written. */
static lochan_status place(const lch_parser *parser, const char *at, lch_expr *node,
                           const lch_expr **out, lochan_error *err) {
    LCH_NEED(node);
    node->source = parser->text;
    node->at = at;
    *out = node;
    return lch_expr_blame(node, lch_expr_check_height(node, err), err);
}

static lch_expr *new_call(const lch_parser *parser, const char *name,
                          const lch_expr *const *arguments, size_t count) {
    lch_expr *call = lch_expr_node(parser->arena, LCH_EXPR_CALL, arguments, count);
    if (call) {
        call->name = name;
        call->value = LCH_INTEGER(parser->now);
    }
    return call;
}

/* Replaces `*left` with an operator over it and, unless that is NULL, `right`. */
static lochan_status apply(const lch_parser *parser, const char *at, const char *name,
                           const lch_expr **left, const lch_expr *right, lochan_error *err) {
    const lch_expr *operands[] = {*left, right};
    return place(parser, at, new_call(parser, name, operands, right ? 2 : 1), left, err);
}

static lochan_status apply_list(const lch_parser *parser, const char *at, const char *name,
                                expr_list list, const lch_expr **out, lochan_error *err) {
    return place(parser, at, new_call(parser, name, list.items, list.count), out, err);
}

static lochan_status add(const lch_parser *parser, expr_list *list, const lch_expr *item,
                         lochan_error *err) {
    LCH_NEED(item);
    LCH_PUSH(parser->arena, list->items, list->count, item);
    return LOCHAN_OK;
}

static lochan_status parse_into(lch_parser *parser, level *parse, expr_list *list,
                                lochan_error *err) {
    const lch_expr *item = NULL;
    LCH_TRY(parse(parser, &item, err));
    return add(parser, list, item, err);
}

static lochan_status refuse(const lch_parser *parser, const char *what, lochan_error *err) {
    lch_error_set(err, LOCHAN_UNSUPPORTED,
                  "Lochan does not run %s: hand its Arrow stream to DuckDB, Polars or Spark", what);
    lch_point_at(err, LOCHAN_UNSUPPORTED, parser->text, here(parser));
    return LOCHAN_UNSUPPORTED;
}

/* One or more expressions, up to and with the closing parenthesis. */
static lochan_status parse_list(lch_parser *parser, expr_list *list, lochan_error *err) {
    do
        LCH_TRY(parse_into(parser, lch_parse_expr, list, err));
    while (lch_accept(parser, ","));
    return lch_expect(parser, ")", err);
}

static lochan_status cast_to(const lch_parser *parser, const char *at, const lch_field *type,
                             lch_cast_mode mode, const lch_expr **value, lochan_error *err) {
    lch_expr *cast = lch_expr_node(parser->arena, LCH_EXPR_CAST, value, 1);
    LCH_NEED(cast && type);
    cast->field = type;
    cast->type = type->type;
    cast->cast_mode = mode;
    return place(parser, at, cast, value, err);
}

static lochan_status parse_cast_type(lch_parser *parser, const char *at, lch_cast_mode mode,
                                     const lch_expr **value, lochan_error *err) {
    lch_field *type;
    LCH_NEW(parser->arena, type, 1);
    type->name = "";
    LCH_TRY(lch_parse_type(parser, type, err));
    return cast_to(parser, at, type, mode, value, err);
}

static lochan_status parse_cast(lch_parser *parser, const char *at, lch_cast_mode mode,
                                const lch_expr **out, lochan_error *err) {
    LCH_TRY(lch_parse_expr(parser, out, err));
    LCH_TRY(lch_expect(parser, "AS", err));
    LCH_TRY(parse_cast_type(parser, at, mode, out, err));
    return lch_expect(parser, ")", err);
}

static lochan_status parse_case(lch_parser *parser, const char *at, const lch_expr **out,
                                lochan_error *err) {
    const lch_expr *subject = NULL;
    expr_list parts = {0};
    if (!lch_peek(parser, "WHEN")) {
        LCH_TRY(lch_parse_expr(parser, &subject, err));
        LCH_TRY(lch_expr_blame(subject, lch_expr_check_repeat(subject, err), err));
    }
    do {
        LCH_TRY(lch_expect(parser, "WHEN", err));
        const char *test_at = here(parser);
        const lch_expr *test = subject, *written = NULL;
        LCH_TRY(lch_parse_expr(parser, &written, err));
        if (subject)
            LCH_TRY(apply(parser, test_at, "=", &test, written, err));
        LCH_TRY(add(parser, &parts, subject ? test : written, err));
        LCH_TRY(lch_expect(parser, "THEN", err));
        LCH_TRY(parse_into(parser, lch_parse_expr, &parts, err));
    } while (lch_peek(parser, "WHEN"));
    if (lch_accept(parser, "ELSE"))
        LCH_TRY(parse_into(parser, lch_parse_expr, &parts, err));
    LCH_TRY(lch_expect(parser, "END", err));
    return apply_list(parser, at, "case", parts, out, err);
}

/* A name that stands for itself, as YEAR does in extract(YEAR FROM d). */
static lochan_status parse_name_literal(lch_parser *parser, const lch_expr **out,
                                        lochan_error *err) {
    const char *name = NULL;
    LCH_TRY(lch_expect_name(parser, "a field name", &name, err));
    *out = lch_expr_literal(parser->arena, LCH_TYPE(LCH_STRING), LCH_BYTES(lch_span_of(name)));
    return LCH_GOT(*out);
}

/* trim([BOTH | LEADING | TRAILING] [characters] FROM text), if that is the form. */
static lochan_status parse_trim(lch_parser *parser, const char **name, expr_list *arguments,
                                lochan_error *err) {
    if (lch_accept(parser, "LEADING"))
        *name = "ltrim";
    else if (lch_accept(parser, "TRAILING"))
        *name = "rtrim";
    else
        lch_accept(parser, "BOTH");
    lch_accept(parser, "FROM");
    LCH_TRY(parse_into(parser, lch_parse_expr, arguments, err));
    if (lch_accept(parser, "FROM") || lch_accept(parser, ","))
        LCH_TRY(parse_into(parser, lch_parse_expr, arguments, err));
    return LOCHAN_OK;
}

static lochan_status parse_arguments(lch_parser *parser, const char **name, expr_list *arguments,
                                     lochan_error *err) {
    lch_span function = lch_span_of(*name);
    if (lch_peek(parser, ")"))
        return LOCHAN_OK;
    if (lch_accept(parser, "*"))
        return add(parser, arguments, lch_expr_node(parser->arena, LCH_EXPR_STAR, NULL, 0), err);
    if (lch_span_is(function, "trim"))
        return parse_trim(parser, name, arguments, err);
    if (lch_span_is(function, "extract")) {
        *name = "date_part";
        LCH_TRY(parse_into(parser, parse_name_literal, arguments, err));
        LCH_TRY(lch_expect(parser, "FROM", err));
        return parse_into(parser, lch_parse_expr, arguments, err);
    }
    bool substring = lch_word_among(function, "substring substr");
    do
        LCH_TRY(parse_into(parser, lch_parse_expr, arguments, err));
    while (lch_accept(parser, ",") ||
           (substring && (lch_accept(parser, "FROM") || lch_accept(parser, "FOR"))));
    return LOCHAN_OK;
}

static const char *lower_case(lch_arena *arena, lch_span word) {
    char *name = lch_arena_text(arena, word);
    for (char *c = name; c && *c; c++)
        if (*c >= 'A' && *c <= 'Z')
            *c |= 0x20;
    return name;
}

/* What follows `word(`. */
static lochan_status parse_call(lch_parser *parser, lch_span word, const lch_expr **out,
                                lochan_error *err) {
    if (lch_span_is(word, "cast"))
        return parse_cast(parser, word.data, LCH_CAST_EXPLICIT, out, err);
    if (lch_span_is(word, "try_cast"))
        return parse_cast(parser, word.data, LCH_CAST_TRY, out, err);
    const char *name = lower_case(parser->arena, word);
    LCH_NEED(name);
    bool distinct = lch_accept(parser, "DISTINCT");
    expr_list arguments = {0};
    LCH_TRY(parse_arguments(parser, &name, &arguments, err));
    LCH_TRY(lch_expect(parser, ")", err));
    lch_parser ahead = *parser;
    if (lch_accept(&ahead, "OVER") && (lch_peek(&ahead, "(") || lch_peek_alias(&ahead)))
        return refuse(parser, "window functions", err);
    lch_type type;
    if (arguments.count == 1 && !distinct && lch_type_from_word(word, &type) &&
        !lch_span_is(word, "char")) {
        *out = arguments.items[0];
        return cast_to(parser, word.data, lch_field_of(parser->arena, type), LCH_CAST_EXPLICIT, out,
                       err);
    }
    lch_expr *call = new_call(parser, name, arguments.items, arguments.count);
    LCH_NEED(call);
    call->distinct = distinct;
    return place(parser, word.data, call, out, err);
}

static lochan_status parse_column(lch_parser *parser, const lch_expr **out, lochan_error *err) {
    const char *at = here(parser), **names;
    lch_expr *column = lch_expr_node(parser->arena, LCH_EXPR_COLUMN, NULL, 0);
    LCH_NEED(column);
    LCH_TRY(lch_expect_path(parser, "an expression", &names, &column->depth, err));
    column->names = names;
    return place(parser, at, column, out, err);
}

static lochan_status parse_primary(lch_parser *parser, const lch_expr **out, lochan_error *err) {
    lch_token first = parser->token;
    const char *at = here(parser);
    if (lch_accept(parser, "(")) {
        expr_list items = {0};
        LCH_TRY(parse_list(parser, &items, err));
        *out = items.items[0];
        return items.count == 1 ? LOCHAN_OK : apply_list(parser, at, "struct", items, out, err);
    }
    if (first.kind != LCH_TOKEN_WORD)
        return parse_column(parser, out, err);
    if (lch_accept(parser, "CASE"))
        return parse_case(parser, at, out, err);
    if (lch_peek(parser, "SELECT"))
        return refuse(parser, "subqueries", err);
    lch_parser ahead = *parser;
    lch_parser_advance(&ahead);
    bool clock = lch_word_among(first.text, "current_date current_timestamp");
    if (!clock && lch_is_reserved_word(first.text))
        return lch_expected(parser, "an expression", err);
    if (!lch_accept(&ahead, "(") && !clock)
        return parse_column(parser, out, err);
    *parser = ahead;
    if (parser->previous_end[-1] == '(')
        return parse_call(parser, first.text, out, err);
    const char *name = lower_case(parser->arena, first.text);
    LCH_NEED(name);
    LCH_TRY(apply_list(parser, at, name, (expr_list){0}, out, err));
    ((lch_expr *)*out)->bare = true;
    return LOCHAN_OK;
}

static lochan_status parse_suffixes(lch_parser *parser, const lch_expr **value, lochan_error *err) {
    for (;;) {
        const char *at = here(parser);
        const lch_expr *selector = NULL;
        if (lch_accept(parser, "[")) {
            LCH_TRY(lch_parse_expr(parser, &selector, err));
            LCH_TRY(lch_expect(parser, "]", err));
            LCH_TRY(apply(parser, at, "[]", value, selector, err));
        } else if (!lch_peek(parser, ". *") && lch_accept(parser, ".")) {
            LCH_TRY(parse_name_literal(parser, &selector, err));
            LCH_TRY(apply(parser, at, ".", value, selector, err));
        } else if (lch_accept(parser, "::")) {
            LCH_TRY(parse_cast_type(parser, at, LCH_CAST_EXPLICIT, value, err));
        } else {
            return LOCHAN_OK;
        }
    }
}

static lochan_status parse_deeper(lch_parser *parser, level *parse, const lch_expr **out,
                                  lochan_error *err) {
    LCH_TRY(lch_parser_descend(parser, err));
    lochan_status status = parse(parser, out, err);
    parser->depth--;
    return status;
}

static lochan_status parse_signed(lch_parser *parser, const lch_expr **out, lochan_error *err) {
    const char *at = here(parser);
    lch_expr *literal;
    LCH_TRY(lch_accept_literal(parser, &literal, err));
    if (literal) {
        LCH_TRY(place(parser, at, literal, out, err));
    } else if (lch_accept(parser, "+")) {
        return parse_deeper(parser, parse_signed, out, err);
    } else if (lch_accept(parser, "-")) {
        LCH_TRY(parse_deeper(parser, parse_signed, out, err));
        return apply(parser, at, "negative", out, NULL, err);
    } else {
        LCH_TRY(parse_primary(parser, out, err));
    }
    return parse_suffixes(parser, out, err);
}

/* `operators` ends with an empty entry. */
static const char *accept_operator(lch_parser *parser, const operator_name *operators) {
    for (; operators->written; operators++)
        if (lch_accept(parser, operators->written))
            return operators->name;
    return NULL;
}

static lochan_status parse_chain(lch_parser *parser, level *parse, const operator_name *operators,
                                 const lch_expr **out, lochan_error *err) {
    LCH_TRY(parse(parser, out, err));
    for (;;) {
        const char *at = here(parser), *name = accept_operator(parser, operators);
        const lch_expr *right = NULL;
        if (!name)
            return LOCHAN_OK;
        LCH_TRY(parse(parser, &right, err));
        LCH_TRY(apply(parser, at, name, out, right, err));
    }
}

static lochan_status parse_product(lch_parser *parser, const lch_expr **out, lochan_error *err) {
    static const operator_name operators[] = {
        {"*", "*"}, {"/", "/"}, {"%", "%"}, {"DIV", "div"}, {0}};
    return parse_chain(parser, parse_signed, operators, out, err);
}

static lochan_status parse_sum(lch_parser *parser, const lch_expr **out, lochan_error *err) {
    static const operator_name operators[] = {{"+", "+"}, {"-", "-"}, {"||", "||"}, {0}};
    return parse_chain(parser, parse_product, operators, out, err);
}

/* What follows IS. */
static lochan_status parse_is(lch_parser *parser, const char *at, const lch_expr **value,
                              lochan_error *err) {
    bool negated = lch_accept(parser, "NOT");
    const lch_expr *other = NULL;
    if (lch_accept(parser, "NULL") || lch_accept(parser, "UNKNOWN"))
        return apply(parser, at, negated ? "isnotnull" : "isnull", value, NULL, err);
    if (lch_accept(parser, "NAN")) {
        LCH_TRY(apply(parser, at, "isnan", value, NULL, err));
    } else {
        if (lch_accept(parser, "DISTINCT FROM"))
            negated = !negated;
        else if (!lch_peek(parser, "TRUE") && !lch_peek(parser, "FALSE"))
            return lch_expected(parser, "NULL, TRUE, FALSE or DISTINCT FROM", err);
        LCH_TRY(parse_sum(parser, &other, err));
        LCH_TRY(apply(parser, at, "<=>", value, other, err));
    }
    return negated ? apply(parser, at, "not", value, NULL, err) : LOCHAN_OK;
}

static lochan_status parse_between(lch_parser *parser, const char *at, const lch_expr **value,
                                   lochan_error *err) {
    const lch_expr *below = *value, *bound = NULL;
    LCH_TRY(lch_expr_blame(*value, lch_expr_check_repeat(*value, err), err));
    LCH_TRY(parse_sum(parser, &bound, err));
    LCH_TRY(apply(parser, at, ">=", value, bound, err));
    LCH_TRY(lch_expect(parser, "AND", err));
    LCH_TRY(parse_sum(parser, &bound, err));
    LCH_TRY(apply(parser, at, "<=", &below, bound, err));
    return apply(parser, at, "and", value, below, err);
}

/* IN, BETWEEN, LIKE or ILIKE, whose keyword is next. */
static lochan_status parse_membership(lch_parser *parser, const lch_expr **value,
                                      lochan_error *err) {
    lch_span word = parser->token.text;
    lch_parser_advance(parser);
    if (lch_span_is(word, "BETWEEN"))
        return parse_between(parser, word.data, value, err);
    expr_list operands = {0};
    LCH_TRY(add(parser, &operands, *value, err));
    if (lch_span_is(word, "IN")) {
        LCH_TRY(lch_expect(parser, "(", err));
        LCH_TRY(parse_list(parser, &operands, err));
        return apply_list(parser, word.data, "in", operands, value, err);
    }
    LCH_TRY(parse_into(parser, parse_sum, &operands, err));
    if (lch_accept(parser, "ESCAPE"))
        LCH_TRY(parse_into(parser, parse_sum, &operands, err));
    return apply_list(parser, word.data, lch_span_is(word, "LIKE") ? "like" : "ilike", operands,
                      value, err);
}

static lochan_status parse_predicate(lch_parser *parser, const lch_expr **out, lochan_error *err) {
    static const operator_name comparisons[] = {
        {"=", "="},   {"==", "="}, {"!=", "!="}, {"<>", "!="},   {"<", "<"},
        {"<=", "<="}, {">", ">"},  {">=", ">="}, {"<=>", "<=>"}, {0}};
    LCH_TRY(parse_sum(parser, out, err));
    for (;;) {
        const char *at = here(parser), *name = accept_operator(parser, comparisons);
        lch_parser ahead = *parser;
        bool negated = lch_accept(&ahead, "NOT");
        const lch_expr *right = NULL;
        if (name) {
            LCH_TRY(parse_sum(parser, &right, err));
            LCH_TRY(apply(parser, at, name, out, right, err));
        } else if (lch_accept(parser, "IS")) {
            LCH_TRY(parse_is(parser, at, out, err));
        } else if (ahead.token.kind == LCH_TOKEN_WORD &&
                   lch_word_among(ahead.token.text, "IN BETWEEN LIKE ILIKE")) {
            *parser = ahead;
            LCH_TRY(parse_membership(parser, out, err));
            if (negated)
                LCH_TRY(apply(parser, at, "not", out, NULL, err));
        } else {
            return LOCHAN_OK;
        }
    }
}

static lochan_status parse_not(lch_parser *parser, const lch_expr **out, lochan_error *err) {
    const char *at = here(parser);
    if (!lch_accept(parser, "NOT") && !lch_accept(parser, "!"))
        return parse_predicate(parser, out, err);
    LCH_TRY(parse_deeper(parser, parse_not, out, err));
    return apply(parser, at, "not", out, NULL, err);
}

static lochan_status parse_joined(lch_parser *parser, level *parse, const char *word,
                                  const lch_expr **out, lochan_error *err) {
    LCH_TRY(parse(parser, out, err));
    if (!lch_peek(parser, word))
        return LOCHAN_OK;
    const char *at = here(parser);
    expr_list operands = {0};
    LCH_TRY(add(parser, &operands, *out, err));
    while (lch_accept(parser, word))
        LCH_TRY(parse_into(parser, parse, &operands, err));
    return apply_list(parser, at, word, operands, out, err);
}

static lochan_status parse_and(lch_parser *parser, const lch_expr **out, lochan_error *err) {
    return parse_joined(parser, parse_not, "and", out, err);
}

static lochan_status parse_or(lch_parser *parser, const lch_expr **out, lochan_error *err) {
    return parse_joined(parser, parse_and, "or", out, err);
}

lochan_status lch_parse_expr(lch_parser *parser, const lch_expr **out, lochan_error *err) {
    return parse_deeper(parser, parse_or, out, err);
}

lochan_status lch_expr_from_text(lch_arena *arena, const char *text, const lch_expr **out,
                                 lochan_error *err) {
    lch_parser parser;
    LCH_NEED(text = lch_arena_string(arena, text));
    lch_parser_init(&parser, arena, lch_span_of(text));
    LCH_TRY(lch_parse_expr(&parser, out, err));
    if (parser.token.kind != LCH_TOKEN_END)
        return lch_expected(&parser, "an operator or the end of the expression", err);
    return LOCHAN_OK;
}
