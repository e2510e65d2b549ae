#include "format/hudi/partitions.h"

#include "base/calendar.h"
#include "base/percent.h"
#include "format/hudi/properties.h"
#include "format/hudi/schema.h"
#include "table/partition_path.h"

#define TIME_PATTERN LCH_HUDI_TIME_BASED "output.dateformat"
#define SECONDS_PER_HOUR INT64_C(3600)
#define WIDEST_ZONE_OFFSET (18 * SECONDS_PER_HOUR)

enum { KNOWN_SPEC, EMPTY_SPEC, SPEC_COUNT };

static const char *const time_units[] = {"yyyy", "MM", "dd", "HH"};

/* Writers differ in how they spell the other types. */
bool lch_hudi_has_plain_text(lch_type type) {
    return type.kind == LCH_STRING || type.kind == LCH_BOOL || type.kind == LCH_DATE ||
           lch_is_integer(type);
}

/* How many units a pattern such as yyyy/MM/dd has, or 0 if it has anything else. */
static size_t count_units(const char *pattern) {
    size_t count = 0;
    while (*(pattern += strspn(pattern, "/-_ "))) {
        if (count == LCH_COUNT(time_units) || !lch_starts_with(pattern, time_units[count]))
            return 0;
        pattern += strlen(time_units[count++]);
    }
    return count;
}

static bool cuts_in_utc(const lch_table *table) {
    const char *zone = *lch_hudi_property(table, LCH_HUDI_TIME_BASED "timezone")
                           ? LCH_HUDI_TIME_BASED "timezone"
                           : LCH_HUDI_TIME_BASED "output.timezone";
    return lch_hudi_property_is(table, zone, "UTC") || lch_hudi_property_is(table, zone, "GMT");
}

/* The transform that the timestamp key generator amounts to. */
static lch_transform_kind time_transform(const lch_table *table, lch_type source) {
    static const char kind[] = LCH_HUDI_TIME_BASED "timestamp.type";
    size_t units = count_units(lch_hudi_property(table, TIME_PATTERN));
    bool fits = source.kind == LCH_TIMESTAMP
                    ? !source.nanos && lch_hudi_property_is(table, kind, "EPOCHMICROSECONDS")
                    : source.kind == LCH_DATE && units < LCH_COUNT(time_units) &&
                          lch_hudi_property_is(table, kind, "SCALAR") &&
                          lch_hudi_property_is(
                              table, LCH_HUDI_TIME_BASED "timestamp.scalar.time.unit", "days");
    return fits && units && cuts_in_utc(table) ? (lch_transform_kind)(LCH_YEAR + units - 1)
                                               : LCH_UNKNOWN_TRANSFORM;
}

/* An item is a column, which the custom generator follows with :SIMPLE or :TIMESTAMP. */
static lochan_status read_field(lch_table *table, const char *item, lch_partition_field *out,
                                lochan_error *err) {
    lch_span name = {item, strcspn(item, ":")};
    const lch_field *source;
    LCH_NEED(out->name = lch_arena_text(&table->arena, name));
    LCH_TRY(lch_hudi_find_leaf(&table->arena, table->schema, out->name, &source, err));
    out->transform.kind = LCH_UNKNOWN_TRANSFORM;
    if (!source)
        return LOCHAN_OK;
    bool is_custom = lch_hudi_has_generator(table, "CUSTOM");
    lch_span kind = lch_span_of(item + name.size);
    if (is_custom ? lch_span_is(kind, ":TIMESTAMP") : lch_hudi_has_generator(table, "TIMESTAMP"))
        out->transform.kind = time_transform(table, source->type);
    else if (lch_hudi_has_plain_text(source->type) &&
             (is_custom ? lch_span_is(kind, ":SIMPLE")
                        : lch_hudi_has_generator(table, "SIMPLE") ||
                              lch_hudi_has_generator(table, "COMPLEX")))
        out->transform.kind = LCH_IDENTITY;
    out->source_id = source->id;
    out->type = lch_transform_result(out->transform, source->type);
    return LOCHAN_OK;
}

lochan_status lch_hudi_read_specs(lch_table *table, lochan_error *err) {
    lch_arena *arena = &table->arena;
    lch_spec *specs;
    LCH_NEW(arena, specs, SPEC_COUNT);
    specs[EMPTY_SPEC].id = EMPTY_SPEC;
    table->specs = table->spec = specs;
    table->spec_count = 1;
    if (lch_hudi_property_is(table, "hoodie.datasource.write.slash.separated.date.partitioning",
                             "true"))
        return LOCHAN_OK;
    const char **items = NULL;
    size_t count = 0;
    lch_spec spec = {KNOWN_SPEC};
    LCH_TRY(lch_hudi_property_list(arena, table, LCH_HUDI_PARTITION_FIELDS, &items, &count, err));
    for (size_t i = 0; i < count; i++) {
        lch_partition_field field = {(int32_t)i + 1};
        LCH_TRY(read_field(table, items[i], &field, err));
        if (field.transform.kind == LCH_UNKNOWN_TRANSFORM)
            return LOCHAN_OK;
        LCH_PUSH(arena, spec.fields, spec.count, field);
    }
    specs[KNOWN_SPEC] = spec;
    table->spec_count = count ? SPEC_COUNT : 1;
    ((lch_hudi_state *)table->native)->describes_partitions = true;
    return LOCHAN_OK;
}

