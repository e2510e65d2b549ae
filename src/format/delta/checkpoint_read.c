#include "format/delta/checkpoint_read.h"

#include "base/calendar.h"
#include "codec/json.h"
#include "codec/json_cursor.h"
#include "file/parquet/reader.h"

#include <math.h>

#define BATCH_ROWS 4096

/* A column that was read, with the names of what it holds. Both are NULL if there is none. */
typedef struct {
    const lch_field *field;
    const lch_vector *vector;
} column;

static column child_at(column parent, size_t index) {
    return (column){&parent.field->children[index], parent.vector->children[index]};
}

static column member(column parent, const char *name) {
    bool is_struct = parent.field && parent.field->type.kind == LCH_STRUCT;
    int index = is_struct ? lch_field_child(parent.field, name) : LCH_NO_CHILD;
    return index < 0 ? (column){0} : child_at(parent, (size_t)index);
}

static bool holds(column values, size_t row) {
    return values.vector && lch_vector_valid(values.vector, row);
}

/* Rows as JSON, so that the few actions that are not files, and stats_parsed, need no second
 * reader. */

static void write_value(lch_buffer *out, column values, size_t row);

static void write_scalar(lch_buffer *out, lch_type type, lch_value value) {
    char text[LCH_TIME_TEXT];
    if (lch_class_of(type) == LCH_AS_BYTES) {
        if (lch_utf8_valid(value.bytes))
            lch_json_quote(out, value.bytes);
        else
            lch_buffer_string(out, "null");
    } else if (type.kind == LCH_TIMESTAMP) {
        size_t size = lch_format_timestamp(text, value.integer, lch_ticks_per_second(type), 'T');
        lch_buffer_printf(out, "\"%.*s%s\"", (int)size, text, type.zoned ? "Z" : "");
    } else {
        bool bare =
            lch_is_real(type) ? isfinite(value.real) : type.kind == LCH_BOOL || lch_is_number(type);
        lch_buffer_string(out, bare ? "" : "\"");
        lch_value_format(out, type, &value);
        lch_buffer_string(out, bare ? "" : "\"");
    }
}

static void write_struct(lch_buffer *out, column values, size_t row) {
    lch_buffer_byte(out, '{');
    for (size_t i = 0; i < values.field->child_count; i++) {
        if (!holds(child_at(values, i), row))
            continue;
        lch_json_key(out, values.field->children[i].name);
        write_value(out, child_at(values, i), row);
    }
    lch_buffer_byte(out, '}');
}

static void write_repeated(lch_buffer *out, column values, size_t row) {
    bool is_map = values.field->type.kind == LCH_MAP;
    const int32_t *offsets = lch_vector_offsets(values.vector);
    column items = child_at(values, 0);
    lch_buffer_byte(out, is_map ? '{' : '[');
    for (size_t i = (size_t)offsets[row]; i < (size_t)offsets[row + 1]; i++) {
        lch_json_comma(out);
        if (is_map) {
            write_value(out, child_at(items, 0), i);
            lch_buffer_byte(out, ':');
        }
        write_value(out, is_map ? child_at(items, 1) : items, i);
    }
    lch_buffer_byte(out, is_map ? '}' : ']');
}

static void write_value(lch_buffer *out, column values, size_t row) {
    if (!holds(values, row))
        lch_buffer_string(out, "null");
    else if (values.field->type.kind == LCH_STRUCT)
        write_struct(out, values, row);
    else if (lch_is_nested(values.field->type))
        write_repeated(out, values, row);
    else
        write_scalar(out, values.vector->type, lch_vector_value(values.vector, row));
}

static lochan_status read_as_json(lch_arena *arena, column actions, lch_delta_actions *out,
                                  lochan_error *err) {
    if (actions.vector->null_count == actions.vector->length)
        return LOCHAN_OK;
    lch_buffer lines = {0};
    for (size_t row = 0; row < actions.vector->length; row++) {
        if (!holds(actions, row))
            continue;
        lch_buffer_byte(&lines, '{');
        lch_json_key(&lines, actions.field->name);
        write_value(&lines, actions, row);
        lch_buffer_string(&lines, "}\n");
    }
    size_t size = lines.size;
    char *text = lch_buffer_finish(&lines, arena);
    LCH_NEED(text);
    return lch_delta_actions_parse(arena, text, size, out, err);
}

