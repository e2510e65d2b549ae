#include "format/hudi/settings.h"

#include "base/system.h"
#include "codec/compression.h"
#include "format/hudi/properties.h"
#include "format/hudi/schema.h"
#include "format/hudi/schema_write.h"
#include "storage/storage.h"

#include <inttypes.h>
#include <stdio.h>

#define WRITE "hoodie.datasource.write."
#define DATABASE "hoodie.database.name"
#define GENERATOR_CLASS "hoodie.table.keygenerator.class"
#define PAYLOAD_CLASS "hoodie.compaction.payload.class"
#define MODEL "org.apache.hudi.common.model."
#define KEYGEN "org.apache.hudi.keygen."

static const lch_option other_names[] = {
    {"type", LCH_HUDI_TYPE},
    {WRITE "table.type", LCH_HUDI_TYPE},
    {"primaryKey", LCH_HUDI_KEYS},
    {WRITE "recordkey.field", LCH_HUDI_KEYS},
    {"preCombineField", LCH_HUDI_ORDERING},
    {"orderingFields", LCH_HUDI_ORDERING},
    {WRITE "precombine.field", LCH_HUDI_ORDERING},
    {"hoodie.table.precombine.field", LCH_HUDI_ORDERING},
    {LCH_HUDI_PARTITION_OPTION, LCH_HUDI_PARTITION_FIELDS},
    {WRITE "table.name", LCH_HUDI_NAME},
    {WRITE "keygenerator.class", GENERATOR_CLASS},
    {WRITE "keygenerator.type", LCH_HUDI_GENERATOR},
    {"payloadClass", PAYLOAD_CLASS},
    {WRITE "payload.class", PAYLOAD_CLASS},
    {"recordMergeMode", LCH_HUDI_MERGE_MODE},
    {"hoodie.write.record.merge.mode", LCH_HUDI_MERGE_MODE},
    {"hoodie.write.table.version", "hoodie.table.version"},
};

/* Values that are stored in another way, or with no stored key, not at all. */
static const struct {
    lch_option given, stored;
} other_values[] = {
    {{LCH_HUDI_TYPE, "cow"}, {LCH_HUDI_TYPE, "COPY_ON_WRITE"}},
    {{LCH_HUDI_TYPE, "copy_on_write"}, {LCH_HUDI_TYPE, "COPY_ON_WRITE"}},
    {{LCH_HUDI_TYPE, "mor"}, {LCH_HUDI_TYPE, "MERGE_ON_READ"}},
    {{LCH_HUDI_TYPE, "merge_on_read"}, {LCH_HUDI_TYPE, "MERGE_ON_READ"}},
    {{LCH_HUDI_MERGE_MODE, "event_time_ordering"}, {LCH_HUDI_MERGE_MODE, "EVENT_TIME_ORDERING"}},
    {{LCH_HUDI_MERGE_MODE, "commit_time_ordering"}, {LCH_HUDI_MERGE_MODE, "COMMIT_TIME_ORDERING"}},
    {{PAYLOAD_CLASS, MODEL "DefaultHoodieRecordPayload"},
     {LCH_HUDI_MERGE_MODE, "EVENT_TIME_ORDERING"}},
    {{PAYLOAD_CLASS, MODEL "OverwriteWithLatestAvroPayload"},
     {LCH_HUDI_MERGE_MODE, "COMMIT_TIME_ORDERING"}},
    {{GENERATOR_CLASS, KEYGEN "SimpleKeyGenerator"}, {LCH_HUDI_GENERATOR, "SIMPLE"}},
    {{GENERATOR_CLASS, KEYGEN "ComplexKeyGenerator"}, {LCH_HUDI_GENERATOR, "COMPLEX"}},
    {{GENERATOR_CLASS, KEYGEN "NonpartitionedKeyGenerator"}, {LCH_HUDI_GENERATOR, "NON_PARTITION"}},
    {{GENERATOR_CLASS, KEYGEN "TimestampBasedKeyGenerator"}, {LCH_HUDI_GENERATOR, "TIMESTAMP"}},
    {{GENERATOR_CLASS, KEYGEN "CustomKeyGenerator"}, {LCH_HUDI_GENERATOR, "CUSTOM"}},
    {{LCH_HUDI_HIVE_STYLE, "true"}, {LCH_HUDI_HIVE_STYLE, "true"}},
    {{LCH_HUDI_HIVE_STYLE, "false"}, {LCH_HUDI_HIVE_STYLE, "false"}},
    {{LCH_HUDI_URL_ENCODE, "true"}, {LCH_HUDI_URL_ENCODE, "true"}},
    {{LCH_HUDI_URL_ENCODE, "false"}, {LCH_HUDI_URL_ENCODE, "false"}},
    {{WRITE "operation", "upsert"}},
    {{WRITE "operation", "insert"}},
    {{WRITE "operation", "bulk_insert"}},
};

