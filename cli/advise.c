#include "advise.h"

#include "script.h"
#include "terminal.h"

#include <stdlib.h>
#include <string.h>

static void add_all(string_list *list, const string_list *from, size_t first) {
    for (size_t i = first; i < from->count; i++)
        list_add(list, from->items[i], strlen(from->items[i]));
}

int run_advise(lochan_catalog *catalog, const arguments *args) {
    if (!suits_output(args))
        return EXIT_USAGE;
    string_list filters = {0};
    if (args->file) {
        char *text = read_sql(args->file);
        if (!text)
            return EXIT_ERROR;
        list_add(&filters, text, strlen(text));
        free(text);
    }
    add_all(&filters, &args->filters, 0);
    add_all(&filters, &args->operands, 1);
    lochan_error error;
    lochan_table *table = NULL;
    struct ArrowArrayStream rows;
    catch_interrupts();
    restart_progress(false);
    bool failed = lochan_table_open(catalog, args->operands.items[0], NULL, &table, &error) ||
                  lochan_table_advise(table, list_items(&filters), &rows, &error);
    int status = failed ? report(&error) : show_rows(catalog, args, &rows);
    restart_progress(false);
    lochan_table_free(table);
    list_free(&filters);
    return status;
}
