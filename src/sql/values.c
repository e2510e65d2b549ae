/* Turns the rows of VALUES into a batch. */
#include "column/builder.h"
#include "sql/run.h"

/* What is bound for a cell is dropped after this many cells. */
#define CELLS_PER_SCRATCH 256

typedef struct {
    const lch_sql_values *values;
    lch_arena *arena;
    lch_arena scratch;
    lch_vector *one_row;
} values_reader;

static bool is_default(const lch_expr *cell) {
    return cell->kind == LCH_EXPR_COLUMN && cell->depth == 1 &&
           lch_span_is(lch_span_of(cell->names[0]), "DEFAULT");
}

static void tidy(values_reader *reader, size_t row) {
    if (row % CELLS_PER_SCRATCH == 0)
        lch_arena_free(&reader->scratch);
}

static lochan_status widen_for_cell(values_reader *reader, const lch_expr *cell, lch_field *column,
                                    lochan_error *err) {
    lch_field own = {.name = "", .type = cell->type};
    if (cell->kind != LCH_EXPR_LITERAL) {
        const lch_expr *bound;
        LCH_TRY(lch_expr_bind(&reader->scratch, cell, NULL, &bound, err));
        own = *bound->field;
    }
    if (own.type.kind == LCH_NULL || lch_field_same_shape(&own, column))
        return LOCHAN_OK;
    lch_field common;
    lochan_status status = lch_common_type(&reader->scratch, column, &own, &common, err);
    if (status != LOCHAN_OK)
        return lch_expr_blame(cell, lch_error_at(err, status, "column %s of VALUES", column->name),
                              err);
    if (lch_field_same_shape(&common, column))
        return LOCHAN_OK;
    common.name = column->name;
    common.required = false;
    return lch_field_copy(reader->arena, &common, column, err);
}

static lochan_status infer_schema(values_reader *reader, const lch_field **out, lochan_error *err) {
    const lch_sql_values *values = reader->values;
    lch_field *schema;
    LCH_NEW(reader->arena, schema, 1);
    *schema = (lch_field){.name = "", .type = LCH_TYPE(LCH_STRUCT), .child_count = values->width};
    LCH_NEW(reader->arena, schema->children, values->width);
    for (size_t i = 0; i < values->width; i++)
        LCH_NEED(schema->children[i].name = lch_arena_printf(reader->arena, "col%zu", i + 1));
    for (size_t i = 0; i < values->cell_count; i++) {
        tidy(reader, i);
        LCH_TRY(
            widen_for_cell(reader, values->cells[i], &schema->children[i % values->width], err));
    }
    *out = schema;
    return LOCHAN_OK;
}

static lochan_status blame_cell(const lch_expr *cell, const lch_field *column, lochan_status status,
                                lochan_error *err) {
    if (status == LOCHAN_OK)
        return status;
    return lch_expr_blame(cell, lch_error_at(err, status, "column '%s'", column->name), err);
}

static lochan_status add_literal(values_reader *reader, const lch_expr *cell,
                                 const lch_field *column, lch_cast_mode mode, lch_builder *builder,
                                 lochan_error *err) {
    lch_value value = cell->value;
    if (value.present && !lch_type_equal(cell->type, column->type)) {
        LCH_TRY(lch_need_cast(&(lch_field){.name = "", .type = cell->type}, column, mode, err));
        LCH_TRY(lch_cast_value(&reader->scratch, cell->type, &cell->value, column->type, mode,
                               &value, err));
    }
    lch_builder_value(builder, value);
    return LOCHAN_OK;
}

static lochan_status add_computed(values_reader *reader, const lch_expr *cell,
                                  const lch_field *column, lch_cast_mode mode, lch_builder *builder,
                                  lochan_error *err) {
    const lch_expr *bound;
    lch_vector *computed, *fitted = NULL;
    LCH_TRY(lch_expr_bind(&reader->scratch, cell, NULL, &bound, err));
    LCH_TRY(blame_cell(cell, column, lch_need_cast(bound->field, column, mode, err), err));
    LCH_TRY(lch_expr_evaluate(bound, reader->one_row, &computed, err));
    lochan_status status = lch_cast(computed, column, mode, &fitted, err);
    lch_vector_release(computed);
    LCH_TRY(blame_cell(cell, column, status, err));
    lch_builder_rows(builder, fitted, 0, 1);
    lch_vector_release(fitted);
    return LOCHAN_OK;
}

static lochan_status add_cell(values_reader *reader, const lch_expr *cell, const lch_field *column,
                              lch_cast_mode mode, lch_builder *builder, lochan_error *err) {
    if (cell->kind == LCH_EXPR_LITERAL)
        return blame_cell(cell, column, add_literal(reader, cell, column, mode, builder, err), err);
    if (!is_default(cell))
        return add_computed(reader, cell, column, mode, builder, err);
    if (column->write_default.present)
        lch_builder_value(builder, column->write_default);
    else
        lch_builder_null(builder);
    return LOCHAN_OK;
}

static lochan_status build_batch(values_reader *reader, const lch_field *schema, lch_cast_mode mode,
                                 lch_vector **out, lochan_error *err) {
    const lch_sql_values *values = reader->values;
    lch_builder builder;
    lochan_status status;
    LCH_CHECK(lch_builder_init(&builder, schema, err));
    for (size_t i = 0; i < values->cell_count; i++) {
        size_t column = i % values->width;
        tidy(reader, i);
        LCH_CHECK(add_cell(reader, values->cells[i], &schema->children[column], mode,
                           &builder.children[column], err));
        if (column + 1 == values->width)
            lch_builder_end_row(&builder);
    }
    status = lch_builder_finish(&builder, out, err);
done:
    lch_builder_free(&builder);
    return status;
}

lochan_status lch_values_source(lch_arena *arena, const lch_sql_values *values,
                                const lch_field *types, lch_source **out, lochan_error *err) {
    values_reader reader = {.values = values, .arena = arena};
    lch_cast_mode mode = types ? LCH_CAST_ASSIGN : LCH_CAST_EXPLICIT;
    lch_vector *batch = NULL;
    lochan_status status;
    LCH_CHECK(LCH_GOT(reader.one_row = lch_batch_of(NULL, 0, 1)));
    if (!types)
        LCH_CHECK(infer_schema(&reader, &types, err));
    LCH_CHECK(build_batch(&reader, types, mode, &batch, err));
    status = lch_source_of(arena, types, &batch, 1, out, err);
done:
    lch_vector_release(batch);
    lch_vector_release(reader.one_row);
    lch_arena_free(&reader.scratch);
    return status;
}
