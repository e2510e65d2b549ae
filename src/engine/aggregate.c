/* GROUP BY. Each worker groups the batches it reads, and their groups are merged at the end. */
#include "column/keys.h"
#include "engine/accumulator.h"

typedef struct {
    lch_key_table *groups;
    lch_accumulator *accumulators;
    /* For each DISTINCT aggregate, its pairs of group key and value, to be added at the end. */
    lch_key_table **distinct;
    lch_buffer numbers;
    size_t bytes;
} partial;

typedef struct {
    lch_context *ctx;
    lch_arena *arena;
    lch_source *input;
    lch_field schema;
    size_t key_count, count;
    lch_aggregate *aggregates;
    partial *partials;
    _Atomic int64_t bytes;
} aggregation;

static void free_partial(const aggregation *job, partial *own) {
    for (size_t i = 0; own->accumulators && own->distinct && i < job->count; i++) {
        lch_accumulator_free(&own->accumulators[i]);
        lch_key_table_free(own->distinct[i]);
    }
    lch_key_table_free(own->groups);
    lch_buffer_free(&own->numbers);
    *own = (partial){0};
}

static lochan_status init_partial(aggregation *job, partial *own, lochan_error *err) {
    LCH_NEED(own->groups = lch_key_table_new(false));
    LCH_NEW(job->arena, own->accumulators, job->count);
    LCH_NEW(job->arena, own->distinct, job->count);
    for (size_t i = 0; i < job->count; i++) {
        const lch_aggregate *aggregate = &job->aggregates[i];
        own->accumulators[i].kind = aggregate->kind;
        if (aggregate->kind != LCH_COUNT_ROWS)
            own->accumulators[i].input = job->input->schema->children[aggregate->column].type;
        if (!job->key_count)
            LCH_TRY(lch_accumulator_grow(&own->accumulators[i], 1, err));
        if (aggregate->distinct && aggregate->kind != LCH_COUNT_ROWS)
            LCH_NEED(own->distinct[i] = lch_key_table_new(false));
    }
    return LOCHAN_OK;
}

static lochan_status number_rows(partial *own, lch_key_table *table, const lch_vector *keys,
                                 const uint32_t **out, lochan_error *err) {
    uint32_t *numbers;
    LCH_NEED(*out = numbers =
                 (uint32_t *)lch_buffer_reserve(&own->numbers, keys->length * sizeof *numbers));
    return lch_key_table_add(table, keys, numbers, err);
}

/* Gives each row's group, by the batch's first columns; NULL if there is only one group. */
static lochan_status find_groups(const aggregation *job, partial *own, const lch_vector *batch,
                                 const uint32_t **out, lochan_error *err) {
    *out = NULL;
    if (!job->key_count)
        return LOCHAN_OK;
    lch_vector *keys;
    LCH_NEED(keys = lch_batch_of(batch->children, job->key_count, batch->length));
    lochan_status status = number_rows(own, own->groups, keys, out, err);
    lch_vector_release(keys);
    for (size_t i = 0; status == LOCHAN_OK && i < job->count; i++)
        status = lch_accumulator_grow(&own->accumulators[i], lch_key_table_count(own->groups), err);
    return status;
}

static lochan_status add_pairs(const aggregation *job, partial *own, size_t index,
                               const lch_vector *batch, lochan_error *err) {
    lch_vector *pairs;
    const uint32_t *unused;
    LCH_NEED(pairs = lch_vector_new(batch->type, batch->length, job->key_count + 1));
    for (size_t i = 0; i <= job->key_count; i++)
        pairs->children[i] = lch_vector_retain(
            batch->children[i < job->key_count ? i : job->aggregates[index].column]);
    lochan_status status = number_rows(own, own->distinct[index], pairs, &unused, err);
    lch_vector_release(pairs);
    return status;
}

static lochan_status check_memory(aggregation *job, partial *own, lochan_error *err) {
    size_t bytes = lch_key_table_size(own->groups);
    for (size_t i = 0; i < job->count; i++)
        bytes += own->accumulators[i].cells.capacity + own->accumulators[i].text_bytes +
                 (own->distinct[i] ? lch_key_table_size(own->distinct[i]) : 0);
    job->bytes += (int64_t)bytes - (int64_t)own->bytes;
    own->bytes = bytes;
    /* The rest is for tables while they double, and for the scan. */
    if (job->bytes > LCH_MAX(job->ctx->memory_limit / 3 * 2, 1 << 20))
        return lch_fail(err, LOCHAN_NO_MEMORY,
                        "GROUP BY or DISTINCT has too many groups for the memory limit: raise the "
                        "limit, or filter the rows first");
    return LOCHAN_OK;
}

static lochan_status add_batch(void *state, size_t worker, const lch_vector *batch,
                               lochan_error *err) {
    aggregation *job = state;
    partial *own = &job->partials[worker];
    const uint32_t *groups;
    for (size_t i = 0; i < job->count; i++)
        if (own->distinct[i])
            LCH_TRY(add_pairs(job, own, i, batch, err));
    LCH_TRY(find_groups(job, own, batch, &groups, err));
    for (size_t i = 0; i < job->count; i++) {
        const lch_aggregate *aggregate = &job->aggregates[i];
        const lch_vector *values =
            aggregate->kind == LCH_COUNT_ROWS ? batch : batch->children[aggregate->column];
        if (!own->distinct[i])
            LCH_TRY(lch_accumulator_add(&own->accumulators[i], values, groups, err));
    }
    return check_memory(job, own, err);
}

