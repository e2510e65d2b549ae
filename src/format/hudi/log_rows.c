#include "format/hudi/log_rows.h"

#include "column/builder.h"
#include "file/avro/reader.h"
#include "file/avro/schema.h"
#include "file/parquet/reader.h"
#include "format/hudi/log_blocks.h"
#include "table/binding.h"
#include "table/file_scan.h"

#define ORDERING_SCALE 15 /* of a decimal in a delete block */

/* The reading of one block. */
typedef struct {
    lch_context *ctx;
    const lch_table *table;
    const lch_slice *slice;
    const lch_log_request *request;
    const lch_hudi_block *block;
    lch_arena arena;
    lch_builder builder;
    lch_parquet_file *parquet;
    lch_column_binding *columns;
    bool *unchanged;
} decoder;

static lochan_status undecodable(lochan_error *err) {
    return lch_fail(err, LOCHAN_CORRUPT, "a log block is damaged: its rows cannot be decoded");
}

static lochan_status bind_columns(decoder *self, const lch_field *stored, lochan_error *err) {
    const lch_field *schema = self->request->schema, *identity = &self->slice->merge->identity;
    lch_field resolved;
    if (lch_field_child(stored, "_hoodie_operation") >= 0)
        return lch_fail(err, LOCHAN_UNSUPPORTED,
                        "logs with a _hoodie_operation column are not supported: read the table "
                        "with Spark or Flink");
    LCH_TRY(lch_file_schema_resolve(&self->arena, self->table, schema, stored, &resolved, err));
    LCH_NEW(&self->arena, self->columns, schema->child_count);
    LCH_NEW(&self->arena, self->unchanged, schema->child_count);
    for (size_t i = 0; self->block->partial && i < identity->child_count; i++)
        if (!lch_field_by_id(&resolved, identity->children[i].id))
            return lch_fail(err, LOCHAN_UNSUPPORTED,
                            "a partial update lacks '%s', which it is merged by: compact the table "
                            "with Spark",
                            identity->children[i].name);
    for (size_t i = 0; i < schema->child_count; i++) {
        const lch_field *field = &schema->children[i];
        self->columns[i].binding.field = field;
        self->unchanged[i] = self->block->partial && !lch_field_by_id(&resolved, field->id);
        if (self->request->wanted[i] && !self->unchanged[i])
            LCH_TRY(lch_bind_column(&self->arena, self->slice, &resolved, field, false,
                                    &self->columns[i], err));
    }
    return LOCHAN_OK;
}

/* Gives the stored column that a binding needs. */
typedef lochan_status column_reader(const void *from, const lch_column_binding *column,
                                    size_t length, lch_vector **out, lochan_error *err);

static lochan_status give_upserts(decoder *self, column_reader *read, const void *from,
                                  size_t length, lochan_error *err) {
    const lch_log_request *request = self->request;
    lch_vector *rows, *stored = NULL;
    LCH_NEED(rows = lch_batch_unread(request->schema->child_count, length));
    lochan_status status;
    for (size_t i = 0; i < rows->child_count; i++) {
        const lch_column_binding *column = &self->columns[i];
        if (!request->wanted[i])
            continue;
        lch_vector_release(stored);
        lch_vector_release(rows->children[i]);
        stored = rows->children[i] = NULL;
        if (column->binding.in_file)
            LCH_CHECK(read(from, column, length, &stored, err));
        LCH_CHECK(lch_binding_apply(column, stored, length, &rows->children[i], err));
    }
    lch_log_block block = {rows, .unchanged = self->block->partial ? self->unchanged : NULL};
    status = request->visit(request->state, &block, err);
done:
    lch_vector_release(stored);
    lch_vector_release(rows);
    return status;
}

typedef struct {
    const lch_parquet_file *file;
    size_t index;
} row_group;

static lochan_status read_parquet_column(const void *from, const lch_column_binding *column,
                                         size_t length, lch_vector **out, lochan_error *err) {
    const row_group *group = from;
    lch_parquet_column *cursor;
    LCH_TRY(lch_parquet_column_open(group->file, group->index, &column->stored, &cursor, err));
    lochan_status status = lch_parquet_column_read(cursor, 0, length, out, err);
    lch_parquet_column_close(cursor);
    return status;
}

