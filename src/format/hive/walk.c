#include "format/hive/walk.h"

#include "format/hive/values.h"

/* A folder on the way. It is a copy, since the table's own listing must not change. */
typedef struct {
    lch_hive_folder folder;
    lch_value *values;
    bool excluded;
} stop;

typedef struct {
    lch_context *ctx;
    lch_arena *arena;
    const lch_table *table;
    const lch_hive_state *state;
    const lch_plan *plan;
    lch_names unpublished; /* paths that storage may show, and that count otherwise or not */
    const lch_names *ways; /* if set, the only partitions to enter, at every depth; sorted */
    stop *stops;
    size_t stop_count;
    lch_hive_leaves *out;
} walker;

static bool may_match(const walker *self, const lch_value *values, size_t known) {
    const lch_spec *spec = self->table->spec;
    lch_residual residual = self->plan ? lch_filter_whole(self->plan->filter) : 0;
    lch_bounds bounds[LCH_MAX_PARTITION_FIELDS];
    for (size_t i = 0; residual && i < spec->count; i++) {
        if (spec->fields[i].derived)
            bounds[i] = lch_derived_bounds(&self->state->derivations, spec, i, values, known);
        else
            bounds[i] =
                i < known ? lch_bounds_of_value(spec->fields[i].type, &values[i]) : (lch_bounds){0};
    }
    return !residual ||
           lch_pruner_judge(self->plan->partition_pruners[0], bounds, &residual) != LCH_NONE;
}

/* `counts` is whether a data file at that place would be the table's. */
static lochan_status note_misfit(const walker *self, const char *file, bool counts,
                                 lochan_error *err) {
    if (!counts) {
        self->out->misfit = file;
        return LOCHAN_OK;
    }
    lch_buffer text = {0};
    for (size_t i = 0; i < lch_hive_depth(self->table); i++)
        lch_buffer_printf(&text, "%s%s %s", i ? ", " : "", self->table->spec->fields[i].name,
                          lch_type_name(self->table->spec->fields[i].type).text);
    const char *columns = lch_buffer_finish(&text, self->arena);
    LCH_NEED(columns);
    return lch_fail(err, LOCHAN_INVALID,
                    "%s does not fit %s, which is partitioned by (%s): move it away%s", file,
                    self->table->label, columns,
                    self->state->declared ? "" : ", or open the table again");
}

static lochan_status note_stray_folder(const walker *self, const lch_hive_folder *folder,
                                       bool counts, lochan_error *err) {
    const char *file;
    if (!counts && self->out->misfit)
        return LOCHAN_OK;
    LCH_TRY(lch_hive_first_file(self->ctx, self->arena, folder, &file, err));
    if (!file || lch_names_have(&self->unpublished, file))
        return LOCHAN_OK;
    return note_misfit(self, file, counts, err);
}

static lochan_status enter(walker *self, const stop *parent, const lch_hive_folder *child,
                           size_t depth, lochan_error *err) {
    const lch_spec *spec = self->table->spec;
    stop next = {*child, .excluded = parent->excluded};
    LCH_NEED(next.values =
                 lch_arena_copy(self->arena, parent->values, spec->count * sizeof *next.values));
    lochan_status status = LOCHAN_INVALID;
    if (lch_span_is(lch_span_of(child->column), spec->fields[depth].name))
        status = lch_hive_value(self->arena, spec->fields[depth].type, child->value,
                                &next.values[depth], err);
    bool registers = self->table->can.register_partitions;
    if (status == LOCHAN_NO_MEMORY)
        return status;
    if (self->ways) {
        const char *name = "";
        if (status == LOCHAN_OK)
            LCH_TRY(lch_hive_partition_name(self->arena, spec, depth + 1, next.values, &name, err));
        if (!lch_names_have(self->ways, name))
            return LOCHAN_OK;
    }
    /* A type that was inferred for one query need not fit the folders that it excludes. */
    if (status != LOCHAN_OK && (registers || !next.excluded))
        return note_stray_folder(self, child, !registers, err);
    if (status != LOCHAN_OK)
        next.values[depth] = (lch_value){0};
    next.excluded = next.excluded || !may_match(self, next.values, depth + 1);
    if (!next.excluded || self->plan->tally_all)
        LCH_PUSH(self->arena, self->stops, self->stop_count, next);
    return LOCHAN_OK;
}

static lochan_status list_stops(const walker *self, lochan_error *err) {
    lch_hive_folder **folders;
    LCH_NEW(self->arena, folders, self->stop_count);
    for (size_t i = 0; i < self->stop_count; i++)
        folders[i] = &self->stops[i].folder;
    return lch_hive_list(self->ctx, self->arena, folders, self->stop_count, err);
}

static lochan_status step_down(walker *self, size_t depth, lochan_error *err) {
    const stop *above = self->stops;
    size_t count = self->stop_count;
    self->stops = NULL;
    self->stop_count = 0;
    for (const stop *parent = above; count && parent < above + count; parent++) {
        if (parent->folder.file_count && !parent->excluded)
            LCH_TRY(note_misfit(self, parent->folder.files[0].path,
                                !self->table->can.register_partitions, err));
        for (size_t i = 0; i < parent->folder.child_count; i++)
            LCH_TRY(enter(self, parent, &parent->folder.children[i], depth, err));
    }
    return LOCHAN_OK;
}