/* A key of `other_values` takes no value but those. */
static lochan_status translate(lch_option *option, lochan_error *err) {
    const char *given = option->key;
    char choices[400] = "";
    for (size_t i = 0; i < LCH_COUNT(other_names); i++)
        if (lch_span_is(lch_span_of(given), other_names[i].key))
            option->key = other_names[i].value;
    for (size_t i = 0; i < LCH_COUNT(other_values); i++) {
        if (strcmp(option->key, other_values[i].given.key) != 0)
            continue;
        if (lch_span_is(lch_span_of(option->value), other_values[i].given.value)) {
            *option = other_values[i].stored;
            return LOCHAN_OK;
        }
        size_t size = strlen(choices);
        snprintf(choices + size, sizeof choices - size, "%s%s", size ? ", " : "",
                 other_values[i].given.value);
    }
    return *choices ? lch_fail(err, LOCHAN_INVALID, "%s cannot be '%s': it must be one of %s",
                               given, option->value, choices)
                    : LOCHAN_OK;
}

/* Spark does not trim the items of every list. */
static const char *without_spaces(lch_arena *arena, const char *text) {
    char *copy = lch_arena_string(arena, text), *end = copy;
    for (; copy && *text; text++)
        if (*text != ' ')
            *end++ = *text;
    if (copy)
        *end = '\0';
    return copy;
}

lochan_status lch_hudi_take_options(lch_arena *arena, const lch_options *given,
                                    lch_options *properties, lochan_error *err) {
    lch_options taken = {0};
    for (size_t i = 0; i < given->count; i++) {
        lch_option option = given->items[i];
        LCH_TRY(translate(&option, err));
        if (!option.key)
            continue;
        if (lch_starts_with(option.key, "hoodie.table.") && lch_ends_with(option.key, ".fields"))
            LCH_NEED(option.value = without_spaces(arena, option.value));
        const char *earlier = lch_options_get(&taken, option.key, option.value);
        if (strcmp(earlier, option.value) != 0)
            return lch_fail(err, LOCHAN_INVALID,
                            "%s is '%s', but another option for the same setting is '%s'",
                            given->items[i].key, option.value, earlier);
        LCH_TRY(lch_options_set(&taken, arena, option.key, option.value, err));
    }
    return lch_options_set_all(properties, arena, &taken, err);
}

typedef struct {
    lch_arena *arena;
    const lch_table_definition *definition;
    lch_options *properties;
} creation;

static const char *get(const creation *self, const char *key) {
    return lch_options_get(self->properties, key, "");
}

static lochan_status set(creation *self, const char *key, const char *value, lochan_error *err) {
    LCH_NEED(value);
    return lch_options_set(self->properties, self->arena, key, value, err);
}

static lochan_status suggest(creation *self, const char *key, const char *value,
                             lochan_error *err) {
    return *get(self, key) ? LOCHAN_OK : set(self, key, value, err);
}

/* For what follows from the definition, which an option may only repeat. */
static lochan_status insist(creation *self, const char *key, const char *value, lochan_error *err) {
    LCH_NEED(value);
    if (*get(self, key) && !lch_span_is(lch_span_of(get(self, key)), value))
        return lch_fail(err, LOCHAN_INVALID, "%s is '%s', but this table needs '%s': leave it out",
                        key, get(self, key), value);
    return set(self, key, value, err);
}

static lochan_status take_keys(creation *self, lochan_error *err) {
    lch_buffer names = {0};
    for (size_t i = 0; i < self->definition->key_count; i++)
        lch_buffer_printf(&names, "%s%s", i ? "," : "", self->definition->keys[i]);
    return self->definition->key_count
               ? insist(self, LCH_HUDI_KEYS, lch_buffer_finish(&names, self->arena), err)
               : LOCHAN_OK;
}

