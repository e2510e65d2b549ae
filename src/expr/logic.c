/* Three-valued logic, tests for NULL, and the functions that choose among their arguments. */
#include "expr/function.h"

/* A bitmap of `rows` bits that starts as a copy of `wanted`. */
static uint8_t *open_rows(const uint8_t *wanted, size_t rows) {
    uint8_t *bitmap = lch_alloc(lch_bitmap_bytes(rows) + LCH_PADDING);
    if (bitmap) {
        memset(bitmap, 0xff, lch_bitmap_bytes(rows));
        lch_bits_and(bitmap, wanted, rows);
    }
    return bitmap;
}

/* Closes the rows that `term` decides, and notes those where it is NULL. */
static void join_term(const lch_vector *term, bool is_and, uint8_t *restrict open,
                      uint8_t *restrict known) {
    const uint8_t *values = term->values, *validity = term->validity;
    uint8_t flip = is_and ? 0 : 0xff;
    size_t size = lch_bitmap_bytes(term->length);
    if (validity)
        for (size_t i = 0; i < size; i++)
            open[i] &= (values[i] ^ flip) | (uint8_t)~validity[i];
    else
        for (size_t i = 0; i < size; i++)
            open[i] &= values[i] ^ flip;
    lch_bits_and(known, validity, term->length);
}

static lochan_status steer_junction(const lch_expr *call, const lch_vector *batch,
                                    const uint8_t *wanted, lch_vector **out, lochan_error *err) {
    bool is_and = call->function->variant;
    size_t rows = batch->length, size = lch_bitmap_bytes(rows);
    lochan_status status;
    void *values = NULL;
    lch_vector *result = lch_vector_fixed(LCH_TYPE(LCH_BOOL), rows, &values);
    uint8_t *open = open_rows(wanted, rows), *known = open_rows(NULL, rows);
    LCH_CHECK(LCH_GOT(result && open && known));
    for (size_t i = 0; i < call->argument_count && lch_bits_count(open, rows); i++) {
        lch_vector *term;
        LCH_CHECK(lch_evaluate_flat(call->arguments[i], batch, i ? open : wanted, &term, err));
        join_term(term, is_and, open, known);
        lch_vector_release(term);
    }
    for (size_t i = 0; i < size; i++) {
        ((uint8_t *)values)[i] = is_and ? open[i] : (uint8_t)~open[i];
        known[i] |= (uint8_t)~open[i];
    }
    LCH_CHECK(LCH_GOT(lch_copy_validity(result, known)));
    *out = lch_vector_retain(result);
done:
    lch_vector_release(result);
    lch_free(open);
    lch_free(known);
    return status;
}

/* Merges junctions of the same kind, and drops constants. */
static lochan_status bind_junction(lch_arena *arena, lch_expr *call, lochan_error *err) {
    int neutral = call->function->variant;
    const lch_expr **terms = NULL;
    size_t count = 0;
    for (size_t i = 0; i < call->argument_count; i++) {
        const lch_expr *term = call->arguments[i];
        if (term->function == call->function) {
            for (size_t j = 0; j < term->argument_count; j++)
                LCH_PUSH(arena, terms, count, term->arguments[j]);
        } else if (!lch_is_literal(term) || !term->value.present) {
            LCH_PUSH(arena, terms, count, term);
        } else if (term->value.integer != neutral) {
            *call = *term;
            return LOCHAN_OK;
        }
    }
    if (!count)
        return lch_become_literal(arena, call, call->type, LCH_INTEGER(neutral), err);
    call->arguments = terms;
    call->argument_count = count;
    if (count == 1)
        *call = *terms[0];
    return LOCHAN_OK;
}

static lochan_status fill_not(const lch_operands *in, void *values, lochan_error *err) {
    (void)err;
    const uint8_t *bits = in->arguments[0]->values;
    size_t size = lch_bitmap_bytes(in->rows);
    for (size_t i = 0; i < size; i++)
        ((uint8_t *)values)[i] = (uint8_t)~bits[i];
    return LOCHAN_OK;
}

static lochan_status steer_null_test(const lch_expr *call, const lch_vector *batch,
                                     const uint8_t *wanted, lch_vector **out, lochan_error *err) {
    lch_vector *value;
    void *bits;
    LCH_TRY(lch_evaluate(call->arguments[0], batch, wanted, &value, err));
    lch_vector *result = lch_vector_fixed(call->type, batch->length, &bits);
    uint8_t flip = call->function->variant ? 0xff : 0, uniform = value->null_count ? 0 : 0xff;
    bool mixed = value->null_count && value->null_count < value->length;
    size_t size = result ? lch_bitmap_bytes(batch->length) : 0;
    for (size_t i = 0; i < size; i++)
        ((uint8_t *)bits)[i] = (mixed ? value->validity[i] : uniform) ^ flip;
    lch_vector_release(value);
    return lch_hand_over(result, true, out, err);
}

