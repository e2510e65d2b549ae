/* The names that columns had before, kept in one property as "2=qty,7=a\,b", oldest first. */
#include "engine/evolve.h"

#include <stdlib.h>

static int32_t lasting_id(const lch_table *table, int32_t id) {
    return table->format->lasting_id ? table->format->lasting_id(table, id) : lch_id_to_stored(id);
}

lochan_status lch_note_former_name(lch_transaction *txn, lch_options *properties,
                                   const lch_field *field, lochan_error *err) {
    const char *stored = lch_options_get(&txn->table->properties, LCH_FORMER_NAMES, "");
    const char *earlier = lch_options_get(properties, LCH_FORMER_NAMES, stored);
    lch_buffer text = {0};
    lch_buffer_printf(&text, "%s%s%d=", earlier, *earlier ? "," : "",
                      lasting_id(txn->table, field->id));
    for (const char *at = field->name; *at; at++) {
        if (*at == ',' || *at == '\\')
            lch_buffer_byte(&text, '\\');
        lch_buffer_byte(&text, *at);
    }
    const char *names = lch_buffer_finish(&text, &txn->arena);
    LCH_NEED(names);
    return lch_options_set(properties, &txn->arena, LCH_FORMER_NAMES, names, err);
}

typedef enum { DIFFERENT, SAME_BUT_FOR_CASE, SAME } likeness;

/* Compares the escaped name at `*cursor`, and moves to the next entry. */
static likeness take_name(const char **cursor, const char *name) {
    likeness result = SAME;
    const char *at = *cursor;
    for (; *at && *at != ','; at++) {
        if (*at == '\\' && at[1])
            at++;
        if (*at != *name) {
            char letter[] = {*name, '\0'};
            result = lch_span_is((lch_span){at, 1}, letter) ? LCH_MIN(result, SAME_BUT_FOR_CASE)
                                                            : DIFFERENT;
        }
        if (*name)
            name++;
    }
    *cursor = *at ? at + 1 : at;
    return *name ? DIFFERENT : result;
}

const lch_field *lch_formerly_named(const lch_table *table, const lch_field *parent,
                                    const char *name) {
    const lch_field *found = NULL;
    likeness best = SAME_BUT_FOR_CASE;
    const char *at = lch_options_get(&table->properties, LCH_FORMER_NAMES, "");
    while (*at) {
        char *end;
        long id = strtol(at, &end, 10);
        if (*end != '=')
            break;
        at = end + 1;
        likeness match = take_name(&at, name);
        for (size_t i = 0; match >= best && i < parent->child_count; i++) {
            if (lasting_id(table, parent->children[i].id) == id) {
                found = &parent->children[i];
                best = match;
            }
        }
    }
    return found;
}

lochan_status lch_move_former_names(lch_transaction *txn, const lch_table *before, int32_t from_id,
                                    int32_t to_id, lochan_error *err) {
    const char *at = lch_options_get(&txn->table->properties, LCH_FORMER_NAMES, NULL);
    if (!at || !lch_field_by_id(txn->table->schema, to_id))
        return LOCHAN_OK;
    long from = lasting_id(before, from_id), to = lasting_id(txn->table, to_id);
    lch_buffer text = {0};
    while (*at) {
        char *rest;
        long id = strtol(at, &rest, 10);
        lch_buffer_printf(&text, "%ld", id == from ? to : id);
        at = rest;
        take_name(&at, "");
        lch_buffer_add(&text, rest, (size_t)(at - rest));
    }
    const char *names = lch_buffer_finish(&text, &txn->arena);
    LCH_NEED(names);
    lch_change change = {.operation = LCH_ALTER};
    LCH_TRY(lch_options_set(&change.set_properties, &txn->arena, LCH_FORMER_NAMES, names, err));
    return lch_transaction_apply(txn, &change, err);
}
