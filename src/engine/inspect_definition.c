/* A table's definition, as DESCRIBE and SHOW CREATE TABLE give it. */
#include "engine/inspect.h"

typedef struct {
    lch_arena *arena;
    lch_text_rows rows;
} description;

static const char *const description_columns[] = {"col_name", "data_type", "comment"};

static lochan_status add_line(description *out, const char *name, const char *value,
                              const char *comment, lochan_error *err) {
    LCH_NEED(name && value);
    return lch_text_rows_add(out->arena, &out->rows, (const char *[]){name, value, comment}, 3,
                             err);
}

static lochan_status add_buffer(description *out, const char *name, lch_buffer *value,
                                const char *comment, lochan_error *err) {
    return add_line(out, name, lch_buffer_finish(value, out->arena), comment, err);
}

static void format_rules(lch_buffer *out, const lch_field *column) {
    if (column->required)
        lch_buffer_string(out, " NOT NULL");
    if (column->generated)
        lch_buffer_printf(out, " GENERATED ALWAYS AS (%s)", column->generated);
}

static lochan_status add_columns(description *out, const lch_field *schema, lochan_error *err) {
    for (size_t i = 0; i < schema->child_count; i++) {
        const lch_field *column = &schema->children[i];
        lch_buffer type = {0};
        lch_field_format_type(&type, column);
        format_rules(&type, column);
        LCH_TRY(add_buffer(out, column->name, &type, column->comment, err));
    }
    return LOCHAN_OK;
}

static lochan_status add_partitioning(description *out, const lch_table *table, lochan_error *err) {
    LCH_TRY(add_line(out, "# Partitioning", "", NULL, err));
    for (size_t i = 0; i < table->spec->count; i++) {
        const lch_partition_field *field = &table->spec->fields[i];
        if (!lch_partition_is_listed(field))
            continue;
        lch_buffer term = {0};
        lch_partition_field_format(&term, table->schema, field);
        LCH_TRY(add_buffer(out, field->name, &term, NULL, err));
    }
    return LOCHAN_OK;
}

static lochan_status add_constraints(description *out, const lch_table *table, lochan_error *err) {
    LCH_TRY(add_line(out, "# Constraints", "", NULL, err));
    for (size_t i = 0; i < table->constraint_count; i++) {
        const lch_constraint *constraint = &table->constraints[i];
        LCH_TRY(add_line(out, constraint->name,
                         lch_arena_printf(out->arena, "CHECK (%s)", constraint->condition), NULL,
                         err));
    }
    return LOCHAN_OK;
}

void lch_format_sort_order(lch_buffer *out, const lch_table *table) {
    for (size_t i = 0; i < table->sort_order.count; i++) {
        const lch_sort_field *field = &table->sort_order.fields[i];
        lch_partition_field term = {.source_id = field->source_id, "", field->transform};
        lch_buffer_string(out, i ? ", " : "");
        lch_partition_field_format(out, table->schema, &term);
        lch_buffer_printf(out, " %s NULLS %s", field->descending ? "DESC" : "ASC",
                          field->nulls_first ? "FIRST" : "LAST");
    }
}

static lochan_status add_details(description *out, const lch_table *table, lochan_error *err) {
    const char *version = lch_arena_printf(out->arena, "%d", table->format_version);
    LCH_TRY(add_line(out, "# Details", "", NULL, err));
    LCH_TRY(add_line(out, "Name", table->label, NULL, err));
    LCH_TRY(add_line(out, "Provider", table->format->name, NULL, err));
    if (table->format_version)
        LCH_TRY(add_line(out, "Format Version", version, NULL, err));
    if (table->location)
        LCH_TRY(add_line(out, "Location", table->location, NULL, err));
    if (table->metadata_location)
        LCH_TRY(add_line(out, "Metadata Location", table->metadata_location, NULL, err));
    if (table->sort_order.count) {
        lch_buffer order = {0};
        lch_format_sort_order(&order, table);
        LCH_TRY(add_buffer(out, "Sort Order", &order, NULL, err));
    }
    if (table->can.read_only)
        LCH_TRY(add_line(out, "Read Only", table->can.read_only, NULL, err));
    return LOCHAN_OK;
}

lochan_status lch_describe_columns(lch_arena *arena, const lch_field *schema, lch_source **out,
                                   lochan_error *err) {
    description lines = {arena};
    LCH_TRY(add_columns(&lines, schema, err));
    return lch_text_rows_source(arena, &lines.rows, description_columns, 3, out, err);
}

lochan_status lch_describe(lch_arena *arena, const lch_table *table, bool extended,
                           lch_source **out, lochan_error *err) {
    description lines = {arena};
    LCH_TRY(add_columns(&lines, table->schema, err));
    if (lch_partition_width(table))
        LCH_TRY(add_partitioning(&lines, table, err));
    if (table->constraint_count)
        LCH_TRY(add_constraints(&lines, table, err));
    if (extended)
        LCH_TRY(add_details(&lines, table, err));
    return lch_text_rows_source(arena, &lines.rows, description_columns, 3, out, err);
}

static void format_string(lch_buffer *out, const char *text) {
    lch_buffer_byte(out, '\'');
    for (; *text; text++) {
        if (*text == '\'' || *text == '\\')
            lch_buffer_byte(out, '\\');
        lch_buffer_byte(out, *text);
    }
    lch_buffer_byte(out, '\'');
}

