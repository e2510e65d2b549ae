#include "expr/transform.h"

#include "base/base64.h"
#include "base/calendar.h"
#include "expr/lanes.h"
#include "expr/scalar.h"

static const char *const names[] = {"identity", "year",     "month", "day",    "hour",
                                    "bucket",   "truncate", "void",  "unknown"};

static bool has_width(lch_transform_kind kind) {
    return kind == LCH_BUCKET || kind == LCH_TRUNCATE;
}

static bool is_period(lch_transform_kind kind) {
    return kind >= LCH_YEAR && kind <= LCH_HOUR;
}

static bool parse_width(lch_span text, int32_t *out) {
    int64_t width;
    if (text.size < 3 || text.data[0] != '[' || text.data[text.size - 1] != ']' ||
        !lch_parse_int64(lch_span_trim((lch_span){text.data + 1, text.size - 2}), &width) ||
        width < 1 || width > INT32_MAX)
        return false;
    *out = (int32_t)width;
    return true;
}

lch_transform lch_transform_parse(lch_span text) {
    for (lch_transform_kind kind = LCH_IDENTITY; kind < LCH_UNKNOWN_TRANSFORM; kind++) {
        size_t size = strlen(names[kind]);
        if (text.size < size || !lch_span_is((lch_span){text.data, size}, names[kind]))
            continue;
        lch_span rest = {text.data + size, text.size - size};
        lch_transform transform = {kind};
        if (has_width(kind) ? parse_width(rest, &transform.width)
                            : !rest.size || (is_period(kind) && lch_span_is(rest, "s")))
            return transform;
    }
    return (lch_transform){LCH_UNKNOWN_TRANSFORM};
}

void lch_transform_format(lch_buffer *out, lch_transform transform) {
    lch_buffer_string(out, names[transform.kind]);
    if (has_width(transform.kind))
        lch_buffer_printf(out, "[%d]", transform.width);
}

/* The types that a transform takes, in words, or NULL if `source` is one of them. */
static const char *unmet_need(lch_transform_kind kind, lch_type source) {
    bool exact = lch_is_signed(source) || source.kind == LCH_DECIMAL;
    switch (kind) {
    case LCH_IDENTITY:
        return lch_is_nested(source) ? "a column that is not nested" : NULL;
    case LCH_YEAR:
    case LCH_MONTH:
    case LCH_DAY:
        return lch_is_dated(source) ? NULL : "a DATE or TIMESTAMP";
    case LCH_HOUR:
        return source.kind == LCH_TIMESTAMP ? NULL : "a TIMESTAMP";
    case LCH_BUCKET:
        return exact || (source.kind >= LCH_DATE && source.kind <= LCH_UUID)
                   ? NULL
                   : "an INT, BIGINT, DECIMAL, DATE, TIME, TIMESTAMP, STRING, BINARY or UUID";
    case LCH_TRUNCATE:
        return exact || lch_is_variable(source) ? NULL
                                                : "an INT, BIGINT, DECIMAL, STRING or BINARY";
    default:
        return NULL;
    }
}

lochan_status lch_transform_check(lch_transform transform, lch_type source, lochan_error *err) {
    const char *name = names[transform.kind], *need = unmet_need(transform.kind, source);
    if (transform.kind == LCH_UNKNOWN_TRANSFORM)
        return lch_fail(err, LOCHAN_UNSUPPORTED,
                        "unknown partition transform: Lochan has identity, year, month, day, "
                        "hour, bucket, truncate and void");
    if (need)
        return lch_fail(err, LOCHAN_INVALID, "the %s transform does not apply to %s: it needs %s",
                        name, lch_type_name(source).text, need);
    if (has_width(transform.kind) && transform.width < 1)
        return lch_fail(err, LOCHAN_INVALID, "the %s transform needs a number above 0, not %d",
                        name, transform.width);
    return LOCHAN_OK;
}

