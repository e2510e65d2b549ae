/* MERGE's hash join. The source is held in memory, and the table's rows stream past it. A source
 * that is too large is split by key into buckets, and the table's rows with it. A bucket that is
 * still too large, as when ON has no key, is joined a block at a time. */
#include "column/select.h"
#include "engine/identity.h"
#include "engine/merge.h"

#define END_OF_CHAIN UINT32_MAX

/* Some of the source's rows, with those of each key in a chain. */
typedef struct {
    lch_merge_run *run;
    lch_key_table *keys; /* NULL if ON has no key: all rows are then in chain 0 */
    lch_buffer first;    /* uint32 per key */
    lch_buffer next;     /* uint32 per row */
    lch_vector *rows;
    atomic_bool *matched;
    uint32_t *leaders; /* if the source is ranked: per row, the highest with its key */
} block;

static lochan_status evaluate_keys(const lch_expr *const *keys, size_t count,
                                   const lch_vector *batch, lch_vector **out, lochan_error *err) {
    lch_vector *values = lch_vector_new(LCH_TYPE(LCH_STRUCT), batch->length, count);
    lochan_status status = LCH_GOT(values);
    for (size_t i = 0; status == LOCHAN_OK && i < count; i++)
        status = lch_expr_evaluate(keys[i], batch, &values->children[i], err);
    return lch_vector_yield(status, values, out);
}

static bool can_match(const lch_bound_merge *merge, const lch_vector *keys, size_t row) {
    for (size_t i = 0; i < merge->key_count; i++)
        if (!merge->keys[i].null_safe && !lch_vector_valid(keys->children[i], row))
            return false;
    return true;
}

static lochan_status repeated_key(const lch_vector *keys, size_t row, lochan_error *err) {
    lch_buffer text = {0};
    for (size_t i = 0; i < keys->child_count; i++) {
        lch_value value = lch_vector_value(keys->children[i], row);
        lch_buffer_string(&text, i ? ", " : "");
        lch_value_format(&text, keys->children[i]->type, &value);
    }
    lch_error_set(err, LOCHAN_INVALID,
                  "multiple source rows have the key (%.*s); remove the duplicate rows",
                  LCH_SHOW(lch_buffer_span(&text)));
    lch_buffer_free(&text);
    return LOCHAN_INVALID;
}

static lochan_status chain_rows(block *held, const lch_vector *keys, lochan_error *err) {
    size_t length = keys->length, size = length * sizeof(uint32_t);
    uint32_t base = (uint32_t)(held->next.size / sizeof(uint32_t));
    uint32_t *next = (uint32_t *)lch_buffer_reserve(&held->next, size);
    char *new_chains = lch_buffer_reserve(&held->first, size);
    LCH_NEED(next && new_chains);
    held->next.size += size;
    held->first.size += size;
    memset(new_chains, 0xff, size);
    /* Each row's link holds its key's number until it is chained. */
    if (held->keys)
        LCH_TRY(lch_key_table_add(held->keys, keys, next, err));
    else
        memset(next, 0, size);
    uint32_t *first = (uint32_t *)held->first.data;
    for (uint32_t row = 0; row < length; row++) {
        uint32_t key = next[row];
        if (!can_match(&held->run->bound, keys, row))
            continue;
        if (held->run->unique_source && !held->run->bound.source_rank && first[key] != END_OF_CHAIN)
            return repeated_key(keys, row, err);
        next[row] = first[key];
        first[key] = base + row;
    }
    return LOCHAN_OK;
}

static lochan_status index_batch(block *held, const lch_vector *batch, lochan_error *err) {
    const lch_bound_merge *merge = &held->run->bound;
    lch_vector *keys;
    LCH_TRY(evaluate_keys(merge->source_keys, merge->key_count, batch, &keys, err));
    lochan_status status = chain_rows(held, keys, err);
    lch_vector_release(keys);
    return status;
}

