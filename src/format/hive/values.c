#include "format/hive/values.h"

#include "format/hive/folder.h"
#include "table/partition_path.h"

/* What file systems allow in one name. */
#define MAX_FOLDER_BYTES 255

static void add_folder(lch_buffer *out, const lch_partition_field *field, const lch_value *value) {
    lch_buffer text = {0};
    if (value->present)
        lch_value_format(&text, field->type, value);
    lch_partition_folder(out, field->name, lch_buffer_span(&text));
    out->failed |= text.failed;
    lch_buffer_free(&text);
}

lochan_status lch_hive_partition_name(lch_arena *arena, const lch_spec *spec, size_t depth,
                                      const lch_value *values, const char **out,
                                      lochan_error *err) {
    lch_buffer name = {0};
    for (size_t i = 0; i < depth; i++) {
        lch_buffer_string(&name, i ? "/" : "");
        add_folder(&name, &spec->fields[i], &values[i]);
    }
    return LCH_GOT(*out = lch_buffer_finish(&name, arena));
}

lochan_status lch_hive_value(lch_arena *arena, lch_type type, lch_span text, lch_value *out,
                             lochan_error *err) {
    *out = (lch_value){0};
    return text.size ? lch_value_parse(arena, type, text, out, err) : LOCHAN_OK;
}

lochan_status lch_hive_partition_values(lch_arena *arena, const lch_table *table, const char *name,
                                        lch_value **out, lochan_error *err) {
    LCH_NEW(arena, *out, table->spec->count);
    const char *rest = name;
    for (size_t i = 0; i < lch_hive_depth(table); i++) {
        lch_span step = {rest, strcspn(rest, "/")};
        lch_hive_folder folder = {0};
        rest += step.size + (rest[step.size] == '/');
        LCH_TRY(lch_hive_read_name(arena, step, &folder, err));
        if (!folder.column)
            return lch_fail(err, LOCHAN_CORRUPT, "'%.*s' is not a partition of %s",
                            LCH_SHOW(lch_span_of(name)), table->label);
        LCH_TRY(lch_hive_value(arena, table->spec->fields[i].type, folder.value, &(*out)[i], err));
    }
    return LOCHAN_OK;
}

static lochan_status check_value(const lch_table *table, const lch_partition_field *field,
                                 const lch_value *value, lochan_error *err) {
    bool is_bytes = value->present && lch_is_variable(field->type);
    if ((!value->present || (is_bytes && !value->bytes.size)) &&
        lch_field_by_id(table->schema, field->source_id)->required)
        return lch_fail(err, LOCHAN_INVALID,
                        "it is required (NOT NULL), and Hive stores an empty value as NULL");
    if (is_bytes && !lch_utf8_valid(value->bytes))
        return lch_fail(err, LOCHAN_UNSUPPORTED, "a Hive partition value must be UTF-8 text");
    if (is_bytes && lch_span_equal(value->bytes, lch_span_of(LCH_NULL_PARTITION)))
        return lch_fail(err, LOCHAN_INVALID, "%s is Hive's name for NULL: write NULL instead",
                        LCH_NULL_PARTITION);
    lch_buffer name = {0};
    add_folder(&name, field, value);
    lochan_status status = lch_buffer_status(&name, err);
    if (status == LOCHAN_OK && name.size > MAX_FOLDER_BYTES)
        status = lch_fail(err, LOCHAN_INVALID,
                          "a folder's name holds %d bytes, and %.*s... needs %zu: shorten the "
                          "value, or partition by another column",
                          MAX_FOLDER_BYTES, LCH_SHOW(lch_buffer_span(&name)), name.size);
    lch_buffer_free(&name);
    return status;
}

lochan_status lch_hive_check_partition(const lch_table *table, const lch_value *values,
                                       lochan_error *err) {
    for (size_t i = 0; i < table->spec->count && !table->spec->fields[i].derived; i++)
        LCH_TRY(lch_error_at(err, check_value(table, &table->spec->fields[i], &values[i], err),
                             "partition column '%s'", table->spec->fields[i].name));
    return LOCHAN_OK;
}

static const lch_type candidates[] = {
    {LCH_INT64}, {LCH_DATE}, {LCH_TIMESTAMP, .zoned = true}, {LCH_BOOL}, {LCH_DOUBLE}};

lochan_status lch_hive_spells_back(lch_type type, lch_span text, bool *out, lochan_error *err) {
    lch_value value;
    lochan_error ignored;
    *out = lch_value_parse(NULL, type, text, &value, &ignored) == LOCHAN_OK;
    /* NaN and Infinity are more likely words, and -0.0 would equal 0.0. */
    if (*out && type.kind == LCH_DOUBLE)
        *out = __builtin_isfinite(value.real) && (value.real != 0 || text.data[0] != '-');
    if (!*out)
        return LOCHAN_OK;
    lch_buffer spelled = {0};
    lch_value_format(&spelled, type, &value);
    *out = lch_span_equal(lch_buffer_span(&spelled), text);
    lochan_status status = lch_buffer_status(&spelled, err);
    lch_buffer_free(&spelled);
    return status;
}

lochan_status lch_hive_guess_add(lch_hive_guess *guess, lch_span text, lochan_error *err) {
    guess->has_values |= text.size > 0;
    for (size_t i = 0; text.size && i < LCH_COUNT(candidates); i++) {
        bool fits = false;
        if (!(guess->ruled_out >> i & 1))
            LCH_TRY(lch_hive_spells_back(candidates[i], text, &fits, err));
        guess->ruled_out |= (unsigned)!fits << i;
    }
    return LOCHAN_OK;
}

lch_type lch_hive_guess_type(const lch_hive_guess *guess) {
    for (size_t i = 0; guess->has_values && i < LCH_COUNT(candidates); i++)
        if (!(guess->ruled_out >> i & 1))
            return candidates[i];
    return LCH_TYPE(LCH_STRING);
}
