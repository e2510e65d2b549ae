#include "codec/json.h"

#include <limits.h>

/* A schema spends up to four levels of JSON on each level of a type. */
#define MAX_JSON_DEPTH (4 * LCH_MAX_DEPTH + 16)

/* json-c takes about 800 bytes for an object, however empty. Real metadata spends 25 bytes of text
   or more on each. */
#define CONTAINERS_ALWAYS 250000
#define TEXT_PER_CONTAINER 16

static void release(void *value) {
    json_object_put(value);
}

static size_t count_containers(lch_span text) {
    size_t count = 0;
    for (size_t i = 0; i < text.size; i++) {
        char mark = text.data[i];
        count += mark == '{' || mark == '[';
        /* json-c takes a key in single quotes even when it is strict. */
        if (mark == '"' || mark == '\'')
            for (i++; i < text.size && text.data[i] != mark; i++)
                i += text.data[i] == '\\';
    }
    return count;
}

static lochan_status check_size(lch_span text, lochan_error *err) {
    if (text.size >= INT_MAX)
        return lch_fail(err, LOCHAN_UNSUPPORTED, "the JSON is larger than the limit of 2 GB");
    size_t limit = LCH_MAX(CONTAINERS_ALWAYS, text.size / TEXT_PER_CONTAINER);
    if (text.size > limit && count_containers(text) > limit)
        return lch_fail(err, LOCHAN_UNSUPPORTED,
                        "the JSON has over %zu objects and arrays, the limit for its size", limit);
    return LOCHAN_OK;
}

static lochan_status parse(lch_span text, json_object **out, lochan_error *err) {
    LCH_TRY(check_size(text, err));
    json_tokener *tokener = json_tokener_new_ex(MAX_JSON_DEPTH);
    LCH_NEED(tokener);
    json_tokener_set_flags(tokener, JSON_TOKENER_STRICT);
    *out = json_tokener_parse_ex(tokener, text.data, (int)text.size);
    enum json_tokener_error problem = json_tokener_get_error(tokener);
    size_t end = json_tokener_get_parse_end(tokener);
    json_tokener_free(tokener);
    /* When memory runs out, json-c 0.16 stops with success and gives the value that it was in. */
    if (problem == json_tokener_success && end < text.size && text.data[end]) {
        json_object_put(*out);
        return lch_no_memory(err);
    }
    if (json_object_is_type(*out, json_type_object) || json_object_is_type(*out, json_type_array))
        return LOCHAN_OK;
    json_object_put(*out);
    if (problem == json_tokener_error_depth)
        return lch_fail(err, LOCHAN_CORRUPT, "the JSON is nested over %d deep", MAX_JSON_DEPTH);
    return lch_fail(err, LOCHAN_CORRUPT, "invalid JSON: %s",
                    problem == json_tokener_success    ? "expected an object or an array"
                    : problem == json_tokener_continue ? "it ends too soon"
                                                       : json_tokener_error_desc(problem));
}

lochan_status lch_json_parse(lch_arena *arena, lch_span text, json_object **out,
                             lochan_error *err) {
    LCH_TRY(parse(text, out, err));
    return LCH_GOT(lch_arena_defer(arena, release, *out));
}

json_object *lch_json_get(const json_object *object, const char *key) {
    json_object *member = NULL;
    return json_object_object_get_ex(object, key, &member) ? member : NULL;
}

size_t lch_json_count(const json_object *array) {
    return json_object_is_type(array, json_type_array) ? json_object_array_length(array) : 0;
}

json_object *lch_json_at(const json_object *array, size_t index) {
    return index < lch_json_count(array) ? json_object_array_get_idx(array, index) : NULL;
}

bool lch_json_is(const json_object *value, const char *text) {
    return json_object_is_type(value, json_type_string) &&
           lch_span_equal(lch_json_span((json_object *)value), lch_span_of(text));
}

lch_span lch_json_span(json_object *value) {
    const char *text = json_object_get_string(value);
    if (json_object_is_type(value, json_type_string))
        return (lch_span){text, (size_t)json_object_get_string_len(value)};
    return lch_span_of(text ? text : "");
}

lochan_status lch_json_member(const json_object *object, const char *key, json_type type,
                              json_object **out, lochan_error *err) {
    json_object *member = lch_json_get(object, key);
    if (!member)
        return LOCHAN_OK;
    if (!json_object_is_type(member, type))
        return lch_fail(err, LOCHAN_CORRUPT, "\"%s\" has type %s, not %s", key,
                        json_type_to_name(json_object_get_type(member)), json_type_to_name(type));
    *out = member;
    return LOCHAN_OK;
}

static lochan_status check_present(const json_object *object, const char *key, lochan_error *err) {
    return lch_json_get(object, key) ? LOCHAN_OK
                                     : lch_fail(err, LOCHAN_CORRUPT, "\"%s\" is missing", key);
}

lochan_status lch_json_need(const json_object *object, const char *key, json_type type,
                            json_object **out, lochan_error *err) {
    *out = NULL;
    LCH_TRY(check_present(object, key, err));
    return lch_json_member(object, key, type, out, err);
}