/* Cuts each chain down to its highest row. Chains start with the latest, which wins a tie. */
static lochan_status choose_leaders(lch_arena *arena, block *held, lochan_error *err) {
    size_t length = held->rows->length,
           count = held->run->rewrite.txn->table->keying->ordering_count;
    lch_vector *ranks = lch_batch_pick(held->rows, held->run->bound.source_rank, count);
    LCH_NEED(lch_vector_defer(arena, ranks));
    LCH_NEED(held->leaders = lch_alloc_array(length, sizeof *held->leaders));
    for (uint32_t row = 0; row < length; row++)
        held->leaders[row] = row;
    uint32_t *first = (uint32_t *)held->first.data, *next = (uint32_t *)held->next.data;
    for (size_t key = 0; key < lch_key_table_count(held->keys); key++) {
        uint32_t best = first[key];
        if (best == END_OF_CHAIN || next[best] == END_OF_CHAIN)
            continue;
        for (uint32_t row = next[best]; row != END_OF_CHAIN; row = next[row])
            if (lch_compare_ordering(ranks->children, row, ranks->children, best, count) > 0)
                best = row;
        for (uint32_t row = first[key]; row != END_OF_CHAIN; row = next[row])
            held->leaders[row] = best;
        first[key] = best;
        next[best] = END_OF_CHAIN;
    }
    return LOCHAN_OK;
}

/* Leaves held->rows NULL if there are no more. Sets `*source` to NULL at its end. */
static lochan_status load_block(lch_arena *arena, block *held, lch_stream **source,
                                lochan_error *err) {
    const lch_merge_run *run = held->run;
    if (run->bound.key_count)
        LCH_NEED(held->keys = lch_key_table_new(false));
    lch_piece *pieces = NULL;
    size_t count = 0;
    /* Repeated keys are found only within a block. Keys that never repeat fill buckets evenly. */
    for (int64_t bytes = 0; bytes <= run->budget || run->unique_source || run->bound.source_rank;) {
        lch_vector *batch;
        LCH_TRY((*source)->next(*source, &batch, err));
        if (!batch) {
            *source = NULL;
            break;
        }
        LCH_NEED(lch_vector_defer(arena, batch));
        LCH_PUSH(arena, pieces, count, (lch_piece){batch, 0, batch->length});
        LCH_TRY(index_batch(held, batch, err));
        bytes += lch_merge_weight(batch);
    }
    if (!count)
        return LOCHAN_OK;
    LCH_TRY(lch_vector_concat(pieces, count, &held->rows, err));
    if (run->bound.source_rank)
        LCH_TRY(choose_leaders(arena, held, err));
    return LCH_GOT(held->matched = lch_alloc_zeroed(held->rows->length, sizeof *held->matched));
}

static void free_block(block *held) {
    lch_key_table_free(held->keys);
    lch_buffer_free(&held->first);
    lch_buffer_free(&held->next);
    lch_vector_release(held->rows);
    lch_free(held->matched);
    lch_free(held->leaders);
}

/* Rows of a batch of the table and of the block that have the same key. */
typedef struct {
    uint32_t *targets, *sources;
    size_t count;
} pairs;

/* The table's columns, the source's, and then the origin. */
static lochan_status join_rows(const block *held, const lch_vector *batch, const pairs *found,
                               lch_vector **out, lochan_error *err) {
    const lch_bound_merge *merge = &held->run->bound;
    size_t width = batch->child_count + merge->source_width;
    lch_vector *joined = lch_vector_new(LCH_TYPE(LCH_STRUCT), found->count, width);
    lochan_status status = LCH_GOT(joined);
    for (size_t i = 0; status == LOCHAN_OK && i < width; i++) {
        bool is_target = i < merge->target_width;
        bool is_source = !is_target && i < merge->target_width + merge->source_width;
        const lch_vector *column = is_source
                                       ? held->rows->children[i - merge->target_width]
                                       : batch->children[is_target ? i : i - merge->source_width];
        status = lch_vector_take(column, is_source ? found->sources : found->targets, found->count,
                                 &joined->children[i], err);
    }
    return lch_vector_yield(status, joined, out);
}

/* Keeps the pairs for which the rest of ON holds. It overwrites found->targets. */
static lochan_status apply_residual(const lch_expr *residual, pairs *found, lch_vector **joined,
                                    lochan_error *err) {
    lch_vector *mask, *kept;
    LCH_TRY(lch_expr_evaluate(residual, *joined, &mask, err));
    found->count = lch_true_rows(mask, found->targets);
    lch_vector_release(mask);
    for (size_t i = 0; i < found->count; i++)
        found->sources[i] = found->sources[found->targets[i]];
    LCH_TRY(lch_vector_take(*joined, found->targets, found->count, &kept, err));
    lch_vector_release(*joined);
    *joined = kept;
    return LOCHAN_OK;
}

