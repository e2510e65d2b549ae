/* Chooses a leaf's type. An annotation that is unknown, or that does not suit the physical type,
 * leaves the physical type, and makes the statistics meaningless. */
#include "file/parquet/read/metadata.h"

#include "column/limits.h"

#include <stdlib.h>

#define LOGICAL_INTERVAL (-1) /* the one old annotation with no logical type */

/* Says an old annotation in the terms of logical types. */
static lch_schema_element modernised(lch_schema_element element) {
    static const struct {
        int32_t logical, unit, bits;
        bool is_signed;
    } meanings[] = {
        [LCH_CONVERTED_UTF8] = {LCH_LOGICAL_STRING},
        [LCH_CONVERTED_ENUM] = {LCH_LOGICAL_ENUM},
        [LCH_CONVERTED_DECIMAL] = {LCH_LOGICAL_DECIMAL},
        [LCH_CONVERTED_DATE] = {LCH_LOGICAL_DATE},
        [LCH_CONVERTED_TIME_MILLIS] = {LCH_LOGICAL_TIME, LCH_UNIT_MILLIS},
        [LCH_CONVERTED_TIME_MICROS] = {LCH_LOGICAL_TIME, LCH_UNIT_MICROS},
        [LCH_CONVERTED_TIMESTAMP_MILLIS] = {LCH_LOGICAL_TIMESTAMP, LCH_UNIT_MILLIS},
        [LCH_CONVERTED_TIMESTAMP_MICROS] = {LCH_LOGICAL_TIMESTAMP, LCH_UNIT_MICROS},
        [LCH_CONVERTED_UINT_8] = {LCH_LOGICAL_INTEGER, 0, 8},
        [LCH_CONVERTED_UINT_16] = {LCH_LOGICAL_INTEGER, 0, 16},
        [LCH_CONVERTED_UINT_32] = {LCH_LOGICAL_INTEGER, 0, 32},
        [LCH_CONVERTED_UINT_64] = {LCH_LOGICAL_INTEGER, 0, 64},
        [LCH_CONVERTED_INT_8] = {LCH_LOGICAL_INTEGER, 0, 8, true},
        [LCH_CONVERTED_INT_16] = {LCH_LOGICAL_INTEGER, 0, 16, true},
        [LCH_CONVERTED_INT_32] = {LCH_LOGICAL_INTEGER, 0, 32, true},
        [LCH_CONVERTED_INT_64] = {LCH_LOGICAL_INTEGER, 0, 64, true},
        [LCH_CONVERTED_JSON] = {LCH_LOGICAL_JSON},
        [LCH_CONVERTED_BSON] = {LCH_LOGICAL_BSON},
        [LCH_CONVERTED_INTERVAL] = {LOGICAL_INTERVAL},
    };
    if (element.logical != LCH_LOGICAL_NONE || (size_t)element.converted >= LCH_COUNT(meanings))
        return element;
    element.logical = meanings[element.converted].logical;
    element.unit = meanings[element.converted].unit;
    element.bits = meanings[element.converted].bits;
    element.is_signed = meanings[element.converted].is_signed;
    element.is_utc = true;
    return element;
}

static bool set_physical_type(const lch_schema_element *element, lch_stored_leaf *leaf) {
    static const struct {
        lch_type type;
        size_t width;
    } plain[] = {
        [LCH_PHYSICAL_BOOLEAN] = {{LCH_BOOL}, 1},
        [LCH_PHYSICAL_INT32] = {{LCH_INT32}, 4},
        [LCH_PHYSICAL_INT64] = {{LCH_INT64}, 8},
        [LCH_PHYSICAL_INT96] = {{LCH_TIMESTAMP, .zoned = true}, 12},
        [LCH_PHYSICAL_FLOAT] = {{LCH_FLOAT}, 4},
        [LCH_PHYSICAL_DOUBLE] = {{LCH_DOUBLE}, 8},
        [LCH_PHYSICAL_BYTE_ARRAY] = {{LCH_BINARY}, 0},
        [LCH_PHYSICAL_FIXED] = {{LCH_FIXED}, 0},
    };
    if ((size_t)element->physical >= LCH_COUNT(plain))
        return false;
    leaf->physical = (lch_physical_type)element->physical;
    leaf->type = plain[leaf->physical].type;
    leaf->stored_width = plain[leaf->physical].width;
    if (leaf->physical == LCH_PHYSICAL_INT96)
        leaf->conversion = LCH_CONVERT_INT96;
    if (leaf->physical != LCH_PHYSICAL_FIXED)
        return true;
    leaf->type.length = element->length;
    leaf->stored_width = (size_t)element->length;
    return element->length > 0;
}

static bool become(lch_stored_leaf *leaf, bool suits, lch_type type, lch_conversion conversion) {
    if (suits) {
        leaf->type = type;
        leaf->conversion = conversion;
    }
    return suits;
}

static bool annotate_integer(const lch_schema_element *element, lch_stored_leaf *leaf) {
    int32_t bits = element->bits;
    int step = bits == 8 ? 0 : bits == 16 ? 1 : bits == 32 ? 2 : 3;
    bool suits = step < 3 ? leaf->physical == LCH_PHYSICAL_INT32
                          : bits == 64 && leaf->physical == LCH_PHYSICAL_INT64;
    return become(leaf, suits, LCH_TYPE((element->is_signed ? LCH_INT8 : LCH_UINT8) + step),
                  bits < 32 ? LCH_CONVERT_NARROW : LCH_CONVERT_NOTHING);
}

