#include "common/visible.h"

#include "common/alloc.h"
#include "tests/unit/unit.h"

#include <string.h>

static void text_stays_on_one_line(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"caf\xc3\xa9 \xe2\x82\xac", "caf\xc3\xa9 \xe2\x82\xac"},
        {"a\nb\tc\r\x7f", "a\\x0ab\\x09c\\x0d\\x7f"},
        {"\x1b[31m", "\\x1b[31m"},
        {"\xc2\x9b|\x9b|\xe2\x82", "\\x9b|\\x9b|\\xe2\\x82"},
        {"\xe2\x80\xae|\xe2\x80\xac", "\\u202e|\\u202c"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct buffer out = {0};
        visible_text(&out, cases[i][0]);
        assert_string_equal(buffer_text(&out), cases[i][1]);
        buffer_free(&out);
    }
}

static void expect_in_any_pieces(bool colors, const char *input, const char *expected)
{
    for (size_t step = 1, size = strlen(input); step <= size; step++) {
        struct buffer out = {0};
        struct visible visible = {.colors = colors};
        for (size_t at = 0; at < size; at += step)
            visible_add(&visible, &out, input + at, size - at < step ? size - at : step);
        assert_string_equal(buffer_text(&out), expected);
        buffer_free(&out);
    }
}

static void only_colors_pass_and_end_with_their_line(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"a\tb\r\nc\rd\r\r\n", "a\tb\nc\\x0dd\\x0d\n"},
        {"\x1b[1;31mred\nplain\n", "\x1b[1;31mred\x1b[0m\nplain\n"},
        {"\x1b[32mok\x1b[m\n", "\x1b[32mok\x1b[m\n"},
        {"\x1b[38;5;8m\x1b[48;2;8;8;0m\n", "\x1b[38;5;8m\x1b[48;2;8;8;0m\x1b[0m\n"},
        {"\x1b[8m\x1b[1;08m\x1b[11m\n", "\\x1b[8m\\x1b[1;08m\\x1b[11m\n"},
        {"\x1b[38;8m\x1b[38;5m\x1b[4294967304m\n", "\\x1b[38;8m\\x1b[38;5m\\x1b[4294967304m\n"},
        {"\x1b[2K\x1b[1G\x1b[>4;2m\b\n", "\\x1b[2K\\x1b[1G\\x1b[>4;2m\\x08\n"},
        {"\x1b]0;title\a\x1b\x1b[\n", "\\x1b]0;title\\x07\\x1b\\x1b[\n"},
        {"\xf0\x9f\x99\x82\xc2\x9b\xf0\x9f\n", "\xf0\x9f\x99\x82\\x9b\\xf0\\x9f\n"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        expect_in_any_pieces(true, cases[i][0], cases[i][1]);
    expect_in_any_pieces(false, "\x1b[31mred\n", "\\x1b[31mred\n");
}

static void an_endless_sequence_is_not_held(void **state)
{
    (void)state;
    char semicolons[2 * VISIBLE_LONGEST_SEQUENCE] = "";
    memset(semicolons, ';', sizeof semicolons - 1);
    struct buffer input = {0};
    struct buffer expected = {0};
    buffer_format(&input, "\x1b[%sm", semicolons);
    buffer_format(&expected, "\\x1b[%sm", semicolons);
    expect_in_any_pieces(true, input.data, expected.data);
    buffer_free(&input);
    buffer_free(&expected);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(text_stays_on_one_line),
        cmocka_unit_test(only_colors_pass_and_end_with_their_line),
        cmocka_unit_test(an_endless_sequence_is_not_held),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
