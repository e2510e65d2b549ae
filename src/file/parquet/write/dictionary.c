#include "file/parquet/write/dictionary.h"

#include "base/cpu.h"
#include "base/hash.h"

#define INLINE_BYTES 16
#define FIRST_SLOT_BITS 12
#define CACHE_BITS 8
#define UNTRANSLATED UINT32_MAX
/* Clearing this many entries of a translation costs about as much as hashing one row. */
#define ENTRIES_PER_ROW 16

/* A byte array of up to INLINE_BYTES is all in its key. A longer one has its hash there. */
typedef struct {
    uint64_t head, tail;
    uint32_t size;
    uint32_t offset; /* of its length in the page */
} string_key;

LCH_INLINE size_t slot_of_word(uint64_t word, unsigned slot_bits) {
    /* Folding first lets the high bits count, which is where doubles differ. */
    return (word ^ word >> 31) * UINT64_C(0x9e3779b97f4a7c15) >> (64 - slot_bits);
}

LCH_INLINE size_t slot_of_key(string_key key, unsigned slot_bits) {
    return slot_of_word(key.head + (key.tail + key.size) * UINT64_C(0xbf58476d1ce4e5b9), slot_bits);
}

LCH_INLINE uint64_t word_at(const char *values, size_t index, size_t width) {
    return width == 4 ? lch_load32(values + 4 * index) : lch_load64(values + 8 * index);
}

/* Keeps the table at most half full even if `more` values are all new. */
static bool make_room(lch_page_dictionary *dictionary, size_t more) {
    size_t needed = 2 * (dictionary->count + more), width = dictionary->leaf->width;
    if (dictionary->slots && needed <= (size_t)1 << dictionary->slot_bits)
        return true;
    unsigned bits = dictionary->slots ? dictionary->slot_bits + 2 : FIRST_SLOT_BITS;
    size_t mask = ((size_t)1 << bits) - 1;
    uint32_t *slots = lch_alloc_zeroed(mask + 1, sizeof *slots);
    if (!slots)
        return false;
    const string_key *keys = (const void *)dictionary->keys.data;
    for (size_t code = 0; code < dictionary->count; code++) {
        size_t slot = width ? slot_of_word(word_at(dictionary->plain.data, code, width), bits)
                            : slot_of_key(keys[code], bits);
        while (slots[slot])
            slot = (slot + 1) & mask;
        slots[slot] = (uint32_t)code + 1;
    }
    lch_free(dictionary->slots);
    dictionary->slots = slots;
    dictionary->slot_bits = bits;
    return true;
}

LCH_INLINE void find_words(lch_page_dictionary *dictionary, const char *values, size_t count,
                           size_t width, uint32_t *codes) {
    uint32_t *slots = dictionary->slots;
    char *entries = dictionary->plain.data;
    unsigned bits = dictionary->slot_bits;
    size_t mask = ((size_t)1 << bits) - 1, known = dictionary->count;
    for (size_t i = 0; i < count; i++) {
        lch_fetch_ahead(values + i * width);
        uint64_t word = word_at(values, i, width);
        size_t slot = slot_of_word(word, bits);
        uint32_t found;
        while ((found = slots[slot]) && word_at(entries, found - 1, width) != word)
            slot = (slot + 1) & mask;
        if (!found) {
            memcpy(entries + known * width, &word, width);
            slots[slot] = found = (uint32_t)++known;
        }
        codes[i] = found - 1;
    }
    dictionary->count = known;
    dictionary->plain.size = known * width;
}

static void repeat_first_code(uint32_t *codes, size_t from, size_t count) {
    uint32_t code = codes[0];
    for (size_t i = from; i < count; i++)
        codes[i] = code;
}

static bool encode_words(lch_page_dictionary *dictionary, lch_picked picked, uint32_t *codes) {
    _Alignas(16) char stored[LCH_BLOCK_VALUES * 8 + LCH_PADDING];
    size_t width = dictionary->leaf->width;
    if (!lch_buffer_reserve(&dictionary->plain, picked.count * width))
        return false;
    const char *values = stored;
    if (!picked.rows && lch_type_width(picked.vector->type) == width)
        values = (const char *)picked.vector->values + picked.start * width;
    else
        lch_plain_store(dictionary->leaf, picked, stored);
    bool constant = memcmp(values, values + width, (picked.count - 1) * width) == 0;
    size_t count = constant ? 1 : picked.count;
    if (width == 4)
        find_words(dictionary, values, count, 4, codes);
    else
        find_words(dictionary, values, count, 8, codes);
    repeat_first_code(codes, count, picked.count);
    return true;
}