static lochan_status settle_pairs(const block *held, const lch_vector *batch, pairs *found,
                                  lochan_error *err) {
    lch_merge_run *run = held->run;
    const lch_bound_merge *merge = &run->bound;
    lch_vector *joined = NULL;
    lochan_status status;
    LCH_CHECK(lch_context_check(run->rewrite.txn->ctx, err));
    LCH_CHECK(join_rows(held, batch, found, &joined, err));
    if (merge->residual)
        LCH_CHECK(apply_residual(merge->residual, found, &joined, err));
    if (!found->count)
        goto done;
    for (size_t i = 0; i < found->count; i++)
        atomic_store_explicit(&held->matched[found->sources[i]], true, memory_order_relaxed);
    bool repeated;
    LCH_CHECK(lch_marks_add(run->matched, lch_origin_slice(joined), joined, &repeated, err));
    if (repeated && merge->matched.count)
        status = lch_fail(err, LOCHAN_INVALID,
                          "multiple source rows match one row of %s; remove the duplicates from "
                          "the source, or make ON stricter",
                          run->rewrite.txn->table->label);
    else
        status = lch_merge_act(run, &merge->matched, joined, err);
done:
    found->count = 0;
    lch_vector_release(joined);
    return status;
}

static lochan_status walk_chains(const block *held, const lch_vector *batch,
                                 const uint32_t *numbers, pairs *found, lochan_error *err) {
    const lch_bound_merge *merge = &held->run->bound;
    const uint32_t *first = (const uint32_t *)held->first.data;
    const uint32_t *next = (const uint32_t *)held->next.data;
    /* If all that counts is whether rows match, a key's chain needs to be walked only once. */
    bool once = !merge->matched.count && !merge->residual;
    for (uint32_t row = 0; row < batch->length; row++) {
        uint32_t source = numbers[row] == LCH_NO_KEY ? END_OF_CHAIN : first[numbers[row]];
        while (source != END_OF_CHAIN) {
            found->targets[found->count] = row;
            found->sources[found->count++] = source;
            bool walked =
                once && atomic_load_explicit(&held->matched[source], memory_order_relaxed);
            source = walked ? END_OF_CHAIN : next[source];
            if (found->count == LCH_BATCH_ROWS)
                LCH_TRY(settle_pairs(held, batch, found, err));
        }
    }
    return found->count ? settle_pairs(held, batch, found, err) : LOCHAN_OK;
}

static lochan_status probe(void *state, size_t worker, const lch_vector *batch, lochan_error *err) {
    (void)worker;
    const block *held = state;
    const lch_bound_merge *merge = &held->run->bound;
    uint32_t *numbers = lch_alloc_zeroed(batch->length, sizeof *numbers);
    pairs found = {.targets = lch_alloc_array(LCH_BATCH_ROWS + 8, sizeof(uint32_t)),
                   .sources = lch_alloc_array(LCH_BATCH_ROWS, sizeof(uint32_t))};
    lch_vector *keys = NULL;
    lochan_status status;
    LCH_CHECK(LCH_GOT(numbers && found.targets && found.sources));
    if (held->keys) {
        LCH_CHECK(evaluate_keys(merge->target_keys, merge->key_count, batch, &keys, err));
        LCH_CHECK(lch_key_table_find(held->keys, keys, numbers, err));
    }
    status = walk_chains(held, batch, numbers, &found, err);
done:
    lch_vector_release(keys);
    lch_free(numbers);
    lch_free(found.targets);
    lch_free(found.sources);
    return status;
}

