#include "engine/log_merge.h"

#include "column/builder.h"
#include "column/keys.h"
#include "column/select.h"
#include "expr/expr.h"
#include "table/format.h"
#include "table/keyed.h"
#include "table/keyed_log.h"

#define NONE UINT32_MAX

/* One upsert or delete of the logs. */
typedef struct {
    uint32_t row; /* among the upserts, or NONE for a delete */
    const bool *unchanged;
} entry;

typedef struct {
    lch_builder builder;
    lch_vector *values; /* of the upserts, and then one NULL */
    bool partial;       /* some upserts leave it unchanged */
    uint32_t *sources;  /* if so, for each key: the row of `values` that it takes, or NONE */
} log_column;

typedef struct {
    lch_stream stream;
    lch_context *ctx;
    const lch_file_request *request;
    const lch_slice *slice;
    const lch_merge_rule *rule;
    lch_arena arena;
    size_t width;
    bool *needed; /* wanted, tested, or part of the rule */

    log_column *columns;
    lch_builder identity_builder;
    lch_vector *identities; /* of the entries */
    entry *entries;
    size_t entry_count, upsert_count;

    lch_key_table *keys;
    size_t key_count, next_key;
    uint32_t *winners; /* for each key, an entry */
    bool *in_file;     /* for each key */

    lch_slice file_slice;
    lch_file_request file_request;
    lch_file_scan *file;
    lch_stream *file_rows;
} log_merge;

static lch_residual residual_of(const log_merge *self) {
    return self->request->filter ? self->slice->residual : 0;
}

static lochan_status column_of(const log_merge *self, const lch_vector *batch,
                               const lch_field *field, lch_vector **out, lochan_error *err) {
    lch_field_path path;
    lch_field_locate(self->request->schema, field->id, &path);
    return lch_vector_descend(batch, path.steps, path.depth, out, err);
}

static lochan_status identify(const log_merge *self, const lch_vector *batch, lch_vector **out,
                              lochan_error *err) {
    const lch_field *identity = &self->rule->identity;
    lch_vector *result;
    LCH_NEED(result = lch_vector_new(identity->type, batch->length, identity->child_count));
    lochan_status status = LOCHAN_OK;
    for (size_t i = 0; status == LOCHAN_OK && i < identity->child_count; i++)
        status = column_of(self, batch, &identity->children[i], &result->children[i], err);
    return lch_vector_yield(status, result, out);
}

static lochan_status add_entry(log_merge *self, entry added, lochan_error *err) {
    LCH_PUSH(&self->arena, self->entries, self->entry_count, added);
    return LOCHAN_OK;
}

static lochan_status add_upserts(log_merge *self, const lch_log_block *block, lochan_error *err) {
    const lch_vector *rows = block->rows;
    const bool *unchanged = NULL;
    if (block->unchanged)
        LCH_NEED(unchanged = lch_arena_copy(&self->arena, block->unchanged, self->width));
    for (size_t i = 0; i < self->width; i++) {
        if (self->needed[i])
            lch_builder_rows(&self->columns[i].builder, rows->children[i], 0, rows->length);
        self->columns[i].partial |= self->needed[i] && unchanged && unchanged[i];
    }
    lch_vector *identities = NULL, *deleted = NULL;
    lochan_status status;
    LCH_CHECK(identify(self, rows, &identities, err));
    lch_builder_rows(&self->identity_builder, identities, 0, rows->length);
    if (self->rule->deleted)
        LCH_CHECK(column_of(self, rows, self->rule->deleted, &deleted, err));
    for (size_t row = 0; row < rows->length; row++) {
        lch_value flag = deleted ? lch_vector_value(deleted, row) : (lch_value){0};
        uint32_t place = (uint32_t)self->upsert_count++;
        LCH_CHECK(
            add_entry(self, (entry){flag.present && flag.integer ? NONE : place, unchanged}, err));
    }
done:
    lch_vector_release(deleted);
    lch_vector_release(identities);
    return status;
}

static lochan_status add_block(void *state, const lch_log_block *block, lochan_error *err) {
    log_merge *self = state;
    if (block->rows->length >= INT32_MAX - self->entry_count)
        return lch_fail(err, LOCHAN_UNSUPPORTED, "the logs of %s have over 2 billion rows",
                        self->slice->path);
    if (!block->deletes)
        return add_upserts(self, block, err);
    lch_builder_rows(&self->identity_builder, block->rows, 0, block->rows->length);
    for (size_t row = 0; row < block->rows->length; row++)
        LCH_TRY(add_entry(self, (entry){NONE}, err));
    return LOCHAN_OK;
}