/* File actions, straight from the vectors. A member of the wrong type counts as absent, unless
 * that would change rows. */

static lochan_status wrong_type(column values, lochan_error *err) {
    return lch_fail(err, LOCHAN_CORRUPT, "its column %s has the wrong type", values.field->name);
}

static int64_t number_at(column values, size_t row) {
    bool fits = holds(values, row) && lch_class_of(values.vector->type) == LCH_AS_INTEGER &&
                !lch_is_nested(values.vector->type);
    return fits ? lch_vector_value(values.vector, row).integer : LCH_DELTA_ABSENT;
}

static lch_span span_at(column values, size_t row) {
    bool fits = holds(values, row) && lch_is_variable(values.vector->type);
    return fits ? lch_vector_value(values.vector, row).bytes : (lch_span){0};
}

static lochan_status text_at(lch_arena *arena, column values, size_t row, const char **out,
                             lochan_error *err) {
    lch_span text = span_at(values, row);
    if (!text.data)
        return LOCHAN_OK;
    if (!memchr(text.data, '\0', text.size))
        return LCH_GOT(*out = lch_arena_text(arena, text));
    lch_buffer marked = {0};
    for (size_t i = 0; i < text.size; i++)
        lch_buffer_add(&marked, text.data[i] ? &text.data[i] : LCH_JSON_NUL, text.data[i] ? 1 : 2);
    return LCH_GOT(*out = lch_buffer_finish(&marked, arena));
}

static lochan_status map_at(lch_arena *arena, column maps, size_t row, lch_options *out,
                            lochan_error *err) {
    if (!holds(maps, row) || maps.field->type.kind != LCH_MAP)
        return LOCHAN_OK;
    const int32_t *offsets = lch_vector_offsets(maps.vector);
    column entries = child_at(maps, 0);
    out->count = (size_t)(offsets[row + 1] - offsets[row]);
    if (out->count)
        LCH_NEW(arena, out->items, out->count);
    for (size_t i = 0; i < out->count; i++) {
        size_t entry = (size_t)offsets[row] + i;
        out->items[i].key = "";
        LCH_TRY(text_at(arena, child_at(entries, 0), entry, &out->items[i].key, err));
        LCH_TRY(text_at(arena, child_at(entries, 1), entry, &out->items[i].value, err));
    }
    return LOCHAN_OK;
}

static bool is_text_map(column maps) {
    lch_kind kind = maps.field->type.kind;
    if ((kind == LCH_MAP || kind == LCH_LIST) && !child_at(maps, 0).vector->length)
        return true;
    if (kind != LCH_MAP)
        return false;
    const lch_field *entry = maps.field->children->children;
    return lch_is_variable(entry[0].type) &&
           (lch_is_variable(entry[1].type) || entry[1].type.kind == LCH_NULL);
}

static lochan_status vector_at(lch_arena *arena, column vectors, size_t row,
                               const lch_delta_vector **out, lochan_error *err) {
    if (!holds(vectors, row))
        return LOCHAN_OK;
    if (vectors.field->type.kind != LCH_STRUCT)
        return wrong_type(vectors, err);
    lch_span storage = span_at(member(vectors, "storageType"), row);
    lch_delta_vector vector = {storage.size == 1 ? storage.data[0] : '\0', NULL,
                               number_at(member(vectors, "offset"), row),
                               number_at(member(vectors, "sizeInBytes"), row),
                               number_at(member(vectors, "cardinality"), row)};
    LCH_TRY(text_at(arena, member(vectors, "pathOrInlineDv"), row, &vector.address, err));
    /* deltalake once wrote empty members for no vector. */
    if (!storage.size && !(vector.address && *vector.address) && vector.rows <= 0)
        return LOCHAN_OK;
    return LCH_GOT(*out = lch_arena_copy(arena, &vector, sizeof vector));
}