static lochan_status act_on_unmatched(lch_arena *arena, const block *held, lochan_error *err) {
    lch_merge_run *run = held->run;
    size_t length = held->rows->length;
    uint32_t *rows;
    LCH_NEW(arena, rows, LCH_MIN(length, LCH_BATCH_ROWS));
    for (size_t row = 0; row < length;) {
        size_t count = 0;
        for (; row < length && count < LCH_BATCH_ROWS; row++)
            if (!atomic_load_explicit(&held->matched[held->leaders ? held->leaders[row] : row],
                                      memory_order_relaxed))
                rows[count++] = (uint32_t)row;
        lch_vector *batch;
        LCH_TRY(lch_vector_take(held->rows, rows, count, &batch, err));
        lochan_status status = lch_merge_act(run, &run->bound.source_only, batch, err);
        lch_vector_release(batch);
        LCH_TRY(status);
    }
    return LOCHAN_OK;
}

/* `targets` is NULL if the table's rows were not split. */
static lochan_status join_block(lch_merge_run *run, lch_stream **source, const lch_shelves *targets,
                                size_t bucket, lochan_error *err) {
    block held = {.run = run};
    lch_arena arena = {0};
    lch_source *rows;
    lochan_status status;
    LCH_CHECK(load_block(&arena, &held, source, err));
    lch_arena_free(&arena);
    if (!held.rows)
        goto done;
    LCH_CHECK(targets ? lch_shelf_source(&arena, targets, bucket, &rows, err)
                      : lch_merge_scan(run, &arena, &rows, err));
    LCH_CHECK(lch_source_consume(run->rewrite.txn->ctx, rows, probe, &held, err));
    if (run->bound.source_only.count)
        status = act_on_unmatched(&arena, &held, err);
done:
    lch_arena_free(&arena);
    free_block(&held);
    return status;
}

static lochan_status join_bucket(lch_merge_run *run, lch_source *source, const lch_shelves *targets,
                                 size_t bucket, lochan_error *err) {
    lch_arena arena = {0};
    lch_stream *stream = NULL;
    lochan_status status = lch_source_read(run->rewrite.txn->ctx, &arena, source, &stream, err);
    while (status == LOCHAN_OK && stream)
        status = join_block(run, &stream, targets, bucket, err);
    lch_arena_free(&arena);
    return status;
}

typedef struct {
    const lch_expr *const *keys;
    size_t key_count;
    lch_shelves *buckets;
} splitter;

static lochan_status split_batch(void *state, size_t worker, const lch_vector *batch,
                                 lochan_error *err) {
    (void)worker;
    const splitter *split = state;
    lch_vector *keys;
    LCH_TRY(evaluate_keys(split->keys, split->key_count, batch, &keys, err));
    lochan_status status = lch_shelves_put_by_key(split->buckets, batch, keys, err);
    lch_vector_release(keys);
    return status;
}

static lochan_status split_rows(lch_merge_run *run, lch_arena *arena, lch_source *rows,
                                const lch_expr *const *keys, size_t buckets, lch_shelves **out,
                                lochan_error *err) {
    LCH_TRY(lch_shelves_new(arena, rows->schema, buckets, run->budget / 4, out, err));
    splitter split = {keys, run->bound.key_count, *out};
    return lch_source_consume(run->rewrite.txn->ctx, rows, split_batch, &split, err);
}

static lochan_status join_all(lch_merge_run *run, lch_arena *arena, lochan_error *err) {
    const lch_bound_merge *merge = &run->bound;
    lch_source *rows;
    LCH_TRY(lch_store_source(arena, run->source, merge->source_only.scope.schema, &rows, err));
    if (run->source_bytes <= run->budget || !merge->key_count)
        return join_bucket(run, rows, NULL, 0, err);

    size_t buckets = (size_t)(run->source_bytes / (run->budget / 4 * 3)) + 1;
    lch_shelves *sources, *targets;
    LCH_TRY(split_rows(run, arena, rows, merge->source_keys, buckets, &sources, err));
    LCH_TRY(lch_merge_scan(run, arena, &rows, err));
    LCH_TRY(split_rows(run, arena, rows, merge->target_keys, buckets, &targets, err));
    for (size_t bucket = 0; bucket < buckets; bucket++) {
        LCH_TRY(lch_shelf_source(arena, sources, bucket, &rows, err));
        LCH_TRY(join_bucket(run, rows, targets, bucket, err));
    }
    return LOCHAN_OK;
}

lochan_status lch_merge_join(lch_merge_run *run, lochan_error *err) {
    lch_arena arena = {0};
    lochan_status status = join_all(run, &arena, err);
    lch_arena_free(&arena);
    return status;
}