static lochan_status read_parquet(decoder *self, lochan_error *err) {
    size_t count;
    LCH_TRY(lch_parquet_open_bytes("a Parquet block", self->block->content, &self->parquet, err));
    LCH_TRY(bind_columns(self, lch_parquet_schema(self->parquet), err));
    const lch_row_group *groups = lch_parquet_groups(self->parquet, &count);
    for (size_t i = 0; i < count; i++)
        if (groups[i].rows)
            LCH_TRY(give_upserts(self, read_parquet_column, &(row_group){self->parquet, i},
                                 (size_t)groups[i].rows, err));
    return LOCHAN_OK;
}

static lochan_status pick_column(const void *batch, const lch_column_binding *column, size_t length,
                                 lch_vector **out, lochan_error *err) {
    (void)length;
    return LCH_GOT(
        *out = lch_vector_retain(((const lch_vector *)batch)->children[column->file_index]));
}

/* Cuts the stored schema down to the columns that are bound, and renumbers the bindings. */
static lochan_status keep_bound(decoder *self, lch_field *stored, lochan_error *err) {
    size_t width = self->request->schema->child_count, kept = 0, *places;
    LCH_NEW(&self->arena, places, stored->child_count);
    for (size_t i = 0; i < width; i++)
        if (self->columns[i].binding.in_file)
            places[self->columns[i].file_index] = 1;
    for (size_t i = 0; i < stored->child_count; i++) {
        if (places[i]) {
            places[i] = kept;
            stored->children[kept++] = stored->children[i];
        }
    }
    stored->child_count = kept;
    for (size_t i = 0; i < width; i++)
        if (self->columns[i].binding.in_file)
            self->columns[i].file_index = places[self->columns[i].file_index];
    return LOCHAN_OK;
}

static lochan_status finish_rows(decoder *self, lch_vector **out, lochan_error *err) {
    LCH_TRY(lch_builder_finish(&self->builder, out, err));
    return LCH_GOT(lch_vector_defer(&self->arena, *out));
}

static lochan_status read_avro(decoder *self, lochan_error *err) {
    lch_avro_cursor cursor = lch_avro_cursor_of(self->block->content);
    const lch_avro_type *record;
    lch_field stored;
    LCH_TRY(lch_avro_schema_parse(&self->arena, self->block->schema, &record, err));
    LCH_TRY(lch_avro_fields(&self->arena, record, &stored, err));
    LCH_TRY(bind_columns(self, &stored, err));
    LCH_TRY(keep_bound(self, &stored, err));
    LCH_TRY(lch_builder_init(&self->builder, &stored, err));
    lch_hudi_number(&cursor, 4); /* a version: all have one layout */
    for (uint64_t count = lch_hudi_number(&cursor, 4); count && !cursor.failed; count--) {
        lch_avro_cursor datum =
            lch_avro_cursor_of(lch_avro_fixed(&cursor, lch_hudi_number(&cursor, 4)));
        LCH_TRY(lch_avro_read_record(&datum, record, &stored, &self->builder, &(size_t){0}, err));
        if (datum.failed || datum.at != datum.end)
            return undecodable(err);
    }
    if (cursor.failed || cursor.at != cursor.end)
        return undecodable(err);
    lch_vector *rows;
    LCH_TRY(finish_rows(self, &rows, err));
    return rows->length ? give_upserts(self, pick_column, rows, rows->length, err) : LOCHAN_OK;
}

/* The branches of the union that holds a delete's ordering value. */
static const lch_type ordering_types[] = {
    {LCH_NULL},   {LCH_BOOL},
    {LCH_INT32},  {LCH_INT64},
    {LCH_FLOAT},  {LCH_DOUBLE},
    {LCH_BINARY}, {LCH_STRING},
    {LCH_DATE},   {LCH_DECIMAL, LCH_MAX_PRECISION, ORDERING_SCALE},
    {LCH_TIME},   {LCH_TIMESTAMP},
};

static lch_value read_ordering(lch_avro_cursor *cursor, lch_kind kind) {
    lch_wide unscaled = 0;
    switch (kind) {
    case LCH_NULL:
        return (lch_value){0};
    case LCH_BOOL:
        return LCH_INTEGER(lch_avro_boolean(cursor));
    case LCH_FLOAT:
        return LCH_REAL(lch_avro_float(cursor));
    case LCH_DOUBLE:
        return LCH_REAL(lch_avro_double(cursor));
    case LCH_BINARY:
    case LCH_STRING:
        return LCH_BYTES(lch_avro_bytes(cursor));
    case LCH_DECIMAL:
        if (!lch_wide_from_bytes(lch_avro_bytes(cursor), &unscaled))
            lch_avro_reject(cursor);
        return LCH_WIDE(unscaled);
    default:
        return LCH_INTEGER(lch_avro_long(cursor));
    }
}

