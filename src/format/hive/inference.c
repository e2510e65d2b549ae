#include "format/hive/inference.h"

#include "base/system.h"
#include "base/tasks.h"
#include "file/parquet/reader.h"
#include "format/hive/query.h"
#include "format/hive/values.h"
#include "storage/storage.h"
#include "table/joined_schema.h"

/* Footers are read this many at a time, which bounds the schemas that are held. */
#define FOOTERS_PER_ROUND 256

/* The folders at one depth, each with the values of its partition columns. */
typedef struct {
    lch_hive_folder **folders;
    lch_value **values;
    size_t count;
} level;

typedef struct {
    lch_context *ctx;
    lch_arena *arena;
    const lch_sole_query *query;
    lch_field columns; /* the partition columns so far; the id of each is its depth, from 1 */
    level at;
    const char *left_out;
    bool narrowed;
    bool needs_all; /* the query turns on a type that the folders left out may change */
} descent;

/* If nothing matches, the first folder stays, to tell the columns. */
static lochan_status narrow(descent *work, lochan_error *err) {
    const lch_filter *filter;
    const lch_pruner *pruner;
    LCH_TRY(lch_hive_query_filter(work->arena, work->query, &work->columns, &filter, err));
    LCH_TRY(lch_column_pruner(work->arena, filter, &pruner, err));
    level *at = &work->at;
    size_t kept = 0;
    for (size_t i = 0; i < at->count; i++) {
        lch_bounds bounds[LCH_MAX_PARTITION_FIELDS];
        for (size_t k = 0; k < filter->column_count; k++)
            bounds[k] = lch_bounds_of_value(filter->columns[k]->type,
                                            &at->values[i][filter->columns[k]->id - 1]);
        lch_residual residual = lch_filter_whole(filter);
        if (residual && lch_pruner_judge(pruner, bounds, &residual) == LCH_NONE)
            continue;
        at->folders[kept] = at->folders[i];
        at->values[kept++] = at->values[i];
    }
    work->narrowed |= LCH_MAX(kept, 1) < at->count;
    at->count = LCH_MAX(kept, 1);
    return LOCHAN_OK;
}

static lochan_status refuse_mixed(const char *one, const char *other, lochan_error *err) {
    return lch_fail(err, LOCHAN_INVALID,
                    "%s and %s are partitioned differently: move one of them away, or read them "
                    "by their own paths",
                    one, other);
}

/* Whether the folders at this depth agree on holding files, or partitions of one column. */
static bool is_uniform(const level *at, const char **column) {
    bool has_files = false, same = true;
    *column = NULL;
    for (size_t i = 0; i < at->count; i++) {
        const lch_hive_folder *folder = at->folders[i];
        has_files |= folder->file_count > 0;
        for (size_t k = 0; k < folder->child_count; k++) {
            *column = *column ? *column : folder->children[k].column;
            same &= lch_span_is(lch_span_of(*column), folder->children[k].column);
        }
    }
    return same && !(has_files && *column);
}

/* The column of the next depth, or NULL at the last. Folders with no data, such as an overwrite
 * leaves, have no say. */
static lochan_status next_column(descent *work, const char **column, lochan_error *err) {
    if (is_uniform(&work->at, column))
        return LOCHAN_OK;
    const char *example = NULL;
    *column = NULL;
    for (size_t i = 0; !example && i < work->at.count; i++)
        example = work->at.folders[i]->file_count ? work->at.folders[i]->files[0].path : NULL;
    for (size_t i = 0; i < work->at.count; i++) {
        for (size_t k = 0; k < work->at.folders[i]->child_count; k++) {
            const lch_hive_folder *child = &work->at.folders[i]->children[k];
            const char *file = NULL;
            if (!*column || !lch_span_is(lch_span_of(*column), child->column))
                LCH_TRY(lch_hive_first_file(work->ctx, work->arena, child, &file, err));
            if (file && example)
                return refuse_mixed(example, file, err);
            if (file) {
                example = file;
                *column = child->column;
            }
        }
    }
    return LOCHAN_OK;
}

