/* A worker's side of a job: the usual writer, on a detached table. */
#include "engine/detached.h"
#include "engine/job_messages.h"

static const lch_ticket *ticket_of(const lch_table *table) {
    return lch_detached_of(table)->state;
}

static lochan_status give_carried_policy(const lch_table *table, lch_write_policy *out,
                                         lochan_error *err) {
    (void)err;
    *out = ticket_of(table)->policy;
    return LOCHAN_OK;
}

static lochan_status place_job_file(lch_arena *arena, const lch_table *table, const lch_spec *spec,
                                    const lch_value *partition, const char *name, const char **out,
                                    lochan_error *err) {
    const lch_ticket *ticket = ticket_of(table);
    LCH_NEED(name = lch_arena_printf(arena, "%s-%s", ticket->job_id, name));
    if (ticket->parking)
        return LCH_GOT(*out = lch_path_join(arena, ticket->parking, name));
    return lch_detached_of(table)->real->place_file(arena, table, spec, partition, name, out, err);
}

lochan_status lch_ticket_unpack(lch_arena *arena, const lch_session *session, lch_span message,
                                lch_table **out, lochan_error *err) {
    lch_wire wire;
    lch_ticket *ticket;
    LCH_TRY(lch_wire_unpack(&wire, arena, LCH_TICKET_MESSAGE, message, err));
    LCH_TRY(lch_table_unpack(&wire, session, out, err));
    LCH_NEW(arena, ticket, 1);
    lch_carry_ticket(&wire, *out, ticket);
    if (ticket->parking)
        (*out)->spec = &lch_no_partitions;
    lch_detached *detached = lch_detached_of(*out);
    lch_wire_require(&wire, ticket->parking || detached->format.place_file);
    detached->state = ticket;
    detached->format.keyed = NULL;
    detached->format.write_policy = give_carried_policy;
    detached->format.place_file = place_job_file;
    return lch_wire_finish_unpacking(&wire, err);
}

static lochan_status write_part(lch_transaction *txn, int64_t part, lch_source *rows, lch_span *out,
                                lochan_error *err) {
    const lch_table *table = txn->table;
    lch_arena *arena = &txn->arena;
    lch_change change = {LCH_APPEND};
    LCH_TRY(lch_conform(arena, rows, table->schema, &(lch_matching){0}, &rows, err));
    LCH_TRY(lch_write_new_rows(txn, rows, &change, err));
    /* The driver's sync would not reach this machine's cache. */
    LCH_TRY(lch_written_sync(txn->ctx, &txn->written, table->location, err));

    lch_job_result result = {ticket_of(table)->job_id, part, {change.added, change.added_count}};
    lch_wire wire;
    lch_wire_pack(&wire, arena, LCH_RESULT_MESSAGE);
    lch_carry_result(&wire, result.job_id, table->spec, &result);
    return lch_wire_finish_packing(&wire, out, err);
}

lochan_status lch_job_write(lch_context *ctx, const lch_table *detached, int64_t part,
                            lch_source *rows, lch_buffer *result, lochan_error *err) {
    lch_transaction *txn;
    lch_span packed;
    LCH_TRY(lch_transaction_begin(ctx, detached, &txn, err));
    lochan_status status;
    LCH_CHECK(write_part(txn, part, rows, &packed, err));
    lch_buffer_add(result, packed.data, packed.size);
    LCH_CHECK(lch_buffer_status(result, err));
    txn->keep_files = true;
done:
    lch_transaction_free(txn);
    return status;
}
