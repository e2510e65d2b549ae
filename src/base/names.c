#include "base/names.h"

#include <stdlib.h>
#include <string.h>

static int compare_names(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

void lch_names_sort(lch_names *names) {
    if (!names->count)
        return;
    qsort((void *)names->items, names->count, sizeof *names->items, compare_names);
    size_t kept = 1;
    for (size_t i = 1; i < names->count; i++)
        if (strcmp(names->items[i], names->items[kept - 1]) != 0)
            names->items[kept++] = names->items[i];
    names->count = kept;
}

bool lch_names_have(const lch_names *sorted, const char *name) {
    return sorted->count && bsearch((const void *)&name, (const void *)sorted->items, sorted->count,
                                    sizeof *sorted->items, compare_names);
}

lochan_status lch_names_add(lch_arena *arena, lch_names *names, const lch_names *from,
                            const lch_names *except, lochan_error *err) {
    for (size_t i = 0; i < from->count; i++)
        if (!except || !lch_names_have(except, from->items[i]))
            LCH_PUSH(arena, names->items, names->count, from->items[i]);
    return LOCHAN_OK;
}
