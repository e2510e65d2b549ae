/* Columns as an Avro schema, named as Spark would name it. */
#pragma once

#include "table/table.h"

lochan_status lch_hudi_stored_type(lch_type *type, lochan_error *err);
bool lch_hudi_widens(lch_type from, lch_type to);

/* Refuses what Avro cannot hold in a field that `before` (may be NULL) does not have. */
lochan_status lch_hudi_check_columns(const lch_field *schema, const lch_field *before,
                                     lochan_error *err);

/* The schema of a commit lacks Hudi's own columns, and that of a log block has them. */
lochan_status lch_hudi_write_schema(lch_arena *arena, const char *table_name,
                                    const lch_field *schema, bool with_own_columns,
                                    const char **out, lochan_error *err);
