#include "arguments.h"

#include "terminal.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define ANY (SHELL | SQL | LOAD | ADVISE)

typedef struct {
    const char *name, *value; /* `value` is its name in the help, or NULL for a flag */
    int subcommands;
    const char *help;
    enum { FIELD, FLAG, LIST, SETTING, SETTING_PAIR, LOAD_OPTION, PROPERTY_PAIR } kind;
    size_t offset;     /* FIELD, FLAG, LIST */
    const char *key;   /* in the library, if it is not the name */
    const char *fixed; /* the value that a flag stands for */
} option;

static const option options[] = {
    {"file", "FILE", SQL, "read the statements from FILE; also -f", FIELD,
     offsetof(arguments, file)},
    {"using", "FORMAT", LOAD, "the format of a new table: iceberg (the default) or delta",
     LOAD_OPTION, .key = "format"},
    {"partition-by", "FIELDS", LOAD, "such as \"store_id, day(ts)\"", LOAD_OPTION},
    {"mode", "MODE", LOAD, "append (the default), overwrite or upsert", LOAD_OPTION},
    {"key", "COLUMNS", LOAD, "what an upsert matches on; a Hudi table's record key", LOAD_OPTION},
    {"merge-schema", NULL, LOAD, "add the columns that the table lacks", LOAD_OPTION,
     .fixed = "true"},
    {"property", "KEY=VALUE", LOAD, "set a table property; may repeat", PROPERTY_PAIR},
    {"schema", "COLUMNS", LOAD, "types, such as \"id INT, name STRING\"", LOAD_OPTION},
    {"delimiter", "C", LOAD, "of CSV: one character, or tab", LOAD_OPTION},
    {"encoding", "NAME", LOAD, "of text files (UTF-8)", LOAD_OPTION},
    {"date-format", "PATTERN", LOAD, "such as dd/MM/yyyy", LOAD_OPTION},
    {"decimal-separator", "C", LOAD, "of numbers in CSV: a point or a comma", LOAD_OPTION},
    {"no-header", NULL, LOAD, "the first row of CSV is data", LOAD_OPTION, .key = "header",
     .fixed = "false"},
    {"where", "FILTER", ADVISE, "a filter that queries use; may repeat", LIST,
     offsetof(arguments, filters)},
    {"queries", "FILE", ADVISE, "a file of filters or SELECT statements", FIELD,
     offsetof(arguments, file)},
    {"warehouse", "DIR", ANY, "default $LOCHAN_WAREHOUSE, else ./warehouse", FIELD,
     offsetof(arguments, warehouse)},
    {"catalog", "NAME", ANY, "the catalog's name, also in .pyiceberg.yaml", FIELD,
     offsetof(arguments, catalog)},
    {"set", "KEY=VALUE", ANY, "a catalog property, such as type=hadoop", SETTING_PAIR},
    {"format", "FORMAT", ANY, "table (the default), csv, json or parquet", FIELD,
     offsetof(arguments, format)},
    {"output", "FILE", ANY, "write the result there; the format follows the extension", FIELD,
     offsetof(arguments, output)},
    {"threads", "N", ANY, "default: the cores available", SETTING},
    {"memory-limit", "SIZE", ANY, "such as 512MB; default: half of what is available", SETTING},
    {"help", NULL, ANY, "show this; also -h", FLAG, offsetof(arguments, help)},
    {"version", NULL, ANY, "show the version", FLAG, offsetof(arguments, version)},
};

#define OPTION_COUNT (sizeof options / sizeof options[0])

