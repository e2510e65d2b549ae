/* Reading and writing with many processes. One driver plans and commits, and sends workers bytes:
 * tasks to read, or a ticket to write with. Workers load no metadata.
 *
 * The bytes are versioned and checksummed, and hold no credentials. They do name the files to read
 * and write, so take them only from processes that you trust. A worker reaches storage through a
 * catalog of its own, which it opens with the name and properties of the driver's. All processes
 * run the same version of Lochan, and see local files at the same paths.
 *
 * Bytes that are passed in are only borrowed until the call returns. */
#ifndef LOCHAN_DISTRIBUTE_H
#define LOCHAN_DISTRIBUTE_H

#include <lochan/scan.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct lochan_bytes {
    const void *data;
    size_t size;
} lochan_bytes;

/* The catalog that the table was opened through. It is borrowed, and lasts as long as the table. */
LOCHAN_API lochan_catalog *lochan_table_catalog(lochan_table *table);

/* Reading */

typedef struct lochan_task {
    lochan_bytes bytes;
    int64_t file_bytes; /* its share of the files, as stored */
    int64_t rows;       /* that it gives, or -1 if only reading tells */
} lochan_task;

/* Plans the scan once, and divides it into tasks of about equal size. There is at least one, and
 * only one if the scan has a limit or an aggregate. In order, they give the scan's rows in order.
 * One lochan_free of `*tasks` frees their bytes too. Options:
 *
 *   tasks      how many to make, as far as files and row groups allow; 1 by default
 *   task-size  make more if they would average more than this; "128MB" by default */
LOCHAN_API lochan_status lochan_scan_split(const lochan_scan *scan, const char *const *options,
                                           lochan_task **tasks, size_t *count, lochan_error *error);

/* In a worker: the task's rows, filtered and with deletes applied. It may be read again. */
LOCHAN_API lochan_status lochan_task_read(lochan_catalog *catalog, lochan_bytes task,
                                          struct ArrowArrayStream *out, lochan_error *error);

/* Writing */

/* The driver's side of one write. It belongs to one thread at a time. */
typedef struct lochan_job lochan_job;

/* Starts from the version that the handle is at, and writes nothing. Options:
 *
 *   mode                 "append", the default, or "overwrite"
 *   branch, summary.KEY  as in a transaction */
LOCHAN_API lochan_status lochan_job_begin(lochan_table *table, const char *const *options,
                                          lochan_job **out, lochan_error *error);

/* What every worker needs. It lasts as long as the job. */
LOCHAN_API lochan_bytes lochan_job_ticket(const lochan_job *job);

/* In a worker: writes rows, matched by name, to durable files that no reader sees yet. `part`
 * numbers this share of the job's rows, and is the same when it is tried again. A failure removes
 * the files. Free result->data with lochan_free. */
LOCHAN_API lochan_status lochan_job_write(lochan_catalog *catalog, lochan_bytes ticket,
                                          int64_t part, struct ArrowArrayStream *rows,
                                          lochan_bytes *result, lochan_error *error);

/* Commits the results as one version, as lochan_transaction_commit does, and ends the job. Files of
 * attempts that are left out never become visible, and are VACUUM's to remove. If a result is
 * damaged or of another job, or two are of one part, nothing happens and the job goes on. */
LOCHAN_API lochan_status lochan_job_commit(lochan_job *job, const lochan_bytes *results,
                                           size_t count, lochan_error *error);

/* Ends the job and removes its files, also those of workers that died. It lists the table's data to
 * find them, and may be called again for workers that were still writing. After a commit that
 * succeeded or whose outcome is unknown, it does nothing. */
LOCHAN_API lochan_status lochan_job_abandon(lochan_job *job, lochan_error *error);

LOCHAN_API void lochan_job_free(lochan_job *job); /* removes no file */

#ifdef __cplusplus
}
#endif
#endif
