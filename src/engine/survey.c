#include "engine/survey.h"

#include "base/map.h"
#include "base/tasks.h"
#include "engine/evolve.h"
#include "engine/foreign_file.h"
#include "engine/storable.h"
#include "table/file_scan.h"

/* A column of the table, or one that only files have. */
typedef struct column {
    lch_stored_name stored; /* first, so that its children lead to their columns */
    const lch_field *field; /* NULL if the table lacks it */
    int32_t id_in_files;    /* LCH_NO_ID until a file gives one */
    lch_map by_name;        /* its members, in files without ids */
    struct column *unused;  /* stands for all members that the table lacks, in files with ids */
} column;

typedef struct {
    lch_context *ctx;
    const lch_survey_request *request;
    lch_slice *const *slices;
    lch_survey *out;
    bool has_old_specs;

    pthread_mutex_t lock; /* of all below, and of out->adoption */
    lch_arena *arena;
    column root;
    lch_map by_source_id, by_file_id;
    int32_t last_id;
} surveyor;

/* One file, while the lock is held. */
typedef struct {
    surveyor *all;
    const lch_parquet_file *file;
    const lch_slice *slice;
    bool has_ids;
    lch_column_stats *stats;
    size_t stat_count;
} visit;

/* Keeps the first reason. */
static lochan_status object(const visit *self, const char **against, const char *name,
                            const char *what, lochan_error *err) {
    if (!*against)
        LCH_NEED(*against = lch_arena_printf(self->all->arena, "column %s of %s %s", name,
                                             self->slice->path, what));
    return LOCHAN_OK;
}

static lochan_status refuse(const visit *self, const lch_field *field, const char *what,
                            lochan_error *err) {
    return lch_fail(err, LOCHAN_UNSUPPORTED, "column %s of %s %s; " LCH_COPY_INSTEAD, field->name,
                    self->slice->path, what, self->all->request->target->name);
}

/* A map's key and value lie under a struct that no format names. */
static const lch_field *holder_of(const lch_field *field) {
    return field && field->type.kind == LCH_MAP ? field->children : field;
}

static lochan_status add_column(surveyor *all, column *parent, const lch_field *field, column **out,
                                lochan_error *err) {
    LCH_NEW(all->arena, *out, 1);
    (*out)->field = field;
    LCH_PUSH(all->arena, parent->stored.children, parent->stored.child_count, &(*out)->stored);
    return LOCHAN_OK;
}

static lochan_status add_table_columns(surveyor *all, column *parent, lochan_error *err) {
    const lch_field *holder = holder_of(parent->field);
    for (size_t i = 0; i < holder->child_count; i++) {
        column *child;
        LCH_TRY(add_column(all, parent, &holder->children[i], &child, err));
        LCH_NEED(
            lch_map_put(&all->by_source_id, all->arena, LCH_BYTES_AT(&child->field->id), child));
        LCH_TRY(add_table_columns(all, child, err));
    }
    return LOCHAN_OK;
}

/* `*found` is NULL for a column that the table lacks, and is then set. */
static lochan_status note_name(const visit *self, column *parent, const char *name, column **found,
                               lochan_error *err) {
    surveyor *all = self->all;
    column *owner = lch_map_get(&parent->by_name, lch_span_of(name));
    LCH_TRY(object(self, &all->out->adoption.against_ids, name, "has no field id", err));
    if (owner && (*found ? owner != *found : owner->field != NULL))
        LCH_TRY(object(self, &all->out->adoption.against_mapping, name,
                       "is another column than in other files", err));
    if (owner) {
        *found = *found ? *found : owner;
        return LOCHAN_OK;
    }
    if (!*found)
        LCH_TRY(add_column(all, parent, NULL, found, err));
    LCH_NEED(name = lch_arena_string(all->arena, name));
    LCH_PUSH(all->arena, (*found)->stored.names, (*found)->stored.name_count, name);
    return LCH_GOT(lch_map_put(&parent->by_name, all->arena, lch_span_of(name), *found));
}

