/* The names of the timeline's files, and the times in them. */
#pragma once

#include "format/hudi/state.h"

/* Takes the digits of an instant off the front of a text that ends in NUL. */
bool lch_hudi_take_time(const char **text, lch_hudi_time *out);
int64_t lch_hudi_time_ms(const lch_table *table, lch_hudi_time time);

/* The time now in the table's zone, or else the first after `newest`. */
lch_hudi_time lch_hudi_time_after(const lch_table *table, lch_hudi_time newest);

typedef enum { LCH_HUDI_REQUESTED, LCH_HUDI_INFLIGHT, LCH_HUDI_COMPLETED } lch_hudi_phase;

/* One file of an instant. */
typedef struct {
    lch_hudi_time begun, completed; /* the same if the name has one time */
    const char *action;
    lch_hudi_phase phase;
    bool pending; /* no file says that the instant completed */
    const char *path;
    int64_t modified_ms;
} lch_hudi_entry;

typedef struct {
    lch_hudi_entry *entries; /* by the time they began, and then by phase */
    size_t count;
} lch_hudi_listing;

lochan_status lch_hudi_list_timeline(lch_context *ctx, lch_arena *arena, const char *folder,
                                     lch_hudi_listing *out, lochan_error *err);

/* The name of an entry, whose path is not read. NULL when memory runs out. */
const char *lch_hudi_entry_path(lch_arena *arena, const char *folder, const lch_hudi_entry *entry);

static inline bool lch_hudi_action_is(const lch_hudi_entry *entry, const char *action) {
    return strcmp(entry->action, action) == 0;
}

bool lch_hudi_is_write(const lch_hudi_entry *entry);  /* of rows, in any phase */
bool lch_hudi_is_commit(const lch_hudi_entry *entry); /* the same, completed */

/* The path of the newest clean's metadata, or while it is pending, of its plan. NULL if none. */
const char *lch_hudi_last_clean(const lch_hudi_listing *listing);
