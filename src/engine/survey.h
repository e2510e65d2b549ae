/* Reads the footers of a table's files, to learn how another format can find its columns in them.
 */
#pragma once

#include "table/adoption.h"
#include "table/format.h"

typedef struct {
    const lch_table *source;
    const lch_format *target;
    const lch_field *columns; /* those of the source that are carried over, with its ids */
    const lch_spec *spec;     /* likewise: identity fields that every slice has */
} lch_survey_request;

typedef struct {
    lch_field *schema; /* `columns` in the target's types, with the ids that files have */
    lch_adoption adoption;
    /* One for each that was given, without size, spec or partition. Statistics have the source's
     * ids. */
    lch_slice **slices;
} lch_survey;

/* Fails if a file holds what the target's readers would get wrong. */
lochan_status lch_survey_files(lch_context *ctx, lch_arena *arena,
                               const lch_survey_request *request, lch_slice *const *slices,
                               size_t count, lch_survey *out, lochan_error *err);
