#include "format/hudi/schema_write.h"

#include "codec/json.h"
#include "file/avro/schema.h"
#include "format/hudi/schema.h"
#include "table/spark_types.h"

#define DIGITS "0123456789"
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_" DIGITS

lochan_status lch_hudi_stored_type(lch_type *type, lochan_error *err) {
    LCH_TRY(lch_nearest_spark_type("Hudi", type, err));
    if (type->kind == LCH_INT8 || type->kind == LCH_INT16)
        *type = LCH_TYPE(LCH_INT32);
    return lch_need_microseconds("Hudi", *type, err);
}

bool lch_hudi_widens(lch_type from, lch_type to) {
    return (from.kind == LCH_INT32 && to.kind == LCH_INT64) ||
           (from.kind == LCH_FLOAT && to.kind == LCH_DOUBLE);
}

static lochan_status check_field(const lch_field *field, bool is_named, lochan_error *err) {
    const char *name = field->name;
    if (is_named && (!*name || strchr(DIGITS, *name) || name[strspn(name, NAME_CHARACTERS)]))
        return lch_fail(err, LOCHAN_INVALID,
                        "Hudi cannot have a column named '%s': use letters, digits and _, with no "
                        "digit first",
                        name);
    if (lch_span_is(lch_span_of(name), "_hoodie_operation"))
        return lch_fail(err, LOCHAN_INVALID, "Hudi keeps the name %s for itself", name);
    if (field->type.kind == LCH_MAP && field->children->children->type.kind != LCH_STRING)
        return lch_fail(err, LOCHAN_UNSUPPORTED,
                        "Hudi cannot store the map %s: its keys must be of type STRING", name);
    if (field->initial_default.present || field->write_default.present)
        return lch_fail(err, LOCHAN_UNSUPPORTED, "Hudi cannot store the default of column %s",
                        name);
    return LOCHAN_OK;
}

lochan_status lch_hudi_check_columns(const lch_field *schema, const lch_field *before,
                                     lochan_error *err) {
    for (size_t i = 0; i < schema->child_count; i++) {
        const lch_field *field = &schema->children[i];
        int index = before ? lch_field_child(before, field->name) : LCH_NO_CHILD;
        LCH_TRY(check_field(field, index < 0 && schema->type.kind == LCH_STRUCT, err));
        LCH_TRY(lch_hudi_check_columns(field, index < 0 ? NULL : &before->children[index], err));
    }
    return LOCHAN_OK;
}

typedef struct {
    lch_buffer json;
    lch_buffer space; /* the namespace of the next named type */
    bool with_own_columns;
} writer;

static void put_type(writer *self, const lch_field *field, const char *name);

static void put_nullable(writer *self, const lch_field *field, const char *name) {
    lch_buffer_string(&self->json, field->required ? "" : "[\"null\",");
    put_type(self, field, name);
    lch_buffer_string(&self->json, field->required ? "" : "]");
}

static void put_name(writer *self, const char *kind, const char *name) {
    lch_buffer_printf(&self->json, "{\"type\":\"%s\"", kind);
    lch_json_put_text(&self->json, "name", name);
    lch_json_key(&self->json, "namespace");
    lch_json_quote(&self->json, lch_buffer_span(&self->space));
}

static void put_record(writer *self, const lch_field *record, const char *name, bool is_root) {
    lch_buffer *json = &self->json;
    size_t outer = self->space.size;
    put_name(self, "record", name);
    lch_buffer_printf(&self->space, ".%s", name);
    lch_buffer_string(json, ",\"fields\":[");
    for (size_t i = 0; i < record->child_count; i++) {
        const lch_field *field = &record->children[i];
        if (is_root && !self->with_own_columns && lch_hudi_is_own_column(field->name))
            continue;
        lch_json_comma(json);
        lch_buffer_byte(json, '{');
        lch_json_put_text(json, "name", field->name);
        lch_json_key(json, "type");
        put_nullable(self, field, field->name);
        if (field->comment)
            lch_json_put_text(json, "doc", field->comment);
        lch_buffer_string(json, field->required ? "}" : ",\"default\":null}");
    }
    lch_buffer_string(json, "]}");
    self->space.size = outer;
}

static void put_decimal(writer *self, lch_type type, const char *name) {
    size_t outer = self->space.size;
    lch_buffer_printf(&self->space, ".%s", name);
    put_name(self, "fixed", "fixed");
    self->space.size = outer;
    lch_buffer_printf(&self->json,
                      ",\"size\":%zu,\"logicalType\":\"decimal\",\"precision\":%d,\"scale\":%d}",
                      lch_decimal_size(type.precision), type.precision, type.scale);
}

static void put_type(writer *self, const lch_field *field, const char *name) {
    lch_kind kind = field->type.kind;
    if (kind == LCH_STRUCT) {
        put_record(self, field, name, false);
    } else if (kind == LCH_LIST || kind == LCH_MAP) {
        lch_buffer_string(&self->json, kind == LCH_LIST ? "{\"type\":\"array\",\"items\":"
                                                        : "{\"type\":\"map\",\"values\":");
        put_nullable(self, kind == LCH_LIST ? field->children : &field->children->children[1],
                     name);
        lch_buffer_byte(&self->json, '}');
    } else if (kind == LCH_DECIMAL) {
        put_decimal(self, field->type, name);
    } else if (kind == LCH_TIMESTAMP) {
        lch_buffer_printf(&self->json, "{\"type\":\"long\",\"logicalType\":\"%stimestamp-micros\"}",
                          field->type.zoned ? "" : "local-");
    } else {
        const char *plain = lch_avro_plain_type(kind);
        lch_buffer_string(&self->json, plain ? plain : "\"bytes\"");
    }
}

lochan_status lch_hudi_write_schema(lch_arena *arena, const char *table_name,
                                    const lch_field *schema, bool with_own_columns,
                                    const char **out, lochan_error *err) {
    char *name;
    LCH_NEED(name = lch_arena_printf(arena, "%s%s_record", strchr(DIGITS, *table_name) ? "_" : "",
                                     table_name));
    for (char *at = name; *(at += strspn(at, NAME_CHARACTERS));)
        *at = '_';
    writer self = {.with_own_columns = with_own_columns};
    lch_buffer_printf(&self.space, "hoodie.%.*s", (int)(strlen(name) - strlen("_record")), name);
    put_record(&self, schema, name, true);
    *out = lch_buffer_finish(&self.json, arena);
    bool whole = *out && !self.space.failed;
    lch_buffer_free(&self.space);
    return LCH_GOT(whole);
}