/* Collects, branch by branch, the rows that each one gives, and then puts them in order. */
typedef struct {
    size_t rows;
    uint8_t *open;    /* wanted, and not given yet */
    uint8_t *chosen;  /* by the branch at hand */
    uint32_t *listed; /* the same as a list */
    uint32_t *places; /* each row's place among the pieces */
    lch_piece *pieces;
    size_t piece_count, total;
} chooser;

/* Chooses the open rows where both bitmaps are set, and closes them. */
static bool choose(chooser *state, const uint8_t *first, const uint8_t *second) {
    size_t size = lch_bitmap_bytes(state->rows);
    memcpy(state->chosen, state->open, size);
    lch_bits_and(state->chosen, first, state->rows);
    lch_bits_and(state->chosen, second, state->rows);
    for (size_t i = 0; i < size; i++)
        state->open[i] &= (uint8_t)~state->chosen[i];
    return lch_bits_count(state->chosen, state->rows) > 0;
}

static lochan_status keep_chosen(chooser *state, const lch_vector *value, lochan_error *err) {
    lch_vector mask = {.type = LCH_TYPE(LCH_BOOL), .length = state->rows, .values = state->chosen};
    size_t count = lch_true_rows(&mask, state->listed), step = value->length > 1;
    lch_vector *piece;
    if (step)
        LCH_TRY(lch_vector_take(value, state->listed, count, &piece, err));
    else
        piece = lch_vector_retain(value);
    for (size_t i = 0; i < count; i++)
        state->places[state->listed[i]] = (uint32_t)(state->total + i * step);
    state->pieces[state->piece_count++] = (lch_piece){piece, 0, piece->length};
    state->total += piece->length;
    return LOCHAN_OK;
}

/* One WHEN and THEN, or with no condition the ELSE. */
static lochan_status take_branch(chooser *state, const lch_expr *condition, const lch_expr *result,
                                 const lch_vector *batch, lochan_error *err) {
    lch_vector *test = NULL, *value;
    if (condition)
        LCH_TRY(lch_evaluate_flat(condition, batch, state->open, &test, err));
    bool any = choose(state, test ? test->values : NULL, test ? test->validity : NULL);
    lch_vector_release(test);
    if (!any)
        return LOCHAN_OK;
    LCH_TRY(lch_evaluate(result, batch, state->chosen, &value, err));
    lochan_status status = keep_chosen(state, value, err);
    lch_vector_release(value);
    return status;
}

static lochan_status take_values(chooser *state, const lch_expr *candidate, const lch_vector *batch,
                                 lochan_error *err) {
    lch_vector *value;
    LCH_TRY(lch_evaluate(candidate, batch, state->open, &value, err));
    lochan_status status = LOCHAN_OK;
    if (value->null_count < value->length && choose(state, value->validity, NULL))
        status = keep_chosen(state, value, err);
    lch_vector_release(value);
    return status;
}

enum { BY_CONDITION, FIRST_VALUE };

static lochan_status take_branches(chooser *state, const lch_expr *call, const lch_vector *batch,
                                   lochan_error *err) {
    const lch_expr *const *parts = call->arguments;
    size_t last = call->argument_count - 1;
    for (size_t i = 0; i < last && lch_bits_count(state->open, state->rows); i++) {
        if (call->function->variant == FIRST_VALUE) {
            LCH_TRY(take_values(state, parts[i], batch, err));
        } else {
            LCH_TRY(take_branch(state, parts[i], parts[i + 1], batch, err));
            i++;
        }
    }
    return take_branch(state, NULL, parts[last], batch, err);
}

static lochan_status steer_choice(const lch_expr *call, const lch_vector *batch,
                                  const uint8_t *wanted, lch_vector **out, lochan_error *err) {
    size_t rows = batch->length;
    chooser state = {.rows = rows,
                     .open = open_rows(wanted, rows),
                     .chosen = open_rows(NULL, rows),
                     .listed = lch_alloc_array(rows + 8, sizeof(uint32_t)),
                     .places = lch_alloc_zeroed(rows, sizeof(uint32_t)),
                     .pieces = lch_alloc_array(call->argument_count, sizeof(lch_piece))};
    lochan_status status;
    lch_vector *joined = NULL;
    LCH_CHECK(LCH_GOT(state.open && state.chosen && state.listed && state.places && state.pieces));
    LCH_CHECK(take_branches(&state, call, batch, err));
    if (!state.piece_count) {
        status = lch_hand_over(lch_vector_nulls(call->field, rows), true, out, err);
    } else {
        LCH_CHECK(lch_vector_concat(state.pieces, state.piece_count, &joined, err));
        status = lch_vector_take(joined, state.places, rows, out, err);
    }
done:
    for (size_t i = 0; i < state.piece_count; i++)
        lch_vector_release((lch_vector *)state.pieces[i].vector);
    lch_vector_release(joined);
    lch_free(state.open);
    lch_free(state.chosen);
    lch_free(state.listed);
    lch_free(state.places);
    lch_free(state.pieces);
    return status;
}

