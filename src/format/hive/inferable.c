#include "format/hive/inferable.h"

#include "format/hive/values.h"
#include "format/hive/walk.h"

static lochan_status guess_column(lch_arena *arena, const lch_names *partitions, size_t index,
                                  lch_hive_guess *out, lochan_error *err) {
    *out = (lch_hive_guess){0};
    for (size_t i = 0; i < partitions->count; i++) {
        const char *name = partitions->items[i];
        for (size_t skipped = 0; skipped < index; skipped++)
            name += strcspn(name, "/") + 1;
        lch_hive_folder folder = {0};
        LCH_TRY(lch_hive_read_name(arena, (lch_span){name, strcspn(name, "/")}, &folder, err));
        LCH_TRY(lch_hive_guess_add(out, folder.value, err));
    }
    return LOCHAN_OK;
}

/* Unless the guess is from all folders, it is from new ones, beside old ones that tell the type. */
static bool tells_type(const lch_hive_guess *guess, bool from_all, lch_type type) {
    if (!from_all && (type.kind == LCH_STRING || !guess->has_values))
        return true;
    lch_type guessed = lch_hive_guess_type(guess);
    return guess->has_values &&
           (lch_type_equal(type, guessed) || (lch_is_integer(type) && lch_is_integer(guessed)));
}

static lochan_status list_partitions(lch_context *ctx, lch_arena *arena, const lch_table *staged,
                                     bool all, lch_names *out, lochan_error *err) {
    const lch_hive_state *state = lch_hive_state_of(staged);
    lch_hive_leaves found = {0};
    if (all)
        LCH_TRY(lch_hive_walk(ctx, arena, staged, NULL, &found, err));
    for (size_t i = 0; i < found.count; i++)
        LCH_PUSH(arena, out->items, out->count, found.leaves[i].name);
    for (size_t i = 0; !all && i < state->added_count; i++)
        LCH_PUSH(arena, out->items, out->count, state->added[i].partition);
    return LOCHAN_OK;
}

lochan_status lch_hive_is_inferable(lch_context *ctx, lch_arena *arena, const lch_table *staged,
                                    bool *out, lochan_error *err) {
    const lch_hive_state *state = lch_hive_state_of(staged);
    *out = !staged->properties.count && (state->added_count || !state->redefined);
    for (size_t i = 0; i < staged->schema->child_count; i++)
        *out &= !staged->schema->children[i].generated;
    if (!*out)
        return LOCHAN_OK;
    bool all = state->emptied || state->removed.count;
    lch_names partitions = {0};
    LCH_TRY(list_partitions(ctx, arena, staged, all, &partitions, err));
    *out = !all || partitions.count;
    for (size_t i = 0; *out && i < lch_hive_depth(staged); i++) {
        lch_hive_guess guess;
        LCH_TRY(guess_column(arena, &partitions, i, &guess, err));
        *out = tells_type(&guess, all, staged->spec->fields[i].type);
    }
    return LOCHAN_OK;
}
