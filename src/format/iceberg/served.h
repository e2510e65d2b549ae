/* Tables of a REST catalog. Lochan writes their data and manifests, and the server their metadata.
 */
#pragma once

#include "format/iceberg/metadata.h"

lochan_status lch_served_load(lch_context *ctx, lch_arena *arena, const lch_address *address,
                              const lch_table *previous, lch_table **out, lochan_error *err);

/* What a new table starts from. */
typedef struct {
    const char *location, *uuid;
    const char *token;      /* or NULL */
    lch_options properties; /* the server's defaults among them */
} lch_table_seed;

/* Has the server place a table like `wanted`, which is staged. `location` is the user's, or NULL.
 */
lochan_status lch_served_place(lch_context *ctx, lch_arena *arena, const lch_table *wanted,
                               const char *location, lch_table_seed *out, lochan_error *err);

/* The files of `staged` must be durable. */
lochan_status lch_served_publish(lch_context *ctx, lch_arena *arena, const lch_table *staged,
                                 lch_table **out, lochan_error *err);
bool lch_served_has_landed(const lch_table *staged, const lch_table *newest);
