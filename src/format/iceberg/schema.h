/* Iceberg's types, and schemas as JSON. */
#pragma once

#include "format/iceberg/draft.h"

lochan_status lch_iceberg_stored_type(lch_type *type, lochan_error *err);

lochan_status lch_iceberg_schema_parse(lch_arena *arena, json_object *json, lch_field *out,
                                       lochan_error *err);
void lch_iceberg_schema_write(lch_buffer *out, int32_t id, const lch_field *schema);

/* Makes `schema` the current one. `identifiers` are the dotted names of its identifier fields,
 * joined by commas, or NULL to keep those it has. */
lochan_status lch_draft_set_schema(lch_draft *draft, const lch_field *schema,
                                   const char *identifiers, lochan_error *err);
