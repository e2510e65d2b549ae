#include "engine/arrivals.h"

#include "column/select.h"
#include "engine/cover.h"
#include "engine/query.h"
#include "engine/shelves.h"

#define INDEX_BYTES_PER_ROW 40

/* Row numbers have 32 bits. */
#define MOST_ROWS (UINT32_MAX - 2)

/* Past this, sorting a list of keys for the pruner costs more than it saves over their range. */
#define MOST_LISTED_KEYS 500000

static lochan_status with_number_field(lch_arena *arena, const lch_field *schema, lch_field *out,
                                       lochan_error *err) {
    *out = *schema;
    LCH_NEW(arena, out->children, schema->child_count + 1);
    memcpy(out->children, schema->children, schema->child_count * sizeof *schema);
    out->children[out->child_count++] = (lch_field){"number", LCH_TYPE(LCH_UINT32)};
    return LOCHAN_OK;
}

static void free_buffer(void *buffer) {
    lch_buffer_free(buffer);
}

lochan_status lch_arrivals_new(lch_context *ctx, lch_arena *arena, const lch_table *table,
                               lch_store *store, lch_arrivals **out, lochan_error *err) {
    lch_arrivals *arrivals;
    LCH_NEW(arena, arrivals, 1);
    *arrivals = (lch_arrivals){ctx, .rows = store};
    if (!store)
        LCH_TRY(lch_store_new(arena, lch_rows_budget(ctx), &arrivals->rows, err));
    arrivals->first_batch = arrivals->end_batch = lch_store_count(arrivals->rows);
    LCH_TRY(lch_store_new(arena, lch_rows_budget(ctx) / 2, &arrivals->identities, err));
    if (table->keying->deleted) {
        LCH_NEW(arena, arrivals->deletes, 1);
        LCH_NEED(lch_arena_defer(arena, free_buffer, arrivals->deletes));
    }
    LCH_TRY(lch_identity_new(arena, table, &arrivals->identity, err));
    LCH_TRY(with_number_field(arena, table->schema, &arrivals->row_schema, err));
    *out = arrivals;
    return with_number_field(arena, &arrivals->identity->schema, &arrivals->identity_schema, err);
}

static lochan_status clear_versions(void *state, const lch_vector *batch, lch_vector **out,
                                    lochan_error *err) {
    const lch_table *table = state;
    lch_field_path path;
    const lch_field *field = lch_field_locate(table->schema, table->keying->row_version_id, &path);
    if (batch->children[path.steps[0]]->null_count == batch->length)
        return LCH_GOT(*out = lch_vector_retain(batch));
    lch_vector *result;
    LCH_NEED(result = lch_batch_of(batch->children, batch->child_count, batch->length));
    lch_vector **versions = &result->children[path.steps[0]];
    lch_vector_release(*versions);
    *versions = lch_vector_nulls(field, batch->length);
    return lch_vector_yield(LCH_GOT(*versions), result, out);
}

lochan_status lch_as_changed(lch_arena *arena, const lch_table *table, lch_source **rows,
                             lochan_error *err) {
    return lch_source_map(arena, *rows, table->schema, clear_versions, (void *)table, rows, err);
}

static lochan_status keep_numbered(lch_store *store, const lch_vector *batch,
                                   const lch_vector *numbers, lochan_error *err) {
    lch_vector *numbered;
    LCH_NEED(numbered = lch_vector_new(batch->type, batch->length, batch->child_count + 1));
    for (size_t i = 0; i < numbered->child_count; i++)
        numbered->children[i] =
            lch_vector_retain(i < batch->child_count ? batch->children[i] : numbers);
    lochan_status status = lch_store_add(store, numbered, NULL, err);
    lch_vector_release(numbered);
    return status;
}

static lochan_status note_deletes(lch_arrivals *arrivals, const lch_vector *batch,
                                  lochan_error *err) {
    const lch_table *table = arrivals->identity->table;
    lch_vector *flags;
    char *room;
    LCH_NEED(room = lch_buffer_reserve(arrivals->deletes, batch->length + 1));
    LCH_TRY(lch_vector_flatten(batch->children[table->keying->deleted - table->schema->children],
                               &flags, err));
    for (size_t row = 0; row < batch->length; row++)
        room[row] = (char)(lch_vector_valid(flags, row) && lch_bit(flags->values, row));
    arrivals->deletes->size += batch->length;
    lch_vector_release(flags);
    return LOCHAN_OK;
}

static lochan_status add_batch(void *state, const lch_vector *batch, lochan_error *err) {
    lch_arrivals *arrivals = state;
    if (batch->length > MOST_ROWS - arrivals->count)
        return lch_fail(err, LOCHAN_UNSUPPORTED,
                        "one write to %s takes at most 4 billion rows: split the input",
                        arrivals->identity->table->label);
    if (arrivals->deletes)
        LCH_TRY(note_deletes(arrivals, batch, err));
    uint32_t *values;
    lch_vector *numbers, *identities = NULL;
    LCH_NEED(numbers = lch_vector_fixed(LCH_TYPE(LCH_UINT32), batch->length, (void **)&values));
    for (size_t row = 0; row < batch->length; row++)
        values[row] = (uint32_t)(arrivals->count + row);
    lochan_status status;
    LCH_CHECK(lch_identify(arrivals->identity, batch, &identities, err));
    LCH_CHECK(keep_numbered(arrivals->identities, identities, numbers, err));
    LCH_CHECK(keep_numbered(arrivals->rows, batch, numbers, err));
    arrivals->end_batch++;
    arrivals->count += batch->length;
    arrivals->index_bytes +=
        (int64_t)(lch_vector_size(identities) + batch->length * INDEX_BYTES_PER_ROW);
done:
    lch_vector_release(identities);
    lch_vector_release(numbers);
    return status;
}

