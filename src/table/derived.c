#include "table/derived.h"

#include "base/calendar.h"
#include "expr/expr.h"
#include "expr/parser.h"

#define HOURS_PER_DAY 24
#define MICROS_PER_HOUR (3600 * LCH_MICROS_PER_SECOND)
#define WIDEST_OFFSET_HOURS 18 /* of any zone that Java accepts */
#define EPOCH_YEAR 1970
#define LAST_YEAR 9999

enum { YEAR, MONTH, DAY, HOUR, PART_COUNT };

typedef enum {
    NOT_DERIVABLE,
    AS_PARTS,  /* a number per part of the date, each in its own column */
    AS_MOMENT, /* the date or time at which the period starts */
    AS_TEXT,   /* yyyy-MM-dd-HH, or the start of that */
    AS_PREFIX
} value_form;

typedef struct lch_derivation {
    value_form form;
    const lch_field *source;
    lch_transform transform;
    size_t columns[PART_COUNT]; /* indexes in the spec; all but the first only AS_PARTS */
    bool depends_on_zone;
} derivation;

static lch_transform period_of(int part) {
    return (lch_transform){(lch_transform_kind)(LCH_YEAR + part)};
}

static int part_of(lch_transform transform) {
    return (int)transform.kind - LCH_YEAR;
}

static const lch_field *column_of(const lch_field *schema, const lch_expr *expr) {
    if (expr->kind != LCH_EXPR_COLUMN)
        return NULL;
    for (size_t i = 0; schema && i < expr->depth; i++) {
        int index = schema->type.kind == LCH_STRUCT ? lch_field_child(schema, expr->names[i]) : -1;
        schema = index < 0 ? NULL : &schema->children[index];
    }
    return schema;
}

/* The index of the word that a literal string or a name is, or -1. */
static int word_index(lch_span text, const char *const words[PART_COUNT], bool exactly) {
    for (int i = 0; i < PART_COUNT; i++)
        if (exactly ? lch_span_equal(text, lch_span_of(words[i])) : lch_span_is(text, words[i]))
            return i;
    return -1;
}

static lch_span text_of(const lch_expr *expr) {
    bool is_text = expr->kind == LCH_EXPR_LITERAL && expr->type.kind == LCH_STRING;
    return is_text && expr->value.present ? expr->value.bytes : lch_span_of("");
}

static int64_t integer_of(const lch_expr *expr) {
    bool is_integer = expr->kind == LCH_EXPR_LITERAL && lch_is_integer(expr->type) &&
                      lch_class_of(expr->type) == LCH_AS_INTEGER;
    return is_integer && expr->value.present ? expr->value.integer : -1;
}

static bool is_call(const lch_expr *expr, const char *name, size_t argument_count) {
    return lch_expr_is_call(expr, name) && expr->argument_count == argument_count;
}

static derivation of_period(value_form form, int part, const lch_field *source) {
    bool is_date = source && source->type.kind == LCH_DATE;
    if (part < 0 || !source || !(is_date ? part < HOUR : source->type.kind == LCH_TIMESTAMP))
        return (derivation){NOT_DERIVABLE};
    return (derivation){form, source, period_of(part), .depends_on_zone = source->type.zoned};
}

static derivation of_prefix(const lch_field *source, int64_t position, int64_t length) {
    if (!source || source->type.kind != LCH_STRING || (position != 0 && position != 1) ||
        length < 1 || length > INT32_MAX)
        return (derivation){NOT_DERIVABLE};
    return (derivation){AS_PREFIX, source, {LCH_TRUNCATE, (int32_t)length}};
}

static derivation recognise(const lch_field *schema, const lch_expr *expr) {
    static const char *const units[] = {"year", "month", "day", "hour"};
    static const char *const patterns[] = {"yyyy", "yyyy-MM", "yyyy-MM-dd", "yyyy-MM-dd-HH"};
    if (!expr->argument_count)
        return (derivation){NOT_DERIVABLE};
    const lch_expr *const *arguments = expr->arguments;
    const lch_field *first = column_of(schema, arguments[0]);
    if (expr->kind == LCH_EXPR_CAST)
        return of_period(AS_MOMENT, expr->type.kind == LCH_DATE ? DAY : -1, first);
    if (is_call(expr, "date", 1) || is_call(expr, "to_date", 1))
        return of_period(AS_MOMENT, DAY, first);
    if (is_call(expr, "dayofmonth", 1))
        return of_period(AS_PARTS, DAY, first);
    if (expr->kind == LCH_EXPR_CALL && expr->argument_count == 1)
        return of_period(AS_PARTS, word_index(lch_span_of(expr->name), units, false), first);
    if (is_call(expr, "date_format", 2))
        return of_period(AS_TEXT, word_index(text_of(arguments[1]), patterns, true), first);
    if (is_call(expr, "trunc", 2)) {
        int part = word_index(text_of(arguments[1]), units, false);
        return of_period(AS_MOMENT, part <= MONTH ? part : -1, first);
    }
    if (is_call(expr, "date_trunc", 2))
        return of_period(AS_MOMENT, word_index(text_of(arguments[0]), units, false),
                         column_of(schema, arguments[1]));
    if (is_call(expr, "substring", 3) || is_call(expr, "substr", 3))
        return of_prefix(first, integer_of(arguments[1]), integer_of(arguments[2]));
    return (derivation){NOT_DERIVABLE};
}

