#include "engine/difference.h"

#include "base/map.h"
#include "column/keys.h"
#include "column/select.h"
#include "engine/evolve.h"
#include "engine/rewrite.h"
#include "engine/shelves.h"
#include "table/keyed.h"

typedef struct {
    size_t *columns; /* by which rows are compared */
    size_t column_count;
    lch_shelves *shelves;
} shelved_side;

/* The distinct rows of one bucket, and how many more of each the first side has than the second. */
typedef struct {
    lch_key_table *rows;
    lch_buffer balances; /* int64 */
} tally;

/* A copy of a row may be stamped anew, as with the name of its file, but it keeps its key. */
static lochan_status choose_columns(lch_arena *arena, const lch_table *table,
                                    const lch_field *schema, shelved_side *out, lochan_error *err) {
    for (size_t i = 0; i < schema->child_count; i++)
        if (!schema->children[i].stamped ||
            (table->keying && schema->children[i].id == table->keying->row_key_id))
            LCH_PUSH(arena, out->columns, out->column_count, i);
    return LOCHAN_OK;
}

static lochan_status shelve_batch(void *state, size_t worker, const lch_vector *batch,
                                  lochan_error *err) {
    (void)worker;
    const shelved_side *side = state;
    lch_vector *keys;
    LCH_NEED(keys = lch_batch_pick(batch, side->columns, side->column_count));
    lochan_status status = lch_shelves_put_by_key(side->shelves, batch, keys, err);
    lch_vector_release(keys);
    return status;
}

static lochan_status count_rows(tally *counts, const lch_vector *keys, uint32_t *numbers, int sign,
                                lochan_error *err) {
    LCH_TRY(lch_key_table_add(counts->rows, keys, numbers, err));
    size_t growth = lch_key_table_count(counts->rows) * sizeof(int64_t) - counts->balances.size;
    char *room = lch_buffer_reserve(&counts->balances, growth);
    LCH_NEED(room);
    memset(room, 0, growth);
    counts->balances.size += growth;
    int64_t *balances = (int64_t *)counts->balances.data;
    for (size_t row = 0; row < keys->length; row++)
        balances[numbers[row]] += sign;
    return LOCHAN_OK;
}

static lochan_status keep_surplus(tally *counts, const lch_vector *batch, const lch_vector *keys,
                                  uint32_t *numbers, int sign, lch_store *out, lochan_error *err) {
    LCH_TRY(lch_key_table_find(counts->rows, keys, numbers, err));
    int64_t *balances = (int64_t *)counts->balances.data;
    size_t count = 0;
    for (size_t row = 0; row < batch->length; row++) {
        if (balances[numbers[row]] * sign > 0) {
            balances[numbers[row]] -= sign;
            numbers[count++] = (uint32_t)row;
        }
    }
    if (!count)
        return LOCHAN_OK;
    lch_vector *surplus;
    LCH_TRY(lch_vector_take(batch, numbers, count, &surplus, err));
    lochan_status status = lch_store_add(out, surplus, NULL, err);
    lch_vector_release(surplus);
    return status;
}

/* Counts a shelf's rows, or with `out`, stores those in surplus. */
static lochan_status visit_shelf(tally *counts, const shelved_side *side, size_t bucket, int sign,
                                 lch_store *out, lochan_error *err) {
    for (size_t i = 0; i < lch_shelf_batches(side->shelves, bucket); i++) {
        lch_vector *batch;
        LCH_TRY(lch_shelf_get(side->shelves, bucket, i, &batch, err));
        uint32_t *numbers = lch_alloc_array(batch->length, sizeof *numbers);
        lch_vector *keys = lch_batch_pick(batch, side->columns, side->column_count);
        lochan_status status = LCH_GOT(numbers && keys);
        if (status == LOCHAN_OK)
            status = out ? keep_surplus(counts, batch, keys, numbers, sign, out, err)
                         : count_rows(counts, keys, numbers, sign, err);
        lch_free(numbers);
        lch_vector_release(keys);
        lch_vector_release(batch);
        LCH_TRY(status);
    }
    return LOCHAN_OK;
}

static lochan_status compare_bucket(const shelved_side sides[2], size_t bucket,
                                    lch_store *const surplus[2], lochan_error *err) {
    tally counts = {.rows = lch_key_table_new(true)};
    lochan_status status;
    LCH_CHECK(LCH_GOT(counts.rows));
    LCH_CHECK(visit_shelf(&counts, &sides[0], bucket, 1, NULL, err));
    LCH_CHECK(visit_shelf(&counts, &sides[1], bucket, -1, NULL, err));
    LCH_CHECK(visit_shelf(&counts, &sides[0], bucket, 1, surplus[0], err));
    status = visit_shelf(&counts, &sides[1], bucket, -1, surplus[1], err);
done:
    lch_key_table_free(counts.rows);
    lch_buffer_free(&counts.balances);
    return status;
}

/* Replaces each side with the rows that it has more often than the other, in no order. It works
 * through the rows in `buckets` parts, and holds `budget` bytes beside one part's distinct rows. */
