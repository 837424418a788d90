#include "clusrun/ssh/pattern.h"

#include "common/alloc.h"
#include "tests/unit/unit.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

enum {
    WORD_SIZE = 8,
    PATTERNS = 300
};

static void random_word(uint64_t *seed, const char *letters, char word[WORD_SIZE])
{
    size_t size = random_below(seed, WORD_SIZE);
    for (size_t i = 0; i < size; i++)
        word[i] = letters[random_below(seed, strlen(letters))];
    word[size] = '\0';
}

static void matching_and_the_index_agree_with_fnmatch(void **state)
{
    (void)state;
    uint64_t seed = 1;
    char patterns[PATTERNS][WORD_SIZE];
    struct pattern_index *index = pattern_index_new();
    for (size_t id = 0; id < PATTERNS; id++) {
        random_word(&seed, "aabb*?", patterns[id]);
        pattern_index_add(index, patterns[id], strlen(patterns[id]), id);
    }
    for (int round = 0; round < 500; round++) {
        char name[WORD_SIZE];
        random_word(&seed, "ab", name);
        struct numbers ids = {0};
        pattern_index_find(index, name, &ids);
        bool found[PATTERNS] = {0};
        for (size_t i = 0; i < ids.count; i++)
            found[ids.items[i]] = true;
        for (size_t id = 0; id < PATTERNS; id++) {
            bool matches = fnmatch(patterns[id], name, 0) == 0;
            assert_int_equal(pattern_matches(patterns[id], strlen(patterns[id]), name), matches);
            assert_true(found[id] || !matches);
        }
        free(ids.items);
    }
    pattern_index_free(index);
}

static void a_name_finds_few_of_ten_thousand_patterns(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {"n", "", "n7000"},
        {"r", "-*.example.org", "r7000-n1.example.org"},
        {"node*.r", ".example.org", "node1.r7000.example.org"},
        {"*.r", "", "n1.r7000"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct pattern_index *index = pattern_index_new();
        for (size_t id = 0; id < 10000; id++) {
            char *pattern = alloc_format("%s%zu%s", cases[i][0], id, cases[i][1]);
            pattern_index_add_list(index, pattern, id);
            free(pattern);
        }
        struct numbers ids = {0};
        pattern_index_find(index, cases[i][2], &ids);
        numbers_sort(&ids);
        assert_in_range(ids.count, 1, 2);
        assert_int_equal(ids.items[ids.count - 1], 7000);
        free(ids.items);
        pattern_index_free(index);
    }
}

static void a_negated_pattern_overrules_and_never_matches(void **state)
{
    (void)state;
    assert_true(pattern_list_matches("a,n*,!n2", "n1"));
    assert_false(pattern_list_matches("a,n*,!n2", "n2"));
    assert_false(pattern_list_matches("!n2", "n1"));
    assert_false(pattern_list_matches("", "n1"));
}

static void many_stars_do_not_explode(void **state)
{
    (void)state;
    char name[200] = "";
    memset(name, 'a', sizeof name - 1);
    assert_false(pattern_list_matches("*a*a*a*a*a*a*a*a*a*a*a*a*a*a*a*a*a*a*a*a*b", name));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(matching_and_the_index_agree_with_fnmatch),
        cmocka_unit_test(a_name_finds_few_of_ten_thousand_patterns),
        cmocka_unit_test(a_negated_pattern_overrules_and_never_matches),
        cmocka_unit_test(many_stars_do_not_explode),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