static bool annotate_decimal(const lch_schema_element *element, lch_stored_leaf *leaf) {
    if (element->precision < 1 || element->precision > LCH_MAX_PRECISION || element->scale < 0 ||
        element->scale > element->precision) {
        leaf->unsupported = "a decimal must have 1 to 38 digits, and a scale within them";
        return false;
    }
    lch_type type = {LCH_DECIMAL, (uint8_t)element->precision, (uint8_t)element->scale};
    bool suits = leaf->physical == LCH_PHYSICAL_INT32 || leaf->physical == LCH_PHYSICAL_INT64 ||
                 leaf->physical >= LCH_PHYSICAL_BYTE_ARRAY;
    return become(leaf, suits, type, LCH_CONVERT_DECIMAL);
}

static bool annotate_time(const lch_schema_element *element, lch_stored_leaf *leaf) {
    bool is_time = element->logical == LCH_LOGICAL_TIME, millis = element->unit == LCH_UNIT_MILLIS;
    lch_type type = {is_time ? LCH_TIME : LCH_TIMESTAMP, .nanos = element->unit == LCH_UNIT_NANOS,
                     .zoned = !is_time && element->is_utc};
    bool suits = element->unit >= LCH_UNIT_MILLIS && element->unit <= LCH_UNIT_NANOS &&
                 leaf->physical == (is_time && millis ? LCH_PHYSICAL_INT32 : LCH_PHYSICAL_INT64);
    return become(leaf, suits, type, millis ? LCH_CONVERT_MILLIS : LCH_CONVERT_NOTHING);
}

static bool annotate(const lch_schema_element *element, lch_stored_leaf *leaf) {
    bool is_bytes = leaf->physical == LCH_PHYSICAL_BYTE_ARRAY;
    int32_t fixed_length = leaf->type.length;
    switch (element->logical) {
    case LCH_LOGICAL_NONE:
        return true;
    case LCH_LOGICAL_BSON:
        return is_bytes;
    case LCH_LOGICAL_STRING:
    case LCH_LOGICAL_ENUM:
    case LCH_LOGICAL_JSON:
        return become(leaf, is_bytes, LCH_TYPE(LCH_STRING), LCH_CONVERT_NOTHING);
    case LCH_LOGICAL_DATE:
        return become(leaf, leaf->physical == LCH_PHYSICAL_INT32, LCH_TYPE(LCH_DATE),
                      LCH_CONVERT_NOTHING);
    case LCH_LOGICAL_UUID:
        return become(leaf, fixed_length == 16, LCH_TYPE(LCH_UUID), LCH_CONVERT_NOTHING);
    case LCH_LOGICAL_FLOAT16:
        return become(leaf, fixed_length == 2, LCH_TYPE(LCH_HALF), LCH_CONVERT_NOTHING);
    case LCH_LOGICAL_NULL:
        return become(leaf, true, LCH_TYPE(LCH_NULL), LCH_CONVERT_NOTHING);
    case LCH_LOGICAL_INTEGER:
        return annotate_integer(element, leaf);
    case LCH_LOGICAL_DECIMAL:
        return annotate_decimal(element, leaf);
    case LCH_LOGICAL_TIME:
    case LCH_LOGICAL_TIMESTAMP:
        return annotate_time(element, leaf);
    default:
        return false;
    }
}

/* Spark used the Julian calendar before 3.0, or 3.1 for INT96, and since then when told to. */
static bool counts_julian_days(const lch_stored_footer *footer, const lch_stored_leaf *leaf) {
    if (leaf->type.kind != LCH_DATE && (!leaf->type.zoned || leaf->type.nanos))
        return false;
    const char *version = lch_options_get(&footer->properties, "org.apache.spark.version", NULL);
    if (!version)
        return false;
    bool is_int96 = leaf->physical == LCH_PHYSICAL_INT96;
    const char *mark =
        is_int96 ? "org.apache.spark.legacyINT96" : "org.apache.spark.legacyDateTime";
    return strverscmp(version, is_int96 ? "3.1" : "3.0") < 0 ||
           lch_options_get(&footer->properties, mark, NULL);
}

/* Arrow's C++ writer compared the bytes of decimals wrongly before 4.0. */
static bool misorders_decimals(const char *created_by) {
    return lch_starts_with(created_by, "parquet-cpp version") ||
           (lch_starts_with(created_by, "parquet-cpp-arrow version") &&
            strverscmp(created_by, "parquet-cpp-arrow version 4") < 0);
}

lochan_status lch_parquet_type_leaf(const lch_stored_footer *footer,
                                    const lch_schema_element *element, lch_stored_leaf *leaf,
                                    lochan_error *err) {
    if (!set_physical_type(element, leaf))
        return lch_parquet_damaged(err, "a column has no valid type");
    if (leaf->stored_width > LCH_MAX_FIXED_BYTES)
        return lch_fail(err, LOCHAN_UNSUPPORTED,
                        "a column is fixed at over %d bytes: write it as binary",
                        LCH_MAX_FIXED_BYTES);
    lch_schema_element modern = modernised(*element);
    leaf->unordered =
        !annotate(&modern, leaf) || leaf->physical == LCH_PHYSICAL_INT96 ||
        (leaf->type.kind == LCH_DECIMAL && leaf->physical >= LCH_PHYSICAL_BYTE_ARRAY &&
         misorders_decimals(footer->created_by));
    leaf->julian = counts_julian_days(footer, leaf);
    return LOCHAN_OK;
}
