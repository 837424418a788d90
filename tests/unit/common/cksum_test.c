#include "common/buffer.h"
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

/* Long pieces are summed in another way than short ones. The input is that of `seq 1000`. */
static void test_long_input_has_one_sum_wherever_it_is_cut(void **state)
{
    (void)state;
    struct buffer text = {0};
    for (int number = 1; number <= 1000; number++)
        buffer_format(&text, "%d\n", number);
    struct cksum *sum = cksum_new();
    for (size_t cut = 0; cut <= text.size; cut++) {
        cksum_reset(sum);
        cksum_add(sum, text.data, cut);
        cksum_add(sum, text.data + cut, text.size - cut);
        assert_true(cksum_matches(sum, "1830648734 3893"));
    }
    cksum_free(sum);
    buffer_free(&text);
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
        cmocka_unit_test(test_long_input_has_one_sum_wherever_it_is_cut),
        cmocka_unit_test(test_trailer_holds_the_sum_of_all),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
