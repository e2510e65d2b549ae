#include "file/text/columns.h"

#define MOST_EXAMPLES 200000 /* of one column, however many files there are */

/* What is left of a name without case, spaces, dashes and underscores. */
static lochan_status likeness_of(lch_arena *arena, lch_span name, lch_span *out,
                                 lochan_error *err) {
    char *key;
    LCH_NEW(arena, key, name.size + 1);
    size_t size = 0;
    for (size_t i = 0; i < name.size; i++) {
        char byte = name.data[i];
        if (byte != ' ' && byte != '_' && byte != '-')
            key[size++] = lch_ascii_lower(byte);
    }
    *out = (lch_span){key, size};
    return LOCHAN_OK;
}

static lochan_status create(lch_text_columns *columns, lch_text_column *parent, lch_span name,
                            lch_text_column **out, lochan_error *err) {
    if (++columns->column_count > LCH_MAX_TEXT_COLUMNS)
        return lch_fail(err, LOCHAN_UNSUPPORTED,
                        "there are more than %d columns: if an object's keys are data, declare it "
                        "as a MAP with --schema",
                        LCH_MAX_TEXT_COLUMNS);
    if (memchr(name.data, '\0', name.size))
        return lch_fail(
            err, LOCHAN_INVALID,
            "a column's name holds a NUL byte: if this is UTF-16 text, give --encoding");
    lch_text_column *column;
    lch_span likeness;
    LCH_NEW(columns->arena, column, 1);
    LCH_NEED(column->name = lch_arena_text(columns->arena, name));
    LCH_TRY(likeness_of(columns->samples, name, &likeness, err));
    LCH_NEED(lch_map_put(&parent->by_name, columns->arena, name, column));
    if (!lch_map_get(&parent->by_likeness, likeness))
        LCH_NEED(lch_map_put(&parent->by_likeness, columns->arena, likeness, column));
    column->spelling.dates = columns->dates;
    *out = column;
    return LOCHAN_OK;
}

static lochan_status meet(lch_text_columns *columns, lch_text_column *parent,
                          lch_text_column *column, lochan_error *err) {
    if (!column->met) {
        column->met = true;
        column->position = parent->child_count;
        LCH_PUSH(columns->arena, parent->children, parent->child_count, column);
    }
    return LOCHAN_OK;
}

static lochan_status declare(lch_text_columns *columns, lch_text_column *parent,
                             const lch_field *field, lch_text_column **out, lochan_error *err) {
    LCH_TRY(create(columns, parent, lch_span_of(field->name ? field->name : ""), out, err));
    (*out)->spelling.type = field->type;
    (*out)->spelling.declared = true;
    for (size_t i = 0; i < field->child_count; i++) {
        lch_text_column *child;
        LCH_TRY(declare(columns, *out, &field->children[i], &child, err));
        LCH_TRY(meet(columns, *out, child, err));
    }
    return LOCHAN_OK;
}

lochan_status lch_text_columns_declare(lch_text_columns *columns, const lch_field *hint,
                                       lochan_error *err) {
    LCH_NEW(columns->arena, columns->declared, hint->child_count);
    columns->declared_count = hint->child_count;
    for (size_t i = 0; i < hint->child_count; i++)
        LCH_TRY(declare(columns, &columns->root, &hint->children[i], &columns->declared[i], err));
    return LOCHAN_OK;
}

/* A header that has a name twice gets name_2, name_3 and so on. */
static lochan_status rename_repeat(lch_text_columns *columns, lch_text_column *parent,
                                   lch_span *name, const void *file, lch_text_column **out,
                                   lochan_error *err) {
    size_t *repeats = &(*out)->repeats;
    lch_span base = *name;
    while (*out && (*out)->last_file == file) {
        const char *renamed = lch_arena_printf(columns->samples, "%.*s_%zu", (int)base.size,
                                               base.data, ++*repeats + 1);
        LCH_NEED(renamed);
        *name = lch_span_of(renamed);
        *out = lch_map_get(&parent->by_name, *name);
    }
    return LOCHAN_OK;
}

lochan_status lch_text_column_named(lch_text_columns *columns, lch_text_column *parent,
                                    lch_span name, const void *file, lch_text_column **out,
                                    lochan_error *err) {
    lch_text_column *column = lch_map_get(&parent->by_name, name);
    if (column && file && column->last_file == file) {
        LCH_TRY(rename_repeat(columns, parent, &name, file, &column, err));
    } else if (!column) {
        lch_span likeness;
        LCH_TRY(likeness_of(columns->samples, name, &likeness, err));
        lch_text_column *like = lch_map_get(&parent->by_likeness, likeness);
        if (like && (file ? like->last_file != file : like->spelling.declared)) {
            column = like;
            if (!file)
                LCH_NEED(lch_map_put(&parent->by_name, columns->arena, name, column));
        }
    }
    if (!column)
        LCH_TRY(create(columns, parent, name, &column, err));
    if (column->last_file != file)
        column->repeats = 0;
    column->last_file = file;
    *out = column;
    return meet(columns, parent, column, err);
}

