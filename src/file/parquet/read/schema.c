/* Turns the footer's flat list of elements into fields, by the rules of LogicalTypes.md. */
#include "file/parquet/read/metadata.h"

#include "column/limits.h"

typedef struct {
    lch_parquet_file *file;
    const lch_schema_element *next, *end;
} schema_walk;

/* What a field inherits. */
typedef struct {
    lch_nesting nesting;
    int depth;
} surroundings;

static lochan_status take_element(schema_walk *walk, const lch_schema_element **out,
                                  lochan_error *err) {
    const lch_schema_element *element = walk->next;
    if (element == walk->end || element->child_count < 0 ||
        element->child_count >= walk->end - element ||
        (uint32_t)element->repetition > LCH_REPETITION_REPEATED)
        return lch_parquet_damaged(err, "its schema is not a tree");
    if (!lch_utf8_valid(element->name) || memchr(element->name.data, 0, element->name.size))
        return lch_parquet_damaged(err, "a column's name is not text");
    *out = walk->next++;
    return lch_check_column_count((size_t)element->child_count, err);
}

static bool is_group(const lch_schema_element *element) {
    return element->child_count > 0 || element->physical == LCH_NO_PHYSICAL;
}

static bool is_repeated(const lch_schema_element *element) {
    return element->repetition == LCH_REPETITION_REPEATED;
}

static bool is_list(const lch_schema_element *element) {
    return element->logical == LCH_LOGICAL_LIST || element->converted == LCH_CONVERTED_LIST;
}

static bool is_map(const lch_schema_element *element) {
    return element->logical == LCH_LOGICAL_MAP || element->converted == LCH_CONVERTED_MAP ||
           element->converted == LCH_CONVERTED_MAP_KEY_VALUE;
}

/* Whether the repeated group in a list only wraps the element, as in the three-level form. */
static bool wraps_element(const schema_walk *walk, const lch_schema_element *list,
                          const lch_schema_element *repeated) {
    lch_span name = repeated->name, suffix = lch_span_of("_tuple");
    bool is_tuple = name.size == list->name.size + suffix.size &&
                    memcmp(name.data, list->name.data, list->name.size) == 0 &&
                    memcmp(name.data + list->name.size, suffix.data, suffix.size) == 0;
    return repeated->child_count == 1 && !is_repeated(walk->next) && !is_tuple &&
           !lch_span_equal(name, lch_span_of("array"));
}

/* A group without leaves holds no data, and neither does a list of such groups. */
static bool is_hollow(const lch_field *field) {
    return lch_is_nested(field->type) && field->child_count == 0;
}

static lochan_status add_node(schema_walk *walk, surroundings *around, lch_field *field,
                              lochan_error *err) {
    if (++around->depth >= LCH_MAX_DEPTH)
        return lch_fail(err, LOCHAN_UNSUPPORTED, "columns are nested more than %d deep",
                        LCH_MAX_DEPTH);
    lch_parquet_file *file = walk->file;
    field->ordinal = (int32_t)file->node_count;
    LCH_PUSH(&file->arena, file->nodes, file->node_count,
             (lch_stored_node){around->nesting, file->leaf_count});
    return LOCHAN_OK;
}

static lochan_status add_leaf(schema_walk *walk, const lch_schema_element *element,
                              surroundings around, lch_field *field, lochan_error *err) {
    lch_parquet_file *file = walk->file;
    lch_stored_leaf leaf = {
        .nesting = around.nesting,
        .has_optional_parent = around.nesting.defined > !field->required,
    };
    LCH_TRY(lch_parquet_type_leaf(&file->footer, element, &leaf, err));
    if (file->leaf_count < file->footer.order_count)
        leaf.order = file->footer.orders[file->leaf_count];
    field->type = leaf.type;
    field->required &= leaf.type.kind != LCH_NULL;
    LCH_PUSH(&file->arena, file->leaves, file->leaf_count, leaf);
    return LOCHAN_OK;
}

static lochan_status add_field(schema_walk *walk, surroundings around, lch_field *field,
                               lochan_error *err);
static lochan_status add_content(schema_walk *walk, const lch_schema_element *element,
                                 surroundings around, lch_field *field, lochan_error *err);

static lochan_status add_members(schema_walk *walk, const lch_schema_element *group,
                                 surroundings around, lch_field *field, lochan_error *err) {
    field->type = LCH_TYPE(LCH_STRUCT);
    LCH_NEW(&walk->file->arena, field->children, (size_t)group->child_count);
    for (int32_t i = 0; i < group->child_count; i++) {
        lch_field *child = &field->children[field->child_count];
        LCH_TRY(add_field(walk, around, child, err));
        field->child_count += !is_hollow(child);
    }
    return LOCHAN_OK;
}

