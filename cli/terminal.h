/* Standard error, progress and Ctrl-C. */
#pragma once

#include <lochan/lochan.h>

enum { EXIT_DONE, EXIT_ERROR, EXIT_USAGE, EXIT_CONFLICT, EXIT_UNKNOWN };

/* Writes a line to standard error. Control characters in it are shown, not obeyed. */
__attribute__((format(printf, 1, 2))) void say(const char *format, ...);

/* Says what failed, and gives the exit status for it. */
int report(const lochan_error *error);

/* Returns `memory`, or exits if it is NULL. */
void *need(void *memory);

/* Shows the catalog's notices and progress, and lets Ctrl-C cancel its calls. */
void watch(lochan_catalog *catalog);

/* Call this before each statement. Progress is held back while results go to a terminal. */
void restart_progress(bool results_on_terminal);

/* From now on a first Ctrl-C or SIGTERM cancels cleanly, and a second ends the process. */
void catch_interrupts(void);
int caught_signal(void); /* 0 if none since catch_interrupts */
