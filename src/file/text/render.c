#include "file/text/render.h"

#include "base/base64.h"
#include "base/calendar.h"
#include "file/text/escapes.h"

#include <math.h>

/* A value as both formats spell it, before any quoting. */
static void add_scalar(lch_buffer *out, lch_type type, const lch_value *value) {
    char *room = lch_buffer_reserve(out, LCH_TIME_TEXT + 1);
    if (!room)
        return;
    if (type.kind == LCH_TIMESTAMP) {
        out->size += lch_format_timestamp(room, value->integer, lch_ticks_per_second(type), 'T');
        if (type.zoned)
            lch_buffer_byte(out, 'Z');
    } else if (type.kind == LCH_BINARY || type.kind == LCH_FIXED) {
        lch_base64_encode(out, value->bytes);
    } else {
        lch_value_format(out, type, value);
    }
}

static void add_json_escape(lch_buffer *out, uint8_t byte) {
    char letter = lch_escape_letter(byte);
    if (letter || byte == '"' || byte == '\\')
        lch_buffer_add(out, (char[]){'\\', letter ? letter : (char)byte}, 2);
    else /* JSON has no way to hold a byte that is not UTF-8 */
        lch_buffer_printf(out, "\\u%04x", byte < 0x80 ? byte : 0xfffd);
}

static void add_json_string(lch_buffer *out, lch_span text) {
    lch_buffer_byte(out, '"');
    size_t written = 0;
    for (size_t at = 0; at < text.size;) {
        uint8_t byte = (uint8_t)text.data[at];
        uint32_t code_point;
        size_t size = byte < 0x80 ? byte >= ' ' && byte != '"' && byte != '\\' && byte != 0x7f
                                  : lch_utf8_first(lch_span_after(text, at), &code_point);
        at += size;
        if (size == 0) {
            lch_buffer_add(out, text.data + written, at - written);
            add_json_escape(out, byte);
            written = ++at;
        }
    }
    if (written < text.size)
        lch_buffer_add(out, text.data + written, text.size - written);
    lch_buffer_byte(out, '"');
}

static void add_json_scalar(lch_buffer *out, lch_type type, const lch_value *value) {
    if (type.kind == LCH_STRING) {
        add_json_string(out, value->bytes);
        return;
    }
    bool bare =
        lch_is_real(type) ? isfinite(value->real) : type.kind == LCH_BOOL || lch_is_number(type);
    if (!bare)
        lch_buffer_byte(out, '"');
    add_scalar(out, type, value);
    if (!bare)
        lch_buffer_byte(out, '"');
}

static void add_json_object(lch_buffer *out, const lch_field *field, const lch_vector *vector,
                            size_t row) {
    lch_buffer_byte(out, '{');
    for (size_t i = 0; i < field->child_count; i++) {
        if (i > 0)
            lch_buffer_byte(out, ',');
        add_json_string(out, lch_span_of(field->children[i].name));
        lch_buffer_byte(out, ':');
        lch_render_json(out, &field->children[i], vector->children[i], row);
    }
    lch_buffer_byte(out, '}');
}

/* JSON's keys are strings, so any other key is quoted. */
static void add_json_key(lch_buffer *out, const lch_field *key, const lch_vector *keys,
                         size_t row) {
    size_t start = out->size;
    lch_render_json(out, key, keys, row);
    if (out->failed || out->data[start] == '"')
        return;
    lch_buffer text = {0};
    lch_buffer_add(&text, out->data + start, out->size - start);
    out->size = start;
    add_json_string(out, lch_buffer_span(&text));
    out->failed |= text.failed;
    lch_buffer_free(&text);
}

/* A map is an object, as in Spark. With nested keys it is a list of entries, whose quoting would
 * otherwise double at each depth. */
static void add_json_items(lch_buffer *out, const lch_field *field, const lch_vector *vector,
                           size_t row) {
    const lch_field *item = &field->children[0];
    const lch_vector *items = vector->children[0];
    const int32_t *offsets = lch_vector_offsets(vector) + row;
    bool object = field->type.kind == LCH_MAP && !lch_is_nested(item->children[0].type);
    lch_buffer_byte(out, object ? '{' : '[');
    for (int32_t i = offsets[0]; i < offsets[1]; i++) {
        if (i > offsets[0])
            lch_buffer_byte(out, ',');
        if (object) {
            add_json_key(out, &item->children[0], items->children[0], (size_t)i);
            lch_buffer_byte(out, ':');
            lch_render_json(out, &item->children[1], items->children[1], (size_t)i);
        } else {
            lch_render_json(out, item, items, (size_t)i);
        }
    }
    lch_buffer_byte(out, object ? '}' : ']');
}

void lch_render_json(lch_buffer *out, const lch_field *field, const lch_vector *vector,
                     size_t row) {
    if (!lch_vector_valid(vector, row)) {
        lch_buffer_string(out, "null");
    } else if (field->type.kind == LCH_STRUCT) {
        add_json_object(out, field, vector, row);
    } else if (lch_is_nested(field->type)) {
        add_json_items(out, field, vector, row);
    } else {
        lch_value value = lch_vector_value(vector, row);
        add_json_scalar(out, field->type, &value);
    }
}

