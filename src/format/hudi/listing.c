#include "format/hudi/listing.h"

#include "base/system.h"
#include "format/hudi/properties.h"
#include "storage/storage.h"

#include <inttypes.h>
#include <stdlib.h>
#include <time.h>

#define TIME_DIGITS 17
#define OLD_TIME_DIGITS 14                       /* without milliseconds */
#define FIRST_LONG_TIME INT64_C(100000000000000) /* above any old time */

static const char *const phase_suffixes[] = {".requested", ".inflight", ""};

bool lch_hudi_take_time(const char **text, lch_hudi_time *out) {
    lch_span digits = {*text, strspn(*text, "0123456789")};
    *text += digits.size;
    return (digits.size == TIME_DIGITS || digits.size == OLD_TIME_DIGITS) &&
           lch_parse_int64(digits, out);
}

static bool counts_in_utc(const lch_table *table) {
    return lch_hudi_property_is(table, "hoodie.table.timeline.timezone", "UTC");
}

static int64_t to_ms(lch_hudi_time time, bool in_utc) {
    int64_t millis = time < FIRST_LONG_TIME ? 0 : time % 1000;
    int64_t rest = time < FIRST_LONG_TIME ? time : time / 1000;
    struct tm parts = {.tm_isdst = -1};
    int *pairs[] = {&parts.tm_sec, &parts.tm_min, &parts.tm_hour, &parts.tm_mday, &parts.tm_mon};
    for (size_t i = 0; i < LCH_COUNT(pairs); i++, rest /= 100)
        *pairs[i] = (int)(rest % 100);
    parts.tm_mon--;
    parts.tm_year = (int)rest - 1900;
    return (int64_t)(in_utc ? timegm(&parts) : mktime(&parts)) * 1000 + millis;
}

static lch_hudi_time from_ms(int64_t millis, bool in_utc) {
    time_t seconds = millis / 1000;
    struct tm parts = {0};
    (in_utc ? gmtime_r : localtime_r)(&seconds, &parts);
    const int pairs[] = {parts.tm_mon + 1, parts.tm_mday, parts.tm_hour, parts.tm_min,
                         parts.tm_sec};
    lch_hudi_time time = parts.tm_year + 1900;
    for (size_t i = 0; i < LCH_COUNT(pairs); i++)
        time = time * 100 + pairs[i];
    return time * 1000 + millis % 1000;
}

int64_t lch_hudi_time_ms(const lch_table *table, lch_hudi_time time) {
    return to_ms(time, counts_in_utc(table));
}

lch_hudi_time lch_hudi_time_after(const lch_table *table, lch_hudi_time newest) {
    lch_hudi_time now = from_ms(lch_wall_clock_ms(), counts_in_utc(table));
    return now > newest ? now : from_ms(to_ms(newest, true) + 1, true);
}

/* A name is begun[_completed].action[.phase], but a commit in flight is begun.inflight. */
static bool parse_name(const char *at, lch_hudi_entry *entry, lch_span *action) {
    if (!lch_hudi_take_time(&at, &entry->begun))
        return false;
    entry->completed = entry->begun;
    if (*at == '_') {
        at++;
        if (!lch_hudi_take_time(&at, &entry->completed))
            return false;
    }
    if (*at != '.')
        return false;
    bool is_bare = strcmp(at, phase_suffixes[LCH_HUDI_INFLIGHT]) == 0;
    *action = is_bare ? lch_span_of("commit") : (lch_span){at + 1, strcspn(at + 1, ".")};
    at += is_bare ? 0 : 1 + action->size;
    for (entry->phase = LCH_HUDI_REQUESTED; entry->phase <= LCH_HUDI_COMPLETED; entry->phase++)
        if (strcmp(at, phase_suffixes[entry->phase]) == 0)
            return true;
    return false;
}

const char *lch_hudi_entry_path(lch_arena *arena, const char *folder, const lch_hudi_entry *entry) {
    if (entry->phase == LCH_HUDI_COMPLETED)
        return lch_arena_printf(arena, "%s/%" PRId64 "_%" PRId64 ".%s", folder, entry->begun,
                                entry->completed, entry->action);
    bool is_bare = entry->phase == LCH_HUDI_INFLIGHT && lch_hudi_action_is(entry, "commit");
    return lch_arena_printf(arena, "%s/%" PRId64 "%s%s%s", folder, entry->begun, is_bare ? "" : ".",
                            is_bare ? "" : entry->action, phase_suffixes[entry->phase]);
}

static int compare_entries(const void *a, const void *b) {
    const lch_hudi_entry *left = a, *right = b;
    if (left->begun != right->begun)
        return left->begun < right->begun ? -1 : 1;
    return (int)left->phase - (int)right->phase;
}

lochan_status lch_hudi_list_timeline(lch_context *ctx, lch_arena *arena, const char *folder,
                                     lch_hudi_listing *out, lochan_error *err) {
    lch_file_info *files;
    size_t count;
    LCH_TRY(lch_storage_list(ctx, arena, folder, false, &files, &count, err));
    LCH_NEW(arena, out->entries, count);
    out->count = 0;
    for (size_t i = 0; i < count; i++) {
        lch_hudi_entry entry = {.path = files[i].path, .modified_ms = files[i].modified_ms};
        lch_span action;
        if (!parse_name(lch_path_name(entry.path), &entry, &action))
            continue;
        LCH_NEED(entry.action = lch_arena_text(arena, action));
        out->entries[out->count++] = entry;
    }
    qsort(out->entries, out->count, sizeof *out->entries, compare_entries);
    for (size_t i = out->count; i-- > 0;) {
        lch_hudi_entry *entry = &out->entries[i];
        bool is_last = i + 1 == out->count || entry[1].begun != entry->begun;
        entry->pending = is_last ? entry->phase != LCH_HUDI_COMPLETED : entry[1].pending;
    }
    return LOCHAN_OK;
}

bool lch_hudi_is_write(const lch_hudi_entry *entry) {
    return lch_ends_with(entry->action, "commit") || lch_ends_with(entry->action, "compaction") ||
           lch_hudi_action_is(entry, "clustering");
}

bool lch_hudi_is_commit(const lch_hudi_entry *entry) {
    return entry->phase == LCH_HUDI_COMPLETED && lch_ends_with(entry->action, "commit");
}

const char *lch_hudi_last_clean(const lch_hudi_listing *listing) {
    for (size_t i = listing->count; i-- > 0;)
        if (lch_hudi_action_is(&listing->entries[i], "clean") &&
            listing->entries[i].phase != LCH_HUDI_INFLIGHT)
            return listing->entries[i].path;
    return NULL;
}
