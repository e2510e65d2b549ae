/* libFuzzer's entry points. It leaves the options that start with two dashes to this file. */
#include "fuzz.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/time.h>
#include <time.h>

/* All times are the processor's, so that a busy machine changes no verdict. After its share an
 * input's calls are cancelled, and one that does not end even then is a fault. */
#define SHARE_SECONDS 0.5
#define HANG_SECONDS 10

/* Most targets differ only in their seeds, which hold the statements that read their files. */
static const struct {
    const char *name;
    void (*run)(const archive *files);
} targets[] = {
    {"thrift", fuzz_thrift},       {"roaring", fuzz_roaring},   {"avro", fuzz_avro},
    {"parquet", fuzz_statements},  {"text", fuzz_statements},   {"sql", fuzz_statements},
    {"iceberg", fuzz_statements},  {"delta", fuzz_statements},  {"hudi", fuzz_statements},
    {"hudi_log", fuzz_statements}, {"hive", fuzz_statements},   {"messages", fuzz_messages},
    {"rest", fuzz_rest},           {"record", record_messages},
};

bool verbose;
static void (*target)(const archive *files);
static double budget_seconds, input_start;

void require(bool holds, const char *what) {
    if (holds)
        return;
    fprintf(stderr, "ERROR: expected: %s\n", what);
    abort();
}

static double seconds_used(void) {
    return (double)clock() / CLOCKS_PER_SEC;
}

bool ran_long(void) {
    return seconds_used() - input_start > SHARE_SECONDS;
}

static void report_hang(int signal_number) {
    (void)signal_number;
    require(false, "an end to this input");
}

static bool never(void) {
    return false;
}

static const char *value_of(const char *argument, const char *option) {
    return lch_starts_with(argument, option) ? argument + strlen(option) : NULL;
}

int LLVMFuzzerInitialize(const int *count, char ***arguments) {
    for (int i = 1; i < *count; i++) {
        const char *argument = (*arguments)[i], *name = value_of(argument, "--target=");
        const char *seconds = value_of(argument, "--seconds=");
        for (size_t each = 0; name && each < LCH_COUNT(targets); each++)
            if (strcmp(name, targets[each].name) == 0)
                target = targets[each].run;
        if (seconds)
            budget_seconds = strtod(seconds, NULL);
        verbose |= strcmp(argument, "--verbose") == 0;
    }
    require(target, "--target=NAME");
    sigaction(SIGPROF, &(struct sigaction){.sa_handler = report_hang}, NULL);
    lch_allocation_fails = never; /* so that arenas hide no overrun from the sanitizer */
    sandbox_create();
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    archive files;
    archive_parse((lch_span){(const char *)data, size}, &files);
    input_start = seconds_used();
    setitimer(ITIMER_PROF, &(struct itimerval){.it_value.tv_sec = HANG_SECONDS}, NULL);
    sandbox_enter();
    target(&files);
    sandbox_leave();
    setitimer(ITIMER_PROF, &(struct itimerval){0}, NULL);
    if (budget_seconds > 0 && input_start > budget_seconds) {
        budget_seconds = 0;
        raise(SIGUSR1); /* libFuzzer stops, and prints its totals */
    }
    return 0;
}
