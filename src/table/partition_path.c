#include "table/partition_path.h"

static void add_escaped(lch_buffer *out, lch_span text) {
    for (size_t i = 0; i < text.size; i++) {
        uint8_t byte = (uint8_t)text.data[i];
        if (byte < ' ' || byte == 0x7f || strchr("\"#%'*/:=?\\{[]^", byte))
            lch_buffer_printf(out, "%%%02X", byte);
        else
            lch_buffer_byte(out, byte);
    }
}

void lch_partition_folder(lch_buffer *out, const char *column, lch_span value) {
    add_escaped(out, lch_span_of(column));
    lch_buffer_byte(out, '=');
    add_escaped(out, value.size ? value : lch_span_of(LCH_NULL_PARTITION));
}
