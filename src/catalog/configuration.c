#include "catalog/configuration.h"

#include "storage/storage.h"

#include <stdlib.h>
#include <strings.h>
#include <unistd.h>
#include <yaml.h>

/* A real file lists a few catalogs in a few kilobytes. */
#define MAX_FILE_BYTES (256 * 1024)

/* Settings are flattened: catalog, its name and the property make one key, joined by this. */
#define LEVEL "\n"

/* Mappings within a catalog's, such as auth: oauth2:, make properties with dots. */
#define MAX_KEY_DEPTH 5

typedef struct {
    yaml_parser_t parser;
    lch_arena *arena;
    lch_options *settings;
} yaml_reader;

static char *lower_case(char *text) {
    for (char *at = text; at && *at; at++)
        if (*at >= 'A' && *at <= 'Z')
            *at += 'a' - 'A';
    return text;
}

/* `text` is a scalar's, and NULL for other events. */
static lochan_status next_event(yaml_reader *reader, yaml_event_type_t *type, char **text,
                                lochan_error *err) {
    yaml_event_t event;
    if (!yaml_parser_parse(&reader->parser, &event)) {
        if (reader->parser.error == YAML_MEMORY_ERROR)
            return lch_no_memory(err);
        return lch_fail(err, LOCHAN_INVALID, "line %zu: %s", reader->parser.problem_mark.line + 1,
                        reader->parser.problem);
    }
    *type = event.type;
    bool is_scalar = event.type == YAML_SCALAR_EVENT;
    *text = is_scalar ? lch_arena_string(reader->arena, (char *)event.data.scalar.value) : NULL;
    yaml_event_delete(&event);
    if (*type == YAML_ALIAS_EVENT)
        return lch_fail(err, LOCHAN_INVALID, "line %zu: aliases are not allowed; repeat the value",
                        reader->parser.mark.line + 1);
    return LCH_GOT(!is_scalar || *text);
}

static bool opens(yaml_event_type_t type) {
    return type == YAML_MAPPING_START_EVENT || type == YAML_SEQUENCE_START_EVENT;
}

static bool closes(yaml_event_type_t type) {
    return type == YAML_MAPPING_END_EVENT || type == YAML_SEQUENCE_END_EVENT ||
           type == YAML_STREAM_END_EVENT;
}

/* Reads to the end of a mapping. With a NULL prefix it skips, and suits a sequence too. */
static lochan_status read_collection(yaml_reader *reader, const char *prefix, int depth,
                                     lochan_error *err) {
    if (depth > LCH_MAX_DEPTH)
        return lch_fail(err, LOCHAN_INVALID, "it nests more than %d deep", LCH_MAX_DEPTH);
    const char *key = NULL;
    for (bool is_key = true;; is_key = !is_key) {
        yaml_event_type_t type;
        char *text;
        LCH_TRY(next_event(reader, &type, &text, err));
        if (closes(type))
            return LOCHAN_OK;
        if (is_key)
            key = NULL;
        if (opens(type)) {
            const char *inner = NULL;
            if (key && type == YAML_MAPPING_START_EVENT && depth < MAX_KEY_DEPTH)
                LCH_NEED(inner =
                             lch_arena_printf(reader->arena, "%s%s", key, depth < 2 ? LEVEL : "."));
            LCH_TRY(read_collection(reader, inner, depth + 1, err));
        } else if (is_key && prefix) {
            LCH_NEED(key = lch_arena_printf(reader->arena, "%s%s", prefix, lower_case(text)));
        } else if (key) {
            LCH_TRY(lch_options_set(reader->settings, reader->arena, key, text, err));
        }
    }
}

static lochan_status read_document(yaml_reader *reader, lochan_error *err) {
    yaml_event_type_t type;
    char *text;
    do {
        LCH_TRY(next_event(reader, &type, &text, err));
    } while (type == YAML_STREAM_START_EVENT || type == YAML_DOCUMENT_START_EVENT);
    if (type == YAML_MAPPING_START_EVENT)
        return read_collection(reader, "", 0, err);
    if (type == YAML_STREAM_END_EVENT || (text && !*text))
        return LOCHAN_OK;
    return lch_fail(err, LOCHAN_INVALID, "expected keys and values, such as catalog:");
}

