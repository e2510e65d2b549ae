/* Changes one file of an input, and keeps the framing around the change true. */
#include "fuzz.h"

#include "base/hash.h"
#include "codec/avro.h"

#include <ctype.h>

#define GROWTH 256 /* the most that one change adds */
#define AVRO_MARKER 16
#define PARQUET_END 8 /* the footer's size and the magic */

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t capacity);

static uint64_t state;
static lch_arena arena;

static size_t below(size_t count) {
    return count ? lch_hash_word(state += 0x9e3779b97f4a7c15) % count : 0;
}

static lch_span finish(lch_buffer *buffer) {
    size_t size = buffer->size;
    return (lch_span){lch_buffer_finish(buffer, &arena), size};
}

/* `part` lies within `whole`. */
static lch_span replace(lch_span whole, lch_span part, lch_span with) {
    lch_buffer out = {0};
    size_t before = (size_t)(part.data - whole.data);
    lch_buffer_add(&out, whole.data, before);
    lch_buffer_add(&out, with.data, with.size);
    lch_buffer_add(&out, part.data + part.size, whole.size - before - part.size);
    return finish(&out);
}

static lch_span change_bytes(lch_span bytes, size_t growth) {
    uint8_t *copy = lch_arena_array(&arena, bytes.size + growth + 1, 1);
    memcpy(copy, bytes.data, bytes.size);
    return (lch_span){(char *)copy, LLVMFuzzerMutate(copy, bytes.size, bytes.size + growth + 1)};
}

/* At or beside a power of two at which some type or size ends. */
static int64_t extreme(void) {
    static const int powers[] = {0, 1, 3, 7, 8, 15, 16, 24, 30, 31, 31, 32, 40, 53, 62, 63, 63, 63};
    uint64_t value = (UINT64_C(1) << powers[below(LCH_COUNT(powers))]) - below(2);
    return (int64_t)(below(3) ? value : 0 - value);
}

static lch_span change_binary(lch_span bytes) {
    if (!bytes.size || below(3))
        return change_bytes(bytes, below(2) * GROWTH);
    lch_buffer number = {0};
    lch_avro_put_long(&number, extreme()); /* as in Thrift too */
    lch_span rest = {bytes.data + below(bytes.size), 0};
    while (rest.data + rest.size < bytes.data + bytes.size && rest.data[rest.size++] & 0x80)
        ;
    return replace(bytes, rest, finish(&number));
}

static int in_word(int letter) {
    return isalnum(letter) || letter == '_';
}

static int in_item(int letter) {
    return !strchr(",{}[]()\n", letter);
}

static int in_line(int letter) {
    return letter != '\n';
}

/* A random run of the letters that belong together. It is empty if none follows. */
static lch_span some_run(lch_span text, int (*belongs)(int)) {
    size_t start = below(text.size);
    while (start < text.size && !belongs((uint8_t)text.data[start]))
        start++;
    size_t end = start;
    while (start && belongs((uint8_t)text.data[start - 1]))
        start--;
    while (end < text.size && belongs((uint8_t)text.data[end]))
        end++;
    return (lch_span){text.data + start, end - start};
}

static lch_span change_text(lch_span text) {
    static const char *const odd[] = {"", "null", "0", "-1", "1e999", "[]", "{}", "''", "\"\""};
    switch (below(8)) {
    case 0:
    case 1:
        return replace(text, some_run(text, isdigit),
                       lch_span_of(lch_arena_printf(&arena, "%lld", (long long)extreme())));
    case 2:
        return replace(text, some_run(text, in_word), some_run(text, in_word));
    case 3:
        return replace(text, some_run(text, in_word), lch_span_of(odd[below(LCH_COUNT(odd))]));
    case 4:
        return replace(text, some_run(text, in_item), some_run(text, in_item));
    case 5:
        return replace(text, some_run(text, in_line), some_run(text, in_line));
    default:
        return change_bytes(text, GROWTH);
    }
}

/* Changes a value of the header, such as the schema, or the records of the first block. */
static lch_span change_avro(lch_span content, const lch_avro_file *file) {
    lch_buffer out = {0};
    size_t chosen = below(4) ? SIZE_MAX : below(file->metadata.count);
    lch_span marker = {content.data + content.size - AVRO_MARKER, AVRO_MARKER};
    lch_buffer_string(&out, "Obj\1");
    lch_avro_put_long(&out, (int64_t)file->metadata.count);
    for (size_t i = 0; i < file->metadata.count; i++) {
        lch_span value = lch_span_of(file->metadata.items[i].value);
        lch_avro_put_bytes(&out, lch_span_of(file->metadata.items[i].key));
        lch_avro_put_bytes(&out, i == chosen ? change_text(value) : value);
    }
    lch_avro_put_long(&out, 0);
    lch_buffer_add(&out, marker.data, marker.size);
    lch_span records = file->blocks[0].stored;
    lch_avro_put_long(&out, file->blocks[0].records);
    lch_avro_put_bytes(&out, chosen == SIZE_MAX ? change_binary(records) : records);
    lch_buffer_add(&out, marker.data, marker.size);
    return finish(&out);
}

/* Changes the footer, or else a few bytes of the pages where they lie. */
static lch_span change_parquet(lch_span content) {
    size_t body = content.size - PARQUET_END, size = lch_load32(content.data + body);
    if (size >= body)
        return change_binary(content);
    lch_span footer = {content.data + body - size, size};
    if (below(2)) {
        size_t start = below(body - size);
        lch_span part = {content.data + start, LCH_MIN(16, body - start)};
        lch_span changed = change_binary(part);
        part.size = changed.size = LCH_MIN(part.size, changed.size);
        return replace(content, part, changed);
    }
    lch_span changed = change_binary(footer);
    uint32_t new_size = (uint32_t)changed.size;
    content = replace(content, footer, changed);
    return replace(content, (lch_span){content.data + content.size - PARQUET_END, sizeof new_size},
                   (lch_span){(const char *)&new_size, sizeof new_size});
}

static lch_span change_content(lch_span content) {
    lch_avro_file avro;
    lochan_error ignored;
    if (below(8) == 0)
        return change_bytes(content, GROWTH);
    if (lch_avro_open_unparsed(&arena, content, &avro, &ignored) == LOCHAN_OK && avro.block_count)
        return change_avro(content, &avro);
    if (content.size > PARQUET_END && memcmp(content.data, "PAR1", 4) == 0)
        return change_parquet(content);
    return memchr(content.data, 0, content.size) ? change_binary(content) : change_text(content);
}

static void change_entry(archive *files, entry *file) {
    bool has_folder = memchr(file->name.data, '/', file->name.size);
    if (file->kind == FUZZED && (!has_folder || below(12))) {
        file->content = change_content(file->content);
    } else if (below(8) == 0) {
        *file = files->entries[--files->count];
    } else {
        if (below(3) == 0 && files->count < MOST_ENTRIES)
            files->entries[files->count++] = *file;
        file->name = change_text(file->name);
    }
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed) {
    archive files;
    entry *changeable[MOST_ENTRIES];
    size_t count = 0;
    state = seed;
    archive_parse((lch_span){(const char *)data, size}, &files);
    for (size_t i = 0; i < files.count; i++)
        if (files.entries[i].kind != KEPT)
            changeable[count++] = &files.entries[i];
    if (!count)
        return size;
    change_entry(&files, changeable[below(count)]);
    lch_buffer out = {0};
    archive_write(&files, &out);
    if (out.size && out.size <= capacity)
        memcpy(data, out.data, size = out.size);
    lch_buffer_free(&out);
    lch_arena_free(&arena);
    return size;
}
