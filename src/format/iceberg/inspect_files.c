/* The metadata tables that come from manifests' entries. */
#include "base/map.h"
#include "format/iceberg/inspect.h"
#include "format/iceberg/metrics.h"
#include "format/iceberg/spec.h"

#include <stdlib.h>

static int compare_ids(const void *left, const void *right) {
    const lch_field *a = left, *b = right;
    return (a->id > b->id) - (a->id < b->id);
}

/* A struct of the partition fields of all specs, but for those of dropped columns. */
static lochan_status partition_column(lch_inspection *self, lch_field *out, lochan_error *err) {
    const lch_table *table = self->table;
    const lch_field *schema = table->schema;
    *out = (lch_field)LCH_COLUMN("partition", LCH_STRUCT);
    for (size_t i = table->spec_count + 1; i-- > 0;) {
        const lch_spec *spec = i == table->spec_count ? table->spec : &table->specs[i];
        for (size_t j = 0; j < spec->count; j++) {
            const lch_partition_field *field = &spec->fields[j];
            lch_field *known = (lch_field *)lch_field_by_id(out, field->id);
            lch_field member = {.name = field->name, .type = field->type, .id = field->id};
            if (known && field->transform.kind != LCH_VOID)
                known->type = field->type;
            if (known || !lch_field_by_id(schema, field->source_id))
                continue;
            if (lch_field_child(out, member.name) != LCH_NO_CHILD)
                LCH_NEED(member.name =
                             lch_arena_printf(self->arena, "%s_%d", field->name, field->id));
            LCH_PUSH(self->arena, out->children, out->child_count, member);
        }
    }
    if (out->child_count)
        qsort(out->children, out->child_count, sizeof *out->children, compare_ids);
    return LOCHAN_OK;
}

static void add_partition(lch_builder *builder, const lch_field *column, const lch_entry *entry) {
    for (size_t i = 0; i < column->child_count; i++) {
        lch_value value = {0};
        for (size_t j = 0; j < entry->spec->count; j++)
            if (entry->spec->fields[j].id == column->children[i].id &&
                lch_type_equal(entry->spec->fields[j].type, column->children[i].type))
                value = entry->partition[j];
        lch_builder_value(&builder->children[i], value);
    }
    lch_builder_end_row(builder);
}

typedef lochan_status entry_consumer(void *state, const lch_entry *entry, lochan_error *err);

/* Gives the version's live entries in order, one manifest at a time, oldest first. */
static lochan_status each_entry(lch_inspection *self, bool data, bool deletes,
                                entry_consumer *consume, void *state, lochan_error *err) {
    lch_manifests list;
    LCH_TRY(lch_manifest_list_read(self->ctx, self->arena, self->table, self->version, &list, err));
    lochan_status status = LOCHAN_OK;
    for (size_t i = list.count; i-- > 0 && status == LOCHAN_OK;) {
        if (!(list.items[i].holds_deletes ? deletes : data))
            continue;
        lch_arena scratch = {0};
        lch_kept *kept;
        status = lch_manifests_visit(self->ctx, &scratch, self->table,
                                     (lch_manifests){&list.items[i], 1}, lch_entry_keep, NULL,
                                     &kept, err);
        for (size_t j = 0; status == LOCHAN_OK && j < kept->count; j++)
            status = consume(state, kept->items[j], err);
        lch_arena_free(&scratch);
    }
    return status;
}

static lch_field count_entries[] = LCH_MAP_ENTRIES(LCH_INT32, LCH_INT64);
static lch_field bound_entries[] = LCH_MAP_ENTRIES(LCH_INT32, LCH_BINARY);
static lch_field long_element[] = {LCH_COLUMN("element", LCH_INT64)};
static lch_field int_element[] = {LCH_COLUMN("element", LCH_INT32)};

