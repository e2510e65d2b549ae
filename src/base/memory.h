/* The one allocator. Large blocks come from a pool of huge pages. */
#pragma once

#include "base/status.h"

/* Vector buffers and lch_buffers have this many spare bytes at the end, for wide loads and stores.
 */
#define LCH_PADDING 64

/* These give NULL only on failure, also for size 0. Blocks are aligned to 16 bytes. */
void *lch_alloc(size_t size);
void *lch_alloc_array(size_t count, size_t size); /* checks the product; not zeroed */
void *lch_alloc_zeroed(size_t count, size_t size);
void *lch_realloc(void *block, size_t size); /* on failure `block` stays valid */
void lch_free(void *block);

/* The test seam: when set, an allocation fails if it returns true. */
extern bool (*lch_allocation_fails)(void);
