#include "storage/s3/profile.h"

#include "storage/storage.h"

#include <stdlib.h>

typedef struct {
    lch_context *ctx;
    lch_arena *arena;
    lch_options *values;
    bool is_found;
} profile;

static lochan_status read_section(profile *self, char *text, const char *section,
                                  lochan_error *err) {
    bool inside = false;
    size_t key_indent = SIZE_MAX; /* deeper lines are nested, as are another service's settings */
    for (char *line; (line = strsep(&text, "\n"));) {
        size_t indent = strspn(line, " \t");
        const char *start = line + indent, *equals = strchr(line, '=');
        if (*start == '[') {
            lch_span name = {start + 1, strcspn(start + 1, "]")};
            inside = lch_span_equal(lch_span_trim(name), lch_span_of(section));
            self->is_found |= inside;
            key_indent = SIZE_MAX;
        } else if (inside && equals && !strchr("#;", *start) && indent <= key_indent) {
            char *key = lch_arena_text(self->arena,
                                       lch_span_trim((lch_span){line, (size_t)(equals - line)}));
            char *value = lch_arena_text(self->arena, lch_span_trim(lch_span_of(equals + 1)));
            LCH_NEED(key && value);
            for (char *at = key; *at; at++)
                *at = lch_ascii_lower(*at);
            LCH_TRY(lch_options_set(self->values, self->arena, key, value, err));
            key_indent = *value ? SIZE_MAX : indent;
        }
    }
    return LOCHAN_OK;
}

static lochan_status read_file(profile *self, const char *variable, const char *name,
                               const char *section, lochan_error *err) {
    const char *path = getenv(variable), *home = getenv("HOME");
    if ((!path || !*path) && home && *home)
        LCH_NEED(path = lch_arena_printf(self->arena, "%s/.aws/%s", home, name));
    lch_file_info info;
    lch_span text;
    lochan_error unseen; /* a service's home is often another user's */
    if (!path || lch_path_is_remote(path) ||
        lch_storage_stat(self->ctx, path, &info, &unseen) != LOCHAN_OK || !info.size)
        return LOCHAN_OK;
    LCH_TRY(lch_storage_read(self->ctx, self->arena, path, &text, err));
    return read_section(self, (char *)text.data, section, err);
}

lochan_status lch_aws_profile(lch_context *ctx, lch_arena *arena, const char *name,
                              lch_options *out, lochan_error *err) {
    profile self = {ctx, arena, out};
    bool is_default = !name || strcmp(name, "default") == 0;
    const char *section = is_default ? "default" : lch_arena_printf(arena, "profile %s", name);
    LCH_NEED(section);
    *out = (lch_options){0};
    LCH_TRY(read_file(&self, "AWS_CONFIG_FILE", "config", section, err));
    LCH_TRY(read_file(&self, "AWS_SHARED_CREDENTIALS_FILE", "credentials",
                      is_default ? "default" : name, err));
    if (!self.is_found && !is_default)
        return lch_fail(err, LOCHAN_INVALID,
                        "the AWS profile '%s' is in neither the credentials nor the config file",
                        name);
    return LOCHAN_OK;
}
