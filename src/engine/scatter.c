#include "engine/scatter.h"

#include "base/cpu.h"
#include "column/keys.h"
#include "column/select.h"
#include "engine/query.h"

#define LANES 4
#define FEW_PARTITIONS 32 /* with more, neighbouring rows seldom share a counter */

/* A transform of a column. */
typedef struct {
    lch_transform transform;
    lch_type type;
    lch_field_path path;
} derived;

typedef struct {
    derived *columns;
    size_t count;
    const lch_table *table;
} derivation;

static lochan_status add_derived(derivation *list, const lch_table *table, int32_t source_id,
                                 lch_transform transform, const char *purpose, lochan_error *err) {
    derived *column = &list->columns[list->count++];
    const lch_field *source = lch_field_locate(table->schema, source_id, &column->path);
    if (transform.kind == LCH_UNKNOWN_TRANSFORM || (!source && transform.kind != LCH_VOID))
        return lch_fail(err, LOCHAN_UNSUPPORTED, "%s cannot be written: its %s uses %s",
                        table->label, purpose,
                        source ? "an unknown transform" : "a column that is gone");
    column->transform = transform;
    column->type = source ? lch_transform_result(transform, source->type) : LCH_TYPE(LCH_INT32);
    return LOCHAN_OK;
}

static lochan_status derive(const derived *column, const lch_vector *batch, lch_vector **out,
                            lochan_error *err) {
    if (column->transform.kind == LCH_VOID)
        return LCH_GOT(*out = lch_vector_new(LCH_TYPE(LCH_NULL), batch->length, 0));
    lch_vector *source;
    LCH_TRY(lch_vector_descend(batch, column->path.steps, column->path.depth, &source, err));
    lochan_status status = lch_transform_apply(column->transform, source, out, err);
    lch_vector_release(source);
    return status;
}

/* The first `kept` columns of the batch, followed by the derived ones. */
static lochan_status derive_all(const derivation *list, const lch_vector *batch, size_t kept,
                                lch_vector **out, lochan_error *err) {
    lch_vector *result;
    LCH_NEED(result = lch_vector_new(batch->type, batch->length, kept + list->count));
    for (size_t i = 0; i < kept; i++)
        result->children[i] = lch_vector_retain(batch->children[i]);
    lochan_status status = LOCHAN_OK;
    for (size_t i = 0; status == LOCHAN_OK && i < list->count; i++)
        status = derive(&list->columns[i], batch, &result->children[kept + i], err);
    return lch_vector_yield(status, result, out);
}

static lochan_status add_sort_keys(void *list, const lch_vector *batch, lch_vector **out,
                                   lochan_error *err) {
    return derive_all(list, batch, batch->child_count, out, err);
}

static lochan_status drop_sort_keys(void *list, const lch_vector *batch, lch_vector **out,
                                    lochan_error *err) {
    return LCH_GOT(*out = lch_batch_of(batch->children,
                                       ((derivation *)list)->table->schema->child_count,
                                       batch->length));
}

static lochan_status new_derivation(lch_arena *arena, const lch_table *table, size_t count,
                                    derivation **out, lochan_error *err) {
    LCH_NEW(arena, *out, 1);
    LCH_NEW(arena, (*out)->columns, count);
    (*out)->table = table;
    return LOCHAN_OK;
}

static lochan_status sort_rows(lch_context *ctx, lch_arena *arena, const lch_table *table,
                               lch_source **rows, lochan_error *err) {
    const lch_sort_order *order = &table->sort_order;
    size_t width = table->schema->child_count;
    derivation *list;
    lch_sort_key *keys;
    lch_field *schema;
    LCH_TRY(new_derivation(arena, table, order->count, &list, err));
    LCH_NEW(arena, keys, order->count);
    LCH_NEED(schema = lch_arena_copy(arena, table->schema, sizeof *schema));
    LCH_NEW(arena, schema->children, width + order->count);
    memcpy(schema->children, table->schema->children, width * sizeof *schema);
    for (size_t i = 0; i < order->count; i++) {
        const lch_sort_field *field = &order->fields[i];
        LCH_TRY(add_derived(list, table, field->source_id, field->transform, "sort order", err));
        schema->children[schema->child_count++] = (lch_field){"sort key", list->columns[i].type};
        keys[i] = (lch_sort_key){width + i, field->descending, field->nulls_first};
    }
    LCH_TRY(lch_source_map(arena, *rows, schema, add_sort_keys, list, rows, err));
    LCH_TRY(lch_query_sort(ctx, arena, *rows, keys, order->count, -1, rows, err));
    return lch_source_map(arena, *rows, table->schema, drop_sort_keys, list, rows, err);
}

/* A counting sort. Gives the rows in order of their partitions' numbers, and where each starts.
 * Each of `lanes` stretches of the rows has its own counters, so that no row waits for the last. */
LCH_INLINE void order_by_number(const uint32_t *numbers, size_t length, size_t count, size_t lanes,
                                uint32_t *restrict next, int32_t *starts,
                                uint32_t *restrict order) {
    size_t stretch = length / lanes, last = lanes - 1;
    memset(next, 0, count * lanes * sizeof *next);
    for (size_t i = 0; i < stretch; i++)
        for (size_t lane = 0; lane < lanes; lane++)
            next[numbers[lane * stretch + i] * lanes + lane]++;
    for (size_t row = lanes * stretch; row < length; row++)
        next[numbers[row] * lanes + last]++;
    for (uint32_t i = 0, total = 0; i < count * lanes; i++) {
        total += next[i];
        next[i] = total - next[i];
    }
    for (size_t i = 0; i < count; i++)
        starts[i] = (int32_t)next[i * lanes];
    starts[count] = (int32_t)length;
    for (size_t i = 0; i < stretch; i++)
        for (size_t lane = 0, row = i; lane < lanes; lane++, row += stretch)
            order[next[numbers[row] * lanes + lane]++] = (uint32_t)row;
    for (size_t row = lanes * stretch; row < length; row++)
        order[next[numbers[row] * lanes + last]++] = (uint32_t)row;
}

