/* The metadata tables of a format that has none of its own. */
#include "engine/inspect.h"

#include "base/map.h"
#include "column/built.h"
#include "engine/travel.h"
#include "table/partition_key.h"

typedef struct {
    lch_context *ctx;
    lch_arena *arena;
    const lch_table *table;
    const lch_version *version;
    lch_field *schema;
    lch_builder rows;
    bool partitioned; /* the first column is `partition` */
} listing;

#define INSTANT                                                                                    \
    { .kind = LCH_TIMESTAMP, .zoned = true }

static lch_field text_pair[] = {{"key", {LCH_STRING}, .required = true}, {"value", {LCH_STRING}}};
static lch_field text_entries = {
    "entries", {LCH_STRUCT}, true, .children = text_pair, .child_count = 2};
#define SUMMARY_COLUMN                                                                             \
    { "summary", {LCH_MAP}, .children = &text_entries, .child_count = 1 }

static lochan_status begin(listing *self, const lch_field *columns, size_t count,
                           lochan_error *err) {
    for (size_t i = 0; i < count; i++)
        LCH_PUSH(self->arena, self->schema->children, self->schema->child_count, columns[i]);
    return lch_builder_init(&self->rows, self->schema, err);
}

/* A negative count is unknown. */
static void add_count(lch_builder *column, int64_t count) {
    lch_builder_value(column, (lch_value){.integer = count, .present = count >= 0});
}

static int64_t deleted_positions(const lch_slice *slice) {
    int64_t count = 0;
    for (size_t i = 0; i < slice->overlay_count; i++)
        if (slice->overlays[i]->kind == LCH_DELETED_POSITIONS)
            count = lch_sum_if_known(count, slice->overlays[i]->rows);
    return count;
}

/* Plans the version, and starts the schema with its partition tuple. Such a format has one spec
 * for all the files of a version, but for those of a keyed table whose values are in doubt. */
static lochan_status plan_files(listing *self, lch_plan **plan, lochan_error *err) {
    const lch_table *table = self->table;
    lch_plan_request request = {self->version, self->version && self->version->schema
                                                   ? self->version->schema
                                                   : table->schema};
    LCH_TRY(lch_table_plan(self->ctx, self->arena, table, &request, plan, err));
    const lch_spec *spec =
        (*plan)->count && !table->keying ? (*plan)->slices[0]->spec : table->spec;
    lch_field partition = {"partition", {LCH_STRUCT}};
    for (size_t i = 0; i < spec->count; i++)
        if (lch_partition_is_listed(&spec->fields[i]))
            LCH_PUSH(
                self->arena, partition.children, partition.child_count,
                (lch_field){spec->fields[i].name, spec->fields[i].type, .ordinal = (int32_t)i});
    self->partitioned = partition.child_count > 0;
    if (self->partitioned)
        LCH_PUSH(self->arena, self->schema->children, self->schema->child_count, partition);
    return LOCHAN_OK;
}

/* Gives the next column. */
static lch_builder *add_partition(listing *self, const lch_slice *slice) {
    lch_builder *column = self->rows.children;
    if (!self->partitioned)
        return column;
    for (size_t i = 0; i < column->child_count; i++)
        lch_builder_value(&column->children[i],
                          slice->partition[self->schema->children->children[i].ordinal]);
    lch_builder_end_row(column);
    return column + 1;
}

static lochan_status list_files(listing *self, lochan_error *err) {
    static const lch_field columns[] = {{"spec_id", {LCH_INT32}},
                                        {"content", {LCH_INT32}},
                                        {"file_path", {LCH_STRING}},
                                        {"file_format", {LCH_STRING}},
                                        {"record_count", {LCH_INT64}},
                                        {"file_size_in_bytes", {LCH_INT64}},
                                        {"position_delete_record_count", {LCH_INT64}}};
    static const char *const kinds[] = {[LCH_PARQUET_FILE] = "PARQUET",
                                        [LCH_AVRO_FILE] = "AVRO",
                                        [LCH_ORC_FILE] = "ORC",
                                        [LCH_OTHER_FILE] = NULL};
    lch_plan *plan;
    LCH_TRY(plan_files(self, &plan, err));
    LCH_TRY(begin(self, columns, LCH_COUNT(columns), err));
    for (size_t i = 0; i < plan->count; i++) {
        const lch_slice *slice = plan->slices[i];
        lch_builder *column = add_partition(self, slice);
        lch_builder_value(column++, LCH_INTEGER(slice->spec->id));
        lch_builder_value(column++, LCH_INTEGER(0));
        lch_builder_string(column++, slice->path);
        lch_builder_string(column++, kinds[slice->kind]);
        add_count(column++, slice->rows);
        add_count(column++, slice->bytes);
        add_count(column, deleted_positions(slice));
        lch_builder_end_row(&self->rows);
    }
    return LOCHAN_OK;
}

