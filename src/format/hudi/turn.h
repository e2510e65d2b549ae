/* A turn at the table: its lock, and its properties and timeline as they are under the lock. The
 * timeline is changed only within a turn. */
#pragma once

#include "format/hudi/listing.h"
#include "format/hudi/lock.h"
#include "format/hudi/properties.h"

typedef struct {
    lch_context *ctx;
    const lch_table *table;
    lch_arena arena;
    lch_hudi_lock lock;
    lch_hudi_property_file properties;
    lch_hudi_listing listing;
    lch_hudi_time newest; /* of all the times on the timeline */
} lch_hudi_turn;

/* Fails if the table is gone or is another, or if it is still to be created and one is there. End
 * the turn even then. */
lochan_status lch_hudi_turn_take(lch_context *ctx, const lch_table *table, lch_hudi_turn *turn,
                                 lochan_error *err);
void lch_hudi_turn_end(lch_hudi_turn *turn);

lch_hudi_time lch_hudi_next_time(lch_hudi_turn *turn);

/* The listed file of that instant and phase, or NULL. */
const lch_hudi_entry *lch_hudi_find_entry(const lch_hudi_turn *turn, lch_hudi_time begun,
                                          lch_hudi_phase phase);

/* Adds a file to the timeline, atomically and durably. Only a commit is LOCHAN_COMMIT_UNKNOWN. */
lochan_status lch_hudi_put_entry(lch_hudi_turn *turn, lch_hudi_entry entry, lch_span content,
                                 lochan_error *err);

/* Adds the requested file of an instant, with its plan, and then an empty inflight one. */
lochan_status lch_hudi_put_pending(lch_hudi_turn *turn, lch_hudi_time begun, const char *action,
                                   lch_span plan, lochan_error *err);

/* Removes the two, if they are there. */
lochan_status lch_hudi_remove_pending(lch_context *ctx, const lch_table *table, lch_hudi_time begun,
                                      const char *action, lochan_error *err);

/* Replaces or creates hoodie.properties, atomically and durably. */
lochan_status lch_hudi_put_properties(lch_hudi_turn *turn, const lch_options *properties,
                                      lochan_error *err);

/* Turns the metadata table off, with a notice, since it would not know what is about to change. */
lochan_status lch_hudi_drop_metadata_table(lch_hudi_turn *turn, lochan_error *err);

/* Takes out the properties that say that there is one. */
void lch_hudi_forget_metadata_table(lch_options *properties);
