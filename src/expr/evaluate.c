/* Runs a bound tree over a batch. A bitmap of wanted rows travels down the tree, so that a branch
 * not taken is computed with the rest but raises no error. */
#include "column/builder.h"
#include "expr/function.h"

lochan_status lch_broadcast(const lch_vector *vector, size_t rows, lch_vector **out,
                            lochan_error *err) {
    if (vector->length == rows)
        return lch_hand_over(lch_vector_retain(vector), true, out, err);
    uint32_t *zeros = lch_alloc_zeroed(rows, sizeof *zeros);
    LCH_NEED(zeros);
    lochan_status status = lch_vector_take(vector, zeros, rows, out, err);
    lch_free(zeros);
    return status;
}

/* These two replace a vector that the caller owns, and leave it alone on failure. */

static lochan_status flatten_in_place(lch_vector **vector, lochan_error *err) {
    lch_vector *flat;
    LCH_TRY(lch_vector_flatten(*vector, &flat, err));
    lch_vector_release(*vector);
    *vector = flat;
    return LOCHAN_OK;
}

static lochan_status broadcast_in_place(lch_vector **vector, size_t rows, lochan_error *err) {
    lch_vector *repeated;
    LCH_TRY(lch_broadcast(*vector, rows, &repeated, err));
    lch_vector_release(*vector);
    *vector = repeated;
    return LOCHAN_OK;
}

static lochan_status evaluate_literal(const lch_expr *literal, lch_vector **out,
                                      lochan_error *err) {
    if (!literal->value.present)
        return lch_hand_over(lch_vector_nulls(literal->field, 1), true, out, err);
    lch_builder builder;
    lochan_status status = lch_builder_init(&builder, literal->field, err);
    if (status == LOCHAN_OK) {
        lch_builder_value(&builder, literal->value);
        status = lch_builder_finish(&builder, out, err);
    }
    lch_builder_free(&builder);
    return status;
}

static lochan_status evaluate_column(const lch_expr *column, const lch_vector *batch,
                                     lch_vector **out, lochan_error *err) {
    const lch_vector *part = batch;
    for (size_t i = 0; i < column->depth; i++) {
        part = part->children[column->steps[i]];
        if (part->type.kind == LCH_NULL)
            return lch_hand_over(lch_vector_nulls(column->field, batch->length), true, out, err);
    }
    return lch_vector_descend(batch, column->steps, column->depth, out, err);
}

static lochan_status evaluate_cast(const lch_expr *cast, const lch_vector *batch,
                                   const uint8_t *wanted, lch_vector **out, lochan_error *err) {
    lochan_status status;
    lch_vector *value = NULL, *needed = NULL;
    LCH_CHECK(lch_evaluate(cast->arguments[0], batch, wanted, &value, err));
    LCH_CHECK(broadcast_in_place(&value, batch->length, err));
    LCH_CHECK(lch_vector_only(value, wanted, &needed, err));
    status = lch_cast(needed, cast->field, cast->cast_mode, out, err);
done:
    lch_vector_release(value);
    lch_vector_release(needed);
    return status;
}

static lochan_status run_fill(const lch_operands *in, lch_vector **out, lochan_error *err) {
    void *values;
    lch_vector *result = lch_vector_fixed(in->call->type, in->rows, &values);
    LCH_NEED(result);
    lochan_status status = in->call->function->fill(in, values, err);
    if (status != LOCHAN_OK) {
        lch_vector_release(result);
        return status;
    }
    return lch_hand_over(result, lch_copy_validity(result, in->wanted), out, err);
}

static lochan_status run_make(const lch_operands *in, lch_vector **out, lochan_error *err) {
    lch_vector *result;
    LCH_TRY(in->call->function->make(in, &result, err));
    lochan_status status = lch_vector_only(result, in->wanted, out, err);
    lch_vector_release(result);
    return status;
}

static lochan_status run_rows(const lch_operands *in, lch_vector **out, lochan_error *err) {
    const lch_expr *call = in->call;
    lochan_status status;
    lch_builder builder;
    lch_buffer text = {0};
    lch_value *values = lch_alloc_array(call->argument_count, sizeof *values);
    lch_row one = {call, values, call->argument_count, call->function->variant, &text};
    bool gives_bytes = lch_is_bytes(call->type);
    LCH_CHECK(lch_builder_init(&builder, call->field, err));
    LCH_CHECK(LCH_GOT(values));
    for (size_t i = 0; i < one.count; i++)
        values[i] = lch_vector_value(in->arguments[i], 0);
    for (size_t row = 0; row < in->rows && !builder.too_long && !builder.bytes.failed; row++) {
        lch_value result = {.bytes = {NULL, 0}, .present = lch_among(in->wanted, row)};
        if (result.present) {
            for (size_t i = 0; i < one.count; i++)
                if (in->arguments[i]->length > 1)
                    values[i] = lch_vector_value(in->arguments[i], row);
            text.size = 0;
            LCH_CHECK(call->function->row(&one, &result, err));
            LCH_CHECK(lch_buffer_status(&text, err));
            if (gives_bytes && !result.bytes.data)
                result.bytes = lch_buffer_span(&text);
        }
        lch_builder_value(&builder, result);
    }
    status = lch_builder_finish(&builder, out, err);
done:
    lch_builder_free(&builder);
    lch_buffer_free(&text);
    lch_free(values);
    return status;
}

