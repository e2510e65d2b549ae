/* Finds a function, and gives its arguments the types that it asks for. */
#include "expr/function.h"

static const lch_function *find_function(const char *name) {
    static const lch_function *const tables[] = {
        lch_comparison_functions, lch_logic_functions, lch_arithmetic_functions, lch_set_functions,
        lch_nested_functions,     lch_match_functions, lch_date_part_functions,  lch_date_functions,
        lch_text_functions,       lch_math_functions};
    lch_span word = lch_span_of(name);
    for (size_t i = 0; i < LCH_COUNT(tables); i++)
        for (const lch_function *function = tables[i]; function->names; function++)
            if (lch_word_among(word, function->names))
                return function;
    return NULL;
}

lochan_status lch_set_type(lch_arena *arena, lch_expr *call, lch_type type, lochan_error *err) {
    call->type = type;
    call->field = lch_field_of(arena, type);
    return LCH_GOT(call->field);
}

lochan_status lch_set_field(lch_arena *arena, lch_expr *call, const lch_field *field,
                            lochan_error *err) {
    if (!lch_is_nested(field->type))
        return lch_set_type(arena, call, field->type, err);
    lch_field copy = {.name = "",
                      .type = field->type,
                      .children = field->children,
                      .child_count = field->child_count};
    call->type = field->type;
    call->field = lch_arena_copy(arena, &copy, sizeof copy);
    return LCH_GOT(call->field);
}

lochan_status lch_become_literal(lch_arena *arena, lch_expr *call, lch_type type, lch_value value,
                                 lochan_error *err) {
    *call = (lch_expr){.kind = LCH_EXPR_LITERAL, .value = value};
    LCH_NEED(!value.present || lch_value_keep(arena, type, &call->value));
    return lch_set_type(arena, call, type, err);
}

lochan_status lch_bind_literal(lch_arena *arena, lch_type type, lch_value value,
                               const lch_expr **out, lochan_error *err) {
    lch_expr *literal;
    LCH_NEW(arena, literal, 1);
    *out = literal;
    return lch_become_literal(arena, literal, type, value, err);
}

static void become_null(lch_expr *call) {
    *call = (lch_expr){.kind = LCH_EXPR_LITERAL, .type = call->type, .field = call->field};
}

lochan_status lch_fold(lch_arena *arena, lch_expr *call, lochan_error *err) {
    if (call->kind == LCH_EXPR_LITERAL || call->kind == LCH_EXPR_COLUMN)
        return LOCHAN_OK;
    bool strict = !call->function || !call->function->takes_nulls;
    bool constant = !lch_is_nested(call->type);
    for (size_t i = 0; i < call->argument_count; i++) {
        if (strict && lch_is_null_literal(call->arguments[i])) {
            become_null(call);
            return LOCHAN_OK;
        }
        constant &= lch_is_literal(call->arguments[i]);
    }
    if (!constant)
        return LOCHAN_OK;
    lch_vector one_row = {.type = LCH_TYPE(LCH_STRUCT), .length = 1}, *result = NULL;
    lch_value value;
    const lch_expr *first = call->argument_count ? call->arguments[0] : NULL;
    lochan_status status = call->kind == LCH_EXPR_CAST && first
                               ? lch_cast_value(arena, first->type, &first->value, call->type,
                                                call->cast_mode, &value, err)
                               : lch_evaluate(call, &one_row, NULL, &result, err);
    if (status != LOCHAN_OK) /* the error waits for a row that needs the value */
        return status == LOCHAN_INVALID ? LOCHAN_OK : status;
    status = lch_become_literal(arena, call, call->type,
                                result ? lch_vector_value(result, 0) : value, err);
    lch_vector_release(result);
    return status;
}

lochan_status lch_bind_cast(lch_arena *arena, const lch_expr **expr, const lch_field *to,
                            lch_cast_mode mode, lochan_error *err) {
    if (!lch_is_nested(to->type) && lch_type_equal((*expr)->type, to->type))
        return LOCHAN_OK;
    LCH_TRY(lch_need_cast((*expr)->field, to, mode, err));
    lch_expr *cast = lch_expr_node(arena, LCH_EXPR_CAST, expr, 1);
    LCH_NEED(cast);
    cast->cast_mode = mode;
    *expr = cast;
    LCH_TRY(lch_set_field(arena, cast, to, err));
    return lch_fold(arena, cast, err);
}

