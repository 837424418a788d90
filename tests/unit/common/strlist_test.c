#include "common/strlist.h"

#include "common/alloc.h"
#include "tests/unit/unit.h"

#include <stdlib.h>

static void splitting_drops_empty_pieces(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"a,b c", "a|b|c"}, {", a,, b ,", "a|b"}, {"one", "one"}, {", ", ""}, {"", ""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct strlist list = {0};
        strlist_split(&list, cases[i][0], ", ");
        char *joined = strlist_join(&list, "|");
        assert_string_equal(joined, cases[i][1]);
        free(joined);
        strlist_free(&list);
    }
}

static void the_items_end_with_null_at_every_length(void **state)
{
    (void)state;
    struct strlist list = {0};
    for (size_t i = 1; i <= 100; i++) {
        strlist_adopt(&list, alloc_format("n%zu", i));
        assert_int_equal(list.count, i);
        assert_null(list.items[i]);
    }
    assert_string_equal(list.items[41], "n42");
    strlist_free(&list);
    assert_null(list.items);
    assert_int_equal(list.count, 0);
}

static void adding_copies_and_finding_is_exact(void **state)
{
    (void)state;
    struct strlist list = {0};
    char word[] = "gpu";
    assert_false(strlist_has(&list, word));
    strlist_add(&list, word);
    word[0] = 'c';
    assert_true(strlist_has(&list, "gpu"));
    assert_false(strlist_has(&list, "cpu"));
    assert_false(strlist_has(&list, "GPU"));
    assert_false(strlist_has(&list, "gp"));
    strlist_free(&list);
}

static void lists_are_appended_whole_and_single_items_once(void **state)
{
    (void)state;
    struct strlist list = {0};
    struct strlist more = {0};
    strlist_split(&more, "a b a", " ");
    strlist_add_all(&list, &more);
    strlist_free(&more);
    strlist_add_once(&list, "b");
    strlist_add_once(&list, "B");
    char *joined = strlist_join(&list, " ");
    assert_string_equal(joined, "a b a B");
    free(joined);
    strlist_free(&list);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(splitting_drops_empty_pieces),
        cmocka_unit_test(the_items_end_with_null_at_every_length),
        cmocka_unit_test(adding_copies_and_finding_is_exact),
        cmocka_unit_test(lists_are_appended_whole_and_single_items_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