/* Takes the rows with a NULL argument out of the wanted ones. */
static lochan_status skip_nulls(lch_operands *in, uint8_t **bitmap, lochan_error *err) {
    size_t size = lch_bitmap_bytes(in->rows);
    for (size_t i = 0; i < in->call->argument_count; i++) {
        const lch_vector *argument = in->arguments[i];
        if (!argument->null_count)
            continue;
        if (!*bitmap) {
            LCH_NEED(*bitmap = lch_alloc(size + LCH_PADDING));
            memset(*bitmap, 0xff, size);
            lch_bits_and(*bitmap, in->wanted, in->rows);
            in->wanted = *bitmap;
        }
        if (argument->null_count == argument->length)
            memset(*bitmap, 0, size);
        else
            lch_bits_and(*bitmap, argument->validity, in->rows);
    }
    return LOCHAN_OK;
}

static lochan_status run_function(lch_operands in, lch_vector **out, lochan_error *err) {
    const lch_function *function = in.call->function;
    lochan_status status;
    uint8_t *bitmap = NULL;
    if (!function->takes_nulls)
        LCH_CHECK(skip_nulls(&in, &bitmap, err));
    if (in.wanted && lch_bits_count(in.wanted, in.rows) == 0)
        status = lch_hand_over(lch_vector_nulls(in.call->field, in.rows), true, out, err);
    else if (function->fill)
        status = run_fill(&in, out, err);
    else if (function->make)
        status = run_make(&in, out, err);
    else
        status = run_rows(&in, out, err);
done:
    lch_free(bitmap);
    return status;
}

/* Runs the function once per dictionary entry of its one argument that is no literal. */
static lochan_status run_on_dictionary(lch_operands in, size_t index, lch_vector **out,
                                       lochan_error *err) {
    lch_vector *encoded = in.arguments[index], *entries = NULL;
    in.arguments[index] = encoded->dictionary;
    in.rows = encoded->dictionary->length;
    in.wanted = NULL;
    lochan_status status = run_function(in, &entries, err);
    in.arguments[index] = encoded;
    if (status == LOCHAN_OK)
        status = lch_spread_entries(encoded, entries, out, err);
    lch_vector_release(entries);
    return status;
}

static lochan_status run_call(lch_operands in, lch_vector **out, lochan_error *err) {
    size_t count = in.call->argument_count, varying = 0, index = 0;
    for (size_t i = 0; i < count; i++) {
        if (lch_is_literal(in.call->arguments[i])) {
            LCH_TRY(flatten_in_place(&in.arguments[i], err));
        } else {
            varying++;
            index = i;
        }
    }
    if (varying == 1 && lch_dictionary_pays(in.arguments[index]) &&
        !(in.call->function->takes_nulls && in.arguments[index]->null_count)) {
        /* An error may be for an entry that no wanted row uses, so the rows decide. */
        lochan_status status = run_on_dictionary(in, index, out, err);
        if (status != LOCHAN_INVALID)
            return status;
    }
    for (size_t i = 0; i < count && !in.call->function->takes_encoded; i++)
        LCH_TRY(flatten_in_place(&in.arguments[i], err));
    if (count && !varying)
        LCH_TRY(broadcast_in_place(&in.arguments[0], in.rows, err));
    return run_function(in, out, err);
}

static lochan_status evaluate_call(const lch_expr *call, const lch_vector *batch,
                                   const uint8_t *wanted, lch_vector **out, lochan_error *err) {
    lochan_status status;
    lch_vector **arguments = lch_alloc_zeroed(call->argument_count, sizeof *arguments);
    LCH_NEED(arguments);
    for (size_t i = 0; i < call->argument_count; i++)
        LCH_CHECK(lch_evaluate(call->arguments[i], batch, wanted, &arguments[i], err));
    status = run_call((lch_operands){call, arguments, batch->length, wanted}, out, err);
done:
    for (size_t i = 0; i < call->argument_count; i++)
        lch_vector_release(arguments[i]);
    lch_free(arguments);
    return status;
}

lochan_status lch_evaluate(const lch_expr *expr, const lch_vector *batch, const uint8_t *wanted,
                           lch_vector **out, lochan_error *err) {
    if (expr->kind == LCH_EXPR_LITERAL)
        return evaluate_literal(expr, out, err);
    if (expr->kind == LCH_EXPR_COLUMN)
        return evaluate_column(expr, batch, out, err);
    if (expr->kind == LCH_EXPR_CAST)
        return evaluate_cast(expr, batch, wanted, out, err);
    if (expr->function->steer)
        return expr->function->steer(expr, batch, wanted, out, err);
    return evaluate_call(expr, batch, wanted, out, err);
}

lochan_status lch_evaluate_flat(const lch_expr *expr, const lch_vector *batch,
                                const uint8_t *wanted, lch_vector **out, lochan_error *err) {
    lch_vector *result;
    LCH_TRY(lch_evaluate(expr, batch, wanted, &result, err));
    lochan_status status = flatten_in_place(&result, err);
    if (status == LOCHAN_OK)
        status = lch_broadcast(result, batch->length, out, err);
    lch_vector_release(result);
    return status;
}

lochan_status lch_expr_evaluate(const lch_expr *expr, const lch_vector *batch, lch_vector **out,
                                lochan_error *err) {
    if (!batch->length || lch_is_null_literal(expr))
        return lch_hand_over(lch_vector_nulls(expr->field, batch->length), true, out, err);
    if (lch_is_literal(expr))
        return lch_hand_over(lch_vector_constant(expr->type, &expr->value, batch->length), true,
                             out, err);
    return lch_evaluate(expr, batch, NULL, out, err);
}
