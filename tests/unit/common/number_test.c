#include "common/number.h"

#include "common/alloc.h"
#include "tests/unit/unit.h"

#include <stdio.h>

static void numbers_are_decimal_and_bounded(void **state)
{
    (void)state;
    struct error err;
    uint64_t value = 0;
    assert_true(number_parse("010", 10, 10, &value, &err));
    assert_int_equal(value, 10);
    assert_true(number_parse("18446744073709551615", 0, UINT64_MAX, &value, &err));
    assert_int_equal(value, UINT64_MAX);
    assert_false(number_parse("0", 1, 65535, &value, &err));
    assert_false(number_parse("65536", 1, 65535, &value, &err));
    assert_string_equal(err.text, "'65536' is not a whole number from 1 to 65535");
}

static void anything_but_digits_is_refused(void **state)
{
    (void)state;
    static const char *const cases[] = {
        "", "-1", "+1", " 1", "1 ", "0x10", "1.0", "1e3", "18446744073709551616"};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct error err;
        uint64_t value = 7;
        assert_false(number_parse(cases[i], 0, UINT64_MAX, &value, &err));
        assert_int_equal(value, 7);
    }
}

static void durations_have_units_and_round_up(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        uint64_t milliseconds;
    } cases[] = {
        {"0", 0},       {"10", 10000},   {"250ms", 250},    {"1.5s", 1500}, {".5", 500},
        {"2M", 120000}, {"1h", 3600000}, {"3d", 259200000}, {"0.0001", 1},  {"3650d", 315360000000},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct error err;
        uint64_t milliseconds = 7;
        assert_true(duration_parse(cases[i].text, &milliseconds, &err));
        assert_int_equal(milliseconds, cases[i].milliseconds);
    }
}

static void decimal_fractions_are_exact(void **state)
{
    (void)state;
    for (unsigned wanted = 0; wanted < 100000; wanted++) {
        char text[32];
        snprintf(text, sizeof text, "%u.%03us", wanted / 1000, wanted % 1000);
        struct error err;
        uint64_t milliseconds = 0;
        assert_true(duration_parse(text, &milliseconds, &err));
        assert_int_equal(milliseconds, wanted);
    }
}

static void other_durations_are_refused(void **state)
{
    (void)state;
    static const char *const cases[] = {"",      "s",    ".",     "-1",  " 1",
                                        "1 s",   "1e3",  "0x10",  "inf", "nan",
                                        "1.2.3", "1,5s", "1m30s", "1w",  "3651d"};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct error err;
        uint64_t milliseconds = 0;
        if (duration_parse(cases[i], &milliseconds, &err))
            fail_msg("'%s' was accepted", cases[i]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_are_decimal_and_bounded),
        cmocka_unit_test(anything_but_digits_is_refused),
        cmocka_unit_test(durations_have_units_and_round_up),
        cmocka_unit_test(decimal_fractions_are_exact),
        cmocka_unit_test(other_durations_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
