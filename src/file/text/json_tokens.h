/* Users' JSON as tokens, checked throughout and with each fault named, which the bare cursor does
 * not do. Numbers keep all their digits. Failure is sticky: after it every object and array is
 * empty. */
#pragma once

#include "base/buffer.h"
#include "codec/json_cursor.h"

/* Starts with only `cursor` set. The caller frees `unescaped`. */
typedef struct {
    lch_json_cursor cursor;
    const char *problem; /* NULL while all is well */
    int depth;
    bool just_opened;
    lch_buffer unescaped;
} lch_json_tokens;

typedef enum {
    LCH_JSON_NULL,
    LCH_JSON_WORD, /* a number or a boolean */
    LCH_JSON_STRING,
    LCH_JSON_OBJECT,
    LCH_JSON_ARRAY
} lch_json_kind;

/* A string's text is valid until the next string is read. Of an object or an array it is just the
 * opening bracket. */
typedef struct {
    lch_json_kind kind;
    lch_span text;
} lch_json_token;

lch_json_token lch_json_next_value(lch_json_tokens *tokens);

/* Step to the next member or item, whose value must then be read. False after the last. */
bool lch_json_next_member(lch_json_tokens *tokens, lch_span *key);
bool lch_json_next_item(lch_json_tokens *tokens);

/* Reads the rest of the value that `token` starts, and gives its text. */
lch_span lch_json_finish_value(lch_json_tokens *tokens, lch_json_token token);

/* Fails if there was a problem, or if anything but white space is left. */
lochan_status lch_json_tokens_end(lch_json_tokens *tokens, lochan_error *err);
