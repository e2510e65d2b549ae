#include "fuzz.h"

#include "storage/storage.h"

#include <utime.h>

#define MARK_SIZE (sizeof ENTRY_MARK - 1)

static const char *next_mark(const char *at, const char *end) {
    const char *mark = at < end ? memmem(at, (size_t)(end - at), ENTRY_MARK, MARK_SIZE) : NULL;
    return mark ? mark : end;
}

void archive_parse(lch_span input, archive *out) {
    const char *end = input.data + input.size;
    out->count = 0;
    for (const char *at = next_mark(input.data, end); at < end && out->count < MOST_ENTRIES;) {
        const char *line = at + MARK_SIZE, *line_end = memchr(line, '\n', (size_t)(end - line));
        if (!line_end || line_end == line)
            return;
        const char *content = line_end + 1;
        at = next_mark(content, end);
        out->entries[out->count++] = (entry){
            *line, {line + 1, (size_t)(line_end - line - 1)}, {content, (size_t)(at - content)}};
    }
}

void archive_write(const archive *files, lch_buffer *out) {
    for (const entry *file = files->entries; file < files->entries + files->count; file++) {
        lch_buffer_string(out, ENTRY_MARK);
        lch_buffer_byte(out, file->kind);
        lch_buffer_add(out, file->name.data, file->name.size);
        lch_buffer_byte(out, '\n');
        lch_buffer_add(out, file->content.data, file->content.size);
    }
}

lch_span archive_find(const archive *files, const char *name) {
    for (size_t i = 0; i < files->count; i++)
        if (lch_span_equal(files->entries[i].name, lch_span_of(name)))
            return files->entries[i].content;
    return lch_span_of("");
}

/* Through the library's storage, so that the sandbox judges these names too. */
void archive_extract(const archive *files) {
    lch_arena arena = {0};
    lch_context ctx = {.threads = 1};
    lochan_error ignored;
    for (size_t i = 0; i < files->count; i++) {
        const char *path = lch_arena_text(&arena, files->entries[i].name);
        require(path, "memory for a name");
        bool written =
            lch_storage_write(&ctx, path, files->entries[i].content, &ignored) == LOCHAN_OK;
        /* Hudi rolls back a pending write only once it is old. */
        if (written && (lch_ends_with(path, "requested") || lch_ends_with(path, "inflight")))
            utime(path, &(struct utimbuf){0});
    }
    lch_arena_free(&arena);
}
