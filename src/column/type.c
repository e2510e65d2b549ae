#include "column/type.h"

#include <stdio.h>

static const struct {
    const char *name;
    uint8_t width;
    lch_value_class class;
} kinds[] = {
    [LCH_NULL] = {"VOID", 0, LCH_AS_INTEGER},
    [LCH_BOOL] = {"BOOLEAN", 0, LCH_AS_INTEGER},
    [LCH_INT8] = {"TINYINT", 1, LCH_AS_INTEGER},
    [LCH_INT16] = {"SMALLINT", 2, LCH_AS_INTEGER},
    [LCH_INT32] = {"INT", 4, LCH_AS_INTEGER},
    [LCH_INT64] = {"BIGINT", 8, LCH_AS_INTEGER},
    [LCH_UINT8] = {"UTINYINT", 1, LCH_AS_INTEGER},
    [LCH_UINT16] = {"USMALLINT", 2, LCH_AS_INTEGER},
    [LCH_UINT32] = {"UINT", 4, LCH_AS_INTEGER},
    [LCH_UINT64] = {"UBIGINT", 8, LCH_AS_WIDE},
    [LCH_HALF] = {"HALF_FLOAT", 2, LCH_AS_REAL},
    [LCH_FLOAT] = {"FLOAT", 4, LCH_AS_REAL},
    [LCH_DOUBLE] = {"DOUBLE", 8, LCH_AS_REAL},
    [LCH_DECIMAL] = {"DECIMAL", 16, LCH_AS_WIDE},
    [LCH_DATE] = {"DATE", 4, LCH_AS_INTEGER},
    [LCH_TIME] = {"TIME", 8, LCH_AS_INTEGER},
    [LCH_TIMESTAMP] = {"TIMESTAMP", 8, LCH_AS_INTEGER},
    [LCH_STRING] = {"STRING", 0, LCH_AS_BYTES},
    [LCH_BINARY] = {"BINARY", 0, LCH_AS_BYTES},
    [LCH_FIXED] = {"FIXED", 0, LCH_AS_BYTES},
    [LCH_UUID] = {"UUID", 16, LCH_AS_BYTES},
    [LCH_LIST] = {"ARRAY", 0, LCH_AS_INTEGER},
    [LCH_MAP] = {"MAP", 0, LCH_AS_INTEGER},
    [LCH_STRUCT] = {"STRUCT", 0, LCH_AS_INTEGER},
};

bool lch_type_equal(lch_type a, lch_type b) {
    return a.kind == b.kind && a.precision == b.precision && a.scale == b.scale &&
           a.nanos == b.nanos && a.zoned == b.zoned && a.length == b.length;
}

size_t lch_type_width(lch_type type) {
    return type.kind == LCH_FIXED ? (size_t)type.length : kinds[type.kind].width;
}

lch_value_class lch_class_of(lch_type type) {
    return kinds[type.kind].class;
}

bool lch_values_interchange(lch_type a, lch_type b) {
    if (lch_is_nested(a) || lch_class_of(a) != lch_class_of(b))
        return false;
    if (lch_class_of(a) != LCH_AS_INTEGER)
        return a.scale == b.scale;
    return (a.kind == b.kind && a.nanos == b.nanos) || (lch_is_integer(a) && lch_is_integer(b));
}

lch_type_text lch_type_name(lch_type type) {
    lch_type_text name;
    if (type.kind == LCH_DECIMAL)
        snprintf(name.text, sizeof name.text, "DECIMAL(%d,%d)", type.precision, type.scale);
    else if (type.kind == LCH_FIXED)
        snprintf(name.text, sizeof name.text, "FIXED(%d)", type.length);
    else
        snprintf(name.text, sizeof name.text, "%s%s%s", kinds[type.kind].name,
                 type.kind == LCH_TIMESTAMP && !type.zoned ? "_NTZ" : "", type.nanos ? "_NS" : "");
    return name;
}
