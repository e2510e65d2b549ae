#include "engine/scheme.h"

#include "base/system.h"
#include "engine/define.h"
#include "engine/inspect.h"
#include "expr/parser.h"

#include <strings.h>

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

void lch_format_exact_name(lch_buffer *out, const lch_table *table) {
    const char *path = table->address.path;
    if (!path) {
        lch_format_table_name(out, &table->address);
        return;
    }
    lch_buffer_printf(out, "%s.`", table->format->name);
    for (; *path; path++)
        lch_buffer_add(out, *path == '`' ? "``" : path, *path == '`' ? 2 : 1);
    lch_buffer_byte(out, '`');
}

static void begin_statement(lch_buffer *out, const char *words, const lch_table *table) {
    lch_buffer_printf(out, "%s%s ", out->size ? "; " : "", words);
    lch_format_exact_name(out, table);
}

/* A field is called after its source and transform, such as ts_day, unless a column may be. */
static void format_free_name(lch_buffer *out, const lch_field *schema,
                             const lch_partition_field *field) {
    static const char *const words[LCH_UNKNOWN_TRANSFORM + 1] = {
        [LCH_YEAR] = "year", [LCH_MONTH] = "month",   [LCH_DAY] = "day",
        [LCH_HOUR] = "hour", [LCH_BUCKET] = "bucket", [LCH_TRUNCATE] = "trunc"};
    const char *word = words[field->transform.kind];
    const char *source = lch_field_by_id(schema, field->source_id)->name;
    size_t size = strlen(source);
    bool taken = false;
    for (size_t i = 0; word && i < schema->child_count; i++) {
        const char *name = schema->children[i].name;
        taken |= strncasecmp(name, source, size) == 0 && name[size] == '_' &&
                 strncasecmp(name + size + 1, word, strlen(word)) == 0;
    }
    if (taken)
        lch_buffer_printf(out, " AS %s_of_field_%d", word, lch_id_to_stored(field->source_id));
}

static void format_edits(lch_buffer *out, const lch_table *table, const lch_spec *spec, bool adds) {
    const lch_spec *from = adds ? spec : table->spec, *other = adds ? table->spec : spec;
    for (size_t i = 0; i < from->count; i++) {
        const lch_partition_field *field = &from->fields[i];
        if (!lch_partition_is_listed(field) || lch_spec_has_term(other, field))
            continue;
        begin_statement(out, "ALTER TABLE", table);
        lch_buffer_string(out, adds ? " ADD PARTITION FIELD " : " DROP PARTITION FIELD ");
        lch_partition_field_format(out, table->schema, field);
        if (adds)
            format_free_name(out, table->schema, field);
    }
}

static void format_evolution(lch_buffer *out, const lch_table *table, const lch_spec *spec,
                             int32_t sort_id) {
    format_edits(out, table, spec, false);
    format_edits(out, table, spec, true);
    if (sort_id != LCH_NO_ID) {
        begin_statement(out, "ALTER TABLE", table);
        lch_buffer_string(out, " WRITE ORDERED BY ");
        lch_field_format_path(out, table->schema, sort_id);
    }
    begin_statement(out, "OPTIMIZE", table);
}

static void format_query(lch_buffer *out, const lch_table *table, const lch_field *columns,
                         int32_t sort_id) {
    const char *separator = " AS SELECT ";
    for (size_t i = 0; i < columns->child_count; i++) {
        if (columns->children[i].generated)
            continue;
        lch_buffer_string(out, separator);
        lch_format_name(out, columns->children[i].name);
        separator = ", ";
    }
    lch_buffer_string(out, " FROM ");
    lch_format_exact_name(out, table);
    if (sort_id != LCH_NO_ID) {
        lch_buffer_string(out, " ORDER BY ");
        lch_field_format_path(out, table->schema, sort_id);
    }
}

static lochan_status address_beside(lch_arena *arena, const lch_address *address,
                                    const char *ending, lch_address *out, lochan_error *err) {
    *out = *address;
    if (!address->path)
        return LCH_GOT(out->name = lch_arena_printf(arena, "%s%s", address->name, ending));
    const char *folder = lch_path_normal(arena, address->path);
    return LCH_GOT(folder && (out->path = lch_arena_printf(arena, "%s%s", folder, ending)));
}

static void format_rename(lch_buffer *out, const lch_table *from, const lch_address *to) {
    begin_statement(out, "ALTER TABLE", from);
    lch_buffer_string(out, " RENAME TO ");
    lch_format_table_name(out, to);
}

/* A format that cannot replace its partitioning gets a copy, which then takes the table's name. */
static lochan_status format_copy(lch_arena *arena, lch_buffer *out, const lch_blueprint *blueprint,
                                 const lch_spec *spec, int32_t sort_id, lochan_error *err) {
    const lch_table *table = blueprint->table;
    bool in_place = lch_changes_in_place(table);
    const char *ending =
        lch_arena_printf(arena, "_old_%lld", table->current ? (long long)table->current->id : 0);
    LCH_NEED(ending);
    lch_address former;
    lch_table copy = {.format = table->format,
                      .address = table->address,
                      .schema = &blueprint->columns,
                      .spec = spec,
                      .properties = blueprint->properties,
                      .constraints = table->constraints,
                      .constraint_count = table->constraint_count};
    LCH_TRY(address_beside(arena, &table->address, ending, &former, err));
    if (!in_place)
        LCH_TRY(address_beside(arena, &table->address, "_new", &copy.address, err));
    begin_statement(out, in_place ? "CREATE OR REPLACE TABLE" : "CREATE TABLE", &copy);
    lch_format_definition(out, &copy);
    format_query(out, table, &blueprint->columns, sort_id);
    lch_format_constraints(out, &copy);
    if (!in_place && !table->address.path) {
        format_rename(out, table, &former);
        format_rename(out, &copy, &table->address);
    }
    return LOCHAN_OK;
}

/* One line can be copied from a table of results. Line breaks in quotes stay. */
static char *on_one_line(lch_arena *arena, const char *text) {
    lch_buffer line = {0};
    lch_parser parser;
    lch_parser_init(&parser, arena, lch_span_of(text));
    for (const char *end = text; parser.token.kind != LCH_TOKEN_END; lch_parser_advance(&parser)) {
        lch_span token = parser.token.text;
        if (line.size && token.data > end && end[-1] != '(')
            lch_buffer_byte(&line, ' ');
        lch_buffer_add(&line, token.data, token.size);
        end = token.data + token.size;
    }
    return lch_buffer_finish(&line, arena);
}

lochan_status lch_scheme_statements(lch_arena *arena, const lch_blueprint *blueprint,
                                    const lch_spec *spec, int32_t sort_id, const char **out,
                                    lochan_error *err) {
    const lch_table *table = blueprint->table;
    lch_buffer text = {0};
    lochan_status status = LOCHAN_OK;
    if (table->can.evolve_spec)
        format_evolution(&text, table, spec, sort_id);
    else
        status = format_copy(arena, &text, blueprint, spec, sort_id, err);
    const char *lines = lch_buffer_finish(&text, arena);
    return status == LOCHAN_OK ? LCH_GOT(lines && (*out = on_one_line(arena, lines))) : status;
}

lochan_status lch_optimize_statement(lch_arena *arena, const lch_table *table, const char **out,
                                     lochan_error *err) {
    lch_buffer text = {0};
    begin_statement(&text, "OPTIMIZE", table);
    return LCH_GOT(*out = lch_buffer_finish(&text, arena));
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