void print_help(subcommand topic) {
    if (topic == SHELL)
        puts("Lochan reads and writes lakehouse tables.\n\n"
             "Usage:\n"
             "  lochan                       a SQL shell\n"
             "  lochan sql \"STATEMENT; ...\"  run SQL\n"
             "  lochan load TABLE FILE...    put Parquet, CSV or JSON Lines files in a table\n"
             "  lochan advise TABLE ...      say how to partition a table for your queries\n\n"
             "--help after a subcommand says more.");
    else if (topic == SQL)
        puts("Usage: lochan sql [OPTION...] [\"STATEMENT; ...\"]\n\n"
             "Runs the statements in turn, and stops at the first that fails. Without\n"
             "statements or a file, reads them from standard input.");
    else if (topic == ADVISE)
        puts("Usage: lochan advise [OPTION...] TABLE --where FILTER... | --queries FILE\n\n"
             "Samples the table, and ranks ways to partition and sort it for these filters,\n"
             "each with the SQL that applies it. Changes nothing.");
    else
        puts("Usage: lochan load [OPTION...] TABLE FILE...\n\n"
             "Puts the files' rows in the table in one commit. Creates the table and its\n"
             "namespace if need be. A TABLE with a slash is a path.");
    puts("\nOptions:");
    for (const option *o = options; o < options + OPTION_COUNT; o++)
        if (o->subcommands & topic)
            printf("  --%s %-*s %s\n", o->name, 20 - (int)strlen(o->name), o->value ? o->value : "",
                   o->help);
    puts("\nExit status: 0 done, 1 error, 2 wrong usage, 3 conflict with another writer,\n"
         "4 outcome of the commit unknown.");
}

void list_add(string_list *list, const char *text, size_t size) {
    if ((list->count & (list->count + 1)) == 0) /* full at each power of two */
        list->items = need(reallocarray(list->items, 2 * (list->count + 1), sizeof(char *)));
    list->items[list->count++] = need(strndup(text, size));
    list->items[list->count] = NULL;
}

void list_free(string_list *list) {
    for (size_t i = 0; i < list->count; i++)
        free(list->items[i]);
    free(list->items);
    *list = (string_list){0};
}

const char *const *list_items(const string_list *list) {
    static const char *const none[] = {NULL};
    return list->items ? (const char *const *)list->items : none;
}

static void add_pair(string_list *list, const char *key, const char *value) {
    list_add(list, key, strlen(key));
    list_add(list, value, strlen(value));
}

static const char *find_value(const string_list *pairs, const char *key) {
    for (size_t i = pairs->count; i > 0; i -= 2)
        if (strcmp(pairs->items[i - 2], key) == 0)
            return pairs->items[i - 1];
    return NULL;
}

#define refuse(...) (say("error: " __VA_ARGS__), say("lochan --help shows the usage."), false)

static bool store(arguments *args, const option *o, const char *value) {
    if (o->kind == FIELD) {
        if (!*value)
            return refuse("--%s needs a %s, and got empty text", o->name, o->value);
        *(const char **)((char *)args + o->offset) = value;
    } else if (o->kind == FLAG) {
        *(bool *)((char *)args + o->offset) = true;
    } else if (o->kind == LIST) {
        list_add((string_list *)((char *)args + o->offset), value, strlen(value));
    } else if (o->kind == SETTING || o->kind == LOAD_OPTION) {
        add_pair(o->kind == SETTING ? &args->settings : &args->load_options,
                 o->key ? o->key : o->name, value);
    } else {
        size_t key_size = strcspn(value, "=");
        if (key_size == 0 || !value[key_size])
            return refuse("--%s needs KEY=VALUE", o->name);
        string_list *list = o->kind == SETTING_PAIR ? &args->settings : &args->properties;
        list_add(list, value, key_size);
        list_add(list, value + key_size + 1, strlen(value + key_size + 1));
    }
    return true;
}

/* SQL may start with a comment, so a dash alone does not make an option. */
static bool is_option(const char *text) {
    return text[0] == '-' && text[1] && strcspn(text, " \t\n") >= strcspn(text, "=");
}

