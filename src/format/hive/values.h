/* Partition values as the names of folders, and back. */
#pragma once

#include "format/hive/state.h"

/* "dt=2024-05-01/country=DE" from the first `depth` fields; "" if there are none. Other writers may
 * spell a folder of the same values differently. */
lochan_status lch_hive_partition_name(lch_arena *arena, const lch_spec *spec, size_t depth,
                                      const lch_value *values, const char **out, lochan_error *err);

/* The reverse, with room for the derived fields. */
lochan_status lch_hive_partition_values(lch_arena *arena, const lch_table *table, const char *name,
                                        lch_value **out, lochan_error *err);

/* Fails unless a folder can be made for these values that reads back as them. */
lochan_status lch_hive_check_partition(const lch_table *table, const lch_value *values,
                                       lochan_error *err);

/* Empty text is NULL. */
lochan_status lch_hive_value(lch_arena *arena, lch_type type, lch_span text, lch_value *out,
                             lochan_error *err);

/* Whether the text is a value of the type, which is not STRING, spelled as Lochan would. */
lochan_status lch_hive_spells_back(lch_type type, lch_span text, bool *out, lochan_error *err);

/* Narrows down the type of a column from the text of its values. Starts as {0}. */
typedef struct {
    unsigned ruled_out;
    bool has_values;
} lch_hive_guess;

lochan_status lch_hive_guess_add(lch_hive_guess *guess, lch_span text, lochan_error *err);
/* One in which every value spells back as it was given. */
lch_type lch_hive_guess_type(const lch_hive_guess *guess);
