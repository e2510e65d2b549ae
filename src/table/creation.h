/* A format creates a table by staging this change on a blank one. */
#pragma once

#include "table/format.h"

static inline lch_change lch_creation_of(const lch_table_definition *definition) {
    return (lch_change){.operation = LCH_REPLACE_TABLE,
                        .schema = definition->schema,
                        .spec = &definition->spec,
                        .sort_order = &definition->sort_order,
                        .set_properties = definition->properties,
                        .adoption = definition->adoption};
}
