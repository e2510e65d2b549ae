/* Writes that are divided among processes. */
#include "engine/job.h"
#include "api/arguments.h"
#include "api/worker.h"
#include "api/write_options.h"

struct lochan_job {
    lch_arena *arena; /* owns all of this */
    lochan_table *handle;
    lch_job job;
    lch_span ticket;
    enum { OPEN, GIVEN_UP, COMMITTED } state; /* an unknown outcome counts as committed */
};

static lochan_status read_options(lch_call *call, const char *const *options, lch_job *job,
                                  lochan_error *err) {
    LCH_TRY(lch_call_options(call, options, "mode " LCH_WRITE_OPTIONS, err));
    const char *mode = lch_options_get(&call->options, "mode", "append");
    job->overwrites = strcmp(mode, "overwrite") == 0;
    if (!job->overwrites && strcmp(mode, "append") != 0)
        return lch_fail(err, LOCHAN_INVALID, "the mode is append or overwrite, not '%s'", mode);
    return lch_call_write_options(call, &job->options, err);
}

static lochan_status begin(lch_call *call, lochan_table *table, const char *const *options,
                           lochan_job **out, lochan_error *err) {
    lochan_job *job;
    lch_table *base;
    LCH_NEW(call->arena, job, 1);
    LCH_TRY(read_options(call, options, &job->job, err));
    LCH_TRY(lch_call_table(call, table, &base, err));
    job->job.table = base;
    LCH_TRY(lch_job_begin(call->ctx, call->arena, &job->job, &job->ticket, err));
    atomic_fetch_add(&table->references, 1);
    job->handle = table;
    job->arena = call->arena;
    call->arena = NULL;
    *out = job;
    return LOCHAN_OK;
}

lochan_status lochan_job_begin(lochan_table *table, const char *const *options, lochan_job **out,
                               lochan_error *error) {
    lch_call call;
    if (lch_call_begin(&call, table->catalog, error))
        call.status = begin(&call, table, options, out, call.err);
    return lch_call_end(&call);
}

lochan_bytes lochan_job_ticket(const lochan_job *job) {
    return (lochan_bytes){job->ticket.data, job->ticket.size};
}

void lochan_job_free(lochan_job *job) {
    if (!job)
        return;
    lochan_table_free(job->handle);
    lch_arena_free(job->arena);
}

static lochan_status write_part(lch_call *call, lochan_bytes ticket, int64_t part,
                                lochan_bytes *out, lochan_error *err) {
    lch_table *table;
    lch_buffer result = {0};
    LCH_TRY(lch_ticket_unpack(call->arena, &call->catalog->session, lch_span_of_bytes(ticket),
                              &table, err));
    LCH_TRY(lch_call_reach_storage(call, table, err));
    LCH_TRY(lch_job_write(call->ctx, table, part, call->rows, &result, err));
    *out = (lochan_bytes){result.data, result.size};
    return LOCHAN_OK;
}

lochan_status lochan_job_write(lochan_catalog *catalog, lochan_bytes ticket, int64_t part,
                               struct ArrowArrayStream *rows, lochan_bytes *result,
                               lochan_error *error) {
    lch_call call;
    if (lch_call_begin_with(&call, catalog, rows, error))
        call.status = write_part(&call, ticket, part, result, call.err);
    return lch_call_end(&call);
}

static lochan_status commit(lch_call *call, lochan_job *job, const lochan_bytes *results,
                            size_t count, lochan_error *err) {
    if (job->state != OPEN)
        return lch_fail(err, LOCHAN_INVALID, "the job %s; begin another",
                        job->state == GIVEN_UP ? "has failed or was abandoned"
                                               : "is already committed");
    lch_span *messages;
    lch_job_files files;
    LCH_NEW(call->arena, messages, count);
    for (size_t i = 0; i < count; i++)
        messages[i] = lch_span_of_bytes(results[i]);
    LCH_TRY(lch_job_gather(call->arena, &job->job, messages, count, &files, err));

    lch_table *committed;
    lochan_status status = lch_job_commit(call->ctx, &job->job, &files, &committed, err);
    job->state = status == LOCHAN_OK || status == LOCHAN_COMMIT_UNKNOWN ? COMMITTED : GIVEN_UP;
    if (status == LOCHAN_OK)
        lch_table_handle_move(job->handle, job->job.table, committed);
    return status;
}

lochan_status lochan_job_commit(lochan_job *job, const lochan_bytes *results, size_t count,
                                lochan_error *error) {
    lch_call call;
    if (lch_call_begin(&call, job->handle->catalog, error))
        call.status = commit(&call, job, results, count, call.err);
    return lch_call_end(&call);
}

lochan_status lochan_job_abandon(lochan_job *job, lochan_error *error) {
    if (job->state == COMMITTED)
        return LOCHAN_OK;
    job->state = GIVEN_UP;
    lch_call call;
    if (lch_call_begin(&call, job->handle->catalog, error))
        call.status = lch_job_remove_files(call.ctx, call.arena, &job->job, call.err);
    return lch_call_end(&call);
}
