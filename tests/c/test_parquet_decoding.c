/* The reader's kernels, each twin against a slow and obvious model. */
#include "support/check.h"

#include "base/buffer.h"
#include "base/cpu.h"
#include "file/parquet/read/alp.h"
#include "file/parquet/read/spread.h"
#include "file/parquet/read/unpack.h"

#include <math.h>

#define COUNT 3000

static void add_packed(lch_buffer *out, const uint64_t *numbers, size_t count, unsigned width) {
    size_t size = lch_bitmap_bytes(count * width);
    uint8_t *room = memset(lch_buffer_reserve(out, size), 0, size);
    for (size_t bit = 0; bit < count * width; bit++)
        lch_bit_put(room, bit, numbers[bit / width] >> bit % width & 1);
    out->size += size;
}

/* Makes up at least COUNT numbers, as runs of both kinds. */
static lch_buffer random_runs(uint64_t *seed, unsigned width, uint64_t *numbers) {
    lch_buffer out = {0};
    for (size_t done = 0, length; done < COUNT; done += length) {
        bool packed = next_random(seed) % 2;
        length = packed ? 8 * (1 + next_random(seed) % 20) : 1 + next_random(seed) % 150;
        for (size_t i = 0; i < length; i++)
            numbers[done + i] = packed || !i ? next_random(seed) >> (64 - width) : numbers[done];
        lch_buffer_varint(&out, packed ? length / 8 << 1 | 1 : length << 1);
        if (packed)
            add_packed(&out, numbers + done, length, width);
        else
            lch_buffer_add(&out, numbers + done, lch_bitmap_bytes(width));
    }
    return out;
}

static void runs_of_every_width_read_in_any_steps(void **state) {
    (void)state;
    uint64_t seed = 1, numbers[COUNT + 160];
    uint32_t words[COUNT + LCH_PADDING];
    for (unsigned width = 1; width <= 32; width++) {
        lch_buffer bytes = random_runs(&seed, width, numbers);
        lch_hybrid_reader start = lch_hybrid_of_runs(lch_buffer_span(&bytes), width);
        lch_hybrid_reader reader = start;
        for (size_t done = 0, step; done < COUNT; done += step) {
            step = 1 + next_random(&seed) % 200;
            step = LCH_MIN(step, COUNT - done);
            if (next_random(&seed) % 4 == 0) {
                assert_true(lch_hybrid_skip(&reader, step));
                continue;
            }
            assert_true(lch_hybrid_read_words(&reader, words, step, (size_t)1 << width));
            for (size_t i = 0; i < step; i++)
                assert_int_equal(words[i], numbers[done + i]);
        }
        assert_false(lch_hybrid_read_words(&reader, words, 200, SIZE_MAX));
        assert_false(lch_hybrid_read_words(&start, words, COUNT, (size_t)1 << (width - 1)));
        lch_buffer_free(&bytes);
    }
}

static void levels_of_one_bit_become_a_bitmap(void **state) {
    (void)state;
    uint64_t numbers[COUNT + 160];
    uint8_t bitmap[COUNT / 8 + LCH_PADDING] = {0};
    for (uint64_t round = 0; round < 30; round++) {
        uint64_t seed = round;
        lch_buffer bytes = random_runs(&seed, 1, numbers);
        lch_hybrid_reader reader = lch_hybrid_of_runs(lch_buffer_span(&bytes), 1);
        size_t total = 0;
        for (size_t done = 0, step, ones; done < COUNT; done += step, total += ones) {
            step = 1 + next_random(&seed) % (10 + 20 * round);
            step = LCH_MIN(step, COUNT - done);
            assert_true(lch_hybrid_read_bits(&reader, bitmap, done, step, &ones));
        }
        for (size_t i = 0; i < COUNT; i++)
            assert_int_equal(lch_bit(bitmap, i), numbers[i]);
        assert_int_equal(total, lch_bits_count(bitmap, COUNT));
        lch_buffer_free(&bytes);
    }
}

static void values_spread_around_nulls(void **state) {
    (void)state;
    uint64_t seed = 2;
    for (size_t width = 1; width <= 16; width++) {
        for (size_t rows = 1; rows < 100; rows++) {
            uint8_t validity[13] = {0}, dense[100 * 16];
            for (size_t row = 0; row < rows; row++)
                lch_bit_put(validity, row, row != rows / 2 && next_random(&seed) % 10 < rows % 11);
            for (size_t i = 0; i < rows * width; i++)
                dense[i] = (uint8_t)next_random(&seed);
            uint8_t *values = memcpy(lch_alloc(rows * width), dense, rows * width);
            lch_spread_values(values, width, lch_bits_count(validity, rows), validity, rows);
            for (size_t row = 0; row < rows; row++)
                assert_memory_equal(values + row * width,
                                    dense + lch_bits_count(validity, row) * width, width);
            lch_free(values);
        }
    }
}

