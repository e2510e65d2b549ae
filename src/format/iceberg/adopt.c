#include "format/iceberg/adopt.h"

#include "format/iceberg/name_mapping.h"
#include "storage/storage.h"

static void write_mapping(lch_buffer *out, const lch_stored_name *parent) {
    lch_buffer_byte(out, '[');
    for (size_t i = 0; i < parent->child_count; i++) {
        const lch_stored_name *field = parent->children[i];
        lch_json_comma(out);
        lch_buffer_printf(out, "{\"field-id\":%d,\"names\":[", lch_id_to_stored(field->id));
        for (size_t k = 0; k < field->name_count; k++) {
            lch_json_comma(out);
            lch_json_quote(out, lch_span_of(field->names[k]));
        }
        lch_buffer_byte(out, ']');
        if (field->child_count) {
            lch_json_key(out, "fields");
            write_mapping(out, field);
        }
        lch_buffer_byte(out, '}');
    }
    lch_buffer_byte(out, ']');
}

lochan_status lch_iceberg_adopt(lch_table *blank, const lch_adoption *adoption,
                                lch_options *properties, lochan_error *err) {
    lch_arena *arena = &blank->arena;
    if (adoption->against_mapping)
        return lch_fail(err, LOCHAN_UNSUPPORTED, "%s; " LCH_COPY_INSTEAD, adoption->against_mapping,
                        "iceberg");
    blank->last_field_id = adoption->last_field_id;
    lch_buffer mapping = {0};
    write_mapping(&mapping, adoption->names);
    const char *text = lch_buffer_finish(&mapping, arena);
    LCH_NEED(text);
    lch_options all = {0};
    LCH_TRY(lch_options_set_all(&all, arena, properties, err));
    LCH_TRY(lch_options_set(&all, arena, LCH_NAME_MAPPING, text, err));
    /* Other engines then expire and purge nothing. */
    LCH_TRY(lch_options_set(&all, arena, "gc.enabled", "false", err));
    bool beside;
    LCH_TRY(lch_adoption_is_beside(arena, adoption, blank->location, &beside, err));
    if (beside) {
        LCH_NEED(text = lch_path_join(arena, blank->location, LCH_SEPARATE_DATA));
        LCH_TRY(lch_options_set(&all, arena, "write.data.path", text, err));
    }
    *properties = all;
    return LOCHAN_OK;
}
