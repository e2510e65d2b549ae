#include "format/hudi/stamp.h"

#include "column/select.h"
#include "format/hudi/files.h"
#include "format/hudi/schema.h"
#include "format/hudi/write.h"
#include "storage/storage.h"

#include <inttypes.h>

#define NULL_KEY "__null__"
#define EMPTY_KEY "__empty__"

typedef struct {
    const char *label; /* ",name:" */
    const lch_vector *values;
} key_part;

typedef struct {
    lch_arena arena;
    const lch_table *table;
    const lch_row_place *place;
    const lch_vector *rows;
    const lch_vector *times; /* NULL where a row is new or changed */
    lch_span time, serial_prefix;
    key_part *parts;
    size_t part_count;
    lch_buffer offsets, bytes; /* of the column being made */
} stamper;

static bool is_copied(const stamper *self, size_t row) {
    return lch_vector_valid(self->times, row);
}

static lch_span text_at(const lch_vector *vector, size_t row) {
    return vector->dictionary
               ? lch_vector_text(vector->dictionary, ((const uint32_t *)vector->values)[row])
               : lch_vector_text(vector, row);
}

static void put_integer(lch_buffer *out, int64_t value) {
    char *room = lch_buffer_reserve(out, LCH_NUMBER_TEXT);
    if (room)
        out->size += lch_format_int64(room, value);
}

/* Spark spells a timestamp as its microseconds. `values` is flat. */
static void put_value(lch_buffer *out, const lch_vector *values, size_t row) {
    lch_kind kind = values->type.kind;
    if (kind == LCH_STRING) {
        lch_span text = lch_vector_text(values, row);
        lch_buffer_add(out, text.data, text.size);
    } else if (kind == LCH_INT32) {
        put_integer(out, ((const int32_t *)values->values)[row]);
    } else if (kind == LCH_INT64 || kind == LCH_TIMESTAMP) {
        put_integer(out, ((const int64_t *)values->values)[row]);
    } else {
        lch_value value = lch_vector_value(values, row);
        lch_value_format(out, values->type, &value);
    }
}

/* Whether text in a composite key could make it read like another key. */
static bool is_ambiguous(const stamper *self, size_t part, lch_span text) {
    const char *next = part + 1 < self->part_count ? self->parts[part + 1].label : NULL;
    return lch_span_equal(text, lch_span_of(NULL_KEY)) ||
           lch_span_equal(text, lch_span_of(EMPTY_KEY)) ||
           (next && memmem(text.data, text.size, next, strlen(next)));
}

static lochan_status put_key(stamper *self, size_t row, lochan_error *err) {
    bool is_named = lch_hudi_state_of(self->table)->names_keys, has_value = false;
    for (size_t i = 0; i < self->part_count; i++) {
        const lch_vector *values = self->parts[i].values;
        bool is_valid = lch_vector_valid(values, row);
        bool is_text = is_valid && values->type.kind == LCH_STRING;
        lch_span text = is_text ? lch_vector_text(values, row) : (lch_span){""};
        if (is_named)
            lch_buffer_string(&self->bytes, self->parts[i].label + (i == 0));
        if (!is_valid || (is_text && !text.size)) {
            lch_buffer_string(&self->bytes, is_valid ? EMPTY_KEY : NULL_KEY);
            continue;
        }
        if (is_text && self->part_count > 1 && is_ambiguous(self, i, text))
            return lch_fail(err, LOCHAN_INVALID,
                            "'%.*s' cannot be part of a record key of %s: Hudi would take the key "
                            "for another",
                            LCH_SHOW(text), self->table->label);
        put_value(&self->bytes, values, row);
        has_value = true;
    }
    return has_value ? LOCHAN_OK
                     : lch_fail(err, LOCHAN_INVALID,
                                "a row has no record key for %s: %s is NULL or empty",
                                self->table->label, lch_hudi_property(self->table, LCH_HUDI_KEYS));
}

static lochan_status put_fresh(stamper *self, size_t column, size_t row, lochan_error *err) {
    if (column == LCH_HUDI_KEY_COLUMN && self->part_count)
        return put_key(self, row, err);
    lch_span text = column == LCH_HUDI_TIME_COLUMN ? self->time : self->serial_prefix;
    lch_buffer_add(&self->bytes, text.data, text.size);
    if (column != LCH_HUDI_TIME_COLUMN)
        put_integer(&self->bytes, self->place->first_row + (int64_t)row);
    return LOCHAN_OK;
}