/* NULL goes with the first moment of 1970. */
static void put_period(lch_buffer *out, const char *pattern, lch_transform_kind unit,
                       int64_t periods) {
    lch_date date = lch_date_from_days(unit == LCH_HOUR ? lch_floor_div(periods, 24) : periods);
    if (unit == LCH_YEAR)
        date.year = 1970 + (int)periods;
    if (unit == LCH_MONTH)
        date =
            (lch_date){1970 + (int)lch_floor_div(periods, 12), 1 + (int)lch_floor_mod(periods, 12)};
    const int parts[] = {date.year, date.month, date.day, (int)lch_floor_mod(periods, 24)};
    for (size_t count = 0; *pattern;) {
        int width = count < LCH_COUNT(parts) && *pattern == *time_units[count]
                        ? (int)strlen(time_units[count])
                        : 0;
        if (width)
            lch_buffer_printf(out, "%0*d", width, parts[count++]);
        else
            lch_buffer_byte(out, *pattern);
        pattern += LCH_MAX(width, 1);
    }
}

static lochan_status put_folder(lch_buffer *out, const lch_table *table,
                                const lch_partition_field *field, const lch_value *value,
                                lochan_error *err) {
    lch_buffer text = {0}, escaped = {0};
    if (field->transform.kind != LCH_IDENTITY)
        put_period(&text, lch_hudi_property(table, TIME_PATTERN), field->transform.kind,
                   value->present ? value->integer : 0);
    else if (value->present)
        lch_value_format(&text, field->type, value);
    if (!text.size)
        lch_buffer_string(&text, LCH_NULL_PARTITION);
    if (lch_hudi_property_is(table, LCH_HUDI_HIVE_STYLE, "true"))
        lch_buffer_printf(out, "%s=", field->name);
    lch_partition_folder(&escaped, "", lch_buffer_span(&text));
    lochan_status status = LCH_GOT(!text.failed && !escaped.failed);
    if (status == LOCHAN_OK && lch_hudi_property_is(table, LCH_HUDI_URL_ENCODE, "true"))
        lch_buffer_add(out, escaped.data + 1, escaped.size - 1); /* what follows the = */
    else if (status == LOCHAN_OK && !memchr(text.data, '\0', text.size) &&
             (table->spec->count == 1 || !memchr(text.data, '/', text.size)))
        lch_buffer_add(out, text.data, text.size);
    else if (status == LOCHAN_OK)
        status = lch_fail(err, LOCHAN_INVALID,
                          "the value '%.*s' of %s cannot name a folder, since %s was made "
                          "without " LCH_HUDI_URL_ENCODE,
                          LCH_SHOW(lch_buffer_span(&text)), field->name, table->label);
    lch_buffer_free(&text);
    lch_buffer_free(&escaped);
    return status;
}

static bool is_safe_path(const char *path) {
    for (const char *at = path;; at += strcspn(at, "/") + 1) {
        lch_span name = {at, strcspn(at, "/")};
        if (strspn(at, ".") >= name.size || lch_starts_with(at, LCH_HUDI_FOLDER))
            return false;
        if (!at[name.size])
            return true;
    }
}

lochan_status lch_hudi_partition_path(lch_arena *arena, const lch_table *table,
                                      const lch_value *values, const char **out,
                                      lochan_error *err) {
    lch_buffer path = {0};
    lochan_status status = LOCHAN_OK;
    for (size_t i = 0; status == LOCHAN_OK && i < table->spec->count; i++) {
        lch_buffer_string(&path, i ? "/" : "");
        status = put_folder(&path, table, &table->spec->fields[i], &values[i], err);
    }
    *out = lch_buffer_finish(&path, arena);
    LCH_TRY(status);
    LCH_NEED(*out);
    if (table->spec->count && !is_safe_path(*out))
        return lch_fail(err, LOCHAN_INVALID, "'%.*s' cannot be the path of a partition of %s",
                        LCH_SHOW(lch_span_of(*out)), table->label);
    return LOCHAN_OK;
}

