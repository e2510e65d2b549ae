/* The command line. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef enum { SHELL = 1, SQL = 2, LOAD = 4, ADVISE = 8, REPORT = 16, CONVERT = 32 } subcommand;

/* Strings that the list owns, ended by NULL. */
typedef struct {
    char **items;
    size_t count;
} string_list;

void list_add(string_list *list, const char *text, size_t size);
void list_free(string_list *list);

/* The strings as the library takes them, also when there are none. */
const char *const *list_items(const string_list *list);

typedef struct {
    subcommand subcommand;
    bool help, version;
    const char *warehouse, *catalog, *format, *output, *file, *to, *as;
    string_list operands, filters;
    string_list settings, load_options, properties; /* keys and values in turn */
} arguments;

/* False after saying what is wrong. Free the arguments in either case. */
bool parse_arguments(int count, char **values, arguments *out);
void free_arguments(arguments *args);

void print_help(subcommand topic);