/* Spark matches the names in a list exactly, so they get their columns' case. */
static lochan_status respell(creation *self, const char *key, lochan_error *err) {
    const lch_field *schema = self->definition->schema;
    char *list;
    LCH_NEED(list = lch_arena_string(self->arena, get(self, key)));
    for (char *at = list; *at; at += *at == ',') {
        const char *name = lch_arena_text(self->arena, (lch_span){at, strcspn(at, ",:")});
        const lch_field *field;
        LCH_NEED(name);
        LCH_TRY(lch_hudi_find_leaf(self->arena, schema, name, &field, err));
        if (!field)
            return lch_fail(err, LOCHAN_INVALID,
                            "%s names '%s', but the table has no such column of single values", key,
                            name);
        memcpy(at + strlen(name) - strlen(field->name), field->name, strlen(field->name));
        at += strcspn(at, ",");
    }
    if (!*list)
        lch_options_remove(self->properties, key);
    return *list ? set(self, key, list, err) : LOCHAN_OK;
}

/* Spark casts the name of the folder to compare it, so that is the start of a timestamp. */
static lochan_status cut_by_time(creation *self, const lch_partition_field *field,
                                 lochan_error *err) {
    static const char *const patterns[] = {"yyyy", "yyyy-MM", "yyyy-MM-dd", "yyyy-MM-dd HH"};
    const lch_field *source = lch_field_by_id(self->definition->schema, field->source_id);
    bool is_date = source->type.kind == LCH_DATE;
    LCH_TRY(insist(self, LCH_HUDI_TIME_BASED "timestamp.type",
                   is_date ? "SCALAR" : "EPOCHMICROSECONDS", err));
    if (is_date)
        LCH_TRY(insist(self, LCH_HUDI_TIME_BASED "timestamp.scalar.time.unit", "days", err));
    LCH_TRY(insist(self, LCH_HUDI_TIME_BASED "timezone", "UTC", err));
    return suggest(self, LCH_HUDI_TIME_BASED "output.dateformat",
                   patterns[field->transform.kind - LCH_YEAR], err);
}

static lochan_status take_spec(creation *self, lochan_error *err) {
    const lch_spec *spec = &self->definition->spec;
    const lch_partition_field *timed = NULL;
    for (const lch_partition_field *next = spec->fields; next < spec->fields + spec->count;
         next++) {
        lch_transform_kind kind = next->transform.kind;
        if (kind > LCH_HOUR || (kind != LCH_IDENTITY && timed))
            return lch_fail(err, LOCHAN_UNSUPPORTED,
                            "Hudi partitions by columns, and by at most one year(), month(), day() "
                            "or hour(). For another transform, add a column that holds its value");
        timed = kind == LCH_IDENTITY ? timed : next;
    }
    if (timed) {
        bool is_alone = spec->count == 1 && !strchr(get(self, LCH_HUDI_KEYS), ',');
        LCH_TRY(cut_by_time(self, timed, err));
        LCH_TRY(suggest(self, LCH_HUDI_GENERATOR, is_alone ? "TIMESTAMP" : "CUSTOM", err));
    }
    lch_buffer names = {0};
    for (size_t i = 0; i < spec->count; i++) {
        const lch_field *field = self->definition->schema;
        lch_field_path path = {0};
        lch_field_locate(field, spec->fields[i].source_id, &path);
        for (size_t k = 0; k < path.depth; k++) {
            field = &field->children[path.steps[k]];
            lch_buffer_printf(&names, "%s%s", k ? "." : i ? "," : "", field->name);
        }
        if (strcmp(get(self, LCH_HUDI_GENERATOR), "CUSTOM") == 0)
            lch_buffer_string(&names, &spec->fields[i] == timed ? ":TIMESTAMP" : ":SIMPLE");
    }
    return insist(self, LCH_HUDI_PARTITION_FIELDS, lch_buffer_finish(&names, self->arena), err);
}

static lochan_status choose_generator(creation *self, lochan_error *err) {
    const char *fields = get(self, LCH_HUDI_PARTITION_FIELDS);
    const char *chosen = get(self, LCH_HUDI_GENERATOR);
    bool is_complex = strchr(fields, ',') || strchr(get(self, LCH_HUDI_KEYS), ',');
    if (strcmp(chosen, "COMPLEX") == 0 || (*fields && strcmp(chosen, "CUSTOM") == 0) ||
        (*fields && !is_complex && strcmp(chosen, "TIMESTAMP") == 0))
        return LOCHAN_OK;
    return insist(self, LCH_HUDI_GENERATOR,
                  !*fields     ? "NON_PARTITION"
                  : is_complex ? "COMPLEX"
                               : "SIMPLE",
                  err);
}

