#include "file/parquet/read/values.h"

#include "base/cpu.h"
#include "base/utf8.h"
#include "column/select.h"
#include "file/parquet/read/convert.h"
#include "file/parquet/read/spread.h"

#define MAX_GUESS (16 << 20) /* the most bytes that are set aside before they are needed */
#define CODES_STEP 1024

static bool has_offsets(const lch_leaf_values *values) {
    return !values->encoded && lch_is_variable(values->leaf->type);
}

static size_t item_width(const lch_leaf_values *values) {
    if (values->encoded || has_offsets(values))
        return sizeof(uint32_t);
    return values->leaf->type.kind == LCH_BOOL ? 1 : lch_type_width(values->leaf->type);
}

static char *items_of(const lch_leaf_values *values) {
    return values->items.data + LCH_VALUES_HEADROOM;
}

/* Makes room for `count` more items and one after them, and gives where they go. For offsets, that
 * is the end of the last value. */
static lochan_status reserve(lch_leaf_values *values, size_t count, char **out, lochan_error *err) {
    size_t width = item_width(values), needed = (values->count + count + 1) * width;
    if (needed > LCH_MAX_BATCH_BYTES)
        return lch_batch_too_large(err);
    size_t likely = LCH_MIN((values->expected + 1) * width, MAX_GUESS);
    values->items.size = values->count ? LCH_VALUES_HEADROOM + (values->count + 1) * width : 0;
    LCH_NEED(lch_buffer_reserve(&values->items, LCH_VALUES_HEADROOM + LCH_MAX(needed, likely) -
                                                    values->items.size));
    *out = items_of(values) + values->count * width;
    if (has_offsets(values) && !values->count)
        memset(*out, 0, sizeof(int32_t));
    return LOCHAN_OK;
}

static lochan_status look_up_arrays(lch_leaf_values *values, const uint32_t *codes, size_t count,
                                    int32_t *ends, lochan_error *err) {
    size_t total = 0;
    for (size_t i = 0; i < count; i++)
        total += lch_vector_text(values->dictionary, codes[i]).size;
    if (values->bytes.size + total > LCH_MAX_BATCH_BYTES)
        return lch_batch_too_large(err);
    char *to = lch_buffer_reserve(&values->bytes, total);
    LCH_NEED(to);
    for (size_t i = 0; i < count; i++) {
        lch_span text = lch_vector_text(values->dictionary, codes[i]);
        to = mempcpy(to, text.data, text.size);
        ends[i] = (int32_t)(to - values->bytes.data);
    }
    values->bytes.size += total;
    return LOCHAN_OK;
}

/* Adds the dictionary's entries for some codes. */
static lochan_status look_up(lch_leaf_values *values, const uint32_t *codes, size_t count,
                             lochan_error *err) {
    char *room;
    LCH_TRY(reserve(values, count, &room, err));
    if (has_offsets(values))
        LCH_TRY(look_up_arrays(values, codes, count, (int32_t *)room + 1, err));
    else
        lch_gather(room, values->dictionary->values, item_width(values), codes, count);
    values->count += count;
    return LOCHAN_OK;
}

/* A chunk stops using its dictionary once that is full, which may be in the middle of a batch. */
static lochan_status stop_encoding(lch_leaf_values *values, lochan_error *err) {
    if (!values->encoded)
        return LOCHAN_OK;
    lch_buffer codes = values->items;
    size_t count = values->count;
    values->items = (lch_buffer){0};
    values->encoded = false;
    values->count = 0;
    lochan_status status =
        look_up(values, (const uint32_t *)(codes.data + LCH_VALUES_HEADROOM), count, err);
    lch_buffer_free(&codes);
    return status;
}

lochan_status lch_values_room(lch_leaf_values *values, size_t count, char **out,
                              lochan_error *err) {
    LCH_TRY(stop_encoding(values, err));
    return reserve(values, count, out, err);
}

