#include "codec/roaring.h"

#include "base/bits.h"

#define COOKIE_WITHOUT_RUNS 12346
#define COOKIE_WITH_RUNS 12347
#define MIN_CONTAINERS_WITH_OFFSETS 4
#define CONTAINER_SPAN 65536
#define MAX_ARRAY_MEMBERS 4096

typedef struct {
    lch_span *input;
    lch_buffer *out;
    size_t allowed; /* further members */
    size_t due;     /* members that the container has yet to give */
    int64_t last;
} decoder;

static const char *take(decoder *self, size_t size) {
    if (size > self->input->size)
        return NULL;
    self->input->data += size;
    self->input->size -= size;
    return self->input->data - size;
}

static bool emit(decoder *self, int64_t member) {
    if (member <= self->last || self->due == 0)
        return false;
    self->last = member;
    self->due--;
    lch_buffer_add(self->out, &member, sizeof member);
    return !self->out->failed;
}

static bool read_array(decoder *self, int64_t base) {
    const char *at = take(self, 2 * self->due);
    for (; at && self->due; at += 2)
        if (!emit(self, base + lch_load16(at)))
            return false;
    return at != NULL;
}

static bool read_bitset(decoder *self, int64_t base) {
    const char *words = take(self, CONTAINER_SPAN / 8);
    for (int bit = 0; words && bit < CONTAINER_SPAN; bit += 64)
        for (uint64_t word = lch_load64(words + bit / 8); word; word &= word - 1)
            if (!emit(self, base + bit + __builtin_ctzll(word)))
                return false;
    return words != NULL;
}

static bool read_runs(decoder *self, int64_t base) {
    const char *header = take(self, 2);
    size_t count = header ? lch_load16(header) : 0;
    const char *runs = take(self, 4 * count);
    for (size_t i = 0; runs && i < count; i++) {
        int first = lch_load16(runs + 4 * i), last = first + lch_load16(runs + 4 * i + 2);
        for (int low = first; low <= last; low++)
            if (last >= CONTAINER_SPAN || !emit(self, base + low))
                return false;
    }
    return header && runs;
}

static bool read_container(decoder *self, int64_t high, const char *header, bool has_runs) {
    int64_t base = high + ((int64_t)lch_load16(header) << 16);
    self->due = (size_t)lch_load16(header + 2) + 1;
    if (self->due > self->allowed)
        return false;
    self->allowed -= self->due;
    bool valid = has_runs                        ? read_runs(self, base)
                 : self->due > MAX_ARRAY_MEMBERS ? read_bitset(self, base)
                                                 : read_array(self, base);
    return valid && self->due == 0;
}

static bool read_bitmap(decoder *self, int64_t high) {
    const char *cookie = take(self, 4), *run_flags = NULL;
    size_t count;
    if (cookie && lch_load16(cookie) == COOKIE_WITH_RUNS) {
        count = (size_t)lch_load16(cookie + 2) + 1;
        if (!(run_flags = take(self, lch_bitmap_bytes(count))))
            return false;
    } else if (cookie && lch_load32(cookie) == COOKIE_WITHOUT_RUNS && take(self, 4)) {
        count = lch_load32(cookie + 4);
    } else {
        return false;
    }
    const char *headers = take(self, 4 * count);
    bool has_offsets = !run_flags || count >= MIN_CONTAINERS_WITH_OFFSETS;
    if (!headers || (has_offsets && !take(self, 4 * count)))
        return false;
    for (size_t i = 0; i < count; i++) {
        bool has_runs = run_flags && lch_bit((const uint8_t *)run_flags, i);
        if (!read_container(self, high, headers + 4 * i, has_runs))
            return false;
    }
    return true;
}

static bool read_bitmaps(decoder *self) {
    const char *count = take(self, 8);
    for (uint64_t i = 0; count && i < lch_load64(count); i++) {
        const char *key = take(self, 4);
        if (!key || lch_load32(key) > INT32_MAX ||
            !read_bitmap(self, (int64_t)lch_load32(key) << 32))
            return false;
    }
    return count != NULL;
}

static lochan_status conclude(const decoder *self, bool valid, lochan_error *err) {
    LCH_TRY(lch_buffer_status(self->out, err));
    return valid ? LOCHAN_OK : lch_fail(err, LOCHAN_CORRUPT, "the Roaring bitmap is damaged");
}

