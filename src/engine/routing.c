#include "engine/routing.h"

#include "column/keys.h"
#include "column/select.h"
#include "engine/shelves.h"
#include "table/keyed_log.h"

#define NO_ROW UINT32_MAX

/* The arrivals of some keys, indexed. */
typedef struct {
    lch_routing *routing;
    const lch_identity *identity;
    lch_vector *rows; /* numbered identities */
    lch_key_table *keys;
    uint32_t *winners; /* per key, one of `rows` */
    _Atomic size_t unmatched;

    size_t *indexes; /* in the plan, of the slices being read */
} bucket;

static lochan_status key_clash(const bucket *held, size_t row, lochan_error *err) {
    const lch_identity *identity = held->identity;
    lch_buffer text = {0};
    for (size_t i = identity->key_start; i < identity->ordering_start; i++) {
        lch_value value = lch_vector_value(held->rows->children[i], row);
        lch_buffer_string(&text, i > identity->key_start ? ", " : "");
        lch_value_format(&text, held->rows->children[i]->type, &value);
    }
    lch_error_set(err, LOCHAN_INVALID,
                  "two rows of one partition of %s would have the key (%.*s); delete one first",
                  identity->table->label, LCH_SHOW(lch_buffer_span(&text)));
    lch_buffer_free(&text);
    return LOCHAN_INVALID;
}

/* Compares one of the bucket's rows with another identity. */
static int rank(const bucket *held, size_t row, const lch_vector *other, size_t other_row) {
    size_t start = held->identity->ordering_start;
    return lch_compare_ordering(held->rows->children + start, row, other->children + start,
                                other_row, held->identity->schema.child_count - start);
}

static _Atomic uint32_t *destination_of(const bucket *held, size_t row) {
    return &held->routing->destinations[lch_arrival_numbers(held->rows)[row]];
}

static bool deletes(const bucket *held, size_t row) {
    const lch_buffer *flags = held->routing->arrivals->deletes;
    return flags && flags->data[lch_arrival_numbers(held->rows)[row]];
}

static lochan_status choose_winners(bucket *held, const uint32_t *keys, lochan_error *err) {
    const lch_identity *identity = held->identity;
    const uint32_t *numbers = lch_arrival_numbers(held->rows);
    const lch_vector *row_keys =
        identity->table->keying->key_count ? NULL : held->rows->children[identity->key_start];
    size_t keyless = 0;
    for (uint32_t row = 0; row < held->rows->length; row++) {
        uint32_t *winner = &held->winners[keys[row]];
        bool is_delete = deletes(held, row);
        atomic_store_explicit(destination_of(held, row), is_delete ? LCH_ROW_LOSES : LCH_ROW_IS_NEW,
                              memory_order_relaxed);
        if (row_keys && !lch_vector_valid(row_keys, row)) {
            keyless += !is_delete;
        } else if (*winner == NO_ROW) {
            *winner = row;
        } else if (held->routing->strict) {
            return key_clash(held, row, err);
        } else {
            int order = rank(held, row, held->rows, *winner);
            bool wins = order ? order > 0 : numbers[row] > numbers[*winner];
            atomic_store_explicit(destination_of(held, wins ? *winner : row), LCH_ROW_LOSES,
                                  memory_order_relaxed);
            *winner = wins ? row : *winner;
        }
    }
    size_t winners = 0, upserts = 0;
    for (size_t key = 0; key < lch_key_table_count(held->keys); key++) {
        winners += held->winners[key] != NO_ROW;
        upserts += held->winners[key] != NO_ROW && !deletes(held, held->winners[key]);
    }
    held->unmatched = winners;
    held->routing->losers += (int64_t)(held->rows->length - keyless - upserts);
    return LOCHAN_OK;
}

static lch_vector *key_columns(const lch_identity *identity, const lch_vector *identities) {
    return lch_batch_of(identities->children, identity->ordering_start, identities->length);
}

static lochan_status index_bucket(lch_arena *arena, bucket *held, lochan_error *err) {
    lch_vector *keys;
    uint32_t *numbers;
    LCH_NEED(keys = lch_vector_defer(arena, key_columns(held->identity, held->rows)));
    LCH_NEED(numbers = lch_arena_bytes(arena, keys->length * sizeof *numbers));
    LCH_NEED(held->keys = lch_key_table_new(true));
    LCH_TRY(lch_key_table_add(held->keys, keys, numbers, err));
    size_t size = lch_key_table_count(held->keys) * sizeof *held->winners;
    LCH_NEED(held->winners = lch_arena_bytes(arena, size));
    memset(held->winners, 0xff, size);
    return choose_winners(held, numbers, err);
}

/* A batch of stored rows, with the arrival that has each one's key. */
typedef struct {
    lch_arena arena;
    size_t slice;
    lch_vector *identities;
    uint32_t *rivals; /* rows of the bucket, or NO_ROW */
} meeting;

