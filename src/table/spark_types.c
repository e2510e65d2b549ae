#include "table/spark_types.h"

lochan_status lch_nearest_spark_type(const char *format, lch_type *type, lochan_error *err) {
    static const lch_type nearest[LCH_STRUCT + 1] = {
        [LCH_UINT8] = {LCH_INT16},  [LCH_UINT16] = {LCH_INT32},
        [LCH_UINT32] = {LCH_INT64}, [LCH_UINT64] = {LCH_DECIMAL, .precision = 20},
        [LCH_HALF] = {LCH_FLOAT},   [LCH_FIXED] = {LCH_BINARY},
        [LCH_UUID] = {LCH_STRING}};
    if (type->kind == LCH_NULL || type->kind == LCH_TIME)
        return lch_fail(err, LOCHAN_UNSUPPORTED,
                        "%s cannot store the type %s; cast the column to another", format,
                        lch_type_name(*type).text);
    if (nearest[type->kind].kind != LCH_NULL)
        *type = nearest[type->kind];
    return LOCHAN_OK;
}

lochan_status lch_need_microseconds(const char *format, lch_type type, lochan_error *err) {
    if (type.nanos)
        return lch_fail(err, LOCHAN_UNSUPPORTED,
                        "%s cannot store nanoseconds (%s); cast the column to microseconds", format,
                        lch_type_name(type).text);
    return LOCHAN_OK;
}