typedef struct partition_total {
    const lch_slice *first;
    int64_t rows, files, bytes, deleted;
    struct partition_total *next;
} partition_total;

static lochan_status total_partitions(lch_arena *arena, const lch_plan *plan, lch_buffer *key,
                                      partition_total **end, lochan_error *err) {
    lch_map totals = {0};
    for (size_t i = 0; i < plan->count; i++) {
        const lch_slice *slice = plan->slices[i];
        key->size = 0;
        lch_partition_key(key, slice->spec, slice->partition);
        LCH_TRY(lch_buffer_status(key, err));
        partition_total *total = lch_map_get(&totals, lch_buffer_span(key));
        if (!total) {
            LCH_NEW(arena, total, 1);
            LCH_NEED(lch_map_put(&totals, arena, lch_buffer_span(key), total));
            total->first = slice;
            *end = total;
            end = &total->next;
        }
        total->files++;
        total->rows = lch_sum_if_known(total->rows, slice->rows);
        total->bytes = lch_sum_if_known(total->bytes, slice->bytes);
        total->deleted = lch_sum_if_known(total->deleted, deleted_positions(slice));
    }
    return LOCHAN_OK;
}

static lochan_status list_partitions(listing *self, lochan_error *err) {
    static const lch_field columns[] = {{"spec_id", {LCH_INT32}},
                                        {"record_count", {LCH_INT64}},
                                        {"file_count", {LCH_INT32}},
                                        {"total_data_file_size_in_bytes", {LCH_INT64}},
                                        {"position_delete_record_count", {LCH_INT64}}};
    lch_plan *plan;
    LCH_TRY(plan_files(self, &plan, err));
    LCH_TRY(begin(self, columns, LCH_COUNT(columns), err));
    lch_buffer key = {0};
    partition_total *total = NULL;
    lochan_status status = total_partitions(self->arena, plan, &key, &total, err);
    lch_buffer_free(&key);
    LCH_TRY(status);
    for (; total; total = total->next) {
        lch_builder *column = add_partition(self, total->first);
        lch_builder_value(column++, LCH_INTEGER(total->first->spec->id));
        add_count(column++, total->rows);
        add_count(column++, total->files);
        add_count(column++, total->bytes);
        add_count(column, total->deleted);
        lch_builder_end_row(&self->rows);
    }
    return LOCHAN_OK;
}

static void add_instant(lch_builder *column, int64_t milliseconds) {
    lch_value micros = {0};
    micros.present = !__builtin_mul_overflow(milliseconds, 1000, &micros.integer);
    lch_builder_value(column, micros);
}

static void add_parent(lch_builder *column, const lch_version *version) {
    lch_builder_value(column,
                      (lch_value){.integer = version->parent_id, .present = version->has_parent});
}

static lochan_status add_summary(listing *self, lch_builder *column, const lch_version *version,
                                 lochan_error *err) {
    lch_options summary = {0};
    LCH_TRY(self->table->format->summary(self->arena, self->table, version, &summary, err));
    for (size_t i = 0; i < summary.count; i++) {
        lch_builder_string(&column->children->children[0], summary.items[i].key);
        lch_builder_string(&column->children->children[1], summary.items[i].value);
        lch_builder_end_row(column->children);
    }
    lch_builder_end_row(column);
    return LOCHAN_OK;
}