static int compare_order(const lch_vector *a, size_t a_row, const lch_vector *b, size_t b_row) {
    int order = 0;
    for (size_t i = 1; !order && i < a->child_count; i++) {
        lch_value left = lch_vector_value(a->children[i], a_row);
        lch_value right = lch_vector_value(b->children[i], b_row);
        order = lch_value_compare(a->children[i]->type, &left, &right);
    }
    return order;
}

static bool is_unordered_delete(const log_merge *self, uint32_t index) {
    return self->entries[index].row == NONE && self->identities->child_count > 1 &&
           !lch_vector_valid(self->identities->children[1], index);
}

/* Whether an entry wins against an earlier row, which has the given identity. */
static bool prevails(const log_merge *self, uint32_t index, const lch_vector *earlier, size_t row) {
    return is_unordered_delete(self, index) ||
           compare_order(self->identities, index, earlier, row) >= 0;
}

/* A column that the winner leaves unchanged takes its value from a loser. */
static void note_sources(log_merge *self, uint32_t key, const entry *next, bool wins) {
    bool is_live = self->entries[self->winners[key]].row != NONE;
    for (size_t i = 0; i < self->width; i++) {
        uint32_t *sources = self->columns[i].sources;
        if (!sources)
            continue;
        if (!is_live)
            sources[key] = NONE;
        else if (!(next->unchanged && next->unchanged[i]) && (wins || sources[key] == NONE))
            sources[key] = next->row;
    }
}

static lochan_status unset_list(log_merge *self, uint32_t **out, lochan_error *err) {
    LCH_NEW(&self->arena, *out, self->key_count);
    memset(*out, 0xff, self->key_count * sizeof **out);
    return LOCHAN_OK;
}

static lochan_status choose_winners(log_merge *self, lochan_error *err) {
    lch_vector *keys;
    uint32_t *numbers;
    bool partial = false;
    LCH_NEW(&self->arena, numbers, self->entry_count);
    LCH_NEED(self->keys = lch_key_table_new(true));
    LCH_NEED(keys =
                 lch_vector_defer(&self->arena, lch_batch_pick(self->identities, &(size_t){0}, 1)));
    if (keys->children[0]->null_count)
        return lch_fail(err, LOCHAN_CORRUPT, "a log of %s has a row with no key",
                        self->slice->path);
    LCH_TRY(lch_key_table_add(self->keys, keys, numbers, err));
    self->key_count = lch_key_table_count(self->keys);
    LCH_NEW(&self->arena, self->in_file, self->key_count);
    LCH_TRY(unset_list(self, &self->winners, err));
    for (size_t i = 0; i < self->width; i++) {
        partial |= self->columns[i].partial;
        if (self->columns[i].partial)
            LCH_TRY(unset_list(self, &self->columns[i].sources, err));
    }
    for (uint32_t i = 0; i < self->entry_count; i++) {
        uint32_t *winner = &self->winners[numbers[i]];
        bool wins = *winner == NONE || is_unordered_delete(self, *winner) ||
                    prevails(self, i, self->identities, *winner);
        *winner = wins ? i : *winner;
        if (partial)
            note_sources(self, numbers[i], &self->entries[i], wins);
    }
    return LOCHAN_OK;
}

static lochan_status load_logs(log_merge *self, lochan_error *err) {
    const lch_table *table = self->request->table;
    const lch_field *schema = self->request->schema;
    LCH_TRY(lch_builder_init(&self->identity_builder, &self->rule->identity, err));
    for (size_t i = 0; i < self->width; i++)
        if (self->needed[i])
            LCH_TRY(lch_builder_init(&self->columns[i].builder, &schema->children[i], err));
    lch_log_request request = {schema, self->needed, add_block, self};
    LCH_TRY(table->format->read_log(self->ctx, table, self->slice, &request, err));
    LCH_TRY(lch_builder_finish(&self->identity_builder, &self->identities, err));
    for (size_t i = 0; i < self->width; i++) {
        if (self->needed[i]) {
            lch_builder_null(&self->columns[i].builder);
            LCH_TRY(lch_builder_finish(&self->columns[i].builder, &self->columns[i].values, err));
        }
    }
    return self->entry_count ? choose_winners(self, err) : LOCHAN_OK;
}

