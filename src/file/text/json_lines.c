#include "file/text/json_lines.h"

#include "file/text/json_tokens.h"
#include "file/text/split.h"

/* In an array, the two bytes of {} can stand for thousands of NULLs. */
#define MOST_NULL_BYTES (128 << 20) /* in one row */
#define BATCH_NULL_BYTES (32 << 20) /* a batch with more ends early */

/* Takes the next line that is not blank. */
static bool next_line(const lch_text_chunk *chunk, size_t *offset, lch_span *out) {
    while (*offset < chunk->text.size) {
        const char *start = chunk->text.data + *offset, *end = start;
        while (!lch_is_line_break(*end))
            end++;
        *offset += (size_t)(end - start) + 1;
        *out = lch_span_trim((lch_span){start, (size_t)(end - start)});
        if (out->size > 0)
            return true;
    }
    return false;
}

static lochan_status need_object(lch_span line, lochan_error *err) {
    if (line.data[0] == '{')
        return LOCHAN_OK;
    return lch_fail(err, LOCHAN_INVALID,
                    "expected a JSON object but found '%.*s': each line must hold one object. "
                    "`jq -c '.[]'` turns an array into such lines",
                    LCH_SHOW(lch_utf8_cut(line, 40)));
}

typedef struct {
    lch_text_columns *columns;
    lch_json_tokens tokens;
    lch_text_place place;
} json_sampler;

static lochan_status observe(json_sampler *sampler, lch_text_column *column, lochan_error *err);

static lochan_status observe_members(json_sampler *sampler, lch_text_column *column,
                                     lochan_error *err) {
    column->seen |= LCH_SEEN_OBJECT;
    for (lch_span key; lch_json_next_member(&sampler->tokens, &key);) {
        lch_text_column *child;
        LCH_TRY(lch_text_column_named(sampler->columns, column, key, NULL, &child, err));
        LCH_TRY(observe(sampler, child, err));
    }
    return LOCHAN_OK;
}

static lochan_status observe_items(json_sampler *sampler, lch_text_column *column,
                                   lochan_error *err) {
    column->seen |= LCH_SEEN_ARRAY;
    lch_text_column *element = column->spelling.declared ? column->children[0] : NULL;
    if (!element)
        LCH_TRY(lch_text_column_named(sampler->columns, column, lch_span_of("element"), NULL,
                                      &element, err));
    while (lch_json_next_item(&sampler->tokens))
        LCH_TRY(observe(sampler, element, err));
    return LOCHAN_OK;
}

/* Lochan itself writes these in quotes, among numbers. */
static bool is_quoted_real(lch_span text) {
    return lch_span_equal(text, lch_span_of("NaN")) ||
           lch_span_equal(text, lch_span_of("Infinity")) ||
           lch_span_equal(text, lch_span_of("-Infinity"));
}

static lochan_status observe(json_sampler *sampler, lch_text_column *column, lochan_error *err) {
    lch_json_token token = lch_json_next_value(&sampler->tokens);
    const lch_spelling *known = &column->spelling;
    if (token.kind == LCH_JSON_OBJECT && (!known->declared || known->type.kind == LCH_STRUCT))
        return observe_members(sampler, column, err);
    if (token.kind == LCH_JSON_ARRAY && (!known->declared || known->type.kind == LCH_LIST))
        return observe_items(sampler, column, err);
    lch_text_example example = {lch_json_finish_value(&sampler->tokens, token), sampler->place};
    if (token.kind == LCH_JSON_NULL)
        return LOCHAN_OK;
    unsigned seen = token.kind == LCH_JSON_WORD  ? LCH_SEEN_JSON_WORD
                    : is_quoted_real(token.text) ? LCH_SEEN_PLAIN
                                                 : LCH_SEEN_JSON_STRING;
    return lch_text_column_observe(sampler->columns, column, seen, example, err);
}

