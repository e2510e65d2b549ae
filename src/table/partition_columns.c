#include "table/partition_columns.h"

/* The expressions from which Spark derives a filter on the partition column. */
typedef struct {
    lch_kind result;
    const char *opening, *closing;
} generator;

static const generator generators[LCH_UNKNOWN_TRANSFORM + 1] = {
    [LCH_IDENTITY] = {LCH_NULL, "", ""}, /* of a field in a struct */
    [LCH_YEAR] = {LCH_INT32, "YEAR(", ")"},
    [LCH_MONTH] = {LCH_STRING, "DATE_FORMAT(", ", 'yyyy-MM')"},
    [LCH_DAY] = {LCH_DATE, "CAST(", " AS DATE)"},
    [LCH_HOUR] = {LCH_STRING, "DATE_FORMAT(", ", 'yyyy-MM-dd-HH')"},
    [LCH_TRUNCATE] = {LCH_STRING, "SUBSTRING(", ")"},
};

static lochan_status refuse_transform(lch_arena *arena, const char *format, const lch_field *schema,
                                      const lch_partition_field *field, lochan_error *err) {
    lch_buffer text = {0};
    lch_partition_field_format(&text, schema, field);
    const char *term = lch_buffer_finish(&text, arena);
    LCH_NEED(term);
    return lch_fail(
        err, LOCHAN_UNSUPPORTED,
        "%s cannot partition by %s, only by a column, year, month, day, hour or "
        "truncate of a string. Choose one of those, or use CREATE TABLE ... USING iceberg",
        format, term);
}

static lochan_status describe_generated(lch_arena *arena, const lch_field *schema,
                                        const lch_partition_field *field,
                                        const lch_field_path *path, lch_field *out,
                                        lochan_error *err) {
    const generator *how = &generators[field->transform.kind];
    lch_buffer name = {0}, expression = {0};
    const lch_field *source = schema;
    lch_buffer_string(&expression, how->opening);
    for (size_t i = 0; i < path->depth; i++) {
        source = &source->children[path->steps[i]];
        lch_buffer_printf(&name, "%s%s", i ? "_" : "", source->name);
        lch_buffer_string(&expression, i ? "." : "");
        lch_format_name(&expression, source->name);
    }
    if (field->transform.kind == LCH_TRUNCATE)
        lch_buffer_printf(&expression, ", 1, %d", (int)field->transform.width);
    lch_buffer_string(&expression, how->closing);
    lch_buffer_string(&name, lch_partition_suffix(field->transform.kind));
    *out = (lch_field){.name = lch_buffer_finish(&name, arena),
                       .type = how->result == LCH_NULL ? source->type : LCH_TYPE(how->result),
                       .generated = lch_buffer_finish(&expression, arena)};
    if (field->name)
        out->name = field->name;
    return LCH_GOT(out->name && out->generated);
}

/* A copy of a table that was partitioned in the same way brings the column along. */
static lochan_status add_generated(lch_arena *arena, lch_field *schema, lch_field *column,
                                   lochan_error *err) {
    int found = lch_field_child(schema, column->name);
    if (found == LCH_NO_CHILD) {
        LCH_PUSH(arena, schema->children, schema->child_count, *column);
        return LOCHAN_OK;
    }
    lch_field *existing = found >= 0 ? &schema->children[found] : NULL;
    if (!existing || !lch_type_equal(existing->type, column->type) ||
        (existing->generated && strcmp(existing->generated, column->generated) != 0))
        return lch_fail(err, LOCHAN_INVALID,
                        "the partitioning needs a column %s for %s, but that name is taken: rename "
                        "the column",
                        column->name, column->generated);
    existing->generated = column->generated;
    column->name = existing->name;
    return LOCHAN_OK;
}

static lochan_status column_for(lch_arena *arena, const char *format,
                                const lch_partition_field *field, int32_t new_id, lch_field *schema,
                                const char **name, lochan_error *err) {
    lch_field_path path;
    const lch_field *source = lch_field_locate(schema, field->source_id, &path);
    lch_transform_kind kind = field->transform.kind;
    if (!source)
        return lch_fail(err, LOCHAN_INVALID, "a partition column cannot be dropped");
    *name = source->name;
    if (kind == LCH_IDENTITY && path.depth == 1)
        return LOCHAN_OK;
    if (!generators[kind].opening || (kind == LCH_TRUNCATE && source->type.kind != LCH_STRING))
        return refuse_transform(arena, format, schema, field, err);
    if (source->generated)
        return lch_fail(err, LOCHAN_UNSUPPORTED,
                        "%s cannot partition by a transform of %s, which is itself generated",
                        format, source->name);
    lch_field column;
    LCH_TRY(describe_generated(arena, schema, field, &path, &column, err));
    column.id = new_id;
    LCH_TRY(add_generated(arena, schema, &column, err));
    *name = column.name;
    return LOCHAN_OK;
}

lochan_status lch_partition_columns(lch_arena *arena, const char *format, const lch_spec *spec,
                                    int32_t last_id, lch_field *schema, const char ***names,
                                    size_t *count, lochan_error *err) {
    const lch_field given = *schema;
    schema->children = NULL;
    schema->child_count = 0;
    for (size_t i = 0; i < given.child_count; i++)
        LCH_PUSH(arena, schema->children, schema->child_count, given.children[i]);
    *names = NULL;
    *count = 0;
    for (size_t i = 0; i < spec->count && !spec->fields[i].derived; i++) {
        const char *name;
        LCH_TRY(column_for(arena, format, &spec->fields[i], ++last_id, schema, &name, err));
        for (size_t k = 0; k < *count; k++)
            if (strcmp((*names)[k], name) == 0)
                return lch_fail(err, LOCHAN_INVALID, "the partitioning names %s twice", name);
        LCH_PUSH(arena, *names, *count, name);
    }
    if (*count == schema->child_count)
        return lch_fail(err, LOCHAN_INVALID,
                        "a %s table needs at least one column that is not a partition column",
                        format);
    return LOCHAN_OK;
}
