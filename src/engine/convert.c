#include "engine/convert.h"

#include "base/map.h"
#include "base/tasks.h"
#include "catalog/rest.h"
#include "engine/define.h"
#include "engine/foreign_file.h"
#include "engine/survey.h"
#include "expr/cast.h"
#include "storage/storage.h"
#include "table/sharing.h"

typedef struct {
    lch_context *ctx;
    lch_arena *arena;
    const lch_session *session;
    const lch_table *source;
    const lch_format *format;
    lch_address address;
    bool is_beside; /* the new table lies in the source's folder */

    const char *folder; /* the source's */
    lch_plan *plan;
    lch_field columns; /* what is carried over, with the source's ids */
    lch_spec spec;
    lch_survey survey;
    lch_table *target;
    int64_t rows;
} conversion;

static lochan_status check_formats(const conversion *work, lochan_error *err) {
    if (!work->format->adopts_files)
        return lch_fail(err, LOCHAN_UNSUPPORTED,
                        "a %s table cannot take another's files as they are; " LCH_COPY_INSTEAD,
                        work->format->name, work->format->name);
    if (work->format == work->source->format)
        return lch_fail(err, LOCHAN_INVALID, "its format is %s already", work->format->name);
    return LOCHAN_OK;
}

/* `format` is NULL if a table of any format is in the way. */
static lochan_status need_vacant(const conversion *work, const char *format, lochan_error *err) {
    lch_table *table;
    lochan_status status = lch_session_open(work->ctx, work->arena, work->session, &work->address,
                                            format, &table, err);
    if (status == LOCHAN_OK)
        return lch_fail(err, LOCHAN_TABLE_EXISTS,
                        "the %s table %s already exists: drop it, or choose another name with --as",
                        table->format->name, table->label);
    return status == LOCHAN_NO_SUCH_TABLE || status == LOCHAN_NO_SUCH_NAMESPACE ? LOCHAN_OK
                                                                                : status;
}

static lochan_status choose_address(conversion *work, const lch_address *wanted,
                                    lochan_error *err) {
    const lch_table *source = work->source;
    LCH_NEED(work->folder = lch_path_normal(work->arena, source->location));
    work->address = wanted ? *wanted : (lch_address){.path = work->folder};
    if (!work->address.path)
        LCH_TRY(lch_catalog_check_format(work->address.catalog, work->format->name, err));
    if (work->address.path)
        LCH_TRY(lch_adoption_is_beside(work->arena, &(lch_adoption){work->folder},
                                       work->address.path, &work->is_beside, err));
    if (work->is_beside && source->address.name &&
        lch_catalog_is_directory(source->address.catalog))
        return lch_fail(err, LOCHAN_INVALID,
                        "in a hadoop catalog a folder is one table: name the new one with --as");
    return need_vacant(work, work->is_beside ? work->format->name : NULL, err);
}

static lochan_status plan_source(conversion *work, lochan_error *err) {
    const lch_table *source = work->source;
    LCH_TRY(lch_table_plan(work->ctx, work->arena, source,
                           &(lch_plan_request){source->current, source->schema}, &work->plan, err));
    for (size_t i = 0; i < work->plan->count; i++) {
        const lch_slice *slice = work->plan->slices[i];
        if (slice->overlay_count && !source->can.read_only)
            return lch_fail(err, LOCHAN_UNSUPPORTED,
                            "it has changes to rows that are stored apart from the data files; run "
                            "OPTIMIZE on the table first");
        if (slice->overlay_count)
            return lch_fail(err, LOCHAN_UNSUPPORTED,
                            "it has changes to rows that are stored apart from the data files; "
                            "compact it with the engine that writes it, or " LCH_COPY_INSTEAD,
                            work->format->name);
        if (slice->kind != LCH_PARQUET_FILE)
            return lch_fail(err, LOCHAN_UNSUPPORTED, "%s is not Parquet; " LCH_COPY_INSTEAD,
                            slice->path, work->format->name);
    }
    return LOCHAN_OK;
}

static lochan_status choose_columns(conversion *work, lochan_error *err) {
    const lch_field *schema = work->source->schema;
    work->columns = (lch_field){.name = schema->name, .type = schema->type};
    for (size_t i = 0; i < schema->child_count; i++)
        if (!schema->children[i].stamped)
            LCH_PUSH(work->arena, work->columns.children, work->columns.child_count,
                     schema->children[i]);
    return LOCHAN_OK;
}

/* A format that keeps partition values as text has none for some. */
static bool can_store(const lch_format *format, lch_type type, const lch_value *value) {
    if (!value->present || !format->nulls_empty_partitions || lch_class_of(type) != LCH_AS_BYTES)
        return true;
    return value->bytes.size && lch_utf8_valid(value->bytes) &&
           !memchr(value->bytes.data, 0, value->bytes.size);
}