#define PARTITION_PLACE 4
static const lch_field file_columns[] = {
    LCH_COLUMN("content", LCH_INT32),
    LCH_COLUMN("file_path", LCH_STRING),
    LCH_COLUMN("file_format", LCH_STRING),
    LCH_COLUMN("spec_id", LCH_INT32),
    LCH_COLUMN("record_count", LCH_INT64),
    LCH_COLUMN("file_size_in_bytes", LCH_INT64),
    LCH_NESTED_COLUMN("column_sizes", LCH_MAP, count_entries),
    LCH_NESTED_COLUMN("value_counts", LCH_MAP, count_entries),
    LCH_NESTED_COLUMN("null_value_counts", LCH_MAP, count_entries),
    LCH_NESTED_COLUMN("nan_value_counts", LCH_MAP, count_entries),
    LCH_NESTED_COLUMN("lower_bounds", LCH_MAP, bound_entries),
    LCH_NESTED_COLUMN("upper_bounds", LCH_MAP, bound_entries),
    LCH_COLUMN("key_metadata", LCH_BINARY),
    LCH_NESTED_COLUMN("split_offsets", LCH_LIST, long_element),
    LCH_NESTED_COLUMN("equality_ids", LCH_LIST, int_element),
    LCH_COLUMN("sort_order_id", LCH_INT32),
    LCH_COLUMN("first_row_id", LCH_INT64),
    LCH_COLUMN("referenced_data_file", LCH_STRING),
    LCH_COLUMN("content_offset", LCH_INT64),
    LCH_COLUMN("content_size_in_bytes", LCH_INT64)};

typedef struct {
    lch_inspection *inspection;
    lch_field partition, metrics;
    lch_column_stats *stats; /* one per member of `metrics` */
} file_lister;

/* Until they are copied, the members of readable_metrics have the ids of the table's columns. */
static lochan_status add_metrics_members(file_lister *lister, const lch_field *parent,
                                         const char *prefix, lochan_error *err) {
    lch_arena *arena = lister->inspection->arena;
    if (parent->type.kind == LCH_MAP)
        parent = parent->children;
    for (size_t i = 0; i < parent->child_count; i++) {
        const lch_field *field = &parent->children[i];
        const char *name =
            lch_arena_printf(arena, "%s%s%s", prefix, *prefix ? "." : "", field->name);
        LCH_NEED(name);
        if (lch_is_nested(field->type)) {
            LCH_TRY(add_metrics_members(lister, field, name, err));
            continue;
        }
        lch_field parts[] = {LCH_COLUMN("column_size", LCH_INT64),
                             LCH_COLUMN("value_count", LCH_INT64),
                             LCH_COLUMN("null_value_count", LCH_INT64),
                             LCH_COLUMN("nan_value_count", LCH_INT64),
                             {.name = "lower_bound", .type = field->type},
                             {.name = "upper_bound", .type = field->type}};
        lch_field member = LCH_NESTED_COLUMN(name, LCH_STRUCT, parts);
        member.id = field->id;
        LCH_NEED(member.children = lch_arena_copy(arena, parts, sizeof parts));
        LCH_PUSH(arena, lister->metrics.children, lister->metrics.child_count, member);
    }
    return LOCHAN_OK;
}

static int compare_names(const void *left, const void *right) {
    return strcmp(((const lch_field *)left)->name, ((const lch_field *)right)->name);
}

static lochan_status metrics_column(file_lister *lister, lochan_error *err) {
    lch_field *metrics = &lister->metrics;
    *metrics = (lch_field)LCH_COLUMN("readable_metrics", LCH_STRUCT);
    LCH_TRY(add_metrics_members(lister, lister->inspection->table->schema, "", err));
    if (metrics->child_count)
        qsort(metrics->children, metrics->child_count, sizeof *metrics->children, compare_names);
    LCH_NEW(lister->inspection->arena, lister->stats, metrics->child_count);
    for (size_t i = 0; i < metrics->child_count; i++) {
        const lch_field *member = &metrics->children[i];
        lister->stats[i].field_id = member->id;
        lister->stats[i].type = member->children[member->child_count - 1].type;
    }
    return LOCHAN_OK;
}

/* A shortened bound need not be a value of its type. */
static void add_if_valid(lch_builder *builder, lch_value value) {
    if (value.present && builder->type.kind == LCH_STRING)
        value.present = lch_utf8_valid(value.bytes);
    if (value.present && builder->type.kind == LCH_FIXED)
        value.present = value.bytes.size == (size_t)builder->type.length;
    lch_builder_value(builder, value);
}