static uint32_t source_of(const log_merge *self, const log_column *column, uint32_t key) {
    return column->sources ? column->sources[key] : self->entries[self->winners[key]].row;
}

/* The rows of a batch that stay, and for each the key whose upsert replaces it, or NONE. */
typedef struct {
    uint32_t *rows, *keys;
    size_t count, replaced;
    uint32_t *picks, *sources; /* room to work in */
} outcome;

static lochan_status merge_column(const log_merge *self, const log_column *column,
                                  const lch_vector *stored, const outcome *merged, lch_vector **out,
                                  lochan_error *err) {
    size_t taken = 0;
    for (size_t i = 0; i < merged->count; i++) {
        uint32_t source = merged->keys[i] == NONE ? NONE : source_of(self, column, merged->keys[i]);
        merged->picks[i] = source == NONE ? merged->rows[i] : (uint32_t)(stored->length + taken);
        if (source != NONE)
            merged->sources[taken++] = source;
    }
    lch_vector *upserts = NULL, *both = NULL;
    lochan_status status;
    LCH_CHECK(lch_vector_take(column->values, merged->sources, taken, &upserts, err));
    lch_piece pieces[] = {{stored, 0, stored->length}, {upserts, 0, taken}};
    LCH_CHECK(lch_vector_concat(pieces, LCH_COUNT(pieces), &both, err));
    status = lch_vector_take(both, merged->picks, merged->count, out, err);
done:
    lch_vector_release(both);
    lch_vector_release(upserts);
    return status;
}

/* A row that only the logs have is numbered by its key, and those of the file follow. */
static lch_vector *number_rows(const log_merge *self, const lch_vector *file_rows,
                               const uint32_t *rows, size_t count) {
    int64_t *positions;
    lch_vector *result = lch_vector_fixed(LCH_TYPE(LCH_INT64), count, (void **)&positions);
    const int64_t *in_file = file_rows ? file_rows->children[self->width]->values : NULL;
    for (size_t i = 0; result && i < count; i++)
        positions[i] = in_file ? in_file[rows[i]] + (int64_t)self->key_count : rows[i];
    return result;
}

/* A batch whose columns are all unread, but for the rows' positions if those are asked for. */
static lch_vector *new_batch(const log_merge *self, const lch_vector *file_rows,
                             const uint32_t *rows, size_t count) {
    lch_vector *batch = lch_batch_unread(self->width + self->request->with_positions, count);
    if (!batch || !self->request->with_positions)
        return batch;
    lch_vector_release(batch->children[self->width]);
    if ((batch->children[self->width] = number_rows(self, file_rows, rows, count)))
        return batch;
    lch_vector_release(batch);
    return NULL;
}

static lochan_status assemble(const log_merge *self, const lch_vector *batch, const outcome *merged,
                              lch_vector **out, lochan_error *err) {
    lch_vector *result;
    LCH_NEED(result = new_batch(self, batch, merged->rows, merged->count));
    lochan_status status = LOCHAN_OK;
    for (size_t i = 0; status == LOCHAN_OK && i < self->width; i++) {
        if (!self->needed[i])
            continue;
        lch_vector_release(result->children[i]);
        result->children[i] = NULL;
        status = merged->replaced ? merge_column(self, &self->columns[i], batch->children[i],
                                                 merged, &result->children[i], err)
                                  : lch_vector_choose(batch->children[i], merged->rows,
                                                      merged->count, &result->children[i], err);
    }
    return lch_vector_yield(status, result, out);
}

/* `merged->keys` comes in with the key of every row. */
static void judge_rows(log_merge *self, const lch_vector *identities, outcome *merged) {
    for (size_t row = 0; row < identities->length; row++) {
        uint32_t key = merged->keys[row];
        bool loses = key != LCH_NO_KEY && prevails(self, self->winners[key], identities, row);
        if (key != LCH_NO_KEY)
            self->in_file[key] = true;
        if (loses && self->entries[self->winners[key]].row == NONE)
            continue;
        merged->replaced += loses;
        merged->rows[merged->count] = (uint32_t)row;
        merged->keys[merged->count++] = loses ? key : NONE;
    }
}

