/* Reads Parquet. It offers statistics and a cursor per column; its caller decides what to skip. */
#pragma once

#include "base/context.h"
#include "column/bounds.h"
#include "column/vector.h"

/* An open file with its footer decoded. Threads may share it. Errors name the file. */
typedef struct lch_parquet_file lch_parquet_file;

lochan_status lch_parquet_open(lch_context *ctx, const char *path, lch_parquet_file **out,
                               lochan_error *err);
/* The same for a file of about `bytes`, which tells how much of a remote one to fetch at once. */
lochan_status lch_parquet_open_sized(lch_context *ctx, const char *path, int64_t bytes,
                                     lch_parquet_file **out, lochan_error *err);
/* The same for a file in memory, which is copied. Errors call it `name`. */
lochan_status lch_parquet_open_bytes(const char *name, lch_span content, lch_parquet_file **out,
                                     lochan_error *err);
void lch_parquet_close(lch_parquet_file *file); /* accepts NULL */

/* Fields have the file's ids, or LCH_NO_ID, and an `ordinal` that the calls below go by. */
const lch_field *lch_parquet_schema(const lch_parquet_file *file);

typedef struct {
    int64_t first_row, rows;
    int64_t offset, stored_bytes, plain_bytes;
} lch_row_group;
const lch_row_group *lch_parquet_groups(const lch_parquet_file *file, size_t *count);

static inline int64_t lch_parquet_rows(const lch_parquet_file *file) {
    size_t count;
    const lch_row_group *groups = lch_parquet_groups(file, &count);
    return count ? groups[count - 1].first_row + groups[count - 1].rows : 0;
}

/* The bounds of a leaf that lies under structs alone, in the leaf's type. The file owns them. */
lch_bounds lch_parquet_group_bounds(const lch_parquet_file *file, size_t group,
                                    const lch_field *leaf);

typedef struct {
    int64_t first_row; /* within the row group */
    lch_bounds bounds;
} lch_page_bounds;

/* The same for each page, from the page index. The count is 0 if there is none. */
lochan_status lch_parquet_page_bounds(const lch_parquet_file *file, lch_arena *arena, size_t group,
                                      const lch_field *leaf, lch_page_bounds **out, size_t *count,
                                      lochan_error *err);

/* The footer's statistics of any leaf over the whole file. The file owns their bytes. */
lch_column_stats lch_parquet_file_stats(const lch_parquet_file *file, const lch_field *leaf);

/* Whether a leaf that is read in microseconds is stored in milliseconds. */
bool lch_parquet_counts_millis(const lch_parquet_file *file, const lch_field *leaf);

/* Reading ahead, for a file that is remote and was too large to fetch whole. Before threads share
 * it, load its page indexes if they will be used, name what is wanted, and then start the fetch. */
bool lch_parquet_is_remote(const lch_parquet_file *file);
lochan_status lch_parquet_load_indexes(lch_parquet_file *file, lochan_error *err);

typedef struct {
    int64_t start, end; /* within a row group */
} lch_row_span;

/* `field` is as for a cursor, and there are one or more spans, ascending. */
lochan_status lch_parquet_want(lch_parquet_file *file, size_t group, const lch_field *field,
                               const lch_row_span *rows, size_t count, lochan_error *err);
lochan_status lch_parquet_fetch_wanted(lch_parquet_file *file, lochan_error *err);
/* These two suit any file. The first stands for all of the above, and the second drops what was
 * fetched for a row group and not read. */
lochan_status lch_parquet_fetch_all(lch_parquet_file *file, lochan_error *err);
void lch_parquet_forget(const lch_parquet_file *file, size_t group);

/* A cursor over one top-level column of one row group, for one thread at a time. */
typedef struct lch_parquet_column lch_parquet_column;

/* `field` is a child of the file's schema, or a copy of one in which structs keep only some of
 * their children (at least one, in order; a map keeps key and value). It outlives the cursor.
 * Nothing is read yet. */
lochan_status lch_parquet_column_open(const lch_parquet_file *file, size_t group,
                                      const lch_field *field, lch_parquet_column **out,
                                      lochan_error *err);

/* Reads exactly `rows` rows from `first_row` of the group, which is not before the end of the
 * last read. Pages that are passed over are not decompressed, nor fetched if there is an offset
 * index. Dictionary pages give encoded vectors that share one dictionary. Vectors may outlive the
 * cursor and the file. */
lochan_status lch_parquet_column_read(lch_parquet_column *column, int64_t first_row, size_t rows,
                                      lch_vector **out, lochan_error *err);

int64_t lch_parquet_column_pages_read(const lch_parquet_column *column); /* data pages decoded */
void lch_parquet_column_close(lch_parquet_column *column);               /* accepts NULL */
