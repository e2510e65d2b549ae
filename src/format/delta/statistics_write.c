#include "format/delta/statistics_write.h"

#include "base/calendar.h"
#include "codec/json.h"
#include "expr/expr.h"
#include "format/delta/properties.h"

#include <math.h>

#define DEFAULT_INDEXED_COUNT 32
#define STRING_BOUND_LENGTH 32

/* The days of the years 1 to 9999, whose text every reader parses. */
#define FIRST_DAY (-719162)
#define LAST_DAY 2932896

struct lch_delta_indexed {
    const char *name; /* physical */
    int32_t id;
    size_t leaf;    /* its place among the leaves of a new file */
    bool is_mapped; /* of the root: the ids in files are not those of the schema */
    struct lch_delta_indexed *children;
    size_t child_count;
};

typedef struct {
    lch_arena *arena;
    const lch_delta_layout *layout;
    int64_t room; /* for further columns */
    bool by_name;
    const lch_expr **paths;
    size_t path_count;
    const char *names[LCH_MAX_DEPTH + 1];
    size_t leaf;
} chooser;

/* A listed struct stands for all of its fields. */
static bool is_listed(const chooser *self, size_t depth) {
    for (size_t i = 0; i < self->path_count; i++) {
        const lch_expr *path = self->paths[i];
        size_t same = 0;
        while (same < LCH_MIN(path->depth, depth) &&
               lch_span_is(lch_span_of(path->names[same]), self->names[same]))
            same++;
        if (same == path->depth)
            return true;
    }
    return false;
}

static lochan_status choose(chooser *self, const lch_field *parent, const lch_field *physical,
                            size_t depth, lch_delta_indexed *out, lochan_error *err) {
    for (size_t i = 0; i < parent->child_count; i++) {
        const lch_field *field = &parent->children[i];
        if ((!depth && field->type.kind == LCH_NULL) ||
            lch_delta_partition_index(self->layout, field->id) >= 0)
            continue;
        lch_delta_indexed column = {physical->children[i].name, field->id, self->leaf};
        self->names[depth] = field->name;
        bool wanted;
        if (field->type.kind == LCH_STRUCT) {
            LCH_TRY(choose(self, field, &physical->children[i], depth + 1, &column, err));
            wanted = column.child_count > 0;
        } else {
            wanted = self->by_name ? is_listed(self, depth + 1) : self->room-- > 0;
            wanted &= !lch_is_nested(field->type);
            self->leaf += lch_field_leaf_count(field);
        }
        if (wanted)
            LCH_PUSH(self->arena, out->children, out->child_count, column);
    }
    return LOCHAN_OK;
}

lochan_status lch_delta_indexed_columns(lch_arena *arena, const lch_table *table,
                                        const lch_delta_indexed **out, lochan_error *err) {
    const char *listed = lch_options_get(&table->properties, LCH_DELTA_INDEXED_COLUMNS, NULL);
    chooser self = {arena, lch_delta_state_of(table)->layout, .by_name = listed != NULL};
    LCH_TRY(lch_options_int(&table->properties, LCH_DELTA_INDEXED_COUNT, DEFAULT_INDEXED_COUNT,
                            &self.room, err));
    if (self.room < 0)
        self.room = INT64_MAX;
    if (listed)
        LCH_TRY(lch_delta_column_list(arena, listed, &self.paths, &self.path_count, err));
    lch_delta_indexed *root;
    LCH_NEW(arena, root, 1);
    root->is_mapped = self.layout->mapping != LCH_DELTA_UNMAPPED;
    *out = root;
    return choose(&self, &self.layout->schema, &self.layout->physical, 0, root, err);
}

typedef enum { MINIMUM, MAXIMUM, NULL_COUNT } statistic;

typedef struct {
    lch_arena *arena;
    const lch_slice *slice;
    bool by_place;
    lch_buffer out;
} writer;

/* A file that was not written for the table has its own columns, under the table's ids. */
static const lch_column_stats *find_stats(const writer *self, const lch_delta_indexed *column) {
    const lch_slice *slice = self->slice;
    if (column->leaf < slice->stat_count) {
        const lch_column_stats *placed = &slice->stats[column->leaf];
        if (self->by_place || placed->field_id == LCH_NO_ID || placed->field_id == column->id)
            return placed;
    }
    for (size_t i = 0; i < slice->stat_count; i++)
        if (slice->stats[i].field_id == column->id)
            return &slice->stats[i];
    return NULL;
}

static void write_date(lch_buffer *out, int64_t days) {
    char room[LCH_TIME_TEXT];
    if (days >= FIRST_DAY && days <= LAST_DAY)
        lch_json_quote(out, (lch_span){room, lch_format_date(room, days)});
}

/* Bounds have milliseconds. Rounding the upper one up keeps it a bound for every reader. */
static void write_timestamp(lch_buffer *out, lch_type type, int64_t micros, statistic which) {
    int64_t millis = lch_floor_div(micros, 1000) + (which == MAXIMUM && micros % 1000 != 0);
    int64_t days = lch_floor_div(millis, LCH_SECONDS_PER_DAY * 1000);
    char room[LCH_TIME_TEXT];
    size_t size = lch_format_timestamp(room, lch_floor_div(millis, 1000), 1, 'T');
    if (days >= FIRST_DAY && days <= LAST_DAY)
        lch_buffer_printf(out, "\"%.*s.%03d%s\"", (int)size, room, (int)lch_floor_mod(millis, 1000),
                          type.zoned ? "Z" : "");
}

