#include "common/lines.h"

#include "common/alloc.h"
#include "common/buffer.h"
#include "tests/unit/unit.h"

#include <string.h>

#define MARK "\xEF\xBB\xBF"

static void every_way_of_saving_gives_the_same_lines(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"x\n\ny\n", "1:x 2: 3:y "},
        {"x\n\ny", "1:x 2: 3:y "},
        {"x\r\n\r\ny\r\n", "1:x 2: 3:y "},
        {"x\r\ry\r", "1:x 2: 3:y "},
        {MARK "x\r\n\n" MARK "y", "1:x 2: 3:y "},
        {"", ""},
        {MARK, ""},
        {"\n", "1: "},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct error err;
        struct lines *lines = lines_from("text", cases[i][0], strlen(cases[i][0]), &err);
        struct buffer seen = {0};
        for (const char *line; (line = lines_next(lines));)
            buffer_format(&seen, "%u:%s ", lines_number(lines), line);
        assert_string_equal(buffer_text(&seen), cases[i][1]);
        assert_null(lines_next(lines));
        buffer_free(&seen);
        lines_free(lines);
    }
}

static void utf16_is_refused_by_name(void **state)
{
    (void)state;
    struct error err;
    assert_null(lines_from("hosts", "\xFF\xFEn\0\n\0", 6, &err));
    assert_string_equal(err.text,
                        "hosts holds NUL bytes, as UTF-16 and binary files do; save it as UTF-8");
}

static void blame_gives_the_name_and_the_line(void **state)
{
    (void)state;
    struct error err;
    struct lines *lines = lines_from("hosts", "a\nb\nc\n", 6, &err);
    const char *first = lines_next(lines);
    lines_next(lines);
    error_set(&err, "bad");
    assert_false(lines_blame(lines, &err));
    assert_string_equal(err.text, "hosts:2: bad");
    assert_string_equal(first, "a");
    lines_free(lines);
}

static void opening_reads_a_file_within_the_limit(void **state)
{
    (void)state;
    struct error err;
    struct lines *lines = lines_open("/proc/sys/kernel/ostype", 100, &err);
    assert_string_equal(lines_next(lines), "Linux");
    assert_string_equal(lines_name(lines), "/proc/sys/kernel/ostype");
    lines_free(lines);
    assert_null(lines_open("/proc/sys/kernel/ostype", 5, &err));
    assert_non_null(strstr(err.text, "limit of 5 bytes"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_way_of_saving_gives_the_same_lines),
        cmocka_unit_test(utf16_is_refused_by_name),
        cmocka_unit_test(blame_gives_the_name_and_the_line),
        cmocka_unit_test(opening_reads_a_file_within_the_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
