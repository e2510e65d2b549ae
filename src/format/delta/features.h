/* Raises a protocol as far as the features in use need, and no further. */
#pragma once

#include "base/context.h"
#include "format/delta/protocol.h"

typedef struct {
    unsigned features;
    int32_t reader_version, writer_version; /* the least that the user asked for, or 0 */
} lch_delta_needs;

/* The feature that a protocol lists under this name, or 0 if Lochan cannot turn it on. */
unsigned lch_delta_feature_named(const char *name);
unsigned lch_delta_features_of(const lch_delta_protocol *protocol);

/* `present` is NULL for a new table. It is given back if it serves. */
lochan_status lch_delta_protocol_for(lch_arena *arena, const lch_delta_protocol *present,
                                     lch_delta_needs needs, const lch_delta_protocol **out,
                                     lochan_error *err);

/* Gives a notice for each feature that `after` newly asks of readers. */
void lch_delta_announce_features(lch_context *ctx, const char *label,
                                 const lch_delta_protocol *before, const lch_delta_protocol *after);
