#include "format/iceberg/metrics.h"

#include "base/map.h"

#define MODE_PREFIX "write.metadata.metrics."
#define DEFAULT_BOUND_LENGTH 16

/* Writers mostly keep the columns' order, so the search goes on from the last match. */
static lch_column_stats *find_column(lch_column_stats *columns, size_t count, int64_t stored_id,
                                     size_t *next) {
    for (size_t tried = 0, i = *next; tried < count; tried++, i++) {
        i = i == count ? 0 : i;
        if (lch_id_to_stored(columns[i].field_id) == stored_id) {
            *next = i + 1;
            return &columns[i];
        }
    }
    return NULL;
}

static int64_t *count_in(lch_column_stats *column, lch_entry_array array) {
    int64_t *counts[] = {&column->bytes, &column->values, &column->nulls, &column->nans};
    return counts[array];
}

void lch_metrics_decode(const lch_entry *entry, lch_column_stats *columns, size_t count) {
    for (size_t i = 0; i < count; i++) {
        lch_column_stats *column = &columns[i];
        column->bytes = column->values = column->nulls = column->nans = -1;
        column->min = column->max = (lch_value){0};
    }
    for (lch_entry_array array = 0; array <= LCH_UPPER_BOUNDS; array++) {
        lch_array_walk walk = lch_array_walk_of(entry, array);
        for (size_t found = 0, next = 0; found < count && lch_array_next(&walk);) {
            lch_column_stats *column = find_column(columns, count, walk.key, &next);
            if (!column)
                continue;
            found++;
            if (array < LCH_LOWER_BOUNDS)
                *count_in(column, array) = LCH_MAX(walk.number, -1);
            else
                *(array == LCH_LOWER_BOUNDS ? &column->min : &column->max) =
                    lch_bound_decode(column->type, walk.bytes);
        }
    }
}

static bool has_one_row_group(const lch_entry *entry) {
    lch_array_walk walk = lch_array_walk_of(entry, LCH_SPLIT_OFFSETS);
    return lch_array_next(&walk) && walk.left == 0 && lch_avro_items(&walk.cursor) == 0;
}

static bool has_top_bit(const lch_value *uuid) {
    return uuid->present && (uint8_t)uuid->bytes.data[0] >= 0x80;
}

/* Java joins the bounds of row groups as if UUIDs were signed. That picks a wrong one only where
 * the top bits differ, and then a lower bound has it set and an upper bound has it clear. */
static void drop_signed_bounds(lch_bounds *bounds) {
    if (has_top_bit(&bounds->min))
        bounds->min = (lch_value){0};
    if (!has_top_bit(&bounds->max))
        bounds->max = (lch_value){0};
}

lch_bounds lch_metrics_bounds(const lch_column_stats *column, const lch_entry *entry) {
    int64_t rows = entry->rows;
    lch_bounds bounds = {.no_nans = column->nans == 0};
    /* A writer that let a NaN become one bound has got the other wrong too. */
    if (!lch_value_is_nan(column->type, &column->min) &&
        !lch_value_is_nan(column->type, &column->max)) {
        bounds.min = column->min;
        bounds.max = column->max;
    }
    if (column->type.kind == LCH_UUID && !has_one_row_group(entry))
        drop_signed_bounds(&bounds);
    /* Java leaves rows in which a struct above a real column is NULL out of both counts. */
    bounds.no_nulls = column->nulls == 0 && column->values == rows;
    bounds.no_values = column->nulls >= 0 && column->nulls == rows - LCH_MAX(column->nans, 0);
    return bounds;
}

typedef struct {
    lch_type type;
    bool sizes, counts;
    size_t bound_length; /* 0 for no bounds */
} column_mode;

struct lch_metrics_modes {
    lch_map columns;
};

typedef struct {
    lch_arena *arena;
    const lch_table *table;
    lch_metrics_modes *modes;
    const char *default_mode;
    int64_t defaults_left;
} mode_builder;

