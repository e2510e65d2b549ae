#include "base/pages.h"

#include "base/bits.h"

#include <pthread.h>
#include <sys/mman.h>

#define HUGE_PAGE ((size_t)2 << 20)
#define SEGMENT_BYTES ((size_t)32 << 20)
#define UNIT_BYTES ((size_t)16 << 10)
#define UNITS (SEGMENT_BYTES / UNIT_BYTES)
#define LARGEST_POOLED (SEGMENT_BYTES / 4)
#define IDLE_SEGMENTS_KEPT 3

/* Lies in the first unit of its own memory, which is aligned to its size. */
typedef struct segment {
    struct segment *next;
    size_t used;
    size_t longest_run; /* no free run is longer */
    uint64_t taken[UNITS / 64];
} segment;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static segment *segments;
static size_t idle_segments;

static void lock_pool(void) {
    pthread_mutex_lock(&lock);
}

static void unlock_pool(void) {
    pthread_mutex_unlock(&lock);
}

__attribute__((constructor)) static void survive_fork(void) {
    pthread_atfork(lock_pool, unlock_pool, unlock_pool);
}

static size_t round_up(size_t size, size_t step) {
    return (size + step - 1) / step * step;
}

static void *map_aligned(size_t size, size_t alignment) {
    char *area =
        mmap(NULL, size + alignment, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (area == MAP_FAILED)
        return NULL;
    size_t before = round_up((uintptr_t)area, alignment) - (uintptr_t)area;
    if (before)
        munmap(area, before);
    munmap(area + before + size, alignment - before);
    madvise(area + before, size, MADV_HUGEPAGE);
    return area + before;
}

/* The first unit from `unit` on that is taken, or free; UNITS if there is none. */
static size_t find_unit(const segment *area, size_t unit, bool taken) {
    while (unit < UNITS) {
        uint64_t word = taken ? area->taken[unit / 64] : ~area->taken[unit / 64];
        word >>= unit % 64;
        if (word)
            return unit + (size_t)__builtin_ctzll(word);
        unit = round_up(unit + 1, 64);
    }
    return UNITS;
}

static void *carve(segment *area, size_t units) {
    size_t longest = 0;
    for (size_t start = find_unit(area, 1, false); start < UNITS;) {
        size_t end = find_unit(area, start, true);
        if (end - start >= units) {
            lch_bits_fill((uint8_t *)area->taken, start, units, true);
            idle_segments -= area->used == 0;
            area->used += units;
            return (char *)area + start * UNIT_BYTES;
        }
        longest = LCH_MAX(longest, end - start);
        start = find_unit(area, end, false);
    }
    area->longest_run = longest;
    return NULL;
}

void *lch_pages_take(size_t size) {
    if (size > LARGEST_POOLED)
        return map_aligned(round_up(size, HUGE_PAGE), HUGE_PAGE);
    size_t units = round_up(size, UNIT_BYTES) / UNIT_BYTES;
    void *block = NULL;
    lock_pool();
    for (segment **link = &segments; !block; link = &(*link)->next) {
        if (!*link) {
            if (!(*link = map_aligned(SEGMENT_BYTES, SEGMENT_BYTES)))
                break;
            (*link)->longest_run = UNITS;
            idle_segments++;
        }
        if ((*link)->longest_run >= units)
            block = carve(*link, units);
    }
    unlock_pool();
    return block;
}

void lch_pages_give(void *block, size_t size) {
    if (size > LARGEST_POOLED) {
        munmap(block, round_up(size, HUGE_PAGE));
        return;
    }
    size_t offset = (uintptr_t)block % SEGMENT_BYTES;
    size_t units = round_up(size, UNIT_BYTES) / UNIT_BYTES;
    segment *area = (segment *)((char *)block - offset);
    lock_pool();
    lch_bits_fill((uint8_t *)area->taken, offset / UNIT_BYTES, units, false);
    area->used -= units;
    area->longest_run = UNITS - area->used;
    bool surplus = area->used == 0 && ++idle_segments > IDLE_SEGMENTS_KEPT;
    if (surplus) {
        segment **link = &segments;
        while (*link != area)
            link = &(*link)->next;
        *link = area->next;
        idle_segments--;
    }
    unlock_pool();
    if (surplus)
        munmap(area, SEGMENT_BYTES);
}
