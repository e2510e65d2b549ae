/* Takes Parquet files into a table as they are, once it is sure that they fit. */
#include "base/map.h"
#include "base/percent.h"
#include "base/tasks.h"
#include "engine/evolve.h"
#include "engine/foreign_file.h"
#include "engine/maintain.h"
#include "engine/rewrite.h"
#include "engine/rules.h"
#include "storage/storage.h"
#include "table/partition_path.h"

typedef struct {
    lch_context *ctx;
    const lch_table *table;
    lch_arena arena;
    lch_slice *slice;
    lch_parquet_file *file;
    lch_column_stats *stats;
    lch_map present; /* the ids of the table's fields that the file has */
} candidate;

static lochan_status check_leaf(candidate *work, const lch_field *found, const lch_field *field,
                                lochan_error *err) {
    lch_type stored = found->type;
    LCH_TRY(work->table->format->stored_type(&stored, err));
    bool fits = lch_type_widens(stored, field->type);
    if (fits && found->type.kind == LCH_TIME && lch_parquet_counts_millis(work->file, found))
        return lch_fail(err, LOCHAN_INVALID,
                        "%s is a time in milliseconds, but in microseconds in the table; load the "
                        "file to convert it",
                        field->name);
    if (!fits || !lch_others_convert(work->file, found, stored))
        return lch_fail(err, LOCHAN_INVALID,
                        "%s is %s, but %s in the table; load the file to convert it", field->name,
                        lch_type_name(found->type).text, lch_type_name(field->type).text);
    lch_column_stats stats;
    LCH_TRY(lch_foreign_stats(&work->arena, work->file, found, field, &stats, err));
    if (field->required && !found->required && stats.nulls != 0)
        return lch_fail(err, LOCHAN_INVALID, "%s is NOT NULL, but the file may hold NULLs in it",
                        field->name);
    LCH_PUSH(&work->arena, work->stats, work->slice->stat_count, stats);
    return LOCHAN_OK;
}

static bool is_partition_column(const lch_table *table, const lch_field *field) {
    for (size_t i = 0; i < table->spec->count; i++)
        if (table->spec->fields[i].source_id == field->id &&
            table->spec->fields[i].transform.kind == LCH_IDENTITY)
            return true;
    return false;
}

/* `by_name` is false for the parts of a list or a map, whose names differ between writers. */
static lochan_status check_members(candidate *work, const lch_field *found, const lch_field *field,
                                   bool by_name, lochan_error *err);

static lochan_status check_field(candidate *work, const lch_field *found, const lch_field *field,
                                 lochan_error *err) {
    if (found->id != LCH_NO_ID && found->id != field->id)
        return lch_fail(err, LOCHAN_INVALID,
                        "%s has the field id %d, but %d in the table; load the file instead",
                        field->name, lch_id_to_stored(found->id), lch_id_to_stored(field->id));
    LCH_NEED(lch_map_put(&work->present, &work->arena, LCH_BYTES_AT(&field->id), field));
    if (!lch_is_nested(found->type))
        return check_leaf(work, found, field, err);
    if (found->type.kind != field->type.kind || (field->required && !found->required))
        return lch_fail(err, LOCHAN_INVALID,
                        "%s differs from the table's in its type or in allowing NULL", field->name);
    if (found->type.kind == LCH_MAP)
        return check_members(work, found->children, field->children, false, err);
    return check_members(work, found, field, found->type.kind == LCH_STRUCT, err);
}

static lochan_status check_members(candidate *work, const lch_field *found, const lch_field *field,
                                   bool by_name, lochan_error *err) {
    for (size_t i = 0; i < found->child_count; i++) {
        const lch_field *member = &found->children[i];
        int index = by_name ? lch_field_child(field, member->name) : (int)i;
        if (by_name && (index < 0 || strcmp(field->children[index].name, member->name) != 0))
            return lch_fail(err, LOCHAN_INVALID, "the table has no column called exactly %s",
                            member->name);
        LCH_TRY(check_field(work, member, &field->children[index], err));
    }
    for (size_t i = 0; i < field->child_count; i++) {
        const lch_field *member = &field->children[i];
        if (member->required && !member->initial_default.present &&
            !lch_map_get(&work->present, LCH_BYTES_AT(&member->id)) &&
            !is_partition_column(work->table, member))
            return lch_fail(err, LOCHAN_INVALID, "%s is NOT NULL, but the file lacks it",
                            member->name);
    }
    return LOCHAN_OK;
}

