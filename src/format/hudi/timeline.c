#include "format/hudi/timeline.h"

#include "base/system.h"
#include "base/tasks.h"
#include "format/hudi/archive.h"
#include "format/hudi/metadata.h"
#include "storage/storage.h"

#include <stdlib.h>

#define QUIET_MS 600000 /* a timeline with no newer commit was not written while it was listed */
#define MOST_TRIES 20   /* to read a timeline that is being archived */

static int compare_instants(const void *a, const void *b) {
    const lch_hudi_instant *left = a, *right = b;
    return (left->begun > right->begun) - (left->begun < right->begun);
}

const lch_hudi_instant *lch_hudi_instant_at(const lch_hudi_timeline *timeline,
                                            lch_hudi_time begun) {
    return timeline->count ? bsearch(&(lch_hudi_instant){begun}, timeline->instants,
                                     timeline->count, sizeof *timeline->instants, compare_instants)
                           : NULL;
}

bool lch_hudi_is_visible(const lch_hudi_timeline *timeline, lch_hudi_time begun,
                         lch_hudi_time sequence) {
    const lch_hudi_instant *instant = lch_hudi_instant_at(timeline, begun);
    return instant ? instant->path && instant->completed <= sequence
                   : begun < timeline->start && begun <= sequence;
}

lochan_status lch_hudi_locate_timeline(lch_table *table, lochan_error *err) {
    lch_hudi_timeline *timeline = &((lch_hudi_state *)table->native)->timeline;
    LCH_NEED(timeline->folder = lch_path_join(&table->arena, table->location, LCH_HUDI_FOLDER));
    if (table->format_version >= LCH_HUDI_COMPLETION_VERSION)
        LCH_NEED(timeline->folder = lch_path_join(
                     &table->arena, timeline->folder,
                     lch_options_get(&table->properties, "hoodie.timeline.path", "timeline")));
    return LOCHAN_OK;
}

/* Archiving may pass over a savepoint, so one at the front does not start the timeline. */
static lch_hudi_time find_start(const lch_hudi_timeline *timeline) {
    lch_hudi_time start = 0;
    for (size_t i = 0; i < timeline->count; i++) {
        if (!timeline->instants[i].path)
            continue;
        start = timeline->instants[i].begun;
        if (!timeline->instants[i].saved)
            break;
    }
    return start;
}

static bool keep_text(lch_arena *arena, const char **text) {
    return !*text || (*text = lch_arena_string(arena, *text));
}

/* Makes `arena` own all that the instant points to. Most repeat `*last_schema`, and share it. */
static lochan_status keep_instant(lch_arena *arena, lch_hudi_instant *instant,
                                  const char **last_schema, lochan_error *err) {
    const lch_hudi_instant from = *instant;
    if (from.schema_json && (!*last_schema || strcmp(from.schema_json, *last_schema) != 0))
        LCH_NEED(*last_schema = lch_arena_string(arena, from.schema_json));
    instant->schema_json = from.schema_json ? *last_schema : NULL;
    LCH_NEED(keep_text(arena, &instant->action) && keep_text(arena, &instant->path) &&
             keep_text(arena, &instant->operation));
    LCH_NEW(arena, instant->written, from.written_count);
    for (size_t i = 0; i < from.written_count; i++) {
        instant->written[i] = from.written[i];
        LCH_NEED(keep_text(arena, &instant->written[i].path));
    }
    LCH_NEW(arena, instant->replaced, from.replaced_count);
    for (size_t i = 0; i < from.replaced_count; i++)
        LCH_NEED(instant->replaced[i] = lch_arena_string(arena, from.replaced[i]));
    instant->notes = (lch_options){0};
    return lch_options_set_all(&instant->notes, arena, &from.notes, err);
}

lochan_status lch_hudi_copy_timeline(lch_table *table, const lch_hudi_timeline *from,
                                     const lch_hudi_instant *added, lochan_error *err) {
    lch_hudi_timeline *timeline = &((lch_hudi_state *)table->native)->timeline;
    lch_arena *arena = &table->arena;
    const char *schema = NULL;
    LCH_NEW(arena, timeline->instants, from->count + 1);
    timeline->count = 0;
    for (size_t i = 0; i < from->count; i++)
        if (!added || from->instants[i].begun != added->begun)
            timeline->instants[timeline->count++] = from->instants[i];
    if (added) {
        timeline->instants[timeline->count++] = *added;
        qsort(timeline->instants, timeline->count, sizeof *added, compare_instants);
    }
    for (size_t i = 0; i < timeline->count; i++)
        LCH_TRY(keep_instant(arena, &timeline->instants[i], &schema, err));
    timeline->start = find_start(timeline);
    timeline->has_archive = from->has_archive;
    timeline->last_clean = from->last_clean;
    return LCH_GOT(keep_text(arena, &timeline->last_clean));
}

typedef struct {
    lch_context *ctx;
    lch_arena arena;
    const lch_table *table;
    const lch_hudi_timeline *known;
    lch_hudi_timeline timeline;
    lch_hudi_instant **unread;
    lch_arena *arenas; /* one for each of those */
    size_t unread_count;
} reader;