static lochan_status add_column(descent *work, const char *name, const level *below,
                                lochan_error *err) {
    size_t depth = work->columns.child_count;
    if (depth == LCH_MAX_PARTITION_FIELDS || lch_field_child(&work->columns, name) != LCH_NO_CHILD)
        return lch_fail(err, LOCHAN_INVALID,
                        "%s repeats a partition column, or lies more than %d partitions deep",
                        below->folders[0]->path, LCH_MAX_PARTITION_FIELDS);
    lch_hive_guess guess = {0};
    for (size_t i = 0; i < below->count; i++)
        LCH_TRY(lch_hive_guess_add(&guess, below->folders[i]->value, err));
    lch_field column = {name, lch_hive_guess_type(&guess), .id = (int32_t)depth + 1};
    LCH_PUSH(work->arena, work->columns.children, work->columns.child_count, column);
    for (size_t i = 0; i < below->count; i++) {
        const lch_hive_folder *folder = below->folders[i];
        lochan_status status =
            lch_hive_value(work->arena, column.type, folder->value, &below->values[i][depth], err);
        LCH_TRY(lch_error_at(err, status, "%s", folder->path));
    }
    return LOCHAN_OK;
}

static lochan_status step_down(descent *work, const char *column, lochan_error *err) {
    size_t depth = work->columns.child_count, room = 0;
    for (size_t i = 0; i < work->at.count; i++)
        room += work->at.folders[i]->child_count;
    level below = {0};
    LCH_NEW(work->arena, below.folders, room);
    LCH_NEW(work->arena, below.values, room);
    for (size_t i = 0; i < work->at.count; i++) {
        for (size_t k = 0; k < work->at.folders[i]->child_count; k++) {
            lch_hive_folder *child = &work->at.folders[i]->children[k];
            if (!lch_span_is(lch_span_of(column), child->column))
                continue;
            LCH_NEW(work->arena, below.values[below.count], depth + 1);
            for (size_t above = 0; above < depth; above++)
                below.values[below.count][above] = work->at.values[i][above];
            below.folders[below.count++] = child;
        }
    }
    work->at = below;
    LCH_TRY(add_column(work, column, &below, err));
    if (!work->query || !work->query->condition)
        return LOCHAN_OK;
    if (work->narrowed)
        LCH_TRY(lch_hive_query_needs_type(work->arena, work->query, &work->columns.children[depth],
                                          &work->needs_all, err));
    return narrow(work, err);
}

/* Gives the files of the last depth. */
static lochan_status descend(descent *work, lch_hive_file ***files, size_t *count,
                             lochan_error *err) {
    while (!work->needs_all) {
        const char *column;
        LCH_TRY(lch_hive_list(work->ctx, work->arena, work->at.folders, work->at.count, err));
        for (size_t i = 0; !work->left_out && i < work->at.count; i++)
            work->left_out = work->at.folders[i]->left_out;
        LCH_TRY(next_column(work, &column, err));
        if (!column)
            break;
        LCH_TRY(step_down(work, column, err));
    }
    for (size_t i = 0; i < work->at.count; i++)
        for (size_t k = 0; k < work->at.folders[i]->file_count; k++)
            LCH_PUSH(work->arena, *files, *count, &work->at.folders[i]->files[k]);
    return LOCHAN_OK;
}

typedef struct {
    lch_arena arena;
    lch_field schema; /* of no kind if the file is damaged */
} footer;

typedef struct {
    lch_context *ctx;
    lch_hive_file **files;
    footer *footers;
    lch_failure damage;
} footer_round;

/* A damaged file fails only the queries that need it. */
static lochan_status read_footer(void *state, size_t index, lochan_error *err) {
    footer_round *round = state;
    lch_parquet_file *file;
    LCH_TRY(lch_context_check(round->ctx, err));
    lochan_status status = lch_parquet_open(round->ctx, round->files[index]->path, &file, err);
    if (status == LOCHAN_CORRUPT) {
        lch_failure_record(&round->damage, status, err);
        return LOCHAN_OK;
    }
    LCH_TRY(status);
    round->files[index]->rows = lch_parquet_rows(file);
    footer *own = &round->footers[index];
    status = lch_field_copy(&own->arena, lch_parquet_schema(file), &own->schema, err);
    lch_parquet_close(file);
    return status;
}

/* The folder's value stands for a column that the file has too. */
static void drop_partition_columns(lch_field *schema, const lch_field *partition_columns) {
    size_t kept = 0;
    for (size_t i = 0; i < schema->child_count; i++)
        if (lch_field_child(partition_columns, schema->children[i].name) == LCH_NO_CHILD)
            schema->children[kept++] = schema->children[i];
    schema->child_count = kept;
}

