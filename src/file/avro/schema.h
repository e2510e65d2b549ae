/* Between Avro schemas and fields. */
#pragma once

#include "codec/avro.h"
#include "column/field.h"

/* A struct's children have their positions in the record as their `ordinal`. */
lochan_status lch_avro_fields(lch_arena *arena, const lch_avro_type *record, lch_field *out,
                              lochan_error *err);

/* Whether a time or a timestamp is stored in milliseconds. Its field has microseconds. */
bool lch_avro_counts_millis(const lch_avro_type *type);

/* The JSON for a kind that every writer spells alike and that has no parameters, or else NULL. */
const char *lch_avro_plain_type(lch_kind kind);