LCH_INLINE string_key key_of(const char *bytes, uint32_t size, size_t readable) {
    /* Loading from the middle of this gives a mask for any number of leading bytes. */
    static const uint64_t masks[] = {UINT64_MAX, UINT64_MAX, 0, 0};
    if (size > INLINE_BYTES)
        return (string_key){.head = lch_hash_bytes((lch_span){bytes, size}), .size = size};
    char copy[INLINE_BYTES];
    if (readable < INLINE_BYTES) {
        memset(copy, 0, sizeof copy);
        bytes = memcpy(copy, bytes, size);
    }
    const char *mask = (const char *)masks + INLINE_BYTES - size;
    return (string_key){lch_load64(bytes) & lch_load64(mask),
                        lch_load64(bytes + 8) & lch_load64(mask + 8), size, 0};
}

static bool add_string(lch_page_dictionary *dictionary, string_key key, const char *bytes) {
    key.offset = (uint32_t)dictionary->plain.size;
    lch_buffer_add(&dictionary->keys, &key, sizeof key);
    lch_buffer_add(&dictionary->plain, &key.size, sizeof key.size);
    lch_buffer_add(&dictionary->plain, bytes, key.size);
    dictionary->count++;
    return !dictionary->plain.failed && !dictionary->keys.failed;
}

LCH_INLINE bool is_entry(const lch_page_dictionary *dictionary, uint32_t code, string_key key,
                         const char *bytes) {
    const string_key *entry = (const string_key *)(const void *)dictionary->keys.data + code;
    if ((entry->head ^ key.head) | (entry->tail ^ key.tail) | (entry->size ^ key.size))
        return false;
    return key.size <= INLINE_BYTES ||
           memcmp(dictionary->plain.data + entry->offset + sizeof key.size, bytes, key.size) == 0;
}

LCH_INLINE bool find_string(lch_page_dictionary *dictionary, string_key key, const char *bytes,
                            uint32_t *code) {
    uint32_t *slots = dictionary->slots, found;
    size_t mask = ((size_t)1 << dictionary->slot_bits) - 1;
    size_t slot = slot_of_key(key, dictionary->slot_bits);
    while ((found = slots[slot]) && !is_entry(dictionary, found - 1, key, bytes))
        slot = (slot + 1) & mask;
    if (!found) {
        if (!add_string(dictionary, key, bytes))
            return false;
        slots[slot] = found = (uint32_t)dictionary->count;
    }
    *code = found - 1;
    return true;
}

/* Texts of one size that fit a word, with a word to spare after them, go through a small cache. */
static bool encode_short_strings(lch_page_dictionary *dictionary, const char *texts, size_t size,
                                 size_t count, uint32_t *restrict codes) {
    uint64_t mask = UINT64_MAX >> (64 - 8 * size), words[1 << CACHE_BITS];
    uint32_t cached[1 << CACHE_BITS];
    /* Every place starts with the first text, so none needs a mark of being empty. */
    uint64_t first = lch_load64(texts) & mask;
    if (!find_string(dictionary, (string_key){first, 0, (uint32_t)size}, texts, codes))
        return false;
    for (size_t i = 0; i < LCH_COUNT(words); i++) {
        words[i] = first;
        cached[i] = codes[0];
    }
    for (size_t i = 0; i < count; i++, texts += size) {
        lch_fetch_ahead(texts);
        uint64_t word = lch_load64(texts) & mask;
        size_t place = slot_of_word(word, CACHE_BITS);
        if (words[place] != word) {
            words[place] = word;
            if (!find_string(dictionary, (string_key){word, 0, (uint32_t)size}, texts,
                             &cached[place]))
                return false;
        }
        codes[i] = cached[place];
    }
    return true;
}

static bool encode_strings(lch_page_dictionary *dictionary, lch_picked picked, uint32_t *codes) {
    lch_picked_strings strings;
    lch_pick_strings(picked, &strings);
    size_t count = picked.count, size = strings.shared_size;
    if (size) {
        const char *texts = strings.bytes + strings.starts[0];
        size_t spare = strings.readable - (size_t)strings.ends[count - 1];
        if (memcmp(texts, texts + size, (count - 1) * size) == 0)
            count = 1; /* as in a partition column */
        else if (size <= sizeof(uint64_t) && spare >= sizeof(uint64_t) && count >> CACHE_BITS)
            return encode_short_strings(dictionary, texts, size, count, codes);
    }
    for (size_t i = 0; i < count; i++) {
        size_t start = (size_t)strings.starts[i];
        const char *bytes = strings.bytes + start;
        string_key key =
            key_of(bytes, (uint32_t)strings.ends[i] - (uint32_t)start, strings.readable - start);
        if (!find_string(dictionary, key, bytes, &codes[i]))
            return false;
    }
    repeat_first_code(codes, count, picked.count);
    return true;
}

