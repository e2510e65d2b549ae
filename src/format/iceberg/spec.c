#include "format/iceberg/spec.h"

#include "format/iceberg/values.h"

static lochan_status parse_term(json_object *json, int32_t *source_id, lch_transform *transform,
                                lochan_error *err) {
    json_object *text;
    int32_t stored = -1;
    LCH_TRY(lch_json_need(json, "transform", json_type_string, &text, err));
    *transform = lch_transform_parse(lch_json_span(text));
    if (!lch_json_get(json, "source-ids") || lch_json_get(json, "source-id"))
        LCH_TRY(lch_json_need_int32(json, "source-id", &stored, err));
    *source_id = lch_id_from_stored(stored);
    return LOCHAN_OK;
}

/* The values of a transform that cannot be worked out are held as the bytes that encode them. */
static void settle_type(const lch_table *table, lch_partition_field *field) {
    const lch_field *source = lch_metadata_field(table, field->source_id);
    lochan_error ignored;
    if (source && field->transform.kind != LCH_UNKNOWN_TRANSFORM &&
        lch_transform_check(field->transform, source->type, &ignored) == LOCHAN_OK &&
        !lch_is_nested(source->type)) {
        field->type = lch_transform_result(field->transform, source->type);
    } else if (field->transform.kind == LCH_VOID) {
        field->type = LCH_TYPE(LCH_INT32);
    } else {
        field->transform = (lch_transform){LCH_UNKNOWN_TRANSFORM};
        field->type = LCH_TYPE(LCH_BINARY);
    }
}

static lochan_status parse_spec(lch_table *table, json_object *fields, lch_spec *out,
                                lochan_error *err) {
    lch_metadata *metadata = table->native;
    out->count = lch_json_count(fields);
    if (out->count > LCH_MAX_PARTITION_FIELDS)
        return lch_fail(err, LOCHAN_UNSUPPORTED, "a partition spec has over %d fields",
                        LCH_MAX_PARTITION_FIELDS);
    LCH_NEW(&table->arena, out->fields, out->count);
    for (size_t i = 0; i < out->count; i++) {
        json_object *json = lch_json_at(fields, i);
        lch_partition_field *field = &out->fields[i];
        field->id = LCH_FIRST_PARTITION_ID + (int32_t)i;
        LCH_TRY(lch_json_int32(json, "field-id", &field->id, err));
        LCH_TRY(lch_json_need_text(&table->arena, json, "name", &field->name, err));
        LCH_TRY(parse_term(json, &field->source_id, &field->transform, err));
        settle_type(table, field);
        metadata->last_partition_id = LCH_MAX(metadata->last_partition_id, field->id);
    }
    return LOCHAN_OK;
}

lochan_status lch_specs_parse(lch_table *table, json_object *head, lochan_error *err) {
    lch_metadata *metadata = table->native;
    json_object *list = NULL, *fields;
    lch_spec *specs;
    int32_t default_id = 0;
    metadata->last_partition_id = LCH_FIRST_PARTITION_ID - 1;
    LCH_TRY(lch_json_int32(head, "last-partition-id", &metadata->last_partition_id, err));
    LCH_TRY(lch_json_member(head, "partition-specs", json_type_array, &list, err));
    table->spec_count = list ? lch_json_count(list) : 1;
    LCH_NEW(&table->arena, specs, table->spec_count);
    table->specs = specs;
    for (size_t i = 0; i < table->spec_count; i++) {
        json_object *owner = list ? lch_json_at(list, i) : head;
        LCH_TRY(lch_json_int32(owner, "spec-id", &specs[i].id, err));
        LCH_TRY(lch_json_need(owner, list ? "fields" : "partition-spec", json_type_array, &fields,
                              err));
        LCH_TRY(parse_spec(table, fields, &specs[i], err));
    }
    if (list)
        LCH_TRY(lch_json_need_int32(head, "default-spec-id", &default_id, err));
    if (!(table->spec = lch_table_spec(table, default_id)))
        return lch_fail(err, LOCHAN_CORRUPT, "the default partition spec %d is missing",
                        default_id);
    return LOCHAN_OK;
}

