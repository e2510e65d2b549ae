/* The property that gives ids to the columns of files that have none. */
#pragma once

#include "format/iceberg/draft.h"

/* Sets table->name_mapping from the table's properties. */
lochan_status lch_name_mapping_parse(lch_table *table, lochan_error *err);

/* Adds the names of `schema` to the mapping. A name never passes from one field to another, since
 * that would change what older files hold. With `needed`, a table without a mapping gets one, and
 * a name that another field keeps is an error. */
lochan_status lch_draft_map_names(lch_draft *draft, const lch_field *schema, bool needed,
                                  lochan_error *err);