lch_type lch_transform_result(lch_transform transform, lch_type source) {
    if (transform.kind == LCH_DAY)
        return LCH_TYPE(LCH_DATE);
    if (is_period(transform.kind) || transform.kind == LCH_BUCKET)
        return LCH_TYPE(LCH_INT32);
    return transform.kind == LCH_UNKNOWN_TRANSFORM ? LCH_TYPE(LCH_STRING) : source;
}

/* 32-bit Murmur3 for x86, with seed 0. */

LCH_INLINE uint32_t rotate(uint32_t word, int bits) {
    return word << bits | word >> (32 - bits);
}

LCH_INLINE uint32_t scramble(uint32_t word) {
    return rotate(word * 0xcc9e2d51, 15) * 0x1b873593;
}

LCH_INLINE uint32_t absorb(uint32_t hash, uint32_t word) {
    return rotate(hash ^ scramble(word), 13) * 5 + 0xe6546b64;
}

LCH_INLINE uint32_t avalanche(uint32_t hash, uint32_t size) {
    hash ^= size;
    hash = (hash ^ hash >> 16) * 0x85ebca6b;
    hash = (hash ^ hash >> 13) * 0xc2b2ae35;
    return hash ^ hash >> 16;
}

LCH_INLINE uint32_t hash_integer(int64_t value) {
    return avalanche(absorb(absorb(0, (uint32_t)value), (uint32_t)((uint64_t)value >> 32)), 8);
}

static uint32_t hash_bytes(lch_span bytes) {
    uint32_t hash = 0, tail = 0;
    size_t whole = bytes.size & ~(size_t)3;
    for (size_t at = 0; at < whole; at += 4)
        hash = absorb(hash, lch_load32(bytes.data + at));
    for (size_t at = bytes.size; at > whole; at--)
        tail = tail << 8 | (uint8_t)bytes.data[at - 1];
    return avalanche(hash ^ scramble(tail), (uint32_t)bytes.size);
}

static uint32_t hash_decimal(lch_wide unscaled) {
    char bytes[sizeof unscaled];
    size_t size = lch_wide_size(unscaled);
    lch_wide_to_bytes(unscaled, size, bytes);
    return hash_bytes((lch_span){bytes, size});
}

LCH_INLINE uint32_t bucket_of(uint32_t hash, int32_t buckets) {
    return (hash & INT32_MAX) % (uint32_t)buckets;
}

int32_t lch_bucket_hash(lch_type source, const lch_value *value) {
    if (lch_is_bytes(source))
        return (int32_t)hash_bytes(value->bytes);
    if (source.kind == LCH_DECIMAL)
        return (int32_t)hash_decimal(value->wide);
    return (int32_t)hash_integer(lch_floor_div(value->integer, source.nanos ? 1000 : 1));
}

/* The quotient of a 31-bit number is exact in a double, whose division has vector instructions. */
LCH_INLINE void bucket_loop(int64_t *out, const int64_t *values, size_t count, int32_t buckets) {
    for (size_t i = 0; i < count; i++) {
        int32_t hash = (int32_t)(hash_integer(values[i]) & INT32_MAX);
        out[i] = hash - (int32_t)((double)hash / buckets) * buckets;
    }
}
LCH_TWINS(bucket_integers, bucket_loop,
          (int64_t * out, const int64_t *values, size_t count, int32_t buckets),
          (out, values, count, buckets))

/* Turns days into years or months since 1970. Neighbours tend to share their day. */
static void count_periods(int64_t *days, size_t count, bool months) {
    int64_t last_day = 0, period = 0;
    for (size_t i = 0; i < count; i++) {
        if (days[i] != last_day) {
            lch_date date = lch_date_from_days(last_day = days[i]);
            period = date.year - 1970;
            period = months ? period * 12 + date.month - 1 : period;
        }
        days[i] = period;
    }
}

