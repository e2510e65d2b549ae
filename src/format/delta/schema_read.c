#include "format/delta/schema_read.h"

#include "base/map.h"
#include "codec/json.h"
#include "column/limits.h"
#include "expr/expr.h"
#include "expr/parser.h"

typedef struct {
    lch_arena *arena, *scratch;
    lch_delta_layout *layout;
} schema_reader;

/* The two forms of one field. */
typedef struct {
    lch_field *logical, *physical;
} field_pair;

static bool parse_decimal(lch_span name, lch_type *out) {
    static const char start[] = "decimal(";
    const size_t skip = sizeof start - 1;
    const char *comma = memchr(name.data, ',', name.size), *end = name.data + name.size - 1;
    int64_t precision, scale;
    if (!lch_starts_with(name.data, start) || !comma || *end != ')')
        return false;
    lch_span left = {name.data + skip, (size_t)(comma - name.data) - skip};
    lch_span right = {comma + 1, (size_t)(end - comma) - 1};
    if (!lch_parse_int64(lch_span_trim(left), &precision) ||
        !lch_parse_int64(lch_span_trim(right), &scale) || precision < 1 ||
        precision > LCH_MAX_PRECISION || scale < 0 || scale > precision)
        return false;
    *out = (lch_type){LCH_DECIMAL, (uint8_t)precision, (uint8_t)scale};
    return true;
}

static lochan_status read_primitive(lch_span name, lch_type *out, lochan_error *err) {
    static const struct {
        const char *name;
        lch_type type;
    } types[] = {{"string", {LCH_STRING}},
                 {"long", {LCH_INT64}},
                 {"integer", {LCH_INT32}},
                 {"short", {LCH_INT16}},
                 {"byte", {LCH_INT8}},
                 {"float", {LCH_FLOAT}},
                 {"double", {LCH_DOUBLE}},
                 {"boolean", {LCH_BOOL}},
                 {"binary", {LCH_BINARY}},
                 {"date", {LCH_DATE}},
                 {"timestamp", {LCH_TIMESTAMP, .zoned = true}},
                 {"timestamp_ntz", {LCH_TIMESTAMP}},
                 {"timestampNtz", {LCH_TIMESTAMP}}, /* from early releases of deltalake */
                 {"decimal", {LCH_DECIMAL, .precision = 10}},
                 {"void", {LCH_NULL}}};
    for (size_t i = 0; i < LCH_COUNT(types); i++) {
        if (lch_span_is(name, types[i].name)) {
            *out = types[i].type;
            return LOCHAN_OK;
        }
    }
    if (name.size && parse_decimal(name, out))
        return LOCHAN_OK;
    return lch_fail(err, LOCHAN_UNSUPPORTED, "Lochan cannot read the type '%.*s'", LCH_SHOW(name));
}

static lochan_status add_children(const schema_reader *reader, field_pair parent, lch_kind kind,
                                  size_t count, lochan_error *err) {
    LCH_TRY(lch_check_column_count(count, err));
    parent.logical->type = parent.physical->type = LCH_TYPE(kind);
    parent.logical->child_count = parent.physical->child_count = count;
    LCH_NEW(reader->arena, parent.logical->children, count);
    LCH_NEW(reader->arena, parent.physical->children, count);
    return LOCHAN_OK;
}

static field_pair name_child(field_pair parent, size_t index, const char *name, bool required) {
    field_pair child = {&parent.logical->children[index], &parent.physical->children[index]};
    child.logical->name = child.physical->name = name;
    child.logical->required = child.physical->required = required;
    return child;
}

static lochan_status read_type(const schema_reader *reader, json_object *type, field_pair out,
                               size_t depth, lochan_error *err);

static lochan_status read_array(const schema_reader *reader, json_object *type, field_pair out,
                                size_t depth, lochan_error *err) {
    bool nullable = true;
    LCH_TRY(lch_json_bool(type, "containsNull", &nullable, err));
    LCH_TRY(add_children(reader, out, LCH_LIST, 1, err));
    return read_type(reader, lch_json_get(type, "elementType"),
                     name_child(out, 0, "element", !nullable), depth + 1, err);
}