static lochan_status add_codes(lch_leaf_values *values, lch_page_decoder *decoder, size_t count,
                               lochan_error *err) {
    if (!values->dictionary)
        return lch_parquet_damaged(err, "a page refers to a dictionary that is missing");
    size_t length = values->dictionary->length;
    if (!values->count)
        values->encoded = values->leaf->type.kind != LCH_BOOL;
    if (values->encoded) {
        char *room;
        LCH_TRY(reserve(values, count, &room, err));
        values->count += count;
        return lch_decoder_codes(decoder, count, length, (uint32_t *)room, err);
    }
    uint32_t codes[CODES_STEP + LCH_PADDING / sizeof(uint32_t)];
    for (size_t step; count; count -= step) {
        step = LCH_MIN(count, CODES_STEP);
        LCH_TRY(lch_decoder_codes(decoder, step, length, codes, err));
        LCH_TRY(look_up(values, codes, step, err));
    }
    return LOCHAN_OK;
}

static lochan_status add_arrays(lch_leaf_values *values, lch_page_decoder *decoder, size_t count,
                                size_t page_left, int32_t *offsets, lochan_error *err) {
    if (!values->bytes.data) { /* guess the batch's size from this page, to spare growing */
        size_t likely = (decoder->rest.size / page_left + 1) * LCH_MAX(values->expected, count);
        LCH_NEED(lch_buffer_reserve(&values->bytes, LCH_MIN(likely, MAX_GUESS)));
    }
    LCH_TRY(lch_decoder_bytes(decoder, count, offsets + 1, &values->bytes, err));
    if (values->leaf->type.kind == LCH_STRING &&
        !lch_utf8_all_valid(values->bytes.data, offsets, count))
        return lch_parquet_damaged(err, "a string is not valid UTF-8");
    return LOCHAN_OK;
}

static lochan_status out_of_range(const lch_leaf_values *values, lochan_error *err) {
    return lch_fail(err, LOCHAN_CORRUPT, "a value is out of the range of %s",
                    lch_type_name(values->leaf->type).text);
}

/* The ends of the byte arrays lie in the room of the results, so the last is converted first. */
static lochan_status add_array_decimals(lch_leaf_values *values, lch_page_decoder *decoder,
                                        size_t count, char *room, lochan_error *err) {
    int32_t *ends = (int32_t *)room;
    values->scratch.size = 0;
    LCH_TRY(lch_decoder_bytes(decoder, count, ends, &values->scratch, err));
    const char *bytes = lch_buffer_span(&values->scratch).data;
    while (count--) {
        int32_t start = count ? ends[count - 1] : 0;
        lch_wide value;
        if (!lch_wide_from_bytes((lch_span){bytes + start, (size_t)(ends[count] - start)}, &value))
            return out_of_range(values, err);
        memcpy(room + count * sizeof value, &value, sizeof value);
    }
    return LOCHAN_OK;
}

static lochan_status add_fixed(lch_leaf_values *values, lch_page_decoder *decoder, size_t count,
                               char *room, lochan_error *err) {
    const char *stored;
    bool as_stored = values->leaf->conversion == LCH_CONVERT_NOTHING;
    LCH_TRY(lch_decoder_fixed(decoder, count, as_stored ? room : NULL, &stored, err));
    return lch_convert_stored(values->leaf, stored, count, room) ? LOCHAN_OK
                                                                 : out_of_range(values, err);
}

lochan_status lch_values_add(lch_leaf_values *values, lch_page_decoder *decoder, size_t count,
                             size_t page_left, lochan_error *err) {
    if (!count || values->leaf->type.kind == LCH_NULL)
        return LOCHAN_OK;
    if (lch_encoding_has_codes(decoder->encoding))
        return add_codes(values, decoder, count, err);
    char *room;
    LCH_TRY(lch_values_room(values, count, &room, err));
    if (has_offsets(values))
        LCH_TRY(add_arrays(values, decoder, count, page_left, (int32_t *)room, err));
    else if (values->leaf->physical == LCH_PHYSICAL_BYTE_ARRAY)
        LCH_TRY(add_array_decimals(values, decoder, count, room, err));
    else
        LCH_TRY(add_fixed(values, decoder, count, room, err));
    values->count += count;
    return LOCHAN_OK;
}