lochan_status lch_arrivals_add(lch_arrivals *arrivals, lch_source *rows, lochan_error *err) {
    lch_arena arena = {0};
    lochan_status status = lch_as_changed(&arena, arrivals->identity->table, &rows, err);
    if (status == LOCHAN_OK)
        status = lch_source_each(arrivals->ctx, rows, add_batch, arrivals, err);
    lch_arena_free(&arena);
    return status;
}

typedef struct {
    const lch_arrivals *arrivals;
    lch_arena *arena;
    lch_arena scratch;
    const lch_expr *condition;
} covering;

typedef enum { ALL_VALUES, DISTINCT_VALUES, EXTREMES } digest;

static lochan_status pick_column(void *column, const lch_vector *batch, lch_vector **out,
                                 lochan_error *err) {
    return LCH_GOT(*out = lch_batch_pick(batch, column, 1));
}

/* EXTREMES gives the least value, the greatest, and how many are not NULL. */
static lochan_status digest_column(covering *cover, size_t column, digest kind, lch_vector **out,
                                   lochan_error *err) {
    static const lch_aggregate extremes[] = {{LCH_MINIMUM}, {LCH_MAXIMUM}, {LCH_COUNT_VALUES}};
    const lch_arrivals *arrivals = cover->arrivals;
    const lch_field *all = &arrivals->identity_schema;
    lch_arena *scratch = &cover->scratch;
    lch_field schema = {"", all->type, .children = &all->children[column], .child_count = 1};
    lch_source *rows;
    lochan_status status;
    LCH_CHECK(lch_store_source(scratch, arrivals->identities, all, &rows, err));
    LCH_CHECK(lch_source_map(scratch, rows, &schema, pick_column, &column, &rows, err));
    if (kind != ALL_VALUES)
        LCH_CHECK(lch_query_aggregate(arrivals->ctx, scratch, rows, kind == DISTINCT_VALUES,
                                      extremes, kind == EXTREMES ? LCH_COUNT(extremes) : 0, &rows,
                                      err));
    LCH_CHECK(lch_source_collect(arrivals->ctx, rows, out, err));
    status = LCH_GOT(lch_vector_defer(cover->arena, *out));
done:
    lch_arena_free(scratch);
    return status;
}

static lochan_status cover_key(covering *cover, size_t index, lochan_error *err) {
    const lch_arrivals *arrivals = cover->arrivals;
    const lch_table *table = arrivals->identity->table;
    lch_arena *arena = cover->arena;
    bool lists = arrivals->count <= MOST_LISTED_KEYS &&
                 arrivals->index_bytes <= lch_rows_budget(arrivals->ctx);
    lch_vector *found;
    LCH_TRY(digest_column(cover, index, lists ? ALL_VALUES : EXTREMES, &found, err));
    lch_vector *const *values = found->children;
    const lch_expr *column =
        lch_column_by_id(arena, table->schema, arrivals->identity_schema.children[index].id);
    const lch_expr *test = lists ? lch_expr_in_vector(arena, column, values[0])
                                 : lch_cover_range(arena, column, found);
    bool has_nulls = lists ? values[0]->null_count > 0
                           : (size_t)lch_vector_value(values[2], 0).integer < arrivals->count;
    if (has_nulls && table->keying->key_count)
        test = lch_expr_binary(arena, "or", test, lch_expr_unary(arena, "isnull", column));
    cover->condition =
        cover->condition ? lch_expr_binary(arena, "and", cover->condition, test) : test;
    return LCH_GOT(cover->condition);
}

lochan_status lch_arrivals_cover(const lch_arrivals *arrivals, lch_arena *arena,
                                 const lch_expr **out, lochan_error *err) {
    const lch_identity *identity = arrivals->identity;
    const lch_spec *spec = identity->table->spec;
    covering cover = {arrivals, arena};
    /* Keys come first, so that a slice with logs can be filtered by them before the merge. */
    for (size_t i = identity->key_start; i < identity->ordering_start; i++)
        LCH_TRY(cover_key(&cover, i, err));
    for (size_t i = 0, column = 0; i < spec->count; i++) {
        if (!lch_partition_is_listed(&spec->fields[i]))
            continue;
        lch_vector *values;
        LCH_TRY(digest_column(&cover, column++, DISTINCT_VALUES, &values, err));
        LCH_TRY(lch_cover_partitions(arena, identity->table, &spec->fields[i], values->children[0],
                                     &cover.condition, err));
    }
    *out = cover.condition;
    return LOCHAN_OK;
}
