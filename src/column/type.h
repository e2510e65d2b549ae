/* Types, and the values of those that are not nested. */
#pragma once

#include "base/buffer.h"
#include "base/number.h"

#include <math.h>

typedef enum {
    LCH_NULL,
    LCH_BOOL,
    LCH_INT8,
    LCH_INT16,
    LCH_INT32,
    LCH_INT64,
    LCH_UINT8,
    LCH_UINT16,
    LCH_UINT32,
    LCH_UINT64,
    LCH_HALF,
    LCH_FLOAT,
    LCH_DOUBLE,
    LCH_DECIMAL,   /* 16 bytes, perhaps aligned to only 8: use lch_decimal_at */
    LCH_DATE,      /* int32 days */
    LCH_TIME,      /* int64 ticks */
    LCH_TIMESTAMP, /* int64 ticks */
    LCH_STRING,
    LCH_BINARY,
    LCH_FIXED,
    LCH_UUID,
    LCH_LIST, /* one child, the element */
    LCH_MAP,  /* one child, a required struct of key and value */
    LCH_STRUCT
} lch_kind;

/* Members that a kind does not use are 0. What a nested type holds is in its lch_field. */
typedef struct {
    lch_kind kind;
    uint8_t precision, scale; /* DECIMAL */
    bool nanos;               /* TIME, TIMESTAMP: a tick is a nanosecond, not a microsecond */
    bool zoned;               /* TIMESTAMP: an instant */
    int32_t length;           /* FIXED */
} lch_type;

#define LCH_TYPE(of_kind) ((lch_type){.kind = (of_kind)})

static inline bool lch_is_integer(lch_type type) {
    return type.kind >= LCH_INT8 && type.kind <= LCH_UINT64;
}

static inline bool lch_is_real(lch_type type) {
    return type.kind >= LCH_HALF && type.kind <= LCH_DOUBLE;
}

static inline bool lch_is_number(lch_type type) {
    return type.kind >= LCH_INT8 && type.kind <= LCH_DECIMAL;
}

static inline bool lch_is_variable(lch_type type) {
    return type.kind == LCH_STRING || type.kind == LCH_BINARY;
}

static inline bool lch_has_offsets(lch_type type) {
    return lch_is_variable(type) || type.kind == LCH_LIST || type.kind == LCH_MAP;
}

static inline bool lch_is_nested(lch_type type) {
    return type.kind >= LCH_LIST;
}

static inline int64_t lch_ticks_per_second(lch_type type) {
    return type.nanos ? 1000000000 : 1000000;
}

bool lch_type_equal(lch_type a, lch_type b);
size_t lch_type_width(lch_type type); /* bytes per value; 0 for NULL, BOOL, variable and nested */

/* The SQL name, returned by value for messages: lch_type_name(type).text */
typedef struct {
    char text[32];
} lch_type_text;
lch_type_text lch_type_name(lch_type type);

/* Which member of lch_value a type uses. */
typedef enum {
    LCH_AS_INTEGER, /* also BOOL, DATE, TIME and TIMESTAMP */
    LCH_AS_REAL,
    LCH_AS_WIDE, /* DECIMAL and UINT64 */
    LCH_AS_BYTES /* STRING, BINARY, FIXED and UUID; borrowed */
} lch_value_class;
lch_value_class lch_class_of(lch_type type);

/* One value of metadata or a literal; rows live in vectors. {0} is NULL. */
typedef struct {
    union {
        int64_t integer;
        double real;
        lch_wide wide;
        lch_span bytes;
    };
    bool present;
} lch_value;

#define LCH_INTEGER(value) ((lch_value){.integer = (value), .present = true})
#define LCH_REAL(value) ((lch_value){.real = (value), .present = true})
#define LCH_WIDE(value) ((lch_value){.wide = (value), .present = true})
#define LCH_BYTES(span) ((lch_value){.bytes = (span), .present = true})

static inline bool lch_value_is_nan(lch_type type, const lch_value *value) {
    return value->present && lch_is_real(type) && isnan(value->real);
}

/* Whether an lch_value of one type means the same in the other, as when a column is widened. */
bool lch_values_interchange(lch_type a, lch_type b);

/* SQL's order, NULL first: NaN equals itself and is highest, and -0.0 equals 0.0. */
int lch_value_compare(lch_type type, const lch_value *a, const lch_value *b);

/* Makes `arena` own the value's bytes. False when memory runs out. */
bool lch_value_keep(lch_arena *arena, lch_type type, lch_value *value);

/* The text of a value, as CAST to STRING gives it: timestamps with a space and no zone, binary
 * as it is. NULL gives "NULL". */
void lch_value_format(lch_buffer *out, lch_type type, const lch_value *value);

/* The reverse. Fails, naming the text and the type, unless the value fits exactly. Bytes are
 * borrowed from `text`, but a UUID's are put in `arena`. */
lochan_status lch_value_parse(lch_arena *arena, lch_type type, lch_span text, lch_value *out,
                              lochan_error *err);
