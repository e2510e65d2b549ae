/* What a worker needs of Delta's own to read a deletion vector. */
#pragma once

#include "table/slice.h"
#include "table/wire.h"

void lch_delta_carry_overlay(lch_wire *wire, lch_overlay *overlay);
