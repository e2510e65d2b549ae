/* Large blocks, carved from huge pages and reused: a first touch costs as much as decoding. */
#pragma once

#include <stddef.h>

void *lch_pages_take(size_t size); /* NULL on failure */
void lch_pages_give(void *block, size_t size);