/* The keys of a table, which `arena` owns, or NULL if it has none. */
static lochan_status take_keys(lch_arena *arena, lch_key_table *table, lch_vector **out,
                               lochan_error *err) {
    *out = NULL;
    if (!table || !lch_key_table_count(table))
        return LOCHAN_OK;
    LCH_TRY(lch_key_table_finish(table, out, err));
    return LCH_GOT(lch_vector_defer(arena, *out));
}

static lochan_status merge_partial(const aggregation *job, lch_arena *arena, partial *into,
                                   const partial *from, lochan_error *err) {
    const uint32_t *groups = NULL;
    lch_vector *keys;
    LCH_TRY(take_keys(arena, from->groups, &keys, err));
    if (keys)
        LCH_TRY(find_groups(job, into, keys, &groups, err));
    for (size_t i = 0; i < job->count; i++)
        LCH_TRY(lch_accumulator_merge(&into->accumulators[i], &from->accumulators[i], groups, err));
    for (size_t i = 0; i < job->count; i++) {
        LCH_TRY(take_keys(arena, from->distinct[i], &keys, err));
        if (keys)
            LCH_TRY(number_rows(into, into->distinct[i], keys, &groups, err));
    }
    return LOCHAN_OK;
}

static lochan_status finish(const aggregation *job, lch_arena *arena, partial *all,
                            lch_source **out, lochan_error *err) {
    lch_vector *keys, *result;
    for (size_t i = 0; i < job->count; i++) {
        const uint32_t *groups;
        LCH_TRY(take_keys(arena, all->distinct[i], &keys, err));
        if (!keys)
            continue;
        LCH_TRY(find_groups(job, all, keys, &groups, err));
        LCH_TRY(lch_accumulator_add(&all->accumulators[i], keys->children[job->key_count], groups,
                                    err));
    }
    LCH_TRY(take_keys(arena, all->groups, &keys, err));
    if (job->key_count && !keys)
        return lch_source_of(job->arena, &job->schema, NULL, 0, out, err);
    result = lch_vector_new(job->schema.type, keys ? keys->length : 1, job->schema.child_count);
    LCH_NEED(lch_vector_defer(arena, result));
    for (size_t i = 0; i < job->key_count; i++)
        result->children[i] = lch_vector_retain(keys->children[i]);
    for (size_t i = 0; i < job->count; i++)
        LCH_TRY(lch_accumulator_finish(&all->accumulators[i], &result->children[job->key_count + i],
                                       err));
    return lch_source_of(job->arena, &job->schema, &result, 1, out, err);
}

static lochan_status run_aggregation(void *state, lch_source **out, lochan_error *err) {
    aggregation *job = state;
    size_t workers = (size_t)job->ctx->threads;
    LCH_NEW(job->arena, job->partials, workers);
    lch_arena scratch = {0};
    lochan_status status;
    for (size_t i = 0; i < workers; i++)
        LCH_CHECK(init_partial(job, &job->partials[i], err));
    LCH_CHECK(lch_source_consume(job->ctx, job->input, add_batch, job, err));
    for (size_t i = 1; i < workers; i++) {
        LCH_CHECK(merge_partial(job, &scratch, job->partials, &job->partials[i], err));
        free_partial(job, &job->partials[i]);
        lch_arena_free(&scratch);
    }
    status = finish(job, &scratch, job->partials, out, err);
done:
    for (size_t i = 0; i < workers; i++)
        free_partial(job, &job->partials[i]);
    lch_arena_free(&scratch);
    return status;
}

lochan_status lch_query_aggregate(lch_context *ctx, lch_arena *arena, lch_source *input,
                                  size_t key_count, const lch_aggregate *aggregates, size_t count,
                                  lch_source **out, lochan_error *err) {
    aggregation *job;
    LCH_NEW(arena, job, 1);
    *job = (aggregation){
        ctx, arena, input, {"", {LCH_STRUCT}, .child_count = key_count + count}, key_count, count};
    LCH_NEED(job->aggregates = lch_arena_copy(arena, aggregates, count * sizeof *aggregates));
    LCH_NEW(arena, job->schema.children, key_count + count);
    const lch_field *columns = input->schema->children;
    for (size_t i = 0; i < key_count; i++)
        job->schema.children[i] = columns[i];
    for (size_t i = 0; i < count; i++) {
        lch_field *result = &job->schema.children[key_count + i];
        lch_aggregate_kind kind = aggregates[i].kind;
        lch_type type =
            kind == LCH_COUNT_ROWS ? LCH_TYPE(LCH_NULL) : columns[aggregates[i].column].type;
        result->name = "aggregate";
        LCH_TRY(lch_aggregate_type(kind, type, &result->type, err));
    }
    return lch_source_later(arena, &job->schema, run_aggregation, job, out, err);
}