static lochan_status read_file(lch_context *ctx, lch_arena *arena, const char *path, int64_t size,
                               lch_options *settings, lochan_error *err) {
    if (size > MAX_FILE_BYTES)
        return lch_fail(err, LOCHAN_INVALID, "%s is larger than %d bytes", path, MAX_FILE_BYTES);
    lch_span content;
    LCH_TRY(lch_storage_read(ctx, arena, path, &content, err));
    yaml_reader reader = {.arena = arena, .settings = settings};
    LCH_NEED(yaml_parser_initialize(&reader.parser));
    yaml_parser_set_input_string(&reader.parser, (const unsigned char *)content.data, content.size);
    lochan_status status = read_document(&reader, err);
    yaml_parser_delete(&reader.parser);
    return lch_error_at(err, status, "%s", path);
}

static lochan_status read_first_file(lch_context *ctx, lch_arena *arena, lch_options *settings,
                                     lochan_error *err) {
    const char *folders[] = {getenv("PYICEBERG_HOME"), getenv("HOME"), "."};
    for (size_t i = 0; i < LCH_COUNT(folders); i++) {
        if (!folders[i] || !*folders[i])
            continue;
        const char *path = lch_path_join(arena, folders[i], ".pyiceberg.yaml");
        LCH_NEED(path);
        lch_file_info file;
        lochan_status status = lch_storage_stat(ctx, path, &file, err);
        if (status == LOCHAN_IO) /* such as a home folder that this user may not enter */
            continue;
        LCH_TRY(status);
        if (file.exists && !file.is_folder)
            return read_file(ctx, arena, path, file.size, settings, err);
    }
    return LOCHAN_OK;
}

/* CATALOG__PROD__S3__ACCESS_KEY_ID is the property s3.access-key-id of the catalog prod. */
static void variable_to_key(char *name) {
    char *out = name;
    int levels = 0;
    for (const char *at = lower_case(name); *at; at++) {
        if (at[0] == '_' && at[1] == '_') {
            *out++ = levels++ < 2 ? LEVEL[0] : '.';
            at++;
        } else {
            *out++ = *at == '_' ? '-' : *at;
        }
    }
    *out = '\0';
}

static lochan_status read_environment(lch_arena *arena, lch_options *settings, lochan_error *err) {
    static const char prefix[] = "PYICEBERG_";
    for (char **entry = environ; entry && *entry; entry++) {
        const char *equals = strchr(*entry, '=');
        if (!equals || strncasecmp(*entry, prefix, strlen(prefix)) != 0)
            continue;
        const char *name = *entry + strlen(prefix);
        char *key = lch_arena_text(arena, (lch_span){name, (size_t)(equals - name)});
        LCH_NEED(key);
        variable_to_key(key);
        LCH_TRY(lch_options_set(settings, arena, key, equals + 1, err));
    }
    return LOCHAN_OK;
}

lochan_status lch_read_configuration(lch_context *ctx, lch_arena *arena, const char *wanted,
                                     const char **name, lch_options *properties,
                                     lochan_error *err) {
    lch_options settings = {0};
    LCH_TRY(read_first_file(ctx, arena, &settings, err));
    LCH_TRY(read_environment(arena, &settings, err));
    if (!wanted)
        wanted = lch_options_get(&settings, "default-catalog", "default");
    LCH_NEED(*name = lch_arena_string(arena, wanted));
    const char *prefix = lower_case(lch_arena_printf(arena, "catalog" LEVEL "%s" LEVEL, wanted));
    LCH_NEED(prefix);
    for (size_t i = 0; i < settings.count; i++) {
        lch_option setting = settings.items[i];
        if (lch_starts_with(setting.key, prefix))
            LCH_TRY(lch_options_set(properties, arena, setting.key + strlen(prefix), setting.value,
                                    err));
    }
    return LOCHAN_OK;
}
