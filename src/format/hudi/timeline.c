#include "format/hudi/timeline.h"

#include "base/calendar.h"
#include "base/tasks.h"
#include "format/hudi/metadata.h"
#include "format/hudi/properties.h"
#include "storage/storage.h"
#include "table/file_scan.h"

#include <stdlib.h>
#include <time.h>

#define TIME_DIGITS 17
#define OLD_TIME_DIGITS 14                       /* without milliseconds */
#define FIRST_LONG_TIME INT64_C(100000000000000) /* above any old time */

bool lch_hudi_take_time(const char **text, lch_hudi_time *out) {
    lch_span digits = {*text, strspn(*text, "0123456789")};
    *text += digits.size;
    return (digits.size == TIME_DIGITS || digits.size == OLD_TIME_DIGITS) &&
           lch_parse_int64(digits, out);
}

int64_t lch_hudi_time_ms(const lch_table *table, lch_hudi_time time) {
    int64_t millis = time < FIRST_LONG_TIME ? 0 : time % 1000;
    int64_t rest = time < FIRST_LONG_TIME ? time : time / 1000;
    struct tm parts = {.tm_isdst = -1};
    int *pairs[] = {&parts.tm_sec, &parts.tm_min, &parts.tm_hour, &parts.tm_mday, &parts.tm_mon};
    for (size_t i = 0; i < LCH_COUNT(pairs); i++, rest /= 100)
        *pairs[i] = (int)(rest % 100);
    parts.tm_mon--;
    parts.tm_year = (int)rest - 1900;
    bool in_utc = lch_hudi_property_is(table, "hoodie.table.timeline.timezone", "UTC");
    return (int64_t)(in_utc ? timegm(&parts) : mktime(&parts)) * 1000 + millis;
}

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
                         lch_hudi_time version) {
    const lch_hudi_instant *instant = lch_hudi_instant_at(timeline, begun);
    return begun <= version && (instant ? instant->path != NULL : begun < timeline->start);
}

static bool is_among(lch_span word, const char *const *words) {
    while (*words && !lch_span_equal(word, lch_span_of(*words)))
        words++;
    return *words != NULL;
}

/* A name is begun[_completed].action[.state], but a commit in flight is begun.inflight. */
static lochan_status note_file(lch_arena *arena, lch_hudi_timeline *timeline, const char *path,
                               lochan_error *err) {
    static const char *const commits[] = {"commit", "deltacommit", "replacecommit", NULL};
    static const char *const others[] = {"inflight", "compaction", "logcompaction", "clustering",
                                         NULL};
    const char *at = lch_path_name(path);
    lch_hudi_instant found = {0};
    if (!lch_hudi_take_time(&at, &found.begun))
        return LOCHAN_OK;
    found.completed = found.begun;
    if (*at == '_') {
        at++;
        if (!lch_hudi_take_time(&at, &found.completed))
            return LOCHAN_OK;
    }
    if (*at++ != '.')
        return LOCHAN_OK;
    lch_span action = {at, strcspn(at, ".")};
    if (strcmp(at, "clean") == 0)
        LCH_NEED(timeline->last_clean = lch_arena_string(arena, path));
    found.saved = strcmp(at, "savepoint") == 0;
    if (!found.saved && !is_among(action, commits) && !is_among(action, others))
        return LOCHAN_OK;
    if (is_among(lch_span_of(at), commits)) {
        LCH_NEED(found.path = lch_arena_string(arena, path));
        found.action = found.path + (at - path);
    }
    LCH_PUSH(arena, timeline->instants, timeline->count, found);
    return LOCHAN_OK;
}

