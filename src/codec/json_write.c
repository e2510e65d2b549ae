#include "codec/json.h"

#include "codec/json_cursor.h"

#include <inttypes.h>

void lch_json_write(lch_buffer *out, json_object *value) {
    size_t size = 0;
    const char *text = json_object_to_json_string_length(
        value, JSON_C_TO_STRING_PLAIN | JSON_C_TO_STRING_NOSLASHESCAPE, &size);
    if (text)
        lch_buffer_add(out, text, size);
    else
        out->failed = true;
}

void lch_json_quote(lch_buffer *out, lch_span text) {
    lch_buffer_byte(out, '"');
    for (size_t i = 0; i < text.size; i++) {
        uint8_t byte = (uint8_t)text.data[i];
        if (byte == '"' || byte == '\\')
            lch_buffer_byte(out, '\\');
        if (byte == 0xc0 && i + 1 < text.size && text.data[i + 1] == LCH_JSON_NUL[1]) {
            byte = 0;
            i++;
        }
        if (byte < 0x20)
            lch_buffer_printf(out, "\\u%04x", byte);
        else
            lch_buffer_byte(out, byte);
    }
    lch_buffer_byte(out, '"');
}

void lch_json_comma(lch_buffer *out) {
    if (out->size && out->data[out->size - 1] != '{' && out->data[out->size - 1] != '[')
        lch_buffer_byte(out, ',');
}

void lch_json_key(lch_buffer *out, const char *key) {
    lch_json_comma(out);
    lch_json_quote(out, lch_span_of(key));
    lch_buffer_byte(out, ':');
}

void lch_json_put_int(lch_buffer *out, const char *key, int64_t value) {
    lch_json_key(out, key);
    lch_buffer_printf(out, "%" PRId64, value);
}

void lch_json_put_text(lch_buffer *out, const char *key, const char *value) {
    lch_json_key(out, key);
    lch_json_quote(out, lch_span_of(value));
}
