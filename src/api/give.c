#include "api/give.h"

#include "base/memory.h"

#include <lochan/lochan.h>

lochan_status lch_give_text(const char *text, char **out, lochan_error *err) {
    char *copy = NULL;
    if (text) {
        LCH_NEED(copy = lch_alloc(strlen(text) + 1));
        memcpy(copy, text, strlen(text) + 1);
    }
    *out = copy;
    return LOCHAN_OK;
}

lochan_status lch_give_list(const char *const *items, size_t count, char ***out,
                            lochan_error *err) {
    size_t size = (count + 1) * sizeof(char *);
    for (size_t i = 0; i < count; i++)
        size += strlen(items[i]) + 1;
    char **list = lch_alloc(size);
    LCH_NEED(list);
    char *text = (char *)(list + count + 1);
    for (size_t i = 0; i < count; i++) {
        list[i] = text;
        text = stpcpy(text, items[i]) + 1;
    }
    list[count] = NULL;
    *out = list;
    return LOCHAN_OK;
}

lochan_status lch_give_pairs(lch_arena *arena, const lch_options *options, char ***out,
                             lochan_error *err) {
    const char **items;
    LCH_NEW(arena, items, 2 * options->count + 1);
    for (size_t i = 0; i < options->count; i++) {
        items[2 * i] = options->items[i].key;
        items[2 * i + 1] = options->items[i].value;
    }
    return lch_give_list(items, 2 * options->count, out, err);
}

void lochan_free(void *memory) {
    lch_free(memory);
}
