#include "format/delta/log.h"

#include "base/number.h"
#include "base/system.h"

#include <inttypes.h>
#include <stdlib.h>

#define VERSION_DIGITS 20
#define PART_DIGITS 10

/* Takes a number of exactly `digits` digits, and the dot after it. */
static bool take_number(const char **name, size_t digits, int64_t *out) {
    if (strspn(*name, "0123456789") != digits || (*name)[digits] != '.' ||
        !lch_parse_int64((lch_span){*name, digits}, out) || *out > INT64_MAX / 2)
        return false;
    *name += digits + 1;
    return true;
}

static bool is_checkpoint_ending(const char *rest, lch_delta_log_file *file) {
    const size_t uuid_size = LCH_UUID_TEXT - 1;
    char uuid[16];
    if (strlen(rest) > uuid_size && lch_uuid_parse((lch_span){rest, uuid_size}, uuid))
        return strcmp(rest + uuid_size, ".json") == 0 || strcmp(rest + uuid_size, ".parquet") == 0;
    if (take_number(&rest, PART_DIGITS, &file->part) &&
        !take_number(&rest, PART_DIGITS, &file->parts))
        return false;
    return strcmp(rest, "parquet") == 0;
}

const char *lch_delta_log_version(const char *name, int64_t *out) {
    return take_number(&name, VERSION_DIGITS, out) ? name : NULL;
}

bool lch_delta_log_recognise(const lch_file_info *info, lch_delta_log_file *out) {
    static const char checkpoint[] = "checkpoint.";
    const char *rest = lch_path_name(info->path);
    *out = (lch_delta_log_file){.path = info->path,
                                .part = 1,
                                .parts = 1,
                                .bytes = info->size,
                                .modified_ms = info->modified_ms};
    if (info->is_folder || !take_number(&rest, VERSION_DIGITS, &out->version))
        return false;
    out->first_version = out->version;
    if (strcmp(rest, "json") == 0)
        return true;
    if (lch_starts_with(rest, checkpoint)) {
        out->kind = LCH_DELTA_CHECKPOINT;
        return info->size > 0 && is_checkpoint_ending(rest + strlen(checkpoint), out);
    }
    out->kind = LCH_DELTA_COMPACTION;
    return take_number(&rest, VERSION_DIGITS, &out->version) &&
           strcmp(rest, "compacted.json") == 0 && out->version > out->first_version;
}

static int compare_numbers(int64_t a, int64_t b) {
    return (a > b) - (a < b);
}

static int compare_files(const void *left, const void *right) {
    const lch_delta_log_file *a = left, *b = right;
    int order = compare_numbers(a->kind, b->kind);
    order = order ? order : compare_numbers(a->first_version, b->first_version);
    order = order ? order : compare_numbers(a->parts, b->parts);
    return order ? order : strcmp(a->path, b->path);
}

static bool is_complete(const lch_delta_log_file *first, size_t available) {
    if (first->parts < 1 || (uint64_t)first->parts > available)
        return false;
    for (int64_t i = 0; i < first->parts; i++)
        if (first[i].version != first->version || first[i].parts != first->parts ||
            first[i].part != i + 1)
            return false;
    return true;
}

static size_t keep_complete(lch_delta_log_file *parts, size_t count) {
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        if ((kept && parts[kept - 1].version == parts[i].version) ||
            !is_complete(&parts[i], count - i))
            continue;
        size_t size = (size_t)parts[i].parts;
        memmove(&parts[kept], &parts[i], size * sizeof *parts);
        kept += size;
        i += size - 1;
    }
    return kept;
}

lochan_status lch_delta_log_arrange(lch_arena *arena, const char *folder,
                                    const lch_file_info *entries, size_t entry_count,
                                    lch_delta_listing *out, lochan_error *err) {
    lch_delta_log_file *files;
    size_t count = 0, counts[LCH_DELTA_CHECKPOINT + 1] = {0};
    LCH_NEW(arena, files, entry_count);
    for (size_t i = 0; i < entry_count; i++)
        if (lch_delta_log_recognise(&entries[i], &files[count]))
            counts[files[count++].kind]++;
    qsort(files, count, sizeof *files, compare_files);
    for (size_t i = 1; i < counts[LCH_DELTA_COMMIT]; i++)
        files[i].earliest_ms = LCH_MAX(files[i - 1].modified_ms, files[i - 1].earliest_ms) + 1;
    lch_delta_log_file *compactions = files + counts[LCH_DELTA_COMMIT];
    lch_delta_log_file *parts = compactions + counts[LCH_DELTA_COMPACTION];
    *out = (lch_delta_listing){folder,
                               -1,
                               {files, counts[LCH_DELTA_COMMIT]},
                               {compactions, counts[LCH_DELTA_COMPACTION]},
                               {parts, keep_complete(parts, counts[LCH_DELTA_CHECKPOINT])}};
    for (const lch_delta_log_file *file = files; file < parts + out->checkpoints.count; file++)
        out->newest = LCH_MAX(out->newest, file->version);
    return LOCHAN_OK;
}

static lochan_status list_up_to(lch_context *ctx, lch_arena *arena, const char *folder,
                                int64_t limit, lch_delta_listing *out, lochan_error *err) {
    lch_file_info *entries;
    size_t count, kept = 0;
    LCH_TRY(lch_storage_list(ctx, arena, folder, false, &entries, &count, err));
    for (size_t i = 0; i < count; i++) {
        lch_delta_log_file file;
        if (limit == INT64_MAX ||
            (lch_delta_log_recognise(&entries[i], &file) && file.version <= limit))
            entries[kept++] = entries[i];
    }
    return lch_delta_log_arrange(arena, folder, entries, kept, out, err);
}