static void add_span(lch_builder *builder, lch_span span) {
    add_if_valid(builder, (lch_value){.bytes = span, .present = span.data != NULL});
}

static void add_array(lch_builder *builder, const lch_entry *entry, lch_entry_array array) {
    if (!entry->arrays[array].data) {
        lch_builder_null(builder);
        return;
    }
    for (lch_array_walk walk = lch_array_walk_of(entry, array); lch_array_next(&walk);) {
        if (array >= LCH_SPLIT_OFFSETS)
            lch_builder_value(builder->children, LCH_INTEGER(walk.number));
        else if (array >= LCH_LOWER_BOUNDS)
            lch_builder_pair(builder, LCH_INTEGER(walk.key), LCH_BYTES(walk.bytes));
        else
            lch_builder_pair(builder, LCH_INTEGER(walk.key), LCH_INTEGER(walk.number));
    }
    lch_builder_end_row(builder);
}

static void add_metrics(lch_builder *builder, const file_lister *lister, const lch_entry *entry) {
    lch_metrics_decode(entry, lister->stats, builder->child_count);
    for (size_t i = 0; i < builder->child_count; i++) {
        const lch_column_stats *stats = &lister->stats[i];
        lch_builder *part = builder->children[i].children;
        lch_builder_count(part++, stats->bytes);
        lch_builder_count(part++, stats->values);
        lch_builder_count(part++, stats->nulls);
        lch_builder_count(part++, stats->nans);
        add_if_valid(part++, stats->min);
        add_if_valid(part, stats->max);
        lch_builder_end_row(&builder->children[i]);
    }
    lch_builder_end_row(builder);
}

static lochan_status add_file(void *state, const lch_entry *entry, lochan_error *err) {
    const file_lister *lister = state;
    lch_inspection *self = lister->inspection;
    lch_builder *column = self->rows.children;
    const char *path = lch_metadata_rebase(self->arena, self->table, entry->path.data);
    const char *format = lch_file_kind_name(lch_entry_file_kind(entry));
    lch_span referenced = entry->referenced_path;
    LCH_NEED(path);
    if (referenced.data) {
        LCH_NEED(referenced.data = lch_metadata_rebase(self->arena, self->table, referenced.data));
        referenced = lch_span_of(referenced.data);
    }
    lch_builder_value(column++, LCH_INTEGER(entry->content));
    lch_builder_string(column++, path);
    lch_builder_string(column++, format ? format : entry->format.data);
    lch_builder_value(column++, LCH_INTEGER(entry->spec->id));
    if (lister->partition.child_count)
        add_partition(column++, &lister->partition, entry);
    lch_builder_count(column++, entry->rows);
    lch_builder_count(column++, entry->bytes);
    for (lch_entry_array array = 0; array <= LCH_UPPER_BOUNDS; array++)
        add_array(column++, entry, array);
    add_span(column++, entry->key_metadata);
    add_array(column++, entry, LCH_SPLIT_OFFSETS);
    add_array(column++, entry, LCH_EQUALITY_IDS);
    lch_builder_count(column++, entry->sort_order_id);
    lch_builder_count(column++, entry->first_row_id);
    add_span(column++, referenced);
    lch_builder_count(column++, entry->content_offset);
    lch_builder_count(column++, entry->content_bytes);
    add_metrics(column, lister, entry);
    return lch_inspection_end_row(self, err);
}

lochan_status lch_inspect_files(lch_inspection *self, bool data, bool deletes, lochan_error *err) {
    file_lister lister = {.inspection = self};
    lch_field columns[LCH_COUNT(file_columns) + 2];
    size_t count = 0;
    LCH_TRY(partition_column(self, &lister.partition, err));
    LCH_TRY(metrics_column(&lister, err));
    for (size_t i = 0; i < LCH_COUNT(file_columns); i++) {
        if (i == PARTITION_PLACE && lister.partition.child_count)
            columns[count++] = lister.partition;
        columns[count++] = file_columns[i];
    }
    columns[count++] = lister.metrics;
    LCH_TRY(lch_inspection_begin(self, columns, count, err));
    return each_entry(self, data, deletes, add_file, &lister, err);
}

