#include "format/delta/layout.h"

#include "codec/compression.h"
#include "format/delta/properties.h"
#include "format/delta/protocol.h"
#include "format/delta/schema_read.h"

#define FIRST_PARTITION_ID 1000

lch_delta_mapping lch_delta_mapping_of(const lch_delta_protocol *protocol,
                                       const lch_delta_metadata *metadata) {
    if (!lch_delta_supports(protocol, "columnMapping"))
        return LCH_DELTA_UNMAPPED;
    lch_span mode =
        lch_span_of(lch_options_get(&metadata->configuration, LCH_DELTA_MAPPING_MODE, "none"));
    return lch_span_is(mode, "none") ? LCH_DELTA_UNMAPPED
           : lch_span_is(mode, "id") ? LCH_DELTA_BY_ID
                                     : LCH_DELTA_BY_NAME;
}

typedef struct {
    lch_arena *arena;
    lch_delta_mapping mapping;
    int32_t last_known_id; /* before this layout */
    int32_t last_id;
} numberer;

/* Where a map keeps its key and value, or else the field itself. */
static lch_field *holder_of(const lch_field *field) {
    return field && field->type.kind == LCH_MAP ? field->children : (lch_field *)field;
}

/* Children mostly keep their places, so look there first. */
static int index_named(const lch_field *parent, const char *name, size_t likely) {
    if (likely < parent->child_count && strcmp(parent->children[likely].name, name) == 0)
        return (int)likely;
    return lch_field_child(parent, name);
}

/* `node` is a private copy of a node of the names, whose children are still shared. */
static lochan_status number_children(numberer *work, lch_field *field, lch_field *physical,
                                     const lch_field *wanted, lch_field *node, lochan_error *err) {
    bool is_list = field->type.kind == LCH_LIST;
    wanted = wanted && wanted->type.kind == field->type.kind ? holder_of(wanted) : NULL;
    field = holder_of(field);
    physical = holder_of(physical);
    if (!field->child_count)
        return LOCHAN_OK;
    const lch_field known = *node;
    LCH_NEW(work->arena, node->children, known.child_count + field->child_count);
    if (known.child_count)
        memcpy(node->children, known.children, known.child_count * sizeof *known.children);
    for (size_t i = 0; i < field->child_count; i++) {
        lch_field *child = &field->children[i], *stored = &physical->children[i];
        int place =
            is_list ? (int)LCH_MIN(known.child_count, 1) - 1 : index_named(&known, stored->name, i);
        int asked = !wanted ? LCH_NO_CHILD : is_list ? 0 : index_named(wanted, child->name, i);
        const lch_field *model = asked < 0 ? NULL : &wanted->children[asked];
        lch_field *entry = &node->children[place < 0 ? node->child_count++ : (size_t)place];
        if (place < 0) {
            entry->name = stored->name;
            entry->id = model && model->id > work->last_known_id ? model->id : ++work->last_id;
        }
        child->id = entry->id;
        if (work->mapping == LCH_DELTA_BY_ID)
            entry->ordinal = stored->id;
        LCH_TRY(number_children(work, child, stored, model, entry, err));
    }
    return LOCHAN_OK;
}

static lochan_status number_fields(lch_arena *arena, lch_delta_layout *layout,
                                   const lch_field *numbered, lch_delta_numbering *numbering,
                                   lochan_error *err) {
    int32_t last_id = numbering->last_field_id;
    numberer work = {arena, layout->mapping, last_id,
                     numbered ? LCH_MAX(last_id, lch_field_max_id(numbered)) : last_id};
    LCH_TRY(number_children(&work, &layout->schema, &layout->physical, numbered, &numbering->names,
                            err));
    numbering->last_field_id = work.last_id;
    return LOCHAN_OK;
}

static lochan_status read_partitions(lch_arena *arena, lch_delta_layout *layout,
                                     lochan_error *err) {
    const lch_delta_metadata *metadata = layout->metadata;
    lch_spec *spec = &layout->spec;
    if (metadata->partition_count > LCH_MAX_PARTITION_FIELDS)
        return lch_fail(err, LOCHAN_UNSUPPORTED, "it has over %d partition columns",
                        LCH_MAX_PARTITION_FIELDS);
    LCH_NEW(arena, spec->fields, 2 * metadata->partition_count); /* room for derived ones */
    for (; spec->count < metadata->partition_count; spec->count++) {
        const char *name = metadata->partition_columns[spec->count];
        int index = lch_field_child(&layout->schema, name);
        if (index < 0 || lch_is_nested(layout->schema.children[index].type))
            return lch_fail(err, LOCHAN_CORRUPT,
                            "the partition column '%.*s' is not a plain column of the schema",
                            LCH_SHOW(lch_span_of(name)));
        const lch_field *column = &layout->schema.children[index];
        spec->fields[spec->count] =
            (lch_partition_field){.source_id = column->id,
                                  .name = layout->physical.children[index].name,
                                  .type = column->type};
    }
    LCH_TRY(lch_derive_fields(arena, &layout->schema, spec, &layout->derivations, err));
    for (size_t i = 0; i < spec->count; i++)
        spec->fields[i].id = FIRST_PARTITION_ID + (int32_t)i;
    return LOCHAN_OK;
}