/* Whether the commits are all there from the first one listed to the newest version. */
static bool is_unbroken(const lch_delta_listing *listing) {
    lch_delta_log_files commits = listing->commits;
    return !commits.count ||
           (listing->newest - commits.items[0].version + 1 == (int64_t)commits.count &&
            (commits.items[0].version == 0 || listing->checkpoints.count));
}

/* _last_checkpoint is not read: it may be stale, and a commit's time depends on those before it. */
lochan_status lch_delta_log_list(lch_context *ctx, lch_arena *arena, const char *folder,
                                 lch_delta_listing *out, lochan_error *err) {
    LCH_TRY(list_up_to(ctx, arena, folder, INT64_MAX, out, err));
    /* A listing may miss a commit that is made meanwhile, and yet show a later one. */
    return is_unbroken(out) ? LOCHAN_OK : list_up_to(ctx, arena, folder, out->newest, out, err);
}

/* The index of the first file that starts at `version` or later. */
static size_t index_from(lch_delta_log_files files, int64_t version) {
    size_t low = 0, high = files.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (files.items[middle].first_version < version)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

int64_t lch_delta_checkpoint_before(const lch_delta_listing *listing, int64_t version) {
    size_t index = index_from(listing->checkpoints, version + 1);
    return index ? listing->checkpoints.items[index - 1].version : -1;
}

/* Adds the files that start at the versions from `first` to `last`. */
static lochan_status add_steps(lch_arena *arena, lch_delta_log_files files, int64_t first,
                               int64_t last, bool skim, lch_delta_steps *out, lochan_error *err) {
    for (size_t i = index_from(files, first); i < files.count && files.items[i].version <= last;
         i++)
        LCH_PUSH(arena, out->items, out->count, (lch_delta_step){files.items[i], skim});
    return LOCHAN_OK;
}

/* The oldest checkpoint, or -1 for none at all, from which commits lead to `checkpoint`. */
static int64_t oldest_start(const lch_delta_listing *listing, int64_t checkpoint) {
    int64_t before = checkpoint;
    size_t index = index_from(listing->commits, checkpoint + 1);
    while (index > 0 && listing->commits.items[--index].version == before)
        before--;
    return before < 0
               ? -1
               : listing->checkpoints.items[index_from(listing->checkpoints, before)].version;
}

static bool has_commits(const lch_delta_listing *listing, int64_t first, int64_t last) {
    size_t count = index_from(listing->commits, last + 1) - index_from(listing->commits, first);
    return (int64_t)count == last - first + 1;
}

/* The file that leads on from `first` without passing `last`, or NULL. A compaction only stands in
 * for missing commits: the others are read to describe their versions anyway. */
static const lch_delta_log_file *next_file(const lch_delta_listing *listing, int64_t first,
                                           int64_t last) {
    lch_delta_log_files compactions = listing->compactions;
    const lch_delta_log_file *found = NULL;
    if (has_commits(listing, first, first))
        found = &listing->commits.items[index_from(listing->commits, first)];
    for (size_t i = index_from(compactions, first);
         i < compactions.count && compactions.items[i].first_version == first; i++)
        if (compactions.items[i].version <= last &&
            !has_commits(listing, first, compactions.items[i].version))
            found = &compactions.items[i];
    return found;
}

static lochan_status add_commits(lch_arena *arena, const lch_delta_listing *listing,
                                 int64_t checkpoint, int64_t version, bool describe,
                                 lch_delta_steps *out, lochan_error *err) {
    for (int64_t next = checkpoint + 1; next <= version;) {
        const lch_delta_log_file *file = next_file(listing, next, version);
        if (!file)
            return lch_fail(err, LOCHAN_CORRUPT,
                            "%s lacks the commit of version %" PRId64 ", which version %" PRId64
                            " needs, and no checkpoint stands in for it",
                            listing->folder, next, version);
        if (file->kind == LCH_DELTA_COMPACTION && describe)
            LCH_TRY(add_steps(arena, listing->commits, next, file->version, true, out, err));
        LCH_PUSH(arena, out->items, out->count, (lch_delta_step){*file});
        next = file->version + 1;
    }
    return LOCHAN_OK;
}

lochan_status lch_delta_log_route(lch_arena *arena, const lch_delta_listing *listing,
                                  int64_t checkpoint, int64_t version, bool describe,
                                  lch_delta_steps *out, lochan_error *err) {
    *out = (lch_delta_steps){0};
    if (describe)
        LCH_TRY(add_steps(arena, listing->commits, checkpoint, checkpoint, true, out, err));
    LCH_TRY(add_steps(arena, listing->checkpoints, checkpoint, checkpoint, false, out, err));
    return add_commits(arena, listing, checkpoint, version, describe, out, err);
}

lochan_status lch_delta_log_history(lch_arena *arena, const lch_delta_listing *listing,
                                    int64_t version, lch_delta_steps *out, lochan_error *err) {
    int64_t checkpoint = lch_delta_checkpoint_before(listing, version);
    LCH_TRY(lch_delta_log_route(arena, listing, oldest_start(listing, checkpoint), checkpoint, true,
                                out, err));
    LCH_TRY(add_commits(arena, listing, checkpoint, version, true, out, err));
    for (size_t i = 0; i < out->count; i++)
        out->items[i].skim = true;
    return LOCHAN_OK;
}
