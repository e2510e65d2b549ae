#include "format/iceberg/layout.h"

lochan_status lch_layout_match(lch_arena *arena, const lch_avro_type *record,
                               const lch_known_field *known, size_t count, size_t needed,
                               const size_t **out, lochan_error *err) {
    if (!record || record->kind != LCH_AVRO_RECORD)
        return lch_fail(err, LOCHAN_CORRUPT, "its Avro schema is not Iceberg's");
    size_t *slots;
    uint64_t found = 0;
    LCH_NEW(arena, slots, record->count);
    for (size_t i = 0; i < record->count; i++) {
        const lch_avro_member *member = &record->members[i];
        while (slots[i] < count &&
               (member->id == LCH_AVRO_NO_ID ? strcmp(member->name, known[slots[i]].name) != 0
                                             : member->id != known[slots[i]].id))
            slots[i]++;
        if (slots[i] < needed)
            found |= UINT64_C(1) << slots[i];
    }
    for (size_t i = 0; i < needed; i++)
        if (!(found >> i & 1))
            return lch_fail(err, LOCHAN_CORRUPT, "its Avro schema lacks the field %s",
                            known[i].name);
    *out = slots;
    return LOCHAN_OK;
}
