#include "engine/overlays.h"

#include "column/select.h"
#include "table/format.h"

#include <stdlib.h>

typedef struct {
    pthread_mutex_t lock;
    size_t slices_left;
    lch_key_table *keys;
} key_set;

typedef struct lch_key_use {
    key_set *set;
    size_t *columns; /* of the batch */
    size_t column_count;
} key_use;

static lch_span name_of(const lch_overlay *const *overlay) {
    return (lch_span){(const char *)overlay, sizeof *overlay};
}

static void free_set(void *resource) {
    key_set *set = resource;
    lch_key_table_free(set->keys);
    pthread_mutex_destroy(&set->lock);
}

static lochan_status count_use(lch_arena *arena, lch_key_sets *sets, const lch_overlay *overlay,
                               lochan_error *err) {
    key_set *set = lch_map_get(&sets->sets, name_of(&overlay));
    if (!set) {
        LCH_NEW(arena, set, 1);
        *set = (key_set){PTHREAD_MUTEX_INITIALIZER};
        LCH_NEED(lch_arena_defer(arena, free_set, set) &&
                 lch_map_put(&sets->sets, arena, name_of(&overlay), set));
    }
    set->slices_left++;
    return LOCHAN_OK;
}

lochan_status lch_key_sets_init(lch_arena *arena, lch_slice *const *slices, size_t count,
                                lch_key_sets *out, lochan_error *err) {
    *out = (lch_key_sets){0};
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < slices[i]->overlay_count; j++)
            if (slices[i]->overlays[j]->kind == LCH_DELETED_KEYS)
                LCH_TRY(count_use(arena, out, slices[i]->overlays[j], err));
    return LOCHAN_OK;
}

static lochan_status load_keys(lch_context *ctx, const lch_table *table, const lch_overlay *overlay,
                               key_set *set, lochan_error *err) {
    lch_vector *batch;
    LCH_TRY(table->format->read_keys(ctx, table, overlay, &batch, err));
    lch_key_table *keys = lch_key_table_new(true);
    uint32_t *numbers = lch_alloc_array(batch->length, sizeof *numbers);
    lochan_status status =
        keys && numbers ? lch_key_table_add(keys, batch, numbers, err) : lch_no_memory(err);
    if (status == LOCHAN_OK)
        set->keys = keys;
    else
        lch_key_table_free(keys);
    lch_free(numbers);
    lch_vector_release(batch);
    return status;
}

/* A key may be nested, dropped or since widened, so it is read as a column of its own. */
static lochan_status find_key_column(lch_overlays *overlays, size_t first, const lch_field *key,
                                     size_t *out, lochan_error *err) {
    lch_field *schema = &overlays->schema;
    for (*out = first; *out < schema->child_count; ++*out)
        if (schema->children[*out].id == key->id &&
            lch_type_equal(schema->children[*out].type, key->type))
            return LOCHAN_OK;
    lch_field *columns;
    LCH_NEW(&overlays->arena, columns, schema->child_count + 1);
    schema->children = memcpy(columns, schema->children, schema->child_count * sizeof *columns);
    columns[schema->child_count] = *key;
    columns[schema->child_count++].required = false;
    return LOCHAN_OK;
}

static lochan_status use_keys(lch_context *ctx, const lch_plan *plan, const lch_key_sets *sets,
                              const lch_overlay *overlay, lch_overlays *out, lochan_error *err) {
    key_use use = {lch_map_get(&sets->sets, name_of(&overlay)),
                   .column_count = overlay->keys->child_count};
    LCH_NEW(&out->arena, use.columns, use.column_count);
    for (size_t i = 0; i < use.column_count; i++)
        LCH_TRY(find_key_column(out, plan->schema->child_count, &overlay->keys->children[i],
                                &use.columns[i], err));
    LCH_PUSH(&out->arena, out->uses, out->use_count, use);
    pthread_mutex_lock(&use.set->lock);
    lochan_status status =
        use.set->keys ? LOCHAN_OK : load_keys(ctx, plan->table, overlay, use.set, err);
    pthread_mutex_unlock(&use.set->lock);
    return status;
}

