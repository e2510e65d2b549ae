/* Messages for other processes. One function describes a structure in both directions: it appends
 * the members when the wire packs, and sets them when it unpacks. Packing writes to nothing but the
 * wire, so such a function may cast const away. Bad input marks the wire as failed, after which
 * numbers are in range, texts and arrays are empty, and nothing needs checking until the end. */
#pragma once

#include "codec/avro.h"
#include "table/table.h"

typedef enum {
    LCH_TASK_MESSAGE = 'T',
    LCH_TICKET_MESSAGE = 'J',
    LCH_RESULT_MESSAGE = 'R'
} lch_message_kind;

typedef struct lch_wire {
    lch_arena *arena; /* owns what is unpacked, and the packed bytes */
    lch_message_kind kind;
    bool unpacking, out_of_memory;
    lch_buffer out;
    lch_avro_cursor in;
    size_t items_left; /* an item takes at least a byte, which bounds all arrays together */
} lch_wire;

/* Always finish a wire that packs. */
void lch_wire_pack(lch_wire *wire, lch_arena *arena, lch_message_kind kind);
lochan_status lch_wire_finish_packing(lch_wire *wire, lch_span *out, lochan_error *err);

/* Checks the kind, the version and the checksum. Nothing is borrowed from `message`. */
lochan_status lch_wire_unpack(lch_wire *wire, lch_arena *arena, lch_message_kind kind,
                              lch_span message, lochan_error *err);
lochan_status lch_wire_status(const lch_wire *wire, lochan_error *err);
lochan_status lch_wire_finish_unpacking(lch_wire *wire, lochan_error *err);

/* Marks what is being unpacked as damaged unless `holds`. Tells whether all is well so far. */
bool lch_wire_require(lch_wire *wire, bool holds);

/* These give what they were given when packing, and what was read when unpacking. */
int64_t lch_wire_number(lch_wire *wire, int64_t value, int64_t least, int64_t most);
lch_span lch_wire_bytes(lch_wire *wire, lch_span bytes);
void *lch_wire_items(lch_wire *wire, const void *items, size_t count, size_t size); /* or NULL */

static inline bool lch_wire_flag(lch_wire *wire, bool value) {
    return lch_wire_number(wire, value, 0, 1);
}

#define LCH_WIRE_SET(wire, member, value)                                                          \
    do {                                                                                           \
        __typeof__(member) carried_ = (value);                                                     \
        if ((wire)->unpacking)                                                                     \
            (member) = carried_;                                                                   \
    } while (0)

#define LCH_WIRE_NUMBER(wire, member, least, most)                                                 \
    LCH_WIRE_SET(wire, member,                                                                     \
                 (__typeof__(member))lch_wire_number(wire, (int64_t)(member), least, most))
#define LCH_WIRE_FLAG(wire, member) LCH_WIRE_SET(wire, member, lch_wire_flag(wire, member))
#define LCH_WIRE_INT32(wire, member) LCH_WIRE_NUMBER(wire, member, INT32_MIN, INT32_MAX)
#define LCH_WIRE_INT64(wire, member) LCH_WIRE_NUMBER(wire, member, INT64_MIN, INT64_MAX)

/* Rows or bytes of one file, or -1. The limit, 256 TiB, keeps sums of them from overflowing. */
#define LCH_WIRE_AMOUNT(wire, member) LCH_WIRE_NUMBER(wire, member, -1, INT64_C(1) << 48)

/* The length of an array, which gets zeroed items when unpacking. The caller carries each. */
#define LCH_WIRE_ARRAY(wire, items, count)                                                         \
    do {                                                                                           \
        size_t length_ = (size_t)lch_wire_number(wire, (int64_t)(count), 0, INT64_MAX);            \
        void *room_ = lch_wire_items(wire, (const void *)(items), length_, sizeof *(items));       \
        if ((wire)->unpacking) {                                                                   \
            (items) = room_;                                                                       \
            (count) = room_ ? length_ : 0;                                                         \
        }                                                                                          \
    } while (0)

/* What a pointer points to, which is new and zeroed when unpacking. NULL once the wire has failed.
 */
#define LCH_WIRE_OBJECT(wire, pointer, type)                                                       \
    __extension__({                                                                                \
        __typeof__(type) *object_ = lch_wire_items(wire, pointer, 1, sizeof(type));                \
        LCH_WIRE_SET(wire, pointer, object_);                                                      \
        object_;                                                                                   \
    })

void lch_wire_text(lch_wire *wire, const char **text);
void lch_wire_optional_text(lch_wire *wire, const char **text);
void lch_wire_path(lch_wire *wire, const char **path); /* a relative one is made absolute */

/* One property, if it is set. Properties never travel whole, since they may hold secrets. */
void lch_wire_property(lch_wire *wire, lch_options *properties, const char *key);

void lch_wire_type(lch_wire *wire, lch_type *type);
void lch_wire_value(lch_wire *wire, lch_type type, lch_value *value);
void lch_wire_schema(lch_wire *wire, const lch_field **schema);        /* a struct of any depth */
void lch_wire_name_mapping(lch_wire *wire, const lch_field **mapping); /* may be NULL */
void lch_wire_transform(lch_wire *wire, lch_transform *transform);
void lch_wire_spec(lch_wire *wire, lch_spec *spec);
void lch_wire_partition(lch_wire *wire, const lch_spec *spec, const lch_value **partition);