/* Makes `field` a list or a map, and steps inside it. */
static lochan_status begin_collection(schema_walk *walk, lch_kind kind, surroundings *around,
                                      lch_field *field, lochan_error *err) {
    field->type = LCH_TYPE(kind);
    field->child_count = 1;
    around->nesting.repetition++;
    around->nesting.slot = ++around->nesting.defined;
    LCH_NEW(&walk->file->arena, field->children, 1);
    field->children->required = true;
    return LOCHAN_OK;
}

/* A list whose elements are `repeated` itself, or else its only child. */
static lochan_status add_list(schema_walk *walk, const lch_schema_element *repeated, bool wrapped,
                              surroundings around, lch_field *field, lochan_error *err) {
    LCH_TRY(begin_collection(walk, LCH_LIST, &around, field, err));
    lch_field *element = field->children;
    LCH_TRY(wrapped ? add_field(walk, around, element, err)
                    : add_content(walk, repeated, around, element, err));
    element->name = "element";
    field->child_count = !is_hollow(element);
    return LOCHAN_OK;
}

static lochan_status add_map(schema_walk *walk, const lch_schema_element *repeated,
                             surroundings around, lch_field *field, lochan_error *err) {
    LCH_TRY(begin_collection(walk, LCH_MAP, &around, field, err));
    lch_field *entries = field->children;
    entries->name = "entries";
    LCH_TRY(add_node(walk, &around, entries, err));
    LCH_TRY(add_members(walk, repeated, around, entries, err));
    if (entries->child_count != 2)
        return lch_fail(err, LOCHAN_UNSUPPORTED, "a map holds a struct without fields");
    entries->children[0].name = "key";
    entries->children[0].required = true; /* some writers call it optional */
    entries->children[1].name = "value";
    return LOCHAN_OK;
}

/* Fills in a field's type, once its element's repetition is accounted for. */
static lochan_status add_content(schema_walk *walk, const lch_schema_element *element,
                                 surroundings around, lch_field *field, lochan_error *err) {
    LCH_TRY(add_node(walk, &around, field, err));
    if (!is_group(element))
        return add_leaf(walk, element, around, field, err);
    if (!(is_list(element) || is_map(element)) || element->child_count != 1 ||
        !is_repeated(walk->next))
        return add_members(walk, element, around, field, err);

    const lch_schema_element *repeated;
    LCH_TRY(take_element(walk, &repeated, err));
    if (is_map(element) && repeated->child_count == 2)
        return add_map(walk, repeated, around, field, err);
    /* A map without values is a list of its keys. */
    bool wrapped = wraps_element(walk, element, repeated);
    LCH_TRY(add_list(walk, repeated, wrapped, around, field, err));
    if (!wrapped)
        field->children->id = repeated->id;
    return LOCHAN_OK;
}

static lochan_status add_field(schema_walk *walk, surroundings around, lch_field *field,
                               lochan_error *err) {
    const lch_schema_element *element;
    LCH_TRY(take_element(walk, &element, err));
    *field = (lch_field){
        .name = lch_arena_text(&walk->file->arena, element->name),
        .required = element->repetition != LCH_REPETITION_OPTIONAL,
        .id = element->id,
    };
    LCH_NEED(field->name);
    around.nesting.defined += !field->required;
    if (!is_repeated(element))
        return add_content(walk, element, around, field, err);
    LCH_TRY(add_node(walk, &around, field, err));
    return add_list(walk, element, false, around, field, err);
}

lochan_status lch_parquet_build_schema(lch_parquet_file *file, lochan_error *err) {
    const lch_schema_element *root = file->footer.elements;
    schema_walk walk = {file, root + 1, root + file->footer.element_count};
    if (root->child_count < 0 || root->child_count > walk.end - walk.next)
        return lch_parquet_damaged(err, "its schema is not a tree");
    LCH_TRY(lch_check_column_count((size_t)root->child_count, err));
    surroundings around = {0};
    file->schema = (lch_field){.name = "", .required = true};
    LCH_TRY(add_node(&walk, &around, &file->schema, err));
    LCH_TRY(add_members(&walk, root, around, &file->schema, err));
    return walk.next == walk.end ? LOCHAN_OK : lch_parquet_damaged(err, "its schema is not a tree");
}
