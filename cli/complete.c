#include "complete.h"

#include "terminal.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

bool is_name_byte(char byte) {
    return isalnum((unsigned char)byte) || byte == '_' || byte == '.' || (byte & 0x80);
}

/* A name that would need quotes, or could steer the terminal, is not offered. */
static void offer(string_list *out, const char *prefix, const char *candidate) {
    for (const char *at = candidate; *at; at++)
        if (!is_name_byte(*at) || (at[0] == '\xc2' && (unsigned char)at[1] < 0xa0))
            return;
    if (strncasecmp(candidate, prefix, strlen(prefix)) == 0)
        list_add(out, candidate, strlen(candidate));
}

static void offer_names(string_list *out, const char *prefix, const char *before, char **names,
                        const char *after) {
    for (char **name = names; *name; name++) {
        char *full;
        need(asprintf(&full, "%s%s%s", before, *name, after) < 0 ? NULL : full);
        offer(out, prefix, full);
        free(full);
    }
    lochan_free(names);
}

static void offer_tables(lochan_catalog *catalog, const char *prefix, string_list *out) {
    const char *dot = strrchr(prefix, '.');
    char *before = need(strndup(prefix, dot ? dot - prefix + 1 : 0));
    char *parent = dot ? need(strndup(prefix, dot - prefix)) : NULL;
    char **names;
    if (lochan_namespace_list(catalog, parent, &names, NULL) == LOCHAN_OK)
        offer_names(out, prefix, "", names, ".");
    if (lochan_namespace_tables(catalog, parent, &names, NULL) == LOCHAN_OK)
        offer_names(out, prefix, before, names, "");
    free(parent);
    free(before);
}

static void offer_columns(lochan_catalog *catalog, const char *name, const char *prefix,
                          string_list *out) {
    lochan_table *table;
    struct ArrowSchema schema;
    if (lochan_table_open(catalog, name, NULL, &table, NULL) != LOCHAN_OK)
        return;
    if (lochan_table_schema(table, &schema, NULL) == LOCHAN_OK) {
        for (int64_t i = 0; i < schema.n_children; i++)
            offer(out, prefix, schema.children[i]->name);
        schema.release(&schema);
    }
    lochan_table_free(table);
}

static bool precedes_table(const char *word) {
    static const char *const words[] = {"FROM", "INTO", "UPDATE", "TABLE", "USING", "OPTIMIZE"};
    for (size_t i = 0; i < sizeof words / sizeof words[0]; i++)
        if (strcasecmp(word, words[i]) == 0)
            return true;
    return false;
}

static int compare_texts(const void *a, const void *b) {
    return strcmp(*(char *const *)a, *(char *const *)b);
}

void find_completions(lochan_catalog *catalog, const char *statement, const char *prefix,
                      string_list *out) {
    string_list found = {0};
    offer_tables(catalog, prefix, &found);
    char *words = need(strdup(statement)), *rest = NULL;
    const char *previous = "";
    for (char *word = words; (word = strtok_r(word, " \t\n(),;", &rest)); word = NULL) {
        if (precedes_table(previous))
            offer_columns(catalog, word, prefix, &found);
        previous = word;
    }
    free(words);
    for (const char *const *keyword = lochan_sql_keywords(); *prefix && *keyword; keyword++)
        offer(&found, prefix, *keyword);

    if (found.count)
        qsort(found.items, found.count, sizeof *found.items, compare_texts);
    for (size_t i = 0; i < found.count; i++)
        if (i == 0 || strcmp(found.items[i], found.items[i - 1]) != 0)
            list_add(out, found.items[i], strlen(found.items[i]));
    list_free(&found);
}
