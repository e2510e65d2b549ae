/* The files that a clean or a rollback removes, and how its metadata lists them. */
#pragma once

#include "format/hudi/files.h"

/* Starts as {0}. The files of a partition are added together. */
typedef struct {
    const lch_hudi_file **files;
    const char **paths; /* to open */
    size_t count;
} lch_hudi_removal;

lochan_status lch_hudi_removal_add(lch_arena *arena, const lch_table *table, lch_hudi_removal *self,
                                   const lch_hudi_file *file, lochan_error *err);

/* The map from partitions to what was removed there. `policy` is a clean's, else NULL. */
void lch_hudi_put_removed(lch_buffer *json, const lch_hudi_removal *self, const char *policy);

/* The map from partitions to what a clean is about to remove. */
void lch_hudi_put_doomed(lch_buffer *json, const lch_hudi_removal *self);