lochan_status lch_json_int64(const json_object *object, const char *key, int64_t *out,
                             lochan_error *err) {
    json_object *member = NULL;
    LCH_TRY(lch_json_member(object, key, json_type_int, &member, err));
    if (member) {
        *out = json_object_get_int64(member);
        if (*out == INT64_MAX)
            *out = (int64_t)json_object_get_uint64(member);
    }
    return LOCHAN_OK;
}

lochan_status lch_json_need_int64(const json_object *object, const char *key, int64_t *out,
                                  lochan_error *err) {
    LCH_TRY(check_present(object, key, err));
    return lch_json_int64(object, key, out, err);
}

lochan_status lch_json_int32(const json_object *object, const char *key, int32_t *out,
                             lochan_error *err) {
    json_object *member = NULL;
    LCH_TRY(lch_json_member(object, key, json_type_int, &member, err));
    int64_t value = json_object_get_int64(member);
    if (value < INT32_MIN || value > INT32_MAX)
        return lch_fail(err, LOCHAN_CORRUPT, "\"%s\" is out of range", key);
    if (member)
        *out = (int32_t)value;
    return LOCHAN_OK;
}

lochan_status lch_json_need_int32(const json_object *object, const char *key, int32_t *out,
                                  lochan_error *err) {
    LCH_TRY(check_present(object, key, err));
    return lch_json_int32(object, key, out, err);
}

lochan_status lch_json_bool(const json_object *object, const char *key, bool *out,
                            lochan_error *err) {
    json_object *member = NULL;
    LCH_TRY(lch_json_member(object, key, json_type_boolean, &member, err));
    if (member)
        *out = json_object_get_boolean(member);
    return LOCHAN_OK;
}

lochan_status lch_json_text(lch_arena *arena, const json_object *object, const char *key,
                            const char **out, lochan_error *err) {
    json_object *member = NULL;
    LCH_TRY(lch_json_member(object, key, json_type_string, &member, err));
    if (!member)
        return LOCHAN_OK;
    if (!lch_utf8_valid(lch_json_span(member)))
        return lch_fail(err, LOCHAN_CORRUPT, "\"%s\" is not UTF-8", key);
    return LCH_GOT(*out = lch_arena_text(arena, lch_json_span(member)));
}

lochan_status lch_json_need_text(lch_arena *arena, const json_object *object, const char *key,
                                 const char **out, lochan_error *err) {
    LCH_TRY(check_present(object, key, err));
    return lch_json_text(arena, object, key, out, err);
}

lochan_status lch_json_options(lch_arena *arena, const json_object *object, const char *key,
                               lch_options *out, lochan_error *err) {
    json_object *members = NULL;
    LCH_TRY(lch_json_member(object, key, json_type_object, &members, err));
    if (!members)
        return LOCHAN_OK;
    struct json_object_iter member;
    json_object_object_foreachC(members, member) {
        lch_span value = lch_json_span(member.val);
        if (!lch_utf8_valid(lch_span_of(member.key)) || !lch_utf8_valid(value))
            return lch_fail(err, LOCHAN_CORRUPT, "\"%s\" is not UTF-8", key);
        if (member.val)
            LCH_TRY(lch_options_set(out, arena, member.key, value.data, err));
    }
    return LOCHAN_OK;
}

/* Takes `value` over, which is NULL if it could not be made. */
static lochan_status add_member(json_object *object, const char *key, json_object *value,
                                lochan_error *err) {
    if (value && json_object_object_add(object, key, value) == 0)
        return LOCHAN_OK;
    json_object_put(value);
    return lch_no_memory(err);
}

lochan_status lch_json_set_int(json_object *object, const char *key, int64_t value,
                               lochan_error *err) {
    return add_member(object, key, json_object_new_int64(value), err);
}

lochan_status lch_json_set_text(json_object *object, const char *key, const char *value,
                                lochan_error *err) {
    return add_member(object, key, json_object_new_string(value), err);
}

static lochan_status parse_buffer(lch_buffer *text, json_object **out, lochan_error *err) {
    lochan_status status =
        text->failed ? lch_no_memory(err) : parse(lch_buffer_span(text), out, err);
    lch_buffer_free(text);
    return status;
}

lochan_status lch_json_set(json_object *object, const char *key, lch_buffer *value,
                           lochan_error *err) {
    json_object *parsed = NULL;
    LCH_TRY(parse_buffer(value, &parsed, err));
    return add_member(object, key, parsed, err);
}

lochan_status lch_json_append(json_object *array, lch_buffer *value, lochan_error *err) {
    json_object *parsed = NULL;
    LCH_TRY(parse_buffer(value, &parsed, err));
    if (json_object_array_add(array, parsed) == 0)
        return LOCHAN_OK;
    json_object_put(parsed);
    return lch_no_memory(err);
}

lochan_status lch_json_ensure(json_object *object, const char *key, json_type type,
                              json_object **out, lochan_error *err) {
    *out = NULL;
    LCH_TRY(lch_json_member(object, key, type, out, err));
    if (*out)
        return LOCHAN_OK;
    *out = type == json_type_array ? json_object_new_array() : json_object_new_object();
    return add_member(object, key, *out, err);
}