void lch_format_table_name(lch_buffer *out, const lch_address *address) {
    if (address->path) {
        format_string(out, address->path);
        return;
    }
    lch_format_name(out, address->namespace);
    lch_buffer_byte(out, '.');
    lch_format_name(out, address->name);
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

static void format_column(lch_buffer *out, const lch_field *column);

/* Unlike lch_field_format_type, with what is declared of nested fields. */
static void format_whole_type(lch_buffer *out, const lch_field *field) {
    lch_buffer_string(out, lch_type_name(field->type).text);
    if (!lch_is_nested(field->type))
        return;
    const lch_field *parent = field->type.kind == LCH_MAP ? field->children : field;
    lch_buffer_byte(out, '<');
    for (size_t i = 0; i < parent->child_count; i++) {
        const lch_field *child = &parent->children[i];
        lch_buffer_string(out, i ? ", " : "");
        if (field->type.kind == LCH_STRUCT) {
            lch_format_name(out, child->name);
            lch_buffer_string(out, ": ");
            format_column(out, child);
        } else {
            bool is_key = field->type.kind == LCH_MAP && i == 0;
            format_whole_type(out, child);
            lch_buffer_string(out, child->required && !is_key ? " NOT NULL" : "");
        }
    }
    lch_buffer_byte(out, '>');
}

static void format_column(lch_buffer *out, const lch_field *column) {
    format_whole_type(out, column);
    format_rules(out, column);
    if (column->comment) {
        lch_buffer_string(out, " COMMENT ");
        format_string(out, column->comment);
    }
}

static void format_columns(lch_buffer *out, const lch_field *schema) {
    for (size_t i = 0, shown = 0; i < schema->child_count; i++) {
        const lch_field *column = &schema->children[i];
        if (column->stamped)
            continue;
        lch_buffer_string(out, shown++ ? ",\n  " : " (\n  ");
        lch_format_name(out, column->name);
        lch_buffer_byte(out, ' ');
        format_column(out, column);
    }
    lch_buffer_byte(out, ')');
}

/* Whether the field is called what CREATE TABLE would call it: ts, ts_day or id_bucket. */
static bool has_usual_name(const lch_field *schema, const lch_partition_field *field) {
    lch_field_path path;
    if (!field->name || !lch_field_locate(schema, field->source_id, &path))
        return true;
    const char *rest = field->name;
    for (size_t i = 0; i < path.depth; i++) {
        schema = &schema->children[path.steps[i]];
        if ((i && *rest++ != '.') || !lch_starts_with(rest, schema->name))
            return false;
        rest += strlen(schema->name);
    }
    return strcmp(rest, lch_partition_suffix(field->transform.kind)) == 0;
}

static void format_partitioning(lch_buffer *out, const lch_table *table) {
    const char *separator = "\nPARTITIONED BY (";
    for (size_t i = 0; i < table->spec->count; i++) {
        const lch_partition_field *field = &table->spec->fields[i];
        if (!lch_partition_is_listed(field))
            continue;
        lch_buffer_string(out, separator);
        lch_partition_field_format(out, table->schema, field);
        if (!has_usual_name(table->schema, field)) {
            lch_buffer_string(out, " AS ");
            lch_format_name(out, field->name);
        }
        separator = ", ";
    }
    lch_buffer_byte(out, ')');
}

bool lch_holds_constraint(const lch_table *table, const lch_option *property) {
    for (size_t i = 0; i < table->constraint_count; i++)
        if (lch_ends_with(property->key, table->constraints[i].name) &&
            strcmp(property->value, table->constraints[i].condition) == 0)
            return true;
    return false;
}

static void format_properties(lch_buffer *out, const lch_table *table) {
    static const char opening[] = "\nTBLPROPERTIES (\n  ";
    bool opened = table->format_version != 0;
    if (opened)
        lch_buffer_printf(out, "%s'format-version' = '%d'", opening, table->format_version);
    for (size_t i = 0; i < table->properties.count; i++) {
        const lch_option *property = &table->properties.items[i];
        if (lch_holds_constraint(table, property))
            continue;
        lch_buffer_string(out, opened ? ",\n  " : opening);
        opened = true;
        format_string(out, property->key);
        lch_buffer_string(out, " = ");
        format_string(out, property->value);
    }
    lch_buffer_string(out, opened ? ")" : "");
}

void lch_format_constraints(lch_buffer *out, const lch_table *table) {
    for (size_t i = 0; i < table->constraint_count; i++) {
        lch_buffer_string(out, ";\nALTER TABLE ");
        lch_format_exact_name(out, table);
        lch_buffer_string(out, " ADD CONSTRAINT ");
        lch_format_name(out, table->constraints[i].name);
        lch_buffer_printf(out, " CHECK (%s)", table->constraints[i].condition);
    }
}

void lch_format_definition(lch_buffer *out, const lch_table *table) {
    format_columns(out, table->schema);
    lch_buffer_printf(out, "\nUSING %s", table->format->name);
    if (lch_partition_width(table))
        format_partitioning(out, table);
    format_properties(out, table);
}

lochan_status lch_show_create(lch_arena *arena, const lch_table *table, lch_source **out,
                              lochan_error *err) {
    static const char *const names[] = {"createtab_stmt"};
    lch_buffer text = {0};
    lch_buffer_string(&text, "CREATE TABLE ");
    lch_format_table_name(&text, &table->address);
    lch_format_definition(&text, table);
    lch_format_constraints(&text, table);
    const char *statement = lch_buffer_finish(&text, arena);
    LCH_NEED(statement);
    return lch_text_rows_source(arena, &(lch_text_rows){&statement, 1}, names, 1, out, err);
}
