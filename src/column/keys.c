#include "column/keys.h"

#include "base/hash.h"
#include "column/builder.h"
#include "column/select.h"

#include <math.h>

/* Rows are keyed a chunk at a time, so that their slots can be fetched ahead. */
#define CHUNK 256
#define LONGEST_PACKED 7
#define CACHED_SLOTS 4096

/* A key is one word if it fits. If not, the word is the hash of its bytes. */
typedef struct {
    uint64_t word;
    uint32_t number_plus_one; /* 0 in a free slot */
    uint32_t long_key;        /* 0 for a word; else it spans long_ends[long_key - 1 .. long_key] */
} slot;

struct lch_key_table {
    bool signed_zeros, has_shape;
    slot *slots;
    size_t capacity, count, key_bytes;
    lch_buffer long_bytes, long_ends;
    lch_builder keys;
};

typedef struct {
    uint64_t words[CHUNK];
    lch_span longs[CHUNK]; /* the data is NULL where the word is the key */
    bool any_long;
    lch_buffer encoded;
} chunk_keys;

static uint64_t real_key(double value, bool signed_zeros) {
    value = isnan(value) ? NAN : value == 0 && !signed_zeros ? 0 : value;
    return lch_load64(&value);
}

static void encode(lch_buffer *out, const lch_vector *vector, size_t row, bool signed_zeros) {
    bool valid = lch_vector_valid(vector, row);
    lch_buffer_byte(out, valid);
    if (!valid)
        return;
    if (vector->dictionary) {
        row = ((const uint32_t *)vector->values)[row];
        vector = vector->dictionary;
    }
    size_t width = lch_type_width(vector->type);
    if (lch_is_real(vector->type)) {
        uint64_t bits = real_key(lch_vector_value(vector, row).real, signed_zeros);
        lch_buffer_add(out, &bits, sizeof bits);
    } else if (width) {
        lch_buffer_add(out, (const char *)vector->values + row * width, width);
    } else if (vector->type.kind == LCH_BOOL) {
        lch_buffer_byte(out, lch_bit(vector->values, row));
    } else if (lch_has_offsets(vector->type)) {
        size_t start = (size_t)lch_vector_offsets(vector)[row];
        size_t end = (size_t)lch_vector_offsets(vector)[row + 1];
        lch_buffer_varint(out, end - start);
        if (!vector->child_count && end > start)
            lch_buffer_add(out, vector->bytes + start, end - start);
        for (size_t i = start; vector->child_count && i < end; i++)
            encode(out, vector->children[0], i, signed_zeros);
    } else {
        for (size_t i = 0; i < vector->child_count; i++)
            encode(out, vector->children[i], row, signed_zeros);
    }
}

/* `readable` is how many bytes may be loaded from the start of `bytes`. */
static inline void put_bytes(chunk_keys *keys, size_t at, lch_span bytes, size_t readable) {
    if (bytes.size > LONGEST_PACKED) {
        keys->words[at] = lch_hash_bytes(bytes);
        keys->longs[at] = bytes;
        keys->any_long = true;
        return;
    }
    uint64_t word = 0;
    if (readable >= sizeof word)
        word = lch_load64(bytes.data) & ((UINT64_C(1) << 8 * bytes.size) - 1);
    else if (bytes.size)
        memcpy(&word, bytes.data, bytes.size);
    keys->words[at] = word | (uint64_t)bytes.size << 56;
}

static void key_texts(chunk_keys *keys, const lch_vector *column, size_t start, size_t count) {
    const int32_t *offsets = column->values;
    int32_t end = offsets[column->length];
    size_t size = lch_shared_size(offsets + start, count);
    if (size && size <= LONGEST_PACKED && end - offsets[start + count] >= LONGEST_PACKED) {
        const char *texts = column->bytes + offsets[start];
        uint64_t mask = (UINT64_C(1) << 8 * size) - 1;
        for (size_t i = 0; i < count; i++)
            keys->words[i] = (lch_load64(texts + i * size) & mask) | (uint64_t)size << 56;
        return;
    }
    for (size_t i = 0; i < count; i++)
        put_bytes(keys, i, lch_vector_text(column, start + i), (size_t)(end - offsets[start + i]));
}

static void key_words(chunk_keys *keys, const lch_vector *column, size_t start, size_t count) {
    if (lch_type_width(column->type) == sizeof(uint64_t))
        memcpy(keys->words, (const uint64_t *)column->values + start, count * sizeof(uint64_t));
    else
        for (size_t i = 0; i < count; i++)
            keys->words[i] = ((const uint32_t *)column->values)[start + i];
}