static bool is_ascending(const uint32_t *numbers, size_t length) {
    size_t row = 1;
    while (row < length && numbers[row - 1] <= numbers[row])
        row++;
    return row >= length;
}

static lochan_status list_rows(const lch_vector *batch, const uint32_t *numbers, size_t count,
                               bool moves, lch_vector **out, lochan_error *err) {
    lch_vector *lists;
    int32_t *starts;
    LCH_NEED(*out = lists = lch_vector_new(LCH_TYPE(LCH_LIST), count, 1));
    LCH_NEED(lists->values = starts = lch_vector_alloc(lists, (count + 1) * sizeof *starts));
    if (count == 1) {
        starts[0] = 0;
        starts[1] = (int32_t)batch->length;
        return LCH_GOT(lists->children[0] = lch_vector_retain(batch));
    }
    uint32_t *order;
    LCH_NEED(order = lch_alloc_array(batch->length + count * LANES, sizeof *order));
    if (count <= FEW_PARTITIONS)
        order_by_number(numbers, batch->length, count, LANES, order + batch->length, starts, order);
    else
        order_by_number(numbers, batch->length, count, 1, order + batch->length, starts, order);
    lochan_status status = moves
                               ? lch_vector_take(batch, order, batch->length, lists->children, err)
                               : LCH_GOT(lists->children[0] = lch_vector_retain(batch));
    lch_free(order);
    return status;
}

static lochan_status number_partitions(const derivation *spec, const lch_vector *batch,
                                       uint32_t *numbers, lch_vector **partitions,
                                       lochan_error *err) {
    if (!spec->count)
        return LCH_GOT(*partitions = lch_batch_of(NULL, 0, 1));
    lch_key_table *table = lch_key_table_new(true);
    lch_vector *keys = NULL;
    lochan_status status;
    LCH_CHECK(LCH_GOT(table));
    LCH_CHECK(derive_all(spec, batch, 0, &keys, err));
    LCH_CHECK(lch_key_table_add(table, keys, numbers, err));
    status = lch_key_table_finish(table, partitions, err);
done:
    lch_vector_release(keys);
    lch_key_table_free(table);
    return status;
}

/* A text that partitions the rows becomes their partitions' numbers, with the keys as its
 * dictionary, so that it is neither copied nor hashed again. It borrows `numbers`. */
static lch_vector *encode_by_partition(const derivation *spec, const lch_vector *batch,
                                       size_t column, const lch_vector *partitions,
                                       const uint32_t *numbers) {
    const lch_vector *source = batch->children[column];
    for (size_t i = 0; lch_is_variable(source->type) && !source->null_count && i < spec->count;
         i++) {
        const derived *field = &spec->columns[i];
        if (field->transform.kind != LCH_IDENTITY || field->path.steps[0] != column)
            continue;
        lch_vector *encoded = lch_vector_new(source->type, source->length, 0);
        if (encoded) {
            encoded->values = numbers;
            encoded->dictionary = lch_vector_retain(partitions->children[i]);
        }
        return encoded;
    }
    return lch_vector_retain(source);
}

static lochan_status scatter_batch(void *state, const lch_vector *batch, lch_vector **out,
                                   lochan_error *err) {
    const derivation *spec = state;
    const lch_field *stored = spec->table->stored_schema;
    lch_vector *rows = lch_vector_new(batch->type, batch->length,
                                      stored ? stored->child_count : batch->child_count);
    lch_vector *result = lch_vector_new(batch->type, 0, 2);
    uint32_t *numbers = lch_alloc_array(batch->length, sizeof *numbers);
    lochan_status status;
    LCH_CHECK(LCH_GOT(rows && result && numbers));
    LCH_CHECK(
        number_partitions(spec, batch, numbers, &result->children[LCH_SCATTERED_PARTITION], err));
    const lch_vector *partitions = result->children[LCH_SCATTERED_PARTITION];
    result->length = partitions->length;
    bool moves = result->length > 1 && !is_ascending(numbers, batch->length);
    for (size_t i = 0; i < rows->child_count; i++) {
        size_t column = stored ? (size_t)stored->children[i].ordinal : i;
        rows->children[i] = moves ? encode_by_partition(spec, batch, column, partitions, numbers)
                                  : lch_vector_retain(batch->children[column]);
        LCH_CHECK(LCH_GOT(rows->children[i]));
    }
    status =
        list_rows(rows, numbers, result->length, moves, &result->children[LCH_SCATTERED_ROWS], err);
done:
    lch_vector_release(rows);
    lch_free(numbers);
    return lch_vector_yield(status, result, out);
}

lochan_status lch_scatter(lch_context *ctx, lch_arena *arena, const lch_table *table,
                          lch_source *rows, lch_source **out, lochan_error *err) {
    const lch_spec *spec = table->spec;
    derivation *list;
    LCH_TRY(new_derivation(arena, table, spec->count, &list, err));
    for (size_t i = 0; i < spec->count; i++)
        LCH_TRY(add_derived(list, table, spec->fields[i].source_id, spec->fields[i].transform,
                            "partitioning", err));
    if (table->sort_order.count)
        LCH_TRY(sort_rows(ctx, arena, table, &rows, err));
    return lch_source_map(arena, rows, NULL, scatter_batch, list, out, err);
}
