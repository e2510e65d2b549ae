#include "support/check.h"

#include "codec/thrift.h"

static lch_buffer sample_message(void) {
    lch_buffer bytes = {0};
    lch_thrift_writer writer = {.out = &bytes};
    lch_thrift_begin_struct(&writer, LCH_THRIFT_ITEM);
    lch_thrift_write_i32(&writer, 1, -2);
    lch_thrift_begin_struct(&writer, 3);
    lch_thrift_write_bool(&writer, 1, true);
    lch_thrift_write_binary(&writer, 2, lch_span_of("ab"));
    lch_thrift_end_struct(&writer);
    lch_thrift_begin_list(&writer, 4, LCH_THRIFT_TRUE, 2);
    lch_thrift_write_bool(&writer, LCH_THRIFT_ITEM, false);
    lch_thrift_write_bool(&writer, LCH_THRIFT_ITEM, true);
    lch_thrift_write_i64(&writer, 40, 300);
    lch_thrift_end_struct(&writer);
    return bytes;
}

static bool can_skip(lch_span bytes) {
    lch_thrift_reader reader = {.rest = bytes};
    lch_thrift_skip(&reader, (lch_thrift_field){.type = LCH_THRIFT_STRUCT});
    return !reader.failed && !reader.rest.size;
}

static void a_message_has_the_bytes_of_the_protocol(void **state) {
    (void)state;
    const uint8_t expected[] = {0x15, 3,    0x2c, 0x11, 0x18, 2,  'a',  'b', 0,
                                0x19, 0x21, 2,    1,    0x06, 80, 0xd8, 4,   0};
    lch_buffer bytes = sample_message();
    assert_int_equal(bytes.size, sizeof expected);
    assert_memory_equal(bytes.data, expected, sizeof expected);
    lch_buffer_free(&bytes);
}

static void a_field_of_another_type_is_passed_over(void **state) {
    (void)state;
    lch_buffer bytes = sample_message();
    lch_thrift_reader reader = {.rest = lch_buffer_span(&bytes)};
    int64_t sum = 0;
    for (lch_thrift_field field = {0}; lch_thrift_next(&reader, &field);)
        sum += field.id * lch_thrift_read_i64(&reader, field);
    assert_false(reader.failed);
    assert_int_equal(sum, -2 + 40 * 300);
    lch_buffer_free(&bytes);
}

static void cut_off_and_endless_messages_fail(void **state) {
    (void)state;
    lch_buffer bytes = sample_message();
    assert_true(can_skip(lch_buffer_span(&bytes)));
    for (size_t size = 0; size < bytes.size; size++)
        assert_false(can_skip((lch_span){bytes.data, size}));
    assert_false(can_skip(lch_span_of("\x19\xf5\xff\xff\xff\xff\x0f")));

    bytes.size = 0;
    for (int i = 0; i < 1000000; i++)
        lch_buffer_byte(&bytes, 0x1c);
    assert_false(can_skip(lch_buffer_span(&bytes)));
    lch_buffer_free(&bytes);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_message_has_the_bytes_of_the_protocol),
        cmocka_unit_test(a_field_of_another_type_is_passed_over),
        cmocka_unit_test(cut_off_and_endless_messages_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