static void spread(lch_leaf_values *values, const uint8_t *validity, size_t rows) {
    size_t width = item_width(values);
    char *items = items_of(values), *after = items + values->count * width;
    if (has_offsets(values))
        memcpy(items + rows * width, after, width);
    else
        memset(after, 0, width);
    lch_spread_values(items, width, values->count, validity, rows);
}

/* Hands the buffers over to a vector. */
static lochan_status make_vector(lch_leaf_values *values, size_t rows, lch_vector **out,
                                 lochan_error *err) {
    if (has_offsets(values))
        LCH_NEED(lch_buffer_reserve(&values->bytes, 0));
    lch_vector *vector = lch_vector_new(values->leaf->type, rows, 0);
    LCH_NEED(vector);
    values->items.size = LCH_VALUES_HEADROOM + (rows + 1) * item_width(values);
    vector->values = (char *)lch_vector_adopt(vector, &values->items) + LCH_VALUES_HEADROOM;
    if (has_offsets(values))
        vector->bytes = lch_vector_adopt(vector, &values->bytes);
    if (values->encoded)
        vector->dictionary = lch_vector_retain(values->dictionary);
    *out = vector;
    return LOCHAN_OK;
}

lochan_status lch_values_finish(lch_leaf_values *values, size_t rows, lch_buffer *validity,
                                lch_vector **out, lochan_error *err) {
    if (values->leaf->type.kind == LCH_NULL)
        return LCH_GOT(*out = lch_vector_nulls(&(lch_field){.type = LCH_TYPE(LCH_NULL)}, rows));
    size_t nulls = rows - values->count;
    char *room;
    LCH_TRY(reserve(values, nulls, &room, err));
    if (nulls)
        spread(values, (const uint8_t *)validity->data, rows);
    if (values->leaf->type.kind == LCH_BOOL)
        lch_pack_flags((uint8_t *)items_of(values), (uint8_t *)items_of(values), rows);
    LCH_TRY(make_vector(values, rows, out, err));
    if (nulls) {
        validity->size = lch_bitmap_bytes(rows);
        (*out)->validity = lch_vector_adopt(*out, validity);
        (*out)->null_count = nulls;
    }
    return LOCHAN_OK;
}

void lch_values_begin(lch_leaf_values *values, size_t expected) {
    values->encoded = false;
    values->count = values->bytes.size = 0;
    values->expected = expected;
}

lochan_status lch_values_set_dictionary(lch_leaf_values *values, lch_page_decoder *decoder,
                                        lch_span page, size_t count, lochan_error *err) {
    const lch_stored_leaf *leaf = values->leaf;
    if (!count || leaf->type.kind == LCH_NULL)
        return LOCHAN_OK;
    size_t least_bits = leaf->physical == LCH_PHYSICAL_BOOLEAN ? 1
                        : leaf->stored_width                   ? 8 * leaf->stored_width
                                                               : 32;
    if (count > page.size * 8 / least_bits)
        return lch_parquet_damaged(err, "a dictionary is cut off");
    lch_values_begin(values, count);
    LCH_TRY(lch_decoder_start(decoder, LCH_ENCODING_PLAIN, page, err));
    LCH_TRY(lch_values_add(values, decoder, count, count, err));
    return make_vector(values, count, &values->dictionary, err);
}

void lch_values_free(lch_leaf_values *values) {
    lch_vector_release(values->dictionary);
    lch_buffer_free(&values->items);
    lch_buffer_free(&values->bytes);
    lch_buffer_free(&values->scratch);
}
