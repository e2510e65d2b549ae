/* Partition specs, partition tuples and sort orders. */
#pragma once

#include "format/iceberg/draft.h"
#include "table/partition_key.h"

/* These fill in a table whose schemas have been read. */
lochan_status lch_specs_parse(lch_table *table, json_object *head, lochan_error *err);
lochan_status lch_sort_orders_parse(lch_table *table, json_object *head, lochan_error *err);

bool lch_spec_is_known(const lch_spec *spec);
bool lch_spec_is_unpartitioned(const lch_spec *spec); /* it has only void fields */
void lch_spec_write_fields(lch_buffer *out, const lch_spec *spec);

/* The table's spec that partitions as `spec` does, which may be of another version, or NULL. */
const lch_spec *lch_spec_equivalent(const lch_table *table, const lch_spec *spec);

/* `schema` is the draft's. These run also when only it changes, to check that the two still fit. */
lochan_status lch_draft_set_spec(lch_draft *draft, const lch_field *schema, const lch_spec *wanted,
                                 lochan_error *err);
lochan_status lch_draft_set_sort_order(lch_draft *draft, const lch_field *schema,
                                       const lch_sort_order *wanted, lochan_error *err);
