#include "terminal.h"

#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

/* Quick statements show no progress. */
#define PROGRESS_DELAY_SECONDS 0.5

static volatile sig_atomic_t signal_number;
static double started;
static bool progress_wanted, progress_shown;

static void clear_progress(void) {
    if (progress_shown)
        fputs("\r\033[K", stderr);
    progress_shown = false;
}

void *need(void *memory) {
    if (!memory) {
        fputs("error: out of memory\n", stderr);
        exit(EXIT_ERROR);
    }
    return memory;
}

void say(const char *format, ...) {
    char *text;
    va_list values;
    va_start(values, format);
    int size = vasprintf(&text, format, values);
    va_end(values);
    need(size < 0 ? NULL : text);
    clear_progress();
    for (const unsigned char *at = (unsigned char *)text; *at; at++) {
        if (at[0] == 0xc2 && at[1] >= 0x80 && at[1] < 0xa0)
            fprintf(stderr, "\\u%04x", *++at);
        else if ((*at < ' ' && *at != '\n' && *at != '\t') || *at == 0x7f)
            fprintf(stderr, "\\x%02x", *at);
        else
            fputc(*at, stderr);
    }
    fputc('\n', stderr);
    free(text);
}

int report(const lochan_error *error) {
    say("error: %s", error->message);
    if (error->status == LOCHAN_CONFLICT)
        return EXIT_CONFLICT;
    return error->status == LOCHAN_COMMIT_UNKNOWN ? EXIT_UNKNOWN : EXIT_ERROR;
}

static double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

void restart_progress(bool results_on_terminal) {
    clear_progress();
    fflush(stderr);
    started = seconds_now();
    progress_wanted = !results_on_terminal && isatty(STDERR_FILENO);
}

static void show_notice(void *user, const char *message) {
    (void)user;
    say("notice: %s", message);
}

static bool show_progress(void *user, int64_t rows) {
    (void)user;
    double elapsed = seconds_now() - started;
    if (progress_wanted && elapsed > PROGRESS_DELAY_SECONDS) {
        fprintf(stderr, "\r%lld rows, %.1f s\033[K", (long long)rows, elapsed);
        fflush(stderr);
        progress_shown = true;
    }
    return signal_number != 0;
}

void watch(lochan_catalog *catalog) {
    lochan_catalog_observe(catalog, show_notice, show_progress, NULL);
}

static void note_signal(int number) {
    signal_number = number;
}

void catch_interrupts(void) {
    static const int numbers[] = {SIGINT, SIGTERM};
    signal_number = 0;
    for (size_t i = 0; i < sizeof numbers / sizeof numbers[0]; i++) {
        struct sigaction before, action = {.sa_handler = note_signal, .sa_flags = SA_RESETHAND};
        /* A job in the background inherits a signal ignored, and must leave it so. */
        if (sigaction(numbers[i], NULL, &before) == 0 && before.sa_handler != SIG_IGN)
            sigaction(numbers[i], &action, NULL);
    }
}

int caught_signal(void) {
    return signal_number;
}
