/* A write whose files other processes make. The driver gives each a ticket, and commits the results
 * that come back.
 *
 * For two kinds of table, workers only check rows and park them in files, which the driver then
 * writes to the table. With file groups, a row's file depends on all other rows and on the commit.
 * And in a store that cannot rename, a table with no versions shows each file as soon as it is
 * written, also that of an attempt which is not chosen. */
#pragma once

#include "base/system.h"
#include "engine/session.h"
#include "engine/write.h"

typedef struct {
    const lch_table *table;
    bool overwrites;
    lch_write_options options;
    char id[LCH_UUID_TEXT]; /* in the name of each file */
} lch_job;

/* Gives the job its id, and packs its ticket. Fails if the table cannot be written as the other
 * members say. */
lochan_status lch_job_begin(lch_context *ctx, lch_arena *arena, lch_job *job, lch_span *out,
                            lochan_error *err);

/* For a worker: gives a detached table, which `arena` owns, and then writes rows to it. */
lochan_status lch_ticket_unpack(lch_arena *arena, const lch_session *session, lch_span message,
                                lch_table **out, lochan_error *err);
lochan_status lch_job_write(lch_context *ctx, const lch_table *detached, int64_t part,
                            lch_source *rows, lch_buffer *result, lochan_error *err);

typedef struct {
    lch_slice **items;
    size_t count;
} lch_job_files;

/* The files of the results, in the order of their parts. */
lochan_status lch_job_gather(lch_arena *arena, const lch_job *job, const lch_span *messages,
                             size_t count, lch_job_files *out, lochan_error *err);

/* As lch_transaction_commit. */
lochan_status lch_job_commit(lch_context *ctx, const lch_job *job, const lch_job_files *files,
                             lch_table **out, lochan_error *err);

/* Removes every file of a job that certainly did not commit. */
lochan_status lch_job_remove_files(lch_context *ctx, lch_arena *arena, const lch_job *job,
                                   lochan_error *err);
