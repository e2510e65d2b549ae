/* Finds a CSV file's delimiter and header in its first lines. */
#include "file/text/csv.h"

#define SURVEY_RECORDS 200
#define SURVEY_BYTES ((size_t)256 << 10)
#define MOST_TITLE_RECORDS 20

/* The first records under one delimiter. */
typedef struct {
    lch_record records[SURVEY_RECORDS];
    size_t count;
    uint32_t usual_width; /* the commonest number of fields, other than 1 */
    size_t agreeing;      /* the records that have it */
} survey;

static void take_survey(lch_records *records, survey *out) {
    *out = (survey){.usual_width = 1};
    while (out->count < SURVEY_RECORDS && lch_records_next(records, &out->records[out->count]))
        out->count++;
    for (size_t i = 0; i < out->count; i++) {
        size_t same = 0;
        for (size_t j = i; j < out->count; j++)
            same += out->records[j].count == out->records[i].count;
        if (out->records[i].count > 1 && same > out->agreeing) {
            out->usual_width = out->records[i].count;
            out->agreeing = same;
        }
    }
}

/* A field without its spaces and quotes, good enough for judging it. */
static lch_span glimpse(const lch_records *records, size_t field) {
    lch_span text = lch_span_trim(lch_record_field(records, field));
    if (text.size >= 2 && text.data[0] == '"')
        text = lch_span_trim((lch_span){text.data + 1, text.size - 2});
    return text;
}

static size_t filled_fields(const lch_records *records, lch_record record) {
    size_t filled = 0;
    for (size_t i = 0; i < record.count; i++)
        filled += glimpse(records, record.first + i).size > 0;
    return filled;
}

static bool looks_like_names(const lch_records *records, lch_record record) {
    for (size_t i = 0; i < record.count; i++) {
        lch_span text = glimpse(records, record.first + i);
        size_t sign = text.size > 1 && text.data[0] == '-';
        if (text.size > 0 && lch_is_digit(text.data[sign]))
            return false;
    }
    return true;
}

static size_t lines_between(const lch_records *records, size_t from_field, size_t to_field) {
    size_t from = lch_field_start(records, from_field), to = lch_field_start(records, to_field);
    /* After a record that ends in CR, the LF starts a blank one, but no new line. */
    if (from > 0 && from < to && records->text[from - 1] == '\r' && records->text[from] == '\n')
        from++;
    return lch_count_lines((lch_span){records->text + from, to - from});
}

static bool is_set_off(const lch_records *records, const survey *seen, size_t index) {
    lch_record above = seen->records[index - 1];
    return lines_between(records, above.first + above.count, seen->records[index].first) > 0;
}

/* A title may have as many delimiters as the header. Then a blank line and names must follow it. */
static bool has_wide_title(const lch_records *records, const survey *seen) {
    if (seen->count < 3 || !is_set_off(records, seen, 1) || is_set_off(records, seen, 2) ||
        !looks_like_names(records, seen->records[1]) ||
        filled_fields(records, seen->records[1]) < seen->usual_width)
        return false;
    for (size_t i = 2; i < seen->count; i++)
        if (looks_like_names(records, seen->records[i]))
            return false;
    return true;
}

/* The header is the first record, unless that starts a title: a few short records above one of
 * the table's full width. That one must hold names, or be set off by a blank line. */
static size_t find_header(const lch_records *records, const survey *seen) {
    size_t fullest = 0, fullest_title = 0;
    for (size_t i = 0; i < seen->count; i++)
        if (seen->records[i].count == seen->usual_width)
            fullest = LCH_MAX(fullest, filled_fields(records, seen->records[i]));
    for (size_t i = 0; i < seen->count && i <= MOST_TITLE_RECORDS; i++) {
        lch_record record = seen->records[i];
        /* Data frames leave the name of their index empty. */
        size_t filled = filled_fields(records, record) + !glimpse(records, record.first).size;
        if (record.count != seen->usual_width || filled < fullest) {
            fullest_title = LCH_MAX(fullest_title, filled_fields(records, record));
            continue;
        }
        if (i == 0)
            return has_wide_title(records, seen);
        bool set_off = is_set_off(records, seen, i);
        bool sparse = 2 * fullest_title <= fullest;
        /* Under a lone title, which could not be their header, names may also be years. */
        bool names = looks_like_names(records, record) ||
                     (seen->records[i - 1].count == 1 && record.count > 2 &&
                      looks_like_names(records, (lch_record){.first = record.first, .count = 1}));
        return sparse + names + set_off >= 2 ? i : 0;
    }
    return 0;
}

