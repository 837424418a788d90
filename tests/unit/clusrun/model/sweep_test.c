#include "clusrun/model/sweep.h"

#include "clusrun/model/sweep_tally.h"
#include "common/alloc.h"
#include "tests/unit/unit.h"

#include <stdlib.h>

static void ranges_include_their_end(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        const char *meaning; /* NULL if it is refused */
    } cases[] = {
        {"5", "1-5:1"},
        {"0-0", "0-0:1"},
        {"10-50:15", "10-40:15"},
        {"9:4", "1-9:4"},
        {"007-010", "7-10:1"},
        {"1000000", "1-1000000:1"},
        {"0-1000000", NULL},
        {"", NULL},
        {"-3", NULL},
        {"3-", NULL},
        {"1-2-3", NULL},
        {"1-5:", NULL},
        {"1-5:-1", NULL},
        {"1-5:0", NULL},
        {"5-1", NULL},
        {"1.5", NULL},
        {"99999999999999999999", NULL},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct sweep sweep = {0};
        struct error err;
        assert_int_equal(sweep_parse(cases[i].text, &sweep, &err), cases[i].meaning != NULL);
        if (!cases[i].meaning)
            continue;
        char *text = sweep_text(&sweep);
        assert_string_equal(text, cases[i].meaning);
        free(text);
    }
}

static void only_its_own_indexes_are_found(void **state)
{
    (void)state;
    const struct sweep sweep = {.start = 10, .stride = 15, .count = 3};
    for (uint64_t index = 0; index < 100; index++) {
        size_t position = 0;
        bool found = sweep_find(&sweep, index, &position);
        assert_int_equal(found, index == 10 || index == 25 || index == 40);
        assert_true(!found || sweep_index(&sweep, position) == index);
    }
}

static void stars_set_a_least_width(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"", ""},        {"a*b", "a42b"},      {"* ** ****", "42 42 0042"}, {"\\*.c", "*.c"},
        {"\\**", "*42"}, {"a\\b\\", "a\\b\\"}, {"%s*%n", "%s42%n"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *filled = sweep_fill(cases[i][0], 42);
        assert_string_equal(filled, cases[i][1]);
        free(filled);
    }
}

static void summary_is_the_same_in_any_order(void **state)
{
    (void)state;
    uint64_t indexes[] = {2, 3, 4, 5, 7, 10, 11, 12, 19, 20};
    uint64_t seed = 1;
    for (int round = 0; round < 200; round++) {
        struct sweep_tally *steps =
            sweep_tally_new(&(struct sweep){.start = 1, .stride = 1, .count = 20});
        for (size_t left = COUNT_OF(indexes); left; left--) {
            size_t pick = random_below(&seed, left);
            uint64_t index = indexes[pick];
            indexes[pick] = indexes[left - 1];
            indexes[left - 1] = index;
            sweep_tally_add(
                steps, index % 2 ? "n1" : "n2",
                &(struct result){
                    .state = STATE_FAILED, .error = "\x1b", .has_index = true, .index = index});
        }
        struct buffer text = {0};
        sweep_tally_add_lines(&text, steps, false);
        assert_string_equal(text.data, "  failed      steps 2-5,7,10-12,19-20 on n[1-2]: \\x1b\n"
                                       "  skipped     10 steps: not started\n");
        buffer_free(&text);
        sweep_tally_free(steps);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ranges_include_their_end),
        cmocka_unit_test(only_its_own_indexes_are_found),
        cmocka_unit_test(stars_set_a_least_width),
        cmocka_unit_test(summary_is_the_same_in_any_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
