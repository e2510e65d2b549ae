/* Marks work in progress, so that another process on this machine can tell at once that it has
 * stopped, and need not wait for a lease to run out. */
#pragma once

#include "base/span.h"

#define LCH_CLAIM_TEXT 96

typedef struct {
    char text[LCH_CLAIM_TEXT]; /* unique; letters, digits and dashes */
    size_t slot;
} lch_claim;

void lch_claim_start(lch_claim *claim);
void lch_claim_end(lch_claim *claim); /* accepts {0} */

bool lch_is_claim(const char *text);

/* True only if that is certain: it was ended here, or its process is gone. */
bool lch_claim_has_ended(const char *text);
