/* Names, transforms, properties and other pieces that several statements share. */
#include "sql/syntax.h"

lochan_status lch_refuse(const lch_parser *parser, const lch_refusal *refusals, size_t count,
                         lochan_error *err) {
    for (size_t i = 0; i < count; i++) {
        if (lch_peek(parser, refusals[i].words)) {
            lch_error_set(err, LOCHAN_UNSUPPORTED, "%s", refusals[i].message);
            return lch_point_at(err, LOCHAN_UNSUPPORTED, parser->text, parser->token.text.data);
        }
    }
    return LOCHAN_OK;
}

lochan_status lch_refuse_column_extras(const lch_parser *parser, lochan_error *err) {
    static const lch_refusal extras[] = {
        {"GENERATED", "generated columns are for Delta tables, which are not supported. To "
                      "partition by a function of a column, use a transform such as day(ts)"},
        {"DEFAULT", "a column DEFAULT is not supported: it needs writes to Iceberg v3"},
        {"PRIMARY KEY", "a PRIMARY KEY is not supported: keep keys unique with MERGE INTO"},
        {"CHECK", "CHECK constraints are for Delta tables, which are not supported"},
    };
    return lch_refuse(parser, extras, LCH_COUNT(extras), err);
}

lochan_status lch_parse_name_path(lch_parser *parser, const char *what, lch_name_path *out,
                                  lochan_error *err) {
    const char **names = NULL;
    out->count = 0;
    LCH_TRY(lch_expect_path(parser, what, &names, &out->count, err));
    out->names = names;
    return LOCHAN_OK;
}

lochan_status lch_parse_table_name(lch_parser *parser, lch_sql_name *out, lochan_error *err) {
    *out = (lch_sql_name){.at = parser->token.text.data};
    if (parser->token.kind == LCH_TOKEN_STRING) {
        LCH_TRY(lch_expect_string(parser, "a path", &out->path, err));
        if (!lch_accept(parser, "."))
            return LOCHAN_OK;
        return lch_parse_name_path(parser, "a metadata table", &out->parts, err);
    }
    lch_parser ahead = *parser;
    lch_parser_advance(&ahead);
    out->second_is_quoted = lch_accept(&ahead, ".") && ahead.token.kind == LCH_TOKEN_QUOTED;
    return lch_parse_name_path(parser, "a table name or a quoted path", &out->parts, err);
}

lochan_status lch_parse_column_list(lch_parser *parser, lch_name_path *out, lochan_error *err) {
    const char **names = NULL;
    size_t count = 0;
    LCH_TRY(lch_expect(parser, "(", err));
    do {
        const char *name;
        LCH_TRY(lch_expect_name(parser, "a column name", &name, err));
        LCH_PUSH(parser->arena, names, count, name);
    } while (lch_accept(parser, ","));
    *out = (lch_name_path){names, count};
    return lch_expect(parser, ")", err);
}

lochan_status lch_parse_alias(lch_parser *parser, const char **out, lochan_error *err) {
    *out = NULL;
    if (lch_accept(parser, "AS") || lch_peek_alias(parser))
        return lch_expect_name(parser, "an alias", out, err);
    return LOCHAN_OK;
}

lochan_status lch_parse_direction(lch_parser *parser, bool *descending, bool *nulls_first,
                                  lochan_error *err) {
    *descending = !lch_accept(parser, "ASC") && lch_accept(parser, "DESC");
    *nulls_first = !*descending;
    if (!lch_accept(parser, "NULLS"))
        return LOCHAN_OK;
    *nulls_first = lch_accept(parser, "FIRST");
    if (*nulls_first || lch_accept(parser, "LAST"))
        return LOCHAN_OK;
    return lch_expected(parser, "FIRST or LAST", err);
}

lochan_status lch_parse_as_of(lch_parser *parser, lch_sql_moment *out, lochan_error *err) {
    lch_parser ahead = *parser;
    lch_accept(&ahead, "FOR");
    out->is_time = lch_accept(&ahead, "TIMESTAMP AS OF") || lch_accept(&ahead, "SYSTEM_TIME AS OF");
    if (!out->is_time && !lch_accept(&ahead, "VERSION AS OF") &&
        !lch_accept(&ahead, "SYSTEM_VERSION AS OF"))
        return LOCHAN_OK;
    *parser = ahead;
    return lch_parse_expr(parser, &out->value, err);
}

lochan_status lch_parse_arguments(lch_parser *parser, lch_sql_arguments *out, lochan_error *err) {
    LCH_TRY(lch_expect(parser, "(", err));
    do {
        lch_sql_argument argument = {0};
        lch_parser ahead = *parser;
        lch_parser_advance(&ahead);
        if (lch_accept(&ahead, "=>") || lch_accept(&ahead, "=")) {
            LCH_TRY(lch_expect_name(parser, "an argument's name", &argument.name, err));
            *parser = ahead;
        }
        LCH_TRY(lch_parse_expr(parser, &argument.value, err));
        LCH_PUSH(parser->arena, out->items, out->count, argument);
    } while (lch_accept(parser, ","));
    return lch_expect(parser, ")", err);
}

static lochan_status parse_width(lch_parser *parser, lch_transform *transform, lochan_error *err) {
    const char *what = transform->kind == LCH_BUCKET ? "the number of buckets" : "the width";
    lch_parser before = *parser;
    int64_t width;
    LCH_TRY(lch_expect_integer(parser, what, &width, err));
    if (width < 1 || width > INT32_MAX)
        return lch_syntax_error(&before, err, "%s must be from 1 to %d", what, INT32_MAX);
    transform->width = (int32_t)width;
    return LOCHAN_OK;
}