lochan_status lch_coerce(lch_arena *arena, const lch_expr **expr, lch_type to, lochan_error *err) {
    return lch_bind_cast(arena, expr, &(lch_field){.type = to}, LCH_CAST_EXPLICIT, err);
}

lochan_status lch_unify(lch_arena *arena, const lch_expr **items, size_t count, size_t stride,
                        lochan_error *err) {
    lch_field common = {.name = ""};
    for (size_t i = 0; i < count; i += stride)
        LCH_TRY(lch_common_type(arena, &common, items[i]->field, &common, err));
    for (size_t i = 0; i < count; i += stride)
        LCH_TRY(lch_bind_cast(arena, &items[i], &common, LCH_CAST_EXPLICIT, err));
    return LOCHAN_OK;
}

lochan_status lch_wrong_type(const lch_expr *call, size_t index, const char *what,
                             lochan_error *err) {
    return lch_fail(err, LOCHAN_INVALID, "'%s' needs %s, not %s", call->name, what,
                    lch_type_name(call->arguments[index]->type).text);
}

lochan_status lch_literal_text(const lch_expr *call, size_t index, lch_span *out,
                               lochan_error *err) {
    const lch_expr *argument = call->arguments[index];
    if (!lch_is_literal(argument) || argument->type.kind != LCH_STRING || !argument->value.present)
        return lch_fail(err, LOCHAN_INVALID, "argument %zu of '%s' must be a constant string",
                        index + 1, call->name);
    *out = argument->value.bytes;
    return LOCHAN_OK;
}

static lch_type type_of_letter(char letter) {
    static const char letters[] = "biIdnsxDB";
    static const lch_kind kinds[] = {LCH_BOOL,   LCH_INT64,  LCH_INT32, LCH_DOUBLE, LCH_DOUBLE,
                                     LCH_STRING, LCH_STRING, LCH_DATE,  LCH_BINARY};
    const char *found = strchr(letters, letter);
    return found ? LCH_TYPE(kinds[found - letters]) : (lch_type){LCH_TIMESTAMP, .zoned = true};
}

/* Arithmetic knows signed integers, FLOAT, DOUBLE and DECIMAL. */
static lch_type arithmetic_type(lch_type type) {
    if (type.kind == LCH_UINT64)
        return lch_decimal_for(type, NULL);
    if (type.kind >= LCH_UINT8 && type.kind <= LCH_UINT32)
        return LCH_TYPE(LCH_INT16 + (type.kind - LCH_UINT8));
    return type.kind == LCH_HALF ? LCH_TYPE(LCH_FLOAT) : type;
}

/* Chooses the type that `from` takes under a letter. If none will do, says in words what would. */
static const char *choose_type(lch_type from, char letter, lch_type *to) {
    *to = type_of_letter(letter);
    if (from.kind == LCH_NULL || (from.kind == LCH_STRING && letter != 'b'))
        return NULL;
    switch (letter) {
    case 'b':
        return from.kind == LCH_BOOL ? NULL : "a BOOLEAN";
    case 'i':
        return lch_is_integer(from) || (from.kind == LCH_DECIMAL && !from.scale) ? NULL
                                                                                 : "a whole number";
    case 'n':
    case 'd':
        *to = letter == 'n' ? arithmetic_type(from) : *to;
        return lch_is_number(from) ? NULL : "a number";
    case 'x':
    case 's':
        if (letter == 'x' && (from.kind == LCH_BINARY || from.kind == LCH_FIXED))
            *to = LCH_TYPE(LCH_BINARY);
        return lch_is_nested(from) ? "a STRING" : NULL;
    default:
        if ((from.kind == LCH_TIMESTAMP && letter != 'D') ||
            (from.kind == LCH_DATE && letter == 't') || (from.kind == LCH_TIME && letter == 'h'))
            *to = from;
        return lch_is_dated(from) || to->kind == LCH_TIME ? NULL : "a DATE or TIMESTAMP";
    }
}

