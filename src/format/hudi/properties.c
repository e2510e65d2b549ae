#include "format/hudi/properties.h"

#include "storage/storage.h"

#include <strings.h>

#define MOST_PROPERTIES 10000 /* tables have a few dozen */

const char *lch_hudi_property(const lch_table *table, const char *key) {
    return lch_options_get(&table->properties, key, "");
}

bool lch_hudi_property_is(const lch_table *table, const char *key, const char *word) {
    return lch_span_is(lch_span_of(lch_hudi_property(table, key)), word);
}

lochan_status lch_hudi_property_list(lch_arena *arena, const lch_table *table, const char *key,
                                     const char ***items, size_t *count, lochan_error *err) {
    for (const char *at = lch_hudi_property(table, key); *at; at += *at == ',') {
        lch_span item = {at, strcspn(at, ",")};
        const char *text;
        at += item.size;
        LCH_NEED(text = lch_arena_text(arena, lch_span_trim(item)));
        if (*text)
            LCH_PUSH(arena, *items, *count, text);
    }
    return LOCHAN_OK;
}

/* The four digits of a \u escape, or -1. */
static int32_t code_unit(const char *at) {
    int32_t unit = 0;
    if (at[0] != '\\' || at[1] != 'u')
        return -1;
    for (int i = 2; i < 6; i++) {
        if (lch_hex_digit(at[i]) < 0)
            return -1;
        unit = unit * 16 + lch_hex_digit(at[i]);
    }
    return unit;
}

static void add_character(lch_buffer *out, int32_t code) {
    static const int leads[] = {0, 0xc0, 0xe0, 0xf0};
    int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    lch_buffer_byte(out, leads[more] | code >> (6 * more));
    while (more--)
        lch_buffer_byte(out, 0x80 | (code >> (6 * more) & 0x3f));
}

static const char *take_escape(const char *at, lch_buffer *out) {
    static const char letters[] = "tnrf", controls[] = "\t\n\r\f";
    int32_t unit = code_unit(at), low = unit >> 10 == 0x36 ? code_unit(at + 6) : -1;
    if (low >> 10 == 0x37) {
        add_character(out, 0x10000 + ((unit & 0x3ff) << 10) + (low & 0x3ff));
        return at + 12;
    }
    if (unit >= 0) {
        add_character(out, unit);
        return at + 6;
    }
    if (!*++at)
        return at;
    if (*at == '\r' || *at == '\n') { /* the line goes on */
        at += at[0] == '\r' && at[1] == '\n' ? 2 : 1;
        return at + strspn(at, " \t\f");
    }
    const char *letter = strchr(letters, *at);
    lch_buffer_byte(out, letter ? controls[letter - letters] : *at);
    return at + 1;
}

/* Java's properties are Latin-1 with escapes. Gives NULL when memory runs out. */
static const char *take_text(lch_arena *arena, const char **at, const char *stops) {
    lch_buffer text = {0};
    while (!strchr(stops, **at)) {
        if (**at == '\\')
            *at = take_escape(*at, &text);
        else
            add_character(&text, (uint8_t) * (*at)++);
    }
    return lch_buffer_finish(&text, arena);
}

static lochan_status parse(lch_arena *arena, lch_options *out, const char *at, lochan_error *err) {
    while (*(at += strspn(at, " \t\f\r\n"))) {
        if (*at == '#' || *at == '!') {
            at += strcspn(at, "\r\n");
            continue;
        }
        const char *key, *value;
        LCH_NEED(key = take_text(arena, &at, "=: \t\f\r\n"));
        at += strspn(at, " \t\f");
        at += *at == '=' || *at == ':';
        at += strspn(at, " \t\f");
        LCH_NEED(value = take_text(arena, &at, "\r\n"));
        if (!lch_utf8_valid(lch_span_of(key)) || !lch_utf8_valid(lch_span_of(value)))
            return lch_fail(err, LOCHAN_CORRUPT, "a property has half of a surrogate pair");
        if (out->count == MOST_PROPERTIES)
            return lch_fail(err, LOCHAN_UNSUPPORTED, "it has over %d properties", MOST_PROPERTIES);
        LCH_TRY(lch_options_set(out, arena, key, value, err));
    }
    return LOCHAN_OK;
}