lochan_status lch_sort_orders_parse(lch_table *table, json_object *head, lochan_error *err) {
    lch_sort_order *order = &table->sort_order;
    LCH_TRY(lch_json_int32(head, "default-sort-order-id", &order->id, err));
    json_object *json = lch_draft_find(lch_json_get(head, "sort-orders"), "order-id", order->id);
    json_object *fields = lch_json_get(json, "fields");
    order->count = lch_json_count(fields);
    LCH_NEW(&table->arena, order->fields, order->count);
    bool usable = true;
    for (size_t i = 0; i < order->count; i++) {
        json = lch_json_at(fields, i);
        lch_sort_field *field = &order->fields[i];
        lch_field_path path;
        LCH_TRY(parse_term(json, &field->source_id, &field->transform, err));
        field->descending = lch_span_is(lch_json_span(lch_json_get(json, "direction")), "desc");
        field->nulls_first = !lch_json_is(lch_json_get(json, "null-order"), "nulls-last");
        usable &= field->transform.kind != LCH_UNKNOWN_TRANSFORM &&
                  lch_field_locate(table->schema, field->source_id, &path);
    }
    /* A sort order is advice, so files are written unsorted if it cannot be followed. */
    if (!usable || order->count == 0)
        *order = (lch_sort_order){0};
    return LOCHAN_OK;
}

bool lch_spec_is_known(const lch_spec *spec) {
    for (size_t i = 0; i < spec->count; i++)
        if (spec->fields[i].transform.kind == LCH_UNKNOWN_TRANSFORM)
            return false;
    return true;
}

bool lch_spec_is_unpartitioned(const lch_spec *spec) {
    for (size_t i = 0; i < spec->count; i++)
        if (spec->fields[i].transform.kind != LCH_VOID)
            return false;
    return true;
}

static void write_term(lch_buffer *out, int32_t source_id, lch_transform transform) {
    lch_json_comma(out);
    lch_buffer_printf(out, "{\"source-id\":%d,\"transform\":\"", lch_id_to_stored(source_id));
    lch_transform_format(out, transform);
    lch_buffer_byte(out, '"');
}

void lch_spec_write_fields(lch_buffer *out, const lch_spec *spec) {
    lch_buffer_byte(out, '[');
    for (size_t i = 0; i < spec->count; i++) {
        const lch_partition_field *field = &spec->fields[i];
        write_term(out, field->source_id, field->transform);
        lch_json_put_int(out, "field-id", field->id);
        lch_json_put_text(out, "name", field->name);
        lch_buffer_byte(out, '}');
    }
    lch_buffer_byte(out, ']');
}

static bool same_term(const lch_partition_field *a, const lch_partition_field *b) {
    return a->source_id == b->source_id && a->transform.kind == b->transform.kind &&
           a->transform.width == b->transform.width;
}

const lch_spec *lch_spec_equivalent(const lch_table *table, const lch_spec *spec) {
    const lch_spec *found = NULL;
    for (size_t i = 0; i < table->spec_count; i++) {
        const lch_spec *candidate = &table->specs[i];
        bool same = candidate->count == spec->count;
        for (size_t j = 0; same && j < spec->count; j++)
            same = same_term(&candidate->fields[j], &spec->fields[j]);
        if (same && (!found || found->id != spec->id))
            found = candidate;
    }
    return found;
}

/* A spec being worked out. */
typedef struct {
    lch_draft *draft;
    const lch_field *schema;
    lch_partition_field fields[LCH_MAX_PARTITION_FIELDS];
    bool is_new[LCH_MAX_PARTITION_FIELDS];
    size_t count;
    int32_t last_id;
} spec_builder;

