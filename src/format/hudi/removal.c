#include "format/hudi/removal.h"

#include "codec/json.h"
#include "storage/storage.h"

lochan_status lch_hudi_removal_add(lch_arena *arena, const lch_table *table, lch_hudi_removal *self,
                                   const lch_hudi_file *file, lochan_error *err) {
    const char *path;
    size_t count = self->count;
    LCH_NEED(path = lch_path_join(arena, table->location, file->path));
    LCH_PUSH(arena, self->files, count, file);
    LCH_PUSH(arena, self->paths, self->count, path);
    return LOCHAN_OK;
}

/* Writes the key of the partition of file `first`, and gives the end of its files. */
static size_t put_partition(lch_buffer *json, const lch_hudi_removal *self, size_t first) {
    lch_span partition = self->files[first]->partition;
    size_t end = first;
    while (end < self->count && lch_span_equal(self->files[end]->partition, partition))
        end++;
    lch_json_comma(json);
    lch_json_quote(json, partition);
    lch_buffer_byte(json, ':');
    return end;
}

static void put_files(lch_buffer *json, const char *key, const char *const *paths, size_t count,
                      bool names_only) {
    lch_json_key(json, key);
    lch_buffer_byte(json, '[');
    for (size_t i = 0; i < count; i++) {
        lch_json_comma(json);
        lch_json_quote(json, lch_span_of(names_only ? lch_path_name(paths[i]) : paths[i]));
    }
    lch_buffer_byte(json, ']');
}

void lch_hudi_put_removed(lch_buffer *json, const lch_hudi_removal *self, const char *policy) {
    lch_buffer_byte(json, '{');
    for (size_t first = 0, end; first < self->count; first = end) {
        end = put_partition(json, self, first);
        lch_buffer_string(json, "{\"partitionPath\":");
        lch_json_quote(json, self->files[first]->partition);
        put_files(json, "successDeleteFiles", self->paths + first, end - first, policy != NULL);
        if (policy) {
            put_files(json, "deletePathPatterns", self->paths + first, end - first, true);
            lch_json_put_text(json, "policy", policy);
        }
        lch_buffer_byte(json, '}');
    }
    lch_buffer_byte(json, '}');
}

void lch_hudi_put_doomed(lch_buffer *json, const lch_hudi_removal *self) {
    lch_buffer_byte(json, '{');
    for (size_t first = 0, end; first < self->count; first = end) {
        end = put_partition(json, self, first);
        for (size_t i = first; i < end; i++) {
            lch_buffer_string(json, i == first ? "[{" : ",{");
            lch_json_put_text(json, "filePath", self->paths[i]);
            lch_buffer_byte(json, '}');
        }
        lch_buffer_byte(json, ']');
    }
    lch_buffer_byte(json, '}');
}
