#include "clusrun/record/names.h"

#include "common/alloc.h"
#include "tests/unit/unit.h"

#include <string.h>

static void distinct_targets_get_distinct_safe_names(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"n1", "n1"},
        {"N1", "N1~1"},
        {"n1~1", "n1%7E1"},
        {"ops@[::1]:2201", "ops@[::1]:2201"},
        {"fe80::1%eth0", "fe80::1%25eth0"},
        {"../a\\b", "%2E.%2Fa%5Cb"},
    };
    struct node nodes[COUNT_OF(cases)] = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        nodes[i].name = cases[i][0];
    struct strlist stems = names_of_nodes(nodes, COUNT_OF(nodes));
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(stems.items[i], cases[i][1]);
    strlist_free(&stems);
}

static void long_names_are_cut_and_stay_distinct(void **state)
{
    (void)state;
    char name[256] = "";
    memset(name, 'a', sizeof name - 1);
    const struct node nodes[] = {{.name = name}, {.name = name + 1}, {.name = name + 55}};
    struct strlist stems = names_of_nodes(nodes, COUNT_OF(nodes));
    assert_string_equal(stems.items[0] + 199, "a~0");
    assert_string_equal(stems.items[1] + 199, "a~1");
    assert_string_equal(stems.items[2] + 199, "a");
    strlist_free(&stems);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(distinct_targets_get_distinct_safe_names),
        cmocka_unit_test(long_names_are_cut_and_stay_distinct),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