static lochan_status note_id(const visit *self, const lch_field *stored, bool is_member,
                             column *found, lochan_error *err) {
    surveyor *all = self->all;
    lch_adoption *adoption = &all->out->adoption;
    const column *owner = lch_map_get(&all->by_file_id, LCH_BYTES_AT(&stored->id));
    const char *problem = NULL;
    if (stored->id == LCH_NO_ID)
        problem = "has no field id, though others there have one";
    else if (found->field ? (owner || found->id_in_files != LCH_NO_ID) && owner != found
                          : owner && owner->field)
        problem = "has another field id than in other files";
    all->last_id = LCH_MAX(all->last_id, stored->id);
    if (problem && is_member)
        LCH_TRY(object(self, &adoption->against_ids, stored->name, problem, err));
    if (problem)
        return object(self, &adoption->against_mapping, stored->name, problem, err);
    found->id_in_files = stored->id;
    return LCH_GOT(owner ||
                   lch_map_put(&all->by_file_id, all->arena, LCH_BYTES_AT(&stored->id), found));
}

static bool is_partitioned_by(const lch_spec *spec, int32_t id) {
    for (size_t i = 0; i < spec->count; i++)
        if (spec->fields[i].source_id == id)
            return true;
    return false;
}

/* Going by name, a column that was dropped would come back with the next one of its name. */
static lochan_status check_name(const visit *self, const lch_field *parent, const char *name,
                                const lch_field *field, lochan_error *err) {
    const char **against = &self->all->out->adoption.against_names;
    if (field && strcmp(field->name, name) == 0)
        return LOCHAN_OK;
    const lch_survey_request *request = self->all->request;
    int namesake = lch_field_child(parent, name);
    if (!field && request->source->match_by_name &&
        (namesake == LCH_NO_CHILD ||
         (namesake >= 0 && is_partitioned_by(request->spec, parent->children[namesake].id))))
        return LOCHAN_OK;
    /* Spark would ignore the case, but deltalake reads such a column as NULL. */
    if (field && lch_span_is(lch_span_of(name), field->name))
        return object(self, against, name, "differs by case from the table's", err);
    return object(self, against, name, field ? "was renamed" : "was dropped", err);
}

/* Whether other engines read what is stored as the target's form of the table's type. */
static bool reads_as(const visit *self, const lch_field *stored, lch_type type) {
    const lch_format *format = self->all->request->target;
    lch_type found = stored->type, wanted = type;
    lochan_error ignored;
    if (format->stored_type(&found, &ignored) != LOCHAN_OK ||
        format->stored_type(&wanted, &ignored) != LOCHAN_OK ||
        !lch_others_convert(self->file, stored, found))
        return false;
    /* Some writers do not mark a UUID's bytes as one. They are not its text either way. */
    if (type.kind == LCH_UUID)
        return wanted.kind == LCH_UUID && (found.kind == LCH_UUID || found.kind == LCH_FIXED);
    if (found.kind == LCH_TIMESTAMP)
        return wanted.kind == LCH_TIMESTAMP;
    return lch_type_widens(found, wanted) ||
           (found.kind == LCH_BINARY && wanted.kind == LCH_STRING);
}

/* Some readers take a partition column from the file if it is there, and others never do. */
static bool agrees(const lch_column_stats *stats, const lch_value *value) {
    if (!value->present)
        return !stats->min.present;
    return lch_is_real(stats->type) ||
           (stats->nulls <= 0 &&
            (!stats->min.present || lch_value_compare(stats->type, &stats->min, value) <= 0) &&
            (!stats->max.present || lch_value_compare(stats->type, &stats->max, value) >= 0));
}

static lochan_status visit_leaf(visit *self, const lch_field *stored, const lch_field *field,
                                lochan_error *err) {
    lch_arena *arena = self->all->arena;
    if (!reads_as(self, stored, field->type)) {
        lch_type wanted = field->type;
        LCH_TRY(self->all->request->target->stored_type(&wanted, err));
        const char *what =
            lch_arena_printf(arena, "is stored as %s, which other engines would not read as %s",
                             lch_type_name(stored->type).text, lch_type_name(wanted).text);
        LCH_NEED(what);
        return refuse(self, field, what, err);
    }
    lch_column_stats stats;
    LCH_TRY(lch_foreign_stats(arena, self->file, stored, field, &stats, err));
    const lch_value *partition = lch_identity_value(self->slice, field->id);
    if (partition && !agrees(&stats, partition))
        return refuse(self, field, "holds other values than its partition's", err);
    LCH_PUSH(arena, self->stats, self->stat_count, stats);
    return LOCHAN_OK;
}

