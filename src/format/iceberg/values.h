/* Single values in Iceberg's three encodings: JSON, bytes and Avro. */
#pragma once

#include "codec/avro.h"
#include "codec/json.h"
#include "column/type.h"

/* A NULL `json` gives NULL. */
lochan_status lch_value_from_json(lch_arena *arena, lch_type type, json_object *json,
                                  lch_value *out, lochan_error *err);
void lch_value_to_json(lch_buffer *out, lch_type type, const lch_value *value);

/* A bound, perhaps written before the type was widened. It is NULL if `bytes.data` is, or if the
 * bytes do not suit the type. */
lch_value lch_bound_decode(lch_type type, lch_span bytes);
#define LCH_BOUND_ROOM 16
lch_span lch_bound_encode(lch_type type, const lch_value *value, char room[LCH_BOUND_ROOM]);

/* Rejects the cursor if what is stored does not suit `type`. Bytes lie in the cursor or `room`. */
lch_value lch_value_from_avro(lch_avro_cursor *cursor, const lch_avro_type *stored, lch_type type,
                              char room[LCH_BOUND_ROOM]);
/* The value, and its type, in a union that has null first. `id` makes a fixed type's name unique.
 */
void lch_value_to_avro(lch_buffer *out, lch_type type, const lch_value *value);
void lch_type_to_avro(lch_buffer *out, lch_type type, int32_t id);
