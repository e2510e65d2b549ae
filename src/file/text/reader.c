/* Samples each file to learn the schema, then cuts the files into chunks of whole records. The
 * cutting is one quick pass on the reading thread; any thread parses a chunk. */
#include "file/text/reader.h"

#include "file/text/csv.h"
#include "file/text/feed.h"
#include "file/text/infer.h"
#include "file/text/json_lines.h"
#include "storage/standard_input.h"
#include "storage/storage.h"

#define SAMPLE_BYTES ((size_t)2 << 20) /* shared among the files */
#define SMALLEST_CHUNK ((size_t)64 << 10)
#define LARGEST_CHUNK ((size_t)4 << 20)
/* Without a limit, one quote that is never closed would draw the rest of a file into memory. */
#define LARGEST_RECORD ((size_t)128 << 20)

/* A file being read, and the text that was taken from it but not yet handed on. */
typedef struct {
    lch_feed *feed;
    lch_buffer pending;
    int64_t line;
} text_cursor;

typedef struct {
    lch_source source;
    lch_field schema;
    lch_text_columns columns;
    const char *encoding;
    bool in_query; /* named by a bare path in SQL, which takes no options */
    lch_text_file *files;
    size_t file_count, next_file;
    text_cursor cursor;         /* on the file before next_file */
    text_cursor standard_input; /* stays open after its sample, since it cannot start again */
} text_source;

static void close_cursor(text_cursor *cursor) {
    lch_feed_close(cursor->feed);
    lch_buffer_free(&cursor->pending);
    *cursor = (text_cursor){0};
}

static void drop_front(lch_buffer *text, size_t size) {
    text->size -= size;
    memmove(text->data, text->data + size, text->size);
}

/* Reads on until `size` bytes are pending. The last line gets a line break if it has none. */
static lochan_status fill(text_cursor *cursor, size_t size, lochan_error *err) {
    lch_buffer *text = &cursor->pending;
    LCH_TRY(lch_feed_fill(cursor->feed, text, size, err));
    if (lch_feed_ended(cursor->feed) && text->size &&
        !lch_is_line_break(text->data[text->size - 1]))
        lch_buffer_byte(text, '\n');
    return lch_buffer_status(text, err);
}

static lochan_status open_cursor(text_source *reader, const lch_text_file *file, text_cursor *out,
                                 lochan_error *err) {
    static const char mark[] = "\xef\xbb\xbf";
    LCH_TRY(lch_feed_open(reader->columns.ctx, file->path, file->name, reader->encoding, &out->feed,
                          err));
    out->line = 1;
    LCH_TRY(fill(out, sizeof mark, err));
    if (out->pending.size >= strlen(mark) && memcmp(out->pending.data, mark, strlen(mark)) == 0)
        drop_front(&out->pending, strlen(mark));
    return LOCHAN_OK;
}

static lochan_status double_size(const lch_text_file *file, int64_t line, size_t *size,
                                 lochan_error *err) {
    if (*size >= LARGEST_RECORD)
        return lch_fail(err, LOCHAN_UNSUPPORTED,
                        "%s, line %lld: a row is longer than %zu MB: is a quote never closed?",
                        file->name, (long long)line, LARGEST_RECORD >> 20);
    *size = LCH_MIN(2 * *size, LARGEST_RECORD);
    return LOCHAN_OK;
}

static bool names_json(const char *path) {
    const char *name = lch_path_name(path);
    static const char *const extensions[] = {".json", ".jsonl", ".ndjson"};
    for (size_t i = 0; i < LCH_COUNT(extensions); i++) {
        const char *found = strcasestr(name, extensions[i]);
        const char *rest = found ? found + strlen(extensions[i]) : "?";
        if (!*rest || lch_span_is(lch_span_of(rest), ".gz") ||
            lch_span_is(lch_span_of(rest), ".zst"))
            return true;
    }
    return false;
}

static bool starts_as_json(lch_span text) {
    text = lch_span_trim(text);
    if (text.size < 2 || (text.data[0] != '{' && text.data[0] != '['))
        return false;
    lch_span inside = lch_span_trim(lch_span_after(text, 1));
    return inside.data[0] == (text.data[0] == '{' ? '"' : '{');
}