lochan_status lch_roaring64_decode(lch_span *input, size_t limit, lch_buffer *out,
                                   lochan_error *err) {
    decoder self = {.input = input, .out = out, .allowed = limit, .last = -1};
    return conclude(&self, read_bitmaps(&self), err);
}

/* The members that share all but their lowest `bits` with the first. */
typedef struct {
    const int64_t *members;
    size_t count;
} group;

static group take_group(group *rest, int bits) {
    group taken = {rest->members, 1};
    while (taken.count < rest->count &&
           taken.members[taken.count] >> bits == *taken.members >> bits)
        taken.count++;
    *rest = (group){rest->members + taken.count, rest->count - taken.count};
    return taken;
}

static void add_number(lch_buffer *out, uint64_t value, size_t size) {
    lch_buffer_add(out, &value, size);
}

static size_t count_runs(group container) {
    size_t runs = 1;
    for (size_t i = 1; i < container.count; i++)
        runs += container.members[i] != container.members[i - 1] + 1;
    return runs;
}

static size_t size_without_runs(group container) {
    return container.count > MAX_ARRAY_MEMBERS ? CONTAINER_SPAN / 8 : 2 * container.count;
}

static size_t smallest_size(group container) {
    size_t as_runs = 2 + 4 * count_runs(container);
    return LCH_MIN(as_runs, size_without_runs(container));
}

static bool wants_runs(group container) {
    return smallest_size(container) < size_without_runs(container);
}

static void write_runs(lch_buffer *out, group container) {
    add_number(out, count_runs(container), 2);
    for (size_t first = 0, next = 1; first < container.count; next++) {
        if (next < container.count && container.members[next] == container.members[next - 1] + 1)
            continue;
        add_number(out, (uint64_t)container.members[first], 2);
        add_number(out, next - first - 1, 2);
        first = next;
    }
}

static void write_container(lch_buffer *out, group container) {
    if (wants_runs(container)) {
        write_runs(out, container);
    } else if (container.count > MAX_ARRAY_MEMBERS) {
        uint8_t bits[CONTAINER_SPAN / 8] = {0};
        for (size_t i = 0; i < container.count; i++)
            lch_bit_put(bits, (uint16_t)container.members[i], true);
        lch_buffer_add(out, bits, sizeof bits);
    } else {
        for (size_t i = 0; i < container.count; i++)
            add_number(out, (uint64_t)container.members[i], 2);
    }
}

static void write_bitmap(lch_buffer *out, group all) {
    uint8_t run_flags[CONTAINER_SPAN / 8] = {0};
    size_t start = out->size, count = 0;
    bool has_runs = false;
    for (group rest = all; rest.count; count++) {
        lch_bit_put(run_flags, count, wants_runs(take_group(&rest, 16)));
        has_runs |= lch_bit(run_flags, count);
    }
    if (has_runs) {
        add_number(out, COOKIE_WITH_RUNS | (count - 1) << 16, 4);
        lch_buffer_add(out, run_flags, lch_bitmap_bytes(count));
    } else {
        add_number(out, COOKIE_WITHOUT_RUNS | (uint64_t)count << 32, 8);
    }
    for (group rest = all; rest.count;) {
        group container = take_group(&rest, 16);
        add_number(out, (uint64_t)*container.members >> 16, 2);
        add_number(out, container.count - 1, 2);
    }
    size_t offset = out->size - start + 4 * count;
    for (group rest = all; rest.count && (!has_runs || count >= MIN_CONTAINERS_WITH_OFFSETS);) {
        add_number(out, offset, 4);
        offset += smallest_size(take_group(&rest, 16));
    }
    for (group rest = all; rest.count;)
        write_container(out, take_group(&rest, 16));
}

void lch_roaring64_encode(lch_buffer *out, const int64_t *members, size_t count) {
    size_t bitmaps = 0;
    for (group rest = {members, count}; rest.count; bitmaps++)
        take_group(&rest, 32);
    add_number(out, bitmaps, 8);
    for (group rest = {members, count}; rest.count;) {
        add_number(out, (uint64_t)*rest.members >> 32, 4);
        write_bitmap(out, take_group(&rest, 32));
    }
}
