/* What a worker needs of Iceberg's own to read deletes and to place files. */
#pragma once

#include "table/slice.h"
#include "table/wire.h"

void lch_iceberg_carry_table(lch_wire *wire, lch_table *table);
void lch_iceberg_carry_slice(lch_wire *wire, lch_slice *slice);
void lch_iceberg_carry_overlay(lch_wire *wire, lch_overlay *overlay);
