/* What passes between the driver of a job and its workers. */
#pragma once

#include "engine/job.h"
#include "table/wire.h"

/* What a ticket holds beside the detached table. */
typedef struct {
    const char *job_id;
    const char *parking; /* the folder for rows that the driver writes, or NULL */
    lch_write_policy policy;
} lch_ticket;

typedef struct {
    const char *job_id;
    int64_t part;
    lch_job_files files;
} lch_job_result;

extern const lch_spec lch_no_partitions; /* the spec of parked files */

/* Carries the ticket, and adds to the table what writing needs. */
void lch_carry_ticket(lch_wire *wire, lch_table *table, lch_ticket *ticket);

/* The files are under `spec`. Unpacking stops after the id if the job is not `job_id`. */
void lch_carry_result(lch_wire *wire, const char *job_id, const lch_spec *spec,
                      lch_job_result *result);
