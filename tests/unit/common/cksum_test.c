#include "common/cksum.h"
#include "tests/unit/unit.h"

#include <string.h>

static void test_sums_are_those_of_the_program(void **state)
{
    (void)state;
    static const char text[] = "The quick brown fox jumps over the lazy dog";
    struct cksum *sum = cksum_new();
    assert_true(cksum_matches(sum, "4294967295 0"));
    for (size_t cut = 0; cut < sizeof text; cut++) {
        cksum_reset(sum);
        cksum_add(sum, text, cut);
        cksum_add(sum, text + cut, strlen(text) - cut);
        assert_true(cksum_matches(sum, "2074844392 43"));
    }
    assert_true(cksum_matches(sum, "   43"));
    static const char *const wrong[] = {
        "", "44", "2074844392", "2074844392 42", "2074844393 43", "2074844392 43 x"};
    for (size_t i = 0; i < sizeof wrong / sizeof *wrong; i++)
        assert_false(cksum_matches(sum, wrong[i]));
    cksum_free(sum);
}

static void test_trailer_holds_the_sum_of_all(void **state)
{
    (void)state;
    char tail[100] = {0};
    struct cksum *sum = cksum_new();
    cksum_add(sum, "some bytes", 10);
    cksum_make_trailer(sum, tail, 64, sizeof tail - 64);
    cksum_add(sum, tail, sizeof tail);
    tail[strcspn(tail, "\n")] = '\0';
    assert_string_equal(strchr(tail, ' '), " 110");
    assert_true(cksum_matches(sum, tail));
    cksum_free(sum);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_sums_are_those_of_the_program),
        cmocka_unit_test(test_trailer_holds_the_sum_of_all),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