static lochan_status observe_line(json_sampler *sampler, lch_span line, lochan_error *err) {
    sampler->tokens.cursor = lch_json_cursor_over(line);
    LCH_TRY(need_object(line, err));
    LCH_TRY(observe(sampler, &sampler->columns->root, err));
    return lch_json_tokens_end(&sampler->tokens, err);
}

lochan_status lch_json_lines_sample(lch_text_columns *columns, const lch_text_chunk *sample,
                                    lochan_error *err) {
    json_sampler sampler = {.columns = columns, .place = {sample->file->name, 1}};
    lochan_status status = LOCHAN_OK;
    const char *counted = sample->text.data;
    size_t offset = 0;
    for (lch_span line; status == LOCHAN_OK && next_line(sample, &offset, &line);) {
        sampler.place.line +=
            (int64_t)lch_count_lines((lch_span){counted, (size_t)(line.data - counted)});
        counted = line.data;
        status = observe_line(&sampler, line, err);
    }
    lch_buffer_free(&sampler.tokens.unescaped);
    return lch_text_error_at(err, status, sampler.place);
}

typedef struct {
    lch_json_tokens tokens;
    lch_buffer scratch;
    size_t null_bytes; /* of this row */
} json_reader;

static lochan_status add_value(json_reader *reader, const lch_text_column *column,
                               lch_builder *builder, lochan_error *err);

static size_t size_of_null(const lch_builder *builder) {
    size_t size = lch_has_offsets(builder->type) ? sizeof(int32_t) : lch_type_width(builder->type);
    for (size_t i = 0; builder->type.kind == LCH_STRUCT && i < builder->child_count; i++)
        size += size_of_null(&builder->children[i]);
    return size + 1;
}

static lochan_status add_null(json_reader *reader, lch_builder *builder, lochan_error *err) {
    reader->null_bytes += size_of_null(builder);
    if (reader->null_bytes > MOST_NULL_BYTES)
        return lch_fail(err, LOCHAN_UNSUPPORTED,
                        "the NULLs of one row take over %d MB: if an object's keys are data, "
                        "declare it as a MAP with --schema",
                        MOST_NULL_BYTES >> 20);
    lch_builder_null(builder);
    return LOCHAN_OK;
}

static lochan_status add_text(json_reader *reader, const lch_text_column *column, lch_span text,
                              lch_builder *builder, lochan_error *err) {
    lch_type type = column->spelling.type;
    lch_value value = LCH_BYTES(text);
    if (type.kind != LCH_STRING &&
        (lch_is_nested(type) ||
         !lch_spelling_read(&column->spelling, text, &reader->scratch, &value))) {
        LCH_TRY(lch_buffer_status(&reader->scratch, err));
        if (!lch_spells_null(text))
            return lch_text_misfit(column, text, err);
        value = (lch_value){0};
    }
    lch_builder_value(builder, value);
    return LOCHAN_OK;
}

static lochan_status add_members(json_reader *reader, const lch_text_column *column,
                                 lch_builder *builder, lochan_error *err) {
    size_t expected = 0;
    for (lch_span key; lch_json_next_member(&reader->tokens, &key);) {
        const lch_text_column *child =
            expected < column->child_count ? column->children[expected] : NULL;
        if (!child || !lch_span_equal(key, lch_span_of(child->name)))
            child = lch_map_get(&column->by_name, key);
        if (!child || !child->met)
            return lch_fail(err, LOCHAN_INVALID,
                            "the key '%.*s' is not in the first rows: declare it with --schema",
                            LCH_SHOW(key));
        lch_builder *member = &builder->children[child->position];
        if (member->length > builder->length)
            return lch_fail(err, LOCHAN_INVALID, "an object has the key '%s' twice", child->name);
        LCH_TRY(add_value(reader, child, member, err));
        expected = child->position + 1;
    }
    for (size_t i = 0; i < column->child_count; i++)
        if (builder->children[i].length == builder->length)
            LCH_TRY(add_null(reader, &builder->children[i], err));
    return LOCHAN_OK;
}