static bool same_fields(const lch_spec *a, const lch_spec *b) {
    bool same = a->count == b->count;
    for (size_t i = 0; same && i < a->count; i++) {
        const lch_partition_field *left = &a->fields[i], *right = &b->fields[i];
        same = left->source_id == right->source_id && lch_type_equal(left->type, right->type) &&
               left->transform.kind == right->transform.kind &&
               left->transform.width == right->transform.width;
    }
    return same;
}

static lochan_status number_spec(lch_arena *arena, lch_delta_layout *layout,
                                 lch_delta_numbering *numbering, lochan_error *err) {
    size_t index = 0;
    while (index < numbering->spec_count && !same_fields(&numbering->specs[index], &layout->spec))
        index++;
    layout->spec.id = (int32_t)index;
    lch_spec *specs, named = layout->spec;
    LCH_NEED(named.fields =
                 lch_arena_copy(arena, named.fields, named.count * sizeof *named.fields));
    for (size_t i = 0; i < layout->metadata->partition_count; i++)
        named.fields[i].name = lch_field_by_id(&layout->schema, named.fields[i].source_id)->name;
    LCH_NEW(arena, specs, numbering->spec_count + 1);
    if (numbering->spec_count)
        memcpy(specs, numbering->specs, numbering->spec_count * sizeof *specs);
    specs[index] = named;
    numbering->specs = specs;
    numbering->spec_count = LCH_MAX(numbering->spec_count, index + 1);
    return LOCHAN_OK;
}

/* Files hold neither partition columns nor void ones. */
static lochan_status choose_stored(lch_arena *arena, lch_delta_layout *layout, lochan_error *err) {
    lch_field *stored = &layout->stored;
    *stored = (lch_field){.name = layout->physical.name, .type = LCH_TYPE(LCH_STRUCT)};
    LCH_NEW(arena, stored->children, layout->physical.child_count);
    for (size_t i = 0; i < layout->physical.child_count; i++) {
        const lch_field *column = &layout->schema.children[i];
        if (column->type.kind == LCH_NULL || lch_delta_partition_index(layout, column->id) >= 0)
            continue;
        stored->children[stored->child_count] = layout->physical.children[i];
        stored->children[stored->child_count++].ordinal = (int32_t)i;
    }
    return LOCHAN_OK;
}

static lochan_status read_properties(lch_arena *arena, lch_delta_layout *layout,
                                     lochan_error *err) {
    const lch_options *properties = &layout->metadata->configuration;
    const size_t prefix = strlen(LCH_DELTA_CONSTRAINT);
    for (size_t i = 0; i < properties->count; i++) {
        lch_option property = properties->items[i];
        LCH_PUSH(arena, layout->properties.items, layout->properties.count, property);
        if (strlen(property.key) > prefix &&
            lch_span_is((lch_span){property.key, prefix}, LCH_DELTA_CONSTRAINT))
            LCH_PUSH(arena, layout->constraints, layout->constraint_count,
                     (lch_constraint){property.key + prefix, property.value});
    }
    const char *comment = layout->metadata->description;
    return comment ? lch_options_set(&layout->properties, arena, "comment", comment, err)
                   : LOCHAN_OK;
}

lochan_status lch_delta_layout_new(lch_arena *arena, const lch_delta_metadata *metadata,
                                   lch_delta_mapping mapping, const lch_field *numbered,
                                   lch_delta_numbering *numbering, const lch_delta_layout **out,
                                   lochan_error *err) {
    lch_delta_layout *layout;
    LCH_NEW(arena, layout, 1);
    *layout = (lch_delta_layout){metadata, mapping, .number = numbering->layout_count++};
    LCH_TRY(lch_delta_schema_read(arena, layout, err));
    LCH_TRY(number_fields(arena, layout, numbered, numbering, err));
    LCH_TRY(read_partitions(arena, layout, err));
    LCH_TRY(number_spec(arena, layout, numbering, err));
    LCH_TRY(choose_stored(arena, layout, err));
    *out = layout;
    return read_properties(arena, layout, err);
}

lochan_status lch_delta_numbering_copy(lch_arena *arena, const lch_delta_numbering *from,
                                       lch_delta_numbering *out, lochan_error *err) {
    lch_spec *specs;
    LCH_NEW(arena, specs, from->spec_count);
    *out = *from;
    out->specs = specs;
    for (size_t i = 0; i < from->spec_count; i++) {
        specs[i] = from->specs[i];
        LCH_NEW(arena, specs[i].fields, specs[i].count);
        for (size_t j = 0; j < specs[i].count; j++) {
            lch_partition_field *field = &specs[i].fields[j];
            *field = from->specs[i].fields[j];
            LCH_NEED(field->name = lch_arena_string(arena, field->name));
        }
    }
    return lch_field_copy(arena, &from->names, &out->names, err);
}

static bool sum_path(const lch_field *parent, int32_t id, uint32_t *sum) {
    for (size_t i = 0; i < parent->child_count; i++) {
        const lch_field *child = &parent->children[i];
        if (child->id == id || sum_path(child, id, sum)) {
            *sum = *sum * 31 + lch_crc32(lch_span_of(child->name));
            return true;
        }
    }
    return false;
}

int32_t lch_delta_lasting_id(const lch_table *table, int32_t id) {
    uint32_t sum = 0;
    sum_path(table->name_mapping, id, &sum);
    return (int32_t)(sum & INT32_MAX);
}
