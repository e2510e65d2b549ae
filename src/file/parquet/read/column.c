/* Assembles a column from its leaves. A struct or a list takes its shape from the levels of the
 * first leaf below it. */
#include "file/parquet/read/leaf.h"

struct lch_parquet_column {
    const lch_parquet_file *file;
    const lch_field *field;
    size_t leaf_count;
    lch_leaf_reader leaves[];
};

typedef struct {
    const lch_parquet_file *file;
    lch_leaf_reader *next_leaf;
    int64_t first_row;
    size_t rows;
} assembly;

static lochan_status expect_agreement(bool agree, lochan_error *err) {
    return agree ? LOCHAN_OK : lch_parquet_damaged(err, "the parts of a nested column disagree");
}

/* Finds a nested vector's rows, which of them are NULL, and for a list where each starts. Gives the
 * number of rows that its children must have. */
static lochan_status apply_levels(const lch_leaf_reader *leaf, lch_nesting nesting,
                                  lch_vector *vector, size_t *child_rows, lochan_error *err) {
    const uint8_t *definitions = (const uint8_t *)leaf->definitions.data;
    const uint8_t *repetitions = (const uint8_t *)leaf->repetitions.data;
    size_t count = leaf->definitions.size, rows = 0, elements = 0;
    bool is_list = vector->type.kind != LCH_STRUCT;
    for (size_t i = 0; i < count; i++)
        rows += definitions[i] >= nesting.slot &&
                (!repetitions || repetitions[i] <= nesting.repetition);
    uint8_t *validity = lch_vector_alloc(vector, lch_bitmap_bytes(rows + 1));
    int32_t *offsets = is_list ? lch_vector_alloc(vector, (rows + 1) * sizeof *offsets) : NULL;
    LCH_NEED(validity && (offsets || !is_list));
    memset(validity, 0, lch_bitmap_bytes(rows + 1));

    /* Each level is written to the next row, which only one that starts a row then keeps. */
    for (size_t i = 0, row = 0; i < count; i++) {
        unsigned repetition = repetitions ? repetitions[i] : 0;
        bool starts_row = definitions[i] >= nesting.slot && repetition <= nesting.repetition;
        validity[row / 8] |=
            (uint8_t)((starts_row && definitions[i] >= nesting.defined) << row % 8);
        if (is_list)
            offsets[row] = (int32_t)elements;
        row += starts_row;
        elements += definitions[i] > nesting.defined && repetition <= nesting.repetition + 1U;
    }
    if (is_list)
        offsets[rows] = (int32_t)elements;
    vector->values = offsets;
    vector->length = rows;
    lch_vector_set_validity(vector, validity);
    *child_rows = is_list ? elements : rows;
    return LOCHAN_OK;
}

static lochan_status assemble(assembly *work, const lch_field *field, lch_vector **out,
                              lochan_error *err);

static lochan_status fill_nested(assembly *work, const lch_field *field, lch_vector *vector,
                                 lochan_error *err) {
    const lch_leaf_reader *first_leaf = work->next_leaf;
    for (size_t i = 0; i < field->child_count; i++)
        LCH_TRY(assemble(work, &field->children[i], &vector->children[i], err));

    lch_nesting nesting = work->file->nodes[field->ordinal].nesting;
    size_t child_rows = vector->length = vector->children[0]->length;
    if (field->type.kind != LCH_STRUCT || nesting.defined > nesting.slot)
        LCH_TRY(apply_levels(first_leaf, nesting, vector, &child_rows, err));
    for (size_t i = 0; i < field->child_count; i++)
        LCH_TRY(expect_agreement(vector->children[i]->length == child_rows, err));
    if (field->type.kind == LCH_MAP && vector->children[0]->children[0]->null_count)
        return lch_parquet_damaged(err, "a map has a NULL key");
    return LOCHAN_OK;
}

static lochan_status assemble(assembly *work, const lch_field *field, lch_vector **out,
                              lochan_error *err) {
    if (!lch_is_nested(field->type))
        return lch_leaf_read(work->next_leaf++, work->first_row, work->rows, out, err);
    LCH_NEED(*out = lch_vector_new(field->type, 0, field->child_count));
    return fill_nested(work, field, *out, err);
}

static lochan_status name_column(const lch_parquet_column *column, lochan_status status,
                                 lochan_error *err) {
    return lch_error_at(err, status, "%s: column %s", column->file->path, column->field->name);
}

lochan_status lch_parquet_column_read(lch_parquet_column *column, int64_t first_row, size_t rows,
                                      lch_vector **out, lochan_error *err) {
    assembly work = {column->file, column->leaves, first_row, rows};
    lch_vector *vector = NULL;
    lochan_status status;
    LCH_CHECK(assemble(&work, column->field, &vector, err));
    LCH_CHECK(expect_agreement(vector->length == rows, err));
    *out = vector;
    vector = NULL;
done:
    lch_vector_release(vector);
    return name_column(column, status, err);
}

static lochan_status open_leaves(lch_parquet_column *column, size_t group, const lch_field *field,
                                 lochan_error *err) {
    if (!lch_is_nested(field->type))
        return lch_leaf_open(&column->leaves[column->leaf_count++], column->file, group,
                             column->file->nodes[field->ordinal].leaf, err);
    for (size_t i = 0; i < field->child_count; i++)
        LCH_TRY(open_leaves(column, group, &field->children[i], err));
    return LOCHAN_OK;
}

lochan_status lch_parquet_column_open(const lch_parquet_file *file, size_t group,
                                      const lch_field *field, lch_parquet_column **out,
                                      lochan_error *err) {
    lch_parquet_column *column =
        lch_alloc_zeroed(1, sizeof *column + lch_field_leaf_count(field) * sizeof *column->leaves);
    LCH_NEED(column);
    column->file = file;
    column->field = field;
    lochan_status status = name_column(column, open_leaves(column, group, field, err), err);
    if (status == LOCHAN_OK)
        *out = column;
    else
        lch_parquet_column_close(column);
    return status;
}

int64_t lch_parquet_column_pages_read(const lch_parquet_column *column) {
    int64_t pages = 0;
    for (size_t i = 0; i < column->leaf_count; i++)
        pages += column->leaves[i].pages_read;
    return pages;
}

void lch_parquet_column_close(lch_parquet_column *column) {
    if (!column)
        return;
    for (size_t i = 0; i < column->leaf_count; i++)
        lch_leaf_free(&column->leaves[i]);
    lch_free(column);
}