/* A column that the file lacks may have its value in a folder's name, as Hive writes it. */
static lochan_status value_from_path(candidate *work, const lch_field *column, lch_value *out,
                                     lochan_error *err) {
    const char *prefix = lch_arena_printf(&work->arena, "/%s=", column->name);
    LCH_NEED(prefix);
    const char *start = NULL;
    for (const char *at = work->slice->path; (at = strstr(at, prefix)); at++)
        start = at + strlen(prefix);
    const char *end = start ? strchr(start, '/') : NULL;
    if (!end)
        return lch_fail(err, LOCHAN_INVALID,
                        "the partition column %s is in neither the file nor its path",
                        column->name);
    lch_span escaped = {start, (size_t)(end - start)};
    char *decoded;
    LCH_NEW(&work->arena, decoded, escaped.size + 1);
    lch_span text = {decoded, lch_percent_decode(decoded, escaped)};
    if (strcmp(text.data, LCH_NULL_PARTITION) != 0)
        return lch_value_parse(&work->arena, column->type, text, out, err);
    if (column->required)
        return lch_fail(err, LOCHAN_INVALID, "%s is NOT NULL, but the path gives it none",
                        column->name);
    return LOCHAN_OK;
}

typedef struct {
    candidate *work;
    lch_key_table *seen;
    lch_value *partition;
} partition_search;

static lochan_status note_partition(partition_search *search, const lch_vector *keys,
                                    uint32_t *numbers, lochan_error *err) {
    bool first = lch_key_table_count(search->seen) == 0;
    LCH_TRY(lch_key_table_add(search->seen, keys, numbers, err));
    if (lch_key_table_count(search->seen) > 1)
        return lch_fail(err, LOCHAN_INVALID,
                        "its rows fall in more than one partition; load the file to split it");
    const lch_spec *spec = search->work->table->spec;
    for (size_t i = 0, next = 0; first && i < spec->count; i++) {
        if (!lch_partition_is_listed(&spec->fields[i]))
            continue;
        search->partition[i] = lch_vector_value(keys->children[next++], 0);
        LCH_NEED(lch_value_keep(&search->work->arena, spec->fields[i].type, &search->partition[i]));
    }
    return LOCHAN_OK;
}

static lochan_status search_batch(void *state, const lch_vector *batch, lochan_error *err) {
    partition_search *search = state;
    uint32_t *numbers = lch_alloc_array(batch->length, sizeof *numbers);
    lch_vector *keys = NULL;
    lochan_status status;
    LCH_CHECK(LCH_GOT(numbers));
    LCH_CHECK(lch_partition_rows(search->work->table, batch, &keys, err));
    status = note_partition(search, keys, numbers, err);
done:
    lch_vector_release(keys);
    lch_free(numbers);
    return status;
}

/* Gives `probe` a spec of only the fields that its path supplies, so that the others are read. */
static lochan_status partition_from_path(candidate *work, lch_slice *probe, lochan_error *err) {
    const lch_spec *spec = work->table->spec;
    lch_spec *partial;
    lch_value *values;
    LCH_NEW(&work->arena, partial, 1);
    LCH_NEW(&work->arena, values, spec->count);
    partial->id = spec->id;
    for (size_t i = 0; i < spec->count; i++) {
        const lch_partition_field *field = &spec->fields[i];
        if (field->transform.kind != LCH_IDENTITY ||
            lch_map_get(&work->present, LCH_BYTES_AT(&field->source_id)))
            continue;
        const lch_field *column = lch_field_by_id(work->table->schema, field->source_id);
        if (column)
            LCH_TRY(value_from_path(work, column, &values[partial->count], err));
        LCH_PUSH(&work->arena, partial->fields, partial->count, *field);
    }
    probe->spec = partial;
    probe->partition = values;
    return LOCHAN_OK;
}

/* Bounds cannot tell a bucket, so the partition columns are read. */
static lochan_status find_partition(candidate *work, const lch_plan *plan, lochan_error *err) {
    const lch_table *table = work->table;
    const lch_spec *spec = table->spec;
    partition_search search = {.work = work};
    LCH_NEW(&work->arena, search.partition, spec->count);
    work->slice->partition = search.partition;
    if (!lch_partition_width(table))
        return LOCHAN_OK;
    lch_slice probe = *work->slice;
    LCH_TRY(partition_from_path(work, &probe, err));
    bool *wanted;
    LCH_NEW(&work->arena, wanted, table->schema->child_count);
    lch_mark_partition_columns(table, wanted);
    lch_scan_request request = {
        .wanted = wanted, .slices = &(lch_slice *){&probe}, .slice_count = 1, .unfiltered = true};
    lch_arena scratch = {0};
    lch_source *rows;
    lochan_status status;
    LCH_CHECK(LCH_GOT(search.seen = lch_key_table_new(true)));
    LCH_CHECK(lch_scan_open(work->ctx, &scratch, plan, &request, &rows, err));
    status = lch_source_each(work->ctx, rows, search_batch, &search, err);
done:
    lch_arena_free(&scratch);
    lch_key_table_free(search.seen);
    return status;
}

static lochan_status describe_file(candidate *work, const lch_plan *plan, lochan_error *err) {
    lch_slice *slice = work->slice;
    LCH_TRY(check_members(work, lch_parquet_schema(work->file), work->table->schema, true, err));
    slice->stats = work->stats;
    LCH_TRY(lch_foreign_groups(&work->arena, work->file, slice, err));
    return find_partition(work, plan, err);
}

