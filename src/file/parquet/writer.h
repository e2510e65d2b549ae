/* Writes Parquet. Row groups are encoded apart from any file, so many can be encoded at once. */
#pragma once

#include "column/bounds.h"
#include "column/select.h"
#include "storage/storage.h"

/* A schema and settings, worked out once for any number of files and threads. */
typedef struct lch_parquet_layout lch_parquet_layout;

typedef struct {
    const char *codec;   /* "zstd" if NULL; also "snappy", "gzip", "lz4" and "uncompressed" */
    int level;           /* 0 is Lochan's default for the codec */
    bool fixed_decimals; /* never as integers, which readers that go through Avro cannot take */
} lch_parquet_settings;

/* Ids other than LCH_NO_ID are written. `schema` outlives the layout. */
lochan_status lch_parquet_layout_new(lch_arena *arena, const lch_field *schema,
                                     const lch_parquet_settings *settings,
                                     const lch_parquet_layout **out, lochan_error *err);

typedef struct lch_parquet_group lch_parquet_group;

/* Encodes the rows of the pieces, at least one row in all, as one row group, columns in parallel.
 * The pieces are of batches with the schema's shape, flat or encoded, and may be many and short.
 * Required fields hold no NULLs, except under a NULL parent. The result borrows nothing from them.
 */
lochan_status lch_parquet_encode(lch_context *ctx, const lch_parquet_layout *layout,
                                 const lch_piece *pieces, size_t count, lch_parquet_group **out,
                                 lochan_error *err);
void lch_parquet_group_free(lch_parquet_group *group); /* accepts NULL */

/* One file, for one thread at a time. It is small: thousands may be open. */
typedef struct lch_parquet_writer lch_parquet_writer;

/* `output` is borrowed: the caller finishes and closes it. */
lochan_status lch_parquet_writer_new(const lch_parquet_layout *layout, lch_output *output,
                                     lch_parquet_writer **out, lochan_error *err);

/* Writes the group's pages. The group can be freed afterwards. */
lochan_status lch_parquet_writer_add(lch_parquet_writer *writer, const lch_parquet_group *group,
                                     lochan_error *err);

typedef struct {
    int64_t rows, bytes;
    lch_column_stats *columns; /* one per leaf; long bounds may be shortened */
    size_t column_count;
    int64_t *group_offsets;
    size_t group_count;
} lch_parquet_summary;

/* Writes the page index and the footer, also with no row groups. `out` points into `arena`. */
lochan_status lch_parquet_writer_finish(lch_parquet_writer *writer, lch_arena *arena,
                                        lch_parquet_summary *out, lochan_error *err);
void lch_parquet_writer_free(lch_parquet_writer *writer); /* accepts NULL */
