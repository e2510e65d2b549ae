/* Trees as text: SQL that parses back, or the looser title of a result column. */
#include "expr/scalar.h"
#include "expr/syntax.h"

#include <math.h>

typedef struct {
    lch_buffer *out;
    bool title;
} printer;

static void print(const printer *to, const lch_expr *expr);

static void format_string(lch_buffer *out, lch_span text) {
    lch_buffer_byte(out, '\'');
    for (size_t i = 0; i < text.size; i++) {
        unsigned char c = (unsigned char)text.data[i];
        if (c < ' ' || c == 0x7f)
            lch_buffer_printf(out, "\\u%04X", c);
        else if (c == '\'' || c == '\\')
            lch_buffer_printf(out, "\\%c", c);
        else
            lch_buffer_byte(out, c);
    }
    lch_buffer_byte(out, '\'');
}

static const char *number_suffix(lch_type type, const lch_value *value) {
    switch (type.kind) {
    case LCH_INT8:
        return "Y";
    case LCH_INT16:
        return "S";
    case LCH_INT64:
        return value->integer == (int32_t)value->integer ? "L" : "";
    case LCH_FLOAT:
        return "F";
    case LCH_DOUBLE:
        return "D";
    case LCH_DECIMAL:
        return type.scale ? "" : "BD";
    default:
        return "";
    }
}

void lch_format_literal(lch_buffer *out, lch_type type, const lch_value *value) {
    if (!value->present) {
        lch_buffer_string(out, "NULL");
    } else if (type.kind == LCH_STRING) {
        format_string(out, value->bytes);
    } else if (type.kind == LCH_BINARY || type.kind == LCH_FIXED) {
        lch_buffer_string(out, "X'");
        for (size_t i = 0; i < value->bytes.size; i++)
            lch_buffer_printf(out, "%02X", (uint8_t)value->bytes.data[i]);
        lch_buffer_byte(out, '\'');
    } else if (type.kind > LCH_DECIMAL || (lch_is_real(type) && !isfinite(value->real))) {
        lch_type named = type;
        named.nanos = false; /* the digits tell */
        lch_buffer_printf(out, "%s '", lch_type_name(named).text);
        lch_value_format(out, type, value);
        lch_buffer_byte(out, '\'');
    } else {
        lch_value_format(out, type, value);
        lch_buffer_string(out, number_suffix(type, value));
    }
}

lch_value_text lch_show_value(lch_type type, const lch_value *value) {
    lch_value_text shown = {0};
    lch_value cut = *value;
    lch_buffer text = {0};
    if (cut.present && lch_class_of(type) == LCH_AS_BYTES)
        cut.bytes = lch_utf8_cut(cut.bytes, sizeof shown.text);
    if (lch_is_number(type))
        lch_value_format(&text, type, &cut);
    else
        lch_format_literal(&text, type, &cut);
    lch_span kept = lch_utf8_cut(lch_buffer_span(&text), sizeof shown.text - sizeof "...");
    memcpy(shown.text, kept.data, kept.size);
    if (kept.size < text.size)
        memcpy(shown.text + kept.size, "...", sizeof "...");
    lch_buffer_free(&text);
    return shown;
}

static void print_value(const printer *to, lch_type type, const lch_value *value) {
    if (to->title && (type.kind == LCH_STRING || lch_is_number(type)))
        lch_value_format(to->out, type, value);
    else
        lch_format_literal(to->out, type, value);
}

static void print_name(const printer *to, const char *name) {
    if (to->title)
        lch_buffer_string(to->out, name);
    else
        lch_format_name(to->out, name);
}

static void print_column(const printer *to, const lch_expr *column) {
    if (!column->names)
        lch_buffer_printf(to->out, "col%u", column->steps[0] + 1);
    for (size_t i = 0; column->names && i < column->depth; i++) {
        lch_buffer_string(to->out, i ? "." : "");
        print_name(to, column->names[i]);
    }
}

static void print_between(const printer *to, const char *before, const lch_expr *expr,
                          const char *after) {
    lch_buffer_string(to->out, before);
    print(to, expr);
    lch_buffer_string(to->out, after);
}

static void print_arguments(const printer *to, const lch_expr *call, size_t first,
                            const char *separator) {
    for (size_t i = first; i < call->argument_count; i++)
        print_between(to, i > first ? separator : "", call->arguments[i], "");
}

static void print_case(const printer *to, const lch_expr *call) {
    lch_buffer_string(to->out, "CASE");
    for (size_t i = 0; i < call->argument_count; i++) {
        const char *word = i % 2 ? " THEN " : i + 1 == call->argument_count ? " ELSE " : " WHEN ";
        print_between(to, word, call->arguments[i], "");
    }
    lch_buffer_string(to->out, " END");
}

