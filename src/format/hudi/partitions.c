#include "format/hudi/partitions.h"

#include "base/calendar.h"
#include "base/percent.h"
#include "format/hudi/properties.h"
#include "format/hudi/schema.h"

#define FIELDS "hoodie.table.partition.fields"
#define TIME_BASED "hoodie.keygen.timebased."
#define SECONDS_PER_HOUR INT64_C(3600)
#define WIDEST_ZONE_OFFSET (18 * SECONDS_PER_HOUR)

enum { KNOWN_SPEC, EMPTY_SPEC, SPEC_COUNT };

static bool has_generator(const lch_table *table, const char *type, const char *class_start) {
    static const char package[] = "org.apache.hudi.keygen.";
    const char *class = lch_hudi_property(table, "hoodie.table.keygenerator.class");
    return *class ? lch_starts_with(class, package) &&
                        lch_starts_with(class + strlen(package), class_start)
                  : lch_starts_with(lch_hudi_property(table, "hoodie.table.keygenerator.type"),
                                    type);
}

/* Writers differ in how they spell the other types. */
static bool has_plain_text(lch_type type) {
    return type.kind == LCH_STRING || type.kind == LCH_BOOL || type.kind == LCH_DATE ||
           lch_is_integer(type);
}

lochan_status lch_hudi_read_specs(lch_table *table, lochan_error *err) {
    lch_arena *arena = &table->arena;
    lch_spec *specs;
    LCH_NEW(arena, specs, SPEC_COUNT);
    specs[EMPTY_SPEC].id = EMPTY_SPEC;
    table->specs = table->spec = specs;
    table->spec_count = 1;
    if (!(has_generator(table, "SIMPLE", "Simple") || has_generator(table, "COMPLEX", "Complex")) ||
        lch_hudi_property_is(table, "hoodie.datasource.write.slash.separated.date.partitioning",
                             "true"))
        return LOCHAN_OK;
    const char **names = NULL;
    size_t count = 0;
    lch_spec spec = {KNOWN_SPEC};
    LCH_TRY(lch_hudi_property_list(arena, table, FIELDS, &names, &count, err));
    for (size_t i = 0; i < count; i++) {
        const lch_field *source;
        LCH_TRY(lch_hudi_find_leaf(arena, table->schema, names[i], &source, err));
        if (!source || !has_plain_text(source->type))
            return LOCHAN_OK;
        LCH_PUSH(arena, spec.fields, spec.count,
                 (lch_partition_field){(int32_t)i + 1, source->id, names[i], .type = source->type});
    }
    specs[KNOWN_SPEC] = spec;
    table->spec_count = count ? SPEC_COUNT : 1;
    return LOCHAN_OK;
}

static bool drop_column_name(const lch_table *table, const char *name, lch_span *text) {
    size_t size = strlen(name);
    if (text->size <= size || memcmp(text->data, name, size) != 0 || text->data[size] != '=')
        return !lch_hudi_property_is(table, "hoodie.datasource.write.hive_style_partitioning",
                                     "true");
    *text = (lch_span){text->data + size + 1, text->size - size - 1};
    return lch_hudi_property_is(table, "hoodie.datasource.write.hive_style_partitioning", "true");
}

/* Leaves the value NULL if it is in doubt. The default folders hold both NULL and empty text. */
static lochan_status read_value(lch_arena *arena, const lch_table *table,
                                const lch_partition_field *field, lch_span text, lch_value *out,
                                lochan_error *err) {
    static const char encoding[] = "hoodie.datasource.write.partitionpath.urlencode";
    if (!drop_column_name(table, field->name, &text) || !text.size ||
        lch_span_is(text, "__HIVE_DEFAULT_PARTITION__") || lch_span_is(text, "default"))
        return LOCHAN_OK;
    if (memchr(text.data, '%', text.size) && !lch_hudi_property_is(table, encoding, "false")) {
        char *plain;
        if (!lch_hudi_property_is(table, encoding, "true"))
            return LOCHAN_OK;
        LCH_NEED(plain = lch_arena_bytes(arena, text.size));
        text = (lch_span){plain, lch_percent_decode(plain, text)};
    }
    lochan_error ignored;
    if (!lch_utf8_valid(text) ||
        lch_value_parse(arena, field->type, text, out, &ignored) != LOCHAN_OK)
        *out = (lch_value){0};
    return LOCHAN_OK;
}

