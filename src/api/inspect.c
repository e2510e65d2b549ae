/* Looking at a table: its schema, facts, metadata tables and changes. */
#include "api/arguments.h"

#include "api/give.h"
#include "column/arrow.h"
#include "engine/inspect.h"
#include "engine/maintain.h"
#include "format/iceberg/iceberg.h"

static lochan_status give_schema(lch_call *call, lochan_table *handle, struct ArrowSchema *out,
                                 lochan_error *err) {
    lch_table *table;
    LCH_TRY(lch_call_table(call, handle, &table, err));
    return lch_schema_export(table->schema, true, out, err);
}

lochan_status lochan_table_schema(lochan_table *table, struct ArrowSchema *out,
                                  lochan_error *error) {
    lch_call call;
    if (lch_call_begin(&call, table->catalog, error))
        call.status = give_schema(&call, table, out, call.err);
    return lch_call_end(&call);
}

lochan_status lch_table_fact(lch_call *call, const lch_table *table, const char *fact, char **out,
                             lochan_error *err) {
    lch_arena *arena = call->arena;
    const lch_option stored[] = {
        {"namespace", table->address.namespace},
        {"name", table->address.name},
        {"format", table->format->name},
        {"location", table->location},
        {"metadata-location", table->metadata_location},
    };
    for (size_t i = 0; i < LCH_COUNT(stored); i++)
        if (strcmp(fact, stored[i].key) == 0)
            return lch_give_text(stored[i].value, out, err);

    const char *text = NULL;
    bool whole = strcmp(fact, "metadata") == 0;
    if (strcmp(fact, "version") == 0) {
        if (table->current)
            LCH_NEED(text = lch_arena_printf(arena, "%lld", (long long)table->current->id));
    } else if (strcmp(fact, "serial") == 0) {
        LCH_NEED(text = lch_arena_printf(arena, "%llu", (unsigned long long)table->serial));
    } else if (strcmp(fact, "partition-by") == 0) {
        lch_buffer spec = {0};
        lch_spec_format(&spec, table->schema, table->spec);
        LCH_NEED(text = lch_buffer_finish(&spec, arena));
    } else if (whole || strcmp(fact, "recent-metadata") == 0) {
        if (table->format == &lch_iceberg_format)
            LCH_TRY(lch_iceberg_metadata_json(arena, table, &text, err));
        else if (table->format->load) /* plain files have no metadata */
            LCH_TRY(lch_metadata_json(call->ctx, arena, table, whole, &text, err));
    } else {
        return lch_fail(err, LOCHAN_INVALID,
                        "unknown fact %s; the facts are: namespace name format location "
                        "metadata-location version serial partition-by metadata recent-metadata",
                        fact);
    }
    return lch_give_text(text, out, err);
}

static lochan_status describe(lch_call *call, lochan_table *handle, const char *fact, char **out,
                              lochan_error *err) {
    lch_table *table;
    LCH_TRY(lch_call_table(call, handle, &table, err));
    return lch_table_fact(call, table, fact, out, err);
}

lochan_status lochan_table_describe(lochan_table *table, const char *fact, char **out,
                                    lochan_error *error) {
    lch_call call;
    if (lch_call_begin(&call, table->catalog, error))
        call.status = describe(&call, table, fact, out, call.err);
    return lch_call_end(&call);
}

static lochan_status inspect(lch_call *call, lochan_table *handle, const char *name,
                             const char *const *options, struct ArrowArrayStream *out,
                             lochan_error *err) {
    lch_table *loaded;
    lch_as_of as_of;
    lch_plan_request at = {0};
    lch_source *rows;
    LCH_TRY(lch_call_options(call, options, "version timestamp ref", err));
    LCH_TRY(lch_call_as_of(call, &as_of, err));
    LCH_TRY(lch_call_table(call, handle, &loaded, err));
    const lch_table *table = loaded;
    LCH_TRY(lch_with_history_for(call->ctx, &table, &as_of, err));
    LCH_TRY(lch_travel(table, &as_of, &at, err));
    LCH_TRY(lch_inspect(call->ctx, call->arena, table, at.version, name, &rows, err));
    return lch_call_export(call, rows, out, err);
}

lochan_status lochan_table_inspect(lochan_table *table, const char *name,
                                   const char *const *options, struct ArrowArrayStream *out,
                                   lochan_error *error) {
    lch_call call;
    if (lch_call_begin(&call, table->catalog, error))
        call.status = inspect(&call, table, name, options, out, call.err);
    return lch_call_end(&call);
}

static lochan_status read_bound(const char *text, lch_as_of *out, lochan_error *err) {
    *out = (lch_as_of){text ? LCH_AT_VERSION : LCH_AT_CURRENT};
    if (!text || lch_parse_int64(lch_span_of(text), &out->number))
        return LOCHAN_OK;
    return lch_parse_as_of_time(text, out, err);
}

static lochan_status changes(lch_call *call, lochan_table *handle, const char *const *options,
                             struct ArrowArrayStream *out, lochan_error *err) {
    lch_table *table;
    lch_as_of from, to;
    lch_source *rows;
    LCH_TRY(lch_call_options(call, options, "from to", err));
    if (!lch_call_option(call, "from"))
        return lch_fail(err, LOCHAN_INVALID, "the option from is needed: a version or a timestamp");
    LCH_TRY(read_bound(lch_call_option(call, "from"), &from, err));
    LCH_TRY(read_bound(lch_call_option(call, "to"), &to, err));
    LCH_TRY(lch_call_table(call, handle, &table, err));
    LCH_TRY(lch_table_changes(call->ctx, call->arena, table, &from, &to, &rows, err));
    return lch_call_export(call, rows, out, err);
}

lochan_status lochan_table_changes(lochan_table *table, const char *const *options,
                                   struct ArrowArrayStream *out, lochan_error *error) {
    lch_call call;
    if (lch_call_begin(&call, table->catalog, error))
        call.status = changes(&call, table, options, out, call.err);
    return lch_call_end(&call);
}
