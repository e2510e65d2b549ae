#include "format/delta/statistics.h"

#include "base/calendar.h"
#include "codec/json_cursor.h"
#include "format/delta/protocol.h"

#include <math.h>

#define MICROS_PER_MILLI 1000
#define EXACT_DOUBLE_DIGITS 15

lochan_status lch_delta_tested_init(lch_arena *arena, const lch_delta_version *version,
                                    const lch_filter *filter, lch_delta_tested *out,
                                    lochan_error *err) {
    const lch_delta_layout *layout = version->layout;
    out->count = LCH_MIN(filter->column_count, LCH_DELTA_MOST_TESTED);
    out->stored = 0;
    out->widened = lch_delta_supports(version->protocol, "typeWidening") ||
                   lch_delta_supports(version->protocol, "typeWidening-preview");
    for (size_t i = 0; i < out->count; i++) {
        struct lch_delta_tested_column *column = &out->columns[i];
        lch_field_path path;
        const lch_field *field = lch_field_locate(&layout->schema, filter->columns[i]->id, &path);
        if (!field || !lch_type_equal(field->type, filter->columns[i]->type) ||
            lch_delta_partition_index(layout, field->id) >= 0)
            continue;
        *column = (struct lch_delta_tested_column){field->type, .depth = path.depth};
        LCH_NEW(arena, column->names, path.depth);
        const lch_field *physical = &layout->physical;
        for (size_t level = 0; level < path.depth; level++) {
            physical = &physical->children[path.steps[level]];
            column->names[level] = lch_span_of(physical->name);
        }
        out->stored |= UINT64_C(1) << i;
    }
    return LOCHAN_OK;
}

typedef enum { MINIMA, MAXIMA, NULL_COUNTS, SECTION_COUNT } section;

typedef struct {
    const lch_delta_tested *tested;
    lch_json_cursor cursor;
    char *room;
    lch_span found[LCH_DELTA_MOST_TESTED][SECTION_COUNT]; /* as written */
} stats_reader;

static lch_span decode_string(lch_json_cursor cursor, char *room) {
    size_t size = lch_json_take_string(&cursor, room);
    return cursor.failed ? (lch_span){0} : (lch_span){room, size};
}

/* `candidates` are the columns whose paths lead here. */
static void read_section(stats_reader *reader, section part, uint64_t candidates, size_t level) {
    lch_json_cursor *cursor = &reader->cursor;
    lch_span key;
    LCH_JSON_EACH_MEMBER(cursor, &key) {
        if (memchr(key.data, '\\', key.size))
            key = decode_string(lch_json_cursor_at_key(key), reader->room);
        uint64_t below = 0;
        lch_span *leaf = NULL;
        for (uint64_t left = candidates; left; left &= left - 1) {
            int index = __builtin_ctzll(left);
            const struct lch_delta_tested_column *column = &reader->tested->columns[index];
            if (!lch_span_equal(column->names[level], key))
                continue;
            if (column->depth == level + 1)
                leaf = &reader->found[index][part];
            else
                below |= UINT64_C(1) << index;
        }
        if (below && lch_json_peek(cursor) == '{') {
            read_section(reader, part, below, level + 1);
            continue;
        }
        lch_span value = lch_json_take_value(cursor);
        if (leaf)
            *leaf = value;
    }
}

/* An old Spark ends a shortened maximum with U+FFFD, which is not the highest character. */
static lch_value string_bound(stats_reader *reader, lch_span json, section part) {
    static const char replacement[] = "\xef\xbf\xbd", highest[] = "\xf4\x8f\xbf\xbf";
    const size_t short_size = sizeof replacement - 1, long_size = sizeof highest - 1;
    lch_span text = decode_string(lch_json_cursor_over(json), reader->room);
    if (!text.data || memchr(text.data, LCH_JSON_NUL[0], text.size))
        return (lch_value){0};
    if (part == MAXIMA && text.size >= short_size &&
        memcmp(text.data + text.size - short_size, replacement, short_size) == 0) {
        memcpy(reader->room + text.size - short_size, highest, long_size);
        text.size += long_size - short_size;
    }
    reader->room += text.size;
    return LCH_BYTES(text);
}