static lochan_status parse_mode(const char *text, column_mode *out, lochan_error *err) {
    static const char opening[] = "truncate(";
    lch_span mode = lch_span_trim(lch_span_of(text));
    size_t skipped = strlen(opening);
    int64_t length = 0;
    out->sizes = out->counts = !lch_span_is(mode, "none");
    out->bound_length = lch_span_is(mode, "full") ? SIZE_MAX : 0;
    if (!out->counts || out->bound_length || lch_span_is(mode, "counts"))
        return LOCHAN_OK;
    if (mode.size <= skipped || !lch_span_is((lch_span){mode.data, skipped}, opening) ||
        mode.data[mode.size - 1] != ')' ||
        !lch_parse_int64((lch_span){mode.data + skipped, mode.size - skipped - 1}, &length) ||
        length <= 0)
        return lch_fail(err, LOCHAN_INVALID,
                        "the metrics mode \"%s\" in " MODE_PREFIX "* is not none, counts, "
                        "truncate(N) or full",
                        text);
    out->bound_length = (size_t)length;
    return LOCHAN_OK;
}

static bool is_sorted_by(const lch_table *table, int32_t id) {
    for (size_t i = 0; i < table->sort_order.count; i++)
        if (table->sort_order.fields[i].source_id == id)
            return true;
    return false;
}

static lochan_status add_leaf(mode_builder *builder, const lch_field *field, const char *key,
                              bool repeated, lochan_error *err) {
    const char *own = lch_options_get(&builder->table->properties, key, NULL);
    const char *inherited = builder->defaults_left-- > 0 ? builder->default_mode : "none";
    column_mode *mode;
    LCH_NEW(builder->arena, mode, 1);
    LCH_TRY(parse_mode(own ? own : inherited, mode, err));
    if (!own && !mode->bound_length && is_sorted_by(builder->table, field->id))
        *mode = (column_mode){.sizes = true, .counts = true, .bound_length = DEFAULT_BOUND_LENGTH};
    if (repeated)
        *mode = (column_mode){.sizes = mode->sizes};
    mode->type = field->type;
    lch_span id = {(const char *)&field->id, sizeof field->id};
    return LCH_GOT(lch_map_put(&builder->modes->columns, builder->arena, id, mode));
}

static lochan_status add_modes(mode_builder *builder, const lch_field *parent, const char *prefix,
                               bool repeated, lochan_error *err) {
    repeated |= parent->type.kind != LCH_STRUCT;
    if (parent->type.kind == LCH_MAP)
        parent = parent->children;
    for (size_t i = 0; i < parent->child_count; i++) {
        const lch_field *field = &parent->children[i];
        const char *key = lch_arena_printf(builder->arena, "%s.%s", prefix, field->name);
        LCH_NEED(key);
        LCH_TRY(lch_is_nested(field->type) ? add_modes(builder, field, key, repeated, err)
                                           : add_leaf(builder, field, key, repeated, err));
    }
    return LOCHAN_OK;
}

lochan_status lch_metrics_modes_new(lch_arena *arena, const lch_table *table,
                                    const lch_metrics_modes **out, lochan_error *err) {
    const char *chosen = lch_options_get(&table->properties, MODE_PREFIX "default", NULL);
    mode_builder builder = {arena, table, NULL, chosen ? chosen : "truncate(16)", INT64_MAX};
    if (!chosen)
        LCH_TRY(lch_options_int(&table->properties, MODE_PREFIX "max-inferred-column-defaults", 100,
                                &builder.defaults_left, err));
    builder.defaults_left = LCH_MAX(builder.defaults_left, 0);
    LCH_NEW(arena, builder.modes, 1);
    *out = builder.modes;
    return add_modes(&builder, table->schema, MODE_PREFIX "column", false, err);
}

