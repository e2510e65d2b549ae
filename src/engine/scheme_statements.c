/* The SQL that moves a table to another scheme. */
#include "engine/inspect.h"
#include "engine/scheme.h"
#include "expr/parser.h"

#include <strings.h>

static void begin_statement(lch_buffer *out, const char *words, const lch_table *table) {
    lch_buffer_printf(out, "%s%s ", out->size ? "; " : "", words);
    lch_format_exact_name(out, table);
}

/* A field is called after its source and transform, such as ts_day, unless a column may be. */
static void format_free_name(lch_buffer *out, const lch_field *schema,
                             const lch_partition_field *field) {
    const char *suffix = lch_partition_suffix(field->transform.kind);
    const char *source = lch_field_by_id(schema, field->source_id)->name;
    size_t size = strlen(source);
    bool taken = false;
    for (size_t i = 0; *suffix && i < schema->child_count; i++) {
        const char *name = schema->children[i].name;
        taken |= strncasecmp(name, source, size) == 0 &&
                 strncasecmp(name + size, suffix, strlen(suffix)) == 0;
    }
    if (taken)
        lch_buffer_printf(out, " AS %s_of_field_%d", suffix + 1,
                          lch_id_to_stored(field->source_id));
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
