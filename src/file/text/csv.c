#include "file/text/csv.h"

#include "file/text/json_lines.h"

#define TILE_ROWS 256 /* converted column by column, while their text is in the cache */
#define SHORT_COPY 32

static lochan_status refuse_quotes(const lch_text_chunk *chunk, lch_span field, lochan_error *err) {
    lch_error_set(err, LOCHAN_INVALID,
                  "text follows the closing quote in %.*s: write a quote within quotes twice",
                  LCH_SHOW(field));
    return lch_text_error_at(err, LOCHAN_INVALID, lch_chunk_place(chunk, field.data));
}

static lochan_status unquote(const lch_text_chunk *chunk, lch_span field, lch_span *out,
                             lochan_error *err) {
    char *start = (char *)field.data + 1, *end = (char *)field.data + field.size - 1;
    while (end > start && *end == ' ')
        end--;
    if (end < start || *end != '"')
        return refuse_quotes(chunk, field, err);
    char *to = memchr(start, '"', (size_t)(end - start));
    if (!to) {
        bool is_null = end == start && chunk->file->quotes_all;
        *out = (lch_span){is_null ? NULL : start, (size_t)(end - start)};
        return LOCHAN_OK;
    }
    for (const char *at = to; at < end; at++)
        if (*at == '"' && (++at == end || *at != '"'))
            return refuse_quotes(chunk, field, err);
    for (const char *from = to; from < end; from += 1 + (*from == '"'))
        *to++ = *from;
    memset(to, ' ', (size_t)(end - to)); /* so that no line break is counted twice */
    *out = (lch_span){start, (size_t)(to - start)};
    return LOCHAN_OK;
}

static inline lochan_status take_cell(const lch_text_chunk *chunk, const lch_records *records,
                                      size_t field, lch_span *out, lochan_error *err) {
    lch_span text = lch_record_field(records, field), trimmed = text;
    while (trimmed.size > 0 && trimmed.data[0] == ' ')
        trimmed = lch_span_after(trimmed, 1);
    if (trimmed.size > 0 && trimmed.data[0] == '"')
        return unquote(chunk, trimmed, out, err);
    *out = chunk->file->spaced ? trimmed : text;
    if (out->size == 0)
        out->data = NULL;
    return LOCHAN_OK;
}

lochan_status lch_csv_cell(const lch_text_chunk *chunk, const lch_records *records, size_t field,
                           lch_span *out, lochan_error *err) {
    return take_cell(chunk, records, field, out, err);
}

lochan_status lch_csv_check_width(const lch_text_chunk *chunk, const lch_records *records,
                                  lch_record record, lochan_error *err) {
    size_t width = chunk->file->width, count = record.count;
    for (; count > width; count--) {
        lch_span last = lch_span_trim(lch_record_field(records, record.first + count - 1));
        if (last.size > 0 && !lch_span_is(last, "\"\""))
            break;
    }
    if (count == width)
        return LOCHAN_OK;
    size_t start = lch_field_start(records, record.first);
    lch_span line = {records->text + start,
                     lch_field_start(records, record.first + record.count) - 1 - start};
    lch_error_set(err, LOCHAN_INVALID,
                  "expected %zu fields but found %zu in '%.*s': correct the row, or check "
                  "--delimiter",
                  width, count, LCH_SHOW(line));
    return lch_text_error_at(err, LOCHAN_INVALID, lch_chunk_place(chunk, line.data));
}

lochan_status lch_csv_check_end(const lch_text_chunk *chunk, const lch_records *records,
                                lochan_error *err) {
    size_t end = lch_field_start(records, records->ends.size / sizeof(uint32_t));
    if (end == chunk->text.size)
        return LOCHAN_OK;
    lch_error_set(err, LOCHAN_INVALID, "a quote is never closed: is the file cut off?");
    return lch_text_error_at(err, LOCHAN_INVALID, lch_chunk_place(chunk, records->text + end));
}

/* One column of the batch in the making. Nested ones are built from JSON. */
typedef struct {
    const lch_text_column *column;
    lch_vector *vector;
    uint8_t *validity;
    char *values;
    lch_buffer bytes;
    lch_builder nested;
} column_sink;

typedef struct {
    const lch_text_chunk *chunk;
    lch_records *records;
    column_sink *sinks; /* one per field of a record */
    size_t rows, capacity;
    lch_buffer scratch;
    lch_span cells[TILE_ROWS];
} batch_reader;

