/* What a worker needs of Hudi's own to tell which blocks of a log count. */
#pragma once

#include "table/slice.h"
#include "table/wire.h"

void lch_hudi_carry_table(lch_wire *wire, lch_table *table);
void lch_hudi_carry_slice(lch_wire *wire, lch_slice *slice);
void lch_hudi_carry_overlay(lch_wire *wire, lch_overlay *overlay);
