/* The driver's side of a job. */
#include "engine/detached.h"
#include "engine/job_messages.h"
#include "engine/row_change.h"
#include "engine/rules.h"
#include "engine/scan.h"

#include <inttypes.h>
#include <stdlib.h>

static bool parks_rows(const lch_table *table) {
    return table->keying || (table->format->unversioned && lch_path_is_remote(table->location));
}

/* Readers pass over a folder whose name starts with a dot. NULL when memory runs out. */
static const char *parking_folder(lch_arena *arena, const lch_job *job) {
    return lch_arena_printf(arena, "%s/.lochan-job-%s", job->table->location, job->id);
}

static lochan_status need_possible(lch_context *ctx, const lch_job *job, lochan_error *err) {
    lch_transaction *txn;
    const lch_version *head;
    LCH_TRY(lch_transaction_begin(ctx, job->table, &txn, err));
    lch_transaction_free(txn);
    LCH_TRY(lch_branch_head(job->table, job->options.branch, &head, err));
    return job->overwrites ? lch_need_changeable(job->table, err) : LOCHAN_OK;
}

lochan_status lch_job_begin(lch_context *ctx, lch_arena *arena, lch_job *job, lch_span *out,
                            lochan_error *err) {
    const lch_table *table = job->table;
    lch_ticket ticket = {job->id};
    LCH_TRY(need_possible(ctx, job, err));
    lch_uuid_new(job->id);
    LCH_TRY(table->format->write_policy(table, &ticket.policy, err));
    if (parks_rows(table))
        LCH_NEED(ticket.parking = parking_folder(arena, job));
    lch_wire wire;
    lch_wire_pack(&wire, arena, LCH_TICKET_MESSAGE);
    lch_table_pack(&wire, table, table->schema);
    lch_carry_ticket(&wire, (lch_table *)table, &ticket);
    return lch_wire_finish_packing(&wire, out, err);
}

static lochan_status unpack_result(lch_arena *arena, const lch_job *job, lch_span message,
                                   lch_job_result *out, lochan_error *err) {
    lch_wire wire;
    LCH_TRY(lch_wire_unpack(&wire, arena, LCH_RESULT_MESSAGE, message, err));
    lch_carry_result(&wire, job->id, parks_rows(job->table) ? &lch_no_partitions : job->table->spec,
                     out);
    LCH_TRY(lch_wire_status(&wire, err));
    if (strcmp(out->job_id, job->id) != 0)
        return lch_fail(err, LOCHAN_INVALID, "it was written with the ticket of another job");
    return lch_wire_finish_unpacking(&wire, err);
}

static int compare_parts(const void *a, const void *b) {
    int64_t left = ((const lch_job_result *)a)->part, right = ((const lch_job_result *)b)->part;
    return (left > right) - (left < right);
}

lochan_status lch_job_gather(lch_arena *arena, const lch_job *job, const lch_span *messages,
                             size_t count, lch_job_files *out, lochan_error *err) {
    lch_job_result *results;
    LCH_NEW(arena, results, count);
    for (size_t i = 0; i < count; i++)
        LCH_TRY(lch_error_at(err, unpack_result(arena, job, messages[i], &results[i], err),
                             "result %zu of %zu", i + 1, count));
    qsort(results, count, sizeof *results, compare_parts);
    *out = (lch_job_files){0};
    for (size_t i = 0; i < count; i++) {
        if (i && results[i].part == results[i - 1].part)
            return lch_fail(err, LOCHAN_INVALID,
                            "two results are of part %" PRId64
                            ", whose rows would be doubled: choose one",
                            results[i].part);
        for (size_t k = 0; k < results[i].files.count; k++)
            LCH_PUSH(arena, out->items, out->count, results[i].files.items[k]);
    }
    return LOCHAN_OK;
}

typedef struct {
    const lch_job *job;
    const lch_job_files *files;
} job_commit;

