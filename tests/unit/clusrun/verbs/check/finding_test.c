#include "tests/unit/clusrun/verbs/check/suites.h"

#include "clusrun/verbs/check/peers.h"

enum {
    MOST_NODES = 6
};

static const struct time_span span = {100000, 100500};

static const char *problem_of(const struct finding *finding)
{
    return finding->problem ? finding->problem : "";
}

static void test_rules_of_one_node(void **state)
{
    (void)state;
    static const struct {
        const char *keys;
        const char *out;
        const char *err;
        int status;
        const char *problem;
    } cases[] = {
        {"equals: 4", " 4\r\n", "", 0, ""},
        {"equals: 1.1", "1.10", "", 0, "1.10 is not 1.1"},
        {"equals: 4", "4", "a\nbroken\n", 3, "exit 3 after 4: broken"},
        {"equals: 4", "4", "", -1, "ended with no exit status"},
        {"match: ^b$", "a\nb\nc", "", 0, ""},
        {"match: a.b", "a\nb", "", 0, "'a\nb' does not match 'a.b'"},
        {"min: 5, max: 5", "5.0", "", 0, ""},
        {"min: 5", "4.99", "sda", 0, "4.99 is below 5 (sda)"},
        {"min: 1e300", "unlimited", "", 0, ""},
        {"max: 1e300", "unlimited", "", 0, "unlimited is above 1e300"},
        {"min: unlimited", "9e99", "", 0, "9e99 is below unlimited"},
        {"max: 5", "", "", 0, "'' is not a number"},
        {"max: 5", "nan", "", 0, "'nan' is not a number"},
        {"max: 5", "1 2", "", 0, "'1 2' is not a number"},
        {"max: 5", "1\n9", "", 0, "'1\n9' is not a number"},
        {"max: 5", "1-2", "", 0, "'1-2' is not a number"},
        {"outlier: 5", "3C", "", 0, "'3C' is not a number"},
        {"max: 5", "0", "clusrun-check: 1: x: not found\nmore", 0, "x: not found"},
        {"max: 5", "0", "clusrun-check: line 2: x: command not found", 0, "x: command not found"},
        {"max: 5", "0", "grep: x not found", 0, ""},
        /* Our clock read 100 s before it and 100.5 s after it. */
        {"clock: true, equals: 0.0", "100.2", "", 0, ""},
        {"clock: true, max: 2", "103.5", "", 0, "3.0 is above 2"},
        {"clock: true, min: -2", "97.5", "", 0, "-2.5 is below -2"},
        {"clock: true, min: -2", "97", "", 0, ""},
        {"clock: true", "Tue", "", 0, "'Tue' is not a number"},
        {"clock: true", "unlimited", "", 0, "'unlimited' is not a number"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct error err;
        struct suite *suite = suite_with(cases[i].keys, &err);
        struct finding finding = {0};
        struct check_answer answer = {
            .out = cases[i].out, .err = cases[i].err, .status = cases[i].status};
        finding_judge(&finding, suite_check(suite, 0), &answer, span);
        assert_string_equal(problem_of(&finding), cases[i].problem);
        finding_clear(&finding);
        suite_free(suite);
    }
}

static void test_grades(void **state)
{
    (void)state;
    static const struct {
        const char *keys;
        const char *out;
        int status;
        enum grade grade;
        const char *problem;
    } cases[] = {
        {"max: {warning: 80, critical: 90}", "80", 0, GRADE_OK, ""},
        {"max: {warning: 80, critical: 90}", "90", 0, GRADE_WARNING, "90 is above 80"},
        {"max: {critical: 90, warning: 80}", "91", 0, GRADE_CRITICAL, "91 is above 90"},
        {"min: {warning: 9, critical: 5}", "5", 0, GRADE_WARNING, "5 is below 9"},
        {"min: {warning: 9, critical: 5}", "4", 0, GRADE_CRITICAL, "4 is below 5"},
        {"max: {warning: 80}", "x", 0, GRADE_CRITICAL, "'x' is not a number"},
        {"max: 5, severity: warning", "6", 0, GRADE_WARNING, "6 is above 5"},
        {"max: {critical: 5}, equals: 1, severity: warning", "2", 0, GRADE_WARNING, "2 is not 1"},
        {"max: {critical: 5}, equals: 1, severity: warning", "6", 0, GRADE_CRITICAL,
         "6 is above 5"},
        {"nagios: true, equals: FINE", "FINE | a=1\nmore", 0, GRADE_OK, ""},
        {"nagios: true", "HOT|t=1\nmore", 1, GRADE_WARNING, "HOT"},
        {"nagios: true", "HOT\nmore|t=1", 2, GRADE_CRITICAL, "HOT"},
        {"nagios: true", "", 3, GRADE_UNKNOWN, "exit 3"},
        {"nagios: true", "", 4, GRADE_CRITICAL, "exit 4"},
        {"nagios: true, severity: warning", "HOT", 2, GRADE_WARNING, "HOT"},
        {"nagios: true, severity: warning", "", 3, GRADE_WARNING, "exit 3"},
        {"nagios: false", "", 1, GRADE_CRITICAL, "exit 1"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct error err;
        struct suite *suite = suite_with(cases[i].keys, &err);
        struct finding finding = {0};
        struct check_answer answer = {.out = cases[i].out, .err = "", .status = cases[i].status};
        finding_judge(&finding, suite_check(suite, 0), &answer, span);
        assert_string_equal(problem_of(&finding), cases[i].problem);
        assert_int_equal(finding_grade(&finding), cases[i].grade);
        finding_clear(&finding);
        suite_free(suite);
    }
}

static void test_rules_among_nodes(void **state)
{
    (void)state;
    static const struct {
        const char *keys;
        const char *values[MOST_NODES];
        const char *fails; /* for each node: x if critical, w for a warning */
    } cases[] = {
        {"same: true", {"a"}, "."},
        {"same: true", {"b", "a", "a"}, "x.."},
        {"same: true", {"a", "b"}, "xx"},
        {"same: true", {"a", "a", "b", "b", "c"}, "xxxxx"},
        {"same: true", {"a", "b", "c", "a"}, ".xx."},
        {"same: true", {"a", "", "a"}, ".x."},
        {"same: false", {"a", "b"}, ".."},
        {"outlier: 25%", {"75", "100", "125", "74", "126"}, "...xx"},
        {"outlier: 25%", {"-100", "-120", "-60"}, "..x"},
        {"outlier: 25%", {"0", "0", "1"}, "..x"},
        {"outlier: 1", {"1", "2", "4", "5"}, "x..x"},
        {"outlier: 0.1", {"0.9", "1", "1.1"}, "..."},
        {"outlier: 5", {"unlimited", "unlimited", "7"}, "..x"},
        {"outlier: 5", {"x", "x", "x", "50", "51"}, "xxx.."},
        {"outlier: {warning: 1, critical: 50%}", {"4", "8", "10", "10", "11"}, "xw..."},
        {"same: true, max: {warning: 1}", {"2", "2", "3"}, "wwx"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct error err;
        struct suite *suite = suite_with(cases[i].keys, &err);
        struct finding findings[MOST_NODES] = {0};
        struct finding *all[MOST_NODES];
        char fails[MOST_NODES + 1] = "";
        size_t count = strlen(cases[i].fails);
        for (size_t node = 0; node < count; node++) {
            all[node] = &findings[node];
            finding_judge(all[node], suite_check(suite, 0),
                          &(struct check_answer){.out = cases[i].values[node], .err = ""}, span);
        }
        peers_judge(suite_check(suite, 0), all, count);
        for (size_t node = 0; node < count; node++) {
            fails[node] = ".wx"[findings[node].grade];
            finding_clear(all[node]);
        }
        assert_string_equal(fails, cases[i].fails);
        suite_free(suite);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_rules_of_one_node),
        cmocka_unit_test(test_grades),
        cmocka_unit_test(test_rules_among_nodes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