typedef struct {
    lch_delta_file_kind kind;
    column path, partition, bytes, timestamp, stats, tags, vector, base_row_id, commit_version,
        clustering;
} file_columns;

static file_columns columns_of(column files, lch_delta_file_kind kind) {
    return (file_columns){
        kind,
        member(files, "path"),
        member(files, "partitionValues"),
        member(files, "size"),
        member(files, kind == LCH_DELTA_ADD ? "modificationTime" : "deletionTimestamp"),
        member(files, "stats"),
        member(files, "tags"),
        member(files, "deletionVector"),
        member(files, "baseRowId"),
        member(files, "defaultRowCommitVersion"),
        member(files, "clusteringProvider")};
}

static lochan_status file_at(lch_arena *arena, const file_columns *from, size_t row,
                             lch_delta_file *out, lochan_error *err) {
    *out = (lch_delta_file){from->kind,
                            .has_partition = holds(from->partition, row),
                            .stats = span_at(from->stats, row),
                            .bytes = number_at(from->bytes, row),
                            .timestamp_ms = number_at(from->timestamp, row),
                            .base_row_id = number_at(from->base_row_id, row),
                            .default_row_commit_version = number_at(from->commit_version, row)};
    if (out->stats.data)
        LCH_NEED(out->stats.data = lch_arena_text(arena, out->stats));
    LCH_TRY(text_at(arena, from->path, row, &out->path, err));
    LCH_TRY(text_at(arena, from->clustering, row, &out->clustering_provider, err));
    if (out->has_partition && out->kind == LCH_DELTA_ADD && !is_text_map(from->partition))
        return wrong_type(from->partition, err);
    LCH_TRY(map_at(arena, from->partition, row, &out->partition, err));
    LCH_TRY(map_at(arena, from->tags, row, &out->tags, err));
    LCH_TRY(vector_at(arena, from->vector, row, &out->vector, err));
    return lch_delta_file_identify(arena, out, err);
}

/* One action's column in one row group. */
typedef struct {
    lch_context *ctx;
    lch_arena *arena;
    lch_delta_actions *out;
    const lch_parquet_file *file;
    size_t group;
    lch_field plain;  /* without the members that repeat others in parsed form */
    lch_field parsed; /* with stats_parsed alone, or with no children */
    lch_parquet_column *plain_cursor, *parsed_cursor;
    lch_arena batch; /* owns the vectors */
} column_reader;

static lochan_status read_rows(column_reader *reader, const lch_field *field,
                               lch_parquet_column **cursor, int64_t first_row, size_t rows,
                               column *out, lochan_error *err) {
    lch_vector *vector;
    if (!*cursor)
        LCH_TRY(lch_parquet_column_open(reader->file, reader->group, field, cursor, err));
    LCH_TRY(lch_parquet_column_read(*cursor, first_row, rows, &vector, err));
    *out = (column){field, lch_vector_defer(&reader->batch, vector)};
    return LCH_GOT(out->vector);
}

static lochan_status stats_at(lch_arena *arena, column parsed, size_t row, lch_span *out,
                              lochan_error *err) {
    if (!holds(parsed, row))
        return LOCHAN_OK;
    lch_buffer json = {0};
    write_value(&json, parsed, row);
    out->size = json.size;
    return LCH_GOT(out->data = lch_buffer_finish(&json, arena));
}

static lochan_status read_files(column_reader *reader, column files, lch_delta_file_kind kind,
                                int64_t first_row, lochan_error *err) {
    size_t rows = files.vector->length;
    file_columns columns = columns_of(files, kind);
    column parsed = {0};
    for (size_t row = 0; row < rows; row++) {
        if (!holds(files, row))
            continue;
        lch_delta_file *file;
        LCH_NEED(file = lch_arena_bytes(reader->arena, sizeof *file));
        LCH_TRY(file_at(reader->arena, &columns, row, file, err));
        LCH_PUSH(reader->arena, reader->out->files, reader->out->file_count, file);
        if (file->stats.size || !reader->parsed.child_count)
            continue;
        if (!parsed.vector)
            LCH_TRY(read_rows(reader, &reader->parsed, &reader->parsed_cursor, first_row, rows,
                              &parsed, err));
        LCH_TRY(stats_at(reader->arena, child_at(parsed, 0), row, &file->stats, err));
    }
    return LOCHAN_OK;
}