static const lch_hudi_entry *newest_commit(const lch_hudi_listing *listing) {
    const lch_hudi_entry *newest = NULL;
    for (size_t i = 0; i < listing->count; i++)
        if (lch_hudi_is_commit(&listing->entries[i]) &&
            (!newest || listing->entries[i].completed > newest->completed))
            newest = &listing->entries[i];
    return newest;
}

/* Makes one instant of the files of each write. Those that completed after `limit` stay pending. */
static lochan_status join_entries(reader *self, const lch_hudi_listing *listing,
                                  lch_hudi_time limit, lochan_error *err) {
    lch_hudi_timeline *timeline = &self->timeline;
    LCH_NEW(&self->arena, timeline->instants, listing->count);
    for (size_t i = 0; i < listing->count; i++) {
        const lch_hudi_entry *entry = &listing->entries[i];
        bool saves = lch_hudi_action_is(entry, "savepoint") && entry->phase == LCH_HUDI_COMPLETED;
        if (!saves && !lch_hudi_is_write(entry))
            continue;
        if (!timeline->count || timeline->instants[timeline->count - 1].begun != entry->begun)
            timeline->instants[timeline->count++] = (lch_hudi_instant){entry->begun, entry->begun};
        lch_hudi_instant *instant = &timeline->instants[timeline->count - 1];
        instant->saved |= saves;
        instant->is_service |= entry->pending && !lch_ends_with(entry->action, "commit");
        if (lch_hudi_is_commit(entry) && entry->completed <= limit)
            *instant = (lch_hudi_instant){entry->begun, entry->completed, entry->action,
                                          entry->path, instant->saved};
    }
    timeline->last_clean = lch_hudi_last_clean(listing);
    return LOCHAN_OK;
}

static lochan_status read_commit(void *state, size_t index, lochan_error *err) {
    reader *self = state;
    return lch_hudi_read_commit(self->ctx, &self->arenas[index], self->unread[index], err);
}

static lochan_status read_commits(reader *self, lochan_error *err) {
    for (size_t i = 0; i < self->timeline.count; i++) {
        lch_hudi_instant *instant = &self->timeline.instants[i];
        const lch_hudi_instant *known =
            self->known ? lch_hudi_instant_at(self->known, instant->begun) : NULL;
        bool saved = instant->saved;
        if (instant->path && known && known->path && strcmp(known->path, instant->path) == 0)
            *instant = *known;
        else if (instant->path)
            LCH_PUSH(&self->arena, self->unread, self->unread_count, instant);
        instant->saved = saved;
    }
    LCH_NEW(&self->arena, self->arenas, self->unread_count);
    lochan_status status = lch_parallel_io(self->ctx, self->unread_count, read_commit, self, err);
    for (size_t i = 0; i < self->unread_count; i++)
        lch_arena_absorb(&self->arena, &self->arenas[i]);
    return status;
}

/* Archiving removes the oldest files first, so it has left no gap while the oldest is there. */
static lochan_status need_unarchived(reader *self, const char *path, lochan_error *err) {
    lch_file_info info;
    LCH_TRY(lch_storage_stat(self->ctx, path, &info, err));
    return info.exists
               ? LOCHAN_OK
               : lch_fail(err, LOCHAN_NO_SUCH_FILE, "the timeline of %s changed while it was read",
                          self->table->label);
}

/* A listing is not one moment: it may show a commit and miss an earlier one. A second listing has
 * all that completed before the newest of the first. */
static lochan_status read_once(reader *self, const char *folder, lochan_error *err) {
    lch_hudi_listing listing;
    lch_file_info *archive;
    size_t count;
    LCH_TRY(lch_hudi_list_timeline(self->ctx, &self->arena, folder, &listing, err));
    const lch_hudi_entry *oldest = listing.count ? listing.entries : NULL;
    const lch_hudi_entry *newest = newest_commit(&listing);
    if (newest && newest->modified_ms > lch_wall_clock_ms() - QUIET_MS)
        LCH_TRY(lch_hudi_list_timeline(self->ctx, &self->arena, folder, &listing, err));
    LCH_TRY(join_entries(self, &listing, newest ? newest->completed : 0, err));
    LCH_TRY(read_commits(self, err));
    LCH_TRY(lch_hudi_list_archive(self->ctx, &self->arena, self->table, &archive, &count, err));
    self->timeline.has_archive = count > 0;
    return count && oldest ? need_unarchived(self, oldest->path, err) : LOCHAN_OK;
}

lochan_status lch_hudi_read_timeline(lch_context *ctx, lch_table *table,
                                     const lch_hudi_timeline *known, lochan_error *err) {
    lochan_status status = LOCHAN_NO_SUCH_FILE;
    for (int tries = 0; status == LOCHAN_NO_SUCH_FILE && tries < MOST_TRIES; tries++) {
        reader self = {.ctx = ctx, .table = table, .known = known};
        if (tries)
            lch_sleep_us(INT64_C(1000) * tries * tries);
        status = read_once(&self, lch_hudi_state_of(table)->timeline.folder, err);
        if (status == LOCHAN_OK)
            status = lch_hudi_copy_timeline(table, &self.timeline, NULL, err);
        lch_arena_free(&self.arena);
    }
    return status;
}