/* Makes a bound safe against what its writer may have rounded away. */
static void loosen(const lch_delta_tested *tested, lch_type type, section part, lch_value *bound) {
    if (type.kind == LCH_TIMESTAMP && part == MAXIMA && bound->integer % MICROS_PER_MILLI == 0)
        bound->present =
            !__builtin_add_overflow(bound->integer, MICROS_PER_MILLI - 1, &bound->integer);
    if (type.kind == LCH_DOUBLE && tested->widened && fabs(bound->real) <= __FLT_MAX__) {
        double as_float = (float)bound->real;
        bound->real = part == MINIMA ? fmin(bound->real, as_float) : fmax(bound->real, as_float);
    }
    if (type.kind == LCH_DECIMAL) { /* deltalake passes decimals through a double */
        lch_wide slack = bound->wide / lch_power_of_ten(EXACT_DOUBLE_DIGITS);
        slack = slack < 0 ? -slack : slack;
        bound->wide += part == MINIMA ? -slack : slack;
        bound->present = lch_decimal_fits(bound->wide, type.precision);
    }
}

static lch_value bound_of(stats_reader *reader, size_t column, section part) {
    lch_type type = reader->tested->columns[column].type;
    lch_span json = reader->found[column][part];
    lch_value bound;
    lochan_error ignored;
    if (type.kind == LCH_STRING && json.size)
        return string_bound(reader, json, part);
    if (!json.size || lch_class_of(type) == LCH_AS_BYTES || type.kind == LCH_NULL ||
        lch_is_nested(type))
        return (lch_value){0};
    if (json.data[0] == '"')
        json = (lch_span){json.data + 1, json.size - 2};
    if (lch_value_parse(NULL, type, json, &bound, &ignored) != LOCHAN_OK)
        return (lch_value){0};
    loosen(reader->tested, type, part, &bound);
    return bound;
}

/* With a deletion vector the counts may be of all rows or of those left: none and all hold both
 * ways. NaN is not counted, so it is never ruled out. */
static lch_bounds bounds_of(stats_reader *reader, size_t column, int64_t rows) {
    lch_column_stats stats = {.type = reader->tested->columns[column].type,
                              .values = rows,
                              .nans = -1,
                              .min = bound_of(reader, column, MINIMA),
                              .max = bound_of(reader, column, MAXIMA)};
    lch_span nulls = reader->found[column][NULL_COUNTS];
    if (!nulls.size || !lch_parse_int64(nulls, &stats.nulls))
        stats.nulls = -1;
    return lch_bounds_of_stats(&stats);
}

int64_t lch_delta_bounds_read(const lch_delta_tested *tested, lch_span stats, char *room,
                              lch_bounds *out) {
    memset(out, 0, tested->count * sizeof *out);
    if (!stats.size)
        return -1;
    stats_reader reader;
    reader.tested = tested;
    reader.cursor = lch_json_cursor_over(stats);
    reader.room = room;
    memset(reader.found, 0, tested->count * sizeof *reader.found);
    int64_t rows = -1;
    lch_span key;
    LCH_JSON_EACH_MEMBER(&reader.cursor, &key) {
        if (LCH_JSON_KEY_IS(key, "numRecords"))
            lch_json_take_int64(&reader.cursor, &rows);
        else if (LCH_JSON_KEY_IS(key, "minValues"))
            read_section(&reader, MINIMA, tested->stored, 0);
        else if (LCH_JSON_KEY_IS(key, "maxValues"))
            read_section(&reader, MAXIMA, tested->stored, 0);
        else if (LCH_JSON_KEY_IS(key, "nullCount"))
            read_section(&reader, NULL_COUNTS, tested->stored, 0);
        else
            lch_json_take_value(&reader.cursor);
        if (rows >= 0 && !tested->stored)
            break;
    }
    if (reader.cursor.failed)
        return -1;
    for (size_t i = 0; i < tested->count; i++)
        if (tested->stored >> i & 1)
            out[i] = bounds_of(&reader, i, rows);
    return LCH_MAX(rows, -1);
}