/* Whether a bound of an added file means the same in the table's type. */
static bool same_units(lch_type a, lch_type b) {
    return a.scale == b.scale && a.nanos == b.nanos &&
           (a.kind == b.kind || (lch_is_real(a) && b.kind == LCH_DOUBLE) ||
            (lch_is_integer(a) && lch_is_integer(b) && a.kind != LCH_UINT64));
}

typedef struct {
    lch_buffer items[LCH_ENTRY_ARRAYS];
    int64_t counts[LCH_ENTRY_ARRAYS];
} array_writer;

static lch_buffer *add_key(array_writer *writer, lch_entry_array array, int32_t id) {
    writer->counts[array]++;
    lch_avro_put_long(&writer->items[array], lch_id_to_stored(id));
    return &writer->items[array];
}

static lochan_status add_column(array_writer *writer, lch_arena *arena, lch_column_stats column,
                                const column_mode *mode, lochan_error *err) {
    if (!lch_is_real(mode->type))
        column.nans = -1;
    for (lch_entry_array array = 0; array < LCH_LOWER_BOUNDS; array++)
        if (*count_in(&column, array) >= 0 && (array ? mode->counts : mode->sizes))
            lch_avro_put_long(add_key(writer, array, column.field_id), *count_in(&column, array));
    if (!mode->bound_length || !same_units(column.type, mode->type))
        return LOCHAN_OK;
    if (lch_is_variable(mode->type) && mode->bound_length != SIZE_MAX) {
        lch_shorten_lower_bound(mode->type, mode->bound_length, &column.min);
        LCH_TRY(lch_shorten_upper_bound(arena, mode->type, mode->bound_length, &column.max, err));
    }
    char room[LCH_BOUND_ROOM];
    if (column.min.present)
        lch_avro_put_bytes(add_key(writer, LCH_LOWER_BOUNDS, column.field_id),
                           lch_bound_encode(mode->type, &column.min, room));
    if (column.max.present)
        lch_avro_put_bytes(add_key(writer, LCH_UPPER_BOUNDS, column.field_id),
                           lch_bound_encode(mode->type, &column.max, room));
    return LOCHAN_OK;
}

static lochan_status finish_array(lch_arena *arena, const lch_buffer *items, int64_t count,
                                  lch_span *out, lochan_error *err) {
    lch_buffer array = {.failed = items->failed};
    if (count)
        lch_avro_put_long(&array, count);
    lch_buffer_add(&array, items->data, items->size);
    lch_avro_put_long(&array, 0);
    out->size = array.size;
    return LCH_GOT(out->data = lch_buffer_finish(&array, arena));
}

lochan_status lch_metrics_encode(lch_arena *arena, const lch_metrics_modes *modes,
                                 const lch_slice *file, lch_entry *entry, lochan_error *err) {
    array_writer writer = {.counts[LCH_SPLIT_OFFSETS] = (int64_t)file->split_count};
    lochan_status status = LOCHAN_OK;
    for (size_t i = 0; i < file->stat_count; i++) {
        const lch_column_stats *column = &file->stats[i];
        lch_span id = {(const char *)&column->field_id, sizeof column->field_id};
        const column_mode everything = {column->type, true, true, SIZE_MAX};
        const column_mode *mode = modes ? lch_map_get(&modes->columns, id) : &everything;
        if (mode)
            LCH_CHECK(add_column(&writer, arena, *column, mode, err));
    }
    for (size_t i = 0; i < file->split_count; i++)
        lch_avro_put_long(&writer.items[LCH_SPLIT_OFFSETS], file->split_offsets[i]);
    for (lch_entry_array array = 0; array <= LCH_SPLIT_OFFSETS; array++)
        if (array < LCH_SPLIT_OFFSETS || file->split_count)
            LCH_CHECK(finish_array(arena, &writer.items[array], writer.counts[array],
                                   &entry->arrays[array], err));
done:
    for (size_t i = 0; i < LCH_ENTRY_ARRAYS; i++)
        lch_buffer_free(&writer.items[i]);
    return status;
}
