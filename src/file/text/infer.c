#include "file/text/infer.h"

typedef struct {
    lch_text_columns *columns;
    const lch_text_column *with_commas; /* a column that was found to have decimal commas */
    /* The style of the values that have both thousands and decimals, if there are any and they
     * agree. It settles a column of values such as 1,500. */
    lch_number_style shown;
} inference;

static bool reads(lch_spelling spelling, const lch_text_example *example) {
    lch_value value;
    return lch_spelling_read(&spelling, example->text, NULL, &value) ||
           lch_spells_null(example->text);
}

/* The first example that a spelling cannot read, or NULL. */
static const lch_text_example *first_misfit(const lch_text_column *column, lch_spelling spelling) {
    for (size_t i = 0; i < column->example_count; i++)
        if (!reads(spelling, &column->examples[i]))
            return &column->examples[i];
    return NULL;
}

static const lch_text_example *first_with(const lch_text_column *column, char byte) {
    for (size_t i = 0; i < column->example_count; i++)
        if (memchr(column->examples[i].text.data, byte, column->examples[i].text.size))
            return &column->examples[i];
    return NULL;
}

static lochan_status refuse_ambiguous(const lch_text_column *column,
                                      const lch_text_example *example, const char *question,
                                      lochan_error *err) {
    lch_error_set(err, LOCHAN_INVALID, "column %s: '%.*s' is ambiguous: %s", column->name,
                  LCH_SHOW(example->text), question);
    return lch_text_error_at(err, LOCHAN_INVALID, example->place);
}

static lochan_status refuse_number(const lch_text_column *column, const lch_text_example *example,
                                   lochan_error *err) {
    return refuse_ambiguous(column, example,
                            "it may have decimals or thousands. Give --decimal-separator ',' or "
                            "'.', or make the column a STRING with --schema",
                            err);
}

static lch_spelling as_double(lch_number_style style) {
    return (lch_spelling){.type = LCH_TYPE(LCH_DOUBLE), .numbers = style};
}

/* Whether the example has a decimal mark, and before it a separator of thousands. */
static bool shows_style(const lch_text_example *example, lch_number_style style) {
    lch_span text = example->text;
    const char *mark = memchr(text.data, style == LCH_COMMA_NUMBERS ? ',' : '.', text.size);
    if (!mark || mark - text.data < 5 || !reads(as_double(style), example))
        return false;
    return mark[-4] < '0' || mark[-4] > '9';
}

static lch_number_style find_shown_style(const lch_text_column *root) {
    bool points = false, commas = false;
    for (size_t i = 0; i < root->child_count; i++) {
        const lch_text_column *column = root->children[i];
        for (size_t k = 0; k < column->example_count; k++) {
            points |= shows_style(&column->examples[k], LCH_GROUPED_NUMBERS);
            commas |= shows_style(&column->examples[k], LCH_COMMA_NUMBERS);
        }
    }
    return points == commas ? LCH_PLAIN_NUMBERS : points ? LCH_GROUPED_NUMBERS : LCH_COMMA_NUMBERS;
}

static bool has_marks(const lch_text_column *column) {
    return first_with(column, ',') || first_with(column, '.');
}

/* Groups of digits with spaces between them are codes, unless some values need no groups. */
static bool may_be_thousands(const lch_text_column *column) {
    bool found = column->spelling.declared || has_marks(column);
    lch_value value;
    for (size_t i = 0; !found && i < column->example_count; i++)
        found = lch_spelling_read(&(lch_spelling){.type = LCH_TYPE(LCH_INT64)},
                                  column->examples[i].text, NULL, &value);
    return found;
}

/* Reads a column that either style fits in the style that other columns show. */
static bool follow_shown_style(const inference *state, lch_text_column *column) {
    lch_spelling shown = column->spelling;
    shown.numbers = state->shown;
    if (state->shown == LCH_PLAIN_NUMBERS || first_misfit(column, shown) ||
        first_misfit(column, as_double(LCH_GROUPED_NUMBERS)) ||
        first_misfit(column, as_double(LCH_COMMA_NUMBERS)) || !may_be_thousands(column))
        return false;
    column->spelling = shown;
    return true;
}