static bool encode_flat(lch_page_dictionary *dictionary, lch_picked picked, uint32_t *codes) {
    return make_room(dictionary, picked.count) &&
           (dictionary->leaf->width ? encode_words(dictionary, picked, codes)
                                    : encode_strings(dictionary, picked, codes));
}

lch_picked lch_pick_entries(lch_picked picked, uint32_t *scratch) {
    const uint32_t *codes = (const uint32_t *)picked.vector->values + picked.start;
    if (picked.rows)
        lch_gather(scratch, codes, sizeof *codes, picked.rows, picked.count);
    return (lch_picked){picked.vector->dictionary, picked.rows ? scratch : codes, 0, picked.count};
}

/* Hashes only those entries of the input's dictionary that no earlier row has used. */
static bool translate(lch_page_dictionary *dictionary, lch_picked entries, uint32_t *codes) {
    uint32_t *translation = (void *)dictionary->translation.data;
    uint32_t all = 0;
    for (size_t i = 0; i < entries.count; i++)
        all |= codes[i] = translation[entries.rows[i]];
    if (all != UNTRANSLATED)
        return true;

    uint32_t fresh[LCH_BLOCK_VALUES];
    size_t count = 0;
    for (size_t i = 0; i < entries.count; i++) {
        uint32_t entry = entries.rows[i];
        fresh[count] = entry;
        bool first_use = translation[entry] == UNTRANSLATED;
        translation[entry] -= first_use;
        count += first_use;
    }
    if (!encode_flat(dictionary, (lch_picked){entries.vector, fresh, 0, count}, codes))
        return false;
    for (size_t i = 0; i < count; i++)
        translation[fresh[i]] = codes[i];
    for (size_t i = 0; i < entries.count; i++)
        codes[i] = translation[entries.rows[i]];
    return true;
}

bool lch_page_dictionary_encode(lch_page_dictionary *dictionary, lch_picked picked,
                                uint32_t *codes) {
    if (!picked.vector->dictionary)
        return encode_flat(dictionary, picked, codes);
    uint32_t scratch[LCH_BLOCK_VALUES];
    lch_picked entries = lch_pick_entries(picked, scratch);
    lch_buffer *translation = &dictionary->translation;
    if (entries.vector != dictionary->input) {
        dictionary->input = entries.vector;
        dictionary->input_rows = translation->size = 0;
    }
    dictionary->input_rows += entries.count;
    if (dictionary->input_rows * ENTRIES_PER_ROW < entries.vector->length)
        return encode_flat(dictionary, entries, codes);
    if (translation->size == 0) {
        size_t size = entries.vector->length * sizeof *codes;
        if (!lch_buffer_reserve(translation, size))
            return false;
        memset(translation->data, 0xff, size);
        translation->size = size;
    }
    return translate(dictionary, entries, codes);
}

static void append_entry(const lch_page_dictionary *dictionary, size_t code, lch_buffer *out) {
    const char *plain = dictionary->plain.data;
    if (dictionary->leaf->width == 4) {
        lch_buffer_add(out, plain + 4 * code, 4);
    } else if (dictionary->leaf->width == 8) {
        lch_buffer_add(out, plain + 8 * code, 8);
    } else {
        const string_key *key = (const string_key *)(const void *)dictionary->keys.data + code;
        lch_buffer_add(out, plain + key->offset, sizeof key->size + key->size);
    }
}

void lch_page_dictionary_decode(const lch_page_dictionary *dictionary, const uint32_t *codes,
                                size_t count, lch_buffer *out) {
    for (size_t i = 0; i < count; i++)
        append_entry(dictionary, codes[i], out);
}

bool lch_page_dictionary_used(lch_page_dictionary *dictionary, const uint32_t *codes, size_t count,
                              lch_buffer *out) {
    char *marks = lch_buffer_reserve(&dictionary->marks, dictionary->count);
    if (!marks)
        return false;
    memset(marks, 0, dictionary->count + 8);
    /* The entries of a small dictionary are soon all seen. */
    bool small = dictionary->count <= LCH_BLOCK_VALUES;
    for (size_t i = 0; i < count && (!small || memchr(marks, 0, dictionary->count));)
        for (size_t end = LCH_MIN(i + LCH_BLOCK_VALUES, count); i < end; i++)
            marks[codes[i]] = 1;
    for (size_t first = 0; first < dictionary->count; first += 8)
        for (uint64_t word = lch_load64(marks + first); word; word &= word - 1)
            append_entry(dictionary, first + (size_t)__builtin_ctzll(word) / 8, out);
    return !out->failed;
}

void lch_page_dictionary_free(lch_page_dictionary *dictionary) {
    lch_free(dictionary->slots);
    lch_buffer_free(&dictionary->plain);
    lch_buffer_free(&dictionary->keys);
    lch_buffer_free(&dictionary->translation);
    lch_buffer_free(&dictionary->marks);
}