static void print_interval(const printer *to, const lch_expr *call) {
    static const char *const units[] = {"MONTHS", "DAYS", "MICROSECONDS"};
    bool any = false;
    lch_buffer_string(to->out, "INTERVAL");
    for (size_t i = 0; i < LCH_COUNT(units); i++) {
        long long amount = call->arguments[i]->value.integer;
        if (amount || (!any && i + 1 == LCH_COUNT(units)))
            lch_buffer_printf(to->out, " %lld %s", amount, units[i]);
        any |= amount != 0;
    }
}

/* Operators that are one text before, between and after their operands. */
static bool print_operator(const printer *to, const lch_expr *call) {
    static const struct {
        const char *name, *before, *between, *after;
    } forms[] = {
        {"and", "(", " AND ", ")"},
        {"or", "(", " OR ", ")"},
        {"not", "(NOT ", "", ")"},
        {"negative", "(- ", "", ")"},
        {"isnull", "(", "", " IS NULL)"},
        {"isnotnull", "(", "", " IS NOT NULL)"},
        {"[]", "", "[", "]"},
        {"!=", "(NOT (", " = ", "))"},
    };
    for (size_t i = 0; i < LCH_COUNT(forms); i++) {
        if (strcmp(call->name, forms[i].name) == 0) {
            lch_buffer_string(to->out, forms[i].before);
            print_arguments(to, call, 0, forms[i].between);
            lch_buffer_string(to->out, forms[i].after);
            return true;
        }
    }
    if (call->argument_count != 2 ||
        !lch_word_among(lch_span_of(call->name), "+ - * / % div || = < <= > >= <=>"))
        return false;
    print_between(to, "(", call->arguments[0], " ");
    lch_buffer_string(to->out, call->name);
    print_between(to, " ", call->arguments[1], ")");
    return true;
}

static void print_call(const printer *to, const lch_expr *call) {
    lch_span name = lch_span_of(call->name);
    if (lch_span_is(name, "case")) {
        print_case(to, call);
    } else if (lch_span_is(name, "interval") && call->argument_count == 3) {
        print_interval(to, call);
    } else if (lch_span_is(name, ".")) {
        print_between(to, "", call->arguments[0], ".");
        print_name(to, call->arguments[1]->value.bytes.data);
    } else if (lch_span_is(name, "in")) {
        print_between(to, "(", call->arguments[0], " IN (");
        print_arguments(to, call, 1, ", ");
        lch_buffer_string(to->out, "))");
    } else if (lch_word_among(name, "like ilike") && call->argument_count > 1) {
        print_between(to, "(", call->arguments[0], name.data[0] == 'i' ? " ILIKE " : " LIKE ");
        print_arguments(to, call, 1, " ESCAPE ");
        lch_buffer_byte(to->out, ')');
    } else if (!print_operator(to, call)) {
        lch_buffer_printf(to->out, "%s(%s", call->name, call->distinct ? "DISTINCT " : "");
        print_arguments(to, call, 0, ", ");
        lch_buffer_byte(to->out, ')');
    }
}

static void print_set(const printer *to, const lch_expr *set) {
    if (!set->values->length) {
        lch_buffer_string(to->out, "false");
        return;
    }
    print_between(to, "(", set->arguments[0], " IN (");
    for (size_t row = 0; row < set->values->length; row++) {
        lch_value value = lch_vector_value(set->values, row);
        lch_buffer_string(to->out, row ? ", " : "");
        print_value(to, set->values->type, &value);
    }
    lch_buffer_string(to->out, "))");
}

static void print(const printer *to, const lch_expr *expr) {
    switch (expr->kind) {
    case LCH_EXPR_COLUMN:
        print_column(to, expr);
        break;
    case LCH_EXPR_LITERAL:
        print_value(to, expr->type, &expr->value);
        break;
    case LCH_EXPR_CALL:
        print_call(to, expr);
        break;
    case LCH_EXPR_CAST:
        print_between(to, expr->cast_mode == LCH_CAST_TRY ? "TRY_CAST(" : "CAST(",
                      expr->arguments[0], " AS ");
        lch_field_format_type(to->out, expr->field);
        lch_buffer_byte(to->out, ')');
        break;
    case LCH_EXPR_SET:
        print_set(to, expr);
        break;
    case LCH_EXPR_STAR:
        lch_buffer_byte(to->out, to->title ? '1' : '*');
        break;
    }
}

void lch_expr_format(lch_buffer *out, const lch_expr *expr) {
    print(&(printer){out, false}, expr);
}

const char *lch_expr_title(lch_arena *arena, const lch_expr *expr) {
    const lch_expr *inner = expr;
    while (inner->kind == LCH_EXPR_CAST)
        inner = inner->arguments[0];
    if (inner->kind == LCH_EXPR_COLUMN && inner->names)
        return lch_arena_string(arena, inner->names[inner->depth - 1]);
    lch_buffer text = {0};
    print(&(printer){&text, true}, expr);
    return lch_buffer_finish(&text, arena);
}
