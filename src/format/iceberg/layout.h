/* Matches the fields of an Avro record in a metadata file to those that the spec defines. */
#pragma once

#include "codec/avro.h"

typedef struct {
    int32_t id;
    const char *name; /* counts only where a writer left the id out */
} lch_known_field;

/* For each of the record's fields, its index in `known`, or `count` if it is not there. The first
 * `needed` of them must be present. */
lochan_status lch_layout_match(lch_arena *arena, const lch_avro_type *record,
                               const lch_known_field *known, size_t count, size_t needed,
                               const size_t **out, lochan_error *err);

/* Each reads an optional value of one kind, and rejects the cursor if it has another. */

static inline bool lch_layout_enter(lch_avro_cursor *cursor, const lch_avro_type **type,
                                    lch_avro_kind kind, lch_avro_kind other_kind) {
    *type = lch_avro_branch(cursor, *type);
    if ((*type)->kind == kind || (*type)->kind == other_kind)
        return true;
    if ((*type)->kind != LCH_AVRO_NULL)
        lch_avro_reject(cursor);
    return false;
}

static inline int64_t lch_layout_number(lch_avro_cursor *cursor, const lch_avro_type *type,
                                        int64_t fallback) {
    return lch_layout_enter(cursor, &type, LCH_AVRO_LONG, LCH_AVRO_INT) ? lch_avro_long(cursor)
                                                                        : fallback;
}

static inline lch_span lch_layout_bytes(lch_avro_cursor *cursor, const lch_avro_type *type) {
    return lch_layout_enter(cursor, &type, LCH_AVRO_STRING, LCH_AVRO_BYTES) ? lch_avro_bytes(cursor)
                                                                            : (lch_span){0};
}

static inline bool lch_is_usable_path(lch_span path) {
    return path.size && !memchr(path.data, 0, path.size) && lch_utf8_valid(path);
}
