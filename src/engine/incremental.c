/* A row bears the id of its version, which is when that write began. Writes become visible in
 * another order, so bounds and cursors are sequences: a slow writer's rows are never passed over.
 */
#include "engine/incremental.h"

#include "base/calendar.h"
#include "engine/cover.h"
#include "engine/scan.h"
#include "table/keyed.h"

#include <inttypes.h>

/* Of yyyyMMdd, and of yyyyMMddHHmmssSSS. */
#define DATE_DIGITS 8
#define MOMENT_DIGITS 17

typedef struct {
    lch_context *ctx;
    lch_arena *arena;
    const lch_table *table;
    lch_version *archived;
    size_t archived_count;
} timeline;

static bool parse_digits(const char *text, int64_t *out) {
    size_t digits = strlen(text);
    if (digits > MOMENT_DIGITS || strspn(text, "0123456789") != digits ||
        !lch_parse_int64(lch_span_of(text), out))
        return false;
    /* No timeline starts before 1970, so a count of seconds is not taken for a date. */
    bool is_time = digits >= DATE_DIGITS && strcmp(text, "1970") >= 0;
    for (; digits < MOMENT_DIGITS; digits++)
        *out *= 10;
    return is_time || !*out;
}

static bool parse_time(lch_arena *arena, const char *text, int64_t *out) {
    lch_value micros;
    lochan_error ignored;
    lch_type type = {LCH_TIMESTAMP, .zoned = true};
    if (lch_value_parse(arena, type, lch_span_of(text), &micros, &ignored) != LOCHAN_OK)
        return false;
    char shown[LCH_TIME_TEXT + 1];
    size_t size = lch_format_timestamp(shown, LCH_MAX(micros.integer, 0) / 1000, 1000, ' ');
    size_t digits = 0;
    for (size_t i = 0; i < size; i++)
        if (lch_is_digit(shown[i]))
            shown[digits++] = shown[i];
    shown[digits] = '\0';
    return parse_digits(shown, out);
}

static lochan_status parse_bound(lch_arena *arena, const char *text, int64_t *out,
                                 lochan_error *err) {
    *out = 0;
    if (lch_span_is(lch_span_of(text), "earliest") || parse_digits(text, out) ||
        (strchr(text, '-') && parse_time(arena, text, out)))
        return LOCHAN_OK;
    return lch_fail(err, LOCHAN_INVALID,
                    "'%.*s' is no moment of the timeline: give 'earliest', a cursor, a commit time "
                    "such as '20260301120000000', or '2026-03-01 12:00:00'",
                    LCH_SHOW(lch_span_of(text)));
}

static size_t version_count(const timeline *line) {
    return line->archived_count + line->table->version_count;
}

static const lch_version *version_at(const timeline *line, size_t index) {
    return index < line->archived_count ? &line->archived[index]
                                        : &line->table->versions[index - line->archived_count];
}

/* A cursor may by chance be the id of a later version too, so sequences are tried first. */
static int64_t sequence_at(const timeline *line, int64_t bound) {
    int64_t sequence = bound;
    for (size_t i = 0; i < version_count(line); i++) {
        const lch_version *version = version_at(line, i);
        if (version->sequence == bound)
            return bound;
        if (version->id == bound)
            sequence = version->sequence;
    }
    return sequence;
}

static const lch_expr *as_text(lch_arena *arena, int64_t moment) {
    const char *text = lch_arena_printf(arena, "%0*" PRId64, MOMENT_DIGITS, moment);
    return text ? lch_expr_literal(arena, LCH_TYPE(LCH_STRING), LCH_BYTES(lch_span_of(text)))
                : NULL;
}

/* The rows of the writes that began after `since`, and of those that were under way then. */
static lochan_status written_after(const timeline *line, int64_t since, const lch_expr **out,
                                   lochan_error *err) {
    lch_arena *arena = line->arena;
    const lch_field *schema = line->table->schema;
    const lch_expr *column = lch_column_by_id(arena, schema, line->table->keying->row_version_id);
    const lch_expr *test = lch_expr_binary(arena, ">", column, as_text(arena, since));
    const lch_expr **listed = NULL;
    size_t count = 0;
    LCH_PUSH(arena, listed, count, column);
    for (size_t i = 0; i < version_count(line); i++) {
        const lch_version *version = version_at(line, i);
        if (version->id <= since && version->sequence > since)
            LCH_PUSH(arena, listed, count, as_text(arena, version->id));
    }
    if (count > 1)
        test = lch_expr_binary(arena, "or", test, lch_expr_call(arena, "in", listed, count));
    LCH_NEED(test);
    return lch_expr_bind_condition(arena, test, &(lch_scope){.schema = schema}, out, err);
}

static lochan_status last_version(const lch_table *table, int64_t since, int64_t until,
                                  const lch_version **out, lochan_error *err) {
    *out = NULL;
    for (size_t i = 0; i < table->version_count; i++)
        if (table->versions[i].sequence <= until)
            *out = &table->versions[i];
    if (!*out && until > since && table->version_count && table->versions[0].has_parent)
        return lch_fail(err, LOCHAN_INVALID,
                        "%s no longer has its state as of %" PRId64 ": its oldest version is "
                        "%" PRId64,
                        table->label, until, table->versions[0].id);
    if (*out && (*out)->sequence <= since)
        *out = NULL;
    return LOCHAN_OK;
}

static lochan_status open_rows(const timeline *line, const lch_version *version, int64_t since,
                               lch_source **out, lochan_error *err) {
    lch_plan_request request = {version, line->table->schema};
    lch_plan *plan;
    if (since)
        LCH_TRY(written_after(line, since, &request.condition, err));
    LCH_TRY(lch_table_plan(line->ctx, line->arena, line->table, &request, &plan, err));
    size_t kept = 0;
    for (size_t i = 0; i < plan->count; i++)
        if (!plan->slices[i]->sequence || plan->slices[i]->sequence > since)
            plan->slices[kept++] = plan->slices[i];
    plan->count = kept;
    return lch_scan_open(line->ctx, line->arena, plan, &(lch_scan_request){0}, out, err);
}

lochan_status lch_changes_since(lch_context *ctx, lch_arena *arena, const lch_table *table,
                                const char *since, const char *until, lch_source **out,
                                const char **cursor, lochan_error *err) {
    if (!table->keying)
        return lch_fail(err, LOCHAN_UNSUPPORTED,
                        "the rows of %s do not say when they last changed: ask for the changes "
                        "between two versions, as table_changes does",
                        table->label);
    timeline line = {ctx, arena, table};
    int64_t start = 0, end = INT64_MAX;
    if (since)
        LCH_TRY(parse_bound(arena, since, &start, err));
    if (until)
        LCH_TRY(parse_bound(arena, until, &end, err));
    if (start && table->version_count && start < table->versions[0].sequence)
        LCH_TRY(table->format->keyed->archived_versions(ctx, arena, table, &line.archived,
                                                        &line.archived_count, err));
    start = sequence_at(&line, start);
    end = sequence_at(&line, end);
    if (table->keying->unsettled_sequence)
        end = LCH_MIN(end, table->keying->unsettled_sequence - 1);

    const lch_version *version;
    LCH_TRY(last_version(table, start, end, &version, err));
    LCH_NEED(*cursor = lch_arena_printf(arena, "%0*" PRId64, MOMENT_DIGITS,
                                        version ? version->sequence : start));
    return open_rows(&line, version, start, out, err);
}