static lochan_status read_map(const schema_reader *reader, json_object *type, field_pair out,
                              size_t depth, lochan_error *err) {
    bool nullable = true;
    LCH_TRY(lch_json_bool(type, "valueContainsNull", &nullable, err));
    LCH_TRY(add_children(reader, out, LCH_MAP, 1, err));
    field_pair entries = name_child(out, 0, "entries", true);
    LCH_TRY(add_children(reader, entries, LCH_STRUCT, 2, err));
    LCH_TRY(read_type(reader, lch_json_get(type, "keyType"), name_child(entries, 0, "key", true),
                      depth + 2, err));
    return read_type(reader, lch_json_get(type, "valueType"),
                     name_child(entries, 1, "value", !nullable), depth + 2, err);
}

static lochan_status forbid_writes(const schema_reader *reader, const lch_field *field,
                                   const char *reason, lochan_error *err) {
    return LCH_GOT(reader->layout->read_only = lch_arena_printf(
                       reader->arena, "its column '%.*s' %s; write with the engine that made it",
                       LCH_SHOW(lch_span_of(field->name)), reason));
}

static bool is_fixed(const lch_expr *expr) {
    while (expr->kind == LCH_EXPR_CAST || lch_expr_is_call(expr, "negative"))
        expr = expr->arguments[0];
    return expr->kind == LCH_EXPR_LITERAL;
}

static lochan_status evaluate_default(lch_arena *arena, const char *text, lch_field *field,
                                      lochan_error *err) {
    const lch_expr *expr;
    lch_type type;
    lch_value value;
    LCH_TRY(lch_expr_from_text(arena, text, &expr, err));
    if (!is_fixed(expr) || lch_is_nested(field->type))
        return lch_fail(err, LOCHAN_UNSUPPORTED, "the default is not a plain value");
    LCH_TRY(lch_expr_constant(arena, expr, &type, &value, err));
    return lch_cast_value(arena, type, &value, field->type, LCH_CAST_ASSIGN, &field->write_default,
                          err);
}

static lochan_status read_default(const schema_reader *reader, json_object *metadata,
                                  lch_field *field, lochan_error *err) {
    const char *text = NULL;
    LCH_TRY(lch_json_text(reader->scratch, metadata, "CURRENT_DEFAULT", &text, err));
    lochan_status status = text ? evaluate_default(reader->arena, text, field, err) : LOCHAN_OK;
    if (status == LOCHAN_OK || status == LOCHAN_NO_MEMORY)
        return status;
    return forbid_writes(reader, field, "has a default that is not a plain value", err);
}

static lochan_status read_invariant(const schema_reader *reader, json_object *metadata,
                                    const lch_field *field, lochan_error *err) {
    json_object *invariant = lch_json_get(metadata, "delta.invariants");
    if (!invariant)
        return LOCHAN_OK;
    lch_constraint constraint = {field->name};
    LCH_TRY(lch_json_parse(reader->scratch, lch_json_span(invariant), &invariant, err));
    LCH_TRY(lch_json_need_text(reader->arena, lch_json_get(invariant, "expression"), "expression",
                               &constraint.condition, err));
    lch_delta_layout *layout = reader->layout;
    LCH_PUSH(reader->arena, layout->constraints, layout->constraint_count, constraint);
    return LOCHAN_OK;
}

static lochan_status read_duties(const schema_reader *reader, json_object *metadata,
                                 lch_field *field, lochan_error *err) {
    LCH_TRY(lch_json_text(reader->arena, metadata, "delta.generationExpression", &field->generated,
                          err));
    if (lch_json_get(metadata, "delta.identity.start"))
        LCH_TRY(forbid_writes(reader, field, "needs the Delta feature 'identityColumns'", err));
    LCH_TRY(read_default(reader, metadata, field, err));
    return read_invariant(reader, metadata, field, err);
}

