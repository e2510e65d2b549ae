/* The lochan command. */
#include "advise.h"
#include "script.h"
#include "shell.h"
#include "terminal.h"

#include <signal.h>
#include <stdio.h>
#include <unistd.h>

/* Says how a call went that gives a summary. */
static int conclude(lochan_status status, char **summary, const lochan_error *error) {
    if (status)
        return report(error);
    say("%s", *summary ? *summary : "Done");
    lochan_free(*summary);
    return EXIT_DONE;
}

static int run_load(lochan_catalog *catalog, const arguments *args) {
    const char *const *operands = list_items(&args->operands);
    lochan_error error;
    char *summary;
    return conclude(lochan_load_files(catalog, operands[0], operands + 1,
                                      list_items(&args->load_options),
                                      list_items(&args->properties), &summary, &error),
                    &summary, &error);
}

static int run_convert(lochan_catalog *catalog, const arguments *args) {
    const char *options[] = {args->as ? "as" : NULL, args->as, NULL};
    lochan_error error;
    char *summary;
    return conclude(
        lochan_convert(catalog, args->operands.items[0], args->to, options, &summary, &error),
        &summary, &error);
}

static int run_report(lochan_catalog *catalog, const arguments *args) {
    const char *filter = list_items(&args->filters)[0];
    const char *options[] = {filter ? "filter" : NULL, filter, NULL};
    lochan_error error;
    lochan_table *table = NULL;
    bool failed = lochan_table_open(catalog, args->operands.items[0], NULL, &table, &error) ||
                  lochan_table_report(table, args->output, options, &error);
    lochan_table_free(table);
    if (failed)
        return report(&error);
    say("Wrote %s", args->output);
    return EXIT_DONE;
}

static int run_subcommand(lochan_catalog *catalog, const arguments *args) {
    if (args->subcommand == SHELL && isatty(STDIN_FILENO))
        return run_shell(catalog, args);
    if (args->subcommand == SHELL || args->subcommand == SQL)
        return run_sql(catalog, args);
    if (args->subcommand == ADVISE)
        return run_advise(catalog, args);
    catch_interrupts();
    restart_progress(false);
    if (args->subcommand == LOAD)
        return run_load(catalog, args);
    return args->subcommand == REPORT ? run_report(catalog, args) : run_convert(catalog, args);
}

static int run(const arguments *args) {
    if (args->help || args->version) {
        if (args->help)
            print_help(args->subcommand);
        else
            printf("lochan %s\n", lochan_version());
        return EXIT_DONE;
    }
    lochan_error error;
    lochan_catalog *catalog;
    if (lochan_catalog_open(args->catalog, list_items(&args->settings), &catalog, &error)) {
        int status = report(&error);
        return error.status == LOCHAN_INVALID ? EXIT_USAGE : status;
    }
    watch(catalog);
    int status = run_subcommand(catalog, args);
    lochan_catalog_free(catalog);
    return status;
}

int main(int count, char **values) {
    setvbuf(stderr, NULL, _IOLBF, 0);
    signal(SIGXFSZ, SIG_IGN); /* so that a write past the limit fails, and is cleaned up */
    arguments args;
    int status = parse_arguments(count, values, &args) ? run(&args) : EXIT_USAGE;
    free_arguments(&args);
    /* Ending by the signal tells a calling script to stop too. */
    if (status == EXIT_ERROR && caught_signal())
        raise(caught_signal());
    return status;
}