static lochan_status merge_batch(log_merge *self, const lch_vector *batch, lch_vector **out,
                                 lochan_error *err) {
    size_t length = batch->length;
    uint32_t *room;
    LCH_NEED(room = lch_alloc_array(4 * length, sizeof *room));
    outcome merged = {room, room + length, .picks = room + 2 * length, room + 3 * length};
    lch_vector *identities = NULL, *keys = NULL;
    lochan_status status;
    LCH_CHECK(identify(self, batch, &identities, err));
    LCH_CHECK(LCH_GOT(keys = lch_batch_pick(identities, &(size_t){0}, 1)));
    LCH_CHECK(lch_key_table_find(self->keys, keys, merged.keys, err));
    judge_rows(self, identities, &merged);
    status = assemble(self, batch, &merged, out, err);
done:
    lch_vector_release(keys);
    lch_vector_release(identities);
    lch_free(room);
    return status;
}

/* The next of the upserts whose keys the file lacks. */
static lochan_status next_inserts(log_merge *self, lch_vector **out, lochan_error *err) {
    size_t most = LCH_MIN(self->key_count - self->next_key, LCH_BATCH_ROWS), count = 0;
    uint32_t *keys;
    LCH_NEED(keys = lch_alloc_array(2 * most, sizeof *keys));
    uint32_t *rows = keys + most;
    for (size_t end = self->next_key + most; self->next_key < end; self->next_key++)
        if (!self->in_file[self->next_key] &&
            self->entries[self->winners[self->next_key]].row != NONE)
            keys[count++] = (uint32_t)self->next_key;
    lch_vector *result = new_batch(self, NULL, keys, count);
    lochan_status status = LCH_GOT(result);
    for (size_t i = 0; status == LOCHAN_OK && count && i < self->width; i++) {
        if (!self->needed[i])
            continue;
        for (size_t j = 0; j < count; j++)
            rows[j] =
                (uint32_t)LCH_MIN(source_of(self, &self->columns[i], keys[j]), self->upsert_count);
        lch_vector_release(result->children[i]);
        result->children[i] = NULL;
        status = lch_vector_take(self->columns[i].values, rows, count, &result->children[i], err);
    }
    lch_free(keys);
    return lch_vector_yield(status, result, out);
}

/* Gives a batch that may be empty, or NULL at the end. */
static lochan_status next_merged(log_merge *self, lch_vector **out, lochan_error *err) {
    lch_vector *batch = NULL;
    if (self->file_rows)
        LCH_TRY(self->file_rows->next(self->file_rows, &batch, err));
    if (!batch) {
        lch_stream_close(self->file_rows);
        self->file_rows = NULL;
        return self->next_key < self->key_count ? next_inserts(self, out, err) : LOCHAN_OK;
    }
    if (!self->key_count)
        return lch_vector_yield(LOCHAN_OK, batch, out);
    lochan_status status = merge_batch(self, batch, out, err);
    lch_vector_release(batch);
    return status;
}

static lochan_status keep_matching(const log_merge *self, lch_vector **batch, lochan_error *err) {
    for (lch_residual rest = residual_of(self); rest && (*batch)->length; rest &= rest - 1) {
        const lch_expr *conjunct = self->request->filter->conjuncts[__builtin_ctzll(rest)];
        lch_vector *mask, *passed;
        LCH_TRY(lch_expr_evaluate(conjunct, *batch, &mask, err));
        lochan_status status = lch_vector_filter(*batch, mask, &passed, err);
        lch_vector_release(mask);
        LCH_TRY(status);
        lch_vector_release(*batch);
        *batch = passed;
    }
    return LOCHAN_OK;
}

static lochan_status keep_wanted(const log_merge *self, const lch_vector *batch, lch_vector **out,
                                 lochan_error *err) {
    LCH_NEED(*out = lch_batch_unread(batch->child_count, batch->length));
    for (size_t i = 0; i < batch->child_count; i++) {
        if (i == self->width || !self->request->wanted || self->request->wanted[i]) {
            lch_vector_release((*out)->children[i]);
            (*out)->children[i] = lch_vector_retain(batch->children[i]);
        }
    }
    if (self->request->counters)
        self->request->counters->rows_kept += (int64_t)batch->length;
    return LOCHAN_OK;
}