/* Leaves one entry for all the files of an instant. */
static void join_states(lch_hudi_timeline *timeline) {
    lch_hudi_instant *instants = timeline->instants;
    size_t count = 0;
    if (timeline->count)
        qsort(instants, timeline->count, sizeof *instants, compare_instants);
    for (size_t i = 0; i < timeline->count; i++) {
        if (!count || instants[count - 1].begun != instants[i].begun)
            instants[count++] = instants[i];
        bool saved = instants[count - 1].saved || instants[i].saved;
        if (instants[i].path)
            instants[count - 1] = instants[i];
        instants[count - 1].saved = saved;
    }
    timeline->count = count;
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

typedef struct {
    lch_context *ctx;
    lch_hudi_instant *instants;
    lch_arena *arenas;
} commit_reader;

static lochan_status read_commit(void *state, size_t index, lochan_error *err) {
    commit_reader *reader = state;
    lch_hudi_instant *instant = &reader->instants[index];
    return instant->path ? lch_hudi_read_commit(reader->ctx, &reader->arenas[index], instant, err)
                         : LOCHAN_OK;
}

static lochan_status list_archive(lch_context *ctx, lch_arena *arena, const lch_table *table,
                                  lch_file_info **files, size_t *count, lochan_error *err) {
    const char *folder =
        table->format_version >= LCH_HUDI_COMPLETION_VERSION
            ? lch_options_get(&table->properties, "hoodie.timeline.history.path", "history")
            : lch_options_get(&table->properties, "hoodie.archivelog.folder", "archived");
    LCH_NEED(folder = lch_path_join(arena, lch_hudi_state_of(table)->timeline.folder, folder));
    return lch_storage_list(ctx, arena, folder, false, files, count, err);
}

static lochan_status list_instants(lch_context *ctx, lch_arena *scratch, lch_table *table,
                                   lch_hudi_timeline *timeline, lochan_error *err) {
    lch_file_info *files;
    size_t count;
    LCH_TRY(lch_storage_list(ctx, scratch, timeline->folder, false, &files, &count, err));
    for (size_t i = 0; i < count; i++)
        LCH_TRY(note_file(&table->arena, timeline, files[i].path, err));
    join_states(timeline);
    timeline->start = find_start(timeline);
    LCH_TRY(list_archive(ctx, scratch, table, &files, &count, err));
    timeline->has_archive = count > 0;
    commit_reader reader = {ctx, timeline->instants};
    LCH_NEW(scratch, reader.arenas, timeline->count);
    lochan_status status = lch_parallel_for(ctx, timeline->count, read_commit, &reader, err);
    for (size_t i = 0; i < timeline->count; i++)
        lch_arena_absorb(&table->arena, &reader.arenas[i]);
    return status;
}

lochan_status lch_hudi_read_timeline(lch_context *ctx, lch_table *table, lochan_error *err) {
    lch_hudi_timeline *timeline = &((lch_hudi_state *)table->native)->timeline;
    LCH_NEED(timeline->folder = lch_path_join(&table->arena, table->location, LCH_HUDI_FOLDER));
    if (table->format_version >= LCH_HUDI_COMPLETION_VERSION)
        LCH_NEED(timeline->folder = lch_path_join(
                     &table->arena, timeline->folder,
                     lch_options_get(&table->properties, "hoodie.timeline.path", "timeline")));
    lch_arena scratch = {0};
    lochan_status status = list_instants(ctx, &scratch, table, timeline, err);
    lch_arena_free(&scratch);
    return status;
}

static lochan_status read_archive_file(lch_context *ctx, lch_arena *arena, const lch_table *table,
                                       const char *path, lch_map *completions, lochan_error *err) {
    lch_field columns[] = {{"instantTime", LCH_TYPE(LCH_STRING), .id = 1},
                           {"completionTime", LCH_TYPE(LCH_STRING), .id = 2}};
    lch_field schema = {"", LCH_TYPE(LCH_STRUCT), .children = columns, LCH_COUNT(columns)};
    lch_vector *rows;
    lch_hudi_time(*times)[2];
    LCH_TRY(lch_file_read_all(ctx, &(lch_file_request){table, &schema}, &(lch_slice){path}, &rows,
                              err));
    LCH_NEED(lch_vector_defer(arena, rows));
    LCH_NEW(arena, times, rows->length);
    for (size_t row = 0; row < rows->length; row++, times++)
        if (lch_parse_int64(lch_vector_text(rows->children[0], row), &(*times)[0]) &&
            lch_parse_int64(lch_vector_text(rows->children[1], row), &(*times)[1]))
            LCH_NEED(lch_map_put(completions, arena,
                                 (lch_span){(const char *)*times, sizeof **times}, &(*times)[1]));
    return LOCHAN_OK;
}

lochan_status lch_hudi_read_archive(lch_context *ctx, lch_arena *arena, const lch_table *table,
                                    lch_map *completions, lochan_error *err) {
    lch_file_info *files;
    size_t count;
    LCH_TRY(list_archive(ctx, arena, table, &files, &count, err));
    for (size_t i = 0; i < count; i++)
        if (lch_ends_with(files[i].path, ".parquet"))
            LCH_TRY(read_archive_file(ctx, arena, table, files[i].path, completions, err));
    return LOCHAN_OK;
}