static bool suits(const derivation *found, lch_type stored) {
    if (found->form == AS_PARTS)
        return lch_is_integer(stored);
    if (found->form == AS_MOMENT)
        return stored.kind == LCH_TIMESTAMP ||
               (stored.kind == LCH_DATE && found->transform.kind != LCH_HOUR);
    return stored.kind == LCH_STRING;
}

static lochan_status examine(lch_arena *arena, const lch_field *schema, const lch_spec *spec,
                             size_t index, derivation *out, lochan_error *err) {
    const lch_field *column = lch_field_by_id(schema, spec->fields[index].source_id);
    const lch_expr *expr;
    if (!column->generated)
        return LOCHAN_OK;
    lochan_status status = lch_expr_from_text(arena, column->generated, &expr, err);
    if (status != LOCHAN_OK) /* reading needs no expression */
        return status == LOCHAN_NO_MEMORY ? status : LOCHAN_OK;
    derivation found = recognise(schema, expr);
    if (found.form == NOT_DERIVABLE || !suits(&found, column->type))
        return LOCHAN_OK;
    found.columns[0] = index;
    /* On its way through an instant, a local time can fall into a gap and move. */
    found.depends_on_zone |=
        column->type.zoned || (found.form == AS_TEXT && found.transform.kind == LCH_HOUR);
    *out = found;
    return LOCHAN_OK;
}

/* A year takes in the month, day and hour of the same source, as far as they follow each other. */
static void join_parts(derivation *year, const derivation *all, size_t count) {
    for (int part = MONTH; part < PART_COUNT && part_of(year->transform) == part - 1; part++) {
        for (size_t i = 0; i < count; i++) {
            if (all[i].form == AS_PARTS && all[i].source == year->source &&
                part_of(all[i].transform) == part) {
                year->columns[part] = i;
                year->transform = period_of(part);
            }
        }
    }
}

lochan_status lch_derive_fields(lch_arena *arena, const lch_field *schema, lch_spec *spec,
                                lch_derivations *out, lochan_error *err) {
    size_t stored = spec->count;
    derivation *found, *kept;
    LCH_NEW(arena, found, stored);
    LCH_NEW(arena, kept, stored);
    *out = (lch_derivations){stored, kept};
    for (size_t i = 0; i < stored; i++)
        LCH_TRY(examine(arena, schema, spec, i, &found[i], err));
    for (size_t i = 0; i < stored && spec->count < LCH_MAX_PARTITION_FIELDS; i++) {
        derivation next = found[i];
        if (next.form == NOT_DERIVABLE ||
            (next.form == AS_PARTS && part_of(next.transform) != YEAR))
            continue;
        if (next.form == AS_PARTS)
            join_parts(&next, found, stored);
        const char *name = lch_arena_printf(arena, "source of %s", spec->fields[i].name);
        LCH_NEED(name);
        *kept++ = next;
        spec->fields[spec->count++] =
            (lch_partition_field){.source_id = next.source->id,
                                  .name = name,
                                  .transform = next.transform,
                                  .type = lch_transform_result(next.transform, next.source->type),
                                  .derived = true};
    }
    return LOCHAN_OK;
}

/* Periods go by the hour at which they start, counted from the epoch. */

static bool hour_of_parts(const int64_t parts[PART_COUNT], int64_t *out) {
    if (parts[YEAR] < 1 || parts[YEAR] > LAST_YEAR || parts[MONTH] < 1 || parts[MONTH] > 12 ||
        parts[DAY] < 1 || parts[DAY] > lch_days_in_month((int)parts[YEAR], (int)parts[MONTH]) ||
        parts[HOUR] < 0 || parts[HOUR] >= HOURS_PER_DAY)
        return false;
    lch_date date = {(int)parts[YEAR], (int)parts[MONTH], (int)parts[DAY]};
    *out = lch_days_from_date(date) * HOURS_PER_DAY + parts[HOUR];
    return true;
}

static bool parse_parts(lch_span text, int last, int64_t parts[PART_COUNT]) {
    if (text.size != 4 + 3 * (size_t)last ||
        !lch_parse_int64((lch_span){text.data, 4}, &parts[YEAR]))
        return false;
    for (size_t part = MONTH; part <= (size_t)last; part++)
        if (!lch_parse_int64((lch_span){text.data + 2 + 3 * part, 2}, &parts[part]))
            return false;
    return true;
}