/* A value may hold slashes, so with several fields only a path of that many levels is certain. */
static lochan_status read_values(lch_arena *arena, const lch_table *table, const char *path,
                                 lch_slice *slice, lochan_error *err) {
    const lch_spec *spec = table->spec;
    lch_value *values;
    LCH_NEW(arena, values, 2 * spec->count);
    bool certain = true;
    for (size_t i = 0; i < spec->count; i++) {
        path += i && *path == '/';
        lch_span text = {path, spec->count == 1 ? strlen(path) : strcspn(path, "/")};
        LCH_TRY(read_value(arena, table, &spec->fields[i], text, &values[i], err));
        certain &= values[i].present;
        path += text.size;
    }
    certain &= !spec->count || !*path;
    slice->spec = certain ? spec : &table->specs[EMPTY_SPEC];
    slice->partition = certain ? values : values + spec->count;
    return LOCHAN_OK;
}

/* The seconds from `range[0]` up to `range[1]` that a pattern such as yyyy/MM/dd gives the text. */
static bool read_period(const char *pattern, lch_span text, int64_t range[2]) {
    static const char *const units[] = {"yyyy", "MM", "dd", "HH"};
    int64_t parts[] = {0, 1, 1, 0};
    size_t count = 0;
    if (strlen(pattern) != text.size)
        return false;
    for (size_t at = 0, size; at < text.size; at += size) {
        bool is_unit = count < LCH_COUNT(units) && lch_starts_with(pattern + at, units[count]);
        size = is_unit ? strlen(units[count]) : 1;
        if (is_unit ? !lch_parse_int64((lch_span){text.data + at, size}, &parts[count++])
                    : !strchr("/-_ ", pattern[at]) || pattern[at] != text.data[at])
            return false;
    }
    lch_date date = {(int)parts[0], (int)parts[1], (int)parts[2]};
    if (!count || date.year < 1 || date.month < 1 || date.month > 12 || date.day < 1 ||
        date.day > lch_days_in_month(date.year, date.month))
        return false;
    int64_t first = lch_days_from_date(date);
    int64_t days = count == 1   ? lch_days_from_date((lch_date){date.year + 1, 1, 1}) - first
                   : count == 2 ? lch_days_in_month(date.year, date.month)
                                : 1;
    range[0] = first * LCH_SECONDS_PER_DAY + parts[3] * SECONDS_PER_HOUR;
    range[1] = range[0] + (count == 4 ? SECONDS_PER_HOUR : days * LCH_SECONDS_PER_DAY);
    return true;
}

/* 0 unless the column counts from the epoch in the unit that the key generator was told. */
static int64_t ticks_per_second(const lch_table *table, lch_type type) {
    static const char key[] = TIME_BASED "timestamp.type";
    if (lch_hudi_property_is(table, key, "EPOCHMICROSECONDS"))
        return type.kind == LCH_INT64 || (type.kind == LCH_TIMESTAMP && !type.nanos)
                   ? LCH_MICROS_PER_SECOND
                   : 0;
    if (type.kind != LCH_INT64)
        return 0;
    return lch_hudi_property_is(table, key, "EPOCHMILLISECONDS")
               ? 1000
               : lch_hudi_property_is(table, key, "UNIX_TIMESTAMP");
}

static lch_bounds time_bounds(const lch_table *table, const lch_field *source, lch_span text) {
    int64_t range[2], ticks = ticks_per_second(table, source->type);
    if (!ticks || !drop_column_name(table, lch_hudi_property(table, FIELDS), &text) ||
        !read_period(lch_hudi_property(table, TIME_BASED "output.dateformat"), text, range))
        return (lch_bounds){0};
    const char *zone = *lch_hudi_property(table, TIME_BASED "timezone") ? TIME_BASED "timezone"
                                                                        : TIME_BASED
                           "output.timezone";
    bool in_utc =
        lch_hudi_property_is(table, zone, "UTC") || lch_hudi_property_is(table, zone, "GMT");
    int64_t slack = in_utc ? 0 : WIDEST_ZONE_OFFSET;
    /* Microseconds before the epoch are rounded up to milliseconds. */
    int64_t rounding = range[0] <= 0 ? ticks / 1000 : 0;
    return (lch_bounds){LCH_INTEGER((range[0] - slack) * ticks - rounding),
                        LCH_INTEGER((range[1] + slack) * ticks - 1)};
}

lochan_status lch_hudi_read_partition(lch_arena *arena, const lch_plan *plan, const char *path,
                                      lch_slice *slice, lch_bounds **bounds, lochan_error *err) {
    const lch_table *table = plan->table;
    const lch_field *source = NULL;
    LCH_NEW(arena, *bounds, plan->filter->column_count);
    if (has_generator(table, "TIMESTAMP", "TimestampBased"))
        LCH_TRY(lch_hudi_find_leaf(arena, plan->schema, lch_hudi_property(table, FIELDS), &source,
                                   err));
    for (size_t i = 0; source && i < plan->filter->column_count; i++)
        if (plan->filter->columns[i]->id == source->id)
            (*bounds)[i] = time_bounds(table, source, lch_span_of(path));
    return read_values(arena, table, path, slice, err);
}