/* Hudi lets a delete win outright if its value is the int 0, or is of another class than the
 * column's. Spark holds dates as ints and timestamps as longs. */
static lch_value as_ordering(lch_type from, lch_value value, lch_type to) {
    bool fits =
        lch_class_of(from) == lch_class_of(to) && lch_type_width(from) == lch_type_width(to);
    if (!value.present || !fits || (from.kind == LCH_INT32 && !value.integer) ||
        (to.kind == LCH_DECIMAL && !lch_decimal_rescale(&value.wide, from.scale, to.scale)))
        return (lch_value){0};
    return value;
}

static lch_span optional_text(lch_avro_cursor *cursor) {
    int64_t branch = lch_avro_long(cursor);
    if (branch != 0 && branch != 1)
        lch_avro_reject(cursor);
    return branch ? lch_avro_bytes(cursor) : (lch_span){""};
}

static lochan_status read_delete(decoder *self, lch_avro_cursor *cursor, lochan_error *err) {
    lch_builder *columns = self->builder.children;
    lch_span key_text = optional_text(cursor);
    optional_text(cursor); /* the partition */
    uint64_t branch = (uint64_t)lch_avro_long(cursor);
    if (branch >= LCH_COUNT(ordering_types))
        return lch_fail(err, LOCHAN_UNSUPPORTED,
                        "a delete has several ordering values, or one of an unknown type: compact "
                        "the table with Spark");
    lch_value key, order = read_ordering(cursor, ordering_types[branch].kind);
    if (cursor->failed)
        return undecodable(err);
    LCH_TRY(lch_value_parse(&self->arena, columns[0].type, key_text, &key, err));
    lch_builder_value(&columns[0], key);
    for (size_t i = 1; i < self->builder.child_count; i++)
        lch_builder_value(&columns[i],
                          self->builder.child_count == 2
                              ? as_ordering(ordering_types[branch], order, columns[i].type)
                              : (lch_value){0});
    lch_builder_end_row(&self->builder);
    return LOCHAN_OK;
}

static lochan_status read_deletes(decoder *self, lochan_error *err) {
    lch_avro_cursor cursor = lch_avro_cursor_of(self->block->content);
    if (lch_hudi_number(&cursor, 4) != LCH_HUDI_CONTENT_VERSION)
        return lch_fail(err, LOCHAN_UNSUPPORTED,
                        "a delete block is not of version %d, and Kryo is not supported: compact "
                        "the table with Spark",
                        LCH_HUDI_CONTENT_VERSION);
    cursor = lch_avro_cursor_of(lch_avro_fixed(&cursor, lch_hudi_number(&cursor, 4)));
    LCH_TRY(lch_builder_init(&self->builder, &self->slice->merge->identity, err));
    for (size_t count; (count = lch_avro_items(&cursor));)
        while (count--)
            LCH_TRY(read_delete(self, &cursor, err));
    if (cursor.failed || cursor.at != cursor.end)
        return undecodable(err);
    lch_vector *rows;
    LCH_TRY(finish_rows(self, &rows, err));
    return self->request->visit(self->request->state, &(lch_log_block){rows, true}, err);
}

static lochan_status decode(decoder *self, lochan_error *err) {
    LCH_TRY(lch_context_check(self->ctx, err));
    switch (self->block->type) {
    case LCH_HUDI_DELETE_BLOCK:
        return read_deletes(self, err);
    case LCH_HUDI_AVRO_BLOCK:
        return read_avro(self, err);
    case LCH_HUDI_PARQUET_BLOCK:
        return read_parquet(self, err);
    default:
        return lch_fail(err, LOCHAN_UNSUPPORTED,
                        "%s log blocks are not supported: compact the table with Spark",
                        self->block->type == LCH_HUDI_HFILE_BLOCK ? "HFile" : "unknown");
    }
}

lochan_status lch_hudi_read_log(lch_context *ctx, const lch_table *table, const lch_slice *slice,
                                const lch_log_request *request, lochan_error *err) {
    lch_arena arena = {0};
    lch_hudi_block *blocks;
    size_t count = 0;
    lochan_status status = lch_hudi_live_blocks(ctx, &arena, table, slice, &blocks, &count, err);
    for (size_t i = 0; status == LOCHAN_OK && i < count; i++) {
        decoder self = {ctx, table, slice, request, &blocks[i]};
        status = lch_error_at(err, decode(&self, err), "%s", blocks[i].path);
        lch_builder_free(&self.builder);
        lch_parquet_close(self.parquet);
        lch_arena_free(&self.arena);
    }
    lch_arena_free(&arena);
    return status;
}
