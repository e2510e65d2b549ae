/* What the files of the fuzzer share. docs/fuzzing.md describes it. */
#pragma once

#include "base/buffer.h"
#include "storage/http.h"

#include <lochan/lochan.h>

#define OPTIONS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* The scratch folder, by a name that is the same in every process. Metadata holds whole paths. */
#define HERE "/proc/self/cwd"

/* The linker's names for a function that it replaces, and for the replacement. */
#define REAL(name) __real_##name
#define WRAPPED(name) __wrap_##name
#define WRAP(name) __typeof__(name) REAL(name), WRAPPED(name)

/* main.c */

void require(bool holds, const char *what); /* or aborts, which the fuzzer reports */
bool ran_long(void);                        /* whether this input has had its share of time */

/* archive.c: an input is a few named files, each after a line "@@@" KIND NAME. */

#define MOST_ENTRIES 128
#define ENTRY_MARK "\n@@@"

typedef enum { KEPT = '=', FUZZED = '*', NAME_FUZZED = '/' } entry_kind;

typedef struct {
    char kind;
    lch_span name, content;
} entry;

typedef struct {
    entry entries[MOST_ENTRIES];
    size_t count;
} archive;

void archive_parse(lch_span input, archive *out);
void archive_write(const archive *files, lch_buffer *out);
lch_span archive_find(const archive *files, const char *name); /* empty if it is absent */
void archive_extract(const archive *files);

/* sandbox.c */

void sandbox_create(void);
void sandbox_enter(void);
void sandbox_leave(void); /* and empties the folder */
void restart_random(void);

/* statements.c */

lochan_catalog *open_catalog(void);
void watch_catalog(lochan_catalog *catalog); /* checks notices, and cancels what runs long */
void run_script(lochan_catalog *catalog, const archive *files);
void print_rows(lochan_catalog *catalog, struct ArrowArrayStream *rows, const char *format);
void check_status(lochan_status status, const lochan_error *error);

/* rest.c */

/* Stands in for the HTTP client. Aborts in any other target. */
void answer_request(lch_arena *arena, const lch_http_request *request, lch_http_reply *reply);

/* The targets. */

void fuzz_statements(const archive *files);
void fuzz_thrift(const archive *files);
void fuzz_roaring(const archive *files);
void fuzz_avro(const archive *files);
void fuzz_rest(const archive *files);
void fuzz_messages(const archive *files);
void record_messages(const archive *files);

extern bool verbose; /* print each error, to see how far an input gets */