static lochan_status open_sink(column_sink *sink, const lch_field *field, size_t capacity,
                               lochan_error *err) {
    lch_type type = field->type;
    if (lch_is_nested(type))
        return lch_builder_init(&sink->nested, field, err);
    size_t width = lch_is_variable(type) ? sizeof(int32_t) : lch_type_width(type);
    size_t bitmap = lch_bitmap_bytes(capacity);
    LCH_NEED(sink->vector = lch_vector_new(type, 0, 0));
    LCH_NEED(sink->validity = lch_vector_alloc(sink->vector, bitmap));
    LCH_NEED(sink->values =
                 lch_vector_alloc(sink->vector, width ? (capacity + 1) * width : bitmap));
    memset(sink->validity, 0xff, bitmap);
    memset(sink->values, 0, width ? width : bitmap);
    return LOCHAN_OK;
}

static lochan_status add_strings(batch_reader *reader, column_sink *sink, size_t count,
                                 lochan_error *err) {
    const lch_span *cells = reader->cells;
    size_t total = 0;
    for (size_t i = 0; i < count; i++)
        total += cells[i].size;
    LCH_NEED(lch_buffer_reserve(&sink->bytes, total));
    int32_t *ends = (int32_t *)(void *)sink->values + reader->rows + 1;
    char *bytes = sink->bytes.data;
    size_t size = sink->bytes.size;
    for (size_t i = 0; i < count; i++) {
        if (!cells[i].data)
            lch_bit_put(sink->validity, reader->rows + i, false);
        else if (cells[i].size <= SHORT_COPY) /* both buffers are padded */
            memcpy(bytes + size, cells[i].data, SHORT_COPY);
        else
            memcpy(bytes + size, cells[i].data, cells[i].size);
        size += cells[i].size;
        ends[i] = (int32_t)size;
    }
    sink->bytes.size = size;
    return LOCHAN_OK;
}

/* A NULL is stored as zeros. */
static inline void store(column_sink *sink, size_t row, size_t width, const lch_value *value) {
    lch_kind kind = sink->vector->type.kind;
    char *at = sink->values + row * width;
    if (kind == LCH_BOOL) {
        lch_bit_put((uint8_t *)sink->values, row, value->integer);
    } else if (kind == LCH_BINARY) {
        lch_buffer_add(&sink->bytes, value->bytes.data, value->bytes.size);
        ((int32_t *)(void *)sink->values)[row + 1] = (int32_t)sink->bytes.size;
    } else if (!value->present) {
        memset(at, 0, width);
    } else if (kind > LCH_BINARY) {
        memcpy(at, value->bytes.data, width);
    } else if (kind == LCH_FLOAT) {
        memcpy(at, &(float){(float)value->real}, sizeof(float));
    } else if (kind == LCH_HALF) {
        memcpy(at, &(uint16_t){lch_half_from_double(value->real)}, sizeof(uint16_t));
    } else if (width == 8) {
        memcpy(at, &value->integer, 8);
    } else {
        memcpy(at, &value->wide, width); /* the low bytes of any other number */
    }
}

static lochan_status refuse_cell(const batch_reader *reader, lch_span cell, lochan_status status,
                                 lochan_error *err) {
    return lch_text_error_at(err, status, lch_chunk_place(reader->chunk, cell.data));
}

static lochan_status add_values(batch_reader *reader, column_sink *sink, size_t count,
                                lochan_error *err) {
    const lch_spelling *spelling = &sink->column->spelling;
    size_t width = lch_type_width(spelling->type);
    for (size_t i = 0; i < count; i++) {
        lch_span cell = reader->cells[i];
        lch_value value;
        if (!cell.data || !lch_spelling_read(spelling, cell, &reader->scratch, &value)) {
            LCH_TRY(lch_buffer_status(&reader->scratch, err));
            if (cell.data && !lch_spells_null(cell))
                return refuse_cell(reader, cell, lch_text_misfit(sink->column, cell, err), err);
            value = (lch_value){.wide = 0};
            lch_bit_put(sink->validity, reader->rows + i, false);
        }
        store(sink, reader->rows + i, width, &value);
    }
    return lch_buffer_status(&sink->bytes, err);
}

static lochan_status add_nested(batch_reader *reader, column_sink *sink, size_t count,
                                lochan_error *err) {
    for (size_t i = 0; i < count; i++) {
        lch_span cell = reader->cells[i];
        lochan_status status = LOCHAN_OK;
        if (!cell.data || lch_spells_null(cell))
            lch_builder_null(&sink->nested);
        else
            status = lch_json_lines_value(sink->column, cell, &sink->nested, err);
        if (status != LOCHAN_OK)
            return refuse_cell(reader, cell, status, err);
    }
    return LOCHAN_OK;
}