/* How many records a delimiter explains. With none, the file has one column. */
static size_t score(const lch_records *records, const survey *seen) {
    if (seen->agreeing == 0)
        return 0;
    bool first_is_split = seen->records[0].count > 1;
    bool under_title = 2 * seen->agreeing > seen->count && find_header(records, seen) > 0;
    return first_is_split || under_title ? seen->agreeing : 0;
}

static lochan_status detect_delimiter(lch_text_file *file, lch_text_chunk *sample,
                                      lch_records *records, lochan_error *err) {
    size_t size = sample->text.size, best = 0;
    char rival = '\0';
    if (lch_count_lines((lch_span){sample->text.data, LCH_MIN(size, SURVEY_BYTES)}) >
        SURVEY_RECORDS)
        size = LCH_MIN(size, SURVEY_BYTES);
    file->delimiter = ',';
    for (const char *candidate = "\t,;|"; *candidate; candidate++) {
        survey seen;
        LCH_NEED(lch_records_split(records, sample->text.data, size, *candidate));
        take_survey(records, &seen);
        size_t explained = score(records, &seen);
        if (explained > best) {
            best = explained;
            file->delimiter = *candidate;
            rival = '\0';
        } else if (explained > 0 && explained == best && file->delimiter != '\t') {
            rival = *candidate;
        }
    }
    if (rival)
        return lch_fail(err, LOCHAN_INVALID,
                        "%s: both '%c' and '%c' could separate the fields: give --delimiter",
                        file->name, file->delimiter, rival);
    return LOCHAN_OK;
}

static bool is_spaced(const lch_records *records, lch_record record) {
    for (size_t i = 1; i < record.count; i++)
        if (lch_record_field(records, record.first + i).data[0] != ' ')
            return false;
    return record.count > 1 && records->delimiter != ' ';
}

static bool quotes_all(lch_records records, lch_record record, size_t width) {
    do {
        for (size_t i = 0; i < LCH_MIN(record.count, width); i++)
            if (lch_record_field(&records, record.first + i).data[0] != '"')
                return false;
    } while (lch_records_next(&records, &record));
    return true;
}

/* A delimiter at the end of each row makes no column, unless some row has a value there. */
static size_t used_width(lch_records records, lch_record header, size_t least) {
    size_t width = LCH_MAX(LCH_MIN(least, header.count), 1);
    lch_record record = header;
    do {
        for (size_t i = LCH_MIN(record.count, header.count); i > width; i--)
            if (glimpse(&records, record.first + i - 1).size > 0)
                width = i;
    } while (width < header.count && lch_records_next(&records, &record));
    return width;
}

static bool looks_like_data(const lch_records *records, lch_record header) {
    size_t numbers = 0;
    for (uint32_t i = 0; i < header.count; i++)
        numbers += !looks_like_names(records, (lch_record){.first = header.first + i, .count = 1});
    return 3 * numbers >= header.count;
}

static lochan_status name_columns(lch_text_columns *columns, lch_text_file *file,
                                  const lch_text_chunk *sample, const lch_records *records,
                                  lch_record header, lochan_error *err) {
    LCH_NEW(columns->arena, file->columns, file->width);
    for (size_t i = 0; i < file->width; i++) {
        lch_span name = {0};
        if (file->has_header)
            LCH_TRY(lch_csv_cell(sample, records, header.first + i, &name, err));
        else if (i < columns->declared_count)
            name = lch_span_of(columns->declared[i]->name);
        if (name.size == 0 || (name = lch_span_trim(name)).size == 0) {
            LCH_NEED(name.data = lch_arena_printf(columns->samples, "_c%zu", i));
            name.size = strlen(name.data);
        }
        lochan_status status =
            lch_text_column_named(columns, &columns->root, name, file, &file->columns[i], err);
        LCH_TRY(lch_error_at(err, status, "%s", file->name));
    }
    return LOCHAN_OK;
}

