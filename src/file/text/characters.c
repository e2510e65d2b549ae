#include "file/text/characters.h"

size_t lch_decode_character(lch_span text, uint32_t *code_point) {
    uint8_t lead = (uint8_t)text.data[0];
    *code_point = lead;
    if (lead < 0x80)
        return 1;
    size_t size = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;
    if (size > text.size || !lch_utf8_valid((lch_span){text.data, size}))
        return 0;
    *code_point = lead & (0x7fU >> size);
    for (size_t i = 1; i < size; i++)
        *code_point = *code_point << 6 | (text.data[i] & 0x3f);
    return size;
}
