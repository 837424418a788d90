#include "clusrun/sink/quantity.h"

#include "common/alloc.h"
#include "tests/unit/unit.h"

static void numbers_are_found_as_commands_print_them(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        double value;
        const char *unit;
        bool has_more;
    } cases[] = {
        {"42\n", 42, "", false},
        {" \t-3.5\r\n", -3.5, "", false},
        {".5", 0.5, "", false},
        {"010", 10, "", false},
        {"1.5e3", 1500, "", false},
        {"Use%\n 93%\n", 93, "%", false},
        {"87 %", 87, "%", false},
        {"MemFree:   1234 kB\n", 1234, "kB", false},
        {"40960 MiB\n40960 MiB\n", 40960, "MiB", true},
        {"1.2 GB/s", 1.2, "GB/s", false},
        {"time=0.25 ms", 0.25, "ms", false},
        {"1.5G\t/scratch", 1.5, "G", false},
        {"Tctl: +45.0\xc2\xb0"
         "C",
         45,
         "\xc2\xb0"
         "C",
         false},
        {"eth0: 9000", 9000, "", false},
        {"load\x1b[1;31m42\x1b[0m", 42, "", false},
        {"2 users", 2, "", false},
        {"7 n1", 7, "", false},
        {"0.52 0.58 0.59 1/389 12345", 0.52, "", true},
        {"{\"temp\": 61}", 61, "", false},
        {"61, 62", 61, "", true},
        {"It is 5.", 5, "", false},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct quantity found = {0};
        if (!quantity_find(cases[i].text, &found) || found.value != cases[i].value ||
            found.has_more != cases[i].has_more)
            fail_msg("'%s' gave %g", cases[i].text, found.value);
        assert_string_equal(found.unit, cases[i].unit);
    }
}

static void pieces_of_other_things_are_no_numbers(void **state)
{
    (void)state;
    static const char *const texts[] = {
        "",     "\n",    "N/A",   "n17",       "gpu-07",   "nan",        "inf",
        "-",    "0x1f",  "1e999", "5.15.0-91", "10.0.0.7", "2026-01-31", " 19:52:58 up 3 days",
        "0,52", "1,024", "3/4",   "0m1.5s",    "1e-300"};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        struct quantity found;
        if (quantity_find(texts[i], &found))
            fail_msg("'%s' gave %g", texts[i], found.value);
    }
}

static void only_prefixes_and_times_are_converted(void **state)
{
    (void)state;
    static const struct {
        const char *from, *to;
        double of_two; /* 0 where there is no conversion */
    } cases[] = {
        {"GB/s", "MB/s", 2000}, {"G", "M", 2048},  {"Gi", "Mi", 2048},  {"GiB", "MB", 2147.5},
        {"kB", "B", 2000},      {"K", "", 2048},   {"us", "ms", 0.002}, {"s", "ms", 2000},
        {"MB", "Mb", 0},        {"m", "s", 0},     {"min", "s", 120},   {"hours", "min", 120},
        {"ms", "sec", 0.002},   {"days", "MB", 0}, {"%", "", 0},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        double value = 2;
        if ((quantity_convert(&value, cases[i].from, cases[i].to) ? value : 0) != cases[i].of_two)
            fail_msg("2 %s gave %g %s", cases[i].from, value, cases[i].to);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_are_found_as_commands_print_them),
        cmocka_unit_test(pieces_of_other_things_are_no_numbers),
        cmocka_unit_test(only_prefixes_and_times_are_converted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
