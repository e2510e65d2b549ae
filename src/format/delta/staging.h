/* What the changes staged for one commit did. */
#pragma once

#include "base/system.h"
#include "format/delta/state.h"

/* The `staging` of a staged table. */
typedef struct {
    lch_operation operation; /* of the change that names the commit */
    const char *name;        /* in Spark's words; NULL before the first change */
    lch_options parameters, notes;
    char id[LCH_UUID_TEXT]; /* by which the commit is recognised */

    lch_row_counts rows;
    int64_t rows_written;
    bool changes_rows, is_blind;
    bool awaits_rewrite;        /* the last change gave a column a type that its files lack */
    bool drops_files;           /* some change removed a file, or rows of one */
    bool starts_over;           /* some change replaced the rows as a whole */
    size_t file_changes;        /* how many changes added or removed files */
    size_t feed_count;          /* how many change files count: those staged last */
    const char *emptied_column; /* a partition column in which an empty value became NULL */
} lch_delta_staging;

/* Sets the staging of `staged`, a new table that `change` made of `table`. */
lochan_status lch_delta_note_change(const lch_table *table, const lch_change *change,
                                    lch_table *staged, lochan_error *err);
