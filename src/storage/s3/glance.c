/* Answers the many questions of opening a table from one listing per folder. */
#include "storage/s3/s3.h"

typedef struct {
    lch_s3_listing listing; /* its first page */
    bool was_given;
} folder_view;

static _Thread_local lch_glance *current;

void lch_glance_begin(lch_context *ctx, lch_glance *glance) {
    *glance = (lch_glance){.ctx = ctx, .outer = current};
    if (!current || current->ctx != ctx)
        current = glance;
}

void lch_glance_end(lch_glance *glance) {
    current = glance->outer;
    lch_arena_free(&glance->arena);
}

static lochan_status view_folder(lch_span prefix, folder_view **out, lochan_error *err) {
    if ((*out = lch_map_get(&current->folders, prefix)))
        return LOCHAN_OK;
    lch_arena *arena = &current->arena;
    const char *text;
    LCH_NEED(text = lch_arena_text(arena, prefix));
    LCH_NEW(arena, *out, 1);
    lch_s3_listing *listing = &(*out)->listing;
    lochan_status status =
        lch_s3_list_keys(current->ctx, arena, text, false, LCH_S3_PAGE_KEYS, listing, err);
    if (listing->denied)
        *listing = (lch_s3_listing){.truncated = true};
    else
        LCH_TRY(status);
    return LCH_GOT(lch_map_put(&current->folders, arena, prefix, *out));
}

/* The first entry that is not before `name`, or NULL. */
static const lch_file_info *entry_from(const lch_s3_listing *listing, lch_span name) {
    size_t low = 0, high = listing->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (lch_span_compare(lch_span_of(listing->files[middle].path), name) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low < listing->count ? &listing->files[low] : NULL;
}

/* Whether the listing shows if `name` is there. `*found` is its entry, or NULL. */
static bool shows(const lch_s3_listing *listing, lch_span name, const lch_file_info **found) {
    const lch_file_info *entry = entry_from(listing, name);
    *found = entry && lch_span_equal(lch_span_of(entry->path), name) ? entry : NULL;
    return entry || !listing->truncated;
}

/* Whether the folders seen so far tell what is at `prefix`, which ends in a slash. */
static bool recall(const char *prefix, const lch_file_info **found) {
    static const lch_file_info folder = {.exists = true, .is_folder = true};
    const folder_view *view = lch_map_get(&current->folders, lch_span_of(prefix));
    *found = &folder;
    if (view && view->listing.count)
        return true;
    for (const char *step = prefix + strlen("s3://"); *(step = strchr(step, '/') + 1);) {
        lch_span name = {step, strcspn(step, "/") + 1};
        view = lch_map_get(&current->folders, (lch_span){prefix, (size_t)(step - prefix)});
        if (!view || !shows(&view->listing, name, found))
            continue;
        bool is_last = !step[name.size];
        if (is_last && !*found)
            shows(&view->listing, (lch_span){step, name.size - 1}, found);
        if (is_last || !*found)
            return true;
    }
    return false;
}

lochan_status lch_glance_stat(lch_context *ctx, const char *normal_path, lch_file_info *out,
                              bool *answered, lochan_error *err) {
    *answered = false;
    if (!current || current->ctx != ctx || !strchr(normal_path + strlen("s3://"), '/'))
        return LOCHAN_OK;
    const char *prefix, *name = lch_path_name(normal_path);
    const lch_file_info *found;
    LCH_NEED(prefix = lch_s3_folder_prefix(&current->arena, normal_path));
    if (!recall(prefix, &found)) {
        /* A file's neighbours are asked about next, and so is what a folder holds. */
        bool looks_like_file = strchr(name + 1, '.');
        folder_view *view;
        LCH_TRY(view_folder(looks_like_file ? (lch_span){prefix, (size_t)(name - normal_path)}
                                            : lch_span_of(prefix),
                            &view, err));
    }
    *answered = recall(prefix, &found);
    if (*answered && found)
        *out = (lch_file_info){out->path, true, found->is_folder, found->size, found->modified_ms};
    return LOCHAN_OK;
}

lochan_status lch_glance_list(lch_context *ctx, const char *prefix, lch_s3_listing *out,
                              bool *answered, lochan_error *err) {
    const lch_file_info *found;
    *out = (lch_s3_listing){0};
    *answered = false;
    if (!current || current->ctx != ctx)
        return LOCHAN_OK;
    if ((*answered = recall(prefix, &found) && !found))
        return LOCHAN_OK;
    folder_view *view = lch_map_get(&current->folders, lch_span_of(prefix));
    if (!view)
        LCH_TRY(view_folder(lch_span_of(prefix), &view, err));
    /* Whoever lists a folder again wants to see what has changed. */
    *answered = !view->was_given && !view->listing.truncated;
    view->was_given = true;
    *out = view->listing;
    return LOCHAN_OK;
}
