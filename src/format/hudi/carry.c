#include "format/hudi/carry.h"

#include "format/hudi/files.h"

void lch_hudi_carry_table(lch_wire *wire, lch_table *table) {
    lch_hudi_state *state = LCH_WIRE_OBJECT(wire, table->native, lch_hudi_state);
    if (!state)
        return;
    lch_hudi_timeline *timeline = &state->timeline;
    LCH_WIRE_INT64(wire, timeline->start);
    LCH_WIRE_ARRAY(wire, timeline->instants, timeline->count);
    for (size_t i = 0; i < timeline->count; i++) {
        lch_hudi_instant *instant = &timeline->instants[i];
        LCH_WIRE_INT64(wire, instant->begun);
        LCH_WIRE_INT64(wire, instant->completed);
        /* Of the path, a reader of logs asks only whether there is one. */
        LCH_WIRE_SET(wire, instant->path, lch_wire_flag(wire, instant->path) ? "" : NULL);
    }
}

void lch_hudi_carry_slice(lch_wire *wire, lch_slice *slice) {
    lch_version *version = LCH_WIRE_OBJECT(wire, slice->native, lch_version);
    if (version)
        LCH_WIRE_INT64(wire, version->sequence);
}

void lch_hudi_carry_overlay(lch_wire *wire, lch_overlay *overlay) {
    lch_hudi_file *log = LCH_WIRE_OBJECT(wire, overlay->native, lch_hudi_file);
    if (!log)
        return;
    LCH_WIRE_INT64(wire, log->bytes);
    LCH_WIRE_ARRAY(wire, log->writers, log->writer_count);
    for (size_t i = 0; i < log->writer_count; i++)
        LCH_WIRE_INT64(wire, log->writers[i]);
}
