/* The lochan command. */
#include "advise.h"
#include "script.h"
#include "shell.h"
#include "terminal.h"

#include <signal.h>
#include <stdio.h>
#include <unistd.h>

static int run_load(lochan_catalog *catalog, const arguments *args) {
    const char *const *operands = list_items(&args->operands);
    lochan_error error;
    char *summary;
    catch_interrupts();
    restart_progress(false);
    if (lochan_load_files(catalog, operands[0], operands + 1, list_items(&args->load_options),
                          list_items(&args->properties), &summary, &error))
        return report(&error);
    say("%s", summary ? summary : "Loaded");
    lochan_free(summary);
    return EXIT_DONE;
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
    int status;
    if (args->subcommand == LOAD)
        status = run_load(catalog, args);
    else if (args->subcommand == ADVISE)
        status = run_advise(catalog, args);
    else if (args->subcommand == SHELL && isatty(STDIN_FILENO))
        status = run_shell(catalog, args);
    else
        status = run_sql(catalog, args);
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
