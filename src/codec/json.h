/* Checked access to JSON, over json-c. Its reference counts are not atomic, so a tree stays on one
 * thread: copy what must last into an arena. */
#pragma once

#include "base/buffer.h"
#include "base/options.h"

#include <json-c/json.h>

/* Parses an object or an array, which `arena` owns. Anything else is LOCHAN_CORRUPT. */
lochan_status lch_json_parse(lch_arena *arena, lch_span text, json_object **out, lochan_error *err);

/* Null and absent are the same. These accept NULL and other types, which hold nothing. */
json_object *lch_json_get(const json_object *object, const char *key);
size_t lch_json_count(const json_object *array);
json_object *lch_json_at(const json_object *array, size_t index);
bool lch_json_is(const json_object *value, const char *text);
lch_span lch_json_span(json_object *value); /* a string's content, or else the value's JSON */

/* Members of an object. One of the wrong type, or a needed one that is absent, is LOCHAN_CORRUPT.
 * The others leave `*out` as it is when the member is absent. */
lochan_status lch_json_member(const json_object *object, const char *key, json_type type,
                              json_object **out, lochan_error *err);
lochan_status lch_json_need(const json_object *object, const char *key, json_type type,
                            json_object **out, lochan_error *err);
/* An unsigned number above INT64_MAX keeps its bits. */
lochan_status lch_json_int64(const json_object *object, const char *key, int64_t *out,
                             lochan_error *err);
lochan_status lch_json_need_int64(const json_object *object, const char *key, int64_t *out,
                                  lochan_error *err);
lochan_status lch_json_int32(const json_object *object, const char *key, int32_t *out,
                             lochan_error *err);
lochan_status lch_json_need_int32(const json_object *object, const char *key, int32_t *out,
                                  lochan_error *err);
lochan_status lch_json_bool(const json_object *object, const char *key, bool *out,
                            lochan_error *err);
lochan_status lch_json_text(lch_arena *arena, const json_object *object, const char *key,
                            const char **out, lochan_error *err);
lochan_status lch_json_need_text(lch_arena *arena, const json_object *object, const char *key,
                                 const char **out, lochan_error *err);
/* Adds the members of a member to `out`, as text. */
lochan_status lch_json_options(lch_arena *arena, const json_object *object, const char *key,
                               lch_options *out, lochan_error *err);

/* Editing. `value` is JSON text of an object or an array; its buffer is checked and freed. */
lochan_status lch_json_set_int(json_object *object, const char *key, int64_t value,
                               lochan_error *err);
lochan_status lch_json_set_text(json_object *object, const char *key, const char *value,
                                lochan_error *err);
lochan_status lch_json_set(json_object *object, const char *key, lch_buffer *value,
                           lochan_error *err);
lochan_status lch_json_append(json_object *array, lch_buffer *value, lochan_error *err);
/* The member that is an array or an object, which is added empty if it is absent. */
lochan_status lch_json_ensure(json_object *object, const char *key, json_type type,
                              json_object **out, lochan_error *err);

/* Writing. */
void lch_json_write(lch_buffer *out, json_object *value);
void lch_json_quote(lch_buffer *out, lch_span text);
void lch_json_comma(lch_buffer *out); /* unless an array or an object has just been opened */
void lch_json_key(lch_buffer *out, const char *key); /* after a comma, if one is due */
void lch_json_put_int(lch_buffer *out, const char *key, int64_t value);
void lch_json_put_text(lch_buffer *out, const char *key, const char *value);

/* A member of an object or an item of an array, as it is written. */
typedef struct {
    lch_span key; /* between its quotes; empty in an array */
    lch_span value;
} lch_json_part;

/* Cuts the text of an object (`opening` is '{') or an array ('[') into its parts, without parsing
 * them, so that those already known need not be. */
lochan_status lch_json_split(lch_arena *arena, lch_span text, char opening, lch_json_part **parts,
                             size_t *count, lochan_error *err);