static lochan_status write_string(writer *self, lch_type type, lch_value bound, statistic which,
                                  lochan_error *err) {
    if (which == MINIMUM)
        lch_shorten_lower_bound(type, STRING_BOUND_LENGTH, &bound);
    else
        LCH_TRY(lch_shorten_upper_bound(self->arena, type, STRING_BOUND_LENGTH, &bound, err));
    if (bound.present && lch_utf8_valid(bound.bytes))
        lch_json_quote(&self->out, bound.bytes);
    return LOCHAN_OK;
}

/* Writes nothing if the statistic is unknown, or has no form that readers agree on. */
static lochan_status write_statistic(writer *self, const lch_column_stats *stats, statistic which,
                                     lochan_error *err) {
    lch_buffer *out = &self->out;
    lch_type type = stats->type;
    lch_value value = which == MINIMUM ? stats->min : stats->max;
    if (which == NULL_COUNT) {
        type = LCH_TYPE(LCH_INT64);
        value = (lch_value){.integer = stats->nulls, .present = stats->nulls >= 0};
    }
    if (!value.present)
        return LOCHAN_OK;
    if (type.kind == LCH_STRING)
        return write_string(self, type, value, which, err);
    if (type.kind == LCH_DATE) {
        write_date(out, value.integer);
    } else if (type.kind == LCH_TIMESTAMP) {
        write_timestamp(out, type, value.integer, which);
    } else if (lch_is_real(type)) {
        /* NaN would be the maximum. A FLOAT has all its digits, in case the column is widened. */
        if (stats->nans == 0 && isfinite(value.real))
            lch_value_format(out, LCH_TYPE(LCH_DOUBLE), &value);
    } else if (lch_is_number(type)) {
        lch_value_format(out, type, &value);
    }
    return LOCHAN_OK;
}

/* Writes a member of the open object, unless it would be empty. */
static lochan_status write_member(writer *self, const char *key, const lch_delta_indexed *column,
                                  statistic which, lochan_error *err) {
    lch_buffer *out = &self->out;
    size_t start = out->size;
    lch_json_key(out, key);
    if (column->child_count)
        lch_buffer_byte(out, '{');
    size_t opened = out->size;
    const lch_column_stats *stats = column->child_count ? NULL : find_stats(self, column);
    if (stats)
        LCH_TRY(write_statistic(self, stats, which, err));
    for (size_t i = 0; i < column->child_count; i++)
        LCH_TRY(write_member(self, column->children[i].name, &column->children[i], which, err));
    if (out->size == opened)
        out->size = start;
    else if (column->child_count)
        lch_buffer_byte(out, '}');
    return LOCHAN_OK;
}

static lochan_status finish(lch_arena *arena, lch_buffer *text, lch_span *out, lochan_error *err) {
    lch_buffer_byte(text, '}');
    out->size = text->size;
    return LCH_GOT(out->data = lch_buffer_finish(text, arena));
}

lochan_status lch_delta_statistics_write(lch_arena *arena, const lch_delta_indexed *columns,
                                         const lch_slice *slice, lch_span *out, lochan_error *err) {
    static const char *const keys[] = {"minValues", "maxValues", "nullCount"};
    writer self = {arena, slice, .by_place = columns->is_mapped};
    lochan_status status = LOCHAN_OK;
    lch_buffer_byte(&self.out, '{');
    lch_json_put_int(&self.out, "numRecords", slice->rows);
    for (statistic which = MINIMUM; columns->child_count && which <= NULL_COUNT; which++)
        LCH_CHECK(write_member(&self, keys[which], columns, which, err));
    status = finish(arena, &self.out, out, err);
done:
    lch_buffer_free(&self.out);
    return status;
}

lochan_status lch_delta_statistics_loosen(lch_arena *arena, lch_span stats, int64_t rows,
                                          lch_span *out, lochan_error *err) {
    lch_json_part *parts = NULL;
    size_t count = 0;
    lochan_status status = lch_json_split(arena, stats, '{', &parts, &count, err);
    if (status == LOCHAN_NO_MEMORY)
        return status;
    lch_buffer text = {0};
    lch_buffer_byte(&text, '{');
    lch_json_put_int(&text, "numRecords", rows);
    /* Statistics that are absent or damaged prove nothing, and are no reason to fail. */
    for (const lch_json_part *part = parts; status == LOCHAN_OK && count--; part++)
        if (!lch_span_is(part->key, "numRecords") && !lch_span_is(part->key, "tightBounds"))
            lch_buffer_printf(&text, ",\"%.*s\":%.*s", (int)part->key.size, part->key.data,
                              (int)part->value.size, part->value.data);
    lch_buffer_string(&text, ",\"tightBounds\":false");
    return finish(arena, &text, out, err);
}