static lochan_status check_source(const lch_draft *draft, const lch_field *schema, int32_t id,
                                  lch_transform transform, const char *use, lochan_error *err) {
    lch_field_path path;
    const lch_field *source = lch_field_locate(schema, id, &path);
    const lch_field *before = draft->base->schema ? lch_field_by_id(draft->base->schema, id) : NULL;
    if (!source && before && !lch_field_by_id(schema, id))
        return lch_fail(err, LOCHAN_INVALID, "the table is %s by the column %s; change that first",
                        use, before->name);
    if (!source || lch_is_nested(source->type))
        return lch_fail(err, LOCHAN_INVALID,
                        "a table can be %s only by columns that are not nested types, and not "
                        "inside an array or a map",
                        use);
    if (transform.kind == LCH_UNKNOWN_TRANSFORM)
        return lch_fail(err, LOCHAN_INVALID, "the transform of %s is not known", source->name);
    return lch_error_at(err, lch_transform_check(transform, source->type, err), "column %s",
                        source->name);
}

static bool name_is_taken(const spec_builder *builder, const char *name, size_t except) {
    for (size_t i = 0; i < builder->count; i++)
        if (i != except && builder->fields[i].name && strcmp(builder->fields[i].name, name) == 0)
            return true;
    return false;
}

/* Java leaves the width out of the names that it gives when a table is created. */
static lochan_status name_field(spec_builder *builder, lch_partition_field *field,
                                lochan_error *err) {
    lch_arena *arena = builder->draft->arena;
    lch_field_path path;
    lch_buffer text = {0};
    const lch_field *step = builder->schema;
    lch_field_locate(step, field->source_id, &path);
    for (size_t i = 0; i < path.depth; i++) {
        step = &step->children[path.steps[i]];
        lch_buffer_printf(&text, "%s%s", i ? "." : "", step->name);
    }
    lch_buffer_string(&text, lch_partition_suffix(field->transform.kind));
    const char *name = lch_buffer_finish(&text, arena);
    LCH_NEED(name);
    bool has_width = field->transform.kind == LCH_BUCKET || field->transform.kind == LCH_TRUNCATE;
    if (has_width && (!builder->draft->starts_afresh || name_is_taken(builder, name, SIZE_MAX)))
        LCH_NEED(name = lch_arena_printf(arena, "%s_%d", name, field->transform.width));
    field->name = name;
    return LOCHAN_OK;
}

static const lch_partition_field *find_earlier(const lch_spec *specs, size_t count,
                                               const lch_partition_field *wanted, bool by_name) {
    for (size_t i = 0; i < count; i++) {
        for (size_t j = 0; j < specs[i].count; j++) {
            const lch_partition_field *field = &specs[i].fields[j];
            if (same_term(field, wanted) && (wanted->id == LCH_NO_ID || wanted->id == field->id) &&
                (!by_name || !wanted->name || strcmp(wanted->name, field->name) == 0))
                return field;
        }
    }
    return NULL;
}

static bool has_field(const lch_spec *spec, int32_t id) {
    for (size_t i = 0; i < spec->count; i++)
        if (spec->fields[i].id == id)
            return true;
    return false;
}

static lochan_status add_field(spec_builder *builder, lch_partition_field field,
                               lochan_error *err) {
    const lch_table *table = builder->draft->base;
    bool keeps_places = builder->draft->format_version == 1;
    const lch_partition_field *kept = find_earlier(table->spec, table->spec != NULL, &field, false);
    if (kept && field.transform.kind == LCH_VOID &&
        !lch_field_by_id(builder->schema, field.source_id))
        return LOCHAN_OK; /* it goes with its column */
    LCH_TRY(check_source(builder->draft, builder->schema, field.source_id, field.transform,
                         "partitioned", err));
    field.id = LCH_NO_ID;
    const lch_partition_field *earlier =
        kept || keeps_places ? kept : find_earlier(table->specs, table->spec_count, &field, true);
    if (earlier && !kept && has_field(table->spec, earlier->id))
        earlier = NULL; /* it became void in format 1 */
    if (earlier && !field.name)
        field.name = earlier->name;
    if (!field.name)
        LCH_TRY(name_field(builder, &field, err));
    size_t place = kept && keeps_places ? (size_t)(kept - table->spec->fields) : builder->count;
    if (place < builder->count && builder->fields[place].transform.kind != LCH_VOID)
        place = builder->count;
    if (place == LCH_MAX_PARTITION_FIELDS || builder->last_id == INT32_MAX)
        return lch_fail(err, LOCHAN_INVALID, "a table can have at most %d partition fields",
                        LCH_MAX_PARTITION_FIELDS);
    field.id = earlier ? earlier->id : ++builder->last_id;
    builder->fields[place] = field;
    builder->is_new[place] = !kept;
    builder->count += place == builder->count;
    return LOCHAN_OK;
}