typedef struct {
    lch_rewrite rewrite;
    pthread_mutex_t lock; /* of txn->arena */
} intake;

static lochan_status inspect_file(void *state, size_t index, lochan_error *err) {
    intake *all = state;
    lch_transaction *txn = all->rewrite.txn;
    candidate work = {
        .ctx = txn->ctx, .table = txn->table, .slice = all->rewrite.change.added[index]};
    LCH_TRY(lch_parquet_open(txn->ctx, work.slice->path, &work.file, err));
    lochan_status status = describe_file(&work, all->rewrite.plan, err);
    lch_parquet_close(work.file);
    pthread_mutex_lock(&all->lock);
    lch_arena_absorb(&txn->arena, &work.arena);
    pthread_mutex_unlock(&all->lock);
    return lch_error_at(err, status, "cannot add %s", work.slice->path);
}

/* A folder stands for the Parquet files below it. */
static lochan_status expand(lch_rewrite *rewrite, const char *pattern, lch_file_info **files,
                            size_t *count, lochan_error *err) {
    lch_context *ctx = rewrite->txn->ctx;
    lch_file_info info;
    LCH_TRY(lch_storage_stat(ctx, pattern, &info, err));
    if (!info.is_folder)
        return lch_storage_glob(ctx, &rewrite->arena, pattern, files, count, err);
    size_t listed;
    LCH_TRY(lch_storage_list(ctx, &rewrite->arena, pattern, true, files, &listed, err));
    *count = 0;
    for (size_t i = 0; i < listed; i++) {
        const char *below = (*files)[i].path + strlen(pattern) - lch_ends_with(pattern, "/");
        if (lch_ends_with(below, ".parquet") && !strstr(below, "/_") && !strstr(below, "/."))
            (*files)[(*count)++] = (*files)[i];
    }
    return *count ? LOCHAN_OK
                  : lch_fail(err, LOCHAN_NO_SUCH_FILE, "%s holds no Parquet files", pattern);
}

static lochan_status name_files(lch_rewrite *rewrite, const char *const *patterns, size_t count,
                                lochan_error *err) {
    lch_transaction *txn = rewrite->txn;
    lch_map known = {0};
    for (size_t i = 0; i < rewrite->plan->count; i++) {
        const char *path = lch_path_normal(&rewrite->arena, rewrite->plan->slices[i]->path);
        LCH_NEED(path && lch_map_put(&known, &rewrite->arena, lch_span_of(path), path));
    }
    for (size_t i = 0; i < count; i++) {
        lch_file_info *files;
        size_t file_count;
        LCH_TRY(expand(rewrite, patterns[i], &files, &file_count, err));
        for (size_t k = 0; k < file_count; k++) {
            lch_slice *slice;
            LCH_NEW(&txn->arena, slice, 1);
            *slice = (lch_slice){.spec = txn->table->spec, .bytes = files[k].size};
            LCH_NEED(slice->path = lch_path_normal(&txn->arena, files[k].path));
            if (lch_map_get(&known, lch_span_of(slice->path)))
                return lch_fail(err, LOCHAN_INVALID, "%s is already part of %s", slice->path,
                                txn->table->label);
            LCH_NEED(lch_map_put(&known, &rewrite->arena, lch_span_of(slice->path), slice));
            LCH_PUSH(&txn->arena, rewrite->change.added, rewrite->change.added_count, slice);
        }
    }
    return LOCHAN_OK;
}

lochan_status lch_add_files(lch_transaction *txn, const char *const *paths, size_t count,
                            const lch_write_options *options, lch_write_result *result,
                            lochan_error *err) {
    if (!count)
        return LOCHAN_OK;
    if (txn->table->keying)
        return lch_fail(err, LOCHAN_UNSUPPORTED,
                        "the files of %s carry each row's key and commit time, so others cannot be "
                        "added as they are; load the files instead",
                        txn->table->label);
    if (lch_has_row_rules(txn->table))
        return lch_fail(err, LOCHAN_UNSUPPORTED,
                        "%s has constraints or generated columns, which files that are added as "
                        "they are would bypass; load the files instead",
                        txn->table->label);
    LCH_TRY(
        lch_transaction_apply(txn, &(lch_change){.operation = LCH_ALTER, .map_names = true}, err));
    intake all = {.lock = PTHREAD_MUTEX_INITIALIZER};
    lch_rewrite *rewrite = &all.rewrite;
    lochan_status status;
    LCH_CHECK(lch_rewrite_begin(rewrite, txn, LCH_APPEND, options, err));
    LCH_CHECK(lch_rewrite_plan(rewrite, &(lch_where){0}, err));
    LCH_CHECK(name_files(rewrite, paths, count, err));
    LCH_CHECK(lch_parallel_for(txn->ctx, rewrite->change.added_count, inspect_file, &all, err));
    rewrite->change.rows.inserted = lch_rows_added(&rewrite->change);
    status = lch_rewrite_finish(rewrite, result, err);
done:
    lch_rewrite_free(rewrite);
    return status;
}