static lochan_status fill_column(stamper *self, size_t column, lch_vector **out,
                                 lochan_error *err) {
    const lch_vector *given = self->rows->children[column];
    size_t length = self->rows->length;
    bool always_kept = column == LCH_HUDI_KEY_COLUMN && !self->part_count;
    int32_t *offsets =
        (int32_t *)lch_buffer_reserve(&self->offsets, (length + 1) * sizeof *offsets);
    LCH_NEED(offsets && lch_buffer_reserve(&self->bytes, 1));
    offsets[0] = 0;
    for (size_t row = 0; row < length; row++) {
        if ((always_kept || is_copied(self, row)) && lch_vector_valid(given, row)) {
            lch_span text = text_at(given, row);
            lch_buffer_add(&self->bytes, text.data, text.size);
        } else {
            LCH_TRY(put_fresh(self, column, row, err));
        }
        if (self->bytes.size > INT32_MAX)
            return lch_too_long(err);
        offsets[row + 1] = (int32_t)self->bytes.size;
    }
    LCH_TRY(lch_buffer_status(&self->bytes, err));
    LCH_NEED(*out = lch_vector_new(LCH_TYPE(LCH_STRING), length, 0));
    (*out)->values = lch_vector_adopt(*out, &self->offsets);
    (*out)->bytes = lch_vector_adopt(*out, &self->bytes);
    return LOCHAN_OK;
}

static lochan_status make_column(stamper *self, size_t column, lch_vector **out,
                                 lochan_error *err) {
    const lch_vector *given = self->rows->children[column];
    size_t length = self->rows->length;
    lch_hudi_file file = lch_hudi_file_at(self->table, self->place->path);
    lch_span same = self->time;
    if (column == LCH_HUDI_PARTITION_COLUMN)
        same = file.partition;
    else if (column == LCH_HUDI_FILE_COLUMN)
        same = file.is_log ? file.id : lch_span_of(lch_path_name(file.path));
    else if (!self->times->null_count && !given->null_count)
        return LCH_GOT(*out = lch_vector_retain(given));
    else if (column != LCH_HUDI_TIME_COLUMN || self->times->null_count < length)
        return fill_column(self, column, out, err);
    return LCH_GOT(*out = lch_vector_constant(LCH_TYPE(LCH_STRING), &LCH_BYTES(same), length));
}

static lochan_status find_key_parts(stamper *self, lochan_error *err) {
    const lch_keying *keying = self->table->keying;
    const char **names = NULL;
    LCH_TRY(lch_hudi_property_list(&self->arena, self->table, LCH_HUDI_KEYS, &names,
                                   &self->part_count, err));
    LCH_NEW(&self->arena, self->parts, self->part_count);
    for (size_t i = 0; i < self->part_count; i++) {
        lch_field_path path;
        lch_vector *values, *flat;
        lch_field_locate(self->table->schema, keying->key_ids[i], &path);
        LCH_TRY(lch_vector_descend(self->rows, path.steps, path.depth, &values, err));
        LCH_NEED(lch_vector_defer(&self->arena, values));
        LCH_TRY(lch_vector_flatten(values, &flat, err));
        LCH_NEED(self->parts[i].values = lch_vector_defer(&self->arena, flat));
        LCH_NEED(self->parts[i].label = lch_arena_printf(&self->arena, ",%s:", names[i]));
    }
    return LOCHAN_OK;
}

static lochan_status stamp_rows(stamper *self, const lch_hudi_write *write, lch_vector *batch,
                                lochan_error *err) {
    const char *prefix;
    LCH_NEED(prefix = lch_arena_printf(&self->arena, "%s_%" PRId64 "_", write->time,
                                       self->place->file_number));
    self->time = lch_span_of(write->time);
    self->serial_prefix = lch_span_of(prefix);
    LCH_TRY(find_key_parts(self, err));
    for (size_t i = 0; i < batch->child_count; i++) {
        if (i < LCH_HUDI_OWN_COLUMNS)
            LCH_TRY(make_column(self, i, &batch->children[i], err));
        else
            batch->children[i] = lch_vector_retain(self->rows->children[i]);
    }
    return LOCHAN_OK;
}

lochan_status lch_hudi_stamp(const lch_table *table, const lch_written *written,
                             const lch_row_place *place, const lch_vector *rows, lch_vector **out,
                             lochan_error *err) {
    stamper self = {.table = table, place, rows, rows->children[LCH_HUDI_TIME_COLUMN]};
    lch_vector *batch;
    LCH_NEED(batch = lch_vector_new(LCH_TYPE(LCH_STRUCT), rows->length, rows->child_count));
    lochan_status status = stamp_rows(&self, written->native, batch, err);
    lch_buffer_free(&self.offsets);
    lch_buffer_free(&self.bytes);
    lch_arena_free(&self.arena);
    return lch_vector_yield(status, batch, out);
}