static bool is_time(const lch_partition_field *field) {
    return field->transform.kind >= LCH_YEAR && field->transform.kind <= LCH_HOUR;
}

static lochan_status check_redundancy(const spec_builder *builder, size_t index,
                                      lochan_error *err) {
    const lch_partition_field *field = &builder->fields[index];
    for (size_t i = 0; i < index && field->transform.kind != LCH_VOID; i++) {
        const lch_partition_field *other = &builder->fields[i];
        if (same_term(field, other))
            return lch_fail(err, LOCHAN_INVALID,
                            "the partition field %s already exists: it would be a duplicate",
                            other->name);
        if (field->source_id == other->source_id && is_time(field) && is_time(other) &&
            builder->is_new[index] && builder->is_new[i])
            return lch_fail(err, LOCHAN_INVALID,
                            "the partition fields %s and %s are redundant; keep the finer one",
                            other->name, field->name);
    }
    return LOCHAN_OK;
}

static const lch_field *column_named(const lch_field *schema, const char *name) {
    int index = lch_field_child(schema, name);
    return index >= 0 && strcmp(schema->children[index].name, name) == 0 ? &schema->children[index]
                                                                         : NULL;
}

/* A dropped field that stays as void gives up its name when that is wanted. */
static lochan_status settle_name(spec_builder *builder, size_t index, lochan_error *err) {
    lch_partition_field *field = &builder->fields[index];
    const lch_field *column = column_named(builder->schema, field->name);
    bool is_void = field->transform.kind == LCH_VOID;
    bool may_share = is_void || field->transform.kind == LCH_IDENTITY || !builder->is_new[index];
    bool hides_column = column && (column->id != field->source_id || !may_share);
    bool taken = name_is_taken(builder, field->name, index);
    if (is_void && (taken || hides_column))
        return LCH_GOT(
            field->name = lch_arena_printf(builder->draft->arena, "%s_%d", field->name, field->id));
    if (taken || hides_column || !*field->name)
        return lch_fail(err, LOCHAN_INVALID,
                        "the name \"%s\" cannot be both a partition field's and %s; choose another",
                        field->name, taken ? "another's" : "a column's");
    return LOCHAN_OK;
}

/* Java refuses to load a table in which any spec, even an old one, uses another column's name. */
static lochan_status rename_in_old_specs(const spec_builder *builder, json_object *specs,
                                         lochan_error *err) {
    for (size_t i = 0; i < lch_json_count(specs); i++) {
        json_object *fields = lch_json_get(lch_json_at(specs, i), "fields");
        for (size_t j = 0; j < lch_json_count(fields); j++) {
            json_object *json = lch_json_at(fields, j);
            const lch_partition_field *field = &builder->draft->base->specs[i].fields[j];
            const lch_field *column = column_named(builder->schema, field->name);
            if (!column || column->id == field->source_id)
                continue;
            char *name = lch_arena_printf(builder->draft->arena, "%s_%d", field->name, field->id);
            LCH_NEED(name);
            LCH_TRY(lch_json_set_text(json, "name", name, err));
        }
    }
    return LOCHAN_OK;
}

/* Spark cannot write to a table whose spec has a void field of a column that is gone. */
static lochan_status check_still_sourced(const spec_builder *builder,
                                         const lch_partition_field *field, lochan_error *err) {
    if (lch_field_by_id(builder->schema, field->source_id))
        return LOCHAN_OK;
    return lch_fail(err, LOCHAN_INVALID,
                    "format version 1 keeps the partition field %s for good, so its column must "
                    "stay; set the property format-version to 2 first",
                    field->name);
}

