/* Checks the promises of a type that Arrow's producers need not keep. */
#pragma once

#include "column/vector.h"

/* Fails unless each STRING is UTF-8 and each DECIMAL fits its precision. Stored as they are, such
 * values would make a table unreadable. It looks at the vector's own values, not its children's. */
lochan_status lch_validate_values(const lch_vector *vector, lochan_error *err);