static lochan_status add_entries(json_reader *reader, const lch_text_column *entries,
                                 lch_builder *builder, lochan_error *err) {
    for (lch_span key; lch_json_next_member(&reader->tokens, &key);) {
        if (entries->children[0]->spelling.type.kind != LCH_STRING && lch_spells_null(key))
            return lch_text_misfit(entries->children[0], key, err);
        LCH_TRY(add_text(reader, entries->children[0], key, &builder->children[0], err));
        LCH_TRY(add_value(reader, entries->children[1], &builder->children[1], err));
        lch_builder_end_row(builder);
    }
    return LOCHAN_OK;
}

static lochan_status add_value(json_reader *reader, const lch_text_column *column,
                               lch_builder *builder, lochan_error *err) {
    lch_json_token token = lch_json_next_value(&reader->tokens);
    lch_kind kind = column->spelling.type.kind;
    if (token.kind == LCH_JSON_NULL)
        return add_null(reader, builder, err);
    if (token.kind == LCH_JSON_OBJECT && kind == LCH_STRUCT) {
        LCH_TRY(add_members(reader, column, builder, err));
    } else if (token.kind == LCH_JSON_OBJECT && kind == LCH_MAP) {
        LCH_TRY(add_entries(reader, column->children[0], &builder->children[0], err));
    } else if (token.kind == LCH_JSON_ARRAY && kind == LCH_LIST) {
        while (lch_json_next_item(&reader->tokens))
            LCH_TRY(add_value(reader, column->children[0], &builder->children[0], err));
    } else {
        lch_span text = lch_json_finish_value(&reader->tokens, token);
        return add_text(reader, column, text, builder, err);
    }
    lch_builder_end_row(builder);
    return LOCHAN_OK;
}

static lochan_status add_document(json_reader *reader, const lch_text_column *column, lch_span text,
                                  lch_builder *builder, lochan_error *err) {
    reader->tokens.cursor = lch_json_cursor_over(text);
    reader->null_bytes = 0;
    lochan_status status = add_value(reader, column, builder, err);
    /* Broken JSON is the cause of whatever else went wrong. */
    if (status == LOCHAN_OK || reader->tokens.problem || reader->tokens.unescaped.failed)
        return lch_json_tokens_end(&reader->tokens, err);
    return status;
}

static void free_reader(json_reader *reader) {
    lch_buffer_free(&reader->tokens.unescaped);
    lch_buffer_free(&reader->scratch);
}

lochan_status lch_json_lines_value(const lch_text_column *column, lch_span text,
                                   lch_builder *builder, lochan_error *err) {
    json_reader reader = {0};
    lochan_status status = add_document(&reader, column, text, builder, err);
    free_reader(&reader);
    return status;
}

lochan_status lch_json_lines_read(const lch_text_columns *columns, const lch_field *schema,
                                  const lch_text_chunk *chunk, size_t *offset, lch_vector **out,
                                  lochan_error *err) {
    json_reader reader = {0};
    lch_builder builder = {0};
    size_t most = lch_text_batch_rows(columns), null_bytes = 0;
    lochan_status status;
    *out = NULL;
    LCH_CHECK(lch_builder_init(&builder, schema, err));
    for (lch_span line; builder.length < most && next_line(chunk, offset, &line);) {
        status = need_object(line, err);
        if (status == LOCHAN_OK)
            status = add_document(&reader, &columns->root, line, &builder, err);
        if (status != LOCHAN_OK)
            LCH_CHECK(lch_text_error_at(err, status, lch_chunk_place(chunk, line.data)));
        if ((null_bytes += reader.null_bytes) > BATCH_NULL_BYTES)
            break;
    }
    if (builder.length > 0)
        status = lch_builder_finish(&builder, out, err);
done:
    lch_builder_free(&builder);
    free_reader(&reader);
    return status;
}
