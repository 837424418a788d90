#include "clusrun/model/grouping.h"

#include "common/alloc.h"
#include "tests/unit/unit.h"

#include <stdlib.h>

static struct grouping example(void)
{
    static const char *const pairs[][2] = {{"a", "n1"}, {"b", "n2"}, {"c", "n3"}, {"c", "n4"},
                                           {"", "n5"},  {"b", "n6"}, {"c", "n7"}};
    struct grouping grouping = {0};
    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        grouping_add(&grouping, pairs[i][0], pairs[i][1]);
    return grouping;
}

static void groups_are_sorted_by_size_and_the_last_are_merged(void **state)
{
    (void)state;
    static const struct {
        size_t most;
        const char *expected;
    } cases[] = {
        {5, "n[3-4,7]=c n[2,6]=b n1=a n5= "},
        {4, "n[3-4,7]=c n[2,6]=b n1=a n5= "},
        {3, "n[3-4,7]=c n[2,6]=b n[1,5]=2 "},
        {1, "n[1-7]=4 "},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct grouping grouping = example();
        struct buffer out = {0};
        grouping_sort(&grouping, NULL);
        grouping_limit(&grouping, cases[i].most);
        for (size_t place = 0; place < grouping.count; place++) {
            const struct node_group *group = grouping.groups[place];
            assert_int_equal(group->place, place);
            node_group_show(&out, group);
            if (group->merged)
                buffer_format(&out, "=%zu ", group->merged);
            else
                buffer_format(&out, "=%s ", group->key);
        }
        assert_string_equal(out.data, cases[i].expected);
        buffer_free(&out);
        grouping_free(&grouping);
    }
}

static void keys_may_hold_any_bytes(void **state)
{
    (void)state;
    struct grouping grouping = {0};
    const struct node_group *first = grouping_add_bytes(&grouping, "\0a", 2, "n1");
    assert_ptr_not_equal(grouping_add_bytes(&grouping, "\0b", 2, "n2"), first);
    assert_ptr_equal(grouping_add_bytes(&grouping, "\0a", 2, "n3"), first);
    assert_int_equal(grouping.count, 2);
    grouping_free(&grouping);
}

static void taking_the_names_empties_a_group(void **state)
{
    (void)state;
    struct node_group group = {0};
    node_group_add(&group, "n2");
    node_group_add(&group, "n1");
    char *both = node_group_take(&group);
    char *none = node_group_take(&group);
    assert_string_equal(both, "n[1-2]");
    assert_string_equal(none, "");
    free(both);
    free(none);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(groups_are_sorted_by_size_and_the_last_are_merged),
        cmocka_unit_test(keys_may_hold_any_bytes),
        cmocka_unit_test(taking_the_names_empties_a_group),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