/* The results are still to be cut to their type's width, where they wrap as Java's do. */
static void transform_integers(lch_transform transform, lch_type source, const int64_t *values,
                               size_t count, int64_t *out) {
    if (transform.kind == LCH_BUCKET) {
        if (source.nanos)
            lch_floor_divide(out, values, count, 1000);
        bucket_integers(out, source.nanos ? out : values, count, transform.width);
    } else if (transform.kind == LCH_TRUNCATE) {
        for (size_t i = 0; i < count; i++)
            out[i] = (int64_t)((uint64_t)values[i] -
                               (uint64_t)lch_floor_mod(values[i], transform.width));
    } else {
        int per_day = transform.kind == LCH_HOUR ? 24 : 1;
        lch_floor_divide(out, values, count, lch_ticks_per_day(source) / per_day);
        if (transform.kind == LCH_YEAR || transform.kind == LCH_MONTH)
            count_periods(out, count, transform.kind == LCH_MONTH);
    }
}

static lch_wide truncate_decimal(lch_wide unscaled, int32_t width) {
    lch_wide rest = unscaled % width;
    return (lch_wide)((lch_unsigned_wide)unscaled -
                      (lch_unsigned_wide)(rest < 0 ? rest + width : rest));
}

static lch_span truncate_bytes(lch_type source, lch_span bytes, int32_t width) {
    if (bytes.size <= (size_t)width)
        return bytes;
    return source.kind == LCH_STRING ? lch_utf8_prefix(bytes, (size_t)width)
                                     : (lch_span){bytes.data, (size_t)width};
}

lch_value lch_transform_value(lch_transform transform, lch_type source, const lch_value *value) {
    if (!value->present || transform.kind == LCH_IDENTITY)
        return *value;
    if (transform.kind >= LCH_VOID || unmet_need(transform.kind, source))
        return (lch_value){0};
    if (transform.kind == LCH_BUCKET)
        return LCH_INTEGER(bucket_of((uint32_t)lch_bucket_hash(source, value), transform.width));
    if (lch_is_variable(source))
        return LCH_BYTES(truncate_bytes(source, value->bytes, transform.width));
    if (source.kind == LCH_DECIMAL)
        return LCH_WIDE(truncate_decimal(value->wide, transform.width));
    int64_t result;
    transform_integers(transform, source, &value->integer, 1, &result);
    int unused = 64 - 8 * (int)lch_type_width(lch_transform_result(transform, source));
    return LCH_INTEGER((int64_t)((uint64_t)result << unused) >> unused);
}

static bool truncate_texts(const lch_vector *source, int32_t width, lch_vector *result) {
    const int32_t *old = lch_vector_offsets(source);
    size_t most = LCH_MIN((size_t)(old[source->length] - old[0]), source->length * 4 * width);
    int32_t *offsets = lch_vector_alloc(result, (source->length + 1) * sizeof *offsets);
    char *bytes = lch_vector_alloc(result, most);
    if (!offsets || !bytes)
        return false;
    offsets[0] = 0;
    for (size_t row = 0; row < source->length; row++) {
        lch_span text = truncate_bytes(source->type, lch_vector_text(source, row), width);
        text.size = LCH_MIN(text.size, (size_t)4 * width); /* even if it is not UTF-8 */
        if (text.size)
            memcpy(bytes + offsets[row], text.data, text.size);
        offsets[row + 1] = offsets[row] + (int32_t)text.size;
    }
    result->values = offsets;
    result->bytes = bytes;
    return true;
}