static lochan_status next_batch(lch_stream *stream, lch_vector **out, lochan_error *err) {
    log_merge *self = (log_merge *)stream;
    for (*out = NULL; !*out;) {
        lch_vector *batch = NULL;
        LCH_TRY(lch_context_check(self->ctx, err));
        LCH_TRY(next_merged(self, &batch, err));
        if (!batch)
            break;
        if (self->request->counters)
            self->request->counters->rows_read += (int64_t)batch->length;
        lochan_status status = keep_matching(self, &batch, err);
        if (status == LOCHAN_OK && batch->length)
            status = keep_wanted(self, batch, out, err);
        lch_vector_release(batch);
        LCH_TRY(status);
    }
    return LOCHAN_OK;
}

static void close_merge(lch_stream *stream) {
    log_merge *self = (log_merge *)stream;
    lch_stream_close(self->file_rows);
    lch_file_scan_close(self->file);
    for (size_t i = 0; self->columns && i < self->width; i++) {
        lch_builder_free(&self->columns[i].builder);
        lch_vector_release(self->columns[i].values);
    }
    lch_builder_free(&self->identity_builder);
    lch_vector_release(self->identities);
    lch_key_table_free(self->keys);
    lch_arena_free(&self->arena);
    lch_free(self);
}

static void need_field(log_merge *self, const lch_field *field) {
    lch_field_path path;
    if (field && lch_field_locate(self->request->schema, field->id, &path))
        self->needed[path.steps[0]] = true;
}

static bool is_key(const lch_keying *keying, const lch_field *column) {
    for (size_t i = 0; i < keying->key_count; i++)
        if (keying->key_ids[i] == column->id)
            return true;
    return keying->row_key_id == column->id;
}

/* The first conjuncts, for as long as they read only the key. Those come out the same for a row and
 * its upserts. A row that fails any other may still win against an upsert that passes it. */
static lochan_status conjuncts_on_key(log_merge *self, lch_residual *out, lochan_error *err) {
    const lch_keying *keying = self->request->table->keying;
    bool *used;
    LCH_NEW(&self->arena, used, self->width);
    *out = 0;
    for (lch_residual rest = keying ? residual_of(self) : 0; rest; rest &= rest - 1) {
        int next = __builtin_ctzll(rest);
        lch_expr_mark_columns(self->request->filter->conjuncts[next], used);
        for (size_t i = 0; i < self->width; i++)
            if (used[i] && !is_key(keying, &self->request->schema->children[i]))
                return LOCHAN_OK;
        *out |= UINT64_C(1) << next;
    }
    return LOCHAN_OK;
}

static lochan_status start(log_merge *self, lochan_error *err) {
    const lch_file_request *request = self->request;
    LCH_NEW(&self->arena, self->columns, self->width);
    LCH_NEW(&self->arena, self->needed, self->width);
    for (size_t i = 0; i < self->width; i++)
        self->needed[i] = !request->wanted || request->wanted[i];
    for (lch_residual rest = residual_of(self); rest; rest &= rest - 1)
        lch_expr_mark_columns(request->filter->conjuncts[__builtin_ctzll(rest)], self->needed);
    for (size_t i = 0; i < self->rule->identity.child_count; i++)
        need_field(self, &self->rule->identity.children[i]);
    need_field(self, self->rule->deleted);
    LCH_TRY(load_logs(self, err));
    if (!self->rule->has_file)
        return LOCHAN_OK;
    self->file_slice = *self->slice;
    LCH_TRY(conjuncts_on_key(self, &self->file_slice.residual, err));
    self->file_request = *request;
    self->file_request.wanted = self->needed;
    self->file_request.counters = NULL;
    if (!self->file_slice.residual)
        self->file_request.filter = NULL;
    LCH_TRY(
        lch_file_scan_open(self->ctx, &self->file_request, &self->file_slice, &self->file, err));
    return lch_file_scan_read(self->file, 0, 1, NULL, 0, &self->file_rows, err);
}

lochan_status lch_log_merge_open(lch_context *ctx, const lch_file_request *request,
                                 const lch_slice *slice, lch_stream **out, lochan_error *err) {
    log_merge *self;
    LCH_NEED(self = lch_alloc(sizeof *self));
    *self = (log_merge){{next_batch, close_merge},
                        ctx,
                        request,
                        slice,
                        slice->merge,
                        .width = request->schema->child_count};
    lochan_status status = start(self, err);
    if (status == LOCHAN_OK)
        *out = &self->stream;
    else
        close_merge(&self->stream);
    return status;
}
