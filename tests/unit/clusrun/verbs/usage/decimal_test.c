#include "tests/unit/unit.h"

#include "clusrun/verbs/usage/decimal.h"
#include "common/alloc.h"

#include <stdlib.h>

static struct decimal *parsed(const char *text)
{
    struct error err;
    struct decimal *number = decimal_parse(text, &err);
    if (!number)
        fail_msg("%s", err.text);
    return number;
}

static void assert_spelled(struct decimal *number, const char *wanted)
{
    char *text = decimal_text(number);
    assert_string_equal(text, wanted);
    free(text);
    decimal_free(number);
}

static void test_sums_and_products_are_exact(void **state)
{
    static const char *const cases[][4] = {
        {"0.1", "0.2", "0.3", "0.02"},
        {"16", "1234", "1250", "19744"},
        {"0", "0.000", "0", "0"},
        {".5", "010.", "10.5", "5"},
        {"2.5e-5", "4E+4", "40000.000025", "1"},
        {"18446744073709551616", "1.000000001", "18446744073709551617.000000001",
         "18446744092156295689.709551616"},
    };
    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct decimal *first = parsed(cases[i][0]);
        struct decimal *second = parsed(cases[i][1]);
        assert_spelled(decimal_times(first, second), cases[i][3]);
        decimal_add(first, second);
        assert_spelled(first, cases[i][2]);
        decimal_free(second);
    }
}

static void test_other_text_is_refused(void **state)
{
    static const char *const cases[] = {
        "",     ".",  "-1",  "1,5", "1 000", "1.2.3", "1e",
        "1e41", "e5", "inf", "nan", "0x10",  "20%",   "12345678901234567890123456789012345678901"};
    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_null(decimal_parse(cases[i], &(struct error){0}));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_sums_and_products_are_exact),
        cmocka_unit_test(test_other_text_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