/* Each of these looks for a style in which all examples read as the column's present type. */
static lochan_status try_numbers(inference *state, lch_text_column *column, bool *found,
                                 lochan_error *err) {
    lch_spelling plain = column->spelling, grouped = plain, comma = plain;
    grouped.numbers = LCH_GROUPED_NUMBERS;
    comma.numbers = LCH_COMMA_NUMBERS;
    char given = column->seen & LCH_SEEN_JSON_WORD ? '.' : state->columns->decimal_separator;
    const lch_text_example *misfit = NULL;
    if (given) {
        column->spelling = given == ',' ? comma : first_misfit(column, plain) ? grouped : plain;
        *found = !first_misfit(column, column->spelling);
        return LOCHAN_OK;
    }
    *found = !(misfit = first_misfit(column, plain));
    if (!*found || first_with(column, '.'))
        *found |= follow_shown_style(state, column);
    /* Whether 1,234 is a whole number is settled when the column is tried as a DOUBLE. */
    if (*found || (!plain.declared && lch_is_integer(plain.type)))
        return LOCHAN_OK;
    bool as_grouped = !first_misfit(column, grouped), as_comma = !first_misfit(column, comma);
    if (as_grouped && as_comma && has_marks(column))
        return refuse_number(column, misfit, err);
    /* With no decimals in sight, 192.168.100.200 and 100,200,300 are left as they are. */
    *found =
        (as_grouped || as_comma) && (plain.declared || first_with(column, as_comma ? ',' : '.'));
    if (*found)
        column->spelling = as_comma ? comma : grouped;
    if (*found && as_comma && !as_grouped)
        state->with_commas = column;
    return LOCHAN_OK;
}

static lochan_status try_dates(lch_text_column *column, bool *found, lochan_error *err) {
    const lch_text_example *misfit = first_misfit(column, column->spelling);
    *found = !misfit;
    if (*found || column->spelling.dates.order != LCH_ORDER_UNKNOWN)
        return LOCHAN_OK;
    lch_spelling by_day = column->spelling, by_month = by_day;
    by_day.dates.order = LCH_DAY_FIRST;
    by_month.dates.order = LCH_MONTH_FIRST;
    bool as_day = !first_misfit(column, by_day), as_month = !first_misfit(column, by_month);
    if (as_day && as_month)
        return refuse_ambiguous(column, misfit,
                                "the day or the month may come first. Give --date-format "
                                "dd/MM/yyyy or MM/dd/yyyy",
                                err);
    *found = as_day || as_month;
    if (*found)
        column->spelling = as_day ? by_day : by_month;
    return LOCHAN_OK;
}

static lochan_status try_type(inference *state, lch_text_column *column, bool *found,
                              lochan_error *err) {
    lch_type type = column->spelling.type;
    if (lch_is_number(type))
        return try_numbers(state, column, found, err);
    if (type.kind == LCH_DATE || type.kind == LCH_TIMESTAMP)
        return try_dates(column, found, err);
    *found = !first_misfit(column, column->spelling);
    return LOCHAN_OK;
}

/* Says why a column of mostly numbers or dates is text: a row of units, say, or a typing error. */
static void explain_text(lch_context *ctx, const lch_text_column *column) {
    static const lch_kind kinds[] = {LCH_DOUBLE, LCH_TIMESTAMP};
    for (size_t kind = 0; kind < LCH_COUNT(kinds); kind++) {
        lch_spelling spelling = {.type = LCH_TYPE(kinds[kind]), .dates = column->spelling.dates};
        lch_spelling lenient = spelling;
        lenient.declared = true;
        size_t misfits = 0, tolerated = LCH_MIN(column->example_count / 4, 100);
        for (size_t i = 0; i < column->example_count && misfits <= tolerated; i++)
            misfits += !reads(lenient, &column->examples[i]);
        if (misfits == 0 || misfits > tolerated)
            continue;
        const lch_text_example *example = first_misfit(column, lenient);
        lch_notice(ctx, "%s, line %lld: column %s is read as STRING, since '%.*s' is not a %s",
                   example->place.file, (long long)example->place.line, column->name,
                   LCH_SHOW(example->text), kinds[kind] == LCH_DOUBLE ? "number" : "date");
    }
}

/* Says what a column of dates such as 1/31/24 lacks. */
static void explain_short_years(lch_context *ctx, const lch_text_column *column) {
    const lch_text_example *example = first_with(column, '/');
    example = example ? example : first_with(column, '-');
    example = example ? example : first_with(column, '.');
    lch_spelling by_day = {.type = LCH_TYPE(LCH_TIMESTAMP),
                           .dates = {.order = LCH_DAY_FIRST, .short_years = true}};
    lch_spelling by_month = by_day;
    by_month.dates.order = LCH_MONTH_FIRST;
    if (example && (!first_misfit(column, by_day) || !first_misfit(column, by_month)))
        lch_notice(ctx,
                   "%s, line %lld: column %s is read as STRING: if '%.*s' is a date, give "
                   "--date-format, such as dd/MM/yy or MM/dd/yy",
                   example->place.file, (long long)example->place.line, column->name,
                   LCH_SHOW(example->text));
}

/* Says what a column of numbers with an accountant's (12) or 12- lacks. */
static void explain_signs(lch_context *ctx, const lch_text_column *column) {
    lch_spelling lenient = {.type = LCH_TYPE(LCH_DOUBLE), .declared = true};
    if (first_misfit(column, lenient))
        return;
    for (size_t i = 0; i < column->example_count; i++) {
        const lch_text_example *example = &column->examples[i];
        lch_span text = lch_span_trim(example->text);
        if (!text.size || (text.data[0] != '(' && text.data[text.size - 1] != '-'))
            continue;
        lch_notice(ctx,
                   "%s, line %lld: column %s is read as STRING: if '%.*s' is a negative number, "
                   "give the column's type with --schema",
                   example->place.file, (long long)example->place.line, column->name,
                   LCH_SHOW(text));
        return;
    }
}