static bool starts_total(lch_span text) {
    return lch_span_is(text, "total") || lch_span_is(text, "totals") || lch_span_is(text, "sum") ||
           lch_span_is(text, "grand total");
}

static lochan_status observe_rows(lch_text_columns *columns, const lch_text_chunk *sample,
                                  lch_records *records, bool whole, lochan_error *err) {
    const lch_text_file *file = sample->file;
    lch_text_example example = {.place = {file->name, 1}};
    size_t counted = 0;
    bool total = false;
    records->bare_records = 0;
    for (lch_record record; lch_records_next(records, &record); counted = record.first) {
        example.place.line += (int64_t)lines_between(records, counted, record.first);
        LCH_TRY(lch_csv_check_width(sample, records, record, err));
        total = starts_total(glimpse(records, record.first));
        for (size_t i = 0; i < file->width; i++) {
            LCH_TRY(lch_csv_cell(sample, records, record.first + i, &example.text, err));
            if (example.text.size > 0)
                LCH_TRY(lch_text_column_observe(columns, file->columns[i], LCH_SEEN_PLAIN, example,
                                                err));
        }
    }
    if (total && whole)
        lch_notice(columns->ctx,
                   "%s, line %lld: this looks like a row of totals, and is read as data",
                   file->name, (long long)example.place.line);
    return LOCHAN_OK;
}

static lochan_status study(lch_text_columns *columns, lch_text_file *file, lch_text_chunk *sample,
                           lch_records *records, bool whole, bool *enough, lochan_error *err) {
    char given = file->delimiter;
    if (!given)
        LCH_TRY(detect_delimiter(file, sample, records, err));
    survey seen;
    LCH_NEED(lch_records_split(records, sample->text.data, sample->text.size, file->delimiter));
    if (whole)
        LCH_TRY(lch_csv_check_end(sample, records, err));
    take_survey(records, &seen);
    *enough = whole || seen.count >= 2;
    if (!*enough)
        file->delimiter = given;
    if (!*enough || seen.count == 0)
        return LOCHAN_OK;

    bool one_column = seen.records[0].count == 1 && 2 * seen.agreeing <= seen.count;
    size_t title = file->has_header && !one_column ? find_header(records, &seen) : 0;
    lch_record header = seen.records[title];
    if (title > 0)
        lch_notice(columns->ctx,
                   "%s: the header is on line %zu, and the lines above it are skipped", file->name,
                   lines_between(records, 0, header.first) + 1);
    if (file->has_header && looks_like_data(records, header))
        lch_notice(columns->ctx,
                   "%s: the first row is taken for the header; if it is data, give --no-header",
                   file->name);
    columns->has_semicolons |= file->delimiter == ';';
    records->next = header.first + (file->has_header ? header.count : 0);
    file->data_offset = lch_field_start(records, records->next);
    file->spaced = is_spaced(records, header);
    file->width = used_width(*records, header, file->has_header ? 0 : columns->declared_count);
    file->quotes_all = file->has_header && quotes_all(*records, header, file->width);
    LCH_TRY(name_columns(columns, file, sample, records, header, err));
    LCH_TRY(observe_rows(columns, sample, records, whole, err));
    file->has_bare_rows = records->bare_records > 0;
    return LOCHAN_OK;
}

lochan_status lch_csv_sample(lch_text_columns *columns, lch_text_file *file, lch_text_chunk *sample,
                             bool whole, bool *enough, lochan_error *err) {
    lch_records records = {0};
    lochan_status status = study(columns, file, sample, &records, whole, enough, err);
    lch_buffer_free(&records.ends);
    return status;
}