static lochan_status meet(const bucket *held, const lch_vector *batch, meeting *out,
                          lochan_error *err) {
    lch_vector *keys;
    out->slice = held->indexes[lch_origin_slice(batch)];
    LCH_TRY(lch_identify(held->identity, batch, &out->identities, err));
    LCH_NEED(lch_vector_defer(&out->arena, out->identities));
    LCH_NEED(keys = lch_vector_defer(&out->arena, key_columns(held->identity, out->identities)));
    LCH_NEED(out->rivals = lch_arena_bytes(&out->arena, batch->length * sizeof *out->rivals));
    LCH_TRY(lch_key_table_find(held->keys, keys, out->rivals, err));
    for (size_t row = 0; row < batch->length; row++)
        out->rivals[row] =
            out->rivals[row] == LCH_NO_KEY ? NO_ROW : held->winners[out->rivals[row]];
    return LOCHAN_OK;
}

/* Gives the destination that the arrival had. If other writers left a key in two rows, the first
 * one found decides. */
static uint32_t claim(const bucket *held, size_t row, uint32_t destination) {
    uint32_t had = LCH_ROW_IS_NEW;
    atomic_compare_exchange_strong(destination_of(held, row), &had, destination);
    return had;
}

static lochan_status contest(bucket *held, const lch_vector *batch, meeting *met,
                             lochan_error *err) {
    lch_routing *routing = held->routing;
    lch_slice_route *route = &routing->slices[met->slice];
    const int64_t *positions = lch_origin_positions(batch);
    int64_t *beaten, *replaced, placed = 0, lost = 0, overtaken = 0;
    size_t beaten_count = 0, replaced_count = 0;
    int64_t erased = 0;
    LCH_NEED(beaten = lch_arena_bytes(&met->arena, 2 * batch->length * sizeof *beaten));
    replaced = beaten + batch->length;
    for (size_t row = 0; row < batch->length; row++) {
        uint32_t rival = met->rivals[row];
        if (rival == NO_ROW)
            continue;
        bool marked = lch_is_marked(&routing->marked->slices[met->slice], positions[row]);
        if (!marked && routing->strict)
            return key_clash(held, rival, err);
        bool outranked = rank(held, rival, met->identities, row) < 0;
        if (deletes(held, rival)) {
            route->has_keys = true;
            if (!outranked && !marked) {
                beaten[beaten_count++] = positions[row];
                erased++;
            }
            continue;
        }
        if (outranked && !marked) {
            lost += claim(held, rival, LCH_ROW_LOSES) == LCH_ROW_IS_NEW;
            continue;
        }
        uint32_t had = claim(held, rival, (uint32_t)met->slice);
        placed += had == LCH_ROW_IS_NEW;
        overtaken += had == LCH_ROW_IS_NEW && !marked;
        /* A log would give its row to each of two rows with one key. */
        if (outranked || had == met->slice)
            route->needs_file = true;
        if (had != LCH_ROW_LOSES)
            beaten[beaten_count++] = positions[row];
        if (had == LCH_ROW_IS_NEW)
            replaced[replaced_count++] = positions[row];
    }
    if (lost || beaten_count)
        route->has_keys = true;
    route->arrivals += placed;
    routing->placed += placed;
    routing->losers += lost;
    routing->overtaken += overtaken;
    routing->erased += erased;
    held->unmatched -= (size_t)(placed + lost);
    LCH_TRY(lch_marks_put(routing->beaten, met->slice, beaten, beaten_count, NULL, err));
    return lch_marks_put(routing->replaced, met->slice, replaced, replaced_count, NULL, err);
}

static lochan_status probe_live(void *state, size_t worker, const lch_vector *batch,
                                lochan_error *err) {
    (void)worker;
    meeting met = {0};
    lochan_status status = meet(state, batch, &met, err);
    if (status == LOCHAN_OK)
        status = contest(state, batch, &met, err);
    lch_arena_free(&met.arena);
    return status;
}

/* A key that a log has deleted returns to its group, since other writers look for it by the file
 * alone. A log cannot bring it back with a lower rank: the file's row would win. Nor could it beat
 * a delete that another writer gave a higher rank, and an UPDATE must not lose its row. */
static lochan_status probe_deleted(void *state, size_t worker, const lch_vector *batch,
                                   lochan_error *err) {
    (void)worker;
    const bucket *held = state;
    meeting met = {0};
    lochan_status status = meet(held, batch, &met, err);
    for (size_t row = 0; status == LOCHAN_OK && row < batch->length; row++) {
        uint32_t rival = met.rivals[row];
        if (rival == NO_ROW || claim(held, rival, (uint32_t)met.slice) != LCH_ROW_IS_NEW)
            continue;
        lch_slice_route *route = &held->routing->slices[met.slice];
        route->has_keys = true;
        route->arrivals++;
        held->routing->placed++;
        if (held->routing->strict || rank(held, rival, met.identities, row) < 0)
            route->needs_file = true;
    }
    lch_arena_free(&met.arena);
    return status;
}

