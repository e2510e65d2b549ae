/* Reads a metaData action into a schema, a spec and constraints. */
#pragma once

#include "format/delta/state.h"

/* What the layouts of a table have had so far. It is replaced, never changed in place. */
typedef struct lch_delta_numbering {
    lch_field names; /* every physical name with its id: the table's name mapping */
    int32_t last_field_id, layout_count;
    const lch_spec *specs; /* with logical names; an id is an index */
    size_t spec_count;
} lch_delta_numbering;

lch_delta_mapping lch_delta_mapping_of(const lch_delta_protocol *protocol,
                                       const lch_delta_metadata *metadata);

/* `numbered` is as for lch_delta_apply. */
lochan_status lch_delta_layout_new(lch_arena *arena, const lch_delta_metadata *metadata,
                                   lch_delta_mapping mapping, const lch_field *numbered,
                                   lch_delta_numbering *numbering, const lch_delta_layout **out,
                                   lochan_error *err);

lochan_status lch_delta_numbering_copy(lch_arena *arena, const lch_delta_numbering *from,
                                       lch_delta_numbering *out, lochan_error *err);

/* A checksum of the field's physical path, which unlike its id is the same in every load. */
int32_t lch_delta_lasting_id(const lch_table *table, int32_t id);
