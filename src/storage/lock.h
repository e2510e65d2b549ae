/* Guards what storage keeps for the whole process, also across a fork. Hold it for a few
 * instructions, and allocate nothing meanwhile: a fork takes the allocator's lock too. */
#pragma once

void lch_storage_lock(void);
void lch_storage_unlock(void);