static void add_number(lch_buffer *out, uint64_t number, size_t size) {
    lch_buffer_add(out, &number, size);
}

static void add_alp_header(lch_buffer *out, int log_length, size_t count) {
    add_number(out, (uint64_t)log_length << 16 | (uint64_t)count << 24, 7);
}

static void alp_reads_the_example_of_its_specification(void **state) {
    (void)state;
    lochan_error error;
    const double expected[] = {1500.0, NAN, 2500.0, 333.5};
    lch_buffer page = {0};
    add_alp_header(&page, 10, 4);
    add_number(&page, 4, 4);
    lch_buffer_add(&page, (uint8_t[]){4, 3, 1, 0}, 4);
    add_number(&page, 3335, 8);
    add_number(&page, 15, 1);
    add_packed(&page, (uint64_t[]){11665, 11665, 21665, 0}, 4, 15);
    add_number(&page, 1, 2);
    lch_buffer_add(&page, &expected[1], 8);
    assert_int_equal(page.size, 7 + 4 + 31);

    lch_alp_reader reader;
    double values[4];
    assert_ok(lch_alp_open(&reader, lch_buffer_span(&page), 8, &error));
    assert_true(lch_alp_read(&reader, values, 1) && lch_alp_read(&reader, values + 1, 3));
    assert_memory_equal(values, expected, sizeof expected);
    assert_false(lch_alp_read(&reader, values, 1));

    for (size_t size = 7; size < page.size; size++) {
        assert_ok(lch_alp_open(&reader, (lch_span){page.data, size}, 8, &error));
        assert_false(lch_alp_read(&reader, values, 4));
    }
    page.data[0] = 1;
    assert_fails(lch_alp_open(&reader, lch_buffer_span(&page), 8, &error), LOCHAN_UNSUPPORTED,
                 "mode 1");
    lch_buffer_free(&page);
}

/* One vector of 8 values for each number of bits, read in steps that straddle them. */
static void check_alp_widths(size_t width) {
    lochan_error error;
    uint64_t seed = width, deltas[8];
    size_t vectors = 8 * width + 1;
    lch_buffer page = {0}, body = {0}, expected = {0};
    add_alp_header(&page, 3, 8 * vectors);
    for (unsigned bits = 0; bits < vectors; bits++) {
        uint64_t reference = next_random(&seed);
        for (size_t i = 0; i < 8; i++) {
            deltas[i] = bits ? next_random(&seed) >> (64 - bits) : 0;
            float single = (float)(int32_t)(reference + deltas[i]) * 1e2F * 1e-7F;
            double full = (double)(int64_t)(reference + deltas[i]) * 1e2 * 1e-7;
            lch_buffer_add(&expected, width == 4 ? (void *)&single : &full, width);
        }
        add_number(&page, 4 * vectors + body.size, 4);
        lch_buffer_add(&body, (uint8_t[]){7, 2, 0, 0}, 4);
        add_number(&body, reference, width);
        add_number(&body, bits, 1);
        add_packed(&body, deltas, 8, bits);
    }
    lch_buffer_add(&page, body.data, body.size);

    lch_alp_reader reader;
    assert_ok(lch_alp_open(&reader, lch_buffer_span(&page), width, &error));
    for (size_t done = 0; done < 8 * vectors; done += 11) {
        double values[11];
        size_t step = LCH_MIN(11, 8 * vectors - done);
        assert_true(lch_alp_read(&reader, values, step));
        assert_memory_equal(values, expected.data + done * width, step * width);
    }
    lch_buffer_free(&page);
    lch_buffer_free(&body);
    lch_buffer_free(&expected);
}

static void alp_reads_every_number_of_bits(void **state) {
    (void)state;
    check_alp_widths(4);
    check_alp_widths(8);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(runs_of_every_width_read_in_any_steps),
        cmocka_unit_test(levels_of_one_bit_become_a_bitmap),
        cmocka_unit_test(values_spread_around_nulls),
        cmocka_unit_test(alp_reads_the_example_of_its_specification),
        cmocka_unit_test(alp_reads_every_number_of_bits),
    };
    int failed = cmocka_run_group_tests_name("as detected", tests, NULL, NULL);
    lch_use_avx2 = false;
    return failed + cmocka_run_group_tests_name("portable", tests, NULL, NULL);
}