static lochan_status name_table(creation *self, const lch_address *address, lochan_error *err) {
    const char *name = address->name ? address->name : lch_path_name(self->definition->location);
    const char *schema, *full_name;
    char id[LCH_UUID_TEXT];
    lch_uuid_new(id);
    LCH_TRY(set(self, LCH_HUDI_TABLE_ID, id, err));
    LCH_TRY(suggest(self, LCH_HUDI_NAME, name, err));
    LCH_NEED(full_name = lch_arena_printf(self->arena, "%s.%s", get(self, DATABASE),
                                          get(self, LCH_HUDI_NAME)));
    LCH_TRY(set(self, "hoodie.table.checksum",
                lch_arena_printf(self->arena, "%" PRIu32, lch_crc32(lch_span_of(full_name))), err));
    LCH_TRY(lch_hudi_write_schema(self->arena, get(self, LCH_HUDI_NAME), self->definition->schema,
                                  false, &schema, err));
    return set(self, LCH_HUDI_CREATE_SCHEMA, schema, err);
}

lochan_status lch_hudi_new_properties(lch_arena *arena, const lch_address *address,
                                      const lch_table_definition *definition, lch_options *out,
                                      lochan_error *err) {
    static const lch_option always[] = {{"hoodie.table.version", "9"},
                                        {"hoodie.table.initial.version", "9"},
                                        {"hoodie.timeline.layout.version", "2"},
                                        {"hoodie.timeline.path", "timeline"},
                                        {"hoodie.timeline.history.path", "history"},
                                        {WRITE "drop.partition.columns", "false"}};
    static const lch_option usual[] = {{LCH_HUDI_TYPE, "COPY_ON_WRITE"},
                                       {"hoodie.table.timeline.timezone", "UTC"},
                                       {LCH_HUDI_URL_ENCODE, "true"}};
    creation self = {arena, definition, out};
    LCH_TRY(lch_hudi_take_options(arena, &definition->properties, out, err));
    for (size_t i = 0; i < LCH_COUNT(always); i++)
        LCH_TRY(insist(&self, always[i].key, always[i].value, err));
    for (size_t i = 0; i < LCH_COUNT(usual); i++)
        LCH_TRY(suggest(&self, usual[i].key, usual[i].value, err));
    LCH_TRY(take_keys(&self, err));
    LCH_TRY(respell(&self, LCH_HUDI_KEYS, err));
    LCH_TRY(respell(&self, LCH_HUDI_ORDERING, err));
    LCH_TRY(definition->spec.count ? take_spec(&self, err)
                                   : respell(&self, LCH_HUDI_PARTITION_FIELDS, err));
    LCH_TRY(choose_generator(&self, err));
    /* Under the timestamp generator, Spark would take "ts=" for part of the value. */
    bool is_timed = strcmp(get(&self, LCH_HUDI_GENERATOR), "TIMESTAMP") == 0;
    LCH_TRY(suggest(&self, LCH_HUDI_HIVE_STYLE, is_timed ? "false" : "true", err));
    LCH_TRY(suggest(&self, LCH_HUDI_MERGE_MODE,
                    *get(&self, LCH_HUDI_ORDERING) ? "EVENT_TIME_ORDERING" : "COMMIT_TIME_ORDERING",
                    err));
    return name_table(&self, address, err);
}

static bool is_fixed(const char *key) {
    static const char *const prefixes[] = {
        "hoodie.table.",     "hoodie.timeline.",  "hoodie.record.merge.", LCH_HUDI_TIME_BASED,
        LCH_HUDI_HIVE_STYLE, LCH_HUDI_URL_ENCODE, LCH_HUDI_TABLE_ID,      DATABASE};
    for (size_t i = 0; i < LCH_COUNT(prefixes); i++)
        if (lch_starts_with(key, prefixes[i]))
            return true;
    return false;
}

lochan_status lch_hudi_check_fixed(const lch_table *table, const lch_options *properties,
                                   lochan_error *err) {
    const lch_options *sides[] = {&table->properties, properties};
    for (size_t side = 0; side < 2; side++) {
        for (size_t i = 0; i < sides[side]->count; i++) {
            const lch_option *option = &sides[side]->items[i];
            if (is_fixed(option->key) &&
                strcmp(option->value, lch_options_get(sides[!side], option->key, "")) != 0)
                return lch_fail(
                    err, LOCHAN_UNSUPPORTED,
                    "%s of the Hudi table %s is '%s' for good. Copy the rows into a new "
                    "table with CREATE TABLE ... AS SELECT, or drop this one first",
                    option->key, table->label, lch_hudi_property(table, option->key));
        }
    }
    return LOCHAN_OK;
}
