/* Plain files as something to query. Parquet files become a table, so they share its scan. */
#include "base/tasks.h"
#include "engine/session.h"
#include "file/parquet/reader.h"
#include "file/text/reader.h"
#include "table/joined_schema.h"

#define PARQUET_MAGIC "PAR1"

typedef struct {
    lch_arena arena;
    lch_slice slice;
    lch_field schema;
} parquet_entry;

typedef struct {
    lch_context *ctx;
    parquet_entry *entries;
    size_t count;
} file_list;

static lochan_status plan_files(lch_context *ctx, lch_arena *arena, lch_plan *plan,
                                lochan_error *err) {
    (void)ctx;
    const file_list *files = plan->table->native;
    for (size_t i = 0; i < files->count; i++) {
        lch_slice *slice;
        LCH_NEED(slice = lch_arena_copy(arena, &files->entries[i].slice, sizeof *slice));
        if (lch_plan_admits(plan, slice, NULL))
            LCH_TRY(lch_plan_add(plan, arena, slice, err));
    }
    return LOCHAN_OK;
}

static lochan_status inspect_nothing(lch_context *ctx, lch_arena *arena, const lch_table *table,
                                     const lch_version *version, const char *name, lch_source **out,
                                     lochan_error *err) {
    (void)ctx, (void)arena, (void)table, (void)version, (void)name, (void)err;
    *out = NULL;
    return LOCHAN_OK;
}

static const lch_format parquet_files = {
    .name = "parquet", .plan = plan_files, .inspect = inspect_nothing};
static const lch_spec no_partitions;
static const lch_version only_version;

static lochan_status read_footer(void *state, size_t index, lochan_error *err) {
    const file_list *files = state;
    parquet_entry *entry = &files->entries[index];
    lch_parquet_file *file;
    LCH_TRY(lch_context_check(files->ctx, err));
    LCH_TRY(lch_parquet_open(files->ctx, entry->slice.path, &file, err));
    entry->slice.rows = lch_parquet_rows(file);
    lochan_status status =
        lch_field_copy(&entry->arena, lch_parquet_schema(file), &entry->schema, err);
    lch_parquet_close(file);
    return status;
}

static lochan_status describe_files(lch_table *table, file_list *files, lochan_error *err) {
    lochan_status status = lch_parallel_for(files->ctx, files->count, read_footer, files, err);
    for (size_t i = 0; i < files->count; i++)
        lch_arena_absorb(&table->arena, &files->entries[i].arena);
    LCH_TRY(status);
    lch_field *schema = &files->entries[0].schema;
    for (size_t i = 1; i < files->count; i++)
        LCH_TRY(lch_error_at(err,
                             lch_join_field(&table->arena, schema, &files->entries[i].schema, err),
                             "%s does not fit the files before it", files->entries[i].slice.path));
    LCH_TRY(lch_error_at(err, lch_need_distinct_names(schema, err), "%s", table->label));
    lch_field_assign_ids(schema, &table->last_field_id);
    table->schema = schema;
    return LOCHAN_OK;
}

static lochan_status open_parquet(lch_context *ctx, lch_arena *arena, const char *label,
                                  const lch_file_info *found, size_t count, lch_table **out,
                                  lochan_error *err) {
    LCH_TRY(lch_table_new(&parquet_files, &(lch_address){.path = label}, out, err));
    LCH_TRY(lch_table_defer(arena, *out, err));
    lch_table *table = *out;
    file_list *files;
    LCH_NEW(&table->arena, files, 1);
    *files = (file_list){ctx, .count = count};
    LCH_NEW(&table->arena, files->entries, count);
    for (size_t i = 0; i < count; i++) {
        lch_slice *slice = &files->entries[i].slice;
        *slice =
            (lch_slice){.kind = LCH_PARQUET_FILE, .spec = &no_partitions, .bytes = found[i].size};
        LCH_NEED(slice->path = lch_arena_string(&table->arena, found[i].path));
    }
    table->native = files;
    table->identity = table->location = table->metadata_location = table->label;
    table->can.read_only = "it is plain Parquet, not a table: load it into one first";
    table->specs = table->spec = &no_partitions;
    table->spec_count = 1;
    table->current = &only_version;
    table->match_by_name = true;
    return describe_files(table, files, err);
}

static lochan_status is_parquet(lch_context *ctx, const lch_file_info *file, bool *out,
                                lochan_error *err) {
    char start[sizeof PARQUET_MAGIC] = "";
    *out = lch_ends_with(file->path, ".parquet");
    if (*out || file->size < (int64_t)sizeof start)
        return LOCHAN_OK;
    lch_input *input;
    LCH_TRY(lch_input_open(ctx, file->path, &input, err));
    lochan_status status = lch_input_read(input, 0, sizeof start, start, err);
    lch_input_close(input);
    /* A header such as "PAR1,PAR2" goes on with text, and a page header does not. */
    *out = memcmp(start, PARQUET_MAGIC, sizeof start - 1) == 0 && start[sizeof start - 1] == 0x15;
    return status;
}

static lochan_status find_files(lch_context *ctx, lch_arena *arena, const char *pattern,
                                lch_file_info **files, size_t *count, lochan_error *err) {
    lch_file_info *matches = &(lch_file_info){pattern};
    size_t match_count = 1;
    if (strcmp(pattern, "-") != 0)
        LCH_TRY(lch_storage_glob(ctx, arena, pattern, &matches, &match_count, err));
    for (size_t i = 0; i < match_count; i++) {
        if (matches[i].is_folder)
            return lch_fail(err, LOCHAN_NO_SUCH_TABLE,
                            "%s is a folder that holds no table that Lochan can read. For plain "
                            "files, give a pattern such as '%s/*.parquet'",
                            pattern, pattern);
        LCH_PUSH(arena, *files, *count, matches[i]);
    }
    return LOCHAN_OK;
}

lochan_status lch_files_open(lch_context *ctx, lch_arena *arena, const char *const *patterns,
                             size_t count, const lch_options *options, const lch_field *hint,
                             lch_relation *out, lochan_error *err) {
    lch_file_info *files = NULL;
    size_t file_count = 0;
    for (size_t i = 0; i < count; i++)
        LCH_TRY(find_files(ctx, arena, patterns[i], &files, &file_count, err));
    if (!file_count)
        return lch_fail(err, LOCHAN_INVALID, "no file was named");
    const char **paths;
    bool all_parquet = false;
    LCH_NEW(arena, paths, file_count);
    for (size_t i = 0; i < file_count; i++) {
        bool parquet;
        LCH_TRY(is_parquet(ctx, &files[i], &parquet, err));
        if (i && parquet != all_parquet)
            return lch_fail(
                err, LOCHAN_INVALID,
                "one of %s and %s is Parquet and the other is not: read them separately",
                files[0].path, files[i].path);
        all_parquet = parquet;
        paths[i] = files[i].path;
    }
    *out = (lch_relation){0};
    return all_parquet
               ? open_parquet(ctx, arena, patterns[0], files, file_count, &out->table, err)
               : lch_text_open(ctx, arena, paths, file_count, options, hint, &out->source, err);
}
