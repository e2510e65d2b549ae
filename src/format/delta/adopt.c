#include "format/delta/adopt.h"

#include "format/delta/properties.h"
#include "format/delta/state.h"

lochan_status lch_delta_adopt(lch_arena *arena, const char *location, const lch_adoption *adoption,
                              lch_options *properties, lochan_error *err) {
    if (adoption->against_names && adoption->against_ids)
        return lch_fail(err, LOCHAN_UNSUPPORTED, "%s, and %s; " LCH_COPY_INSTEAD,
                        adoption->against_names, adoption->against_ids, "delta");
    lch_options all = {0};
    bool beside;
    LCH_TRY(lch_options_set_all(&all, arena, properties, err));
    /* Fewer readers know column mapping, so it is used only where names will not do. */
    if (adoption->against_names)
        LCH_TRY(lch_options_set(&all, arena, LCH_DELTA_MAPPING_MODE, "id", err));
    LCH_TRY(lch_adoption_is_beside(arena, adoption, location, &beside, err));
    if (beside)
        LCH_TRY(lch_options_set(&all, arena, LCH_DELTA_SEPARATE_DATA, "true", err));
    *properties = all;
    return LOCHAN_OK;
}

bool lch_delta_separates_data(const lch_table *table) {
    return lch_delta_is_on(&table->properties, LCH_DELTA_SEPARATE_DATA);
}
