#pragma once

#include "base/span.h"

/* Whether SQL takes the word for a name only in backticks. */
bool lch_is_reserved_word(lch_span word);