static void transform_rows(lch_transform transform, const lch_vector *source, size_t result_width,
                           void *out) {
    size_t length = source->length, width = lch_type_width(source->type);
    uint32_t *buckets = out;
    if (lch_is_variable(source->type)) {
        for (size_t row = 0; row < length; row++)
            buckets[row] = bucket_of(hash_bytes(lch_vector_text(source, row)), transform.width);
    } else if (lch_is_bytes(source->type)) {
        for (size_t row = 0; row < length; row++) {
            lch_span bytes = {(const char *)source->values + row * width, width};
            buckets[row] = bucket_of(hash_bytes(bytes), transform.width);
        }
    } else if (source->type.kind == LCH_DECIMAL) {
        for (size_t row = 0; row < length; row++) {
            lch_wide unscaled = lch_decimal_at(source->values, row);
            if (transform.kind == LCH_BUCKET)
                buckets[row] = bucket_of(hash_decimal(unscaled), transform.width);
            else
                ((lch_wide *)out)[row] = truncate_decimal(unscaled, transform.width);
        }
    } else {
        int64_t room[LCH_CHUNK];
        for (size_t start = 0; start < length; start += LCH_CHUNK) {
            size_t count = LCH_MIN(length - start, LCH_CHUNK);
            transform_integers(transform, source->type,
                               lch_load_integers(source, start, count, room), count, room);
            lch_store_integers(out, result_width, start, count, room);
        }
    }
}

static lochan_status transform_flat(lch_transform transform, const lch_vector *source,
                                    lch_vector **out, lochan_error *err) {
    lch_type type = lch_transform_result(transform, source->type);
    void *values = NULL;
    lch_vector *result = lch_is_variable(type) ? lch_vector_new(type, source->length, 0)
                                               : lch_vector_fixed(type, source->length, &values);
    LCH_NEED(result);
    if (values)
        transform_rows(transform, source, lch_type_width(type), values);
    bool complete = values || truncate_texts(source, transform.width, result);
    return lch_hand_over(result, complete && lch_copy_validity(result, source->validity), out, err);
}

lochan_status lch_transform_apply(lch_transform transform, const lch_vector *source,
                                  lch_vector **out, lochan_error *err) {
    if (transform.kind == LCH_IDENTITY)
        return lch_hand_over(lch_vector_retain(source), true, out, err);
    if (transform.kind == LCH_VOID || source->type.kind == LCH_NULL) {
        lch_type type = lch_transform_result(transform, source->type);
        lch_field field = {.type = lch_is_nested(type) ? LCH_TYPE(LCH_NULL) : type};
        return lch_hand_over(lch_vector_nulls(&field, source->length), true, out, err);
    }
    LCH_TRY(lch_transform_check(transform, source->type, err));
    lch_vector *step;
    lochan_status status;
    if (lch_dictionary_pays(source)) {
        LCH_TRY(transform_flat(transform, source->dictionary, &step, err));
        status = lch_spread_entries(source, step, out, err);
    } else {
        LCH_TRY(lch_vector_flatten(source, &step, err));
        status = transform_flat(transform, step, out, err);
    }
    lch_vector_release(step);
    return status;
}

void lch_transform_describe(lch_buffer *out, lch_transform transform, lch_type result,
                            const lch_value *value) {
    char text[LCH_TIME_TEXT];
    int64_t count = value->integer;
    if (!value->present) {
        lch_buffer_string(out, "null");
    } else if (transform.kind == LCH_YEAR) {
        lch_buffer_printf(out, "%04lld", (long long)count + 1970);
    } else if (transform.kind == LCH_MONTH) {
        lch_buffer_printf(out, "%04lld-%02d", (long long)lch_floor_div(count, 12) + 1970,
                          (int)lch_floor_mod(count, 12) + 1);
    } else if (transform.kind == LCH_HOUR) {
        lch_buffer_add(out, text, lch_format_date(text, lch_floor_div(count, 24)));
        lch_buffer_printf(out, "-%02d", (int)lch_floor_mod(count, 24));
    } else if (result.kind == LCH_TIMESTAMP) {
        lch_buffer_add(out, text,
                       lch_format_timestamp(text, count, lch_ticks_per_second(result), 'T'));
        lch_buffer_string(out, result.zoned ? "+00:00" : "");
    } else if (result.kind == LCH_BINARY || result.kind == LCH_FIXED) {
        lch_base64_encode(out, value->bytes);
    } else {
        lch_value_format(out, result, value);
    }
}
