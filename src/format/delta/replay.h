/* Builds a table from an earlier one and further steps of the log. */
#pragma once

#include "format/delta/layout.h"
#include "format/delta/log.h"

/* What some steps held. Each keeps the one before it alive, so tables share their actions. */
typedef struct lch_delta_memory {
    lch_arena arena;
    struct lch_delta_memory *earlier;
    atomic_size_t references;
    size_t weight; /* the steps and file actions held here and earlier */
    lch_delta_numbering numbering;
} lch_delta_memory;

/* A table lists only recent versions. These have the others too, and either may be NULL. */
typedef struct lch_delta_history {
    _Atomic(lch_table *) whole; /* of this version, once it was asked for */
    lch_table *earlier;         /* of an earlier version with the same layout, to go on from */
} lch_delta_history;

/* A table in the making, with the state of `from` or else an empty one. Read the steps into
 * lch_delta_arena_of(*out), then replay them. Release it even on failure. */
lochan_status lch_delta_table_begin(const lch_address *address, const char *location,
                                    const lch_table *from, lch_table **out, lochan_error *err);

static inline lch_arena *lch_delta_arena_of(lch_table *table) {
    return &lch_delta_state_of(table)->memory->arena;
}

/* Before the replay: makes the table number its fields and specs as `model` does. */
lochan_status lch_delta_table_imitate(lch_table *table, const lch_table *model, lochan_error *err);

/* Forgets all but the last versions, so that a table that lives long does not copy ever more. */
#define LCH_DELTA_RECENT_VERSIONS 100
void lch_delta_table_keep_versions(lch_table *table, size_t count);

/* Before a replay of skimmed steps: gives the table the files of `lender`. */
lochan_status lch_delta_table_borrow(lch_table *table, const lch_table *lender, lochan_error *err);

/* Finishes the table. A step for the version that it has already joins that version. */
lochan_status lch_delta_table_replay(lch_table *table, lch_delta_steps steps,
                                     const lch_field *numbered, lochan_error *err);

/* For a table that nobody else has yet: its version's commit file has this time, or its version
 * has a checkpoint now. */
void lch_delta_table_date(lch_table *table, int64_t modified_ms);
void lch_delta_table_note_checkpoint(lch_table *table);
