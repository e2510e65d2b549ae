/* The bytes that a driver and its workers exchange about the table in the folder "t": an entry
 * named "task", "ticket" or "result". */
#include "fuzz.h"

#include <stdio.h>

#define ROWS "SELECT * FROM 't'"

typedef struct {
    lochan_catalog *catalog;
    lochan_table *table;
    lochan_job *job;
    lochan_error error;
} driver;

static bool succeeds(driver *self, lochan_status status) {
    check_status(status, &self->error);
    return status == LOCHAN_OK;
}

static lochan_bytes find(const archive *files, const char *name) {
    lch_span content = archive_find(files, name);
    return (lochan_bytes){content.data, content.size};
}

/* The job gets the id that it had when its messages were recorded. */
static bool begin_job(driver *self) {
    restart_random();
    return succeeds(self, lochan_table_open(self->catalog, HERE "/t", NULL, &self->table,
                                            &self->error)) &&
           succeeds(self, lochan_job_begin(self->table, NULL, &self->job, &self->error));
}

/* Gives the result, which is empty after a failure. */
static lochan_bytes write_part(driver *self, lochan_bytes ticket) {
    struct ArrowArrayStream rows;
    lochan_bytes result = {0};
    if (succeeds(self, lochan_sql(self->catalog, ROWS, &rows, &self->error)))
        succeeds(self, lochan_job_write(self->catalog, ticket, 0, &rows, &result, &self->error));
    return result;
}

static void finish(driver *self) {
    lochan_job_free(self->job);
    lochan_table_free(self->table);
    lochan_catalog_free(self->catalog);
}

void fuzz_messages(const archive *files) {
    driver self = {open_catalog()};
    lochan_bytes task = find(files, "task"), ticket = find(files, "ticket");
    lochan_bytes result = find(files, "result");
    struct ArrowArrayStream rows;
    archive_extract(files);
    if (task.size && succeeds(&self, lochan_task_read(self.catalog, task, &rows, &self.error)))
        print_rows(self.catalog, &rows, "json");
    if (ticket.size)
        lochan_free((void *)write_part(&self, ticket).data);
    if (result.size && begin_job(&self)) {
        lochan_free((void *)write_part(&self, lochan_job_ticket(self.job)).data);
        if (succeeds(&self, lochan_job_commit(self.job, &result, 1, &self.error)) &&
            succeeds(&self, lochan_sql(self.catalog, ROWS, &rows, &self.error)))
            print_rows(self.catalog, &rows, "json");
    }
    finish(&self);
}

static void print_entry(const char *name, lochan_bytes content) {
    printf(ENTRY_MARK "%c%s\n", FUZZED, name);
    fwrite(content.data, 1, content.size, stdout);
}

/* Prints sound messages as entries, for the seeds. The command has no use for them. */
void record_messages(const archive *files) {
    driver self = {open_catalog()};
    lochan_scan *scan = NULL;
    lochan_task *tasks = NULL;
    size_t count;
    archive_extract(files);
    require(begin_job(&self), "a job");
    lochan_bytes ticket = lochan_job_ticket(self.job), result = write_part(&self, ticket);
    const char *const *query = OPTIONS("filter", "id > 1 AND name <> 'x'");
    require(succeeds(&self, lochan_scan_new(self.table, query, &scan, &self.error)) &&
                succeeds(&self, lochan_scan_split(scan, NULL, &tasks, &count, &self.error)),
            "a task");
    print_entry("task", tasks[0].bytes);
    print_entry("ticket", ticket);
    print_entry("result", result);
    fflush(stdout);
    lochan_free(tasks);
    lochan_free((void *)result.data);
    lochan_scan_free(scan);
    finish(&self);
}