/* (N, c), (c, N) or [N](c) */
static lochan_status parse_sized_term(lch_parser *parser, lch_named_term *out, lochan_error *err) {
    if (lch_accept(parser, "[")) {
        LCH_TRY(parse_width(parser, &out->transform, err));
        LCH_TRY(lch_expect(parser, "]", err));
    }
    LCH_TRY(lch_expect(parser, "(", err));
    if (!out->transform.width &&
        (parser->token.kind == LCH_TOKEN_NUMBER || lch_peek(parser, "-"))) {
        LCH_TRY(parse_width(parser, &out->transform, err));
        LCH_TRY(lch_expect(parser, ",", err));
    }
    LCH_TRY(lch_parse_name_path(parser, "a column name", &out->column, err));
    if (!out->transform.width) {
        if (!lch_accept(parser, ","))
            return lch_syntax_error(parser, err,
                                    "this transform needs a number, as in bucket(16, id) or "
                                    "truncate(4, name)");
        LCH_TRY(parse_width(parser, &out->transform, err));
    }
    return lch_expect(parser, ")", err);
}

lochan_status lch_parse_term(lch_parser *parser, lch_named_term *out, lochan_error *err) {
    *out = (lch_named_term){.transform = {LCH_IDENTITY}};
    lch_parser ahead = *parser;
    lch_parser_advance(&ahead);
    if (parser->token.kind != LCH_TOKEN_WORD || !(lch_peek(&ahead, "(") || lch_peek(&ahead, "[")))
        return lch_parse_name_path(parser, "a column or a transform", &out->column, err);

    if (lch_peek(parser, "bucket") || lch_peek(parser, "truncate")) {
        out->transform.kind = lch_peek(parser, "bucket") ? LCH_BUCKET : LCH_TRUNCATE;
        *parser = ahead;
        return parse_sized_term(parser, out, err);
    }
    out->transform = lch_peek(parser, "date") ? (lch_transform){LCH_DAY}
                                              : lch_transform_parse(parser->token.text);
    if (out->transform.kind == LCH_UNKNOWN_TRANSFORM)
        return lch_syntax_error(parser, err,
                                "unknown transform %.*s: use year, month, day, hour, bucket or "
                                "truncate",
                                LCH_SHOW(parser->token.text));
    *parser = ahead;
    LCH_TRY(lch_expect(parser, "(", err));
    LCH_TRY(lch_parse_name_path(parser, "a column name", &out->column, err));
    return lch_expect(parser, ")", err);
}

/* Spark reads double quotes as a string, and where no name can stand, so does Lochan. */
static lochan_status parse_quoted(lch_parser *parser, const char *what, const char **out,
                                  lochan_error *err) {
    if (parser->token.kind == LCH_TOKEN_QUOTED)
        return lch_expect_name(parser, what, out, err);
    return lch_expect_string(parser, what, out, err);
}

lochan_status lch_parse_property_key(lch_parser *parser, const char **out, lochan_error *err) {
    if (parser->token.kind != LCH_TOKEN_WORD)
        return parse_quoted(parser, "a property's name", out, err);
    lch_name_path path;
    LCH_TRY(lch_parse_name_path(parser, "a property's name", &path, err));
    lch_buffer key = {0};
    for (size_t i = 0; i < path.count; i++)
        lch_buffer_printf(&key, "%s%s", i ? "." : "", path.names[i]);
    return LCH_GOT(*out = lch_buffer_finish(&key, parser->arena));
}

static lochan_status parse_property_value(lch_parser *parser, const char **out, lochan_error *err) {
    if (lch_peek(parser, "TRUE") || lch_peek(parser, "FALSE"))
        *out = lch_peek(parser, "TRUE") ? "true" : "false";
    else if (parser->token.kind == LCH_TOKEN_NUMBER)
        LCH_NEED(*out = lch_arena_text(parser->arena, parser->token.text));
    else
        return parse_quoted(parser, "a value in quotes", out, err);
    lch_parser_advance(parser);
    return LOCHAN_OK;
}

lochan_status lch_parse_properties(lch_parser *parser, bool with_values, lch_options *out,
                                   lochan_error *err) {
    LCH_TRY(lch_expect(parser, "(", err));
    do {
        const char *key, *value = "";
        LCH_TRY(lch_parse_property_key(parser, &key, err));
        if (with_values) {
            lch_accept(parser, "=");
            LCH_TRY(parse_property_value(parser, &value, err));
        }
        LCH_TRY(lch_options_set(out, parser->arena, key, value, err));
    } while (lch_accept(parser, ","));
    return lch_expect(parser, ")", err);
}

lochan_status lch_parse_duration(lch_parser *parser, int64_t *milliseconds, lochan_error *err) {
    static const struct {
        const char *one, *many;
        double milliseconds;
    } units[] = {{"DAY", "DAYS", 86400e3},
                 {"HOUR", "HOURS", 3600e3},
                 {"MINUTE", "MINUTES", 60e3},
                 {"SECOND", "SECONDS", 1e3},
                 {"MILLISECOND", "MILLISECONDS", 1}};
    lch_parser before = *parser;
    double count;
    if (parser->token.kind != LCH_TOKEN_NUMBER || !lch_parse_double(parser->token.text, &count))
        return lch_expected(parser, "a length of time such as 168 HOURS", err);
    lch_parser_advance(parser);
    for (size_t i = 0; i < LCH_COUNT(units); i++) {
        if (!lch_accept(parser, units[i].one) && !lch_accept(parser, units[i].many))
            continue;
        double length = count * units[i].milliseconds;
        if (length >= (double)INT64_MAX)
            return lch_syntax_error(&before, err, "this length of time is too long");
        *milliseconds = (int64_t)(length + 0.5);
        return LOCHAN_OK;
    }
    return lch_expected(parser, "DAYS, HOURS, MINUTES or SECONDS", err);
}
