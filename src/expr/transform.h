/* Partition transforms, as Iceberg defines them. */
#pragma once

#include "column/vector.h"

typedef enum {
    LCH_IDENTITY,
    LCH_YEAR,
    LCH_MONTH,
    LCH_DAY,
    LCH_HOUR,
    LCH_BUCKET,
    LCH_TRUNCATE,
    LCH_VOID,
    LCH_UNKNOWN_TRANSFORM /* from a newer writer: prunes nothing, and cannot be written */
} lch_transform_kind;

typedef struct {
    lch_transform_kind kind;
    int32_t width; /* the number of buckets, or the width to truncate to */
} lch_transform;

/* Reads "day", "days" or "bucket[16]", in any case. Other text gives LCH_UNKNOWN_TRANSFORM. */
lch_transform lch_transform_parse(lch_span text);
void lch_transform_format(lch_buffer *out, lch_transform transform); /* "bucket[16]" */

/* Fails, saying which types would do, if the transform does not apply to `source`. */
lochan_status lch_transform_check(lch_transform transform, lch_type source, lochan_error *err);
lch_type lch_transform_result(lch_transform transform, lch_type source);

/* Bytes in the result are borrowed from `value`. */
lch_value lch_transform_value(lch_transform transform, lch_type source, const lch_value *value);

/* The hash that buckets are taken from. `value` is not NULL. */
int32_t lch_bucket_hash(lch_type source, const lch_value *value);

/* The result may be dictionary-encoded. */
lochan_status lch_transform_apply(lch_transform transform, const lch_vector *source,
                                  lch_vector **out, lochan_error *err);

/* A result as people read it in a path: "2024-03" for a month, "null" for NULL. Not escaped. */
void lch_transform_describe(lch_buffer *out, lch_transform transform, lch_type result,
                            const lch_value *value);
