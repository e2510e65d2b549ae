#include "engine/session.h"

#include "catalog/catalog.h"
#include "engine/scan.h"
#include "storage/storage.h"

lochan_status lch_session_format(const lch_session *session, const char *name,
                                 const lch_format **out, lochan_error *err) {
    for (size_t i = 0; i < session->format_count; i++) {
        *out = session->formats[i];
        if (!name || lch_span_is(lch_span_of(name), (*out)->name))
            return LOCHAN_OK;
    }
    lch_error_set(err, LOCHAN_UNSUPPORTED, "the table format '%s' is not supported; use", name);
    for (size_t i = 0; i < session->format_count; i++)
        lch_error_set(err, LOCHAN_UNSUPPORTED, "%s%s %s", err->message, i ? "," : "",
                      session->formats[i]->name);
    return LOCHAN_UNSUPPORTED;
}

/* Gives NULL if the path is no table. */
static lochan_status detect_format(lch_context *ctx, const lch_session *session, const char *path,
                                   const lch_format **out, lochan_error *err) {
    *out = NULL;
    for (size_t i = 0; i < session->format_count; i++) {
        const lch_format *format = session->formats[i];
        bool found;
        LCH_TRY(format->detect(ctx, path, &found, err));
        if (found && *out)
            return lch_fail(err, LOCHAN_INVALID,
                            "%s holds both a %s and a %s table: name one, as in %s.`PATH`", path,
                            (*out)->name, format->name, format->name);
        *out = found ? format : *out;
    }
    return LOCHAN_OK;
}

static lochan_status load(lch_context *ctx, lch_arena *arena, const lch_session *session,
                          const lch_format *format, const lch_address *address, lch_table **out,
                          lochan_error *err) {
    lch_address asked = *address;
    asked.query = session->query;
    LCH_TRY(format->load(ctx, &asked, NULL, out, err));
    return lch_table_defer(arena, *out, err);
}

static lochan_status open_table(lch_context *ctx, lch_arena *arena, const lch_session *session,
                                const lch_address *address, const char *format, lch_table **out,
                                lochan_error *err) {
    const lch_format *chosen;
    if (address->name && !format)
        format = lch_catalog_only_format(address->catalog);
    if (address->name && !format) {
        lch_catalog_entry entry;
        LCH_TRY(lch_catalog_lookup(ctx, arena, address->catalog, address->namespace, address->name,
                                   &entry, err));
        format = entry.format;
    }
    if (format)
        LCH_TRY(lch_session_format(session, format, &chosen, err));
    else
        LCH_TRY(detect_format(ctx, session, address->path, &chosen, err));
    if (!chosen)
        return lch_fail(err, LOCHAN_NO_SUCH_TABLE, "there is no table at %s", address->path);
    return load(ctx, arena, session, chosen, address, out, err);
}

static lochan_status open_path(lch_context *ctx, lch_arena *arena, const lch_session *session,
                               const char *path, lch_relation *out, lochan_error *err) {
    const lch_format *format;
    *out = (lch_relation){0};
    LCH_TRY(detect_format(ctx, session, path, &format, err));
    return format
               ? load(ctx, arena, session, format, &(lch_address){.path = path}, &out->table, err)
               : lch_files_open(ctx, arena, &path, 1, NULL, NULL, out, err);
}

lochan_status lch_session_open(lch_context *ctx, lch_arena *arena, const lch_session *session,
                               const lch_address *address, const char *format, lch_table **out,
                               lochan_error *err) {
    lch_glance glance;
    lch_glance_begin(ctx, &glance);
    lochan_status status = open_table(ctx, arena, session, address, format, out, err);
    lch_glance_end(&glance);
    return status;
}

lochan_status lch_session_open_path(lch_context *ctx, lch_arena *arena, const lch_session *session,
                                    const char *path, lch_relation *out, lochan_error *err) {
    lch_glance glance;
    lch_glance_begin(ctx, &glance);
    lochan_status status = open_path(ctx, arena, session, path, out, err);
    lch_glance_end(&glance);
    return status;
}

lochan_status lch_relation_read(lch_context *ctx, lch_arena *arena, const lch_relation *relation,
                                lch_source **out, lochan_error *err) {
    const lch_table *table = relation->table;
    *out = relation->source;
    if (!table)
        return LOCHAN_OK;
    lch_plan *plan;
    LCH_TRY(lch_table_plan(ctx, arena, table, &(lch_plan_request){table->current, table->schema},
                           &plan, err));
    return lch_scan_open(ctx, arena, plan, &(lch_scan_request){0}, out, err);
}
