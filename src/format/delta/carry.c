#include "format/delta/carry.h"

#include "format/delta/actions.h"

void lch_delta_carry_overlay(lch_wire *wire, lch_overlay *overlay) {
    lch_delta_vector *vector = LCH_WIRE_OBJECT(wire, overlay->native, lch_delta_vector);
    if (!vector)
        return;
    LCH_WIRE_NUMBER(wire, vector->storage, 0, 'z');
    lch_wire_text(wire, &vector->address);
    LCH_WIRE_INT64(wire, vector->offset);
    LCH_WIRE_NUMBER(wire, vector->bytes, 0, INT64_MAX);
    LCH_WIRE_NUMBER(wire, vector->rows, 0, INT64_MAX);
}
