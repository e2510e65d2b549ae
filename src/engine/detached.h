/* A table as a worker has it: its columns and partitioning, with no catalog, history or metadata
 * files behind them. */
#pragma once

#include "engine/session.h"
#include "table/wire.h"

/* The format of a detached table: a copy of the real one, in which the caller replaces the
 * functions that would need metadata. */
typedef struct {
    lch_format format;
    const lch_format *real; /* NULL for plain files */
    void *state;            /* the caller's */
    struct lch_lasting_id *lasting_ids;
    size_t lasting_id_count;
} lch_detached;

static inline lch_detached *lch_detached_of(const lch_table *table) {
    return (lch_detached *)table->format;
}

/* `schema` is that of the version which is meant. */
void lch_table_pack(lch_wire *wire, const lch_table *table, const lch_field *schema);

/* The wire's arena owns the table. It has no current spec. */
lochan_status lch_table_unpack(lch_wire *wire, const lch_session *session, lch_table **out,
                               lochan_error *err);

/* One of the table's specs, by its id. Tells whether all is well so far. */
bool lch_carry_spec_choice(lch_wire *wire, const lch_table *table, const lch_spec **spec);