typedef struct {
    lch_entry sample; /* for the spec and the partition */
    int64_t rows[LCH_CONTENTS], files[LCH_CONTENTS], data_bytes;
    const lch_version *last_update;
} partition_total;

typedef struct {
    lch_inspection *inspection;
    lch_map by_key, versions;
    lch_buffer key;
    partition_total **totals;
    size_t count;
} partition_lister;

static lochan_status add_to_total(void *state, const lch_entry *entry, lochan_error *err) {
    partition_lister *lister = state;
    lch_arena *arena = lister->inspection->arena;
    lister->key.size = 0;
    lch_partition_key(&lister->key, entry->spec, entry->partition);
    LCH_TRY(lch_buffer_status(&lister->key, err));
    partition_total *total = lch_map_get(&lister->by_key, lch_buffer_span(&lister->key));
    if (!total) {
        LCH_NEW(arena, total, 1);
        total->sample.spec = entry->spec;
        LCH_NEED(total->sample.partition = lch_partition_copy(arena, entry));
        LCH_NEED(lch_map_put(&lister->by_key, arena, lch_buffer_span(&lister->key), total));
        LCH_PUSH(arena, lister->totals, lister->count, total);
    }
    total->files[entry->content]++;
    total->rows[entry->content] = lch_add_counts(total->rows[entry->content], entry->rows);
    if (entry->content == LCH_DATA)
        total->data_bytes = lch_add_counts(total->data_bytes, entry->bytes);
    const lch_version *version = lch_map_get(&lister->versions, LCH_BYTES_AT(&entry->snapshot_id));
    if (version && (!total->last_update || version > total->last_update))
        total->last_update = version;
    return LOCHAN_OK;
}

static lochan_status add_total(lch_inspection *self, const lch_field *partition,
                               const partition_total *total, lochan_error *err) {
    lch_builder *column = self->rows.children;
    const lch_version *version = total->last_update;
    if (partition->child_count) {
        add_partition(column++, partition, &total->sample);
        lch_builder_value(column++, LCH_INTEGER(total->sample.spec->id));
    }
    for (lch_content content = 0; content < LCH_CONTENTS; content++) {
        lch_builder_count(column++, total->rows[content]);
        lch_builder_count(column++, total->files[content]);
        if (content == LCH_DATA)
            lch_builder_count(column++, total->data_bytes);
    }
    lch_builder_number_if(column++, version, version ? version->timestamp_ms * 1000 : 0);
    lch_builder_number_if(column, version, version ? version->id : 0);
    return lch_inspection_end_row(self, err);
}

lochan_status lch_inspect_partitions(lch_inspection *self, lochan_error *err) {
    lch_field columns[] = {{0},
                           LCH_COLUMN("spec_id", LCH_INT32),
                           LCH_COLUMN("record_count", LCH_INT64),
                           LCH_COLUMN("file_count", LCH_INT32),
                           LCH_COLUMN("total_data_file_size_in_bytes", LCH_INT64),
                           LCH_COLUMN("position_delete_record_count", LCH_INT64),
                           LCH_COLUMN("position_delete_file_count", LCH_INT32),
                           LCH_COLUMN("equality_delete_record_count", LCH_INT64),
                           LCH_COLUMN("equality_delete_file_count", LCH_INT32),
                           LCH_INSTANT_COLUMN("last_updated_at"),
                           LCH_COLUMN("last_updated_snapshot_id", LCH_INT64)};
    partition_lister lister = {.inspection = self};
    LCH_TRY(partition_column(self, &columns[0], err));
    size_t left_out = columns[0].child_count ? 0 : 2;
    LCH_TRY(lch_inspection_begin(self, columns + left_out, LCH_COUNT(columns) - left_out, err));
    for (size_t i = 0; i < self->table->version_count; i++) {
        const lch_version *version = &self->table->versions[i];
        LCH_NEED(lch_map_put(&lister.versions, self->arena, LCH_BYTES_AT(&version->id), version));
    }
    lochan_status status = each_entry(self, true, true, add_to_total, &lister, err);
    lch_buffer_free(&lister.key);
    for (size_t i = 0; i < lister.count && status == LOCHAN_OK; i++)
        status = add_total(self, &columns[0], lister.totals[i], err);
    return status;
}