static lochan_status join_round(const descent *work, footer_round *round, size_t count,
                                lch_field *joined, lochan_error *err) {
    LCH_TRY(lch_parallel_io(work->ctx, count, read_footer, round, err));
    for (size_t i = 0; i < count; i++) {
        footer *own = &round->footers[i];
        if (own->schema.type.kind != LCH_STRUCT)
            continue;
        drop_partition_columns(&own->schema, &work->columns);
        if (joined->type.kind != LCH_STRUCT)
            *joined = own->schema;
        LCH_TRY(lch_error_at(err, lch_join_field(&own->arena, joined, &own->schema, err),
                             "%s does not fit the files before it", round->files[i]->path));
    }
    const lch_field borrowed = *joined;
    return lch_field_copy(work->arena, &borrowed, joined, err);
}

static lochan_status join_files(const descent *work, lch_hive_file **files, size_t count,
                                lch_field *out, lochan_error *err) {
    footer_round round = {work->ctx};
    LCH_NEW(work->arena, round.footers, LCH_MIN(count, FOOTERS_PER_ROUND));
    *out = (lch_field){""};
    for (size_t start = 0; start < count; start += FOOTERS_PER_ROUND) {
        size_t size = LCH_MIN(count - start, FOOTERS_PER_ROUND);
        round.files = files + start;
        lochan_status status = join_round(work, &round, size, out, err);
        for (size_t i = 0; i < size; i++) {
            lch_arena_free(&round.footers[i].arena);
            round.footers[i] = (footer){0};
        }
        LCH_TRY(status);
    }
    return out->type.kind == LCH_STRUCT ? LOCHAN_OK : lch_failure_status(&round.damage, err);
}

/* The next file may lack any column, or hold NULL in it. */
static lochan_status assemble(const descent *work, const lch_field *stored,
                              lch_hive_definition *out, lochan_error *err) {
    *out = (lch_hive_definition){{"", {LCH_STRUCT}}};
    lch_field *schema = &out->schema;
    for (size_t i = 0; i < stored->child_count; i++) {
        LCH_PUSH(work->arena, schema->children, schema->child_count, stored->children[i]);
        schema->children[i].required = false;
    }
    for (size_t i = 0; i < work->columns.child_count; i++) {
        const lch_field *column = &work->columns.children[i];
        LCH_PUSH(work->arena, schema->children, schema->child_count, *column);
        LCH_PUSH(work->arena, out->partition_columns.items, out->partition_columns.count,
                 column->name);
    }
    return lch_need_distinct_names(schema, err);
}

/* Lochan names the files of other formats "UUID-00000.parquet", and writes them before the
 * metadata. A folder of nothing else is a table in the making, or one that was never committed. */
static lochan_status need_data(const lch_hive_folder *root, lch_hive_file *const *files,
                               size_t count, lochan_error *err) {
    for (size_t i = 0; i < count; i++) {
        const char *name = lch_path_name(files[i]->path);
        const lch_span start = {name, LCH_UUID_TEXT - 1};
        char bytes[16];
        if (strlen(name) < start.size + strlen("-00000.parquet") || name[start.size] != '-' ||
            !lch_uuid_parse(start, bytes))
            return LOCHAN_OK;
    }
    return lch_fail(err, LOCHAN_NO_SUCH_TABLE, "there is no table at %s%s", root->path,
                    count ? ", only files that were written for one of another format. To read "
                            "them, give a pattern that ends in *.parquet"
                          : "");
}

lochan_status lch_hive_infer(lch_context *ctx, lch_arena *arena, lch_hive_folder *root,
                             const lch_sole_query *query, lch_hive_definition *out,
                             lochan_error *err) {
    descent work = {ctx, arena, query, {"", {LCH_STRUCT}}, {&root, &(lch_value *){NULL}, 1}};
    lch_hive_file **files = NULL;
    size_t count = 0;
    lch_field stored;
    LCH_TRY(descend(&work, &files, &count, err));
    if (work.needs_all)
        return lch_hive_infer(ctx, arena, root, NULL, out, err);
    lochan_status status = need_data(root, files, count, err);
    if (status == LOCHAN_OK)
        status = join_files(&work, files, count, &stored, err);
    if (work.narrowed && (status == LOCHAN_NO_SUCH_TABLE || status == LOCHAN_CORRUPT))
        return lch_hive_infer(ctx, arena, root, NULL, out, err);
    LCH_TRY(status);
    if (work.left_out)
        lch_notice(ctx, "%s is left out: it is neither Parquet nor a folder named column=value",
                   work.left_out);
    return lch_error_at(err, assemble(&work, &stored, out, err), "%s", root->path);
}