static void put_escaped(lch_buffer *out, const char *text, bool is_key) {
    for (const uint8_t *at = (const uint8_t *)text; *at;) {
        bool is_first = at == (const uint8_t *)text;
        int more = (*at >= 0xc0) + (*at >= 0xe0) + (*at >= 0xf0);
        int32_t code = *at++ & (more ? 0x3f >> more : 0xff);
        for (; more && *at; more--)
            code = code << 6 | (*at++ & 0x3f);
        if (code >= 0x10000)
            lch_buffer_printf(out, "\\u%04X\\u%04X", 0xd800 + ((code - 0x10000) >> 10),
                              0xdc00 + (code & 0x3ff));
        else if (code < ' ' || code > '~')
            lch_buffer_printf(out, "\\u%04X", code);
        else if (strchr("\\=:#!", code) || (code == ' ' && (is_key || is_first)))
            lch_buffer_printf(out, "\\%c", code);
        else
            lch_buffer_byte(out, code);
    }
}

void lch_hudi_format_properties(lch_buffer *out, const lch_options *properties) {
    for (size_t i = 0; i < properties->count; i++) {
        put_escaped(out, properties->items[i].key, true);
        lch_buffer_byte(out, '=');
        put_escaped(out, properties->items[i].value, false);
        lch_buffer_byte(out, '\n');
    }
}

bool lch_hudi_merges_on_read(const lch_table *table) {
    return lch_hudi_property_is(table, LCH_HUDI_TYPE, "MERGE_ON_READ");
}

/* The name of a class starts with the first word of its type. */
bool lch_hudi_has_generator(const lch_table *table, const char *type) {
    static const char package[] = "org.apache.hudi.keygen.";
    const char *class = lch_hudi_property(table, "hoodie.table.keygenerator.class");
    if (!*class)
        return lch_starts_with(lch_hudi_property(table, LCH_HUDI_GENERATOR), type);
    return lch_starts_with(class, package) &&
           strncasecmp(class + strlen(package), type, strcspn(type, "_")) == 0;
}

static lochan_status refuse(const lch_table *table, const char *key, lochan_error *err) {
    return lch_fail(err, LOCHAN_UNSUPPORTED,
                    "%s has %s=%s, which Lochan does not support: read it with Spark", table->label,
                    key, lch_hudi_property(table, key));
}

/* A property that must be missing, or have one of a few values. */
typedef struct {
    const char *key;
    const char *values[4];
} limit;

#define PAYLOAD(name) "org.apache.hudi.common.model." name
#define LATEST_PAYLOAD PAYLOAD("OverwriteWithLatestAvroPayload")
#define PAYLOADS                                                                                   \
    { LATEST_PAYLOAD, PAYLOAD("DefaultHoodieRecordPayload"), PAYLOAD("EventTimeAvroPayload") }
/* By event time, by commit time, and as the payload class says. */
#define STRATEGIES                                                                                 \
    {                                                                                              \
        "eeb8d96f-b1e4-49fd-bbf8-28ac514178e5", "ce9acb64-bde0-424c-9b91-f6ebba25356d",            \
            "00000000-0000-0000-0000-000000000000"                                                 \
    }

static const limit table_limits[] = {
    {"hoodie.table.version", {"6", "8", "9"}},
    {LCH_HUDI_TYPE, {"COPY_ON_WRITE", "MERGE_ON_READ"}},
    {"hoodie.table.format", {"native"}},
    {"hoodie.table.base.file.format", {"PARQUET"}},
    {"hoodie.bootstrap.base.path"},
    {"hoodie.datasource.write.drop.partition.columns", {"false"}},
};

static const limit merge_limits[] = {
    {"hoodie.compaction.payload.class", PAYLOADS},
    {"hoodie.table.legacy.payload.class", PAYLOADS},
    {"hoodie.compaction.record.merger.strategy", STRATEGIES},
    {"hoodie.record.merge.strategy.id", STRATEGIES},
    {LCH_HUDI_MERGE_MODE, {"EVENT_TIME_ORDERING", "COMMIT_TIME_ORDERING"}},
    {"hoodie.table.partial.update.mode", {"NONE"}},
    {"hoodie.record.merge.property.hoodie.payload.delete.field"},
};