/* The new table has one spec, so it keeps the columns by which every file is partitioned. */
static bool can_keep(const conversion *work, const lch_partition_field *field) {
    lch_field_path path;
    bool keeps = field->transform.kind == LCH_IDENTITY && !field->derived &&
                 lch_field_locate(&work->columns, field->source_id, &path) && path.depth == 1;
    for (size_t i = 0; keeps && i < work->plan->count; i++) {
        const lch_value *value = lch_identity_value(work->plan->slices[i], field->source_id);
        keeps = value && can_store(work->format, field->type, value);
    }
    return keeps;
}

static lochan_status choose_spec(conversion *work, lochan_error *err) {
    const lch_spec *spec = work->source->spec;
    for (size_t i = 0; i < spec->count; i++)
        if (can_keep(work, &spec->fields[i]))
            LCH_PUSH(work->arena, work->spec.fields, work->spec.count, spec->fields[i]);
    return LOCHAN_OK;
}

/* Maps the ids below `from` to the fields in the same places below `to`. */
static lochan_status pair_fields(lch_arena *arena, const lch_field *from, const lch_field *to,
                                 lch_map *out, lochan_error *err) {
    for (size_t i = 0; i < from->child_count; i++) {
        LCH_NEED(lch_map_put(out, arena, LCH_BYTES_AT(&from->children[i].id), &to->children[i]));
        LCH_TRY(pair_fields(arena, &from->children[i], &to->children[i], out, err));
    }
    return LOCHAN_OK;
}

static lochan_status create_target(conversion *work, lochan_error *err) {
    lch_table_definition definition = {.schema = work->survey.schema,
                                       .adoption = &work->survey.adoption};
    lch_map fields = {0};
    work->survey.adoption.source_folder = work->folder;
    LCH_TRY(pair_fields(work->arena, &work->columns, definition.schema, &fields, err));
    for (size_t i = 0; i < work->spec.count; i++) {
        const lch_field *column =
            lch_map_get(&fields, LCH_BYTES_AT(&work->spec.fields[i].source_id));
        LCH_PUSH(work->arena, definition.spec.fields, definition.spec.count,
                 (lch_partition_field){.source_id = column->id, .type = column->type});
    }
    const char *comment = lch_options_get(&work->source->properties, "comment", NULL);
    if (comment)
        LCH_TRY(lch_options_set(&definition.properties, work->arena, "comment", comment, err));
    LCH_TRY(work->format->create(work->ctx, &work->address, &definition, &work->target, err));
    LCH_TRY(lch_table_defer(work->arena, work->target, err));
    const char *location = lch_path_normal(work->arena, work->target->location);
    LCH_NEED(location);
    if (lch_path_inside(work->folder, location) || lch_path_inside(location, work->folder))
        return lch_fail(
            err, LOCHAN_INVALID,
            "the folders %s and %s would lie one inside the other: choose another place", location,
            work->folder);
    return LOCHAN_OK;
}

/* Puts a surveyed slice in the terms of the new table. */
static lochan_status translate(const conversion *work, const lch_map *fields, size_t index,
                               lochan_error *err) {
    const lch_slice *original = work->plan->slices[index];
    lch_slice *slice = work->survey.slices[index];
    lch_value *partition;
    LCH_NEED(slice->path = lch_path_normal(work->arena, slice->path));
    slice->spec = work->target->spec;
    LCH_NEW(work->arena, partition, slice->spec->count);
    slice->partition = partition;
    for (size_t i = 0; i < work->spec.count; i++) {
        int32_t id = work->spec.fields[i].source_id;
        const lch_value *value = lch_identity_value(original, id);
        LCH_TRY(lch_cast_value(work->arena,
                               original->spec->fields[value - original->partition].type, value,
                               slice->spec->fields[i].type, LCH_CAST_STORED, &partition[i], err));
    }
    for (size_t i = 0; i < slice->stat_count; i++) {
        lch_column_stats *stats = (lch_column_stats *)&slice->stats[i];
        lch_stats_relabel(stats, lch_map_get(fields, LCH_BYTES_AT(&stats->field_id)));
    }
    return LOCHAN_OK;
}

/* Readers find a footer by the size in the metadata, and a source's may be wrong. */
static lochan_status measure_file(void *state, size_t index, lochan_error *err) {
    const conversion *work = state;
    lch_slice *slice = work->survey.slices[index];
    lch_file_info info;
    LCH_TRY(lch_storage_stat(work->ctx, slice->path, &info, err));
    if (!info.exists)
        return lch_fail(err, LOCHAN_CONFLICT, "another writer removed %s; try again", slice->path);
    slice->bytes = info.size;
    return LOCHAN_OK;
}

static lochan_status share_files(lch_transaction *txn, void *state, lochan_error *err) {
    conversion *work = state;
    size_t count = work->plan->count;
    lch_change change = {
        .operation = LCH_APPEND, .added = work->survey.slices, .added_count = count};
    lch_map fields = {0};
    const char **paths;
    LCH_NEW(work->arena, paths, count);
    LCH_TRY(pair_fields(work->arena, &work->columns, work->target->schema, &fields, err));
    for (size_t i = 0; i < count; i++) {
        LCH_TRY(translate(work, &fields, i, err));
        paths[i] = change.added[i]->path;
        change.rows.inserted += change.added[i]->rows;
    }
    work->rows = change.rows.inserted;
    /* Only the record protects the files, so they are looked for after it is written. */
    LCH_TRY(lch_sharing_record(work->ctx, work->source, work->target, paths, count, err));
    LCH_TRY(lch_parallel_io(work->ctx, count, measure_file, work, err));
    return lch_transaction_apply(txn, &change, err);
}

