/* Finds the records and fields of delimited text, 64 bytes at a time. A quote opens only at the
 * start of a field, so a stray one is text. The text starts a record, is under 2 GB, and is
 * followed by padding. */
#pragma once

#include "base/buffer.h"

static inline bool lch_is_line_break(char byte) {
    return byte == '\n' || byte == '\r';
}

size_t lch_count_lines(lch_span text); /* line breaks, of which CR LF is one */

/* The size of the whole lines, or of the whole records, that the text starts with. */
size_t lch_whole_lines(lch_span text);
size_t lch_whole_records(lch_span text, char delimiter);

/* The fields of a text, and a place among them. Starts as {0}. */
typedef struct {
    char *text;
    char delimiter;
    lch_buffer ends; /* uint32: twice the offset, plus 1 for the last field of a record */
    size_t next;
    size_t bare_records; /* those passed over that held delimiters and nothing else */
    size_t kept_width;   /* a record of this many empty fields is not passed over; 0 for none */
} lch_records;

typedef struct {
    uint32_t first, count; /* of its fields */
} lch_record;

/* Splits the whole records of a text. False when memory runs out. */
bool lch_records_split(lch_records *records, char *text, size_t size, char delimiter);

/* Gives the next record that is not blank, or false at the end. */
bool lch_records_next(lch_records *records, lch_record *out);

/* A field as it is written. One past the last starts at the text that was left over. */
static inline size_t lch_field_start(const lch_records *records, size_t field) {
    const uint32_t *ends = (const void *)records->ends.data;
    return field ? ends[field - 1] / 2 + 1 : 0;
}

static inline lch_span lch_record_field(const lch_records *records, size_t field) {
    size_t start = lch_field_start(records, field);
    return (lch_span){records->text + start, lch_field_start(records, field + 1) - 1 - start};
}
