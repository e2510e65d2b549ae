#include "table/change.h"

bool lch_notes_an_update(const lch_options *summary) {
    return strcmp(lch_options_get(summary, LCH_STATEMENT_NOTE, ""), LCH_UPDATE_NOTE) == 0;
}

lochan_status lch_join_notes(lch_arena *arena, lch_options *notes, bool follows_files,
                             const lch_change *change, lochan_error *err) {
    bool only_updates = (!follows_files || lch_notes_an_update(notes)) &&
                        (!lch_changes_files(change) || lch_notes_an_update(&change->summary));
    LCH_TRY(lch_options_set_all(notes, arena, &change->summary, err));
    if (!only_updates && lch_notes_an_update(notes))
        lch_options_remove(notes, LCH_STATEMENT_NOTE);
    return LOCHAN_OK;
}