/* Adds the next few records, and gives their number. */
static lochan_status add_tile(batch_reader *reader, size_t *count, lochan_error *err) {
    const lch_text_chunk *chunk = reader->chunk;
    uint32_t firsts[TILE_ROWS];
    size_t rows = 0, most = LCH_MIN(TILE_ROWS, reader->capacity - reader->rows);
    for (lch_record record; rows < most && lch_records_next(reader->records, &record);) {
        if (record.count != chunk->file->width)
            LCH_TRY(lch_csv_check_width(chunk, reader->records, record, err));
        firsts[rows++] = record.first;
    }
    for (size_t field = 0; field < chunk->file->width; field++) {
        for (size_t i = 0; i < rows; i++)
            LCH_TRY(take_cell(chunk, reader->records, firsts[i] + field, &reader->cells[i], err));
        column_sink *sink = &reader->sinks[field];
        lch_type type = sink->column->spelling.type;
        LCH_TRY((type.kind == LCH_STRING ? add_strings
                 : lch_is_nested(type)   ? add_nested
                                         : add_values)(reader, sink, rows, err));
    }
    reader->rows += rows;
    *count = rows;
    return LOCHAN_OK;
}

static lochan_status finish_sink(column_sink *sink, size_t rows, lch_vector **out,
                                 lochan_error *err) {
    lch_vector *vector = sink->vector;
    if (!vector)
        return lch_builder_finish(&sink->nested, out, err);
    vector->length = rows;
    if (vector->type.kind == LCH_NULL) {
        vector->null_count = rows;
    } else {
        vector->values = sink->values;
        lch_vector_set_validity(vector, sink->validity);
    }
    if (lch_is_variable(vector->type)) {
        LCH_NEED(lch_buffer_reserve(&sink->bytes, 0));
        vector->bytes = lch_vector_adopt(vector, &sink->bytes);
    }
    *out = lch_vector_retain(vector);
    return LOCHAN_OK;
}

static lochan_status fill_batch(batch_reader *reader, const lch_field *schema, lch_vector *batch,
                                lochan_error *err) {
    const lch_text_file *file = reader->chunk->file;
    for (size_t i = 0; i < file->width; i++) {
        reader->sinks[i].column = file->columns[i];
        LCH_TRY(open_sink(&reader->sinks[i], &schema->children[file->columns[i]->position],
                          reader->capacity, err));
    }
    for (size_t added = TILE_ROWS; added == TILE_ROWS;)
        LCH_TRY(add_tile(reader, &added, err));
    batch->length = reader->rows;
    for (size_t i = 0; i < file->width; i++)
        LCH_TRY(finish_sink(&reader->sinks[i], reader->rows,
                            &batch->children[file->columns[i]->position], err));
    for (size_t i = 0; i < schema->child_count; i++)
        if (!batch->children[i])
            LCH_NEED(batch->children[i] = lch_vector_nulls(&schema->children[i], reader->rows));
    return LOCHAN_OK;
}

bool lch_csv_keeps_bare_rows(const lch_text_file *file) {
    for (size_t i = 0; i < file->width; i++)
        if (!lch_is_variable(file->columns[i]->spelling.type))
            return false;
    return true;
}

lochan_status lch_csv_read(const lch_text_columns *columns, const lch_field *schema,
                           lch_text_chunk *chunk, lch_records *records, lch_vector **out,
                           lochan_error *err) {
    const lch_text_file *file = chunk->file;
    if (!records->text) {
        LCH_NEED(lch_records_split(records, chunk->text.data, chunk->text.size, file->delimiter));
        LCH_TRY(lch_csv_check_end(chunk, records, err));
        records->kept_width = lch_csv_keeps_bare_rows(file) ? file->width : 0;
    }
    size_t fields_left = records->ends.size / sizeof(uint32_t) - records->next;
    *out = NULL;
    if (fields_left == 0)
        return LOCHAN_OK;
    batch_reader reader = {
        .chunk = chunk,
        .records = records,
        .sinks = lch_alloc_zeroed(file->width, sizeof *reader.sinks),
        .capacity = LCH_MIN(fields_left / file->width + 1, lch_text_batch_rows(columns)),
    };
    lch_vector *batch = lch_vector_new(schema->type, 0, schema->child_count);
    lochan_status status;
    LCH_CHECK(LCH_GOT(reader.sinks && batch));
    LCH_CHECK(fill_batch(&reader, schema, batch, err));
    if (batch->length > 0)
        *out = lch_vector_retain(batch);
done:
    for (size_t i = 0; reader.sinks && i < file->width; i++) {
        lch_vector_release(reader.sinks[i].vector);
        lch_buffer_free(&reader.sinks[i].bytes);
        lch_builder_free(&reader.sinks[i].nested);
    }
    lch_free(reader.sinks);
    lch_buffer_free(&reader.scratch);
    lch_vector_release(batch);
    return status;
}
