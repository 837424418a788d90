#include "common/text.h"

#include "tests/unit/unit.h"

#include <stdlib.h>

static void a_start_must_match_whole_and_in_its_case(void **state)
{
    (void)state;
    assert_string_equal(text_after("no-color", "no-"), "color");
    assert_string_equal(text_after("no-", "no-"), "");
    assert_null(text_after("no", "no-"));
    assert_null(text_after("No-color", "no-"));
    assert_true(text_starts_with("", ""));
}

static void cutting_happens_at_the_first_separator(void **state)
{
    (void)state;
    char text[] = "a=b=c";
    assert_null(text_cut(text, ','));
    assert_string_equal(text_cut(text, '='), "b=c");
    assert_string_equal(text, "a");
}

static void an_empty_variable_counts_as_unset(void **state)
{
    (void)state;
    assert_int_equal(setenv("TEXT_TEST", "set", 1), 0);
    assert_string_equal(text_from_environment("TEXT_TEST", "fallback"), "set");
    assert_int_equal(setenv("TEXT_TEST", "", 1), 0);
    assert_string_equal(text_from_environment("TEXT_TEST", "fallback"), "fallback");
    assert_int_equal(unsetenv("TEXT_TEST"), 0);
    assert_null(text_from_environment("TEXT_TEST", NULL));
}

static void patterns_ignore_case_and_blanks_include_line_ends(void **state)
{
    (void)state;
    const char *const patterns[] = {"readme*", "*.bak", NULL};
    assert_true(text_matches_any("hosts.BAK", patterns));
    assert_false(text_matches_any("hosts.bak2", patterns));
    assert_true(text_is_blank(""));
    assert_true(text_is_blank(" \t\r\n"));
    assert_false(text_is_blank(" a"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_start_must_match_whole_and_in_its_case),
        cmocka_unit_test(cutting_happens_at_the_first_separator),
        cmocka_unit_test(an_empty_variable_counts_as_unset),
        cmocka_unit_test(patterns_ignore_case_and_blanks_include_line_ends),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