static lochan_status cancel_common_rows(lch_context *ctx, lch_arena *arena, const lch_table *table,
                                        lch_source *sides[2], size_t buckets, int64_t budget,
                                        lochan_error *err) {
    const lch_field *schema = sides[0]->schema;
    lch_arena scratch = {0};
    shelved_side shelved[2] = {0};
    lch_store *surplus[2];
    lochan_status status;
    for (size_t side = 0; side < 2; side++) {
        LCH_CHECK(choose_columns(&scratch, table, schema, &shelved[side], err));
        LCH_CHECK(lch_store_new(arena, budget / 4, &surplus[side], err));
        LCH_CHECK(
            lch_shelves_new(&scratch, schema, buckets, budget / 4, &shelved[side].shelves, err));
        LCH_CHECK(lch_source_consume(ctx, sides[side], shelve_batch, &shelved[side], err));
    }
    for (size_t bucket = 0; bucket < buckets; bucket++) {
        LCH_CHECK(lch_context_check(ctx, err));
        LCH_CHECK(compare_bucket(shelved, bucket, surplus, err));
    }
    for (size_t side = 0; side < 2; side++)
        LCH_CHECK(lch_store_source(arena, surplus[side], schema, &sides[side], err));
done:
    lch_arena_free(&scratch);
    return status;
}

/* Where files know a column by its name, it keeps its id even through a rewrite for a new type. */
static const lch_field *rewritten_field(const lch_format *format, const lch_field *now,
                                        const lch_field *then) {
    for (size_t i = 0; i < now->child_count; i++) {
        const lch_field *field = &now->children[i];
        int index = lch_field_child(then, field->name);
        const lch_field *old = index < 0 ? NULL : &then->children[index];
        if (!old || old->id != field->id)
            continue;
        bool reads =
            lch_type_equal(old->type, field->type) || format->widens(old->type, field->type);
        const lch_field *found = reads ? rewritten_field(format, field, old) : field;
        if (found)
            return found;
    }
    return NULL;
}

static bool shares_a_column(const lch_field *now, const lch_field *then) {
    for (size_t i = 0; i < now->child_count; i++)
        if (lch_field_by_id(then, now->children[i].id))
            return true;
    return false;
}

lochan_status lch_need_same_types(const lch_table *table, const lch_field *columns,
                                  const lch_version *version, lochan_error *err) {
    const lch_format *format = table->format;
    if (!version->schema)
        return LOCHAN_OK;
    const lch_field *retyped = lch_retyped_field(columns, version->schema);
    if (!retyped && format->widens)
        retyped = rewritten_field(format, columns, version->schema);
    if (retyped)
        return lch_fail(err, LOCHAN_INVALID,
                        "the column %s changed its type after version %lld; ask for the "
                        "changes before and after that separately",
                        retyped->name, (long long)version->id);
    if (!shares_a_column(columns, version->schema))
        return lch_fail(err, LOCHAN_INVALID,
                        "the table's columns were replaced after version %lld; ask for the "
                        "changes before and after that separately",
                        (long long)version->id);
    return LOCHAN_OK;
}

/* Narrows the request to the slices of `plan` that `other` lacks, or has with other overlays. */
static lochan_status unshared_slices(lch_arena *arena, const lch_plan *plan, const lch_plan *other,
                                     lch_scan_request *out, lochan_error *err) {
    lch_map by_path = {0};
    for (size_t i = 0; i < other->count; i++)
        LCH_NEED(
            lch_map_put(&by_path, arena, lch_span_of(other->slices[i]->path), other->slices[i]));
    lch_slice **slices;
    LCH_NEW(arena, slices, plan->count + 1);
    *out = (lch_scan_request){.slices = slices};
    for (size_t i = 0; i < plan->count; i++) {
        lch_slice *twin = lch_map_get(&by_path, lch_span_of(plan->slices[i]->path));
        if (!twin ||
            lch_slices_fingerprint(&twin, 1) != lch_slices_fingerprint(&plan->slices[i], 1))
            slices[out->slice_count++] = plan->slices[i];
    }
    return LOCHAN_OK;
}

/* A key table holds each row twice, as a key and as a vector. */
static double weigh(const lch_scan_request *request, const lch_field *columns) {
    double bytes = 0;
    for (size_t i = 0; i < request->slice_count; i++)
        bytes += 2 * lch_slice_weight(request->slices[i], columns);
    return bytes;
}

lochan_status lch_version_difference(lch_context *ctx, lch_arena *arena, const lch_table *table,
                                     const lch_version *version, const lch_field *columns,
                                     lch_source *sides[2], lochan_error *err) {
    enum { MOST_BUCKETS = 4096 }; /* more would leave a handful of a batch's rows in each */
    const lch_version *states[2] = {
        version->has_parent ? lch_table_version(table, version->parent_id) : NULL, version};
    lch_plan *plans[2];
    lch_scan_request requests[2];
    double bytes = 0;
    for (size_t side = 0; side < 2; side++)
        LCH_TRY(lch_table_plan(ctx, arena, table, &(lch_plan_request){states[side], columns},
                               &plans[side], err));
    for (size_t side = 0; side < 2; side++) {
        LCH_TRY(unshared_slices(arena, plans[side], plans[1 - side], &requests[side], err));
        LCH_TRY(lch_scan_open(ctx, arena, plans[side], &requests[side], &sides[side], err));
        bytes += weigh(&requests[side], columns);
        if (requests[side].slice_count)
            LCH_TRY(lch_need_same_types(table, columns, states[side], err));
    }
    if (requests[0].slice_count && requests[1].slice_count) {
        int64_t budget = ctx->memory_limit / 4 / ctx->threads + 1;
        size_t buckets = (size_t)LCH_MIN(LCH_MAX(bytes, 0) / (double)budget + 1, MOST_BUCKETS);
        LCH_TRY(cancel_common_rows(ctx, arena, table, sides, buckets, budget, err));
    }
    return LOCHAN_OK;
}
