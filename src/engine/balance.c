#include "engine/balance.h"

#include "base/tasks.h"
#include "file/parquet/reader.h"

/* Opening a file takes about as long as reading this much. */
#define OPENING_BYTES 16384.0

typedef struct {
    lch_slice *slice;
    double bytes;
    bool is_large;
    int64_t *group_rows; /* of a large file; from lch_alloc */
    size_t group_count;
} weighed_slice;

typedef struct {
    lch_context *ctx;
    lch_arena *arena;
    weighed_slice *slices;
    size_t slice_count;
    double share, placed;  /* the weight that a stretch should have, and that of all so far */
    size_t wanted, number; /* of stretches, and of the one being filled among those */
    lch_stretch *stretches;
    size_t count;
} balancer;

static double bytes_of(const lch_slice *slice) {
    double bytes = (double)LCH_MAX(slice->bytes, 0);
    for (size_t i = 0; i < slice->overlay_count; i++)
        bytes += (double)LCH_MAX(slice->overlays[i]->bytes, 0);
    return bytes;
}

static lochan_status read_groups(void *state, size_t index, lochan_error *err) {
    const balancer *self = state;
    weighed_slice *weighed = &self->slices[index];
    if (!weighed->is_large)
        return LOCHAN_OK;
    lch_parquet_file *file;
    LCH_TRY(lch_parquet_open(self->ctx, weighed->slice->path, &file, err));
    const lch_row_group *groups = lch_parquet_groups(file, &weighed->group_count);
    weighed->group_rows = lch_alloc_array(weighed->group_count, sizeof *weighed->group_rows);
    for (size_t i = 0; weighed->group_rows && i < weighed->group_count; i++)
        weighed->group_rows[i] = groups[i].rows;
    lch_parquet_close(file);
    return LCH_GOT(weighed->group_rows);
}

/* Gives the stretch in which the middle of the next piece of work falls, and counts it there. */
static lochan_status place(balancer *self, const lch_slice *slice, double fraction, double bytes,
                           int64_t rows, lch_stretch **out, lochan_error *err) {
    double weight = fraction * (bytes + OPENING_BYTES);
    size_t number = LCH_MIN((size_t)((self->placed + weight / 2) / self->share), self->wanted - 1);
    if (!self->count || number != self->number)
        LCH_PUSH(self->arena, self->stretches, self->count, (lch_stretch){0});
    self->number = number;
    self->placed += weight;
    lch_stretch *stretch = *out = &self->stretches[self->count - 1];
    stretch->bytes = (int64_t)LCH_MIN((double)stretch->bytes + fraction * bytes, 0x1p62);
    if (stretch->rows < 0 || rows < 0 || slice->residual || slice->overlay_count ||
        __builtin_add_overflow(stretch->rows, rows, &stretch->rows))
        stretch->rows = -1;
    return LOCHAN_OK;
}

static lochan_status place_groups(balancer *self, const weighed_slice *weighed, lochan_error *err) {
    double all_rows = 0;
    for (size_t i = 0; i < weighed->group_count; i++)
        all_rows += (double)weighed->group_rows[i];
    lch_slice *piece = NULL;
    for (size_t i = 0; i < weighed->group_count; i++) {
        int64_t rows = weighed->group_rows[i];
        size_t before = self->count;
        lch_stretch *stretch;
        LCH_TRY(place(self, weighed->slice, (double)rows / LCH_MAX(all_rows, 1), weighed->bytes,
                      rows, &stretch, err));
        if (!piece || self->count != before) {
            LCH_NEED(piece = lch_arena_copy(self->arena, weighed->slice, sizeof *piece));
            piece->shares = (lch_shares){.first = i, .of = weighed->group_count};
            LCH_PUSH(self->arena, stretch->slices, stretch->count, piece);
        }
        piece->shares.end = i + 1;
    }
    return LOCHAN_OK;
}

static lochan_status place_slices(balancer *self, lochan_error *err) {
    LCH_TRY(lch_parallel_io(self->ctx, self->slice_count, read_groups, self, err));
    for (const weighed_slice *next = self->slices; next < self->slices + self->slice_count;
         next++) {
        if (next->group_count > 1) {
            LCH_TRY(place_groups(self, next, err));
            continue;
        }
        lch_stretch *stretch;
        LCH_TRY(place(self, next->slice, 1, next->bytes, next->slice->rows, &stretch, err));
        LCH_PUSH(self->arena, stretch->slices, stretch->count, next->slice);
    }
    if (!self->count)
        LCH_PUSH(self->arena, self->stretches, self->count, (lch_stretch){0});
    return LOCHAN_OK;
}

lochan_status lch_plan_balance(lch_context *ctx, lch_arena *arena, const lch_plan *plan,
                               size_t count, int64_t most_bytes, lch_stretch **out,
                               size_t *out_count, lochan_error *err) {
    balancer self = {ctx, arena, .slice_count = plan->count};
    double bytes = 0;
    LCH_NEW(arena, self.slices, plan->count);
    for (size_t i = 0; i < plan->count; i++) {
        self.slices[i] = (weighed_slice){plan->slices[i], bytes_of(plan->slices[i])};
        bytes += self.slices[i].bytes;
    }
    double needed = LCH_MAX((double)count, bytes / (double)most_bytes + 1);
    self.wanted = (size_t)LCH_MIN(needed, INT32_MAX);
    self.share = (bytes + OPENING_BYTES * (double)plan->count) / (double)self.wanted;
    /* Only all of a file tells which upserts are new, so a merge is not split. */
    for (size_t i = 0; self.wanted > 1 && i < plan->count; i++)
        self.slices[i].is_large = plan->slices[i]->kind == LCH_PARQUET_FILE &&
                                  !plan->slices[i]->merge && self.slices[i].bytes > self.share / 2;
    lochan_status status = place_slices(&self, err);
    for (size_t i = 0; i < plan->count; i++)
        lch_free(self.slices[i].group_rows);
    *out = self.stretches;
    *out_count = self.count;
    return status;
}
