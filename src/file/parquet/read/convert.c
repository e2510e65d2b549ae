#include "file/parquet/read/convert.h"

#include "base/calendar.h"

#define MICROS_PER_DAY (LCH_SECONDS_PER_DAY * LCH_MICROS_PER_SECOND)
#define GREGORIAN_START_DAY (-141427)
#define JULIAN_DAY_OF_1970 2440588
#define JULIAN_MARCH_OF_YEAR_0 (-719470)

int64_t lch_gregorian_start(lch_type type) {
    return type.kind == LCH_DATE ? GREGORIAN_START_DAY : GREGORIAN_START_DAY * MICROS_PER_DAY;
}

/* The day with the same year, month and day of the month. With years that begin in March, the
 * calendars differ by the leap days that the Gregorian one leaves out at the end of a century. */
static int64_t gregorian_day(int64_t julian) {
    int64_t century = lch_floor_div(julian - JULIAN_MARCH_OF_YEAR_0, 36525);
    return julian + 2 - century + lch_floor_div(century, 4);
}

static void rebase_dates(int32_t *days, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (days[i] < GREGORIAN_START_DAY)
            days[i] = (int32_t)gregorian_day(days[i]);
}

static void rebase_timestamps(int64_t *micros, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (micros[i] < GREGORIAN_START_DAY * MICROS_PER_DAY) {
            int64_t day = lch_floor_div(micros[i], MICROS_PER_DAY);
            micros[i] += (gregorian_day(day) - day) * MICROS_PER_DAY;
        }
    }
}

static void narrow(const char *stored, size_t count, size_t width, void *out) {
    if (width == 1)
        for (size_t i = 0; i < count; i++)
            ((uint8_t *)out)[i] = (uint8_t)lch_load32(stored + 4 * i);
    else
        for (size_t i = 0; i < count; i++)
            ((uint16_t *)out)[i] = (uint16_t)lch_load32(stored + 4 * i);
}

static inline int64_t integer_at(const char *stored, size_t width, size_t index) {
    return width == 4 ? (int32_t)lch_load32(stored + 4 * index)
                      : (int64_t)lch_load64(stored + 8 * index);
}

static void widen_integers(const char *stored, size_t width, size_t count, int64_t *out) {
    for (size_t i = 0; i < count; i++) {
        int64_t value = integer_at(stored, width, i);
        out[2 * i] = value;
        out[2 * i + 1] = value >> 63;
    }
}

/* Up to 16 bytes are loaded as 16, into the padding if need be, and shifted into place. */
static bool widen_bytes(const char *stored, size_t width, size_t count, char *out) {
    for (size_t i = 0; i < count; i++, stored += width) {
        lch_wide value;
        if (width <= sizeof value) {
            lch_unsigned_wide high = __builtin_bswap64(lch_load64(stored));
            value = (lch_wide)(high << 64 | __builtin_bswap64(lch_load64(stored + 8))) >>
                    (8 * (sizeof value - width));
        } else if (!lch_wide_from_bytes((lch_span){stored, width}, &value)) {
            return false;
        }
        memcpy(out + i * sizeof value, &value, sizeof value);
    }
    return true;
}

static bool scale_millis(const char *stored, size_t width, size_t count, int64_t *out) {
    bool overflow = false;
    for (size_t i = 0; i < count; i++)
        overflow |= __builtin_mul_overflow(integer_at(stored, width, i), 1000, &out[i]);
    return !overflow;
}

/* Spark lets the sum wrap for the latest years, both when it writes and when it reads. */
static void convert_int96(const char *stored, size_t count, int64_t *out) {
    for (size_t i = 0; i < count; i++, stored += 12) {
        int64_t day = (int64_t)(int32_t)lch_load32(stored + 8) - JULIAN_DAY_OF_1970;
        int64_t micros = (int64_t)lch_load64(stored) / 1000;
        out[i] = (int64_t)((uint64_t)day * MICROS_PER_DAY + (uint64_t)micros);
    }
}

static bool convert(const lch_stored_leaf *leaf, const char *stored, size_t count, void *out) {
    switch (leaf->conversion) {
    case LCH_CONVERT_NARROW:
        narrow(stored, count, lch_type_width(leaf->type), out);
        return true;
    case LCH_CONVERT_DECIMAL:
        if (leaf->physical == LCH_PHYSICAL_FIXED)
            return widen_bytes(stored, leaf->stored_width, count, out);
        widen_integers(stored, leaf->stored_width, count, out);
        return true;
    case LCH_CONVERT_MILLIS:
        return scale_millis(stored, leaf->stored_width, count, out);
    case LCH_CONVERT_INT96:
        convert_int96(stored, count, out);
        return true;
    default:
        if (stored != out)
            memcpy(out, stored, count * leaf->stored_width);
        return true;
    }
}

bool lch_convert_stored(const lch_stored_leaf *leaf, const char *stored, size_t count, void *out) {
    if (!convert(leaf, stored, count, out))
        return false;
    if (leaf->julian && leaf->type.kind == LCH_DATE)
        rebase_dates(out, count);
    else if (leaf->julian)
        rebase_timestamps(out, count);
    return true;
}