lochan_status lch_coerce_argument(lch_arena *arena, lch_expr *call, size_t index, char letter,
                                  lochan_error *err) {
    if (letter == 'a' || letter == 'c')
        return LOCHAN_OK;
    lch_type to;
    const char *need = choose_type(call->arguments[index]->type, letter, &to);
    if (need)
        return lch_wrong_type(call, index, need, err);
    return lch_coerce(arena, &lch_arguments(call)[index], to, err);
}

static lochan_status check_count(const lch_expr *call, lochan_error *err) {
    const char *letters = call->function->parameters;
    size_t least = strcspn(letters, "|*"), count = call->argument_count;
    size_t most = strchr(letters, '*') ? SIZE_MAX : strlen(letters) - (letters[least] == '|');
    if (count >= least && count <= most)
        return LOCHAN_OK;
    size_t limit = count < least ? least : most;
    const char *side = count < least ? "at least " : "at most ";
    return lch_fail(err, LOCHAN_INVALID, "'%s' takes %s%zu argument%s, not %zu", call->name,
                    least == most ? "" : side, limit, limit == 1 ? "" : "s", count);
}

static lochan_status apply_letters(lch_arena *arena, lch_expr *call, lochan_error *err) {
    const lch_function *function = call->function;
    const char *next = function->parameters;
    size_t count = call->argument_count, first_common = count;
    for (size_t i = 0; i < count; i++) {
        next += *next == '|';
        char letter = *next == '*' ? next[-1] : *next++;
        LCH_TRY(lch_coerce_argument(arena, call, i, letter, err));
        if (letter == 'c')
            first_common = LCH_MIN(first_common, i);
    }
    if (first_common < count)
        LCH_TRY(lch_unify(arena, lch_arguments(call) + first_common, count - first_common, 1, err));
    if (function->result == 'c' || function->result == '=')
        return lch_set_field(
            arena, call, call->arguments[function->result == 'c' ? first_common : 0]->field, err);
    return function->result ? lch_set_type(arena, call, type_of_letter(function->result), err)
                            : LOCHAN_OK;
}

static lochan_status fail_unknown(const char *name, lochan_error *err) {
    if (lch_word_among(lch_span_of(name), "count sum avg mean min max"))
        return lch_fail(err, LOCHAN_INVALID,
                        "the aggregate %s is not allowed here: only in SELECT, HAVING and ORDER "
                        "BY, and not inside another",
                        name);
    return lch_fail(err, LOCHAN_INVALID, "there is no function named %s", name);
}

lochan_status lch_rebind(lch_arena *arena, lch_expr *call, const char *name,
                         const lch_expr *const *arguments, size_t count, lochan_error *err) {
    lch_expr *node = lch_expr_node(arena, LCH_EXPR_CALL, arguments, count);
    LCH_NEED(node);
    node->name = name;
    node->value = call->value;
    node->function = find_function(name);
    if (!node->function)
        return fail_unknown(name, err);
    LCH_TRY(check_count(node, err));
    LCH_TRY(apply_letters(arena, node, err));
    if (node->function->bind)
        LCH_TRY(node->function->bind(arena, node, err));
    for (size_t i = 0; node->function && node->function->row && i < node->argument_count; i++)
        if (lch_is_nested(node->arguments[i]->type))
            return lch_wrong_type(node, i, "a value that is not nested", err);
    LCH_TRY(lch_fold(arena, node, err));
    *call = *node;
    return LOCHAN_OK;
}

lochan_status lch_bind_call(lch_arena *arena, const char *name, const lch_expr *const *arguments,
                            size_t count, const lch_expr **out, lochan_error *err) {
    lch_expr *call;
    LCH_NEW(arena, call, 1);
    LCH_TRY(lch_rebind(arena, call, name, arguments, count, err));
    *out = call;
    return LOCHAN_OK;
}
