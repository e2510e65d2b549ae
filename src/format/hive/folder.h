/* What one folder of the layout holds. */
#pragma once

#include "base/context.h"

typedef struct {
    const char *path;
    int64_t bytes, rows; /* rows are -1 until the footer is read */
} lch_hive_file;

typedef struct lch_hive_folder {
    const char *path;
    const char *column; /* from its name; NULL for the table's own folder */
    lch_span value;     /* unescaped, and empty for NULL */

    bool listed; /* the rest is set */
    struct lch_hive_folder *children;
    size_t child_count;
    lch_hive_file *files;
    size_t file_count;
    bool has_definition;
    const char *left_out; /* something visible that is neither a partition nor data, or NULL */
} lch_hive_folder;

/* Reads one column=value. `out->column` stays NULL if the name has another form. */
lochan_status lch_hive_read_name(lch_arena *arena, lch_span name, lch_hive_folder *out,
                                 lochan_error *err);

/* Lists, all at once, those that are not listed yet. Fails if one holds another format's table. */
lochan_status lch_hive_list(lch_context *ctx, lch_arena *arena, lch_hive_folder *const *folders,
                            size_t count, lochan_error *err);

/* The path of some data file in or below the folder, or NULL. The folder is not changed. */
lochan_status lch_hive_first_file(lch_context *ctx, lch_arena *arena, const lch_hive_folder *folder,
                                  const char **out, lochan_error *err);

bool lch_hive_is_named_parquet(const char *name);
