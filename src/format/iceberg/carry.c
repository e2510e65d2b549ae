#include "format/iceberg/carry.h"

#include "format/iceberg/manifest.h"

void lch_iceberg_carry_table(lch_wire *wire, lch_table *table) {
    lch_wire_property(wire, &table->properties, "write.data.path");
}

void lch_iceberg_carry_slice(lch_wire *wire, lch_slice *slice) {
    const char *recorded_path = slice->native;
    lch_wire_optional_text(wire, &recorded_path);
    LCH_WIRE_SET(wire, slice->native, recorded_path);
}

void lch_iceberg_carry_overlay(lch_wire *wire, lch_overlay *overlay) {
    lch_entry *entry = LCH_WIRE_OBJECT(wire, overlay->native, lch_entry);
    if (!entry)
        return;
    LCH_WIRE_SET(wire, entry->format, lch_wire_bytes(wire, entry->format));
    LCH_WIRE_INT64(wire, entry->content_offset);
}
