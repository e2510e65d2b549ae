#include "engine/session.h"

#include "base/map.h"
#include "catalog/catalog.h"
#include "engine/scan.h"
#include "expr/expr.h"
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

/* Gives the name in the form in which the format tells it from others. */
static lochan_status name_key(lch_arena *arena, const lch_format *format, lch_span *name,
                              lochan_error *err) {
    if (!format->names_ignore_case)
        return LOCHAN_OK;
    const lch_expr *text = lch_expr_literal(arena, LCH_TYPE(LCH_STRING), LCH_BYTES(*name));
    const lch_expr *lower = lch_expr_unary(arena, "lower", text);
    LCH_NEED(lower);
    lch_type type;
    lch_value value;
    LCH_TRY(lch_expr_constant(arena, lower, &type, &value, err));
    *name = value.bytes;
    return LOCHAN_OK;
}

static lochan_status make_storable(lch_arena *arena, const lch_format *format, lch_field *parent,
                                   lochan_error *err) {
    lch_map names = {0};
    if (!parent->child_count)
        return lch_fail(err, LOCHAN_INVALID, "a table or a struct needs at least one column");
    for (lch_field *field = parent->children; field < parent->children + parent->child_count;
         field++) {
        lch_span name = lch_span_of(field->name);
        if (!name.size)
            return lch_fail(err, LOCHAN_INVALID, "column %zu has no name",
                            (size_t)(field - parent->children) + 1);
        LCH_TRY(name_key(arena, format, &name, err));
        const lch_field *twin = lch_map_get(&names, name);
        if (twin && strcmp(twin->name, field->name) != 0)
            return lch_fail(err, LOCHAN_INVALID,
                            "the columns '%s' and '%s' differ only by case, which %s tables do not "
                            "allow: rename one",
                            twin->name, field->name, format->name);
        if (twin)
            return lch_fail(err, LOCHAN_INVALID, "two columns are called '%s': rename one",
                            field->name);
        LCH_NEED(lch_map_put(&names, arena, name, field));
        lochan_status status = lch_is_nested(field->type) ? make_storable(arena, format, field, err)
                                                          : format->stored_type(&field->type, err);
        LCH_TRY(lch_error_at(err, status, "column '%s'", field->name));
    }
    return LOCHAN_OK;
}

lochan_status lch_schema_for_format(lch_arena *arena, const lch_format *format,
                                    const lch_field *columns, int32_t last_id, lch_field **out,
                                    lochan_error *err) {
    LCH_NEW(arena, *out, 1);
    LCH_TRY(lch_field_copy(arena, columns, *out, err));
    (*out)->id = LCH_NO_ID;
    lch_field_assign_ids(*out, &last_id);
    return make_storable(arena, format, *out, err);
}
