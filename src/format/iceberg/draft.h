/* The next metadata file, while it is being edited. Whatever is not edited is carried over. */
#pragma once

#include "format/iceberg/metadata.h"

typedef struct {
    lch_arena *arena; /* owns all that the draft needs */
    const lch_table *base;
    const lch_change *change; /* whose edits it takes, or NULL if it only adds a snapshot */
    json_object *head;        /* has every member of format 2 that holds a list or an object */
    lch_log logs[LCH_LOG_KINDS];
    lch_staging staging;
    int format_version;
    int64_t now_ms;
    bool starts_afresh; /* the table is being created or replaced */
} lch_draft;

lochan_status lch_draft_begin(lch_arena *arena, const lch_table *base, lch_draft *out,
                              lochan_error *err);

/* Gives the staged table that the draft describes. */
lochan_status lch_draft_finish(lch_draft *draft, lch_table **out, lochan_error *err);

const char *lch_draft_property(const lch_draft *draft, const char *key, const char *fallback);

/* Appends an entry to a list. `text` is freed. */
lochan_status lch_draft_log(lch_draft *draft, lch_log_kind kind, lch_log_entry entry,
                            lch_buffer *text, lochan_error *err);

/* Points a branch (NULL is the main one) at a snapshot, and keeps its retention. */
lochan_status lch_draft_move_branch(lch_draft *draft, const char *branch, int64_t snapshot_id,
                                    lochan_error *err);
lochan_status lch_draft_edit_ref(lch_draft *draft, const lch_ref_edit *edit, lochan_error *err);
lochan_status lch_draft_expire(lch_draft *draft, const int64_t *ids, size_t count,
                               lochan_error *err);

/* For lists of objects that have an id under `key`, such as schemas. */
json_object *lch_draft_find(const json_object *list, const char *key, int32_t id);
int32_t lch_draft_next_id(const json_object *list, const char *key, int32_t first);
/* Appends the object in `text`, which is freed. If the list has the same, sets `*id` to that's. */
lochan_status lch_draft_add_unique(json_object *list, lch_buffer *text, const char *key,
                                   bool (*same)(const json_object *, const json_object *),
                                   int32_t *id, lochan_error *err);
