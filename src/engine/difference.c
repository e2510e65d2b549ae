#include "engine/difference.h"

#include "column/keys.h"
#include "column/select.h"
#include "engine/shelves.h"

/* The distinct rows of one bucket, and how many more of each the first side has than the second. */
typedef struct {
    lch_key_table *rows;
    lch_buffer balances; /* int64 */
} tally;

static lochan_status shelve_batch(void *shelves, size_t worker, const lch_vector *batch,
                                  lochan_error *err) {
    (void)worker;
    return lch_shelves_put_by_key(shelves, batch, batch, err);
}

static lochan_status count_rows(tally *counts, const lch_vector *batch, uint32_t *numbers, int sign,
                                lochan_error *err) {
    LCH_TRY(lch_key_table_add(counts->rows, batch, numbers, err));
    size_t growth = lch_key_table_count(counts->rows) * sizeof(int64_t) - counts->balances.size;
    char *room = lch_buffer_reserve(&counts->balances, growth);
    LCH_NEED(room);
    memset(room, 0, growth);
    counts->balances.size += growth;
    int64_t *balances = (int64_t *)counts->balances.data;
    for (size_t row = 0; row < batch->length; row++)
        balances[numbers[row]] += sign;
    return LOCHAN_OK;
}

static lochan_status keep_surplus(tally *counts, const lch_vector *batch, uint32_t *numbers,
                                  int sign, lch_store *out, lochan_error *err) {
    LCH_TRY(lch_key_table_find(counts->rows, batch, numbers, err));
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
static lochan_status visit_shelf(tally *counts, const lch_shelves *shelves, size_t bucket, int sign,
                                 lch_store *out, lochan_error *err) {
    for (size_t i = 0; i < lch_shelf_batches(shelves, bucket); i++) {
        lch_vector *batch;
        LCH_TRY(lch_shelf_get(shelves, bucket, i, &batch, err));
        uint32_t *numbers = lch_alloc_array(batch->length, sizeof *numbers);
        lochan_status status = LCH_GOT(numbers);
        if (numbers)
            status = out ? keep_surplus(counts, batch, numbers, sign, out, err)
                         : count_rows(counts, batch, numbers, sign, err);
        lch_free(numbers);
        lch_vector_release(batch);
        LCH_TRY(status);
    }
    return LOCHAN_OK;
}

static lochan_status compare_bucket(lch_shelves *const shelves[2], size_t bucket,
                                    lch_store *const surplus[2], lochan_error *err) {
    tally counts = {.rows = lch_key_table_new(true)};
    lochan_status status;
    LCH_CHECK(LCH_GOT(counts.rows));
    LCH_CHECK(visit_shelf(&counts, shelves[0], bucket, 1, NULL, err));
    LCH_CHECK(visit_shelf(&counts, shelves[1], bucket, -1, NULL, err));
    LCH_CHECK(visit_shelf(&counts, shelves[0], bucket, 1, surplus[0], err));
    status = visit_shelf(&counts, shelves[1], bucket, -1, surplus[1], err);
done:
    lch_key_table_free(counts.rows);
    lch_buffer_free(&counts.balances);
    return status;
}

lochan_status lch_cancel_common_rows(lch_context *ctx, lch_arena *arena, lch_source *sides[2],
                                     size_t buckets, int64_t budget, lochan_error *err) {
    const lch_field *schema = sides[0]->schema;
    lch_arena scratch = {0};
    lch_shelves *shelves[2];
    lch_store *surplus[2];
    lochan_status status;
    for (size_t side = 0; side < 2; side++) {
        LCH_CHECK(lch_store_new(arena, budget / 4, &surplus[side], err));
        LCH_CHECK(lch_shelves_new(&scratch, schema, buckets, budget / 4, &shelves[side], err));
        LCH_CHECK(lch_source_consume(ctx, sides[side], shelve_batch, shelves[side], err));
    }
    for (size_t bucket = 0; bucket < buckets; bucket++) {
        LCH_CHECK(lch_context_check(ctx, err));
        LCH_CHECK(compare_bucket(shelves, bucket, surplus, err));
    }
    for (size_t side = 0; side < 2; side++)
        LCH_CHECK(lch_store_source(arena, surplus[side], schema, &sides[side], err));
done:
    lch_arena_free(&scratch);
    return status;
}
