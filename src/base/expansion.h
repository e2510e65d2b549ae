/* How far compressed bytes may expand. A small block may expand by any factor, as constant data
 * does. A large one may grow only as much as real data can, so a small file cannot fill memory. */
#pragma once

#include "base/status.h"

/* Metadata, the most repetitive of real data, shrinks to about a thirtieth. */
#define LCH_MAX_EXPANSION 200

typedef enum {
    LCH_PARQUET_PAGE,
    LCH_AVRO_BLOCK,
    LCH_MANIFEST,
    LCH_METADATA_FILE,
    LCH_HTTP_REPLY
} lch_block_kind;

/* The most bytes that a block of `stored` bytes may hold. */
size_t lch_expansion_limit(lch_block_kind kind, size_t stored);

/* Fails past that. Writers ask too, so that Lochan writes nothing that it would not read. */
lochan_status lch_check_expansion(lch_block_kind kind, size_t stored, size_t plain,
                                  lochan_error *err);