/* A bound CASE always has its ELSE. */
static lochan_status bind_case(lch_arena *arena, lch_expr *call, lochan_error *err) {
    size_t branches = call->argument_count / 2;
    const lch_expr **parts, **results;
    LCH_NEW(arena, parts, 2 * branches + 1);
    LCH_NEW(arena, results, branches + 1);
    for (size_t i = 0; i < branches; i++) {
        LCH_TRY(lch_coerce_argument(arena, call, 2 * i, 'b', err));
        parts[2 * i] = call->arguments[2 * i];
        results[i] = call->arguments[2 * i + 1];
    }
    if (call->argument_count % 2)
        results[branches] = call->arguments[2 * branches];
    else
        LCH_TRY(
            lch_bind_literal(arena, LCH_TYPE(LCH_NULL), (lch_value){0}, &results[branches], err));
    LCH_TRY(lch_unify(arena, results, branches + 1, 1, err));
    for (size_t i = 0; i <= branches; i++)
        parts[LCH_MIN(2 * i + 1, 2 * branches)] = results[i];
    call->arguments = parts;
    call->argument_count = 2 * branches + 1;
    return lch_set_field(arena, call, results[0]->field, err);
}

static lochan_status bind_nullif(lch_arena *arena, lch_expr *call, lochan_error *err) {
    const lch_expr *parts[3] = {[2] = call->arguments[0]};
    LCH_TRY(lch_expr_check_repeat(parts[2], err));
    LCH_TRY(lch_bind_call(arena, "=", call->arguments, 2, &parts[0], err));
    LCH_TRY(lch_bind_literal(arena, LCH_TYPE(LCH_NULL), (lch_value){0}, &parts[1], err));
    return lch_rebind(arena, call, "case", parts, LCH_COUNT(parts), err);
}

static lochan_status row_extreme(const lch_row *in, lch_value *out, lochan_error *err) {
    (void)err;
    *out = (lch_value){0};
    for (const lch_value *value = in->arguments; value < in->arguments + in->count; value++) {
        int order = lch_value_compare(in->call->type, value, out);
        if (value->present && (!out->present || (in->variant > 0 ? order > 0 : order < 0)))
            *out = *value;
    }
    return LOCHAN_OK;
}

static lochan_status bind_typeof(lch_arena *arena, lch_expr *call, lochan_error *err) {
    lch_buffer text = {0};
    lch_field_format_type(&text, call->arguments[0]->field);
    const char *name = lch_buffer_finish(&text, arena);
    LCH_NEED(name);
    return lch_become_literal(arena, call, call->type, LCH_BYTES(lch_span_of(name)), err);
}

const lch_function lch_logic_functions[] = {
    {"and", "|b*", 'b', true, .steer = steer_junction, .takes_nulls = true, .bind = bind_junction},
    {"or", "|b*", 'b', false, .steer = steer_junction, .takes_nulls = true, .bind = bind_junction},
    {"not", "b", 'b', .fill = fill_not},
    {"isnull", "a", 'b', true, .steer = steer_null_test, .takes_nulls = true},
    {"isnotnull", "a", 'b', false, .steer = steer_null_test, .takes_nulls = true},
    {"case", "aa*", 0, BY_CONDITION, .steer = steer_choice, .takes_nulls = true, .bind = bind_case},
    {"if", "bcc", 'c', BY_CONDITION, .steer = steer_choice, .takes_nulls = true},
    {"coalesce", "c*", 'c', FIRST_VALUE, .steer = steer_choice, .takes_nulls = true},
    {"ifnull nvl", "cc", 'c', FIRST_VALUE, .steer = steer_choice, .takes_nulls = true},
    {"nullif", "aa", .bind = bind_nullif},
    {"greatest", "cc*", 'c', 1, .row = row_extreme, .takes_nulls = true},
    {"least", "cc*", 'c', -1, .row = row_extreme, .takes_nulls = true},
    {"typeof", "a", 's', .bind = bind_typeof},
    {0},
};
