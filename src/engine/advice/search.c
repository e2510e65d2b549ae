#include "engine/advice/search.h"

#include "base/tasks.h"
#include "engine/advice/terms.h"
#include "engine/scheme.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>

#define MOST_FIELDS 3
#define FINALISTS 10

/* A spec that is best with a further field is coarser than the best without. So specs are classed
 * by their number of partitions, in powers of four, and the best few of each class go on. */
#define CLASSES 16
#define KEPT_PER_CLASS 2

/* Each field of a spec must bring this much, so that near ties go to the simpler one. */
#define FIELD_HANDICAP 0.03

/* Near ties also go to a layout that skips whole files, since not every engine skips pages. */
#define WHOLE_TABLE_HANDICAP 0.1

/* Estimates of unseen partitions run low under a long tail, so a spec with many is not offered. */
#define MOST_UNSEEN 0.1

/* With fewer sampled rows to a partition, its figures would be guesses. */
#define FEWEST_ROWS_SEEN 50

typedef struct {
    lch_context *ctx;
    lch_arena *arena;
    const lch_trial *trial;
    unsigned orders; /* to try beside a layout's own */
    double most_partitions;
    lch_layout *layouts;
    size_t count, tried;
} search;

static bool is_within(const lch_spec *part, const lch_spec *whole) {
    bool within = true;
    for (size_t i = 0; within && i < part->count; i++)
        within = lch_spec_has_term(whole, &part->fields[i]);
    return within;
}

bool lch_same_fields(const lch_spec *a, const lch_spec *b) {
    return a->count == b->count && is_within(a, b);
}

static double weighted_cost(const lch_layout *layout) {
    return layout->cost * (1 + FIELD_HANDICAP * (double)layout->spec.count +
                           WHOLE_TABLE_HANDICAP * layout->share_read);
}

static int compare_layouts(const void *a, const void *b) {
    double first = weighted_cost(a), second = weighted_cost(b);
    return (first > second) - (first < second);
}

void lch_sort_layouts(lch_layout *layouts, size_t count) {
    if (count)
        qsort(layouts, count, sizeof *layouts, compare_layouts);
}

static lochan_status try_layout(void *state, size_t index, lochan_error *err) {
    const search *self = state;
    LCH_TRY(lch_context_check(self->ctx, err));
    return lch_layout_try(self->trial, &self->layouts[self->tried + index], self->orders,
                          self->most_partitions, err);
}

static lochan_status try_new_layouts(search *self, lochan_error *err) {
    LCH_TRY(lch_parallel_for(self->ctx, self->count - self->tried, try_layout, self, err));
    self->tried = self->count;
    return LOCHAN_OK;
}

static bool has_source(const lch_spec *spec, int32_t id) {
    for (size_t i = 0; i < spec->count; i++)
        if (spec->fields[i].source_id == id)
            return true;
    return false;
}

static lochan_status add_extension(search *self, lch_spec base, const lch_partition_field *term,
                                   lochan_error *err) {
    lch_spec spec = {0};
    if (has_source(&base, term->source_id))
        return LOCHAN_OK;
    for (size_t i = 0; i <= base.count; i++)
        LCH_PUSH(self->arena, spec.fields, spec.count, i < base.count ? base.fields[i] : *term);
    for (size_t i = self->tried; i < self->count; i++)
        if (lch_same_fields(&self->layouts[i].spec, &spec))
            return LOCHAN_OK;
    LCH_PUSH(self->arena, self->layouts, self->count, (lch_layout){spec, LCH_OWN_ORDER});
    return LOCHAN_OK;
}

/* A single field stays if it divides the rows at all, since it may do well beside another. */
static bool improves_on(const lch_layout *layout, const lch_layout *simpler) {
    return layout->partitions_seen > simpler->partitions_seen &&
           (!simpler->spec.count || weighted_cost(layout) < weighted_cost(simpler));
}

/* Drops the layouts from `start` on that are too fine, or no better than with fewer of their
 * fields, and sorts the rest. */
static void keep_useful(search *self, size_t start) {
    size_t kept = start;
    for (size_t i = start; i < self->count; i++) {
        const lch_layout *layout = &self->layouts[i];
        bool useful = isfinite(layout->cost);
        for (size_t k = 0; useful && k < start; k++)
            useful = !is_within(&self->layouts[k].spec, &layout->spec) ||
                     improves_on(layout, &self->layouts[k]);
        if (useful)
            self->layouts[kept++] = *layout;
    }
    self->tried = self->count = kept;
    lch_sort_layouts(self->layouts + start, kept - start);
}