void lch_render_json_lines(lch_buffer *out, const lch_field *schema, const lch_vector *batch) {
    for (size_t row = 0; row < batch->length; row++) {
        add_json_object(out, schema, batch, row);
        lch_buffer_byte(out, '\n');
    }
}

/* Quotes also keep an empty string apart from NULL, outer spaces from being trimmed, and other
 * separators from misleading a reader that detects them. */
static bool needs_quotes(lch_span text) {
    static const bool special[256] = {['"'] = true,  [','] = true, ['\n'] = true, ['\r'] = true,
                                      ['\t'] = true, [';'] = true, ['|'] = true};
    if (text.size == 0 || text.data[0] == ' ' || text.data[text.size - 1] == ' ')
        return true;
    bool found = false;
    for (size_t i = 0; i < text.size; i++)
        found |= special[(uint8_t)text.data[i]];
    return found;
}

/* Spreadsheets pass over white space, and some take the full-width signs too. */
static bool starts_formula(lch_span text) {
    static const char *const signs[] = {"=", "+", "-", "@", "\uff1d", "\uff0b", "\uff0d", "\uff20"};
    bool found =
        text.size && (text.data[0] == '\t' || text.data[0] == '\r' || text.data[0] == '\n');
    text = lch_span_trim(text);
    for (size_t i = 0; i < LCH_COUNT(signs); i++)
        found |=
            text.size >= strlen(signs[i]) && memcmp(text.data, signs[i], strlen(signs[i])) == 0;
    return found;
}

static void add_csv_text(lch_buffer *out, lch_span text, bool escape_formulas) {
    bool escaped = escape_formulas && starts_formula(text);
    if (!escaped && !needs_quotes(text)) {
        lch_buffer_add(out, text.data, text.size);
        return;
    }
    char *start = lch_buffer_reserve(out, 2 * text.size + 3), *at = start;
    if (!at)
        return;
    *at++ = '"';
    if (escaped)
        *at++ = '\'';
    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] == '"')
            *at++ = '"';
        *at++ = text.data[i];
    }
    *at++ = '"';
    out->size += (size_t)(at - start);
}

void lch_render_csv_header(lch_buffer *out, const lch_field *schema, bool escape_formulas) {
    for (size_t i = 0; i < schema->child_count; i++) {
        if (i > 0)
            lch_buffer_byte(out, ',');
        add_csv_text(out, lch_span_of(schema->children[i].name), escape_formulas);
    }
    lch_buffer_byte(out, '\n');
}

static void add_csv_cell(lch_buffer *out, lch_buffer *scratch, const lch_field *field,
                         const lch_vector *vector, size_t row, bool escape_formulas) {
    if (lch_is_nested(field->type)) {
        scratch->size = 0;
        lch_render_json(scratch, field, vector, row);
        add_csv_text(out, lch_buffer_span(scratch), false);
        return;
    }
    lch_value value = lch_vector_value(vector, row);
    if (field->type.kind == LCH_STRING) {
        add_csv_text(out, value.bytes, escape_formulas);
    } else if (field->type.kind == LCH_BINARY || field->type.kind == LCH_FIXED) {
        scratch->size = 0; /* base64 may start with a plus */
        add_scalar(scratch, field->type, &value);
        add_csv_text(out, lch_buffer_span(scratch), escape_formulas);
    } else {
        add_scalar(out, field->type, &value);
    }
}

/* Readers skip a row with nothing in it, so one of NULLs gets a pair of quotes. They go in a column
 * that has no empty value to take them for, if there is one. */
static void add_csv_nulls(lch_buffer *out, const lch_field *schema) {
    size_t quoted = 0;
    while (quoted + 1 < schema->child_count && lch_is_variable(schema->children[quoted].type))
        quoted++;
    bool safe = schema->child_count == 1 || !lch_is_variable(schema->children[quoted].type);
    for (size_t i = 0; i < schema->child_count; i++) {
        lch_buffer_string(out, i > 0 ? "," : "");
        lch_buffer_string(out, safe && i == quoted ? "\"\"" : "");
    }
}

void lch_render_csv(lch_buffer *out, const lch_field *schema, const lch_vector *batch,
                    bool escape_formulas) {
    lch_buffer scratch = {0};
    for (size_t row = 0; row < batch->length; row++) {
        size_t start = out->size;
        for (size_t i = 0; i < schema->child_count; i++) {
            if (i > 0)
                lch_buffer_byte(out, ',');
            if (lch_vector_valid(batch->children[i], row))
                add_csv_cell(out, &scratch, &schema->children[i], batch->children[i], row,
                             escape_formulas);
        }
        if (out->size - start + 1 == schema->child_count) {
            out->size = start;
            add_csv_nulls(out, schema);
        }
        lch_buffer_byte(out, '\n');
    }
    out->failed |= scratch.failed;
    lch_buffer_free(&scratch);
}
