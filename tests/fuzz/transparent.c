/* A changed byte would rarely get past a checksum or a decompressor. So here every checksum is 0,
 * and compressing only puts a mark in front. Input without the mark goes to the real codec. */
#include "fuzz.h"

#include "codec/compression.h"

#include <unistd.h>

#define MARK "\xff\xff"
#define MARK_SIZE (sizeof MARK - 1)

WRAP(lch_crc32);
WRAP(lch_compress);
WRAP(lch_could_decompress_to);
WRAP(lch_decompress);
WRAP(lch_decompress_all);
WRAP(fsync);

uint32_t WRAPPED(lch_crc32)(lch_span bytes) {
    REAL(lch_crc32)(bytes);
    return 0;
}

lochan_status WRAPPED(lch_compress)(lch_codec codec, int level, lch_span input, lch_buffer *out,
                                    lochan_error *err) {
    if (codec != LCH_UNCOMPRESSED)
        lch_buffer_string(out, MARK);
    return REAL(lch_compress)(LCH_UNCOMPRESSED, level, input, out, err);
}

static lch_codec unmark(lch_codec codec, lch_span *input) {
    if (codec == LCH_UNCOMPRESSED || input->size < MARK_SIZE ||
        memcmp(input->data, MARK, MARK_SIZE) != 0)
        return codec;
    *input = (lch_span){input->data + MARK_SIZE, input->size - MARK_SIZE};
    return LCH_UNCOMPRESSED;
}

bool WRAPPED(lch_could_decompress_to)(lch_codec codec, lch_span input, size_t size) {
    codec = unmark(codec, &input);
    return REAL(lch_could_decompress_to)(codec, input, size);
}

lochan_status WRAPPED(lch_decompress)(lch_codec codec, lch_span input, void *out, size_t size,
                                      lochan_error *err) {
    codec = unmark(codec, &input);
    return REAL(lch_decompress)(codec, input, out, size, err);
}

lochan_status WRAPPED(lch_decompress_all)(lch_codec codec, lch_span input, size_t limit,
                                          lch_buffer *out, lochan_error *err) {
    codec = unmark(codec, &input);
    return REAL(lch_decompress_all)(codec, input, limit, out, err);
}

int WRAPPED(fsync)(int descriptor) {
    (void)descriptor;
    return 0;
}

/* Clang objects to NULL + 0, which is how an empty array ends here. GCC does not. */
void __ubsan_handle_pointer_overflow_abort(void *place, uintptr_t base, uintptr_t result);
void WRAPPED(__ubsan_handle_pointer_overflow)(void *place, uintptr_t base, uintptr_t result) {
    if (base || result)
        __ubsan_handle_pointer_overflow_abort(place, base, result);
}
