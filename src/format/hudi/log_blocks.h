/* The blocks of a slice's logs that count: whole, committed, and not rolled back. */
#pragma once

#include "codec/avro.h"
#include "format/hudi/state.h"
#include "table/slice.h"

#define LCH_HUDI_MAGIC "#HUDI#"
#define LCH_HUDI_LOG_VERSION 1
#define LCH_HUDI_CONTENT_VERSION 3

/* The keys of a block's header. */
enum {
    LCH_HUDI_INSTANT_KEY = 0,
    LCH_HUDI_TARGET_KEY = 1,
    LCH_HUDI_SCHEMA_KEY = 2,
    LCH_HUDI_COMPACTED_KEY = 4,
    LCH_HUDI_PARTIAL_KEY = 7
};

typedef enum {
    LCH_HUDI_COMMAND_BLOCK = 0,
    LCH_HUDI_DELETE_BLOCK = 1,
    LCH_HUDI_AVRO_BLOCK = 3,
    LCH_HUDI_HFILE_BLOCK = 4,
    LCH_HUDI_PARQUET_BLOCK = 5,
    LCH_HUDI_CHANGE_BLOCK = 6
} lch_hudi_block_type;

typedef struct {
    const char *path;
    uint64_t type;
    lch_hudi_time instant, target;
    bool partial;   /* it holds only the columns that changed */
    bool compacted; /* it repeats earlier blocks, which stay */
    lch_span schema, content;
} lch_hudi_block;

/* The framing of logs is big-endian. */
static inline uint64_t lch_hudi_number(lch_avro_cursor *cursor, size_t width) {
    lch_span bytes = lch_avro_fixed(cursor, width);
    uint64_t value = 0;
    for (size_t i = 0; i < bytes.size; i++)
        value = value << 8 | (uint8_t)bytes.data[i];
    return value;
}

/* Oldest first. `arena` holds the logs. */
lochan_status lch_hudi_live_blocks(lch_context *ctx, lch_arena *arena, const lch_table *table,
                                   const lch_slice *slice, lch_hudi_block **blocks, size_t *count,
                                   lochan_error *err);