static lochan_status read_batch(column_reader *reader, int64_t first_row, size_t rows,
                                lochan_error *err) {
    column actions;
    LCH_TRY(lch_context_check(reader->ctx, err));
    LCH_TRY(
        read_rows(reader, &reader->plain, &reader->plain_cursor, first_row, rows, &actions, err));
    if (strcmp(reader->plain.name, "add") == 0)
        return read_files(reader, actions, LCH_DELTA_ADD, first_row, err);
    if (strcmp(reader->plain.name, "remove") == 0)
        return read_files(reader, actions, LCH_DELTA_REMOVE, first_row, err);
    return read_as_json(reader->arena, actions, reader->out, err);
}

static lochan_status read_group(column_reader reader, int64_t rows, lochan_error *err) {
    lochan_status status = LOCHAN_OK;
    for (int64_t row = 0; row < rows && status == LOCHAN_OK; row += BATCH_ROWS) {
        status = read_batch(&reader, row, (size_t)LCH_MIN(rows - row, BATCH_ROWS), err);
        lch_arena_free(&reader.batch);
    }
    lch_parquet_column_close(reader.plain_cursor);
    lch_parquet_column_close(reader.parsed_cursor);
    return status;
}

static lochan_status read_column(column_reader reader, const lch_field *field, lochan_error *err) {
    reader.plain = reader.parsed = *field;
    reader.plain.child_count = reader.parsed.child_count = 0;
    LCH_NEW(reader.arena, reader.plain.children, field->child_count);
    for (size_t i = 0; i < field->child_count; i++) {
        lch_field *child = &field->children[i];
        if (strcmp(child->name, "stats_parsed") == 0) {
            reader.parsed.children = child;
            reader.parsed.child_count = 1;
        } else if (strcmp(child->name, "partitionValues_parsed") != 0) {
            reader.plain.children[reader.plain.child_count++] = *child;
        }
    }
    if (field->type.kind != LCH_STRUCT || !reader.plain.child_count)
        return lch_fail(err, LOCHAN_CORRUPT, "column '%s' does not hold actions", field->name);
    size_t count;
    const lch_row_group *groups = lch_parquet_groups(reader.file, &count);
    for (; reader.group < count; reader.group++)
        LCH_TRY(read_group(reader, groups[reader.group].rows, err));
    return LOCHAN_OK;
}

lochan_status lch_delta_checkpoint_read(lch_context *ctx, lch_arena *arena, const char *path,
                                        bool skim, lch_delta_actions *out, lochan_error *err) {
    static const char *const names[] = {"protocol",       "metaData", "sidecar", "txn",
                                        "domainMetadata", "add",      "remove"};
    enum { SKIMMED = 3 };
    lch_parquet_file *file;
    LCH_TRY(lch_parquet_open(ctx, path, &file, err));
    const lch_field *schema = lch_parquet_schema(file);
    lochan_status status = skim ? LOCHAN_OK : lch_parquet_fetch_all(file, err);
    size_t found = 0;
    for (size_t i = 0; i < LCH_COUNT(names) && status == LOCHAN_OK; i++) {
        int index = lch_field_child(schema, names[i]);
        found += index >= 0;
        if (index >= 0 && schema->children[index].type.kind != LCH_NULL && (!skim || i < SKIMMED))
            status =
                read_column((column_reader){ctx, arena, out, file}, &schema->children[index], err);
    }
    if (!found)
        status = lch_fail(err, LOCHAN_CORRUPT, "it has no column of actions");
    lch_parquet_close(file);
    return lch_error_at(err, status, "checkpoint %s", path);
}
