#include "script.h"

#include "terminal.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

static bool wants_parquet(const arguments *args) {
    return args->format && strcasecmp(args->format, "parquet") == 0;
}

bool suits_output(const arguments *args) {
    if (!wants_parquet(args) || args->output || !isatty(STDOUT_FILENO))
        return true;
    say("error: Parquet does not suit a terminal; redirect it, or use --output FILE");
    return false;
}

int show_rows(lochan_catalog *catalog, const arguments *args, struct ArrowArrayStream *rows) {
    lochan_error error;
    int64_t count;
    if (!args->output) {
        restart_progress(isatty(STDOUT_FILENO));
        if (lochan_stream_print(catalog, rows, args->format, STDOUT_FILENO, NULL, &error))
            return report(&error);
        return EXIT_DONE;
    }
    if (lochan_stream_save(catalog, rows, args->format, args->output, &count, &error))
        return report(&error);
    say("Wrote %lld row%s to %s", (long long)count, count == 1 ? "" : "s", args->output);
    return EXIT_DONE;
}

static int run_statement(lochan_catalog *catalog, const arguments *args, lochan_script *script,
                         int *results) {
    lochan_error error;
    struct ArrowArrayStream rows;
    if (caught_signal()) {
        say("error: cancelled");
        return EXIT_ERROR;
    }
    restart_progress(false);
    if (lochan_script_step(script, &rows, &error))
        return report(&error);
    if (lochan_script_summary(script))
        say("%s", lochan_script_summary(script));
    if (!rows.release)
        return EXIT_DONE;
    if (++*results == 1 || !(args->output || wants_parquet(args)))
        return show_rows(catalog, args, &rows);
    rows.release(&rows);
    say("error: a file holds one result, and this is a second; run each query on its own");
    return EXIT_USAGE;
}

int run_script(lochan_catalog *catalog, const arguments *args, const char *text) {
    if (!suits_output(args))
        return EXIT_USAGE;
    lochan_error error;
    lochan_script *script;
    if (lochan_script_new(catalog, text, &script, &error))
        return report(&error);
    catch_interrupts();
    int status = EXIT_DONE, results = 0;
    while (status == EXIT_DONE && !lochan_script_finished(script))
        status = run_statement(catalog, args, script, &results);
    restart_progress(false);
    lochan_script_free(script);
    if (status == EXIT_DONE && args->output && results == 0)
        say("notice: no statement gave rows, so %s was not written", args->output);
    return status;
}

/* NULL after saying what is wrong. */
static char *read_text(FILE *file, const char *label) {
    char *text = NULL;
    size_t capacity = 0;
    ssize_t size = getdelim(&text, &capacity, '\0', file);
    if (size < 0 && !feof(file))
        say("error: cannot read %s: %s", label, strerror(errno));
    else if (size > 0 && text[size - 1] == '\0')
        say("error: %s holds a NUL byte, so it is not SQL in UTF-8", label);
    else if (size > 0)
        return text;
    else
        return free(text), need(strdup(""));
    free(text);
    return NULL;
}

char *read_sql(const char *path) {
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    bool named = path && strcmp(path, "-") != 0;
    FILE *file = named ? fopen(path, "r") : stdin;
    if (!file) {
        say("error: cannot open %s: %s", path, strerror(errno));
        return NULL;
    }
    char *text = read_text(file, named ? path : "standard input");
    if (named)
        fclose(file);
    size_t mark = strlen(byte_order_mark);
    if (text && strncmp(text, byte_order_mark, mark) == 0)
        memmove(text, text + mark, strlen(text + mark) + 1);
    return text;
}

int run_sql(lochan_catalog *catalog, const arguments *args) {
    if (args->operands.count)
        return run_script(catalog, args, args->operands.items[0]);
    char *text = read_sql(args->file);
    if (!text)
        return EXIT_ERROR;
    int status = run_script(catalog, args, text);
    free(text);
    return status;
}