static bool key_rows(chunk_keys *keys, const lch_vector *batch, size_t start, size_t count,
                     bool signed_zeros) {
    size_t ends[CHUNK + 1];
    keys->encoded.size = ends[0] = 0;
    for (size_t i = 0; i < count; i++) {
        for (size_t column = 0; column < batch->child_count; column++)
            encode(&keys->encoded, batch->children[column], start + i, signed_zeros);
        ends[i + 1] = keys->encoded.size;
    }
    if (!lch_buffer_reserve(&keys->encoded, 0))
        return false;
    for (size_t i = 0; i < count; i++)
        put_bytes(keys, i, (lch_span){keys->encoded.data + ends[i], ends[i + 1] - ends[i]},
                  LCH_PADDING);
    return true;
}

/* A single column of words or texts needs no encoding. This goes by its type alone, so that a key
 * looks the same in every batch. */
static bool is_direct(const lch_vector *batch) {
    if (batch->child_count != 1)
        return false;
    lch_type type = batch->children[0]->type;
    size_t width = lch_type_width(type);
    return lch_is_variable(type) ||
           ((width == 4 || width == 8) && lch_class_of(type) == LCH_AS_INTEGER);
}

/* If the batch is direct it must be flat. */
static bool key_chunk(chunk_keys *keys, const lch_vector *batch, size_t start, size_t count,
                      bool signed_zeros) {
    if (keys->any_long)
        memset(keys->longs, 0, sizeof keys->longs);
    keys->any_long = false;
    if (!is_direct(batch))
        return key_rows(keys, batch, start, count, signed_zeros);
    const lch_vector *column = batch->children[0];
    (lch_is_variable(column->type) ? key_texts : key_words)(keys, column, start, count);
    for (size_t i = 0; column->validity && i < count; i++) {
        if (lch_bit(column->validity, start + i))
            continue;
        keys->words[i] = 0;
        keys->longs[i] = (lch_span){"", 0}; /* no other long key is empty */
        keys->any_long = true;
    }
    return true;
}

static lch_span long_key_of(const lch_key_table *table, const slot *entry) {
    const size_t *ends = (const size_t *)table->long_ends.data + entry->long_key;
    return (lch_span){lch_buffer_span(&table->long_bytes).data + ends[-1], ends[0] - ends[-1]};
}

static inline slot *find_slot(const lch_key_table *table, uint64_t word, lch_span bytes) {
    for (size_t at = lch_hash_word(word);; at++) {
        slot *entry = &table->slots[at & (table->capacity - 1)];
        if (!entry->number_plus_one)
            return entry;
        if (entry->word == word &&
            (bytes.data ? entry->long_key && lch_span_equal(long_key_of(table, entry), bytes)
                        : !entry->long_key))
            return entry;
    }
}

/* Makes room for one more chunk of new keys. */
static bool make_room(lch_key_table *table) {
    if (2 * (table->count + CHUNK) <= table->capacity)
        return true;
    size_t capacity = LCH_MAX(2 * table->capacity, 4 * CHUNK);
    slot *slots = capacity <= UINT32_MAX ? lch_alloc_zeroed(capacity, sizeof *slots) : NULL;
    if (!slots)
        return false;
    for (size_t i = 0; i < table->capacity; i++) {
        if (!table->slots[i].number_plus_one)
            continue;
        size_t at = lch_hash_word(table->slots[i].word);
        while (slots[at & (capacity - 1)].number_plus_one)
            at++;
        slots[at & (capacity - 1)] = table->slots[i];
    }
    lch_free(table->slots);
    table->slots = slots;
    table->capacity = capacity;
    return true;
}

static bool insert(lch_key_table *table, slot *entry, uint64_t word, lch_span bytes) {
    uint32_t long_key = 0;
    if (bytes.data) {
        if (!table->long_ends.size)
            lch_buffer_add(&table->long_ends, &(size_t){0}, sizeof(size_t));
        long_key = (uint32_t)(table->long_ends.size / sizeof(size_t));
        lch_buffer_add(&table->long_bytes, bytes.data, bytes.size);
        lch_buffer_add(&table->long_ends, &table->long_bytes.size, sizeof(size_t));
        if (table->long_bytes.failed || table->long_ends.failed)
            return false;
    }
    *entry = (slot){word, (uint32_t)++table->count, long_key};
    return true;
}

