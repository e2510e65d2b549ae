/* Text files under failing allocations and random damage. */
#include "support/check.h"

#include "engine/export.h"
#include "file/text/reader.h"

#include <fcntl.h>
#include <unistd.h>

#define DAMAGED_FILES 3000

static lochan_error error;
static lch_context context = {.threads = 1, .memory_limit = 64 << 20};

static _Atomic int64_t allocations_left;

static bool fail_one_allocation(void) {
    return allocations_left-- == 0;
}

static lochan_status convert(const char *const *paths, lch_export_format format, const char *target,
                             lochan_error *err) {
    lch_arena arena = {0};
    lch_output *output = NULL;
    lch_source *source;
    lochan_status status;
    LCH_CHECK(lch_text_open(&context, &arena, paths, 2, NULL, NULL, &source, err));
    LCH_CHECK(lch_output_replace(&context, target, &output, err));
    LCH_CHECK(lch_export(&context, source, format, output, NULL, err));
    LCH_CHECK(lch_output_finish(output, err));
done:
    lch_output_close(output);
    lch_arena_free(&arena);
    return status;
}

static void test_any_allocation_may_fail_between_text_and_each_format(void **folder) {
    lch_arena arena = {0};
    const char *paths[] = {lch_path_join(&arena, *folder, "a.csv"),
                           lch_path_join(&arena, *folder, "b.json")};
    const char *target = lch_path_join(&arena, *folder, "out");
    lch_span csv = lch_span_of("s,n\nsame,1\nsame,\nsame,1\nsame,1\n\"a\"\"\",2");
    lch_span json = lch_span_of("{\"s\":\"same\",\"list\":[{\"x\":\"\\n\"},null]}");
    assert_ok(lch_storage_write(&context, paths[0], csv, &error));
    assert_ok(lch_storage_write(&context, paths[1], json, &error));
    for (lch_export_format format = 0; format <= LCH_EXPORT_PARQUET; format++) {
        lch_span expected, found;
        assert_ok(convert(paths, format, target, &error));
        assert_ok(lch_storage_read(&context, &arena, target, &expected, &error));
        allocations_left = -1;
        for (int64_t skipped = 0; allocations_left < 0; skipped++) {
            allocations_left = skipped;
            lch_allocation_fails = fail_one_allocation;
            lochan_status status = convert(paths, format, target, &error);
            lch_allocation_fails = NULL;
            assert_true(status == LOCHAN_OK || status == LOCHAN_NO_MEMORY);
            assert_ok(lch_storage_read(&context, &arena, target, &found, &error));
            assert_true(lch_span_equal(found, expected));
        }
    }
    lch_arena_free(&arena);
}

static void damage(lch_buffer *text, uint64_t *seed) {
    static const char letters[] = "\"\",,;;\t\n\n\r  ./-:{}[]\\019eEuT\xc3";
    for (uint64_t edits = next_random(seed) % 5; edits > 0; edits--) {
        size_t at = next_random(seed) % text->size, size = next_random(seed) % 12;
        size = LCH_MIN(size, text->size - at - 1);
        if (next_random(seed) % 3) {
            text->data[at] = letters[next_random(seed) % sizeof letters];
        } else {
            text->size -= size;
            memmove(text->data + at, text->data + at + size, text->size - at);
        }
    }
}

static void test_damaged_text_is_read_or_refused_by_name(void **folder) {
    static const char *const clean[] = {
        "Title\n\na;b;c;d\r\n1,5;\"x\"\"\ny\";13/01/2024 1:05 PM;true\r\n-1.234,5;;3 Aug 2024;\r\n",
        "a,b,c,d\n1e3,YQ==,2024-01-31T08:00:00.5+01:00,\"[1,null]\"\n0.30000000000000004,,,[]\n",
        ("{\"a\":1.5,\"b\":\"\\ud83d\\ude00\",\"d\":[1]}\n"
         "{\"e\":{\"f\":[{\"g\":null},{}]},\"a\":-2}\n"),
    };
    lch_field element = {.name = "element", .type = LCH_TYPE(LCH_INT8)};
    lch_field declared[] = {
        {.name = "a", .type = {.kind = LCH_FLOAT}},
        {.name = "b", .type = {.kind = LCH_BINARY}},
        {.name = "d", .type = {.kind = LCH_LIST}, .children = &element, .child_count = 1},
    };
    lch_field hint = {.type = LCH_TYPE(LCH_STRUCT), .children = declared, .child_count = 3};
    int nowhere = open("/dev/null", O_WRONLY);
    size_t accepted = 0;
    uint64_t seed = 1;
    for (size_t round = 0; round < DAMAGED_FILES; round++) {
        lch_arena arena = {0};
        lch_buffer text = {0};
        lch_buffer_string(&text, clean[round % LCH_COUNT(clean)]);
        damage(&text, &seed);
        const char *path = lch_path_join(&arena, *folder, "damaged");
        assert_ok(lch_storage_write(&context, path, lch_buffer_span(&text), &error));
        lch_source *source;
        lch_output *output;
        assert_ok(lch_output_borrow(nowhere, &output, &error));
        lochan_status status = lch_text_open(&context, &arena, &path, 1, NULL,
                                             round % 5 ? NULL : &hint, &source, &error);
        if (status == LOCHAN_OK)
            status = lch_export(&context, source, round % 4, output, NULL, &error);
        accepted += status == LOCHAN_OK;
        if (status != LOCHAN_OK)
            assert_fails(status, LOCHAN_INVALID, path);
        assert_ok(lch_storage_remove(&context, path, &error));
        lch_output_close(output);
        lch_buffer_free(&text);
        lch_arena_free(&arena);
    }
    assert_in_range(accepted, DAMAGED_FILES / 10, DAMAGED_FILES - DAMAGED_FILES / 10);
    close(nowhere);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(test_any_allocation_may_fail_between_text_and_each_format,
                                        make_folder, remove_folder),
        cmocka_unit_test_setup_teardown(test_damaged_text_is_read_or_refused_by_name, make_folder,
                                        remove_folder),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