static size_t class_of(const lch_layout *layout) {
    return (size_t)fmin(log2(layout->partitions) / 2, CLASSES - 1);
}

/* Whether a single field is the best of its class on its column. */
static bool leads_its_column(const search *self, size_t index) {
    const lch_layout *layout = &self->layouts[index];
    for (const lch_layout *better = self->layouts + 1; better < layout; better++)
        if (has_source(&better->spec, layout->spec.fields->source_id) &&
            class_of(better) == class_of(layout))
            return false;
    return true;
}

/* Gives one more field to the best of the layouts from `start` on. The single fields are those
 * from 1 to `singles_end`. */
static lochan_status extend(search *self, size_t start, size_t singles_end, lochan_error *err) {
    size_t end = self->count, kept[CLASSES] = {0};
    for (size_t i = start; i < end; i++) {
        double partitions = self->layouts[i].partitions;
        if (kept[class_of(&self->layouts[i])]++ >= KEPT_PER_CLASS)
            continue;
        /* Columns are seldom independent, so the product may be well above the truth. */
        for (size_t k = 1; k < singles_end; k++)
            if (partitions * self->layouts[k].partitions <= 2 * self->most_partitions &&
                leads_its_column(self, k))
                LCH_TRY(
                    add_extension(self, self->layouts[i].spec, self->layouts[k].spec.fields, err));
    }
    LCH_TRY(try_new_layouts(self, err));
    keep_useful(self, end);
    return LOCHAN_OK;
}

static lochan_status screen(search *self, lochan_error *err) {
    lch_spec terms;
    LCH_TRY(
        lch_terms_to_try(self->ctx, self->arena, self->trial, self->most_partitions, &terms, err));
    LCH_PUSH(self->arena, self->layouts, self->count, (lch_layout){.order = LCH_OWN_ORDER});
    for (size_t i = 0; i < terms.count; i++)
        LCH_TRY(add_extension(self, (lch_spec){0}, &terms.fields[i], err));
    LCH_TRY(try_new_layouts(self, err));
    keep_useful(self, 1);
    size_t start = 1, singles_end = self->count;
    self->orders = 0; /* from here on, only those that have won before */
    for (size_t i = 0; i < singles_end; i++)
        self->orders |= self->layouts[i].order == LCH_OWN_ORDER ? 0 : 1U << self->layouts[i].order;
    for (size_t fields = 1; fields < MOST_FIELDS; fields++) {
        size_t next = self->count;
        LCH_TRY(extend(self, start, singles_end, err));
        start = next;
    }
    lch_sort_layouts(self->layouts, self->count);
    return LOCHAN_OK;
}

/* A write under it would not bring the notice about tiny files. */
static bool is_sound(const lch_layout *layout) {
    return isfinite(layout->cost) &&
           layout->partitions <= layout->partitions_seen * (1 + MOST_UNSEEN) &&
           (layout->tiny_files < LCH_MANY_FILES || layout->tiny_files <= layout->files / 2);
}

static lochan_status try_finalists(const search *screened, search *final, lochan_error *err) {
    for (size_t next = 0; final->count < FINALISTS && next < screened->count;) {
        for (; final->count < FINALISTS && next < screened->count; next++) {
            const lch_layout *layout = &screened->layouts[next];
            bool allowed = true;
            if (layout->spec.count > 1)
                LCH_TRY(lch_scheme_allowed(final->ctx, final->trial->blueprint, &layout->spec,
                                           &allowed, err));
            if (allowed)
                LCH_PUSH(final->arena, final->layouts, final->count, *layout);
        }
        LCH_TRY(try_new_layouts(final, err));
        final->count = 0;
        for (size_t i = 0; i < final->tried; i++)
            if (is_sound(&final->layouts[i]))
                final->layouts[final->count++] = final->layouts[i];
        final->tried = final->count;
    }
    return LOCHAN_OK;
}

lochan_status lch_search_layouts(lch_context *ctx, lch_arena *arena, const lch_trial *rough,
                                 const lch_trial *exact, lch_layout **out, size_t *count,
                                 lochan_error *err) {
    double most = fmin(exact->bytes / LCH_LEAST_MEAN_BYTES,
                       fmax((double)exact->sample->count / FEWEST_ROWS_SEEN, 1));
    search screened = {ctx, arena, rough, UINT_MAX, most}, final = {ctx, arena, exact, 0, most};
    LCH_TRY(screen(&screened, err));
    LCH_TRY(try_finalists(&screened, &final, err));
    *out = final.layouts;
    *count = final.count;
    return LOCHAN_OK;
}