/* Files that are no text, and that people take for tables. */
static lochan_status refuse_binary(const lch_text_file *file, lch_span text, lochan_error *err) {
    static const struct {
        const char *magic, *advice;
    } kinds[] = {
        {"PK\3\4", "is a zip archive or a spreadsheet: save or unpack it as CSV"},
        {"\xd0\xcf\x11\xe0", "is a spreadsheet: save it as CSV"},
        {"PAR1\x15", "is Parquet, which must be a file of its own, with nothing around it"},
    };
    for (size_t i = 0; i < LCH_COUNT(kinds); i++) {
        size_t size = strlen(kinds[i].magic);
        if (text.size >= size && memcmp(text.data, kinds[i].magic, size) == 0)
            return lch_fail(err, LOCHAN_UNSUPPORTED, "%s %s", file->name, kinds[i].advice);
    }
    return LOCHAN_OK;
}

/* A JSON key may first occur after the sample, so the declared ones are all kept. */
static lochan_status expect_declared(lch_text_columns *columns, lochan_error *err) {
    for (size_t i = 0; i < columns->declared_count; i++) {
        lch_text_column *column = columns->declared[i];
        LCH_TRY(lch_text_column_named(columns, &columns->root, lch_span_of(column->name), NULL,
                                      &column, err));
    }
    return LOCHAN_OK;
}

static lochan_status study_sample(lch_text_columns *columns, lch_text_file *file,
                                  lch_text_chunk *sample, bool whole, bool *enough,
                                  lochan_error *err) {
    LCH_TRY(lch_buffer_status(&sample->text, err));
    LCH_TRY(lch_chunk_check_encoding(sample, err));
    file->is_json = !file->delimiter &&
                    (names_json(file->path) || starts_as_json(lch_buffer_span(&sample->text)));
    if (!file->is_json)
        return lch_csv_sample(columns, file, sample, whole, enough, err);
    *enough = whole || sample->text.size > 0;
    LCH_TRY(lch_json_lines_sample(columns, sample, err));
    return whole ? LOCHAN_OK : expect_declared(columns, err);
}

static lochan_status sample_file(text_source *reader, lch_text_file *file, text_cursor *cursor,
                                 lochan_error *err) {
    LCH_TRY(open_cursor(reader, file, cursor, err));
    for (size_t size = LCH_MAX(SAMPLE_BYTES / reader->file_count, SMALLEST_CHUNK);;) {
        LCH_TRY(fill(cursor, size, err));
        lch_span text = lch_buffer_span(&cursor->pending);
        LCH_TRY(refuse_binary(file, text, err));
        lch_text_chunk sample = {.file = file, .first_line = 1};
        lch_buffer_add(&sample.text, text.data, lch_whole_lines(text));
        bool enough = false;
        lochan_status status = study_sample(&reader->columns, file, &sample,
                                            lch_feed_ended(cursor->feed), &enough, err);
        lch_buffer_free(&sample.text);
        if (status != LOCHAN_OK || enough)
            return status;
        LCH_TRY(double_size(file, 1, &size, err));
    }
}

static bool is_standard_input(const lch_text_file *file) {
    return strcmp(file->path, LCH_STANDARD_INPUT) == 0;
}

static lochan_status sample_files(text_source *reader, lochan_error *err) {
    for (lch_text_file *file = reader->files; file < reader->files + reader->file_count; file++) {
        LCH_TRY(lch_context_check(reader->columns.ctx, err));
        text_cursor *cursor = is_standard_input(file) ? &reader->standard_input : &reader->cursor;
        if (cursor->feed)
            return lch_fail(err, LOCHAN_INVALID, "standard input can be read only once");
        LCH_TRY(sample_file(reader, file, cursor, err));
        close_cursor(&reader->cursor);
    }
    if (reader->columns.root.child_count == 0)
        return lch_fail(err, LOCHAN_INVALID, "%s is empty: it has no header and no rows",
                        reader->files[0].name);
    LCH_TRY(lch_text_infer(&reader->columns, &reader->schema, err));
    for (lch_text_file *file = reader->files; file < reader->files + reader->file_count; file++)
        if (file->has_bare_rows && !lch_csv_keeps_bare_rows(file))
            lch_notice(reader->columns.ctx, "%s: rows that hold only delimiters are skipped",
                       file->name);
    return LOCHAN_OK;
}

typedef struct {
    lch_stream stream;
    const text_source *reader;
    lch_text_chunk chunk;
    bool checked;
    lch_records records; /* CSV */
    size_t offset;       /* JSON */
} text_part;

/* Messages name the options as `lochan load` spells them. */
static lochan_status translate_advice(const text_source *reader, lochan_status status,
                                      lochan_error *err) {
    static const struct {
        const char *option, *argument;
    } options[] = {{"--date-format", "date_format"},
                   {"--decimal-separator", "decimal_separator"},
                   {"--delimiter", "delimiter"},
                   {"--encoding", "encoding"},
                   {"--schema", "schema"}};
    for (size_t i = 0; status != LOCHAN_OK && reader->in_query && i < LCH_COUNT(options); i++)
        if (strstr(err->message, options[i].option))
            return lch_fail(err, status, "%s. In SQL, write read_csv('PATH', %s => '...')",
                            err->message, options[i].argument);
    return status;
}

