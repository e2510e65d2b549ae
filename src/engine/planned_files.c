#include "engine/planned_files.h"

#include "column/built.h"

enum { PATH, FORMAT, SPEC_ID, ROWS, BYTES, PARTITION, DELETES, COLUMN_COUNT };

static lch_field delete_file_fields[] = {
    {"file_path", {LCH_STRING}},
    {"content", {LCH_INT32}},
    {"record_count", {LCH_INT64}},
    {"file_size_in_bytes", {LCH_INT64}},
};
static lch_field delete_file = {"element",
                                {LCH_STRUCT},
                                .children = delete_file_fields,
                                .child_count = LCH_COUNT(delete_file_fields)};

/* The field of a spec with this id, unless it is one that has no values. */
static const lch_partition_field *live_field(const lch_spec *spec, int32_t id) {
    for (size_t i = 0; spec && i < spec->count; i++)
        if (spec->fields[i].id == id && spec->fields[i].transform.kind != LCH_VOID)
            return &spec->fields[i];
    return NULL;
}

/* Each child's `ordinal` is the id of its partition field. */
static lochan_status partition_columns(lch_arena *arena, const lch_table *table, lch_field *out,
                                       lochan_error *err) {
    for (size_t i = 0; i < table->spec_count; i++) {
        for (size_t j = 0; j < table->specs[i].count; j++) {
            const lch_partition_field *field = &table->specs[i].fields[j];
            size_t at = 0;
            while (at < out->child_count && out->children[at].ordinal != field->id)
                at++;
            if (at == out->child_count) {
                const char *name = lch_arena_printf(arena, "%d", field->id);
                LCH_NEED(name);
                LCH_PUSH(arena, out->children, out->child_count,
                         (lch_field){name, LCH_TYPE(LCH_NULL), .ordinal = field->id});
            }
            if (field->transform.kind != LCH_VOID)
                out->children[at].type = field->type;
        }
    }
    return LOCHAN_OK;
}

static lochan_status make_schema(lch_arena *arena, const lch_table *table, lch_field *out,
                                 lochan_error *err) {
    const lch_field columns[COLUMN_COUNT] = {
        [PATH] = {"file_path", {LCH_STRING}},
        [FORMAT] = {"file_format", {LCH_STRING}},
        [SPEC_ID] = {"spec_id", {LCH_INT32}},
        [ROWS] = {"record_count", {LCH_INT64}},
        [BYTES] = {"file_size_in_bytes", {LCH_INT64}},
        [PARTITION] = {"partition", {LCH_STRUCT}},
        [DELETES] = {"delete_files", {LCH_LIST}, .children = &delete_file, .child_count = 1},
    };
    *out = (lch_field){"", {LCH_STRUCT}, .child_count = COLUMN_COUNT};
    LCH_NEED(out->children = lch_arena_copy(arena, columns, sizeof columns));
    return partition_columns(arena, table, &out->children[PARTITION], err);
}

static void add_partition(lch_builder *builder, const lch_field *columns, const lch_slice *slice) {
    for (size_t i = 0; i < columns->child_count; i++) {
        const lch_partition_field *field = live_field(slice->spec, columns->children[i].ordinal);
        lch_builder_value(&builder->children[i],
                          field ? slice->partition[field - slice->spec->fields] : (lch_value){0});
    }
    lch_builder_end_row(builder);
}

static void add_deletes(lch_builder *list, const lch_slice *slice) {
    lch_builder *file = &list->children[0];
    for (size_t i = 0; i < slice->overlay_count; i++) {
        const lch_overlay *overlay = slice->overlays[i];
        lch_builder_string(&file->children[0], overlay->path);
        lch_builder_value(&file->children[1],
                          LCH_INTEGER(overlay->kind == LCH_DELETED_POSITIONS ? 1 : 2));
        lch_builder_value(&file->children[2], LCH_INTEGER(overlay->rows));
        lch_builder_value(&file->children[3], LCH_INTEGER(overlay->bytes));
        lch_builder_end_row(file);
    }
    lch_builder_end_row(list);
}

static void add_slice(lch_builder *row, const lch_field *schema, const lch_slice *slice) {
    lch_builder_string(&row->children[PATH], slice->path);
    lch_builder_string(&row->children[FORMAT], lch_file_kind_name(slice->kind));
    lch_builder_value(&row->children[SPEC_ID], LCH_INTEGER(slice->spec ? slice->spec->id : 0));
    lch_builder_value(&row->children[ROWS], LCH_INTEGER(slice->rows));
    lch_builder_value(&row->children[BYTES], LCH_INTEGER(slice->bytes));
    add_partition(&row->children[PARTITION], &schema->children[PARTITION], slice);
    add_deletes(&row->children[DELETES], slice);
    lch_builder_end_row(row);
}

lochan_status lch_planned_files(lch_arena *arena, const lch_plan *plan, lch_source **out,
                                lochan_error *err) {
    lch_field *schema;
    LCH_NEW(arena, schema, 1);
    LCH_TRY(make_schema(arena, plan->table, schema, err));
    lch_builder builder;
    lochan_status status;
    LCH_CHECK(lch_builder_init(&builder, schema, err));
    for (size_t i = 0; i < plan->count; i++)
        add_slice(&builder, schema, plan->slices[i]);
    status = lch_built_source(arena, &builder, schema, out, err);
done:
    lch_builder_free(&builder);
    return status;
}
