#include "table/adoption.h"

#include "storage/same_folder.h"
#include "storage/storage.h"

lochan_status lch_adoption_is_beside(lch_arena *arena, const lch_adoption *adoption,
                                     const char *location, bool *out, lochan_error *err) {
    LCH_NEED(location = lch_path_normal(arena, location));
    *out = lch_storage_same_place(location, adoption->source_folder);
    return LOCHAN_OK;
}