static bool take_option(arguments *args, int count, char **values, int *at) {
    const char *text = values[*at];
    text = strcmp(text, "-f") == 0 ? "--file" : strcmp(text, "-h") == 0 ? "--help" : text;
    int size = (int)strcspn(text, "=");
    for (const option *o = options; text[1] == '-' && o < options + OPTION_COUNT; o++) {
        if (strncmp(text + 2, o->name, size - 2) != 0 || o->name[size - 2])
            continue;
        if (!(o->subcommands & args->subcommand))
            return refuse("--%s belongs after lochan %s", o->name,
                          o->subcommands == SQL      ? "sql"
                          : o->subcommands == ADVISE ? "advise"
                                                     : "load");
        if (!o->value)
            return text[size] ? refuse("--%s takes no value", o->name)
                              : store(args, o, o->fixed ? o->fixed : "");
        if (!text[size] && *at + 1 == count)
            return refuse("--%s needs a value: %s", o->name, o->value);
        return store(args, o, text[size] ? text + size + 1 : values[++*at]);
    }
    return refuse("unknown option %.*s", size, text);
}

static bool take_operand(arguments *args, const char *text) {
    if (args->subcommand != SHELL)
        list_add(&args->operands, text, strlen(text));
    else if (strcmp(text, "sql") == 0)
        args->subcommand = SQL;
    else if (strcmp(text, "load") == 0)
        args->subcommand = LOAD;
    else if (strcmp(text, "advise") == 0)
        args->subcommand = ADVISE;
    else
        return refuse("unknown subcommand '%s'; there are sql, load and advise", text);
    return true;
}

static bool is_format(const char *name) {
    return strcasecmp(name, "table") == 0 || strcasecmp(name, "csv") == 0 ||
           strcasecmp(name, "json") == 0 || strcasecmp(name, "parquet") == 0;
}

static bool check_load(const arguments *args) {
    const char *mode = find_value(&args->load_options, "mode");
    bool upsert = mode && strcmp(mode, "upsert") == 0;
    if (args->operands.count < 2)
        return refuse("load needs a table and at least one file");
    if (mode && !upsert && strcmp(mode, "append") != 0 && strcmp(mode, "overwrite") != 0)
        return refuse("--mode is append, overwrite or upsert, not '%s'", mode);
    const char *format = find_value(&args->load_options, "format");
    bool has_key = find_value(&args->load_options, "key") != NULL;
    if (upsert ? !has_key : has_key && !(format && strcasecmp(format, "hudi") == 0))
        return refuse("--mode upsert and --key COLUMNS go together, except that --using hudi "
                      "takes a key in any mode");
    return true;
}

/* Operands after the table are further filters of a --where. */
static bool check_advise(const arguments *args) {
    if (!args->operands.count ||
        (!args->filters.count && (!args->file || args->operands.count > 1)))
        return refuse("advise needs a table, and --where FILTER or --queries FILE");
    return true;
}

static bool check(const arguments *args) {
    if (args->format && !is_format(args->format))
        return refuse("--format is table, csv, json or parquet, not '%s'", args->format);
    if (args->subcommand == ADVISE)
        return check_advise(args);
    if (args->output && args->subcommand != SQL)
        return refuse("--output saves the result of a query, so it needs lochan sql");
    if (args->subcommand == SQL && args->operands.count + (args->file != NULL) > 1)
        return refuse("give the statements once: as one quoted argument, or with -f FILE");
    return args->subcommand != LOAD || check_load(args);
}

/* A warehouse that is named alone has its own catalog, whatever the configuration says. */
static void apply_warehouse(arguments *args) {
    if (!args->catalog && !find_value(&args->settings, "uri")) {
        add_pair(&args->settings, "uri", "");
        if (!find_value(&args->settings, "type"))
            add_pair(&args->settings, "type", "sql");
    }
    add_pair(&args->settings, "warehouse", args->warehouse);
}

bool parse_arguments(int count, char **values, arguments *out) {
    *out = (arguments){.subcommand = SHELL};
    bool options_ended = false;
    for (int at = 1; at < count; at++) {
        if (!options_ended && strcmp(values[at], "--") == 0)
            options_ended = true;
        else if (!options_ended && is_option(values[at]) ? !take_option(out, count, values, &at)
                                                         : !take_operand(out, values[at]))
            return false;
    }
    if (out->warehouse)
        apply_warehouse(out);
    return out->help || out->version || check(out);
}

void free_arguments(arguments *args) {
    list_free(&args->operands);
    list_free(&args->filters);
    list_free(&args->settings);
    list_free(&args->load_options);
    list_free(&args->properties);
}