static bool has_values(const lch_text_column *column) {
    for (size_t i = 0; i < column->example_count; i++)
        if (!lch_spells_null(column->examples[i].text))
            return true;
    return false;
}

static lochan_status choose_scalar(inference *state, lch_text_column *column, lochan_error *err) {
    /* Dates come before numbers, since a date format may be digits alone. */
    static const lch_type candidates[] = {
        {.kind = LCH_BOOL},      {.kind = LCH_DATE},
        {.kind = LCH_TIMESTAMP}, {.kind = LCH_TIMESTAMP, .zoned = true},
        {.kind = LCH_INT64},     {.kind = LCH_DOUBLE},
    };
    unsigned seen = column->seen;
    bool mixed = seen & (LCH_SEEN_OBJECT | LCH_SEEN_ARRAY) ||
                 (seen & LCH_SEEN_JSON_WORD && seen & LCH_SEEN_JSON_STRING);
    bool open = !mixed && has_values(column), found = false;
    for (size_t i = 0; open && i < LCH_COUNT(candidates); i++) {
        lch_type type = candidates[i];
        if (seen & LCH_SEEN_JSON_STRING && (type.kind == LCH_BOOL || lch_is_number(type)))
            continue;
        column->spelling = (lch_spelling){.type = type, .dates = state->columns->dates};
        LCH_TRY(try_type(state, column, &found, err));
        if (found)
            return LOCHAN_OK;
    }
    column->spelling.type = LCH_TYPE(LCH_STRING);
    if (seen == LCH_SEEN_PLAIN) {
        explain_text(state->columns->ctx, column);
        explain_short_years(state->columns->ctx, column);
        explain_signs(state->columns->ctx, column);
    }
    return LOCHAN_OK;
}

static lochan_status choose(inference *state, lch_text_column *column, lch_field *out,
                            lochan_error *err) {
    lch_type *type = &column->spelling.type;
    bool found;
    if (column->spelling.declared) {
        if (type->kind < LCH_STRING)
            LCH_TRY(try_type(state, column, &found, err));
    } else if (column->child_count > 0 && column->seen == LCH_SEEN_OBJECT) {
        *type = LCH_TYPE(LCH_STRUCT);
    } else if (column->seen == LCH_SEEN_ARRAY) {
        *type = LCH_TYPE(LCH_LIST);
    } else {
        column->child_count = 0;
        LCH_TRY(choose_scalar(state, column, err));
    }
    *out = (lch_field){.name = column->name, .type = *type, .child_count = column->child_count};
    LCH_NEW(state->columns->arena, out->children, out->child_count);
    for (size_t i = 0; i < column->child_count; i++)
        LCH_TRY(choose(state, column->children[i], &out->children[i], err));
    if (type->kind == LCH_MAP)
        out->children[0].required = out->children[0].children[0].required = true;
    return LOCHAN_OK;
}

/* Beside a column with decimal commas, or between semicolons, 1.234 may well be a thousand and
 * more. */
static lochan_status align_with_commas(lch_text_column *column, bool has_commas,
                                       lochan_error *err) {
    lch_spelling comma = column->spelling;
    comma.numbers = LCH_COMMA_NUMBERS;
    if (!lch_is_number(comma.type) || column->spelling.numbers != LCH_PLAIN_NUMBERS ||
        first_misfit(column, comma))
        return LOCHAN_OK;
    const lch_text_example *dotted = first_with(column, '.');
    if (dotted)
        return refuse_number(column, dotted, err);
    if (has_commas)
        column->spelling = comma;
    return LOCHAN_OK;
}

static bool has_decimal_points(const lch_text_column *root) {
    bool found = false;
    for (size_t i = 0; !found && i < root->child_count; i++) {
        const lch_text_column *column = root->children[i];
        found = lch_is_number(column->spelling.type) && first_with(column, '.') &&
                first_misfit(column, as_double(LCH_COMMA_NUMBERS));
    }
    return found;
}

lochan_status lch_text_infer(lch_text_columns *columns, lch_field *out, lochan_error *err) {
    inference state = {.columns = columns};
    lch_text_column *root = &columns->root;
    root->name = "";
    root->spelling = (lch_spelling){.type = LCH_TYPE(LCH_STRUCT), .declared = true};
    state.shown = find_shown_style(root);
    LCH_TRY(choose(&state, root, out, err));
    bool doubts_points =
        columns->has_semicolons && !columns->decimal_separator && !has_decimal_points(root);
    for (size_t i = 0; (state.with_commas || doubts_points) && i < root->child_count; i++)
        LCH_TRY(align_with_commas(root->children[i], state.with_commas != NULL, err));
    if (state.with_commas)
        lch_notice(columns->ctx, "the commas in column %s are read as decimal commas",
                   state.with_commas->name);
    return LOCHAN_OK;
}
