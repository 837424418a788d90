#include "common/alloc.h"
#include "common/spelling.h"
#include "tests/unit/unit.h"

static void test_only_near_words_are_suggested(void **state)
{
    (void)state;
    static const char *const words[] = {"login", "compute", "exclude-group", "exclude", "GPU"};
    static const char *const cases[][2] = {
        {"lgoin", "login"},  {"logn", "login"},   {"computte", "compute"}, {"gpus", "GPU"},
        {"excl", "exclude"}, {"storage", "none"}, {"x", "none"},           {"", "none"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct spelling spelling = {.typed = cases[i][0]};
        for (size_t word = 0; word < COUNT_OF(words); word++)
            spelling_offer(&spelling, words[word]);
        assert_string_equal(spelling.nearest ? spelling.nearest : "none", cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_only_near_words_are_suggested)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