static lochan_status read_batch(lch_stream *stream, lch_vector **out, lochan_error *err) {
    text_part *part = (text_part *)stream;
    const lch_text_columns *columns = &part->reader->columns;
    const lch_field *schema = &part->reader->schema;
    LCH_TRY(lch_context_check(columns->ctx, err));
    if (!part->checked)
        LCH_TRY(lch_chunk_check_encoding(&part->chunk, err));
    part->checked = true;
    LCH_TRY(part->chunk.file->is_json
                ? lch_json_lines_read(columns, schema, &part->chunk, &part->offset, out, err)
                : lch_csv_read(columns, schema, &part->chunk, &part->records, out, err));
    if (*out)
        columns->ctx->rows += (int64_t)(*out)->length;
    return LOCHAN_OK;
}

static lochan_status next_batch(lch_stream *stream, lch_vector **out, lochan_error *err) {
    return translate_advice(((text_part *)stream)->reader, read_batch(stream, out, err), err);
}

static void close_part(lch_stream *stream) {
    text_part *part = (text_part *)stream;
    lch_buffer_free(&part->chunk.text);
    lch_buffer_free(&part->records.ends);
    lch_free(part);
}

/* Opens the next file, and passes over its header. */
static lochan_status start_file(text_source *reader, lochan_error *err) {
    const lch_text_file *file = &reader->files[reader->next_file++];
    text_cursor *cursor = &reader->cursor;
    if (!file->is_json && file->width == 0)
        return LOCHAN_OK;
    if (is_standard_input(file)) {
        *cursor = reader->standard_input;
        reader->standard_input = (text_cursor){0};
    } else {
        LCH_TRY(open_cursor(reader, file, cursor, err));
    }
    size_t header = file->data_offset;
    LCH_TRY(fill(cursor, header + 1, err));
    if (cursor->pending.size < header)
        return lch_fail(err, LOCHAN_IO, "%s changed while it was being read", file->name);
    const char *text = lch_buffer_span(&cursor->pending).data;
    header += header < cursor->pending.size && text[header] == '\n';
    cursor->line += (int64_t)lch_count_lines((lch_span){text, header});
    if (header > 0)
        drop_front(&cursor->pending, header);
    return LOCHAN_OK;
}

/* Reads on until whole records are pending, and gives their size, which is 0 at the end. */
static lochan_status find_chunk(text_source *reader, const lch_text_file *file, size_t *out,
                                lochan_error *err) {
    const lch_context *ctx = reader->columns.ctx;
    text_cursor *cursor = &reader->cursor;
    size_t share = (size_t)(ctx->memory_limit / 32 / LCH_MAX(ctx->threads, 1));
    for (size_t size = LCH_MAX(LCH_MIN(share, LARGEST_CHUNK), SMALLEST_CHUNK);;) {
        LCH_TRY(fill(cursor, size, err));
        lch_span text = lch_buffer_span(&cursor->pending);
        *out = text.size;
        if (lch_feed_ended(cursor->feed))
            return LOCHAN_OK;
        text.size -= text.data[text.size - 1] == '\r'; /* its LF may still come */
        *out = file->is_json ? lch_whole_lines(text) : lch_whole_records(text, file->delimiter);
        if (*out > 0)
            return LOCHAN_OK;
        LCH_TRY(double_size(file, cursor->line, &size, err));
    }
}

/* The part takes the pending buffer, and only the start of the next record is copied. */
static lochan_status cut_part(text_source *reader, const lch_text_file *file, size_t size,
                              lch_stream **out, lochan_error *err) {
    text_cursor *cursor = &reader->cursor;
    text_part *part = lch_alloc(sizeof *part);
    LCH_NEED(part);
    *part = (text_part){.stream = {next_batch, close_part},
                        .reader = reader,
                        .chunk = {file, cursor->pending, cursor->line}};
    lch_buffer *text = &part->chunk.text;
    cursor->pending = (lch_buffer){0};
    lch_buffer_add(&cursor->pending, text->data + size, text->size - size);
    text->size = size;
    cursor->line += (int64_t)lch_count_lines(lch_buffer_span(text));
    *out = &part->stream;
    return LOCHAN_OK; /* a failed copy shows at the next fill */
}