static lochan_status read_member(const schema_reader *reader, json_object *member, field_pair out,
                                 size_t depth, lochan_error *err) {
    json_object *metadata = lch_json_get(member, "metadata");
    LCH_TRY(read_type(reader, lch_json_get(member, "type"), out, depth, err));
    if (json_object_is_type(lch_json_get(metadata, "comment"), json_type_string))
        LCH_TRY(lch_json_text(reader->arena, metadata, "comment", &out.logical->comment, err));
    if (reader->layout->mapping != LCH_DELTA_UNMAPPED) {
        LCH_TRY(lch_json_text(reader->arena, metadata, LCH_DELTA_PHYSICAL_NAME, &out.physical->name,
                              err));
        LCH_TRY(lch_json_int32(metadata, LCH_DELTA_COLUMN_ID, &out.physical->id, err));
    }
    return read_duties(reader, metadata, out.logical, err);
}

static lochan_status claim(const schema_reader *reader, lch_map *taken, const char *name,
                           lochan_error *err) {
    if (lch_map_get(taken, lch_span_of(name)))
        return lch_fail(err, LOCHAN_CORRUPT, "two columns are called '%.*s'",
                        LCH_SHOW(lch_span_of(name)));
    return LCH_GOT(lch_map_put(taken, reader->scratch, lch_span_of(name), name));
}

static lochan_status read_struct(const schema_reader *reader, json_object *type, field_pair out,
                                 size_t depth, lochan_error *err) {
    json_object *members;
    lch_map names = {0}, physical_names = {0};
    LCH_TRY(lch_json_need(type, "fields", json_type_array, &members, err));
    LCH_TRY(add_children(reader, out, LCH_STRUCT, lch_json_count(members), err));
    for (size_t i = 0; i < lch_json_count(members); i++) {
        json_object *member = lch_json_at(members, i);
        const char *name;
        bool nullable = true;
        LCH_TRY(lch_json_need_text(reader->arena, member, "name", &name, err));
        LCH_TRY(lch_json_bool(member, "nullable", &nullable, err));
        field_pair child = name_child(out, i, name, !nullable);
        lochan_status status = read_member(reader, member, child, depth + 1, err);
        LCH_TRY(depth ? status
                      : lch_error_at(err, status, "column '%.*s'", LCH_SHOW(lch_span_of(name))));
        LCH_TRY(claim(reader, &names, name, err));
        LCH_TRY(claim(reader, &physical_names, child.physical->name, err));
    }
    return LOCHAN_OK;
}

static lochan_status read_type(const schema_reader *reader, json_object *type, field_pair out,
                               size_t depth, lochan_error *err) {
    if (depth >= LCH_MAX_DEPTH)
        return lch_fail(err, LOCHAN_UNSUPPORTED, "types nest over %d deep", LCH_MAX_DEPTH);
    json_object *kind = lch_json_get(type, "type");
    if (lch_json_is(kind, "struct"))
        return read_struct(reader, type, out, depth, err);
    if (lch_json_is(kind, "array"))
        return read_array(reader, type, out, depth, err);
    if (lch_json_is(kind, "map"))
        return read_map(reader, type, out, depth, err);
    if (lch_json_is(kind, "udt")) /* a type of Spark's users, such as a vector */
        return read_type(reader, lch_json_get(type, "sqlType"), out, depth + 1, err);
    LCH_TRY(read_primitive(lch_json_span(kind ? kind : type), &out.logical->type, err));
    out.physical->type = out.logical->type;
    return LOCHAN_OK;
}

lochan_status lch_delta_schema_read(lch_arena *arena, lch_delta_layout *layout, lochan_error *err) {
    layout->schema = layout->physical = (lch_field){.name = "", .type = LCH_TYPE(LCH_STRUCT)};
    if (!layout->metadata->schema_json) /* Spark can create a table before it has columns */
        return LOCHAN_OK;
    lch_arena scratch = {0};
    json_object *root;
    lochan_status status =
        lch_json_parse(&scratch, lch_span_of(layout->metadata->schema_json), &root, err);
    if (status == LOCHAN_OK)
        status = read_struct(&(schema_reader){arena, &scratch, layout}, root,
                             (field_pair){&layout->schema, &layout->physical}, 0, err);
    lch_arena_free(&scratch);
    return lch_error_at(err, status, "schema");
}