static lochan_status commit_target(conversion *work, lochan_error *err) {
    lch_table *committed = NULL;
    lochan_error ignored;
    LCH_TRY(create_target(work, err));
    lochan_status status =
        lch_transact(work->ctx, work->target, false, share_files, work, &committed, err);
    lch_table_release(committed);
    if (status != LOCHAN_OK && status != LOCHAN_COMMIT_UNKNOWN)
        lch_sharing_leave(work->ctx, work->target, &ignored);
    return status;
}

static lochan_status convert(conversion *work, const lch_address *address, lochan_error *err) {
    LCH_TRY(check_formats(work, err));
    LCH_TRY(choose_address(work, address, err));
    LCH_TRY(plan_source(work, err));
    LCH_TRY(choose_columns(work, err));
    LCH_TRY(choose_spec(work, err));
    lch_survey_request request = {work->source, work->format, &work->columns, &work->spec};
    LCH_TRY(lch_survey_files(work->ctx, work->arena, &request, work->plan->slices,
                             work->plan->count, &work->survey, err));
    bool made;
    LCH_TRY(lch_namespace_ensure(work->ctx, &work->address, &made, err));
    lochan_status status = commit_target(work, err);
    if (made)
        lch_namespace_withdraw(work->ctx, &work->address, status);
    return status;
}

static void note_partitioning(const conversion *work) {
    const lch_table *source = work->source;
    lch_buffer lost = {0};
    for (size_t i = 0; i < source->spec->count; i++) {
        const lch_partition_field *field = &source->spec->fields[i];
        if (!lch_partition_is_listed(field) || can_keep(work, field))
            continue;
        lch_buffer_string(&lost, lost.size ? ", " : "");
        lch_partition_field_format(&lost, source->schema, field);
    }
    if (lost.size)
        lch_notice(work->ctx,
                   "the new table is not partitioned by %.*s; filters skip its files by their "
                   "statistics",
                   LCH_SHOW(lch_buffer_span(&lost)));
    lch_buffer_free(&lost);
}

/* With no metadata to go by, some readers take whatever lies in the folder for data. */
static void note_folder_readers(const conversion *work) {
    const char *files = work->source->spec->count ? "*=*/**/*.parquet" : "*.parquet";
    if (work->is_beside)
        lch_notice(work->ctx,
                   "the source's folder now holds the new table too. Given the whole folder, "
                   "pyarrow and Polars may fail, and DuckDB adds the rows that the new table "
                   "writes later: read the source as '%s/%s', or drop the new table with PURGE "
                   "and convert with --as",
                   work->folder, files);
    else
        lch_notice(work->ctx,
                   "the source's folder now holds " LCH_SHARING_FOLDER ", on which Polars fails "
                   "if it is given the whole folder: give it '%s/%s'",
                   work->folder, files);
}

static void note_differences(const conversion *work) {
    const lch_table *source = work->source;
    note_partitioning(work);
    if (source->format->unversioned)
        note_folder_readers(work);
    for (size_t i = 0; i < work->columns.child_count; i++)
        if (work->columns.children[i].generated)
            lch_notice(work->ctx, "%s is a plain column in the new table: writes must supply it",
                       work->columns.children[i].name);
    if (source->constraint_count)
        lch_notice(work->ctx, "the constraints of %s are not carried over", source->label);
    lch_notice(work->ctx,
               "the two tables share data files, and do not follow each other's writes. Lochan "
               "removes no file that either needs, but other engines know nothing of this: their "
               "VACUUM, clean, expiry, overwrite or PURGE on one table can destroy the other");
}

/* The commit has landed, so running out of memory here only shortens the line. */
static const char *summarize(const conversion *work) {
    const char *path = work->address.path, *format = work->format->name;
    const char *line =
        lch_arena_printf(work->arena, "Converted %s to %s%s%s%s: %lld row%s in %zu shared file%s",
                         work->source->label, format, path ? ".`" : " as ", work->target->label,
                         path ? "`" : "", (long long)work->rows, work->rows == 1 ? "" : "s",
                         work->plan->count, work->plan->count == 1 ? "" : "s");
    return line ? line : "Converted";
}

lochan_status lch_convert_table(lch_context *ctx, lch_arena *arena, const lch_session *session,
                                const lch_table *source, const char *format,
                                const lch_address *address, const char **summary,
                                lochan_error *err) {
    conversion work = {ctx, arena, session, source};
    LCH_TRY(lch_session_format(session, format, &work.format, err));
    LCH_TRY(lch_error_at(err, convert(&work, address, err), "cannot convert %s", source->label));
    note_differences(&work);
    *summary = summarize(&work);
    return LOCHAN_OK;
}