lochan_status lch_text_column_observe(lch_text_columns *columns, lch_text_column *column,
                                      unsigned seen, lch_text_example example, lochan_error *err) {
    column->seen |= seen;
    if (column->example_count >= MOST_EXAMPLES ||
        (column->spelling.declared && column->spelling.type.kind >= LCH_STRING))
        return LOCHAN_OK;
    /* No number or date is this long, and a message shows no more. */
    example.text = lch_utf8_cut(lch_span_trim(example.text), 200);
    LCH_NEED(example.text.data = lch_arena_text(columns->samples, example.text));
    LCH_PUSH(columns->samples, column->examples, column->example_count, example);
    return LOCHAN_OK;
}

static const char *advice_for(const lch_spelling *spelling) {
    lch_kind kind = spelling->type.kind;
    if (kind == LCH_DATE || kind == LCH_TIMESTAMP)
        return ": write it as in 2024-01-31, or give --date-format";
    return kind == LCH_BINARY || kind == LCH_FIXED ? " in base64" : "";
}

/* The type in which an inferred one's values keep their meaning, and more fit. */
static lch_type wider_type(lch_type type) {
    return type.kind == LCH_INT64  ? LCH_TYPE(LCH_DOUBLE)
           : type.kind == LCH_DATE ? LCH_TYPE(LCH_TIMESTAMP)
                                   : type;
}

bool lch_text_columns_widen(lch_text_column *parent, lch_field *field) {
    bool widened = atomic_exchange(&parent->too_narrow, false);
    if (widened)
        field->type = parent->spelling.type = wider_type(parent->spelling.type);
    for (size_t i = 0; i < parent->child_count; i++)
        widened |= lch_text_columns_widen(parent->children[i], &field->children[i]);
    return widened;
}

static bool reads_widened(lch_spelling spelling, lch_span text) {
    lch_value value;
    spelling.type = wider_type(spelling.type);
    return lch_spelling_read(&spelling, text, NULL, &value);
}

/* The option that would let the column take the text, where the sample showed no need for it. */
static const char *missing_option(lch_spelling spelling, lch_span text) {
    lch_spelling first = spelling, second = spelling;
    if (lch_is_number(spelling.type) && spelling.numbers == LCH_PLAIN_NUMBERS) {
        first.numbers = LCH_COMMA_NUMBERS;
        second.numbers = LCH_GROUPED_NUMBERS;
    } else if (spelling.dates.order == LCH_ORDER_UNKNOWN) {
        first.dates.order = LCH_DAY_FIRST;
        second.dates.order = LCH_MONTH_FIRST;
    }
    if (reads_widened(spelling, text) ||
        !(reads_widened(first, text) || reads_widened(second, text)))
        return NULL;
    return lch_is_number(spelling.type) ? "--decimal-separator" : "--date-format";
}

static lochan_status refuse_surprise(const lch_text_column *column, lch_span text,
                                     lochan_error *err) {
    const char *option = missing_option(column->spelling, text);
    if (option)
        return lch_fail(err, LOCHAN_INVALID,
                        "column %s: '%.*s' is not written as the first rows are: give %s",
                        column->name, LCH_SHOW(text), option);
    lch_type roomier = LCH_TYPE(LCH_STRING);
    if (reads_widened(column->spelling, text)) {
        roomier = wider_type(column->spelling.type);
        atomic_store(&((lch_text_column *)column)->too_narrow, true);
    }
    lch_buffer name = {0};
    lch_format_name(&name, column->name);
    lch_error_set(err, LOCHAN_INVALID,
                  "column %s: '%.*s' does not fit %s, the type that the first rows suggest: give "
                  "the column's type, as in --schema '%.*s %s'",
                  column->name, LCH_SHOW(text), lch_type_name(column->spelling.type).text,
                  LCH_SHOW(lch_buffer_span(&name)), lch_type_name(roomier).text);
    lch_buffer_free(&name);
    return LOCHAN_INVALID;
}

lochan_status lch_text_misfit(const lch_text_column *column, lch_span text, lochan_error *err) {
    if (!column->spelling.declared)
        return refuse_surprise(column, text, err);
    return lch_fail(err, LOCHAN_INVALID, "column %s: '%.*s' does not fit %s%s", column->name,
                    LCH_SHOW(text), lch_type_name(column->spelling.type).text,
                    advice_for(&column->spelling));
}

lochan_status lch_text_error_at(lochan_error *err, lochan_status status, lch_text_place place) {
    if (status == LOCHAN_OK || status == LOCHAN_NO_MEMORY)
        return status;
    return lch_error_at(err, status, "%s, line %lld", place.file, (long long)place.line);
}
