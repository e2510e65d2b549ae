/* From the options that users give to the properties that a table stores. */
#pragma once

#include "table/format.h"

#define LCH_HUDI_PARTITION_OPTION "hoodie.datasource.write.partitionpath.field"

/* Lays `given` over `properties`, with Spark SQL's and the data source's names translated. */
lochan_status lch_hudi_take_options(lch_arena *arena, const lch_options *given,
                                    lch_options *properties, lochan_error *err);

/* All that a new table stores. */
lochan_status lch_hudi_new_properties(lch_arena *arena, const lch_address *address,
                                      const lch_table_definition *definition, lch_options *out,
                                      lochan_error *err);

/* Refuses a change to a property that decides where the stored rows lie or how they merge. */
lochan_status lch_hudi_check_fixed(const lch_table *table, const lch_options *properties,
                                   lochan_error *err);
