#include "file/text/grid.h"

#include "file/text/escapes.h"
#include "file/text/render.h"

#include <locale.h>
#include <wchar.h>

#define STRETCH_BYTES ((size_t)4 << 20) /* of cells held back to learn the columns' widths */
#define WIDEST_COLUMN 120               /* a longer cell sticks out, and is never cut */

typedef struct {
    size_t size, width;
} cell;

typedef struct {
    const lch_field *schema;
    lch_output *output;
    size_t *widths;
    bool header_written;
    lch_buffer cells, text; /* the rows held back, the header first */
    lch_buffer value, lines;
} grid;

/* The columns that a character takes, or -1 if it could move the cursor or reorder the line. */
static int width_of(uint32_t code_point) {
    if (code_point < 0x7f)
        return code_point >= ' ' ? 1 : -1;
    bool reorders = (code_point >= 0x202a && code_point <= 0x202e) ||
                    (code_point >= 0x2066 && code_point <= 0x2069);
    return reorders ? -1 : wcwidth((wchar_t)code_point);
}

static size_t add_escape(lch_buffer *out, uint32_t code_point, bool is_character) {
    size_t start = out->size;
    if (lch_escape_letter(code_point))
        lch_buffer_printf(out, "\\%c", lch_escape_letter(code_point));
    else if (code_point < 0x80 || !is_character)
        lch_buffer_printf(out, "\\x%02x", code_point);
    else
        lch_buffer_printf(out, "\\u{%x}", code_point);
    return out->size - start;
}

static void add_cell(grid *table, size_t column, lch_span text) {
    size_t start = table->text.size, width = 0;
    while (text.size > 0) {
        uint32_t code_point;
        size_t size = lch_utf8_first(text, &code_point);
        int columns = size ? width_of(code_point) : -1;
        if (columns >= 0)
            lch_buffer_add(&table->text, text.data, size);
        width += columns >= 0 ? (size_t)columns : add_escape(&table->text, code_point, size > 0);
        text.data += LCH_MAX(size, 1);
        text.size -= LCH_MAX(size, 1);
    }
    lch_buffer_add(&table->cells, &(cell){table->text.size - start, width}, sizeof(cell));
    table->widths[column] = LCH_MAX(table->widths[column], LCH_MIN(width, WIDEST_COLUMN));
}

static void format_value(lch_buffer *out, const lch_field *field, const lch_vector *vector,
                         size_t row) {
    if (!lch_vector_valid(vector, row)) {
        lch_buffer_string(out, "NULL");
        return;
    }
    if (lch_is_nested(field->type)) {
        lch_render_json(out, field, vector, row);
        return;
    }
    lch_value value = lch_vector_value(vector, row);
    if (field->type.kind != LCH_BINARY && field->type.kind != LCH_FIXED) {
        lch_value_format(out, field->type, &value);
        return;
    }
    lch_buffer_string(out, "X'");
    for (size_t i = 0; i < value.bytes.size; i++)
        lch_buffer_printf(out, "%02X", (uint8_t)value.bytes.data[i]);
    lch_buffer_byte(out, '\'');
}

static void add_repeated(lch_buffer *out, char byte, size_t count) {
    char *room = lch_buffer_reserve(out, count);
    if (room) {
        memset(room, byte, count);
        out->size += count;
    }
}

/* Lays out one row of cells, and gives the text of the next. */
static const char *add_line(grid *table, const cell *cells, const char *text) {
    size_t count = table->schema->child_count;
    for (size_t i = 0; i < count; i++) {
        size_t gap = table->widths[i] - LCH_MIN(cells[i].width, table->widths[i]);
        bool last = i + 1 == count, to_right = lch_is_number(table->schema->children[i].type);
        if (i > 0)
            lch_buffer_string(&table->lines, last && cells[i].size == 0 ? " |" : " | ");
        add_repeated(&table->lines, ' ', to_right ? gap : 0);
        lch_buffer_add(&table->lines, text, cells[i].size);
        add_repeated(&table->lines, ' ', to_right || last ? 0 : gap);
        text += cells[i].size;
    }
    lch_buffer_byte(&table->lines, '\n');
    return text;
}

static void add_rule(grid *table) {
    for (size_t i = 0; i < table->schema->child_count; i++) {
        lch_buffer_string(&table->lines, i > 0 ? "-+-" : "");
        add_repeated(&table->lines, '-', table->widths[i]);
    }
    lch_buffer_byte(&table->lines, '\n');
}

static lochan_status flush(grid *table, lochan_error *err) {
    LCH_NEED(!table->cells.failed && !table->text.failed && !table->value.failed);
    const cell *cells = (const void *)table->cells.data;
    const char *text = lch_buffer_span(&table->text).data;
    for (size_t i = 0; i < table->cells.size / sizeof *cells; i += table->schema->child_count) {
        text = add_line(table, cells + i, text);
        if (!table->header_written)
            add_rule(table);
        table->header_written = true;
    }
    LCH_TRY(lch_buffer_status(&table->lines, err));
    lch_span lines = lch_buffer_span(&table->lines);
    table->cells.size = table->text.size = table->lines.size = 0;
    return lch_output_write(table->output, &lines, 1, err);
}

static lochan_status add_batch(grid *table, const lch_vector *batch, lochan_error *err) {
    for (size_t row = 0; row < batch->length; row++) {
        for (size_t i = 0; i < table->schema->child_count; i++) {
            table->value.size = 0;
            format_value(&table->value, &table->schema->children[i], batch->children[i], row);
            add_cell(table, i, lch_buffer_span(&table->value));
        }
        if (table->text.size + table->cells.size >= STRETCH_BYTES)
            LCH_TRY(flush(table, err));
    }
    return LOCHAN_OK;
}

/* wcwidth follows the thread's locale, and the text is UTF-8 whatever the user's locale says. */
static lochan_status write_rows(grid *table, lch_stream *batches, locale_t unicode,
                                lochan_error *err) {
    locale_t original = uselocale(unicode);
    for (size_t i = 0; i < table->schema->child_count; i++)
        add_cell(table, i, lch_span_of(table->schema->children[i].name));
    uselocale(original);
    for (;;) {
        lch_vector *batch;
        LCH_TRY(batches->next(batches, &batch, err));
        if (!batch)
            return flush(table, err);
        uselocale(unicode);
        lochan_status status = add_batch(table, batch, err);
        uselocale(original);
        lch_vector_release(batch);
        LCH_TRY(status);
    }
}

lochan_status lch_grid_write(const lch_field *schema, lch_stream *batches, lch_output *output,
                             lochan_error *err) {
    grid table = {.schema = schema, .output = output};
    table.widths = lch_alloc_zeroed(schema->child_count, sizeof *table.widths);
    LCH_NEED(table.widths);
    locale_t unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
    lochan_status status = write_rows(&table, batches, unicode, err);
    if (unicode)
        freelocale(unicode);
    lch_free(table.widths);
    lch_buffer_free(&table.cells);
    lch_buffer_free(&table.text);
    lch_buffer_free(&table.value);
    lch_buffer_free(&table.lines);
    return status;
}
