/* Tables whose rows have a key and live in file groups. A group is one slice at a time: a write
 * gives it a new file or one more log, and a key stays in its group. A slice that is removed with
 * no successor ends its group. */
#pragma once

#include "column/stream.h"
#include "table/change.h"
#include "table/written.h"

/* The ids are those of fields that lie under structs alone. */
typedef struct lch_keying {
    /* With the partition, these identify a row. None if every new row is a row of its own. */
    const int32_t *key_ids;
    size_t key_count;
    /* Of two rows with one key, the one that is higher in these wins, and the later wins a tie. */
    const int32_t *ordering_ids;
    size_t ordering_count;
    /* A top-level BOOL column, or NULL. A row in which it is true deletes its key, if it wins. */
    const lch_field *deleted;

    /* Two top-level STRING columns among those that are `stamped`: the key as logs know it, and
     * the digits of the id of the version that last changed the row. A version's `sequence` is when
     * it became visible, on the same clock as its id. Versions are listed in that order. */
    int32_t row_key_id, row_version_id;

    /* If a write in progress may yet appear with a sequence below the current version's: the
     * lowest that it may have. Otherwise 0. */
    int64_t unsettled_sequence;
} lch_keying;

/* What an added slice does to its group. */
typedef struct lch_group_write {
    const lch_slice *previous; /* which the change removes; NULL for a new group */
    lch_row_counts rows;
} lch_group_write;

/* Where some rows are about to be written. */
typedef struct {
    const lch_value *partition; /* under the table's spec */
    const char *path;
    int64_t file_number; /* differs between the files of a transaction */
    int64_t first_row;   /* in the file */
} lch_row_place;

/* Each key is in at most one of the sources, once. Both have the table's shape, and either may be
 * NULL. */
typedef struct {
    lch_source *upserts; /* not stamped yet */
    lch_source *deletes; /* only the row key is read. They win whatever the ordering says */
    int64_t file_number;
} lch_log_rows;

/* What a format with such tables supplies. Any thread may call those between `begin` and `end`. */
typedef struct lch_keyed_format {
    /* Announces a write, before the first file of a transaction, and sets written->native. `table`
     * may be staged, or not exist yet. The write goes on through every `stage` and `publish` with
     * this `written`, also on a winner's table. A change with no files is staged without it. */
    lochan_status (*begin)(lch_context *ctx, const lch_table *table, lch_operation operation,
                           lch_written *written, lochan_error *err);

    /* Called once if written->native is set, by whatever call. With `abandoned`, nothing was
     * committed and the written files are removed: withdraw the write, as far as possible. */
    void (*end)(lch_context *ctx, lch_written *written, bool abandoned);

    /* The path of the next file of `previous`'s group, or with NULL, of a new group. It readies
     * the folder and whatever must precede the file, which the engine records and creates. */
    lochan_status (*place)(lch_context *ctx, lch_arena *arena, const lch_table *table,
                           const lch_slice *previous, lch_written *written, lch_row_place *place,
                           lochan_error *err);

    /* Gives a batch of the table's shape its stamped columns, which may come in any encoding or be
     * all NULL. A row whose version is NULL is new or changed, and gets them all afresh, except
     * that in a table with no key it keeps a row key that it has. Any other row is only copied.
     * Refuses a key that cannot be stored. */
    lochan_status (*stamp)(const lch_table *table, const lch_written *written,
                           const lch_row_place *place, const lch_vector *rows, lch_vector **out,
                           lochan_error *err);

    /* Writes and records one more log for the slice. Used if the policy says `*_by_overlay`. */
    lochan_status (*write_log)(lch_context *ctx, lch_arena *arena, const lch_table *table,
                               const lch_slice *slice, const lch_log_rows *rows,
                               lch_written *written, const lch_overlay **out, lochan_error *err);

    /* The id and sequence of the versions that the table no longer lists, where those differ. */
    lochan_status (*archived_versions)(lch_context *ctx, lch_arena *arena, const lch_table *table,
                                       lch_version **out, size_t *count, lochan_error *err);
} lch_keyed_format;
