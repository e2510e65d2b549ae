/* Delta Lake. */
#pragma once

#include "table/format.h"

extern const lch_format lch_delta_format;