/* False unless the moment is where a period starts in UTC. */
static bool split_moment(lch_type type, int64_t moment, int last, int64_t parts[PART_COUNT]) {
    if (type.kind == LCH_TIMESTAMP && moment % MICROS_PER_HOUR != 0)
        return false;
    int64_t hours = type.kind == LCH_DATE ? moment * HOURS_PER_DAY : moment / MICROS_PER_HOUR;
    lch_date date = lch_date_from_days(lch_floor_div(hours, HOURS_PER_DAY));
    const int64_t found[] = {date.year, date.month, date.day, lch_floor_mod(hours, HOURS_PER_DAY)};
    for (int part = YEAR; part < PART_COUNT; part++) {
        if (part > last && parts[part] != found[part])
            return false;
        parts[part] = found[part];
    }
    return true;
}

static bool period_start(const derivation *how, const lch_spec *spec, const lch_value *partition,
                         int64_t *hour) {
    int64_t parts[PART_COUNT] = {0, 1, 1, 0};
    int last = part_of(how->transform);
    const lch_value *value = &partition[how->columns[0]];
    if (how->form == AS_TEXT && !parse_parts(value->bytes, last, parts))
        return false;
    if (how->form == AS_MOMENT &&
        !split_moment(spec->fields[how->columns[0]].type, value->integer, last, parts))
        return false;
    for (int part = YEAR; how->form == AS_PARTS && part <= last; part++)
        parts[part] =
            partition[how->columns[part]].present ? partition[how->columns[part]].integer : -1;
    return hour_of_parts(parts, hour);
}

static lch_value moment_at(lch_type type, int64_t hour) {
    return LCH_INTEGER(type.kind == LCH_DATE ? lch_floor_div(hour, HOURS_PER_DAY)
                                             : hour * MICROS_PER_HOUR);
}

static bool falls_in(const derivation *how, const lch_value *moment, lch_value period) {
    return moment->present &&
           lch_transform_value(how->transform, how->source->type, moment).integer == period.integer;
}

lch_value lch_derived_value(const lch_derivations *derivations, const lch_spec *spec, size_t index,
                            const lch_value *partition, lch_bounds *source) {
    static const int longest_hours[] = {366 * HOURS_PER_DAY, 31 * HOURS_PER_DAY, HOURS_PER_DAY, 1};
    const derivation *how = &derivations->items[index - derivations->stored_count];
    const lch_value *stored = &partition[how->columns[0]];
    lch_type type = how->source->type;
    int64_t hour;
    if (!stored->present || how->form == AS_PREFIX)
        return *stored;
    if (!period_start(how, spec, partition, &hour))
        return (lch_value){0};
    lch_value start = moment_at(type, hour);
    lch_value period = lch_transform_value(how->transform, type, &start);
    if (!how->depends_on_zone ||
        (source && falls_in(how, &source->min, period) && falls_in(how, &source->max, period)))
        return period;
    if (source && !source->min.present)
        source->min = moment_at(type, hour - WIDEST_OFFSET_HOURS);
    if (source && !source->max.present)
        source->max =
            moment_at(type, hour + longest_hours[part_of(how->transform)] + WIDEST_OFFSET_HOURS);
    return (lch_value){0};
}

static int64_t period_end(int64_t start, int part) {
    if (part >= DAY)
        return start + (part == DAY ? HOURS_PER_DAY : 1);
    lch_date date = lch_date_from_days(lch_floor_div(start, HOURS_PER_DAY));
    date.month = part == YEAR ? 12 : date.month;
    return (lch_days_from_date(date) + lch_days_in_month(date.year, date.month)) * HOURS_PER_DAY;
}

lch_bounds lch_derived_bounds(const lch_derivations *derivations, const lch_spec *spec,
                              size_t index, const lch_value *partition, size_t known) {
    const derivation *how = &derivations->items[index - derivations->stored_count];
    lch_type type = how->source->type;
    if (how->columns[0] >= known || !partition[how->columns[0]].present)
        return (lch_bounds){0};
    if (how->form == AS_PREFIX)
        return lch_bounds_of_value(type, &partition[how->columns[0]]);
    derivation coarse = *how;
    for (int part = part_of(how->transform); how->form == AS_PARTS && part > YEAR; part--)
        if (how->columns[part] >= known)
            coarse.transform = period_of(part - 1);
    int64_t hour;
    if (!period_start(&coarse, spec, partition, &hour))
        return (lch_bounds){0};
    lch_value first = moment_at(type, hour);
    lch_value last = moment_at(type, period_end(hour, part_of(coarse.transform)) - 1);
    return (lch_bounds){lch_transform_value(how->transform, type, &first),
                        lch_transform_value(how->transform, type, &last), .no_nulls = true};
}