static lochan_status next_part(lch_source *source, lch_stream **out, lochan_error *err) {
    text_source *reader = (text_source *)source;
    *out = NULL;
    while (reader->cursor.feed || reader->next_file < reader->file_count) {
        LCH_TRY(lch_context_check(reader->columns.ctx, err));
        if (!reader->cursor.feed) {
            LCH_TRY(start_file(reader, err));
            continue;
        }
        const lch_text_file *file = &reader->files[reader->next_file - 1];
        size_t size;
        LCH_TRY(find_chunk(reader, file, &size, err));
        if (size > 0)
            return cut_part(reader, file, size, out, err);
        close_cursor(&reader->cursor);
    }
    return LOCHAN_OK;
}

static void close_source(void *source) {
    text_source *reader = source;
    close_cursor(&reader->cursor);
    close_cursor(&reader->standard_input);
}

bool lch_text_widen(lch_source *source) {
    text_source *reader = (text_source *)source;
    if (source->next_part != next_part)
        return false;
    for (size_t i = 0; i < reader->file_count; i++)
        if (is_standard_input(&reader->files[i]))
            return false;
    close_cursor(&reader->cursor);
    reader->next_file = 0;
    return lch_text_columns_widen(&reader->columns.root, &reader->schema);
}

static bool is_option(const char *key, const char *name) {
    for (; *key && *name; key++, name++)
        if ((*key == '_' ? '-' : *key | 0x20) != *name)
            return false;
    return *key == *name;
}

static lochan_status parse_delimiter(const char *text, char *out, lochan_error *err) {
    bool tab = lch_span_is(lch_span_of(text), "tab") || strcmp(text, "\\t") == 0;
    *out = tab ? '\t' : text[0];
    if (tab || (strlen(text) == 1 && (uint8_t)*out < 0x80 && !strchr("\"\r\n", *out)))
        return LOCHAN_OK;
    return lch_fail(err, LOCHAN_INVALID,
                    "cannot use the delimiter '%s': give one ASCII character, or tab", text);
}

/* `model` is what every file starts as. */
static lochan_status apply_option(text_source *reader, lch_text_file *model, lch_option option,
                                  lochan_error *err) {
    if (is_option(option.key, "delimiter"))
        return parse_delimiter(option.value, &model->delimiter, err);
    if (is_option(option.key, "header"))
        return lch_options_bool(&(lch_options){&option, 1}, option.key, true, &model->has_header,
                                err);
    if (is_option(option.key, "date-format"))
        return lch_date_style_of(option.value, &reader->columns.dates, err);
    if (is_option(option.key, "encoding"))
        return LCH_GOT(reader->encoding = lch_arena_string(reader->columns.arena, option.value));
    if (!is_option(option.key, "decimal-separator"))
        return lch_fail(err, LOCHAN_INVALID,
                        "unknown option '%s': text files take delimiter, header, encoding, "
                        "date_format and decimal_separator",
                        option.key);
    if (strcmp(option.value, ",") != 0 && strcmp(option.value, ".") != 0)
        return lch_fail(err, LOCHAN_INVALID, "the decimal separator is ',' or '.', not '%s'",
                        option.value);
    reader->columns.decimal_separator = option.value[0];
    return LOCHAN_OK;
}

lochan_status lch_text_open(lch_context *ctx, lch_arena *arena, const char *const *paths,
                            size_t count, const lch_options *options, const lch_field *hint,
                            lch_source **out, lochan_error *err) {
    text_source *reader;
    LCH_NEW(arena, reader, 1);
    LCH_NEED(lch_arena_defer(arena, close_source, reader));
    reader->source = (lch_source){&reader->schema, next_part};
    reader->columns = (lch_text_columns){.ctx = ctx, .arena = arena};
    reader->in_query = !options;
    lch_text_file model = {.has_header = true};
    for (size_t i = 0; options && i < options->count; i++)
        LCH_TRY(apply_option(reader, &model, options->items[i], err));
    LCH_NEW(arena, reader->files, count);
    reader->file_count = count;
    for (size_t i = 0; i < count; i++) {
        LCH_NEED(model.path = lch_arena_string(arena, paths[i]));
        model.name = is_standard_input(&model) ? "standard input" : model.path;
        reader->files[i] = model;
    }

    lch_arena samples = {0};
    reader->columns.samples = &samples;
    lochan_status status = hint ? lch_text_columns_declare(&reader->columns, hint, err) : LOCHAN_OK;
    LCH_CHECK(status);
    LCH_CHECK(translate_advice(reader, sample_files(reader, err), err));
    *out = &reader->source;
done:
    reader->columns.samples = NULL;
    lch_arena_free(&samples);
    return status;
}
