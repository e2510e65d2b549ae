/* What a new table must know to read the files of another as that one does. */
#pragma once

#include "table/table.h"

/* Where a table that lies in its source's folder puts new files. Readers of folders skip it. */
#define LCH_SEPARATE_DATA "_lochan_data"

/* The way forward when files cannot be taken as they are. */
#define LCH_COPY_INSTEAD "copy the rows instead, with CREATE TABLE ... USING %s AS SELECT"

/* A column as files without ids know it. The parts of a list or a map are called element, key and
 * value. One that the table lacks has an id that no field has. */
typedef struct lch_stored_name {
    int32_t id;
    const char **names;
    size_t name_count;
    struct lch_stored_name **children;
    size_t child_count;
} lch_stored_name;

typedef struct lch_adoption {
    const char *source_folder; /* normal */
    const lch_stored_name *names;
    int32_t last_field_id; /* a column that is added later must have a higher one */

    /* Each is NULL if going that way finds the right columns in every file. Otherwise it says what
     * is in the way. */
    const char *against_names;   /* the schema's own */
    const char *against_ids;     /* the schema's, on the members of structs */
    const char *against_mapping; /* ids throughout a file, or else `names` */
} lch_adoption;

/* Whether a table at `location` lies in its source's folder. */
lochan_status lch_adoption_is_beside(lch_arena *arena, const lch_adoption *adoption,
                                     const char *location, bool *out, lochan_error *err);
