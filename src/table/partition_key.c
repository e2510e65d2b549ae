#include "table/partition_key.h"

void lch_partition_key(lch_buffer *out, const lch_spec *spec, const lch_value *partition) {
    lch_buffer_varint(out, (uint32_t)spec->id);
    for (size_t i = 0; i < spec->count && !spec->fields[i].derived; i++) {
        const lch_value *value = &partition[i];
        lch_buffer_byte(out, value->present);
        if (!value->present)
            continue;
        switch (lch_class_of(spec->fields[i].type)) {
        case LCH_AS_INTEGER:
            lch_buffer_add(out, &value->integer, sizeof value->integer);
            break;
        case LCH_AS_WIDE:
            lch_buffer_add(out, &value->wide, sizeof value->wide);
            break;
        case LCH_AS_REAL:
            lch_buffer_add(out, &value->real, sizeof value->real);
            break;
        default:
            lch_buffer_varint(out, value->bytes.size);
            lch_buffer_add(out, value->bytes.data, value->bytes.size);
        }
    }
}

void lch_partition_describe(lch_buffer *out, const lch_slice *slice) {
    for (size_t i = 0; i < slice->spec->count; i++) {
        const lch_partition_field *field = &slice->spec->fields[i];
        if (!lch_partition_is_listed(field))
            continue;
        lch_buffer_printf(out, "%s%s=", out->size ? "/" : "", field->name);
        lch_transform_describe(out, field->transform, field->type, &slice->partition[i]);
    }
}
