/* A builder's rows as a source, for results that are made in memory. */
#pragma once

#include "column/builder.h"
#include "column/stream.h"

/* Hands the rows, which have the shape of `schema`, to a new source. The builder is left empty. */
static inline lochan_status lch_built_source(lch_arena *arena, lch_builder *builder,
                                             const lch_field *schema, lch_source **out,
                                             lochan_error *err) {
    lch_vector *batch;
    LCH_TRY(lch_builder_finish(builder, &batch, err));
    lochan_status status = lch_source_of(arena, schema, &batch, batch->length > 0, out, err);
    lch_vector_release(batch);
    return status;
}
