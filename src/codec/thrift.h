/* Thrift's compact protocol. Failure is sticky in both directions, so check once, at the end. */
#pragma once

#include "base/bits.h"
#include "base/buffer.h"

typedef enum {
    LCH_THRIFT_STOP,
    LCH_THRIFT_TRUE, /* also the type of a list's booleans */
    LCH_THRIFT_FALSE,
    LCH_THRIFT_BYTE,
    LCH_THRIFT_I16,
    LCH_THRIFT_I32,
    LCH_THRIFT_I64,
    LCH_THRIFT_DOUBLE,
    LCH_THRIFT_BINARY,
    LCH_THRIFT_LIST,
    LCH_THRIFT_SET,
    LCH_THRIFT_MAP,
    LCH_THRIFT_STRUCT,
    LCH_THRIFT_UUID
} lch_thrift_type;

/* Reading. After a failure every struct and list is empty, and every value is 0. */
typedef struct {
    lch_span rest;
    bool failed;
} lch_thrift_reader;

/* What comes next: a struct's field, or with id 0 a list's item. */
typedef struct {
    int32_t id;
    lch_thrift_type type;
} lch_thrift_field;

/* Steps through a struct, each of whose fields must then be read or skipped:
 *     for (lch_thrift_field field = {0}; lch_thrift_next(reader, &field);) */
bool lch_thrift_next(lch_thrift_reader *reader, lch_thrift_field *field);
void lch_thrift_skip(lch_thrift_reader *reader, lch_thrift_field field);
void lch_thrift_fail(lch_thrift_reader *reader);

/* A field of another type is skipped and gives 0, as if it were absent. */
bool lch_thrift_read_bool(lch_thrift_reader *reader, lch_thrift_field field);
int32_t lch_thrift_read_i32(lch_thrift_reader *reader, lch_thrift_field field);
int64_t lch_thrift_read_i64(lch_thrift_reader *reader, lch_thrift_field field);
lch_span lch_thrift_read_binary(lch_thrift_reader *reader, lch_thrift_field field);
bool lch_thrift_enter_struct(lch_thrift_reader *reader, lch_thrift_field field);
/* Gives the number of items, which is at most that of the bytes left. Read each as `item`. */
size_t lch_thrift_enter_list(lch_thrift_reader *reader, lch_thrift_field field,
                             lch_thrift_field *item);

/* Writing. A writer starts as {.out = &buffer}, and a message with lch_thrift_begin_struct. */
#define LCH_THRIFT_ITEM 0          /* the id of a list's item and of the outermost struct */
#define LCH_THRIFT_WRITER_DEPTH 16 /* Parquet's structs nest 6 deep */

typedef struct {
    lch_buffer *out;
    int depth;
    int16_t last_ids[LCH_THRIFT_WRITER_DEPTH];
} lch_thrift_writer;

void lch_thrift_write_bool(lch_thrift_writer *writer, int id, bool value);
void lch_thrift_write_byte(lch_thrift_writer *writer, int id, int8_t value);
void lch_thrift_write_i32(lch_thrift_writer *writer, int id, int32_t value);
void lch_thrift_write_i64(lch_thrift_writer *writer, int id, int64_t value);
void lch_thrift_write_binary(lch_thrift_writer *writer, int id, lch_span value);
void lch_thrift_begin_struct(lch_thrift_writer *writer, int id);
void lch_thrift_end_struct(lch_thrift_writer *writer);
/* Exactly `count` items follow, and nothing ends the list. */
void lch_thrift_begin_list(lch_thrift_writer *writer, int id, lch_thrift_type type, size_t count);
