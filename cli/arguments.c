#include "arguments.h"

#include "terminal.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define ANY (SHELL | SQL | LOAD | ADVISE | REPORT | CONVERT)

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
    {"using", "FORMAT", LOAD, "of a new table: iceberg (the default), delta, hudi or hive",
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
    {"where", "FILTER", ADVISE | REPORT, "a filter that queries use", LIST,
     offsetof(arguments, filters)},
    {"queries", "FILE", ADVISE, "a file of filters or SELECT statements", FIELD,
     offsetof(arguments, file)},
    {"to", "FORMAT", CONVERT, "iceberg or delta", FIELD, offsetof(arguments, to)},
    {"as", "NAME", CONVERT, "the new table's name or path; default: beside the data", FIELD,
     offsetof(arguments, as)},
    {"warehouse", "DIR", ANY, "default $LOCHAN_WAREHOUSE, else ./warehouse", FIELD,
     offsetof(arguments, warehouse)},
    {"catalog", "NAME", ANY, "the catalog's name, also in .pyiceberg.yaml", FIELD,
     offsetof(arguments, catalog)},
    {"set", "KEY=VALUE", ANY, "a catalog property, such as type=hadoop", SETTING_PAIR},
    {"format", "FORMAT", ANY, "table (the default), csv, json or parquet", FIELD,
     offsetof(arguments, format)},
    {"output", "FILE", ANY, "write the result there; the format follows the extension", FIELD,
     offsetof(arguments, output)},
    {"escape-formulas", NULL, ANY, "in CSV, keep text from being read as a spreadsheet formula",
     SETTING, .fixed = "true"},
    {"threads", "N", ANY, "default: the cores available", SETTING},
    {"memory-limit", "SIZE", ANY, "such as 512MB; default: half of what is available", SETTING},
    {"help", NULL, ANY, "show this; also -h", FLAG, offsetof(arguments, help)},
    {"version", NULL, ANY, "show the version", FLAG, offsetof(arguments, version)},
};

#define OPTION_COUNT (sizeof options / sizeof options[0])

static const struct {
    subcommand subcommand;
    const char *name, *operands, *purpose, *details;
} subcommands[] = {
    {SQL, "sql", "[\"STATEMENT; ...\"]", "run SQL",
     "Runs the statements in turn, and stops at the first that fails. Without\n"
     "statements or a file, reads them from standard input."},
    {LOAD, "load", "TABLE FILE...", "put Parquet, CSV or JSON Lines files in a table",
     "Puts the files' rows in the table in one commit. Creates the table and its\n"
     "namespace if need be. A TABLE with a slash is a path."},
    {ADVISE, "advise", "TABLE --where FILTER...", "say how to partition a table for your queries",
     "Samples the table, and ranks ways to partition and sort it for these filters,\n"
     "each with the SQL that applies it. Changes nothing."},
    {REPORT, "report", "TABLE --output FILE.html", "draw a table's partitions, files and history",
     "Writes one HTML page about the table. With --where, it shows which partitions\n"
     "that filter reads."},
    {CONVERT, "convert", "TABLE --to FORMAT", "give a table's files another format's metadata",
     "Makes an Iceberg or Delta table over the same data files, with no copy. The\n"
     "two tables do not follow each other's later writes."},
};

#define SUBCOMMAND_COUNT (sizeof subcommands / sizeof subcommands[0])

/* The first of those in a set, which holds more than the shell. */
static size_t first_subcommand(int set) {
    size_t index = 0;
    while (index + 1 < SUBCOMMAND_COUNT && !(subcommands[index].subcommand & set))
        index++;
    return index;
}

static void print_overview(void) {
    puts("Lochan reads and writes lakehouse tables.\n\nUsage:");
    printf("  %-39s %s\n", "lochan", "a SQL shell");
    for (size_t i = 0; i < SUBCOMMAND_COUNT; i++)
        printf("  lochan %s %-*s %s\n", subcommands[i].name, 31 - (int)strlen(subcommands[i].name),
               subcommands[i].operands, subcommands[i].purpose);
    puts("\n--help after a subcommand says more.");
}

void print_help(subcommand topic) {
    size_t index = first_subcommand(topic);
    if (topic == SHELL)
        print_overview();
    else
        printf("Usage: lochan %s [OPTION...] %s\n\n%s\n", subcommands[index].name,
               subcommands[index].operands, subcommands[index].details);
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
                          subcommands[first_subcommand(o->subcommands)].name);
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
    if (args->subcommand != SHELL) {
        list_add(&args->operands, text, strlen(text));
        return true;
    }
    for (size_t i = 0; i < SUBCOMMAND_COUNT; i++)
        if (strcmp(text, subcommands[i].name) == 0)
            args->subcommand = subcommands[i].subcommand;
    return args->subcommand != SHELL ||
           refuse("unknown subcommand '%s'; there are sql, load, advise, report and convert", text);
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

static bool check_report(const arguments *args) {
    if (args->operands.count != 1 || !args->output)
        return refuse("report needs one table, and --output FILE.html");
    return args->filters.count < 2 ||
           refuse("report takes one --where; join filters with AND or OR");
}

static bool check(const arguments *args) {
    if (args->format && !is_format(args->format))
        return refuse("--format is table, csv, json or parquet, not '%s'", args->format);
    if (args->subcommand == ADVISE)
        return check_advise(args);
    if (args->subcommand == REPORT)
        return check_report(args);
    if (args->subcommand == CONVERT && (args->operands.count != 1 || !args->to))
        return refuse("convert needs one table, and --to iceberg or --to delta");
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