/* Numbers words up to the first that is not in its own slot, and gives their count. */
static size_t number_known_words(const lch_key_table *table, const uint64_t *words, size_t count,
                                 uint32_t *restrict numbers) {
    const slot *slots = table->slots;
    size_t mask = table->capacity - 1;
    for (size_t i = 0; i < count; i++) {
        const slot *entry = &slots[lch_hash_word(words[i]) & mask];
        if (entry->word != words[i] || entry->long_key || !entry->number_plus_one)
            return i;
        numbers[i] = entry->number_plus_one - 1;
    }
    return count;
}

/* `new_rows` lists the rows that bring new keys, or is NULL to add none. */
static bool number_chunk(lch_key_table *table, const chunk_keys *keys, size_t start, size_t count,
                         uint32_t *numbers, lch_buffer *new_rows) {
    for (size_t i = 0; table->capacity > CACHED_SLOTS && i < count; i++)
        __builtin_prefetch(&table->slots[lch_hash_word(keys->words[i]) & (table->capacity - 1)]);
    size_t known =
        keys->any_long ? 0 : number_known_words(table, keys->words, count, numbers + start);
    for (size_t i = known; i < count; i++) {
        slot *entry = find_slot(table, keys->words[i], keys->longs[i]);
        if (!entry->number_plus_one && new_rows) {
            if (!insert(table, entry, keys->words[i], keys->longs[i]))
                return false;
            lch_buffer_add(new_rows, &(uint32_t){(uint32_t)(start + i)}, sizeof(uint32_t));
        }
        numbers[start + i] = entry->number_plus_one - 1;
    }
    return true;
}

static lochan_status keep_keys(lch_key_table *table, const lch_vector *batch,
                               const lch_buffer *new_rows, lochan_error *err) {
    LCH_TRY(lch_buffer_status(new_rows, err));
    if (!new_rows->size)
        return LOCHAN_OK;
    lch_vector *keys;
    LCH_TRY(lch_vector_choose(batch, (const uint32_t *)new_rows->data,
                              new_rows->size / sizeof(uint32_t), &keys, err));
    lch_builder_rows(&table->keys, keys, 0, keys->length);
    table->key_bytes += lch_vector_size(keys);
    lch_vector_release(keys);
    return LOCHAN_OK;
}

static lochan_status prepare(const lch_vector *batch, lch_vector **out, lochan_error *err) {
    if (is_direct(batch))
        return lch_vector_flatten(batch, out, err);
    *out = lch_vector_retain(batch);
    return LOCHAN_OK;
}

static lochan_status number_each_row(lch_key_table *table, const lch_vector *rows, bool adding,
                                     uint32_t *numbers, lochan_error *err) {
    chunk_keys keys = {0};
    lch_buffer new_rows = {0};
    lch_vector *batch = NULL;
    lochan_status status;
    LCH_CHECK(prepare(rows, &batch, err));
    for (size_t start = 0; start < batch->length; start += CHUNK) {
        size_t count = LCH_MIN(batch->length - start, CHUNK);
        LCH_CHECK(
            LCH_GOT((!adding || make_room(table)) &&
                    key_chunk(&keys, batch, start, count, table->signed_zeros) &&
                    number_chunk(table, &keys, start, count, numbers, adding ? &new_rows : NULL)));
    }
    status = keep_keys(table, batch, &new_rows, err);
done:
    lch_vector_release(batch);
    lch_buffer_free(&new_rows);
    lch_buffer_free(&keys.encoded);
    return status;
}

/* How many combinations of codes a batch of encoded columns can hold, or 0 if too many. */
static size_t count_combinations(const lch_vector *batch) {
    size_t count = 1;
    for (size_t i = 0; i < batch->child_count; i++) {
        const lch_vector *dictionary = batch->children[i]->dictionary;
        if (!dictionary || (count *= dictionary->length + 1) > batch->length / 4)
            return 0;
    }
    return count;
}

static void combine_codes(const lch_vector *batch, uint32_t *restrict combined) {
    size_t length = batch->length;
    memset(combined, 0, length * sizeof *combined);
    for (size_t i = 0; i < batch->child_count; i++) {
        const lch_vector *column = batch->children[i];
        const uint32_t *codes = column->values;
        uint32_t null_code = (uint32_t)column->dictionary->length, radix = null_code + 1;
        if (column->validity)
            for (size_t row = 0; row < length; row++)
                combined[row] = combined[row] * radix +
                                (lch_bit(column->validity, row) ? codes[row] : null_code);
        else
            for (size_t row = 0; row < length; row++)
                combined[row] = combined[row] * radix + codes[row];
    }
}