static lochan_status add_leaf(const walker *self, lch_hive_leaf leaf, lochan_error *err) {
    const lch_spec *spec = self->table->spec;
    size_t depth = lch_hive_depth(self->table);
    for (size_t i = depth; i < spec->count; i++)
        leaf.values[i] =
            lch_derived_bounds(&self->state->derivations, spec, i, leaf.values, depth).min;
    if (leaf.file_count)
        LCH_PUSH(self->arena, self->out->leaves, self->out->count, leaf);
    return LOCHAN_OK;
}

static lochan_status arrive(const walker *self, const stop *last, lochan_error *err) {
    const lch_hive_folder *folder = &last->folder;
    lch_hive_leaf leaf = {.values = last->values, .excluded = last->excluded};
    LCH_TRY(lch_hive_partition_name(self->arena, self->table->spec, lch_hive_depth(self->table),
                                    leaf.values, &leaf.name, err));
    leaf.registered = !self->table->can.register_partitions ||
                      lch_names_have(&self->state->registered, leaf.name);
    for (size_t i = 0; !leaf.excluded && i < folder->child_count; i++)
        LCH_TRY(note_stray_folder(self, &folder->children[i], leaf.registered, err));
    lch_hive_file *files;
    LCH_NEW(self->arena, files, folder->file_count);
    for (size_t i = 0; i < folder->file_count; i++)
        if (!lch_names_have(&self->unpublished, folder->files[i].path))
            files[leaf.file_count++] = folder->files[i];
    leaf.files = files;
    return add_leaf(self, leaf, err);
}

static lochan_status list_unpublished(walker *self, lochan_error *err) {
    lch_names *paths = &self->unpublished;
    LCH_TRY(lch_names_add(self->arena, paths, &self->state->removed, NULL, err));
    for (size_t i = 0; i < self->state->added_count; i++)
        LCH_PUSH(self->arena, paths->items, paths->count, self->state->added[i].path);
    lch_names_sort(paths);
    return LOCHAN_OK;
}

static lochan_status walk_storage(walker *self, lochan_error *err) {
    LCH_TRY(list_unpublished(self, err));
    stop root = {self->state->seen ? *self->state->seen : (lch_hive_folder){self->table->location}};
    LCH_NEW(self->arena, root.values, self->table->spec->count);
    LCH_PUSH(self->arena, self->stops, self->stop_count, root);
    LCH_TRY(list_stops(self, err));
    for (size_t depth = 0; depth < lch_hive_depth(self->table); depth++) {
        LCH_TRY(step_down(self, depth, err));
        LCH_TRY(list_stops(self, err));
    }
    for (size_t i = 0; i < self->stop_count; i++)
        LCH_TRY(arrive(self, &self->stops[i], err));
    return LOCHAN_OK;
}

static lochan_status add_staged(const walker *self, const lch_hive_new_file *added,
                                lochan_error *err) {
    lch_hive_file *file;
    LCH_NEW(self->arena, file, 1);
    *file = (lch_hive_file){added->path, added->bytes, added->rows};
    lch_hive_leaf leaf = {added->partition, .registered = true, .files = file, .file_count = 1};
    LCH_TRY(lch_hive_partition_values(self->arena, self->table, leaf.name, &leaf.values, err));
    return add_leaf(self, leaf, err);
}

lochan_status lch_hive_walk(lch_context *ctx, lch_arena *arena, const lch_table *table,
                            const lch_plan *plan, lch_hive_leaves *out, lochan_error *err) {
    const lch_hive_state *state = lch_hive_state_of(table);
    walker self = {ctx, arena, table, state, plan, .out = out};
    *out = (lch_hive_leaves){0};
    if (!state->emptied)
        LCH_TRY(walk_storage(&self, err));
    for (size_t i = 0; i < state->added_count; i++)
        LCH_TRY(add_staged(&self, &state->added[i], err));
    return LOCHAN_OK;
}

lochan_status lch_hive_walk_to(lch_context *ctx, lch_arena *arena, const lch_table *table,
                               const lch_names *partitions, lch_hive_leaves *out,
                               lochan_error *err) {
    lch_names ways = {0};
    LCH_TRY(lch_names_add(arena, &ways, partitions, NULL, err));
    for (size_t i = 0; i < partitions->count; i++) {
        const char *name = partitions->items[i], *above;
        for (const char *end = strchr(name, '/'); end; end = strchr(end + 1, '/')) {
            LCH_NEED(above = lch_arena_text(arena, (lch_span){name, (size_t)(end - name)}));
            LCH_PUSH(arena, ways.items, ways.count, above);
        }
    }
    lch_names_sort(&ways);
    walker self = {ctx, arena, table, lch_hive_state_of(table), .ways = &ways, .out = out};
    *out = (lch_hive_leaves){0};
    return ways.count ? walk_storage(&self, err) : LOCHAN_OK;
}

lochan_status lch_hive_live_files(lch_context *ctx, lch_arena *arena, const lch_table *table,
                                  lch_names *out, lochan_error *err) {
    lch_hive_leaves found;
    LCH_TRY(lch_hive_walk(ctx, arena, table, NULL, &found, err));
    for (size_t i = 0; i < found.count; i++)
        for (size_t k = 0; found.leaves[i].registered && k < found.leaves[i].file_count; k++)
            LCH_PUSH(arena, out->items, out->count, found.leaves[i].files[k].path);
    return LOCHAN_OK;
}