lch_slice *lch_slice_without_logs(lch_arena *arena, const lch_slice *slice) {
    lch_slice *copy = lch_arena_copy(arena, slice, sizeof *slice);
    if (copy) {
        copy->merge = NULL;
        copy->overlay_count = 0;
    }
    return copy;
}

static lochan_status search(lch_arena *arena, bucket *held, bool deleted, lochan_error *err) {
    const lch_routing *routing = held->routing;
    lch_context *ctx = routing->arrivals->ctx;
    lch_slice **slices = NULL;
    size_t count = 0;
    LCH_NEW(arena, held->indexes, routing->searched);
    for (size_t i = 0; i < routing->searched; i++) {
        lch_slice *slice = routing->plan->slices[i];
        if (deleted && !(slice->merge && slice->merge->has_file))
            continue;
        if (deleted)
            LCH_NEED(slice = lch_slice_without_logs(arena, slice));
        held->indexes[count] = i;
        LCH_PUSH(arena, slices, count, slice);
    }
    if (!count || !held->unmatched)
        return LOCHAN_OK;
    bool *wanted;
    LCH_NEW(arena, wanted, routing->plan->schema->child_count);
    lch_identity_mark_columns(held->identity, wanted);
    lch_scan_request request = {wanted, slices, count, .with_origin = true};
    lch_source *rows;
    LCH_TRY(lch_scan_open(ctx, arena, routing->plan, &request, &rows, err));
    return lch_source_consume(ctx, rows, deleted ? probe_deleted : probe_live, held, err);
}

static lochan_status route_bucket(lch_routing *routing, lch_source *identities, lochan_error *err) {
    bucket held = {routing, routing->arrivals->identity};
    lch_arena arena = {0};
    lochan_status status;
    LCH_CHECK(lch_source_collect(routing->arrivals->ctx, identities, &held.rows, err));
    if (!held.rows->length)
        goto done;
    LCH_CHECK(index_bucket(&arena, &held, err));
    LCH_CHECK(search(&arena, &held, false, err));
    status = search(&arena, &held, true, err);
done:
    lch_arena_free(&arena);
    lch_key_table_free(held.keys);
    lch_vector_release(held.rows);
    return status;
}

typedef struct {
    const lch_identity *identity;
    lch_shelves *buckets;
} splitter;

static lochan_status split_batch(void *state, size_t worker, const lch_vector *batch,
                                 lochan_error *err) {
    (void)worker;
    const splitter *split = state;
    lch_vector *keys;
    LCH_NEED(keys = key_columns(split->identity, batch));
    lochan_status status = lch_shelves_put_by_key(split->buckets, batch, keys, err);
    lch_vector_release(keys);
    return status;
}

/* Arrivals that are too many for one index are split by key, and the table searched for each part.
 */
static lochan_status route_buckets(lch_arena *arena, lch_routing *routing, lochan_error *err) {
    const lch_arrivals *arrivals = routing->arrivals;
    int64_t budget = lch_rows_budget(arrivals->ctx);
    size_t count = (size_t)(arrivals->index_bytes / (2 * budget)) + 1;
    lch_source *rows;
    LCH_TRY(lch_store_source(arena, arrivals->identities, &arrivals->identity_schema, &rows, err));
    if (count == 1)
        return route_bucket(routing, rows, err);
    splitter split = {arrivals->identity};
    LCH_TRY(lch_shelves_new(arena, rows->schema, count, budget / 2, &split.buckets, err));
    LCH_TRY(lch_source_consume(arrivals->ctx, rows, split_batch, &split, err));
    for (size_t i = 0; i < count; i++) {
        LCH_TRY(lch_shelf_source(arena, split.buckets, i, &rows, err));
        LCH_TRY(route_bucket(routing, rows, err));
    }
    return LOCHAN_OK;
}

lochan_status lch_route(lch_arena *arena, lch_routing *routing, lochan_error *err) {
    LCH_NEW(arena, routing->destinations, routing->arrivals->count);
    if (routing->plan) {
        LCH_NEW(arena, routing->slices, routing->plan->count);
        LCH_TRY(lch_marks_new(arena, routing->plan, &routing->beaten, err));
        LCH_TRY(lch_marks_new(arena, routing->plan, &routing->replaced, err));
    }
    lch_arena scratch = {0};
    lochan_status status = route_buckets(&scratch, routing, err);
    lch_arena_free(&scratch);
    return status;
}