/* What a file lacks must be NULL, or come from a partition field that the target keeps. */
static lochan_status check_missing(const visit *self, const lch_field *resolved,
                                   const lch_field *parent, lochan_error *err) {
    for (size_t i = 0; i < parent->child_count; i++) {
        const lch_field *field = &parent->children[i];
        bool from_partition = lch_identity_value(self->slice, field->id) != NULL;
        if ((!from_partition && !field->initial_default.present) ||
            is_partitioned_by(self->all->request->spec, field->id) ||
            lch_field_by_id(resolved, field->id))
            continue;
        if (from_partition && self->all->has_old_specs &&
            !self->all->request->source->can.read_only)
            return lch_fail(err, LOCHAN_UNSUPPORTED,
                            "%s has column %s only as a partition value, which other files lack; "
                            "run OPTIMIZE on the table first",
                            self->slice->path, field->name);
        return refuse(self, field,
                      from_partition ? "is only in a partition that cannot be carried over"
                                     : "is only a default in the table's metadata",
                      err);
    }
    return LOCHAN_OK;
}

static lochan_status visit_children(visit *self, const lch_field *stored, const lch_field *resolved,
                                    column *parent, lochan_error *err);

/* `resolved` is `stored` with the ids by which the source reads it. */
static lochan_status visit_column(visit *self, const lch_field *stored, const lch_field *resolved,
                                  column *found, lochan_error *err) {
    const lch_field *field = found->field;
    if (field && !lch_is_nested(field->type) && !lch_is_nested(stored->type))
        return visit_leaf(self, stored, field, err);
    if (field && field->type.kind != stored->type.kind)
        return refuse(self, field, "has another type than in the table", err);
    return visit_children(self, stored, resolved, found, err);
}

static column *find_member(const surveyor *all, const column *parent, const lch_field *resolved) {
    column *found = lch_map_get(&all->by_source_id, LCH_BYTES_AT(&resolved->id));
    const lch_field *members = parent->field ? parent->field->children : NULL;
    bool is_here = found && members && found->field >= members &&
                   found->field < members + parent->field->child_count;
    return is_here ? found : NULL;
}

static lochan_status visit_children(visit *self, const lch_field *stored, const lch_field *resolved,
                                    column *parent, lochan_error *err) {
    surveyor *all = self->all;
    lch_kind kind = stored->type.kind;
    for (size_t i = 0; i < holder_of(stored)->child_count; i++) {
        const lch_field *child = &holder_of(stored)->children[i];
        const lch_field *numbered = &holder_of(resolved)->children[i];
        const char *name = kind == LCH_STRUCT ? child->name
                           : kind == LCH_LIST ? "element"
                           : i                ? "value"
                                              : "key";
        column *found = kind == LCH_STRUCT ? find_member(all, parent, numbered)
                        : parent->field    ? (column *)parent->stored.children[i]
                                           : NULL;
        if (kind == LCH_STRUCT && parent->field)
            LCH_TRY(check_name(self, parent->field, name, found ? found->field : NULL, err));
        if (!self->has_ids) {
            LCH_TRY(note_name(self, parent, name, &found, err));
        } else {
            if (!found && !parent->unused)
                LCH_NEW(all->arena, parent->unused, 1);
            found = found ? found : parent->unused;
            LCH_TRY(note_id(self, child, kind == LCH_STRUCT, found, err));
        }
        LCH_TRY(visit_column(self, child, numbered, found, err));
    }
    return kind == LCH_STRUCT && parent->field ? check_missing(self, resolved, parent->field, err)
                                               : LOCHAN_OK;
}