static bool drop_column_name(const lch_table *table, const char *name, lch_span *text) {
    size_t size = strlen(name);
    if (text->size <= size || memcmp(text->data, name, size) != 0 || text->data[size] != '=')
        return !lch_hudi_property_is(table, LCH_HUDI_HIVE_STYLE, "true");
    *text = (lch_span){text->data + size + 1, text->size - size - 1};
    return lch_hudi_property_is(table, LCH_HUDI_HIVE_STYLE, "true");
}

/* The seconds from `range[0]` up to `range[1]` that a pattern such as yyyy/MM/dd gives the text. */
static bool read_period(const char *pattern, lch_span text, int64_t range[2]) {
    int64_t parts[] = {0, 1, 1, 0};
    size_t count = 0;
    if (strlen(pattern) != text.size)
        return false;
    for (size_t at = 0, size; at < text.size; at += size) {
        bool is_unit =
            count < LCH_COUNT(time_units) && lch_starts_with(pattern + at, time_units[count]);
        size = is_unit ? strlen(time_units[count]) : 1;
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

/* The folder of 1970 also holds NULL, and Hudi rounds earlier microseconds up to milliseconds. */
static lch_value read_time(const lch_table *table, const lch_partition_field *field,
                           lch_span text) {
    const lch_type instant = LCH_TYPE(LCH_TIMESTAMP);
    int64_t range[2];
    if (!read_period(lch_hudi_property(table, TIME_PATTERN), text, range) || !range[0] ||
        (range[0] < 0 && lch_field_by_id(table->schema, field->source_id)->type.kind != LCH_DATE))
        return (lch_value){0};
    return lch_transform_value(field->transform, instant,
                               &LCH_INTEGER(range[0] * LCH_MICROS_PER_SECOND));
}

/* Hudi before 0.12 put NULL in the folder "default". */
static bool is_default_folder(const lch_table *table, lch_span text) {
    return lch_span_is(text, LCH_NULL_PARTITION) ||
           (lch_span_is(text, "default") &&
            !lch_hudi_property_is(table, "hoodie.table.initial.version", "9"));
}

/* Leaves the value NULL if it is in doubt. The default folders hold both NULL and empty text. */
static lochan_status read_value(lch_arena *arena, const lch_table *table,
                                const lch_partition_field *field, lch_span text, lch_value *out,
                                lochan_error *err) {
    if (!drop_column_name(table, field->name, &text) || !text.size ||
        is_default_folder(table, text))
        return LOCHAN_OK;
    if (memchr(text.data, '%', text.size) &&
        !lch_hudi_property_is(table, LCH_HUDI_URL_ENCODE, "false")) {
        char *plain;
        if (!lch_hudi_property_is(table, LCH_HUDI_URL_ENCODE, "true"))
            return LOCHAN_OK;
        LCH_NEED(plain = lch_arena_bytes(arena, text.size));
        text = (lch_span){plain, lch_percent_decode(plain, text)};
    }
    lochan_error ignored;
    if (field->transform.kind != LCH_IDENTITY)
        *out = read_time(table, field, text);
    else if (!lch_utf8_valid(text) ||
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

/* 0 unless the column counts from the epoch in the unit that the key generator was told. */
static int64_t ticks_per_second(const lch_table *table, lch_type type) {
    static const char key[] = LCH_HUDI_TIME_BASED "timestamp.type";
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
    if (!ticks ||
        !drop_column_name(table, lch_hudi_property(table, LCH_HUDI_PARTITION_FIELDS), &text) ||
        !read_period(lch_hudi_property(table, TIME_PATTERN), text, range))
        return (lch_bounds){0};
    int64_t slack = cuts_in_utc(table) ? 0 : WIDEST_ZONE_OFFSET;
    /* Microseconds before the epoch are rounded up to milliseconds. */
    int64_t rounding = range[0] <= 0 ? ticks / 1000 : 0;
    if (range[0] - slack <= 0 && range[1] + slack > 0) /* NULL goes there too */
        return (lch_bounds){0};
    return (lch_bounds){LCH_INTEGER((range[0] - slack) * ticks - rounding),
                        LCH_INTEGER((range[1] + slack) * ticks - 1)};
}

lochan_status lch_hudi_read_partition(lch_arena *arena, const lch_plan *plan, const char *path,
                                      lch_slice *slice, lch_bounds **bounds, lochan_error *err) {
    const lch_table *table = plan->table;
    const lch_field *source = NULL;
    LCH_NEW(arena, *bounds, plan->filter->column_count);
    if (lch_hudi_has_generator(table, "TIMESTAMP"))
        LCH_TRY(lch_hudi_find_leaf(arena, plan->schema,
                                   lch_hudi_property(table, LCH_HUDI_PARTITION_FIELDS), &source,
                                   err));
    for (size_t i = 0; source && i < plan->filter->column_count; i++)
        if (plan->filter->columns[i]->id == source->id)
            (*bounds)[i] = time_bounds(table, source, lch_span_of(path));
    return read_values(arena, table, path, slice, err);
}