static int compare_positions(const void *a, const void *b) {
    int64_t left = *(const int64_t *)a, right = *(const int64_t *)b;
    return (left > right) - (left < right);
}

static void sort_positions(lch_buffer *buffer) {
    int64_t *positions = (int64_t *)buffer->data;
    size_t count = buffer->size / sizeof *positions, sorted = 1;
    while (sorted < count && positions[sorted - 1] <= positions[sorted])
        sorted++;
    if (sorted < count)
        qsort(positions, count, sizeof *positions, compare_positions);
}

/* A few bytes of a bitmap can stand for billions of positions, which are then held as numbers. */
static lochan_status read_positions(lch_context *ctx, const lch_table *table,
                                    const lch_slice *slice, const lch_overlay *overlay,
                                    lch_buffer *out, lochan_error *err) {
    enum { ALWAYS_ALLOWED = 1 << 25 };
    int64_t count = LCH_MIN(overlay->rows, slice->rows);
    if (count > LCH_MAX(ctx->memory_limit / (int64_t)sizeof(int64_t), ALWAYS_ALLOWED))
        return lch_fail(err, LOCHAN_NO_MEMORY,
                        "the %lld deleted rows of %s do not fit in the memory limit: raise it",
                        (long long)count, slice->path);
    return table->format->read_positions(ctx, table, slice, overlay, out, err);
}

lochan_status lch_overlays_load(lch_context *ctx, const lch_plan *plan, const lch_key_sets *sets,
                                const lch_slice *slice, lch_overlays *out, lochan_error *err) {
    out->schema = *plan->schema;
    for (size_t i = 0; i < slice->overlay_count; i++) {
        const lch_overlay *overlay = slice->overlays[i];
        if (overlay->kind == LCH_DELETED_KEYS)
            LCH_TRY(use_keys(ctx, plan, sets, overlay, out, err));
        else if (overlay->kind == LCH_DELETED_POSITIONS)
            LCH_TRY(read_positions(ctx, plan->table, slice, overlay, &out->positions, err));
    }
    sort_positions(&out->positions);
    return lch_buffer_status(&out->positions, err);
}

void lch_overlays_free(lch_overlays *overlays) {
    for (size_t i = 0; i < overlays->use_count; i++) {
        key_set *set = overlays->uses[i].set;
        pthread_mutex_lock(&set->lock);
        if (--set->slices_left == 0) {
            lch_key_table_free(set->keys);
            set->keys = NULL;
        }
        pthread_mutex_unlock(&set->lock);
    }
    lch_buffer_free(&overlays->positions);
    lch_arena_free(&overlays->arena);
}

static lochan_status mark_deleted(const key_use *use, const lch_vector *batch, uint32_t *numbers,
                                  uint32_t *deleted, lochan_error *err) {
    lch_vector *keys;
    LCH_NEED(keys = lch_batch_pick(batch, use->columns, use->column_count));
    lochan_status status = lch_key_table_find(use->set->keys, keys, numbers, err);
    for (size_t row = 0; status == LOCHAN_OK && row < batch->length; row++)
        deleted[row] |= numbers[row] != LCH_NO_KEY;
    lch_vector_release(keys);
    return status;
}

lochan_status lch_overlays_filter(const lch_overlays *overlays, const lch_vector *batch,
                                  lch_vector **out, lochan_error *err) {
    uint32_t *deleted;
    LCH_NEED(deleted = lch_alloc_zeroed(2 * batch->length, sizeof *deleted));
    uint32_t *rows = deleted + batch->length;
    size_t count = 0;
    lochan_status status;
    for (size_t i = 0; i < overlays->use_count; i++)
        LCH_CHECK(mark_deleted(&overlays->uses[i], batch, rows, deleted, err));
    for (size_t row = 0; row < batch->length; row++)
        if (!deleted[row])
            rows[count++] = (uint32_t)row;
    status = lch_vector_choose(batch, rows, count, out, err);
done:
    lch_free(deleted);
    return status;
}
