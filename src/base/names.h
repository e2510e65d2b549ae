/* A list of names or paths. An arena owns the list, and the texts are borrowed. */
#pragma once

#include "base/arena.h"
#include "base/status.h"

typedef struct {
    const char **items;
    size_t count;
} lch_names;

void lch_names_sort(lch_names *names); /* and drops repeats */
bool lch_names_have(const lch_names *sorted, const char *name);

/* Appends those of `from` that are not in `except`, which is sorted or NULL. */
lochan_status lch_names_add(lch_arena *arena, lch_names *names, const lch_names *from,
                            const lch_names *except, lochan_error *err);
