#include "engine/travel.h"

#include "base/calendar.h"
#include "engine/unversioned.h"

#include <inttypes.h>

typedef struct {
    char text[LCH_TIME_TEXT + 1];
} time_text;

static time_text show_time(int64_t millis) {
    time_text shown;
    shown.text[lch_format_timestamp(shown.text, millis, 1000, ' ')] = '\0';
    return shown;
}

static lochan_status id_at_time(const lch_table *table, int64_t millis, int64_t *id,
                                lochan_error *err) {
    for (size_t i = table->history_count; i-- > 0;) {
        *id = table->history[i].version_id;
        if (table->history[i].timestamp_ms <= millis)
            return LOCHAN_OK;
    }
    if (!table->history_count)
        return lch_fail(err, LOCHAN_INVALID, "%s has no versions yet", table->label);
    return lch_fail(err, LOCHAN_INVALID,
                    "%s has no version as old as %s UTC. Its history starts at %s UTC: before that "
                    "it had no rows yet, or VACUUM has expired the versions",
                    table->label, show_time(millis).text,
                    show_time(table->history[0].timestamp_ms).text);
}

lochan_status lch_travel(const lch_table *table, const lch_as_of *as_of, lch_plan_request *request,
                         lochan_error *err) {
    request->version = table->current;
    request->schema = table->schema;
    if (!as_of || as_of->kind == LCH_AT_CURRENT)
        return LOCHAN_OK;
    LCH_TRY(lch_need_history(table, "going back to a version", err));
    int64_t id = as_of->number;
    const lch_ref *ref = as_of->kind == LCH_AT_REF ? lch_table_ref(table, as_of->ref) : NULL;
    if (as_of->kind == LCH_AT_TIME)
        LCH_TRY(id_at_time(table, as_of->number, &id, err));
    else if (ref)
        id = ref->version_id;
    else if (as_of->kind == LCH_AT_REF && !lch_parse_int64(lch_span_of(as_of->ref), &id))
        return lch_fail(err, LOCHAN_INVALID, "%s has no tag or branch '%s'", table->label,
                        as_of->ref);
    if (!(request->version = lch_table_version(table, id)))
        return lch_fail(err, LOCHAN_INVALID,
                        "%s has no version %" PRId64 ": there never was one, or VACUUM has expired "
                        "it. DESCRIBE HISTORY lists those that are left",
                        table->label, id);
    if ((!ref || ref->is_tag) && request->version->schema)
        request->schema = request->version->schema;
    return LOCHAN_OK;
}
