#include "base/memory.h"

#include "base/pages.h"

#include <stdlib.h>
#include <string.h>

#if defined(__has_feature)
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
#define SANITIZED
#endif
#endif

/* A sanitizer sees only the edges of blocks from malloc. */
#if defined(SANITIZED) || defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define SMALLEST_POOLED SIZE_MAX
#else
#define SMALLEST_POOLED ((size_t)48 << 10)
#endif

#define LARGEST_BLOCK ((size_t)1 << 40)

/* Each block's size is stored just before it. Pooled blocks start on a cache line. */
#define SMALL_HEADER 16
#define POOLED_HEADER 64

bool (*lch_allocation_fails)(void);

static size_t size_of(const void *block) {
    return ((const size_t *)block)[-1];
}

void *lch_alloc(size_t size) {
    if (size > LARGEST_BLOCK || (lch_allocation_fails && lch_allocation_fails()))
        return NULL;
    bool pooled = size >= SMALLEST_POOLED;
    size_t header = pooled ? POOLED_HEADER : SMALL_HEADER;
    char *start = pooled ? lch_pages_take(header + size) : malloc(header + size);
    if (!start)
        return NULL;
    size_t *block = (size_t *)(start + header);
    block[-1] = size;
    return block;
}

void lch_free(void *block) {
    if (!block)
        return;
    if (size_of(block) >= SMALLEST_POOLED)
        lch_pages_give((char *)block - POOLED_HEADER, POOLED_HEADER + size_of(block));
    else
        free((char *)block - SMALL_HEADER);
}

void *lch_alloc_array(size_t count, size_t size) {
    size_t total;
    return __builtin_mul_overflow(count, size, &total) ? NULL : lch_alloc(total);
}

void *lch_alloc_zeroed(size_t count, size_t size) {
    void *block = lch_alloc_array(count, size);
    return block ? memset(block, 0, count * size) : NULL;
}

void *lch_realloc(void *block, size_t size) {
    void *moved = lch_alloc(size);
    if (moved && block) {
        memcpy(moved, block, LCH_MIN(size, size_of(block)));
        lch_free(block);
    }
    return moved;
}