/* Looks up one row of each combination of codes, and gives its number to the others. */
static lochan_status number_by_codes(lch_key_table *table, const lch_vector *batch, bool adding,
                                     size_t combinations, uint32_t *numbers, lochan_error *err) {
    uint32_t *by_code;
    LCH_NEED(by_code = lch_alloc_zeroed(3 * combinations, sizeof *by_code));
    uint32_t *first_rows = by_code + combinations, *found = first_rows + combinations;
    size_t distinct = 0;
    combine_codes(batch, numbers);
    for (size_t row = 0; row < batch->length; row++) {
        if (!by_code[numbers[row]]) {
            by_code[numbers[row]] = 1;
            first_rows[distinct++] = (uint32_t)row;
        }
    }
    lch_vector *firsts = NULL;
    lochan_status status;
    LCH_CHECK(lch_vector_take(batch, first_rows, distinct, &firsts, err));
    LCH_CHECK(number_each_row(table, firsts, adding, found, err));
    for (size_t i = 0; i < distinct; i++)
        by_code[numbers[first_rows[i]]] = found[i];
    for (size_t row = 0; row < batch->length; row++)
        numbers[row] = by_code[numbers[row]];
done:
    lch_vector_release(firsts);
    lch_free(by_code);
    return status;
}

static lochan_status number_rows(lch_key_table *table, const lch_vector *batch, bool adding,
                                 uint32_t *numbers, lochan_error *err) {
    size_t combinations = batch->length ? count_combinations(batch) : 0;
    return combinations ? number_by_codes(table, batch, adding, combinations, numbers, err)
                        : number_each_row(table, batch, adding, numbers, err);
}

lch_key_table *lch_key_table_new(bool signed_zeros) {
    lch_key_table *table = lch_alloc_zeroed(1, sizeof *table);
    if (table)
        table->signed_zeros = signed_zeros;
    return table;
}

void lch_key_table_free(lch_key_table *table) {
    if (!table)
        return;
    lch_free(table->slots);
    lch_buffer_free(&table->long_bytes);
    lch_buffer_free(&table->long_ends);
    lch_builder_free(&table->keys);
    lch_free(table);
}

lochan_status lch_key_table_add(lch_key_table *table, const lch_vector *keys, uint32_t *numbers,
                                lochan_error *err) {
    if (!table->has_shape) {
        table->has_shape = true;
        LCH_TRY(lch_builder_init_like(&table->keys, keys, err));
    }
    return number_rows(table, keys, true, numbers, err);
}

lochan_status lch_key_table_find(const lch_key_table *table, const lch_vector *keys,
                                 uint32_t *numbers, lochan_error *err) {
    if (table->count)
        return number_rows((lch_key_table *)table, keys, false, numbers, err);
    for (size_t i = 0; i < keys->length; i++)
        numbers[i] = LCH_NO_KEY;
    return LOCHAN_OK;
}

size_t lch_key_table_count(const lch_key_table *table) {
    return table->count;
}

size_t lch_key_table_size(const lch_key_table *table) {
    return table->capacity * sizeof(slot) + table->long_bytes.capacity + table->long_ends.capacity +
           table->key_bytes * 3 / 2; /* growing buffers are on average two thirds full */
}

lochan_status lch_key_table_finish(lch_key_table *table, lch_vector **out, lochan_error *err) {
    return lch_builder_finish(&table->keys, out, err);
}

lochan_status lch_hash_rows(const lch_vector *keys, uint64_t *hashes, lochan_error *err) {
    chunk_keys chunk = {0};
    lch_vector *batch = NULL;
    lochan_status status;
    LCH_CHECK(prepare(keys, &batch, err));
    for (size_t start = 0; start < batch->length; start += CHUNK) {
        size_t count = LCH_MIN(batch->length - start, CHUNK);
        LCH_CHECK(LCH_GOT(key_chunk(&chunk, batch, start, count, false)));
        /* Not the table's own hash, or each bucket's keys would crowd into a few of its slots. */
        for (size_t i = 0; i < count; i++)
            hashes[start + i] = lch_hash_word(~lch_hash_word(chunk.words[i]));
    }
done:
    lch_vector_release(batch);
    lch_buffer_free(&chunk.encoded);
    return status;
}