/* Without branches, versions form one line. */
static lochan_status list_history(listing *self, lochan_error *err) {
    static const lch_field columns[] = {{"made_current_at", INSTANT},
                                        {"snapshot_id", {LCH_INT64}},
                                        {"parent_id", {LCH_INT64}},
                                        {"is_current_ancestor", {LCH_BOOL}}};
    LCH_TRY(begin(self, columns, LCH_COUNT(columns), err));
    for (size_t i = 0; i < self->table->version_count; i++) {
        const lch_version *version = &self->table->versions[i];
        lch_builder *column = self->rows.children;
        add_instant(column++, version->timestamp_ms);
        lch_builder_value(column++, LCH_INTEGER(version->id));
        add_parent(column++, version);
        lch_builder_value(column, LCH_INTEGER(true));
        lch_builder_end_row(&self->rows);
    }
    return LOCHAN_OK;
}

static lochan_status list_snapshots(listing *self, lochan_error *err) {
    static const lch_field columns[] = {{"committed_at", INSTANT},
                                        {"snapshot_id", {LCH_INT64}},
                                        {"parent_id", {LCH_INT64}},
                                        {"operation", {LCH_STRING}},
                                        SUMMARY_COLUMN};
    LCH_TRY(begin(self, columns, LCH_COUNT(columns), err));
    for (size_t i = 0; i < self->table->version_count; i++) {
        const lch_version *version = &self->table->versions[i];
        lch_builder *column = self->rows.children;
        add_instant(column++, version->timestamp_ms);
        lch_builder_value(column++, LCH_INTEGER(version->id));
        add_parent(column++, version);
        lch_builder_string(column++, version->operation);
        LCH_TRY(add_summary(self, column, version, err));
        lch_builder_end_row(&self->rows);
    }
    return LOCHAN_OK;
}

static lochan_status list_versions_newest_first(listing *self, lochan_error *err) {
    static const lch_field columns[] = {{"version", {LCH_INT64}},    {"timestamp", INSTANT},
                                        {"operation", {LCH_STRING}}, {"parent", {LCH_INT64}},
                                        {"is_current", {LCH_BOOL}},  SUMMARY_COLUMN};
    LCH_TRY(begin(self, columns, LCH_COUNT(columns), err));
    for (size_t i = self->table->version_count; i-- > 0;) {
        const lch_version *version = &self->table->versions[i];
        lch_builder *column = self->rows.children;
        lch_builder_value(column++, LCH_INTEGER(version->id));
        add_instant(column++, version->timestamp_ms);
        lch_builder_string(column++, version->operation);
        add_parent(column++, version);
        lch_builder_value(column++, LCH_INTEGER(version == self->table->current));
        LCH_TRY(add_summary(self, column, version, err));
        lch_builder_end_row(&self->rows);
    }
    return LOCHAN_OK;
}

typedef lochan_status lister(listing *self, lochan_error *err);

static lochan_status make_source(listing *self, lister *list, lch_source **out, lochan_error *err) {
    lochan_status status;
    LCH_NEW(self->arena, self->schema, 1);
    *self->schema = (lch_field){"", {LCH_STRUCT}};
    LCH_CHECK(list(self, err));
    status = lch_built_source(self->arena, &self->rows, self->schema, out, err);
done:
    lch_builder_free(&self->rows);
    return status;
}

lochan_status lch_inspect_model(lch_context *ctx, lch_arena *arena, const lch_table *table,
                                const lch_version *version, const char *name, lch_source **out,
                                lochan_error *err) {
    static const struct {
        const char *name;
        lister *list;
        bool lists_versions;
    } tables[] = {{"files", list_files},
                  {"partitions", list_partitions},
                  {"history", list_history, true},
                  {"snapshots", list_snapshots, true}};
    *out = NULL;
    for (size_t i = 0; i < LCH_COUNT(tables); i++) {
        if (strcmp(name, tables[i].name) != 0)
            continue;
        if (tables[i].lists_versions)
            LCH_TRY(lch_with_history(ctx, &table, err));
        return make_source(&(listing){ctx, arena, table, version}, tables[i].list, out, err);
    }
    return LOCHAN_OK;
}

lochan_status lch_describe_history(lch_context *ctx, lch_arena *arena, const lch_table *table,
                                   lch_source **out, lochan_error *err) {
    LCH_TRY(lch_with_history(ctx, &table, err));
    return make_source(&(listing){.arena = arena, .table = table}, list_versions_newest_first, out,
                       err);
}
