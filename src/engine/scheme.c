#include "engine/scheme.h"

#include "base/system.h"
#include "engine/define.h"
#include "engine/inspect.h"
#include "expr/parser.h"

bool lch_spec_has_term(const lch_spec *spec, const lch_partition_field *term) {
    for (size_t i = 0; i < spec->count; i++)
        if (lch_same_term(&spec->fields[i], term))
            return true;
    return false;
}

/* Whether the field is a generated column that reads the source of a derived field. */
static lochan_status stands_for_derived(lch_arena *arena, const lch_table *table,
                                        const lch_partition_field *field, bool *out,
                                        lochan_error *err) {
    const lch_field *column = lch_field_by_id(table->schema, field->source_id);
    *out = false;
    if (field->derived || !column || !column->generated)
        return LOCHAN_OK;
    const lch_expr *rule;
    lochan_status status = lch_expr_from_text(arena, column->generated, &rule, err);
    if (status == LOCHAN_OK)
        status = lch_expr_bind(arena, rule, &(lch_scope){.schema = table->schema}, &rule, err);
    if (status != LOCHAN_OK) /* another engine's function, from which nothing is derived */
        return status == LOCHAN_NO_MEMORY ? status : LOCHAN_OK;
    bool *used;
    LCH_NEW(arena, used, table->schema->child_count);
    lch_expr_mark_columns(rule, used);
    for (size_t i = 0; i < table->spec->count; i++) {
        const lch_partition_field *other = &table->spec->fields[i];
        lch_field_path path;
        *out |= other->derived && lch_field_locate(table->schema, other->source_id, &path) &&
                used[path.steps[0]];
    }
    return LOCHAN_OK;
}

lochan_status lch_scheme_of(lch_arena *arena, const lch_table *table, lch_spec *out,
                            lochan_error *err) {
    *out = (lch_spec){0};
    for (size_t i = 0; i < table->spec->count; i++) {
        lch_partition_field field = table->spec->fields[i];
        bool hidden;
        LCH_TRY(stands_for_derived(arena, table, &field, &hidden, err));
        if (hidden || field.transform.kind == LCH_VOID)
            continue;
        field.id = (int32_t)i;
        field.name = NULL;
        field.derived = false;
        LCH_PUSH(arena, out->fields, out->count, field);
    }
    return LOCHAN_OK;
}

/* The format's own rules decide: it stages a table in a folder that does not exist, and that table
 * is never published. */
lochan_status lch_scheme_allowed(lch_context *ctx, const lch_blueprint *blueprint,
                                 const lch_spec *spec, bool *allowed, lochan_error *err) {
    const lch_table *table = blueprint->table;
    *allowed = table->can.evolve_spec;
    if (*allowed)
        return LOCHAN_OK;
    lch_arena arena = {0};
    lch_table *staged = NULL;
    lch_table_definition asked = {&blueprint->columns, *spec, .properties = blueprint->properties};
    lch_table_definition prepared;
    char uuid[LCH_UUID_TEXT];
    lch_uuid_new(uuid);
    lch_address nowhere = {.path = lch_arena_printf(&arena, "%s/%s", table->location, uuid)};
    lochan_status status;
    LCH_CHECK(LCH_GOT(nowhere.path));
    LCH_CHECK(lch_definition_prepare(&arena, table->format, &asked, &prepared, err));
    status = table->format->create(ctx, &nowhere, &prepared, &staged, err);
done:
    lch_table_release(staged);
    lch_arena_free(&arena);
    *allowed = status == LOCHAN_OK;
    return status == LOCHAN_INVALID || status == LOCHAN_UNSUPPORTED ? LOCHAN_OK : status;
}

static bool is_carried(const lch_table *table, const lch_option *property) {
    for (const char *const *own = table->format->own_properties; own && *own; own++)
        if (lch_starts_with(property->key, *own))
            return false;
    return !lch_holds_constraint(table, property);
}

static lochan_status sift_properties(lch_context *ctx, lch_arena *arena, lch_blueprint *self,
                                     lochan_error *err) {
    lch_options all = self->properties, *kept = &self->properties;
    *kept = (lch_options){0};
    for (size_t i = 0; i < all.count; i++) {
        bool allowed;
        LCH_PUSH(arena, kept->items, kept->count, all.items[i]);
        LCH_TRY(lch_scheme_allowed(ctx, self, &(lch_spec){0}, &allowed, err));
        if (!allowed) {
            kept->count--;
            LCH_PUSH(arena, self->refused.items, self->refused.count, all.items[i]);
        }
    }
    return LOCHAN_OK;
}

lochan_status lch_blueprint_of(lch_context *ctx, lch_arena *arena, const lch_table *table,
                               lch_blueprint *out, lochan_error *err) {
    *out = (lch_blueprint){table, {"", LCH_TYPE(LCH_STRUCT)}};
    for (size_t i = 0; i < table->schema->child_count; i++)
        if (!table->schema->children[i].stamped)
            LCH_PUSH(arena, out->columns.children, out->columns.child_count,
                     table->schema->children[i]);
    for (size_t i = 0; i < table->properties.count; i++)
        if (is_carried(table, &table->properties.items[i]))
            LCH_PUSH(arena, out->properties.items, out->properties.count,
                     table->properties.items[i]);
    bool allowed;
    LCH_TRY(lch_scheme_allowed(ctx, out, &(lch_spec){0}, &allowed, err));
    return allowed ? LOCHAN_OK : sift_properties(ctx, arena, out, err);
}

void lch_format_size(lch_buffer *out, int64_t bytes) {
    static const char *const units[] = {"bytes", "KB", "MB", "GB", "TB"};
    size_t unit = 0;
    while (unit + 1 < LCH_COUNT(units) && bytes >> (10 * unit) >= 1000)
        unit++;
    long long tenths = (long long)((double)bytes * 10 / (double)(INT64_C(1) << (10 * unit)) + 0.5);
    if (unit && tenths < 100)
        lch_buffer_printf(out, "%lld.%lld %s", tenths / 10, tenths % 10, units[unit]);
    else
        lch_buffer_printf(out, "%lld %s", (tenths + 5) / 10, units[unit]);
}