/* The key of the first limit that the table breaks, or NULL. */
static const char *broken_limit(const lch_table *table, const limit *limits, size_t count) {
    for (const limit *next = limits; next < limits + count; next++) {
        bool allowed = !*lch_hudi_property(table, next->key);
        for (const char *const *value = next->values; *value; value++)
            allowed |= lch_hudi_property_is(table, next->key, *value);
        if (!allowed)
            return next->key;
    }
    return NULL;
}

const char *lch_hudi_custom_merge(const lch_table *table) {
    return broken_limit(table, merge_limits, LCH_COUNT(merge_limits));
}

static lochan_status read_merge_mode(lch_table *table, lochan_error *err) {
    lch_hudi_state *state = table->native;
    const char **keys = NULL;
    size_t key_count = 0;
    LCH_TRY(lch_hudi_property_list(&table->arena, table, LCH_HUDI_KEYS, &keys, &key_count, err));
    if (!lch_hudi_property_is(table, "hoodie.populate.meta.fields", "false"))
        state->key = LCH_HUDI_RECORD_KEY;
    else if (key_count == 1)
        state->key = keys[0];
    bool later_wins =
        *lch_hudi_property(table, LCH_HUDI_MERGE_MODE)
            ? lch_hudi_property_is(table, LCH_HUDI_MERGE_MODE, "COMMIT_TIME_ORDERING")
            : lch_hudi_property_is(table, "hoodie.compaction.payload.class", LATEST_PAYLOAD);
    if (later_wins)
        return LOCHAN_OK;
    const char *key = *lch_hudi_property(table, LCH_HUDI_ORDERING)
                          ? LCH_HUDI_ORDERING
                          : "hoodie.table.precombine.field";
    return lch_hudi_property_list(&table->arena, table, key, &state->ordering,
                                  &state->ordering_count, err);
}

lochan_status lch_hudi_find_properties(lch_context *ctx, lch_arena *arena, const char *location,
                                       const char **path, lochan_error *err) {
    /* While the file is being rewritten, only its backup is whole. */
    static const char *const names[] = {LCH_HUDI_PROPERTIES ".backup", LCH_HUDI_PROPERTIES};
    for (size_t i = LCH_COUNT(names); i-- > 0;) {
        lch_file_info info;
        LCH_NEED(*path = lch_path_join(arena, location, names[i]));
        LCH_TRY(lch_storage_stat(ctx, *path, &info, err));
        if (info.exists && info.size)
            return LOCHAN_OK;
    }
    *path = NULL;
    return LOCHAN_OK;
}

lochan_status lch_hudi_read_properties(lch_context *ctx, lch_arena *arena, const char *location,
                                       lch_hudi_property_file *out, lochan_error *err) {
    *out = (lch_hudi_property_file){0};
    LCH_TRY(lch_hudi_find_properties(ctx, arena, location, &out->path, err));
    if (!out->path)
        return LOCHAN_OK;
    LCH_TRY(lch_storage_read(ctx, arena, out->path, &out->text, err));
    return lch_error_at(err, parse(arena, &out->values, out->text.data, err), "%s", out->path);
}

lochan_status lch_hudi_apply_properties(lch_table *table, lochan_error *err) {
    const char *version = lch_hudi_property(table, "hoodie.table.version");
    if (!*version)
        return lch_fail(err, LOCHAN_CORRUPT,
                        "%s/" LCH_HUDI_PROPERTIES " lacks hoodie.table.version", table->location);
    const char *broken = broken_limit(table, table_limits, LCH_COUNT(table_limits));
    /* A copy-on-write table was merged when it was written. */
    if (!broken && lch_hudi_merges_on_read(table))
        broken = lch_hudi_custom_merge(table);
    if (broken)
        return refuse(table, broken, err);
    table->format_version = *version - '0';
    return read_merge_mode(table, err);
}
