/* Apache Hudi. */
#pragma once

#include "table/format.h"

extern const lch_format lch_hudi_format;