static lochan_status stage_files(lch_transaction *txn, void *state, lochan_error *err) {
    const job_commit *commit = state;
    const lch_job_files *files = commit->files;
    for (size_t i = 0; i < files->count; i++)
        LCH_TRY(lch_written_add(&txn->written, files->items[i]->path, LCH_FOR_TRANSACTION, err));
    if (commit->job->overwrites) {
        lch_overwrite_request request = {.files = files->items, .file_count = files->count};
        return lch_overwrite(txn, &request, &commit->job->options, NULL, err);
    }
    lch_change change;
    LCH_TRY(lch_change_begin(txn, LCH_APPEND, &commit->job->options, &change, err));
    for (size_t i = 0; i < files->count; i++) {
        LCH_PUSH(&txn->arena, change.added, change.added_count, files->items[i]);
        change.rows.inserted += files->items[i]->rows;
    }
    return lch_change_finish(txn, &change, NULL, err);
}

/* Parked files have the table's own ids, so they are read through a table that maps no names. */
static lochan_status read_parked(lch_transaction *txn, const lch_job_files *files, lch_source **out,
                                 lochan_error *err) {
    lch_table *plain;
    lch_plan *plan;
    LCH_TRY(
        lch_table_new(txn->table->format, &(lch_address){.path = txn->table->label}, &plain, err));
    LCH_TRY(lch_table_defer(&txn->arena, plain, err));
    LCH_TRY(lch_table_plan(txn->ctx, &txn->arena, plain,
                           &(lch_plan_request){.schema = txn->table->schema}, &plan, err));
    plan->slices = files->items;
    plan->count = files->count;
    return lch_scan_open(txn->ctx, &txn->arena, plan, &(lch_scan_request){0}, out, err);
}

static lochan_status stage_parked_rows(lch_transaction *txn, void *state, lochan_error *err) {
    const job_commit *commit = state;
    const lch_write_options *options = &commit->job->options;
    lch_source *rows;
    LCH_TRY(read_parked(txn, commit->files, &rows, err));
    return commit->job->overwrites
               ? lch_overwrite(txn, &(lch_overwrite_request){rows}, options, NULL, err)
               : lch_append(txn, rows, options, NULL, err);
}

lochan_status lch_job_commit(lch_context *ctx, const lch_job *job, const lch_job_files *files,
                             lch_table **out, lochan_error *err) {
    job_commit commit = {job, files};
    if (!parks_rows(job->table))
        return lch_transact(ctx, job->table, false, stage_files, &commit, out, err);
    lochan_status status =
        lch_transact(ctx, job->table, false, stage_parked_rows, &commit, out, err);
    lch_arena arena = {0};
    lch_job_remove_files(ctx, &arena, job, &(lochan_error){0});
    lch_arena_free(&arena);
    return status;
}

/* The folder that holds the partitions' folders. */
static lochan_status find_data_folder(lch_arena *arena, const lch_job *job, const char **out,
                                      lochan_error *err) {
    const lch_table *table = job->table;
    lch_table flat = {table->format, .location = table->location, .schema = table->schema,
                      .spec = &lch_no_partitions, .properties = table->properties};
    LCH_TRY(table->format->place_file(arena, &flat, flat.spec, NULL, job->id, out, err));
    return LCH_GOT(*out = lch_path_parent(arena, *out));
}

lochan_status lch_job_remove_files(lch_context *ctx, lch_arena *arena, const lch_job *job,
                                   lochan_error *err) {
    const char *folder, **own = NULL;
    if (parks_rows(job->table)) {
        LCH_NEED(folder = parking_folder(arena, job));
        return lch_storage_remove_tree(ctx, folder, err);
    }
    lch_file_info *files;
    size_t count, own_count = 0;
    LCH_TRY(find_data_folder(arena, job, &folder, err));
    LCH_TRY(lch_storage_list(ctx, arena, folder, true, &files, &count, err));
    for (size_t i = 0; i < count; i++)
        if (strstr(lch_path_name(files[i].path), job->id))
            LCH_PUSH(arena, own, own_count, files[i].path);
    return lch_storage_remove_all(ctx, own, own_count, err);
}
