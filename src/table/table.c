#include "table/table.h"

static bool copy_string(lch_arena *arena, const char *from, const char **to) {
    return !from || (*to = lch_arena_string(arena, from));
}

lochan_status lch_table_new(const struct lch_format *format, const lch_address *address,
                            lch_table **out, lochan_error *err) {
    static _Atomic uint64_t made;
    lch_table *table;
    LCH_NEED(table = lch_alloc_zeroed(1, sizeof *table));
    table->serial = ++made;
    table->format = format;
    table->address.catalog = address->catalog;
    atomic_init(&table->references, 1);
    lch_arena *arena = &table->arena;
    if (copy_string(arena, address->namespace, &table->address.namespace) &&
        copy_string(arena, address->name, &table->address.name) &&
        copy_string(arena, address->path, &table->address.path))
        table->label = address->name
                           ? lch_arena_printf(arena, "%s.%s", address->namespace, address->name)
                           : table->address.path;
    if (!table->label) {
        lch_table_release(table);
        return lch_no_memory(err);
    }
    *out = table;
    return LOCHAN_OK;
}

lch_table *lch_table_retain(const lch_table *table) {
    lch_table *shared = (lch_table *)table;
    shared->references++;
    return shared;
}

void lch_table_release(lch_table *table) {
    if (table && --table->references == 0) {
        lch_arena_free(&table->arena);
        lch_free(table);
    }
}

static void release_deferred(void *table) {
    lch_table_release(table);
}

lochan_status lch_table_defer(lch_arena *arena, lch_table *table, lochan_error *err) {
    return LCH_GOT(lch_arena_defer(arena, release_deferred, table));
}

const lch_spec *lch_table_spec(const lch_table *table, int32_t id) {
    for (size_t i = 0; i < table->spec_count; i++)
        if (table->specs[i].id == id)
            return &table->specs[i];
    return NULL;
}

const lch_version *lch_table_version(const lch_table *table, int64_t id) {
    for (size_t i = table->version_count; i-- > 0;)
        if (table->versions[i].id == id)
            return &table->versions[i];
    return NULL;
}

const lch_ref *lch_table_ref(const lch_table *table, const char *name) {
    for (size_t i = 0; i < table->ref_count; i++)
        if (strcmp(table->refs[i].name, name) == 0)
            return &table->refs[i];
    return NULL;
}

size_t lch_partition_width(const lch_table *table) {
    size_t width = 0;
    for (size_t i = 0; i < table->spec->count; i++)
        width += lch_partition_is_listed(&table->spec->fields[i]);
    return width;
}

const char *lch_partition_suffix(lch_transform_kind kind) {
    static const char *const suffixes[LCH_UNKNOWN_TRANSFORM + 1] = {
        [LCH_YEAR] = "_year", [LCH_MONTH] = "_month",   [LCH_DAY] = "_day",
        [LCH_HOUR] = "_hour", [LCH_BUCKET] = "_bucket", [LCH_TRUNCATE] = "_trunc",
        [LCH_VOID] = "_null"};
    return suffixes[kind] ? suffixes[kind] : "";
}

void lch_partition_field_format(lch_buffer *out, const lch_field *schema,
                                const lch_partition_field *field) {
    lch_transform transform = field->transform;
    if (transform.kind == LCH_BUCKET || transform.kind == LCH_TRUNCATE) {
        lch_buffer_printf(out, "%s(%d, ", transform.kind == LCH_BUCKET ? "bucket" : "truncate",
                          transform.width);
    } else if (transform.kind != LCH_IDENTITY) {
        lch_transform_format(out, transform);
        lch_buffer_byte(out, '(');
    }
    if (lch_field_by_id(schema, field->source_id))
        lch_field_format_path(out, schema, field->source_id);
    else
        lch_buffer_printf(out, "<dropped column %d>", lch_id_to_stored(field->source_id));
    lch_buffer_string(out, transform.kind == LCH_IDENTITY ? "" : ")");
}

void lch_spec_format(lch_buffer *out, const lch_field *schema, const lch_spec *spec) {
    const char *separator = "";
    for (size_t i = 0; i < spec->count; i++) {
        if (!lch_partition_is_listed(&spec->fields[i]))
            continue;
        lch_buffer_string(out, separator);
        lch_partition_field_format(out, schema, &spec->fields[i]);
        separator = ", ";
    }
}