static bool has_ids(const lch_field *parent) {
    for (size_t i = 0; i < parent->child_count; i++)
        if (parent->children[i].id != LCH_NO_ID || has_ids(&parent->children[i]))
            return true;
    return false;
}

static lochan_status describe_file(surveyor *all, const lch_parquet_file *file,
                                   const lch_field *resolved, size_t index, lochan_error *err) {
    const lch_field *stored = lch_parquet_schema(file);
    visit self = {all, file, all->slices[index], has_ids(stored)};
    LCH_TRY(visit_children(&self, stored, resolved, &all->root, err));
    lch_slice *slice;
    LCH_NEW(all->arena, slice, 1);
    *slice =
        (lch_slice){.path = self.slice->path, .stats = self.stats, .stat_count = self.stat_count};
    all->out->slices[index] = slice;
    return lch_foreign_groups(all->arena, file, slice, err);
}

static lochan_status survey_file(void *state, size_t index, lochan_error *err) {
    surveyor *all = state;
    const lch_table *source = all->request->source;
    const char *path = all->slices[index]->path;
    lch_parquet_file *file;
    LCH_TRY(lch_context_check(all->ctx, err));
    LCH_TRY(lch_parquet_open(all->ctx, path, &file, err));
    lch_arena scratch = {0};
    lch_field resolved;
    lochan_status status = lch_file_schema_resolve(&scratch, source, source->schema,
                                                   lch_parquet_schema(file), &resolved, err);
    LCH_CHECK(lch_error_at(err, status, "%s", path));
    pthread_mutex_lock(&all->lock);
    status = describe_file(all, file, &resolved, index, err);
    pthread_mutex_unlock(&all->lock);
done:
    lch_arena_free(&scratch);
    lch_parquet_close(file);
    return status;
}

/* `field` is the target's form of `parent`, or NULL if the table lacks it. */
static void number_columns(surveyor *all, const column *parent, const lch_field *field) {
    for (size_t i = 0; i < parent->stored.child_count; i++) {
        column *child = (column *)parent->stored.children[i];
        child->stored.id = child->id_in_files != LCH_NO_ID ? child->id_in_files : ++all->last_id;
    }
    for (size_t i = 0; i < parent->stored.child_count; i++) {
        const column *child = (const column *)parent->stored.children[i];
        lch_field *member = child->field ? &holder_of(field)->children[i] : NULL;
        if (member) {
            member->id = child->stored.id;
            member->generated = NULL;
            member->initial_default = member->write_default = (lch_value){0};
        }
        number_columns(all, child, member);
    }
}

lochan_status lch_survey_files(lch_context *ctx, lch_arena *arena,
                               const lch_survey_request *request, lch_slice *const *slices,
                               size_t count, lch_survey *out, lochan_error *err) {
    surveyor *all;
    LCH_NEW(arena, all, 1);
    *all = (surveyor){ctx, request, slices, out, .lock = PTHREAD_MUTEX_INITIALIZER, .arena = arena};
    *out = (lch_survey){0};
    for (size_t i = 0; i < count; i++)
        all->has_old_specs |= slices[i]->spec->id != request->source->spec->id;
    all->root.field = request->columns;
    lochan_status status =
        lch_schema_for_format(arena, request->target, request->columns, 0, &out->schema, err);
    if (status == LOCHAN_UNSUPPORTED || status == LOCHAN_INVALID)
        lch_error_set(err, status, "%s, with CREATE TABLE ... USING %s AS SELECT", err->message,
                      request->target->name);
    LCH_TRY(status);
    LCH_NEW(arena, out->slices, count);
    LCH_TRY(add_table_columns(all, &all->root, err));
    LCH_TRY(lch_parallel_io(ctx, count, survey_file, all, err));
    if (all->last_id > INT32_MAX / 4)
        return lch_fail(
            err, LOCHAN_UNSUPPORTED,
            "a file has the field id %d, which leaves no room for others; " LCH_COPY_INSTEAD,
            all->last_id, request->target->name);
    number_columns(all, &all->root, out->schema);
    out->adoption.names = &all->root.stored;
    out->adoption.last_field_id = all->last_id;
    return LOCHAN_OK;
}
