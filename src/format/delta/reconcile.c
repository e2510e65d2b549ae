#include "format/delta/reconcile.h"

#include "base/hash.h"
#include "base/map.h"

/* The files that newer actions have spoken of. */
typedef struct {
    const lch_delta_file **slots;
    size_t mask;
} file_set;

/* The slot that holds the file, or else the empty one where it belongs. */
static const lch_delta_file **slot_of(const file_set *set, const lch_delta_file *file) {
    size_t index = file->path_hash;
    if (file->vector) /* a file may have had thousands of vectors */
        index += lch_hash_bytes(lch_span_of(file->vector->address));
    for (;; index++) {
        const lch_delta_file **slot = &set->slots[index & set->mask];
        if (!*slot || lch_delta_same_file(*slot, file))
            return slot;
    }
}

/* Filled from the back, since actions are visited newest first. */
typedef struct {
    const lch_delta_file **first, **end;
} file_list;

static lochan_status make_list(lch_arena *arena, size_t capacity, file_list *out,
                               lochan_error *err) {
    LCH_NEED(out->first = lch_arena_bytes(arena, capacity * sizeof *out->first));
    out->end = out->first += capacity;
    return LOCHAN_OK;
}

static void keep_unmentioned(const file_set *seen, const lch_delta_file **files, size_t count,
                             file_list *list) {
    for (size_t i = count; i-- > 0;)
        if (!*slot_of(seen, files[i]))
            *--list->first = files[i];
}

static void keep_newest(const file_set *seen, const lch_delta_step *step, file_list lists[2]) {
    size_t count = step->actions.file_count;
    /* Delta Kernel has written compactions that were not reconciled, with the newest action first.
     */
    bool newest_first = step->file.kind == LCH_DELTA_COMPACTION;
    for (size_t i = 0; i < count; i++) {
        const lch_delta_file *file = step->actions.files[newest_first ? i : count - 1 - i];
        if (file->kind == LCH_DELTA_CDC)
            continue;
        const lch_delta_file **slot = slot_of(seen, file);
        if (*slot)
            continue;
        *--lists[file->kind].first = file;
        /* A checkpoint names each file once, and nothing older is replayed. */
        if (step->file.kind != LCH_DELTA_CHECKPOINT)
            *slot = file;
    }
}

static lochan_status reconcile_files(lch_arena *arena, lch_delta_steps steps,
                                     lch_delta_state *state, lochan_error *err) {
    size_t total = 0, remembered = 0;
    for (size_t i = 0; i < steps.count; i++) {
        size_t count = steps.items[i].skim ? 0 : steps.items[i].actions.file_count;
        total += count;
        remembered += steps.items[i].file.kind == LCH_DELTA_CHECKPOINT ? 0 : count;
    }
    file_list lists[2], *live = &lists[LCH_DELTA_ADD], *dead = &lists[LCH_DELTA_REMOVE];
    LCH_TRY(make_list(arena, state->file_count + total, live, err));
    LCH_TRY(make_list(arena, state->tombstone_count + total, dead, err));
    file_set seen = {.mask = 63};
    while (seen.mask < 2 * remembered)
        seen.mask = 2 * seen.mask + 1;
    LCH_NEED(seen.slots = lch_alloc_zeroed(seen.mask + 1, sizeof *seen.slots));
    for (size_t i = steps.count; i-- > 0;)
        if (!steps.items[i].skim)
            keep_newest(&seen, &steps.items[i], lists);
    keep_unmentioned(&seen, state->files, state->file_count, live);
    keep_unmentioned(&seen, state->tombstones, state->tombstone_count, dead);
    lch_free((void *)seen.slots);
    state->files = live->first;
    state->file_count = (size_t)(live->end - live->first);
    state->tombstones = dead->first;
    state->tombstone_count = (size_t)(dead->end - dead->first);
    return LOCHAN_OK;
}

typedef struct {
    lch_arena *arena;
    lch_arena scratch;
    lch_map applications, domains; /* the names that were seen */
    lch_delta_state *state;
} named_actions;

static lochan_status is_first(named_actions *work, lch_map *seen, const char *name, bool *out,
                              lochan_error *err) {
    *out = !lch_map_get(seen, lch_span_of(name));
    return LCH_GOT(!*out || lch_map_put(seen, &work->scratch, lch_span_of(name), name));
}

static lochan_status keep_named(named_actions *work, const lch_delta_actions *actions,
                                lochan_error *err) {
    lch_delta_state *state = work->state;
    bool first;
    for (size_t i = actions->transaction_count; i-- > 0;) {
        lch_delta_transaction transaction = actions->transactions[i];
        LCH_TRY(is_first(work, &work->applications, transaction.application, &first, err));
        if (first)
            LCH_PUSH(work->arena, state->transactions, state->transaction_count, transaction);
    }
    for (size_t i = actions->domain_count; i-- > 0;) {
        LCH_TRY(is_first(work, &work->domains, actions->domains[i].name, &first, err));
        if (first && !actions->domains[i].removed)
            LCH_PUSH(work->arena, state->domains, state->domain_count, actions->domains[i]);
    }
    return LOCHAN_OK;
}

lochan_status lch_delta_reconcile(lch_arena *arena, lch_delta_steps steps, lch_delta_state *state,
                                  lochan_error *err) {
    LCH_TRY(reconcile_files(arena, steps, state, err));
    lch_delta_actions before = {.transactions = state->transactions,
                                .transaction_count = state->transaction_count,
                                .domains = state->domains,
                                .domain_count = state->domain_count};
    state->transactions = NULL;
    state->domains = NULL;
    state->transaction_count = state->domain_count = 0;
    named_actions work = {arena, .state = state};
    lochan_status status;
    for (size_t i = steps.count; i-- > 0;)
        if (!steps.items[i].skim)
            LCH_CHECK(keep_named(&work, &steps.items[i].actions, err));
    status = keep_named(&work, &before, err);
done:
    lch_arena_free(&work.scratch);
    return status;
}