static lochan_status build_spec(spec_builder *builder, const lch_spec *wanted, lochan_error *err) {
    const lch_spec *current = builder->draft->base->spec;
    /* Format 1 knows partition fields by their places, so one that is dropped becomes void. */
    for (size_t i = 0; current && builder->draft->format_version == 1 && i < current->count; i++) {
        builder->fields[builder->count] = current->fields[i];
        builder->fields[builder->count++].transform = (lch_transform){LCH_VOID};
    }
    for (size_t i = 0; i < wanted->count; i++)
        LCH_TRY(add_field(builder, wanted->fields[i], err));
    for (size_t i = 0; i < builder->count; i++) {
        LCH_TRY(check_still_sourced(builder, &builder->fields[i], err));
        LCH_TRY(check_redundancy(builder, i, err));
        if (builder->fields[i].transform.kind == LCH_VOID)
            LCH_TRY(settle_name(builder, i, err));
    }
    for (size_t i = 0; i < builder->count; i++)
        LCH_TRY(settle_name(builder, i, err));
    return LOCHAN_OK;
}

static bool same_fields(const json_object *a, const json_object *b) {
    return json_object_equal(lch_json_get(a, "fields"), lch_json_get(b, "fields"));
}

lochan_status lch_draft_set_spec(lch_draft *draft, const lch_field *schema, const lch_spec *wanted,
                                 lochan_error *err) {
    spec_builder builder = {.draft = draft,
                            .schema = schema,
                            .last_id = lch_metadata_of(draft->base)->last_partition_id};
    json_object *specs = lch_json_get(draft->head, "partition-specs");
    LCH_TRY(build_spec(&builder, wanted, err));
    LCH_TRY(rename_in_old_specs(&builder, specs, err));
    if (wanted == draft->base->spec && builder.count == wanted->count)
        return LOCHAN_OK;
    int32_t id = lch_draft_next_id(specs, "spec-id", 0);
    lch_buffer text = {0};
    lch_buffer_printf(&text, "{\"spec-id\":%d,\"fields\":", id);
    lch_spec_write_fields(&text, &(lch_spec){id, builder.fields, builder.count});
    lch_buffer_byte(&text, '}');
    LCH_TRY(lch_draft_add_unique(specs, &text, "spec-id", same_fields, &id, err));
    LCH_TRY(lch_json_set_int(draft->head, "default-spec-id", id, err));
    return lch_json_set_int(draft->head, "last-partition-id", builder.last_id, err);
}

lochan_status lch_draft_set_sort_order(lch_draft *draft, const lch_field *schema,
                                       const lch_sort_order *wanted, lochan_error *err) {
    for (size_t i = 0; i < wanted->count; i++)
        LCH_TRY(check_source(draft, schema, wanted->fields[i].source_id,
                             wanted->fields[i].transform, "sorted", err));
    if (wanted == &draft->base->sort_order)
        return LOCHAN_OK;
    json_object *orders = lch_json_get(draft->head, "sort-orders");
    int32_t id = wanted->count ? lch_draft_next_id(orders, "order-id", 1) : 0;
    lch_buffer text = {0};
    lch_buffer_printf(&text, "{\"order-id\":%d,\"fields\":[", id);
    for (size_t i = 0; i < wanted->count; i++) {
        const lch_sort_field *field = &wanted->fields[i];
        write_term(&text, field->source_id, field->transform);
        lch_json_put_text(&text, "direction", field->descending ? "desc" : "asc");
        lch_json_put_text(&text, "null-order", field->nulls_first ? "nulls-first" : "nulls-last");
        lch_buffer_byte(&text, '}');
    }
    lch_buffer_string(&text, "]}");
    LCH_TRY(lch_draft_add_unique(orders, &text, "order-id", same_fields, &id, err));
    return lch_json_set_int(draft->head, "default-sort-order-id", id, err);
}
